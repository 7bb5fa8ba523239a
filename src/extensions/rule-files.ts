// Finds the instruction files that are not known by their name: those in .claude/rules and .cursor/rules, and those that
// opencode.json lists. instructions.ts gives them to the model.

import { globSync } from "node:fs";
import { dirname, isAbsolute, resolve } from "node:path";
import { reasonOf } from "../base/errors.ts";
import { globMatcher, pathMatcher } from "../base/glob.ts";
import { stringOf } from "../base/json.ts";
import { expandHome, isInside } from "../base/paths.ts";
import { oneLine } from "../base/text.ts";
import type { ProjectLocation } from "../config/paths.ts";
import { MAX_BODY_BYTES, type Skipped } from "./definitions.ts";
import type { FileReporter } from "./diagnostics.ts";
import { describeRepeats, type FieldValue, fieldAsBoolean, fieldAsText, parseFrontmatter } from "./frontmatter.ts";
import type { SetupSource } from "./layouts.ts";
import { isOpencodeConfig, readOpencodeConfig } from "./opencode.ts";
import {
  type FoundFile,
  filesUnder,
  isMarkdown,
  readExcerpt,
  requireMarkdown,
  type Source,
  visibleEntries,
} from "./sources.ts";

/** An instruction file, and when it applies. With neither `globs` nor `description`, it always does. */
export type RuleFile = Source & {
  /** It applies once the agent works on a file that `matches`. `text` is the globs as they were written. */
  globs?: { text: string; matches(real: string): boolean };
  /** The model is told only this, and reads the file if it seems to apply. */
  description?: string;
};

const MAX_LISTED_FILES = 200;
const MAX_WILDCARDS = 6;
// A glob ends at a comma, unless that is in braces.
const GLOB = /(?:\{[^{}]*\}|[^,])+/g;

function globsOf(field: FieldValue | undefined, { format }: SetupSource, top: string): RuleFile["globs"] {
  const written = [field ?? []].flat().join(",").match(GLOB) ?? [];
  const globs = written.map((glob) => glob.replace(/^[\s"']*(\.?\/)?|(?<![\s"'])[\s"']+$/g, "")).filter(Boolean);
  if (globs.length === 0) return undefined;
  // `*.md` is for any folder in Cursor, and only for the top one in Claude Code. A folder stands for all that is in it.
  const matcher = format === "cursor" ? pathMatcher : globMatcher;
  const tests = (isException: boolean) =>
    globs
      .filter((glob) => glob.startsWith("!") === isException)
      .map((glob) => glob.replace(/^!|\/$/g, ""))
      .flatMap((glob) => (glob.includes("*") ? matcher(glob) : [matcher(glob), globMatcher(`${glob}/**`)]));
  function matches(real: string): boolean {
    const passes = (test: (path: string) => boolean) => test(real.slice(top.length + 1));
    return isInside(top, real) && tests(false).some(passes) && !tests(true).some(passes);
  }
  return { text: oneLine(globs.join(", "), 200), matches };
}

function readRuleFile(
  file: FoundFile,
  source: SetupSource,
  root: string,
  reportFile: FileReporter,
): RuleFile | Skipped {
  if (!isMarkdown(file.name)) return { skipped: 'its name does not end in ".md" or ".mdc"' };
  const { fields, repeated, isUnclosed } = parseFrontmatter(
    readExcerpt(requireMarkdown(file, file.real), MAX_BODY_BYTES).text,
  );
  if (isUnclosed) throw new Error('its frontmatter has no closing "---" line');
  if (repeated.length > 0) reportFile(file.path, "warning", describeRepeats({ repeated }));
  const found = { path: file.path, boundary: file.boundary };
  if (fieldAsBoolean(fields.get("always-apply"))) return found;
  const globs = globsOf(fields.get("paths") ?? fields.get("globs"), source, source.projectFolder ?? root);
  if (globs || source.format !== "cursor") return { ...found, globs };
  const description = oneLine(fieldAsText(fields.get("description")), 200);
  return description
    ? { ...found, description }
    : { skipped: "it is a manual rule, so attach it with @ when you want it" };
}

function filesInFolder(source: SetupSource, root: string, reportFile: FileReporter): RuleFile[] {
  const warn = (path: string, reason: string) => reportFile(path, "warning", `${reason}. It is not in force`);
  return filesUnder(source, visibleEntries, warn).flatMap((file) => {
    try {
      const result = readRuleFile(file, source, root, reportFile);
      if (!("skipped" in result)) return result;
      reportFile(file.path, "skipped", result.skipped);
    } catch (error) {
      warn(file.path, reasonOf(error));
    }
    return [];
  });
}

/** Whether Node can match a glob quickly. It writes out every choice in braces, and backtracks over the wildcards. */
const isSimpleGlob = (glob: string): boolean =>
  glob.length <= 500 && (glob.match(/\*+|,/g)?.length ?? 0) <= MAX_WILDCARDS && !/\{[^}]*\.\.|[!?*+@]\(/.test(glob);

/** Returns the files that one entry of opencode's `instructions` names. */
function listedFiles(entry: string, source: SetupSource, { root, env }: ProjectLocation): RuleFile[] | Skipped {
  if (/^https?:\/\//.test(entry)) return { skipped: "flash fetches no instructions" };
  if (!isSimpleGlob(entry))
    return {
      skipped: `a glob may have 500 characters, ${MAX_WILDCARDS} stars and commas, and nothing like {1..9} or +(a|b). Split it`,
    };
  const glob = expandHome(entry, env);
  // A relative path in the user's own file names a file of the project's.
  const boundary = source.boundary ?? (isAbsolute(glob) ? undefined : root);
  for (const cwd of [source.projectFolder ?? root, dirname(source.path)]) {
    if (source.boundary && !isInside(source.boundary, resolve(cwd, glob)))
      return { skipped: "it is outside the project" };
    const names = globSync(glob, { cwd, exclude: ["**/node_modules"] }).sort();
    if (names.length > MAX_LISTED_FILES) return { skipped: `it matches more than ${MAX_LISTED_FILES} files` };
    const isUsersOwn = !source.boundary && cwd !== root;
    if (names.length > 0)
      return names.map((name) => ({ path: resolve(cwd, name), boundary: isUsersOwn ? undefined : boundary }));
  }
  return { skipped: "it matches no file" };
}

/** Returns the instruction files that a folder of rules holds, or that an opencode.json lists. */
export function ruleFilesOf(source: SetupSource, project: ProjectLocation, reportFile: FileReporter): RuleFile[] {
  if (!isOpencodeConfig(source)) return filesInFolder(source, project.root, reportFile);
  const entries = [readOpencodeConfig(source).instructions ?? []].flat().map(stringOf).filter(Boolean);
  return entries.slice(0, MAX_LISTED_FILES).flatMap((entry) => {
    const result = listedFiles(entry, source, project);
    if (!("skipped" in result)) return result;
    reportFile(`${source.path}#instructions`, "skipped", `${oneLine(entry, 100)}: ${result.skipped}`);
    return [];
  });
}
