// Changes the passages of a file that edit_file or apply_patch has found, while every byte outside them stays.

import { isUtf16 } from "../base/encoding.ts";
import { iso2022CharStart } from "../base/iso-2022-jp.ts";
import { REDACTED } from "../base/secrets.ts";
import { positionsOf } from "../base/text.ts";
import type { ResolvedPath } from "../system/workspace.ts";
import { lineNumberAt, nearestLines, type TextMatch } from "./match.ts";
import { missingFailure } from "./near-names.ts";
import { commonNewline, rewrite } from "./rewrite.ts";
import { loadOriginal, notWritten, type OriginalFile, staleFailure } from "./text-writer.ts";
import { type Failure, failure, isFailure, type ToolContext } from "./tool.ts";

/** A passage of a file's text with LF endings, as the model knows it (`before`) and as it wants it (`after`). */
export type Replacement = TextMatch & { before: string; after: string };

const BEYOND_ASCII = /[^\0-\x7f]/;

/** Loads an existing file of which a part is to change. */
export function loadForEdit(
  path: ResolvedPath,
  { label, maxBytes }: { label: string | undefined; maxBytes: number },
  context: ToolContext,
): OriginalFile | Failure {
  const absent = `${path.shown} does not exist. Create it with write_file.`;
  const missing = path.links.length === 0 && missingFailure(path, context);
  if (missing) return missing.misspelt ? missing : failure(absent);
  const tooLarge = failure(`${path.shown} is over the ${maxBytes / 1024 ** 2} MiB limit for edits. Use a command.`);
  const original = loadOriginal(path, { label, maxBytes, tooLarge }, context);
  if (isFailure(original)) return original;
  if (!original.version) return failure(absent);
  // An edit keeps whatever else has changed, so it may follow the model's own formatter without another read.
  return original.stale && !original.stale.byOwnCommand ? staleFailure(path, original, context) : original;
}

/** Returns the failure for a passage that is not in `text`, which must be redacted. `what` names the passage. */
export function notFoundFailure(what: string, name: string, text: string, wanted: string): Failure {
  if (wanted.includes(REDACTED) && text.includes(wanted))
    return failure(`"${REDACTED}" stands for a key that you were not shown, so it matches nothing. Edit around it.`);
  const nearest = nearestLines(text, wanted);
  const hint = nearest
    ? `The nearest lines, after their numbers:\n${nearest}`
    : "Nothing like it is there. Read the file.";
  const bareReturns = text.includes("\r") && !text.includes("\n") ? ' Its lines end in a bare "\\r".' : "";
  return failure(`${what} was not found in ${name}.${bareReturns} ${hint}`);
}

/** Returns the failure for a match in text that the model is shown only as the redaction mark. */
export const secretMatchFailure = (path: ResolvedPath): Failure =>
  notWritten(path, "A match lies in a key that you were not shown. Include more of the surrounding text.");

/** Whether a replacement's new lines can take the file's indentation without passing the left margin. */
export const canReindent = ({ reindent, after }: Replacement): boolean =>
  !reindent || after.split("\n").every((line) => reindent(line) !== undefined);

/** Returns a sentence, after a space, for each replacement in `text` whose match was not exact. */
export function looseMatchNotes(text: string, replacements: readonly Replacement[]): string {
  const loose = replacements.filter(({ differsIn }) => differsIn).slice(0, 5);
  const note = ({ start, differsIn }: Replacement) =>
    ` The match at line ${lineNumberAt(text, start)} was loose: the file differs in ${differsIn}, and keeps its own.`;
  return loose.map(note).join("");
}

/**
 * Returns a function from offsets in the text with LF endings to offsets in `real`. It must be given them in rising
 * order.
 */
function offsetMapper(real: string): (offset: number) => number {
  const crlfOffsets = positionsOf(real, "\r\n");
  let passed = 0;
  return (offset) => {
    while ((crlfOffsets[passed] ?? Infinity) - passed < offset) passed++;
    return offset + passed;
  };
}

/** Returns the file's real text with the replacements made. They must be in order, and must not overlap. */
export function applyReplacements(real: string, replacements: readonly Replacement[]): string {
  const toReal = offsetMapper(real);
  const usualNewline = commonNewline(real);
  let result = "";
  let copied = 0;
  let lineEnd = 0;
  for (const { before, after, ...match } of replacements) {
    const start = toReal(match.start);
    const end = toReal(match.end);
    if (lineEnd >= 0 && lineEnd <= end) lineEnd = real.indexOf("\n", end);
    let newline = usualNewline;
    if (lineEnd >= 0) newline = real[lineEnd - 1] === "\r" ? "\r\n" : "\n";
    const indent = (text: string) => (match.reindent ? text.split("\n").map(match.reindent).join("\n") : text);
    const change = { real: real.slice(start, end), before: indent(before), after: indent(after), newline };
    result += real.slice(copied, start) + rewrite(change);
    copied = end;
  }
  return result + real.slice(copied);
}

/**
 * Whether a match in a file of unknown encoding is sure to be whole characters of ASCII. In GBK, Big5 and Shift-JIS a
 * byte beyond ASCII may be followed by a digit, a letter or one of `@[\]^_{|}~` that is part of the same character.
 */
function isSurelyAscii(text: string, { start, end }: TextMatch, hasEscapes: boolean): boolean {
  if (/[^\0-\x1a\x1c-\x7f]/.test(text.slice(start, end))) return false;
  if (/^[^\0-\x7f][0-9@-~]/.test(text.slice(Math.max(0, start - 1), start + 1))) return false;
  if (!hasEscapes) return true;
  // In ISO-2022-JP, Japanese is spelled in ASCII after an escape sequence on the same line.
  const lineStart = start > 0 ? text.lastIndexOf("\n", start - 1) + 1 : 0;
  const column = start - lineStart;
  return iso2022CharStart(Buffer.from(text.slice(lineStart, start + 3), "latin1"), column) === column;
}

/** Returns a failure if a file's encoding is not known, and the model's text for it is more than ASCII. */
export function beyondAsciiFailure(
  path: ResolvedPath,
  { encodingDoubt }: OriginalFile,
  given: string,
): Failure | undefined {
  if (!encodingDoubt || !BEYOND_ASCII.test(given)) return undefined;
  return notWritten(path, `${encodingDoubt} Until then, only ASCII may replace ASCII.`);
}

/** Returns a failure if a file's encoding is not known, and a match in its `text` may be part of another character. */
export function unsureMatchFailure(
  path: ResolvedPath,
  { encodingDoubt, encoding }: OriginalFile,
  text: string,
  matches: readonly TextMatch[],
): Failure | undefined {
  if (!encodingDoubt || isUtf16(encoding)) return undefined;
  const hasEscapes = text.includes("\x1b");
  const unsure = matches.find((match) => !isSurelyAscii(text, match, hasEscapes));
  if (!unsure) return undefined;
  const where = `The match on line ${lineNumberAt(text, unsure.start)} may be part of another character.`;
  return notWritten(path, `${where} ${encodingDoubt}`);
}
