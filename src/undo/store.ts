// One project's copies of files, each named by its hash. Any number of processes may use it at once, without a
// lock: a copy appears whole or not at all, and whoever needs one checks that it is still there and sound.

import * as fs from "node:fs";
import { join } from "node:path";
import { ignoreErrors, UsageError } from "../base/errors.ts";
import { lstatIfExists, temporaryFileName } from "../base/files.ts";
import { randomHex } from "../base/ids.ts";
import { type JsonObject, numberOf, objectOf, parseJson, stringOf } from "../base/json.ts";
import { createTimeSlicer } from "../base/time-slicer.ts";
import { configFolder, type ProjectLocation, storageFolderName } from "../config/paths.ts";
import { systemPath } from "./disk.ts";

const VERSION = 1;
const MiB = 1024 * 1024;
const BLOCK = 4096;

/** How much undo keeps and looks at. docs/guides/undo.md says what happens past each limit. */
export const LIMITS = {
  /** The largest file to copy. */
  fileBytes: 32 * MiB,
  /** All of one project's copies. */
  storeBytes: 1024 * MiB,
  /**
   * The copies in one snapshot. Allowed once for small files and once for large ones, so that assets cannot crowd out
   * source.
   */
  snapshotBytes: 256 * MiB,
  /** The largest file that counts as small. */
  smallFileBytes: MiB / 4,
  /** The names in a snapshot around a command. */
  projectEntries: 100_000,
  /** The names in a snapshot around a file tool. */
  treeEntries: 20_000,
  /** The names in a project that is not in git. Past this or `plainBytes`, only what a command names is covered. */
  plainEntries: 5000,
  /** The bytes to copy in a project that is not in git. */
  plainBytes: 128 * MiB,
  /** The ignored names to copy because one command names them. Together they may have `fileBytes`. */
  namedEntries: 1000,
  /** The names in ignored folders that are checked for changes around a command. */
  uncopiedEntries: 2000,
  /** The names in the folders that a step reads that are checked again at an undo. */
  sourceEntries: 200,
  /** The renames of one step that are taken back by renaming. */
  moves: 200,
  /** The files in one part of the saved cache. */
  cachePartEntries: 1000,
  /** How long the backups of an undo or a redo are kept. */
  backupDays: 30,
};

/** A project's undo folder. Its epoch is a random id that changes whenever copies may have been dropped. */
export type Store = {
  folder: string;
  /** The folder of the copies, and of the temporary files of all that the store writes. */
  objects: string;
  /** Replaces a file in the folder in one step. */
  write(path: string, data: Buffer | string): void;
  /** Reads one of the folder's JSON files. One that is missing or damaged reads as an empty object. */
  load(file: string): JsonObject;
  /** Replaces one of the folder's JSON files in one step. */
  save(file: string, data: JsonObject): void;
  /** Whether a newer flash wrote the store. */
  isNewer(): boolean;
  /**
   * Throws a `UsageError` if a newer flash wrote the store. Returns the epoch, which is empty if there is no store yet.
   */
  check(): string;
  /** Does `check`, creates the store if there is none, and returns the epoch. Call this before any write. */
  prepare(): string;
  /** Keeps a copy of a file's content, and returns its hash. */
  put(bytes: Buffer): string;
  /** Does `put`, and also replaces a copy that is damaged. For content that is about to be deleted. */
  repair(bytes: Buffer): string;
  /** Returns a copy, or undefined if it was dropped, is damaged or is over `maxBytes`. */
  get(hash: string, maxBytes?: number): Buffer | undefined;
  /** Makes a copy count as new, however long ago it was made. */
  renew(hash: string): void;
  /** Drops the oldest copies if the store is over its limit. The hashes that are `inUse` go last. */
  trim(inUse: () => ReadonlySet<string | undefined>): Promise<void>;
};

/** Returns the hash that names a copy of these bytes. */
export const hashContent = (bytes: Buffer): string => process.getBuiltinModule("node:crypto").hash("sha256", bytes);

/** Whether text has the form that `hashContent` gives. */
export const isHash = (text: string): boolean => /^[\da-f]{64}$/.test(text);

const blocksOf = (bytes: number): number => Math.ceil(bytes / BLOCK);

/** Opens a project's store. Nothing is created until `prepare`. */
export function openStore({ root, env }: ProjectLocation): Store {
  const folder = join(configFolder(env), "undo", storageFolderName(root));
  const objects = join(folder, "objects");
  // A byte for each block that is in use. Appending is the one way to add to a shared count without a lock.
  const tally = join(folder, "tally");
  let uncountedBlocks = 0;

  function write(path: string, data: Buffer | string): void {
    const temporary = join(objects, temporaryFileName());
    try {
      fs.writeFileSync(temporary, data, { flag: "wx", mode: 0o600 });
      fs.renameSync(temporary, systemPath(path));
    } catch (error) {
      fs.rmSync(temporary, { force: true });
      throw error;
    }
  }

  const read = (path: string): Buffer | undefined => ignoreErrors(() => fs.readFileSync(path));
  const load = (file: string): JsonObject => objectOf(parseJson(String(read(join(folder, file)))));
  const save = (file: string, data: JsonObject): void => write(join(folder, file), JSON.stringify(data));
  const isNewer = (header = load("store.json")): boolean => (numberOf(header.version) ?? 0) > VERSION;

  function check(): string {
    const header = load("store.json");
    if (isNewer(header)) throw new UsageError(`${folder} was written by a newer flash. Upgrade to use it`);
    return stringOf(header.epoch);
  }

  function newEpoch(): string {
    const epoch = randomHex(12);
    fs.mkdirSync(objects, { recursive: true, mode: 0o700 });
    save("store.json", { version: VERSION, epoch });
    return epoch;
  }

  async function dropOldest(inUse: ReadonlySet<string | undefined>): Promise<void> {
    const slicer = createTimeSlicer();
    const copies = [];
    for (const hash of fs.readdirSync(objects)) {
      await slicer.yieldIfDue();
      const stats = lstatIfExists(join(objects, hash));
      if (stats) copies.push({ hash, time: stats.mtimeMs, blocks: blocksOf(stats.size) });
    }
    let used = copies.reduce((sum, { blocks }) => sum + blocks, 0);
    // The epoch changes now in case this is cut short, and again at the end for whoever saved a cache in between.
    newEpoch();
    copies.sort((a, b) => Number(inUse.has(a.hash)) - Number(inUse.has(b.hash)) || a.time - b.time);
    for (const { hash, blocks } of copies) {
      if (used * BLOCK <= LIMITS.storeBytes * 0.75) break;
      await slicer.yieldIfDue();
      fs.rmSync(join(objects, hash), { force: true });
      used -= blocks;
    }
    write(tally, Buffer.alloc(used));
    newEpoch();
  }

  function add(hash: string, bytes: Buffer): string {
    write(join(objects, hash), bytes);
    uncountedBlocks += blocksOf(bytes.length);
    return hash;
  }

  return {
    folder,
    objects,
    write,
    load,
    save,
    isNewer,
    check,
    prepare: () => check() || newEpoch(),

    put(bytes) {
      const hash = hashContent(bytes);
      return lstatIfExists(join(objects, hash))?.size === bytes.length ? hash : add(hash, bytes);
    },

    repair(bytes) {
      const hash = hashContent(bytes);
      return read(join(objects, hash))?.equals(bytes) ? hash : add(hash, bytes);
    },

    get(hash, maxBytes = Infinity) {
      const path = join(objects, hash);
      const bytes = (lstatIfExists(path)?.size ?? 0) <= maxBytes ? read(path) : undefined;
      return bytes && hashContent(bytes) === hash ? bytes : undefined;
    },

    renew(hash) {
      if (lstatIfExists(join(objects, hash))) fs.utimesSync(join(objects, hash), new Date(), new Date());
    },

    async trim(inUse) {
      if (uncountedBlocks === 0) return;
      fs.appendFileSync(tally, Buffer.alloc(uncountedBlocks), { mode: 0o600 });
      uncountedBlocks = 0;
      if (fs.statSync(tally).size * BLOCK > LIMITS.storeBytes) await dropOldest(inUse());
    },
  };
}
