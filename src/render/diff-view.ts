// Renders a unified diff as numbered, coloured lines, with the changed words marked.

import { type HunkLine, hunksOf } from "../base/diff.ts";
import { pairLines, type Range } from "./changed-words.ts";
import { createHighlighter, languageOf } from "./highlight.ts";
import { clipRow, plainText, type Row, rowWidth, type Span, type StyledLine, span, wrap } from "./text.ts";
import { graphemes, widthOf } from "./width.ts";

/** Where a diff is shown. */
export type DiffLayout = {
  width: number;
  /** Without colour, a row of carets points at the changed words. */
  hasColor: boolean;
  /** The unchanged text of a changed line is kept, even if the line is then too long for one row. */
  isWhole?: boolean;
};

const SIGNS = { added: "+", removed: "−" };
/** How many cells of unchanged text may stay on each side of a change in a long line. The most that fit are kept. */
const CONTEXT_CELLS = [120, 80, 60, 48, 36, 28, 20, 14, 8];

/** Returns a function that gives the part of a row between two offsets in its text. Ask for the parts from left to right. */
function createSlicer(row: Row): (start: number, end: number) => Row {
  let index = 0;
  let offset = 0;
  return (start, end) => {
    const parts: Row = [];
    for (let part = row[index]; part && offset < end; part = row[index]) {
      const text = part.text.slice(Math.max(0, start - offset), end - offset);
      if (text) parts.push({ ...part, text });
      if (offset + part.text.length > end) break;
      offset += part.text.length;
      index++;
    }
    return parts;
  };
}

/** Returns the length of as many of these graphemes, from the first on, as fit in `cells`. */
function lengthThatFits(characters: readonly string[], cells: number): number {
  let length = 0;
  let used = 0;
  for (const character of characters) {
    used += rowWidth([{ text: character }]);
    if (used > cells) break;
    length += character.length;
  }
  return length;
}

/** Underlines the changed ranges of a line. Of the text between them, only `context` cells stay beside each. */
function markChanges(code: Row, changes: readonly Range[], context: number): Row {
  const text = plainText(code);
  const slice = createSlicer(code);
  function unchanged(start: number, end: number, isFirst: boolean, isLast: boolean): Row {
    if (context === Infinity) return slice(start, end);
    const characters = graphemes(text.slice(start, end));
    const headEnd = start + (isFirst ? 0 : lengthThatFits(characters, context));
    const tailStart = end - (isLast ? 0 : lengthThatFits(characters.reverse(), context));
    if (headEnd >= tailStart) return slice(start, end);
    return [...slice(start, headEnd), span("…", "dim"), ...slice(tailStart, end)];
  }
  const marked = changes.flatMap(({ start, end }, i) => [
    ...unchanged(changes[i - 1]?.end ?? 0, start, i === 0, false),
    ...slice(start, end).map((part) => ({ ...part, bold: true, underline: true })),
  ]);
  return [...marked, ...unchanged(changes.at(-1)?.end ?? 0, text.length, false, true)];
}

/** Marks the changed words in a hunk's code. The two versions of a line are shortened alike, to fit in `room` cells. */
function withChangedWords(hunk: readonly HunkLine[], codes: readonly Row[], room: number): Row[] {
  const marked = [...codes];
  const signs = hunk.map(({ change }) => change?.[0] ?? " ").join("");
  for (const { index, 1: removals = "", 0: run } of signs.matchAll(/(r+)a*/g)) {
    const firstAdded = index + removals.length;
    const texts = (from: number, to: number) => codes.slice(from, to).map(plainText);
    for (const { from, to, removed, added } of pairLines(
      texts(index, firstAdded),
      texts(firstAdded, index + run.length),
    )) {
      // Lines that look the same differ in their line ending.
      if (removed.length === 0) continue;
      let pair: Row[] = [];
      for (const context of [Infinity, ...CONTEXT_CELLS]) {
        pair = [
          markChanges(codes[index + from] ?? [], removed, context),
          markChanges(codes[firstAdded + to] ?? [], added, context),
        ];
        if (room === Infinity || pair.every((row) => rowWidth(row) <= room)) break;
      }
      [marked[index + from] = [], marked[firstAdded + to] = []] = pair;
    }
  }
  return marked;
}

/** Wraps a line, and puts carets below the changed words in each of its rows. */
function withCarets(line: StyledLine, width: number): StyledLine[] {
  if (!line.spans.some(({ underline }) => underline)) return [line];
  return wrap(line, width).flatMap((row) => {
    const carets = row.map(({ text, underline }) => (underline ? "^" : " ").repeat(widthOf(text))).join("");
    const rows = carets.trim() ? [row, [span(carets.trimEnd(), "dim")]] : [row];
    return rows.map((spans): StyledLine => ({ spans, verbatim: true }));
  });
}

function hunkView(hunk: readonly HunkLine[], language: string, digits: number, layout: DiffLayout): StyledLine[] {
  // Each side has its own state, so that a comment opened in a removed line does not colour the added ones.
  const oldSide = createHighlighter(language);
  const newSide = createHighlighter(language);
  const colored = hunk.map(({ change, text }) => {
    if (!change) oldSide?.(text);
    return (change === "removed" ? oldSide : newSide)?.(text) ?? [span(text)];
  });
  const codes = withChangedWords(hunk, colored, layout.isWhole ? Infinity : layout.width - digits - 3);
  const lines = hunk.map(({ number, change: shade }, i): StyledLine => {
    const shaded = (part: Span): Span => (shade ? { ...part, shade } : part);
    const sign = span(shade ? `${SIGNS[shade]} ` : "  ", shade);
    // Tabs become spaces before the number is added, so that their stops count from the code's first column.
    const code = clipRow(codes[i] ?? [], Infinity);
    return {
      spans: [span(`${String(number).padStart(digits)} `, "dim"), ...[sign, ...code].map(shaded)],
      hangingIndent: [span(" ".repeat(digits + 1)), shaded(span("  "))],
      verbatim: true,
    };
  });
  return layout.hasColor ? lines : lines.flatMap((line) => withCarets(line, layout.width));
}

function fileView(diff: string, path: string, layout: DiffLayout): StyledLine[] {
  const hunks = hunksOf(diff);
  const digits = String(hunks.flat().reduce((most, { number }) => Math.max(most, number), 0)).length;
  const language = languageOf(path);
  const gap: StyledLine = { spans: [span("⋮".padStart(digits), "dim")] };
  return hunks.flatMap((hunk, index) => {
    const lines = hunkView(hunk, language, digits, layout);
    return index > 0 ? [gap, ...lines] : lines;
  });
}

/**
 * Renders the hunks of a unified diff, highlighted in the language of the file `path`. In the diff of several files, a
 * line that starts with `*** ` heads each, and ends in its path. Changed text is never left out. The lines are meant to
 * be wrapped: they have a hanging indent, and are verbatim so that no space is lost.
 */
export function diffView(
  diff: string,
  path: string,
  layout: DiffLayout = { width: Infinity, hasColor: true },
): StyledLine[] {
  return diff.split(/\n(?=\*\*\* )/).flatMap((part) => {
    const heading = /^\*\*\* ([^\n]*)/.exec(part)?.[1];
    const lines = fileView(part, heading ?? path, layout);
    return heading ? [{ spans: [span(heading, "accent")] }, ...lines] : lines;
  });
}
