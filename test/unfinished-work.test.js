// Where workers, output schemas, cost limits and calls written as text meet: nothing is lost, hidden or left to hang.

import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { withWrittenCalls } from "../src/agent/text-calls.ts";
import { parseJson } from "../src/base/json.ts";
import { schemaProblem, schemaViolations } from "../src/base/json-schema.ts";
import { outputSchemaFlag } from "../src/cli/run-flags.ts";
import { createBox, KEY, until } from "./support/box.js";
import { always, calling, isSummaryRequest, running, strictEndpoint } from "./support/endpoint.js";
import { openBox, startSession, watch } from "./support/host.js";

const OK = { text: "Done." };
const WORKER = calling("subagent", { agent: "worker", prompt: "Do it" });
const editing = (old_string) => calling("edit_file", { path: "a", old_string, new_string: "two" });
const files = { a: "one\n" };

test("a worker's failed change is made good by a change, and not by a read", async (t) => {
  const failing = [WORKER, editing("none"), OK];
  const steps = [...failing, calling("read_file", { path: "a" }), OK, ...failing, editing("one"), OK];
  const { turn, of } = await startSession(t, steps, { files });
  assert.deepEqual([(await turn()).report.failed, (await turn()).report.failed], [["subagent"], []]);
  assert.equal(of("result")[0].text, "Done.\n[Changed no files.]\n[Failed to change: a]");
});

test("the parent is told of a denial that left a worker with nothing changed", async (t) => {
  const permissions = { deny: ["edit_file(a)"] };
  const { turn, of } = await startSession(t, [WORKER, editing("one"), OK, OK], { files, permissions });
  await turn();
  assert.equal(of("result")[0].text, "Done.\n[Changed no files.]\n[Denied: edit_file a]");
});

test("a timeout keeps a worker's account, and is not put down to the user", async (t) => {
  const steps = [WORKER, editing("one"), running("touch started; sleep 100")];
  const { box, prompt, send, next, of } = await startSession(t, steps, { files });
  await prompt();
  await until("the command", () => box.exists("started"));
  await send({ type: "interrupt", isTimeout: true });
  assert.equal((await next("turn_end")).stop, "timeout");
  assert.match(of("result")[0].text, /was stopped\.\n\[Changed 2 files: a \+1.*\(stopped\)/s);
  const [child] = globSync(`${box.home}/.config/flashlite/sessions/**/*.children/*.jsonl`);
  assert.match(readFileSync(child, "utf8"), /\[Interrupted\. It may/);
});

test("no request follows a compaction that spends the rest of --max-cost", async (t) => {
  const step = (request) => ({ text: isSummaryRequest(request) ? "So far." : "word ".repeat(4000) });
  const endpoint = await strictEndpoint(t, always(step));
  const box = createBox();
  const models = { scripted: { prices: { input: 0, output: 1000 } } };
  box.configure({
    base_url: endpoint.url,
    api_key: KEY,
    model: "scripted",
    dialect: "openai",
    context_window: 16_000,
    models,
  });
  async function talk(maxCostUsd, isEnough) {
    const { project } = await openBox(t, box, { overrides: { maxCostUsd } });
    const { turn } = watch(await project.openSession({ frontEnd: "repl", attended: true, maxMode: "auto" }));
    await until("enough turns", async () => isEnough(await turn()));
  }
  // Each request costs a cent. The first conversation shows how many come before the summary.
  await talk(undefined, () => endpoint.requests.some(isSummaryRequest));
  await talk((endpoint.requests.findIndex(isSummaryRequest) + 0.5) / 100, ({ stop }) => stop === "max_cost");
  assert.ok(isSummaryRequest(endpoint.requests.at(-1)));
});

test("a final answer may have its numbers and lists as text", async (t) => {
  const properties = { n: { type: "integer" }, list: { type: "array" }, id: { type: "string" } };
  const text =
    "<function=final_answer><parameter=n>2</parameter><parameter=list>[1]</parameter><parameter=id>3</parameter></function>";
  const { turn } = await startSession(t, [{ text }]);
  assert.deepEqual((await turn("go", { properties })).report.structuredOutput, { n: 2, list: [1], id: "3" });
});

test("a schema that could not be enforced is refused before it is used", () => {
  assert.match(schemaProblem({ properties: { a: { anyOf: [{ $ref: "#/properties/a" }] } } }), /leads back to itself/);
  assert.match(schemaProblem({ $ref: "#/parts/a", parts: { a: { pattern: "(" } } }), /^#\/parts\/a\/pattern/);
  assert.match(schemaProblem({ dependencies: { a: ["b"], c: { type: "text" } } }), /^#\/dependencies\/c\/type/);
  const box = createBox({ "empty.json": "\n" });
  assert.throws(() => outputSchemaFlag({ "output-schema": "empty.json" }, box.project), /is empty/);
  box.write({ "big.json": " ".repeat(2 * 1024 ** 2) });
  assert.throws(() => outputSchemaFlag({ "output-schema": "big.json" }, box.project), /Give a smaller schema\.$/);
});

test("a deep answer fits a recursive anyOf, and a 64-bit id is an integer", () => {
  const branch = (op) => ({ type: "object", properties: { inner: { $ref: "#" }, op: { const: op } } });
  let value = null;
  for (let depth = 0; depth < 40; depth++) value = { inner: value, op: "b" };
  assert.deepEqual(schemaViolations({ anyOf: [branch("a"), branch("b"), { type: "null" }] }, value, "it"), []);
  assert.deepEqual(schemaViolations({ type: "integer", minimum: 1 }, parseJson("9007199254740993"), "it"), []);
});

test("a written call is not run with an argument lost or cut short", () => {
  for (const body of [
    "<parameter=path>a</parameter><parameter=append>true",
    "<parameter=content>Close it with </parameter> and go on.</parameter>",
    "<parameter=a>".repeat(80_000),
  ]) {
    const parts = [{ type: "text", text: `<function=write_file>${body}</function>` }];
    assert.equal(withWrittenCalls(parts, [{ name: "write_file" }]), parts);
  }
});
