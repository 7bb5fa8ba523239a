// Notices what a command does to a repository's branch, commits and stash, which undo leaves as they are. It reads git's
// files itself, since starting git around each command would cost more than the snapshots do.

import { dirname, join, resolve } from "node:path";
import { ignoreErrors } from "../base/errors.ts";
import { readUpTo } from "../base/files.ts";
import { isInside } from "../base/paths.ts";
import { repositoryTopOf } from "../system/ignore.ts";
import { displayPath, type Workspace } from "../system/workspace.ts";
import type { Notes } from "./step.ts";

/** Where a repository stands. `branch` is empty if none is checked out, and `commit` before the first one. */
type GitState = { branch: string; commit: string; stashes: string[] };

const MAX_FILE_BYTES = 16 * 1024 * 1024;

const textAt = (...path: string[]): string =>
  ignoreErrors(() => readUpTo(join(...path), MAX_FILE_BYTES))
    ?.toString()
    .trim() ?? "";

/** Reads the state of the repository whose work tree is `top`. Returns undefined if it has none that can be read. */
function readGitState(top: string): GitState | undefined {
  // In a submodule or a linked worktree, .git is a file that names the real folder.
  const gitFolder = resolve(top, /^gitdir: (.*)/.exec(textAt(top, ".git"))?.[1] ?? ".git");
  const head = textAt(gitFolder, "HEAD");
  if (!head) return undefined;
  const common = resolve(gitFolder, textAt(gitFolder, "commondir"));
  const stashes = textAt(common, "logs/refs/stash").match(/(?<=^[\da-f]+ )[\da-f]+/gm) ?? [];
  const ref = /^ref: (.*)/.exec(head)?.[1];
  if (!ref) return { branch: "", commit: head, stashes };
  const packedCommit = () =>
    textAt(common, "packed-refs")
      .split("\n")
      .find((line) => line.endsWith(` ${ref}`))
      ?.split(" ")[0];
  // Where refs are kept in tables, the list of those changes with any ref.
  const commit = textAt(common, ref) || packedCommit() || textAt(gitFolder, "reftable/tables.list");
  return { branch: ref.replace("refs/heads/", ""), commit, stashes };
}

/** Says what has changed between two states, and so stays as it is after an undo. */
function describeGitChanges(before: GitState, after: GitState): string[] {
  const nameOf = ({ branch, commit }: GitState) => branch || `commit ${commit.slice(0, 7)}`;
  const notes = [];
  if (before.branch !== after.branch)
    notes.push(`the branch stays as it is (a command went from ${nameOf(before)} to ${nameOf(after)})`);
  else if (before.commit !== after.commit) notes.push("the commits stay as they are, and so does the branch");
  if (before.stashes.join() !== after.stashes.join()) notes.push("the stash stays as it is");
  return notes;
}

/**
 * Notes the state of the project's repository, and of those whose .git is among `paths`. The function that it returns
 * says how that has changed. `turnsStashes` gathers the stash entries that the turn makes: undo has the files that went
 * into those. Of any other entry that goes, the files that it was applied to may be all that is left.
 */
export function watchRepositories(
  paths: Iterable<string>,
  workspace: Workspace,
  turnsStashes: Set<string>,
): () => Notes {
  const nested = [...paths].filter((path) => path.endsWith("/.git")).map(dirname);
  const tops = new Set([repositoryTopOf(workspace.root) ?? workspace.root, ...nested]);
  const states = [...tops].map((top) => ({ top, before: readGitState(top) }));
  return () => {
    const notes: Notes = { uncovered: [], losses: [] };
    for (const { top, before } of states) {
      const after = before && readGitState(top);
      if (!before || !after) continue;
      const where = isInside(top, workspace.root) ? "git" : `git in ${displayPath(workspace, top)}`;
      notes.uncovered.push(...describeGitChanges(before, after).map((note) => `${where}: ${note}`));
      const [stashesBefore, stashesAfter] = [new Set(before.stashes), new Set(after.stashes)];
      for (const stash of stashesAfter.difference(stashesBefore)) turnsStashes.add(stash);
      if (!stashesBefore.difference(stashesAfter).isSubsetOf(turnsStashes))
        notes.losses.push({ path: `${top}/.git/refs/stash`, suspects: "all" });
    }
    return notes;
  };
}
