// Parses the frontmatter of Markdown files as people write it, which is often not valid YAML. Parsing never fails, and
// takes linear time: no pattern here may scan the same text again from many starts.

import { isObject, type Json, type JsonObject } from "../base/json.ts";
import { clip } from "../base/text.ts";

/** The value of a frontmatter field: text, a list, or `null` for a nested map, which is in `nested`. */
export type FieldValue = string | string[] | null;

/** A Markdown file, split into its frontmatter and its body. */
export type Frontmatter = {
  /** The keys are in kebab-case, however they were written. */
  fields: Map<string, FieldValue>;
  /** The content of each field that is a map or a list of maps. Its keys are as written, and its values are text. */
  nested: Map<string, Json>;
  /** The fields that are written twice, or that hold a map with a key that is. Only the last of those counts. */
  repeated: string[];
  /** The text below the frontmatter. */
  body: string;
  /** Whether the opening `---` has no closing line. Then there are no fields, and the body is the whole text. */
  isUnclosed: boolean;
};

const OPENING = /^\s*---+[ \t]*\n/;
const CLOSING = /^(?:---+|\.\.\.)[ \t]*$/m;
const KEY = /^\s*["']?(\w[\w-]*)["']?\s*:/;
const NESTED_KEY = /^(?:"[^"]*"|'[^']*'|\w+\([^()]*\)|\S+):(?:\s|$)/;
const NESTED_ENTRY = /^("[^"]*"|'[^']*'|.+?):(?:\s+|$)/;
const FLOW_TOKEN =
  /\[(?:"(?:[^"\\]|\\.)*"|'[^']*'|[^[\]"'])*\](?=\s*[,}])|"(?:[^"\\]|\\.)*"|'[^']*'|[{},]|[^\s{},:][^{},:]*/g;
const MAX_DEPTH = 3;
const SIMPLE_VALUE = /^\w[^#]*$/;
const BULLET = /^[-*](?:\s|$)/;
const BLOCK_HEADER = /^[|>][-+\d]{0,2}(?:\s+#|$)/;
const DOUBLE_QUOTED = /^"([^"\\]*(?:\\.[^"\\]*)*)"(?:\s+#|$)/s;
const SINGLE_QUOTED = /^'([^']*(?:''[^']*)*)'(?:\s+#|$)/;
// A quote opens only at the start of an item, so that "it's" opens none.
const LIST_TOKEN = /(?=["'])(?<=[[,\n]\s*)(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')|(?<=\s)(#(?!\S).*)|\([^()]*\)|[\s\S]/g;
const ESCAPES: Record<string, string> = { n: "\n", t: "\t", '"': '"', "\\": "\\", "/": "/" };

const indentOf = (line: string): number => line.length - line.trimStart().length;
const isContent = (line: string): boolean => /^\s*[^\s#]/.test(line);

// Unlike in YAML, "Fixes #12" keeps its end.
const withoutComment = (text: string): string =>
  text
    .split(/(?:^|\s)#(?:\s|$)/, 1)
    .join("")
    .trim();

/** Joins lines with spaces, as YAML's `>` does. A blank line becomes a line break. */
const foldLines = (lines: string[]): string =>
  lines
    .map((line) => line.trim() || "\n")
    .join(" ")
    .replace(/ ?\n ?/g, "\n")
    .trim();

/** Removes the quotes and escapes of a quoted value, or the comment after a plain one. */
function parseScalar(text: string): string {
  const doubleQuoted = DOUBLE_QUOTED.exec(text)?.[1]?.replace(/\\(u[\da-fA-F]{4}|.)/g, (whole, code: string) =>
    code.length > 1 ? String.fromCharCode(Number.parseInt(code.slice(1), 16)) : (ESCAPES[code] ?? whole),
  );
  return doubleQuoted ?? SINGLE_QUOTED.exec(text)?.[1]?.replaceAll("''", "'") ?? withoutComment(text);
}

/** Joins lines with their line breaks and without their common indent, as YAML's `|` does. */
function literalBlock(lines: string[]): string {
  const margin = indentOf(lines.find((line) => line.trim()) ?? "");
  const dedented = lines.map((line) => line.slice(Math.min(margin, indentOf(line))));
  return dedented.join("\n").trim();
}

const listOf = (items: string[]): string[] => items.map((item) => parseScalar(item.trim())).filter(Boolean);

/** Parses a list such as `[a, "b"]`. Returns `undefined` if anything but a comment follows it, or it is not closed. */
function inlineList(text: string): string[] | undefined {
  const items = [""];
  for (const { 0: token, 1: comment, index } of text.matchAll(LIST_TOKEN).drop(1)) {
    if (token === "[") break;
    if (token === "]") {
      const isWholeText = /^(?:\s+#|$)/.test(text.slice(index + 1));
      return isWholeText ? listOf(items.map((item) => foldLines(item.trim().split(/\n+/)))) : undefined;
    }
    if (token === ",") items.push("");
    else if (!comment) items[items.length - 1] += token;
  }
  return undefined;
}

/** Parses one field's value. `head` is what follows the colon, and `rest` is the lines up to the next key. */
function readValue(head: string, rest: string[]): FieldValue {
  if (rest.length === 0 && SIMPLE_VALUE.test(head)) return head;
  if (BLOCK_HEADER.test(head)) return head.startsWith("|") ? literalBlock(rest) : foldLines(rest);
  const below = rest.filter(isContent).map((line) => line.trim());
  if (withoutComment(head) === "") {
    if (BULLET.test(below[0] ?? "")) return listOf(below.map((line) => line.replace(BULLET, "")));
    if (NESTED_KEY.test(below[0] ?? "")) return null;
  }
  const lines = [head, ...below];
  const plain = foldLines(lines.map(withoutComment).filter(Boolean));
  if (/^["']/.test(plain)) return parseScalar(foldLines(lines.slice(isContent(head) ? 0 : 1)));
  if (plain.startsWith("{") && plain.endsWith("}") && plain.includes(":")) return null;
  if (!plain.startsWith("[")) return plain;
  return inlineList(lines.filter(isContent).join("\n")) ?? plain;
}

/** Makes a map of its entries, and calls `onRepeat` if that loses one. */
function mapOf(entries: [string, Json][], onRepeat: () => void): JsonObject {
  const map = Object.fromEntries(entries);
  if (Object.keys(map).length < entries.length) onRepeat();
  return map;
}

/** Parses a map such as `{bash: {"git *": allow}}`, from the token after its opening brace. */
function flowMap(tokens: Iterator<string, undefined>, onRepeat: () => void, depth: number): JsonObject {
  const entries: [string, Json][] = [];
  for (let key = tokens.next().value; key !== undefined && key !== "}"; key = tokens.next().value) {
    if (key === ",") continue;
    const value = tokens.next().value ?? "";
    const isMap = value === "{" && depth < MAX_DEPTH;
    const plain = (value.startsWith("[") && inlineList(value)) || parseScalar(value.trim());
    entries.push([parseScalar(key.trim()), isMap ? flowMap(tokens, onRepeat, depth + 1) : plain]);
  }
  return mapOf(entries, onRepeat);
}

/** Parses a value that may be a map or a list of maps. `head` is what follows its key, and `rest` the lines below that. */
function readNested(head: string, rest: string[], onRepeat: () => void, depth = 0): Json {
  const lines = rest.filter(isContent);
  if (head.startsWith("{"))
    return flowMap(([head, ...lines].join(" ").match(FLOW_TOKEN) ?? []).values().drop(1), onRepeat, depth);
  const [first] = lines;
  if (first === undefined || withoutComment(head) !== "" || depth >= MAX_DEPTH) return readValue(head, rest);
  const isList = BULLET.test(first.trim());
  const groups: string[][] = [];
  for (const line of lines) {
    if (indentOf(line) <= indentOf(first) && BULLET.test(line.trim()) === isList) groups.push([line]);
    else groups.at(-1)?.push(line);
  }
  if (isList)
    return groups.map(([line = "", ...below]) => {
      const item = line.replace(/[-*]/, " ");
      return NESTED_KEY.test(item.trim())
        ? readNested("", [item, ...below], onRepeat, depth + 1)
        : parseScalar(item.trim());
    });
  const entries = groups.map(([line = "", ...below]): [string, Json] => {
    const [start, key = ""] = NESTED_ENTRY.exec(line.trim()) ?? [line, line.trim()];
    return [parseScalar(key), readNested(line.trim().slice(start.length), below, onRepeat, depth + 1)];
  });
  return mapOf(entries, onRepeat);
}

const toKebabCase = (key: string): string => key.replace(/(?<=[a-z])(?=[A-Z])|_/g, "-").toLowerCase();

function readFields(lines: string[]): Pick<Frontmatter, "fields" | "nested" | "repeated"> {
  const entries: { key: string; head: string; rest: string[] }[] = [];
  let margin = Number.POSITIVE_INFINITY;
  for (const line of lines) {
    const match = KEY.exec(line);
    if (match?.[1] && indentOf(line) <= margin) {
      margin = indentOf(line);
      entries.push({ key: toKebabCase(match[1]), head: line.slice(match[0].length).trim(), rest: [] });
    } else if (!line.startsWith("#")) {
      entries.at(-1)?.rest.push(line);
    }
  }
  const fields = new Map<string, FieldValue>();
  const nested = new Map<string, Json>();
  const repeated = new Set<string>();
  for (const { key, head, rest } of entries) {
    const value = readValue(head, rest);
    if (fields.has(key)) repeated.add(key);
    fields.set(key, value);
    const isListOfMaps = Array.isArray(value) && !head && NESTED_KEY.test(value[0] ?? "");
    if (value === null || isListOfMaps)
      nested.set(
        key,
        readNested(head, rest, () => repeated.add(key)),
      );
    else nested.delete(key);
  }
  return { fields, nested, repeated: [...repeated] };
}

/** Splits a Markdown file into the fields of its frontmatter, if it has any, and its body. */
export function parseFrontmatter(written: string): Frontmatter {
  const text = written.replace(/\r\n?/g, "\n");
  const opening = OPENING.exec(text);
  const rest = text.slice(opening?.[0].length);
  const closing = opening && CLOSING.exec(rest);
  if (!closing) return { ...readFields([]), body: text.trim(), isUnclosed: opening !== null };
  return {
    ...readFields(rest.slice(0, closing.index).trimEnd().split("\n")),
    body: rest.slice(closing.index + closing[0].length).trim(),
    isUnclosed: false,
  };
}

/** Returns what a Markdown file would give if it had these fields in its frontmatter, and this body. */
export function frontmatterOfJson(written: JsonObject, body: string): Frontmatter {
  const result: Frontmatter = { ...readFields([]), body, isUnclosed: false };
  for (const [key, value = null] of Object.entries(written)) {
    if (value === null) continue;
    const isNested = [value].flat().some(isObject);
    const plain = isNested ? null : Array.isArray(value) ? value.map(String) : String(value);
    result.fields.set(toKebabCase(key), plain);
    if (isNested) result.nested.set(toKebabCase(key), value);
  }
  return result;
}

/** Says which fields are repeated, to follow a path and a colon. It is empty if none is. */
export const describeRepeats = ({ repeated }: Pick<Frontmatter, "repeated">): string =>
  repeated.length > 0 ? `a key is repeated in "${clip(repeated.join('", "'), 200)}", and only the last counts` : "";

/**
 * Returns a field as text, or an empty string if it is absent or a map. A list gets its brackets back, since a value
 * such as `[file]` was not meant as a list where text is wanted.
 */
export function fieldAsText(value: FieldValue | undefined): string {
  return Array.isArray(value) ? `[${value.join(", ")}]` : (value ?? "");
}

/** Returns the items of a field that is a list, or that is text with commas or spaces between them. */
export const fieldAsWords = (value: FieldValue | undefined): string[] =>
  [value ?? []].flat().flatMap((item) => item.match(/[^\s,]+/g) ?? []);

/**
 * Reads a field as true (`true`, `yes`, `on`, `1`) or false (`false`, `no`, `off`, `0`). Anything else gives
 * `undefined`.
 */
export function fieldAsBoolean(value: FieldValue | undefined): boolean | undefined {
  if (typeof value !== "string") return undefined;
  if (/^(?:true|yes|on|1)\b/i.test(value)) return true;
  return /^(?:false|no|off|0)\b/i.test(value) ? false : undefined;
}
