// Synchronous file operations that are safe on any path: reads never wait on a FIFO or a device, and writes never leave
// half a file.

import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { codeOf } from "./errors.ts";
import { randomHex } from "./ids.ts";

/** Returns the stats of a path without following a final symbolic link, or `undefined` if nothing is there. */
export function lstatIfExists(path: fs.PathLike): fs.Stats | undefined {
  try {
    return fs.lstatSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (codeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** Whether the path is a file that this user may execute. */
export function isExecutable(path: string): boolean {
  try {
    if (!fs.statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
    fs.accessSync(path, fs.constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** Opens a regular file for reading, and throws for anything else, such as a FIFO. The caller must close `fd`. */
export function openRegular(path: string): { fd: number; stats: fs.Stats } {
  const fd = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK | fs.constants.O_NOCTTY);
  const stats = fs.fstatSync(fd);
  if (stats.isFile()) return { fd, stats };
  fs.closeSync(fd);
  throw Object.assign(new Error("not a regular file"), { code: stats.isDirectory() ? "EISDIR" : "ENXIO", path });
}

/** Reads up to `length` bytes from `position` in an open file. The result is shorter at the end of the file. */
export function readAt(fd: number, position: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  return buffer.subarray(0, fs.readSync(fd, buffer, 0, length, position));
}

/** Reads the whole of a regular file. Returns `undefined` if it is larger than `maxBytes`. */
export function readUpTo(path: string, maxBytes: number): Buffer | undefined {
  const { fd, stats } = openRegular(path);
  try {
    return stats.size > maxBytes ? undefined : fs.readFileSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

const temporaryPrefix = (pid: number): string => `.flash-${pid.toString(16).padStart(6, "0")}`;

/**
 * Returns a new name for a temporary file. It holds this process's id, so that a later run can tell whose it was. A
 * merge has thousands of these in one folder, so the rest is long enough never to repeat.
 */
export const temporaryFileName = (): string => `${temporaryPrefix(process.pid)}${randomHex(16)}.tmp`;

/** Whether a name is one that `temporaryFileName` gives in the process `pid`. */
export const isTemporaryFileOf = (pid: number, name: string): boolean =>
  name.startsWith(temporaryPrefix(pid)) && /^\.flash-[\da-f]{12,}\.tmp$/.test(name);

/**
 * Creates or replaces a file so that, after a crash at any moment, it holds either the old bytes or the new ones. A
 * replaced file keeps its mode, unless `mode` is given, and keeps its owner as far as the system allows. `rename`
 * takes the last step. If it throws, the temporary file is removed.
 */
export function writeAtomically(
  path: string,
  data: Buffer | string,
  mode?: number,
  rename: (temporary: string, path: string) => void = fs.renameSync,
): void {
  const replaced = lstatIfExists(path);
  const keptMode = mode ?? (replaced && replaced.mode & 0o7777);
  const temporary = join(dirname(path), temporaryFileName());
  const fd = fs.openSync(temporary, "wx", keptMode === undefined ? 0o666 : 0o600);
  try {
    fs.writeFileSync(fd, data);
    if (replaced) keepOwner(fd, replaced);
    if (keptMode !== undefined) fs.fchmodSync(fd, keptMode);
    fs.fsyncSync(fd);
    rename(temporary, path);
  } catch (error) {
    fs.rmSync(temporary, { force: true });
    throw error;
  } finally {
    fs.closeSync(fd);
  }
}

function keepOwner(fd: number, { uid, gid }: fs.Stats): void {
  for (const user of [uid, -1]) {
    try {
      fs.fchownSync(fd, user, gid);
      return;
    } catch {
      // Only root may give a file away, but a member of the group may still keep that.
    }
  }
}
