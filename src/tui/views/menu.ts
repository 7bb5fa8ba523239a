// Lists and pages that open below the input.

import { clip } from "../../base/text.ts";
import { type Row, type StyledLine, span, wrap } from "../../render/text.ts";
import { widthOf } from "../../render/width.ts";

/** One row of a list. */
export type Item = { label: string; detail?: string };
/** One row of a table of two columns. */
export type Pair = readonly [name: string, value: string];

const MAX_ITEMS = 10;
const MAX_LABEL = 56;

/** Returns a dim, indented row, such as a reminder of the keys. */
export const hintRow = (text: string): Row => [span(`  ${text}`, "dim")];

/** Returns at most `height` rows of a list: the window that keeps the selected item in view. */
export function listRows(items: readonly Item[], selected: number, height: number): Row[] {
  const room = Math.max(1, Math.min(height, MAX_ITEMS));
  const top = Math.max(0, Math.min(selected - Math.floor(room / 2), items.length - room));
  const shown = items.slice(top, top + room);
  const column = Math.min(MAX_LABEL, Math.max(0, ...shown.map(({ label }) => widthOf(label))));
  return shown.map(({ label, detail = "" }, i) => {
    const isSelected = top + i === selected;
    const gap = " ".repeat(Math.max(0, column - widthOf(label)) + 2);
    const name = span(detail ? clip(label, MAX_LABEL) : label, isSelected ? "accent" : undefined, { bold: isSelected });
    return [span(isSelected ? "› " : "  ", "accent"), name, ...(detail ? [span(gap + detail, "dim")] : [])];
  });
}

/** Lays out names and values in two columns. */
export function tableLines(pairs: readonly Pair[]): StyledLine[] {
  const column = Math.max(...pairs.map(([name]) => widthOf(name))) + 2;
  return pairs.map(([name, value]) => ({
    spans: [span(`  ${name}${" ".repeat(column - widthOf(name))}`, "accent"), span(value)],
    hangingIndent: [span(" ".repeat(Math.min(column, 16) + 2))],
  }));
}

/** Every key and every frame asks for the open page's rows, and wrapping a long diff takes a second. */
const wrappedPages = new WeakMap<readonly StyledLine[], { width: number; rows: Row[] }>();

/** Wraps a page's lines to the width. */
export function pageRows(lines: readonly StyledLine[], width: number): Row[] {
  const known = wrappedPages.get(lines);
  const rows = known?.width === width ? known.rows : lines.flatMap((line) => wrap(line, width));
  wrappedPages.set(lines, { width, rows });
  return rows;
}

/** Wraps the text above a picker, and cuts it to `height` rows. */
export function aboutRows(texts: readonly string[], width: number, height: number): Row[] {
  const rows = texts.flatMap((text) => wrap({ spans: [span(`  ${text}`)], hangingIndent: [span("      ")] }, width));
  if (rows.length <= height) return rows;
  return height < 1 ? [] : [...rows.slice(0, height - 1), hintRow(`… ${rows.length - height + 1} more lines`)];
}
