// Keeps an index in step with a set of files, and reads its passages back.

import { createTimeSlicer } from "../../base/time-slicer.ts";
import { stampOf } from "../stamp.ts";
import { type Index, rowsOf, writeTo } from "./database.ts";
import type { Passage } from "./passages.ts";
import { mergeSegments, releaseFreePages } from "./segments.ts";
import { createTermWriter } from "./terms.ts";

/** A stored passage. `stamp` is what `stampOf` gave for its file when that was read. */
export type StoredPassage = { path: string; line: number; text: string; stamp: string };

/** How to bring an index up to date. */
type FileSet = {
  /** Lists the real paths of all the files that belong in it. */
  list(): Promise<Iterable<string>>;
  /** Returns a file's passages, or the reason that it is skipped. */
  read(path: string): Passage[] | string;
  /** Is told how many of the new and changed files have been stored. */
  onProgress?(done: number, total: number): void;
};

type ReadFile = { path: string; stamp: string; skipped?: string; passages: (Passage & { terms: string })[] };

/** One transaction stores about this much, so that other processes never wait long, and a stop loses little. */
const BATCH_CHARS = 512 * 1024;
const BATCH_FILES = 500;
/** The terms of this many batches are merged in one pass. */
const MERGED_BATCHES = 128;

function dropFiles(index: Index, paths: readonly string[]): void {
  const ownIds = "SELECT id FROM passages WHERE path = ?";
  const dropFile = index.prepare("DELETE FROM files WHERE path = ?");
  const statements = [
    `DELETE FROM terms WHERE rowid IN (${ownIds})`,
    `DELETE FROM vectors WHERE id IN (${ownIds})`,
    "DELETE FROM passages WHERE path = ?",
  ].map((sql) => index.prepare(sql));
  for (const path of paths) if (dropFile.run(path).changes) for (const statement of statements) statement.run(path);
}

function storeFiles(index: Index, files: readonly ReadFile[]): void {
  dropFiles(
    index,
    files.map(({ path }) => path),
  );
  const addFile = index.prepare("INSERT INTO files VALUES (?, ?, ?)");
  const addPassage = index.prepare("INSERT INTO passages (path, line, text) VALUES (?, ?, ?)");
  const addTerms = index.prepare("INSERT INTO terms (rowid, text) VALUES (?, ?)");
  for (const { path, stamp, skipped, passages } of files) {
    addFile.run(path, stamp, skipped ?? null);
    for (const { line, text, terms } of passages) addTerms.run(addPassage.run(path, line, text).lastInsertRowid, terms);
  }
}

/**
 * Stores the files that are new or changed, drops those that are no longer listed, and returns the paths of the dropped.
 * If it is stopped, what it has stored stays.
 */
export async function updateIndex(index: Index, files: FileSet, signal: AbortSignal): Promise<string[]> {
  const slicer = createTimeSlicer();
  async function pause(): Promise<void> {
    await slicer.yieldIfDue();
    signal.throwIfAborted();
  }
  // This is read before the list is, so that a file which another process adds meanwhile is not taken to be gone.
  const unseen = new Map<string, string>();
  for (const { path, stamp } of index.prepare("SELECT path, stamp FROM files").iterate())
    unseen.set(String(path), String(stamp));
  const changed: string[] = [];
  for (const path of await files.list()) {
    if (slicer.isDue()) await pause();
    if (!unseen.has(path)) {
      changed.push(path);
      continue;
    }
    const stamp = stampOf(path);
    if (stamp === undefined) continue;
    if (stamp !== unseen.get(path)) changed.push(path);
    unseen.delete(path);
  }

  let unmergedBatches = 0;
  async function merge(): Promise<void> {
    // The work is in proportion to what was written, so a small change never waits for a merge of the whole index.
    // The extra step goes on with a merge that was stopped.
    await mergeSegments(index, unmergedBatches + 1, signal);
    unmergedBatches = 0;
  }
  async function writeBatch(change: () => void): Promise<void> {
    await writeTo(index, signal, change);
    await pause();
    if (++unmergedBatches === MERGED_BATCHES) await merge();
  }

  const gone = [...unseen.keys()];
  for (let start = 0; start < gone.length; start += BATCH_FILES)
    await writeBatch(() => dropFiles(index, gone.slice(start, start + BATCH_FILES)));

  const termsFor = createTermWriter();
  for (let done = 0; done < changed.length; ) {
    files.onProgress?.(done, changed.length);
    const batch: ReadFile[] = [];
    let chars = 0;
    for (const path of changed.slice(done, done + BATCH_FILES)) {
      done++;
      const stamp = stampOf(path);
      if (stamp === undefined) continue;
      const read = files.read(path);
      const file: ReadFile = { path, stamp, skipped: typeof read === "string" ? read : undefined, passages: [] };
      for (const passage of typeof read === "string" ? [] : read) {
        file.passages.push({ ...passage, terms: termsFor(`${passage.headings}\n${passage.text}`) });
        chars += passage.text.length;
        if (slicer.isDue()) await pause();
      }
      batch.push(file);
      if (chars > BATCH_CHARS) break;
    }
    await writeBatch(() => storeFiles(index, batch));
  }
  await merge();
  await releaseFreePages(index, signal);
  return gone;
}

/** Returns the passage that has this id, unless it has just been dropped. */
export function passageWithId(index: Index, id: number): StoredPassage | undefined {
  const sql = "SELECT path, line, text, stamp FROM passages JOIN files USING (path) WHERE id = ?";
  return rowsOf<StoredPassage>(index, sql, id)[0];
}
