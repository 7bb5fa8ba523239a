// The flags that pipelines need: rules and tools for one run, a schema for the answer, and limits on time and cost.
// The slow cases are in long/pipelines.test.js.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { schemaProblem, schemaViolations } from "../src/base/json-schema.ts";
import { always, call, calling, DIALECTS, running, scenario } from "./support/endpoint.js";
import { startSession } from "./support/host.js";

const OK = { text: "Done." };
const WRITE = calling("write_file", { path: "made.txt", content: "x" });
const toolsOf = ({ body }) => (body.tools ?? []).map((tool) => tool.function.name);
const systemOf = ({ body }) => body.messages[0].content;

test("--allow and --deny are rules for one run, and the model is told of them", async (t) => {
  const steps = [running("touch a"), running("mkdir b"), calling("read_file", { path: ".env" }), WRITE, OK];
  const config = { permissions: { allow: ["write_file"] } };
  const { box, task, endpoint } = await scenario(t, steps, { config, files: { ".env": "HIDDEN" } });
  const { code, result } = await task(["--allow", "run_command(touch *)", "--deny", "read_file(.env)"]);
  assert.deepEqual([code, ...["a", "b", "made.txt"].map(box.exists)], [3, true, false, false]);
  assert.ok(!endpoint.requests.at(-1).raw.includes("HIDDEN"));
  assert.match(
    systemOf(endpoint.requests[0]),
    /also allows.*: run_command\(touch \*\)\n.*denied: read_file\(\.env\)\n/,
  );
  assert.match(result.error, /add --auto or --allow 'run_command\(mkdir b\)'; --auto-approve or --allow 'write_file\(/);
});

describe("--output-schema", () => {
  const RISK = { type: "object", properties: { risk: { enum: ["low", "high"] } }, required: ["risk"] };
  const answering = (input) => calling("final_answer", input);
  const files = { "s.json": JSON.stringify(RISK), "a.txt": "BODY" };

  test("a plain chat prints only an answer that fits, and gets no other tool", async (t) => {
    const steps = [calling("read_file", { path: "a.txt" }), answering({ risk: "some" }), answering({ risk: "low" })];
    const { box, endpoint, results } = await scenario(t, steps, { files });
    const { stdout } = await box.run(["--output-schema", "s.json", "-p", "go"]);
    assert.deepEqual([stdout, toolsOf(endpoint.requests[0])], ['{"risk":"low"}\n', ["final_answer"]]);
    assert.match(results().join("|"), /^There is no tool.*\|.*answer\.risk must be one of \["low","high"\]/);
  });

  test("a model that never gives one leaves the run unfinished", async (t) => {
    const { task, endpoint } = await scenario(t, always({ text: '{"risk":"low"}' }), { files });
    const { code, result } = await task(["--output-schema", "s.json"]);
    assert.deepEqual([code, result.stop_reason, result.structured_output], [4, "no_answer", undefined]);
    assert.equal(endpoint.requests.length, 4);
  });

  for (const dialect of DIALECTS) {
    test(`an answer from before more work is asked for again, in ${dialect}`, async (t) => {
      const early = { calls: [call("final_answer", { answer: [1] }), call("list_dir", {})] };
      const steps = [early, WRITE, OK, answering({ answer: [2] }), answering({ answer: [3] })];
      const outputSchema = { type: "array", items: { $ref: "#/$defs/n" }, $defs: { n: { type: "integer" } } };
      const { turn } = await startSession(t, steps, { dialect });
      assert.deepEqual(
        [
          (await turn("go", outputSchema)).report.structuredOutput,
          (await turn("go", outputSchema)).report.structuredOutput,
        ],
        [[2], [3]],
      );
    });
  }

  test("each keyword accepts what fits it, and refuses what does not", () => {
    const cases = [
      [{ type: "integer" }, 1, 1.5],
      [{ type: ["string", "null"] }, null, 0],
      [{ type: "object" }, {}, []],
      [{ const: { a: 1, b: 2 } }, { b: 2, a: 1 }, { a: 1 }],
      [{ enum: [1, null] }, null, "1"],
      [{ minimum: 1, maximum: 2 }, 2, 3],
      [{ exclusiveMinimum: 1 }, 1.1, 1],
      [{ multipleOf: 0.1 }, 0.3, 0.35],
      [{ maxLength: 1 }, "😀", "ab"],
      [{ pattern: "^a" }, "ab", "ba"],
      [{ minItems: 1 }, [0], []],
      [{ uniqueItems: true }, [1, "1"], [{}, {}]],
      [{ prefixItems: [{ type: "string" }], items: false }, ["a"], ["a", 1]],
      [{ items: [{ type: "string" }], additionalItems: { type: "null" } }, ["a", null], ["a", 1]],
      [{ contains: { const: 1 } }, [2, 1], [2]],
      [{ required: ["constructor"] }, { constructor: 1 }, {}],
      [{ patternProperties: { "^x": true }, additionalProperties: false }, { x1: 1 }, { toString: 1 }],
      [{ propertyNames: { maxLength: 1 } }, { a: 1 }, { ab: 1 }],
      [{ dependentRequired: { a: ["b"] } }, { b: 1 }, { a: 1 }],
      [{ allOf: [{ minimum: 1 }, { maximum: 1 }] }, 1, 2],
      [{ anyOf: [{ type: "string" }, { minimum: 1 }] }, 1, 0],
      [{ oneOf: [{ minimum: 1 }, { minimum: 2 }] }, 1, 2],
      [{ not: { type: "null" } }, 0, null],
      [{ if: { minimum: 1 }, else: { const: 0 } }, 0, -1],
      [{ type: "object", properties: { next: { $ref: "#" } } }, { next: { next: {} } }, { next: { next: 1 } }],
    ];
    for (const [schema, good, bad] of cases) {
      const counts = [good, bad].map((value) => schemaViolations(schema, value, "it").length);
      assert.deepEqual([schemaProblem(schema), counts], [undefined, [0, 1]], JSON.stringify(schema));
    }
    for (const schema of [
      { type: "text" },
      { required: "a" },
      { properties: { a: { minimum: "1" } } },
      { anyOf: [{ pattern: "(" }] },
      { items: { unevaluatedProperties: false } },
      { properties: { a: "string" } },
    ])
      assert.match(schemaProblem(schema), /^#\/\w/);
  });
});
