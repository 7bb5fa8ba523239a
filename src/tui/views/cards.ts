// Tool calls: live while they stream, wait and run, then printed once.

import { sumLineCounts } from "../../base/line-counts.ts";
import { oneLine, plural } from "../../base/text.ts";
import type { ResultEvent } from "../../host/events.ts";
import { describeMasked, hasMaskedFailure, maskedNote, type ToolDisplay } from "../../host/shared.ts";
import { type DiffLayout, diffView } from "../../render/diff-view.ts";
import { clipRow, plainText, type Row, rowWidth, type Span, type StyledLine, span, wrap } from "../../render/text.ts";
import type { createFieldReader } from "../draft-call.ts";
import { duration, wholeDuration } from "./messages.ts";

/** A tool call as it is shown while it streams and runs. `id` comes when the reply is whole, and `subject` when the call starts. */
export type Card = {
  id?: string;
  /**
   * Its position among the streaming reply's calls. Numbers may be skipped, since a call without arguments streams
   * nothing.
   */
  index?: number;
  name: string;
  /** Which arguments to show. Without it, the first one is the subject. */
  display?: ToolDisplay;
  reader: ReturnType<typeof createFieldReader>;
  subject?: string;
  startedAt?: number;
  output: string;
  result?: ResultEvent;
};

/** Whether a call has started and not ended. */
export const isRunning = ({ startedAt, result }: Card): boolean => startedAt !== undefined && !result;

/** Whether a call is a shell command that has started and not ended. */
export const isRunningCommand = (card: Card): boolean => isRunning(card) && card.name === "run_command";

/** Results of one tool that share a heading. */
type Group = [ResultEvent, ...ResultEvent[]];

const PREVIEW_ROWS = 6;
const DIFF_ROWS = 40;
/** How many of a command's last lines its card shows. A single line before them takes the place of the count. */
const TAIL_ROWS = 3;
/** A long line of a card is wrapped over at most this many rows. */
const ROWS_PER_LINE = 3;
/** The line that gives the exit code, which only notes in brackets follow. The heading has said it. */
const EXIT_CODE_LINE = /\[exit code [^\]]*\](?=(\n\[.*)*$)/;
const TRUNCATION_NOTE = /^ *\[Truncated: /;
/** After this long, a command's card names the key that moves it to the background. */
const SLOW_COMMAND_MS = 3000;
const INDENT = span("  ");
const USER_COMMAND_ROWS = 200;

const dot = (text: string, role: Span["role"] = "dim"): Span[] => [span(" · ", "dim"), span(text, role)];
const indented = (text: string, role: Span["role"] = "dim"): Row => [INDENT, span(text, role)];
/** Turns tabs into spaces, with stops counted from the row's own start and not from what is put before it. */
const untabbed = (row: Row): Row => clipRow(row, Infinity);

/** Splits a command's output into lines. A progress bar redraws its line with carriage returns, so only its last state is kept. */
export function outputLines(text: string): string[] {
  const trimmed = text.trimEnd();
  // Output that has passed through two terminals, as with `ssh -t`, ends its lines in several of them.
  return trimmed ? trimmed.split("\n").map((row) => row.split("\r").findLast(Boolean) ?? "") : [];
}

/** If the row is too wide, the subject is shortened first, to keep the outcome visible. */
function heading(mark: Span, name: string, subject: string, details: Span[], width: number): Row {
  const head = [mark, span(` ${oneLine(name, 64)}`, undefined, { bold: true })];
  const room = Math.max(12, width - rowWidth(head) - rowWidth(details));
  return clipRow(
    [...head, ...(subject ? clipRow(dot(oneLine(subject, 1000), "accent"), room) : []), ...details],
    width,
  );
}

/** Returns the line that heads finished calls: the tool, its subject and the outcome. */
export function finishedHeading(group: Group, width: number): Row {
  const [{ name: tool, outcome, exitCode, masked, by, inBackground }] = group;
  const hasFailed = Boolean(exitCode) || hasMaskedFailure(masked);
  const name = by === "verify" ? by : tool;
  const changes = group.flatMap((result) => result.changes ?? []);
  const { added, removed } = sumLineCounts(changes);
  const ms = Math.max(...group.map((result) => result.durationMs ?? 0));
  const exitNote = hasFailed ? dot(exitCode ? `exit ${exitCode}` : "a part failed", "bad") : [];
  const details = [
    ...(changes.length > 0 ? [...dot(`+${added}`, "added"), span(` −${removed}`, "removed")] : []),
    ...(outcome === "denied" ? dot("denied", "warn") : exitNote),
    ...(inBackground ? dot("in the background") : []),
    ...(ms >= 50 ? dot(duration(ms)) : []),
  ];
  const mark = outcome === "ok" && !hasFailed ? span("✓", "good") : span("✗", outcome === "denied" ? "warn" : "bad");
  const subject = group.map((result) => result.subject ?? result.targets?.[0] ?? "").join(" · ");
  return heading(mark, group.length > 1 ? `${name} ${group.length}x` : name, subject, details, width);
}

/** Returns the line that stands for hidden ones. If they say that a part was left out of the result, there were more. */
function moreLines(hidden: readonly string[]): StyledLine {
  const isTruncated = hidden.some((text) => TRUNCATION_NOTE.test(text));
  return { spans: indented(`… ${isTruncated ? "over " : ""}${plural(hidden.length, "more line")}`) };
}

function cut(lines: StyledLine[], most: number, keep: "start" | "end"): StyledLine[] {
  if (lines.length <= most) return lines;
  const hidden = keep === "start" ? lines.slice(most - 1) : lines.slice(0, lines.length - most + 1);
  const note = moreLines(hidden.map(({ spans }) => plainText(spans)));
  return keep === "start" ? [...lines.slice(0, most - 1), note] : [note, ...lines.slice(lines.length - most + 1)];
}

const textLine = (text: string, role?: Span["role"]): StyledLine => ({
  spans: [INDENT, span(text, role)],
  hangingIndent: [INDENT],
});

/** Returns the last few lines of a command's output that are not blank. */
const lastLines = (lines: string[]): string[] => lines.filter((text) => text.trim()).slice(-TAIL_ROWS);

function diffLines({ diff = "", subject = "" }: ResultEvent, layout: DiffLayout): StyledLine[] {
  return diffView(diff, subject, { ...layout, width: layout.width - INDENT.text.length }).map((line) => ({
    ...line,
    spans: [INDENT, ...line.spans],
    hangingIndent: [INDENT, ...(line.hangingIndent ?? [])],
  }));
}

const clipped = (line: StyledLine, cells: number): StyledLine => ({ ...line, spans: clipRow(line.spans, cells) });

/** Returns a result's text for its card. The heading has the exit code, so of the note on that only the failed parts stay. */
function cardText({ text, exitCode, masked }: ResultEvent): string {
  if (typeof exitCode !== "number") return text;
  const output = text.replace(EXIT_CODE_LINE, "");
  return masked ? output.replace(maskedNote(masked), () => `[${describeMasked(masked)}]`) : output;
}

function body(result: ResultEvent, layout: DiffLayout): StyledLine[] {
  const { outcome, exitCode, diff, by } = result;
  const { width } = layout;
  if (diff) {
    // These rows are broken here, since the terminal would break a verbatim line without its indent.
    return cut(diffLines(result, layout), DIFF_ROWS, "start").flatMap((line) => {
      const isChanged = line.spans.some(({ shade }) => shade);
      return wrap(clipped(line, isChanged ? width * ROWS_PER_LINE : width), width).map((spans) => ({ spans }));
    });
  }
  const lines = outputLines(cardText(result));
  const wrapped = (row: string, role?: Span["role"]) => clipped(textLine(row, role), width * ROWS_PER_LINE);
  if (exitCode === undefined) return outcome === "ok" ? [] : lines.slice(0, 1).map((row) => wrapped(row, "dim"));
  // The user ran it to see what it prints.
  if (by === "user")
    return cut(
      lines.map((row) => wrapped(row)),
      USER_COMMAND_ROWS,
      "end",
    );
  const hasPassed = exitCode === 0 && !hasMaskedFailure(result.masked);
  const filled = lines.filter((row) => row.trim());
  const shown = filled.slice(filled.length > TAIL_ROWS + 1 ? -TAIL_ROWS : 0);
  return [
    ...(shown.length < filled.length ? [moreLines(filled.slice(0, -shown.length))] : []),
    ...shown.map((row) => (hasPassed ? clipped(textLine(row, "dim"), width) : wrapped(row, "dim"))),
  ];
}

/**
 * Returns the lines that are printed once for finished calls. Consecutive successful calls of one tool share a line,
 * unless they ran a command or set out to change files.
 */
export function finishedLines(results: readonly ResultEvent[], width: number, hasColor = true): StyledLine[] {
  const canShareLine = (result: ResultEvent) =>
    result.outcome === "ok" && result.exitCode === undefined && !result.targets && !result.inBackground;
  const groups: Group[] = [];
  for (const result of results) {
    const group = groups.at(-1);
    if (group?.[0].name === result.name && canShareLine(group[0]) && canShareLine(result)) group.push(result);
    else groups.push([result]);
  }
  return groups.flatMap((group) => [
    { spans: finishedHeading(group, width) },
    ...group.flatMap((result) => body(result, { width, hasColor })),
  ]);
}

function previewRows({ reader: { fields }, display }: Card): Row[] {
  const previews = [
    [display?.removedArgument, "removed"],
    [display?.addedArgument, "added"],
  ] as const;
  const rows = previews.flatMap(([key = "", role]) => {
    const lines = fields.get(key)?.tail.replace(/\n$/, "").split("\n").slice(-PREVIEW_ROWS) ?? [];
    return lines.map((text): Row => [span(role === "added" ? "  + " : "  − ", role), ...untabbed([span(text)])]);
  });
  return rows.slice(-PREVIEW_ROWS);
}

/** `tailRows` is how much of a running command's output to show, if the user has asked for more than the last few lines. */
type Live = { width: number; now: number; spinner: string; tailRows?: number; backgroundKey?: string };

/** Returns the rows of a call that is not printed yet: its heading, and a preview of its arguments or its latest output. */
export function liveRows(card: Card, { width, now, spinner, tailRows, backgroundKey }: Live): Row[] {
  if (card.result) return [finishedHeading([card.result], width)];
  const { fields } = card.reader;
  const { subjectArgument = fields.keys().next().value, addedArgument, removedArgument } = card.display ?? {};
  const subject = card.subject ?? fields.get(subjectArgument ?? "")?.tail ?? "";
  const isWritingWholeFile = card.id === undefined && addedArgument && !removedArgument;
  const written = isWritingWholeFile ? fields.get(addedArgument)?.lines : undefined;
  const elapsed = card.startedAt === undefined ? 0 : now - card.startedAt;
  const progress = written ? plural(written, "line") : elapsed >= 1000 && wholeDuration(elapsed);
  const mark = card.startedAt === undefined ? span("●", "dim") : span(spinner, "accent");
  const output = outputLines(card.output);
  const tail = tailRows ? output.slice(-tailRows) : lastLines(output);
  const below = card.id === undefined ? previewRows(card) : tail.map((row) => indented(row));
  const isSlow = isRunningCommand(card) && elapsed >= SLOW_COMMAND_MS;
  const details = [progress, isSlow && backgroundKey && `${backgroundKey} to background`].flatMap((text) =>
    text ? dot(text) : [],
  );
  return [heading(mark, card.name, subject, details, width), ...below];
}

/** Returns all that a finished call gave: its diff, or else its text. */
export const resultLines = (result: ResultEvent, layout: DiffLayout): StyledLine[] =>
  result.diff ? diffLines(result, layout) : outputLines(result.text).map((row) => textLine(row, "dim"));

/**
 * Returns the rows that Ctrl+O shows. Without `page`, these are the last results that fit in `height` rows, each
 * shortened. With `page`, they are one page of all the results, and page numbers wrap around.
 */
export function expandedRows(
  results: readonly ResultEvent[],
  width: number,
  height: number,
  { page, hasColor = true }: { page?: number; hasColor?: boolean } = {},
): Row[] {
  const linesOf = (result: ResultEvent) => resultLines(result, { width, hasColor });
  const rowOf = ({ spans }: StyledLine) => clipRow(spans, width);
  if (page !== undefined) {
    const all = results.flatMap((result) => [{ spans: finishedHeading([result], width) }, ...linesOf(result)]);
    const size = Math.max(1, height - 1);
    const pages = Math.ceil(all.length / size);
    const at = ((page % pages) + pages) % pages;
    return [...all.slice(at * size, (at + 1) * size).map(rowOf), indented(`page ${at + 1} of ${pages}`)];
  }
  const shown = results.slice(-Math.max(1, Math.floor(height / 3)));
  const share = Math.max(2, Math.floor(height / shown.length) - 1);
  return shown.flatMap((result) => [
    finishedHeading([result], width),
    ...cut(linesOf(result), share, result.exitCode === undefined ? "start" : "end").map(rowOf),
  ]);
}
