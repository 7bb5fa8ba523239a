// Reads and writes settings files, which are JSON with comments. One that cannot be parsed is reported and never
// overwritten.

import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { codeOf, reasonOf, UsageError } from "../base/errors.ts";
import { readUpTo, writeAtomically } from "../base/files.ts";
import { isObject, type Json, type JsonObject } from "../base/json.ts";
import {
  type JsonNode,
  JsonSyntaxError,
  parseJsoncTree,
  removeFromJsonc,
  repeatedKeys,
  setInJsonc,
} from "../base/jsonc.ts";
import { realPathOf } from "../base/paths.ts";
import type { Redact } from "../base/secrets.ts";
import { clip } from "../base/text.ts";
import { type DecodedFile, decodeFile, encodeUnicodeFile, showStrayBytes, UTF8 } from "../base/unicode.ts";

const MAX_BYTES = 1024 * 1024;
const MAX_REPEATS_SHOWN = 10;

/** How the sentence ends that refuses a file. */
type Refusals = { tooLarge: string; notText: string };

const FOR_SETTINGS: Refusals = {
  tooLarge: "which is too large for settings. Move it aside.",
  notText: "Save it as UTF-8, or move it aside.",
};

/** Reads and decodes a settings file. Returns `undefined` if it does not exist. */
function readText(file: string, { tooLarge, notText } = FOR_SETTINGS): DecodedFile | undefined {
  let bytes: Buffer | undefined;
  try {
    bytes = readUpTo(file, MAX_BYTES);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw new UsageError(`Cannot read ${file}: ${reasonOf(error)}.`);
  }
  if (!bytes) throw new UsageError(`${file} is over 1 MiB, ${tooLarge}`);
  const decoded = decodeFile(bytes);
  if (!decoded) throw new UsageError(`${file} is not a text file. ${notText}`);
  return decoded;
}

/** A settings file with the positions of its values, for messages that name a line. */
export type SettingsDocument = {
  file: string;
  value: JsonObject;
  tree: JsonNode;
  /** Returns the number of the line that holds an offset of the tree's. */
  lineAt(offset: number): number;
};

function parse(file: string, stored: string): SettingsDocument {
  const text = showStrayBytes(stored);
  const lineAt = (offset: number) => text.slice(0, offset).split(/\r\n|\r|\n/).length;
  try {
    const tree = parseJsoncTree(text);
    if (isObject(tree.value)) return { file, value: tree.value, tree, lineAt };
    throw new UsageError(`${file} must hold one JSON object, such as {"model": "…"}.`);
  } catch (error) {
    if (!(error instanceof JsonSyntaxError)) throw error;
    throw new UsageError(`${file}, ${error.message}. Fix that and try again; the file was not changed.`);
  }
}

/** Reads a settings file. Returns `undefined` if it does not exist, and throws a `UsageError` if it is unusable. */
export function readSettingsDocument(file: string, refusals?: Refusals): SettingsDocument | undefined {
  const decoded = readText(file, refusals);
  return decoded && parse(file, decoded.text);
}

/** Like `readSettingsDocument`, for a caller that needs only the object in the file. */
export const readSettingsFile = (file: string): JsonObject | undefined => readSettingsDocument(file)?.value;

/** Returns a warning for each of the first few keys that a file repeats, since only the last of them counts. */
export function repeatedKeyWarnings({ file, tree, lineAt }: SettingsDocument, redact: Redact): string[] {
  return repeatedKeys(tree)
    .slice(0, MAX_REPEATS_SHOWN)
    .map(({ key, start, last }) => {
      const name = clip(redact(key), 60);
      return `${file}, line ${lineAt(start)}: "${name}" is set again on line ${lineAt(last)}, and only that counts.`;
    });
}

/** One change for `saveSettings` to make. */
export type SettingChange = {
  /** The keys that lead to the value, such as ["providers", "local", "model"]. */
  path: readonly string[];
  /** `undefined` removes the key. */
  value: Json | undefined;
  /** Adds the value to the list at `path`, and does not replace that list. */
  appends?: true;
};

/**
 * Saves changes to a settings file, and creates it if need be. The file's other text and its encoding stay as they are,
 * and so does whatever another flash has saved meanwhile. Changes that depend on the file's content are given as a
 * function of it, which is called while the file is locked, and with `undefined` if it does not exist.
 */
export async function saveSettings(
  file: string,
  changes: readonly SettingChange[] | ((current?: JsonObject) => readonly SettingChange[]),
): Promise<void> {
  const { withLock } = await import("../base/lock.ts");
  // A config that is linked into a dotfiles repository stays linked.
  const real = realPathOf(file);
  try {
    mkdirSync(dirname(real), { recursive: true, mode: 0o700 });
    await withLock(`${real}.lock`, () => {
      const stored = readText(real);
      const { text: before, encoding } = stored ?? { text: "", encoding: UTF8 };
      // This throws for a file with a syntax error, which must not be overwritten.
      const current = parse(file, before).value;
      let text = before;
      for (const { path, value, appends } of typeof changes === "function" ? changes(stored && current) : changes)
        text = value === undefined ? removeFromJsonc(text, path) : setInJsonc(text, path, value, appends);
      const bytes = encodeUnicodeFile({ text, encoding });
      if (bytes.length > MAX_BYTES)
        throw new UsageError(`Cannot save ${file}: it would be over 1 MiB. Remove what you no longer need from it.`);
      writeAtomically(real, bytes, 0o600);
    });
  } catch (error) {
    throw error instanceof UsageError ? error : new UsageError(`Cannot save ${file}: ${reasonOf(error)}.`);
  }
}
