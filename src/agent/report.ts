// What a turn did, worked out from its record and not from what the model says.

import { totalOf } from "../base/diff.ts";
import type { JsonObject } from "../base/json.ts";
import { addTokens, argumentsOf, callsOf, noUsage, textOf } from "../llm/parts.ts";
import type { Usage } from "../llm/types.ts";
import type { Entry, ResultEntry } from "../sessions/record.ts";
import type { FileChange } from "../tools/tool.ts";

export type Report = {
  /** The text of the last reply, with that of any paused replies that it continues. */
  answer: string;
  rounds: number;
  usage: Usage;
  files: FileChange[];
  commandsAfterLastChange: { command: string; exitCode: number | null }[];
  denied: (ResultEntry & { input: JsonObject })[];
  /** Calls that failed and were not made good. */
  unresolved: ResultEntry[];
};

/** A failed change is made good by a later change to the same path; any other failure by any later success. */
function makesGood(success: ResultEntry, { targets }: ResultEntry): boolean {
  const changed = [...(success.targets ?? []), ...(success.changes ?? []).map(({ path }) => path)];
  return !targets || targets.some((path) => changed.includes(path));
}

function mergeChanges(changes: readonly FileChange[]): FileChange[] {
  const byPath = Map.groupBy(changes, (change) => change.path);
  return [...byPath].map(([path, items]) => ({ path, ...totalOf(items) }));
}

export function reportOn(entries: readonly Entry[]): Report {
  const replies = entries.filter((entry) => entry.type === "assistant");
  const recorded = new Map(entries.filter((entry) => entry.type === "result").map((entry) => [entry.callId, entry]));
  const results = replies
    .flatMap((reply) => callsOf(reply.parts))
    .flatMap((call) => {
      const result = recorded.get(call.id);
      return result ? { ...result, input: argumentsOf(call) ?? {} } : [];
    });

  const usage = noUsage();
  for (const reply of replies) addTokens(usage, reply.usage);
  let unresolved: ResultEntry[] = [];
  for (const result of results) {
    if (result.outcome === "failed") unresolved.push(result);
    if (result.outcome === "ok") unresolved = unresolved.filter((failed) => !makesGood(result, failed));
  }
  const answerStart = replies.slice(0, -1).findLastIndex((reply) => reply.stop !== "pause") + 1;
  const last = replies.slice(answerStart).flatMap((reply) => reply.parts);
  // Words before a call that then ran were a remark on the way.
  const isAnswer = callsOf(last).every(({ id }) => recorded.get(id)?.durationMs === undefined);
  const sinceChange = results.slice(results.findLastIndex((result) => result.changes?.length) + 1);
  return {
    answer: isAnswer ? textOf(last) : "",
    rounds: replies.length,
    usage,
    files: mergeChanges(results.flatMap((result) => result.changes ?? [])),
    commandsAfterLastChange: sinceChange.flatMap(({ subject = "", exitCode }) =>
      exitCode === undefined ? [] : { command: subject, exitCode },
    ),
    denied: results.filter((result) => result.outcome === "denied" || result.withheld),
    unresolved,
  };
}
