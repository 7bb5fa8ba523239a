import assert from "node:assert/strict";
import { UsageError } from "../../src/base/errors.ts";
import { isObject, parseJson } from "../../src/base/json.ts";
import { loadCommands } from "../../src/extensions/commands.ts";
import { parseResponse } from "../../src/extensions/hook-runner.ts";
import { importsOf } from "../../src/extensions/instructions.ts";
import { sourcesOf } from "../../src/extensions/layouts.ts";
import { readPluginHooks } from "../../src/extensions/plugins/hooks.ts";
import { readManifest } from "../../src/extensions/plugins/manifest.ts";
import { pluginServers } from "../../src/extensions/plugins/servers.ts";
import { loadProfiles } from "../../src/extensions/profiles.ts";
import { ruleFilesOf } from "../../src/extensions/rule-files.ts";
import { loadSkills } from "../../src/extensions/skills.ts";
import { expandTemplate, expandWithCommands, splitBody } from "../../src/extensions/template.ts";
import { loadServers } from "../../src/mcp/config.ts";
import { fromClaudeRules, fromOpencodeRules, opencodePermissions } from "../../src/policy/foreign-rules.ts";
import { createBox } from "../support/box.js";
import { anyText, reshape, words } from "./inputs.js";

const box = createBox({ "commands/a.md": "A", "skills/b/SKILL.md": "B", "hooks.json": "{}" });

/** Calls `read`, which may refuse its input only with a `UsageError`. */
function unlessRefused(read) {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
  }
}

const ENTRY = {
  version: "1",
  commands: ["./commands/a.md"],
  skills: "./skills/b",
  hooks: [
    "hooks.json",
    { PreToolUse: [{ matcher: "Bash|Edit", hooks: [{ command: "a", args: ["b"], if: "Bash(c *)" }] }] },
  ],
  mcpServers: { db: { command: `\${CLAUDE_PLUGIN_ROOT}/a`, env: { A: `\${user_config.a}` } } },
  userConfig: { a: { default: "b" } },
};

function readPlugin(text) {
  const entry = parseJson(text);
  const manifest = isObject(entry) && unlessRefused(() => readManifest(box.project, entry));
  if (!manifest) return;
  const paths = Object.values(manifest.parts).flat();
  for (const path of paths.filter((each) => !isObject(each)))
    assert.ok(!/^(\/|\.\.(\/|$))/.test(path) && box.exists(path));
  const installed = { ...manifest, name: "a", root: box.project, home: box.top };
  const { hooks, grants } = readPluginHooks(installed, box.location, () => false);
  assert.equal(hooks.length, grants.length, "a hook is missing from the question about trust");
  for (const { command } of hooks) command.inputsFor({ tool_name: "run_command", tool_input: { command: "c d" } });
  loadServers([{ file: "a", isProject: false, definitions: pluginServers(installed, box.project) }], {});
}

/** A plugin's manifest, with its hooks and servers. */
export const plugin = {
  pieces: words('../ / ./ . null [] {} "" 1 \\u0000 "__proto__": "hooks": "strict":false, ( * ${'),
  sample: (random) => JSON.stringify(reshape(ENTRY, random)),
  read: readPlugin,
  check: readPlugin,
};

const BODY_PIECES = [...words("$1 $0 \\ $ARGUMENTS $ARGUMENTS[1] ${A} ` ``` ```! !` ' \" echo @a"), " ", "\n"];

/** The body of a command. */
export const commandBody = {
  pieces: BODY_PIECES,
  sample: ({ some }) => some([...BODY_PIECES, " !`echo $1` "], 12).join(""),
  read: (body) => [splitBody(body), expandTemplate({ body, firstNumber: 1 }, "a b")],
  check(body) {
    const template = { body, firstNumber: 1 };
    assert.ok(expandTemplate(template, "one Q_two").includes("Q_two"), "an argument was lost");
    const parts = unlessRefused(() => expandWithCommands(template, "x !`touch b`"));
    if (parts) assert.equal(parts.length, splitBody(body).length + 1, "an argument became a command");
  },
};

const PERMISSIONS = {
  deny: ["Bash(git push:*)", "Read(./.env)", "WebFetch(domain:a.example)"],
  ask: ["Edit(//etc/**)", "mcp__a__b"],
  bash: { "*": "ask", "rm *": "deny" },
  edit: "deny",
};

function readRules(text) {
  const given = parseJson(text);
  if (!isObject(given)) return;
  const { deny, ask } = given;
  const { rules } = fromClaudeRules({ deny, ask });
  assert.ok(rules.every(({ action }) => action !== "allow"));
  fromOpencodeRules(opencodePermissions(given));
}

/** The permission rules of Claude Code and of opencode. */
export const foreignRules = {
  pieces: words('( ) * ** : / // ~ | && null [] {} "" "__proto__": Bash Read'),
  sample: (random) => JSON.stringify(reshape(PERMISSIONS, random)),
  read: readRules,
  check: readRules,
};

/** Makes a function that saves a text as one file of a project, and gives `load` that project. */
function loading(file, load) {
  const own = createBox({ "a.md": "A" });
  return (text) => {
    own.write({ [file]: text });
    return load(own.location);
  };
}

const unheard = () => {};
const ruleFilesIn = (project) =>
  sourcesOf(project, "rules", "config").flatMap((source) => ruleFilesOf(source, project, unheard));

const readProfile = loading(".claude/agents/mine.md", (project) =>
  loadProfiles(project, unheard).find(({ path }) => path),
);
const TOOL_PIECES = [" ", "\n", ...words("Read Bash Bash(git*) mcp__a__b Agent(a,b) * , ( ) [ ] - : {a:true}")];

/** A profile's lists of tools. */
export const profile = {
  pieces: TOOL_PIECES,
  sample: ({ some }) =>
    `---\ntools: ${some(TOOL_PIECES, 5).join("")}\ndisallowedTools: ${some(TOOL_PIECES, 2).join("")}\n---\nA`,
  read: readProfile,
  check: (text) => assert.ok((readProfile(text)?.rules ?? []).every(({ action }) => action !== "allow")),
};

const GLOB_PIECES = [" ", ...words("src/ **/ *.ts {a,b} { } [ ] , ! ./ ' \" \\")];
const readRuleFile = loading(".cursor/rules/a.mdc", (project) =>
  ruleFilesIn(project).map(({ globs }) => [globs?.matches(`${project.root}/src/a.ts`), globs?.matches("/src/a.ts")]),
);

/** The globs of a rule file. */
export const ruleFile = {
  pieces: GLOB_PIECES,
  sample: ({ some }) => `---\nglobs: ${some(GLOB_PIECES, 8).join("")}\n---\nA`,
  read: readRuleFile,
  check: (text) => assert.ok(readRuleFile(text).every(([, isForOutside]) => !isForOutside)),
};

const OPENCODE = {
  agent: { a: { prompt: "{file:a.md}", mode: "all", tools: { bash: false }, permission: { edit: "deny" } } },
  command: { b: { template: "$1 {file:./a.md}", description: "B" } },
  instructions: ["*.md", "{a,b}.md"],
  skills: { paths: ["skills"] },
};
const readOpencode = loading("opencode.json", (project) => ({
  definitions: [loadProfiles, loadCommands, loadSkills].flatMap((load) =>
    load(project, unheard, { mayInclude: () => true }),
  ),
  files: ruleFilesIn(project),
}));

/** The agents, commands, skills and instructions of a project's opencode.json. */
export const opencodeConfig = {
  pieces: words('{file: } {a,b} {1..9} * *a +(a|aa) [ a.md null [] {} "" \\u0000 "__proto__":'),
  sample: (random) => JSON.stringify(random.below(2) ? OPENCODE : reshape(OPENCODE, random)),
  read: readOpencode,
  check(text) {
    const { definitions, files } = readOpencode(text);
    assert.ok(definitions.every(({ name, description }) => name && typeof description === "string"));
    assert.ok(
      files.every(({ boundary }) => boundary),
      "a project's file could lead outside it",
    );
  },
};

const IMPORT_PIECES = [" ", "\n", ...words("@hooks.json @ ` ``` ~~~ ( * \\ a")];
// Only so much of an instruction file is read.
const readImports = (text) => importsOf(text.slice(0, 16 * 1024), box.project, box.env);

/** The `@path` imports of an instruction file. */
export const imports = {
  pieces: IMPORT_PIECES,
  sample: ({ some }) => some(IMPORT_PIECES, 12).join(""),
  read: readImports,
  check: (text) => assert.equal(new Set(readImports(text)).size, readImports(text).length),
  roundTrip(random) {
    const text = anyText(random);
    assert.deepEqual(readImports(`${text} @hooks.json.`), [box.path("hooks.json")]);
    assert.deepEqual(readImports(`${text}\n\`\`\`\n@hooks.json\n\`\`\``), []);
  },
};

const ANSWER = {
  decision: "block",
  reason: "No.",
  hookSpecificOutput: { permissionDecision: "ask", additionalContext: "A" },
};
const readAnswer = (stdout, code = 0) => parseResponse("PreToolUse", { code, stdout, stderr: "" });

/** What a hook prints. */
export const hookAnswer = {
  pieces: ["\n{", ...words('{ } " , null "deny" "continue":false, "systemMessage":')],
  sample: (random) => JSON.stringify(reshape(ANSWER, random)),
  read: readAnswer,
  check(text) {
    assert.ok(Object.values(readAnswer(text)).every((said) => Buffer.byteLength(said) < 9000));
    assert.ok(readAnswer(text, 2).block, "what a hook prints took back its exit code of 2");
  },
  roundTrip: (random) => assert.equal(readAnswer(`log ${anyText(random)}\n${JSON.stringify(ANSWER)}`).block, "No."),
};
