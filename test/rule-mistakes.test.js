// A deny or ask rule is applied as it was plainly meant, or stops flash with its line. An allow rule only warns.

import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { describe, test } from "node:test";
import { loadConfig } from "../src/config/load.ts";
import { judge } from "../src/policy/judge.ts";
import { loadProjectConfig } from "../src/policy/project.ts";
import { readRules } from "../src/policy/rule-file.ts";
import { readPermissions } from "../src/policy/rule-syntax.ts";
import { createBox, writeFiles } from "./support/box.js";
import { judgeIn } from "./support/classifier.js";
import { openBox } from "./support/host.js";
import { stdioServer } from "./support/mcp-server.js";
import { seeded } from "./support/random.js";

const box = createBox();

function asUserConfig(text, env = {}) {
  box.configure(text);
  const { permissions, warnings } = loadConfig(env, box.configFile);
  const found = permissions ? readRules(permissions.document, permissions.value, String) : { rules: [], warnings: [] };
  return { rules: found.rules, warnings: [...warnings, ...found.warnings] };
}

const project = createBox();
function asProjectConfig(text) {
  project.write({ ".flashlite/config.json": text });
  return loadProjectConfig(project.project, String);
}

for (const [name, read] of Object.entries({ "the user's config": asUserConfig, "a project's": asProjectConfig })) {
  describe(name, () => {
    test("stops at the line of a guard that would not apply", () => {
      const cases = [
        ['{"permissions": {\n"deny": ["grep"],\n"deny": ["job"]}}', /"deny" is set again on line 3/],
        ['{"permissions": {\r\n"ask": ["grep"],\r\n"\\u0061sk": []}}', /"ask" is set again on line 3/],
        ['{\n"permissions": {"deny": ["grep"]},\n"permissions": null}', /"permissions" is set again on line 3/],
        ['{"permissions": {\n"deny": ["grep"],\n"deny": [], "ask": ["grep"]}}', /set again/],
        ['{\n"permission": {"deny": ["grep"]}}', /should be "permissions"/],
        ['{\n"Permisions": {"dney": ["grep"]}}', /should be "permissions"/],
        ['{\n"permission": {"bash": {"git push *": "deny"}}}', /should be "permissions"/],
        ['{\n"permission": {"edit": "ask"}}', /should be "permissions"/],
        ['{\n"deny": ["grep"]}', /"deny" would not apply there/],
        ['{"permissions": {"allow": []},\n"ask": "grep"}', /"ask" would not apply there/],
        ['{\n"permissions.deny": ["grep"]}', /would not apply/],
        ['{\n"perms": {"deny": ["grep"]}}', /"perms.deny" would not apply/],
        ['{\n"disallowedTools": ["Bash"]}', /would not apply/],
        ['{\n"rules": ["read_file(.env)"]}', /would not apply/],
        ['{"tools": {\n"bash": false}}', /would not apply/],
        ['{"providers": {"a": {"permissions": {\n"deny": ["grep"]}}}}', /"providers.a.permissions.deny"/],
        ['{"extra_body": {"permissions": {\n"deny": ["grep"]}}}', /would not apply/],
        ['{"permissions": {\n"Deny": ["grep"]}}', /Did you mean "deny"/],
        ['{\n"permissions": ["grep"]}', /must be an object/],
        ['{"permissions": {\n"deny": {"grep": true}}}', /must be a list/],
        ['{"permissions": {"deny": ["grep",\n"reed_file(.env)"]}}', /rule 2 .*no such tool/],
        ['{"permissions": {"deny": [\n["grep"]]}}', /rule 1 .*malformed/],
        ['{"permissions": {"deny": [\n"read_file({env:UNSET}/key)"]}}', /not filled in/],
      ];
      for (const [text, message] of cases) {
        assert.throws(() => read(text), /config\.json, line 2: /, text);
        assert.throws(() => read(text), message, text);
      }
    });

    test("goes on where no guard is lost", () => {
      const cases = [
        ['{"model": "a",\n"model": "b"}', 0, /line 1: "model" is set again on line 2/],
        ['{"permissions": {"deny": [], "deny": ["grep"]}}', 1, /set again/],
        ['{"permissions": {"deny": ["job"], "deny": ["grep", "job"]}}', 2, /set again/],
        ['{"permissions": {"allow": ["job"], "allow": ["grep"]}}', 1, /set again/],
        ['{"permissions": {"deny": "grep", "ask": null}}', 1, /^$/],
        ['{"deny": [], "task": "a", "mode": "ask", "allowedTools": ["Bash(ls)"], "//": ["grep(a)"]}', 0, /ignored/],
        [
          '{"providers": {"ask": {"model": "Big(high)"}}, "command_env": {"ASK": "1"}, "extra_body": {"deny": ["a"]}}',
          0,
          /^/,
        ],
        ['{"permissions": {"allow": [\n"Bash(ls)"]}}', 0, /line 2: rule 1 .* is ignored.*"run_command"/],
        ['{"permissions": {"allow": [\n"run_command(ls:*)"]}}', 1, /line 2: rule 1 .* may never match/],
      ];
      for (const [text, count, warning] of cases) {
        const { rules, warnings } = read(text);
        assert.equal(rules.length, count, text);
        assert.match(warnings.join("\n"), warning, text);
      }
    });
  });
}

test("the user's config may misspell permissions that only allow, and a rule may use a variable", () => {
  assert.match(
    asUserConfig('{"permission": {"allow": ["run_command(ls)"]}}').warnings[0],
    /Did you mean "permissions"/,
  );
  const patterns = (env) =>
    asUserConfig('{"permissions": {"allow": ["write_file({env:OUT}/**)"]}}', env).rules.map(({ pattern }) => pattern);
  assert.deepEqual([patterns({ OUT: "build" }), patterns({})], [["build/**"], ["{env:OUT}/**"]]);
});

test("a project's config that is not read is named", () => {
  const other = createBox({ ".flashlite/settings.json": "{}" });
  symlinkSync("gone", other.path(".flashlite/config.json"));
  assert.match(
    loadProjectConfig(other.project, String).warnings.sort().join("\n"),
    /link to nothing.*\n.*settings.json is not read/,
  );
});

describe("a deny rule whose meaning is plain", () => {
  const verdictOn = async (rule, tool, effect) =>
    (await judge(tool, effect, judgeIn(box, { mode: "unguarded", permissions: { deny: [rule] } }).policy)).verdict;
  const reading = (path) => ({ reads: [{ real: path.startsWith("/") ? path : box.path(path), links: [] }] });

  test("holds for a path", async () => {
    const cases = {
      ".env": [
        "Read(./.env)",
        "readFile(.env)",
        'read_file(".env")',
        "read_file(“.env”)",
        "read_file(path=.env)",
        "read_file(.env:*)",
        "read_file(*.pem, .env)",
        "read_file(*.pem .env)",
        "read_file({a, .env})",
        "read_file(.)",
        "read_file(./**)",
        "read_file(/)",
        "read_file(.\\.env)",
        "Read",
      ],
      "a/b/c.pem": [
        "read_file(a\\b)",
        "read_file(a\\b\\*)",
        "read_file(a//b)",
        "read_file(a/./b/)",
        "read_file(x/../a)",
        "read_file(*.{pem})",
        "read_file(a/**.pem)",
        `read_file(file://${box.project}/a)`,
      ],
      [`${box.home}/.ssh/id`]: [
        "read_file($HOME/.ssh)",
        "read_file(${HOME}/.ssh/**)",
        "read_file(%USERPROFILE%\\.ssh)",
      ],
      "My Notes, old/a (1).txt": ["read_file(My Notes, old)", "read_file(a (1).txt)"],
      "app/(admin)/$id.tsx": ["read_file(app/(admin))", "read_file((admin))", "read_file($id.tsx)"],
    };
    for (const [path, rules] of Object.entries(cases)) {
      for (const rule of rules) assert.equal(await verdictOn(rule, "read_file", reading(path)), "refuse", rule);
    }
    for (const rule of [
      "read_file(My Notes, old)",
      "read_file(*,v)",
      "read_file(*:*)",
      "read_file(a\\b)",
      "Read(./.env)",
      "read_file(x/../a)",
    ])
      assert.equal(await verdictOn(rule, "read_file", reading("old/a")), "run", rule);
  });

  test("holds for a command", () => {
    const cases = {
      "git push origin": [
        "Bash(git push:*)",
        "bash(git push *)",
        "run_command(git push:*)",
        "run_command(git push.*)",
        "run_command(git {pull,push} *)",
        "run_command(rm *, git push *)",
        "run_command(command: git push *)",
      ],
      "npm run deploy now": ["Bash(npm run deploy:*)"],
      "git push --force": ["run_command(git push –force)"],
      "cat ~/.ssh/id": ["run_command(cat ~/.ssh/*)", "run_command(cat $HOME/*)"],
      "echo $TOKEN": ["run_command(echo $TOKEN)"],
      "A=1 STAGE=live make ship": ["run_command(STAGE=live make *)"],
      "/usr/bin/python3 a.py": ["run_command(python3 *)"],
    };
    for (const [command, rules] of Object.entries(cases)) {
      for (const rule of rules) {
        const judgeText = judgeIn(box, { permissions: { deny: [rule] } });
        assert.deepEqual([judgeText(command).verdict, judgeText("git status; make").verdict], ["refuse", "run"], rule);
      }
    }
  });

  test("holds for a URL and an MCP tool", async () => {
    const urls = {
      "https://a.test/x": [
        "WebFetch(domain:a.test)",
        "fetch_url(a.test:443)",
        "fetch_url(HTTPS://A.test/)",
        "fetch_url(*://a.test/*)",
        "fetch_url(.a.test)",
        "fetch_url(a.test.)",
        "fetch_url(b.test, a.test)",
        "fetch_url(a.test/x#top)",
      ],
      "https://bücher.test/%61/ü?q": ["fetch_url(bücher.test)", "fetch_url(*.test/a/ü)"],
    };
    for (const [url, rules] of Object.entries(urls)) {
      for (const rule of rules) {
        const verdicts = [
          await verdictOn(rule, "fetch_url", { url }),
          await verdictOn(rule, "fetch_url", { url: "https://c.test/" }),
        ];
        assert.deepEqual(verdicts, ["refuse", "run"], rule);
      }
    }
    for (const rule of ["mcp__My-DB", "mcp__my_db__", "mcp__my-db_drop", "MCP__my-db__*"]) {
      const verdicts = [await verdictOn(rule, "mcp__my-db__drop", {}), await verdictOn(rule, "mcp__my-db2__drop", {})];
      assert.deepEqual(verdicts, ["refuse", "run"], rule);
    }
  });
});

test("a pattern that can never match stops a deny rule, and only warns in an allow rule", () => {
  const rules = String.raw`read_file(!.env.example) ¦ read_file(^\.env$) ¦ read_file(.*\.pem) ¦ read_file(.env|.npmrc)
    read_file(*.@(a,b)) ¦ read_file(*.{pem,key) ¦ read_file([a) ¦ read_file(.env)) ¦ read_file({a,{b,c}})
    read_file(.env), read_file(*.pem) ¦ read_file($PROJECT/.env) ¦ read_file(~bob/.ssh) ¦ read_file(C:\keys)
    read_file(../**) ¦ read_file(.env # keys) ¦ read_file(https://a.test) ¦ run_command(^git push) ¦ run_command(a && b) ¦ run_command($ rm *)
    run_command(rm *), run_command(mv *) ¦ run_command(git\s+push) ¦ run_command(for *) ¦ fetch_url(/admin/*)
    fetch_url(a b) ¦ fetch_url(me@a.test) ¦ Task(explore) ¦ NotebookEdit`.split(/ ¦ |\n\s*/);
  for (const rule of rules) {
    assert.throws(() => readPermissions({ deny: [rule] }, "f", String), /is malformed\. .*\.$/, rule);
    const warnings = [];
    readPermissions({ allow: [rule] }, "f", String, { warn: (text) => warnings.push(text) });
    assert.equal(warnings.length, 1, rule);
  }
});

test("a rule stands for few patterns, and a file gets few warnings", () => {
  const list = Array.from({ length: 100 }, (_, i) => `.a${i}`);
  assert.throws(() => readPermissions({ deny: [`read_file(${list})`] }, "a", String), /a rule of its own/);
  assert.throws(() => readPermissions({ ask: Array(5001).fill("grep") }, "a", String), /has over 5000 rules/);
  const box = createBox({ ".flashlite/config.json": JSON.stringify(Object.fromEntries(list.map((key) => [key, 1]))) });
  assert.equal(loadProjectConfig(box.project, String).warnings.length, 20);
});

test("an allow rule is never taken to mean more than it says", () => {
  const allow = ["Bash(touch *)", "run_command(touch:*)", "run_command({touch,rm} *)", "run_command(a *, touch *)"];
  assert.equal(judgeIn(box, { mode: "ask", permissions: { allow } })("touch a").verdict, "ask");
});

test("any deny rule is either refused or kept as written", () => {
  const { pick, some } = seeded(31);
  const pieces = [..."*?.,:;/\\{}[]()'\" !^$~#|aü", "**", "..", "https://", "$HOME", "path="];
  for (let round = 0; round < 3000; round++) {
    const pattern = `${some(pieces, 7).join("")}${pick(pieces)}`;
    const deny = [`${pick(["read_file", "run_command", "fetch_url"])}(${pattern})`];
    try {
      assert.equal(readPermissions({ deny }, "f", String)[0].pattern, pattern.trim());
    } catch (error) {
      assert.match(error.message, /^f: rule 1 .* is malformed/, deny[0]);
    }
  }
});

test("the real command stops with the line, and warns of an allow rule", async () => {
  box.configure('{\n"permissions": {"deny": ["grep"]},\n"permissions": {}\n}');
  const stopped = await box.run(["--explain-command", "ls"]);
  assert.equal(stopped.code, 2);
  assert.match(stopped.stderr, /config\.json, line 2: "permissions" is set again on line 3, so the rules/);
  box.configure({ permissions: { allow: ["Bash(ls)"] } });
  const warned = await box.run(["--explain-command", "ls"]);
  assert.deepEqual([warned.code, warned.stderr.match(/is ignored/g)?.length], [0, 1]);
});

test("a guard for an MCP tool that its server lacks is named", async () => {
  const other = createBox();
  other.configure({ permissions: { deny: ["mcp__shop__ecco", "mcp__shoq", "mcp__shop__image", "mcp__elsewhere"] } });
  writeFiles(other.home, { ".config/flashlite/mcp.json": JSON.stringify({ mcpServers: { shop: stdioServer() } }) });
  const { stdout } = await other.run(["--check"]);
  assert.deepEqual(stdout.match(/The deny rule.*/g), [
    'The deny rule mcp__shop__ecco covers no tool of the MCP server shop. Did you mean "mcp__shop__echo"?',
    'The deny rule mcp__shoq covers no tool of the MCP server shop. Did you mean "mcp__shop"?',
  ]);
});

test("--explain-command counts --allow and --deny", async (t) => {
  const overrides = { allow: ["run_command(git push *)"], deny: ["run_command(ls *)"] };
  const explain = await (await openBox(t, createBox(), { overrides })).project.commandExplainer();
  assert.deepEqual([(await explain("git push")).verdict, (await explain("ls")).verdict], ["run", "refuse"]);
});
