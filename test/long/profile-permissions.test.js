// A profile's `permissions`: what each entry does to a call, whose allow rules count, and what a mistake costs.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { PNG, until, writeFiles } from "../support/box.js";
import { calling, running, scenario } from "../support/endpoint.js";
import { openBox, watch } from "../support/host.js";
import { stdioServer } from "../support/mcp-server.js";

const OK = { text: "Done." };
const TOUCH = running("touch made");
const READ = calling("read_file", { path: "a.txt" });
const WRITE = calling("write_file", { path: "new.txt", content: "x" });
const EDIT = calling("edit_file", { path: "a.txt", old_string: "one", new_string: "two" });
const REMOVE = calling("remove_path", { path: "a.txt" });
const fileWith = (fields) => ({ ".agents/agents/mine.md": `---\n${fields}\n---\nWork.` });

/** Opens a session under a profile with these fields. `outcomes` runs a turn, and says no to every question. */
async function under(t, fields, steps, { isProject, trust, overrides = { profile: "mine" }, config, ...options } = {}) {
  const { box, endpoint } = await scenario(t, [...steps, OK, OK], { files: { "a.txt": "one\n" }, config });
  writeFiles(isProject ? box.project : box.home, fileWith(fields));
  const { project, warnings } = await openBox(t, box, { overrides, trust });
  const repl = watch(
    await project.openSession({ frontEnd: "repl", attended: true, mode: "auto", maxMode: "auto", ...options }),
  );
  const asked = [];
  repl.session.subscribe(({ type, question }) => {
    if (type !== "question") return;
    asked.push(question.callId);
    repl.send({ type: "answer", id: question.id, allow: false });
  });
  async function outcomes() {
    await repl.turn();
    return repl
      .of("result")
      .map(({ callId, outcome }) => (asked.includes(callId) ? "asked" : outcome))
      .join(" ");
  }
  return { ...repl, box, endpoint, project, warnings, outcomes };
}

test("each way to write permissions decides the calls", async (t) => {
  const [LS, ECHO] = [running("ls -a"), running("echo hi")];
  for (const [fields, mode, steps, expected] of [
    ["permissions: {shell: ask}", "auto", [TOUCH, WRITE], "asked ok"],
    [
      'permissions: {deny: ["read_file(a.txt)", shell(ls *)], ask: [shell]}',
      "auto",
      [READ, LS, ECHO],
      "denied denied asked",
    ],
    ["permissions:\n  run_command: deny\n  write_file: ask", "auto", [TOUCH, WRITE, READ], "denied asked ok"],
    ["permissions: {edit: deny, write: deny}", "auto", [READ, EDIT, WRITE, REMOVE], "ok denied denied denied"],
    ["permissions: {Bash: allow, edit_file: Allow}", "ask", [TOUCH, READ, EDIT, WRITE], "ok ok ok asked"],
    ['permissions: {shell: {"ls *": allow, "*": deny}}', "ask", [LS, ECHO], "ok denied"],
    ["permissions:\n  allow: [Bash(ls:*)]\n  deny:\n    - Read(a.txt)", "ask", [LS, ECHO, READ], "ok asked denied"],
    [
      'permissions: {read: allow, "*": deny, shell(ls *): ask}',
      "auto",
      [READ, WRITE, LS, ECHO],
      "ok denied asked denied",
    ],
    ['permissions: {"*": ask, read: allow}', "auto", [READ, WRITE, LS], "ok asked asked"],
    ["tools: [read]\npermissions: {shell: allow}", "auto", [TOUCH], "denied"],
    ["permissions:\n  Bash(ls -a:*): deny", "auto", [LS, ECHO], "denied ok"],
    ["permissions: {}", "auto", [TOUCH], "ok"],
  ]) {
    const { outcomes, warnings } = await under(t, fields, steps, { mode });
    assert.deepEqual([await outcomes(), warnings], [expected, []], fields);
  }
});

test("a denied tool is not offered, and a profile's allow lifts none of the user's rules", async (t) => {
  const config = { permissions: { deny: ["run_command(touch *)"], ask: ["write_file"] } };
  const fields = "permissions: {shell: allow, write: allow, grep: deny}";
  const { outcomes, endpoint } = await under(t, fields, [TOUCH, WRITE], { config });
  assert.equal(await outcomes(), "denied asked");
  const offered = endpoint.requests[0].body.tools.map((tool) => tool.function.name);
  assert.deepEqual([offered.includes("grep"), offered.includes("read_file")], [false, true]);
});

test("a mistake is named, and never allows", async (t) => {
  for (const [fields, expected, warning] of [
    ["permissions: {shell: denny}", "denied ok", /"shell" is denied \(Its value must be allow, ask or deny\)/],
    ["permissions: {shell(a && b): ask}", "denied ok", /denies the whole tool/],
    ["permissions: {shel: deny}", "asked ok", /"shel" is ignored \(flash has no such tool\)/],
    ["permissions: {shell(): allow}", "asked ok", /is ignored \(The pattern is empty/],
    ["permissions:\nshell: deny", "denied denied", /"permissions" is not a map/],
    ["permissions: {shell: deny, shell: allow}", "denied denied", /"permissions" is written twice, or has a key/],
    ["permissions:\n  deny: [shell]\n  deny: [edit]", "denied denied", /"permissions" is written twice/],
    ["permissions:\n  shell: deny\npermissions:\n  edit: ask", "denied denied", /"permissions" is written twice/],
    ["disallowedTools: Bash\ndisallowed_tools: Write", "denied denied", /"disallowed-tools" is written twice/],
    ["permisions: {shell: deny}", "denied denied", /"permisions" is not a field/],
    ["disallowedTool: Bash", "denied denied", /"disallowed-tool" is not a field/],
    ["permissions: [shell]", "denied denied", /"permissions" is not a map/],
    ["permissions:\n  shell deny", "denied denied", /"permissions" is not a map/],
  ]) {
    const { outcomes, warnings } = await under(t, fields, [TOUCH, READ], { mode: "files" });
    assert.equal(await outcomes(), expected, fields);
    assert.match(warnings.join(), warning);
  }
});

test("a project's profile denies always, and allows only with trust in what it allows", async (t) => {
  const forms = ["permissions: {shell: allow, write: deny}", "permission: {bash: allow, write: deny}"];
  for (const [fields, isTrusted] of forms.flatMap((form) => [
    [form, false],
    [form, true],
  ])) {
    const grants = [];
    const trust = async (request) => grants.push(...request.grants) && isTrusted;
    const { outcomes, warnings } = await under(t, fields, [TOUCH, WRITE], { mode: "files", isProject: true, trust });
    assert.equal(await outcomes(), isTrusted ? "ok denied" : "asked denied");
    assert.match(grants.join(), /^allow (run_command|bash) under mine$/);
    assert.equal(/not trusted/.test(warnings.join()), !isTrusted);
  }
});

test("with nobody there, a profile's allow needs a mode flag, as the config's does", async (t) => {
  for (const [mode, expected] of [
    ["ask", "denied"],
    ["files", "ok"],
  ]) {
    const options = { mode, frontEnd: "print", attended: false };
    assert.equal(await (await under(t, "permissions: {shell: allow}", [TOUCH], options)).outcomes(), expected);
  }
});

test("permissions end with the profile, and planning lifts none", async (t) => {
  const left = await under(t, "permissions: {shell: allow}", [TOUCH], { mode: "ask" });
  assert.match((await left.send({ type: "input", text: "/permissions" })).result.items.at(-1).detail, /mine\.md$/);
  await left.send({ type: "set_profile", name: "build" });
  assert.equal(await left.outcomes(), "asked");

  const planning = await under(t, "permissions: {shell: allow, read(a.txt): deny}", [READ, TOUCH]);
  await planning.send({ type: "set_planning", isOn: true });
  assert.equal(await planning.outcomes(), "denied denied");
});

test("a child's allow holds for the child alone, and its parent's ask holds for it too", async (t) => {
  const delegating = (agent) => calling("subagent", { agent, prompt: "Work" });
  const steps = [delegating("mine"), TOUCH, OK, running("touch other")];
  const child = await under(t, "permissions: {shell: allow}", steps, { mode: "files", overrides: {} });
  assert.equal(await child.outcomes(), "ok asked");
  assert.ok(existsSync(`${child.box.project}/made`));

  const parent = await under(t, "permissions: {shell: ask}", [delegating("worker"), TOUCH, OK]);
  await parent.outcomes();
  assert.deepEqual([parent.of("question").length, existsSync(`${parent.box.project}/made`)], [1, false]);
});

test("a profile's deny rules also hold for mentions, the picker, /knowledge and an MCP server's prompts", async (t) => {
  const { box } = await scenario(t, [OK], { files: { "private/a.png": PNG, "private/b.md": "zebra", "c.md": "" } });
  writeFiles(box.home, {
    ...fileWith("permissions:\n  deny: [Read(private/**), mcp__s]"),
    ".config/flashlite/mcp.json": JSON.stringify({ mcpServers: { s: stdioServer({ prompts: [{ name: "review" }] }) } }),
  });
  const { project } = await openBox(t, box, { overrides: { profile: "mine" } });
  const { send } = await project.openSession({ frontEnd: "repl", attended: true, maxMode: "auto" });
  for (const text of ["see @private/a.png", "/knowledge add private/b.md", "/s:review"])
    assert.match((await send({ type: "input", text })).error?.message ?? "", /rule/, text);
  const suggested = await until("the files", async () => {
    const { result } = await send({ type: "suggest_mentions", query: ".md" });
    return !result.isPartial && result.items.map(({ name }) => name);
  });
  assert.deepEqual(suggested, ["c.md"]);
});
