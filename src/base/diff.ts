// Compares texts line by line, with Myers' algorithm. Node's `util.diff` has no bound on its work, and is much slower
// on large changes.

import type { LineCounts } from "./line-counts.ts";
import { clip } from "./text.ts";

/** One run of changed lines: `before[from, to)` became `after[newFrom, newTo)`. */
type Change = { from: number; to: number; newFrom: number; newTo: number };

// Time and memory grow with the square of this. A larger change is worked out in steps.
const MAX_EDITS = 2000;
// After so many steps of that size the rest are small, so that time grows only in line with the change.
const LARGE_STEPS = 4;
const SMALL_STEP_EDITS = 100;

/** Splits text into lines. Each keeps its line ending, so joining them gives the text back. */
export const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

/**
 * Returns the runs of lines that differ between two lists, in order. They are the fewest possible, unless more than
 * `MAX_EDITS` of the changed lines are in both lists.
 */
export function diffLines(before: readonly string[], after: readonly string[]): Change[] {
  let start = 0;
  let end = before.length;
  let newEnd = after.length;
  while (start < end && start < newEnd && before[start] === after[start]) start++;
  while (end > start && newEnd > start && before[end - 1] === after[newEnd - 1]) {
    end--;
    newEnd--;
  }
  if (start === end && start === newEnd) return [];

  const whole = { from: start, to: end, newFrom: start, newTo: newEnd };
  if (start === end || start === newEnd) return [whole];
  const { changes, rest } = shortestEdit(before, after, whole, SMALL_STEP_EDITS);
  return rest ? diffLargeChange(before, after, whole) : changes;
}

/** Compares only the lines of `range` that both lists have, since all others are sure to be changes. */
function diffLargeChange(before: readonly string[], after: readonly string[], range: Change): Change[] {
  function sharedLines(lines: readonly string[], from: number, to: number, others: Set<string>) {
    const indexes: number[] = [];
    for (let i = from; i < to; i++) if (others.has(lines[i] ?? "")) indexes.push(i);
    return { indexes, lines: indexes.map((i) => lines[i] ?? "") };
  }
  const old = sharedLines(before, range.from, range.to, new Set(after.slice(range.newFrom, range.newTo)));
  const fresh = sharedLines(after, range.newFrom, range.newTo, new Set(before.slice(range.from, range.to)));

  // Whatever lies between two kept lines is a change.
  const changes: Change[] = [];
  let { from, newFrom } = range;
  function changeUpTo(to: number, newTo: number): void {
    if (from < to || newFrom < newTo) changes.push({ from, to, newFrom, newTo });
    from = to + 1;
    newFrom = newTo + 1;
  }
  let x = 0;
  let y = 0;
  function keepUpTo(end: number): void {
    while (x < end) changeUpTo(old.indexes[x++] ?? 0, fresh.indexes[y++] ?? 0);
  }
  for (const change of diffInSteps(old.lines, fresh.lines)) {
    keepUpTo(change.from);
    x = change.to;
    y = change.newTo;
  }
  keepUpTo(old.lines.length);
  changeUpTo(range.to, range.newTo);
  return changes;
}

/** Yields the changes between two lists, going on each time from the furthest point that a step has reached. */
function* diffInSteps(before: readonly string[], after: readonly string[]): Generator<Change> {
  let rest: Change | undefined = { from: 0, to: before.length, newFrom: 0, newTo: after.length };
  for (let step = 0; rest && rest.from < rest.to && rest.newFrom < rest.newTo; step++) {
    const found = shortestEdit(before, after, rest, step < LARGE_STEPS ? MAX_EDITS : SMALL_STEP_EDITS);
    yield* found.changes;
    rest = found.rest;
  }
  if (rest) yield rest;
}

/**
 * Finds the fewest changes within `range`. If they take more than `maxEdits` edits, it returns those that get furthest,
 * and the `rest` of the range.
 */
function shortestEdit(
  before: readonly string[],
  after: readonly string[],
  range: Change,
  maxEdits: number,
): { changes: Change[]; rest?: Change } {
  const shift = range.newFrom - range.from;
  // rounds[d][i] is how far into `before` d edits reach when i of them are deletions.
  const rounds: Int32Array[] = [];
  const viaDeletion = (d: number, i: number) => (i > 0 ? (rounds[d - 1]?.[i - 1] ?? 0) + 1 : -1);
  const viaInsertion = (d: number, i: number) => (i < d ? (rounds[d - 1]?.[i] ?? 0) : -1);

  for (let d = 0; d <= maxEdits; d++) {
    const reach = new Int32Array(d + 1);
    rounds.push(reach);
    for (let i = 0; i <= d; i++) {
      let x = d === 0 ? range.from : Math.max(viaDeletion(d, i), viaInsertion(d, i));
      let y = x + shift + d - 2 * i;
      while (x < range.to && y < range.newTo && before[x] === after[y]) {
        x++;
        y++;
      }
      reach[i] = x;
      if (x === range.to && y === range.newTo) return { changes: walkBack(d, i) };
    }
  }
  const ends = [...(rounds.at(-1) ?? [])].map((x, i) => ({ i, x, y: x + shift + maxEdits - 2 * i }));
  // Among ends that are equally far, the best leaves the two lists closest in length.
  const imbalance = ({ x, y }: { x: number; y: number }) => Math.abs(range.to - x - (range.newTo - y));
  const [best] = ends
    .filter(({ x, y }) => x <= range.to && y <= range.newTo)
    .sort((a, b) => b.x + b.y - (a.x + a.y) || imbalance(a) - imbalance(b));
  if (!best) return { changes: [range] };
  return { changes: walkBack(maxEdits, best.i), rest: { ...range, from: best.x, newFrom: best.y } };

  /** Follows the rounds back from the end, and turns the path into changes. */
  function walkBack(edits: number, deletions: number): Change[] {
    const changes: Change[] = [];
    for (let d = edits, i = deletions; d > 0; d--) {
      const deleted = viaDeletion(d, i) > viaInsertion(d, i);
      const to = deleted ? viaDeletion(d, i) : viaInsertion(d, i);
      const newTo = to + shift + d - 2 * i;
      const from = deleted ? to - 1 : to;
      const newFrom = deleted ? newTo : newTo - 1;
      const later = changes.at(-1);
      // An edit that ends where the next one begins is part of the same change.
      if (later?.from === to && later.newFrom === newTo) {
        later.from = from;
        later.newFrom = newFrom;
      } else {
        changes.push({ from, newFrom, to, newTo });
      }
      if (deleted) i--;
    }
    return changes.reverse();
  }
}

/** Counts the lines that were added and removed between two texts. */
export function countChanges(before: string, after: string): LineCounts {
  const counts = { added: 0, removed: 0 };
  for (const { from, to, newFrom, newTo } of diffLines(linesOf(before), linesOf(after))) {
    counts.added += newTo - newFrom;
    counts.removed += to - from;
  }
  return counts;
}

function formatHunk(hunk: Change[], oldLines: string[], newLines: string[], context: number): string[] {
  const prefixed = (sign: string, lines: string[]) => lines.map((line) => sign + line.replace(/\r?\n$/, ""));
  const from = hunk[0]?.from ?? 0;
  const newFrom = hunk[0]?.newFrom ?? 0;
  const leading = Math.min(context, from);
  const body = hunk.flatMap((change, index) => [
    ...prefixed("-", oldLines.slice(change.from, change.to)),
    ...prefixed("+", newLines.slice(change.newFrom, change.newTo)),
    ...prefixed(" ", oldLines.slice(change.to, hunk[index + 1]?.from ?? change.to + context)),
  ]);
  const oldCount = leading + body.filter((row) => row[0] !== "+").length;
  const newCount = leading + body.filter((row) => row[0] !== "-").length;
  const header = `@@ -${from - leading + 1},${oldCount} +${newFrom - leading + 1},${newCount} @@`;
  return [header, ...prefixed(" ", oldLines.slice(from - leading, from)), ...body];
}

/**
 * Returns a unified diff of two texts, without the file header. Each change has `context` unchanged lines around it.
 * `show` turns a whole text into what is printed of it, line for line, as redacting does.
 */
export function formatDiff(before: string, after: string, context = 0, show = (text: string) => text): string {
  const oldLines = linesOf(show(before));
  const newLines = linesOf(show(after));
  const hunks: Change[][] = [];
  for (const change of diffLines(linesOf(before), linesOf(after))) {
    const hunk = hunks.at(-1);
    if (hunk && change.from - (hunk.at(-1)?.to ?? 0) <= 2 * context) hunk.push(change);
    else hunks.push([change]);
  }
  return hunks.flatMap((hunk) => formatHunk(hunk, oldLines, newLines, context)).join("\n");
}

/** One line of a hunk. A removed line has its old number, and any other its new one. */
export type HunkLine = { number: number; change?: "added" | "removed"; text: string };

/** Reads the hunks of a unified diff. */
export function hunksOf(diff: string): HunkLine[][] {
  const hunks: HunkLine[][] = [];
  let oldNumber = 1;
  let newNumber = 1;
  for (const line of diff.split(/\r?\n/)) {
    const header = /^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@/.exec(line);
    const hunk = hunks.at(-1);
    const text = line.slice(1);
    if (header) {
      oldNumber = Number(header[1]);
      newNumber = Number(header[2]);
      hunks.push([]);
    } else if (line[0] === "-") hunk?.push({ number: oldNumber++, change: "removed", text });
    else if (line[0] === "+") hunk?.push({ number: newNumber++, change: "added", text });
    else if (line[0] === " ") {
      hunk?.push({ number: newNumber++, text });
      oldNumber++;
    }
  }
  return hunks;
}

/** How much of an unchanged stretch `abridgeDiff` keeps. */
const KEPT_CHARS = 200;

/** Shortens the start and the end that a removed and an added line have in common. Each keeps its sign. */
function abridgePair(removed: string, added: string): [removed: string, added: string] {
  const shorter = Math.min(removed.length, added.length);
  let start = 1;
  while (start < shorter && removed[start] === added[start]) start++;
  let end = 0;
  while (start + end < shorter && removed.at(-1 - end) === added.at(-1 - end)) end++;
  function abridge(line: string): string {
    const kept = end > KEPT_CHARS ? `${line.slice(0, KEPT_CHARS - end)}…` : line;
    return (start > KEPT_CHARS + 1 ? `${line[0]}…${kept.slice(start - KEPT_CHARS)}` : kept).toWellFormed();
  }
  return [abridge(removed), abridge(added)];
}

/**
 * Shortens a unified diff to at most `maxLength` characters. The unchanged text of long lines goes first, so that a
 * change in a minified file is still there. Only then is the end cut off.
 */
export function abridgeDiff(diff: string, maxLength: number): string {
  if (diff.length <= maxLength) return diff;
  const lines = diff.split("\n").map((line) => (line[0] === " " ? clip(line, KEPT_CHARS) : line));
  const signs = lines.map((line) => line[0] ?? " ").join("");
  for (const { index, 0: run, 1: removals = "" } of signs.matchAll(/(-+)\+*/g)) {
    for (let at = index; at < index + Math.min(removals.length, run.length - removals.length); at++)
      [lines[at], lines[at + removals.length]] = abridgePair(lines[at] ?? "", lines[at + removals.length] ?? "");
  }
  return clip(lines.join("\n"), maxLength);
}
