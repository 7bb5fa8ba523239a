// Turns what a program prints for a terminal into plain text: no escapes, and a progress bar as its last frame.
//
// There are two steps, with redaction between them. Escapes go first, since one may stand in the middle of a key.

const ESCAPE = /\x1b(?:\[([0-?]*)[ -/]*([@-~])|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])/g;
const UNFINISHED_ESCAPE = /\x1b(?:\[[0-?]*[ -/]*|\][^\x07\x1b\n]*\x1b?|[ -/]*)$/;
const MAX_ESCAPE_CHARS = 4096;
/** A move to the left by this many columns means the start of the line. */
const WHOLE_LINE = 80;
const MAX_MOVE = 9999;
const ROW_MOVE = /\x1b\[\d+[AB]/g;
const CURSOR_MOVE = /(\r?\n|\r|[\b]+|\x1b\[\d+[AB])/;

/** Returns the simplest form of an escape that moves the cursor back, up or down, and "" for any other. */
function cursorMoveOf(_escape: string, parameter = "", command = ""): string {
  const count = Math.min(Number(parameter) || 1, MAX_MOVE);
  if (command === "A" || command === "F") return `\x1b[${count}A`;
  if (command === "B" || command === "E") return `\x1b[${count}B`;
  if (command === "D") return count < WHOLE_LINE ? "\b".repeat(count) : "\r";
  return (command === "G" && count === 1) || (command === "K" && parameter === "2") ? "\r" : "";
}

/** Returns a function that takes a stream's text piece by piece, and returns it with no escapes but cursor moves. */
export function createEscapeFilter(): (piece: string, isLast?: boolean) => string {
  let held = "";
  return (piece, isLast = false) => {
    const text = held + piece;
    held = isLast ? "" : (UNFINISHED_ESCAPE.exec(text.slice(-MAX_ESCAPE_CHARS))?.[0] ?? "");
    return text.slice(0, text.length - held.length).replace(ESCAPE, cursorMoveOf);
  };
}

/** Returns filtered text for a view that shows it as it comes, and cannot move between rows. */
export const withoutRowMoves = (text: string): string => text.replace(ROW_MOVE, "\r");

/** Removes the last `count` characters of a row, which is a list of pieces. */
function dropLast(row: string[], count: number): void {
  for (let left = count; left > 0 && row.length > 0; ) {
    const piece = row.pop() ?? "";
    if (piece.length > left) row.push(piece.slice(0, -left));
    left -= piece.length;
  }
}

/** Returns filtered text as it stands once the cursor moves in it are made. A line that is drawn again is replaced whole. */
export function lastFrames(text: string): string {
  if (!/\r(?!\n)|[\b\x1b]/.test(text)) return text;
  // Each row is a list of pieces, so that a backspace costs the same however long the row is.
  const rows: string[][] = [[]];
  let index = 0;
  let isAtStart = false;
  for (const [position, token] of text.split(CURSOR_MOVE).entries()) {
    const row = rows[index] ?? [];
    if (position % 2 === 0) {
      if (token === "") continue;
      if (isAtStart) row.length = 0;
      row.push(token);
      isAtStart = false;
    } else if (token[0] === "\b") {
      if (!isAtStart) dropLast(row, token.length);
    } else {
      if (token === "\r\n" && !isAtStart) row.push("\r");
      if (token.endsWith("\n") && ++index === rows.length) rows.push([]);
      const moved = token[0] === "\x1b" ? Number.parseInt(token.slice(2), 10) * (token.endsWith("A") ? -1 : 1) : 0;
      index = Math.max(0, Math.min(rows.length - 1, index + moved));
      isAtStart = true;
    }
  }
  return rows
    .map((row) => row.join(""))
    .join("\n")
    .toWellFormed();
}

/** Like `lastFrames`, for text that is still growing. The frame that is being drawn is left as it is. */
export function dropOldFrames(text: string): string {
  const end = Math.max(text.lastIndexOf("\x1b"), text.lastIndexOf("\r"), 0);
  return lastFrames(text.slice(0, end)) + text.slice(end);
}
