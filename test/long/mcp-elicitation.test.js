// A server's questions to the user: forms and web pages, in both eras, and whom they reach.

import assert from "node:assert/strict";
import { once } from "node:events";
import { dirname } from "node:path";
import { describe, test } from "node:test";
import { fillInForm } from "../../src/mcp/elicitation.ts";
import { withTimeout } from "../../src/mcp/waiting.ts";
import { createBox, KEY, until, writeFiles } from "../support/box.js";
import { calling, scenario, strictEndpoint } from "../support/endpoint.js";
import { openBox, watch } from "../support/host.js";
import { NEVER, open, scriptedCaller } from "../support/mcp-hub.js";
import { httpServer, sseServer, stdioServer } from "../support/mcp-server.js";

const form = (properties, required) => ({ message: "Tell me.", requestedSchema: { properties, required } });
const NAME = form({ name: { type: "string" } }, ["name"]);
const tools = ["elicit", "visit", "hang", "withdraw"];
const untilWithdrawn = (_, signal) => once(signal, "abort").then(() => undefined);

async function fill(params, answers) {
  const { dialog, asked } = scriptedCaller(answers);
  const result = await fillInForm(params, { server: "s", dialog, signal: NEVER });
  return { ...JSON.parse(JSON.stringify(result)), asked };
}

/** Calls the tool that asks, and returns the answer that the server got. */
const elicit = async (call, elicitation, caller) =>
  JSON.parse((await call("s__elicit", { elicitation }, NEVER, caller)).text.split("\n")[0]);

describe("forms", () => {
  test("a huge default does not flood the question", async () => {
    const { content, asked } = await fill(form({ a: { type: "string", default: "x".repeat(100_000) } }), ["Send"]);
    assert.deepEqual([content.a.length, asked[0].options[2].length], [100_000, "a: ".length + 4000]);
  });

  test("defaults are shown and sent, and one that breaks its own schema is dropped", async () => {
    const { content, asked } = await fill(
      form({
        name: { type: "string", title: "Name", default: "Ada" },
        on: { type: "boolean", default: false },
        color: { type: "string", oneOf: [{ const: "#f00", title: "Red" }], default: "#f00" },
        size: { type: "string", enum: ["s"], enumNames: ["Small"], default: "xl" },
        age: { anyOf: [{ type: "integer" }, { type: "null" }], default: null },
        nested: { type: "object" },
      }),
      ["Send"],
    );
    assert.deepEqual(content, { name: "Ada", on: false, color: "#f00" });
    assert.deepEqual(asked[0].options.slice(2), [
      "Name: Ada",
      "on: No",
      "color: Red",
      "size: (not set)",
      "age: (not set)",
    ]);
  });

  test("a bad value is asked for again, with the reason", async () => {
    for (const [schema, bad, reason, good, value = good] of [
      [{ type: "string", minLength: 3 }, "ab", /at least 3 characters/, "abc"],
      [{ type: "string" }, "", /x is required/, "007"],
      [{ type: "string", format: "email" }, "ada", /an email address/, "ada@a.test"],
      [{ type: "string", format: "uri" }, "a.test", /a URL/, "https://a.test"],
      [{ type: "string", format: "date" }, "2030-02-30", /a date/, "2030-02-28"],
      [{ type: "string", format: "date-time" }, "2030-02-28", /a time/, "2030-02-28T23:00:00-05:00"],
      [{ type: "integer" }, "1.5", /of type integer/, "0", 0],
      [{ type: "number", maximum: 9 }, "1e1", /at most 9/, "-2.5", -2.5],
      [{ type: "number" }, "ten", /of type number/, "10", 10],
      [{ type: "boolean" }, "maybe", /Choose one/, "No", false],
      [{ type: "string", enum: ["2", "1"] }, "3", /Choose one/, "1"],
      [
        { type: "string", oneOf: ["a", "b"].map((id) => ({ const: id, title: "Same" })) },
        "",
        /Choose one/,
        "Same (2)",
        "b",
      ],
    ]) {
      const { content, asked } = await fill(form({ x: schema }, ["x"]), [bad, good, "Send"]);
      assert.deepEqual(content, { x: value });
      assert.match(asked[1].title, reason);
    }
  });

  test("answers can be changed, cleared and ticked before they are sent", async () => {
    const items = { anyOf: ["a", "b", "c"].map((id) => ({ const: id, title: id.toUpperCase() })) };
    const params = form({
      note: { type: "string", default: "x" },
      some: { type: "array", items, maxItems: 2, default: ["a"] },
    });
    const { content, asked } = await fill(params, ["3", "", "some: A", "[ ] B", "4", "Done", "[x] A", "Done", "Send"]);
    assert.deepEqual(content, { some: ["b", "c"] });
    assert.match(asked[6].title, /at most 2 items/);
  });

  test("nothing is sent on a decline or a cancel, nor while a required field is empty", async () => {
    const outcome = async (answers) => ({ ...(await fill(NAME, answers)), asked: undefined });
    assert.deepEqual(await outcome(["Ada", "Decline"]), { action: "decline", asked: undefined });
    assert.deepEqual(await outcome(["Ada"]), { action: "cancel", asked: undefined });
    assert.deepEqual((await outcome([undefined, "Send", "Ada", "Send"])).content, { name: "Ada" });
    await assert.rejects(fill(form({ x: { type: "object" } }, ["x"]), []), /type that MCP does not allow/);
  });
});

for (const [label, start, isModern] of [
  ["legacy stdio", async () => stdioServer({ tools })],
  ["SSE", async (t) => ({ type: "sse", url: (await sseServer(t, { tools })).url })],
  ["modern HTTP", async (t) => ({ url: (await httpServer(t, { tools, modern: true })).url }), true],
]) {
  test(`${label}: a form, a page, and nobody to ask`, async (t) => {
    const { call } = open(t, { s: await start(t) });
    const caller = scriptedCaller(["Ada", "Send"]);
    assert.deepEqual(await elicit(call, NAME, caller), { action: "accept", content: { name: "Ada" } });
    assert.deepEqual(
      [caller.asked[0].server, caller.asked[0].title],
      ["s", "The MCP server s asks: Tell me.\n\nname\nWrite text."],
    );

    const page = { mode: "url", message: "Pay.", url: "https://good.test@bücher.test/pay" };
    const [yes, no] = [scriptedCaller(["1", "Continue"]), scriptedCaller(["Decline"])];
    assert.deepEqual(
      [await elicit(call, page, yes), await elicit(call, page, no)],
      [{ action: "accept" }, { action: "decline" }],
    );
    assert.deepEqual([yes.opened, no.opened, yes.asked.length], [[new URL(page.url).href], [], isModern ? 2 : 1]);
    assert.match(no.asked[0].title, /a page on xn--bcher-kva\.test:.*Punycode/s);
    const file = await call(
      "s__elicit",
      { elicitation: { ...page, url: "file:///tmp/a" } },
      NEVER,
      scriptedCaller(["1"]),
    );
    assert.match(file.text, /not a web address/);

    assert.match((await call("s__elicit", { elicitation: NAME })).text, /^\{"action":"decline"\}\n.*Nobody can answer/);
  });
}

test("a call that needs a visit is sent again after it, and only then", async (t) => {
  const { call } = open(t, { s: { url: (await httpServer(t, { tools })).url } });
  const visit = (text, answers) => call("s__visit", { text }, NEVER, scriptedCaller(answers));
  assert.equal((await visit("https://a.test", ["1", "Continue"])).text, "visited");
  assert.match((await visit("https://b.test", ["1", "Cancel"])).text, /Connect first/);
});

test("a time limit stands still while it is paused", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  await withTimeout(60_000, "Too late.", NEVER, async (signal, pauseTimeout) => {
    await pauseTimeout(Promise.resolve().then(() => t.mock.timers.tick(600_000)));
    assert.equal(signal.aborted, false);
    t.mock.timers.tick(60_000);
    assert.equal(signal.reason.message, "Too late.");
  });
});

test("a call's time limit does not count the time that a person takes", async (t) => {
  for (const modern of [false, true]) {
    const { call } = open(t, { s: { url: (await httpServer(t, { tools, modern })).url, timeout: 1000 } });
    // The second call times out, which shows that the first one's limit has passed too.
    const slowly = async () => (await call("s__hang")).text.slice(0, 9);
    assert.equal((await elicit(call, NAME, scriptedCaller([slowly, "Send"]))).content.name, "No answer");
  }
});

test("a question is withdrawn when the server takes it back, or its call is interrupted", async (t) => {
  const { call } = open(t, { s: stdioServer({ tools }) });
  for (const byServer of [true, false]) {
    const [caller, interrupt] = [scriptedCaller([untilWithdrawn]), new AbortController()];
    const calling = call("s__elicit", { elicitation: NAME }, interrupt.signal, caller);
    await until("the question", () => caller.asked.length === 1);
    if (byServer) await call("s__withdraw");
    else interrupt.abort();
    await until("the form to end", () => caller.asked.length === 2);
    interrupt.abort();
    assert.equal((await calling).text, "The call was cancelled.");
  }
});

test("with calls from two sessions in flight, a question never goes to the wrong one", async (t) => {
  const server = await sseServer(t, { tools });
  const { call } = open(t, { s: { type: "sse", url: server.url } });
  const sent = (text) => server.requests.filter(({ body }) => body.includes(text)).length;
  const [other, interrupt] = [scriptedCaller(["Wrong", "Send"], "other"), new AbortController()];
  const holder = Promise.withResolvers();
  const firstCaller = scriptedCaller([() => holder.promise, "Send"], "first");
  const first = elicit(call, NAME, firstCaller);
  await until("the first question", () => firstCaller.asked.length > 0);
  assert.equal((await elicit(call, NAME, scriptedCaller(["Bo", "Send"], "second"))).content.name, "Bo");
  holder.resolve("Al");
  assert.equal((await first).content.name, "Al");

  void call("s__hang", {}, interrupt.signal, other);
  await until("the other call", () => sent('"hang"') === 1);
  const unclear = elicit(call, NAME, scriptedCaller([]));
  await until("the call", () => sent('"elicit"') === 3);
  await call("s__visit", { text: "https://a.test" });
  interrupt.abort();
  assert.deepEqual([await unclear, other.asked], [{ action: "cancel" }, []]);
});

test("a question on a call's own stream goes to that call's session at once", async (t) => {
  let stream;
  const intercept = (_, response, { id, params, result }) => {
    const send = (message) => stream.write(`data: ${JSON.stringify({ jsonrpc: "2.0", ...message })}\n\n`);
    if (result)
      send({ id: Number(id.slice(1)), result: { content: [{ type: "text", text: JSON.stringify(result) }] } });
    if (params?.name !== "elicit") return false;
    stream = response.writeHead(200, { "content-type": "text/event-stream" });
    send({ id: `q${id}`, method: "elicitation/create", params: NAME });
    return true;
  };
  const server = await httpServer(t, { tools, intercept });
  const { call } = open(t, { s: { url: server.url } });
  void call("s__hang", {}, NEVER, scriptedCaller([], "other"));
  await until("the other call", () => server.requests.some(({ body }) => body.includes('"hang"')));
  assert.equal((await elicit(call, NAME, scriptedCaller(["Ada", "Send"]))).content.name, "Ada");
});

test("in a project, the session that made the call gets the question, under the server's name", async (t) => {
  const box = createBox();
  const page = { mode: "url", message: "Go.", url: "https://a.test/" };
  const endpoint = await strictEndpoint(t, [calling("mcp__s__elicit", { elicitation: page }), { text: "Fine." }]);
  box.configure({
    base_url: endpoint.url,
    api_key: KEY,
    model: "m",
    mcp_wait_ms: 60_000,
    permissions: { allow: ["mcp__s"] },
  });
  writeFiles(dirname(box.configFile), { "mcp.json": JSON.stringify({ mcpServers: { s: stdioServer({ tools }) } }) });
  const { project } = await openBox(t, box);
  const start = async () => watch(await project.openSession({ attended: true, mode: "auto", maxMode: "auto" }));
  const [idle, busy] = [await start(), await start()];
  await busy.prompt();
  const { id, kind, server, options } = await busy.nextQuestion();
  assert.deepEqual([kind, server], ["choice", "s"]);
  await busy.send({ type: "answer", id, allow: true, message: options[0] });
  await busy.next("turn_end");
  assert.deepEqual(busy.of("open_url"), [{ type: "open_url", server: "s", url: page.url }]);
  assert.deepEqual([busy.of("result")[0].text, idle.of("question")], ['{"action":"accept"}', []]);
});

test("-p offers no elicitation, and declines for a server that asks all the same", async (t) => {
  const steps = [calling("mcp__s__elicit", { elicitation: NAME }), { text: "Fine." }];
  const { box, task, results } = await scenario(t, steps, {
    config: { mcp_wait_ms: 60_000, permissions: { allow: ["mcp__s"] } },
  });
  const s = stdioServer({ tools, log: box.path("log") });
  writeFiles(dirname(box.configFile), { "mcp.json": JSON.stringify({ mcpServers: { s } }) });
  assert.equal((await task()).code, 0);
  assert.match(results()[0], /"decline"/);
  assert.match(box.read("log"), /"capabilities":\{\}/);
});
