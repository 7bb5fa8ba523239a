// Stores the files of a checkout or worktree as a git tree, byte for byte. No filter runs and no line ending is converted,
// and no index of the user's is written.

import { readdirSync, rmSync, type Stats } from "node:fs";
import { dirname, join } from "node:path";
import { lstatIfExists, temporaryFileName } from "../../base/files.ts";
import { isInside, realPathOf } from "../../base/paths.ts";
import { type Content, kindOf } from "../change-set.ts";
import { splitAtNul } from "../git.ts";
import type { Git } from "./git.ts";

/** The files that a snapshot would hold, by their paths from the top. */
export type Listing = {
  /** Regular files and links. */
  files: Map<string, Stats>;
  /** The commit of each submodule. */
  submodules: Map<string, string>;
  /** What no snapshot can hold: nested repositories, the files of submodules, and names that are not UTF-8. */
  leftOut: string[];
};

/** The mode that git gives each kind of content. */
export const GIT_MODES: Record<Content["kind"], string> = { file: "100644", executable: "100755", link: "120000" };
const SUBMODULE_MODE = "160000";

/** Lists the tracked files below `top`, the new ones that are not ignored, and those of `alsoPaths` that exist. */
export async function listFiles(git: Git, top: string, alsoPaths: Iterable<string> = []): Promise<Listing> {
  const [tracked, untracked] = await Promise.all([
    git(["ls-files", "-z", "--stage"]),
    git(["ls-files", "-z", "--others", "--exclude-standard"]),
  ]);
  const listing: Listing = { files: new Map(), submodules: new Map(), leftOut: [] };
  const paths = new Set([...splitAtNul(untracked), ...alsoPaths]);
  for (const entry of splitAtNul(tracked)) {
    const [, mode, id = "", path = ""] = /^(\d+) (\w+) \d\t(.*)$/s.exec(entry) ?? [];
    paths.add(path);
    if (mode === SUBMODULE_MODE) listing.submodules.set(path, id);
  }
  // A tracked folder may have been replaced by a link, and what is behind that is not its content. Nor is what lies
  // outside `top`, which a command could have named in a worker's record or in the index.
  const folders = new Set(paths.values().map((path) => dirname(join(top, path))));
  const realFolders = new Set(
    folders.values().filter((folder) => isInside(top, folder) && realPathOf(folder) === folder),
  );
  for (const path of paths) {
    const absolute = join(top, path);
    const stats = realFolders.has(dirname(absolute)) ? lstatIfExists(absolute) : undefined;
    const isFilledSubmodule = listing.submodules.has(path) && stats?.isDirectory() && readdirSync(absolute).length > 0;
    if (stats?.isFile() || stats?.isSymbolicLink()) listing.files.set(path, stats);
    else if (isFilledSubmodule || path.endsWith("/") || path.includes("\ufffd")) listing.leftOut.push(path);
  }
  return listing;
}

/** Quotes a path as git reads it on a line of its own. */
const quoteForGit = (path: string): string => `"${path.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;

/** Stores the listed files, and returns the id of their tree. `scratch` is a folder for a temporary index. */
export async function writeTree(git: Git, { files, submodules }: Listing, scratch: string): Promise<string> {
  const variables = { GIT_INDEX_FILE: join(scratch, temporaryFileName()) };
  const withInput = (args: string[], records: string[]) =>
    git(args, { variables, input: Buffer.from(records.join("")) });
  const { regular = [], links = [] } = Object.groupBy(files, ([, stats]) => (stats.isFile() ? "regular" : "links"));
  try {
    const pathLines = regular.map(([path]) => `${quoteForGit(path)}\n`);
    const ids = (await withInput(["hash-object", "-w", "--no-filters", "--stdin-paths"], pathLines)).split("\n");
    const entries = [
      ...submodules.entries().map(([path, id]) => `${SUBMODULE_MODE} ${id}\t${path}\0`),
      ...regular.map(([path, stats], i) => `${GIT_MODES[kindOf(stats)]} ${ids[i]}\t${path}\0`),
    ];
    await withInput(["update-index", "-z", "--index-info"], entries);
    // `hash-object` would follow a link.
    const linkPaths = links.map(([path]) => `${path}\0`);
    if (links.length > 0) await withInput(["update-index", "--add", "--replace", "-z", "--stdin"], linkPaths);
    return await git(["write-tree"], { variables });
  } finally {
    rmSync(variables.GIT_INDEX_FILE, { force: true });
  }
}

/** Makes a commit in flash's own name, on no branch, and returns its id. */
export function commitTree(git: Git, tree: string, parents: readonly string[], message: string): Promise<string> {
  const variables = Object.fromEntries(
    ["AUTHOR", "COMMITTER"].flatMap((role) => [
      [`GIT_${role}_NAME`, "flash"],
      [`GIT_${role}_EMAIL`, "flash@localhost"],
    ]),
  );
  const args = ["commit-tree", "--no-gpg-sign", ...parents.flatMap((parent) => ["-p", parent]), tree];
  return git(args, { variables, input: Buffer.from(`${message.replaceAll("\0", "")}\n`) });
}
