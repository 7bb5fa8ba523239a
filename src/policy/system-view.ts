// Gives the classifier its read-only view of the real disk.

import { lstatSync, readdirSync } from "node:fs";
import { dirname } from "node:path";
import { isInside, resolvePath } from "../base/paths.ts";
import { mayHoldKeys } from "../config/paths.ts";
import { gitignoreIn, type IgnoreRule, isIgnored, nearestWithDotGit, readIgnoreRules } from "../system/ignore.ts";
import type { Access } from "../tools/tool.ts";
import type { FolderEntry, SystemView } from "./classifier/model.ts";
import { appliesToAccess, matchesPath, matchesPathItself } from "./rules.ts";
import type { Policy } from "./verdict.ts";

const MAX_IGNORE_BYTES = 256 * 1024;

/** Wraps a lookup so that it runs once for each key, and gives `fallback` where it throws. */
function memoize<T>(lookUp: (key: string) => T, fallback: T): (key: string) => T {
  const known = new Map<string, T>();
  return (key) => {
    try {
      if (!known.has(key)) known.set(key, lookUp(key));
    } catch {
      known.set(key, fallback);
    }
    return known.get(key) as T;
  };
}

function readEntries(real: string): FolderEntry[] {
  return readdirSync(real, { withFileTypes: true }).map((entry) => {
    if (entry.isSymbolicLink()) return { name: entry.name, type: "l" };
    return { name: entry.name, type: entry.isDirectory() ? "d" : "f" };
  });
}

/** Returns a lookup of the .gitignore rules that hold in a folder. Outside a repository there are none. */
function createIgnoreLookup(): (folder: string) => IgnoreRule[] {
  const rulesIn = memoize((folder): IgnoreRule[] => {
    const top = nearestWithDotGit(folder);
    if (top === undefined) return [];
    const own = readIgnoreRules([gitignoreIn(folder)], { maxBytes: MAX_IGNORE_BYTES });
    return [...(folder === top ? [] : rulesIn(dirname(folder))), ...own];
  }, []);
  return rulesIn;
}

/** Returns a test of whether the deny and ask rules guard a path against commands, or undefined if none could. */
function createGuardTest({ rules, workspace }: Policy, access: Access): ((real: string) => boolean) | undefined {
  const guards = rules.filter((rule) => rule.action !== "allow" && appliesToAccess(rule, "run_command", access));
  if (guards.length === 0) return undefined;
  const isMatched = (real: string): boolean =>
    real !== "/" && (isMatchedFolder(dirname(real)) || guards.some((rule) => matchesPathItself(rule, real, workspace)));
  const isMatchedFolder = memoize(isMatched, true);
  if (!guards.some(({ except }) => except)) return isMatched;
  // Only a sample of the guarded files is judged, so one that an exception spares must not take a place in it.
  return (real) => isMatched(real) && guards.some((rule) => matchesPath(rule, { real, links: [] }, workspace));
}

/**
 * Returns a view of the disk as it is now. It remembers what it reads, so make a new one for each command. With
 * `findsGuardedFiles`, the classifier also looks for the files that rules guard in the folders that a command takes in.
 */
export function createSystemView(policy: Policy, { findsGuardedFiles = false } = {}): SystemView {
  const { workspace, env, ownPaths: own } = policy;
  const ignoreRulesIn = createIgnoreLookup();
  const { home, config } = own;
  const resolve = memoize((path) => resolvePath("/", path), { real: "/", links: [] });
  return {
    workspace,
    env,
    own,
    holdsKeys: (real) =>
      real === config || (isInside(home, real) && mayHoldKeys(real.slice(home.length).split("/")[1] ?? "")),
    resolve: (folder, path) => resolve(path.startsWith("/") ? path : `${folder}/${path}`),
    kindOf: memoize((real) => {
      const stats = lstatSync(real, { throwIfNoEntry: false });
      return stats && (stats.isDirectory() ? "folder" : "file");
    }, undefined),
    list: memoize((real) => readdirSync(real), []),
    entries: memoize(readEntries, []),
    isIgnored: (real, isFolder) => isIgnored(ignoreRulesIn(dirname(real)), real, isFolder),
    isGuarded: findsGuardedFiles
      ? { read: createGuardTest(policy, "read"), write: createGuardTest(policy, "write") }
      : {},
    guardCount: policy.rules.filter(
      ({ action, access }) => action !== "allow" && (access === "read" || access === "write"),
    ).length,
  };
}
