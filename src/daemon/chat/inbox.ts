// The messages that have been received, on disk. Each is stored before its service is told, and marked before any work
// on it begins. So after a crash it is either still waiting, or known to have been cut off.

import { existsSync, globSync, lstatSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../../base/environment.ts";
import { openRecordFolder } from "../../base/record-folder.ts";
import { anyObject, boolean, list, number, object, oneOf, optional, string } from "../../base/schema.ts";
import { DAY_MS } from "../../base/time-zone.ts";
import { CHANNEL_NAMES, type ChannelName, channelStateFolder } from "../../config/channels.ts";
import { configFolder } from "../../config/paths.ts";
import type { IncomingMessage } from "../channels/channel.ts";

const MESSAGE = object({
  type: oneOf(["message"]),
  id: string(),
  chat: string(),
  isGroup: boolean,
  isAddressed: boolean,
  sender: object({ id: string(), name: optional(string()) }),
  sentAt: number,
  text: string(),
  transcript: optional(string()),
  attachments: list(object({ kind: oneOf(["image", "file"]), name: string(), source: anyObject })),
  quoted: optional(anyObject),
  unsupported: optional(string()),
});

const STORED = object({ channel: oneOf(CHANNEL_NAMES), receivedAt: number, isStarted: boolean, message: MESSAGE });

/** A message in the inbox. No two have the same `receivedAt`, which gives their order. */
export type Entry = {
  id: string;
  channel: ChannelName;
  receivedAt: number;
  isStarted: boolean;
  message: IncomingMessage;
};

/** The inbox. Each method throws if the disk fails. */
export type Inbox = {
  /** Whether this message has been received before. */
  knows(id: string): boolean;
  add(id: string, channel: ChannelName, message: IncomingMessage): Entry;
  start(entry: Entry): void;
  /** Forgets a message, all but its id. */
  finish(id: string): void;
  /** Returns what an earlier run left unfinished, in order. */
  leftOver(): Entry[];
  /** Deletes old ids, and old files that chats have sent. */
  sweep(): void;
};

/** A message that comes again after this long is too old to be acted on anyway. */
const KEEP_IDS_MS = 2 * DAY_MS;
const KEEP_FILES_MS = 30 * DAY_MS;

/** Returns the folder of the files that chats have sent, which has a subfolder for each conversation. */
export const receivedFilesFolder = (env: Environment): string => join(configFolder(env), "inbox");

function removeOlder(folder: string, pattern: string, ageMs: number): void {
  for (const name of globSync(pattern, { cwd: folder })) {
    const path = join(folder, name);
    const stats = lstatSync(path);
    // A folder there is someone's work, such as an unpacked archive.
    if (!stats.isDirectory() && Date.now() - stats.mtimeMs > ageMs) rmSync(path, { force: true });
  }
}

/** Returns a clock whose every reading is later than the last. */
export function createOrderedClock(): () => number {
  let latest = 0;
  return () => (latest = Math.max(Date.now(), latest + 0.01));
}

/** Opens the inbox. */
export function openInbox(env: Environment, warn: (text: string) => void): Inbox {
  const records = openRecordFolder(join(channelStateFolder(env), "inbox"), { version: 1, schema: STORED }, warn);
  // An empty file for each id, so that remembering them takes no memory.
  const handled = join(channelStateFolder(env), "handled");
  const isHandled = (id: string) => existsSync(join(handled, id));
  const now = createOrderedClock();

  function finish(id: string): void {
    mkdirSync(handled, { recursive: true, mode: 0o700 });
    writeFileSync(join(handled, id), "", { mode: 0o600 });
    records.remove(id);
  }

  return {
    finish,
    knows: (id) => records.has(id) || isHandled(id),
    add(id, channel, message) {
      const stored = { channel, receivedAt: now(), isStarted: false, message };
      records.write(id, stored);
      return { id, ...stored };
    },
    start: ({ id, ...stored }) => records.write(id, { ...stored, isStarted: true }),
    leftOver() {
      for (const id of records.ids().filter(isHandled)) records.remove(id);
      return records.readAll().sort((a, b) => a.receivedAt - b.receivedAt);
    },
    sweep() {
      removeOlder(handled, "*", KEEP_IDS_MS);
      removeOlder(receivedFilesFolder(env), "*/*", KEEP_FILES_MS);
      // What a kill in the middle of a write has left.
      removeOlder(channelStateFolder(env), "*/.flash-*.tmp", DAY_MS);
    },
  };
}
