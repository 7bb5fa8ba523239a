// Parses a patch in Codex's format: between `*** Begin Patch` and `*** End Patch`, a section for each file.

import { MAX_PATH_LENGTH } from "../../base/paths.ts";
import { clip, withLf } from "../../base/text.ts";

/** One passage that a patch changes. Its lines have no endings. */
export type Hunk = {
  /** The text after each `@@` before it: lines such as a function's heading, which come earlier in the file. */
  anchors: string[];
  /** The index of its first line in the file, if it has a unified diff's header. */
  lineIndex?: number;
  before: string[];
  after: string[];
  /** It is marked `*** End of File`. */
  isAtEnd?: boolean;
};

/** What a patch does to one file. `Path` is a string until it has been resolved. */
export type Section<Path = string> =
  | { kind: "add"; path: Path; content: string }
  | { kind: "delete"; path: Path }
  | { kind: "update"; path: Path; moveTo?: Path; hunks: Hunk[] };

const MAX_SECTIONS = 200;
const MAX_HUNKS = 1000;
const SECTION_HEADER = /^\*\*\* (Add|Update|Delete) File:(.*)$/;
const MOVE_HEADER = /^\*\*\* Move to:(.*)$/;
const UNIFIED_HEADER = /^@@ -(\d+)(?:,(\d+))? \+\d+(?:,\d+)? @@/;
/** What models put around a patch: a here-document or a code fence. */
const WRAPPER = /^(```\w*|(apply_?patch\s*)?<<-?\s*['"]?\w+['"]?|[A-Z_]+|\*\*\* (Begin|End) Patch)?$/;
const FORMAT =
  'A patch is "*** Begin Patch", then sections, then "*** End Patch". A section is "*** Add File: PATH" and lines that start with +, or "*** Delete File: PATH", or "*** Update File: PATH" and hunks: "@@", then lines that start with a space, - or +. edit_file and write_file are simpler.';

const quoted = (line: string): string => JSON.stringify(clip(line, 80));
const isUsablePath = (path: string): boolean => path !== "" && path.length <= MAX_PATH_LENGTH && !path.includes("\0");
const isEmpty = ({ before, after }: Hunk): boolean => before.length + after.length === 0;

/** Empty lines at the end of a section or a hunk only space the patch out. Elsewhere, one has lost its first character. */
const withoutFinalBlanks = (lines: string[]): string[] =>
  lines.slice(0, lines.findLastIndex((line) => line !== "") + 1);

function addHeader(hunk: Hunk, line: string): void {
  const [, start, count] = UNIFIED_HEADER.exec(line) ?? [];
  // A hunk with no old lines names the line before it.
  if (start) hunk.lineIndex = Number(start) - (count === "0" ? 0 : 1);
  const anchor = start ? "" : line.replace(/^@@|@@\s*$/g, "").trim();
  if (anchor && anchor !== "...") hunk.anchors.push(anchor);
}

function parseHunks(lines: string[]): Hunk[] | string {
  const hunks: Hunk[] = [];
  let blanks = 0;
  for (const line of lines) {
    if (line === "" || line.startsWith("\\ No newline")) {
      if (line === "") blanks++;
      continue;
    }
    let hunk = hunks.at(-1);
    const isHeader = line.startsWith("@@");
    if (!hunk || hunk.isAtEnd || (isHeader && !isEmpty(hunk))) {
      hunk = { anchors: [], before: [], after: [] };
      hunks.push(hunk);
    }
    for (; blanks > 0; blanks--) if (!isEmpty(hunk)) for (const side of [hunk.before, hunk.after]) side.push("");
    if (isHeader) addHeader(hunk, line);
    else if (line.trimEnd() === "*** End of File") hunk.isAtEnd = true;
    else if (!/^[ +-]/.test(line)) return `the line ${quoted(line)} does not start with a space, - or +`;
    if (/^[ -]/.test(line)) hunk.before.push(line.slice(1));
    if (/^[ +]/.test(line)) hunk.after.push(line.slice(1));
  }
  return hunks.filter((hunk) => !isEmpty(hunk));
}

/** Parses the lines under a section's header. Returns the end of a sentence on what is wrong, if something is. */
function parseSection(verb: string, path: string, lines: string[]): Section | string {
  if (!isUsablePath(path)) return "its path is missing or not valid";
  if (verb === "Delete")
    return lines.every((line) => line[0] === "-") ? { kind: "delete", path } : "a file to delete takes no lines";
  if (verb === "Add") {
    const body = lines.filter((line, i) => !(i === 0 && line.startsWith("@@")) && line !== "*** End of File");
    const unmarked = body.find((line) => line !== "" && line[0] !== "+");
    if (unmarked) return `the line ${quoted(unmarked)} does not start with +`;
    return { kind: "add", path, content: body.map((line) => `${line.slice(1)}\n`).join("") };
  }
  const moveTo = MOVE_HEADER.exec(lines[0] ?? "")?.[1]?.trim();
  if (moveTo !== undefined && !isUsablePath(moveTo)) return "the path to move to is missing or not valid";
  const hunks = parseHunks(lines.slice(moveTo ? 1 : 0));
  if (typeof hunks === "string") return hunks;
  const changesLines = hunks.some(
    ({ before, after }) => before.length !== after.length || before.some((line, i) => line !== after[i]),
  );
  return changesLines || moveTo ? { kind: "update", path, moveTo, hunks } : "it changes no line";
}

/** Returns a patch's sections in order, or sentences that say what is wrong with it. */
export function parsePatch(patch: string): Section[] | string {
  const lines = withLf(patch.toWellFormed()).trim().split("\n");
  const starts = lines.flatMap((line, index) => (SECTION_HEADER.test(line) ? index : []));
  if (starts.length === 0) return `It has no section. ${FORMAT}`;
  if (starts.length > MAX_SECTIONS) return `It has over ${MAX_SECTIONS} sections. Send it in parts.`;
  const end = lines.findIndex((line, index) => index > (starts.at(-1) ?? 0) && line.trimEnd() === "*** End Patch");
  if (end < 0) return 'It does not end in "*** End Patch", so it may be cut short. Send all of it.';
  const stray = [...lines.slice(0, starts[0]), ...lines.slice(end)].find((line) => !WRAPPER.test(line.trim()));
  if (stray) return `The line ${quoted(stray)} is outside its sections. ${FORMAT}`;

  const sections: Section[] = [];
  for (const [i, start] of starts.entries()) {
    const [, verb = "", path = ""] = SECTION_HEADER.exec(lines[start] ?? "") ?? [];
    // Several patches in a row are taken as one.
    const body = lines
      .slice(start + 1, starts[i + 1] ?? end)
      .filter((line) => !/^\*\*\* (Begin|End) Patch\s*$/.test(line));
    const section = parseSection(verb, path.trim(), withoutFinalBlanks(body));
    if (typeof section === "string") return `In the section for ${quoted(path.trim())}, ${section}. ${FORMAT}`;
    sections.push(section);
  }
  const hunks = sections.flatMap((section) => (section.kind === "update" ? section.hunks : []));
  return hunks.length > MAX_HUNKS ? `It has over ${MAX_HUNKS} hunks. Send it in parts.` : sections;
}
