// Reads a transcript of any size in bounded memory, and makes the most of a damaged one. A long read is a generator
// that yields between steps, so that it can share the event loop.

import { closeSync, readSync } from "node:fs";
import { UsageError } from "../base/errors.ts";
import { readAt } from "../base/files.ts";
import { objectOf, parseJson } from "../base/json.ts";
import { createTimeSlicer } from "../base/time-slicer.ts";
import type { Message, Part } from "../llm/types.ts";
import { applyEntry, emptyConversation, noteEntry, shownText, withoutReasoning } from "./conversation.ts";
import { parseEntry } from "./entry-shape.ts";
import { CHUNK_BYTES, linesBetween, openForReading, readLines } from "./lines.ts";
import { type Conversation, type Entry, FORMAT_VERSION, type Header, type UserEntry } from "./record.ts";

const RECENT_ENTRIES = 120;
const MAX_PROBLEMS = 5;
const DAMAGE_NOTE = noteEntry("A part of this conversation was damaged on disk, and is missing here.");
const CHECKPOINT_START = Buffer.from('\n{"type":"checkpoint"');

/** Work that yields between its steps, and returns a `T`. */
type Steps<T> = Generator<undefined, T>;

/** Runs steps to their end, or until `signal` aborts, and lets other work go on between them. */
export async function runSteps<T>(steps: Steps<T>, signal?: AbortSignal): Promise<T> {
  const slicer = createTimeSlicer();
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
    if (slicer.isDue()) await slicer.yieldIfDue();
    // Thrown inside the steps, so that they close their file.
    if (signal?.aborted) steps.throw(signal.reason);
  }
}

/** Finds where the last whole checkpoint before byte `to` begins, or 0. */
function* findLastCheckpoint(fd: number, to: number): Steps<number> {
  const buffer = Buffer.allocUnsafe(CHUNK_BYTES + CHECKPOINT_START.length);
  for (let end = to; end > 0; ) {
    const start = Math.max(0, end - CHUNK_BYTES);
    // The chunks overlap, so that no checkpoint is missed at the edge of one.
    const length = Math.min(to, end + CHECKPOINT_START.length - 1) - start;
    const found = buffer.subarray(0, readSync(fd, buffer, 0, length, start)).lastIndexOf(CHECKPOINT_START);
    end = start + Math.max(0, found);
    if (found >= 0 && parseEntry(linesBetween(fd, end + 1, to).next().value?.text ?? "")) return end + 1;
    yield;
  }
  return 0;
}

function* countLinesBefore(fd: number, offset: number): Steps<number> {
  let count = 0;
  for (let position = 0; position < offset; position += CHUNK_BYTES) {
    const chunk = readAt(fd, position, Math.min(CHUNK_BYTES, offset - position));
    for (let at = chunk.indexOf("\n"); at >= 0; at = chunk.indexOf("\n", at + 1)) count++;
    yield;
  }
  return count;
}

/**
 * Reads a transcript's first line. Returns the header, unless that is damaged, and the offset of what follows it.
 * Throws a `UsageError` for a newer format, before anything else is read or written.
 */
export function readHeader(file: string): { header?: Header; end: number } {
  const [first] = readLines(file);
  const text = first?.text ?? "";
  const { version } = objectOf(parseJson(text.trim()));
  if (typeof version === "number" && version > FORMAT_VERSION) {
    throw new UsageError(
      `${file} is in format ${version}, and this flash reads up to ${FORMAT_VERSION}. Upgrade flash to open it. It was not changed.`,
    );
  }
  const entry = parseEntry(text);
  return first && entry?.type === "session" ? { header: entry, end: first.end } : { end: 0 };
}

/** A lost or doubled line leaves only whole entries, but providers refuse a reply to nothing and a call made twice. */
function repairMessages(messages: Message[]): Message[] {
  const callIds = new Set<string>();
  function isFirstSeen(part: Part): boolean {
    if (part.type !== "call") return true;
    const isNew = !callIds.has(part.id);
    callIds.add(part.id);
    return isNew;
  }
  const opening = messages.find(
    (message) =>
      message.role === "assistant" || (message.role === "user" && (message.text.trim() || message.images?.length)),
  );
  let isDamaged = opening?.role === "assistant";
  const repaired: Message[] = isDamaged ? [{ role: "user", text: DAMAGE_NOTE.text }] : [];
  for (const message of messages) {
    if (message.role === "assistant") {
      const parts = message.parts.filter(isFirstSeen);
      isDamaged ||= parts.length < message.parts.length;
      repaired.push(isDamaged ? withoutReasoning({ ...message, parts }) : message);
    } else repaired.push(message);
  }
  return repaired;
}

/** What reading a transcript gives. */
export type LoadedTranscript = {
  conversation: Conversation;
  /** The latest that were recorded, if any were. They have not been validated. */
  choices?: unknown;
  /** The latest entries, to show. */
  recent: Entry[];
  /** Whether there is more before those. */
  isPartial: boolean;
  /** A message for the user on each damaged line. */
  problems: string[];
  /** Where a torn last line begins, or else the size. */
  wholeBytes: number;
};

/** The steps of `readTranscript`. */
export function* transcriptSteps(file: string, end = Infinity): Steps<LoadedTranscript> {
  const { fd, size } = openForReading(file);
  try {
    const to = Math.min(size, end);
    const from = yield* findLastCheckpoint(fd, to);
    const conversation = emptyConversation();
    const recent: Entry[] = [];
    const damagedLines: number[] = [];
    let choices: unknown;
    let lineCount = 0;
    let wholeBytes = to;
    for (const { text, start, hasNewline } of linesBetween(fd, from, to)) {
      const entry = parseEntry(text);
      lineCount++;
      if (entry) {
        applyEntry(conversation, entry);
        choices = entry.choices ?? choices;
        if (recent.push(entry) > RECENT_ENTRIES) recent.shift();
      } else if (!hasNewline) {
        wholeBytes = start;
      } else if (text.trim()) {
        // A run of damaged lines gets one note, and a damaged header none.
        if (damagedLines.at(-1) !== lineCount - 1 && start > 0) {
          applyEntry(conversation, { type: "drop_reasoning" });
          applyEntry(conversation, DAMAGE_NOTE);
        }
        damagedLines.push(lineCount);
      }
      yield;
    }
    conversation.messages = repairMessages(conversation.messages);

    const skipped = damagedLines.length > 0 ? yield* countLinesBefore(fd, from) : 0;
    const problems = damagedLines
      .slice(0, MAX_PROBLEMS)
      .map((line) => `${file}, line ${skipped + line}: damaged, and left out.`);
    if (damagedLines.length > MAX_PROBLEMS)
      problems.push(`${damagedLines.length - MAX_PROBLEMS} more lines are damaged.`);
    return { conversation, choices, recent, isPartial: from > 0 || lineCount > RECENT_ENTRIES, problems, wholeBytes };
  } finally {
    closeSync(fd);
  }
}

/** Reads a transcript from its last checkpoint, and returns the conversation as it stood at byte `end`. */
export const readTranscript = (file: string, end?: number): Promise<LoadedTranscript> =>
  runSteps(transcriptSteps(file, end));

/** A prompt that a session can be rewound to. */
export type RewindPoint = {
  /** The id of the turn that it began. */
  turn: string;
  text: string;
  /** Where its line begins in the transcript. */
  offset: number;
  /** Lists the ids of its own turn and of all that were recorded after it. */
  turns(): string[];
};

/** A line of a transcript that no rewind has taken back. `prompt` is there if it began a turn. */
type LineInForce = { start: number; size: number; prompt?: RewindPoint };

/** Finds the lines that led to the conversation as it is now. Of all but prompts it keeps only their places. */
export function* linesInForceSteps(file: string): Steps<LineInForce[]> {
  const lines: LineInForce[] = [];
  const allTurns: string[] = [];
  for (const { text, start, end } of readLines(file)) {
    const entry = /^\{"type":"(user|checkpoint)"/.test(text) ? parseEntry(text) : undefined;
    if (entry?.type === "checkpoint" && entry.reason === "rewind") {
      const rewound = lines.findIndex(({ prompt }) => prompt?.turn === entry.turn);
      if (rewound >= 0) lines.length = rewound;
    }
    // A checkpoint is shown as one line, whatever it holds.
    const size = entry?.type === "checkpoint" ? 0 : end - start;
    lines.push({ start, size, prompt: entry?.type === "user" ? rewindPointOf(entry, start, allTurns) : undefined });
    yield;
  }
  return lines;
}

/** Returns the point for a prompt that began a turn, and adds that turn to `allTurns`. */
function rewindPointOf(entry: UserEntry, offset: number, allTurns: string[]): RewindPoint | undefined {
  if (!entry.turn) return undefined;
  const index = allTurns.push(entry.turn) - 1;
  return { turn: entry.turn, text: shownText(entry), offset, turns: () => allTurns.slice(index) };
}

/** Returns the prompts that led to the conversation as it is now, oldest first. */
export const readRewindPoints = async (file: string): Promise<RewindPoint[]> =>
  (await runSteps(linesInForceSteps(file))).flatMap(({ prompt }) => prompt ?? []);

/** Returns the entry whose line begins at byte `offset`, such as the prompt of a `RewindPoint`. */
export function readEntryAt(file: string, offset: number): Entry | undefined {
  const [line] = readLines(file, offset);
  return line && parseEntry(line.text);
}

/** Calls `visit` with each entry before byte `to` that records a request, also those before a checkpoint. */
export function* requestSteps(file: string, to: number, visit: (entry: Entry) => void): Steps<void> {
  for (const { text, end } of readLines(file)) {
    if (end > to) return;
    const entry = /^\{"type":"(assistant|spent)"/.test(text) && parseEntry(text);
    if (entry) visit(entry);
    yield;
  }
}
