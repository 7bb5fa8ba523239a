// Renders Markdown's blocks (headings, lists, quotes, code fences, tables), one source line at a time.
// The fields of `BlockState` are replaced and never changed in place, so a shallow copy can preview an unfinished line.

import { createHighlighter, type Highlighter } from "./highlight.ts";
import { inlineSpans } from "./markdown-inline.ts";
import { addTableRow, isReadyToShow, openTable, type Table, tableLines, withRowsShown } from "./markdown-table.ts";
import { rowWidth, type Span, type StyledLine, span } from "./text.ts";

/** One line of Markdown, without its newline. */
type SourceLine = {
  text: string;
  /** It is a piece of a very long line, and not the first. */
  continues: boolean;
  /** More of it is still to come, so this is only a preview. */
  unfinished: boolean;
};

/** An open list item: its marker's column in the source, and its text's column on screen. */
type ListItem = { indent: number; textColumn: number };
/**
 * An open code fence: the marks that opened it, their column, and how many quotes enclose it. Its code is shown `margin`
 * columns in, under the text of its list item.
 */
type Fence = {
  marks: string;
  indent: number;
  margin: number;
  quoteDepth: number;
  highlighter: Highlighter | undefined;
};

/** What the lines so far have left open. */
type BlockState = {
  /** The open list items, outermost first. */
  items: readonly ListItem[];
  /** The same for a list inside a quote. */
  quotedItems: readonly ListItem[];
  /** A blank line is "pending" until something follows it, so none is shown at the start or the end. */
  blankLine: "at start" | "none" | "pending";
  fence?: Fence;
  table?: Table;
  /** A line with a pipe, held until the next tells whether it heads a table. */
  header?: { text: string; line: StyledLine };
  /** The hanging indent of the latest line of prose. */
  hangingIndent?: Span[];
};

const FENCE_OPENER = /^(?:`{3,}(?=[^`]*$)|~{3,})/;
const HEADING = /^(#{1,6})[ \t]+/;
const LIST_MARKER = /^(?:[-*+]|(\d{1,9}[.)]))(?:[ \t]+|$)(?:\[([ xX])\](?: +|$))?/;
const ONLY_MARKS = /^[\s#*`~>|:+-]*$/;
const BULLETS = ["•", "◦"];
const RULE_WIDTH = 24;
const TAB_INDENT = 4;

/** Returns the state for the start of a text, with no block open. */
export const initialBlockState = (): BlockState => ({ items: [], quotedItems: [], blankLine: "at start" });

const spaces = (count: number): Span[] => (count > 0 ? [span(" ".repeat(count))] : []);

const isThematicBreak = (body: string): boolean =>
  /^[-*_][-*_ ]+$/.test(body) && /^(?:-{3,}|\*{3,}|_{3,})$/.test(body.replaceAll(" ", ""));

/** Takes off up to `most` columns of indentation. */
function unindent(text: string, most = Infinity): { indent: number; body: string } {
  let indent = 0;
  let at = 0;
  while (indent < most && (text[at] === " " || text[at] === "\t")) {
    indent += text[at] === " " ? 1 : TAB_INDENT;
    at++;
  }
  return { indent, body: text.slice(at) };
}

/** Takes off up to `most` quote marks. */
function unquote(text: string, most = Infinity): { depth: number; rest: string } {
  const mark = /[ \t]*> ?/y;
  let depth = 0;
  let at = 0;
  while (depth < most && mark.test(text)) {
    depth++;
    at = mark.lastIndex;
  }
  return { depth, rest: text.slice(at) };
}

/** Returns lines that are about to be shown, after the blank line that is pending, if one is. */
function withPendingBlank(state: BlockState, lines: StyledLine[]): StyledLine[] {
  if (lines.length === 0) return lines;
  const needsBlank = state.blankLine === "pending";
  state.blankLine = "none";
  return needsBlank ? [{ spans: [] }, ...lines] : lines;
}

/** Returns the lines of the table, or of the possible table header, that is being held back, and stops holding it. */
export function flushHeldLines(state: BlockState, width: number): StyledLine[] {
  const { table, header } = state;
  state.table = undefined;
  state.header = undefined;
  if (table) return withPendingBlank(state, tableLines(table, width));
  return header ? withPendingBlank(state, [header.line]) : [];
}

/** Renders one source line and updates `state`. Returns the lines to show now, which are none while a table is held. */
export function renderLine(state: BlockState, source: SourceLine, width: number): StyledLine[] {
  const { text, continues, unfinished } = source;
  if (state.fence) return renderCodeLine(state, state.fence, source);
  if (continues) {
    const line = {
      spans: [...(state.hangingIndent ?? []), ...inlineSpans(text.trim(), unfinished)],
      hangingIndent: state.hangingIndent,
    };
    return [...flushHeldLines(state, width), ...withPendingBlank(state, text.trim() ? [line] : [])];
  }
  // Marks alone could still become several things, and showing a guess would flicker.
  if (unfinished && ONLY_MARKS.test(text)) return [];

  const opened = state.header && openTable(state.header.text, text);
  if (opened) {
    state.table = opened;
    state.header = undefined;
    return [];
  }
  if (state.table && couldBeRow(text)) {
    const table = addTableRow(state.table, text, unfinished);
    const isReady = isReadyToShow(table);
    state.table = isReady ? withRowsShown(table) : table;
    return isReady ? withPendingBlank(state, tableLines(table, width)) : [];
  }

  const held = flushHeldLines(state, width);
  if (text.trim() === "") {
    if (state.blankLine === "none") state.blankLine = "pending";
    return held;
  }
  const line = proseLine(state, source);
  state.hangingIndent = line?.hangingIndent;
  if (line && couldBeRow(text)) state.header = { text, line };
  return [...held, ...withPendingBlank(state, line && !state.header ? [line] : [])];
}

function couldBeRow(text: string): boolean {
  if (!text.includes("|")) return false;
  const body = text.trimStart();
  return ![FENCE_OPENER, HEADING, LIST_MARKER, /^>/].some((opener) => opener.test(body));
}

/** Renders a line inside a code fence, or closes the fence. */
function renderCodeLine(state: BlockState, fence: Fence, source: SourceLine): StyledLine[] {
  let code = source.text;
  if (!source.continues) {
    const { depth, rest } = unquote(code, fence.quoteDepth);
    if (depth < fence.quoteDepth) {
      // The quote has ended, and its code with it. No table is open, so the width is not used.
      state.fence = undefined;
      return renderLine(state, source, Infinity);
    }
    const { indent, body } = unindent(rest.trimEnd());
    const isOnlyMarks = indent < fence.indent + 4 && body[0] === fence.marks[0] && /^(?:`+|~+)$/.test(body);
    if (isOnlyMarks && (source.unfinished || body.length >= fence.marks.length)) {
      state.fence = undefined;
      return [];
    }
    code = unindent(rest, fence.indent).body;
  }
  const highlight = source.unfinished ? fence.highlighter?.peek : fence.highlighter;
  const margin = spaces(source.continues || code === "" ? 0 : fence.margin);
  return withPendingBlank(state, [
    { spans: [...margin, ...(highlight?.(code) ?? [span(code, "code")])], verbatim: true },
  ]);
}

/** Renders a list item's number, bullet or checkbox from a match of `LIST_MARKER`. */
function markerOf([, number, box]: RegExpExecArray, depth: number): Span[] {
  const marker: Span[] = [];
  if (number) marker.push(span(`${number} `, "accent"));
  if (box) marker.push(box === " " ? span("☐ ", "dim") : span("☑ ", "good"));
  return marker.length > 0 ? marker : [span(`${BULLETS[depth % BULLETS.length]} `, "accent")];
}

/**
 * Works out a line's place among the open list items. Returns the items that are open after it, the `prefix` to show
 * before its text, that text as `body`, and the `column` where it begins in the source.
 */
function placeInList(open: readonly ListItem[], text: string) {
  const { indent, body } = unindent(text);
  const marker = isThematicBreak(body) ? null : LIST_MARKER.exec(body);
  // One stray space does not nest.
  const parents = open.filter((item) => indent >= item.indent + 2);
  const margin = parents.at(-1)?.textColumn ?? (marker ? 0 : indent);
  if (!marker) return { items: parents, prefix: spaces(margin), column: indent, body };

  const prefix = [...spaces(margin), ...markerOf(marker, parents.length)];
  const items = [...parents, { indent, textColumn: rowWidth(prefix) }];
  return { items, prefix, column: indent + marker[0].length, body: body.slice(marker[0].length) };
}

/** Renders any line outside code and tables. Returns undefined for a fence opener with nothing to show. */
function proseLine(state: BlockState, { text, unfinished }: SourceLine): StyledLine | undefined {
  const { depth, rest } = unquote(text);
  const quote: Span[] = [];
  if (depth > 0) {
    const { indent } = unindent(text);
    state.items = state.items.filter((item) => indent > item.indent);
    quote.push(...spaces(state.items.at(-1)?.textColumn ?? 0), span("│ ".repeat(depth), "dim"));
  } else state.quotedItems = [];

  const list = depth > 0 ? "quotedItems" : "items";
  const { items, prefix, column, body } = placeInList(state[list], rest.trimEnd());
  const isNewItem = items.length > 0 && items.at(-1) !== state[list][items.length - 1];
  if (body !== "" || isNewItem) state[list] = items;

  const marks = FENCE_OPENER.exec(body)?.[0];
  if (marks) {
    const language = /^[^\s,{:]*/.exec(body.slice(marks.length).trimStart())?.[0] ?? "";
    const margin = state.items.at(-1)?.textColumn ?? 0;
    state.fence = { marks, indent: column, margin, quoteDepth: depth, highlighter: createHighlighter(language) };
    if (!language && !isNewItem) return undefined;
    const spans = isNewItem ? [...prefix] : spaces(margin);
    if (language) spans.push(span(language, "keyword"));
    return { spans };
  }
  const hangingIndent = [...quote, ...spaces(rowWidth(prefix))];
  const spans = [...quote, ...prefix, ...contentOf(body, unfinished)];
  return hangingIndent.length > 0 ? { spans, hangingIndent } : { spans };
}

/** Renders what follows a line's quote and list marks: a thematic break, a heading or plain prose. */
function contentOf(body: string, unfinished: boolean): Span[] {
  if (isThematicBreak(body)) return [span("─".repeat(RULE_WIDTH), "dim")];
  const heading = HEADING.exec(body);
  if (!heading) return inlineSpans(body, unfinished);
  const level = heading[1]?.length ?? 1;
  const style: Partial<Span> = level <= 2 ? { bold: true, role: "accent" } : { bold: true };
  const title = body.slice(heading[0].length).replace(/ #+$/, "");
  return inlineSpans(title, unfinished).map((part) => ({ ...part, ...style }));
}
