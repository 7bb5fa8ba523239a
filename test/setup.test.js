// The first launch and --check.

import assert from "node:assert/strict";
import { existsSync, readFileSync, statSync } from "node:fs";
import { describe, test } from "node:test";
import { createBox, KEY } from "./support/box.js";
import { calling, scenario, strictEndpoint } from "./support/endpoint.js";
import { needs } from "./support/needs.js";
import { freePort } from "./support/ports.js";
import { openTerminal } from "./support/terminal.js";

const saved = (box) => JSON.parse(readFileSync(box.configFile, "utf8"));

async function answer(terminal, question, text) {
  await terminal.waitFor(question);
  terminal.enter(text);
}

describe("the first launch", { ...needs("tmux"), concurrency: 2 }, () => {
  test("offers a local server that answers, and goes straight on to work", async (t) => {
    const box = createBox();
    const endpoint = await strictEndpoint(t, [
      calling("write_file", { path: "a", content: "hello" }),
      { text: "Written." },
    ]);
    const terminal = openTerminal(t, box, { env: { FLASHLITE_LOCAL_PORTS: `${await freePort()},${endpoint.port}` } });
    await terminal.launch(["write a file"]);
    await answer(terminal, new RegExp(`1\\. Local server +${endpoint.url}\n +2\\. Anthropic[^]*Endpoint`), "1");
    await answer(terminal, /1\. scripted[\s\S]*Model \(Enter for 1\)/, "");
    await terminal.answer("y");
    await answer(terminal, /Written\.[\s\S]*❯/, "/exit");
    await terminal.waitFor(/exited 0/);
    assert.deepEqual([saved(box), box.read("a")], [{ base_url: endpoint.url, model: "scripted" }, "hello"]);
  });

  test("takes a URL, never shows the key, retries a wrong one, and searches the models", async (t) => {
    const box = createBox();
    const models = Array.from({ length: 30 }, (_, i) => ({ id: `model-${i}` }));
    const { port } = await strictEndpoint(t, [], { key: KEY, models });
    const terminal = openTerminal(t, box, { rows: 60 });
    await terminal.launch();
    await answer(terminal, /Endpoint/, `127.0.0.1:${port}`);
    await answer(terminal, /API key/, "sk-wrong-123456");
    await answer(terminal, /401.*Check the key[\s\S]*anyway/, "n");
    await terminal.waitFor(/anyway[\s\S]*\nEndpoint/);
    terminal.type(`127.0.0.1:${port}\r${KEY}\r`);
    await answer(terminal, /and 10 more[\s\S]*Model/, "l-27");
    await answer(terminal, /Enter for 1/, "");
    await terminal.waitFor(/Saved in/);
    assert.doesNotMatch(terminal.everything(), /sk-/);
    assert.deepEqual(saved(box), { base_url: `http://127.0.0.1:${port}`, api_key: KEY, model: "model-27" });
    assert.equal(statSync(box.configFile).mode & 0o777, 0o600);
  });

  test("Ctrl+C saves nothing, and a broken config is left as it is", async (t) => {
    const box = createBox();
    const terminal = openTerminal(t, box);
    await terminal.launch();
    await terminal.waitFor(/Endpoint/);
    terminal.press("C-c");
    await terminal.waitFor(/nothing was saved.\nexited 130/);
    assert.ok(!existsSync(box.configFile));
    box.configure("{oops");
    await terminal.launch();
    await terminal.waitFor(/line 1, column 2[\s\S]*exited 2/);
    assert.equal(readFileSync(box.configFile, "utf8"), "{oops");
  });
});

describe("--check", { concurrency: 2 }, () => {
  const check = async (t, config, options) =>
    (await scenario(t, [{ text: "OK" }], { config, ...options })).box.run(["--check"]);

  test("passes each part of a working set-up", async (t) => {
    const run = await check(t, {}, { models: [{ id: "scripted", context_length: 9000 }] });
    const topics = run.stdout
      .trimEnd()
      .split("\n")
      .map((line) => line.slice(0, 12).trim());
    assert.deepEqual(
      topics,
      ["node", "shell", "config", "endpoint", "catalogue", "model", "auth"].map((topic) => `✓ ${topic}`),
    );
    assert.deepEqual([run.code, /9,000 tokens/.test(run.stdout), run.stdout.includes(KEY)], [0, true, false]);
  });

  const faults = {
    "a wrong key": [{ api_key: "sk-wrong-123456" }, 1, /^(?![\s\S]*sk-wrong)[\s\S]*✗ auth .*401.*"api_key" in/],
    "a misspelt model": [{ model: "scriptde" }, 0, /! model .*Did you mean "scripted"/],
    "an unknown setting": [{ modle: "x" }, 0, /! config .*Did you mean "model"/],
    "no endpoint": [{ base_url: undefined }, 2, /✗ endpoint .*FLASHLITE_BASE_URL/],
    "a bad URL": [{ base_url: "nowhere" }, 2, /✗ config .*Set "base_url"/],
  };
  for (const [name, [config, code, message]] of Object.entries(faults)) {
    test(`reports ${name}`, async (t) => {
      const run = await check(t, config);
      assert.match(run.stdout, message);
      assert.equal(run.code, code);
    });
  }

  test("reports a dead port", async (t) => {
    const run = await check(t, { base_url: `http://127.0.0.1:${await freePort()}` });
    assert.deepEqual([run.code, /✗ endpoint .*refused.*server is running/.test(run.stdout)], [1, true]);
  });
});
