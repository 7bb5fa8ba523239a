// The slow cases of ../extensions.test.js.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { always, call, calling, isSummaryRequest, running, scenario } from "../support/endpoint.js";

const OK = { text: "Fine." };
const homeOf = (box) => dirname(box.configFile);
const lastOf = ({ body }) => body.messages.at(-1).content;

function addHooks(folder, scripts) {
  fs.mkdirSync(folder, { recursive: true });
  for (const [name, script] of Object.entries(scripts))
    fs.writeFileSync(join(folder, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
}

test("a command is a template for -p, and an untrusted body is never run", async (t) => {
  const body = "---\ndescription: Review\n---\nReview $1 for $2. All: $ARGUMENTS !`touch ran` $(touch ran)";
  const files = { ".claude/commands/review.md": body, ".flashlite/commands/bad.md": "---\nnever closed" };
  const { box, endpoint, task } = await scenario(t, always(OK), { files });
  const { code, stderr } = await task(["--auto"], { prompt: '/review "a b.js" speed', stdin: "piped" });
  assert.equal(
    lastOf(endpoint.requests[0]),
    'Review a b.js for speed. All: "a b.js" speed !`touch ran` $(touch ran)\n\npiped',
  );
  assert.deepEqual([code, box.exists("ran")], [0, false]);
  assert.match(stderr, /commands\/bad\.md: its frontmatter has no closing/);
  await box.run(["-p", "/review x"]);
  for (const prompt of ["/reveiw x", "/skills", "/skill:none y"]) assert.equal((await task([], { prompt })).code, 2);
  await task([], { prompt: "/init" });
  await task([], { prompt: "/usr is full" });
  assert.match(
    endpoint.requests.slice(1).map(lastOf).join("|"),
    /^Review x for .*\|Draft an AGENTS\.md.*\|\/usr is full$/s,
  );
});

test("a hook that hangs or always objects cannot hold a turn", async (t) => {
  const { box, endpoint, task } = await scenario(t, [calling("list_dir", {}), ...always(OK)], {
    config: { hook_timeout_ms: 200 },
  });
  addHooks(join(homeOf(box), "hooks"), { PreToolUse: "sleep 60" });
  assert.match((await task()).stderr, /PreToolUse: it was stopped after 200 ms/);
  box.configure({ ...JSON.parse(fs.readFileSync(box.configFile)), hook_timeout_ms: 20_000 });
  addHooks(join(homeOf(box), "hooks"), { Stop: "echo Never. >&2; exit 2" });
  const { code, stderr } = await task();
  assert.deepEqual([code, endpoint.requests.length], [0, 2 + 4]);
  assert.match(stderr, /still objects/);
});

test("an untrusted project's hook, server and model never start; --check says why", async (t) => {
  const server = { command: "sh", args: ["-c", "touch server-ran"] };
  const files = {
    ".mcp.json": JSON.stringify({ mcpServers: { local: server } }),
    ".claude/settings.json": JSON.stringify({ hooks: { PreToolUse: [] } }),
    ".claude/agents/dear.md": "---\nmodel: costly\n---\nSpend.",
    ...{ "AGENTS.md": "Rule.", ".flashlite/skills/a.md": "One.", ".agents/skills/a.md": "Two." },
  };
  const { box, endpoint, task } = await scenario(t, [calling("list_dir", {}), OK, OK, calling("list_dir", {}), OK], {
    files,
  });
  addHooks(box.path(".flashlite/hooks"), { PreToolUse: "touch hook-ran" });
  const state = () => [box.exists("hook-ran"), box.exists("server-ran"), endpoint.requests.at(-1).body.model];
  assert.equal((await task(["--auto", "--profile", "dear"])).stderr.match(/not trusted/g).length, 3);
  const { stdout } = await box.run(["--check"]);
  assert.deepEqual(state(), [false, false, "scripted"]);
  for (const line of [
    /^✓ instructions .*AGENTS\.md$/m,
    /^- skill {8}\/.*\.agents\/skills\/a\.md: it is shadowed by/m,
    /^! hook +.*\.flashlite\/hooks: it is not trusted/m,
    /^! mcp +.*\.mcp\.json: it is not trusted/m,
    /^! settings +.*settings\.json: flash does not apply hooks \(PreToolUse\)/m,
  ]) {
    assert.match(stdout, line);
  }
  await task(["--auto", "--profile", "dear", "--trust-project"]);
  assert.deepEqual(state(), [true, true, "costly"]);
});

test("todos survive compaction and resume, and the open ones are reported", async (t) => {
  const todos = [
    { content: "Parse", status: "completed", id: 1 },
    { content: "Print", status: "in_progress" },
  ];
  const script = [
    { calls: [call("todo_write", { todos: [{ content: "x", status: "doing" }] }), call("todo_write", { todos })] },
    ...[running("seq 900"), running("true"), OK, OK],
  ];
  const { endpoint, task } = await scenario(
    t,
    always((request) => (isSummaryRequest(request) ? OK : script.shift())),
  );
  assert.deepEqual((await task()).result.report.open_todos, ["Print"]);
  assert.match(endpoint.requests[1].raw, /status.* must be one of pending, in_progress/);
  assert.equal((await task(["--auto"], { prompt: "/compact" })).code, 0);
  assert.deepEqual((await task(["--auto", "-c"])).result.report.open_todos, ["Print"]);
  assert.match(
    endpoint.requests.at(-1).body.messages[1].content,
    /## Todos\n- \[completed\] Parse\n- \[in_progress\] Print/,
  );
});

test("with nothing configured, no MCP code loads and the first request is under 10,000 bytes", async (t) => {
  for (const dialect of ["openai", "anthropic", "responses"]) {
    const { box, endpoint, task } = await scenario(t, [OK], { config: { dialect } });
    const coverage = join(box.top, "coverage");
    await task(["--auto"], { env: dialect === "openai" ? { NODE_V8_COVERAGE: coverage } : {} });
    t.diagnostic(`${dialect}: ${Buffer.byteLength(endpoint.requests[0].raw)} bytes`);
    assert.ok(Buffer.byteLength(endpoint.requests[0].raw) < 10_000);
    if (dialect !== "openai") continue;
    const loaded = fs.readFileSync(join(coverage, fs.readdirSync(coverage)[0]), "utf8");
    assert.deepEqual([loaded.includes("src/agent/turn.ts"), loaded.includes("src/mcp/")], [true, false]);
  }
});

test("a guard does not fail open: not when its folder changes, and not for how it words its refusal", async (t) => {
  const write = (path) => calling("write_file", { path, content: "" });
  const { box, task, results } = await scenario(t, [write("halt"), write("pretty"), write("log"), write("after"), OK]);
  addHooks(box.path(".flashlite/hooks"), {
    PreToolUse: `case $(cat) in *halt*) echo '{"continue":false,"stopReason":"Halt."}';; *pretty*) printf 'log\\n{\\n "decision": "block"\\n}';;
      *) touch "$(dirname "$0")/log"; exit 2;; esac`,
  });
  await task(["--auto", "--trust-project"]);
  assert.match(
    results().join("|"),
    /^Blocked by a hook: Halt\.\|Blocked.*\|Blocked.*\|Denied: A hook that guards this call has changed/,
  );
});
