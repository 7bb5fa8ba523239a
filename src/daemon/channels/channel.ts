// What the daemon knows of a chat service. Each service has a small adapter that speaks its protocol and gives this
// interface. An adapter decides nothing: who may write, what runs and what is sent again are the daemon's business.
//
//   const channel = await openChannel("telegram", config.telegram, { env, log });   // table.ts
//   void channel.listen({ signal, receive: (incoming) => inbox.store(incoming), onStatus });
//   for (const [index, piece] of channel.split(answer).entries())
//     await channel.sendText(message.chat, piece, { key: `${message.id}:${index}`, signal });

import type { JsonObject } from "../../base/json.ts";

/** Who wrote a message or pressed a button. Only `id` is the service's word: anyone can choose any `name`. */
export type Sender = { id: string; name?: string };

/** An image or a file that came with a message. Its bytes stay with the service until `download` is called. */
export type Attachment = {
  /** Audio and video are files. */
  kind: "image" | "file";
  /** As the sender gave it, so it may hold `/`, `..` or control characters. It is never empty. */
  name: string;
  /** What the adapter needs to find the bytes again. It may hold a decryption key, so store it privately. */
  source: JsonObject;
};

/** The message that another one replies to. Its author may be a stranger, or the bot. */
export type Quote = { senderId?: string; text: string; attachments: Attachment[] };

/** A message from a person. It is plain JSON, and works with any later `Channel` of the same bot. */
export type IncomingMessage = {
  type: "message";
  /** Unique for this bot, and the same each time that the service delivers the message. */
  id: string;
  /** The chat's id, as `allow_chat` lists it and as `sendText` takes it. */
  chat: string;
  isGroup: boolean;
  /** Whether it is meant for the bot: always in a direct chat, and in a group if it mentions the bot. */
  isAddressed: boolean;
  sender: Sender;
  /** When it was written, in epoch milliseconds. A service may deliver it hours later. */
  sentAt: number;
  /** The text or caption, without the mention of the bot, so that a slash command begins it. It may be empty. */
  text: string;
  /** What the service heard in a voice message. Without one, the recording is an attachment. */
  transcript?: string;
  attachments: Attachment[];
  /**
   * Present if it replies to another message, with that one's `id`, its `text`, or both. For the rest, give the message to
   * `readQuote`, once its sender is known to be allowed.
   */
  quoted?: JsonObject;
  /** Names content that no adapter can read, such as "sticker", so that the sender can be told. */
  unsupported?: string;
};

/** A press of a button that `sendText` showed. Anyone in the chat can press it, so check the sender. */
export type ButtonPress = {
  type: "button";
  /** Unique for this press, and the same each time that the service delivers it. */
  id: string;
  chat: string;
  sender: Sender;
  /** The button's `value`, as the sender's app reports it. */
  value: string;
};

/** Whatever a service delivers. */
export type Incoming = IncomingMessage | ButtonPress;

/** How a channel's connection stands. */
export type ChannelStatus = {
  /** `retrying` follows any failure, even a refused token: a channel never gives up. */
  state: "connecting" | "connected" | "retrying" | "stopped";
  /** When the service last answered a poll or sent a frame, in epoch milliseconds. */
  lastHeardAt?: number;
  /** While `retrying`: what went wrong, and the remedy if the user has one. */
  problem?: string;
};

/** The daemon's side of `listen`. */
export type Listener = {
  /**
   * Stores what arrived, durably, and returns without waiting for a turn or a send. Only then is the service told, or
   * the cursor moved. If it throws, the service delivers that again. It is called for one item at a time, in order of
   * arrival, also for strangers and for items that it has seen before. Feishu allows it 3 seconds.
   */
  receive(incoming: Incoming): void | Promise<void>;
  /** Told when `state` or `problem` changes. For `lastHeardAt`, call `status`. */
  onStatus?(status: ChannelStatus): void;
  /** Ends `listen`. */
  signal: AbortSignal;
};

/** A button under a message. `value` is at most 64 bytes. */
export type Button = { label: string; value: string };

/** The options of any one thing that is sent. */
export type SendOptions = {
  /** Names this piece or file, the same on every attempt. Feishu then shows it once, however often it is sent. */
  key: string;
  /** The `id` of the message that it answers. If that is gone, it is sent as an ordinary message. */
  replyTo?: string;
  signal?: AbortSignal;
};

/** The options of `sendText`. */
type TextOptions = SendOptions & {
  /** Shows the text exactly as it is, and not as Markdown. Use it for whatever a user must approve. */
  isPlain?: boolean;
  /** Shown where the channel `hasButtons`. Text with buttons is plain. Always offer a typed answer as well. */
  buttons?: Button[];
};

/** A file to send. An image that the service would refuse as one goes as a file. */
export type OutgoingFile = { kind: "image" | "file"; name: string; bytes: Buffer };

/** What a service can carry. */
export type Capabilities = {
  hasButtons: boolean;
  hasTranscripts: boolean;
  /** Whether the service blocks a bot that sends much. Then send answers and questions, and few notices. */
  isRationed: boolean;
  /** The longest piece of text, in UTF-16 code units. */
  maxTextLength: number;
  /** An answer of more pieces than this should go as a file. */
  maxPieces: number;
  maxSendBytes: number;
  maxDownloadBytes: number;
};

/** One bot on one service. Only `listen` needs a connection. The calls that can fail throw a `ChannelError`. */
export type Channel = {
  capabilities: Capabilities;
  /** Tests the credentials, and returns the bot's name. */
  check(signal?: AbortSignal): Promise<string>;
  /**
   * Connects, and reconnects after any failure, until the signal is aborted. It never rejects. While another `listen`
   * of the same home has this service, in any process, it waits as `retrying`.
   */
  listen(listener: Listener): Promise<void>;
  status(): ChannelStatus;
  /** Splits an answer into pieces that `sendText` takes. Blank text gives none. */
  split(text: string, options?: { isPlain?: boolean }): string[];
  /** Sends one piece, and returns its id. If the service refuses the formatting, it goes again as plain text. */
  sendText(chat: string, piece: string, options: TextOptions): Promise<string>;
  sendFile(chat: string, file: OutgoingFile, options: SendOptions): Promise<void>;
  /** Replaces a message that has buttons with plain text, once its question is settled. It never fails. */
  closeButtons(chat: string, sentId: string, text: string): Promise<void>;
  /** Fetches an attachment's bytes, of at most `maxDownloadBytes`. */
  download(attachment: Attachment, signal?: AbortSignal): Promise<Buffer>;
  /** Returns the message that this one replies to, or `undefined` if there is none or it is gone. */
  readQuote(message: IncomingMessage, signal?: AbortSignal): Promise<Quote | undefined>;
  /**
   * Shows that a message is being worked on, by a reaction or by typing, until the result is called. Neither fails. The
   * result's promise waits for the service, so nothing else should wait for it.
   */
  showWorking(message: IncomingMessage): (outcome: "done" | "stopped") => Promise<void>;
  /** Closes the channel's connections. Calls that are under way fail. */
  close(): Promise<void>;
};

/**
 * Whether a failed call is worth making again.
 *
 * - `later`: the network or the service is down or busy, or the credentials need renewing. Wait at least `waitMs`.
 * - `after_message`: not until someone next writes in that chat. Trying sooner can prolong a block.
 * - `never`: the service refuses this very thing.
 */
export type Retry = "later" | "after_message" | "never";

/** A failed call to a service. Its message holds no token, and is fit for a log or a chat. */
export class ChannelError extends Error {
  readonly retry: Retry;
  /** How long the service asks to be left alone, or 0. */
  readonly waitMs: number;
  /** The service's own code for the failure, if it answered. */
  readonly code: number | undefined;

  constructor(message: string, retry: Retry, { waitMs = 0, code }: { waitMs?: number; code?: number } = {}) {
    super(message);
    this.retry = retry;
    this.waitMs = waitMs;
    this.code = code;
  }
}
