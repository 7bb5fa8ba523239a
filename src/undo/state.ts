// The state of one path, which is all that undo needs to put it back, and the text that a state is stored as.

import { readlinkSync, type Stats } from "node:fs";
import { reasonOf } from "../base/errors.ts";
import { formatStamp, nameFromBytes, readContent, systemPath } from "./disk.ts";
import { isHash } from "./store.ts";

/** What is at a path at one moment. */
export type PathState =
  | { kind: "absent" }
  | { kind: "folder"; mode: number }
  /** `hash` names the copy of its content in the store. */
  | { kind: "file"; mode: number; hash: string }
  | { kind: "link"; target: string }
  /** Something that cannot be brought back, and why. `stamp` changes when it does. */
  | { kind: "unkept"; stamp: string; reason: string };

/** A change of one path from one state to another. */
export type Edit = { path: string; before: PathState; after: PathState };

/** The state of a path where there is nothing. */
export const ABSENT: PathState = { kind: "absent" };

/** Returns the state of something that undo has no copy of. */
export const unkept = (stats: Stats, reason: string): PathState => ({
  kind: "unkept",
  stamp: formatStamp(stats),
  reason,
});

/** Returns the state of a file that is over the limit on the size of a copy. */
export const tooLarge = (stats: Stats): PathState => unkept(stats, "it is too large to keep a copy of");

/** Returns the hash of a file's content, or undefined if the state is not a file's. */
export const hashOf = (state: PathState): string | undefined => (state.kind === "file" ? state.hash : undefined);

/** Writes a state as it is stored. docs/internals/formats.md gives the format. */
export function formatState(state: PathState): string {
  switch (state.kind) {
    case "absent":
      return "absent";
    case "folder":
      return `folder ${state.mode.toString(8)}`;
    case "file":
      return `file ${state.mode.toString(8)} ${state.hash}`;
    case "link":
      return `link ${state.target}`;
    case "unkept":
      return `unkept ${state.stamp} ${state.reason}`;
  }
}

/** Reads a state that `formatState` wrote. Any other text gives an "unkept" state, which undo never acts on. */
export function parseState(text: string): PathState {
  const [kind, first = "", ...rest] = text.split(" ");
  const second = rest.join(" ");
  const hasMode = /^[0-7]{1,4}$/.test(first);
  if (text === "absent") return ABSENT;
  if (kind === "folder" && hasMode) return { kind, mode: Number.parseInt(first, 8) };
  if (kind === "file" && hasMode && isHash(second)) return { kind, mode: Number.parseInt(first, 8), hash: second };
  if (text.startsWith("link ")) return { kind: "link", target: text.slice("link ".length) };
  if (kind === "unkept" && second) return { kind, stamp: first, reason: second };
  return { kind: "unkept", stamp: "", reason: "its record is damaged" };
}

/** Whether two states are equal, which means that nothing changed between them. */
export const isSameState = (a: PathState, b: PathState): boolean => a === b || formatState(a) === formatState(b);

/**
 * Reads the state of an existing path. `keep` is given a file's bytes and returns their hash. A path that cannot be
 * read is "unkept"; only an error from `keep` is thrown.
 */
export function readState(path: string, stats: Stats, keep: (bytes: Buffer) => string): PathState {
  const mode = stats.mode & 0o7777;
  if (stats.isDirectory()) return { kind: "folder", mode };
  let bytes: Buffer;
  try {
    if (stats.isSymbolicLink())
      return { kind: "link", target: nameFromBytes(readlinkSync(systemPath(path), "buffer")) };
    if (!stats.isFile()) return { kind: "unkept", stamp: String(stats.ino), reason: "it is a special file" };
    bytes = readContent(path, stats.size);
  } catch (error) {
    return unkept(stats, reasonOf(error));
  }
  return { kind: "file", mode, hash: keep(bytes) };
}
