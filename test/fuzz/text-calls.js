import assert from "node:assert/strict";
import { describeAttempt } from "../../src/agent/gate/failed-attempt.ts";
import { withBareName } from "../../src/agent/gate/lookup.ts";
import { hasWrittenCall, withWrittenCalls } from "../../src/agent/text-calls.ts";

const VALUES = ["a.js", "", "  b\n  c", "<b>é漢</b>", '"{', "1"];
const tags = (input, tag) => Object.entries(input).map(tag).join("\n");

/** The ways to write a call of `tool` with these arguments. */
const FORMS = [
  (input) => `<tool_call>\n${JSON.stringify({ name: "tool", arguments: input })}\n</tool_call>`,
  (input) =>
    `<function=tool>\n${tags(input, ([key, value]) => `<parameter=${key}>\n${value}\n</parameter>`)}</function>`,
  (input) =>
    `<invoke name="tool">${tags(input, ([key, value]) => `<parameter name="${key}">${value}</parameter>`)}</invoke>`,
  (input) =>
    `<tool_call>tool\n${tags(input, ([key, value]) => `<arg_key>${key}</arg_key><arg_value>${value}</arg_value>`)}</tool_call>`,
  (input) => `[TOOL_CALLS]tool[ARGS]${JSON.stringify(input)}`,
];

const inputOf = ({ pick }) => ({ path: pick(VALUES), content: pick(VALUES) });
const partsOf = (text) => withWrittenCalls([{ type: "text", text }], [{ name: "tool" }]);

export const textCalls = {
  pieces: [
    ...["<tool_call>", "</tool_call>", "<function=tool>", "</function>", "<parameter=a>", "</parameter>"],
    ...['<parameter name="a">', "<arg_key>", "</arg_key><arg_value>", "[TOOL_CALLS]", "```", "`", " ", "\n", ">"],
  ],
  sample: (random) => random.pick(["", "Let me look.\n"]) + random.pick(FORMS)(inputOf(random)),
  read: (text) => [partsOf(text), hasWrittenCall(text)],
  check(text) {
    const parts = partsOf(text);
    const calls = parts.filter(({ type }) => type === "call");
    if (calls.length === 0) assert.deepEqual(parts, [{ type: "text", text }]);
    for (const call of calls) assert.deepEqual([call.name, call.arguments[0]], ["tool", "{"]);
  },
  roundTrip(random) {
    const input = inputOf(random);
    const inputs = partsOf(random.pick(FORMS)(input)).map((call) => JSON.parse(call.arguments));
    assert.deepEqual(inputs, [input]);
  },
};

// No tool is known, so the call is judged by its name and arguments alone, and no command is looked into.
const AGENT = { workspace: { root: "/nowhere", added: [], env: { HOME: "/nowhere" } }, tools: [] };
const attemptOf = (text) => describeAttempt({ name: "patch_file", arguments: text }, AGENT);

export const failedCalls = {
  pieces: ["*** Add File:", '"path":', '"', "\\", "\\n", "\n", " ", "to=", "functions.", "<|"],
  sample: ({ pick }) => pick(['{"path": "a.js", "content": "b', '{"input": "*** Update File: a.js \\n@@']),
  read: (text) => [attemptOf(text), withBareName({ name: text })],
  check(text) {
    for (const path of attemptOf(text).targets) assert.equal(typeof path, "string");
  },
  roundTrip(random) {
    assert.deepEqual(attemptOf(this.sample(random)).targets, ["a.js"]);
  },
};
