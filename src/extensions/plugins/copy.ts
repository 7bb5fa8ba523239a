// Copies a plugin's files into flash's home, and tells whether a copy has changed since.

import { createHash, hash } from "node:crypto";
import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { chmod, copyFile, mkdir, readdir, realpath, stat, symlink } from "node:fs/promises";
import { join, relative } from "node:path";
import { UsageError } from "../../base/errors.ts";
import { isInside } from "../../base/paths.ts";
import type { Plugin } from "./installed.ts";

const MAX_ENTRIES = 20_000;
const MAX_BYTES = 256 * 1024 * 1024;

/** What a plugin's own programs make in its folder as they run. */
const GENERATED = ["node_modules", "__pycache__", ".venv"];

/** Whether a path in a plugin is among what its own programs make. */
export const isGenerated = (path: string): boolean => path.split("/").some((name) => GENERATED.includes(name));

/**
 * Copies the real folder `from` to the new folder `to`, without git's files. A link within it stays a link, and one to
 * elsewhere in `packageRoot` becomes a copy. Returns the paths that were left out: other links, and special files.
 */
export async function copyPlugin(
  { from, to, packageRoot }: { from: string; to: string; packageRoot: string },
  signal: AbortSignal,
): Promise<string[]> {
  const leftOut: string[] = [];
  let entries = 0;
  let bytes = 0;
  /** Nothing is written until all has been counted, so that a plugin that is too large is refused quickly. */
  const steps: (() => Promise<unknown>)[] = [];

  /** `above` are the real folders that are being copied, which a link must not lead back to. */
  async function plan(path: string, name: string, above: string[]): Promise<unknown> {
    signal.throwIfAborted();
    const real = await realpath(path).catch(() => "");
    const isInPackage = isInside(packageRoot, real) && !relative(packageRoot, real).split("/").includes(".git");
    if (!isInPackage) return leftOut.push(name);
    const stats = await stat(real);
    const target = join(to, name);
    bytes += stats.isFile() ? stats.size : 0;
    if (++entries > MAX_ENTRIES || bytes > MAX_BYTES)
      throw new UsageError("a plugin may have 20,000 files and folders, and 256 MiB.");

    if (real !== path && isInside(from, real))
      return steps.push(() => symlink(relative(join(from, name, ".."), real) || ".", target));
    if (stats.isFile())
      return steps.push(() => copyFile(real, target).then(() => chmod(target, stats.mode & 0o100 ? 0o755 : 0o644)));
    if (!stats.isDirectory() || above.some((folder) => isInside(real, folder))) return leftOut.push(name);
    steps.push(() => mkdir(target));
    for (const child of await readdir(real))
      if (child !== ".git") await plan(join(real, child), join(name, child), [...above, real]);
    return undefined;
  }

  await plan(from, "", []);
  for (const step of steps) {
    signal.throwIfAborted();
    await step();
  }
  return leftOut;
}

/** Lists the files and links below a folder, in order, without what is in the folders named `skipped`. */
function pathsUnder(root: string, skipped: string[], folder = ""): string[] {
  const entries = readdirSync(join(root, folder), { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  return entries.flatMap((entry) => {
    const path = `${folder}/${entry.name}`;
    if (!entry.isDirectory()) return path;
    return skipped.includes(entry.name) ? [] : pathsUnder(root, skipped, path);
  });
}

/** Returns a hash of the names, bytes and modes of a copy's files, and of `more`. */
export function digestOf(root: string, more = "", skipped: string[] = []): string {
  const digest = createHash("sha256").update(more);
  for (const path of pathsUnder(root, skipped)) {
    const stats = lstatSync(root + path);
    const content = stats.isSymbolicLink() ? readlinkSync(root + path) : stats.isFile() && readFileSync(root + path);
    digest.update(JSON.stringify([path, stats.isFile(), stats.mode & 0o100, hash("sha256", content || "")]));
  }
  return digest.digest("hex");
}

/** Returns a hash of the sizes and times of a copy's files, which is much quicker to get than its digest. */
export function stampOf(root: string): string {
  const stamps = pathsUnder(root, GENERATED).map((path) => {
    const { size, ctimeMs } = lstatSync(root + path);
    return [path, size, ctimeMs];
  });
  return hash("sha256", JSON.stringify(stamps));
}

/** Returns the text that trust in a plugin is tied to. It changes with an update, and if its copy is edited. */
export const fingerprintOf = ({ root, digest, stamp }: Plugin): string =>
  stampOf(root) === stamp ? digest : digestOf(root, digest, GENERATED);
