// Carries a change that the model wrote in plain text over to a file's real text. Whatever the model left the same
// keeps its real characters: line endings, stray bytes, typographic quotes.

import { diffLines, linesOf } from "../base/diff.ts";

export type Rewrite = {
  /** The file's text, line for line the same passage as `before`. */
  real: string;
  /** The passage as the model knows it, and as it wants it. Both end their lines in LF. */
  before: string;
  after: string;
  /** The ending for a new line that has no neighbour to copy. */
  newline: string;
  /** Applied to the text of each new line. */
  adapt(text: string): string;
};

const endingOf = (line: string | undefined): string =>
  line?.endsWith("\r\n") ? "\r\n" : line?.endsWith("\n") ? "\n" : "";
const bodyOf = (line: string): string => line.slice(0, line.length - endingOf(line).length);
const isLowSurrogate = (char: string | undefined): boolean =>
  char !== undefined && char >= "\udc00" && char <= "\udfff";

export function commonNewline(text: string): string {
  const crlf = text.split("\r\n").length - 1;
  return crlf * 2 > text.split("\n").length - 1 ? "\r\n" : "\n";
}

/** Changes only the middle of a line, where `before` and `after` differ. */
function rewriteLine(real: string, before: string, after: string, adapt: Rewrite["adapt"]): string {
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && before[head] === after[head]) head++;
  if (isLowSurrogate(after[head])) head--;
  while (tail < shorter - head && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  if (isLowSurrogate(after[after.length - tail])) tail--;
  return real.slice(0, head) + adapt(after.slice(head, after.length - tail)) + real.slice(real.length - tail);
}

export function rewrite({ real, before, after, newline, adapt }: Rewrite): string {
  const [realLines, oldLines, newLines] = [linesOf(real), linesOf(before), linesOf(after)];
  let result = "";
  let copied = 0;
  for (const { from, to, newFrom, newTo } of diffLines(oldLines, newLines)) {
    result += realLines.slice(copied, from).join("");
    copied = to;
    for (const [i, line] of newLines.slice(newFrom, newTo).entries()) {
      const text = line.replace(/\n$/, "");
      const twin = Math.max(0, Math.min(from + i, to - 1));
      const [realBody, oldBody] = [bodyOf(realLines[twin] ?? ""), bodyOf(oldLines[twin] ?? "")];
      const isPaired = from + i < to && realBody.length === oldBody.length;
      result += isPaired ? rewriteLine(realBody, oldBody, text, adapt) : adapt(text);
      if (line !== text) result += endingOf(realLines[twin]) || newline;
    }
  }
  return result + realLines.slice(copied).join("");
}
