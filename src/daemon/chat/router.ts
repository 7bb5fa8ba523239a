// Decides whether what arrives is for flash, stores it, and hands it to its conversation. It never waits.

import { oneLine } from "../../base/text.ts";
import { parseSlash } from "../../host/syntax.ts";
import type { Incoming, IncomingMessage } from "../channels/channel.ts";
import { admits, type Bot, keyOf, originOf } from "./bot.ts";
import { ownActionOf } from "./commands.ts";
import { answer, type ChatServices } from "./context.ts";
import { type Conversation, createConversation } from "./conversation.ts";
import type { Entry } from "./inbox.ts";

/** The way in for all chats. */
type Router = {
  /** Throws if a message cannot be stored, which leaves it with its service. */
  receive(bot: Bot, incoming: Incoming): void;
  /** Goes on with the messages that an earlier run left waiting, and reports those that it left unfinished. */
  recover(): void;
  /** Starts nothing more, and resolves when the work in progress has ended. What waits stays in the inbox. */
  finish(): Promise<unknown>;
  interrupt(): void;
  isBusy(): boolean;
};

/** Whoever wrote an older message may no longer want it done. */
const STALE_MINUTES = 30;

const isStale = ({ sentAt }: IncomingMessage): boolean => Date.now() - sentAt > STALE_MINUTES * 60_000;
const excerpt = ({ text, transcript }: IncomingMessage): string =>
  `"${oneLine(text || transcript || "(attachment)", 80)}"`;

/** Creates the router for these bots. */
export function createRouter({ bots, ...services }: ChatServices & { bots: readonly Bot[] }): Router {
  const { project, inbox, outbox, log } = services;
  /** Only the conversations in which something is happening. */
  const active = new Map<string, Conversation>();
  let isFinishing = false;

  /** Each user in a group has a session of their own, unless they share one. */
  const conversationKey = ({ name, access }: Bot, { chat, isGroup, sender }: IncomingMessage) =>
    keyOf(project.folder, name, chat, isGroup && !access.share_session_in_channel ? sender.id : "");

  function dispatch(bot: Bot, entry: Entry): undefined {
    const context = { ...services, bot };
    const { message } = entry;
    const tooOld = `Not run, since it is over ${STALE_MINUTES} minutes old: ${excerpt(message)}. Send it again if you still want it.`;
    if (isStale(message)) return void answer(context, entry, tooOld);
    const key = conversationKey(bot, message);
    const conversation = active.get(key) ?? createConversation(context, key, () => active.delete(key));
    active.set(key, conversation);
    conversation.take(entry);
  }

  function receiveMessage(bot: Bot, message: IncomingMessage): void {
    const origin = originOf(bot, message);
    const isForBot = message.isAddressed || !bot.access.require_mention;
    if (!admits(bot, origin)) {
      if (message.isAddressed)
        log(`${bot.title}: ignored user ${origin.user} in chat ${origin.chat}, who is not allowed there.`);
      return;
    }
    const id = keyOf(bot.id, message.id);
    if (inbox.knows(id)) return;
    outbox.release(origin);
    const conversation = active.get(conversationKey(bot, message));
    // Like an answer, a /stop for what is running needs no mention.
    const isStop = conversation && ownActionOf(parseSlash(message.text)?.name ?? "") === "stop";
    // An answer is marked first, so that no later question can get it again.
    const giveAnswer = isStale(message) ? undefined : conversation?.questions.match(message, isForBot);
    if (giveAnswer) {
      inbox.finish(id);
      giveAnswer();
    } else if (isForBot || isStop) {
      const entry = inbox.add(id, bot.name, message);
      if (!isFinishing) dispatch(bot, entry);
    }
  }

  return {
    receive(bot, incoming) {
      if (incoming.type === "message") return receiveMessage(bot, incoming);
      if (!bot.access.allow_from.includes(incoming.sender.id)) return;
      for (const { questions } of active.values()) questions.press(bot, incoming);
    },
    recover() {
      for (const entry of inbox.leftOver()) {
        const bot = bots.find((each) => each.name === entry.channel && admits(each, originOf(each, entry.message)));
        const cutOff = `The daemon died, so this was cut off: ${excerpt(entry.message)}. It may be partly done, and will not run again by itself.`;
        if (!bot || outbox.has(entry.id)) inbox.finish(entry.id);
        else if (entry.isStarted) answer({ ...services, bot }, entry, cutOff);
        else dispatch(bot, entry);
      }
    },
    finish() {
      isFinishing = true;
      return Promise.all([...active.values()].map((conversation) => conversation.finish()));
    },
    isBusy: () => active.size > 0,
    interrupt() {
      for (const conversation of active.values()) conversation.interrupt();
    },
  };
}
