// Finds the words that differ between the removed and the added lines of a diff.

import { diffLines } from "../base/diff.ts";
import { graphemes } from "./width.ts";

/** A part of a line, by its offsets. */
export type Range = { start: number; end: number };

/** What differs between two versions of a line. A range is empty where the other version has text and this one none. */
type LineChange = { removed: Range[]; added: Range[] };

/** Two lines are versions of each other if at least this share of their text is in both. */
const MIN_LIKENESS = 0.4;
/** How many added lines are tried as the new version of one removed line. */
const CANDIDATES = 5;
/** A run of changed lines with more characters than this is a rewrite, and is not compared word by word. */
const MAX_CHARS = 200_000;

/** Splits a line into words, runs of spaces, and single other characters. Each ideograph and kana is a word. */
function tokensOf(line: string): string[] {
  const tokens: string[] = [];
  let previousKind: string | undefined;
  for (const character of graphemes(line)) {
    const isLetter = /^[\w\u00c0-\u1fff\uac00-\ud7a3]/.test(character);
    const kind = isLetter ? "word" : /^[ \t]/.test(character) ? "space" : undefined;
    tokens.push(kind && kind === previousKind ? tokens.pop() + character : character);
    previousKind = kind;
  }
  return tokens;
}

/** Returns the offset at which each token begins, and then that of the end. */
function offsetsOf(tokens: readonly string[]): number[] {
  let offset = 0;
  return [0, ...tokens.map(({ length }) => (offset += length))];
}

const inkIn = (tokens: readonly string[]): number => tokens.join("").replace(/\s/g, "").length;

/** Compares two lines. `likeness` is the share of their text, spaces aside, that is in both. */
function compare(before: string[], after: string[]): LineChange & { likeness: number } {
  const changes = diffLines(before, after);
  const [oldAt, newAt] = [offsetsOf(before), offsetsOf(after)];
  const changed = changes.flatMap(({ from, to, newFrom, newTo }) => [
    before.slice(from, to),
    after.slice(newFrom, newTo),
  ]);
  return {
    removed: changes.map(({ from, to }) => ({ start: oldAt[from] ?? 0, end: oldAt[to] ?? 0 })),
    added: changes.map(({ newFrom, newTo }) => ({ start: newAt[newFrom] ?? 0, end: newAt[newTo] ?? 0 })),
    likeness: 1 - inkIn(changed.flat()) / (inkIn(before) + inkIn(after) || 1),
  };
}

/**
 * Whether two lines are near enough in length to be worth comparing. `MIN_LIKENESS` rules out a line with over four
 * times the other's text, and the rest of the margin is for spaces. Without this, one huge line would be compared with
 * every short one, in quadratic time.
 */
const areComparable = (a: string, b: string): boolean =>
  Math.max(a.length, b.length) <= 8 * Math.min(a.length, b.length) + 200;

/**
 * Pairs removed lines with the added lines that are their new versions, in order, and says what differs in each pair.
 * A line that is like no other is in no pair.
 */
export function pairLines(removed: string[], added: string[]): (LineChange & { from: number; to: number })[] {
  const size = [...removed, ...added].reduce((sum, { length }) => sum + length, 0);
  if (removed.length === 0 || added.length === 0 || size > MAX_CHARS) return [];
  const newLines = added.map((text, to) => ({ text, to, tokens: tokensOf(text) }));
  let firstUnpaired = 0;
  return removed.flatMap((line, from) => {
    const tokens = tokensOf(line);
    const [best] = newLines
      .slice(firstUnpaired, firstUnpaired + CANDIDATES)
      .filter((other) => areComparable(line, other.text))
      .map((other) => ({ ...compare(tokens, other.tokens), from, to: other.to }))
      .sort((a, b) => b.likeness - a.likeness);
    if (!best || best.likeness < MIN_LIKENESS) return [];
    firstUnpaired = best.to + 1;
    return best;
  });
}
