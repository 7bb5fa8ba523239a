// grep and find_files run in worker threads: what that must not hold up, leak or let through.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createRedactor } from "../../src/base/secrets.ts";
import { closeWorkspace } from "../../src/system/workspace.ts";
import { findFiles } from "../../src/tools/builtin/find-files.ts";
import { grep } from "../../src/tools/builtin/grep.ts";
import { createSeenFiles } from "../../src/tools/seen.ts";
import { createBox, KEY, ROOT, until } from "../support/box.js";

const RUNAWAY = { pattern: "(a+)+$", regex: true };
// The runaway pattern matches the first file, and never finishes with the second.
const TRAP = { early: "a\n", trap: `${"a".repeat(60)}!` };

/** Calls the two tools in one workspace, with no gate. `more` replaces parts of a call's context. */
function searcher(files) {
  const box = createBox(files);
  const { workspace } = box;
  const call = (tool) => async (input, more) => {
    const context = {
      workspace,
      signal: new AbortController().signal,
      confined: true,
      maxBytes: Infinity,
      redactor: createRedactor([KEY]),
      seen: createSeenFiles(),
      refusal() {},
      ...more,
    };
    return (await tool.prepare(input, context).run(context)).text;
  };
  return { box, workspace, grep: call(grep), find: call(findFiles) };
}

/** Starts a search that backtracks, and resolves once it has found its first line, just before it gets stuck. */
async function startRunaway(session) {
  const controller = new AbortController();
  const found = Promise.withResolvers();
  const text = (line) => {
    found.resolve();
    return line;
  };
  const run = { isOver: false, interrupt: () => controller.abort(new Error("interrupted")) };
  run.ended = session
    .grep(RUNAWAY, { signal: controller.signal, redactor: { text } })
    .catch(({ message }) => message)
    .finally(() => {
      run.isOver = true;
    });
  await found.promise;
  return run;
}

/** Returns the workers that are started during the test. One that has ended has a `threadId` of -1. */
function watchWorkers(t) {
  const workers = [];
  const add = (worker) => workers.push(worker);
  process.on("worker", add);
  t.after(() => process.off("worker", add));
  return workers;
}

const allEnded = (workers) => until("the workers to end", () => workers.every(({ threadId }) => threadId === -1));

test("while one search backtracks, other calls finish first, and it ends with the rows that it found", async () => {
  const session = searcher(TRAP);
  const runaway = await startRunaway(session);
  assert.equal(await searcher({ b: "b" }).grep({ pattern: "b" }), "b:1:b");
  assert.equal(await session.find({ pattern: "trap" }), "trap");
  assert.equal(runaway.isOver, false);
  assert.match(await runaway.ended, /^early:1:a\n\[Stopped: the pattern took too long in trap\. /);
  assert.equal(await session.grep({ pattern: "a", glob: "early" }), "early:1:a");
});

test("four searches run at once, a fifth waits, and an interrupt or closing ends each with its thread", async (t) => {
  const workers = watchWorkers(t);
  const session = searcher(TRAP);
  const [first, ...others] = await Promise.all([1, 2, 3, 4].map(() => startRunaway(session)));
  const impatient = new AbortController();
  const givenUp = session.grep({ pattern: "a" }, { signal: impatient.signal });
  const waiting = session.grep({ pattern: "a", glob: "early" });
  await searcher({ b: "b" }).grep({ pattern: "b", path: "b" });
  await new Promise(setImmediate);
  assert.equal(workers.length, 4);
  impatient.abort(new Error("no longer wanted"));
  await assert.rejects(givenUp, /no longer wanted/);

  first.interrupt();
  assert.deepEqual([await first.ended, await waiting], ["interrupted", "early:1:a"]);
  closeWorkspace(session.workspace);
  for (const { ended } of others) assert.match(await ended, /session was closed/);
  await allEnded(workers);
});

test("one worker serves search after search until it has been idle, and a small literal search needs none", async (t) => {
  const workers = watchWorkers(t);
  const session = searcher({ f: "x" });
  assert.deepEqual([await session.grep({ pattern: "x", path: "f" }), workers.length], ["f:1:x", 0]);
  t.mock.timers.enable({ apis: ["setTimeout"] });
  await session.grep({ pattern: "x" });
  await session.find({ pattern: "f" });
  assert.equal(workers.length, 1);
  t.mock.timers.tick(30_000);
  t.mock.timers.reset();
  await allEnded(workers);
  assert.equal(await session.find({ pattern: "f" }), "f");
});

test("the permission rules withhold files in every batch, and a rule that throws fails the search", async () => {
  const names = Array.from({ length: 1100 }, (_, i) => `f${String(i).padStart(4, "0")}`);
  const session = searcher(Object.fromEntries(names.map((name) => [name, "x"])));
  const refusal = (_, { real }) => (/f(0511|0512|1099)$/.test(real) ? undefined : "No.");
  assert.equal(
    await session.grep({ pattern: "x" }, { refusal }),
    "f0511:1:x\nf0512:1:x\nf1099:1:x\n[Partial: 1,097 files withheld by the permission rules.]",
  );
  await assert.rejects(session.grep({ pattern: "x" }, { refusal: () => assert.fail("broken rule") }), /broken rule/);
});

test("a key is redacted even where the window on a long line cuts it", async () => {
  const session = searcher({ f: `${KEY}${"-".repeat(90)}needle${"-".repeat(284)}${KEY}` });
  assert.match(await session.grep({ pattern: "needle" }), /…\[redacted key\]-{90}needle-{284}\[redacted key\]…$/);
});

test("a search that stops early notes nothing that lies past the stop", async () => {
  const session = searcher({ a: "x\nx\n", "z/.gitignore": "#".repeat(2 ** 20 + 1) });
  assert.doesNotMatch(await session.grep({ pattern: "x", max_results: 1 }), /ignore file/);
  assert.match(await session.grep({ pattern: "x" }), /ignore file/);
});

test("a system error keeps its code and path on the way out of the worker", async () => {
  const { box, find } = searcher({ file: "" });
  await assert.rejects(find({ pattern: "x", path: "file" }), { code: "ENOTDIR", path: box.path("file") });
});

test("a copy under node_modules can search, and its idle worker lets the process exit", () => {
  const box = createBox({ needle: "" });
  const copy = join(box.outside, "node_modules/flashlite");
  for (const name of ["package.json", "scripts/boot.cjs", "src"])
    fs.cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  const script = `const { importModule } = (await import(${JSON.stringify(join(copy, "scripts/boot.cjs"))})).default;
    const { findFiles } = (await importModule(${JSON.stringify(join(copy, "src/tools/builtin/find-files.ts"))})).namespace;
    const workspace = { ...${JSON.stringify(box.workspace)}, env: process.env, cleanups: new Set() };
    const context = { workspace, signal: new AbortController().signal };
    console.log((await findFiles.prepare({ pattern: "eed" }, context).run(context)).text);`;
  const env = { HOME: box.home };
  const output = execFileSync(process.execPath, ["--no-warnings", "--experimental-vm-modules", "-e", script], {
    env,
    timeout: 25_000,
  });
  assert.equal(String(output), "needle\n");
});

test("a worker is not kept after a large search", async (t) => {
  const workers = watchWorkers(t);
  const session = searcher({ f: "x\n".repeat(60_000) });
  assert.match(await session.grep({ pattern: "x", output: "count" }), /60,?000/);
  await session.grep({ pattern: "y" });
  assert.equal(workers.length, 2);
});
