// The loading that commands, skills and profiles share. Each is a Markdown file with frontmatter, and of two with the
// same name the one nearer to the project wins.

import { reasonOf } from "../base/errors.ts";
import { clip } from "../base/text.ts";
import type { FileReporter } from "./diagnostics.ts";
import { describeRepeats, type FieldValue, type Frontmatter, fieldAsText, parseFrontmatter } from "./frontmatter.ts";
import type { SetupSource } from "./layouts.ts";
import { type IncludeOptions, type Inclusions, isOpencodeConfig, opencodeEntries } from "./opencode.ts";
import {
  allEntries,
  excerpt,
  type FoundFile,
  filesUnder,
  isMarkdown,
  KIB,
  type ListFolder,
  readExcerpt,
  requireMarkdown,
  visibleEntries,
} from "./sources.ts";

/** The Markdown file of a command, a skill or a profile, read and split into its parts. */
export type Definition = Pick<Frontmatter, "fields" | "nested" | "repeated" | "body"> & {
  /** For an entry of opencode.json, the `path` also names the entry, as in "opencode.json#agent.plan". */
  file: FoundFile;
  /** The folder or the opencode.json that it was found in. */
  source: SetupSource;
  /** The `description` field, or else the first line of the body. */
  description: string;
  /** Whether the file is longer than what was read. */
  isCut: boolean;
  /** What became of each `{file:…}` in an entry of opencode.json. */
  inclusions?: Inclusions;
};

/** What was built from a file that loads, with anything to report about that file. */
export type Loaded<T> = {
  value: T;
  /** Shown at start-up. */
  warning?: string;
  /** Shown only by `--check`. */
  note?: string;
};

/** Why a file is passed over, although nothing is wrong with it. */
export type Skipped = { skipped: string };

/** How to load one kind of definition. */
type DefinitionKind<T> = {
  /** How many bytes of each file to read. If the frontmatter is longer, up to `MAX_BODY_BYTES` are read. */
  maxBytes: number;
  /** Chooses the entries of each folder to look at. By default those are the visible ones. */
  list?: ListFolder;
  /** What an opencode.json among the sources defines of this kind, and how its files are included. */
  inConfig?: IncludeOptions & { part: "agents" | "commands" };
  /** Builds the value from a file. It throws for a bad file, and skips one that is simply not of this kind. */
  build: (definition: Definition) => Loaded<T> | Skipped;
};

/** Only this many bytes of a command, skill or profile file are used. */
export const MAX_BODY_BYTES = 64 * KIB;

/** The warning for a file that is longer than `MAX_BODY_BYTES`. */
export const BODY_CUT_WARNING = "only its first 64 KiB are used";
const MAX_DESCRIPTION_LENGTH = 1024;

const isName = (name: string): boolean =>
  name.length <= 100 && (/^\w[\w.:/-]*$/.test(name) || /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.:/+-]*$/u.test(name));

/**
 * Returns a definition's name: the declared one if it can be typed after a slash, or else one made from the file's
 * path. Throws if neither will do.
 */
export function definitionName(path: string, declared?: FieldValue): string {
  if (typeof declared === "string" && isName(declared)) return declared;
  const name = path
    .replace(/\.mdc?$/i, "")
    .replaceAll(" ", "-")
    .normalize();
  if (!isName(name))
    throw new Error(
      "its name must start with a letter, a digit or _, have only those and . : / + -, and be at most 100 characters",
    );
  return name;
}

/** Says which of the fields `known` a definition has, since flash does not apply them. It is empty if it has none. */
export function unappliedFields({ fields }: Pick<Definition, "fields">, known: string): string {
  const names = known.split(" ").filter((name) => fields.has(name));
  return names.length > 0 ? `flash does not apply its ${names.map((name) => `"${name}"`).join(", ")}` : "";
}

/** Joins the remarks on a file into one reason, without those that are empty. */
export const joinRemarks = (...remarks: (string | false | undefined)[]): string | undefined =>
  remarks.filter(Boolean).join("; ") || undefined;

/** A definition that has been found, and a way to read it. */
type Candidate = Pick<Definition, "file" | "source"> & {
  read(): (Frontmatter & Pick<Definition, "isCut" | "inclusions">) | Skipped;
};

function readFile(file: FoundFile, maxBytes: number): ReturnType<Candidate["read"]> {
  if (!isMarkdown(file.name)) return { skipped: 'its name does not end in ".md"' };
  const { text, isCut } = readExcerpt(requireMarkdown(file, file.real), maxBytes);
  const parsed = parseFrontmatter(text);
  const { fields, body, isUnclosed } = parsed;
  if (isUnclosed && isCut && maxBytes < MAX_BODY_BYTES) return readFile(file, MAX_BODY_BYTES);
  if (isUnclosed) throw new Error('its frontmatter has no closing "---" line');
  if (!body && fields.size === 0) throw new Error("it is empty");
  if (/(?:^|\/)README\.md$/.test(file.name) && fields.size === 0) return { skipped: "it is a README" };
  return { ...parsed, isCut };
}

function candidatesIn<T>(source: SetupSource, kind: DefinitionKind<T>, reportFile: FileReporter): Candidate[] {
  if (!kind.inConfig || !isOpencodeConfig(source)) {
    const { list = visibleEntries } = kind;
    const listed: ListFolder = (folder, isTop) =>
      isTop && source.only ? allEntries(folder).filter(({ name }) => name === source.only) : list(folder, isTop);
    const files = filesUnder(source, listed, (path, why) => reportFile(path, "warning", why));
    return files.map((file) => ({ file, source, read: () => readFile(file, kind.maxBytes) }));
  }
  return opencodeEntries(source, kind.inConfig.part, kind.inConfig).map(({ key, name, read }) => {
    const path = `${source.path}#${key}.${name}`;
    return {
      source,
      file: { name, path, real: path, folder: source.path, boundary: source.boundary },
      read() {
        const parsed = read();
        const { text: body, isCut } = excerpt(parsed.body, MAX_BODY_BYTES);
        return { ...parsed, body, isCut };
      },
    };
  });
}

function descriptionOf({ fields, body }: Frontmatter): string {
  const summary = fieldAsText(fields.get("description")) || (/[^\s#].*/.exec(body)?.[0] ?? "");
  return clip(summary.replace(/\s{2,}|[\t\n]/g, " ").trim(), MAX_DESCRIPTION_LENGTH);
}

/**
 * Loads every definition of one kind in `sources`, and reports what became of each file. `sources` and the result
 * are nearest first. A bad file gives a warning, and the others still load. A plugin's are named `PLUGIN:NAME`.
 */
export function loadDefinitions<T extends { name: string }>(
  sources: SetupSource[],
  reportFile: FileReporter,
  kind: DefinitionKind<T>,
): T[] {
  const byName = new Map<string, { value: T; file: FoundFile }>();

  function load({ file, source, read }: Candidate): Loaded<T> | Skipped {
    const content = read();
    if ("skipped" in content) return content;
    const result = kind.build({ ...content, file, source, description: descriptionOf(content) });
    if ("skipped" in result) return result;
    if (source.plugin) result.value.name = `${source.plugin.name}:${result.value.name}`;
    const nearer = byName.get(result.value.name)?.file;
    const refused = content.inclusions?.refused.join(", ");
    const warning = joinRemarks(result.warning, refused && `reading ${refused} is not permitted, so it is left out`);
    if (!nearer) return { ...result, warning, note: joinRemarks(result.note, describeRepeats(content)) };
    return { skipped: `it is ${nearer.real === file.real ? "the same file as" : "shadowed by"} ${nearer.path}` };
  }

  for (const candidate of sources.flatMap((source) => candidatesIn(source, kind, reportFile))) {
    const { file } = candidate;
    try {
      const result = load(candidate);
      if ("skipped" in result) {
        reportFile(file.path, "skipped", result.skipped);
        continue;
      }
      const { value, warning, note } = result;
      byName.set(value.name, { value, file });
      reportFile(file.path, warning ? "warning" : "loaded", warning ?? note);
    } catch (error) {
      reportFile(file.path, "warning", `${reasonOf(error)}. It is not loaded`);
    }
  }
  return [...byName.values()].map(({ value }) => value);
}
