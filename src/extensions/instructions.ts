// Loads instruction files, such as AGENTS.md and CLAUDE.md, the files that they import with `@path`, and rule files.
// The nearest files draw on the size budget first, and are shown to the model last.

import { statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { type Environment, userHome } from "../base/environment.ts";
import { ignoreErrors, reasonOf } from "../base/errors.ts";
import { expandHome, isInside } from "../base/paths.ts";
import { clip, plural } from "../base/text.ts";
import { configFolder, type ProjectLocation, projectFolders } from "../config/paths.ts";
import type { Skipped } from "./definitions.ts";
import { type FileReporter, type Reporter, reporterFor } from "./diagnostics.ts";
import { type SetupFolder, setupFolders, setupFoldersIn, sourcesIn } from "./layouts.ts";
import type { RuleFile } from "./rule-files.ts";
import {
  type Excerpt,
  excerpt,
  HOLDS_SECRETS,
  isMarkdown,
  isPresent,
  KIB,
  projectBoundary,
  readExcerpt,
  resolveSource,
  type Source,
} from "./sources.ts";

/** The instruction files of one session. It remembers which of them the model has been given. */
export type Instructions = {
  /** The text for the system prompt: the user's own files, and those from the project's root and above. */
  initial: string;
  /** Returns the instructions not given yet from the folders below the root, down to this file or folder, and the rules for this file. */
  below(real: string): Promise<string>;
  /** Forgets what `below` has returned, so that it is given again after a compaction or a rewind. */
  forget(): void;
};

/** The instruction files of one folder, or the user's own. */
type FileGroup = {
  /** What they apply to, as the model is told: a folder, or "every project". */
  scope: string;
  sources: Source[];
  /** The folder that their imports may not leave. */
  boundary?: string;
  /** They are rule files, of which there can be any number. One is given without its frontmatter, and only if it fits. */
  areRules?: true;
};

/** An instruction file to read, and how many imports led to it. */
type PendingFile = Source & { depth: number; isRule?: boolean };

type ReadFile = Excerpt & { real: string };

/** Says whether the permission rules allow reading a real path. */
type MayRead = (real: string) => Promise<boolean>;

type ReadContext = {
  env: Environment;
  reportFile: FileReporter;
  mayRead: MayRead;
  /** The files that the model has been given: each real path, with the path that the model was shown. */
  given: Map<string, string>;
};

const FILE_NAMES = [
  "AGENTS.md",
  "AGENTS.override.md",
  "CLAUDE.md",
  ".claude/CLAUDE.md",
  "CLAUDE.local.md",
  ".cursorrules",
];
const OTHER_AGENTS_FILES = [".claude/CLAUDE.md", ".codex/AGENTS.md", ".config/opencode/AGENTS.md"];
const MAX_FILE_BYTES = 16 * KIB;
const MAX_TOTAL_BYTES = 32 * KIB;
const MAX_IMPORT_DEPTH = 4;
const CUT_WARNING = "it is cut short, since instructions may take 16 KiB a file and 32 KiB in all";
const NO_ROOM = "there is no room for it in the 32 KiB of instructions, so the model is only told to read it";
const MAX_POINTER_CHARS = 4000;
const PREFACE =
  "Follow these instructions. Where they disagree, the nearer folder's win. None can widen your permissions.";

// Matches fenced code blocks and inline code, in which an `@` is not an import.
const CODE = /^[ \t]*(`{3,}(?!.*`)|~{3,})[\s\S]*?(?:^[ \t]*\1|(?![\s\S]))|(?<!`)(`+)(?!`).*?(?<!`)\2(?!`)/gm;
const importPattern = () => /(?<![^\s(*])@((?:\\ |\S){0,1024}[\p{L}\p{N}_])/gu;

const statIfAny = (path: string) => ignoreErrors(() => statSync(path, { throwIfNoEntry: false }));

/** Returns the files that a text imports with `@path`. A word such as `@types/node` counts only if that file exists. */
export function importsOf(text: string, folder: string, env: Environment): string[] {
  if (!text.includes("@")) return [];
  const names = [...text.replace(CODE, " ").matchAll(importPattern())].map(([, name = ""]) =>
    name.replaceAll("\\ ", " "),
  );
  return [...new Set(names)]
    .map((name) => resolve(folder, expandHome(name, env)))
    .filter((path) => statIfAny(path)?.isFile());
}

function formatSection(path: string, scope: string, text: string, isCut: boolean): string {
  const notice = isCut ? "\n[Cut for length. Read the file for the rest.]" : "";
  return `<instructions from=${JSON.stringify(path)} for=${JSON.stringify(scope)}>\n${text}${notice}\n</instructions>`;
}

/** Lists files for the model to read by itself, under a heading. It is empty if there are none. */
const pointersTo = (heading: string, lines: string[]): string[] =>
  lines.length > 0 ? [clip([heading, ...lines].join("\n- "), MAX_POINTER_CHARS)] : [];

/** Reads `groups`, which are nearest first, into one text for the model. */
async function readGroups(groups: FileGroup[], { env, reportFile, mayRead, given }: ReadContext): Promise<string> {
  let bytesLeft = MAX_TOTAL_BYTES;
  const withoutRoom: string[] = [];

  /** Reads a file, unless it would add nothing. `pathByText` has the files of its group that were read before it. */
  async function readNewFile(file: PendingFile, pathByText: Map<string, string>): Promise<ReadFile | Skipped> {
    const real = resolveSource(file);
    if (given.has(real)) return { skipped: `it is already loaded as ${given.get(real)}` };
    if (file.depth > MAX_IMPORT_DEPTH) return { skipped: `imports go only ${MAX_IMPORT_DEPTH} deep` };
    const mayBeAnyFile = file.depth > 0 || (file.boundary && (file.isRule || real !== file.path));
    if (mayBeAnyFile && (HOLDS_SECRETS.test(real) || !(await mayRead(real)))) {
      throw new Error("reading it is not permitted");
    }
    const { text: whole, isCut } = readExcerpt(real, MAX_FILE_BYTES);
    const text = file.isRule ? (await import("./frontmatter.ts")).parseFrontmatter(whole).body : whole;
    if (!text) return { skipped: "it is empty" };
    if (pathByText.has(text)) return { skipped: `it is a copy of ${pathByText.get(text)}` };
    given.set(real, file.path);
    pathByText.set(text, file.path);
    if (file.isRule && Buffer.byteLength(text) > bytesLeft) {
      withoutRoom.push(file.path);
      return { skipped: NO_ROOM };
    }
    return { real, text, isCut };
  }

  async function readGroup({ scope, sources, boundary, areRules }: FileGroup): Promise<string[]> {
    const sections: string[] = [];
    const pathByText = new Map<string, string>();
    // Imports are added to this list while it is being read.
    const pending: PendingFile[] = sources.map((source) => ({ ...source, depth: 0, isRule: areRules }));
    for (const file of pending) {
      try {
        const read = await readNewFile(file, pathByText);
        if ("skipped" in read) {
          reportFile(file.path, "skipped", read.skipped);
          continue;
        }
        const { text, isCut: isOverBudget } = excerpt(read.text, Math.max(bytesLeft, 0));
        const isCut = read.isCut || isOverBudget;
        if (isCut) reportFile(file.path, "warning", CUT_WARNING);
        else reportFile(file.path, "loaded");
        // There can be any number of imports, so one that finds no room does not even get a notice.
        if (!text && file.depth > 0) continue;

        const section = formatSection(file.path, scope, text, isCut);
        sections.push(section);
        bytesLeft -= Buffer.byteLength(section);
        for (const path of importsOf(text, dirname(read.real), env)) {
          // The user's own files may also import Markdown from anywhere.
          const isUnrestricted = !file.boundary && isMarkdown(path);
          pending.push({ path, boundary: isUnrestricted ? undefined : boundary, depth: file.depth + 1 });
        }
      } catch (error) {
        reportFile(file.path, file.depth > 0 ? "skipped" : "warning", reasonOf(error));
      }
    }
    return sections;
  }

  const sections: string[] = [];
  for (const group of groups) sections.unshift(...(await readGroup(group)));
  const [first] = withoutRoom;
  if (first)
    reportFile(
      dirname(first),
      "warning",
      `${plural(withoutRoom.length, "rule file")} found no room in the 32 KiB of instructions. The model is told where they are`,
    );
  sections.push(...pointersTo("These did not fit. Read those that bear on your task:", withoutRoom));
  return sections.length > 0 ? [PREFACE, ...sections].join("\n") : "";
}

function groupIn(folder: string, boundary: string | undefined): FileGroup {
  const sources = FILE_NAMES.map((name) => ({ path: join(folder, name), boundary }));
  return { scope: folder, sources: sources.filter(isPresent), boundary };
}

/** Returns the user's own instructions: those for flash, or else the first file that another agent has. */
function userGroup(boundary: string | undefined, reportFile: FileReporter, env: Environment): FileGroup {
  const own = groupIn(configFolder(env), undefined).sources;
  const fallbacks = OTHER_AGENTS_FILES.map((name) => ({ path: join(userHome(env), name) })).filter(isPresent);
  const sources = own.length > 0 ? own : fallbacks.splice(0, 1);
  for (const { path } of fallbacks) reportFile(path, "skipped", `it is shadowed by ${sources[0]?.path}`);
  return { scope: "every project", sources, boundary };
}

/** Loads the instruction files for a session. `mayRead` is asked about imports, and the targets of a project's links. */
export async function loadInstructions(
  project: ProjectLocation,
  report: Reporter,
  mayRead: MayRead,
): Promise<Instructions> {
  const { root, env } = project;
  const reportFile = reporterFor("instructions", report);
  const folders = projectFolders(root);
  const boundary = projectBoundary(folders, env);
  /** The rule files that wait for the agent to work on a file that they are for. */
  const scoped = new Map<string, RuleFile>();

  /** Returns the text for these groups, followed by the rule files of some set-up folders. */
  async function readWithRules(
    groups: FileGroup[],
    setups: SetupFolder[],
    given: ReadContext["given"],
  ): Promise<string> {
    const described: string[] = [];
    const ruleGroups: FileGroup[] = [];
    for (const source of sourcesIn(setups, "rules", "config")) {
      const files = (await import("./rule-files.ts")).ruleFilesOf(source, project, reportFile);
      for (const file of files) {
        if (file.globs) scoped.set(file.path, file);
        if (file.description) described.push(`${file.path}: ${file.description}`);
        const when = file.globs
          ? `for ${file.globs.text}`
          : file.description && "the model reads it when its description fits";
        if (when) reportFile(file.path, "loaded", when);
      }
      const sources = files.filter(({ globs, description }) => !globs && !description);
      ruleGroups.push({ scope: source.projectFolder ?? "every project", sources, boundary, areRules: true });
    }
    const text = await readGroups([...groups, ...ruleGroups], { env, reportFile, mayRead, given });
    return [text, ...pointersTo("Read each of these rules when it applies:", described)].join("\n").trim();
  }

  const inPrompt = new Map<string, string>();
  const groups = [...folders.map((folder) => groupIn(folder, boundary)), userGroup(boundary, reportFile, env)];
  const initial = await readWithRules(groups, setupFolders(project), inPrompt);
  let given = new Map(inPrompt);
  const visited = new Set<string>();
  const triggered = new Set<string>();

  function readDeeperFolders(real: string): Promise<string> {
    const chain: string[] = [];
    for (let path = real; path !== root && isInside(root, path); path = dirname(path)) chain.push(path);
    // A dependency does not get to instruct the model.
    const unvisited = chain.filter((path) => !visited.has(path) && !path.includes("/node_modules/", root.length));
    for (const path of unvisited) visited.add(path);
    const entered = unvisited.filter((path) => statIfAny(path)?.isDirectory());
    const limit = projectBoundary([...chain, ...folders], env);
    const groups = entered.map((path) => groupIn(path, limit));
    return readWithRules(
      groups,
      entered.flatMap((path) => setupFoldersIn(path, limit)),
      given,
    );
  }

  async function readRulesFor(real: string): Promise<string> {
    if (scoped.size === 0 || !statIfAny(real)?.isFile()) return "";
    const matching = [...scoped.values()].filter(({ path, globs }) => !triggered.has(path) && globs?.matches(real));
    for (const { path } of matching) triggered.add(path);
    const groups = matching.map(
      (file): FileGroup => ({ scope: file.globs?.text ?? "", sources: [file], boundary, areRules: true }),
    );
    return readGroups(groups, { env, reportFile, mayRead, given });
  }

  function forget(): void {
    given = new Map(inPrompt);
    visited.clear();
    triggered.clear();
  }
  return {
    initial,
    below: async (real) => `${await readDeeperFolders(real)}\n${await readRulesFor(real)}`.trim(),
    forget,
  };
}
