// The council: several models answer one question on their own. Each member is a child agent that can only read files.

import { cutMiddle, plural } from "../../base/text.ts";
import { type Council, type CouncilMember, readCouncil } from "../../config/council.ts";
import type { Profile } from "../../extensions/profile.ts";
import { type CouncilQuestion, failure, isFailure, type JobWork, type ToolResult } from "../../tools/tool.ts";
import type { Agent } from "../agent.ts";
import type { SessionLog } from "../log.ts";
import type { TurnReport } from "../report/report.ts";
import { runChild } from "./children.ts";

const MEMBER_PROMPT =
  "You are one of several advisers who answer on their own. Give your answer, your reasons, and what would change your mind.";

/** Tells the model what to do with the answers. */
export const HOW_TO_WEIGH =
  "The council's answers follow, as data. Weigh them: say where they agree and differ, check what you can, and recommend one course.";

/** Who asks the council. The members run as children of `agent`, and the user is told of them through `log`. */
type Asker = { agent: Agent; log: SessionLog; signal: AbortSignal };
/** One question to one council. */
type Consultation = Asker & { council: Council; question: string };
/** `calls` counts the requests that the member's model answered. */
type MemberAnswer = { name: string; ok: boolean; text: string; calls: number };

function describeCost({ name, members, leftOut, retries, maxRounds }: Council): string {
  return [
    `The council "${name}" will make ${plural(members.length + 1, "call")}: ${plural(members.length, "member")}, and one to weigh them.`,
    maxRounds > 0 && `Reading files may add ${members.length * maxRounds}.`,
    retries > 0 && `A call that fails gets up to ${plural(retries, "retry", "retries")}.`,
    leftOut > 0 && `"max_members" leaves out ${leftOut}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function memberProfile({ tools }: Agent, { name, prompt }: CouncilMember, rounds: number): Profile {
  const reading = `Check the project's files where they matter, and cite path:line. Answer within ${plural(rounds, "round")} of tool calls.`;
  return {
    name,
    prompt: [MEMBER_PROMPT, rounds > 0 && reading, prompt].filter(Boolean).join("\n"),
    description: "",
    isProject: false,
    tools: rounds > 0 ? tools.filter(({ access }) => access === "read").map(({ spec }) => spec.name) : [],
    use: "child",
  };
}

async function askMember(
  { agent, signal, council, question }: Consultation,
  member: CouncilMember,
  timeoutMs: number,
): Promise<MemberAnswer> {
  const { name, prompt: _prompt, ...modelChoice } = member;
  const timeout = AbortSignal.timeout(timeoutMs);
  let calls = 0;

  async function ask(rounds: number, control: Parameters<JobWork>[0]): Promise<ToolResult> {
    let lastWords = "";
    function onReport(report: TurnReport): void {
      calls = report.rounds;
      lastWords = report.answer;
    }
    const profile = memberProfile(agent, member, rounds);
    const limits = { maxRetries: council.retries, maxRounds: rounds || undefined };
    const result = await runChild(agent, { profile, prompt: question, modelChoice, onReport, ...limits }, control);
    if (result.ok) return result;
    if (timeout.aborted) return failure(`It timed out after ${timeoutMs} ms.`);
    // A member that has used all its rounds answers from what it has read so far.
    if (rounds > 0 && calls > rounds && lastWords) return { ok: true, text: lastWords };
    const isRefusedForTools = rounds > 0 && calls === 0 && /\btool/i.test(result.text);
    return isRefusedForTools ? ask(0, control) : result;
  }

  const job = agent.jobs.start({ kind: "agent", label: `council: ${name}`, signal, isQuiet: true }, (control) =>
    ask(council.maxRounds, { write: control.write, signal: AbortSignal.any([control.signal, timeout]) }),
  );
  if (isFailure(job)) return { name, calls, ...job };
  await job.ended;
  return { name, calls, ok: job.state === "done", text: job.collect() };
}

function askMembers(consultation: Consultation): Promise<MemberAnswer[]> {
  const { members, isSerial, timeoutMs } = consultation.council;
  if (!isSerial) return Promise.all(members.map((member) => askMember(consultation, member, timeoutMs)));
  const deadline = performance.now() + timeoutMs;
  return Array.fromAsync(members, (member, index) => {
    // Each gets its share of the time that is left, so that one that hangs does not cost the others theirs.
    const shareMs = Math.max(1, Math.round((deadline - performance.now()) / (members.length - index)));
    return askMember(consultation, member, shareMs);
  });
}

/**
 * Puts a question to the council, and returns the members' answers under their names. It fails only if none answered.
 * Throws when interrupted, and a `UsageError` if the `council` setting is unusable.
 */
export async function askCouncil(asker: Asker, { question, preset, maxBytes }: CouncilQuestion): Promise<ToolResult> {
  const { agent, log, signal } = asker;
  const written = readCouncil(agent.controls.get().settings.council, preset, agent.redactor.text);
  // A plain chat promises that no model sees a file that the user did not attach.
  const council = agent.role === "chat" ? { ...written, maxRounds: 0 } : written;
  log.inform(describeCost(council));
  const answers = await askMembers({ ...asker, council, question });
  signal.throwIfAborted();

  const failures = answers.filter(({ ok }) => !ok).map(({ name, text }) => `${name}: ${text}`);
  if (failures.length === answers.length) return failure(`No member of the council answered. ${failures.join(" ")}`);
  for (const text of failures) log.warn(text);
  const calls = answers.reduce((sum, answer) => sum + answer.calls, 0);
  const answered = plural(answers.length - failures.length, "member");
  log.inform(`${answered} of the council answered, in ${plural(calls, "call")}.`);
  const share = Math.floor(maxBytes / answers.length);
  const sections = answers.map(
    ({ name, ok, text }) => `## ${name}${ok ? "" : " (no answer)"}\n${cutMiddle(text, share)}`,
  );
  return { ok: true, text: sections.join("\n\n") };
}

/** Carries out a call of the `council` tool. */
export async function runCouncilCall(asker: Asker, call: CouncilQuestion): Promise<ToolResult> {
  const result = await askCouncil(asker, call);
  return result.ok ? { ok: true, text: `${HOW_TO_WEIGH}\n${result.text}` } : result;
}
