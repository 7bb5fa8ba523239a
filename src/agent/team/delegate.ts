// Carries out a call of the `subagent` tool.

import { messageOf } from "../../base/errors.ts";
import { findByName, isSearch, searchCatalog } from "../../extensions/catalog.ts";
import { type Delegation, failure, type ToolResult } from "../../tools/tool.ts";
import type { Agent } from "../agent.ts";
import type { Capture } from "../gate/capture.ts";
import type { TurnReport } from "../report/report.ts";
import { workerSummaryLines } from "../report/summary.ts";
import { namesChangingTools } from "./child-rights.ts";
import { askChild, type ChildAnswer, type ChildTask, findChildProfile, startChild } from "./children.ts";

/** What a delegation needs of the turn that it is part of. */
type DelegatingTurn = { signal: AbortSignal; capture?: Capture };

/** For each turn's capture, a promise that resolves when the latest change that a worker began under it has ended. */
const latestChanges = new WeakMap<Capture, Promise<unknown>>();

/** Returns a capture under which workers change files one call at a time, so that undo can tell their changes apart. */
function takingTurns(capture: Capture): Capture {
  return {
    ...capture,
    around(effect, ...rest) {
      const start = () => capture.around(effect, ...rest);
      if (!effect.writes && !effect.command && !effect.external) return start();
      const result = (latestChanges.get(capture) ?? Promise.resolve()).then(start, start);
      latestChanges.set(capture, result);
      return result;
    },
  };
}

/** Adds flash's own account to a worker's answer, however it ended. A change that the worker failed to make fails the call. */
function withAccount({ ok, text }: ChildAnswer, report: TurnReport): ToolResult {
  const { files, denied, failedPaths } = report;
  const result = {
    text: [text, ...workerSummaryLines(report).map((line) => `[${line.text}]`)].join("\n"),
    changes: files.length > 0 ? files : undefined,
    withheld: denied[0]?.reason,
  };
  return ok && !failedPaths ? { ...result, ok } : { ...result, ok: false, failedPaths };
}

/** Runs a child agent as a job of the turn, and waits for its answer and its report. */
async function runToEnd(
  parent: Agent,
  task: ChildTask,
  signal: AbortSignal,
): Promise<{ answer: ChildAnswer; report?: TurnReport }> {
  let report: TurnReport | undefined;
  function onReport(given: TurnReport): void {
    report = given;
  }
  const answer = await askChild(parent, { ...task, onReport }, { signal, isAwaited: true });
  return { answer, report };
}

/** Runs a worker in a worktree of its own. What it changed and ran there counts as neither change nor check of the turn. */
async function runInWorktree(parent: Agent, task: ChildTask, signal: AbortSignal): Promise<ToolResult> {
  const worktree = await (await import("./worktree.ts")).openWorktree(parent, task.prompt, signal);
  const { answer, report } = await runToEnd(parent, { ...task, worktree, capture: worktree.capture }, signal).catch(
    (error) => ({ answer: failure(messageOf(error)), report: undefined }),
  );
  const { text, files, ...outcome } = await worktree.close();
  const told = { ok: answer.ok, text: `${answer.text}\n[${text}]` };
  if (!report) return { ...told, ...outcome };
  return { ...withAccount(told, { ...report, files: files ?? report.files }), ...outcome, changes: undefined };
}

/** Runs a task in a child agent. Returns its answer and a worker's changes, or its job's id if it runs in the background. */
export async function delegate(parent: Agent, delegation: Delegation, turn: DelegatingTurn): Promise<ToolResult> {
  const { signal, capture } = turn;
  const offered = parent.extensions.profiles.filter(({ use }) => use !== "main");
  if (isSearch(delegation.agent)) return { ok: true, text: searchCatalog(offered, delegation.agent) };
  const profile = findByName(offered, delegation.agent) ?? findChildProfile(offered, delegation.agent);
  const isWorker = namesChangingTools(profile, parent.tools);
  const task = { profile, prompt: delegation.prompt, capture: capture && takingTurns(capture), mayWork: isWorker };
  if (delegation.worktree && !isWorker)
    return failure(
      `The ${profile.name} agent changes no files, so it gets no worktree. Leave worktree out, or use worker.`,
    );
  if (delegation.worktree) return runInWorktree(parent, task, signal);
  // The parent waits for a worker. Otherwise it could test, and report as tested, files that are still changing.
  if (delegation.background && !isWorker) {
    const job = startChild(parent, { ...task, warnsOnFailure: true }, { signal, isAwaited: true });
    return { ok: true, text: `Started job ${job.id}. Its answer will come as a note.` };
  }
  const { answer, report } = await runToEnd(parent, task, signal);
  return isWorker && report ? withAccount(answer, report) : answer;
}
