// The one table of slash commands and the one reader of input, through the REPL and through -p.
// The slow cases are in long/slash-commands.test.js.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { test } from "node:test";
import { resolveName } from "../src/host/slash/lookup.ts";
import { KEY } from "./support/box.js";
import { always, calling, scenario } from "./support/endpoint.js";
import { startSession } from "./support/host.js";

const OK = { text: "Done." };
const config = { council: { presets: { default: { one: { model: "one" }, two: { model: "two" } } } } };
const WRITE = calling("write_file", { path: "made.txt", content: "work\n" });

test("a sentence that starts with a command runs nothing, and one that starts with a path is a prompt", async (t) => {
  for (const frontEnd of ["repl", "print"]) {
    const { box, endpoint, send, next, turn } = await startSession(t, [WRITE, OK, OK], { frontEnd });
    await turn();
    for (const name of ["undo", "redo", "fork", "diff", "context", "rewind"]) {
      const { error } = await send({ type: "input", text: `/${name} is confusing, what would it do?` });
      assert.equal(error.code, "bad_input");
    }
    assert.deepEqual([box.exists("made.txt"), box.sessionFiles("jsonl").length], [true, 1]);
    await send({ type: "input", text: "/tmp is full, why?" });
    await next("turn_end");
    assert.equal(endpoint.requests[2].body.messages.at(-1).content, "/tmp is full, why?");
  }
});

test("a line that starts with an unknown name is a prompt with -p, and is kept for mending in the REPL", async (t) => {
  const kinds = {};
  for (const frontEnd of ["repl", "print"]) {
    const { send } = await startSession(t, [], { frontEnd });
    const lines = ["/contact form is broken", "/content returns 404", "/nope", "/udno it", "/index.html is blank"];
    const replies = await Promise.all(lines.map((text) => send({ type: "classify_input", text })));
    kinds[frontEnd] = replies.map(({ result }) => result?.kind ?? "refused").join(" ");
  }
  assert.deepEqual(kinds, {
    repl: "refused refused refused refused prompt",
    print: "prompt prompt refused refused prompt",
  });
});

test("--fork leaves no copy if the run does nothing, and a bad image in a mention stops no task", async (t) => {
  const { box } = await scenario(t, [OK], { files: { "bad.png": "text" } });
  const first = await box.run(["--agent", "-p", "fix @bad.png"]);
  assert.deepEqual([first.code, /bad\.png is not a PNG/.test(first.stderr)], [0, true]);
  const { code, stderr } = await box.run(["-c", "--fork", "-p", "hi", "--image", "none.png"]);
  assert.deepEqual([code, /the image none\.png/.test(stderr), box.sessionFiles("jsonl").length], [2, true, 1]);
});

test("a key in a title reaches no stored or exported file", async (t) => {
  const { box, task } = await scenario(t, [OK]);
  await task();
  await box.run(["-p", `/title key ${KEY}`]);
  await box.run(["-p", "/export out.md"]);
  const stored = fs.globSync(`${box.home}/.config/flashlite/sessions/*/*`).map((file) => fs.readFileSync(file, "utf8"));
  const all = [...stored, box.read("out.md")].join("");
  assert.deepEqual([all.includes("key [redacted key]"), all.includes(KEY)], [true, false]);
});

test("-p attaches a mentioned file for the agent and for the council, and a plain chat says that it does not", async (t) => {
  const { box, endpoint } = await scenario(t, always(OK), { config, files: { "a.txt": "BODY" } });
  const sent = () => endpoint.requests.splice(0).map(({ raw }) => raw.includes("BODY"));
  await box.run(["--agent", "-p", "is @a.txt fine?"]);
  assert.deepEqual(sent(), [true]);
  await box.run(["-p", "/council is @a.txt fine?"]);
  assert.deepEqual(sent(), [true, true, true]);
  const { stderr } = await box.run(["-p", "is @a.txt fine?"]);
  assert.deepEqual(sent(), [false]);
  assert.match(stderr, /@a\.txt is not attached.*Add --agent/);
});

test("a profile for child agents cannot be the main agent's", async (t) => {
  const files = { ".flashlite/agents/helper.md": "---\ndescription: Helps\nmode: subagent\n---\nHelp." };
  const { task, endpoint } = await scenario(t, [OK], { files });
  const { code, result } = await task(["--profile", "helper"]);
  assert.deepEqual([code, endpoint.requests], [2, []]);
  assert.match(result.error, /"helper" is only for child agents/);
});

test("/usage still counts the requests of turns that were rewound", async (t) => {
  const { send, turn } = await startSession(t, [OK, OK]);
  await turn("first");
  await turn("second");
  const { result: menu } = await send({ type: "input", text: "/rewind 1" });
  assert.deepEqual((await send(menu.items[0].command)).result, { type: "draft", text: "first" });
  assert.match((await send({ type: "input", text: "/usage" })).result.rows[0][1], /^2 requests/);
});

test("the user's own command or skill keeps its name over a newer built-in, but not over one of release 0.1", () => {
  const [newer, undo, init] = ["newer", "undo", "init"].map((name) => ({ name }));
  const winner = (name, ownName) => {
    const own = { name: ownName };
    return resolveName(name, [newer, undo, init], [own]) === own ? "own" : "built-in";
  };
  assert.deepEqual(
    [winner("newer", "newer"), winner("newer", "skill:newer"), winner("init", "init")],
    ["own", "own", "own"],
  );
  assert.deepEqual(
    [winner("undo", "undo"), winner("init", "skill:init"), winner("newer", "other")],
    Array(3).fill("built-in"),
  );
  assert.equal(winner("custom:undo", "undo"), "own");
});

test("short flags can be joined", async (t) => {
  const { box, endpoint } = await scenario(t, [OK, OK]);
  await box.run(["-p", "first"]);
  assert.equal((await box.run(["-cp", "second"])).code, 0);
  assert.match(endpoint.requests[1].raw, /first.*second/);
});

test("an action's argument has a limit, so a stray paste is never saved in the config", async (t) => {
  const { box, send } = await startSession(t, []);
  const config = fs.readFileSync(box.configFile, "utf8");
  for (const [name, limit] of Object.entries({ model: "1,000", "mcp add": "100,000" })) {
    const { error } = await send({ type: "input", text: `/${name} ${"x".repeat(2 ** 20)}` });
    assert.match(error.message, new RegExp(`takes up to ${limit} characters`));
  }
  assert.equal(fs.readFileSync(box.configFile, "utf8"), config);
});
