// Makes a worker's worktree from the checkout's files as they are now, reads the work in it, and removes it.

import { constants, existsSync } from "node:fs";
import { copyFile, cp, mkdir, readlink, rename, rm, rmdir, symlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import { UsageError } from "../../base/errors.ts";
import { randomHex } from "../../base/ids.ts";
import { PROJECT_SETTINGS } from "../../config/paths.ts";
import { splitAtNul } from "../git.ts";
import type { Workspace } from "../workspace.ts";
import {
  checkWorktreesFolder,
  createGit,
  excludeWorktreesFolder,
  findRepository,
  type Git,
  withRepositoryLock,
} from "./git.ts";
import {
  listWorktrees,
  lockWorktree,
  RECORD_VERSION,
  removeRecord,
  saveRecord,
  type WorkerWorktree,
  withWorktree,
  workerWorktree,
} from "./records.ts";
import { commitTree, type Listing, listFiles, writeTree } from "./snapshot.ts";

/** A worker's work: the commit that it began with, the tree of its files now, and what that tree cannot hold. */
export type Work = { base: string; tree: string; leftOut: string[] };

const MAX_FILES = 200_000;
const MAX_BYTES = 2 * 1024 ** 3;
/** Work that was brought in can be brought in again, as after an undo, until there is this much newer work. */
const MAX_MERGED_KEPT = 100;
/** Hooks run scripts from these, and the model is told what the others say. So they are copied even if git ignores them. */
const AGENT_FILES = [...PROJECT_SETTINGS, "AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md"];

const gitFolderOf = ({ repository, name }: WorkerWorktree): string =>
  join(repository.commonGitFolder, "worktrees", name);

/** Returns a `Git` for the worktree. It does not go by the `.git` file there, which the worker could have changed. */
function gitIn(worktree: WorkerWorktree): Git {
  const { path, workspace } = worktree;
  const variables = { GIT_DIR: gitFolderOf(worktree), GIT_WORK_TREE: path };
  return createGit({ cwd: path, env: workspace.env, variables, offline: true });
}

/** Returns the folder in a worktree that stands for the project's root. */
export const projectFolderIn = ({ path, repository }: WorkerWorktree): string => join(path, repository.subfolder, ".");

async function listCheckout({ git, repository: { checkout, subfolder } }: WorkerWorktree): Promise<Listing> {
  const listing = await listFiles(git, checkout);
  const bytes = listing.files.values().reduce((sum, { size }) => sum + size, 0);
  if (listing.files.size > MAX_FILES || bytes > MAX_BYTES)
    throw new UsageError(
      "A worktree holds at most 200,000 files and 2 GiB, and this checkout has more. Go without one.",
    );
  if (!listing.files.keys().some((path) => path.startsWith(subfolder)) && subfolder)
    throw new UsageError(`A worktree would be empty, since git sees no file in ${subfolder}. Go without one.`);
  return listing;
}

async function copyFiles(worktree: WorkerWorktree, { files, submodules }: Listing, signal: AbortSignal): Promise<void> {
  const { checkout } = worktree.repository;
  for (const folder of new Set([...files.keys().map(dirname), ...submodules.keys()]))
    await mkdir(join(worktree.path, folder), { recursive: true });
  for (const [path, stats] of files) {
    signal.throwIfAborted();
    const [from, to] = [join(checkout, path), join(worktree.path, path)];
    if (stats.isFile()) await copyFile(from, to, constants.COPYFILE_FICLONE);
    else await symlink(await readlink(from, "buffer"), to);
  }
}

async function copyIgnoredAgentFiles({ git, path, repository }: WorkerWorktree): Promise<void> {
  const wanted = AGENT_FILES.flatMap((name) => [name, repository.subfolder + name]);
  const list = ["--literal-pathspecs", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"];
  // Other agents keep whole worktrees in their folders. git lists those with a final slash.
  for (const file of splitAtNul(await git([...list, ...wanted])).filter((each) => !each.endsWith("/")))
    await cp(join(repository.checkout, file), join(path, file), { verbatimSymlinks: true });
}

async function fillWorktree(worktree: WorkerWorktree, signal: AbortSignal): Promise<void> {
  const { git, path, branch, keepRef, repository, workspace } = worktree;
  const { commonGitFolder, head } = repository;
  await withRepositoryLock(commonGitFolder, async () => excludeWorktreesFolder(commonGitFolder));
  const listing = await listCheckout(worktree);
  const start = head ?? (await commitTree(git, await git(["mktree"]), [], "Start"));
  // git's own checkout would run the repository's filters, and would not give the files as they are.
  const add = ["worktree", "add", "--quiet", "--no-checkout", "-b", branch, path, start];
  await withRepositoryLock(commonGitFolder, () => git(add));
  await copyFiles(worktree, listing, signal);
  await copyIgnoredAgentFiles(worktree);

  const tree = await writeTree(gitIn(worktree), listing, workspace.scratch);
  const isAsCommitted = tree === (await git(["rev-parse", `${start}^{tree}`]));
  const base = isAsCommitted ? start : await commitTree(git, tree, [start], "The checkout's uncommitted changes");
  await git(["update-ref", "--stdin"], {
    input: Buffer.from(`update ${keepRef} ${base}\nupdate refs/heads/${branch} ${base}\n`),
  });
  await gitIn(worktree)(["read-tree", base]);
  saveRecord(worktree, { base });
}

/**
 * Makes a worktree and a branch for a worker. Nobody else can use it until `release` is called. It rejects with a
 * `UsageError` where there can be none.
 */
export async function createWorktree(
  workspace: Workspace,
  task: string,
  signal: AbortSignal,
): Promise<{ worktree: WorkerWorktree; release(): void }> {
  const repository = await findRepository(workspace.root, workspace.env, "A worktree");
  const record = { version: RECORD_VERSION, task, createdAt: Date.now(), written: [] };
  const worktree = workerWorktree(`worker-${randomHex(6)}`, record, repository, workspace);
  checkWorktreesFolder(dirname(worktree.path));
  const isTaken = await worktree.git(["for-each-ref", worktree.keepRef, `refs/heads/${worktree.branch}`]);
  const release = isTaken || existsSync(worktree.path) ? undefined : lockWorktree(worktree);
  if (!release) return createWorktree(workspace, task, signal);
  try {
    saveRecord(worktree);
    await fillWorktree(worktree, signal);
    return { worktree, release };
  } catch (error) {
    await discardWorktree(worktree).finally(release);
    throw error;
  }
}

/** Lists the files in a worktree that are part of the worker's work. */
export const listWorkFiles = (worktree: WorkerWorktree): Promise<Listing> =>
  listFiles(gitIn(worktree), worktree.path, worktree.record.written);

/** Returns a worker's work, committed or not. It changes no ref and no file. Rejects with a `UsageError` if there is none. */
export async function readWork(worktree: WorkerWorktree): Promise<Work> {
  const { git, name, path, branch, keepRef, record, workspace } = worktree;
  const { base } = record;
  if (!base)
    throw new UsageError(`${name} was left half made, and holds no work. /worktrees discard ${name} removes it.`);
  if (record.isMerged || !existsSync(path)) {
    const ref = record.isMerged ? keepRef : `refs/heads/${branch}`;
    const tree = await git(["rev-parse", "--verify", `${ref}^{tree}`]).catch(() => {
      throw new UsageError(`The folder and the branch of ${name} are gone. /worktrees discard ${name} forgets it.`);
    });
    return { base, tree, leftOut: [] };
  }
  // A file that the worker has only told git to ignore is still there, and must not count as deleted.
  const atStart = splitAtNul(await git(["ls-tree", "-r", "-z", "--name-only", base]));
  const listing = await listFiles(gitIn(worktree), path, [...atStart, ...record.written]);
  return { base, tree: await writeTree(gitIn(worktree), listing, workspace.scratch), leftOut: listing.leftOut };
}

const branchTip = async ({ git, branch }: WorkerWorktree): Promise<string | undefined> =>
  (await git(["for-each-ref", "--format=%(objectname)", `refs/heads/${branch}`])) || undefined;

/** Commits a worker's work to its branch. Returns false if there is none: no change, no commit and nothing left out. */
export async function commitWork(worktree: WorkerWorktree, { base, tree, leftOut }: Work): Promise<boolean> {
  const { git, branch, record } = worktree;
  const tip = (await branchTip(worktree)) ?? base;
  if (tree === (await git(["rev-parse", `${tip}^{tree}`])))
    return tip !== base || leftOut.length > 0 || (await gitIn(worktree)(["rev-parse", "HEAD"])) !== base;
  await git(["update-ref", `refs/heads/${branch}`, await commitTree(git, tree, [tip], record.task)]);
  await gitIn(worktree)(["read-tree", "HEAD"]);
  return true;
}

async function removeFolderAndBranch(worktree: WorkerWorktree): Promise<void> {
  const { git, path, branch, repository } = worktree;
  checkWorktreesFolder(dirname(path));
  // `git worktree remove` refuses one that a crash left half made or half removed.
  await rm(path, { recursive: true, force: true });
  await withRepositoryLock(repository.commonGitFolder, async () => {
    // It goes in one step, since git and the sandbox's guards object to one that lacks some of its files.
    const removed = join(repository.commonGitFolder, `flash-removed-${worktree.name}`);
    if (existsSync(gitFolderOf(worktree))) await rename(gitFolderOf(worktree), removed);
    await rm(removed, { recursive: true, force: true });
    // git refuses if the user has checked the branch out, and then it stays.
    await git(["branch", "--delete", "--force", branch]).catch(() => {});
    await rmdir(dirname(path)).catch(() => {});
  });
}

/** Removes a worktree with all of its work. The caller must hold its lock. */
export async function discardWorktree(worktree: WorkerWorktree): Promise<void> {
  // Half of its files must not be taken for work that deletes the other half.
  saveRecord(worktree, { base: undefined, isMerged: undefined });
  await removeFolderAndBranch(worktree);
  await worktree.git(["update-ref", "-d", worktree.keepRef]);
  removeRecord(worktree);
}

/** Removes a worktree whose work is in the checkout, and keeps that work under a ref. The caller must hold its lock. */
export async function retireWorktree(worktree: WorkerWorktree, { base, tree }: Work): Promise<void> {
  const { git, keepRef, record, workspace } = worktree;
  if (!record.isMerged) {
    const parents = new Set([base, (await branchTip(worktree)) ?? base]);
    await git(["update-ref", keepRef, await commitTree(git, tree, [...parents], record.task)]);
    saveRecord(worktree, { isMerged: true });
  }
  await removeFolderAndBranch(worktree);
  const merged = (await listWorktrees(workspace)).filter((each) => each.record.isMerged && each.name !== worktree.name);
  for (const old of merged.slice(MAX_MERGED_KEPT)) await withWorktree(old, () => discardWorktree(old));
}
