import type { Redirect, Script, Span } from "./syntax.ts";

/** The message completes "The command has …". */
export class Unreadable extends Error {
  readonly span: Span;

  constructor(message: string, span: Span) {
    super(message);
    this.span = span;
  }
}

export type PendingDocument = { redirect: Redirect; delimiter: string; expands: boolean };

export type Scanner = {
  text: string;
  at: number;
  depth: number;
  /** Here-documents whose bodies begin after the next newline. */
  documents: PendingDocument[];
  /** Words hold scripts and scripts hold words. This lets the one module call the other. */
  script(scanner: Scanner): Script;
};

const MAX_DEPTH = 40;

export function reject(scanner: Scanner, what: string, start = scanner.at): never {
  const length = /^\S{0,40}/.exec(scanner.text.slice(start, start + 40))?.[0].length ?? 0;
  throw new Unreadable(what, { start, end: start + length });
}

/** What a sticky pattern matches here, or "". */
export function peek(scanner: Scanner, pattern: RegExp): string {
  pattern.lastIndex = scanner.at;
  return pattern.exec(scanner.text)?.[0] ?? "";
}

export function take(scanner: Scanner, wanted: RegExp | string): string {
  const isLiteral = typeof wanted === "string";
  const found = isLiteral ? (scanner.text.startsWith(wanted, scanner.at) ? wanted : "") : peek(scanner, wanted);
  scanner.at += found.length;
  return found;
}

export function nested<T>(scanner: Scanner, read: () => T): T {
  if (++scanner.depth > MAX_DEPTH) reject(scanner, "too much nesting");
  const result = read();
  scanner.depth--;
  return result;
}
