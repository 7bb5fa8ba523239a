// What a call looks like: its diff, the end of its output, and the title of its approval.

import assert from "node:assert/strict";
import { test } from "node:test";
import { diffsOfHunks, firstChangedLine } from "../src/acp/diffs.ts";
import { createToolCalls } from "../src/acp/tool-calls.ts";
import { abridgeDiff, formatDiff } from "../src/base/diff.ts";
import { maskedNote } from "../src/host/shared.ts";
import { diffView } from "../src/render/diff-view.ts";
import { plainText, rowWidth, wrap } from "../src/render/text.ts";
import { applyEvent, emptyChat } from "../src/tui/chat.ts";
import { showHeading } from "../src/tui/show-event.ts";
import { bodyRows, questionRows } from "../src/tui/views/approval.ts";
import { finishedLines } from "../src/tui/views/cards.ts";
import { seeded } from "./support/random.js";

const result = (name, more) => ({
  type: "result",
  callId: "1",
  name,
  subject: "a.js",
  outcome: "ok",
  text: "",
  ...more,
});
const texts = (lines) => lines.map(({ spans }) => plainText(spans));
const marked = ({ spans }) => plainText(spans.filter(({ underline }) => underline));
const editCard = (before, after, width = 79, hasColor = true) =>
  finishedLines([result("edit_file", { diff: abridgeDiff(formatDiff(before, after), 20_000) })], width, hasColor).slice(
    1,
  );

test("a diff marks the words that changed, and none in a line that is like no other", () => {
  const lines = editCard("let total = sum(a, b);\n", "// Adds up.\nlet total = sum(a, c) + 1;\n");
  assert.deepEqual(lines.map(marked), ["b", "", "c + 1"]);
  assert.deepEqual(editCard("提示：文件不存在\n", "提示：目录不存在\n").map(marked), ["文件", "目录"]);
  assert.deepEqual(editCard("a = 1\n", "a = 1  \n").map(marked), ["", "  "]);
});

test("tab stops count from the code's first column, whatever the width of the numbers", () => {
  for (const line of [1, 100, 10_000]) {
    const [{ spans }] = diffView(`@@ -${line},0 +${line},1 @@\n+\tab\tc`, "a.txt");
    assert.equal(plainText(spans), `${line} + ${" ".repeat(8)}ab${" ".repeat(6)}c`);
  }
});

test("a change is on its line's one row, however deep the indent or long the line", () => {
  const around = [
    [`${"\t".repeat(6)}throw new Error("the limit is `, '");'],
    ["\t".repeat(30), " = 1;"],
    ["word ".repeat(100), " word".repeat(100)],
    ["日本語".repeat(60), "👩‍👩‍👧".repeat(60)],
    ["x=1;".repeat(20_000), ";y=2".repeat(20_000)],
  ];
  for (const [head, tail] of around) {
    const lines = editCard(
      `${head}OLD${tail} same text on both lines\n`,
      `${head}NEW${tail} same text on both lines\n`,
    );
    assert.deepEqual(lines.map(marked), ["OLD", "NEW"], head.slice(0, 10));
    assert.ok(lines.every(({ spans }) => rowWidth(spans) <= 79));
  }
});

test("without colour, carets point at the change", () => {
  assert.deepEqual(texts(editCard("\t名 = old(1);\n", "\t名 = newer(1);\n", 79, false)), [
    "  1 −         名 = old(1);",
    "                   ^^^",
    "  1 +         名 = newer(1);",
    "                   ^^^^^",
  ]);
});

test("a shortened line keeps every changed character, and a whole one every character", () => {
  const random = seeded(16);
  const word = () => random.pick(["a", "name", " ", "(", "é", "語", "👍🏽", "123", ", "]);
  for (let round = 0; round < 150; round++) {
    const words = Array.from({ length: 1 + random.below(120) }, word);
    const after = words.map((each) => (random.below(15) === 0 ? word() : each)).join("");
    const diff = `@@ -1 +1 @@\n-${words.join("")}\n+${after}`;
    const width = 10 + random.below(100);
    const whole = diffView(diff, "a.ts", { width, hasColor: true, isWhole: true });
    assert.deepEqual(texts(whole), [`1 − ${words.join("")}`, `1 + ${after}`]);
    assert.deepEqual(diffView(diff, "a.ts", { width, hasColor: true }).map(marked), whole.map(marked));
    const rows = diffView(diff, "a.ts", { width, hasColor: false }).flatMap((line) => wrap(line, width));
    assert.ok(rows.every((row) => rowWidth(row) <= width));
  }
});

test("a minified line with thousands of changes has each one marked", () => {
  const line = (digit) => `if(x)${digit};`.repeat(4000);
  const lines = diffView(`@@ -1 +1 @@\n-${line(1)}\n+${line(2)}`, "a.js", { width: 80, hasColor: true });
  assert.deepEqual(lines.map(marked), ["1".repeat(4000), "2".repeat(4000)]);
});

test("an editor gets a saved diff whole, whatever line separators are inside its lines", () => {
  const [before, after] = ["a\u2028b\nc\rd\nold\n", "a\u2028b\nc\rd\nnew\n"];
  const hunks = formatDiff(before, after, 2);
  assert.deepEqual(diffsOfHunks(hunks, ["/a"]), [{ type: "diff", path: "/a", oldText: before, newText: after }]);
  assert.equal(firstChangedLine(hunks), 3);
});

test("an editor's approval shows the characters that would hide part of a command", () => {
  const calls = createToolCalls({ update() {} }, "/");
  const { title } = calls.toApprove({
    callId: "1",
    name: "run_command",
    effect: { subject: "a #\u202e\rb" },
    reason: "",
  });
  assert.equal(title, "a #\\u{202e}\\rb");
});

test("the heading has a tilde only for a folder in the home", () => {
  const headingOf = (cwd) => {
    const chat = emptyChat();
    showHeading({ chat, session: { cwd } });
    return texts(chat.done)[0];
  };
  const { HOME } = process.env;
  assert.deepEqual([`${HOME}/app`, `/mnt${HOME}/app`].map(headingOf), ["flash  ~/app", `flash  /mnt${HOME}/app`]);
});

test("a command's card ends with its last three lines, counts the others, and leaves out the exit code", () => {
  const card = (text, masked) =>
    texts(finishedLines([result("run_command", { exitCode: 0, text, masked })], 20)).slice(1);
  const long = card(`0\n1\n2\n\n3\n${"4".repeat(30)}\n[exit code 0]`);
  assert.deepEqual(long, ["  … 2 more lines", "  2", "  3", `  ${"4".repeat(17)}…`]);
  assert.deepEqual(card("1\n2\n3\n4\n[exit code 0]"), ["  1", "  2", "  3", "  4"]);
  assert.equal(card("1\n[Truncated: 9 bytes omitted.]\n7\n8\n9")[0], "  … over 2 more lines");
  assert.deepEqual(card("[exit code 0]"), []);
  assert.deepEqual(card("one\r\r\n5%\r100%\r\r\nend"), ["  one", "  100%", "  end"]);
  const masked = [{ command: "a $&", exitCode: 3 }];
  assert.deepEqual(card(`${maskedNote(masked)}\n[exit code 0]`, masked), ["  [failed: `a $&` exited 3]"]);
  assert.deepEqual(card("ok\n[exit code 0]\n[From a hook: x]"), ["  ok", "  [From a hook: x]"]);
});

test("an update of the task list does not take a command's place under Ctrl+O", () => {
  const chat = emptyChat();
  const show = (event) => applyEvent(chat, event, { width: 80, hasColor: true, now: 0 });
  show(result("read_file"));
  show(result("run_command", { exitCode: 0 }));
  show(result("todo_write", { todos: [] }));
  assert.deepEqual(
    chat.lastBatch.map(({ name }) => name),
    ["run_command"],
  );
});

test("an approval's title has the whole path if it fits, and otherwise the body has it", () => {
  const subject = "src/utils/timeout-manager.js";
  const diff = "@@ -1,0 +1,1 @@\n+x";
  const content = {
    kind: "approval",
    name: "write_file",
    effect: { subject },
    diff,
    reason: "Why.",
    spans: [],
    rules: [],
  };
  const top = (width) =>
    questionRows({ content, rows: bodyRows(content, width), top: 0 }, width, 9)
      .slice(0, 2)
      .map(plainText);
  assert.match(top(51).join("\n"), /^╭─ write_file src\/utils\/timeout-manager\.js \+1 −0 ─╮\n│ Why\./);
  assert.match(top(50).join("\n"), /^╭─ write_file …c\/utils\/timeout-manager\.js \+1 −0 ─╮\n│ write_file src\/utils/);
});
