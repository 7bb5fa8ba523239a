// Records, in flash's cache, what a run would leave behind if it were killed now. A run that ends in order removes its
// records, so those of a dead process tell the next run what to clear. Any failure here only means less tidying.

import { appendFileSync, mkdirSync, readdirSync, readFileSync, readlinkSync, statSync, unlinkSync } from "node:fs";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import type { Environment } from "../base/environment.ts";
import { ignoreErrors } from "../base/errors.ts";
import { shortHash } from "../base/hash.ts";
import { numberOf, objectOf, parseJson } from "../base/json.ts";
import { isRunning } from "../base/lock.ts";
import { list, object, optional, string } from "../base/schema.ts";
import { cacheFolder } from "../config/paths.ts";

/** How to take back the change to one path, whether or not it has been made yet. */
export type Reversal = {
  path: string;
  /** Where the old file is put, if there is one. */
  backup?: string;
  /** The `versionOf` the new file, if there is one. */
  version?: string;
  /** The nearest folder above the path that the change neither makes nor removes. */
  folder: string;
};

/** What a killed run may leave behind, as absolute paths. */
export type Leftovers = {
  /** Its own temporary folders. */
  scratch?: string[];
  /** Folders in which it may have temporary files or locks. */
  folders?: string[];
  /** The temporary names of an undo, which do not hold its pid. */
  staged?: string[];
  /** The sandbox's placeholders. */
  placeholders?: string[];
  /** Protected paths that a sandboxed command could create, and must not. */
  vacant?: string[];
  /** The reversals of a set of changes that is being made, oldest first. */
  unfinished?: Reversal[];
};

/** One record of this process. Its file exists from the first note until `remove`. */
export type RunRecord = {
  file: string;
  /** Adds paths to the record. `unfinished` is replaced. So is `vacant`, since the user may create such a path once a command has ended. */
  note(leftovers: Leftovers): void;
  remove(): void;
};

/** A record whose process has died. */
export type AbandonedRecord = Leftovers & { file: string; pid: number; changedAtMs: number };

/** Each line has this. A record with a later one is left for the flash that can read it. */
const VERSION = 1;

const paths = optional(list(string()));
const REVERSAL = object({ path: string(), backup: optional(string()), version: optional(string()), folder: string() });
const LEFTOVERS = object({
  scratch: paths,
  folders: paths,
  staged: paths,
  placeholders: paths,
  vacant: paths,
  unfinished: optional(list(REVERSAL)),
});

const recordsFolder = (env: Environment): string => join(cacheFolder(env), "runs");

/** Names the place in which this process's pid has meaning. Machines and containers may share a home folder. */
const pidScope = (): string => shortHash(`${hostname()} ${ignoreErrors(() => readlinkSync("/proc/self/ns/pid"))}`);

/** Tells this process from a dead one that had the same pid, as in a restarted container. */
const PROCESS_START = String(Math.round(performance.timeOrigin));

/** Creates an empty record for this process. */
export function createRunRecord(env: Environment): RunRecord {
  // The name need only be unique, so a launch does not load node:crypto for it.
  const name = [pidScope(), process.pid, PROCESS_START, Math.random().toString(36).slice(2)].join("-");
  const file = join(recordsFolder(env), name);
  // One line is appended for each note. Rewriting a file would make ext4 flush it, which takes milliseconds.
  function note(leftovers: Leftovers): void {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    appendFileSync(file, `\n${JSON.stringify({ version: VERSION, ...leftovers })}`, { mode: 0o600 });
  }
  return {
    file,
    note: (leftovers) => ignoreErrors(() => note(leftovers)),
    remove: () => ignoreErrors(() => unlinkSync(file)),
  };
}

function readLeftovers(file: string): Leftovers | undefined {
  const lines = readFileSync(file, "utf8").split("\n").map(parseJson);
  if (lines.some((line) => (numberOf(objectOf(line).version) ?? 0) > VERSION)) return undefined;
  const notes = lines.flatMap((line) => LEFTOVERS.read(line) ?? []);
  const all = (kind: Exclude<keyof Leftovers, "unfinished">) => [...new Set(notes.flatMap((note) => note[kind] ?? []))];
  const vacant = notes.findLast((note) => note.vacant)?.vacant;
  return {
    scratch: all("scratch"),
    folders: all("folders"),
    staged: all("staged"),
    placeholders: all("placeholders"),
    vacant,
    unfinished: notes.findLast((note) => note.unfinished)?.unfinished,
  };
}

/** Returns this user's records whose processes are known to be dead. */
export function findAbandonedRecords(env: Environment): AbandonedRecord[] {
  const folder = recordsFolder(env);
  const ownScope = pidScope();
  function readIfAbandoned(name: string): AbandonedRecord | undefined {
    const [scope, digits, start] = name.split("-");
    const pid = Number(digits);
    const isAlive = pid === process.pid ? start === PROCESS_START : isRunning(pid);
    if (scope !== ownScope || isAlive) return undefined;
    const file = join(folder, name);
    const { uid, mtimeMs } = statSync(file);
    if (uid !== process.getuid?.()) return undefined;
    const leftovers = readLeftovers(file);
    return leftovers && { ...leftovers, file, pid, changedAtMs: mtimeMs };
  }
  const names = ignoreErrors(() => readdirSync(folder)) ?? [];
  return names.flatMap((name) => ignoreErrors(() => readIfAbandoned(name)) ?? []);
}
