// Reads opencode.json. The loaders of commands, profiles, instructions, rules and servers each take their own part.

import { dirname, resolve } from "node:path";
import type { Environment } from "../base/environment.ts";
import { ignoreErrors, reasonOf } from "../base/errors.ts";
import { isObject, type JsonObject, objectOf, stringOf } from "../base/json.ts";
import { expandHome } from "../base/paths.ts";
import { clip } from "../base/text.ts";
import { readSettingsFile } from "../config/file.ts";
import { type Frontmatter, frontmatterOfJson } from "./frontmatter.ts";
import { HOLDS_SECRETS, KIB, readExcerpt, resolveSource, type Source } from "./sources.ts";

/** The keys of opencode.json that flash reads, for each thing that they hold. Version 2 of opencode has the plurals. */
export const OPENCODE_KEYS = {
  agents: ["agent", "agents"],
  commands: ["command", "commands"],
  permissions: ["tools", "permission", "permissions"],
  others: ["instructions", "mcp", "skills", "$schema"],
};

const MAX_INCLUDED_BYTES = 64 * KIB;
const MAX_INCLUDED_FILES = 20;
const MAX_ENTRIES = 1000;

/** Whether a source is an opencode.json, and not a folder. */
export const isOpencodeConfig = ({ path }: Source): boolean => /\/opencode\.jsonc?$/.test(path);

/** Returns the settings in an opencode.json. A bad file has none here, since the loader of its rules warns of it. */
export const readOpencodeConfig = (source: Source): JsonObject =>
  ignoreErrors(() => readSettingsFile(resolveSource(source))) ?? {};

/** Whether an opencode.json has a `{file:path}` anywhere. */
export const includesFiles = (source: Source): boolean => JSON.stringify(readOpencodeConfig(source)).includes("{file:");

/** Says whether the permission rules allow reading a real path. */
export type MayInclude = (real: string) => boolean;

/** What filling in a `{file:path}` needs. Without `mayInclude`, no file is permitted. */
export type IncludeOptions = { env: Environment; mayInclude?: MayInclude };

/** The files that a prompt names: the real paths of those that it holds, and those that it may not, as written. */
export type Inclusions = { included: string[]; refused: string[] };

/**
 * Fills in each `{file:path}` of a prompt. Throws if one cannot be read. A project may include only its own prose. One
 * that is not permitted stays as it is written, so that an agent's own limits still load.
 */
function withIncludedFiles(text: string, { path, boundary }: Source, { env, mayInclude }: IncludeOptions) {
  const inclusions: Inclusions = { included: [], refused: [] };
  let count = 0;
  let includedChars = 0;
  const filled = text.replace(/\{file:([^{}]+)\}/g, (written, name: string) => {
    try {
      if (++count > MAX_INCLUDED_FILES) throw new Error(`a prompt may include ${MAX_INCLUDED_FILES} files`);
      const real = resolveSource({ path: resolve(dirname(path), expandHome(name, env)), boundary });
      if (boundary && !/\.(md|txt)$/i.test(real)) throw new Error("a project may include only .md and .txt files");
      if (HOLDS_SECRETS.test(real) || !mayInclude?.(real)) {
        inclusions.refused.push(clip(written, 100));
        return written;
      }
      inclusions.included.push(real);
      // More is read than will be kept, so that the loader sees that the prompt is too long, and says so.
      const included = includedChars > MAX_INCLUDED_BYTES ? "" : readExcerpt(real, 2 * MAX_INCLUDED_BYTES).text;
      includedChars += included.length;
      return included;
    } catch (error) {
      throw new Error(`${clip(written, 100)}: ${reasonOf(error)}`);
    }
  });
  return { filled, inclusions };
}

/** An agent or a command that an opencode.json defines. `read` gives it as its Markdown file would, or throws. */
type OpencodeEntry = { key: string; name: string; read(): Frontmatter & { inclusions: Inclusions } };

/** Lists the agents or the commands that an opencode.json defines. */
export function opencodeEntries(source: Source, part: "agents" | "commands", options: IncludeOptions): OpencodeEntry[] {
  const config = readOpencodeConfig(source);
  return OPENCODE_KEYS[part].flatMap((key) =>
    Object.entries(objectOf(config[key]))
      .slice(0, MAX_ENTRIES + 1)
      .map(([name, entry], index) => ({
        key,
        name,
        read() {
          if (index === MAX_ENTRIES) throw new Error(`only the first ${MAX_ENTRIES} entries of "${key}" are read`);
          if (!isObject(entry)) throw new Error("it must be an object");
          const { prompt, system, template, ...fields } = entry;
          const { filled, inclusions } = withIncludedFiles(stringOf(prompt ?? system ?? template), source, options);
          return { ...frontmatterOfJson(fields, filled.trim()), inclusions };
        },
      })),
  );
}
