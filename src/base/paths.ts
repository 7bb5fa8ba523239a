import { lstatSync, readlinkSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute } from "node:path";

/** Where a path leads, and the symbolic links met on the way. `finalLink` is there if the path itself names one. */
export type Resolved = { real: string; links: string[]; finalLink?: string };

export const MAX_LINKS = 40;
const MAX_PATH_LENGTH = 4096;

export const isInside = (folder: string, path: string): boolean =>
  path === folder || path.startsWith(folder === "/" ? folder : `${folder}/`);

export const expandHome = (path: string): string => path.replace(/^~(?=\/|$)/, () => homedir());

function linkTarget(path: string): string | undefined {
  try {
    // Asking first is much cheaper than the error from reading what is no link.
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Follows a path as the kernel would, so `link/..` is the parent of the link's target. Unlike `realpath` it also
 * answers for what does not exist yet, and for dangling links. A loop resolves to "/", which is inside no project.
 */
export function resolvePath(realFolder: string, path: string): Resolved {
  const links: string[] = [];
  const pending = path.split("/").reverse();
  let real = isAbsolute(path) ? "/" : realFolder;
  let finalLink: string | undefined;
  for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
    if (name === "" || name === ".") continue;
    const next = name === ".." ? dirname(real) : `${real === "/" ? "" : real}/${name}`;
    const target = name === ".." || next.length > MAX_PATH_LENGTH ? undefined : linkTarget(next);
    if (target === undefined) {
      real = next;
      continue;
    }
    if (links.push(next) > MAX_LINKS) return { real: "/", links };
    if (pending.every((rest) => rest === "" || rest === ".")) finalLink ??= next;
    if (isAbsolute(target)) real = "/";
    pending.push(...target.split("/").reverse());
  }
  return { real, links, finalLink };
}
