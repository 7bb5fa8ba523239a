// Matches the user's rules. Deny and ask rules match generously and allow rules narrowly, so that doubt never allows.

import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { unescape as unescapeUrl } from "node:querystring";
import type { Environment } from "../base/environment.ts";
import { ignoreErrors } from "../base/errors.ts";
import { pathMatcher } from "../base/glob.ts";
import { expandHome, foldPath, isInside, type Resolved, resolvePath } from "../base/paths.ts";
import type { ProjectLocation } from "../config/paths.ts";
import { pathInCheckout, worktreeOf } from "../system/workspace.ts";
import type { Access } from "../tools/tool.ts";
import type { Rule } from "./rule-syntax.ts";

const ASCII = /^[ -~]*$/;

/** Whether text matches a pattern in which `*` is any text. It goes left to right, so no pattern can make it slow. */
export function matchesWildcard(pattern: string, text: string): boolean {
  const [first = "", ...pieces] = pattern.split("*");
  const last = pieces.pop();
  if (last === undefined || !text.startsWith(first)) return text === pattern;
  let at = first.length;
  for (const piece of pieces) {
    at = text.indexOf(piece, at);
    if (at < 0) return false;
    at += piece.length;
  }
  return text.length - last.length >= at && text.endsWith(last);
}

/**
 * Whether a rule names this tool: exactly, by a wildcard, or as `mcp__server` for all of a server's tools. A deny or ask
 * rule takes any case, and `-` or `.` for `_`.
 */
export function isForTool(rule: Rule, tool: string): boolean {
  const fold = (name: string) => (rule.action === "allow" ? name : name.toLowerCase().replace(/[-.]/g, "_"));
  const wanted = fold(rule.tool);
  const name = fold(tool);
  if (matchesWildcard(wanted, name)) return true;
  if (!wanted.startsWith("mcp__")) return false;
  // `mcp__server_tool` has one underscore too few.
  const isMistyped = rule.action !== "allow" && wanted === name.replace(/^(mcp__.+?)__/, "$1_");
  return isMistyped || name.startsWith(`${wanted}__`);
}

/** Gives `-rf`, `-fr` and `-r -f` one spelling. */
const withSortedFlags = (text: string): string =>
  text.replace(/(?: -[A-Za-z]+(?= |$))+/g, (flags) => ` -${[...flags.replace(/[ -]/g, "")].sort().join("")}`);

/** Removes the quotes and escapes from a rule's pattern, and leaves one space between its words. */
const unquotePattern = (pattern: string): string =>
  pattern.replace(/'([^']*)'|"([^"]*)"|\\(.)|\s+/g, (_, single, double, escaped) => single ?? double ?? escaped ?? " ");

/**
 * Whether a `run_command` rule matches the words of one command. Quotes and spacing in the pattern mean what they would
 * in a command, and a final ` *` also matches no arguments. Deny and ask rules ignore the order of short flags.
 */
export function matchesCommand({ action, pattern = "*" }: Rule, words: readonly string[]): boolean {
  const text = words.join(" ");
  // Most rules are for another program, which is quick to see.
  if (!text.startsWith(/^\w*/.exec(pattern)?.[0] ?? "")) return false;
  const wanted = unquotePattern(pattern);
  const matches = (glob: string, text: string) =>
    matchesWildcard(glob, text) || (glob.endsWith(" *") && matchesWildcard(glob.slice(0, -2), text));
  return matches(wanted, text) || (action !== "allow" && matches(withSortedFlags(wanted), withSortedFlags(text)));
}

/**
 * Returns a test of paths against a glob. An accent may be a character of its own, as in the names that Finder writes.
 * A generous test, for a deny or ask rule, also takes any case or other spelling, and takes brackets for themselves too,
 * as in `app/[id]/page.tsx`.
 */
function normalizingMatcher(glob: string, isGenerous: boolean): (path: string) => boolean {
  const readings = isGenerous && glob.includes("[") ? [glob, glob.replace(/(?<!\\)\[/g, "\\[")] : [glob];
  const composed = readings.map((reading) => pathMatcher(reading.normalize(), { ignoreCase: isGenerous }));
  const folded = isGenerous ? readings.map((reading) => pathMatcher(foldPath(reading), { ignoreCase: true })) : [];
  const isAsciiGlob = ASCII.test(glob);
  return (path) => {
    if (isAsciiGlob && ASCII.test(path)) return composed.some((matches) => matches(path));
    return composed.some((matches) => matches(path.normalize())) || folded.some((matches) => matches(foldPath(path)));
  };
}

/** Lists where the links in a folder lead, for those whose paths pass `test`. */
function linkTargetsIn(folder: string, test: PathTest): string[] {
  const entries = ignoreErrors(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  const links = entries.filter((entry) => entry.isSymbolicLink() && test(join(folder, entry.name)));
  return links.map(({ name }) => resolvePath(folder, name).real);
}

type PathTest = (path: string) => boolean;

/**
 * Turns a path rule into a test of one real path, leaving aside the folders above it. `top` is where relative patterns
 * start. As in .gitignore, a pattern with no slash is a name at any depth.
 */
function compile({ action, pattern = "**" }: Rule, top: string, env: Environment): PathTest {
  const isGenerous = action !== "allow";
  const glob = expandHome(pattern, env).replace(/(?<=.)\/(\*\*)?$/, "");
  const isAbsolute = glob.startsWith("/") || glob.startsWith("../");
  const isAnchored = /\/./.test(pattern);
  // `a/**` has lost its slash above, and must not start to match at any depth.
  const relative = normalizingMatcher(isAnchored && !glob.includes("/") ? `./${glob}` : glob, isGenerous);
  const resolved = resolvePath(top, glob);
  const absolute = normalizingMatcher(resolved.real, isGenerous);
  // A deny or ask rule follows the links in its pattern, since a file is known by its real path.
  const usesAbsolute = isAbsolute || (isGenerous && resolved.links.length > 0);

  const inside = join(top, "/");
  const matches: PathTest = (path) => {
    if (usesAbsolute && absolute(path.slice(1))) return true;
    if (path.startsWith(inside)) return (!isAbsolute || isGenerous) && relative(path.slice(inside.length));
    return isGenerous && !isInside(path, top) && !pattern.includes("/") && relative(basename(path));
  };
  if (!isGenerous) return matches;
  const targets = linkTargetsIn(resolvePath(top, dirname(glob.replace(/^\*\*\//, ""))).real, matches);
  return (path) => matches(path) || targets.includes(path);
}

const compiled = new WeakMap<Rule, Map<string, PathTest>>();

/**
 * Whether a rule's pattern matches a real path itself, and not only a folder above it. To a worker in a worktree, a rule
 * means the same files as in the checkout. To anyone else, a deny or ask rule also guards those copies.
 */
export function matchesPathItself(rule: Rule, path: string, { root, env }: ProjectLocation): boolean {
  const top = pathInCheckout(rule.root ?? root);
  let test = compiled.get(rule)?.get(top);
  if (!test) {
    test = compile(rule, top, env);
    compiled.set(rule, new Map(compiled.get(rule)).set(top, test));
  }
  const original = pathInCheckout(path);
  if (worktreeOf(root)) return basename(path) !== ".worktrees" && test(original);
  return test(path) || (original !== path && rule.action !== "allow" && test(original));
}

/**
 * Whether a rule's pattern covers a path. A folder stands for all that is in it. A deny or ask rule also covers a path
 * by the name of any link on the way.
 */
export function matchesPath(rule: Rule, { real, links }: Resolved, project: ProjectLocation): boolean {
  if (
    rule.except?.some((spared) => matchesPath(spared, { real, links }, { ...project, root: rule.root ?? project.root }))
  )
    return false;
  for (const path of rule.action === "allow" ? [real] : [real, ...links]) {
    for (let at = path; at !== "/" && at !== "."; at = dirname(at)) {
      if (matchesPathItself(rule, at, project)) return true;
    }
  }
  return false;
}

/**
 * Whether a path rule applies when `tool` reads or writes a path, whatever the path is. A deny or ask rule for
 * `read_file` guards the content against every tool, and one for `write_file` or `edit_file` guards against every
 * change. An allow rule covers only its own tool, except that `write_file` also allows edits and redirections.
 */
export function appliesToAccess(rule: Rule, tool: string, access: Access): boolean {
  if (rule.pattern === undefined || rule.access === "command" || rule.access === "network") return false;
  if (rule.tool === tool) return rule.action !== "allow" || access === rule.access;
  if (rule.action === "allow")
    return rule.tool === "write_file" && access === "write" && /^(edit_file|run_command)$/.test(tool);
  if (access === "read") return /^read_files?$/.test(rule.tool) && !/^(list_dir|find_files|file_info)$/.test(tool);
  return rule.tool === "write_file" || rule.tool === "edit_file";
}

/**
 * Whether a `fetch_url` rule covers a URL. Its pattern is a host, with or without a path. The two are matched apart, so
 * `*.a.com` never matches `b.com/.a.com`.
 */
export function matchesUrl({ action, pattern = "*", except }: Rule, url: string): boolean {
  if (except?.some((spared) => matchesUrl(spared, url))) return false;
  const [, host = "", path = "/*"] = /^(?:https?:\/\/|domain:)?([^/]*)(\/.*)?$/s.exec(pattern) ?? [];
  const { hostname, pathname, search } = new URL(url);
  if (!matchesWildcard(host.toLowerCase(), hostname.replace(/\.$/, ""))) return false;
  if (matchesWildcard(path, pathname + search)) return true;
  // A deny or ask rule sees through percent-encoding and a query, and a final slash in it covers what is below.
  const wanted = unescapeUrl(path).replace(/\/$/, "/*");
  return action !== "allow" && [pathname, pathname + search].some((text) => matchesWildcard(wanted, unescapeUrl(text)));
}
