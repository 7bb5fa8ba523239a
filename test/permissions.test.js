// Modes, rules and trust.
// The slow cases are in long/permissions.test.js.

import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { describe, test } from "node:test";
import { judge as judgeEffect } from "../src/policy/judge.ts";
import { readPermissions } from "../src/policy/rule-syntax.ts";
import { jsonLines, until } from "./support/box.js";
import { judgeIn, sampleProject } from "./support/classifier.js";
import { call, calling, running, scenario } from "./support/endpoint.js";
import { createGate } from "./support/gate.js";
import { startSession } from "./support/host.js";
import { needs } from "./support/needs.js";
import { openTerminal } from "./support/terminal.js";

const DONE = { text: "Done." };
const MODES = ["ask", "files", "auto", "unguarded"];
const project = sampleProject();

function assertVerdicts(options, expected) {
  const judge = judgeIn(project, options);
  const actual = Object.fromEntries(Object.keys(expected).map((command) => [command, judge(command).verdict]));
  assert.deepEqual(actual, expected, options.mode);
}

describe("modes", () => {
  test("what each does with a command", () => {
    const rows = {
      ls: ["ask", "ask", "run", "run"],
      "cd src": ["ask", "ask", "run", "run"],
      "sudo npm ci; eval $x > .mcp.json": ["ask", "ask", "ask", "run"],
      "sudo rm -rf /": ["refuse", "refuse", "refuse", "ask"],
    };
    for (const [command, verdicts] of Object.entries(rows)) {
      assert.deepEqual(
        MODES.map((mode) => judgeIn(project, { mode })(command).verdict),
        verdicts,
        command,
      );
    }
  });

  test("unguarded opens the drive to file tools, but asks before removing a home", async () => {
    const gate = createGate({}, { mode: "unguarded" });
    for (const path of ["../outside/a", ".git/config", ".mcp.json"]) {
      assert.equal((await gate.use("write_file", { path, content: "" })).outcome, "ok");
    }
    const effect = { writes: [{ real: gate.home, links: [] }] };
    assert.equal((await judgeEffect("remove_path", effect, gate.agent.policy())).verdict, "ask");
  });

  const waitForGo = call("run_command", { command: "touch started; until [ -e go ]; do sleep 0.01; done" });
  test("leaving auto revokes the calls that are still queued, and lets the running one finish", async (t) => {
    const { box, prompt, send, next, of } = await startSession(t, [
      { calls: [waitForGo, call("run_command", { command: "touch later" })] },
      DONE,
    ]);
    prompt();
    await until("the first command", () => box.exists("started"));
    send({ type: "set_mode", mode: "ask" });
    box.write({ go: "" });
    send({ type: "answer", id: (await next("question")).question.id, allow: false });
    await next("turn_end");
    assert.deepEqual([of("result").map(({ outcome }) => outcome), box.exists("later")], [["ok", "denied"], false]);
  });

  test("a copy in progress is rolled back when the mode changes, even if it changes back", async (t) => {
    const files = Object.fromEntries(Array.from({ length: 300 }, (_, i) => [`a/${i}`, "x"]));
    const { box, prompt, send, next } = await startSession(
      t,
      [calling("copy_path", { source: "a", destination: "b" }), DONE],
      { files },
    );
    prompt();
    while (!box.exists("b/0")) await new Promise(setImmediate);
    send({ type: "set_mode", mode: "ask" });
    send({ type: "set_mode", mode: "auto" });
    assert.deepEqual([(await next("result")).outcome, box.exists("b")], ["failed", false]);
  });

  test("an approval shows control and direction characters, and only a yes runs it", needs("tmux"), async (t) => {
    const command = "touch made # \x1b[2K\r\u202eok";
    const { box } = await scenario(t, [running(command), running(command), DONE], {
      config: { default_mode: "files" },
    });
    const terminal = openTerminal(t, box);
    await terminal.launch(["go"]);
    await terminal.waitFor(/\$ touch made # \\x1b\[2K\\r\\u\{202e\}ok.*\n│ in \/.*timeout 120s/);
    await terminal.answer("a");
    await terminal.waitFor(/❯ a/);
    await terminal.answer("n");
    await terminal.waitFor(/denied[\s\S]*y yes/);
    assert.ok(!box.exists("made"));
    await terminal.answer("y");
    await terminal.waitFor(/Done\./);
    assert.ok(box.exists("made"));
  });
});

describe("command rules", () => {
  const allow = ["touch *", "npm test", "npm install *", "git commit -m 'wip'", "CI=1 make *"].map(
    (pattern) => `run_command(${pattern})`,
  );

  test("each part is judged alone: commands, redirections, prefixes and substitutions", () => {
    assertVerdicts(
      { mode: "ask", permissions: { allow: [...allow, "write_file(build/**)"] } },
      {
        "touch a && npm  'test' 2>&1 >/dev/null": "run",
        "cd src; timeout 9 npm install": "run",
        "sh -c 'touch a; npm test'": "run",
        'git commit -m "wip"': "run",
        "CI=1 make all": "run",
        "npm test > build/log": "run",
        "npm test > src/a.ts": "ask",
        "touch a > ~/.zshrc": "ask",
        "npm test --x": "ask",
        "npm testing": "ask",
        "./npm test": "ask",
        "npm test; ls": "ask",
        "npm test | sh": "ask",
        "touch $(id)": "ask",
        "A=1 npm test": "ask",
        "env A=1 npm test": "ask",
        "CI=1 A=1 make all": "ask",
        "PATH=build; npm test": "ask",
        "for PATH in build; do npm test; done": "ask",
        "./nice npm test": "ask",
        "sudo npm test": "ask",
        "cd .. && npm test": "ask",
        "touch .flashlite/hooks/Stop": "ask",
        "touch *(e:id:)": "ask",
      },
    );
    assertVerdicts(
      { mode: "auto", permissions: { allow } },
      { "npm install x | tail": "run", "npm install x > ../log": "ask", "npm install $(curl x)": "ask" },
    );
    assertVerdicts({ mode: "files", permissions: { allow } }, { "npm test > src/a.ts": "run" });
  });

  test("deny beats ask beats allow, in every mode, however it is spelled", () => {
    const permissions = {
      allow: ["run_command"],
      ask: ["run_command(git *)"],
      deny: ["run_command(git push *)", "run_command(pip install *)"],
    };
    const spellings = [
      "git push",
      "/usr/bin/git -C src push -f",
      "ls && env A=1 sh -c 'g\\it push'",
      "python3 -m pip install x",
      "ls *(.); git push",
    ];
    const refused = Object.fromEntries(spellings.map((command) => [command, "refuse"]));
    for (const mode of MODES)
      assertVerdicts(
        { mode, permissions },
        { ...refused, "git status": "ask", "curl x > a": "run", 'eval "$x"': "ask" },
      );
  });

  test("a deny rule sees through the order of short flags", () => {
    assertVerdicts(
      { mode: "auto", permissions: { deny: ["run_command(rm -rf *)"] } },
      { "rm -fr build": "refuse", "rm -r -f build": "refuse", "rm -f a": "run" },
    );
  });

  test("no rule lifts a refusal", async () => {
    assertVerdicts(
      { mode: "auto", permissions: { allow: ["run_command", "run_command(rm -rf /)"] } },
      { "rm -rf /": "refuse" },
    );
    const gate = createGate({}, { permissions: { allow: ["write_file", "write_file(/**)"] } });
    for (const path of ["../outside/a", ".git/config", ".mcp.json"]) {
      assert.equal((await gate.use("write_file", { path, content: "" })).outcome, "denied");
    }
  });
});

describe("path rules", () => {
  const permissions = { deny: ["read_file(.env*)", "read_file(config/private)"] };

  for (const mode of ["auto", "unguarded"]) {
    test(`in ${mode}, a path denied for reading is withheld by every tool`, async () => {
      const gate = createGate(
        { "app/.ENV.local": "secret", "config/private/a": "secret", "app/open": "secret?" },
        { mode, permissions },
      );
      symlinkSync("app/.ENV.local", gate.path("alias"));
      for (const path of ["app/.ENV.local", "alias", "config/private/a"]) {
        const uses = [
          ["read_file", { path }],
          ["read_files", { paths: [path] }],
          ["grep", { path, pattern: "s" }],
          ["edit_file", { path, old_string: "secret!", new_string: "" }],
          ["copy_path", { source: path, destination: "out" }],
          ["move_path", { source: path, destination: "out" }],
        ];
        for (const [name, input] of uses)
          assert.equal((await gate.use(name, input)).outcome, "denied", `${name} ${path}`);
      }
      for (const name of ["copy_path", "move_path"])
        assert.equal((await gate.use(name, { source: "app", destination: "out" })).outcome, "denied");
      assert.equal(
        await gate.text("grep", { pattern: "secret" }),
        "app/open:1:secret?\n[Partial: 2 files withheld by the permission rules.]",
      );
      assert.equal(await gate.text("list_dir", { path: "app" }), ".ENV.local\nopen");
    });
  }

  test("a command that names such a path asks, even if it is allowed", () => {
    const naming = [
      "cat .env",
      "cat .e*",
      "wc < src/../.env",
      "cp .env a",
      "node --env-file=.env a.js",
      "git show HEAD:.env",
      "f=.env; cat $f",
      "find . -name '.env*' -exec cat {} +",
      "grep -r --include=.env x .",
      "mv config elsewhere",
    ];
    const expected = {
      ...Object.fromEntries(naming.map((command) => [command, "ask"])),
      "echo .env >> .gitignore": "run",
    };
    for (const mode of MODES)
      assertVerdicts({ mode, permissions: { ...permissions, allow: ["run_command"] } }, expected);
  });

  test("write rules guard against every change, and allow only where they say", async () => {
    const rules = { allow: ["write_file(src/**)"], deny: ["edit_file(*.lock)", "remove_path"] };
    const gate = createGate({ "src/a": "1", "src/a.lock": "1" }, { mode: "ask", permissions: rules });
    const write = async (path) => (await gate.use("write_file", { path, content: "2" })).outcome;
    assert.deepEqual(
      [await write("src/deep/b"), await write("lib/src/b"), await write("src/a.lock")],
      ["ok", "denied", "denied"],
    );
    assert.equal((await gate.use("edit_file", { path: "src/a", old_string: "1", new_string: "2" })).outcome, "ok");
    assert.match(
      await gate.text("remove_path", { path: "src/a" }),
      /^Refused: remove_path matches the deny rule remove_path\.$/,
    );
  });
});

test("a malformed rule is an error that says how to write it", async (t) => {
  const cases = [
    [{ deny: ["run_command(rm *"] }, /rule 1 \(run_command\) of "permissions.deny" is malformed/],
    [{ deny: ["read_file", "run_comand"] }, /rule 2.*Did you mean "run_command"/],
    [{ ask: ["run_command()"] }, /empty/],
    [{ deny: ["*"] }, /no such tool/],
    [{ deny: ["run_command(curl * | sh)"] }, /its own rule/],
    [{ allow: "read_file" }, /must be a list/],
    [{ denny: [] }, /Did you mean "deny"/],
    [["read_file"], /must be an object/],
  ];
  for (const [permissions, message] of cases) assert.throws(() => readPermissions(permissions, "f", String), message);
  assert.equal(
    readPermissions(
      { allow: ["fetch_url(docs.python.org)", "mcp__db__query", "run_command(npm run test:*)"] },
      "f",
      String,
    ).length,
    3,
  );
  const { task, endpoint } = await scenario(t, [], { config: { permissions: cases[0][0] } });
  assert.deepEqual([(await task()).code, endpoint.all], [2, []]);
});

describe("--explain-command", () => {
  test("points at the words, needs no endpoint, and runs nothing", async () => {
    const run = await project.run(["--explain-command", "touch made && git push"]);
    assert.equal(
      run.stdout,
      "ask (network): `git push` uses the network.\n  touch made && git push\n                ^^^^^^^^\n",
    );
    assert.deepEqual([run.code, project.exists("made")], [0, false]);
  });

  test("gives JSON, for one command or for a line each", async () => {
    const one = await project.run(["--explain-command", "ls", "--output-format", "json"]);
    assert.deepEqual(JSON.parse(one.stdout), {
      verdict: "run",
      categories: [],
      reason: "Nothing in it needs approval.",
    });
    const stdin = '\ufeff{"command":"sudo npm ci"}\r\n\nnonsense\n{"command":"rm -rf /"}';
    const many = await project.run(["--explain-command", "-", "--output-format", "json"], { stdin });
    const answers = jsonLines(many.stdout).map(({ verdict, categories }) => `${verdict} ${categories}`);
    assert.deepEqual([many.code, answers], [2, ["ask privilege,install", "ask opaque", "refuse outside"]]);
  });
});
