// The slow cases of ../launcher.test.js.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { describe, test } from "node:test";
import { findProgram } from "../../src/base/programs.ts";
import { createBox, ROOT } from "../support/box.js";
import { running, scenario } from "../support/endpoint.js";
import { needs } from "../support/needs.js";
import { openTerminal, quote } from "../support/terminal.js";

const VERSION = /^flash \d+\.\d+\.\d+\n$/;
const NEW_NODE = `exec ${quote(process.execPath)} "$@"`;
// The launcher would find a Node there whatever the test's HOME and PATH are.
const SYSTEM_NODES = ["/usr/local/opt/node*", "/home/linuxbrew/.linuxbrew/opt/node*"];
const alone = { skip: fs.globSync(SYSTEM_NODES).length > 0 && "Homebrew has a Node here" };

function program(path, script) {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
}

/** Leaves the box with basic utilities and Node 20 only. */
function withOldNode(box) {
  const bin = join(box.top, "bin");
  program(join(bin, "node"), "echo v20.1.0");
  for (const name of "bash cat chmod dirname env gzip ln mkdir mktemp readlink rm tar tmux uname".split(" ")) {
    if (findProgram(name, process.env.PATH)) fs.symlinkSync(findProgram(name, process.env.PATH), join(bin, name));
  }
  const elsewhere = { HOMEBREW_PREFIX: join(box.top, "brew"), N_PREFIX: join(box.top, "n") };
  Object.assign(box.env, { PATH: bin, FLASHLITE_NODE: "", XDG_CACHE_HOME: "", ...elsewhere });
  return { ...box, bin };
}

const makeNode = (folder) =>
  `mkdir -p "${folder}/bin"; cat > "${folder}/bin/node" <<'END'\n#!/bin/sh\n${NEW_NODE}\nEND\nchmod +x "${folder}/bin/node"`;
const FAKE_CONDA = `echo "$@" > "$HOME/asked"\n${makeNode("$5")}`;
const FAKE_NPM = `echo "$@" > "$HOME/asked"\n${makeNode("package")}\ntar -czf node.tgz package; rm -r package`;

test("under node_modules an edit takes effect at once, and a broken cache only costs time", async () => {
  const box = createBox();
  const copy = join(box.outside, "node_modules/flashlite");
  for (const name of ["package.json", "scripts", "src"])
    fs.cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  const cache = join(box.top, "cache");
  const help = async (XDG_CACHE_HOME) =>
    (await box.run(["--help"], { bin: join(copy, "scripts/flash"), env: { XDG_CACHE_HOME } })).stdout;
  const file = join(copy, "src/cli/flags.ts");
  fs.utimesSync(file, 1000, 1000);
  assert.match(await help(cache), /Usage:/);

  fs.writeFileSync(file, fs.readFileSync(file, "utf8").replace("Usage:", "USAGE:"));
  fs.utimesSync(file, 1000, 1000);
  assert.match(await help(cache), /USAGE:/);
  const stripped = join(cache, "flashlite/stripped", `${file}.cache`);
  fs.truncateSync(stripped, 100);
  assert.match(await help(cache), /USAGE:/);
  fs.writeFileSync(stripped, fs.readFileSync(stripped).fill(0, 0, 500));
  assert.match(await help(cache), /USAGE:/);
  // A block in the middle of the compiled code.
  const copied = fs.readFileSync(stripped);
  fs.writeFileSync(stripped, copied.fill(0, copied.length - 3000, copied.length - 2488));
  assert.match(await help(cache), /USAGE:/);
  assert.match(await help(file), /USAGE:/);
});

describe("finding Node", { concurrency: 3 }, () => {
  const places = [
    "home/.nvm/versions/node/v24.1.0/bin",
    "home/.local/share/fnm/node-versions/v26.0.0/installation/bin",
    "home/Library/Application Support/fnm/node-versions/v24.1.0/installation/bin",
    "home/.volta/tools/image/node/24.1.0/bin",
    "home/.asdf/installs/nodejs/24.1.0/bin",
    "home/.local/share/mise/installs/node/24.1.0/bin",
    "brew/opt/node@24/bin",
    "later on the path",
  ];
  for (const place of places) {
    test(`in ${place}`, async () => {
      const box = withOldNode(createBox());
      program(join(box.top, place, "node"), `[ "$1" = --version ] && echo v24.20.0 || echo "chosen"`);
      const run = await box.run(["--version"], { env: { PATH: `${box.bin}:${box.top}/later on the path` } });
      assert.equal(run.stdout, "chosen\n", run.stderr);
    });
  }

  test("commands still get the project's own Node", async (t) => {
    const { box, task, results } = await scenario(t, [running("node"), { text: "ok" }]);
    withOldNode(box);
    program(join(box.home, ".nvm/versions/node/v24.1.0/bin/node"), NEW_NODE);
    await task();
    assert.deepEqual(results(), ["v20.1.0\n[exit code 0]"]);
  });

  test("with none, or a wrong FLASHLITE_NODE, it exits 2 naming the fix", alone, async () => {
    const box = withOldNode(createBox());
    program(box.path("node"), NEW_NODE);
    for (const env of [{ PATH: `.:${box.bin}` }, { FLASHLITE_NODE: "node" }]) {
      const run = await box.run(["-p", "hi"], { env });
      assert.deepEqual([run.code, /flash --install-node/.test(run.stderr)], [2, true]);
    }
  });
});

describe("fetching Node", { ...alone, concurrency: 3 }, () => {
  const asked = (box) => fs.readFileSync(join(box.home, "asked"), "utf8");
  const cases = [
    [
      "conda-forge when micromamba is there",
      { micromamba: FAKE_CONDA, npm: "exit 1" },
      /--channel conda-forge nodejs=24/,
    ],
    ["npm when conda fails", { conda: "exit 1", npm: FAKE_NPM }, /^pack .* node-[\w-]+@24/],
  ];
  for (const [name, programs, request] of cases) {
    test(`from ${name}`, async () => {
      const box = withOldNode(createBox());
      for (const [name, script] of Object.entries(programs)) program(join(box.bin, name), script);
      assert.equal((await box.run(["--install-node"])).code, 0);
      assert.match(asked(box), request);
      assert.match((await box.run(["--version"])).stdout, VERSION);
    });
  }

  test("a failure says so and leaves nothing behind", async () => {
    const box = withOldNode(createBox());
    const run = await box.run(["--install-node"]);
    assert.deepEqual([run.code, /could not be fetched/.test(run.stderr)], [1, true]);
    assert.deepEqual(fs.readdirSync(join(box.home, ".cache/flashlite/node")), []);
  });

  test("npm scripts fetch it unasked, and say so", async () => {
    const box = withOldNode(createBox());
    program(join(box.bin, "npm"), FAKE_NPM);
    const run = await box.run(["node", "--version"], { bin: join(ROOT, "scripts/with-node") });
    assert.deepEqual([run.stdout, /fetching Node 24/.test(run.stderr)], [`${process.version}\n`, true]);
  });

  test("a terminal is offered it", needs("tmux"), async (t) => {
    const box = withOldNode(createBox());
    program(join(box.bin, "npm"), FAKE_NPM);
    const terminal = openTerminal(t, box);
    await terminal.launch(["--version"]);
    await terminal.waitFor(/Fetch one into .*\[Y\/n\]/);
    terminal.enter("");
    await terminal.waitFor(/flash \d.*\nexited 0/);
  });
});

test("the pack of cached modules is used, but never in place of an edited file or when it is damaged", async (t) => {
  const { box, endpoint } = await scenario(t, Array(6).fill({ text: "ok" }));
  const copy = join(box.outside, "flashlite");
  for (const name of ["package.json", "scripts", "src"])
    fs.cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  const env = { XDG_CACHE_HOME: join(box.top, "cache") };
  const cached = (name) => join(env.XDG_CACHE_HOME, "flashlite/stripped", copy, name);
  async function systemPrompt() {
    const { stdout, stderr } = await box.run(["-p", "hi"], { bin: join(copy, "scripts/flash"), env });
    assert.equal(stdout, "ok\n", stderr);
    return endpoint.requests.at(-1).body.messages[0].content;
  }
  await systemPrompt();
  fs.rmSync(cached("src"), { recursive: true });
  assert.match(await systemPrompt(), /a concise assistant/);
  assert.ok(!fs.existsSync(cached("src")), "every module came from the pack");

  const file = join(copy, "src/agent/context/system-prompt.ts");
  fs.writeFileSync(file, fs.readFileSync(file, "utf8").replace("a concise assistant", "a CONCISE assistant"));
  assert.match(await systemPrompt(), /a CONCISE assistant/);

  const pack = cached("scripts/pack");
  const whole = fs.readFileSync(pack);
  const withHoles = Buffer.from(whole);
  for (let at = 65_536; at < whole.length - 512; at += 32_768) withHoles.fill(0, at, at + 512);
  for (const damaged of [withHoles, whole.subarray(0, whole.length >> 1), whole.subarray(0, 100)]) {
    fs.writeFileSync(pack, damaged);
    assert.match(await systemPrompt(), /a CONCISE assistant/);
  }
});
