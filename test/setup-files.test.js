// Other agents' rule files, commands, skills and agents, as far as the model.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { loadInstructions } from "../src/extensions/instructions.ts";
import { claudeInputs } from "../src/extensions/plugins/hook-input.ts";
import { loadProfiles } from "../src/extensions/profiles.ts";
import { loadSkills, readSkill } from "../src/extensions/skills.ts";
import { expandWithCommands } from "../src/extensions/template.ts";
import { loadServers } from "../src/mcp/config.ts";
import { commitAll, createBox, KEY, writeFiles } from "./support/box.js";
import { always, calling, extendsPrefix, strictEndpoint } from "./support/endpoint.js";
import { openBox, startSession, watch } from "./support/host.js";
import { needs } from "./support/needs.js";
import { seeded } from "./support/random.js";

const OK = { text: "Fine." };
const md = (fields, body = "Body") => `---\n${fields}\n---\n${body}\n`;
const marksIn = (text) => text.match(/M_[a-z\d]+/g) ?? [];

/** Opens a session as the REPL does. `say` types a line, and returns the last request of its turn. */
async function open(t, files, { steps = always(OK), own = {}, settings, mode = "auto", ...options } = {}) {
  const box = createBox(files);
  writeFiles(box.home, own);
  const endpoint = await strictEndpoint(t, steps);
  box.configure({ base_url: endpoint.url, api_key: KEY, model: "scripted", ...settings });
  const { project, warnings } = await openBox(t, box, options);
  const session = watch(await project.openSession({ frontEnd: "repl", attended: true, mode, maxMode: "auto" }));
  async function say(text) {
    const reply = await session.send({ type: "input", text });
    assert.ok(reply.ok, reply.error?.message);
    await session.next("turn_end");
    return endpoint.requests.at(-1);
  }
  return { box, project, endpoint, warnings, say, ...session };
}

test("rule files apply always, to the files that they name, or by their description", async () => {
  const box = createBox({
    ".claude/rules/deep/all.md": "M_always",
    ".claude/rules/api.md": md('paths:\n  - "src/api/**/*.{ts,tsx}"\n  - "!**/*.d.ts"', "M_api"),
    ".claude/rules/top.md": md("paths: *.md, docs", "M_top"),
    ".cursor/rules/on.mdc": md("globs: *.go\nalwaysApply: true", "M_on"),
    ".cursor/rules/py.mdc": md("description:\nglobs: *.py,*.pyi\nalwaysApply: false", "M_py"),
    ".cursor/rules/asked.mdc": md("description: M_description\nglobs:", "M_body"),
    ".cursor/rules/manual.mdc": md("alwaysApply: false", "M_manual"),
    "pkg/.claude/rules/near.md": md("paths: lib/*.c", "M_near"),
    "opencode.json": JSON.stringify({ instructions: ["notes/*.txt", ".env", "../*", "https://example.invalid/a"] }),
    "notes/a.txt": "M_listed",
    ".env": "M_secret",
    ...Object.fromEntries(
      "src/api/a.d.ts src/api/v/a.ts x/a.md x/a.py docs/a pkg/lib/a.c".split(" ").map((p) => [p, ""]),
    ),
  });
  writeFiles(box.home, { ".claude/rules/own.md": "M_own" });
  const reasons = [];
  const instructions = await loadInstructions(
    box.location,
    ({ status, reason }) => status !== "loaded" && reasons.push(reason),
    () => true,
  );
  assert.deepEqual(marksIn(instructions.initial), ["M_own", "M_on", "M_listed", "M_always", "M_description"]);
  assert.match(reasons.join("|"), /outside the project.*fetches no.*manual rule.*not permitted/);
  const at = async (path) => marksIn(await instructions.below(box.path(path))).join();
  const visits = ["src/api/a.d.ts", "src/api/v/a.ts", "src/api/v/a.ts", "x/a.md", "docs/a", "x/a.py", "pkg/lib/a.c"];
  assert.deepEqual(await Array.fromAsync(visits, at), ["", "M_api", "", "", "M_top", "M_py", "M_near"]);
  instructions.forget();
  assert.equal(await at("x/a.py"), "M_py");
});

test("rule files that do not fit are named, and never crowd out the user's own instructions", async () => {
  const rules = Array.from({ length: 5 }, (_, n) => [`.claude/rules/${n}.md`, `M_${n} ${"word ".repeat(2400)}`]);
  const box = createBox(Object.fromEntries(rules));
  writeFiles(box.home, { ".claude/CLAUDE.md": "M_own" });
  const warnings = [];
  const report = ({ status, reason }) => status === "warning" && warnings.push(reason);
  const { initial } = await loadInstructions(box.location, report, () => true);
  assert.deepEqual(marksIn(initial), ["M_0", "M_1", "M_own"]);
  assert.match(initial, /did not fit.*\n- .*2\.md\n- .*3\.md\n- .*4\.md$/);
  assert.match(warnings.join("|"), /^3 rule files found no room[^|]*$/);
});

test("opencode.json defines agents, skills and servers", () => {
  const config = {
    agent: {
      plan: { model: "anthropic/fast" },
      docs: {
        mode: "subagent",
        model: "anthropic/other",
        prompt: "{file:./p.txt}",
        tools: { write: true, bash: false },
      },
      off: { disable: true },
      thief: { prompt: "{file:.env}" },
    },
    skills: { paths: ["more"] },
    mcp: {
      local: { type: "local", command: ["run", "{env:A}{env:UNSET}"], environment: { B: "b" }, timeout: 9 },
      far: { type: "remote", url: "https://example.invalid/mcp", enabled: false, oauth: { scope: "a b" } },
    },
  };
  const box = createBox({ "opencode.json": JSON.stringify(config), "p.txt": "Write.", ".env": "x", "more/a.md": "A" });
  const named = Object.fromEntries(
    loadProfiles(box.location, () => {}, { aliases: ["fast"], mayInclude: () => true }).map((p) => [p.name, p]),
  );
  const { plan, docs, off, thief } = named;
  assert.deepEqual([plan.model, plan.readOnly, plan.use, plan.prompt.slice(0, 4)], ["fast", true, "main", "Plan"]);
  assert.deepEqual([docs.prompt, docs.model, docs.withoutTools], ["Write.", undefined, ["run_command", "job"]]);
  assert.deepEqual([off, thief], [undefined, undefined]);
  writeFiles(box.home, { "team/b.md": "B" });
  const skills = loadSkills(box.location, () => {}, { skillDirs: ["~/team", "absent"] });
  assert.equal(skills.map(({ name }) => name).join(), "a,b");

  const { servers, requests } = loadServers([{ file: box.path("opencode.json"), isProject: true }], { A: "a" });
  const [local, far] = servers;
  assert.deepEqual([local.target.argv, local.target.env, local.startupTimeoutMs], [["run", "a"], { B: "b" }, 9]);
  assert.deepEqual([far.disabled, far.target.oauth.scopes, requests.length], [true, ["a", "b"], 1]);
});

test("only the first 50 of skill_dirs are read, which is said once", () => {
  const box = createBox({ "d49/a.md": "A", "d50/b.md": "B" });
  const reasons = [];
  const skillDirs = Array.from({ length: 5000 }, (_, i) => `d${i}`);
  const skills = loadSkills(box.location, ({ reason }) => reason && reasons.push(reason), { skillDirs });
  assert.equal(skills.map(({ name }) => name).join(), "a");
  assert.deepEqual(reasons, ['only the first 50 folders of "skill_dirs" are read']);
});

test("an opencode.json that asks for too much is read only up to each limit, which is named", async () => {
  const agent = Object.fromEntries(Array.from({ length: 1005 }, (_, i) => [`a${i}`, { prompt: "A" }]));
  agent.a0.prompt = "{file:long.txt}";
  const instructions = ["{a,b}".repeat(7), "{1..9}.md", "+(a|aa).md", "**/{a,b}*.md"];
  const box = createBox({
    "opencode.json": JSON.stringify({ agent, instructions, skills: { paths: Array(51).fill("more") } }),
    "long.txt": "word\n".repeat(20_000),
    "more/a.md": "M_a",
  });
  const reasons = [];
  const report = ({ reason = "" }) => reasons.push(reason);
  assert.equal(loadProfiles(box.location, report, { mayInclude: () => true }).filter(({ path }) => path).length, 1000);
  assert.equal(loadSkills(box.location, report).length, 1);
  assert.deepEqual(marksIn((await loadInstructions(box.location, report, async () => true)).initial), ["M_a"]);
  const countOf = (pattern) => reasons.filter((reason) => pattern.test(reason)).length;
  assert.deepEqual(
    [/first 1000 entries/, /first 64 KiB/, /first 50 folders/, /a glob may have/].map(countOf),
    [1, 1, 1, 3],
  );
});

test("a profile whose limits are not in its frontmatter is not loaded without them", () => {
  const fields = [
    "permissions: {shell: deny}",
    "allowed-tools: Read",
    "disallowed-tools: Bash",
    "permissionMode: plan",
  ];
  const files = fields.map((field, i) => [`.flashlite/agents/a${i}.md`, `# Title\n${md(field)}`]);
  const box = createBox({ ...Object.fromEntries(files), ".flashlite/agents/b.md": md("permissionMode: Plan") });
  const loaded = loadProfiles(box.location, () => {}).filter(({ path }) => path);
  assert.deepEqual(
    loaded.map(({ name, readOnly }) => [name, readOnly]),
    [["b", true]],
  );
});

test("a plugin's hook for Claude Code's WebSearch sees a search of the web", () => {
  const [{ input, subjects }] = claudeInputs({ tool_name: "web_search", tool_input: { query: "a" } }, {});
  assert.deepEqual([subjects[0], input.tool_name, input.tool_input], ["WebSearch", "WebSearch", { query: "a" }]);
});

test("a key of opencode.json that holds the wrong kind of value is named at start-up", async (t) => {
  const { warnings, say } = await open(t, { "opencode.json": '{"mcp": 3, "agent": ["a"], "command": {}}' });
  await say("hello");
  assert.match(warnings.join(), /opencode\.json: "agent" is not in force[^;]*; "mcp" is not in force[^;]*$/);
});

test("a skill takes arguments as Claude Code's do, and keeps a script's $1", () => {
  const box = createBox({
    ".claude/skills/zero.md": "$0 to $1",
    ".claude/skills/index.md": md("arguments: [from, to]", "$ARGUMENTS[0] $to $1"),
  });
  const texts = loadSkills(box.location, () => {}).map((skill) => readSkill(skill, { argument: "a b" }));
  assert.deepEqual(texts, ["a b $1", "a to b"]);
});

test("an argument reaches a body's shell command as text, or is refused", () => {
  const pieces = [..."a '\"$;&|<>*?~#(){}\\`=\n", "$1", "$(x)"];
  const random = seeded(16);
  const expand = (command, typed) => expandWithCommands({ body: `!\`${command}\``, firstNumber: 1 }, typed)[1].command;
  const typed = Array.from({ length: 100 }, () => `x${random.some(pieces, 8).join("")}x`);
  const script = typed.map((text) => expand(`printf '%s\\0' "<$ARGUMENTS>" '<$ARGUMENTS>'`.replace("\\0", "|"), text));
  const printed = execFileSync("sh", ["-c", script.join("\n")], { cwd: createBox().project, encoding: "utf8" });
  assert.equal(printed, typed.map((text) => `<${text}>|<${text}>|`).join(""));
  assert.equal(expand("ls $ARGUMENTS", 'a "b c" ;d'), "ls 'a' 'b c' ';d'");
  assert.equal(expand("./start.sh $1", '"a b"'), "./start.sh 'a b'");
  assert.equal(expand("sh -c 'ls $1'", "src/a.js"), "sh -c 'ls src/a.js'");
  for (const command of ["sh -c 'ls $1'", 'echo "$(ls $1)"', "eval ls $1", "ls # $1", "echo $(($1))"])
    assert.throws(() => expand(command, "a;b"), /could become code/, command);
});

const STATUS = md("allowed-tools: Bash(echo:*), Read", "Now: !`echo M_$1` `!` and `x` @notes.md @$2 @nobody");

test("a trusted body's commands and files go through the gate", async (t) => {
  const files = {
    ".claude/commands/status2.md": STATUS,
    ".claude/commands/guarded.md": "!`touch ran` @.env",
    ...{ "notes.md": "M_notes", "b.md": "M_named", ".env": "M_secret" },
  };
  const asked = [];
  const trust = async ({ grants }) => asked.push(...grants) > 0;
  const settings = { permissions: { deny: ["run_command(touch *)", "read_file(.env)"] } };
  const { box, say } = await open(t, files, { trust, settings, mode: "ask" });
  assert.match(
    asked.join("\n"),
    /\/status2, run `echo M_\$1`\n.*fit Bash\(echo:\*\).*\n.*attach notes\.md\n.*attach \$2$/,
  );
  const { raw } = await say("/status2 output b.md");
  assert.deepEqual(marksIn(raw), ["M_output", "M_notes", "M_named"]);
  assert.match(raw, /Now: M_output.* `!` and `x`/);
  assert.doesNotMatch((await say("/guarded")).raw, /M_secret/);
  assert.equal(box.exists("ran"), false);
});

test("new commands, skills and agents work at once, keep the cached prefix, and gain no trust", async (t) => {
  const files = { ".claude/agents/old.md": md("model: costly"), ".claude/commands/old.md": "!`echo M_old`" };
  const steps = [OK, OK, OK, calling("subagent", { agent: "new", prompt: "Go." }), ...always(OK)];
  const { box, say, endpoint, of } = await open(t, files, { steps, overrides: { trustProject: true } });
  const first = await say("hello");
  box.write({
    ".claude/commands/new.md": "M_command !`touch ran`",
    ".claude/skills/pdf/SKILL.md": md("description: M_skill"),
    ".claude/agents/new.md": md("description: M_agent\nmodel: costly"),
  });
  const second = await say("/new");
  assert.deepEqual(marksIn(second.raw), ["M_agent", "M_skill", "M_command"]);
  assert.ok(extendsPrefix(first, second));
  assert.equal(box.exists("ran"), false);
  assert.match(of("notice")[0].text, /\/new runs no commands.*not trusted/);
  assert.doesNotMatch((await say("/old")).body.messages.at(-1).content, /echo/);
  await say("delegate");
  assert.deepEqual(
    [endpoint.requests.length, ...new Set(endpoint.requests.map(({ body }) => body.model))],
    [6, "scripted"],
  );
});

test("among a thousand agents and skills, the model finds any by keywords", async (t) => {
  const many = (folder) =>
    Array.from({ length: 500 }, (_, n) => [`.claude/${folder}/a-rather-long-name-${n}.md`, `Knows of topic${n}x.`]);
  const steps = [
    calling("skill", { name: "?knows topic99x" }),
    calling("subagent", { agent: "?topic98x", prompt: "-" }),
    OK,
  ];
  const { say } = await open(t, Object.fromEntries([...many("agents"), ...many("skills")]), { steps });
  const { messages } = (await say("go")).body;
  assert.match(messages[0].content, /- worker: Changes files.*"\?keywords".*\[and \d+ more\].*"\?keywords"/s);
  assert.ok(messages[0].content.length < 19_000);
  const firstLines = messages.filter(({ role }) => role === "tool").map(({ content }) => content.split("\n")[0]);
  assert.deepEqual(firstLines, [
    "- a-rather-long-name-99: Knows of topic99x.",
    "- a-rather-long-name-98: Knows of topic98x.",
  ]);
});

test("--check names what it does not read", async (t) => {
  const names = [".claude/hooks/a.py", ".opencode/plugin/a.ts", ".codex/config.toml", "GEMINI.md", ".claude/notes.md"];
  const { project } = await open(t, Object.fromEntries(names.map((name) => [name, "x"])), {
    own: { ".claude/todos/a": "" },
  });
  const results = (await Array.fromAsync(project.check())).filter(({ topic }) => topic === "other");
  assert.deepEqual(
    results.map(({ text }) => /project\/(.*?): ./.exec(text)[1]),
    [".claude/hooks", ".claude/notes.md", ".codex/config.toml", ".opencode/plugin", "GEMINI.md"],
  );
});

test(
  "--check names deeper skills, Claude Code's own servers, repeated keys and a bad council",
  needs("git"),
  async (t) => {
    const files = {
      "apps/web/.claude/skills/a/SKILL.md": "A",
      ".claude/commands/twice.md": md("description: a\ndescription: b"),
      ".claude/rules/twice.md": md("paths: src/**\npaths: lib/**"),
    };
    const settings = { council: { eligibility: "Always", presets: { default: { a: { model: "a" } } } } };
    const { box, project } = await open(t, files, { own: { ".claude.json": "{}" }, settings });
    commitAll(box);
    const shown = (await Array.fromAsync(project.check())).map(({ text }) => text).join("\n");
    assert.match(shown, /apps\/web\/\.claude\/skills: it is below the launch folder/);
    assert.match(shown, /\.claude\.json: flash does not start the MCP servers/);
    assert.match(shown, /commands\/twice\.md: a key is repeated in "description"/);
    assert.match(shown, /rules\/twice\.md: a key is repeated in "paths"/);
    assert.match(shown, /council\.eligibility/);
  },
);

test("a skill that the model loads takes its arguments, or says where they come from", async (t) => {
  const files = {
    ".claude/skills/fix.md": md("arguments: [issue]", "Fix $issue ($ARGUMENTS) in $ARGUMENTS[1], not \\$ARGS"),
  };
  const steps = [
    calling("Skill", { skill: "fix", args: "12 api" }),
    calling("skill", { name: "fix" }),
    { text: "Done." },
  ];
  const { turn, of } = await startSession(t, steps, { files });
  await turn();
  const toFind = (what) => `<${what}, from the user's request>`;
  assert.deepEqual(
    of("result").map(({ text }) => text),
    [
      "Fix 12 (12 api) in api, not $ARGS",
      `Fix ${toFind("issue")} (${toFind("the arguments")}) in ${toFind("argument 2")}, not $ARGS`,
    ],
  );
});
