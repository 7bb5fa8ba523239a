// What a turn did, worked out from its record and not from what the model says.

import type { Json, JsonObject } from "../../base/json.ts";
import { sumLineCounts } from "../../base/line-counts.ts";
import { addTokens, argumentsOf, callsOf, emptyUsage, textOf } from "../../llm/parts.ts";
import type { ToolCall, Usage } from "../../llm/types.ts";
import type { AssistantEntry, Entry, ResultEntry } from "../../sessions/record.ts";
import { isOpen, type Todo } from "../../tools/todos.ts";
import type { FileChange, Job, MaskedExit } from "../../tools/tool.ts";

/** A command that ran. Its exit code is null if it was stopped. `isCheck` marks the user's own check of the work. */
export type CommandRun = { command: string; exitCode: number | null; isCheck: boolean; masked?: MaskedExit[] };

/** A call that was denied, wholly or in part. */
type DeniedCall = {
  callId: string;
  name: string;
  subject?: string;
  input: JsonObject;
  reason: string;
  howToAllow?: string;
};

/** The evidence for what a turn did. */
export type TurnReport = {
  /** The text of the last reply, with that of any paused replies that it continues. */
  answer: string;
  /** The answer that fits the output schema, if there is one. `answer` is then its JSON. */
  structuredOutput?: Json;
  /** How many replies the model gave. */
  rounds: number;
  usage: Usage;
  files: FileChange[];
  /** The changed files that are tests, or scripts that the user's check runs. */
  changedTests: string[];
  openTodos: string[];
  commandsAfterLastChange: CommandRun[];
  /** The command that made the last change, if a command did. */
  lastChangeBy?: CommandRun;
  /** The commands that were started in the background. What they change is not counted. */
  inBackground: string[];
  /** Those of them that are no longer running. Absent if there are none. */
  endedInBackground?: string[];
  /** The worktrees that workers left work in, and that were not brought in. Absent if there are none. */
  unmergedWorktrees?: string[];
  denied: DeniedCall[];
  /** The tool name of each call that failed, and that the model did not recover from. */
  failed: string[];
  /** If any of those calls was a change: the paths that they were to change, as far as they are known. */
  failedPaths?: string[];
};

type ResultWithInput = ResultEntry & { input: JsonObject };

const TEST_FILE =
  /(^|\/)(tests?|specs?|__tests__|__snapshots__|testdata)\/|(^|[/._-])(tests?|spec|conftest)[._-][^/]*$|[a-z\d](Tests?|Spec)\.\w+$/;
const SCRIPT_PATH = /(?<=^|\s|\.\/)\w[\w./-]*\.(sh|[cm]?[jt]s|py|rb)\b/g;

/** Returns the results in call order. Ids are unique only between compactions, so each goes to the latest call with its id. */
function resultsInCallOrder(entries: readonly Entry[]): ResultWithInput[] {
  const slots: { call: ToolCall; result?: ResultEntry }[] = [];
  for (const entry of entries) {
    if (entry.type === "assistant") for (const call of callsOf(entry.parts)) slots.push({ call });
    if (entry.type !== "result") continue;
    const { callId: id, name, by } = entry;
    // The user's check has no reply that calls for it.
    if (by === "verify") slots.push({ call: { type: "call", id, name, arguments: "" } });
    const slot = slots.findLast(({ call }) => call.id === id);
    if (slot) slot.result = entry;
  }
  return slots.flatMap(({ call, result }) => (result ? { ...result, input: argumentsOf(call) ?? {} } : []));
}

/**
 * Returns what is left of a failure after a later success, if anything. A failed change needs a change to the same path.
 * If its path is not known, it needs any change, or a success of the same tool. Any other failure needs any success.
 */
function afterSuccess(failed: ResultEntry, success: ResultEntry): ResultEntry | undefined {
  const { targets, needsEveryTarget } = failed;
  if (!targets) return undefined;
  const changed = [...(success.targets ?? []), ...(success.changes ?? []).map(({ path }) => path)];
  if (targets.length === 0) return changed.length > 0 || success.name === failed.name ? undefined : failed;
  const left = targets.filter((path) => !changed.includes(path));
  const isRecovered = needsEveryTarget ? left.length === 0 : left.length < targets.length;
  return isRecovered ? undefined : { ...failed, targets: left };
}

function unrecoveredFailures(results: readonly ResultEntry[]): ResultEntry[] {
  let failures: ResultEntry[] = [];
  for (const result of results.filter(({ by }) => !by)) {
    if (result.outcome === "failed") failures.push(result);
    if (result.outcome === "ok") failures = failures.flatMap((failed) => afterSuccess(failed, result) ?? []);
  }
  return failures;
}

function answerText(replies: readonly AssistantEntry[], results: readonly ResultEntry[]): string {
  const start = replies.slice(0, -1).findLastIndex((reply) => reply.stop !== "pause") + 1;
  const parts = replies.slice(start).flatMap((reply) => reply.parts);
  const hasRun = ({ id }: ToolCall) => results.findLast(({ callId }) => callId === id)?.durationMs !== undefined;
  // Words before a call that then ran were a remark on the way.
  return callsOf(parts).some(hasRun) ? "" : textOf(parts);
}

function sumChangesByPath(results: readonly ResultEntry[]): FileChange[] {
  const changes = results.flatMap((result) => result.changes ?? []);
  return [...Map.groupBy(changes, ({ path }) => path)].map(([path, items]) => ({ path, ...sumLineCounts(items) }));
}

const commandRuns = (results: readonly ResultEntry[]): CommandRun[] =>
  results.flatMap(({ subject = "", exitCode, by, masked }) =>
    exitCode === undefined ? [] : { command: subject, exitCode, isCheck: by === "verify", ...(masked && { masked }) },
  );

/** Gives a call that started a job the job's exit, if it has ended. It keeps its place, since it saw no later change. */
const withJobExit = (result: ResultWithInput, jobs: readonly Job[]): ResultWithInput => ({
  ...result,
  ...jobs.find(({ id }) => id === result.jobId)?.exit,
});

function unmergedWorktrees(entries: readonly Entry[]): string[] {
  const results = entries.filter((entry) => entry.type === "result");
  const latest = new Map(results.flatMap(({ worktree }) => (worktree ? [[worktree.name, worktree.isMerged]] : [])));
  return [...latest.keys()].filter((name) => !latest.get(name));
}

/** Builds the report of a turn from its entries. `netChanges` is what undo found; without it, the calls' changes are summed. */
export function buildReport(
  entries: readonly Entry[],
  todos: readonly Todo[] = [],
  netChanges?: FileChange[],
  jobs: readonly Job[] = [],
): TurnReport {
  const replies = entries.filter((entry) => entry.type === "assistant");
  const results = resultsInCallOrder(entries).map((result) => withJobExit(result, jobs));
  const usage = emptyUsage();
  for (const entry of entries) if (entry.type === "assistant" || entry.type === "spent") addTokens(usage, entry.usage);

  // What the user's check leaves behind is not a change that still needs checking.
  const lastChange = results.findLastIndex(({ changes, by }) => changes?.length && !by);
  const checkScripts: string[] = results.find(({ by }) => by === "verify")?.subject?.match(SCRIPT_PATH) ?? [];
  const files = netChanges ?? sumChangesByPath(results);
  const denied = results.filter(({ outcome, withheld }) => outcome === "denied" || withheld);
  const structuredOutput = results.findLast(({ finalAnswer }) => finalAnswer !== undefined)?.finalAnswer;
  const failures = unrecoveredFailures(results);
  const unmerged = unmergedWorktrees(entries);
  const background = results.filter(({ inBackground }) => inBackground);
  const ended = commandRuns(background)
    .map(({ command }) => command)
    .filter((command) => !background.some(({ subject, exitCode }) => subject === command && exitCode === undefined));
  return {
    answer: structuredOutput === undefined ? answerText(replies, results) : JSON.stringify(structuredOutput),
    structuredOutput,
    rounds: replies.length,
    usage,
    files,
    changedTests: files.map(({ path }) => path).filter((path) => TEST_FILE.test(path) || checkScripts.includes(path)),
    openTodos: todos.filter(isOpen).map(({ content }) => content),
    commandsAfterLastChange: commandRuns(results.slice(lastChange + 1)),
    lastChangeBy: commandRuns(results.slice(lastChange, lastChange + 1))[0],
    inBackground: background.map(({ subject = "" }) => subject),
    ...(ended.length > 0 && { endedInBackground: ended }),
    ...(unmerged.length > 0 && { unmergedWorktrees: unmerged }),
    denied: denied.map(({ callId, name, subject, input, withheld, text, howToAllow }) => ({
      callId,
      name,
      subject,
      input,
      reason: withheld ?? text,
      howToAllow,
    })),
    failed: failures.map(({ name }) => name),
    ...(failures.some(({ targets }) => targets) && { failedPaths: failures.flatMap(({ targets = [] }) => targets) }),
  };
}
