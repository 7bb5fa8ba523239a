// A project as a git repository, for a front end that shows its uncommitted work. What the rules keep from being read
// is left out, and keys are hidden.

import { existsSync } from "node:fs";
import { basename, isAbsolute, join } from "node:path";
import { readableUnder } from "../agent/team/review-diff.ts";
import type { Environment } from "../base/environment.ts";
import { messageOf, UsageError } from "../base/errors.ts";
import { realPathOf } from "../base/paths.ts";
import { clip } from "../base/text.ts";
import { createPolicy } from "../policy/policy.ts";
import { runGit } from "../system/git.ts";
import { readingOptions } from "../system/git-revisions.ts";
import { readStatus, readUncommitted, type StatusEntry, type UncommittedFile } from "../system/git-uncommitted.ts";
import { realFolder } from "../system/workspace.ts";
import { startingProfile } from "./choices.ts";
import { projectRules } from "./project-rules.ts";
import type { ProjectResources } from "./resources.ts";

export { readStatus, type StatusEntry };

/** A repository. `path` is the real path of its top. It has no `branch` when its HEAD is detached. */
export type Repository = { path: string; name: string; branch?: string };

/** A file with uncommitted changes. If it has no `patch`, `omitted` says why. */
export type ChangedFile = UncommittedFile & { omitted?: "denied" | "over_limit" | "repository" };

/** The uncommitted work, and the hash by which `apply_diff` can tell that it has changed. */
export type Changes = { files: ChangedFile[]; baselineHash: string };

/** Returns the repository whose top is at an absolute path. Throws a `UsageError` if there is none. */
export async function findRepository(given: string, env: Environment): Promise<Repository> {
  if (!isAbsolute(given) || given.includes("\0")) throw new UsageError("Give the repository's absolute path.");
  const path = realFolder(given, clip(given, 200));
  if (!existsSync(join(path, ".git"))) throw new UsageError(`${path} has no .git. Give the top of a git repository.`);
  const options = { ...readingOptions({ root: path, env }), successCodes: [0, 1] };
  const ask = async (...args: string[]) => (await runGit(args, options)).toString().replace(/\n$/, "");
  const [top, branch] = await Promise.all([
    ask("rev-parse", "--show-toplevel"),
    ask("symbolic-ref", "--quiet", "--short", "HEAD"),
  ]).catch((error) => {
    throw new UsageError(`git cannot use ${path}: ${messageOf(error)}`);
  });
  // With a broken .git, or with core.worktree, git would work on the files of another folder.
  if (realPathOf(top) !== path) throw new UsageError(`git does not take ${path} for the top of a repository.`);
  return { path, name: basename(path), branch: branch || undefined };
}

/** Reads a project's uncommitted work. With `wholeFiles`, it reads only those paths, and their patches hold every line. */
export async function readChanges(project: ProjectResources, wholeFiles?: string[]): Promise<Changes> {
  const { config, redactor } = project;
  // A deny rule that was added since the project opened must hold.
  config.reload();
  const rules = [...(await projectRules(project)), ...((await startingProfile(project))?.rules ?? [])];
  const workspace = project.openWorkspace();
  try {
    const denyRules = rules.filter(({ action }) => action === "deny");
    const mayRead = readableUnder(createPolicy("ask", workspace, denyRules, config.settings()));
    const wanted = wholeFiles && { only: wholeFiles, context: 1_000_000 };
    const { files, hash } = await readUncommitted(workspace, wanted).catch((error) => {
      throw new UsageError(`git could not give the changes: ${messageOf(error)}`);
    });
    const shown = files.map(({ patch, ...file }): ChangedFile => {
      if (!mayRead(file.path) || (file.from && !mayRead(file.from))) return { ...file, omitted: "denied" };
      if (patch) return { ...file, patch: redactor.text(patch) };
      // The only folder that git lists is one that is a repository of its own.
      return { ...file, omitted: file.path.endsWith("/") ? "repository" : "over_limit" };
    });
    return { files: shown, baselineHash: hash };
  } finally {
    project.closeWorkspace(workspace);
  }
}
