import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { dirname, join, relative } from "node:path";
import { test } from "node:test";
import { createGuidance } from "../src/agent/context/guidance.ts";
import { UsageError } from "../src/base/errors.ts";
import { describeSkills } from "../src/extensions/catalog.ts";
import { loadCommands } from "../src/extensions/commands.ts";
import { parseFrontmatter } from "../src/extensions/frontmatter.ts";
import { loadInstructions } from "../src/extensions/instructions.ts";
import { appendMemory, loadMemory } from "../src/extensions/memory.ts";
import { allowsTool } from "../src/extensions/profile.ts";
import { loadProfiles } from "../src/extensions/profiles.ts";
import { loadSkills, readSkill } from "../src/extensions/skills.ts";
import { expandTemplate } from "../src/extensions/template.ts";
import { createBox, writeFiles } from "./support/box.js";
import { seeded } from "./support/random.js";

const OWN = "home/.config/flashlite";
const md = (fields, body = "Body") => `---\n${fields}\n---\n${body}\n`;
const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le");
const namesOf = (items) => items.map(({ name }) => name).sort();
const marksIn = (text) => text.match(/\bM_\w+/g) ?? [];
const fieldsOf = (text) => Object.fromEntries(parseFrontmatter(text).fields);

/** Paths start with `home/`, `project/` (a repository) or `outside/`. */
function setUp(files, links = {}) {
  const { top, home } = createBox({ ".git/HEAD": "" });
  process.env.HOME = home;
  delete process.env.XDG_CONFIG_HOME;
  writeFiles(top, files);
  const path = (name) => join(top, name);
  for (const [name, target] of Object.entries(links)) {
    fs.mkdirSync(dirname(path(name)), { recursive: true });
    fs.symlinkSync(path(target), path(name));
  }
  const seen = {};
  const report = ({ path, status, reason }) => {
    seen[relative(top, path)] = reason ? `${status}: ${reason}` : status;
  };
  const load = (loader, root = "project", mayRead = () => true) =>
    loader({ root: path(root), env: process.env }, report, mayRead);
  return { path, seen, load };
}

test("frontmatter is read as people write it", () => {
  const cases = [
    ["a: Use when: x, see http://h/#y", "Use when: x, see http://h/#y"],
    ["a: Fixes #12 # why", "Fixes #12"],
    ['a: "say \\"hi\\" # \\u00e9\\n" # why', 'say "hi" # é\n'],
    ["a: 'it''s'", "it's"],
    ['a: "one" and "two"', '"one" and "two"'],
    ['a:\n  "one\n  two"', "one two"],
    ["a: one\n  two\nand three", "one two and three"],
    ["a: >-\n  one\n  two: 2\n\n  three\nb: x", "one two: 2\nthree"],
    ["a: | # why\n  one\n    # two\n  ---\nb: x", "one\n  # two\n---"],
    ["a: [x, 'y, z', Bash(a, b)] # why", ["x", "y, z", "Bash(a, b)"]],
    ["a: [\n  x, # why\n  y,\n]", ["x", "y"]],
    ['a:\n  - x\n  # why\n  - "y"', ["x", "y"]],
    ["a:\n- x\n- y\nb: z", ["x", "y"]],
    ["a: []", []],
    ["a: [file] [line]", "[file] [line]"],
    ["a: x\nmetadata:\n  a: nested", "x"],
    ["a:\n  b: c", null],
    ["a: {b: c}", null],
    ['  "A" :x\n  b: y', "x"],
    ["a:", ""],
  ];
  for (const [written, value] of cases) assert.deepEqual(fieldsOf(md(written)).a, value, written);
  assert.deepEqual(Object.keys(fieldsOf(md("whenToUse: a\nargument_hint: b"))), ["when-to-use", "argument-hint"]);
  for (const newline of ["\r\n", "\r"]) {
    const { fields, body } = parseFrontmatter("\ufeff\n--- \na: x\n--- \nOne\n---\nTwo".replaceAll("\n", newline));
    assert.deepEqual([fields.get("a"), body], ["x", "One\n---\nTwo"]);
  }
  assert.equal(parseFrontmatter("---\n---\nBody").body, "Body");
  assert.equal(parseFrontmatter("---\na: x\nBody").isUnclosed, true);
  assert.equal(parseFrontmatter("Title\n---\na: x\n---").fields.size, 0);
});

test("no value disturbs the next field or the body, and long runs do not stall the reader", () => {
  const pieces = [..."\"'[](){}|>#:,\\- \t\n", "\r\n", "\n  ", "\n- ", "key: ", "é", "''", "__proto__"];
  const random = seeded(6);
  const check = (noise) => {
    const { fields, body } = parseFrontmatter(md(`a: ${noise}\nlast: kept`));
    assert.deepEqual([fields.get("last"), body], ["kept", "Body"], JSON.stringify(noise.slice(0, 200)));
  };
  for (let round = 0; round < 3000; round++) check(random.some(pieces, 20).join("").replace(/-{3,}/g, "-"));
  for (const piece of pieces) for (const start of ["", '"', "["]) check(`${start}${piece.repeat(20_000)}x]`);
});

test("with nothing set up, nothing is loaded or reported", async () => {
  const { load, seen } = setUp({});
  assert.deepEqual(
    [(await load(loadInstructions)).initial, load(loadMemory), describeSkills(load(loadSkills))],
    ["", "", ""],
  );
  assert.deepEqual([load(loadCommands), load(loadProfiles).length, seen], [[], 11, {}]);
});

test("instructions run from the user's own down to the launch folder, each once", async () => {
  const { load, seen, path } = setUp(
    {
      "AGENTS.md": "M_above",
      "outside/dotfiles.md": "M_global",
      "home/.claude/CLAUDE.md": "M_fallback",
      "project/AGENTS.md": "M_root",
      "project/.claude/CLAUDE.md": "M_root\r\n",
      "project/app/AGENTS.md": utf16("M_app"),
      "project/app/CLAUDE.md": "@AGENTS.md M_claude",
      "project/app/CLAUDE.local.md": "M_local",
    },
    { "project/CLAUDE.md": "project/AGENTS.md", [`${OWN}/AGENTS.md`]: "outside/dotfiles.md" },
  );
  const { initial } = await load(loadInstructions, "project/app");
  assert.deepEqual(marksIn(initial), ["M_global", "M_root", "M_app", "M_claude", "M_local"]);
  assert.ok(initial.includes(`from="${path("project/AGENTS.md")}" for="${path("project")}"`));
  assert.match(seen["project/CLAUDE.md"], /^skipped: it is already loaded/);
  assert.match(seen["project/.claude/CLAUDE.md"], /^skipped: it is a copy/);
  assert.match(seen["home/.claude/CLAUDE.md"], /^skipped: it is shadowed/);
  fs.rmSync(path(`${OWN}/AGENTS.md`));
  assert.deepEqual(marksIn((await load(loadInstructions)).initial), ["M_fallback", "M_root"]);
});

test("imports stay in the project, out of code and within four steps", async () => {
  const chain = [1, 2, 3, 4, 5].map((n) => [`project/d/${n}.md`, `M_${n} @${n + 1}.md @../AGENTS.md`]);
  const { load, seen } = setUp({
    ...Object.fromEntries(chain),
    "project/AGENTS.md":
      "See @d/1.md. `a @no.md` ``b @no.md`` me@no.md @types/node @d\n~~~\n@no.md\n~~~\n(@my\\ notes.md) @.env @../outside/x.md @~/y.md\n```\n@no.md",
    "project/my notes.md": "M_notes",
    "project/no.md": "M_code",
    "project/.env": "M_secret",
    "outside/x.md": "M_outside",
    "home/y.md": "M_home",
  });
  const { initial } = await load(loadInstructions, "project", (real) => !real.endsWith(".env"));
  assert.deepEqual(marksIn(initial), ["M_1", "M_notes", "M_2", "M_3", "M_4"]);
  assert.match(seen["project/d/5.md"], /4 deep/);
  assert.match(seen["project/.env"], /not permitted/);
  assert.match(seen["outside/x.md"], /outside the project/);
});

test("instructions that are asked for twice at once, as by /context during a turn, are read once", async () => {
  const { workspace } = createBox({ "AGENTS.md": "M_root @more.md", "more.md": "M_more" });
  let importsJudged = 0;
  function policy() {
    importsJudged++;
    return { workspace, rules: [] };
  }
  const guidance = createGuidance({ log: { warn: assert.fail }, workspace, extensions: { skills: [] }, policy });
  for (const { instructions } of await Promise.all([guidance.texts(), guidance.texts()]))
    assert.deepEqual(marksIn(instructions), ["M_root", "M_more"]);
  assert.equal(importsJudged, 1);
});

test("long instructions are cut with a notice, the farthest first", async () => {
  const long = (mark) => `${mark}\n${"Keep it tidy — always.\n".repeat(1000)}M_end`;
  const { load, seen } = setUp({
    "project/AGENTS.md": long("M_root"),
    "project/a/AGENTS.md": long("M_a"),
    "project/a/b/AGENTS.md": long("M_b"),
    "project/a/b/c/AGENTS.md": "M_c",
  });
  const { initial } = await load(loadInstructions, "project/a/b/c");
  assert.deepEqual(marksIn(initial), ["M_a", "M_b", "M_c"]);
  assert.equal(initial.match(/(?:always\.|>\n)\n\[Cut/g).length, 3);
  assert.ok(Buffer.byteLength(initial) < 33 * 1024);
  assert.match(seen["project/AGENTS.md"], /^warning: it is cut short/);
});

test("a deeper folder's instructions are given once, and again when forgotten", async () => {
  const { load, path } = setUp({
    "project/AGENTS.md": "M_root",
    "project/a/AGENTS.md": "M_a @../AGENTS.md",
    "project/a/b/CLAUDE.md": "M_b",
    "project/a/b/x.js": "",
    "project/node_modules/p/AGENTS.md": "M_dependency",
    "outside/AGENTS.md": "M_outside",
  });
  const { below, forget } = await load(loadInstructions);
  const marks = async (name) => marksIn(await below(path(name)));
  assert.deepEqual(await marks("project/a/b/x.js"), ["M_a", "M_b"]);
  for (const name of ["project", "project/a/b/new.js", "project/node_modules/p/x.js", "outside/x"])
    assert.equal(await below(path(name)), "");
  forget();
  assert.deepEqual([await marks("project/a"), await marks("project/a/b")], [["M_a"], ["M_b"]]);
});

test("no loader follows a project's link out of it, or to its secrets", async () => {
  const files = [
    "AGENTS.md",
    ".flashlite/memory.md",
    ".claude/commands/x.md",
    ".claude/skills/x/SKILL.md",
    ".claude/agents/x.md",
  ];
  const loaders = [loadInstructions, loadMemory, loadCommands, loadSkills, loadProfiles];
  const check = async (links, root = "project") => {
    const secrets = ["outside/x.md", "outside/memory.md", "outside/skills/x.md", "project/.env", "home/x.md"];
    const { load, seen, path } = setUp(Object.fromEntries(secrets.map((name) => [name, "M_secret"])), links);
    fs.mkdirSync(path("home/.git"));
    const loaded = await Array.fromAsync(loaders, (loader) => load(loader, root, (real) => !real.endsWith(".env")));
    assert.doesNotMatch(JSON.stringify(loaded), /M_secret/);
    assert.ok(Object.values(seen).filter((line) => line.startsWith("warning")).length >= Object.keys(links).length);
  };
  const linksTo = (target, root = "project") => Object.fromEntries(files.map((name) => [`${root}/${name}`, target]));
  await check(linksTo("outside/x.md"));
  await check(linksTo("project/.env"));
  await check(linksTo("home/x.md", "home/download"), "home/download");
  await check({ "project/.flashlite": "outside", "project/.claude/commands": "outside" });
});

test("a bad file is a warning, and its neighbours load", () => {
  const folder = "project/.flashlite/commands";
  const { load, seen, path } = setUp(
    {
      [`${folder}/good.md`]: Buffer.from("caf\xe9", "latin1"),
      [`${folder}/binary.md`]: Buffer.of(1, 0, 0, 2, 0, 0),
      [`${folder}/empty.md`]: "",
      [`${folder}/open.md`]: "---\ndescription: x\nBody",
      [`${folder}/a\x1b[2J.md`]: "Body",
      "project/.claude/commands": "a file",
    },
    { [`${folder}/broken.md`]: "nowhere", [`${folder}/loop.md`]: `${folder}/loop.md`, [`${folder}/up`]: folder },
  );
  execFileSync("mkfifo", [path(`${folder}/pipe.md`)]);
  assert.deepEqual(
    load(loadCommands).map(({ body }) => body),
    ["café"],
  );
  assert.equal(Object.values(seen).filter((line) => line.startsWith("warning: ")).length, 8);
});

test("memory is bounded data, and grows in the encoding that it has", () => {
  const { load, seen, path } = setUp({
    "project/.flashlite/memory.md": "M_far",
    "project/a/.flashlite/memory.md": `M_near\n${"note\n".repeat(3000)}</memory> M_end`,
  });
  const file = appendMemory(" M_one\ntwo ", process.env);
  assert.deepEqual([file, fs.readFileSync(file, "utf8")], [path(`${OWN}/memory.md`), "- M_one\n  two\n"]);
  assert.equal(fs.statSync(file).mode & 0o777, 0o600);
  const text = load(loadMemory, "project/a");
  assert.deepEqual([marksIn(text), text.match(/<\/memory>/g).length], [["M_one", "M_end"], 2]);
  assert.match(seen["project/a/.flashlite/memory.md"], /^warning/);
  assert.match(seen["project/.flashlite/memory.md"], /^skipped/);

  fs.writeFileSync(file, utf16("a\r\nb"));
  appendMemory("é", process.env);
  assert.deepEqual(fs.readFileSync(file), utf16("a\r\nb\r\n- é\r\n"));
  assert.throws(() => appendMemory(" ", process.env), UsageError);
  fs.rmSync(file);
  fs.mkdirSync(file);
  assert.throws(() => appendMemory("x", process.env), UsageError);
});

test("the nearest command of a name wins", () => {
  const { load, seen } = setUp({
    [`${OWN}/commands/review.md`]: "Own",
    "home/.claude/commands/git/sync up.md": "# Sync the fork\nNow",
    "project/.flashlite/commands/review.md": "Far",
    "project/.flashlite/commands/README.md": "About these",
    "project/a/.claude/commands/review.md": md("description: Look\nargument-hint: [file]", "Near"),
  });
  const commands = load(loadCommands, "project/a").map(({ name, description, argumentHint, body }) => [
    name,
    description,
    argumentHint,
    body,
  ]);
  assert.deepEqual(commands, [
    ["review", "Look", "[file]", "Near"],
    ["git:sync-up", "Sync the fork", undefined, "# Sync the fork\nNow"],
  ]);
  assert.match(seen[`${OWN}/commands/review.md`], /^skipped: it is shadowed by .*project\/a/);
});

test("a template takes its arguments in one pass", () => {
  const cases = [
    ["$1|$2|$3|$4", `"a b" 'c d' “e f”`, "a b|c d|e f|$4"],
    ["$1|$2|$3", `don't it's --m="a b"`, `don't|it's|--m="a b"`],
    ["$1|$2", `"" "open`, '|"open'],
    ["$ARGS|$ARGUMENTS|$ARGUMENTS[1]", ' a "b" ', 'a "b"|a "b"|b'],
    ["$1 $2", "$2 $&$ARGS", "$2 $&$ARGS"],
    ["$10, $5.99, $ARGSX, !`date`", "x", "$10, $5.99, $ARGSX, !`date`\n\nx"],
    ["Plain", " ", "Plain"],
    ["$2 only", 'a  "b c"', 'b c only\n\na  "b c"'],
    ["\\$1 \\$ARGUMENTS \\\\$1 \\$HOME $0", "a", "$1 $ARGUMENTS \\\\a \\$HOME $0"],
  ];
  for (const [body, typed, expected] of cases) assert.equal(expandTemplate({ body, firstNumber: 1 }, typed), expected);
});

test("skills are found in both forms, and only their descriptions are listed", () => {
  const { load, seen, path } = setUp(
    {
      "project/.claude/skills/pdf/SKILL.md": md(
        "name: PDF Tools\ndescription: >\n  Reads\n  PDFs\nwhen_to_use: For forms",
      ),
      "project/.claude/skills/pdf/scripts/fill.py": "",
      "project/.claude/skills/pdf/forms.md": "Forms",
      "project/.agents/skills/flat.md": "First line\nBody",
      "project/.agents/skills/team/ship/skill.md": md("name: deploy\ndisable-model-invocation: true"),
      "project/.agents/skills/team/notes.md": "Notes",
      [`${OWN}/skills/pdf.md`]: "Shadowed",
      "outside/shared/SKILL.md": md(`license: ${"long ".repeat(500)}\ndescription: Linked\nuser-invocable: false`),
    },
    { "home/.claude/skills/shared": "outside/shared", "project/.claude/skills/pdf/out.md": "outside/shared/SKILL.md" },
  );
  const skills = load(loadSkills);
  const [flat, deploy, pdf, shared] = skills;
  assert.deepEqual(namesOf(skills), ["deploy", "flat", "pdf", "shared"]);
  assert.deepEqual([deploy.isForUser, shared.isForUser, shared.folder], [true, false, path("outside/shared")]);
  assert.deepEqual(describeSkills(skills).split("\n").slice(1), [
    "- flat: First line",
    "- pdf: Reads PDFs For forms",
    "- shared: Linked",
  ]);
  assert.match(seen["project/.agents/skills/team/notes.md"], /^skipped/);
  assert.match(readSkill(pdf), /^Body\n\n.*skills\/pdf,.*\n- forms.md\n- scripts\/fill.py$/);
  assert.equal(readSkill(flat), "First line\nBody");
  fs.rmSync(flat.path);
  fs.symlinkSync(shared.path, flat.path);
  assert.throws(() => readSkill(flat), /become a link/);
});

test("a long list of skills loses descriptions before names", () => {
  const many = (length) =>
    Array.from({ length }, (_, n) => ({ name: `skill-${n}`, description: "é".repeat(900), isForModel: true }));
  for (const count of [1, 40, 200, 2000]) assert.ok(Buffer.byteLength(describeSkills(many(count))) < 8400);
  assert.match(describeSkills(many(40)), /- skill-39: é+…$/);
  assert.match(describeSkills(many(200)), /"\?keywords".*\n.* skill-199$/);
  assert.match(describeSkills(many(2000)), /\[and \d+ more\]$/);
});

test("profiles load after the built-in ones, or in their place", () => {
  const { load, seen } = setUp({
    "home/.claude/agents/x.md": md("name: reviewer\nmodel: sonnet\nmode: subagent", "Mine"),
    "project/.agents/agents/team/audit.md": md("model: vendor/m-1\neffort: High"),
    "project/.flashlite/agents/odd.md": md("effort: lots\nmode: boss"),
    "project/.flashlite/agents/late.md": `# Title\n${md("tools: Read")}`,
  });
  const profiles = load(loadProfiles);
  const named = Object.fromEntries(profiles.map((profile) => [profile.name, profile]));
  const { reviewer, "team/audit": audit } = named;
  assert.equal(
    Object.keys(named).join(" "),
    "build plan general ui-ux code minor oracle reviewer coder researcher worker odd team/audit",
  );
  assert.deepEqual(
    [reviewer.prompt, reviewer.model, reviewer.use, reviewer.isProject],
    ["Mine", undefined, "child", false],
  );
  assert.deepEqual([audit.model, audit.effort, audit.use, audit.isProject], ["vendor/m-1", "high", "both", true]);
  assert.match(seen["project/.flashlite/agents/odd.md"], /^warning: "effort".*; "mode"/);
  assert.match(seen["project/.flashlite/agents/late.md"], /^warning: .*must come first/);

  const builtIn = (tool) => namesOf(profiles.filter((profile) => !profile.path && allowsTool(profile, tool))).join(" ");
  assert.deepEqual(["edit_file", "run_command", "fetch_url"].map(builtIn), [
    "build worker",
    "build plan worker",
    "build plan researcher worker",
  ]);
});

test("a profile's tool list maps to flash's tools, and narrows when in doubt", () => {
  const probes = "read_files grep edit_file remove_path run_command job mcp__a__x mcp__ab__x mcp_call";
  const cases = [
    ["name:", probes, "loaded"],
    ['tools: "*"', probes, "loaded"],
    ["tools: Read, Grep, WebSearch", "read_files grep", "loaded"],
    ["tools: [bash, edit_file]", "edit_file run_command job", "loaded"],
    ["tools:\n  - MultiEdit\n  - mcp__a", "edit_file mcp__a__x mcp_call", "loaded"],
    ["allowed-tools: Grep Bash(git add:*) Bash (ls, Edit)", "grep run_command job", "loaded"],
    ["disallowedTools: Write, Edit, Bash(rm:*), mcp__a__x", "read_files grep mcp__ab__x mcp_call", "loaded"],
    ["tools: []", "", "loaded"],
    ["tools:", "", "warning"],
    ["tools: Raed", "", "warning"],
    ["tools: Grep, Bash(git add, Edit", "grep", "loaded"],
    ["tools: Read, catalog:search, <tool-1>, all except: Bash", "read_files", "loaded"],
    ["tools: Bash(*)", "run_command job", "loaded"],
    ["tools:\n  bash: false", "read_files grep edit_file remove_path mcp__a__x mcp__ab__x mcp_call", "loaded"],
    ['tools: {"*": false, grep: true, a_*: true}', "grep mcp__a__x mcp_call", "loaded"],
    ["permission:\n  edit: deny\n  bash: deny", "read_files grep mcp__a__x mcp__ab__x mcp_call", "loaded"],
    ["disallowedTools: {bash: true}", "", "warning"],
  ];
  const fileOf = (index) => `project/.claude/agents/p${index}.md`;
  const { load, seen } = setUp(Object.fromEntries(cases.map(([fields], index) => [fileOf(index), md(fields)])));
  const profiles = load(loadProfiles);
  for (const [index, [fields, ...expected]] of cases.entries()) {
    const profile = profiles.find(({ name }) => name === `p${index}`);
    const allowed = probes.split(" ").filter((tool) => allowsTool(profile, tool));
    assert.deepEqual([allowed.join(" "), seen[fileOf(index)].split(":")[0]], expected, fields);
  }
});
