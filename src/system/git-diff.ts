// Reads a repository's changes, without running any program that the repository's settings name.

import { join } from "node:path";
import { countChanges, formatDiff } from "../base/diff.ts";
import { ignoreErrors, messageOf, UsageError } from "../base/errors.ts";
import { lstatIfExists, readUpTo } from "../base/files.ts";
import { parseJson } from "../base/json.ts";
import { plural } from "../base/text.ts";
import { decodeText } from "../base/unicode.ts";
import { type GitOptions, runGit, splitAtNul, variablesWithoutFilters } from "./git.ts";
import { type Comparison, type GitLocation, readingOptions } from "./git-revisions.ts";

const MAX_FILES = 300;
const MAX_CHANGED_LINES = 5000;
const MAX_NEW_FILE_BYTES = 100 * 1024;
const MAX_OUTPUT_BYTES = 4 * 1024 * 1024;
const DIFF = [
  "diff",
  "--no-ext-diff",
  "--no-textconv",
  "--no-color",
  "--no-renames",
  "--no-prefix",
  "--ignore-submodules",
  "--relative",
];
/** Hidden files and keys that nobody has added to git are often not meant to leave the machine. */
const MAY_BE_PRIVATE = /(?:^|\/)(?:\.[^/]*|id_[a-z\d]+|[^/]*\.(?:env|pem|key))$/i;

/** A changed file. `diff` is its unified hunks, and is empty if the file is binary or too large, or only its mode changed. */
export type ChangedFile = { path: string; added: number; removed: number; diff: string };

/** The files that differ, and a sentence on each kind that is left out. */
export type GitChanges = { files: ChangedFile[]; notes: string[] };

/** Returns the hunks of each file in git's patch, by path. */
function hunksByPath(patch: string, isCut: boolean): Map<unknown, string> {
  const byPath = new Map<unknown, string>();
  for (const section of `\n${patch.replace(/\n$/, "")}`.split("\ndiff --git ").slice(1, isCut ? -1 : undefined)) {
    // The first line is the path twice, in quotes if it has unusual characters.
    const written = section.slice(0, (section.split("\n", 1)[0] ?? "").length / 2);
    const path = written.startsWith('"') ? parseJson(written) : written;
    const start = section.indexOf("\n@@ ");
    // A file that became a link has two sections.
    if (start >= 0) byPath.set(path, ((byPath.get(path) ?? "") + section.slice(start)).trimStart());
  }
  return byPath;
}

async function withHunks(files: ChangedFile[], revisions: string[], options: GitOptions): Promise<ChangedFile[]> {
  const paths = files.filter(({ added, removed }) => added + removed <= MAX_CHANGED_LINES).map(({ path }) => path);
  if (paths.length === 0) return files;
  const patch = await runGit(["--literal-pathspecs", ...DIFF, ...revisions, "--", ...paths], options);
  const hunks = hunksByPath(patch.toString(), patch.length > MAX_OUTPUT_BYTES);
  return files.map((file) => ({ ...file, diff: hunks.get(file.path) ?? "" }));
}

function untrackedFile(root: string, path: string): ChangedFile {
  const file = join(root, path);
  // A link is not followed, since it may lead out of the project.
  const mayShow = !MAY_BE_PRIVATE.test(path) && ignoreErrors(() => lstatIfExists(file))?.isFile();
  const bytes = mayShow ? ignoreErrors(() => readUpTo(file, MAX_NEW_FILE_BYTES)) : undefined;
  const text = (bytes && decodeText(bytes)) ?? "";
  return { path, ...countChanges("", text), diff: formatDiff("", text) };
}

function fileOfNumstat(line: string): ChangedFile {
  const [, added, removed, path = ""] = /^(\S+)\t(\S+)\t(.*)$/s.exec(line) ?? [];
  // A binary file has dashes for its counts.
  return { path, added: Number(added) || 0, removed: Number(removed) || 0, diff: "" };
}

async function readFiles(
  location: GitLocation,
  { revisions, includesUntracked }: Comparison,
  mayRead: (relativePath: string) => boolean,
): Promise<GitChanges> {
  const limits = { ...readingOptions(location), stopAfterBytes: MAX_OUTPUT_BYTES };
  const options = { ...limits, variables: await variablesWithoutFilters(limits) };
  const list = async (...args: string[]) => splitAtNul(await runGit(args, options));
  const tracked = (await list(...DIFF, "--numstat", "-z", ...revisions, "--")).map(fileOfNumstat);
  const untracked = includesUntracked ? await list("ls-files", "-z", "--others", "--exclude-standard") : [];

  let accepted = 0;
  const leftOut = { withheld: 0, overLimit: 0 };
  function accepts(path: string): boolean {
    const reason = accepted === MAX_FILES ? "overLimit" : !mayRead(path) && "withheld";
    if (reason) leftOut[reason]++;
    else accepted++;
    return !reason;
  }
  const files = [
    ...(await withHunks(
      tracked.filter(({ path }) => accepts(path)),
      revisions,
      options,
    )),
    ...untracked.filter(accepts).map((path) => untrackedFile(location.root, path)),
  ];
  const notes = [
    leftOut.withheld > 0 && `Left out by a permission rule: ${plural(leftOut.withheld, "file")}.`,
    leftOut.overLimit > 0 && `Left out after the first ${MAX_FILES}: ${plural(leftOut.overLimit, "file")}.`,
  ];
  return { files, notes: notes.filter((note) => note !== false) };
}

/** Returns a comparison's changes below `root`, in the first 300 files that `mayRead` accepts. Throws a `UsageError` if git fails. */
export const readChanges: typeof readFiles = (...args) =>
  readFiles(...args).catch((error) => {
    throw new UsageError(`git could not give the changes: ${messageOf(error)}`);
  });
