// Reads opencode.json. The loaders of commands, profiles, instructions, rules and servers each take their own part.

import { dirname, resolve } from "node:path";
import type { Environment } from "../base/environment.ts";
import { ignoreErrors, reasonOf } from "../base/errors.ts";
import { isObject, type JsonObject, objectOf, stringOf } from "../base/json.ts";
import { expandHome } from "../base/paths.ts";
import { clip } from "../base/text.ts";
import { readSettingsFile } from "../config/file.ts";
import { type Frontmatter, frontmatterOfJson } from "./frontmatter.ts";
import { KIB, readExcerpt, resolveSource, type Source } from "./sources.ts";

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

/** Fills in each `{file:path}` of a prompt. Throws if one cannot be read. A project may include only its own prose. */
function withIncludedFiles(text: string, { path, boundary }: Source, env: Environment): string {
  let count = 0;
  let includedChars = 0;
  return text.replace(/\{file:([^{}]+)\}/g, (written, name: string) => {
    try {
      if (++count > MAX_INCLUDED_FILES) throw new Error(`a prompt may include ${MAX_INCLUDED_FILES} files`);
      const real = resolveSource({ path: resolve(dirname(path), expandHome(name, env)), boundary });
      if (boundary && !/\.(md|txt)$/i.test(real)) throw new Error("a project may include only .md and .txt files");
      // More is read than will be kept, so that the loader sees that the prompt is too long, and says so.
      const included = includedChars > MAX_INCLUDED_BYTES ? "" : readExcerpt(real, 2 * MAX_INCLUDED_BYTES).text;
      includedChars += included.length;
      return included;
    } catch (error) {
      throw new Error(`${clip(written, 100)}: ${reasonOf(error)}`);
    }
  });
}

/** An agent or a command that an opencode.json defines. `read` gives it as its Markdown file would, or throws. */
type OpencodeEntry = { key: string; name: string; read(): Frontmatter };

/** Lists the agents or the commands that an opencode.json defines. */
export function opencodeEntries(source: Source, part: "agents" | "commands", env: Environment): OpencodeEntry[] {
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
          return frontmatterOfJson(
            fields,
            withIncludedFiles(stringOf(prompt ?? system ?? template), source, env).trim(),
          );
        },
      })),
  );
}
