// `/mcp add` and `/mcp remove`.

import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { parseJsoncTree } from "../src/base/jsonc.ts";
import { singleQuoted } from "../src/base/text.ts";
import { readNewServer, splitWords } from "../src/mcp/add-arguments.ts";
import { createBox, isAlive, writeFiles } from "./support/box.js";
import { calling, scenario } from "./support/endpoint.js";
import { openBox, startSession } from "./support/host.js";
import { httpServer, stdioServer } from "./support/mcp-server.js";

const TOKEN = "tok-0123456789abcdef";
const URL = "https://mcp.acme.test/mcp";
const OK = { text: "Fine." };
const read = (line) => readNewServer(splitWords(line));
const commandLine = ({ command, args }) => [command, ...args].map(singleQuoted).join(" ");
const userFile = (box) => join(dirname(box.configFile), "mcp.json");

test("the forms in READMEs are read", () => {
  const npx = { command: "npx", args: ["-y", "pkg"] };
  for (const [line, definition, scope = "user", name = "s"] of [
    ["s -- npx -y pkg", npx],
    ["s npx -y pkg --scope project", npx, "project"],
    ["s npx -- -y pkg", npx],
    [
      "--transport stdio -s local s \\\n  --env A=1 B=x=y -- npx -y pkg",
      { ...npx, type: "stdio", env: { A: "1", B: "x=y" } },
      "local",
    ],
    ["-e A=$B -e 'C=$D' s npx -y pkg", { ...npx, env: { A: "${B}", C: "$D" } }],
    [
      's docker run -e A -t "${B:-c d}" ~/x',
      { command: "docker", args: ["run", "-e", "A", "-t", "${B:-c d}", "${HOME}/x"] },
    ],
    ["s -- run --scope user -- x", { command: "run", args: ["--scope", "user", "--", "x"] }],
    [`s ${URL}?a=1`, { type: "http", url: `${URL}?a=1` }],
    [URL, { type: "http", url: URL }, "user", "acme"],
    [
      `--transport=sse s ${URL} -H "X-Key: a:b" --header A:b`,
      { type: "sse", url: URL, headers: { "X-Key": "a:b", A: "b" } },
    ],
    [`s --url ${URL} --bearer-token-env-var T`, { type: "http", url: URL, headers: { Authorization: "Bearer ${T}" } }],
    [
      `--client-id me --callback-port 8080 s ${URL}`,
      { type: "http", url: URL, oauth: { clientId: "me", callbackPort: 8080 } },
    ],
    [`s '${JSON.stringify(npx)}' -s user`, npx],
  ])
    assert.deepEqual(read(line), { name, scope, definition }, line);
});

test("a bad line saves nothing, and its error quotes no value", async (t) => {
  const { box, send } = await startSession(t, []);
  for (const [line, problem] of [
    ["", /Write \/mcp add NAME/],
    ["s", /Write \/mcp add NAME/],
    [`-- npx ${TOKEN}`, /Write \/mcp add NAME/],
    [`s --env ${TOKEN} -- x`, /NAME=VALUE/],
    [`s ${URL} -H ${TOKEN}`, /Name: value/],
    [`s --key=${TOKEN} -- x`, /no option --key\./],
    [`s -k${TOKEN} -- x`, /no option -k\./],
    ["s --scope global -- x", /user, project, local/],
    ["s --env", /needs a value/],
    [`s -- x "${TOKEN}`, /close each quote/],
    ["s -e KEY=<your-key> -- x", /placeholder/],
    [`s ${URL}?a=1&b=2`, /quote any &/],
    ["s -- x $(pwd)", /No shell runs/],
    [`s -t ws ${URL}`, /"type"/],
    [`s -t http ${TOKEN}`, /must be an http/],
    [`s ${URL} -e A=b`, /Only a command takes --env/],
    ["s '{'", /not one JSON object/],
  ]) {
    const { error } = await send({ type: "input", text: `/mcp add ${line}` });
    assert.match(error.message, problem, line);
    assert.deepEqual([error.code, error.message.includes(TOKEN)], ["bad_input", false]);
  }
  assert.throws(() => statSync(userFile(box)), /ENOENT/);
});

test("a first server works at once in a running conversation, and stops when it is removed", async (t) => {
  const steps = [OK, calling("mcp__s__echo", { text: "here" }), calling("read_file", { path: "leak" }), OK];
  const { box, endpoint, send, turn, of, events } = await startSession(t, steps, {
    files: { leak: TOKEN },
    permissions: { allow: ["mcp__s"] },
  });
  const run = async (text) => JSON.stringify(await send({ type: "input", text }));
  await turn();
  const server = commandLine(stdioServer({ marker: box.path("../pid") }));
  assert.match(await run(`/mcp add claude mcp add s -e API_KEY=${TOKEN} -- ${server}`), /s: connected, 2 tools/);
  await turn();
  assert.ok(endpoint.requests[1].raw.includes("mcp__s__echo"));
  assert.deepEqual(
    of("result").map(({ text }) => text),
    ["here", "[redacted key]"],
  );
  assert.ok(!JSON.stringify(events).includes(TOKEN));
  assert.equal(statSync(userFile(box)).mode & 0o777, 0o600);

  const pid = Number(box.read("../pid"));
  assert.match(await run("/mcp add s -- x"), /has a server of that name/);
  assert.match(await run(`/mcp add other ${(await httpServer(t)).url}`), /other: connected/);
  assert.equal(isAlive(pid), true);
  assert.match(await run("/mcp remove s"), /Removed s from/);
  assert.equal(isAlive(pid), false);
  assert.match(await run("/mcp remove othr"), /Did you mean/);
});

test("a project's file keeps its trust, and adding to it never trusts what others wrote", async (t) => {
  const { url } = await httpServer(t);
  const { box, send, warnings } = await startSession(t, []);
  const run = async (text) => JSON.stringify(await send({ type: "input", text }));
  await run(`/mcp add a ${url}`);
  assert.match(await run(`/mcp add -s project a ${url}?near`), /a: connected/);
  assert.match(await run(`/mcp add -s project b ${url} -H "Authorization: Bearer ${TOKEN}"`), /b: connected/);
  assert.match(warnings.join(), /now holds a key/);
  assert.match(await run("/mcp remove a"), /Another file's definition is now used/);
  const later = await (await openBox(t, box)).project.openSession({ frontEnd: "repl", attended: true, maxMode: "ask" });
  const { items } = (await later.send({ type: "input", text: "/mcp" })).result;
  assert.deepEqual(
    items.map(({ label }) => label),
    ["b", "a"],
  );

  const theirs = JSON.stringify({ mcpServers: { x: { url }, y: { url } } });
  box.write({ ".mcp.json": theirs });
  assert.match(await run(`/mcp add -s project c ${url}`), /servers that you have not trusted/);
  assert.equal(box.read(".mcp.json"), theirs);
  await run("/mcp remove y");
  assert.doesNotMatch(await run("/mcp"), /"x"/);
});

test("only the owner and the command line can add one", async (t) => {
  for (const options of [{ frontEnd: "program" }, { frontEnd: "repl", attended: false }]) {
    const { box, send } = await startSession(t, [], options);
    for (const command of [
      { type: "input", text: "/mcp add s -- x" },
      { type: "slash", name: "mcp", argument: "add s -- x" },
    ])
      assert.match((await send(command)).error.message, /works only in the REPL and -p/);
    assert.throws(() => statSync(userFile(box)), /ENOENT/);
  }
  const { prompt, nextQuestion } = await startSession(t, [
    calling("run_command", { command: "flash -p '/mcp add s -- x'" }),
  ]);
  await prompt();
  assert.equal((await nextQuestion()).kind, "approval");
});

test("-p adds and removes with no model set up, and the rest of the file stays", async () => {
  const box = createBox();
  const before = '// Mine\n{\n  "other": 1,\n  "mcpServers": {\n    "a": { "command": "a" } // first\n  }\n}\n';
  writeFiles(dirname(box.configFile), { "mcp.json": before });
  const added = await box.run(["-p", `/mcp add s --env KEY=${TOKEN} -- npx -y pkg`]);
  assert.deepEqual([added.code, added.stderr, added.stdout.includes(TOKEN)], [0, "", false]);
  const text = readFileSync(userFile(box), "utf8");
  assert.deepEqual(parseJsoncTree(text).value.mcpServers.s, {
    command: "npx",
    args: ["-y", "pkg"],
    env: { KEY: TOKEN },
  });
  assert.equal((await box.run(["-p", "/mcp remove s"])).code, 0);
  assert.equal(readFileSync(userFile(box), "utf8"), before);
  assert.deepEqual(box.sessionFiles("jsonl"), []);
});

test("with -p, a user's own /mcp keeps its name", async (t) => {
  const { box, endpoint } = await scenario(t, [OK]);
  box.write({ ".flashlite/commands/mcp.md": "My own." });
  await box.run(["-p", "/mcp"]);
  assert.equal(endpoint.requests[0].body.messages.at(-1).content, "My own.");
});

test("a broken file is never overwritten, and does not keep another from being changed", async (t) => {
  const { box, send } = await startSession(t, [], { frontEnd: "print", attended: false });
  const run = (text) => send({ type: "input", text });
  for (const broken of ["{ oops", '{"mcpServers": [{"command": "x"}]}']) {
    box.write({ ".mcp.json": broken });
    assert.match((await run("/mcp add -s project s -- x")).error.message, /\.mcp\.json.*file was not changed/);
    assert.equal(box.read(".mcp.json"), broken);
    assert.deepEqual([(await run("/mcp add s -- x")).ok, (await run("/mcp remove s")).ok], [true, true]);
  }
});

test("a line of endless words is refused", () => {
  assert.throws(() => read(`db npx ${"a ".repeat(16_000)}`), /over 32,000 characters/);
});
