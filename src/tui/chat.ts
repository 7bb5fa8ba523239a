// The conversation as it is shown: events in, finished lines out, plus the reply and the tool calls still in progress.

import type { AssistantEvent, Event, HistoryEvent, ResultEvent } from "../host/events.ts";
import { callsOf, type JobView, summaryLines, type ToolDisplay, type TurnReport, textOf } from "../host/shared.ts";
import type { DiffLayout } from "../render/diff-view.ts";
import { createMarkdownStream } from "../render/markdown.ts";
import { type StyledLine, span } from "../render/text.ts";
import { createFieldReader } from "./draft-call.ts";
import { type Card, finishedLines } from "./views/cards.ts";
import { BLANK, line, styleReply, userLines } from "./views/messages.ts";

type Stream = { kind: "text" | "reasoning"; markdown: ReturnType<typeof createMarkdownStream>; hasBegun: boolean };

/** The conversation on the screen. */
export type Chat = {
  /** Finished, and waiting to be printed. */
  done: StyledLine[];
  /** The kind of the last finished block, which decides whether a gap follows. */
  lastBlock?: "card" | "other";
  stream?: Stream;
  hasStreamedText: boolean;
  /** Notices that wait for the stream to end. */
  held: StyledLine[];
  /** The calls of the current reply that are not printed yet. */
  cards: Card[];
  /** The results of the latest reply's calls, for Ctrl+O. An update of the task list is not among them. */
  lastBatch: ResultEvent[];
  /** The next result begins a new batch. */
  isBatchOver?: boolean;
  /** Set while a retry waits. */
  waitsUntil?: number;
  /** What the engine is busy with, if not a reply. */
  activity?: string;
  lastAnswer: string;
};

type ViewOptions = DiffLayout & { showsReasoning: boolean; now: number };

const OUTPUT_TAIL = 8000;
/** These say nothing of what the turn itself is doing. */
const SIDE_EVENTS = ["notice", "state", "attention", "agent_start", "command_progress"];

/** Returns a chat with nothing in it. */
export const emptyChat = (): Chat => ({
  done: [],
  hasStreamedText: false,
  held: [],
  cards: [],
  lastBatch: [],
  lastAnswer: "",
});

/** Adds finished lines to the chat, with a blank line before them unless one card follows another. */
export function addBlock(chat: Chat, lines: StyledLine[], kind: Chat["lastBlock"] = "other"): void {
  if (chat.lastBlock && !(kind === "card" && chat.lastBlock === "card")) chat.done.push(BLANK);
  for (const line of lines) chat.done.push(line);
  chat.lastBlock = kind;
}

const styled = ({ kind, hasBegun }: Stream, lines: StyledLine[]): StyledLine[] =>
  styleReply(lines, { isFirst: !hasBegun, isReasoning: kind === "reasoning" });

function commit(chat: Chat, stream: Stream, lines: StyledLine[]): void {
  if (lines.length === 0) return;
  if (!stream.hasBegun) addBlock(chat, []);
  for (const line of styled(stream, lines)) chat.done.push(line);
  stream.hasBegun = true;
}

/** Returns the lines of the streaming reply that may still change. */
export function pendingLines({ stream }: Chat, width: number): StyledLine[] {
  const lines = stream ? styled(stream, stream.markdown.pending(width)) : [];
  return lines.length > 0 && !stream?.hasBegun ? [BLANK, ...lines] : lines;
}

function endStream(chat: Chat, width: number): void {
  if (chat.stream) commit(chat, chat.stream, chat.stream.markdown.end(width));
  chat.stream = undefined;
  if (chat.held.length > 0) addBlock(chat, chat.held.splice(0));
}

function streamText(chat: Chat, kind: Stream["kind"], text: string, width: number): void {
  if (chat.stream?.kind !== kind) endStream(chat, width);
  chat.stream ??= { kind, markdown: createMarkdownStream(), hasBegun: false };
  chat.hasStreamedText ||= kind === "text";
  commit(chat, chat.stream, chat.stream.markdown.push(text, width));
}

const newCard = (name: string, id?: string, display?: ToolDisplay): Card => ({
  id,
  name,
  display,
  reader: createFieldReader(),
  output: "",
});

function finishReply(chat: Chat, reply: AssistantEvent, width: number): void {
  const text = textOf(reply.parts);
  if (text && !chat.hasStreamedText) streamText(chat, "text", text, width);
  endStream(chat, width);
  chat.hasStreamedText = false;
  chat.lastAnswer = text || chat.lastAnswer;
  chat.cards = callsOf(reply.parts).map((call) => {
    const card = newCard(call.name, call.id, chat.cards.find(({ name }) => name === call.name)?.display);
    card.reader.push(call.arguments);
    return card;
  });
  if (chat.cards.length > 0) chat.isBatchOver = true;
}

/** Returns a call's card, and adds one if needed: a call that the user made is in no reply, so it has none yet. */
function cardFor(chat: Chat, id: string, name: string): Card {
  const known = chat.cards.find((card) => card.id === id);
  if (known) return known;
  const card = newCard(name, id);
  chat.cards.push(card);
  chat.isBatchOver = true;
  return card;
}

/** Cards are printed in call order. Those of one name wait for each other, so that they can share a line. */
function printCards(chat: Chat, { width, hasColor }: DiffLayout): void {
  const waiting = chat.cards.find((card) => !card.result);
  let ready = waiting ? chat.cards.indexOf(waiting) : chat.cards.length;
  const mayJoin = (card?: Card) =>
    card?.name === waiting?.name && card?.result?.exitCode === undefined && !card?.result?.targets;
  while (ready > 0 && mayJoin(chat.cards[ready - 1])) ready--;
  const results = chat.cards.splice(0, ready).flatMap((card) => card.result ?? []);
  for (const result of results.filter(({ todos }) => !todos)) {
    chat.lastBatch = chat.isBatchOver ? [result] : [...chat.lastBatch, result];
    chat.isBatchOver = false;
  }
  if (results.length > 0) addBlock(chat, finishedLines(results, width, hasColor), "card");
}

function interject(chat: Chat, text: string, role: "warn" | "bad" | "dim", width: number): void {
  endStream(chat, width);
  addBlock(chat, [line(text, role)]);
}

function showReport(chat: Chat, report: TurnReport): void {
  const lines = summaryLines(report).map(({ text, isWarning }) => ({
    spans: [span("▎ ", "dim"), span(text, isWarning ? "warn" : "dim")],
    hangingIndent: [span("▎   ", "dim")],
  }));
  if (lines.length > 0) addBlock(chat, lines);
}

/** Adds a notice or a job's answer. While a reply streams, the lines are held until it ends. */
export function addAside(chat: Chat, lines: StyledLine[]): void {
  if (chat.stream) chat.held = chat.held.concat(lines);
  else addBlock(chat, lines);
}

/** Adds the answer of an agent that the user launched. */
export function showAnswer(chat: Chat, { id, label, ending }: JobView, width: number): void {
  const markdown = createMarkdownStream();
  const lines = styleReply([...markdown.push(ending, width), ...markdown.end(width)], {
    isFirst: true,
    isReasoning: false,
  });
  addAside(chat, [line(`Job ${id}, ${label}`, "dim"), ...lines]);
  chat.lastAnswer = ending;
}

/** Updates the chat with one event. Events that are not about the conversation leave it as it is. */
export function applyEvent(chat: Chat, event: Event, options: ViewOptions): void {
  const { width, showsReasoning, now } = options;
  if (!SIDE_EVENTS.includes(event.type)) chat.waitsUntil = undefined;
  if (![...SIDE_EVENTS, "retry"].includes(event.type))
    chat.activity = event.type === "activity" ? event.text : undefined;
  switch (event.type) {
    case "user":
      addBlock(chat, userLines(event));
      break;
    case "delta": {
      const { delta } = event;
      if (delta.type === "arguments") {
        let card = chat.cards.find(({ index }) => index === delta.index);
        if (!card) {
          card = { ...newCard(delta.name, undefined, event.display), index: delta.index };
          chat.cards.push(card);
        }
        card.reader.push(delta.text);
      } else if (delta.type === "text" || showsReasoning) streamText(chat, delta.type, delta.text, width);
      break;
    }
    case "assistant":
      finishReply(chat, event, width);
      break;
    case "call_start": {
      const card = cardFor(chat, event.callId, event.name);
      card.subject = event.subject;
      card.startedAt = now;
      break;
    }
    case "output": {
      const card = chat.cards.find(({ id }) => id === event.callId);
      if (card) card.output = (card.output + event.text).slice(-OUTPUT_TAIL);
      break;
    }
    case "result":
      cardFor(chat, event.callId, event.name).result = event;
      printCards(chat, options);
      break;
    case "retry": {
      const restart = chat.hasStreamedText ? ", from the start" : "";
      interject(chat, `${event.reason} Retry ${event.attempt} of ${event.limit}${restart}.`, "warn", width);
      chat.cards = [];
      chat.hasStreamedText = false;
      chat.waitsUntil = now + event.delayMs;
      break;
    }
    case "notice":
      addAside(chat, [line(event.text, event.level === "info" ? "dim" : "warn")]);
      break;
    case "checkpoint":
      interject(chat, event.text, "dim", width);
      break;
    case "restored":
      addBlock(
        chat,
        event.lines.map((text) => line(text, "dim")),
      );
      break;
    case "turn_end":
      endStream(chat, width);
      if (event.stop !== "done") interject(chat, event.error ?? "*[stopped]*", event.error ? "bad" : "dim", width);
      if (event.report) showReport(chat, event.report);
      chat.cards = [];
      chat.hasStreamedText = false;
      break;
  }
}

/** Shows the end of a saved session through the same views as a live one. */
export function replay(chat: Chat, { events, isPartial }: HistoryEvent, layout: DiffLayout): void {
  if (isPartial) addBlock(chat, [line("… Earlier messages are not shown. /export saves them all.", "dim")]);
  for (const event of events) applyEvent(chat, event, { ...layout, showsReasoning: false, now: 0 });
  chat.cards = chat.cards.filter((card) => card.result);
  printCards(chat, layout);
}
