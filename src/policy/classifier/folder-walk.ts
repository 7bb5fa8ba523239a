// Looks through a folder for what a command would come to without naming it: files that the user's rules guard,
// repositories and settings.

import { basename } from "node:path";
import { globMatcher } from "../../base/glob.ts";
import { isInside } from "../../base/paths.ts";
import type { Access } from "../../tools/tool.ts";
import { UNKNOWN } from "./markers.ts";
import type { AnalysisContext, FolderEntry } from "./model.ts";

/** Something that a walk came to. `path` leads to it from where the walk began. */
export type WalkEntry = FolderEntry & { path: string; real: string; depth: number };

/** What a walk found, nearest first. It is not complete if the limit on names cut it short. */
export type Walk = { found: WalkEntry[]; isComplete: boolean };

/** Which of the files below a folder a program takes. With nothing set, it takes all. */
export type Selection = {
  /** Globs, of which a file's name must match one, if there are any. */
  includes?: string[];
  /** Globs for the files that it leaves out, by name or by path. */
  excludedFiles?: string[];
  excludedFolders?: string[];
  skipsHidden?: boolean;
  /** It leaves out what .gitignore lists. */
  skipsIgnored?: boolean;
  entersLinkedFolders?: boolean;
  maxDepth?: number;
};

// These hold no work of the user's, and most of a project's names.
const NEVER_ENTERED = /^(\.git|node_modules|site-packages|__pycache__)$/;

/**
 * Walks the real folder `top`, nearest names first. `visit` says whether to keep an entry, and gives the real folder to
 * go on into, if any.
 */
export function walkFolder(
  { system, budget }: AnalysisContext,
  top: string,
  visit: (entry: WalkEntry) => { keep?: boolean; enter?: string },
): Walk {
  const found: WalkEntry[] = [];
  const folders = NEVER_ENTERED.test(basename(top)) ? [] : [{ prefix: "", real: top, depth: 1 }];
  for (const { prefix, real, depth } of folders) {
    for (const { name, type } of system.entries(real)) {
      if (--budget.entries < 0) return { found, isComplete: false };
      const entry = { name, type, path: prefix + name, real: `${real === "/" ? "" : real}/${name}`, depth };
      const { keep, enter } = visit(entry);
      if (keep) found.push(entry);
      if (enter && !NEVER_ENTERED.test(name)) folders.push({ prefix: `${entry.path}/`, real: enter, depth: depth + 1 });
    }
  }
  return { found, isComplete: true };
}

/** Returns a test of whether an entry is surely among those that the globs leave out. */
function exclusionTest(globs: string[] = []): (entry: WalkEntry) => boolean {
  const tests = globs.map((glob) => globMatcher(glob.replace(/^\.\/|\/(\*\*?)?$/g, "")));
  return ({ name, path }) => tests.some((matches) => matches(name) || matches(path));
}

/** Returns a test of whether a file may be among those that the globs choose. Only their last names count. */
function inclusionTest(globs: string[] = []): (entry: WalkEntry) => boolean {
  const tests = globs.map((glob) => globMatcher(basename(glob).replaceAll(UNKNOWN, "*"), { ignoreCase: true }));
  return ({ name }) => tests.length === 0 || tests.some((matches) => matches(name));
}

/** Finds the selected files below a real folder that a deny or ask rule guards against one of the `accesses`. */
export function guardedFilesBelow(
  context: AnalysisContext,
  top: string,
  accesses: readonly Access[],
  selection: Selection = {},
): Walk {
  const { system, budget } = context;
  const guards = accesses.flatMap((access) => system.isGuarded[access] ?? []);
  if (guards.length === 0) return { found: [], isComplete: true };
  const isGuarded = (real: string) => guards.some((test) => test(real));
  const isIncluded = inclusionTest(selection.includes);
  const isExcludedFile = exclusionTest(selection.excludedFiles);
  const isExcludedFolder = exclusionTest(selection.excludedFolders);
  const isIgnored = ({ real, type }: WalkEntry) => selection.skipsIgnored && system.isIgnored(real, type === "d");
  const linkedFolders = new Set<string>();

  const { found, isComplete } = walkFolder(context, top, (entry) => {
    budget.ruleTests -= system.guardCount;
    if (budget.ruleTests < 0 || (selection.skipsHidden && entry.name.startsWith("."))) return {};
    const target = entry.type === "l" ? system.resolve("/", entry.real).real : entry.real;
    const isLinkedFolder = entry.type === "l" && system.kindOf(target) === "folder";
    if (entry.type !== "d" && !isLinkedFolder) {
      if (!isIncluded(entry) || isExcludedFile(entry)) return {};
      return { keep: (isGuarded(entry.real) || (target !== entry.real && isGuarded(target))) && !isIgnored(entry) };
    }
    if (entry.depth >= (selection.maxDepth ?? Infinity) || isExcludedFolder(entry) || isIgnored(entry)) return {};
    if (!isLinkedFolder) return { enter: target };
    if (!selection.entersLinkedFolders || isInside(top, target) || linkedFolders.has(target)) return {};
    linkedFolders.add(target);
    return { enter: target };
  });
  return { found, isComplete: isComplete && budget.ruleTests >= 0 };
}

// One is enough to ask about. A few make the question clearer.
const MAX_SAMPLES = 3;

/** Picks a few of the guarded entries for each kind of rule, so that neither kind crowds out the other. */
export function sampleOfGuarded({ system }: AnalysisContext, entries: readonly WalkEntry[]): WalkEntry[] {
  const samples = Object.values(system.isGuarded).flatMap((isGuarded) => {
    const guarded = entries.filter(({ real, type }) => isGuarded && (isGuarded(real) || type === "l"));
    return guarded.slice(0, MAX_SAMPLES);
  });
  return [...new Set(samples)];
}
