// The one way from a call to its result: validate, describe the effect, judge it, ask, run.

import { codeOf, messageOf, reasonOf } from "../base/errors.ts";
import { didYouMean } from "../base/suggest.ts";
import { clip } from "../base/text.ts";
import { argumentsOf } from "../llm/parts.ts";
import type { Call } from "../llm/types.ts";
import { judge, judgePath } from "../policy/policy.ts";
import type { ResultEntry } from "../sessions/record.ts";
import { type Action, type Effect, type Failure, failure, isFailure, type ToolResult } from "../tools/tool.ts";
import { shownPath } from "../tools/workspace.ts";
import type { Session, Turn } from "./session.ts";

const NOT_RUN = failure("Not run: the user interrupted the turn.");

const denial = (text: string): Failure => ({ ok: false, text, denied: true });

function prepare(call: Call, session: Session): Action | Failure {
  if (call.cutOff)
    return failure("Not run: the reply hit the output limit during this call. Send it in smaller parts.");
  const tool = session.tools.find(({ spec }) => spec.name === call.name);
  if (!tool) {
    const names = session.tools.map(({ spec }) => spec.name);
    return failure(`There is no tool "${clip(call.name, 64)}".${didYouMean(call.name, names)}`);
  }
  const input = argumentsOf(call);
  if (!input) return failure("Not run: the arguments are not a valid JSON object. Send the call again.");
  if (session.redactor.data(input) !== input) return denial("Denied: the call contains an API key.");
  return tool.prepare(input, session);
}

/** Undefined lets the call run. */
async function askUser(call: Call, effect: Effect, reason: string, turn: Turn): Promise<Failure | undefined> {
  const { session, signal } = turn;
  if (!session.attended) return denial(`Denied: ${reason} Nobody is here to approve it.`);
  const input = argumentsOf(call) ?? {};
  const answer = await turn.approve({ type: "approval", callId: call.id, name: call.name, input, effect, reason });
  if (signal.aborted) return NOT_RUN;
  if (!answer.allow) return denial(answer.message ? `Denied. The user says: ${answer.message}` : "Denied by the user.");
  // A question can stay open for hours, and its answer covers only what was shown.
  const again = prepare(call, session);
  const isSame = !isFailure(again) && JSON.stringify(again.effect) === JSON.stringify(effect);
  return isSame ? undefined : failure("Not run: its paths changed while it waited for approval.");
}

function crashed(error: unknown, { session, signal }: Turn): Failure {
  if (signal.aborted) return failure("Interrupted by the user.");
  const { path } = error as NodeJS.ErrnoException;
  if (!codeOf(error)) return failure(`The tool failed unexpectedly: ${messageOf(error)}`);
  return failure(`${path ? shownPath(session.workspace, path) : "Failed"}: ${reasonOf(error)}.`);
}

async function admit(call: Call, { effect, run }: Action, turn: Turn): Promise<ToolResult & { durationMs?: number }> {
  const { session, signal } = turn;
  const judgedBy = session.policy;
  const judged = await judge(effect, judgedBy);
  if (judged.verdict === "refuse") return denial(`Refused: ${judged.reason}`);
  const stopped = judged.verdict === "ask" && (await askUser(call, effect, judged.reason, turn));
  if (stopped) return stopped;

  // A change of mode replaces the policy, and so withdraws whatever the old one granted unasked.
  const isApproved = judged.verdict === "ask";
  const mayContinue = () => !signal.aborted && (isApproved || session.policy === judgedBy);
  if (!mayContinue()) return signal.aborted ? NOT_RUN : admit(call, { effect, run }, turn);

  session.emit({ type: "call_start", callId: call.id, name: call.name, subject: effect.subject });
  const started = performance.now();
  const { workspace, settings, seen, redactor } = session;
  const result = await run({
    ...{ workspace, settings, seen, redactor, signal, mayContinue },
    confined: judgedBy.mode !== "unguarded",
    refusal(access, real) {
      const found = judgePath(access, real, judgedBy);
      return found.verdict === "run" || (found.verdict === "ask" && isApproved) ? undefined : found.reason;
    },
  });
  return { ...result, durationMs: Math.round(performance.now() - started) };
}

export function resultEntry(call: Call, result: ToolResult, effect?: Effect): ResultEntry {
  const { ok, denied, ...evidence } = { denied: false, ...result };
  return {
    type: "result",
    callId: call.id,
    name: call.name,
    outcome: ok ? "ok" : denied ? "denied" : "failed",
    subject: effect?.subject,
    targets: effect?.writes?.map((place) => place.shown),
    ...evidence,
  };
}

/** Never throws: whatever happens, the call gets a result. */
export async function settle(call: Call, turn: Turn): Promise<ResultEntry> {
  let effect: Effect | undefined;
  try {
    const action = turn.signal.aborted ? NOT_RUN : prepare(call, turn.session);
    if (isFailure(action)) return resultEntry(call, action);
    effect = action.effect;
    return resultEntry(call, await admit(call, action, turn), effect);
  } catch (error) {
    return resultEntry(call, crashed(error, turn), effect);
  }
}
