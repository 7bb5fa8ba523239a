// Notices a model that is getting nowhere: one that repeats itself, or whose reply is neither an answer nor a call. It is
// first told so, and if that does not help the turn ends as unfinished.

import { textOf } from "../llm/parts.ts";
import type { Reply, ToolCall } from "../llm/types.ts";
import type { ResultEntry } from "../sessions/record.ts";
import type { TurnEnd } from "./events.ts";
import { hasWrittenCall } from "./text-calls.ts";

/** A tool call and its result. */
export type FinishedCall = { call: ToolCall; result: ResultEntry };

/** One reply of the model, with the results of its calls. */
type Round = { reply: Reply; finished: readonly FinishedCall[]; hasRunningJobs: boolean; hasTools: boolean };

/** What to do about a round that made no progress: give the model a note and go on, or end the turn. */
type Intervention = { note: string } | { end: TurnEnd };

/** Is given each round of one turn, and returns an intervention if one is called for. */
export type ProgressCheck = (round: Round) => Intervention | undefined;

const FAILURES = { nudgeAt: 3, stuckAt: 6 };
const SUCCESSES = { nudgeAt: [4, 12, 24], stuckAt: 40 };
const MAX_UNUSABLE_REPLIES = 2;

/** Durations and the names of scratch files, which differ from run to run. */
const VARYING_TEXT = /\d[\d.]* ?m?s\b|\b(output|result)-[\da-f]{8}/g;

const keyOf = ({ call, result }: FinishedCall): string =>
  [call.name, call.arguments, result.text.replace(VARYING_TEXT, "")].join("\0");

const hasFailed = ({ result }: FinishedCall): boolean => result.outcome !== "ok" || Boolean(result.exitCode);

function checkRepeatedFailures(): ProgressCheck {
  let streaks = new Map<string, number>();
  return ({ finished }) => {
    // A failure after a change is a new try.
    const earlier = finished.some(({ result }) => result.changes?.length) ? new Map() : streaks;
    streaks = new Map(finished.filter(hasFailed).map((each) => [keyOf(each), (earlier.get(keyOf(each)) ?? 0) + 1]));
    const count = Math.max(0, ...streaks.values());
    if (count === FAILURES.stuckAt)
      return { end: { stop: "stuck", error: `Stopped: the same call failed in the same way ${count} times.` } };
    if (count !== FAILURES.nudgeAt) return undefined;
    return { note: `That call has failed in the same way ${count} times. Try another way, or say what blocks you.` };
  };
}

const isWait = ({ result }: FinishedCall): boolean =>
  result.name === "job" || (result.exitCode !== undefined && /\bsleep\s/.test(result.subject ?? ""));

function checkRepeatedSuccesses(): ProgressCheck {
  let previousKey = "";
  let count = 0;
  return ({ finished, hasRunningJobs }) => {
    const keys = new Set(finished.map(keyOf));
    const isCounted = keys.size > 0 && !finished.some(hasFailed) && !(hasRunningJobs && finished.some(isWait));
    const key = isCounted ? [...keys].sort().join("\0") : "";
    const before = key === previousKey ? count : 0;
    // A reply may make one call many times over.
    count = isCounted ? before + Math.floor(finished.length / keys.size) : 0;
    previousKey = key;
    if (count >= SUCCESSES.stuckAt)
      return { end: { stop: "stuck", error: `Stopped: the same call gave the same result ${count} times in a row.` } };
    if (!SUCCESSES.nudgeAt.some((mark) => before < mark && mark <= count)) return undefined;
    return {
      note: `That call has given the same result ${count} times in a row. Use that result, and take the next step.`,
    };
  };
}

function checkUnusableReplies(): ProgressCheck {
  let count = 0;
  return ({ reply, finished, hasTools }) => {
    const text = textOf(reply.parts).trim();
    const isUnusable = finished.length === 0 && reply.stop === "end" && (!text || (hasTools && hasWrittenCall(text)));
    count = isUnusable ? count + 1 : 0;
    if (!isUnusable) return undefined;
    if (count > MAX_UNUSABLE_REPLIES) {
      const error = text
        ? "The model keeps writing its tool calls as text. Check that the server parses this model's tool calls."
        : `The model's reply was empty ${count} times in a row.`;
      return { end: { stop: "no_answer", error } };
    }
    if (!text) return { note: "Your reply was empty. Go on with the task, or if it is done, give your answer." };
    return {
      note: "Your tool call came as text, so it did not run. Send it again as a real call of one of your tools.",
    };
  };
}

/** Creates the check for one turn. If a round calls both for a note to the model and for the turn to end, it ends. */
export function createProgressCheck(): ProgressCheck {
  const checks = [checkRepeatedFailures(), checkRepeatedSuccesses(), checkUnusableReplies()];
  return (round) => {
    const interventions = checks.flatMap((check) => check(round) ?? []);
    return interventions.find((each) => "end" in each) ?? interventions[0];
  };
}
