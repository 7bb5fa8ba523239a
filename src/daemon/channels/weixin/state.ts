// What the WeChat adapter keeps on disk, in channels/weixin.json: its place in the stream of messages, the token that
// a reply to each user must carry, and recent messages, since a quote may name one only by its id.

import { createHash } from "node:crypto";
import { openRecordFolder } from "../../../base/record-folder.ts";
import { anyObject, type Infer, list, number, object, oneOf, string } from "../../../base/schema.ts";
import { clip } from "../../../base/text.ts";
import { type ChannelSettings, channelStateFolder } from "../../../config/channels.ts";
import type { AdapterContext } from "../adapter.ts";
import type { IncomingMessage, Quote } from "../channel.ts";

const LIMITS = { users: 500, messages: 200, textLength: 2000 };

const attachment = object({ kind: oneOf(["image", "file"]), name: string(), source: anyObject });

const STORED = object({
  /** A hash of the bot's token. What another login left is of no use. */
  login: string(),
  cursor: string(),
  users: list(object({ id: string(), contextToken: string(), wroteAt: number })),
  messages: list(
    object({ id: string(), chat: string(), senderId: string(), text: string(), attachments: list(attachment) }),
  ),
});

/** The state of one bot. Changes stay in memory until `save`. */
type WeixinState = {
  cursor(): string;
  /** Returns the token from a user's latest message. */
  contextToken(user: string): string | undefined;
  noteReceived(message: IncomingMessage, contextToken: string): void;
  noteSent(chat: string, id: string, text: string): void;
  find(chat: string, id: string): Quote | undefined;
  /** Writes the file, with a new cursor if one is given. Beside a newer flash's file, the state stays in memory. */
  save(cursor?: string): void;
};

/** Reads a bot's state. If the file is missing or unusable it starts afresh, and the gateway sends its backlog. */
export function openState(
  { token, allow_from }: ChannelSettings<"weixin">,
  { env, logFailure }: AdapterContext,
): WeixinState {
  const records = openRecordFolder(channelStateFolder(env), { version: 1, schema: STORED }, logFailure);
  const login = createHash("sha256").update(token).digest("hex").slice(0, 16);
  const stored = records.read("weixin");
  const state: Infer<typeof STORED> = stored?.login === login ? stored : { login, cursor: "", users: [], messages: [] };

  function remember(message: (typeof state.messages)[number]): void {
    const others = state.messages.filter(({ id }) => id !== message.id);
    state.messages = [...others, { ...message, text: clip(message.text, LIMITS.textLength) }].slice(-LIMITS.messages);
  }

  return {
    cursor: () => state.cursor,
    contextToken: (user) => state.users.find(({ id }) => id === user)?.contextToken,
    noteReceived({ id, chat, sentAt, text, transcript, attachments }, contextToken) {
      // What a stranger writes is never stored.
      if (allow_from.includes(chat))
        remember({ id, chat, senderId: chat, text: text || (transcript ?? ""), attachments });
      // An old message that is delivered again must not bring back its old token.
      if (!contextToken || state.users.some((user) => user.id === chat && user.wroteAt > sentAt)) return;
      const others = state.users.filter((user) => user.id !== chat);
      state.users = [...others, { id: chat, contextToken, wroteAt: sentAt }].slice(-LIMITS.users);
    },
    noteSent: (chat, id, text) => remember({ id, chat, senderId: "bot", text, attachments: [] }),
    find(chat, id) {
      const found = state.messages.find((message) => message.id === id && message.chat === chat);
      return found && { senderId: found.senderId, text: found.text, attachments: found.attachments };
    },
    save(cursor = state.cursor) {
      if (!records.isNewer("weixin")) records.write("weixin", { ...state, cursor });
      state.cursor = cursor;
    },
  };
}
