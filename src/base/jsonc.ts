// JSON as people write it, with comments and trailing commas. Errors give a position and never quote the text,
// which may hold a key.

import { type Json, parseJson } from "./json.ts";

type Node = { value: Json; start: number; end: number; members?: Member[]; items?: Node[] };
type Member = { key: string; start: number; node: Node };

export class JsonSyntaxError extends Error {}

const MAX_DEPTH = 100;
const BLANK = /(?:\s+|\/\/[^\r\n]*|\/\*[\s\S]*?\*\/)*/y;
const SCALAR = /"[^"\\\r\n]*(?:\\.[^"\\\r\n]*)*"|[-\w.+]+/y;

function matchAt(pattern: RegExp, text: string, at: number): string {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0] ?? "";
}

function parseTree(text: string): Node {
  let at = 0;

  function fail(expected: string): never {
    const lines = text.slice(0, at).split(/\r\n|\r|\n/);
    const found = /[“”‘’']/.test(text[at] ?? "") ? " (text needs straight double quotes)" : "";
    const column = (lines.at(-1) ?? "").length + 1;
    throw new JsonSyntaxError(`line ${lines.length}, column ${column}: expected ${expected}${found}`);
  }

  function peek(): string | undefined {
    at += matchAt(BLANK, text, at).length;
    return text[at];
  }

  function take(char: string): boolean {
    if (peek() !== char) return false;
    at++;
    return true;
  }

  function items<T>(close: string, item: () => T): T[] {
    const found: T[] = [];
    while (!take(close)) {
      found.push(item());
      if (!take(",") && peek() !== close) fail(`"," or "${close}"`);
    }
    return found;
  }

  function member(depth: number): Member {
    if (peek() !== '"') fail('a name in double quotes, or "}"');
    const { value: key, start } = node(depth);
    if (!take(":")) fail('":"');
    return { key: String(key), start, node: node(depth) };
  }

  function node(depth: number): Node {
    peek();
    const start = at;
    if (depth > MAX_DEPTH) fail(`at most ${MAX_DEPTH} levels of nesting`);
    if (take("{")) {
      const members = items("}", () => member(depth + 1));
      return { value: Object.fromEntries(members.map(({ key, node }) => [key, node.value])), start, end: at, members };
    }
    if (take("[")) {
      const nodes = items("]", () => node(depth + 1));
      return { value: nodes.map(({ value }) => value), start, end: at, items: nodes };
    }
    const token = matchAt(SCALAR, text, at);
    const value = parseJson(token);
    if (value === undefined) fail(text[at] === '"' ? "text closed on this line, with backslashes doubled" : "a value");
    at += token.length;
    return { value, start, end: at };
  }

  const root = node(0);
  if (peek() !== undefined) fail("the end of the file");
  return root;
}

const isBlank = (text: string): boolean => matchAt(BLANK, text, 0).length === text.length;

/** A text with nothing but comments in it is an empty object. */
export const parseJsonc = (text: string): Json => (isBlank(text) ? {} : parseTree(text).value);

/** Returns `text` with one value set, or with `appends` added to a list. Every other character stays where it is. */
export function setInJsonc(text: string, path: readonly string[], given: Json, appends = false): string {
  const value = appends ? [given] : given;
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  if (isBlank(text)) return setInJsonc(`${text}${/[^\n]$/.test(text) ? newline : ""}{}${newline}`, path, value);

  let node = parseTree(text);
  let depth = 0;
  for (const key of path) {
    const member = node.members?.findLast((candidate) => candidate.key === key);
    if (!member) break;
    node = member.node;
    depth++;
  }

  const unit = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const format = (keys: readonly string[], indent: string) => {
    const nested = keys.reduceRight<Json>((inner, key) => ({ [key]: inner }), value);
    return JSON.stringify(nested, null, unit).replaceAll("\n", newline + indent);
  };
  const [key, ...deeper] = path.slice(depth);
  const outer = unit.repeat(depth);
  const siblings = key === undefined ? appends && node.items : node.members?.map((member) => member.node);
  if (!siblings) return text.slice(0, node.start) + format(path.slice(depth), outer) + text.slice(node.end);

  // The new member goes after any comment on the last one, whose comma goes before that comment.
  const lastEnd = siblings.at(-1)?.end ?? node.start + 1;
  const tail = text.slice(lastEnd, node.end - 1);
  const comma = siblings.length > 0 && isBlank(tail) ? "," : "";
  const added = key === undefined ? JSON.stringify(given) : `${JSON.stringify(key)}: ${format(deeper, outer + unit)}`;
  const member = newline + outer + unit + added;
  return text.slice(0, lastEnd) + comma + tail.trimEnd() + member + newline + outer + text.slice(node.end - 1);
}
