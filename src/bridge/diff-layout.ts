// Turns unified diffs and code into coloured lines for the page, with the highlighter and the word diff that the REPL uses.

import { hash } from "node:crypto";
import { escapeControls, positionsOf } from "../base/text.ts";
import type { ChangedFile } from "../host/repository.ts";
import { pairLines, type Range } from "../render/changed-words.ts";
import { createHighlighter, type Highlighter, languageOf } from "../render/highlight.ts";
import { LIMITS } from "./limits.ts";
import type { DiffFile, DiffLine, Hunk, Piece, Review } from "./protocol.ts";

/** A longer line is cut, and a file with more lines is neither coloured nor compared word by word. */
const MAX_LINE_CHARS = 5000;
const MAX_COLOURED_LINES = 20_000;
const HUNK_HEADER = /^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@ ?(.*)/s;
const STATUSES: Record<string, DiffFile["status"]> = { A: "added", D: "deleted", R: "renamed" };
const OMISSIONS = {
  denied: "Not shown: a deny rule covers this file.",
  over_limit: "Too large to show.",
  repository: "A git repository of its own.",
};

/** A line as it is read, before it is coloured. */
type RawLine = Omit<DiffLine, "pieces"> & { text: string; hasCr: boolean; changed?: Range[] };
type RawHunk = { heading: string; lines: RawLine[] };

function readLine(row: string, sign: DiffLine["sign"]): RawLine {
  const hasCr = row.endsWith("\r");
  const text = row.slice(1, hasCr ? -1 : undefined);
  const cut = text.length - MAX_LINE_CHARS;
  const note = cut > 0 ? `${cut.toLocaleString("en-US")} more characters` : undefined;
  return { sign, hasCr, note, text: escapeControls(text.slice(0, MAX_LINE_CHARS).toWellFormed()) };
}

/** Reads the hunks of one file's diff. Whatever is not part of a hunk is skipped. */
function readHunks(diff: string): RawHunk[] {
  const hunks: RawHunk[] = [];
  let lines: RawLine[] | undefined;
  let [oldNumber, newNumber] = [0, 0];
  for (const row of diff.split("\n")) {
    const [sign] = row;
    const header = sign === "@" && HUNK_HEADER.exec(row);
    const last = lines?.at(-1);
    if (header) {
      [oldNumber, newNumber] = [Number(header[1]), Number(header[2])];
      lines = [];
      hunks.push({ heading: escapeControls(header[3]?.trim() ?? ""), lines });
    } else if (sign === "+" || sign === "-" || sign === " ") {
      const numbers = { old: sign === "+" ? undefined : oldNumber++, new: sign === "-" ? undefined : newNumber++ };
      lines?.push({ ...readLine(row, sign), ...numbers });
    } else if (sign === "\\" && last) last.note = "no newline at the end";
    else lines = undefined;
  }
  return hunks;
}

/** Most often each line has become the one in its place, and seeing that is five times as quick as a search. */
function pairsOf(removed: string[], added: string[]): ReturnType<typeof pairLines> {
  if (removed.length !== added.length) return pairLines(removed, added);
  const inPlace = removed.flatMap((line, at) =>
    pairLines([line], added.slice(at, at + 1)).map((pair) => ({ ...pair, from: at, to: at })),
  );
  return inPlace.length === removed.length ? inPlace : pairLines(removed, added);
}

/** Pairs each run of removed lines with the added lines after it, and notes what differs in each pair. */
function markChangedWords(lines: RawLine[]): void {
  const signs = lines.map(({ sign }) => sign).join("");
  for (const { index, 0: run, 1: removals = "" } of signs.matchAll(/(-+)\+*/g)) {
    const removed = lines.slice(index, index + removals.length);
    const added = lines.slice(index + removals.length, index + run.length);
    const textOf = (each: RawLine[]) => each.map(({ text }) => text);
    for (const pair of pairsOf(textOf(removed), textOf(added))) {
      const [before, after] = [removed[pair.from], added[pair.to]];
      if (!before || !after) continue;
      Object.assign(before, { changed: pair.removed, pairedWith: after.new });
      after.changed = pair.added;
      if (before.hasCr !== after.hasCr) for (const line of [before, after]) line.note ??= line.hasCr ? "CRLF" : "LF";
    }
  }
}

/** Colours a line, and cuts its runs where the changed ranges begin and end. */
function piecesOf(text: string, highlight?: Highlighter, changed: readonly Range[] = []): Piece[] {
  const pieces: Piece[] = [];
  let at = 0;
  for (const { text: run, role } of highlight?.(text) ?? [{ text, role: undefined }]) {
    const end = at + run.length;
    while (at < end) {
      const next = changed.find((range) => range.end > Math.max(at, range.start));
      const isChanged = next !== undefined && next.start <= at;
      const stop = Math.min(end, (isChanged ? next.end : next?.start) ?? end);
      const part = text.slice(at, stop);
      pieces.push(isChanged ? [part, role ?? "", 1] : role ? [part, role] : [part]);
      at = stop;
    }
  }
  return pieces;
}

/** Whether a hunk starts inside a block comment: its first lines begin with a star, up to its own end or the comment's. */
function startsInComment(lines: RawLine[]): boolean {
  const last = lines.find(({ text }) => !/^\s*\*/.test(text) || text.includes("*/"));
  return !last || /^\s*\*(\/| .*\*\/)/.test(last.text);
}

/** The old and the new text are coloured apart, since a string or a comment may be open in only one of them. */
function colourHunk({ heading, lines }: RawHunk, language: string): Hunk {
  const [oldSide, newSide] = [createHighlighter(language), createHighlighter(language)];
  if (startsInComment(lines)) for (const side of [oldSide, newSide]) side?.("/*");
  const coloured = lines.map(({ text, hasCr: _, changed, ...line }) => {
    if (line.sign === " ") oldSide?.(text);
    return { ...line, pieces: piecesOf(text, line.sign === "-" ? oldSide : newSide, changed) };
  });
  return { heading, lines: coloured };
}

function noteOf({ patch = "", omitted, status }: ChangedFile, hasHunks: boolean): string | undefined {
  if (omitted) return OMISSIONS[omitted];
  const [header = ""] = patch.split("\n@@ ", 1);
  if (/^(GIT binary patch|Binary files )/m.test(header)) return "Binary file.";
  const newMode = /^new mode (\d+)/m.exec(header)?.[1];
  if (newMode) return newMode === "100755" ? "Now executable." : "No longer executable.";
  if (/^(new file mode|index \S+) 120000/m.test(header)) return "A symbolic link.";
  if (hasHunks) return undefined;
  if (status === "R") return "Renamed, with no other change.";
  return patch ? "Empty file." : "Binary, or too large to show.";
}

/** Returns a name for a file's diff, which changes whenever the diff does. */
const versionOf = ({ path, omitted, patch }: ChangedFile): string =>
  hash("sha1", `${path}\0${omitted}\0${patch}`).slice(0, 16);

/** Lays out one file's diff. */
export function layOutFile(file: ChangedFile, mayColour = true): DiffFile {
  const { path, from, status, patch = "" } = file;
  const hunks = readHunks(patch);
  const lines = hunks.flatMap((hunk) => hunk.lines);
  const isPlain = !mayColour || lines.length > MAX_COLOURED_LINES;
  if (!isPlain) for (const hunk of hunks) markChangedWords(hunk.lines);
  return {
    path,
    from,
    status: STATUSES[status] ?? "modified",
    added: lines.filter(({ sign }) => sign === "+").length,
    removed: lines.filter(({ sign }) => sign === "-").length,
    hunks: hunks.map((hunk) => colourHunk(hunk, isPlain ? "" : languageOf(path))),
    note: noteOf(file, hunks.length > 0),
    version: versionOf(file),
  };
}

/**
 * Lays out the files of a review, apart from those whose versions are `known` to the page. A line that is laid out takes
 * many times the memory of its text. So past the limits the largest files, which are often generated, are left plain or
 * left out.
 */
export function layOutReview(all: readonly ChangedFile[], known: ReadonlySet<string>): Omit<Review, "notes"> {
  const review: Omit<Review, "notes"> = { files: [], unchanged: [] };
  let [chars, lines] = [0, 0];
  for (const given of all.toSorted((a, b) => (a.patch?.length ?? 0) - (b.patch?.length ?? 0))) {
    const { patch = "" } = given;
    const ownLines = positionsOf(patch, "\n").length;
    const fits = lines + ownLines <= LIMITS.reviewLines;
    if (fits) [chars, lines] = [chars + patch.length, lines + ownLines];
    const file: ChangedFile = fits ? given : { ...given, patch: undefined, omitted: "over_limit" };
    const version = versionOf(file);
    if (known.has(version)) review.unchanged.push(version);
    else review.files.push(layOutFile(file, chars <= LIMITS.colouredChars));
  }
  return review;
}

/** Lays out a tool call's diff, or a proposed one. It may cover several files, each after a line that names it. */
export function layOutDiff(diff: string, defaultPath: string): DiffFile[] {
  return diff.split(/\n(?=\*\*\* |diff --git )/).map((patch) => {
    const [, verb, named] = /^(?:\*\*\* (\w+)(?: .* to)? |diff --git .* b\/)(.*)/.exec(patch) ?? [];
    const isNew = verb === "Add" || /^--- \/dev\/null$/m.test(patch);
    const status = isNew ? "A" : verb === "Delete" ? "D" : verb === "Move" ? "R" : "M";
    const file = layOutFile({ path: named ?? defaultPath, status, patch });
    return { ...file, note: undefined };
  });
}

/** Colours a block of code, line by line. */
export function colourCode(text: string, language: string): Piece[][] {
  const lines = escapeControls(text).split("\n");
  const highlight = lines.length > MAX_COLOURED_LINES ? undefined : createHighlighter(language);
  return lines.map((line) => piecesOf(line, line.length > MAX_LINE_CHARS ? undefined : highlight));
}
