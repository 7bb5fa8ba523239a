// Splits text into graphemes, and measures how many terminal cells it takes.

// Printable ASCII, and the marks that flash itself draws.
const ONE_CELL_EACH = /^[ -~\u2500-\u259f\u2800-\u28ff·•◦●…❯›✓✗−↑↓]*$/;
// Latin, punctuation, symbols and ideographs never join each other, which spares most text the segmenter.
const NEVER_JOINS = /^[\t\n -\u02ff\u2010-\u2027\u2190-\u25ff\u2700-\u27bf\u2800-\u28ff\u4e00-\u9fff]*$/;
const ZERO_WIDTH = /[\p{Mn}\p{Me}\p{Cc}\p{Default_Ignorable_Code_Point}\u1160-\u11ff\ud7b0-\ud7ff]/u;
const EMOJI = /^(?:\p{Emoji_Presentation}|\p{Emoji}(?:\ufe0f|\p{Emoji_Modifier}))/u;
const FIRST_COMBINING_MARK = 0x300;

// East Asian Wide and Fullwidth, which regular expressions have no property for. In order.
const WIDE: readonly (readonly [first: number, last: number])[] = [
  [0x1100, 0x115f],
  [0x2329, 0x232a],
  [0x2e80, 0x303e],
  [0x3041, 0x3247],
  [0x3250, 0x4dbf],
  [0x4e00, 0xa4cf],
  [0xa960, 0xa97f],
  [0xac00, 0xd7a3],
  [0xf900, 0xfaff],
  [0xfe10, 0xfe19],
  [0xfe30, 0xfe6f],
  [0xff01, 0xff60],
  [0xffe0, 0xffe6],
  [0x16fe0, 0x18dff],
  [0x1aff0, 0x1b2ff],
  [0x1f200, 0x1f265],
  [0x20000, 0x3fffd],
];

// The segmenter slows down on long input, so it gets a window at a time. A longer grapheme is cut.
const WINDOW = 512;
let segmenter: Intl.Segmenter | undefined;

/** Splits text into graphemes, the characters that a reader sees. Joining them gives the text back. */
export function graphemes(text: string): string[] {
  if (NEVER_JOINS.test(text)) return text.split("");
  segmenter ??= new Intl.Segmenter("en", { granularity: "grapheme" });
  const all: string[] = [];
  for (let at = 0; at < text.length; ) {
    const end = safeCutIndex(text, at + WINDOW);
    const found = Array.from(segmenter.segment(text.slice(at, end)), ({ segment }) => segment);
    // The last one may go on in the next window.
    if (end < text.length && found.length > 1) found.pop();
    for (const grapheme of found) {
      all.push(grapheme);
      at += grapheme.length;
    }
  }
  return all;
}

/** Returns an index at which text can be cut: `at`, or one less where that would part a surrogate pair. */
export const safeCutIndex = (text: string, at: number): number =>
  (text.codePointAt(at - 1) ?? 0) > 0xffff ? at - 1 : at;

function codePointWidth(char: string): number {
  const code = char.codePointAt(0) ?? 0;
  if (ZERO_WIDTH.test(char)) return 0;
  const range = WIDE.find(([, last]) => code <= last);
  return range && code >= range[0] ? 2 : 1;
}

/** Returns how many cells one grapheme takes: 0, 1 or 2. Control characters, tab included, take none. */
export function graphemeWidth(grapheme: string): number {
  const code = grapheme.charCodeAt(0);
  if (grapheme.length === 1 && code < FIRST_COMBINING_MARK) {
    const isControl = code < 0x20 || (code >= 0x7f && code < 0xa0);
    return isControl ? 0 : 1;
  }
  if (EMOJI.test(grapheme)) return 2;
  let width = 0;
  for (const char of grapheme) width += codePointWidth(char);
  return Math.min(width, 2);
}

/** Returns how many terminal cells a string takes. Tabs count as none; `rowWidth` counts them. */
export function widthOf(text: string): number {
  if (ONE_CELL_EACH.test(text)) return text.length;
  return graphemes(text).reduce((width, grapheme) => width + graphemeWidth(grapheme), 0);
}

/** Cuts a path to `width` cells by dropping its start, since its end says the most. The last character always stays. */
export function endOfPath(path: string, width: number): string {
  if (widthOf(path) <= width) return path;
  const characters = graphemes(path);
  let room = width - 1;
  const lastDropped = characters.findLastIndex((character) => {
    room -= graphemeWidth(character);
    return room < 0;
  });
  return `…${characters.slice(Math.min(lastDropped + 1, characters.length - 1)).join("")}`;
}
