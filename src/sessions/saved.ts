// What can be done with a saved session: lock it for writing, export it, fork it and delete it.

import * as fs from "node:fs";
import { dirname } from "node:path";
import { reasonOf, UsageError } from "../base/errors.ts";
import { readAt } from "../base/files.ts";
import { takeLock } from "../base/lock.ts";
import { createTimeSlicer } from "../base/time-slicer.ts";
import type { ProjectLocation } from "../config/paths.ts";
import { parseEntry } from "./entry-shape.ts";
import { CHUNK_BYTES, openForReading, readLines } from "./lines.ts";
import { markdownFor } from "./markdown.ts";
import { newSessionIn, type StoredSession, searchIndexIn, sessionFolderOf, siblingPath } from "./paths.ts";
import { type LoadedTranscript, readHeader, readTranscript } from "./reader.ts";
import { FORMAT_VERSION } from "./record.ts";
import { removeTitle } from "./titles.ts";
import { lineFor, openTranscript, type TranscriptLock } from "./transcript.ts";

/** A saved session that has been read, and that only its holder may now write. */
export type LockedSession = StoredSession & LoadedTranscript & TranscriptLock;

/** The error for a session that is open somewhere else. */
export class InUseError extends UsageError {}

/**
 * Throws a `UsageError` unless a session belongs to this project. Its paths are relative to its folder, so anywhere
 * else they would mean other files. `acceptLostFolder` accepts one whose folder was not recorded, or is gone.
 */
export function checkWorkspace({ id, file }: StoredSession, project: ProjectLocation, acceptLostFolder = false): void {
  const { root } = project;
  const { header } = readHeader(file);
  // With its header damaged, the folder that it is filed in still says whose it is.
  if (header ? header.workspace === root : dirname(file) === sessionFolderOf(project)) return;
  const folder = header?.workspace;
  if (folder && fs.existsSync(folder) && fs.realpathSync.native(folder) !== root)
    throw new UsageError(`Session ${id} belongs to ${folder}. Resume it from that folder.`);
  if (acceptLostFolder) return;
  const what = folder ? `was in ${folder}, which is no longer there` : "does not say which folder it was in";
  throw new UsageError(`Session ${id} ${what}. If it belongs here, add --acknowledge-legacy-workspace.`);
}

function lock({ id, file }: StoredSession): () => void {
  let taken: ReturnType<typeof takeLock>;
  try {
    taken = takeLock(siblingPath(file, ".lock"));
  } catch {
    // Where no lock can be made, nothing can be written either, and the writer says so.
    return () => {};
  }
  if (typeof taken === "function") return taken;
  if (taken.holder === process.pid) throw new InUseError(`Session ${id} is already open in this flash.`);
  throw new InUseError(`Session ${id} is open in another flash (process ${taken.holder}).`);
}

/** Locks a saved session for writing, and reads it. Throws an `InUseError` if it is open somewhere else. */
export async function lockSession({ id, file }: StoredSession): Promise<LockedSession> {
  // This refuses a newer format before the lock is made.
  readHeader(file);
  const unlock = lock({ id, file });
  try {
    return { id, file, ...(await readTranscript(file)), unlock };
  } catch (error) {
    unlock();
    throw error;
  }
}

/** Creates `file` from pieces, or leaves nothing behind. It never overwrites. */
async function writeNewFile(file: string, pieces: Iterable<Buffer | string>): Promise<void> {
  const slicer = createTimeSlicer();
  let fd: number | undefined;
  try {
    fd = fs.openSync(file, "wx", 0o600);
    for (const piece of pieces) {
      if (piece.length > 0) fs.writeFileSync(fd, piece);
      if (slicer.isDue()) await slicer.yieldIfDue();
    }
  } catch (error) {
    if (fd !== undefined) fs.rmSync(file, { force: true });
    throw error instanceof UsageError ? error : new UsageError(`Cannot write ${file}: ${reasonOf(error)}.`);
  } finally {
    if (fd !== undefined) fs.closeSync(fd);
  }
}

function* asMarkdown(file: string): Generator<string> {
  for (const { text } of readLines(file)) {
    const entry = parseEntry(text);
    yield entry ? markdownFor(entry) : "";
  }
}

/** Saves a whole session as Markdown in a new file, also what compaction has taken from the model's view. */
export const exportTo = ({ file }: StoredSession, path: string): Promise<void> => writeNewFile(path, asMarkdown(file));

function* withNewHeader(file: string, header: string): Generator<Buffer | string> {
  const { end } = readHeader(file);
  const { fd, size } = openForReading(file);
  try {
    yield header;
    for (let at = end; at < size; at += CHUNK_BYTES) yield readAt(fd, at, Math.min(CHUNK_BYTES, size - at));
  } finally {
    fs.closeSync(fd);
  }
}

/** Copies a session under a new id, with its undo history. The original may be in use. */
export async function forkSession(
  original: StoredSession,
  project: ProjectLocation,
  folder = sessionFolderOf(project),
): Promise<StoredSession> {
  const { id, file } = newSessionIn(folder);
  const header = lineFor({
    type: "session",
    version: FORMAT_VERSION,
    id,
    workspace: project.root,
    forkedFrom: original.id,
  });
  fs.mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  await writeNewFile(file, withNewHeader(original.file, header));
  await writeNewFile(siblingPath(file, ".md"), asMarkdown(file));

  const copy = await lockSession({ id, file });
  const transcript = openTranscript(file, () => {}, copy);
  transcript.append({ type: "title", text: `${copy.conversation.title?.replace(/ \(fork\)$/, "") ?? ""} (fork)` });
  transcript.close();
  const { forkUndo } = await import("../undo/undo.ts");
  forkUndo(project, original.id, id);
  return { id, file };
}

/** Deletes a session with its children and its undo history. Throws an `InUseError` if it is open. */
export async function deleteSession(session: StoredSession, project: ProjectLocation): Promise<void> {
  const { deleteUndo } = await import("../undo/undo.ts");
  const unlock = lock(session);
  try {
    deleteUndo(project, session.id);
    for (const ending of [".children", ".md", ".jsonl"])
      fs.rmSync(siblingPath(session.file, ending), { recursive: true, force: true });
    removeTitle(dirname(session.file), session.id);
    // The index holds a copy of what was said.
    for (const ending of ["-wal", "-shm", ""])
      fs.rmSync(searchIndexIn(dirname(session.file)) + ending, { force: true });
  } finally {
    unlock();
  }
}
