// Works out what a worker's work would change in the checkout, by a three-way merge with what has changed there since the
// worker began. It changes no file.

import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { UsageError } from "../../base/errors.ts";
import { once } from "../../base/once.ts";
import {
  blockedPaths,
  CHANGE_SET_LIMITS,
  type Content,
  isBinary,
  isSameContent,
  type PathChange,
  readContent,
} from "../change-set.ts";
import { runGit, splitAtNul } from "../git.ts";
import type { Workspace } from "../workspace.ts";
import type { Work } from "./lifecycle.ts";
import type { WorkerWorktree } from "./records.ts";
import { GIT_MODES, listFiles, writeTree } from "./snapshot.ts";

/** What a worker did to one file. The paths are the checkout's, and differ only if it renamed the file. */
export type WorkerChange = { from: string; to: string; before?: Content; after?: Content };

/** The changes that bring work in, which must not be made if any path is in conflict. */
export type MergePlan = { changes: PathChange[]; conflicts: string[] };

type Blob = { kind: Content["kind"]; id: string };
type TreeChange = { from: string; to: string; before?: Blob; after?: Blob };

const KINDS = Object.keys(GIT_MODES) as Content["kind"][];

/** Lists how two trees differ, with renames. A submodule counts as nothing. */
async function diffTrees({ git, repository }: WorkerWorktree, before: string, after: string): Promise<TreeChange[]> {
  const fields = splitAtNul(await git(["diff-tree", "-r", "-z", "--find-renames", before, after])).values();
  const nextPath = () => join(repository.checkout, fields.next().value ?? "");
  function blobOf(mode?: string, id = ""): Blob | undefined {
    const kind = KINDS.find((each) => GIT_MODES[each] === mode);
    return kind && { kind, id };
  }
  const changes: TreeChange[] = [];
  for (const header of fields) {
    const [oldMode, newMode, oldId, newId, status = ""] = header.slice(1).split(" ");
    const from = nextPath();
    const to = status.startsWith("R") ? nextPath() : from;
    changes.push({ from, to, before: blobOf(oldMode, oldId), after: blobOf(newMode, newId) });
  }
  return changes.filter((change) => change.before || change.after);
}

/** Returns what a worker changed. Rejects with a `UsageError` if that is more than one set of changes may hold. */
export async function readChanges(worktree: WorkerWorktree, { base, tree }: Work): Promise<WorkerChange[]> {
  const { name, branch, repository, workspace } = worktree;
  const changes = await diffTrees(worktree, base, tree);
  const ids = new Set(changes.flatMap(({ before, after }) => [before?.id ?? [], after?.id ?? []].flat()));
  const output = await runGit(["cat-file", "--batch=%(objectsize)"], {
    cwd: repository.checkout,
    env: workspace.env,
    offline: true,
    input: Buffer.from([...ids].map((id) => `${id}\n`).join("")),
    stopAfterBytes: CHANGE_SET_LIMITS.bytes,
  });
  if (changes.length > CHANGE_SET_LIMITS.files || output.length > CHANGE_SET_LIMITS.bytes)
    throw new UsageError(`${name} changes over 5,000 files or 256 MiB. Use git on the branch ${branch}.`);

  const blobs = new Map<string, Buffer>();
  let at = 0;
  for (const id of ids) {
    const start = output.indexOf("\n", at) + 1;
    const size = Number(output.subarray(at, start).toString());
    if (Number.isNaN(size)) throw new UsageError(`The repository has lost the object ${id}, which ${name} needs.`);
    blobs.set(id, output.subarray(start, start + size));
    at = start + size + 1;
  }
  const contentOf = (blob?: Blob) => blob && { kind: blob.kind, bytes: blobs.get(blob.id) as Buffer };
  return changes.map((change) => ({ ...change, before: contentOf(change.before), after: contentOf(change.after) }));
}

/** Merges the lines of two versions of a text. Returns undefined if they conflict. No merge driver runs. */
async function mergeLines(versions: Record<"ours" | "base" | "theirs", Buffer>, { scratch, env }: Workspace) {
  const cwd = await mkdtemp(join(scratch, "merge-"));
  try {
    for (const [name, bytes] of Object.entries(versions)) await writeFile(join(cwd, name), bytes);
    return await runGit(["merge-file", "--stdout", "ours", "base", "theirs"], { cwd, env }).catch(() => undefined);
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}

/** Merges the checkout's version of a file with the worker's. Returns undefined if they conflict. */
async function mergeContent(
  base: Content,
  ours: Content,
  theirs: Content,
  workspace: Workspace,
): Promise<Content | undefined> {
  if (isSameContent(ours, base)) return theirs;
  if (isSameContent(theirs, base) || isSameContent(theirs, ours)) return ours;
  const all = [base, ours, theirs];
  if (all.some(({ kind }) => kind === "link")) return undefined;
  const kind = theirs.kind === base.kind ? ours.kind : theirs.kind;
  if (ours.bytes.equals(base.bytes) || ours.bytes.equals(theirs.bytes)) return { kind, bytes: theirs.bytes };
  if (theirs.bytes.equals(base.bytes)) return { kind, bytes: ours.bytes };
  if (all.some(({ bytes }) => isBinary(bytes))) return undefined;
  const bytes = await mergeLines({ ours: ours.bytes, base: base.bytes, theirs: theirs.bytes }, workspace);
  return bytes && { kind, bytes };
}

/** Returns the change that creates a file, none if it is there already, or undefined if something else is. */
function creation(path: string, after?: Content, movedFrom?: PathChange): PathChange[] | undefined {
  const existing = readContent(path);
  if (!existing) return [{ path, after, movedFrom }];
  return isSameContent(existing, after) ? [] : undefined;
}

/**
 * Returns what brings in the change to one file, or undefined for a conflict. `path` is where the checkout has that file
 * now. What is in already needs nothing, so a merge that a crash cut short can be finished.
 */
async function mergeFile(
  { from, to, before: base, after: theirs }: WorkerChange,
  path: string,
  workspace: Workspace,
): Promise<PathChange[] | undefined> {
  if (!base) return creation(to, theirs);
  const ours = readContent(path);
  const removal = { path, before: ours };
  if (!ours) return theirs ? undefined : [];
  if (!theirs) return path === from && isSameContent(ours, base) ? [removal] : undefined;

  const after = await mergeContent(base, ours, theirs, workspace);
  if (!after) return undefined;
  if (to === from || to === path) return isSameContent(after, ours) ? [] : [{ path, before: ours, after }];
  return path === from ? creation(to, after, removal)?.concat(removal) : undefined;
}

/** Plans how to bring a worker's work into the checkout. */
export async function planMerge(worktree: WorkerWorktree, work: Work): Promise<MergePlan> {
  const { git, repository, workspace } = worktree;
  const checkoutChanges = once(async () => {
    const tree = await writeTree(git, await listFiles(git, repository.checkout), workspace.scratch);
    return diffTrees(worktree, work.base, tree);
  });
  async function currentPath({ from, to, before }: WorkerChange): Promise<string> {
    if (!before || readContent(from)) return from;
    return readContent(to) ? to : ((await checkoutChanges()).find((change) => change.from === from)?.to ?? from);
  }

  const changes = new Map<string, PathChange>();
  const conflicts: string[] = [];
  for (const change of await readChanges(worktree, work)) {
    const merged = await mergeFile(change, await currentPath(change), workspace);
    if (!merged) conflicts.push(change.from, change.to);
    for (const each of merged ?? []) {
      if (changes.has(each.path)) conflicts.push(each.path);
      changes.set(each.path, each);
    }
  }
  const all = [...changes.values()];
  return { changes: all, conflicts: [...new Set([...conflicts, ...blockedPaths(all)])] };
}
