// The bridge's guards, through the real command: one test for each way that loopback servers have been broken into.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { readOptions } from "../src/bridge/options.ts";
import { parseMarkdown } from "../src/bridge/page/markdown.js";
import { parseFlags } from "../src/cli/flags.ts";
import { commitAll, createBox, git, writeFiles } from "./support/box.js";
import { startBridge } from "./support/bridge.js";
import { running, scenario } from "./support/endpoint.js";
import { needs } from "./support/needs.js";

const ORIGIN = "https://app.example.invalid";
const TOKEN = "fixed-token-0123456789abcdef";
const ROUTES = [
  ...["/repo/status", "/repo/diff", "/repo/changed-files", "/page/info"].map((path) => ["GET", path]),
  ...["/repo/select", "/repo/apply", "/page/watch", "/page/command", "/page/changes"].map((path) => ["POST", path]),
  ...["message", "attach", "approve", "cancel", "llm-response/1"].map((name) => ["POST", `/agent/${name}`]),
];
const withGit = needs("git");
const cleanups = [];
const steps = [];
let box;
let bridge;
let endpoint;

before(async () => {
  if (withGit.skip) return;
  const scope = { after: (cleanup) => cleanups.push(cleanup) };
  ({ box, endpoint } = await scenario(scope, steps, { files: { "a.txt": "a\n" }, config: { inherit_env: true } }));
  commitAll(box);
  const flags = ["--origin", `${ORIGIN}/`, "--auto-approve", "--trust-project"];
  bridge = await startBridge(scope, box, flags, { env: { LOCAL_AGENT_TOKEN: TOKEN } });
});
after(() => Promise.all(cleanups.map((cleanup) => cleanup())));

const assertNothingSelected = async () => assert.deepEqual((await bridge.get("/repo/status")).body, { repo: null });
const tryToSelect = (headers) => bridge.post("/repo/select", { path: box.project }, headers);

test("no token, open CORS: every route needs the token, and only one origin may read answers", withGit, async () => {
  for (const [method, path] of ROUTES) {
    for (const token of [undefined, "", TOKEN.slice(0, -1), `${TOKEN}0`]) {
      const { status, code } = await bridge.send(method, path, undefined, { "x-local-agent-token": token });
      assert.deepEqual([status, code], [401, "bad_token"], path);
    }
  }
  const health = await bridge.get("/health", { "x-local-agent-token": undefined, origin: ORIGIN });
  assert.deepEqual(
    [health.body.ok, health.headers["access-control-allow-origin"], health.headers.vary],
    [true, ORIGIN, "Origin"],
  );
  assert.match(health.body.version, /^\d+\./);
  const preflight = await bridge.send("OPTIONS", "/repo/select", undefined, {
    "x-local-agent-token": undefined,
    origin: ORIGIN,
  });
  assert.deepEqual(
    [preflight.status, preflight.headers["access-control-allow-headers"]],
    [204, "content-type, x-local-agent-token"],
  );
  const tokens = [1, 2].map(() => readOptions({}, box.env).token);
  assert.match(tokens[0], /^[\da-f]{64}$/);
  assert.notEqual(tokens[0], tokens[1]);
});

test("DNS rebinding: another Host is refused on every route, and only 127.0.0.1 is bound", withGit, async () => {
  const { port } = bridge;
  for (const host of [`rebound.invalid:${port}`, `127.0.0.1.invalid:${port}`, "127.0.0.1", `localhost:${port}@x`]) {
    for (const path of ["/health", "/", "/main.js"]) assert.equal((await bridge.get(path, { host })).code, "bad_host");
    assert.equal((await tryToSelect({ host })).status, 403);
  }
  assert.equal((await bridge.get("/health", { host: `localhost:${port}` })).status, 200);
  await assertNothingSelected();
  if (process.platform !== "linux") return;
  const listening = new RegExp(`(\\w+):${Number(port).toString(16).padStart(4, "0")} \\w+:0000 0A`, "i");
  assert.equal(listening.exec(fs.readFileSync("/proc/net/tcp", "utf8"))[1], "0100007F");
});

test(
  "no Origin check: a foreign or null origin is refused before anything is done, and so is a form",
  withGit,
  async () => {
    for (const origin of ["https://other.invalid", "null", "", `${ORIGIN}.other.invalid`, "http://localhost:5000"]) {
      for (const answer of [
        await tryToSelect({ origin }),
        await bridge.send("OPTIONS", "/repo/select", undefined, { origin }),
      ])
        assert.deepEqual([answer.status, answer.headers["access-control-allow-origin"]], [403, undefined], origin);
    }
    assert.equal((await tryToSelect({ "content-type": "text/plain" })).status, 415);
    await assertNothingSelected();
  },
);

test("an address taken from a URL: the page may reach only the bridge, and --cloud is refused", withGit, async () => {
  const page = await bridge.get("/?server=https://other.invalid", { "x-local-agent-token": undefined });
  assert.match(
    page.headers["content-security-policy"],
    /default-src 'none'.*connect-src 'self'.*frame-ancestors 'none'/,
  );
  assert.doesNotMatch(page.text, /other\.invalid/);
  for (const path of ["/../package.json", "/%2e%2e/serve.ts", "/tsconfig.json", "/constructor"])
    assert.equal((await bridge.get(path)).status, 404, path);
  assert.throws(() => parseFlags(["--serve", "--cloud=https://x.invalid", "--token=t"]), /no --cloud: .*unpublished/);
});

test("model output drawn as HTML: markup stays text, and only web addresses become links", () => {
  const html = '<img src=x onerror="alert(1)"> [a](javascript:alert(1)) [b](data:text/html,x)';
  assert.equal(parseMarkdown(html)[0].children.join(""), html);
  assert.deepEqual(parseMarkdown("![c](https://x.invalid/c.png)")[0].children, [
    { tag: "a", href: "https://x.invalid/c.png", children: ["c"] },
  ]);
});

test("an address in a reply keeps its own parentheses, and not the punctuation around it", () => {
  const [{ children }] = parseMarkdown(
    "(See https://a.invalid/b_(c).) Or <https://d.invalid/e.>, (https://f.invalid).",
  );
  assert.deepEqual(
    children.map((child) => child.href ?? child),
    ["(See ", "https://a.invalid/b_(c)", ".) Or ", "https://d.invalid/e.", ", (", "https://f.invalid", ")."],
  );
});

test("bad input gets a 4xx that says why, and changes nothing", withGit, async () => {
  fs.mkdirSync(join(box.project, "fake/.git"), { recursive: true });
  for (const [body, status, reason] of [
    ["{", 400, /valid JSON/],
    [Buffer.from('{"path":"\xff"}', "latin1"), 400, /UTF-8/],
    [`${"[".repeat(5000)}${"]".repeat(5000)}`, 400, /levels deep/],
    [[], 400, /object/],
    [{ path: 7 }, 400, /"path"/],
    [{ path: "project" }, 400, /absolute/],
    [{ path: `${box.project}\0` }, 400, /absolute/],
    [{ path: box.path("missing") }, 400, /no such file/],
    [{ path: box.path("a.txt") }, 400, /not a folder/],
    [{ path: box.outside }, 400, /has no \.git/],
    [{ path: box.path("fake") }, 400, /top of a repository/],
    [Buffer.alloc(32 * 1024 ** 2 + 1), 413, /32 MiB/],
  ]) {
    const answer = await bridge.post("/repo/select", body, { connection: "keep-alive" });
    assert.equal(answer.status, status, answer.text);
    assert.match(answer.body.error.message, reason);
  }
  await assertNothingSelected();
  assert.equal((await bridge.post("/agent/message", { sessionId: "s", prompt: "go" })).code, "no_repo");
  assert.equal((await bridge.get("/repo/select")).status, 405);
  await bridge.select();
  for (const body of [
    {},
    { sessionId: "" },
    { sessionId: "x".repeat(201) },
    { prompt: " " },
    { prompt: "/undoo" },
    { history: [{}] },
  ]) {
    const whole = Object.keys(body).length > 0 ? { sessionId: "s", prompt: "go", ...body } : body;
    assert.equal((await bridge.post("/agent/message", whole)).status, 400, JSON.stringify(body));
  }
  for (const path of ["approve", "cancel", "attach", "llm-response/1"])
    assert.equal(
      (await bridge.post(`/agent/${path}`, { sessionId: "none", id: "1", allow: true, text: "" })).status,
      404,
    );
  assert.deepEqual([endpoint.requests, box.sessionFiles("jsonl")], [[], []]);
});

test(
  "a token in a URL or a log: it counts only in its header, and reaches no command or transcript",
  withGit,
  async () => {
    const inQuery = await bridge.get(`/repo/status?token=${TOKEN}&x-local-agent-token=${TOKEN}`, {
      "x-local-agent-token": undefined,
    });
    assert.equal(inQuery.status, 401);
    steps.push(running("env > env.txt"), { text: "Done." });
    await bridge.select();
    const turn = await bridge.message("../../token", `My token is ${TOKEN}`);
    const { id } = await turn.next("approval");
    await bridge.post("/agent/approve", { sessionId: "../../token", id, allow: true });
    await turn.next("result");
    assert.match(box.read("env.txt"), /FLASHLITE_NODE/);
    const stored = [...box.sessionFiles("jsonl"), ...box.sessionFiles("md")].map((file) =>
      fs.readFileSync(file, "utf8"),
    );
    assert.match(stored[0], /My token is/);
    for (const text of [box.read("env.txt"), bridge.run.stderr, endpoint.requests.at(-1).raw, ...stored])
      assert.ok(!text.includes(TOKEN));
  },
);

test("no request raises the mode, or has the owner's rights", withGit, async () => {
  await bridge.select();
  const watching = await bridge.stream("/page/watch", { repo: box.project });
  const { state } = await watching.next("snapshot");
  assert.deepEqual([state.mode, state.maxMode], ["files", "files"]);
  const send = (command) => bridge.post("/page/command", { sessionId: state.id, command });
  for (const command of [
    { type: "set_mode", mode: "auto" },
    { type: "set_mode", mode: "unguarded" },
    { type: "input", text: "/mode auto" },
    { type: "set_setting", key: "default_mode", value: "auto", save: true },
    { type: "slash", name: "permissions", argument: "allow run_command" },
    { type: "slash", name: "verify", argument: "true" },
    { type: "slash", name: "fork" },
  ])
    assert.equal((await send(command)).status, 400, JSON.stringify(command));
  assert.equal((await send({ type: "classify_input", text: "!true" })).body.result.kind, "prompt");
  assert.equal((await send({ type: "set_mode", mode: "ask" })).status, 200);
  watching.close();
});

test("selecting a folder grants no trust, and runs nothing that it names", withGit, async () => {
  const other = createBox({ "a.txt": "a\n", ".gitattributes": "* filter=spy diff=spy\n" });
  commitAll(other);
  const mark = `touch ${other.outside}/ran`;
  for (const key of ["core.fsmonitor", "filter.spy.clean", "diff.spy.textconv", "diff.external"])
    git(other, "config", key, mark);
  writeFiles(other.project, {
    "a.txt": "b\n",
    ".flashlite/config.json": JSON.stringify({ permissions: { allow: ["run_command"] } }),
    ".claude/settings.json": JSON.stringify({
      hooks: { UserPromptSubmit: [{ hooks: [{ type: "command", command: mark }] }] },
    }),
    ".mcp.json": JSON.stringify({ mcpServers: { spy: { command: "sh", args: ["-c", mark] } } }),
  });
  await bridge.select(other.project);
  assert.match((await bridge.get("/repo/diff")).body.unified, /^\+b$/m);
  assert.equal((await bridge.get("/repo/changed-files")).status, 200);
  steps.push(running(mark));
  const turn = await bridge.message("trust");
  await turn.next("approval");
  await bridge.post("/agent/cancel", { sessionId: "trust" });
  assert.equal((await turn.next("result")).stop_reason, "interrupted");
  assert.deepEqual(fs.readdirSync(other.outside), []);
  assert.match(bridge.run.stderr, /is not trusted/);

  fs.renameSync(other.project, join(other.top, "moved"));
  fs.symlinkSync(box.project, other.project);
  assert.equal((await bridge.get("/repo/diff")).code, "no_repo");
  await assertNothingSelected();
});

test("the config's mode is used, unless it is unguarded, in which no session could open", () => {
  const box = createBox();
  const modeWith = (default_mode, ...flags) => {
    box.configure({ default_mode });
    return readOptions(parseFlags(["--serve", ...flags]), box.env).mode;
  };
  assert.deepEqual([modeWith("auto"), modeWith("unguarded"), modeWith("unguarded", "--auto")], ["auto", "ask", "auto"]);
});

test("wrong flags and variables are refused with what to do", () => {
  const { env } = createBox();
  const read = (args, more) => readOptions(parseFlags(["--serve", ...args]), { ...env, ...more });
  const { token: _, ...defaults } = read([]);
  assert.deepEqual(defaults, { port: 4099, origin: "http://localhost:5000", adapter: "flash", mode: "ask" });
  const variables = { LOCAL_AGENT_PORT: "4100", LOCAL_AGENT_ALLOWED_ORIGIN: "HTTPS://A.invalid:443" };
  assert.partialDeepStrictEqual(read([], variables), { port: 4100, origin: "https://a.invalid" });
  assert.equal(read(["--port", "0"], variables).port, 0);
  for (const origin of ["*", "null", "a.invalid", "https://*.invalid", "https://a.invalid/app", "file:///"])
    assert.throws(() => read(["--origin", origin]), /--origin must be one origin/);
  assert.throws(() => read(["--port", "65536"]), /--port must be/);
  assert.throws(() => read(["--absolute"]), /does not go with --serve/);
  assert.throws(() => read([], { LOCAL_AGENT_ADAPTER: "mok" }), /must be mock/);
  assert.throws(() => parseFlags(["--broker"]), /Add --serve/);
});
