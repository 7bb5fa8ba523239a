// Finds the passage that an edit means. An inexact match is used only to locate the passage, and only if it is unique.

import { linesOf } from "../base/diff.ts";
import { clip, positionsOf } from "../base/text.ts";

/** Where an edit's old text is in a file, as offsets into the file's text. */
export type TextMatch = {
  start: number;
  end: number;
  /** Present if the match is not exact: what differs, in words for the model. */
  differsIn?: string;
  /**
   * Present if the indentation differs. It converts a line from the model's indentation to the file's, and returns
   * undefined if that would move the line past the left margin.
   */
  reindent?: (line: string) => string | undefined;
};

const indentOf = (line: string): string => /^[ \t]*/.exec(line)?.[0] ?? "";

/** Replaces typographic quotes, dashes and spaces by ASCII ones. It keeps the length, so that offsets carry over. */
export const plainTypography = (text: string): string =>
  text
    .replace(/[‘’‚‛]/g, "'")
    .replace(/[“”„‟]/g, '"')
    .replace(/[\u2010-\u2015\u2212]/g, "-")
    .replace(/[\u00a0\u2002-\u200a\u202f]/g, " ");

/**
 * Finds one tab width and shift that take each of the model's indents to the file's, and returns a function that
 * applies them.
 */
function reindenter(given: string[], real: string[], usesTabs: boolean): TextMatch["reindent"] {
  const pairs = given.flatMap((line, i) => (line.trim() ? { from: indentOf(line), to: indentOf(real[i] ?? "") } : []));
  const rules = [4, 2, 8, 3].map((tab) => {
    const columns = (indent: string) => indent.replaceAll("\t", " ".repeat(tab)).length;
    const shift = columns(pairs[0]?.to ?? "") - columns(pairs[0]?.from ?? "");
    function convert(indent: string): string | undefined {
      const width = columns(indent) + shift;
      if (width < 0) return undefined;
      return usesTabs ? "\t".repeat(Math.floor(width / tab)) + " ".repeat(width % tab) : " ".repeat(width);
    }
    return { shift, convert };
  });
  const fitting = rules.filter(({ convert }) => pairs.every(({ from, to }) => convert(from) === to));
  const rule = fitting.find(({ shift }) => shift === 0) ?? fitting[0];
  if (!rule) return undefined;
  return (line) => (line.trim() ? rule.convert(indentOf(line))?.concat(line.slice(indentOf(line).length)) : line);
}

/** What `differsIn` says of a match that is exact only after `plainTypography`. */
export const TYPOGRAPHY = "quotes, dashes or kinds of space";

/**
 * Returns the match of the model's lines `given` with the lines `real` of `text`, which begin at `start` and differ only
 * in the space around them. It has no `reindent` if no one shift of the indentation explains that.
 */
export function looseLineMatch(text: string, start: number, given: string[], real: string[]): TextMatch {
  const passage = real.join("");
  const isIndented = real.some((line) => line.trim() && indentOf(line));
  const reindent = reindenter(given, real, /^\t/m.test(isIndented ? passage : text));
  const end = start + passage.length - (passage.endsWith("\n") && !given.at(-1)?.endsWith("\n") ? 1 : 0);
  return { start, end, reindent, differsIn: "indentation or trailing spaces" };
}

/**
 * Yields each index, from `from` on, at which the `wanted` lines begin in `lines`. `wanted` must not be empty. This is
 * Knuth-Morris-Pratt, so a file of repeated lines takes no longer than any other.
 */
export function* findLines(lines: readonly string[], wanted: readonly string[], from = 0): Generator<number> {
  // borders[i] is how many lines at the start of `wanted` also end at wanted[i].
  const borders = [0];
  function extend(matched: number, line: string | undefined): number {
    let length = matched;
    while (length > 0 && wanted[length] !== line) length = borders[length - 1] ?? 0;
    return wanted[length] === line ? length + 1 : 0;
  }
  for (const line of wanted.slice(1)) borders.push(extend(borders.at(-1) ?? 0, line));
  for (let at = from, matched = 0; at < lines.length; at++) {
    matched = extend(matched, lines[at]);
    if (matched === wanted.length) yield at + 1 - matched;
  }
}

/** Finds the one run of whole lines that differs from `wanted` only in the space around them, if there is just one. */
function matchIgnoringIndent(text: string, wanted: string): TextMatch | undefined {
  const lines = linesOf(text);
  const given = linesOf(wanted);
  const trimmed = (list: string[]) => list.map((line) => line.trim());
  const [first, second] = findLines(trimmed(lines), trimmed(given));
  if (first === undefined || second !== undefined) return undefined;
  return looseLineMatch(text, lines.slice(0, first).join("").length, given, lines.slice(first, first + given.length));
}

/**
 * Returns all exact matches of `wanted` in `text`. Failing that, it returns a match that differs only in typography or
 * indentation, if there is just one. Both texts must end their lines in LF.
 */
export function findMatches(text: string, wanted: string): TextMatch[] {
  const span = (start: number) => ({ start, end: start + wanted.length });
  const exact = positionsOf(text, wanted);
  if (exact.length > 0 || !wanted.trim()) return exact.map(span);

  const plain = plainTypography(text);
  const plainWanted = plainTypography(wanted);
  const plainMatches = positionsOf(plain, plainWanted);
  if (plainMatches.length > 1) return [];
  if (plainMatches.length === 1) return plainMatches.map((start) => ({ ...span(start), differsIn: TYPOGRAPHY }));

  const loose = matchIgnoringIndent(plain, plainWanted);
  return loose?.reindent ? [loose] : [];
}

/** Returns the number, from 1, of the line that `offset` is in. */
export const lineNumberAt = (text: string, offset: number): number =>
  positionsOf(text.slice(0, offset), "\n").length + 1;

const MAX_COMPARED_LINES = 20;

/**
 * Returns the lines of `text` most like `wanted`, numbered, judging by the words that they share. It is empty if none
 * shares any.
 */
export function nearestLines(text: string, wanted: string): string {
  const wordsOf = (line: string) =>
    new Set(
      line
        .slice(0, 1000)
        .toLowerCase()
        .match(/[\p{L}\p{N}]+/gu),
    );
  const lines = text.split("\n");
  const target = wanted.trim().split("\n").slice(0, MAX_COMPARED_LINES).map(wordsOf);
  const scores = new Float32Array(lines.length);
  for (const [index, line] of lines.entries()) {
    const words = wordsOf(line);
    for (const [offset, others] of target.entries()) {
      const shared = words.intersection(others).size;
      const first = Math.max(0, index - offset);
      if (shared > 0) scores[first] = (scores[first] ?? 0) + shared / (words.size + others.size - shared);
    }
  }
  const best = scores.reduce((found, score, index) => (score > (scores[found] ?? 0) ? index : found), 0);
  if (!scores[best]) return "";
  const from = Math.max(0, best - 1);
  const shown = lines.slice(from, best + target.length + 1);
  return shown.map((line, i) => `${from + i + 1}|${clip(line, 300)}`).join("\n");
}
