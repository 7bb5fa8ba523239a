// Parses and edits JSON as people write it, with comments and trailing commas. Errors give a position and never quote
// the text, which may hold a key.

import { type Json, parseJson } from "./json.ts";

/** A parsed value and where it lies in the text. An object also has `members`, and an array has `items`. */
export type JsonNode = { value: Json; start: number; end: number; members?: Member[]; items?: JsonNode[] };
type Member = { key: string; start: number; node: JsonNode };

/** The keys and list indexes that lead to a value, such as ["permissions", "deny", 0]. */
export type JsonPath = readonly (string | number)[];

/** A syntax error in JSON with comments. Its message gives the line, the column and what was expected there. */
export class JsonSyntaxError extends Error {}

const MAX_DEPTH = 100;
const BLANK = /(?:\s+|\/\/[^\r\n]*|\/\*[\s\S]*?\*\/)*/y;
const SCALAR = /"[^"\\\r\n]*(?:\\.[^"\\\r\n]*)*"|[-\w.+]+/y;
const HINTS = [
  { found: /[“”‘’']/, hint: " (text needs straight double quotes)" },
  { found: /`/, hint: " (leave out the ``` lines of a code block)" },
];

function matchAt(pattern: RegExp, text: string, at: number): string {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0] ?? "";
}

function parseTree(text: string): JsonNode {
  let at = 0;

  function fail(expected: string): never {
    const lines = text.slice(0, at).split(/\r\n|\r|\n/);
    const hint = HINTS.find(({ found }) => found.test(text[at] ?? ""))?.hint ?? "";
    const column = (lines.at(-1) ?? "").length + 1;
    throw new JsonSyntaxError(`line ${lines.length}, column ${column}: expected ${expected}${hint}`);
  }

  /** Skips spaces and comments, and returns the next character. */
  function peek(): string | undefined {
    at += matchAt(BLANK, text, at).length;
    return text[at];
  }

  function take(char: string): boolean {
    if (peek() !== char) return false;
    at++;
    return true;
  }

  function parseItems<T>(close: string, parseItem: () => T): T[] {
    const found: T[] = [];
    while (!take(close)) {
      found.push(parseItem());
      if (!take(",") && peek() !== close) fail(`"," or "${close}"`);
    }
    return found;
  }

  function parseMember(depth: number): Member {
    if (peek() !== '"') fail('a name in double quotes, or "}"');
    const { value: key, start } = parseNode(depth);
    if (!take(":")) fail('":"');
    return { key: String(key), start, node: parseNode(depth) };
  }

  function parseNode(depth: number): JsonNode {
    peek();
    const start = at;
    if (depth > MAX_DEPTH) fail(`at most ${MAX_DEPTH} levels of nesting`);
    if (take("{")) {
      const members = parseItems("}", () => parseMember(depth + 1));
      return { value: Object.fromEntries(members.map(({ key, node }) => [key, node.value])), start, end: at, members };
    }
    if (take("[")) {
      const nodes = parseItems("]", () => parseNode(depth + 1));
      return { value: nodes.map(({ value }) => value), start, end: at, items: nodes };
    }
    const token = matchAt(SCALAR, text, at);
    const value = parseJson(token);
    if (value === undefined) fail(text[at] === '"' ? "text closed on this line, with backslashes doubled" : "a value");
    at += token.length;
    return { value, start, end: at };
  }

  const root = parseNode(0);
  if (peek() !== undefined) fail("the end of the file");
  return root;
}

const isBlank = (text: string): boolean => matchAt(BLANK, text, 0).length === text.length;

/**
 * Parses JSON with comments into a tree, which keeps positions and repeated keys. It throws a `JsonSyntaxError`. Text
 * with no value in it counts as an empty object. In a node's `value`, the last of a repeated key counts.
 */
export const parseJsoncTree = (text: string): JsonNode =>
  isBlank(text) ? { value: {}, start: 0, end: 0, members: [] } : parseTree(text);

/** Returns the offset of the key or list item that `path` leads to, or of the last one on the way that exists. */
export function offsetOf(node: JsonNode, [step, ...rest]: JsonPath): number {
  const member = node.members?.findLast(({ key }) => key === step);
  if (member && rest.length === 0) return member.start;
  const next = typeof step === "number" ? node.items?.[step] : member?.node;
  return next ? offsetOf(next, rest) : node.start;
}

/** A key that an object has more than once. `start` is the offset of one that is overridden, and `last` of the last. */
export type RepeatedKey = { key: string; start: number; last: number };

/** Returns the members of an object that a later one of the same name overrides. */
export function overriddenMembers({ members = [] }: JsonNode): Map<Member, RepeatedKey> {
  const lastStarts = new Map(members.map(({ key, start }) => [key, start]));
  const overridden = new Map<Member, RepeatedKey>();
  for (const member of members) {
    const { key, start } = member;
    const last = lastStarts.get(key) ?? start;
    if (last !== start) overridden.set(member, { key, start, last });
  }
  return overridden;
}

/** Lists the repeated keys of a tree, at any level. */
export function repeatedKeys(node: JsonNode): RepeatedKey[] {
  const children = node.items ?? node.members?.map((member) => member.node) ?? [];
  return [...overriddenMembers(node).values(), ...children.flatMap(repeatedKeys)];
}

/**
 * Returns `text` with the value at `path` set to `given`, creating the objects on the way. With `appends`, `given` is
 * added to the list at `path`. Comments and layout elsewhere stay as they are.
 */
export function setInJsonc(text: string, path: readonly string[], given: Json, appends = false): string {
  const value = appends ? [given] : given;
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  if (isBlank(text)) return setInJsonc(`${text}${/[^\n]$/.test(text) ? newline : ""}{}${newline}`, path, value);

  // Find the deepest value on the path that already exists.
  let node = parseTree(text);
  let depth = 0;
  for (const key of path) {
    const member = node.members?.findLast((candidate) => candidate.key === key);
    if (!member) break;
    node = member.node;
    depth++;
  }

  const indentUnit = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const indent = indentUnit.repeat(depth);

  /** Writes the value as JSON, nested under the keys that do not exist yet. */
  function format(keys: readonly string[], margin: string): string {
    const nested = keys.reduceRight<Json>((inner, key) => ({ [key]: inner }), value);
    return JSON.stringify(nested, null, indentUnit).replaceAll("\n", newline + margin);
  }

  const missingKeys = path.slice(depth);
  const [newKey, ...deeperKeys] = missingKeys;
  let siblings: JsonNode[];
  let added: string;
  if (newKey !== undefined && node.members) {
    siblings = node.members.map((member) => member.node);
    added = `${JSON.stringify(newKey)}: ${format(deeperKeys, indent + indentUnit)}`;
  } else if (newKey === undefined && appends && node.items) {
    siblings = node.items;
    added = JSON.stringify(given);
  } else {
    // One string where a list belongs stays, as the list's first item.
    if (newKey === undefined && appends && typeof node.value === "string")
      return setInJsonc(text, path, [node.value, given]);
    return text.slice(0, node.start) + format(missingKeys, indent) + text.slice(node.end);
  }

  // The new item goes after any comment on the last one, whose comma goes before that comment.
  const lastEnd = siblings.at(-1)?.end ?? node.start + 1;
  const tail = text.slice(lastEnd, node.end - 1);
  const comma = siblings.length > 0 && isBlank(tail) ? "," : "";
  const addedLine = newline + indent + indentUnit + added;
  return text.slice(0, lastEnd) + comma + tail.trimEnd() + addedLine + newline + indent + text.slice(node.end - 1);
}

/** Returns `text` without the span from `start` to `end`, and without its line if nothing else is on that. */
function cutOut(text: string, start: number, end: number): string {
  const before = text.slice(0, start);
  const after = text.slice(end).replace(/^[ \t]+/, "");
  const lineStart = before.lastIndexOf("\n") + 1;
  if (!/^\r?\n/.test(after)) return before + after;
  return before.slice(lineStart).trim()
    ? before.trimEnd() + after
    : before.slice(0, lineStart) + after.replace(/^\r?\n/, "");
}

/** Returns `text` without the key at `path`, however often it is repeated. Comments outside that key and its value stay. */
export function removeFromJsonc(text: string, path: readonly string[]): string {
  let parent: JsonNode | undefined = parseJsoncTree(text);
  for (const key of path.slice(0, -1)) parent = parent?.members?.findLast((member) => member.key === key)?.node;
  const members = parent?.members ?? [];
  const index = members.findLastIndex(({ key }) => key === path.at(-1));
  const member = members[index];
  if (!member) return text;

  const { start, node } = member;
  const nextToken = (offset: number) => offset + matchAt(BLANK, text, offset).length;
  const withoutComma = (rest: string, at: number) => rest.slice(0, at) + rest.slice(at + 1);
  const previous = members[index - 1];
  // Its own comma goes with it. The last member has none, and then the comma before it would be left trailing.
  const hasComma = text[nextToken(node.end)] === ",";
  const rest = cutOut(hasComma ? withoutComma(text, nextToken(node.end)) : text, start, node.end);
  return removeFromJsonc(hasComma || !previous ? rest : withoutComma(rest, nextToken(previous.node.end)), path);
}
