// Shows the disk as it would be after some phases of an undo, so that the next can be checked with nothing changed.

import { basename, dirname } from "node:path";
import { ignoreErrors } from "../base/errors.ts";
import { isInside } from "../base/paths.ts";
import { namesIn, parentsOf, readContent, statsAt } from "./disk.ts";
import { changesOnlyMode, type Phase, type Restore } from "./phases.ts";
import { largeFingerprintOf } from "./sources.ts";
import { ABSENT, hashOf, type PathState, readState, tooLarge } from "./state.ts";
import { type Move, pathAfter } from "./step.ts";
import { hashContent, isHash, LIMITS, type Store } from "./store.ts";

/** The disk, with some phases taken as done. With none, it is the disk as it is. */
export type Preview = {
  /** Takes a further phase as done. */
  assume(phase: Phase): void;
  kindAt(path: string): "absent" | "folder" | "link" | "other";
  /** Whether a folder above the path is a symbolic link. */
  isBehindLink(path: string): boolean;
  /**
   * Reads the state of a restore's path, never through a link. A file that the restore is about to replace is copied,
   * in case its copy was dropped.
   */
  stateAt(restore: Restore): PathState;
  /** Returns the content of the file at a path, unless it is over `maxBytes`. It never reads through a link. */
  bytesAt(path: string, maxBytes: number): Buffer | undefined;
  /** Whether the file at a path has the content that a hash, or a source's fingerprint, stands for. */
  holds(path: string, fingerprint: string): boolean;
  namesIn(folder: string): string[];
  /** Whether two spellings find one file, as they can where case is ignored. */
  isOneFile(a: string, b: string): boolean;
};

type Layer = { restores: Map<string, Restore>; move?: Move };

function readRegular(path: string, maxBytes: number): Buffer | undefined {
  const stats = statsAt(path);
  return stats?.isFile() && stats.size <= maxBytes ? readContent(path, stats.size) : undefined;
}

/** Returns a preview in which nothing is taken as done yet. */
export function createPreview(store: Store): Preview {
  const layers: Layer[] = [];

  /** Returns the state that a phase gives the path, or else where on the real disk its content is now. */
  function lookUp(wanted: string): PathState | string {
    let path = wanted;
    for (const { restores, move } of layers) {
      if (move && isInside(move.to, path)) path = pathAfter([{ from: move.to, to: move.from }], path);
      else if (move && isInside(move.from, path)) return ABSENT;
      if (move) continue;
      const restore = restores.get(path);
      if (restore) return restore.to;
      const above = parentsOf(path).flatMap((parent) => restores.get(parent) ?? []);
      if (above.some(({ from, to }) => from.kind !== "folder" || to.kind !== "folder")) return ABSENT;
    }
    return path;
  }

  function kindAt(path: string): ReturnType<Preview["kindAt"]> {
    const found = lookUp(path);
    if (typeof found !== "string") return found.kind === "file" || found.kind === "unkept" ? "other" : found.kind;
    const stats = statsAt(found);
    if (!stats) return "absent";
    if (stats.isDirectory()) return "folder";
    return stats.isSymbolicLink() ? "link" : "other";
  }

  // It looks from the top down, so as not to pass through the link.
  const isBehindLink = (path: string) => parentsOf(path).findLast((parent) => kindAt(parent) === "link") !== undefined;

  /** Does `lookUp`, but finds nothing behind a link. */
  const lookUpDirect = (path: string) => (isBehindLink(path) ? ABSENT : lookUp(path));

  function inodeAt(path: string): number | undefined {
    const found = lookUp(path);
    return typeof found === "string" ? statsAt(found)?.ino : undefined;
  }

  return {
    assume({ restores, move }) {
      layers.unshift({ restores: new Map(restores.map((restore) => [restore.path, restore])), move });
    },
    kindAt,
    isBehindLink,
    stateAt(restore) {
      const { path, from } = restore;
      const found = lookUpDirect(path);
      if (typeof found !== "string") return found;
      const stats = statsAt(found);
      if (!stats) return ABSENT;
      if (stats.isFile() && stats.size > LIMITS.fileBytes) return tooLarge(stats);
      // A file that cannot be read is taken for unchanged if only its mode is at stake.
      const isUnreadable = stats.isFile() && (stats.mode & 0o400) === 0;
      if (isUnreadable && from.kind === "file" && changesOnlyMode(restore))
        return { ...from, mode: stats.mode & 0o7777 };
      return readState(found, stats, (bytes) => {
        const hash = hashContent(bytes);
        return hash === hashOf(from) ? store.repair(bytes) : hash;
      });
    },
    bytesAt(path, maxBytes) {
      const found = lookUpDirect(path);
      if (typeof found === "string") return readRegular(found, maxBytes);
      return found.kind === "file" ? store.get(found.hash, maxBytes) : undefined;
    },
    holds(path, fingerprint) {
      const found = lookUpDirect(path);
      if (typeof found !== "string") return hashOf(found) === fingerprint;
      const stats = statsAt(found);
      if (!isHash(fingerprint)) return stats !== undefined && largeFingerprintOf(stats) === fingerprint;
      const bytes = readRegular(found, Math.max(LIMITS.fileBytes, LIMITS.smallFileBytes));
      return bytes !== undefined && hashContent(bytes) === fingerprint;
    },
    namesIn(folder) {
      const names = new Set<string>();
      let path = folder;
      for (const { restores, move } of layers) {
        const written = move ? [move.to] : [...restores.keys()];
        for (const child of written) if (dirname(child) === path) names.add(basename(child));
        if (move) path = pathAfter([{ from: move.to, to: move.from }], path);
      }
      // On the real disk, the way to a folder that a phase makes may be a loop of links.
      if (ignoreErrors(() => statsAt(path))?.isDirectory()) for (const name of namesIn(path)) names.add(name);
      return layers.length === 0 ? [...names] : [...names].filter((name) => kindAt(`${folder}/${name}`) !== "absent");
    },
    isOneFile: (a, b) => inodeAt(a) !== undefined && inodeAt(a) === inodeAt(b),
  };
}
