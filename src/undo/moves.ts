// Finds what an action renamed, by the files' identities. A renamed folder is taken back by renaming it again, so that
// it keeps all that undo has no copy of: its ignored files, its large ones and its .git.

import type { Stats } from "node:fs";
import { basename, dirname } from "node:path";
import { ignoreErrors } from "../base/errors.ts";
import { isInside } from "../base/paths.ts";
import { isBehindLink, isSameFile, isUnchanged, parentsOf, statsAt } from "./disk.ts";
import type { Snapshot } from "./snapshot.ts";
import { type PathState, readState, tooLarge, unkept } from "./state.ts";
import { isTouchedBy, type Move, overlaps, PARKED, pathAfter } from "./step.ts";
import { LIMITS, type Store } from "./store.ts";

/** A snapshot, with the stats of further paths that were looked at but not copied. */
export type Sighting = { snapshot: Snapshot; uncopied: ReadonlyMap<string, Stats> };

const statsIn = ({ snapshot, uncopied }: Sighting, path: string): Stats | undefined =>
  snapshot.found.get(path)?.stats ?? uncopied.get(path);

/** Returns the paths in `sighting` that hold another file, or none, in `other`. It passes over states of the `skipped` kinds. */
function differing(sighting: Sighting, other: Sighting, skipped: readonly PathState["kind"][]): Map<string, Stats> {
  const paths = new Map<string, Stats>();
  function compare(path: string, stats: Stats): void {
    const otherStats = statsIn(other, path);
    if (!otherStats || !isSameFile(stats, otherStats)) paths.set(path, stats);
  }
  for (const [path, { stats, state }] of sighting.snapshot.found)
    if (!skipped.includes(state.kind)) compare(path, stats);
  for (const [path, stats] of sighting.uncopied) compare(path, stats);
  return paths;
}

/**
 * Puts moves, given from first place to last, into an order in which they can be made one by one. Where none can go
 * first, as in a swap, one goes by way of a spare name. Returns no moves if even that fails.
 */
function inWorkingOrder(wanted: Move[]): Move[] {
  const ordered: Move[] = [];
  let pending = wanted;
  const isReady = (move: Move) =>
    pending.every((other) => !overlaps(move.to, other.from) && (other === move || !isInside(other.to, move.to)));
  while (pending.length > 0) {
    let next = pending.find(isReady);
    if (!next) {
      const stuck = pending.find(({ from }) => !from.endsWith(PARKED));
      if (!stuck) return [];
      const outermost = pending.map(({ to }) => to).filter((to) => isInside(to, stuck.from));
      next = { from: stuck.from, to: (outermost.sort()[0] ?? stuck.from) + PARKED };
    }
    const made = [next];
    ordered.push(next);
    pending = pending
      .map(({ from, to }) => ({ from: pathAfter(made, from), to }))
      .filter(({ from, to }) => from !== to);
  }
  return ordered;
}

/** Returns the moves of folders, and of files that have no copy, between two sightings. Past the limit there are none. */
export function findMoves(earlier: Sighting, later: Sighting): Move[] {
  const departures = differing(earlier, later, ["file", "link"]);
  if (departures.size === 0) return [];
  const arrivals = new Map(Array.from(differing(later, earlier, []), ([path, stats]) => [stats.ino, { path, stats }]));
  const places = new Map<string, string>();
  for (const [path, stats] of departures) {
    const arrival = arrivals.get(stats.ino);
    if (!arrival || !isSameFile(stats, arrival.stats)) continue;
    const hasCopy = (earlier.snapshot.found.get(path)?.state.kind ?? "unkept") !== "unkept";
    if (!stats.isDirectory() && (hasCopy || !isUnchanged(stats, arrival.stats))) continue;
    places.set(path, arrival.path);
    // Of several hard links, only one can be the one that arrived.
    arrivals.delete(stats.ino);
  }
  const moves = Array.from(places, ([from, to]) => ({ from, to })).filter(
    ({ from, to }) => to !== `${places.get(dirname(from))}/${basename(from)}`,
  );
  return moves.length > LIMITS.moves ? [] : inWorkingOrder(moves);
}

/**
 * Changes two snapshots so that both cover the same things among those that moved. Ignore rules and limits go by path,
 * so without this a moved file could seem to be deleted, or new.
 */
export function alignSnapshots(moves: Move[], earlier: Sighting, later: Snapshot, store: Store): void {
  const { found, leftOut, unlisted } = earlier.snapshot;
  const hasMoved = (path: string) => pathAfter(moves, path) !== path;
  const unseen = new Set([...leftOut.keys(), ...unlisted].filter(hasMoved).map((path) => pathAfter(moves, path)));
  for (const [path, stats] of earlier.uncopied) {
    const destination = pathAfter(moves, path);
    if (found.has(path) || destination === `${pathAfter(moves, dirname(path))}/${basename(path)}`) continue;
    found.set(path, { path, stats, state: unkept(stats, "it has no copy") });
    unseen.add(destination);
  }
  for (const path of later.found.keys()) {
    if (isTouchedBy(moves, path) && [path, ...parentsOf(path)].some((at) => unseen.has(at))) later.found.delete(path);
  }

  for (const [path, record] of found) {
    if (!hasMoved(path)) continue;
    const destination = pathAfter(moves, path);
    const seen = later.found.get(destination);
    if (seen && seen.state.kind !== "unkept" && record.state.kind !== "unkept") continue;
    // What is in a folder that can no longer be read counts as unchanged.
    const look = ignoreErrors(() => ({ stats: isBehindLink(destination) ? undefined : statsAt(destination) }));
    const stats = look ? look.stats : record.stats;
    if (!stats) continue;
    const isAsItWas = stats.isDirectory() ? record.state.kind === "unkept" : isUnchanged(record.stats, stats);
    const readAgain = () =>
      stats.isFile() && stats.size > LIMITS.fileBytes ? tooLarge(stats) : readState(destination, stats, store.put);
    const state = isAsItWas && isSameFile(record.stats, stats) ? record.state : readAgain();
    later.found.set(destination, { path: destination, stats, state });
  }
}
