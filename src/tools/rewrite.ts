// Carries a change that the model wrote in plain text over to a file's real text. Whatever the model left the same
// keeps its real characters: line endings, stray bytes, typographic quotes.

import { diffLines, linesOf } from "../base/diff.ts";
import { positionsOf } from "../base/text.ts";

type Rewrite = {
  /** The file's text, line for line the same passage as `before`. */
  real: string;
  /** The passage as the model knows it, with LF endings. */
  before: string;
  /** The passage as the model wants it, with LF endings. */
  after: string;
  /** The ending for a new line that has no neighbour to copy. */
  newline: string;
};

function endingOf(line: string | undefined): string {
  if (line?.endsWith("\r\n")) return "\r\n";
  return line?.endsWith("\n") ? "\n" : "";
}

const bodyOf = (line: string): string => line.slice(0, line.length - endingOf(line).length);

/** Returns the ending that most of the text's lines have: CRLF, or else LF. */
export function commonNewline(text: string): string {
  const crlf = positionsOf(text, "\r\n").length;
  return crlf > 0 && crlf * 2 > positionsOf(text, "\n").length ? "\r\n" : "\n";
}

/** Returns the new lines without their endings. The characters that the model kept are taken from the real lines. */
function rewriteLines(realLines: string[], oldLines: string[], newLines: string[]): string[] {
  // Only the space around a line can make its length differ from the model's, and that is not worth keeping.
  const aligned = oldLines.map((old, i) => {
    const length = old.trimEnd().length;
    const realBody = bodyOf(realLines[i] ?? "");
    return realBody.trimEnd().length === length ? realBody.slice(0, length) + bodyOf(old).slice(length) : bodyOf(old);
  });
  const real = aligned.join("\n");
  const before = oldLines.map(bodyOf).join("\n");
  const after = newLines.map(bodyOf).join("\n");
  if (real === before) return newLines.map(bodyOf);

  const oldChars = [...before];
  const newChars = [...after];
  const realChars = [...real];
  let result = "";
  let copied = 0;
  for (const { from, to, newFrom, newTo } of diffLines(oldChars, newChars)) {
    result += realChars.slice(copied, from).join("") + newChars.slice(newFrom, newTo).join("");
    copied = to;
  }
  return (result + realChars.slice(copied).join("")).split("\n");
}

/** Applies the change from `before` to `after` to the passage `real`, and returns the new passage. */
export function rewrite({ real, before, after, newline }: Rewrite): string {
  const realLines = linesOf(real);
  const oldLines = linesOf(before);
  const newLines = linesOf(after);
  let result = "";
  let copied = 0;
  for (const { from, to, newFrom, newTo } of diffLines(oldLines, newLines)) {
    result += realLines.slice(copied, from).join("");
    copied = to;
    const added = newLines.slice(newFrom, newTo);
    const bodies = rewriteLines(realLines.slice(from, to), oldLines.slice(from, to), added);
    for (const [i, line] of added.entries()) {
      const nearestRealLine = realLines[Math.max(0, Math.min(from + i, to - 1))];
      result += bodies[i] + (line.endsWith("\n") ? endingOf(nearestRealLine) || newline : "");
    }
  }
  return result + realLines.slice(copied).join("");
}
