// The turn loop: ask the model, run its calls, and go round again until it has none.

import { plural } from "../base/text.ts";
import { callsOf } from "../llm/parts.ts";
import type { Reply } from "../llm/types.ts";
import { noteEntry } from "../sessions/conversation.ts";
import { bytesPerResult } from "./context/budget.ts";
import { syncSystemPrompt } from "./context/system-prompt.ts";
import type { TurnEnd } from "./events.ts";
import type { FinishedCall, ProgressCheck } from "./progress-checks.ts";
import { askModel } from "./recovery.ts";
import type { Turn } from "./turn-state.ts";
import { recordAttachments, recordPrompt } from "./user-input.ts";

/** A model whose calls are cut off this often in a row is not going to make them smaller. */
const MAX_CUT_OFFS = 3;

/** Decides after each round whether the turn ends: `unfinished` if the model has more to do, and else `finished`. */
type RoundChecks = Record<"unfinished" | "finished", () => Promise<TurnEnd | "continue">>;

const NO_CHECKS: RoundChecks = { unfinished: async () => "continue", finished: async () => ({ stop: "done" }) };

/** Runs rounds until the turn ends. When interrupted it throws, but only once every call has its result. */
export async function runTurn(turn: Turn, checks = NO_CHECKS): Promise<TurnEnd> {
  const { maxRounds = Infinity, log, models, jobs } = turn.agent;
  let checkProgress: ProgressCheck | undefined;
  let cutOffs = 0;
  for (let round = 0; round < maxRounds; round++) {
    const overBudget = models.checkBudget();
    if (overBudget) return overBudget;
    await recordUpdates(turn);
    const reply = await askModel(turn);
    if ("end" in reply) return reply.end;

    const finished = await answerCalls(turn, reply, reply.stop === "refusal" ? "the reply was refused" : undefined);
    turn.signal.throwIfAborted();

    const hasTools = turn.agent.role !== "chat" && log.conversation.tools.length > 0;
    checkProgress ??= (await import("./progress-checks.ts")).createProgressCheck();
    const intervention = checkProgress({
      reply,
      finished,
      hasTools,
      hasRunningJobs: jobs.running(() => true).length > 0,
    });
    if (intervention && "end" in intervention) return intervention.end;
    if (intervention) log.record(noteEntry(intervention.note));

    cutOffs = reply.stop === "max_tokens" ? cutOffs + 1 : 0;
    const awaitsResults = finished.some(({ result }) => result.finalAnswer === undefined);
    const wantsMore = awaitsResults || intervention || reply.stop === "pause" || turn.steering.isWaiting();
    const canGoOn = reply.stop !== "refusal" && reply.stop !== "context" && cutOffs < MAX_CUT_OFFS;
    const next = wantsMore && canGoOn ? await checks.unfinished() : (earlyEnd(reply) ?? (await checks.finished()));
    if (next !== "continue") return next;
  }
  return models.checkBudget() ?? askForStatus(turn, maxRounds);
}

/** Records what has happened since the last request: changed facts, new instructions, ended jobs and steering. */
async function recordUpdates(turn: Turn): Promise<void> {
  const { agent } = turn;
  await syncSystemPrompt(turn);
  const notes = [...(await agent.guidance.takeFolderNotes()), ...agent.jobs.takeNotices(bytesPerResult(turn))];
  for (const note of notes) agent.log.record(note);
  for (let prompt = turn.steering.take(); prompt; prompt = turn.steering.take()) {
    recordPrompt(agent, prompt);
    await recordAttachments(turn, prompt);
  }
}

/** Gives each of a reply's calls a result: by running it, or with `whyNotRun` by saying that. */
async function answerCalls(turn: Turn, { parts }: Reply, whyNotRun?: string): Promise<FinishedCall[]> {
  // The model wrote this reply with every earlier result in view.
  turn.agent.seen.commitReads();
  const calls = callsOf(parts);
  if (calls.length === 0) return [];
  const { executeCalls, skipCalls } = await import("./execute-calls.ts");
  return whyNotRun ? skipCalls(turn, calls, whyNotRun) : executeCalls(turn, calls);
}

/** Out of rounds, the model gets one more request to say where things stand. */
async function askForStatus(turn: Turn, rounds: number): Promise<TurnEnd> {
  turn.agent.log.record(noteEntry("No more tool calls are allowed in this turn. Say what is done and what is left."));
  const reply = await askModel(turn, { answerOnly: true });
  if ("end" in reply) return reply.end;
  await answerCalls(turn, reply, "the round limit was reached");
  return { stop: "max_rounds", error: `Stopped after ${plural(rounds, "round")} of tool calls. Raise --max-rounds.` };
}

/** Returns the end of the turn if the reply was cut off or refused. */
function earlyEnd({ stop, refusal, unknownReason }: Reply): TurnEnd | undefined {
  switch (stop) {
    case "max_tokens":
      return {
        stop,
        error: "The reply was cut off at the output limit. Ask for the rest, or raise max_output_tokens.",
      };
    case "context":
      return { stop, error: "The reply was cut off because the model's context window is full." };
    case "refusal":
      return { stop, error: `The model refused${refusal ? `: ${refusal}` : " to answer."}` };
    case "unknown":
      return { stop: "error", error: `The server ended the reply with "${unknownReason}", so it may be incomplete.` };
    default:
      return undefined;
  }
}
