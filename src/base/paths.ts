// Resolves and compares file paths. A "real" path is absolute and has no symbolic links in it.

import { lstatSync, readlinkSync, realpathSync } from "node:fs";
import { dirname, isAbsolute } from "node:path";
import { type Environment, userHome } from "./environment.ts";

/** Where a path leads once its symbolic links are followed. */
export type Resolved = {
  /** The absolute path, with no symbolic links in it. */
  real: string;
  /** Each symbolic link that was followed on the way. */
  links: string[];
  /** The link that the path itself names, if it names one. */
  finalLink?: string;
};

/** The most symbolic links that one path may pass through, as on Linux. More than this counts as a loop. */
export const MAX_LINKS = 40;
/** The length of the longest path, as on Linux. */
export const MAX_PATH_LENGTH = 4096;
const IGNORED_BY_HFS = /[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g;

/** Whether `path` is `folder` or lies under it. It compares text only, so both should be real paths. */
export const isInside = (folder: string, path: string): boolean =>
  path === folder || path.startsWith(folder === "/" ? folder : `${folder}/`);

/** Replaces a leading `~` with the home folder of `env`. */
export const expandHome = (path: string, env: Environment): string => path.replace(/^~(?=\/|$)/, () => userHome(env));

/**
 * Returns one form for all the spellings that macOS may take for the same path, to compare paths by. It ignores case
 * and Unicode normalisation. To APFS `ſ` is `s`, and `ẞ` is `ss`.
 */
export const foldPath = (path: string): string =>
  path.replace(IGNORED_BY_HFS, "").normalize("NFD").toLowerCase().toUpperCase().toLowerCase().normalize();

/** Returns the `target` of a link, or else on macOS the spelling that is `stored` on disk. The parent must be real. */
function inspectPath(path: string): { target?: string; stored?: string } {
  try {
    // Asking first is much cheaper than the error from reading what is no link.
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (stats?.isSymbolicLink()) return { target: readlinkSync(path) };
    if (!stats || process.platform !== "darwin") return {};
    const stored = realpathSync.native(path);
    // Only a respelling will do, and never another of the file's hard links.
    return foldPath(stored) === foldPath(path) ? { stored } : {};
  } catch {
    return {};
  }
}

/**
 * Resolves a path from `realFolder` as the kernel would, so `link/..` is the parent of the link's target. Unlike
 * `realpath` it also answers for what does not exist yet, and for dangling links. A loop resolves to "/", which is
 * inside no project. On macOS, what exists is spelled as on disk, so that one file has one real path.
 */
export function resolvePath(realFolder: string, path: string): Resolved {
  const links: string[] = [];
  const pending = path.split("/").reverse();
  let real = isAbsolute(path) ? "/" : realFolder;
  let finalLink: string | undefined;
  for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
    if (name === "" || name === ".") continue;
    const next = name === ".." ? dirname(real) : `${real === "/" ? "" : real}/${name}`;
    const mayBeLink = name !== ".." && next.length <= MAX_PATH_LENGTH;
    const { target, stored = next } = mayBeLink ? inspectPath(next) : {};
    if (target === undefined) {
      real = stored;
      continue;
    }
    links.push(next);
    if (links.length > MAX_LINKS) return { real: "/", links };
    if (pending.every((rest) => rest === "" || rest === ".")) finalLink ??= next;
    if (isAbsolute(target)) real = "/";
    pending.push(...target.split("/").reverse());
  }
  return { real, links, finalLink };
}

/** Returns the real path that an absolute path leads to, whether or not it exists. */
export const realPathOf = (path: string): string => resolvePath("/", path).real;
