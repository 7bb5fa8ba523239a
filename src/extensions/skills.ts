// Loads skills, which are instructions that the model reads on demand. Start-up reads only the start of each file, for
// its name and description.

import { dirname, isAbsolute, resolve } from "node:path";
import { lstatIfExists } from "../base/files.ts";
import { objectOf, stringOf } from "../base/json.ts";
import { expandHome, isInside } from "../base/paths.ts";
import { oneLine, plural } from "../base/text.ts";
import { configFile, type ProjectLocation } from "../config/paths.ts";
import {
  BODY_CUT_WARNING,
  type Definition,
  definitionName,
  type Loaded,
  loadDefinitions,
  MAX_BODY_BYTES,
  type Skipped,
  unappliedFields,
} from "./definitions.ts";
import { type FileReporter, type Reporter, reporterFor } from "./diagnostics.ts";
import { fieldAsBoolean, fieldAsText, fieldAsWords, parseFrontmatter } from "./frontmatter.ts";
import { type Format, type SetupSource, sourcesOf } from "./layouts.ts";
import { isOpencodeConfig, readOpencodeConfig } from "./opencode.ts";
import { type Plugin, variablesOf } from "./plugins/installed.ts";
import { type FolderEntry, filesUnder, isPresent, KIB, readExcerpt, resolveSource, visibleEntries } from "./sources.ts";
import { commandsIn, splitBody, templateFiller, usesDollarZero } from "./template.ts";

/** A skill that was found. Its instructions stay on disk until `readSkill` is called. */
export type Skill = {
  name: string;
  description: string;
  /** The real path of its Markdown file. */
  path: string;
  /** The real path of its folder. A skill that is a single file has none. */
  folder?: string;
  format?: Format;
  /** The plugin that it is part of. */
  plugin?: Plugin;
  /** Whether the model is told of it and may load it. */
  isForModel: boolean;
  /** Whether the user may call it as a slash command. */
  isForUser: boolean;
};

const MAIN_FILE = "SKILL.md";
const HEAD_BYTES = KIB;
const UNAPPLIED_FIELDS = "allowed-tools disallowed-tools model effort context agent hooks paths";
const NOT_RUN_NOTE = "The shell commands that are marked with ! above have not been run. Run them first.";
const MAX_LISTED_FILES = 50;
const MAX_LISTED_FOLDERS = 50;

const isMainFile = (name: string): boolean => name.toLowerCase() === "skill.md";

/**
 * Returns only the SKILL.md of a folder that is one skill, or all the entries of a folder that groups skills. Asking
 * for SKILL.md by name first is cheaper than a listing.
 */
function listSkillFolder(folder: string, isTop: boolean): FolderEntry[] {
  const stats = isTop ? undefined : lstatIfExists(`${folder}/${MAIN_FILE}`);
  if (stats) {
    return [{ name: MAIN_FILE, isDirectory: () => stats.isDirectory(), isSymbolicLink: () => stats.isSymbolicLink() }];
  }
  const entries = visibleEntries(folder);
  const main = isTop ? undefined : entries.find(({ name }) => isMainFile(name));
  return main ? [main] : entries;
}

function build({ file: { name, real, folder }, source, fields, description }: Definition): Loaded<Skill> | Skipped {
  const segments = name.split("/");
  const parent = segments.at(-2);
  if (parent && !isMainFile(segments.at(-1) ?? "")) return { skipped: `its folder has no ${MAIN_FILE}` };
  const when = fieldAsText(fields.get("when-to-use"));
  const value = {
    name: definitionName(parent ?? name, fields.get("name")),
    description: when ? `${description} ${oneLine(when, 400)}` : description,
    path: real,
    folder: parent && folder,
    format: source.format,
    ...(source.plugin && { plugin: source.plugin }),
    isForModel: fieldAsBoolean(fields.get("disable-model-invocation")) !== true,
    isForUser: fieldAsBoolean(fields.get("user-invocable")) !== false,
  };
  return { value, note: unappliedFields({ fields }, UNAPPLIED_FIELDS) };
}

/** Returns the folders that an opencode.json lists under `skills.paths`. */
function foldersListedIn(source: SetupSource, { env }: ProjectLocation, reportFile: FileReporter): SetupSource[] {
  const paths = [objectOf(readOpencodeConfig(source).skills).paths ?? []].flat().map(stringOf).filter(Boolean);
  if (paths.length > MAX_LISTED_FOLDERS)
    reportFile(source.path, "warning", `only the first ${MAX_LISTED_FOLDERS} folders of "skills.paths" are read`);
  return paths
    .slice(0, MAX_LISTED_FOLDERS)
    .map((path) => ({ ...source, path: resolve(dirname(source.path), expandHome(path, env)) }));
}

/** Returns one of the user's `skill_dirs`. A relative one is the project's, which need not have it. */
function configuredFolder(written: string, { root, env }: ProjectLocation): SetupSource[] {
  const path = expandHome(written, env);
  if (isAbsolute(path)) return [{ path: resolve(path), format: "flash" }];
  const inProject = resolve(root, path);
  return [{ path: inProject, boundary: isInside(root, inProject) ? root : undefined, format: "flash" as const }].filter(
    isPresent,
  );
}

/** Finds the project's and the user's skills, including those installed for other agents, and then those in `skillDirs`. */
export function loadSkills(
  project: ProjectLocation,
  report: Reporter,
  { skillDirs = [] }: { skillDirs?: readonly string[] } = {},
): Skill[] {
  const reportFile = reporterFor("skill", report);
  if (skillDirs.length > MAX_LISTED_FOLDERS)
    reportFile(
      configFile(project.env),
      "warning",
      `only the first ${MAX_LISTED_FOLDERS} folders of "skill_dirs" are read`,
    );
  const folders = [
    ...sourcesOf(project, "skills", "config").flatMap((source) =>
      isOpencodeConfig(source) ? foldersListedIn(source, project, reportFile) : source,
    ),
    ...skillDirs.slice(0, MAX_LISTED_FOLDERS).flatMap((written) => configuredFolder(written, project)),
  ];
  return loadDefinitions(folders, reportFile, { maxBytes: HEAD_BYTES, list: listSkillFolder, build });
}

function describeFolder(folder: string): string {
  const allFiles = filesUnder({ path: folder, boundary: folder }, visibleEntries, () => {});
  const files = allFiles.filter(({ name }) => !isMainFile(name));
  const lines = files.slice(0, MAX_LISTED_FILES).map(({ name }) => `- ${oneLine(name, 200)}`);
  if (files.length > lines.length) lines.push(`[and ${plural(files.length - lines.length, "more file")}]`);
  const where = `This skill's folder is ${folder}, and its relative paths start there.`;
  return lines.length > 0 ? `${where} Read its files as you need them:\n${lines.join("\n")}` : where;
}

/**
 * Reads a skill's instructions from disk, and adds a list of the files in its folder. Throws if it cannot be read.
 * `argument` is what the user typed after its name, and `root` is the project's folder.
 */
export function readSkill(
  { path, folder, format, plugin }: Skill,
  { argument, root = "." }: { argument?: string; root?: string } = {},
): string {
  if (resolveSource({ path }) !== path) throw new Error("it has become a link since flash started");
  const { text, isCut } = readExcerpt(path, MAX_BODY_BYTES);
  const { fields, body } = parseFrontmatter(text);
  const template = {
    body,
    // The `$1` in a skill is usually a script's.
    firstNumber: format === "claude" && usesDollarZero(body) ? (0 as const) : undefined,
    argumentNames: fieldAsWords(fields.get("arguments")),
    variables: { ...variablesOf(plugin), CLAUDE_SKILL_DIR: folder ?? dirname(path), CLAUDE_PROJECT_DIR: root },
  };
  const parts = [templateFiller(template, argument).text(body)];
  if (commandsIn(splitBody(body)).length > 0) parts.push(NOT_RUN_NOTE);
  if (isCut) parts.push(`[${path} is long: ${BODY_CUT_WARNING}.]`);
  if (folder) parts.push(describeFolder(folder));
  return parts.filter(Boolean).join("\n\n");
}
