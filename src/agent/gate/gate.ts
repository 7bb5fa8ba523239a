// The one way from a tool call to its result, whoever makes it: validate, describe the effect, run hooks, judge, ask,
// confine, capture for undo, run, and limit the result's size.

import { dirname, resolve } from "node:path";
import { codeOf, messageOf, reasonOf, UsageError } from "../../base/errors.ts";
import { type JsonObject, stringOf } from "../../base/json.ts";
import type { HookEvent } from "../../extensions/hooks.ts";
import type { ToolCall } from "../../llm/types.ts";
import { wholeToolObjections } from "../../policy/judge.ts";
import { judgePath } from "../../policy/paths.ts";
import { type Objection, type Policy, reasonFor, verdictOf } from "../../policy/verdict.ts";
import type { ResultEntry } from "../../sessions/record.ts";
import { displayPath } from "../../system/workspace.ts";
import { fitText } from "../../tools/fit.ts";
import {
  denial,
  type Effect,
  type Failure,
  failure,
  isFailure,
  type ToolContext,
  type ToolResult,
} from "../../tools/tool.ts";
import type { HookDecision } from "../hooks.ts";
import { ACTOR_LIMITS, isOutdated, policyFor, settingsFor } from "./actors.ts";
import { approvalCovers } from "./approval-scope.ts";
import { type CallContext, NOT_RUN, type PendingCall } from "./call-context.ts";
import { lookUpTool, withBareName } from "./lookup.ts";
import { redactionMarkFailure } from "./redaction-mark.ts";
import { applySandbox, type SandboxDecision } from "./sandbox.ts";
import { callAndSteps, objectionsTo } from "./steps.ts";

type TimedResult = ToolResult & { durationMs?: number };

/** A tool that pages its output keeps to the limit but for a closing note, which must not cost it its middle. */
const CLOSING_NOTE_BYTES = 1024;
const MAX_COMMAND_WORDS = 40;

/** Runs one tool call, if it is valid and permitted. It never throws: whatever happens, the call gets a result. */
export async function executeCall(written: ToolCall, context: CallContext): Promise<ResultEntry> {
  const { agent, signal } = context;
  const call = withBareName(written);
  let pending: PendingCall | undefined;
  try {
    const found = signal.aborted ? NOT_RUN : await lookUpTool(call, context);
    if (isFailure(found)) {
      const { describeAttempt } = await import("./failed-attempt.ts");
      return { ...resultEntry(call, found), ...describeAttempt(call, agent) };
    }
    pending = { ...context, ...found, call };
    const result = await runWithHooks(pending);
    const seen = agent.seen.takeChanges();
    if (result.ok)
      for (const path of [...pathsOf(found.action.effect), ...Object.keys(seen ?? {})]) agent.onVisit(path);
    return { ...resultEntry(call, result, pending), seen };
  } catch (error) {
    return resultEntry(call, failureOfThrown(error, context), pending);
  }
}

/** The PreToolUse hooks come first. They can block a call or make it ask, but never approve it. */
async function runWithHooks(pending: PendingCall): Promise<TimedResult> {
  const { block, ask, context } = await runHooks(pending, "PreToolUse");
  if (block) return denial(`Blocked by a hook: ${block}`);
  const result = await authorizeAndRun(pending, ask ? [{ verdict: "ask", reason: ask }] : []);
  return withHookRemarks(result, context);
}

/** A verdict holds only under the policy that gave it, so this starts again if permissions change on the way. */
async function authorizeAndRun(pending: PendingCall, hookObjections: Objection[]): Promise<TimedResult> {
  const { agent, signal, call } = pending;
  const policy = policyFor(pending);
  const attended = policy.attended && !ACTOR_LIMITS[pending.actor].staysInProject;
  const objections = await objectionsTo(pending, { ...policy, attended });
  const standing = objections.filter(({ isRoutine }) => !(isRoutine && pending.isRequested));
  const all = [...standing, ...wholeToolObjections(call.name, policy), ...hookObjections];
  const decision = await applySandbox(pending, verdictOf(all));
  const { verdict } = decision;
  if (verdict.verdict === "refuse") return denial(`Refused: ${reasonFor(verdict)}`);
  const destroysKey = await redactionMarkFailure(pending);
  if (destroysKey) return destroysKey;
  if (isOutdated(policy, pending)) return authorizeAndRun(pending, hookObjections);

  const context = createToolContext(pending, policy, decision);
  if (verdict.verdict === "ask") {
    if (!agent.attended) {
      const howToAllow = await (await import("./how-to-allow.ts")).howToAllow(pending);
      return { ...denial(`Denied: ${reasonFor(verdict)} Nobody is here to approve it.`), howToAllow };
    }
    const { requestApproval } = await import("./approval.ts");
    const approval = await requestApproval(pending, verdict, context);
    if (!approval.approved) return approval.result;
  }
  if (signal.aborted) return NOT_RUN;
  return context.mayContinue() ? runTool(pending, context) : authorizeAndRun(pending, hookObjections);
}

async function runTool(pending: PendingCall, context: ToolContext): Promise<TimedResult> {
  const { agent, call, tool, action, capture } = pending;
  const { subject, writes = [], reads = [] } = action.effect;
  const paths = [...writes, ...reads].map(({ real }) => real);
  agent.log.emit({ type: "call_start", callId: call.id, name: tool.spec.name, subject, paths });
  // A file is written under a temporary name beside it, which a kill would leave there.
  const folders = action.effect.writes?.map(({ real }) => dirname(real));
  if (folders) agent.workspace.record?.note({ folders });
  const startedAt = performance.now();
  // The hooks run inside the capture, so that what they do to a file is undone with the call.
  async function run(): Promise<ToolResult> {
    const result = await action.run(context);
    const text = fitText(
      agent.redactor.text(result.text),
      context.maxBytes + CLOSING_NOTE_BYTES,
      agent.workspace.scratch,
    );
    const after = await runHooks(pending, "PostToolUse", { tool_response: { ok: result.ok, text } });
    return withHookRemarks({ ...result, text }, [after.block, ...after.context]);
  }
  await action.setUp?.(context);
  const result = await (capture ? capture.around(action.effect, agent.policy(), run, originsOf(pending)) : run());
  const tidied = result.ok ? await action.cleanUp?.() : undefined;
  const text = tidied ? `${result.text}\n${tidied}` : result.text;
  return { ...result, text, durationMs: Math.round(performance.now() - startedAt) };
}

/** Returns the files that the text which a call writes is a copy of. */
function originsOf(pending: PendingCall): string[] {
  const { tools, seen } = pending.agent;
  return callAndSteps(pending).flatMap(({ name, input }) => {
    const argument = tools.find(({ spec }) => spec.name === name)?.display?.addedArgument;
    return argument ? seen.originsOf(stringOf(input[argument])) : [];
  });
}

function createToolContext(pending: PendingCall, policy: Policy, { verdict, sandbox }: SandboxDecision): ToolContext {
  const { agent, signal, call, tool } = pending;
  const needsApproval = verdict.verdict === "ask";
  return {
    workspace: agent.workspace,
    settings: settingsFor(pending),
    seen: agent.seen,
    redactor: agent.redactor,
    jobs: agent.jobs,
    needsExitCode: ACTOR_LIMITS[pending.actor].needsExitCode,
    services: agent.services(signal),
    signal,
    sandbox,
    isTextOnly: pending.isTextOnly,
    maxBytes: pending.maxResultBytes ?? Infinity,
    confined: policy.mode !== "unguarded",
    mayContinue() {
      if (signal.aborted) return false;
      // A change of mode withdraws what the old mode granted, but not what the user approved.
      const approvalHolds =
        needsApproval && policy.mode !== "unguarded" && agent.policy().restriction === policy.restriction;
      return approvalHolds || !isOutdated(policy, pending);
    },
    refusal(access, path) {
      const pathVerdict = verdictOf(judgePath(tool.spec.name, access, path, policy));
      if (pathVerdict.verdict === "run" || approvalCovers(verdict, pathVerdict, path, pending.action.effect))
        return undefined;
      const mayAsk = pathVerdict.verdict === "ask" && pathVerdict.objections.some(({ isOutsideRead }) => isOutsideRead);
      return reasonFor(pathVerdict) + (mayAsk ? " Use read_file on it, which asks the user." : "");
    },
    watchStatuses: async (command, file) => (await import("../../policy/shell/masked.ts")).watchStatuses(command, file),
    onOutput: (text) => agent.log.emit({ type: "output", callId: call.id, text }),
  };
}

async function runHooks(pending: PendingCall, event: HookEvent, more?: JsonObject): Promise<HookDecision> {
  const { agent, actor, signal, call } = pending;
  const decision: HookDecision = { context: [] };
  if (!ACTOR_LIMITS[actor].isGuarded) return decision;
  for (const { name, input } of callAndSteps(pending)) {
    const fields = { tool_name: name, tool_input: input, tool_use_id: call.id, ...more };
    const { block, ask, context } = await agent.hooks.run(event, fields, signal);
    decision.block ??= block;
    decision.ask ??= ask;
    decision.context = [...new Set([...decision.context, ...context])];
  }
  return decision;
}

function withHookRemarks<T extends ToolResult>(result: T, remarks: (string | undefined)[]): T {
  const notes = remarks.filter(Boolean).map((remark) => `\n[From a hook: ${remark}]`);
  return { ...result, text: result.text + notes.join("") };
}

function failureOfThrown(error: unknown, { agent, signal }: CallContext): Failure {
  if (signal.aborted) return failure("Interrupted.");
  if (error instanceof UsageError) return failure(error.message);
  if (!codeOf(error)) return failure(`The tool failed unexpectedly: ${messageOf(error)}`);
  const { path } = error as NodeJS.ErrnoException;
  return failure(`${path ? displayPath(agent.workspace, path) : "Failed"}: ${reasonOf(error)}.`);
}

/** Turns a tool's result into the entry that is recorded for its call. `prepared` is absent if the call was not valid. */
export function resultEntry(
  call: ToolCall,
  result: ToolResult,
  prepared?: Pick<PendingCall, "tool" | "action">,
): ResultEntry {
  const defaults = { denied: false, misspelt: undefined, failedPaths: undefined };
  const { ok, denied, misspelt, failedPaths, ...details } = { ...defaults, ...result };
  const failedAs = denied ? "denied" : "failed";
  const { effect, steps } = prepared?.action ?? {};
  const named = effect?.writes?.map((path) => path.shown);
  // A change to the path that was meant makes up for the failure. So does one to the path as given, unless all are needed.
  const kept = named?.filter((path) => !(steps && path === misspelt?.given));
  return {
    type: "result",
    callId: call.id,
    name: prepared?.tool.spec.name ?? call.name,
    outcome: ok ? "ok" : failedAs,
    subject: effect?.subject,
    targets: failedPaths ?? kept?.concat(misspelt?.meant ?? []),
    needsEveryTarget: (!ok && steps !== undefined) || undefined,
    ...details,
  };
}

/** Returns the paths where a call works. Any word of a command may be a path, and a wrong guess does no harm. */
function pathsOf({ reads = [], writes = [], command }: Effect): string[] {
  const named = [...reads, ...writes].map(({ real }) => real);
  if (!command) return named;
  const words = command.text.match(/[\w@+./-]+/g)?.slice(0, MAX_COMMAND_WORDS) ?? [];
  return [...named, ...[".", ...words].map((word) => resolve(command.cwd.real, word))];
}
