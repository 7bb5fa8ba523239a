// Sends one turn to a client, as the lines of `--output-format stream-json` with approvals, model calls and a diff.

import { outcomeOfTurn, type RunOutcome, resultObject, savedIdOf } from "../cli/result.ts";
import { createOutcomeReader } from "../cli/run-input.ts";
import { createStreamLines } from "../cli/stream-json.ts";
import { argumentsOf, callsOf, type Question } from "../host/shared.ts";
import { SUPERSEDED } from "./broker.ts";
import type { LiveSession } from "./live-session.ts";
import type { WatchLine } from "./protocol.ts";
import { readDiff } from "./repo-routes.ts";
import type { Stream } from "./streams.ts";

/** Returns the line that asks for `POST /agent/approve`. For a call that the model made, it has the call's `input`. */
function approvalLine(question: Question, live: LiveSession): object {
  if (question.kind !== "approval") return { type: "approval", ...question };
  const { id, kind, callId, name, effect, reason, diff } = question;
  const calls = live.latestTurn().flatMap((event) => (event.type === "assistant" ? callsOf(event.parts) : []));
  const call = calls.findLast((each) => each.id === callId);
  const input = call?.name === name ? argumentsOf(call) : undefined;
  return { type: "approval", id, kind, callId, name, input, subject: effect.subject, reason, diff };
}

/** Returns the first line of a stream. */
export function startLine({ session }: LiveSession): object {
  const { id, model, cwd } = session.state();
  return { type: "start", session_id: id, model: model.id ?? "", cwd };
}

/** Sends the last line of a stream, and ends it. */
export function endWithResult(stream: Stream, { session }: LiveSession, outcome: RunOutcome): void {
  const state = session.state();
  stream.send(resultObject({ ...outcome, sessionId: savedIdOf(state), costUsd: state.usage.costUsd }));
  stream.end();
}

/**
 * Sends the session's latest turn from its start, and then as it goes on, and ends the stream with its result. If a
 * client answers the session's model calls, this stream takes them over from any earlier one. Resolves when it has closed.
 */
export async function streamTurn(stream: Stream, live: LiveSession): Promise<void> {
  const { question } = live.session.state();
  const pending = [startLine(live)];
  const addLines = createStreamLines((line) => pending.push(line));
  const readOutcome = createOutcomeReader();
  let hasEnded = false;

  async function endWithDiff(outcome: RunOutcome): Promise<void> {
    const diff = outcome.report?.files.length ? readDiff(live.repository.project) : undefined;
    // The result must follow even if git fails. GET /repo/diff then says why.
    const { unified, baselineHash } = (await diff?.catch(() => undefined)) ?? {};
    if (unified) stream.send({ type: "diff", unified, baselineHash });
    endWithResult(stream, live, outcome);
  }
  function onSuperseded(): void {
    if (hasEnded) return;
    const outcome = outcomeOfTurn({ stop: "error", error: `${SUPERSEDED}: a newer stream has taken over.` });
    endWithResult(stream, live, { ...outcome, durationMs: performance.now() - live.turnStartedAt() });
  }
  function add(line: WatchLine): unknown {
    if (hasEnded || line.type === "snapshot") return;
    if (line.type === "diff") return pending.push(line);
    if (line.type === "question") return pending.push(approvalLine(line.question, live));
    addLines(line);
    const outcome = readOutcome(line);
    if (!outcome || line.type !== "turn_end") return;
    hasEnded = true;
    return endWithDiff({ ...outcome, durationMs: line.durationMs });
  }
  const flush = () => stream.send(...pending.splice(0));

  for (const event of live.latestTurn()) add(event);
  if (question) add({ type: "question", question });
  flush();
  const stopListening = live.listen((line) => {
    add(line);
    flush();
  });
  if (!hasEnded) live.broker?.attach({ send: stream.send, onSuperseded });
  await stream.closed.finally(stopListening);
}
