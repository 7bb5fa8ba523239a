// Reads and matches .gitignore rules as git does. Search and undo both decide with this what is ignored. It needs no
// git.

import { closeSync, constants, existsSync, fstatSync, openSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ignoreErrors } from "../base/errors.ts";
import { pathMatcher } from "../base/glob.ts";
import { decodeUnicode, encodeUnicode, UTF8 } from "../base/unicode.ts";

/** One line of an ignore file. */
export type IgnoreRule = {
  /** How much of an absolute path is the folder that the rule starts from, with its slash. */
  baseLength: number;
  /** Tests the rest of the path. Both this and `baseLength` are for a path in the form that `asBytes` gives. */
  matches(path: string): boolean;
  /** The line begins with `!`, and so brings back what an earlier rule ignored. */
  negated: boolean;
  foldersOnly: boolean;
};

/** A file of ignore rules, and the folder that its patterns start from. */
export type IgnoreFile = { path: string; folder: string };

/** How to read ignore files. */
export type IgnoreOptions = {
  /** A larger file is not applied. */
  maxBytes: number;
  /** Called for each file that is over `maxBytes`. */
  onOversized?(): void;
  /** As git's `core.ignoreCase`: ASCII letters match in either case. */
  ignoreCase?: boolean;
  /** Decodes a file. Without this, its bytes are taken as they are, which is what git does. */
  decode?(bytes: Buffer): string | undefined;
};

/**
 * Returns text with one character for each of its bytes, since git matches bytes: `?` is only half of an `é`. Bytes
 * past ASCII become private-use characters, which keep their order and have no case.
 */
function asBytes(text: string): string {
  return text.replace(/[^\0-\x7f]+/g, (run) =>
    Array.from(encodeUnicode(run, UTF8), (byte) => String.fromCharCode(0xe000 + byte)).join(""),
  );
}

/** Yields the rules in the text of an ignore file whose patterns start from `folder`. */
export function* parseIgnoreRules(folder: string, text: string, ignoreCase = false): Generator<IgnoreRule> {
  const baseLength = asBytes(join(folder, "/")).length;
  for (const line of text.split(/\r?\n|\r$/)) {
    // Spaces at the end do not count, unless they are escaped.
    const trimmed = line.replace(/\\.| +/gs, (found, at) =>
      found[0] === " " && at + found.length === line.length ? "" : found,
    );
    const glob = trimmed.replace(/^!|\/$/g, "");
    if (glob === "" || line.startsWith("#")) continue;
    yield {
      baseLength,
      matches: pathMatcher(asBytes(glob), { braces: false, asGit: true, ignoreCase }),
      negated: line.startsWith("!"),
      foldersOnly: trimmed.endsWith("/"),
    };
  }
}

function readText({ path, folder }: IgnoreFile, options: IgnoreOptions): string | undefined {
  // git does not follow a .gitignore that is a symbolic link, but follows its other lists.
  const noFollow = path === gitignoreIn(folder).path ? constants.O_NOFOLLOW : 0;
  const fd = openSync(
    encodeUnicode(path, UTF8),
    constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY | noFollow,
  );
  try {
    const stats = fstatSync(fd);
    if (!stats.isFile()) return undefined;
    if (stats.size > options.maxBytes) {
      options.onOversized?.();
      return undefined;
    }
    const bytes = readFileSync(fd);
    return options.decode ? options.decode(bytes) : decodeUnicode(bytes, UTF8).replace(/^\ufeff/, "");
  } finally {
    closeSync(fd);
  }
}

/**
 * Yields the rules of each file in turn, so a later file overrides an earlier one. A file that cannot be read has none.
 */
export function* readIgnoreRules(files: readonly IgnoreFile[], options: IgnoreOptions): Generator<IgnoreRule> {
  for (const file of files) {
    const text = ignoreErrors(() => readText(file, options));
    if (text) yield* parseIgnoreRules(file.folder, text, options.ignoreCase);
  }
}

/**
 * Whether the rules ignore an absolute path. The last rule that matches decides. It does not look at the folders above
 * the path: the caller must treat all that is in an ignored folder as ignored.
 */
export function isIgnored(rules: readonly IgnoreRule[], real: string, isFolder: boolean): boolean {
  if (rules.length === 0) return false;
  const path = asBytes(real);
  const rule = rules.findLast(
    ({ baseLength, matches, foldersOnly }) => (isFolder || !foldersOnly) && matches(path.slice(baseLength)),
  );
  return rule !== undefined && !rule.negated;
}

/** Names a folder's .gitignore, whether or not it exists. */
export const gitignoreIn = (folder: string): IgnoreFile => ({ path: join(folder, ".gitignore"), folder });

/** Names the private ignore list of the repository at `top`, whether or not it exists. */
export const excludeFileIn = (top: string): IgnoreFile => ({ path: join(top, ".git/info/exclude"), folder: top });

/** Returns the folders from `top` down to the parent of `folder`. There are none unless `folder` is below `top`. */
export function foldersAbove(folder: string, top: string): string[] {
  const folders = [];
  for (let current = folder; current !== top; current = dirname(current)) {
    if (current === "/") return [];
    folders.unshift(dirname(current));
  }
  return folders;
}

/** Returns the nearest folder at or above `folder` that has a `.git` of any kind. ripgrep's ignore rules start there. */
export function nearestWithDotGit(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return folder === "/" ? undefined : nearestWithDotGit(dirname(folder));
}

/** Returns the top of the repository that `folder` is in. Like git, it passes over an empty `.git`, as sandboxes leave. */
export function repositoryTopOf(folder: string): string | undefined {
  const top = nearestWithDotGit(folder);
  if (top === undefined || !ignoreErrors(() => readdirSync(join(top, ".git")).length === 0)) return top;
  return top === "/" ? undefined : repositoryTopOf(dirname(top));
}
