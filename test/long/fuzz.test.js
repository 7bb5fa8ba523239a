// A short run of the targets in test/fuzz/, and what the long run (`npm run fuzz`) has found.

import assert from "node:assert/strict";
import { test } from "node:test";
import { pathMatcher } from "../../src/base/glob.ts";
import { parseFlags } from "../../src/cli/flags.ts";
import { parseFrontmatter } from "../../src/extensions/frontmatter.ts";
import { createCallCollector } from "../../src/llm/dialects/chat-calls.ts";
import { nameMatcher } from "../../src/policy/classifier/globs.ts";
import { createFieldReader } from "../../src/tui/draft-call.ts";
import { createKeyDecoder } from "../../src/tui/input/keys.ts";
import { runCase, TARGETS } from "../fuzz/targets.js";
import { KEY } from "../support/box.js";
import { needs } from "../support/needs.js";
import { seeded } from "../support/random.js";

const CASES = { ignore: 8, transcript: 15, markdown: 25 };
const USUAL_CASES = 40;

const lines = (...entries) => entries.map((entry) => `${JSON.stringify(entry)}\n`).join("");
const events = (...list) => list.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("");
const PROMPT = { type: "user", text: "hi" };
const REPLY = {
  type: "assistant",
  parts: [{ type: "call", id: "c", name: "grep", arguments: "{}" }],
  origin: { model: "m" },
  usage: { input: 1, output: 1, cacheRead: 0, cacheWrite: 0 },
};
const RESULT = { type: "result", callId: "c", name: "grep", outcome: "ok", text: "" };
const NO_TEXT = { toString: 1 };

const FOUND = {
  failedCalls: [`*** Add File:${" ".repeat(100_000)}`],
  diffs: [`@@ -1,1 +1,1 @@\n${"-a b\n".repeat(15_000)}+${"c d ".repeat(25_000)}`],
  savedRules: [`{"version":1,"project":"/a","${KEY}":1}`],
  sse: ["data\ndata: a\n\n", "event: a\nevent\ndata: b\n\n"],
  responses: [
    events(
      { type: "response.output_text.delta", output_index: 0, delta: "a" },
      { type: "response.function_call_arguments.delta", output_index: 0, delta: "{" },
    ),
  ],
  draft: [`{"a":[${'"",'.repeat(1100)}`, '{"a":"x\ny\n"}'],
  keys: ["\x1b😀", `\x1b[${"1;".repeat(200)}R`],
  ignore: ["\\\n[a\n./a\n", "[[:alpha:]]\n[\\]]\n", "[c-a]\n[a/b]b\n", "\\\\ \n", "d/***/a\n", "\\ \n", "a\r"],
  globs: [`${"*a".repeat(30)}*b*`, `${"**/a/".repeat(15)}b`, `${"{a,a}".repeat(50)}?b`, "*!".repeat(20_000)],
  transcript: [
    lines(REPLY),
    lines(PROMPT, REPLY, REPLY, RESULT),
    lines({ type: "setup", system: "", tools: [{ name: "a", description: "", parameters: {} }] }),
    ...["targets", "durationMs", "exitCode"].map((key) => lines(PROMPT, REPLY, { ...RESULT, [key]: [NO_TEXT] })),
    lines({ type: "restored", plan: { direction: NO_TEXT, turns: [], restores: [], skipped: [], uncovered: [] } }),
  ],
  schema: [
    '{"$defs":[{}],"description":1,"additionalProperties":null}',
    '{"properties":{"a":{"type":[],"anyOf":[],"required":[1,"b","b"],"items":3,"properties":{"b":null}}}}',
  ],
};

for (const [name, target] of Object.entries(TARGETS)) {
  test(`fuzzing ${name}`, name === "ignore" ? needs("git") : {}, () => {
    for (const text of FOUND[name] ?? []) target.check(text, seeded(1));
    for (let seed = 0; seed < (CASES[name] ?? USUAL_CASES); seed++) runCase(target, seed);
  });
}

test("an inner object that begins like the arguments is not taken for a repeat of them", () => {
  const collector = createCallCollector(() => {});
  for (const part of ['{"a":', '{"a":1}', "}"]) collector.add({ function: { name: "tool", arguments: part } });
  assert.equal(collector.calls()[0].arguments, '{"a":{"a":1}}');
});

test("a nested object's strings are not shown as a call's arguments", () => {
  const reader = createFieldReader();
  reader.push('{"options":{"a":1,"path":"inner"},"path":"outer"}');
  assert.equal(reader.fields.get("path").tail, "outer");
});

test("a quoted item of an inline list may hold anything", () => {
  const { fields } = parseFrontmatter(`---\na: ['b # [c', "d\\", e", it's] # note\n---`);
  assert.deepEqual(fields.get("a"), ["b # [c", 'd", e', "it's"]);
});

test("an escape sequence that never ends is not held for ever", () => {
  const decoder = createKeyDecoder();
  decoder.push(Buffer.from(`\x1b]${"a".repeat(5000)}`));
  assert.equal(decoder.waitMs(), undefined);
});

test("a backward range is text in a path, and also a class to a shell", () => {
  assert.ok(pathMatcher("app/[user-id]/*")("app/[user-id]/page.tsx"));
  assert.deepEqual(["u", "x", "[user-id]"].filter(nameMatcher("[user-id]")), ["u", "[user-id]"]);
});

test("two stars before an escaped slash cross one folder or more, as in git", () => {
  const matches = pathMatcher("**\\/a", { asGit: true });
  assert.deepEqual(["a", "d/a", "d/e/a"].map(matches), [false, true, true]);
});

test("a prompt may have as many words as a command line can hold", () => {
  assert.equal(parseFlags(["--", ...Array(200_000).fill("a")]).prompt.length, 399_999);
});
