// Takes a quick, bounded look at trees: names and stats, but no content.

import type { Stats } from "node:fs";
import { ignoreErrors } from "../base/errors.ts";
import { createTimeSlicer } from "../base/time-slicer.ts";
import { namesIn, statsAt } from "./disk.ts";

/** What a survey saw. A folder comes before what is in it. */
export type Survey = {
  found: Map<string, Stats>;
  /** The folders that it should have looked into, but that were past its limit or could not be read. */
  unlisted: Set<string>;
  /** Whether any was past its limit. */
  isCutShort: boolean;
};

// A folder's own size grows with its names. One of this size has tens of thousands, which are slow even to list.
const MAX_FOLDER_BYTES = 1024 * 1024;

/** Looks at `tops`, and at up to `maxEntries` names under them, nearest first. It enters the folders that `enters` accepts. */
export async function surveyTrees(
  tops: ReadonlyMap<string, Stats>,
  maxEntries: number,
  enters: (folder: string) => boolean,
): Promise<Survey> {
  const survey: Survey = { found: new Map(), unlisted: new Set(), isCutShort: false };
  const slicer = createTimeSlicer();
  const queue = new Set(tops.keys());
  let entriesLeft = maxEntries;
  for (const path of queue) {
    if (slicer.isDue()) await slicer.yieldIfDue();
    const stats = tops.get(path) ?? ignoreErrors(() => statsAt(path));
    if (!stats) continue;
    survey.found.set(path, stats);
    if (!stats.isDirectory() || !enters(path)) continue;
    const mayList = entriesLeft > 0 && stats.size <= MAX_FOLDER_BYTES;
    const names = mayList ? ignoreErrors(() => namesIn(path)) : undefined;
    if (names && names.length <= entriesLeft) {
      for (const name of names) queue.add(`${path}/${name}`);
      entriesLeft -= names.length;
    } else {
      survey.unlisted.add(path);
      survey.isCutShort ||= !mayList || names !== undefined;
      // This bounds the work on folders that turn out not to fit.
      entriesLeft -= Math.floor((names?.length ?? 0) / 10);
    }
  }
  return survey;
}

/** Whether a survey stayed within its limit, and its files of up to `maxFileBytes` add up to at most `maxBytes`. */
export function fitsIn({ found, isCutShort }: Survey, maxBytes: number, maxFileBytes = Infinity): boolean {
  const sizes = found.values().map((stats) => (stats.isFile() && stats.size <= maxFileBytes ? stats.size : 0));
  return !isCutShort && sizes.reduce((sum, size) => sum + size, 0) <= maxBytes;
}
