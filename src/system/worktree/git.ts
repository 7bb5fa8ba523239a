// The git helpers that the worktrees of sessions and of workers share.

import * as fs from "node:fs";
import { dirname, join } from "node:path";
import type { Environment } from "../../base/environment.ts";
import { messageOf, UsageError } from "../../base/errors.ts";
import { lstatIfExists } from "../../base/files.ts";
import { withLock } from "../../base/lock.ts";
import { findProgram } from "../../base/programs.ts";
import { type GitOptions, runGit, variablesThatBlank } from "../git.ts";

/** Runs git in a fixed folder, and returns its output as text without the last newline. It rejects if git fails. */
export type Git = (args: string[], options?: GitCallOptions) => Promise<string>;

type GitCallOptions = Pick<GitOptions, "variables" | "input"> & {
  /** Longer output is cut at the end of a line, and marked as cut. */
  maxBytes?: number;
};

/** The repository that a folder is in. */
export type Repository = {
  /** The top of the checkout that holds the folder. It may itself be a worktree. */
  checkout: string;
  /** That checkout's own git folder. */
  gitFolder: string;
  /** The `.git` folder that all of the repository's worktrees share. */
  commonGitFolder: string;
  /** The folder, relative to `checkout`. */
  subfolder: string;
  /** Absent until the first commit. */
  head?: string;
};

const EXCLUDE_PATTERN = "/.worktrees/";
// Earlier releases take the lock under this name, so it must not change.
const LOCK_FILE = "flash-lanes.lock";
const LOCK_TIMEOUT_MS = 120_000;

/** The flag that keeps `status` and `diff` from looking inside submodules, which would load their configuration. */
export const SKIP_SUBMODULE_CONTENTS = "--ignore-submodules=dirty";

/** Returns a `Git` that runs every command with these options. */
export function createGit(shared: GitOptions): Git {
  return async (args, { variables, input, maxBytes } = {}) => {
    const allVariables = { ...shared.variables, ...variables };
    const output = await runGit(args, { ...shared, variables: allVariables, input, stopAfterBytes: maxBytes });
    if (maxBytes !== undefined && output.length > maxBytes)
      return `${output.subarray(0, output.lastIndexOf("\n", maxBytes) + 1)}[cut here]`;
    return output.toString().replace(/\n$/, "");
  };
}

/**
 * Returns a `Git` for examining a checkout's files without running the repository's programs. Even `git status` runs
 * clean filters, so those that the repository defines are turned off.
 */
export async function createInspectingGit(shared: GitOptions): Promise<Git> {
  const config = await createGit(shared)(["config", "--list", "--name-only", "--show-scope"]);
  const filters = config.match(/(?<=^(local|worktree)\t)filter\..*\./gm) ?? [];
  const keys = filters.flatMap((filter) => ["clean", "process", "required"].map((key) => filter + key));
  return createGit({ ...shared, variables: { ...shared.variables, ...variablesThatBlank(keys) }, offline: true });
}

/** Says whether a checkout has staged, unstaged or new files. Ignored files do not count. */
export async function hasUncommittedChanges(git: Git): Promise<boolean> {
  return (await git(["status", "--porcelain", "--untracked-files=normal", SKIP_SUBMODULE_CONTENTS])) !== "";
}

/**
 * Runs `action` while no other flash is opening or closing a worktree of this repository. They take turns because git
 * fails when it meets a worktree that is half made.
 */
export async function withRepositoryLock<T>(commonGitFolder: string, action: () => Promise<T>): Promise<T> {
  return await withLock(join(commonGitFolder, LOCK_FILE), action, LOCK_TIMEOUT_MS);
}

/** Finds the repository that `cwd` is in. If there is none, it rejects with a `UsageError` that begins with `what`. */
export async function findRepository(cwd: string, env: Environment, what: string): Promise<Repository> {
  if (!findProgram("git", env.PATH)) throw new UsageError(`${what} needs git. Install it, or go without.`);
  const git = createGit({ cwd, env });
  const revParse = (...args: string[]) => git(["rev-parse", "--path-format=absolute", ...args]);
  const checkout = await revParse("--show-toplevel").catch((error) => {
    throw new UsageError(`${what} needs a git checkout. Start in one, or run git init. (${messageOf(error)})`);
  });
  const [gitFolder, commonGitFolder, subfolder, head] = await Promise.all([
    revParse("--git-dir"),
    revParse("--git-common-dir"),
    revParse("--show-prefix"),
    revParse("--verify", "HEAD").catch(() => undefined),
  ]);
  return { checkout, gitFolder, commonGitFolder, subfolder, head };
}

/** Throws a `UsageError` if something other than a folder, such as a link, is where worktrees are to go. */
export function checkWorktreesFolder(folder: string): void {
  if (lstatIfExists(folder)?.isDirectory() === false)
    throw new UsageError(`${folder} is not a plain folder. Move it away.`);
}

/** Hides `.worktrees` from git, without changing a tracked file. */
export function excludeWorktreesFolder(commonGitFolder: string): void {
  const file = join(commonGitFolder, "info/exclude");
  fs.mkdirSync(dirname(file), { recursive: true });
  const text = lstatIfExists(file) ? fs.readFileSync(file, "utf8") : "";
  if (text.split(/\r?\n/).includes(EXCLUDE_PATTERN)) return;
  const separator = text === "" || text.endsWith("\n") ? "" : "\n";
  fs.appendFileSync(file, `${separator}${EXCLUDE_PATTERN}\n`);
}
