// The permission rules of Claude Code and opencode, as the gate applies them.

import assert from "node:assert/strict";
import { test } from "node:test";
import { readForeignSettings } from "../src/extensions/foreign-settings.ts";
import { sourcesOf } from "../src/extensions/layouts.ts";
import { loadProfiles } from "../src/extensions/profiles.ts";
import { fromClaudeRules, fromOpencodeRules, opencodePermissions } from "../src/policy/foreign-rules.ts";
import { writeFiles } from "./support/box.js";
import { createGate } from "./support/gate.js";
import { openBox } from "./support/host.js";

const FILES = { ".env": "x", ".env.example": "x", "a/secrets/k": "x", "src/a.js": "x", "a/src/a.js": "x" };
const CALLS = {
  run: (command) => ["run_command", { command }],
  read: (path) => ["read_file", { path }],
  write: (path) => ["write_file", { path, content: "y" }],
};

/** Returns a gate that asks about every change, and a function that says what it does with a call such as "run ls". */
function gateWith(files) {
  let wasAsked;
  async function ask() {
    wasAsked = true;
    return { allow: false };
  }
  const gate = createGate({ ...FILES, ...files }, { mode: "ask", ask });
  const settings = sourcesOf(gate.location, "settings", "config").map(readForeignSettings);
  gate.agent.controls.set({ rules: settings.flatMap(({ rules }) => rules) });
  async function expect(verdicts) {
    for (const [written, verdict] of Object.entries(verdicts)) {
      const [, kind, subject] = /^(\w+) (.*)/.exec(written);
      wasAsked = false;
      const { outcome } = await gate.use(...CALLS[kind](subject));
      assert.equal(wasAsked ? "ask" : outcome === "denied" ? "deny" : "run", verdict, written);
    }
  }
  return { ...gate, settings, expect };
}

test("Claude Code's rules mean here what they mean there", async () => {
  const permissions = {
    allow: ["Bash(echo:*)", "Edit(/src/**)", "NotebookEdit(*)", "Bash(for:*)"],
    ask: ["Bash(echo careful *)"],
    deny: ["Read(./.env)", "Read(secrets/**)", "Bash(echo no:*)", "PowerShell", "Agent(Explore)", 7],
  };
  const { expect, settings } = gateWith({ ".claude/settings.json": JSON.stringify({ permissions, env: {} }) });
  await expect({
    "run echo hi": "run",
    "run echox": "ask",
    "run echo careful now": "ask",
    "run echo no": "deny",
    "read .env": "deny",
    "write .env": "deny",
    "read a/secrets/k": "deny",
    "read .env.example": "run",
    "write src/new.js": "run",
    "write a/src/new.js": "ask",
  });
  const [{ warning, note }] = settings;
  assert.match(warning, /^not in force: deny 7 \(.*\); deny Agent\(Explore\) \(flash cannot limit/);
  assert.match(
    note,
    /allow NotebookEdit\(\*\), deny PowerShell \(flash has no such tool\).*Bash\(for:\*\).*apply env$/,
  );
});

test("in opencode's rules the last match wins", async () => {
  const permission = {
    bash: { "*": "deny", "echo *": "allow", "echo no *": "deny", "ls *": "ask" },
    read: { "*.env": "deny", "*.env.*": "deny", "*.env.example": "allow" },
    edit: { "*": "deny", "src/*.js": "allow" },
  };
  await gateWith({ "opencode.json": JSON.stringify({ permission }) }).expect({
    "run echo hi": "run",
    "run cd src && echo hi": "run",
    "run echo no way": "deny",
    "run echo hi; pwd": "deny",
    "run ls": "ask",
    "read .env": "deny",
    "read .env.example": "run",
    "write src/deep/b.js": "run",
    "write b.js": "deny",
  });
  const everything = { permission: { "*": "deny", read: "allow" } };
  await gateWith({ "opencode.jsonc": `// why\n${JSON.stringify(everything)}` }).expect({
    "run ls": "deny",
    "write b.js": "deny",
    "read src/a.js": "run",
  });
});

test("a profile with Bash(echo *) may run only that, and an agent's permission holds as written", async () => {
  const { agent, location, expect } = gateWith({
    ".claude/agents/echo.md": "---\ntools: Read, Bash(echo *)\n---\nEcho.",
    ".opencode/agent/oc.md": '---\npermission:\n  bash:\n    "*": deny\n    "ls *": allow\n  edit: deny\n---\nList.',
    ".opencode/agents/v2.md": "---\npermissions:\n  - action: shell\n    resource: ls *\n    effect: deny\n---\nTwo.",
  });
  const profiles = loadProfiles(location, () => {});
  const use = (name) => agent.controls.set({ profile: profiles.find((profile) => profile.name === name) });
  use("echo");
  await expect({ "run echo hi": "ask", "run ls": "deny", "run echo hi | cat": "deny", "run echo $(ls)": "deny" });
  use("oc");
  await expect({ "run ls src": "run", "run echo hi": "deny", "write b.js": "deny" });
  use("v2");
  await expect({ "run ls src": "deny", "run echo hi": "ask" });
});

test("a project's allow rules need trust, its guards do not, and a bad file stops nothing", async (t) => {
  const { home, ...box } = createGate({
    ".claude/settings.json": JSON.stringify({ permissions: { allow: ["Bash(make *)"], deny: ["Bash(curl *)"] } }),
    ".claude/settings.local.json": '{"permissions": {"deny": [',
    "opencode.json": "[]",
  });
  writeFiles(home, { ".claude/settings.json": JSON.stringify({ permissions: { allow: ["Bash(ls *)"] } }) });
  box.configure({ base_url: "http://127.0.0.1:9/v1", model: "unused" });
  const asked = [];
  const trust = async ({ grants }) => void asked.push(grants) ?? false;
  const { project, warnings } = await openBox(t, box, { trust });
  await project.openSession({ attended: true, maxMode: "auto" });
  assert.deepEqual(asked, [["allow Bash(make *)"]]);
  assert.match(
    warnings.join("\n"),
    /local\.json: nothing in it is in force.*line 1.*\n.*settings\.json is not trusted.*\n.*opencode\.json: nothing in it/,
  );
});

test("a repeated key in another agent's settings is named, since it hides a deny rule", () => {
  const { location } = createGate({ ".claude/settings.json": '{"permissions": {"deny": ["Read(a)"],\n"deny": []}}' });
  const [{ warning }] = sourcesOf(location, "settings").map(readForeignSettings);
  assert.equal(warning, 'line 1: "deny" is set again on line 2, and only that counts');
});

test("a rule with many exceptions keeps them all, and names only the first", () => {
  const allowed = Array.from({ length: 30 }, (_, i) => [`tool${i}`, "allow"]);
  const [rule] = fromOpencodeRules(
    opencodePermissions({ bash: { "*": "deny", ...Object.fromEntries(allowed) } }),
  ).rules;
  assert.equal(rule.except.length, 30);
  assert.match(rule.text, /^bash except tool0, .*, tool9 and 20 more$/);
});

test("deny rules past the limit are reported, and make every call ask", () => {
  const { rules, lost } = fromClaudeRules({ deny: Array(5001).fill("WebFetch") });
  assert.deepEqual(
    lost.map(({ text, isGuard }) => [text, isGuard]),
    [['deny "WebFetch"', true]],
  );
  assert.deepEqual(rules.at(-1), { action: "ask", tool: "*", text: "*" });
});
