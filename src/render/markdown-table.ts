// Reads the rows of Markdown's pipe tables, and lays them out for a width. A table value is never changed in place.

import { inlineSpans } from "./markdown-inline.ts";
import { rowWidth, type Span, type StyledLine, span, wrap } from "./text.ts";

type Alignment = "left" | "center" | "right";
type TableCell = { spans: Span[]; width: number };

/** A table that is being read. Its first rows are held back, so that its columns can be measured before it is shown. */
export type Table = {
  header: TableCell[];
  alignments: Alignment[];
  /** The width of each column's widest cell so far. */
  widest: number[];
  /** The rows that have not been shown yet. */
  rows: TableCell[][];
  /** The length of their source. */
  sourceLength: number;
  /** Whether the header has been shown. */
  isStarted: boolean;
};

/** Reads a column's alignment from its cell in the delimiter row, such as `:-:`. */
function alignmentOf(rule: string): Alignment {
  if (!rule.endsWith(":")) return "left";
  return rule.startsWith(":") ? "center" : "right";
}

const SEPARATOR = " │ ";
const NARROWEST_WRAPPED_COLUMN = 8;
// So much is held back to measure the columns. Later rows are shown as they come, and may widen a column.
const MAX_HELD_ROWS = 40;
const MAX_HELD_CHARS = 8000;

function splitRow(source: string): string[] {
  const texts = source.trim().split(/(?<!\\)\|/);
  if (texts[0] === "") texts.shift();
  if (texts.at(-1) === "") texts.pop();
  return texts.map((text) => text.trim());
}

function cellOf(text: string, unfinished = false): TableCell {
  const spans = inlineSpans(text.replaceAll("\\|", "|").replace(/\t|<br ?\/?>/g, " "), unfinished);
  return { spans, width: rowWidth(spans) };
}

/**
 * Starts a table from its first two lines. Returns undefined unless the second is a row like |---|:-:| with as many
 * cells as the header.
 */
export function openTable(headerSource: string, delimiter: string): Table | undefined {
  const titles = splitRow(headerSource);
  const rules = splitRow(delimiter);
  const isDelimiter = delimiter.includes("|") && rules.length > 0 && rules.every((rule) => /^:?-+:?$/.test(rule));
  if (!isDelimiter || rules.length !== titles.length) return undefined;
  const header = titles
    .map((title) => cellOf(title))
    .map(({ spans, width }) => ({ spans: spans.map((part) => ({ ...part, bold: true })), width }));
  return {
    header,
    alignments: rules.map(alignmentOf),
    widest: header.map(({ width }) => Math.max(width, 1)),
    rows: [],
    sourceLength: 0,
    isStarted: false,
  };
}

/** Returns the table with one more row, read from its source line. An `unfinished` row is still streaming in. */
export function addTableRow(table: Table, source: string, unfinished: boolean): Table {
  const texts = splitRow(source);
  // Surplus cells come from an unescaped pipe. They join the last one, so that no text is lost.
  const surplus = texts.splice(table.header.length - 1);
  if (surplus.length > 0) texts.push(surplus.join(" | "));
  const row = texts.map((text, column) => cellOf(text, unfinished && column === texts.length - 1));
  return {
    ...table,
    widest: table.widest.map((width, column) => Math.max(width, row[column]?.width ?? 0)),
    rows: [...table.rows, row],
    sourceLength: table.sourceLength + source.length,
  };
}

/** Whether to show a table's held rows now, without waiting for its end. */
export const isReadyToShow = ({ isStarted, rows, sourceLength }: Table): boolean =>
  isStarted || rows.length >= MAX_HELD_ROWS || sourceLength >= MAX_HELD_CHARS;

/** Returns the table as it is once its header and held rows have been shown. */
export const withRowsShown = (table: Table): Table => ({ ...table, rows: [], sourceLength: 0, isStarted: true });

/**
 * Fits the columns into a width: narrow ones keep theirs, and the others share the rest. Returns undefined if they
 * would be too narrow to read.
 */
function columnWidths(widest: readonly number[], width: number): number[] | undefined {
  const widths = [...widest];
  let room = width - SEPARATOR.length * (widest.length - 1);
  const narrowestFirst = [...widest.entries()].sort(([, a], [, b]) => a - b);
  for (const [rank, [column, wanted]] of narrowestFirst.entries()) {
    const given = Math.min(wanted, Math.floor(room / (widest.length - rank)));
    if (given < Math.min(wanted, NARROWEST_WRAPPED_COLUMN)) return undefined;
    widths[column] = given;
    room -= given;
  }
  return widths;
}

/** Lays out one row of the table, on as many lines as its tallest cell wraps to. */
function gridRow(
  cells: readonly TableCell[],
  widths: readonly number[],
  alignments: readonly Alignment[],
): StyledLine[] {
  const wrapped = widths.map((width, column) => wrap({ spans: cells[column]?.spans ?? [] }, width));
  const height = Math.max(...wrapped.map((rows) => rows.length));
  const separator = span(SEPARATOR, "dim");
  return Array.from({ length: height }, (_, index) => {
    const spans: Span[] = [];
    for (const [column, width] of widths.entries()) {
      const content = wrapped[column]?.[index] ?? [];
      const spare = Math.max(0, width - rowWidth(content));
      const alignment = content.length > 0 ? alignments[column] : undefined;
      const left = { left: 0, center: spare >> 1, right: spare }[alignment ?? "left"];
      if (column > 0) spans.push(separator);
      if (left > 0) spans.push(span(" ".repeat(left)));
      spans.push(...content);
      if (spare > left && column < widths.length - 1) spans.push(span(" ".repeat(spare - left)));
    }
    return { spans };
  });
}

/**
 * Lays out a table that is too wide for a grid: one "title: value" line for each cell, and a blank line between rows.
 */
function stackedLines({ header, rows, isStarted }: Table): StyledLine[] {
  const hangingIndent = [span("  ")];
  if (rows.length === 0 && !isStarted) return header.map(({ spans }) => ({ spans, hangingIndent }));
  const lines: StyledLine[] = [];
  for (const [index, row] of rows.entries()) {
    if (index > 0 || isStarted) lines.push({ spans: [] });
    for (const [column, { spans }] of row.entries()) {
      const title = header[column]?.spans ?? [];
      lines.push({ spans: title.length > 0 ? [...title, span(": ", "dim"), ...spans] : spans, hangingIndent });
    }
  }
  return lines;
}

/** Lays out the part of a table that has not been shown yet: as a grid if it fits `width`, or else cell by cell. */
export function tableLines(table: Table, width: number): StyledLine[] {
  const widths = columnWidths(table.widest, width);
  if (!widths) return stackedLines(table);
  const body = table.rows.flatMap((row) => gridRow(row, widths, table.alignments));
  if (table.isStarted) return body;
  const rule = span(widths.map((cells) => "─".repeat(cells)).join("─┼─"), "dim");
  return [...gridRow(table.header, widths, table.alignments), { spans: [rule] }, ...body];
}
