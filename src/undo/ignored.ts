// Decides which paths a snapshot of a git project leaves out: those that are ignored and not tracked. system/ignore.ts
// matches the rules. git is asked only for what no .gitignore says: which files are tracked, and where its other lists
// of rules are. The answers are kept until a file that they depend on changes, so most snapshots start no process.
// Nothing here writes to a repository or runs its code.

import { statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { type Environment, userHome } from "../base/environment.ts";
import { ignoreErrors, messageOf } from "../base/errors.ts";
import { randomHex } from "../base/ids.ts";
import { findProgram } from "../base/programs.ts";
import { createTimeSlicer } from "../base/time-slicer.ts";
import type { ProjectLocation } from "../config/paths.ts";
import { runGit } from "../system/git.ts";
import {
  foldersAbove,
  gitignoreIn,
  type IgnoreFile,
  type IgnoreRule,
  isIgnored,
  readIgnoreRules,
  repositoryTopOf,
} from "../system/ignore.ts";
import { formatStamp, isStampReliable, nameFromBytes, systemPath } from "./disk.ts";
import type { FolderListing, PathFilter } from "./snapshot.ts";

/** The rules that apply at some place. If `isInIgnoredFolder`, all that is there is ignored, whatever they say. */
type Scope = { rules: IgnoreRule[]; isInIgnoredFolder: boolean };

/** What is known about a repository, as seen from `folder`: the project's root, or the top of a nested repository. */
type Repository = {
  folder: string;
  /**
   * For each folder, the names in it that are tracked or hold something that is, joined by slashes. A set of paths would
   * take ten times the memory.
   */
  tracked: Map<string, string>;
  ignoreCase: boolean;
  /** What applies in `folder` before its own .gitignore. */
  scope: Scope;
  /** The files that all of this depends on, and their stamps when it was read. */
  sources: string[];
  stamp: string;
};

/** What applies to the entries of one folder. */
type FolderRules = Scope & {
  repository: Repository;
  /** Changes when any rule that applies here may have. */
  stamp: string;
  /**
   * Whether each path that has been matched so far is ignored. A folder's path ends in a slash, as rules tell the two
   * apart.
   */
  verdicts: Map<string, boolean>;
};

const GIT_TIMEOUT_MS = 30_000;
const MAX_IGNORE_FILE_BYTES = 1024 * 1024;

/** Returns text that is the same for two calls only if the file is surely unchanged. */
function stampAt(path: string): string {
  const stats = ignoreErrors(() => statSync(systemPath(path), { throwIfNoEntry: false }));
  if (!stats) return "";
  return isStampReliable(stats) ? formatStamp(stats) : randomHex(12);
}

async function askGit(cwd: string, env: Environment, args: string[]): Promise<string> {
  if (!findProgram("git", env.PATH)) throw new Error("git is not installed");
  try {
    // `git config` exits with 1 if the key is not set.
    return nameFromBytes(
      await runGit(args, { cwd, env, offline: true, successCodes: [0, 1], timeoutMs: GIT_TIMEOUT_MS }),
    );
  } catch (error) {
    throw new Error(`git failed: ${messageOf(error)}`);
  }
}

async function addRules(rules: IgnoreRule[], files: IgnoreFile[], ignoreCase: boolean): Promise<IgnoreRule[]> {
  const slicer = createTimeSlicer();
  const all = [...rules];
  for (const rule of readIgnoreRules(files, { maxBytes: MAX_IGNORE_FILE_BYTES, ignoreCase })) {
    if (slicer.isDue()) await slicer.yieldIfDue();
    all.push(rule);
  }
  return all;
}

/** Returns what applies inside `folder` before its own .gitignore, given what applies in its parent. */
const scopeBelow = ({ rules, isInIgnoredFolder }: Scope, folder: string): Scope => ({
  rules,
  isInIgnoredFolder: isInIgnoredFolder || isIgnored(rules, folder, true),
});

/**
 * Asks git for the top of the repository that `folder` is in, its lists of ignore rules, and the files that configure
 * it.
 */
async function readGitSettings(folder: string, env: Environment) {
  const gitPaths = ["index", "config", "info/exclude"].flatMap((name) => ["--git-path", name]);
  const [layout, excludesFile, ignoreCase] = await Promise.all([
    askGit(folder, env, ["rev-parse", "--is-inside-work-tree", "--show-cdup", ...gitPaths]),
    askGit(folder, env, ["config", "--path", "core.excludesFile"]),
    askGit(folder, env, ["config", "--bool", "core.ignoreCase"]),
  ]);
  const [isInWorkTree, ...paths] = layout.split("\n");
  if (isInWorkTree !== "true") throw new Error("the project is not in a git work tree");
  const [top = "", index = "", config = "", exclude = ""] = paths.map((path) => resolve(folder, path));
  const userFolder = join(env.XDG_CONFIG_HOME || join(userHome(env), ".config"), "git");
  const globalExclude = excludesFile ? resolve(top, excludesFile.slice(0, -1)) : join(userFolder, "ignore");
  return {
    top,
    excludeFiles: [globalExclude, exclude].map((path) => ({ path, folder: top })),
    ignoreCase: ignoreCase === "true\n",
    gitFiles: [index, config, join(userHome(env), ".gitconfig"), join(userFolder, "config")],
  };
}

async function readTracked(folder: string, env: Environment): Promise<Repository["tracked"]> {
  const names = (await askGit(folder, env, ["ls-files", "-z"])).split("\0").filter(Boolean);
  const slicer = createTimeSlicer();
  const byFolder = new Map<string, string[]>();
  function add(path: string): void {
    const parent = dirname(path);
    const siblings = byFolder.get(parent);
    if (siblings) siblings.push(basename(path));
    else byFolder.set(parent, [basename(path)]);
    if (!siblings && parent !== ".") add(parent);
  }
  for (const name of names) {
    if (slicer.isDue()) await slicer.yieldIfDue();
    add(name);
  }
  return new Map(byFolder.entries().map(([parent, names]) => [join(folder, parent), names.join("/")]));
}

async function readRepository(folder: string, env: Environment): Promise<Repository> {
  const { top, excludeFiles, ignoreCase, gitFiles } = await readGitSettings(folder, env);
  const above = foldersAbove(folder, top);
  const sources = [...gitFiles, ...[...excludeFiles, ...above.map(gitignoreIn)].map(({ path }) => path)];
  // The stamp is taken first, so that a change during the reading shows next time.
  const stamp = sources.map(stampAt).join();
  const tracked = await readTracked(folder, env);

  let scope: Scope = { rules: await addRules([], excludeFiles, ignoreCase), isInIgnoredFolder: false };
  for (const [depth, parent] of above.entries()) {
    const rules = await addRules(scope.rules, [gitignoreIn(parent)], ignoreCase);
    scope = scopeBelow({ ...scope, rules }, above[depth + 1] ?? folder);
  }
  return { folder, tracked, ignoreCase, scope, sources, stamp };
}

/** Returns the stand-in for the repository of a project that git does not look after. It has no rules. */
const noRepository = (folder: string): Repository => ({
  folder,
  tracked: new Map(),
  ignoreCase: false,
  scope: { rules: [], isInIgnoredFolder: false },
  sources: [],
  stamp: "no repository",
});

/** Decides what the snapshots of one project leave out. Both functions reject if git is needed, and missing or fails. */
export type IgnoreFilter = {
  /** Call it before each pair of snapshots. Returns whether the project is in a repository that does not ignore it all. */
  begin(): Promise<boolean>;
  /** Leaves out `.git`, and whatever git ignores and does not track. Outside git, only nested repositories have rules. */
  filter: PathFilter;
};

/** Returns the ignore filter for a project. */
export function createIgnoreFilter({ root, env }: ProjectLocation): IgnoreFilter {
  const outsideGit = noRepository(root);
  let usesGit = true;
  const repositories = new Map<string, Repository>();
  const rulesByFolder = new Map<string, FolderRules>();

  async function repositoryAt(folder: string): Promise<Repository> {
    const known = repositories.get(folder);
    if (known && known.stamp === known.sources.map(stampAt).join()) return known;
    const repository = await readRepository(folder, env);
    repositories.set(folder, repository);
    return repository;
  }

  async function rulesFor({ folder, entries }: FolderListing): Promise<FolderRules> {
    const has = (name: string) => entries.some(({ path }) => path === `${folder}/${name}`);
    const parent = rulesByFolder.get(dirname(folder));
    // Where git refuses a nested repository, the rules around it still apply.
    const nested = parent && has(".git") ? await repositoryAt(folder).catch(() => undefined) : undefined;
    const repository = nested ?? parent?.repository ?? (usesGit ? await repositoryAt(root) : outsideGit);
    const inherited = nested ? undefined : parent;
    const hasGitignore = repository !== outsideGit && has(".gitignore");
    const stamp = `${(inherited ?? repository).stamp}/${hasGitignore ? stampAt(`${folder}/.gitignore`) : ""}`;
    const known = rulesByFolder.get(folder);
    if (known?.stamp === stamp && known.repository === repository) return known;

    const scope = inherited ? scopeBelow(inherited, folder) : repository.scope;
    const rules = hasGitignore
      ? await addRules(scope.rules, [gitignoreIn(folder)], repository.ignoreCase)
      : scope.rules;
    const fresh: FolderRules = { ...scope, rules, repository, stamp, verdicts: new Map() };
    rulesByFolder.set(folder, fresh);
    return fresh;
  }

  async function begin(): Promise<boolean> {
    const repository = repositoryTopOf(root) ? await repositoryAt(root) : undefined;
    usesGit = repository !== undefined && !(repository.scope.isInIgnoredFolder && repository.tracked.size === 0);
    return usesGit;
  }

  const filter: PathFilter = async (listings) => {
    const slicer = createTimeSlicer();
    const ignored = new Set<string>();
    for (const listing of listings) {
      const { repository, rules, isInIgnoredFolder, verdicts } = await rulesFor(listing);
      const tracked = new Set(repository.tracked.get(listing.folder)?.split("/"));
      for (const { path, stats } of listing.entries) {
        if (tracked.has(path.slice(listing.folder.length + 1))) continue;
        const isFolder = stats.isDirectory();
        const key = isFolder ? `${path}/` : path;
        let verdict = verdicts.get(key);
        if (verdict === undefined) {
          await slicer.yieldIfDue();
          verdict = isInIgnoredFolder || path.endsWith("/.git") || isIgnored(rules, path, isFolder);
          verdicts.set(key, verdict);
        }
        if (verdict) ignored.add(path);
      }
    }
    return (path) => ignored.has(path);
  };
  return { begin, filter };
}
