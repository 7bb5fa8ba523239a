// Opens the git worktree for `--worktree NAME`: the folder `.worktrees/NAME`, on the branch `flash/NAME`.

import * as fs from "node:fs";
import { readFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { Environment } from "../../base/environment.ts";
import { messageOf, UsageError } from "../../base/errors.ts";
import { lstatIfExists, writeAtomically } from "../../base/files.ts";
import { isRunning } from "../../base/lock.ts";
import { once } from "../../base/once.ts";
import { isInside, resolvePath } from "../../base/paths.ts";
import { escapeControls, escapeInvisible } from "../../base/text.ts";
import {
  checkWorktreesFolder,
  createGit,
  createInspectingGit,
  excludeWorktreesFolder,
  findRepository,
  type Git,
  hasUncommittedChanges,
  withRepositoryLock,
} from "../../system/worktree/git.ts";
import { closeWorktree, currentBranch, STATE_FILE, type WorktreeInfo } from "./close.ts";

/** An open worktree. The text in `notice` and from `close` is safe to print on a terminal. */
export type Worktree = {
  /** The folder to work in: the worktree's counterpart of the folder that it was opened from. */
  folder: string;
  /** Tells the user where the work will happen. */
  notice: string;
  /** Removes the worktree if it has no changes, and says what was done. It never rejects, and may be called again. */
  close(): Promise<string>;
};

const VALID_NAME = /^(?!.*\.\.|.*\.$|.*\.lock$)\w[\w.-]{0,63}$/;

async function createWorktree(git: Git, path: string, branch: string, baseCommit: string): Promise<void> {
  checkWorktreesFolder(dirname(path));
  if (await git(["branch", "--list", branch]))
    throw new UsageError(
      `The branch ${branch} exists, but flash has no worktree for it. Choose another name, or rename the branch. If you deleted its folder, first run git worktree prune.`,
    );
  // The reflog is how commits are found after HEAD has left them.
  await git(["-c", "core.logAllRefUpdates=true", "worktree", "add", "--quiet", "-b", branch, path, baseCommit]);
}

/** Records that this process is using the worktree. `newBaseCommit` is given if the worktree has just been made. */
async function claimWorktree(
  env: Environment,
  path: string,
  commonGitFolder: string,
  newBaseCommit: string | undefined,
): Promise<{ gitFolder: string; baseCommit: string }> {
  const gitFolder = await createGit({ cwd: path, env })(["rev-parse", "--absolute-git-dir"]).catch(() => "");
  const isWorktree = dirname(gitFolder) === join(commonGitFolder, "worktrees") && lstatIfExists(join(path, ".git"));
  const state = isWorktree ? await readFile(join(gitFolder, STATE_FILE), "utf8").catch(() => "") : "";
  const [, baseCommit = newBaseCommit, pid] = /^([\da-f]{40,64})(?: (\d+))?$/.exec(state) ?? [];
  if (!baseCommit)
    throw new UsageError(
      `${path} exists, but is not a worktree that flash made. Choose another name, or move it away.`,
    );
  if (pid && isRunning(Number(pid)))
    throw new UsageError(`Another flash (process ${pid}) is using ${path}. Choose another name, or end that one.`);
  writeAtomically(join(gitFolder, STATE_FILE), `${baseCommit} ${process.pid}`);
  return { gitFolder, baseCommit };
}

async function openingNotice(worktree: WorktreeInfo, isNew: boolean): Promise<string> {
  const { env, path, mergeTarget } = worktree;
  const branch = await currentBranch(worktree);
  const position = branch ? `the branch ${branch}` : "a detached HEAD";
  const sentences = [`${isNew ? "Working in" : "Back in"} ${path}, on ${position}.`];
  if (await hasUncommittedChanges(await createInspectingGit({ cwd: mergeTarget, env })))
    sentences.push(`The uncommitted changes in ${mergeTarget} are not in it.`);
  return escapeInvisible(sentences.join(" "));
}

/**
 * Opens the worktree called `name` in the repository that `cwd` is in, and creates it from HEAD if it does not exist.
 * It rejects with a `UsageError` if the name is invalid, belongs to something else, or is in use.
 */
export async function openWorktree(cwd: string, name: string, env: Environment): Promise<Worktree> {
  if (!VALID_NAME.test(name))
    throw new UsageError(
      `Give --worktree a name such as fix-login: up to 64 letters, digits, "_", "-" and single dots.`,
    );
  const { checkout, commonGitFolder, subfolder, head } = await findRepository(cwd, env, "--worktree");
  if (!head) throw new UsageError("--worktree needs a commit to start from. Make the first one with git commit.");
  const mainCheckout = basename(commonGitFolder) === ".git" ? dirname(commonGitFolder) : checkout;
  const path = join(mainCheckout, ".worktrees", name);
  const branch = `flash/${name}`;
  const mergeTarget = checkout === path ? mainCheckout : checkout;

  async function open(head: string): Promise<Worktree> {
    const isNew = !lstatIfExists(path);
    if (isNew) await createWorktree(createGit({ cwd: checkout, env }), path, branch, head);
    const { gitFolder, baseCommit } = await claimWorktree(env, path, commonGitFolder, isNew ? head : undefined);
    const worktree = { env, path, branch, mergeTarget, gitFolder, commonGitFolder, baseCommit };
    excludeWorktreesFolder(commonGitFolder);
    // The subfolder may be one that git does not have, or that it has as a link.
    const { real } = resolvePath(path, subfolder);
    const folder = isInside(path, real) ? real : path;
    fs.mkdirSync(folder, { recursive: true });

    const close = once(() => closeWorktree(worktree).then(escapeControls));
    return { folder, notice: await openingNotice(worktree, isNew), close };
  }

  try {
    return await withRepositoryLock(commonGitFolder, () => open(head));
  } catch (error) {
    if (error instanceof UsageError) throw error;
    throw new UsageError(`Cannot open ${path}. Put this right, or choose another name: ${messageOf(error)}`);
  }
}
