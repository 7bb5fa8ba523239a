// Child agents. A child is the same turn loop with a conversation of its own, under a profile, and runs as one of its
// parent's jobs. It cannot have children, except that the oracle may ask the council. child-rights.ts decides what else it
// may do.

import { messageOf, UsageError } from "../../base/errors.ts";
import { lookup } from "../../base/json.ts";
import { once } from "../../base/once.ts";
import { didYouMean } from "../../base/suggest.ts";
import { clip, cutMiddle, oneLine } from "../../base/text.ts";
import type { ModelChoice } from "../../config/schema.ts";
import { BUILT_IN_PROFILES } from "../../extensions/built-in-profiles.ts";
import type { Profile } from "../../extensions/profile.ts";
import { noteEntry } from "../../sessions/conversation.ts";
import { newSessionIn, siblingPath } from "../../sessions/paths.ts";
import type { Workspace } from "../../system/workspace.ts";
import { failure, isFailure, type Job, type JobSpec, type JobWork, type ToolResult } from "../../tools/tool.ts";
import { type Agent, createAgent } from "../agent.ts";
import { bytesPerResult } from "../context/budget.ts";
import { syncSystemPrompt } from "../context/system-prompt.ts";
import { childControls, whyBanned } from "../controls.ts";
import type { AgentEvent, TurnEnd } from "../events.ts";
import type { Capture } from "../gate/capture.ts";
import { openLog } from "../log.ts";
import { collectEvidence } from "../report/evidence.ts";
import { buildReport, type TurnReport } from "../report/report.ts";
import { runTurn } from "../turn.ts";
import { createTurn, type Turn } from "../turn-state.ts";
import { rightsOfChild } from "./child-rights.ts";

const MAX_ROUNDS = 50;

/** What a child agent is to do. */
export type ChildTask = {
  profile: Profile;
  prompt: string;
  /** The user started it, directly or by turning Boost on, so as a researcher it may fetch without asking. */
  isByUser?: boolean;
  /** Nobody but the model sees its result, so the user is warned if it fails. */
  warnsOnFailure?: boolean;
  /** The model to use, in place of the profile's and the saved one. */
  modelChoice?: ModelChoice;
  maxRetries?: number;
  /** The most rounds of tool calls, in place of the usual limit. */
  maxRounds?: number;
  /** The record of changes of the parent's turn, if the child runs inside one. */
  capture?: Capture;
  /** It may use the changing tools that its profile names. */
  mayWork?: boolean;
  /** The worktree that it works in, in place of its parent's project, and what it is told of that. */
  worktree?: { workspace: Workspace; briefing: string };
  /** Is told what the child did, however it ends. */
  onReport?(report: TurnReport): void;
};

/** A child's answer, or if it is not `ok`, why there is none. */
export type ChildAnswer = Pick<ToolResult, "ok" | "text">;

/** What a job gives the work that it runs: the signal that stops it, and a way to report progress. */
type JobControl = Parameters<JobWork>[0];

/** Returns the profile of this name that a child may use. Throws a `UsageError` that lists them if there is none. */
export function findChildProfile(profiles: readonly Profile[], name: string): Profile {
  const offered = profiles.filter(({ use }) => use !== "main");
  const profile = offered.find((each) => each.name === name);
  if (profile) return profile;
  const names = offered.map((each) => each.name);
  throw new UsageError(
    `There is no agent "${clip(name, 60)}".${didYouMean(name, names)} There are: ${clip(names.join(", "), 500)}.`,
  );
}

/** Returns the profile for a role that flash itself uses: the user's version if a child may use it, else the built-in. */
export const builtInRole = ({ extensions }: Agent, name: string): Profile =>
  findChildProfile([...extensions.profiles, ...BUILT_IN_PROFILES], name);

function createChild(parent: Agent, task: ChildTask, write: JobControl["write"]): Agent {
  const { redactor, attended, models, extensions } = parent;
  const { worktree } = task;
  const { workspace } = worktree ?? parent;
  const { settings } = parent.controls.get();
  const { profile, maxRetries = settings.max_retries } = task;
  const rights = rightsOfChild(parent, task);
  const mayAskCouncil = profile.name === "oracle" && (task.isByUser || !whyBanned(parent.controls.get(), "council"));
  function listen(event: AgentEvent): void {
    if (event.type === "call_start") write(`${event.name} ${oneLine(event.subject, 200)}\n`);
    if (event.type === "assistant" || event.type === "spent")
      parent.log.record({ type: "spent", origin: event.origin, usage: event.usage });
  }
  const session = newSessionIn(siblingPath(parent.log.file, ".children"));
  return createAgent({
    role: "child",
    log: openLog({ session, root: workspace.root, parentId: parent.log.id, redactor }, listen),
    controls: childControls(parent.controls, { ...rights, settings: { ...settings, max_retries: maxRetries } }),
    workspace,
    redactor,
    attended,
    models,
    // It knows every tool, so that the gate denies a change and does not merely fail to find the tool.
    tools: parent.tools.filter(({ endsTurn }) => !endsTurn),
    // MCP servers work in the checkout.
    mcp: rights.restriction || worktree ? undefined : parent.mcp,
    openSandbox: worktree ? parent.openSandbox : parent.sandbox,
    readableFolders: worktree && [parent.workspace.root, ...parent.workspace.added],
    extensions: { ...extensions, profiles: [] },
    maxRounds: task.maxRounds ?? MAX_ROUNDS,
    embedder: parent.embedder,
    askCouncil: mayAskCouncil ? parent.askCouncil : undefined,
    // A project may have written its own "researcher".
    mayFetch: task.isByUser && profile.name === "researcher" && !profile.isProject,
    ask(question, signal) {
      if (question.kind !== "approval") return parent.ask(question, signal);
      const callId = `${session.id} ${question.callId}`;
      const reason = `The ${profile.name} agent asks. ${question.reason}`;
      return parent.ask({ ...question, callId, child: profile.name, reason }, signal);
    },
  });
}

async function recordDiff(turn: Turn, parent: Agent): Promise<void> {
  const { diffForReview } = await import("./review-diff.ts");
  const found = await diffForReview(parent, turn.capture);
  if (found) turn.agent.log.record(noteEntry(found.about, cutMiddle(found.diff, bytesPerResult(turn))));
}

function resultOfChild(
  { profile, maxRounds = MAX_ROUNDS }: ChildTask,
  end: TurnEnd,
  { answer }: TurnReport,
): ToolResult {
  if (end.stop === "done") return { ok: true, text: answer };
  const why = end.stop === "max_rounds" ? `It used all of its ${maxRounds} rounds.` : end.error;
  return failure(`The ${profile.name} agent did not finish. ${why}${answer && `\nIts last words:\n${answer}`}`);
}

async function runChildTurn(parent: Agent, task: ChildTask, { signal, write }: JobControl): Promise<ToolResult> {
  const { profile, prompt, modelChoice, capture } = task;
  const agent = createChild(parent, task, write);
  const evidence = collectEvidence(agent.log);
  const report = once(() => buildReport(evidence.take(), [], undefined, agent.jobs.all()));
  try {
    const { profile: parentProfile, settings } = parent.controls.get();
    const choices = modelChoice ? [modelChoice] : [parentProfile, profile, lookup(settings.agents, profile.name)];
    const turn = createTurn({ agent, signal, capture, model: await parent.models.use(choices, signal) });
    await syncSystemPrompt(turn);
    agent.log.record({ type: "user", text: prompt, turn: agent.log.id });
    if (task.worktree) agent.log.record(noteEntry(task.worktree.briefing));
    if (profile.getsDiff) await recordDiff(turn, parent);
    const end = await runTurn(turn);
    agent.log.record({ type: "turn_end", ...end });
    return resultOfChild(task, end, report());
  } finally {
    await Promise.all(agent.jobs.all().map((job) => job.stop()));
    task.onReport?.(report());
    agent.log.close();
  }
}

/** Runs a child agent to its end and returns its answer. It first waits until fewer than `max_agents` run. Never throws. */
export async function runChild(parent: Agent, task: ChildTask, { signal, write }: JobControl): Promise<ToolResult> {
  const { max_agents: maxAgents, agent_timeout_ms: timeoutMs } = parent.controls.get().settings;
  const running = parent.runningChildren;
  const stopped = new Promise((resolve) => signal.addEventListener("abort", resolve));
  while (running.size >= maxAgents && !signal.aborted) await Promise.race([stopped, ...running]);

  const ended = Promise.withResolvers<void>();
  running.add(ended.promise);
  const timeout = AbortSignal.timeout(timeoutMs);
  const failed = (how: string) => failure(`The ${task.profile.name} agent ${how}`);
  try {
    signal.throwIfAborted();
    return await runChildTurn(parent, task, { signal: AbortSignal.any([signal, timeout]), write });
  } catch (error) {
    if (signal.aborted) return failed("was stopped.");
    return failed(
      timeout.aborted ? `timed out after ${timeoutMs} ms (agent_timeout_ms).` : `failed. ${messageOf(error)}`,
    );
  } finally {
    running.delete(ended.promise);
    ended.resolve();
  }
}

/** Runs a child agent as a job of `parent`, and returns its answer when it has ended. */
export async function askChild(parent: Agent, task: ChildTask, spec: Partial<JobSpec>): Promise<ChildAnswer> {
  const job = startChild(parent, task, spec);
  await job.ended;
  return { ok: job.state === "done", text: job.collect() };
}

/** Starts a child agent as a job of `parent`. Throws a `UsageError` if too many jobs are running. */
export function startChild(parent: Agent, task: ChildTask, spec: Partial<JobSpec> = {}): Job {
  const label = `${task.profile.name}: ${oneLine(task.prompt, 200)}`;
  const job = parent.jobs.start({ kind: "agent", label, ...spec }, async (control) => {
    const result = await runChild(parent, task, control);
    if (!result.ok && !control.signal.aborted && task.warnsOnFailure) parent.log.warn(oneLine(result.text, 300));
    return result;
  });
  if (isFailure(job)) throw new UsageError(job.text);
  return job;
}
