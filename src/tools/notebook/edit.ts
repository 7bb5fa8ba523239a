// Makes an edit in the sources of a notebook's cells, which is what the model has read. All other bytes stay.

import { linesOf } from "../../base/diff.ts";
import { ignoreErrors } from "../../base/errors.ts";
import { parseJson } from "../../base/json.ts";
import { withLf } from "../../base/text.ts";
import type { ResolvedPath } from "../../system/workspace.ts";
import { findMatches } from "../match.ts";
import { type Edit, type EditedText, replaceText } from "../replace-text.ts";
import { notFoundFailure } from "../replacements.ts";
import { notWritten, type OriginalFile } from "../text-writer.ts";
import { type Failure, failure, isFailure, type ToolContext } from "../tool.ts";
import { writeProblem } from "../write-checks.ts";
import { type Cell, parseCells } from "./cells.ts";

/** The size of the largest notebook that can be edited. Its outputs make up most of that. */
export const MAX_NOTEBOOK_EDIT_BYTES = 16 * 1024 * 1024;

const STRING = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"`;
const SOURCE_FIELD = new RegExp(String.raw`("source"\s*:\s*)(${STRING}|\[\s*(?:${STRING}\s*(?:,\s*)?)*\])`, "g");

/** Writes a source in the layout of the JSON that it replaces, and keeps the spelling of the lines that stay. */
function formatSource(source: string, oldJson: string): string {
  if (oldJson.startsWith('"')) return JSON.stringify(source);
  const spellings = new Map(oldJson.match(new RegExp(STRING, "g"))?.map((json) => [parseJson(json), json]));
  const items = linesOf(source).map((line) => spellings.get(line) ?? JSON.stringify(line));
  const opening = /^\[(\s*)/.exec(oldJson)?.[1] ?? "";
  const closing = oldJson.slice(oldJson.slice(0, -1).trimEnd().length);
  return items.length > 0 ? `[${opening}${items.join(`,${opening}`)}${closing}` : "[]";
}

/** Returns the notebook's JSON with these new sources, by the cell's index. Undefined means that it could not be done. */
function withSources(json: string, sources: Map<number, string>): string | undefined {
  // Metadata may have a "source" too. To tell which field is which cell's, each is parsed with its offset as its text.
  const located = parseCells(json.replace(SOURCE_FIELD, (_, key, _value, at) => `${key}"${at}"`)) ?? [];
  const byOffset = new Map(located.map(({ source: at }, index) => [at, sources.get(index)]));
  const edited = json.replace(SOURCE_FIELD, (whole, key, value, at) => {
    const source = byOffset.get(String(at));
    return source === undefined ? whole : key + formatSource(source, value);
  });
  const cells = parseCells(edited);
  return sources.entries().every(([index, source]) => cells?.[index]?.source === source) ? edited : undefined;
}

/** Returns the cells that hold `wanted`, with their indexes. Loose matches count only if there is no exact one. */
function cellsWith(cells: Cell[], wanted: string): [number, Cell][] {
  const exact = [...cells.entries()].filter(([, { source }]) => withLf(source).includes(wanted));
  return exact.length > 0
    ? exact
    : [...cells.entries()].filter(([, { source }]) => findMatches(withLf(source), wanted).length > 0);
}

/** Returns a notebook's JSON with one edit made in its cells. Text that is in no cell is looked for in the JSON itself. */
export function editNotebook(
  path: ResolvedPath,
  file: OriginalFile,
  edit: Edit,
  context: ToolContext,
): EditedText | Failure {
  const { redactor } = context;
  const cells = parseCells(file.text);
  const wanted = withLf(edit.old_string);
  const found = cellsWith(cells ?? [], wanted);
  if (found.length === 0) {
    const edited = replaceText(path, file, edit, context);
    if (!cells || !isFailure(edited) || file.text.includes(edit.old_string)) return edited;
    const shown = redactor.text(cells.map(({ source }) => withLf(source)).join("\n"));
    return notFoundFailure("old_string", `any one cell of ${path.shown}`, shown, wanted);
  }
  if (found.length > 1 && !edit.replace_all) {
    const numbers = found
      .slice(0, 10)
      .map(([index]) => index + 1)
      .join(", ");
    return failure(`old_string is in cells ${numbers} of ${path.shown}. Include more of its cell, or set replace_all.`);
  }

  const sources = new Map<number, string>();
  let notes = "";
  for (const [index, { type, source: before }] of found) {
    const cellPath = { ...path, shown: `cell ${index + 1} of ${path.shown}` };
    const edited = replaceText(cellPath, { ...file, text: before }, edit, context);
    if (isFailure(edited)) return edited;
    const asFile = type === "markdown" ? "cell.md" : "cell.py";
    const problem = writeProblem({ path: asFile, before, after: edited.text, encoding: file.encoding, redactor });
    if (problem) return notWritten(cellPath, problem);
    sources.set(index, edited.text);
    notes += ` Changed cell ${index + 1}.${edited.notes}`;
  }
  // A cell of a million lines is more than a regular expression can take.
  const text = ignoreErrors(() => withSources(file.text, sources));
  return text === undefined ? notWritten(path, "Its JSON has an unusual form. Use a command.") : { text, notes };
}
