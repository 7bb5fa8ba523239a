import assert from "node:assert/strict";
import { formatDiff } from "../../src/base/diff.ts";
import { objectOf, objectsOf, parseJson } from "../../src/base/json.ts";
import { completionOf } from "../../src/bridge/broker.ts";
import { layOutDiff } from "../../src/bridge/diff-layout.ts";
import { HttpError } from "../../src/bridge/http.ts";
import { parseMarkdown } from "../../src/bridge/page/markdown.js";
import { filesOfDiff } from "../../src/system/git-uncommitted.ts";
import { reshape, times, words } from "./inputs.js";

const BLOCKS = [
  "# a",
  "- a\n  - b",
  "1. a",
  "> a",
  "```js\na\n```",
  "| a | b |\n| - | -: |\n| c | d |",
  "---",
  "**a** *b* `c`",
];
const LINKS = ["[a](https://a.invalid)", "![a](http://a.invalid)", "[a](javascript:b)", "https://a.invalid", "<b>"];
const TAGS = "p h3 h4 h5 hr blockquote ul ol li pre table tr th td code strong em del a".split(" ");

function checkTree(tree) {
  if (typeof tree === "string") return;
  assert.ok(TAGS.includes(tree.tag), tree.tag);
  if (tree.tag === "a") assert.match(tree.href, /^(https?:\/\/|mailto:)/i);
  tree.children.forEach(checkTree);
}

export const pageMarkdown = {
  pieces: [
    "\n",
    " ",
    "  ",
    "*",
    "**",
    "_",
    "`",
    "```",
    "~~",
    "[",
    "](",
    ")",
    "|",
    "> ",
    "- ",
    "\\",
    "http://",
    "\r",
    "é漢",
  ],
  sample: ({ some }) => some([...BLOCKS, ...LINKS], 8).join("\n\n"),
  read: parseMarkdown,
  check: (text) => parseMarkdown(text).forEach(checkTree),
};

const LINES = [
  "const a = 1;",
  "const b = 'a';",
  "",
  "/* open",
  "*/",
  "\tx",
  "-- a",
  "++ b",
  "@@ -1 +1 @@",
  "é漢😀",
  "*** Add a",
];
const textOf = ({ some }) =>
  some(LINES, 12)
    .map((line) => `${line}\n`)
    .join("");

export const pageDiff = {
  pieces: [
    "\n",
    "\n+",
    "\n-",
    "\n ",
    "\n\\",
    "\n@@ -1,2 +3 @@",
    "\n*** Move a to b",
    "\ndiff --git a/a b/a",
    "\r",
    "\x1b",
    '"',
    "\0",
  ],
  sample: (random) => formatDiff(textOf(random), textOf(random), 2),
  read: (text) => [layOutDiff(text, "a.ts"), filesOfDiff(text, true)],
  check(text) {
    filesOfDiff(text, true);
    for (const { hunks } of layOutDiff(text, "a.ts"))
      for (const { pieces } of hunks.flatMap(({ lines }) => lines))
        for (const [piece] of pieces) assert.match(piece, /^[^\0\x1b]+$/);
  },
  /** Every line of a diff has the text that its number has in the old or the new file. */
  roundTrip(random) {
    const texts = times(2, () => textOf(random));
    const [before, after] = texts.map((text) => text.split("\n"));
    for (const line of layOutDiff(formatDiff(...texts, 2), "a.ts").flatMap(({ hunks }) =>
      hunks.flatMap(({ lines }) => lines),
    )) {
      const text = line.pieces.map(([piece]) => piece).join("");
      if (line.sign !== "+") assert.equal(text, before[line.old - 1]);
      if (line.sign !== "-") assert.equal(text, after[line.new - 1]);
    }
  },
};

const ANSWER = {
  toolCalls: [
    { id: "a", function: { name: "grep", arguments: "{}" } },
    { name: "read_file", input: { path: "a" } },
  ],
  tokenUsage: { input: 1, completion_tokens: 2 },
};

/** What a page answers to a model call, in the parts that the route's schema leaves open. */
export const brokeredAnswer = {
  pieces: words('null [] {} 0 -1 "" " , "__proto__" 1e999 99999999999999999999'),
  sample: (random) => JSON.stringify(reshape(ANSWER, random)),
  read(text) {
    const { toolCalls, tokenUsage } = objectOf(parseJson(text));
    try {
      return completionOf({ toolCalls: objectsOf(toolCalls), tokenUsage: objectOf(tokenUsage) });
    } catch (error) {
      if (error instanceof HttpError) return undefined;
      throw error;
    }
  },
  check(text) {
    const { choices, usage = {} } = this.read(text) ?? {};
    for (const count of Object.values(usage)) assert.ok(count === undefined || (count >= 0 && count < Infinity));
    for (const { id, function: called } of choices?.[0].message.tool_calls ?? [])
      assert.ok(id && called.name && [id, called.name, called.arguments].every((each) => typeof each === "string"));
  },
};
