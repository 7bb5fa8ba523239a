// The answers and files that have not reached their chats yet, on disk. Each chat's are sent in order, and no chat waits
// for another. A piece whose sending a crash cut short is sent again, so it may arrive twice.

import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pause, unlessAborted } from "../../base/abort.ts";
import type { Environment } from "../../base/environment.ts";
import { messageOf, reasonOf } from "../../base/errors.ts";
import { writeAtomically } from "../../base/files.ts";
import { randomHex } from "../../base/ids.ts";
import { openRecordFolder } from "../../base/record-folder.ts";
import { boolean, type Infer, number, object, oneOf, optional, string } from "../../base/schema.ts";
import type { Redact } from "../../base/secrets.ts";
import { channelStateFolder } from "../../config/channels.ts";
import type { ChatLink } from "../../host/chat-link.ts";
import { type ChatOrigin, ORIGIN } from "../../host/schedules/store.ts";
import { TIMING } from "../channels/adapter.ts";
import { ChannelError, type OutgoingFile } from "../channels/channel.ts";
import { admits, type Bot } from "./bot.ts";
import { createOrderedClock } from "./inbox.ts";

const STORED = object({
  to: ORIGIN,
  postedAt: number,
  text: string(),
  isPlain: optional(boolean),
  /** Its bytes are in a file beside the record. */
  file: optional(object({ kind: oneOf(["image", "file"]), name: string() })),
  replyTo: optional(string()),
  /** The scheduled job that it is the result of. */
  job: optional(string()),
  sentParts: number,
  /** How often the service has refused this very thing. */
  refusals: number,
  /** Why it is not to be tried until someone writes in the chat. */
  heldFor: optional(string()),
});
type Stored = Infer<typeof STORED>;

/** Something to send. An answer has the `id` of its entry in the inbox. */
type Outgoing = Partial<Pick<Stored, "text" | "isPlain" | "replyTo" | "job">> & {
  id?: string;
  file?: OutgoingFile;
};

/** The outbox. */
export type Outbox = {
  /** Stores it before returning, or throws. Resolves once it has arrived, or to what stands in its way for now. */
  post(to: ChatOrigin, outgoing: Outgoing): Promise<string | undefined>;
  /** Sends a line that is of use only now. It is tried once, and not stored. */
  notify(to: ChatOrigin, text: string, replyTo?: string): void;
  /** Returns what the send_file tool needs. */
  receiverFor(bot: Bot, to: () => ChatOrigin): Pick<ChatLink, "sendFile" | "maxFileBytes">;
  has(id: string): boolean;
  count(): number;
  /** Starts sending what an earlier run left. Call it before posting anything. */
  resume(): void;
  /** Notes that someone has written in a chat, so that what is held for it is tried again. */
  release(chat: ChatOrigin): void;
  /** Resolves when all that can be sent has been. */
  idle(): Promise<unknown>;
  close(): void;
};

type OutboxSource = {
  env: Environment;
  bots: readonly Bot[];
  redact: Redact;
  log(line: string): void;
  onJobDelivery(job: string, problem?: string): void;
};

type Waiting = { id: string; isRefused?: boolean; settle?(problem?: string): void };

/** What waits for one chat. `heard` counts the messages from it, and `heldFor` stops all sending until the next. */
type Lane = { bot: Bot; waiting: Waiting[]; heard: number; heldFor?: string; sending?: Promise<void> };

const MAX_WAITING = 500;
const MAX_REFUSALS = 3;
/** A failure that passes at once is not worth reporting. */
const QUIET_FAILURES = 2;

const laneKey = ({ channel, chat }: ChatOrigin): string => `${channel} ${chat}`;

/** Opens the outbox. It sends nothing that is stored until `resume` is called. */
export function openOutbox({ env, bots, redact, log, onJobDelivery }: OutboxSource): Outbox {
  const folder = join(channelStateFolder(env), "outbox");
  const records = openRecordFolder(folder, { version: 1, schema: STORED }, log);
  const bytesFile = (id: string) => join(folder, `${id}.bin`);
  const lanes = new Map<string, Lane>();
  const closer = new AbortController();
  const now = createOrderedClock();

  function remove(lane: Lane, item: Waiting): void {
    lane.waiting = lane.waiting.filter((each) => each !== item);
    records.remove(item.id);
    rmSync(bytesFile(item.id), { force: true });
  }

  async function deliver({ channel }: Bot, id: string, stored: Stored): Promise<void> {
    const { to, text, isPlain, file, replyTo } = stored;
    const pieces = channel.split(text, { isPlain });
    const parts: (string | OutgoingFile)[] = file ? [{ ...file, bytes: readFileSync(bytesFile(id)) }] : pieces;
    if (pieces.length > channel.capabilities.maxPieces)
      parts.splice(1, Infinity, { kind: "file", name: "answer.md", bytes: Buffer.from(text) });
    for (const [index, part] of parts.entries()) {
      if (index < stored.sentParts) continue;
      const options = { key: `${id}-${index}`, replyTo: index === 0 ? replyTo : undefined };
      if (typeof part === "string") await channel.sendText(to.chat, part, { ...options, isPlain });
      else await channel.sendFile(to.chat, part, options);
      stored.sentParts = index + 1;
      if (stored.sentParts < parts.length) records.write(id, stored);
    }
  }

  /** Sets aside what the service refuses, so that it does not block the rest, and in the end gives it up. */
  function setAside(lane: Lane, item: Waiting, stored: Stored, problem: string): void {
    const refusals = stored.refusals + 1;
    const isLast = refusals >= MAX_REFUSALS;
    item.isRefused = true;
    if (isLast) remove(lane, item);
    else records.write(item.id, { ...stored, refusals, heldFor: problem });
    const outlook = isLast ? "It is given up." : "It is kept, and tried again when you next write.";
    outbox.notify(stored.to, `Could not send ${stored.file?.name ?? "an answer"}: ${problem} ${outlook}`);
  }

  async function sendAll(lane: Lane): Promise<void> {
    for (let failures = 0; !closer.signal.aborted && !lane.heldFor; ) {
      const item = lane.waiting.find(({ isRefused }) => !isRefused);
      if (!item) return;
      const stored = records.read(item.id);
      const { heard } = lane;
      try {
        if (stored) await deliver(lane.bot, item.id, stored);
        remove(lane, item);
        item.settle?.();
        if (stored?.job) onJobDelivery(stored.job);
        failures = 0;
      } catch (error) {
        if (closer.signal.aborted || !stored) return;
        const { retry, waitMs, message } =
          error instanceof ChannelError ? error : new ChannelError(reasonOf(error), "never");
        log(`${lane.bot.title}: an answer for chat ${stored.to.chat} is kept. ${message}`);
        if (stored.job) onJobDelivery(stored.job, message);
        if (retry !== "later" || failures >= QUIET_FAILURES)
          for (const { settle } of retry === "never" ? [item] : lane.waiting) settle?.(message);
        if (retry === "never") setAside(lane, item, stored, message);
        if (retry === "later")
          await pause(Math.max(waitMs, Math.min(TIMING.retryMs * 2 ** failures++, TIMING.maxRetryMs)), closer.signal);
        if (retry !== "after_message" || heard !== lane.heard) continue;
        lane.heldFor = message;
        records.write(item.id, { ...stored, heldFor: message });
      }
    }
  }

  function wake(key: string, lane: Lane): void {
    // It starts only after the caller has marked the message as answered.
    lane.sending ??= Promise.resolve(lane)
      .then(sendAll)
      .then(
        () => !closer.signal.aborted && !lane.heldFor,
        (error) => void log(`Cannot use the outbox: ${reasonOf(error)}`),
      )
      .then((mayGoOn) => {
        lane.sending = undefined;
        if (lane.waiting.length === 0) lanes.delete(key);
        else if (mayGoOn && lane.waiting.some(({ isRefused }) => !isRefused)) wake(key, lane);
      });
  }

  function enqueue(to: ChatOrigin, item: Waiting, heldFor?: string): undefined {
    const bot = bots.find((each) => admits(each, to));
    if (!bot) return void item.settle?.("channels.json no longer admits that chat.");
    const lane = lanes.get(laneKey(to)) ?? { bot, waiting: [], heard: 0 };
    lanes.set(laneKey(to), lane);
    lane.heldFor ??= heldFor;
    lane.waiting.push(item);
    if (lane.heldFor) item.settle?.(lane.heldFor);
    const oldest = lane.waiting.length > MAX_WAITING && lane.waiting[1];
    if (oldest) {
      log(
        `${bot.title}: ${MAX_WAITING} answers wait for chat ${to.chat}, so an old one is dropped. Its session has it.`,
      );
      remove(lane, oldest);
    }
    wake(laneKey(to), lane);
  }

  const outbox: Outbox = {
    post(to, { id = randomHex(32), text = "", file, ...more }) {
      if (file) mkdirSync(folder, { recursive: true, mode: 0o700 });
      if (file) writeAtomically(bytesFile(id), file.bytes, 0o600);
      const named = file && { kind: file.kind, name: file.name };
      records.write(id, { to, postedAt: now(), text: redact(text), file: named, ...more, sentParts: 0, refusals: 0 });
      return new Promise((settle) => enqueue(to, { id, settle }));
    },
    notify(to, text, replyTo) {
      if (lanes.get(laneKey(to))?.heldFor) return;
      const sending = bots
        .find((bot) => admits(bot, to))
        ?.channel.sendText(to.chat, redact(text), { key: randomHex(32), replyTo, isPlain: true });
      sending?.catch((error) => log(`A notice for chat ${to.chat} was not sent. ${messageOf(error)}`));
    },
    receiverFor: ({ channel }, to) => ({
      maxFileBytes: channel.capabilities.maxSendBytes,
      sendFile: (file, signal) => unlessAborted(outbox.post(to(), { file }), signal),
    }),
    has: records.has,
    count: () => lanes.values().reduce((sum, { waiting }) => sum + waiting.length, 0),
    resume() {
      for (const { id, to, heldFor, refusals } of records.readAll().sort((a, b) => a.postedAt - b.postedAt))
        enqueue(to, { id, isRefused: refusals > 0 }, refusals > 0 ? undefined : heldFor);
    },
    release(chat) {
      const lane = lanes.get(laneKey(chat));
      if (!lane) return;
      lane.heard++;
      lane.heldFor = undefined;
      for (const item of lane.waiting) item.isRefused = false;
      wake(laneKey(chat), lane);
    },
    idle: () => Promise.all([...lanes.values()].map(({ sending }) => sending)),
    close: () => closer.abort(),
  };
  return outbox;
}
