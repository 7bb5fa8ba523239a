// Counts changed lines in texts too large to diff, such as a data file that a command has rewritten. A diff of millions
// of lines would hold up the session for many seconds.

import { countChanges } from "../base/diff.ts";
import type { LineCounts } from "../base/line-counts.ts";

const MAX_DIFFED_LINES = 200_000;
const NEWLINE = 10;

/** Returns a 53-bit hash of each line. Numbers take far less time and memory than as many strings would. */
function lineHashes(text: string): Float64Array {
  let lines = 1;
  for (let i = 0; i < text.length; i++) if (text.charCodeAt(i) === NEWLINE) lines++;
  const hashes = new Float64Array(lines);
  let filled = 0;
  let low = 1;
  let high = 1;
  for (let i = 0; i < text.length; i++) {
    const code = text.charCodeAt(i);
    low = Math.imul(low ^ code, 0x9e3779b1);
    high = Math.imul(high ^ (high >>> 15) ^ code, 0x85ebca6b);
    if (code !== NEWLINE && i < text.length - 1) continue;
    hashes[filled++] = (high >>> 11) * 2 ** 32 + (low >>> 0);
    low = 1;
    high = 1;
  }
  return hashes.subarray(0, filled);
}

/** Counts the numbers that two lists share, in any order. */
function countShared(first: Float64Array, second: Float64Array): number {
  // Sorting is the slow part, so it leaves out the ends that are alike.
  const length = Math.min(first.length, second.length);
  let start = 0;
  let end = 0;
  while (start < length && first[start] === second[start]) start++;
  while (start + end < length && first[first.length - 1 - end] === second[second.length - 1 - end]) end++;
  let shared = start + end;
  if (shared === length) return shared;

  const sortedMiddle = (list: Float64Array) => list.slice(start, list.length - end).sort();
  const b = sortedMiddle(second);
  let next = 0;
  for (const value of sortedMiddle(first)) {
    while ((b[next] ?? Infinity) < value) next++;
    if (b[next] !== value) continue;
    shared++;
    next++;
  }
  return shared;
}

/**
 * Counts added and removed lines as `countChanges` does. Past `MAX_DIFFED_LINES`, lines that only moved are counted only
 * if nothing else changed.
 */
export function countLargeChanges(before: string, after: string): LineCounts {
  const old = lineHashes(before);
  const fresh = lineHashes(after);
  if (Math.max(old.length, fresh.length) <= MAX_DIFFED_LINES) return countChanges(before, after);
  const shared = countShared(old, fresh);
  if (shared < Math.max(old.length, fresh.length))
    return { added: fresh.length - shared, removed: old.length - shared };
  const moved = old.filter((hash, i) => hash !== fresh[i]).length;
  return { added: moved, removed: moved };
}
