// Finds where a file's hunks go, and applies them to its text. A hunk that could go in two places is refused.

import { linesOf } from "../../base/diff.ts";
import { showText } from "../../base/encoding.ts";
import { once } from "../../base/once.ts";
import { clip, withLf } from "../../base/text.ts";
import type { ResolvedPath } from "../../system/workspace.ts";
import { findLines, looseLineMatch, plainTypography, TYPOGRAPHY } from "../match.ts";
import type { EditedText } from "../replace-text.ts";
import {
  applyReplacements,
  beyondAsciiFailure,
  canReindent,
  looseMatchNotes,
  notFoundFailure,
  type Replacement,
  secretMatchFailure,
  unsureMatchFailure,
} from "../replacements.ts";
import { commonNewline } from "../rewrite.ts";
import type { OriginalFile } from "../text-writer.ts";
import { type Failure, failure, isFailure, type ToolContext } from "../tool.ts";
import type { Hunk } from "./parse.ts";

/** A file's text with LF endings, and its lines. `offsets` says where each starts. Most patches never need `looseLines`. */
type FileLines = { name: string; text: string; lines: string[]; looseLines(): string[]; offsets: number[] };

/** Where a hunk goes, as a line's index. `rival` is the next place where it could go as well. */
type Placement = { hunk: Hunk; number: number; at: number; rival?: number };

/** Returns the form in which lines are compared when they do not match exactly. */
const loosely = (line: string): string => plainTypography(line).trim();

const joined = (lines: string[]): string => lines.map((line) => `${line}\n`).join("");

function fileLinesOf(name: string, text: string): FileLines {
  const lines = text.split("\n").slice(0, -1);
  const offsets = [0];
  for (const line of lines) offsets.push((offsets.at(-1) ?? 0) + line.length + 1);
  return { name, text, lines, offsets, looseLines: once(() => lines.map(loosely)) };
}

/**
 * Returns the first two indexes, from `from` on, at which a hunk's old lines are, or only `preferred` if they are there.
 * Loose matches count only if there is no exact one.
 */
function placesOf(file: FileLines, { before, isAtEnd }: Hunk, from: number, preferred = -1): number[] {
  const start = isAtEnd ? Math.max(from, file.lines.length - before.length) : from;
  function placesIn(lines: string[], wanted: string[]): number[] {
    if (preferred >= start && wanted.every((line, i) => lines[preferred + i] === line)) return [preferred];
    return findLines(lines, wanted, start).take(2).toArray();
  }
  const exact = placesIn(file.lines, before);
  return exact.length > 0 ? exact : placesIn(file.looseLines(), before.map(loosely));
}

/** Returns the index of the last of the anchors, each looked for after the one before. It is -1 if one is missing. */
function anchorIndex(file: FileLines, anchors: string[], from: number): number {
  const lines = file.looseLines();
  let at = from - 1;
  for (const anchor of anchors.map(plainTypography)) {
    const start = at + 1;
    at = lines.indexOf(anchor, start);
    if (at < 0) at = lines.findIndex((line, index) => index >= start && line.includes(anchor));
    if (at < 0) break;
  }
  return at;
}

/** Returns the places, from line `from` on, where a hunk could go. */
function candidatesFor(file: FileLines, hunk: Hunk, from: number): number[] {
  const { anchors, before, lineIndex, isAtEnd } = hunk;
  const lineCount = file.lines.length;
  if (anchors.length === 0) {
    if (before.length === 0) return [lineIndex ?? lineCount].filter((at) => at >= 0 && at <= lineCount);
    return placesOf(file, hunk, from, lineIndex);
  }
  // After an anchor, the first place is meant. Only a second line like the anchor leaves a doubt.
  function placeAfter(anchor: number): number | undefined {
    if (anchor < 0) return undefined;
    if (before.length === 0) return isAtEnd ? lineCount : anchor + 1;
    return placesOf(file, hunk, anchor)[0];
  }
  const anchor = anchorIndex(file, anchors, from);
  const first = placeAfter(anchor);
  if (first === undefined) return [];
  const twin = anchorIndex(file, anchors, Math.max(first, anchor + 1));
  const second = file.looseLines()[twin] === file.looseLines()[anchor] ? placeAfter(twin) : undefined;
  return second === undefined || second === first ? [first] : [first, second];
}

function unplacedFailure(file: FileLines, hunk: Hunk, number: number, { redactor }: ToolContext): Failure {
  const { name, text } = file;
  if (hunk.anchors.length > 0 && anchorIndex(file, hunk.anchors, 0) < 0)
    return failure(
      `Hunk ${number} follows "@@ ${clip(hunk.anchors.join(" @@ "), 200)}", but ${name} has no such line.`,
    );
  if (hunk.before.length === 0) return failure(`Hunk ${number} is past the end of ${name}.`);
  return notFoundFailure(`Hunk ${number}`, name, redactor.text(text), joined(hunk.before));
}

/** Places each hunk after the one before, or else anywhere. Returns them in the file's order. */
function placeHunks(file: FileLines, hunks: Hunk[], context: ToolContext): Placement[] | Failure {
  const placements: Placement[] = [];
  let cursor = 0;
  for (const [index, hunk] of hunks.entries()) {
    const inOrder = candidatesFor(file, hunk, cursor);
    const [at, rival] = inOrder.length > 0 ? inOrder : candidatesFor(file, hunk, 0);
    if (at === undefined) return unplacedFailure(file, hunk, index + 1, context);
    placements.push({ hunk, number: index + 1, at, rival });
    cursor = at + hunk.before.length;
  }
  for (const [index, { hunk, number, at, rival }] of placements.entries()) {
    // A hunk cannot go beyond the next one, so that may settle the doubt.
    const next = placements[index + 1]?.at ?? -1;
    if (rival === undefined || (next > at && rival + hunk.before.length > next)) continue;
    const advice = "Add lines of context, or name its function after @@.";
    return failure(`Hunk ${number} fits ${file.name} at line ${at + 1} and at line ${rival + 1}. ${advice}`);
  }
  return placements.toSorted((a, b) => a.at - b.at);
}

/** Takes off the lines of context that a hunk shares with the one before it. Returns undefined if they truly overlap. */
function withoutOverlap(placement: Placement, previousEnd: number): Placement | undefined {
  const { hunk, at } = placement;
  const shared = previousEnd - at;
  if (shared <= 0) return placement;
  const isContext =
    shared <= hunk.before.length && hunk.before.slice(0, shared).every((line, i) => line === hunk.after[i]);
  if (!isContext) return undefined;
  return {
    ...placement,
    at: previousEnd,
    hunk: { ...hunk, before: hunk.before.slice(shared), after: hunk.after.slice(shared) },
  };
}

/** Returns the replacement that a placed hunk makes, or undefined if its indentation cannot be brought to the file's. */
function replacementFor({ text, offsets }: FileLines, { hunk, at }: Placement): Replacement | undefined {
  const start = offsets[at] ?? 0;
  const end = offsets[at + hunk.before.length] ?? 0;
  const exact = { start, end, before: joined(hunk.before), after: joined(hunk.after) };
  const real = text.slice(start, end);
  if (real === exact.before) return exact;
  if (plainTypography(real) === plainTypography(exact.before)) return { ...exact, differsIn: TYPOGRAPHY };
  const loose = { ...exact, ...looseLineMatch(text, start, linesOf(exact.before), linesOf(real)) };
  return loose.reindent && canReindent(loose) ? loose : undefined;
}

/** Returns a file's text with the hunks applied. It stores nothing. A missing final newline stays missing. */
export function applyHunks(
  path: ResolvedPath,
  original: OriginalFile,
  hunks: Hunk[],
  context: ToolContext,
): EditedText | Failure {
  const beyondAscii = beyondAsciiFailure(
    path,
    original,
    hunks.map(({ before, after }) => joined(before) + joined(after)).join(""),
  );
  if (beyondAscii) return beyondAscii;
  const lacksNewline = original.text !== "" && !original.text.endsWith("\n");
  const real = lacksNewline ? original.text + commonNewline(original.text) : original.text;
  const file = fileLinesOf(path.shown, withLf(showText(real, original.encoding)));
  const placements = placeHunks(file, hunks, context);
  if (isFailure(placements)) return placements;

  const replacements: Replacement[] = [];
  let previousEnd = 0;
  for (const whole of placements) {
    const placement = withoutOverlap(whole, previousEnd);
    if (!placement) return failure(`Hunk ${whole.number} overlaps another in ${path.shown}. Join them into one.`);
    const replacement = replacementFor(file, placement);
    if (!replacement) return unplacedFailure(file, whole.hunk, whole.number, context);
    replacements.push(replacement);
    previousEnd = placement.at + placement.hunk.before.length;
  }
  const shown = context.redactor.text(file.text);
  const isHidden = ({ start, end }: Replacement) => !shown.includes(file.text.slice(start, end));
  if (shown !== file.text && replacements.some(isHidden)) return secretMatchFailure(path);
  const unsure = unsureMatchFailure(path, original, file.text, replacements);
  if (unsure) return unsure;
  const text = applyReplacements(real, replacements);
  return { text: lacksNewline ? text.replace(/\r?\n$/, "") : text, notes: looseMatchNotes(file.text, replacements) };
}
