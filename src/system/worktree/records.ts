// What flash keeps on disk about each worker's worktree: one small file in the checkout's git folder. It is written before
// the worktree is made and removed after it, so whatever a crash leaves behind can be found.

import { mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { ignoreErrors, UsageError } from "../../base/errors.ts";
import { writeAtomically } from "../../base/files.ts";
import { numberOf, objectOf, parseJson } from "../../base/json.ts";
import { takeLock } from "../../base/lock.ts";
import { boolean, list, number, object, optional, string } from "../../base/schema.ts";
import { clip } from "../../base/text.ts";
import { WORKER_NAME, type Workspace } from "../workspace.ts";
import { createGit, findRepository, type Git, type Repository } from "./git.ts";

/** The stored facts about one worker's worktree. */
export type WorktreeRecord = {
  version: number;
  /** The start of the worker's prompt. */
  task: string;
  createdAt: number;
  /** The commit that holds the files that it began with. Absent while it is half made or half discarded. */
  base?: string;
  /** The paths that the worker wrote with file tools. They are part of its work even if git ignores them. */
  written: string[];
  /** Its work was brought in. From then on only `keepRef` counts, and not the folder or the branch. */
  isMerged?: boolean;
};

/** A worker's worktree, which may have been removed since. */
export type WorkerWorktree = {
  name: string;
  /** The worktree's top folder. */
  path: string;
  branch: string;
  /** The ref that keeps the base commit, and work that was brought in, from git's garbage collection. */
  keepRef: string;
  record: WorktreeRecord;
  repository: Repository;
  /** The workspace of the checkout, and not of the worker. */
  workspace: Workspace;
  /** Runs git in the checkout. */
  git: Git;
};

/** The version of the records that this release writes and reads. */
export const RECORD_VERSION = 1;

const RECORD = object({
  version: number,
  task: string(),
  createdAt: number,
  base: optional(string()),
  written: list(string()),
  isMerged: optional(boolean),
});

const recordsFolder = ({ gitFolder }: Repository): string => join(gitFolder, "flash-workers");
const fileOf = ({ repository, name }: WorkerWorktree, extension: string): string =>
  join(recordsFolder(repository), name + extension);

/** Returns the worktree that has this name and record. It touches nothing. */
export const workerWorktree = (
  name: string,
  record: WorktreeRecord,
  repository: Repository,
  workspace: Workspace,
): WorkerWorktree => ({
  name,
  path: join(repository.checkout, ".worktrees", name),
  branch: `flash/${name}`,
  keepRef: `refs/flash/workers/${name}`,
  record,
  repository,
  workspace,
  git: createGit({ cwd: repository.checkout, env: workspace.env, offline: true }),
});

/** Changes a worktree's record, in memory and on disk. */
export function saveRecord(worktree: WorkerWorktree, change: Partial<WorktreeRecord> = {}): void {
  writeAtomically(fileOf(worktree, ".json"), JSON.stringify(Object.assign(worktree.record, change)));
}

/** Removes a worktree's record. */
export const removeRecord = (worktree: WorkerWorktree): void => rmSync(fileOf(worktree, ".json"), { force: true });

/** Keeps others from using a worktree, until the function that it returns is called. Returns undefined if it is in use. */
export function lockWorktree(worktree: WorkerWorktree): (() => void) | undefined {
  mkdirSync(recordsFolder(worktree.repository), { recursive: true });
  const release = takeLock(fileOf(worktree, ".lock"));
  return typeof release === "function" ? release : undefined;
}

/** Runs `action` while nobody else uses a worktree. Throws a `UsageError` if somebody does. */
export async function withWorktree<T>(worktree: WorkerWorktree, action: () => Promise<T>): Promise<T> {
  const release = lockWorktree(worktree);
  if (!release) throw new UsageError(`${worktree.name} is still in use. Wait until its worker has ended.`);
  return action().finally(release);
}

/** Returns the record in a file, or the end of a sentence on why it cannot be used. */
function readRecord(file: string): WorktreeRecord | string {
  const stored = objectOf(parseJson(ignoreErrors(() => readFileSync(file, "utf8")) ?? ""));
  if ((numberOf(stored.version) ?? 0) > RECORD_VERSION) return "is from a newer flash. Update flash to use it";
  const record = RECORD.read(stored);
  // The base becomes an argument of git.
  return record && /^[\da-f]*$/.test(record.base ?? "") ? record : `has a damaged record, ${file}`;
}

/**
 * Lists the worktrees of a checkout's workers, newest first. `onUnusable` is told of each whose record cannot be used,
 * which is left as it is. Rejects with a `UsageError` outside a repository.
 */
export async function listWorktrees(
  workspace: Workspace,
  onUnusable?: (problem: string) => void,
): Promise<WorkerWorktree[]> {
  const repository = await findRepository(workspace.root, workspace.env, "A worktree");
  const folder = recordsFolder(repository);
  const worktrees = (ignoreErrors(() => readdirSync(folder)) ?? []).flatMap((file) => {
    const name = new RegExp(`^(${WORKER_NAME})\\.json$`).exec(file)?.[1];
    if (!name) return [];
    const record = readRecord(join(folder, file));
    if (typeof record !== "string") return workerWorktree(name, record, repository, workspace);
    onUnusable?.(`${name} ${record}. Any work is still in .worktrees/${name}.`);
    return [];
  });
  return worktrees.sort((a, b) => b.record.createdAt - a.record.createdAt);
}

/** Returns the worktree with this name or branch. Rejects with a `UsageError` that names the others if there is none. */
export async function findWorktree(workspace: Workspace, wanted: string): Promise<WorkerWorktree> {
  const problems: string[] = [];
  const all = await listWorktrees(workspace, (problem) => problems.push(problem));
  const found = all.find(({ name, branch }) => wanted === name || wanted === branch);
  if (found) return found;
  const problem = problems.find((each) => each.startsWith(`${wanted.replace(/^flash\//, "")} `));
  if (problem) throw new UsageError(problem);
  const waiting = all.filter(({ record }) => !record.isMerged).map(({ name, record }) => `${name} (${record.task})`);
  const others = waiting.length > 0 ? ` There are: ${clip(waiting.join(", "), 2000)}.` : "";
  throw new UsageError(`There is no worktree "${clip(wanted, 60)}".${others}`);
}
