// Reads a repository's uncommitted work as one patch that `git apply` takes, with the files that git does not track yet.
// It writes nothing in the repository, and runs no program that the repository's settings name.

import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { join, resolve } from "node:path";
import { ignoreErrors } from "../base/errors.ts";
import { lstatIfExists } from "../base/files.ts";
import { type GitOptions, runGit, splitAtNul, variablesWithoutFilters } from "./git.ts";
import { type GitLocation, readingOptions, uncommittedWork } from "./git-revisions.ts";
import type { Workspace } from "./workspace.ts";

/** What one reading takes in. A file beyond these is named, and its content is left out. */
const UNCOMMITTED_LIMITS = { untrackedFiles: 5000, fileBytes: 4 * 1024 ** 2, patchBytes: 32 * 1024 ** 2 };

const DIFF = [
  ...["diff", "--raw", "-z", "--patch", "--binary", "--find-renames", "--src-prefix=a/", "--dst-prefix=b/"],
  ...["--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules", "-O/dev/null"],
];

/** A line of `git status --short`. `status` is its two letters, and `from` the old name of a renamed file. */
export type StatusEntry = { path: string; status: string; from?: string };

/** A changed file. `status` is git's letter for it. `patch` is its part of the diff, unless it is over a limit. */
export type UncommittedFile = { path: string; from?: string; status: string; patch?: string };

/** The uncommitted work. `hash` changes whenever that work or the commit below it does. */
export type Uncommitted = { files: UncommittedFile[]; hash: string };

async function safeOptions(location: GitLocation): Promise<GitOptions> {
  const options = { ...readingOptions(location), timeoutMs: 60_000 };
  return { ...options, variables: await variablesWithoutFilters(options) };
}

/** Lists what `git status --short -uall` would. */
export async function readStatus(location: GitLocation): Promise<StatusEntry[]> {
  const args = ["status", "--porcelain", "-z", "--untracked-files=all", "--ignore-submodules=dirty"];
  const records = splitAtNul(await runGit(args, await safeOptions(location))).values();
  const entries: StatusEntry[] = [];
  for (const record of records) {
    const status = record.slice(0, 2);
    entries.push({ path: record.slice(3), status, from: /[RC]/.test(status) ? records.next().value : undefined });
  }
  return entries;
}

/** Returns the options for a copy of the index in `folder`, in which `paths` are marked as about to be added. */
async function withNewFiles(paths: string[], folder: string, options: GitOptions): Promise<GitOptions> {
  const located = await runGit(["rev-parse", "--git-path", "index", "--git-path", "objects"], options);
  const [index = "", objects = ""] = located
    .toString()
    .split("\n")
    .map((path) => resolve(options.cwd, path));
  const variables = {
    ...options.variables,
    GIT_INDEX_FILE: join(folder, "index"),
    GIT_OBJECT_DIRECTORY: folder,
    GIT_ALTERNATE_OBJECT_DIRECTORIES: `"${objects.replace(/["\\]/g, "\\$&")}"`,
  };
  // By the index's own time, git tells which files were saved too soon after it to be trusted as unchanged.
  if (fs.existsSync(index)) fs.cpSync(index, variables.GIT_INDEX_FILE, { preserveTimestamps: true });
  const add = ["add", "--intent-to-add", "--force", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul"];
  const input = Buffer.from(paths.join("\0"));
  if (paths.length > 0) await runGit(["--literal-pathspecs", ...add], { ...options, variables, input });
  return { ...options, variables };
}

/** Splits what `git diff --raw -z --patch` printed into files. If it `isCut`, the last patch is not whole. */
export function filesOfDiff(output: string, isCut = false): UncommittedFile[] {
  const [list = ""] = output.split("\0\0", 1);
  const patches: string[] = [];
  let previousHeader = "";
  const sections = output.slice(list.length + 2).split(/(?<=\n)(?=diff --git )/);
  for (const section of sections.filter(Boolean)) {
    const [header = ""] = section.split("\n", 1);
    // A file that became a link has two sections.
    patches.push(header === previousHeader ? patches.pop() + section : section);
    previousHeader = header;
  }
  if (isCut) patches.pop();

  const files: UncommittedFile[] = [];
  const fields = (list ? list.split("\0") : []).values();
  for (const record of fields) {
    const status = / (\D)\d*$/.exec(record)?.[1] ?? "M";
    const from = status === "R" ? fields.next().value : undefined;
    files.push({ status, from, path: fields.next().value ?? "", patch: patches[files.length] });
  }
  // Patches are matched to names by their order, and one under the wrong name could get round a deny rule.
  if (!isCut && files.length !== patches.length) throw new Error("its list and its diff do not agree");
  return files;
}

/** Reads the uncommitted work of the repository at the workspace's root. `context` is the lines around each change. */
export async function readUncommitted(
  workspace: Workspace,
  { context = 3, only }: { context?: number; only?: string[] } = {},
): Promise<Uncommitted> {
  const { root, scratch } = workspace;
  const [options, status, { revisions }] = await Promise.all([
    safeOptions(workspace),
    readStatus(workspace),
    uncommittedWork(workspace),
  ]);
  const hash = createHash("sha256").update(revisions.join());
  const untracked: string[] = [];
  const leftOut: UncommittedFile[] = [];
  const excluded: string[] = [];
  for (const { path, status: letters } of status.filter(({ path }) => !only || only.includes(path))) {
    const stats = ignoreErrors(() => lstatIfExists(join(root, path)));
    const isNew = letters === "??";
    const isLarge = (stats?.size ?? 0) > UNCOMMITTED_LIMITS.fileBytes;
    // A new folder is a repository of its own, and a new file that is not found has a name that is not UTF-8.
    const cannotAdd = !stats || stats.isDirectory() || untracked.length === UNCOMMITTED_LIMITS.untrackedFiles;
    if (isLarge || (isNew && cannotAdd)) {
      leftOut.push({ path, status: isNew ? "A" : "M" });
      hash.update(`\0${path} ${stats?.size} ${stats?.mtimeMs}`);
      if (!isNew) excluded.push(`:(exclude,literal)${path}`);
    } else if (isNew) untracked.push(path);
  }

  const folder = fs.mkdtempSync(join(scratch, "index-"));
  try {
    const pathspecs = [...(only ?? []).map((path) => `:(literal)${path}`), ...excluded];
    const args = ["-c", "diff.suppressBlankEmpty=false", "-c", "diff.autoRefreshIndex=true", ...DIFF];
    const output = await runGit([...args, `--unified=${context}`, ...revisions, "--", ...pathspecs], {
      ...(await withNewFiles(untracked, folder, options)),
      stopAfterBytes: UNCOMMITTED_LIMITS.patchBytes,
    });
    const files = filesOfDiff(output.toString(), output.length > UNCOMMITTED_LIMITS.patchBytes);
    // Unlike the list before them, the patches are the same whether or not a change has been staged.
    return { files: [...files, ...leftOut], hash: hash.update(output.subarray(output.indexOf("\0\0"))).digest("hex") };
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
}
