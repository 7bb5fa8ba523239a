// Keeps the result of a snapshot on disk, which saves a later process from reading the whole project again. A cache
// promises that its files are in the store, so it is valid for only one of the store's epochs. It is saved in parts, to
// take little memory. Each entry is true by itself, so parts that different processes wrote can be mixed.

import { numberOf, objectsOf, stringOf } from "../base/json.ts";
import type { SnapshotCache } from "./snapshot.ts";
import { formatState, parseState } from "./state.ts";
import { LIMITS, type Store } from "./store.ts";

const fileOf = (part: number): string => (part === 0 ? "cache.json" : `cache.${part}.json`);

/** Saves the reusable files of a snapshot, as valid for `epoch`. The last part is the one that is not full. */
export function saveCache(store: Store, epoch: string, cache: SnapshotCache): void {
  const reusable = [...cache.values()].filter(({ isReusable }) => isReusable);
  const partSize = LIMITS.cachePartEntries;
  for (let part = 0; part * partSize <= reusable.length; part++) {
    const files = reusable.slice(part * partSize, (part + 1) * partSize).map(({ path, state, stats }) => {
      const { ino, mode, size, mtimeMs, ctimeMs } = stats;
      return { path, state: formatState(state), stamp: [ino, mode, size, mtimeMs, ctimeMs] };
    });
    store.save(fileOf(part), { epoch, files });
  }
}

/** Loads the saved cache. It is empty if none was saved in `epoch`. */
export function loadCache(store: Store, epoch: string): SnapshotCache {
  const cache: SnapshotCache = new Map();
  for (let part = 0; ; part++) {
    const saved = store.load(fileOf(part));
    const files = objectsOf(saved.epoch === epoch ? saved.files : []);
    for (const file of files) {
      const stamp = Array.isArray(file.stamp) ? file.stamp.map(numberOf) : [];
      const [ino = 0, mode = 0, size = 0, mtimeMs = 0, ctimeMs = 0] = stamp;
      const path = stringOf(file.path);
      const state = parseState(stringOf(file.state));
      cache.set(path, { path, state, stats: { ino, mode, size, mtimeMs, ctimeMs }, isReusable: state.kind === "file" });
    }
    if (files.length < LIMITS.cachePartEntries) return cache;
  }
}
