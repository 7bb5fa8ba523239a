// Each input past its limit, through the real command, with a heap of 256 MiB.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { describe, test } from "node:test";
import { inclusiveUsage } from "../../src/llm/parts.ts";
import { createKeyDecoder } from "../../src/tui/input/keys.ts";
import { always, call, calling, DIALECTS, scenario } from "../support/endpoint.js";

const CAPPED = { env: { NODE_OPTIONS: "--max-old-space-size=256" } };
const OK = { text: "Fine." };
const DEEP = `${'{"a":'.repeat(20_000)}1${"}".repeat(20_000)}`;
const event = (delta) => `data: ${JSON.stringify({ choices: [{ delta }] })}\n\n`;

/** Sends `piece` until flash hangs up. */
const endless =
  (piece, status = 200, type = "text/event-stream") =>
  (_, response) => {
    const burst = piece.repeat(Math.ceil(65_536 / piece.length));
    const pour = (error) => error || response.destroyed || response.write(burst, pour);
    response.writeHead(status, { "content-type": type });
    pour();
  };

describe("a server that never stops", { concurrency: 2 }, () => {
  const cases = {
    "one line": [endless("x"), /an event of over 32 MiB/],
    "one event": [endless("data: x\n"), /over 100,000 lines/],
    comments: [endless(`:${"x".repeat(4000)}\n\n`), /a stream of over 64 MiB/],
    text: [endless(event({ content: "word ".repeat(500) })), /over 4 million characters/],
    arguments: [
      endless(event({ tool_calls: [{ index: 0, id: "a", function: { name: "grep", arguments: "{ ".repeat(100) } }] })),
      /over 4 million/,
    ],
    "a whole reply": [endless("x", 200, "application/json"), /over 16 MiB in one piece/],
    "an error": [endless("<", 400, "text/html"), /answered 400/],
  };
  for (const [name, [step, message]] of Object.entries(cases)) {
    test(name, async (t) => {
      const { code, result } = await (await scenario(t, [step])).task([], CAPPED);
      assert.equal(code, 1);
      assert.match(result.error, message);
    });
  }
});

for (const dialect of DIALECTS) {
  test(`${dialect}: deep arguments fail their call alone, and a flood of calls runs none`, async (t) => {
    const flood = { calls: Array.from({ length: 1001 }, (_, n) => call("make_dir", { path: `${n}` })) };
    const { box, task } = await scenario(t, [calling("grep", DEEP), OK, flood], { config: { dialect } });
    assert.equal((await task(["--auto"], CAPPED)).code, 3);
    assert.match((await task(["--auto", "-c"], CAPPED)).result.error, /over 1,000 calls/);
    assert.deepEqual(fs.readdirSync(box.project), []);
  });
}

test("stdin just under its limit is judged by the window, and past it is refused", async (t) => {
  const { box, task } = await scenario(t, [], { config: { context_window: 100_000 } });
  assert.equal((await task([], { ...CAPPED, stdin: "a b ".repeat(15 << 18) })).result.stop_reason, "context");
  assert.match((await task([], { ...CAPPED, stdin: "x".repeat(17 << 20) })).result.error, /16 MiB/);
  assert.match(
    (await box.run(["--explain-command", "-"], { ...CAPPED, stdin: "x".repeat(2 << 20) })).stderr,
    /over 1 MiB/,
  );
});

test("a transcript's line that is too long or too deep is damage, and the rest opens", async (t) => {
  const { box, endpoint, task } = await scenario(t, always(OK));
  await task([]);
  const [file] = box.sessionFiles("jsonl");
  fs.truncateSync(file, fs.statSync(file).size + 70 * 2 ** 20);
  fs.appendFileSync(file, `\n{"type":"user","text":"deep","more":${DEEP}}\n{"type":"user","text":"whole"}\n`);
  assert.match((await task(["-c"], CAPPED)).stderr, /line 6: damaged.*\n.*line 7: damaged.*\n$/);
  assert.match(endpoint.requests[1].raw, /Fine\..*whole/);
});

test("a paste past 16 MiB is dropped whole, with or without its markers", () => {
  for (const [start, end] of [
    ["\x1b[200~", "\x1b[201~"],
    ["", ""],
  ]) {
    const decoder = createKeyDecoder();
    const reads = [start, ...Array(17).fill("x".repeat(2 ** 20)), end];
    assert.deepEqual(
      [...reads.flatMap((text) => decoder.push(Buffer.from(text))), ...decoder.flush()],
      [{ name: "huge paste" }],
    );
  }
});

test("a count that JSON cannot store is no count", () => {
  assert.equal(inclusiveUsage(JSON.parse('{"completion_tokens":1e999}')).output, 0);
});

test("/rewind lists the prompts of a session of 20,000 turns", async (t) => {
  const { box, task } = await scenario(t, [OK]);
  await task([]);
  const prompts = Array.from({ length: 20_000 }, (_, i) => `{"type":"user","text":"prompt ${i}","turn":"t${i}"}\n`);
  fs.appendFileSync(box.sessionFiles("jsonl")[0], prompts.join(""));
  assert.match((await box.run(["-p", "/rewind"], CAPPED)).stdout, /^20001 {2}prompt 19999$/m);
});
