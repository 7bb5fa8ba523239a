// Replaces the older part of the conversation with a summary. What the user asked and the latest exchanges stay as
// they are, and the files and tasks come from the record, so none of that depends on how well a model summarises.

import { clip } from "../../base/text.ts";
import { ProviderError } from "../../llm/errors.ts";
import type { Message } from "../../llm/types.ts";
import { OFFER_INSTRUCTIONS, offersIn } from "../../memory/notes/offers.ts";
import { applyEntry, noteEntry, withoutBoundReasoning } from "../../sessions/conversation.ts";
import type { Conversation } from "../../sessions/record.ts";
import { displayPath } from "../../system/workspace.ts";
import type { SideRequestScope } from "../side-request.ts";
import { type BudgetSource, budgetFor, estimateTokens, isFromUser, promptIndex, summaryTokens } from "./budget.ts";
import { elideEntry, largeResultBatches } from "./elision.ts";
import { SUMMARY_PREFACE } from "./in-view.ts";
import { summarise } from "./summary.ts";
import { buildSetup, type PromptScope, type PromptSource } from "./system-prompt.ts";

/** What compaction needs of a turn. */
export type CompactionScope = SideRequestScope &
  PromptScope & {
    /** How compaction has gone so far in this turn. */
    compaction: { failures: number; droppedLatestResults: boolean };
  };

/** Whether an attempt to fit the conversation in the window worked, and if not, why. */
export type RoomResult = { ok: true } | { ok: false; error: ProviderError };

/** The share of the room that the user's messages from earlier turns may keep. */
const EARLIER_PROMPTS_SHARE = 0.05;

/**
 * How much of the end to keep word for word, from the best choice to the last resort: how many exchanges, and how many
 * of their latest batches of results whole.
 */
const TAIL_SIZES = [
  { exchanges: 2, wholeBatches: 2 },
  { exchanges: 2, wholeBatches: 1 },
  { exchanges: 1, wholeBatches: 1 },
  { exchanges: 1, wholeBatches: 0 },
  { exchanges: 0, wholeBatches: 0 },
];

type Split = {
  /** The messages to summarise. */
  old: Message[];
  /** The user's own words among those, which are kept as well. */
  prompts: Message[];
  tail: Message[];
  dropsLatestResults: boolean;
};

/** An exchange is a reply, with the results after it and the user's messages before it. */
function startOfTail(messages: readonly Message[], exchanges: number): number {
  if (exchanges === 0) return messages.length;
  const replies = messages.flatMap((message, index) => (message.role === "assistant" ? index : []));
  let start = replies.slice(-exchanges)[0] ?? 0;
  for (let index = start - 1; messages[index]?.role === "user"; index--) {
    if (isFromUser(messages[index])) start = index;
  }
  return start;
}

function splitConversation(
  agent: BudgetSource,
  room: number,
  { exchanges, wholeBatches }: (typeof TAIL_SIZES)[number],
): Split {
  const { conversation } = agent.log;
  const { messages } = conversation;
  const start = startOfTail(messages, exchanges);
  const old = messages.slice(0, start);
  const current = promptIndex(messages);
  const prompts = old.slice(current).filter(isFromUser);
  // "Go on" means little without the request before it.
  let spareTokens = room * EARLIER_PROMPTS_SHARE;
  for (const message of old.slice(0, current).filter(isFromUser).reverse()) {
    spareTokens -= estimateTokens(agent, { messages: [message] });
    if (spareTokens >= 0) prompts.unshift(message);
  }
  const tail = { ...conversation, messages: messages.slice(start).map(withoutBoundReasoning) };
  const batches = largeResultBatches(tail.messages);
  applyEntry(tail, elideEntry(batches.slice(0, Math.max(0, batches.length - wholeBatches)).flat()));
  return { old, prompts, tail: tail.messages, dropsLatestResults: wholeBatches === 0 };
}

/** The message that takes the place of the old ones: the summary, and lists of at most `maxChars` from the record. */
function summaryMessage({ log, workspace, guidance }: PromptSource, summary: string, maxChars: number): Message {
  const { changed, seen, todos } = log.conversation;
  const onlyRead = Object.keys(seen)
    .map((real) => displayPath(workspace, real))
    .filter((path) => !changed.includes(path));
  const list = (title: string, items: string[]) =>
    items.length > 0 && `## ${title}, latest first\n${clip(items.toReversed().join(", "), maxChars)}`;
  const sections = [
    summary,
    list("Files changed", changed),
    list("Files read", onlyRead),
    list("Skills that you loaded, to load again if you still need them", [...guidance.loadedSkills]),
    todos.length > 0 && `## Todos\n${todos.map(({ status, content }) => `- [${status}] ${content}`).join("\n")}`,
  ];
  return { role: "user", text: noteEntry(SUMMARY_PREFACE, sections.filter(Boolean).join("\n\n")).text };
}

const failed = (kind: ProviderError["kind"], message: string): RoomResult => ({
  ok: false,
  error: new ProviderError(kind, message),
});

/**
 * Compacts the conversation, and records the result as a checkpoint. It does not try for a gain of fewer than `minGain`
 * tokens. `focus` is what the user wants the summary to concentrate on.
 */
export async function compact(scope: CompactionScope, { focus = "", minGain = 1 } = {}): Promise<RoomResult> {
  const { agent, compaction } = scope;
  const before = agent.log.conversation;
  const budget = budgetFor(scope);
  const { system, tools, facts } =
    agent.role === "chat" ? before : await buildSetup(agent, await scope.featureFacts(), before.tools);
  const maxBytes = Math.floor(summaryTokens(budget) / agent.tokenEstimate.tokensPerByte);
  function compacted({ old, prompts, tail }: Split, summary: string): Conversation {
    const replacement = old.length > 0 ? [summaryMessage(agent, summary, Math.floor(maxBytes / 4))] : [];
    return { ...before, system, tools, facts, messages: [...prompts, ...replacement, ...tail] };
  }
  const keptTokens = (split: Split) => estimateTokens(agent, compacted(split, ""));

  const tokensBefore = estimateTokens(agent);
  const splits = TAIL_SIZES.map((size) => splitConversation(agent, budget.room, size));
  const split = splits.find((each) => keptTokens(each) + summaryTokens(budget) <= budget.room);
  // A model that loses its latest results asks for them again, so dropping them twice in a row would never end.
  if (!split || (split.dropsLatestResults && compaction.droppedLatestResults))
    return failed("overflow", "Compaction cannot make room: what must be kept is too large.");
  if (tokensBefore - keptTokens(split) < minGain)
    return failed("overflow", "Compaction cannot make room: there is too little to summarise.");

  agent.log.emit({ type: "activity", text: "Compacting" });
  const offersNotes = agent.role === "main" && agent.controls.get().settings.memory !== false;
  const summary = await summarise(scope, split.old, {
    maxBytes,
    focus,
    extraSection: offersNotes ? OFFER_INSTRUCTIONS : "",
  });
  if (summary instanceof ProviderError) return failed(summary.kind, `Compaction failed. ${summary.message}`);
  const conversation = compacted(split, summary);
  const tokensAfter = estimateTokens(agent, conversation);
  if (tokensAfter >= tokensBefore)
    return failed("rejected", "Compaction failed: the summary is no shorter than what it would replace.");
  compaction.droppedLatestResults = split.dropsLatestResults;
  agent.log.record({ type: "checkpoint", reason: "compaction", tokensBefore, tokensAfter, conversation });
  const offers = offersNotes ? offersIn(summary).map((offer) => `\n- ${offer}`) : [];
  if (offers.length > 0) agent.log.inform(`Worth keeping? /memory keep saves any of these:${offers.join("")}`);
  return { ok: true };
}
