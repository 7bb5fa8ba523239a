// Reads the ways in which other agents ask to read and edit files.

import { lookup, stringOf } from "../../base/json.ts";
import { withLf } from "../../base/text.ts";
import { type Conversion, numeric, objectList, parsed, renamed } from "./habit.ts";

/** The other names of an edit's arguments. */
export const EDIT_RENAMES = {
  old_string: "oldString old_str old_text oldText search",
  new_string: "newString new_str new_text newText replace",
  replace_all: "replaceAll allow_multiple",
  expected_matches: "expected_replacements",
};

const EDITOR_COMMANDS: Record<string, string> = { view: "read_file", create: "write_file", str_replace: "edit_file" };
const [SEARCH, DIVIDER, REPLACE] = ["[-<]{3,} SEARCH>?", "={7}", "[+>]{3,} REPLACE>?"];
// No marker may be among a block's lines: a second divider may be a merge conflict's, on either side of the real one.
const LINES = `((?:(?!(?:${SEARCH}|${DIVIDER}|${REPLACE})\\n)[^\\n]*\\n)*)`;
const SEARCH_REPLACE_BLOCK = new RegExp(`(?<![^\\n])${SEARCH}\\n${LINES}${DIVIDER}\\n${LINES}${REPLACE}\\n`, "g");

/** Turns a first and a last line, given apart or as a pair, into `start_line` and `line_count`. -1 is the file's end. */
export const lineRange: Conversion = (call) => {
  const { view_range: range, end_line: given, ...input } = call.input;
  if (range === undefined && given === undefined) return call;
  const pair = range === undefined ? [input.start_line ?? 1, given] : parsed(range);
  const [first, last] = Array.isArray(pair) && pair.length === 2 ? pair.map(numeric) : [];
  if (first === undefined || last === undefined || (last !== -1 && last < first) || input.line_count !== undefined)
    return "That is not a range of lines. Use read_file with start_line and line_count.";
  const start = Math.max(1, first);
  return { ...call, input: { ...input, start_line: start, line_count: last === -1 ? undefined : last - start + 1 } };
};

/** Reads Gemini CLI's `absolute_path`, beside which `offset` counts lines from 0. */
export const geminiOffset: Conversion = (call) => {
  const { absolute_path: path, offset } = call.input;
  const skipped = path === undefined ? undefined : numeric(offset);
  const input = skipped === undefined ? call.input : { ...call.input, offset: skipped + 1 };
  return { ...call, input: renamed(input, { path: "absolute_path", start_line: "offset" }) };
};

/** Turns a read of a folder into list_dir, for the tools that do both. */
export const listIfFolder: Conversion = (call, { isFolder }) => {
  const path = stringOf(call.input.path ?? call.input.filePath);
  return call.name === "read_file" && path && isFolder(path) ? { name: "list_dir", input: { path } } : call;
};

/** Turns a list of `edits` into edit_file's first edit and `more_edits`. One edit of no text creates a file. */
export const editList: Conversion = (call) => {
  const { edits, ...rest } = call.input;
  const [first, ...others] = objectList(edits)?.map((edit) => renamed(edit, EDIT_RENAMES)) ?? [];
  if (edits !== undefined && (!first || rest.old_string !== undefined)) return call;
  const known = ["old_string", "new_string", "replace_all", "expected_matches"];
  const unknown = [first, ...others].flatMap((edit) => Object.keys(edit ?? {})).find((key) => !known.includes(key));
  if (unknown) return `An edit takes no "${unknown.slice(0, 60)}". Use edit_file with path, old_string and new_string.`;
  return { ...call, input: { ...rest, ...first, more_edits: others.length > 0 ? others : rest.more_edits } };
};

/** Turns an edit of no text, which creates a file for other agents, into write_file. It never replaces one. */
export const createIfEmptyEdit: Conversion = (call, { exists }) => {
  const { old_string: before, new_string: content, replace_all: _, more_edits: others, ...rest } = call.input;
  const isCreation = before === "" && others === undefined && !exists(stringOf(rest.path));
  return isCreation ? { name: "write_file", input: { ...rest, content } } : call;
};

/** Turns Cline's SEARCH and REPLACE blocks into a list of `edits`. */
export const searchReplaceBlocks: Conversion = (call) => {
  const { diff, ...rest } = call.input;
  if (diff === undefined) return call;
  const text = `${withLf(stringOf(diff))}\n`;
  const edits = [...text.matchAll(SEARCH_REPLACE_BLOCK)].map(([, before = "", new_string]) => ({
    // Roo Code says where the text is, above a line of dashes. The text must be unique anyway.
    old_string: before.replace(/^(:(start|end)_line: *\d+\n)+-{7}\n/, ""),
    new_string,
  }));
  if (edits.length > 0 && !text.replace(SEARCH_REPLACE_BLOCK, "").trim()) return { ...call, input: { ...rest, edits } };
  return "The diff is not plain SEARCH and REPLACE blocks. Use edit_file with path, old_string and new_string.";
};

/** Turns a command of Anthropic's text editor tool into a call of the tool that does its work. */
export const editorCommand: Conversion = ({ input: { command, ...input } }) => {
  const name = lookup(EDITOR_COMMANDS, stringOf(command));
  if (name)
    return { name, input: name === "edit_file" && input.new_string === undefined ? { new_str: "", ...input } : input };
  const { path, insert_line, insert_text = input.new_str } = input;
  const line = numeric(insert_line);
  if (command !== "insert" || line === undefined || typeof insert_text !== "string" || !/^[^\n]+$/.test(stringOf(path)))
    return "Use read_file to view a file, write_file to create one, and edit_file to change one or to take a change back.";
  const added = withLf(insert_text)
    .replace(/\n$/, "")
    .split("\n")
    .map((text) => `+${text}`);
  const lines = [
    "*** Begin Patch",
    `*** Update File: ${path}`,
    `@@ -${line},0 +${line + 1} @@`,
    ...added,
    "*** End Patch",
  ];
  return { name: "apply_patch", input: { input: lines.join("\n") } };
};
