// Takes snapshots: reads the state of every path in a tree, and keeps a copy of each file in the store.

import { Stats } from "node:fs";
import { codeOf, reasonOf } from "../base/errors.ts";
import { createTimeSlicer } from "../base/time-slicer.ts";
import { isSameStamp, isStampReliable, isUnchanged, namesIn, parentsOf, type Stamp, statsAt } from "./disk.ts";
import { ABSENT, type Edit, isSameState, type PathState, readState, tooLarge, unkept } from "./state.ts";
import { isTouchedBy, type Move } from "./step.ts";
import { LIMITS, type Store } from "./store.ts";

/** A path and its stats. If the cache has a state for these very stats, it is the cache's record. */
type ListedPath = { path: string; stats: Stats } | PathRecord;

/** A folder and what is directly in it. */
export type FolderListing = { folder: string; entries: ListedPath[] };

/**
 * Chooses what a snapshot leaves out. It is given the folders at one depth of the tree at a time, from the top, and
 * returns a test that is true for those of their entries to leave out.
 */
export type PathFilter = (listings: FolderListing[]) => Promise<(path: string) => boolean>;

/**
 * What a snapshot found at a path. `isReusable` means that the file is in the store, and the same stamp will mean the
 * same state.
 */
type PathRecord<S = Stats> = { path: string; state: PathState; stats: S; isReusable?: boolean };

/** What an earlier snapshot found, by path. A file whose stamp is unchanged need not be read again. */
export type SnapshotCache = Map<string, PathRecord<Stamp>>;

/** The state of some trees at one moment. */
export type Snapshot = {
  found: Map<string, PathRecord>;
  /** The paths that the filter left out. Nothing more is known of these, or of what is in them. */
  leftOut: Map<string, Stats>;
  /** Folders that could not be listed, or lay past `maxEntries`. */
  unlisted: Set<string>;
  /** Whether the trees held more than `maxEntries`. */
  isCutShort: boolean;
  /** How many files had to be read because they were not in the cache. */
  reads: number;
};

type SnapshotOptions = {
  /** The files and folders to start from. */
  tops: string[];
  maxEntries: number;
  filter?: PathFilter;
  /** Whether to look into a folder. By default it looks into all. */
  enters?: (folder: string) => boolean;
  cache?: SnapshotCache;
  /**
   * The snapshot that this one will be compared with. What it covered or left out stays so, whatever the filter says
   * now.
   */
  earlier?: Snapshot;
};

/** The filter for a snapshot that covers only its starting paths, and those that the earlier snapshot covered. */
export const ONLY_KNOWN_PATHS: PathFilter = async () => () => true;

/** Returns a snapshot that covers nothing. */
export const emptySnapshot = (): Snapshot => ({
  found: new Map(),
  leftOut: new Map(),
  unlisted: new Set(),
  isCutShort: false,
  reads: 0,
});

/** A record that was loaded from disk has only a stamp. */
const hasAllStats = (record: PathRecord<Stamp>): record is PathRecord => record.stats instanceof Stats;

/** Takes a snapshot, within `LIMITS`. What is past them, or cannot be read, is recorded as "unkept". */
export async function takeSnapshot(store: Store, options: SnapshotOptions): Promise<Snapshot> {
  const { tops, maxEntries, filter, enters = () => true, cache, earlier } = options;
  const snapshot = emptySnapshot();
  const slicer = createTimeSlicer();
  const bytesLeft = { small: LIMITS.snapshotBytes, large: LIMITS.snapshotBytes };
  let listed = 0;

  /** Returns the cache's record of a file that has not changed. Snapshots share it, which halves their memory. */
  function cachedRecordOf(path: string, stats: Stats): PathRecord | undefined {
    const cached = cache?.get(path);
    if (!cached?.isReusable || !isSameStamp(cached.stats, stats)) return undefined;
    return hasAllStats(cached) ? cached : { path: cached.path, stats, state: cached.state, isReusable: true };
  }

  async function statAll(paths: string[]): Promise<ListedPath[]> {
    const entries = [];
    for (const path of paths) {
      if (slicer.isDue()) await slicer.yieldIfDue();
      const stats = statsAt(path);
      if (stats) entries.push(cachedRecordOf(path, stats) ?? { path, stats });
    }
    return entries;
  }

  function recordOf(entry: ListedPath): PathRecord {
    const { path, stats } = entry;
    if (!stats.isFile()) return { path, stats, state: readState(path, stats, store.put) };
    const tier = stats.size > LIMITS.smallFileBytes ? "large" : "small";
    if ("state" in entry) {
      // After an action, the whole allowance is for what it changed.
      if (!earlier) bytesLeft[tier] -= stats.size;
      return entry;
    }
    const old = earlier?.found.get(path);
    if (old?.state.kind === "unkept" && isSameStamp(old.stats, stats)) return old;
    if (stats.size > LIMITS.fileBytes) return { path, stats, state: tooLarge(stats) };
    if (stats.size > bytesLeft[tier])
      return { path, stats, state: unkept(stats, "there was too much to keep a copy of it all") };
    bytesLeft[tier] -= stats.size;
    snapshot.reads++;
    const wasReliable = isStampReliable(stats);
    const state = readState(path, stats, store.put);
    // A file that its new mode has made unreadable still has its old content.
    if (state.kind === "unkept" && old?.state.kind === "file" && isUnchanged(old.stats, stats))
      return { path, stats, state: { ...old.state, mode: stats.mode & 0o7777 } };
    return { path, stats, state, isReusable: wasReliable && state.kind === "file" };
  }

  /** Lists a folder. If it cannot or must not be listed, this records why and returns nothing. */
  async function list({ path: folder, stats }: ListedPath): Promise<FolderListing | undefined> {
    try {
      const old = earlier?.found.get(folder)?.state;
      if (old?.kind === "unkept" && earlier?.unlisted.has(folder)) throw new Error(old.reason);
      // What is in a folder that has just become readable is not new.
      if (earlier?.unlisted.has(folder)) return void snapshot.unlisted.add(folder);
      if (listed > maxEntries) {
        snapshot.isCutShort = true;
        // A folder that the earlier snapshot covered is listed even past the limit.
        if (!old) throw new Error("there were too many files to look at them all");
      }
      const entries = await statAll(namesIn(folder).map((name) => `${folder}/${name}`));
      listed += entries.length;
      return { folder, entries };
    } catch (error) {
      snapshot.unlisted.add(folder);
      // A folder that its mode has closed is still a folder, and that mode can be taken back.
      if (codeOf(error) !== "EACCES")
        snapshot.found.set(folder, { path: folder, stats, state: unkept(stats, reasonOf(error)) });
      return undefined;
    }
  }

  let level = await statAll(tops);
  while (level.length > 0) {
    const listings: FolderListing[] = [];
    for (const entry of level) {
      if (slicer.isDue()) await slicer.yieldIfDue();
      snapshot.found.set(entry.path, recordOf(entry));
      const listing = entry.stats.isDirectory() && enters(entry.path) ? await list(entry) : undefined;
      if (listing) listings.push(listing);
    }
    const isUnwanted = await filter?.(listings);
    level = [];
    for (const entry of listings.flatMap(({ entries }) => entries)) {
      const { path } = entry;
      const isLeftOut = earlier?.leftOut.has(path) || (isUnwanted?.(path) && !earlier?.found.has(path));
      if (isLeftOut) snapshot.leftOut.set(path, entry.stats);
      else level.push(entry);
    }
  }
  return snapshot;
}

/**
 * Returns what changed between two snapshots. A path in a folder that could not be listed does not count as deleted. A
 * path at either end of one of the `moves` is listed even if its state is the same, as it may be another file now.
 */
export function editsBetween(earlier: Snapshot, later: Snapshot, moves: readonly Move[]): Edit[] {
  const edits = [];
  for (const [path, { state: after }] of later.found) {
    const before = earlier.found.get(path)?.state ?? ABSENT;
    if (!isSameState(before, after) || (moves.length > 0 && isTouchedBy(moves, path)))
      edits.push({ path, before, after });
  }
  for (const [path, { state: before }] of earlier.found) {
    if (later.found.has(path)) continue;
    const isHidden = parentsOf(path).some((parent) => later.unlisted.has(parent) && !earlier.unlisted.has(parent));
    if (!isHidden || isTouchedBy(moves, path)) edits.push({ path, before, after: ABSENT });
  }
  return edits;
}
