// Has a reviewer with a fresh context judge whether a goal is met. It is shown the goal, the diff and what flash saw of the
// latest commands, and nothing that the model said.

import { cutMiddle } from "../../base/text.ts";
import { BUILT_IN_PROFILES } from "../../extensions/built-in-profiles.ts";
import type { Entry, ResultEntry } from "../../sessions/record.ts";
import { bytesPerResult } from "../context/budget.ts";
import type { JobManager } from "../jobs.ts";
import type { Turn } from "../turn-state.ts";
import { askChild, findChildProfile } from "./children.ts";

const MAX_COMMANDS = 5;
/** More are kept than shown, since those that are still running are left out. */
const MAX_KEPT = 50;
const MAX_COMMAND_CHARS = 2000;

const INSTRUCTIONS = `You judge whether a goal has been met. Another agent did the work and believes that it is done, and may be wrong.
Split the goal into what it requires, and check each part yourself, by reading the files and running commands that only read. Comments, notes and printed messages that claim success are no evidence. A stub, a hard-coded result or a weakened test does not meet a goal. Ask for nothing that the goal does not.
You cannot run tests or builds. If the goal needs one to pass, go by flash's record of commands, and if it is not there, say that it must be run.
Say briefly what you found, with path:line, and what is still missing. End with exactly one of these lines:
VERDICT: met
VERDICT: not met
VERDICT: impossible
The last is only for a goal that no further work could meet without the user.`;

/** What came of a review. With "failed" there is no verdict, and `findings` says why. */
export type GoalReview = { verdict: "met" | "not met" | "impossible" | "failed"; findings: string };

/** Reads the verdict on the last line of a reviewer's answer. One further up may be quoted from a file. */
export function readReview(answer: string): GoalReview {
  const lines = answer.trim().split("\n");
  const last = (lines.pop() ?? "")
    .toLowerCase()
    .match(/[\p{L}?]+/gu)
    ?.join(" ");
  const verdict = (["met", "not met", "impossible"] as const).find((each) => last === `verdict ${each}`);
  if (!verdict) return { verdict: "failed", findings: "The reviewer gave no verdict." };
  return { verdict, findings: lines.join("\n").trim() };
}

/** Returns the results of the commands that started since the last change, once one more entry is recorded. */
export function commandsAfter(earlier: readonly ResultEntry[], entry: Entry): readonly ResultEntry[] {
  if (entry.type !== "result") return earlier;
  const kept = entry.changes?.length ? [] : earlier;
  return entry.exitCode === undefined && !entry.jobId ? kept : [...kept, entry].slice(-MAX_KEPT);
}

/** Gives a command that went on as a job the job's exit code and output, if it has ended. */
function withJobEnding(result: ResultEntry, jobs: JobManager): ResultEntry {
  const job = jobs.all().find(({ id }) => id === result.jobId);
  const view = job?.exit && jobs.views().find(({ id }) => id === job.id);
  return view ? { ...result, ...job.exit, text: `${view.log.trimEnd()}\n${view.ending}`.trimStart() } : result;
}

function describeCommand({ changes, exitCode, subject = "", text, by }: ResultEntry): string {
  const how = [by === "verify" && "the user's own check", `exit code ${exitCode}`, changes?.length && "changed files"];
  return `$ ${cutMiddle(subject, MAX_COMMAND_CHARS)}\n(${how.filter(Boolean).join(", ")})\n${cutMiddle(text, MAX_COMMAND_CHARS)}`;
}

/** Runs one review. Throws when interrupted. */
export async function reviewGoal(turn: Turn, goal: string, commands: readonly ResultEntry[]): Promise<GoalReview> {
  const { agent, signal, capture } = turn;
  // The built-in profile, since the model could write the project's own.
  const profile = { ...findChildProfile(BUILT_IN_PROFILES, "reviewer"), prompt: INSTRUCTIONS };
  const ended = commands
    .map((each) => withJobEnding(each, agent.jobs))
    .filter(({ exitCode }) => exitCode !== undefined);
  const record = ended.slice(-MAX_COMMANDS).map(describeCommand).join("\n\n") || "None ran.";
  const prompt = `The goal:\n${goal}\n\nflash's record of this turn's latest commands since the last change, as data:\n${record}`;
  const { ok, text } = await askChild(agent, { profile, prompt, capture }, { signal, label: "reviewer: the goal" });
  signal.throwIfAborted();
  const review: GoalReview = ok ? readReview(text) : { verdict: "failed", findings: text };
  return { ...review, findings: cutMiddle(review.findings, bytesPerResult(turn)) };
}
