// What the tools read from a model: other agents' arguments, search patterns, passages to find, and notebooks.

import assert from "node:assert/strict";
import { UTF8 } from "../../src/base/encoding.ts";
import { isObject, parseJson } from "../../src/base/json.ts";
import { createRedactor } from "../../src/base/secrets.ts";
import { fitArguments } from "../../src/tools/fit-arguments.ts";
import { ARGUMENTS, FOREIGN_TOOLS } from "../../src/tools/habits/table.ts";
import { translateCall } from "../../src/tools/habits/translate.ts";
import { DEFAULT_TOOLS } from "../../src/tools/index.ts";
import { findLines, findMatches } from "../../src/tools/match.ts";
import { parseCells } from "../../src/tools/notebook/cells.ts";
import { editNotebook } from "../../src/tools/notebook/edit.ts";
import { fileFilter } from "../../src/tools/search/globs.ts";
import { compilePattern, patternHint } from "../../src/tools/search/pattern.ts";
import { anyText, reshape, times, words } from "./inputs.js";

const PATCH = "*** Begin Patch\n*** Delete File: a\n*** End Patch";
const CALLS = [
  { command: ["bash", "-lc", "ls"], timeout: 5, workdir: "a" },
  { command: `cd a && apply_patch <<'EOF'\n${PATCH}\nEOF` },
  { file_path: "a", view_range: [1, -1], command: "insert", insert_line: 1, new_str: "b" },
  { path: "a", edits: [{ oldText: "a", newText: "b" }] },
  { path: "a", diff: "<<<<<<< SEARCH\na\n=======\nb\n>>>>>>> REPLACE" },
  { pattern: "a", "-A": 2, type: "js", glob: ["*.a"], output_mode: "count", case_sensitive: false },
  { pattern: "a", glob: [{ toString: 1 }] },
  { plan: [{ step: "a", status: "done" }], questions: [{ question: "q", options: [{ label: "a" }] }] },
  { prompt: "Read https://example.com/a.", subagent_type: "explore", block: false },
];
const ROWS = [...FOREIGN_TOOLS, ...Object.keys(ARGUMENTS).map((tool) => ({ names: tool, tool }))];
const SURROUNDINGS = { exists: () => false, isFolder: (path) => path === "a", hasParameter: () => false };
const SPECS = new Map(DEFAULT_TOOLS.map(({ spec }) => [spec.name, spec.parameters]));

function translateAll(text) {
  const input = parseJson(text);
  return isObject(input) ? ROWS.map((row) => translateCall(row, input, SURROUNDINGS)) : [];
}

export const foreignCalls = {
  pieces: [...words("\\n ' \\\" && <<EOF ======= http:// . -1 [ ]"), " ", "<<<<<<< SEARCH\\n", "=======\\n"],
  sample: (random) => JSON.stringify(random.below(2) ? random.pick(CALLS) : reshape(random.pick(CALLS), random)),
  read: translateAll,
  check(text) {
    for (const call of translateAll(text).filter((each) => typeof each !== "string")) {
      assert.ok(SPECS.has(call.name), call.name);
      assert.deepEqual(Object.keys(fitArguments(call.input, SPECS.get(call.name))), Object.keys(call.input));
    }
  },
};

const PATTERN_PIECES = [...words("a .* (?i) (?P<n> ( ) [ ] [[:digit:]] \\A \\z \\ | {2} * ? \\p{L} { } , ! /"), " "];

export const searchPatterns = {
  pieces: PATTERN_PIECES,
  sample: ({ some }) => some(PATTERN_PIECES, 6).join(""),
  // A glob is read in a worker, which is stopped if it is slow.
  read: (text) => [true, false].map((isRegex) => patternHint({ text, isRegex })),
  check(text) {
    this.read(text);
    assert.match(text, compilePattern({ text, isRegex: false }));
    try {
      compilePattern({ text, isRegex: true });
    } catch (error) {
      assert.ok(error instanceof SyntaxError);
    }
    assert.equal(typeof fileFilter(text)(["a/b"], "/a/b"), "boolean");
  },
};

const LINES = ["a\n", "a\n", "b\n", " a\n", "\ta \n", "\n", "“c”\n", '"c"\n'];

export const editPassages = {
  pieces: LINES,
  sample: ({ some }) => some(LINES, 12).join(""),
  read: (text) => findMatches(text, `${text.slice(0, text.length / 2)}z`),
  check(text, { some }) {
    const essence = (passage) => passage.replace(/[“”]/g, '"').replace(/\s/g, "");
    const wanted = `${some(LINES, 3).join("")}a`;
    for (const { start, end } of findMatches(text, wanted))
      assert.equal(essence(text.slice(start, end)), essence(wanted));

    const [lines, run] = [text.split("\n"), wanted.split("\n")];
    const everyStart = [...lines.keys()].filter((at) => run.every((line, i) => lines[at + i] === line));
    assert.deepEqual([...findLines(lines, run)], everyStart);
  },
};

const EDIT = { old_string: "old", new_string: 'new "\\\n', replace_all: true };
const CONTEXT = { redactor: createRedactor([]) };
const edited = (text) => editNotebook({ shown: "a.ipynb" }, { text, encoding: UTF8 }, EDIT, CONTEXT);

export const notebook = {
  pieces: [...'[]{},"\\ ', '"source":', '"old",', '"source":[', "old"],
  sample(random) {
    const source = () => random.pick([anyText(random), "old", [`${anyText(random)}\n`, "x = old"], []]);
    const cell = () => ({ metadata: { source: source() }, cell_type: "code", source: source(), outputs: [] });
    return JSON.stringify({ cells: times(random.below(4), cell) }, null, random.pick([0, 1]));
  },
  read: edited,
  check(text) {
    const [before, result] = [parseCells(text), edited(text)];
    if (result.ok === false || !before?.some(({ source }) => source.includes("old"))) return;
    const plain = (source) => source.replaceAll("\r", "");
    assert.deepEqual(
      parseCells(result.text).map(({ source }) => plain(source)),
      before.map(({ source }) => plain(source.replaceAll("old", EDIT.new_string))),
    );
    const metadataOf = (json) => parseJson(json).cells.map(({ metadata }) => metadata);
    assert.deepEqual(metadataOf(result.text), metadataOf(text));
  },
};
