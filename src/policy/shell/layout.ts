// What lies between words: blanks, comments, newlines, redirections and the bodies of here-documents.

import { type PendingDocument, peek, reject, type Scanner, take } from "./scanner.ts";
import { bareText, type Redirect, type Word } from "./syntax.ts";
import { readDocument, readWord } from "./words.ts";

const BLANKS = /(?:[ \t]+|\\\n)*(?:#[^\n]*)?/y;
const REDIRECT = /&>>?|\d*(?:<<<|<<-?|<>|<&|>&|>>|>\||[<>](?!\())/y;

export const skipBlanks = (scanner: Scanner): string => take(scanner, BLANKS);

function readBody(scanner: Scanner, { redirect, delimiter, expands }: PendingDocument): Word {
  const start = scanner.at;
  for (let continued = ""; ; ) {
    const end = scanner.at;
    if (end === scanner.text.length) reject(scanner, "a here-document with no end", redirect.start);
    const raw = take(scanner, /[^\n]*\n?/y).replace(/\n$/, "");
    const line = redirect.operator === "<<-" ? raw.replace(/^\t+/, "") : raw;
    if (continued && (line === delimiter || continued.slice(0, -1) + line === delimiter)) {
      reject(scanner, "a here-document whose end is split by a backslash", redirect.start);
    }
    continued = expands && line.endsWith("\\") ? continued.slice(0, -1) + line : "";
    if (line !== delimiter) continue;
    if (expands) return readDocument({ ...scanner, text: scanner.text.slice(0, end), at: start, documents: [] });
    return { start, end, pieces: [{ type: "text", text: scanner.text.slice(start, end), quoted: true }] };
  }
}

/** Returns whether there was a newline. */
export function skipLines(scanner: Scanner): boolean {
  let found = false;
  for (skipBlanks(scanner); take(scanner, "\n"); skipBlanks(scanner)) {
    found = true;
    for (const document of scanner.documents.splice(0)) document.redirect.target = readBody(scanner, document);
  }
  return found;
}

export function readRedirect(scanner: Scanner): Redirect | undefined {
  const start = scanner.at;
  if (peek(scanner, /\{\w+\}[<>]|\d\d+[<>]|\d&>|\d*<\d*-\d*>/y))
    reject(scanner, "a redirection that the shells read differently");
  const [, fd = "", operator] = /^(\d*)(.+)$/.exec(take(scanner, REDIRECT)) ?? [];
  if (!operator) return undefined;
  const isGlued = peek(scanner, /[!<>#]/y);
  skipBlanks(scanner);
  const target = isGlued || peek(scanner, /\d+[<>]/y) ? undefined : readWord(scanner);
  if (!target || (operator === "<&" && !/^(\d|-)$/.test(bareText(target) ?? "")))
    reject(scanner, "a redirection with no clear target", start);

  const redirect = { start, end: scanner.at, fd, operator, target };
  if (operator === "<<" || operator === "<<-") {
    const texts = target.pieces.filter((piece) => piece.type === "text");
    const delimiter = texts.map((piece) => piece.text).join("");
    if (texts.length < target.pieces.length || !/^[^\n$]+$/.test(delimiter))
      reject(scanner, "an odd here-document", start);
    scanner.documents.push({ redirect, delimiter, expands: !texts.some((piece) => piece.quoted) });
  }
  return redirect;
}
