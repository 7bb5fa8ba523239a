// The files of notes, one for each scope. A change takes a lock and replaces the whole file in one step, so processes
// lose none of each other's notes, and a kill leaves either the old file or the new one.

import { constants, copyFileSync, mkdirSync, renameSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { codeOf, reasonOf, UsageError } from "../../base/errors.ts";
import { readUpTo, writeAtomically } from "../../base/files.ts";
import { withLock } from "../../base/lock.ts";
import { realPathOf } from "../../base/paths.ts";
import { plural } from "../../base/text.ts";
import { decodeFile, decodeUnicode, UTF8 } from "../../base/unicode.ts";
import { setAsidePath } from "../set-aside.ts";
import { stampOf } from "../stamp.ts";
import { formatNotes, NOTES_VERSION, type Note, type ParsedNotes, parseNotes } from "./format.ts";

const MAX_FILE_MIB = 64;
/** flash saves far fewer notes than this, so only an edit can pass it. */
const MAX_HEADINGS = 50_000;
const LOCK_WAIT_MS = 20_000;

/** Returns the date of a moment where the user is, as YYYY-MM-DD. */
export const localDateOf = (time: Date): string =>
  new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);

function readNotesFile(file: string): ParsedNotes {
  let parsed: ParsedNotes;
  try {
    const bytes = readUpTo(file, MAX_FILE_MIB * 1024 * 1024);
    if (!bytes) throw new Error(`it is over ${MAX_FILE_MIB} MiB. Shorten it`);
    const text = decodeFile(bytes)?.text ?? decodeUnicode(bytes, UTF8);
    if (text.split(/[\r\n]##\s/, MAX_HEADINGS + 2).length > MAX_HEADINGS + 1)
      throw new Error(`it has over ${plural(MAX_HEADINGS, "heading")}. Shorten it`);
    parsed = parseNotes(text, localDateOf(statSync(file).mtime));
  } catch (error) {
    if (codeOf(error) === "ENOENT") return { version: NOTES_VERSION, notes: [], isDamaged: false };
    throw new UsageError(`Cannot read ${file}: ${reasonOf(error)}.`);
  }
  if (parsed.version > NOTES_VERSION) throw new UsageError(`${file} was written by a newer flash. Upgrade to use it.`);
  return parsed;
}

/**
 * Replaces the notes in a file with what `change` makes of them, and returns those. If `change` throws, they stay as they
 * are. A damaged file is first copied to a new name, and `warn` is told.
 */
export async function changeNotes(
  file: string,
  warn: (text: string) => void,
  change: (notes: Note[]) => Note[],
): Promise<Note[]> {
  let stamp: string | undefined;
  // The user's editor takes no lock.
  function renameIfUnchanged(temporary: string, path: string): void {
    if (stampOf(path) !== stamp) throw new Error("something else changed it just now. Try again");
    renameSync(temporary, path);
    stamp = stampOf(path);
  }
  // The user may keep the file elsewhere, and a link here.
  const write = (notes: readonly Note[]) =>
    writeAtomically(realPathOf(file), formatNotes(notes), 0o600, renameIfUnchanged);
  function update(): Note[] {
    stamp = stampOf(file);
    const { notes, isDamaged } = readNotesFile(file);
    if (isDamaged) {
      const kept = setAsidePath(file);
      copyFileSync(file, kept, constants.COPYFILE_EXCL);
      write(notes);
      const rest = `${plural(notes.length, "note")} could still be read. Copy any others back, as UTF-8`;
      warn(`${file} was damaged, and is set aside as ${kept}. ${rest}.`);
    }
    const changed = change(notes);
    if (changed !== notes) write(changed);
    return changed;
  }
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    return await withLock(`${file}.lock`, update, LOCK_WAIT_MS);
  } catch (error) {
    throw error instanceof UsageError ? error : new UsageError(`Cannot save ${file}: ${reasonOf(error)}.`);
  }
}

/** Returns the notes in a file, oldest first. A damaged file is set aside, as in `changeNotes`. */
export async function loadNotes(file: string, warn: (text: string) => void): Promise<Note[]> {
  const { notes, isDamaged } = readNotesFile(file);
  return isDamaged ? changeNotes(file, warn, (whole) => whole) : notes;
}
