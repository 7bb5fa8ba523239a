// The sandbox on Linux. A mount can only cover what exists, so missing paths and symlinks need more work here.

import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { randomHex, readUpTo, statOf } from "../../base/files.ts";
import { shortHash } from "../../base/hash.ts";
import { isRunning } from "../../base/lock.ts";
import { isInside, resolvePath } from "../../base/paths.ts";
import { cacheFolder } from "../../config/paths.ts";
import type { Plan } from "./plan.ts";

/** `release` must be called afterwards. It returns the paths that had to be put back as they were. */
export type Confinement = { args: string[]; release(): string[] };

const MAX_WATCHED_BYTES = 1024 * 1024;
// git would fail on an empty folder under these names, and could not remove a worktree that had them mounted.
const ONLY_WATCHED = /^(commondir|config\.worktree)$/;

/**
 * Puts an empty folder, which git does not see, where a protected path could otherwise be created. Removing it would
 * lift the protection from every sandbox that is using it, so each signs in, and the last one out removes it.
 */
function holdPlace(path: string): (() => void) | undefined {
  const holders = join(cacheFolder(), "placeholders", shortHash(path));
  if (statOf(path) && !statOf(holders)) return undefined;
  const signature = join(holders, String(process.pid));
  const attempt = (step: () => unknown) => {
    try {
      step();
    } catch {
      // Where we cannot write, neither can the command. A folder that is no longer empty is someone's own.
    }
  };
  attempt(() => fs.mkdirSync(signature, { recursive: true, mode: 0o700 }));
  attempt(() => fs.mkdirSync(path, { recursive: true }));
  return () => {
    attempt(() => fs.rmdirSync(signature));
    if (statOf(holders) && fs.readdirSync(holders).some((pid) => isRunning(Number(pid)))) return;
    attempt(() => fs.rmdirSync(path));
    attempt(() => fs.rmSync(holders, { recursive: true }));
  };
}

function stateOf(path: string): { link?: string; text?: string } | undefined {
  const stats = statOf(path);
  if (stats?.isSymbolicLink()) return { link: fs.readlinkSync(path) };
  return stats && { text: stats.isFile() ? readUpTo(path, MAX_WATCHED_BYTES)?.toString() : undefined };
}

/** For what cannot be mounted over. Returns a function that restores it, and says whether it had to. */
function tripwire(path: string): () => boolean {
  const before = stateOf(path);
  return () => {
    // Its whole folder may go, as when a worktree is removed.
    if (!statOf(dirname(path)) || isDeepStrictEqual(stateOf(path), before)) return false;
    // It may be the user's own doing, so it is moved aside and not deleted.
    if (statOf(path)) fs.renameSync(path, `${path}.blocked-${randomHex(6)}`);
    if (before?.link !== undefined) fs.symlinkSync(before.link, path);
    if (before?.text !== undefined) fs.writeFileSync(path, before.text, { flag: "wx" });
    return true;
  };
}

/** `mountsProc` is false for containers that refuse a new /proc. */
export function bubblewrap(program: string, plan: Plan, mountsProc: boolean): Confinement {
  const isWritable = (path: string) => plan.writable.some((folder) => isInside(folder, path));
  const isOnlyWatched = (path: string) => ONLY_WATCHED.test(basename(path));
  const watched = plan.readOnly.filter(
    (path) => isWritable(path) && (isOnlyWatched(path) || statOf(path)?.isSymbolicLink()),
  );
  const wires = watched.map((path) => ({ path, trips: tripwire(path) }));
  const wanted = plan.readOnly
    .filter((path) => !isOnlyWatched(path))
    .map((path) => resolvePath("/", path).real)
    .filter(isWritable);
  const places = wanted.flatMap((path) => holdPlace(path) ?? []);
  const locked = wanted.filter((path) => statOf(path));

  // A mount point cannot be renamed, so binding each folder above a locked path keeps that path where it is.
  const pinned = new Set(plan.writable);
  for (const path of locked)
    for (let up = dirname(path); isWritable(up) && up !== "/"; up = dirname(up)) pinned.add(up);
  const hide = (path: string) =>
    statOf(path)?.isDirectory() ? ["--tmpfs", path, "--remount-ro", path] : ["--ro-bind", "/dev/null", path];

  // Later mounts win. There is no --new-session: commands have no terminal, and must stay in their process group.
  const args = [
    ...[program, "--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--cap-drop", "ALL"],
    ...["--ro-bind", "/", "/", "--dev", "/dev", ...(mountsProc ? ["--proc", "/proc"] : [])],
    ...[...pinned].sort().flatMap((folder) => ["--bind", folder, folder]),
    ...locked.flatMap((path) => ["--ro-bind", path, path]),
    ...plan.hidden.flatMap(hide),
    "--",
  ];
  return {
    args,
    release() {
      for (const letGo of places) letGo();
      return wires.filter(({ trips }) => trips()).map(({ path }) => path);
    },
  };
}
