// The tree walk behind grep and find_files. It follows no links, and counts whatever it leaves out.

import { type Dirent, readdirSync } from "node:fs";
import { decodeText } from "../../base/unicode.ts";
import { trackedPathTest } from "../../system/git-index.ts";
import {
  excludeFileIn,
  foldersAbove,
  gitignoreIn,
  type IgnoreFile,
  type IgnoreRule,
  isIgnored,
  readIgnoreRules,
  repositoryTopOf,
} from "../../system/ignore.ts";

/** Where a walk begins, and what it leaves out. */
export type WalkOptions = {
  /** The real path of the folder to walk. */
  start: string;
  /** The real path of the project's root. */
  root: string;
  /** Whether to leave out ignored files, dependencies and build output, unless git tracks them. */
  skipsIgnored: boolean;
  /** A file name that was asked for outright, and so is found even where it is ignored. */
  keptName: string | undefined;
  /** How many files, or folders, end the walk. It is 200,000 if absent. */
  maxFiles?: number;
};

/** How much a walk has left out, by reason. */
export type SkipCounts = {
  ignored: number;
  /** The first few ignored folders: those that only their name marks as build output, and the others. */
  outputFolders: string[];
  ignoredFolders: string[];
  /** The real paths of the first few ignored files. */
  ignoredFiles: string[];
  unreadable: number;
  /** Symbolic links and special files. */
  links: number;
  /** The real paths of the first few of those. */
  linkPaths: string[];
  /** Ignore files that were too large to apply. */
  oversizedIgnoreFiles: number;
  /** The limit on files or folders, if the walk ended there. Otherwise 0. */
  stoppedAfter: number;
};

/** A file or folder that a walk found. `path` is relative to where the walk began. */
type WalkedPath = { real: string; path: string; isFolder: boolean };

/** A folder that is still to be listed, with the ignore rules that reach it from above. */
type PendingFolder = {
  real: string;
  path: string;
  rules: IgnoreRule[];
  /** Whether git tracks a real path, or any file below it. */
  isTracked(real: string): boolean;
  /** The folder is ignored, so only what git tracks in it counts. */
  isIgnored?: boolean;
};

const MAX_NAMED_PATHS = 5;
const MAX_FILES = 200_000;
const MAX_IGNORE_FILE_BYTES = 1024 * 1024;
const NEVER_SOURCE = new Set([".git", ".hg", ".svn", ".DS_Store", "node_modules", "__pycache__", ".venv", ".next"]);
// These count as output only at the top of a project or package: `src/build` is source.
const BUILD_OUTPUT = new Set(["dist", "build", "target", "coverage", "venv"]);
const MANIFEST =
  /^(package\.json|Cargo\.toml|pyproject\.toml|setup\.py|pom\.xml|build\.gradle(\.kts)?|CMakeLists\.txt)$/;

/** Returns the counts for a walk that has not begun. */
export const emptySkipCounts = (): SkipCounts => ({
  ignored: 0,
  outputFolders: [],
  ignoredFolders: [],
  ignoredFiles: [],
  unreadable: 0,
  links: 0,
  linkPaths: [],
  oversizedIgnoreFiles: 0,
  stoppedAfter: 0,
});

/** Reads ignore files in any encoding, such as the UTF-16 that PowerShell writes. */
function readRules(files: IgnoreFile[], skipped: SkipCounts): IgnoreRule[] {
  const onOversized = () => skipped.oversizedIgnoreFiles++;
  return [...readIgnoreRules(files, { maxBytes: MAX_IGNORE_FILE_BYTES, decode: decodeText, onOversized })];
}

/**
 * Names the ignore files that reach `folder` from above: up to its repository's top, or outside one up to the
 * project's.
 */
function ignoreFilesAbove(folder: string, projectRoot: string): IgnoreFile[] {
  const top = repositoryTopOf(folder);
  const gitignores = foldersAbove(folder, top ?? projectRoot).map(gitignoreIn);
  return top ? [excludeFileIn(top), ...gitignores] : gitignores;
}

/** Returns the rules for a folder's entries. A nested repository has only its own. */
function rulesInside(folder: PendingFolder, entries: Dirent[], skipped: SkipCounts): IgnoreRule[] {
  const has = (name: string) => entries.some((entry) => entry.name === name);
  const isNestedRepository = folder.path !== "" && has(".git");
  const outer = isNestedRepository ? readRules([excludeFileIn(folder.real)], skipped) : folder.rules;
  return has(".gitignore") ? [...outer, ...readRules([gitignoreIn(folder.real)], skipped)] : outer;
}

/** Returns a list of the first few paths, with one more if there is room. It is a new list, since grep keeps shallow copies. */
const withPath = (paths: string[], path: string): string[] =>
  paths.length < MAX_NAMED_PATHS ? [...paths, path] : paths;

function countIgnored(
  skipped: SkipCounts,
  { real, path, isFolder }: WalkedPath,
  list: "outputFolders" | "ignoredFolders",
): void {
  skipped.ignored++;
  if (isFolder) skipped[list] = withPath(skipped[list], path);
  else skipped.ignoredFiles = withPath(skipped.ignoredFiles, real);
}

/**
 * Yields a folder's entries by name, and then those of each folder in it. It adds what it leaves out to `skipped`, and
 * calls `onStep` for every entry that it looks at. It throws if the first folder cannot be listed.
 */
export function* walk(options: WalkOptions, skipped: SkipCounts, onStep: () => void): Generator<WalkedPath> {
  const { start, root, skipsIgnored, keptName, maxFiles = MAX_FILES } = options;
  const inherited = skipsIgnored ? readRules(ignoreFilesAbove(start, root), skipped) : [];
  // Naming an ignored folder is asking to search it. The second test finds a rule such as `logs/*`, which matches any
  // name.
  const isStartIgnored = isIgnored(inherited, start, true) || isIgnored(inherited, `${start}/\0`, false);
  const pending: PendingFolder[] = [
    {
      real: start,
      path: "",
      rules: isStartIgnored ? [] : inherited,
      isTracked: trackedPathTest(repositoryTopOf(start)),
    },
  ];
  const counts = { files: 0, folders: 0 };

  for (let folder = pending.pop(); folder; folder = pending.pop()) {
    onStep();
    let entries: Dirent[];
    try {
      entries = readdirSync(folder.real, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
    } catch (error) {
      if (folder.real === start) throw error;
      skipped.unreadable++;
      continue;
    }
    const rules = skipsIgnored ? rulesInside(folder, entries, skipped) : [];
    const isPackageTop = () => folder.real === root || entries.some((entry) => MANIFEST.test(entry.name));
    const isNestedRepository = folder.path !== "" && entries.some((entry) => entry.name === ".git");
    const isTracked = isNestedRepository ? trackedPathTest(folder.real) : folder.isTracked;
    const subfolders: PendingFolder[] = [];

    for (const entry of entries) {
      onStep();
      const { name } = entry;
      const isFolder = entry.isDirectory();
      const real = `${folder.real === "/" ? "" : folder.real}/${name}`;
      if (!isFolder && !entry.isFile()) {
        skipped.links++;
        skipped.linkPaths = withPath(skipped.linkPaths, real);
        continue;
      }
      const path = folder.path + name;
      const ignored = skipsIgnored && (folder.isIgnored || NEVER_SOURCE.has(name) || isIgnored(rules, real, isFolder));
      const isOutput = skipsIgnored && isFolder && BUILD_OUTPUT.has(name) && isPackageTop();
      const isSkipped = name === ".git" ? skipsIgnored : (ignored || isOutput) && !isTracked(real);
      if (isSkipped && name !== keptName) {
        if (name !== ".git")
          countIgnored(skipped, { real, path, isFolder }, ignored ? "ignoredFolders" : "outputFolders");
        continue;
      }
      if (++counts[isFolder ? "folders" : "files"] > maxFiles) {
        skipped.stoppedAfter = maxFiles;
        return;
      }
      yield { real, path, isFolder };
      if (isFolder && !isSkipped) subfolders.push({ real, path: `${path}/`, rules, isTracked, isIgnored: ignored });
    }
    for (const subfolder of subfolders.reverse()) pending.push(subfolder);
  }
}
