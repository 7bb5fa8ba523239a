// Inputs within the tools' limits, on which work that grows with the square of the size would outlast the test's timeout.

import assert from "node:assert/strict";
import { test } from "node:test";
import { lastFrames } from "../../src/tools/terminal-text.ts";
import { createGate } from "../support/gate.js";

const patchOf = (...lines) => ({ input: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") });
const edit = (old_string, new_string, more) => ({ path: "a", old_string, new_string, ...more });

test("a long passage is looked for in a file of repeated lines", async () => {
  const gate = createGate({ a: `${"a\n".repeat(200_000)}b\n` });
  assert.match(await gate.text("edit_file", edit(`${" a\n".repeat(100_000)} b`, " c")), /^Updated a \(\+1 -100001\)/);
  const patch = patchOf("*** Update File: a", "@@", `${" a\n".repeat(50_000)}-c`, "+d");
  assert.match(await gate.text("apply_patch", patch), /^Updated a \(\+1 -1\)/);
});

test("a patch has 1,000 hunks in all", async () => {
  const section = `*** Update File: a${"\n@@\n-a\n+b".repeat(600)}`;
  assert.match(await createGate({ a: "a\n" }).text("apply_patch", patchOf(section, section)), /over 1000 hunks/);
});

test("many matches are replaced in one line of an unknown encoding", async () => {
  const gate = createGate({ a: Buffer.from(`\xe9 ${"ab, ".repeat(200_000)}`, "latin1") });
  assert.match(await gate.text("edit_file", edit("ab", "cd", { replace_all: true })), /Replaced 200000 matches/);
});

test("code fences and SEARCH blocks that never close", async () => {
  const gate = createGate({ a: "code()\n" });
  const diff = "<<<<<<< SEARCH\na\n=======\nb\n".repeat(20_000);
  assert.match(await gate.text("replace_in_file", { path: "a", diff }), /not plain SEARCH and REPLACE/);
  assert.match(await gate.text("edit_file", edit("code()", "```a\n".repeat(200_000))), /^Updated a/);
});

test("every cell of a large notebook is changed at once, and its metadata is not", async () => {
  const notebook = (source) => {
    const outputs = [{ data: { "image/png": "A".repeat(3000) } }];
    const cells = Array(4000).fill({ metadata: { source: ["x = df"] }, cell_type: "code", source: [source], outputs });
    return JSON.stringify({ cells }, null, 1);
  };
  const gate = createGate({ "a.ipynb": notebook("x = df") });
  await gate.use("edit_file", edit("df", "frame", { path: "a.ipynb", replace_all: true }));
  assert.ok(gate.read("a.ipynb") === notebook("x = frame"));
});

test("a pattern that is too long for a regular expression is refused", async () => {
  const gate = createGate({ a: "a\n" });
  const grep = (length) => gate.text("grep", { pattern: "b".repeat(length), ignore_case: true });
  assert.deepEqual([await grep(30_000), /at most 30000 characters/.test(await grep(80_000))], ["No matches.", true]);
});

test("a run of backspaces stops at the start of its line", () => {
  assert.equal(lastFrames(`one\ntwo\bice\b\b\b${"\b".repeat(1_000_000)}2`), "one\n2");
});
