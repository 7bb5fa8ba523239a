// Puts questions to a chat, and matches what comes back. An answer counts only from the user who was asked, in that
// chat, and only for that question.

import { randomInt } from "node:crypto";
import { pause } from "../../base/abort.ts";
import { messageOf } from "../../base/errors.ts";
import { randomHex } from "../../base/ids.ts";
import { stringOf } from "../../base/json.ts";
import { clip, oneLine } from "../../base/text.ts";
import type { ChatOrigin } from "../../host/schedules/store.ts";
import { type ButtonPress, ChannelError, type IncomingMessage } from "../channels/channel.ts";
import type { Bot } from "./bot.ts";
import type { ChatContext } from "./context.ts";
import { isSmallTalk, readYesOrNo } from "./yes-or-no.ts";

/** A question for a chat. */
export type ChatQuestion = {
  to: ChatOrigin;
  /** The message that led to it. */
  replyTo?: string;
  text: string;
  /** "yes_no" takes yes for the first option and no for the last, "menu" a number, and "open" any text as well. */
  kind: "yes_no" | "menu" | "open";
  options: string[];
  /** Aborting it withdraws the question. */
  signal: AbortSignal;
};

/** The option that was chosen, any words that came with it, or else why there is no answer. */
export type ChatAnswer = { index?: number; text?: string; problem?: string };

/** The open questions of one conversation. */
export type ChatQuestions = {
  ask(question: ChatQuestion): Promise<ChatAnswer>;
  /** If a message is an answer, returns the function that gives it. Free text counts only if it `isForBot`. */
  match(message: IncomingMessage, isForBot: boolean): (() => void) | undefined;
  press(bot: Bot, press: ButtonPress): void;
  /** Returns a sentence that reminds a user of the yes-or-no question that waits for them, if one does. */
  reminderFor(user: string): string | undefined;
  /** Takes note of a message that answers no question. Its sender has gone on to something else, so their menus close. */
  notePrompt(message: IncomingMessage): void;
  /** Withdraws a user's menus, or everyone's. */
  closeMenus(user?: string): void;
};

type Open = ChatQuestion & {
  id: string;
  /** Names it in a typed answer. */
  code: string;
  /** When its last piece was handed to the service, or once it `isConfirmed`, when the service said that it was sent. */
  shownAt?: number;
  isConfirmed?: boolean;
  /** A yes has been refused, so only one that names the question counts. */
  needsCode?: boolean;
  /** The messages that it was sent in. */
  sentIds: string[];
  settle(answer: ChatAnswer): void;
};

const MAX_BUTTONS = 8;
/** How far a service's clock may be behind this machine's. */
const CLOCK_MARGIN_MS = 10_000;
/** A yes that is written sooner than this after a question was already being typed when the question came. */
const READING_MS = 3000;
const RETRY_MS = 1000;

const wordsOf = ({ text, transcript }: IncomingMessage): string => text || transcript || "";

function fullText({ text, kind, options, code }: Open): string {
  const numbered = options.map((label, index) => `${index + 1}. ${label}`).join("\n");
  if (kind === "yes_no") return `${text}\n\nReply yes or no. (Question ${code})`;
  const how = [options.length > 0 && "a number", kind === "open" && "your own answer"].filter(Boolean).join(" or ");
  return [text, numbered, `Reply with ${how}.`].filter(Boolean).join("\n\n");
}

/** Whether a message is a reply to the question itself. */
const repliesTo = ({ sentIds, code }: Open, { quoted, isAddressed }: IncomingMessage): boolean =>
  sentIds.includes(stringOf(quoted?.id)) || (isAddressed && stringOf(quoted?.text).includes(`(Question ${code})`));

/** Creates a conversation's questions. */
export function createChatQuestions({ bot, config, outbox, log }: ChatContext): ChatQuestions {
  const { channel } = bot;
  const open = new Set<Open>();
  /** The last yes or no, or the lack of one. A bare yes that comes twice, or late, belongs with that. */
  let previous: "yes" | "no" | "unanswered" | undefined;
  /** The least time from a message's stamp to its arrival. Adding it turns the service's time into this machine's. */
  let clockLagMs = CLOCK_MARGIN_MS;

  function noteWords(words: string): void {
    if (readYesOrNo(words)?.isYes && previous !== "unanswered") previous = "yes";
  }

  function noteClock({ sentAt }: IncomingMessage): void {
    clockLagMs = Math.min(clockLagMs, Date.now() - sentAt);
  }

  /** Sends a question, and returns its last piece with that piece's id. */
  async function show(question: Open, closed: AbortSignal): Promise<{ id: string; piece: string } | undefined> {
    const { id, to, options, replyTo } = question;
    const pieces = channel.split(fullText(question), { isPlain: true });
    // Nobody may approve what they have not been shown in full.
    if (pieces.length > channel.capabilities.maxPieces) throw new Error("It is too long to show in this chat.");
    const buttons = options.map((label, index) => ({ label: oneLine(label, 40), value: `${id}:${index}` }));
    for (let index = 0; !closed.aborted; ) {
      const piece = pieces[index] ?? "";
      const isLast = index === pieces.length - 1;
      const hasButtons = isLast && buttons.length > 0 && buttons.length <= MAX_BUTTONS;
      // The answer can come before the service has said that the question is sent.
      if (isLast) question.shownAt = Date.now();
      try {
        const sendOptions = {
          key: `${id}-${index}`,
          replyTo,
          isPlain: true,
          buttons: hasButtons ? buttons : undefined,
        };
        const sentId = await channel.sendText(to.chat, piece, sendOptions);
        question.sentIds.push(sentId);
        if (isLast) Object.assign(question, { shownAt: Date.now(), isConfirmed: true });
        if (isLast) return hasButtons && channel.capabilities.hasButtons ? { id: sentId, piece } : undefined;
        index++;
      } catch (error) {
        question.shownAt = undefined;
        if (!(error instanceof ChannelError && error.retry === "later")) throw error;
        await pause(Math.max(error.waitMs, RETRY_MS), closed);
      }
    }
    return undefined;
  }

  async function ask(given: ChatQuestion): Promise<ChatAnswer> {
    const { promise, resolve } = Promise.withResolvers<ChatAnswer>();
    const closer = new AbortController();
    const withdraw = () => question.settle({ problem: "It was withdrawn." });
    const question: Open = {
      ...given,
      id: randomHex(16),
      code: String(randomInt(1000, 10_000)),
      sentIds: [],
      settle(answer) {
        if (!open.delete(question)) return;
        if (given.kind !== "yes_no") noteWords(answer.text ?? "");
        else previous = answer.problem ? "unanswered" : answer.index === 0 ? "yes" : "no";
        clearTimeout(timer);
        given.signal.removeEventListener("abort", withdraw);
        closer.abort();
        resolve(answer);
      },
    };
    const timer = setTimeout(() => {
      question.settle({ problem: "Nobody answered in time." });
      if (given.kind === "yes_no") outbox.notify(given.to, `Question ${question.code} timed out, so it is denied.`);
    }, config.approval_timeout_ms);
    open.add(question);
    given.signal.addEventListener("abort", withdraw);
    if (given.signal.aborted) withdraw();

    const showing = show(question, closer.signal).catch((error) => {
      log(`${bot.title}: a question for chat ${given.to.chat} was not sent. ${messageOf(error)}`);
      question.settle({ problem: `The user could not be asked. ${messageOf(error)}` });
    });
    const answer = await promise;
    const outcome = answer.problem ?? given.options[answer.index ?? -1] ?? "Answered.";
    void showing.then(
      (sent) =>
        sent && channel.closeButtons(given.to.chat, sent.id, `${clip(sent.piece, 3000)}\n\n→ ${clip(outcome, 200)}`),
    );
    return answer;
  }

  /** Whether a yes that does not name a question can only be meant for this one. */
  function isClearlyFor({ shownAt, isConfirmed, needsCode }: Open, { sentAt, quoted }: IncomingMessage): boolean {
    if (quoted || needsCode || shownAt === undefined || previous === "unanswered") return false;
    if (previous && !isConfirmed) return false;
    return previous === "yes" ? sentAt + clockLagMs >= shownAt + READING_MS : sentAt > shownAt - CLOCK_MARGIN_MS;
  }

  function matchYesOrNo(question: Open, message: IncomingMessage): (() => void) | undefined {
    const { id, quoted, isAddressed } = message;
    const answer = readYesOrNo(wordsOf(message));
    if (!answer) return undefined;
    const { isYes, code, advice } = answer;
    if (code && code !== question.code) return () => outbox.notify(question.to, `Question ${code} is not open.`, id);
    const isNamed = Boolean(code) || repliesTo(question, message);
    // It was said to someone else in the group.
    if (!isNamed && !isAddressed && (quoted || isSmallTalk(wordsOf(message)))) return undefined;
    if (!isYes) return () => question.settle({ index: question.options.length - 1, text: advice });
    if (isNamed || isClearlyFor(question, message)) return () => question.settle({ index: 0 });
    return () => {
      question.needsCode = true;
      const notice = 'That may be for an earlier question. Add the number of the one you mean, as in "yes 1234".';
      outbox.notify(question.to, notice, id);
    };
  }

  function matchChoice(question: Open, message: IncomingMessage, isForBot: boolean): (() => void) | undefined {
    const text = wordsOf(message);
    const isForSomeoneElse = message.quoted && !message.isAddressed && !repliesTo(question, message);
    if (question.shownAt === undefined || isForSomeoneElse) return undefined;
    const index = /^\d+$/.test(text) ? Number(text) - 1 : -1;
    if (question.options[index] !== undefined) return () => question.settle({ index });
    const isOwnAnswer = question.kind === "open" && isForBot && text && !text.startsWith("/");
    return isOwnAnswer ? () => question.settle({ text }) : undefined;
  }

  function closeMenus(user?: string): void {
    for (const { kind, to, settle } of open)
      if (kind === "menu" && (user ?? to.user) === to.user) settle({ problem: "Closed." });
  }

  return {
    ask,
    closeMenus,
    notePrompt(message) {
      noteClock(message);
      noteWords(wordsOf(message));
      closeMenus(message.sender.id);
    },
    match(message, isForBot) {
      noteClock(message);
      if (message.attachments.length > 0) return undefined;
      const own = [...open].filter(({ to }) => to.user === message.sender.id).reverse();
      return own
        .map((each) => (each.kind === "yes_no" ? matchYesOrNo(each, message) : matchChoice(each, message, isForBot)))
        .find(Boolean);
    },
    press(pressed, { chat, sender, value }) {
      for (const question of open) {
        const index = question.options.findIndex((_, each) => value === `${question.id}:${each}`);
        if (index < 0 || pressed !== bot || chat !== question.to.chat) continue;
        if (sender.id === question.to.user) question.settle({ index });
        else outbox.notify(question.to, "Only the person who was asked can answer that.");
      }
    },
    reminderFor(user) {
      const waiting = [...open].find(({ kind, to }) => kind === "yes_no" && to.user === user);
      return waiting && `Question ${waiting.code} is still open: reply yes, no, or "no, REASON".`;
    },
  };
}
