// The host's set-up: adding, changing and removing a provider. Every host is a loopback mock, through an injected fetch.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { parseJsoncTree, removeFromJsonc } from "../src/base/jsonc.ts";
import { createBox, KEY } from "./support/box.js";
import { always, failing, framesOf, strictEndpoint } from "./support/endpoint.js";
import { openBox } from "./support/host.js";
import { fetchVia, scriptedDialog, TEST_CALL } from "./support/setup.js";

const NEW_KEY = "sk-dummy-new-0123456789";
const MODELS = [
  { id: "scripted", context_length: 200_000 },
  { id: "other", context_length: 200_000 },
];
const CONFIG = `// Mine.
{
  "base_url": "https://home.example/v1", // At home.
  "api_key": "${KEY}",
  "model": "scripted",
  "providers": {
    // The far one.
    "far": {
      "base_url": "{env:FAR_URL}",
      "api_key": "{env:FAR_KEY}", // From the vault.
      "headers": { "x-team": "{env:FAR_KEY}" },
      "model": "scripted"
    }
  },
  "models": { "fast": { "provider": "far", "model": "other" } },
  "agents": { "reviewer": { "model": "fast" } }
}
`;

async function prepare(t, { config, steps = [], key, env, models = MODELS } = {}) {
  const endpoint = await strictEndpoint(t, [...steps, ...always(TEST_CALL)], { key, models });
  const box = createBox();
  if (config) box.configure(config);
  const { sent, fetch } = fetchVia(endpoint);
  const variables = { FAR_URL: "https://far.example/v1", FAR_KEY: "sk-dummy-far-0123456789", ...env };
  const { project } = await openBox(t, box, { fetch, env: { ...box.env, ...variables } });
  const text = () => (existsSync(box.configFile) ? readFileSync(box.configFile, "utf8") : undefined);
  async function run(answers, inUse) {
    const dialog = scriptedDialog(answers);
    const result = await project.setup(dialog, inUse);
    assert.deepEqual(dialog.answers, []);
    const shown = JSON.stringify([dialog.shown, result]);
    assert.doesNotMatch(shown, /sk-dummy/);
    return { ...result, shown };
  }
  return { box, endpoint, sent, run, text, saved: () => parseJsoncTree(text()).value };
}

const PRESETS = {
  Anthropic: [[KEY], "https://api.anthropic.com/v1/messages"],
  OpenAI: [[KEY], "https://api.openai.com/v1/chat/completions"],
  OpenRouter: [[KEY], "https://openrouter.ai/api/v1/chat/completions"],
  Azure: [["mine", KEY], "https://mine.openai.azure.com/openai/v1/chat/completions"],
  DeepSeek: [[KEY], "https://api.deepseek.com/v1/chat/completions"],
  Kimi: [[KEY], "https://api.moonshot.ai/v1/chat/completions"],
  Groq: [[KEY], "https://api.groq.com/openai/v1/chat/completions"],
  Mistral: [[KEY], "https://api.mistral.ai/v1/chat/completions"],
  Ollama: [[""], "http://127.0.0.1:11434/v1/chat/completions"],
  "LM Studio": [[""], "http://127.0.0.1:1234/v1/chat/completions"],
  "llama.cpp": [[""], "http://127.0.0.1:9931/v1/chat/completions"],
};
for (const [label, [answers, url]] of Object.entries(PRESETS)) {
  test(`the ${label} preset is tested with a tool call, and then saved`, async (t) => {
    const { run, sent, endpoint, saved } = await prepare(t);
    const { lines } = await run([label, ...answers, "scripted"]);
    assert.match(lines[0], /^Tested: the model called a tool/);
    assert.deepEqual(
      sent.filter(({ method }) => method === "POST").map((request) => request.url),
      [url],
    );
    assert.match(JSON.stringify(endpoint.requests[0].body.tools), /read_file/);
    const { base_url, ...rest } = saved();
    assert.ok(url.startsWith(base_url));
    assert.deepEqual(rest, { ...(answers.includes(KEY) && { api_key: KEY }), model: "scripted" });
  });
}

test("the Gemini preset speaks Gemini's own API", async (t) => {
  const box = createBox();
  const posts = [];
  async function fetch(url, { method, headers }) {
    if (method === "GET") {
      const model = {
        name: "models/gemini-3.8-flash",
        inputTokenLimit: 1_048_576,
        supportedGenerationMethods: ["generateContent"],
      };
      return Response.json({ models: [model] });
    }
    posts.push([String(url), headers["x-goog-api-key"]]);
    return new Response(framesOf("gemini", TEST_CALL, 1).join(""), {
      headers: { "content-type": "text/event-stream" },
    });
  }
  const { project } = await openBox(t, box, { fetch });
  const dialog = scriptedDialog(["Gemini", KEY, "gemini-3.8-flash"]);
  const { lines } = await project.setup(dialog);
  const base_url = "https://generativelanguage.googleapis.com/v1beta";
  assert.deepEqual(posts, [[`${base_url}/models/gemini-3.8-flash:streamGenerateContent?alt=sse`, KEY]]);
  assert.deepEqual(dialog.shown.find(({ title }) => title === "Model").items, [
    { label: "gemini-3.8-flash", detail: "1,048,576 tokens" },
  ]);
  assert.match(lines.join("\n"), /^Tested: .*\nSaved in/);
  const saved = parseJsoncTree(readFileSync(box.configFile, "utf8")).value;
  assert.deepEqual(saved, { base_url, dialect: "gemini", api_key: KEY, model: "gemini-3.8-flash" });
});

test("a second provider gets a name, and leaves all other text as it was", async (t) => {
  const { run, text, saved, sent } = await prepare(t, {
    config: CONFIG,
    env: { FLASHLITE_API_KEY: KEY, GROQ: NEW_KEY },
  });
  const answers = ["Add a provider", "Groq", "", "{env:UNSET}", "ké", "{env:GROQ}", "other", "far", "a b", "", "Yes"];
  const { lines } = await run(answers);
  assert.deepEqual(saved().providers.groq, {
    base_url: "https://api.groq.com/openai/v1",
    api_key: "{env:GROQ}",
    model: "other",
  });
  assert.equal(saved().provider, "groq");
  for (const line of CONFIG.split("\n")) assert.ok(text().includes(line), line);
  assert.deepEqual([...new Set(sent.map(({ headers }) => headers.authorization))], [`Bearer ${NEW_KEY}`]);
  assert.match(lines.at(-1), /unset FLASHLITE_API_KEY/);
});

test("cancelling at any question leaves the file as it was", async (t) => {
  const { run, text } = await prepare(t, { config: CONFIG });
  const scripts = [
    ["Add a provider", "Another server", "new.example", NEW_KEY, "other", "", "Yes"],
    ["far", "Change the address", "new.example", NEW_KEY],
    ["far", "Remove it", "Keep it", "far", "Back", "default", "Remove it", "Remove it"],
  ];
  for (const script of scripts) {
    for (let count = 0; count < script.length; count++) {
      await assert.rejects(run(script.slice(0, count)), { name: "AbortError" });
      assert.equal(text(), CONFIG);
    }
  }
});

test("after a failure, any one answer can be changed, and a key that the server quotes is hidden", async (t) => {
  const steps = [failing(404, { error: { message: "No model nope." } }), failing(404), failing(503), failing(503)];
  const { run, saved } = await prepare(t, { key: KEY, steps });
  const retries = ["Change the key", KEY, "nope", "Change the model", "other", "Try again"];
  const { shown } = await run(["OpenAI", NEW_KEY, ...retries]);
  assert.match(shown, /Incorrect API key: \[redacted key\].*No model nope/);
  assert.deepEqual(saved(), { base_url: "https://api.openai.com/v1", api_key: KEY, model: "other" });
});

test("a provider that fails its test is saved only if the user says so", async (t) => {
  const { run, saved, text } = await prepare(t, { key: KEY });
  const answers = ["Groq", NEW_KEY, "Go on without the list", "some-model", "Save it anyway"];
  await assert.rejects(run(answers.slice(0, -1)));
  assert.equal(text(), undefined);
  assert.match((await run(answers)).lines[0], /did not pass/);
  assert.equal(saved().api_key, NEW_KEY);
});

for (const message of [
  "anthropic-workspace-id is required for this key",
  "This API key is not scoped to a workspace",
]) {
  test(`"${message}" leads to a question for the id`, async (t) => {
    const refusal = failing(400, { type: "error", error: { type: "invalid_request_error", message } });
    const { run, saved, sent } = await prepare(t, { steps: [refusal, refusal] });
    await run(["Anthropic", KEY, "scripted", "not an id", "wrkspc_01"]);
    assert.deepEqual(saved().headers, { "anthropic-workspace-id": "wrkspc_01" });
    assert.equal(sent.at(-1).headers["anthropic-workspace-id"], "wrkspc_01");
  });
}

test("a change writes only its own value", async (t) => {
  const { run, text } = await prepare(t, { config: CONFIG });
  await run(["far", "Change the key", ""]);
  assert.equal(text(), CONFIG);
  await run([NEW_KEY], { provider: "far", url: "https://far.example/v1" });
  await run(["default", "Change the model", "other"]);
  const expected = CONFIG.replace('"{env:FAR_KEY}",', `"${NEW_KEY}",`).replace('"scripted"', '"other"');
  assert.equal(text(), expected);
});

test("no key or header follows a provider to another origin", async (t) => {
  const { run, saved, sent } = await prepare(t, { config: CONFIG });
  await run(["far", "Change the address", "https://far.example/v2"]);
  assert.equal(saved().providers.far.api_key, "{env:FAR_KEY}");
  sent.length = 0;
  await run(["far", "Change the address", "elsewhere.example", ""]);
  assert.deepEqual(saved().providers.far, { base_url: "https://elsewhere.example", model: "scripted" });
  assert.ok(sent.length > 0);
  assert.doesNotMatch(JSON.stringify(sent), /sk-dummy/);
});

test("a key command is used in the test, replaced by a typed key, and not kept for another origin", async (t) => {
  const config = { base_url: "https://home.example/v1", api_key_command: `echo ${KEY}`, model: "scripted" };
  const { run, saved, sent, box } = await prepare(t, { config });
  await run(["default", "Change the model", "other"]);
  assert.deepEqual([sent.at(-1).headers.authorization, saved()], [`Bearer ${KEY}`, { ...config, model: "other" }]);
  await run(["default", "Change the key", NEW_KEY]);
  assert.deepEqual([saved().api_key, saved().api_key_command], [NEW_KEY, undefined]);
  box.configure(config);
  await run(["default", "Change the address", "elsewhere.example", ""]);
  assert.deepEqual([sent.at(-1).headers.authorization, saved().api_key_command], [undefined, undefined]);
});

test("a listed model whose id names a variable is not offered", async (t) => {
  const { run } = await prepare(t, { models: [{ id: "{env:FAR_KEY}" }, ...MODELS] });
  assert.doesNotMatch((await run(["Groq", KEY, "other"])).shown, /FAR_KEY/);
});

test("a key for an address that only a variable gives is saved as a new provider", async (t) => {
  const { run, saved } = await prepare(t, { config: CONFIG });
  await run([NEW_KEY, "", "No"], { url: "https://variable.example", model: "other" });
  assert.deepEqual([saved().api_key, saved().providers.custom.api_key], [KEY, NEW_KEY]);
});

test("a key that was saved with no address is neither sent to the first provider nor lost", async (t) => {
  const { run, saved, sent } = await prepare(t, { config: { api_key: KEY } });
  await run(["Ollama", "", "scripted", ""]);
  assert.deepEqual([saved().api_key, saved().provider, JSON.stringify(sent).includes(KEY)], [KEY, "ollama", false]);
});

test("removing a provider takes its aliases and its place as the default, and keeps the comments around it", async (t) => {
  const { run, saved, text } = await prepare(t, { config: CONFIG });
  await run(["far", "Use it at launch"]);
  assert.equal(saved().provider, "far");
  const { shown } = await run(["far", "Remove it", "Remove it"]);
  assert.match(shown, /its aliases: fast.*"agents\\" in the config still names it/);
  assert.deepEqual([saved().providers, saved().models, saved().provider, saved().api_key], [{}, {}, undefined, KEY]);
  await run(["default", "Remove it", "Remove it"]);
  assert.deepEqual(Object.keys(saved()), ["providers", "models", "agents"]);
  assert.deepEqual(text().match(/\/\/ .*/g), ["// Mine.", "// At home.", "// The far one."]);
});

test("a config that breaks or moves during set-up is not overwritten, and the answers are kept", async (t) => {
  const { run, box, text, saved } = await prepare(t, { config: CONFIG });
  const after = (config, answer) => () => {
    box.configure(config);
    return answer;
  };
  const moved = CONFIG.replace("home.example", "moved.example");
  await assert.rejects(run(["default", "Change the key", after(moved, NEW_KEY), "Give up"]), /changed meanwhile/);
  assert.equal(text(), moved);
  await run(["far", "Change the key", after("{oops", NEW_KEY), after(CONFIG, "Try again")]);
  assert.equal(saved().providers.far.api_key, NEW_KEY);
});

test("removing a key from JSON with comments leaves valid text, and every comment outside it", () => {
  const cases = [
    ['{"a": 1, "b": 2}', '{"b": 2}'],
    ['{"b": 2, "a": {"c": [1]}}', '{"b": 2 }'],
    ['{"a": 1, "b": 2, "a": 3}', '{"b": 2 }'],
    ['{"a": 1,}', "{}"],
    ['{"b": {"a": 1}}', '{"b": {"a": 1}}'],
    ['{\r\n  "b": 2, // x, y\r\n  "a": 1\r\n}', '{\r\n  "b": 2 // x, y\r\n}'],
    [
      '{\n  // Above.\n  "a": 1 /* , */, // Beside.\n  "b": 2,\n}',
      '{\n  // Above.\n  /* , */ // Beside.\n  "b": 2,\n}',
    ],
    ['{\n  "b": 2 // Here.\n  , "a": 1\n}', '{\n  "b": 2 // Here.\n  \n}'],
    ["// Nothing.\n", "// Nothing.\n"],
  ];
  for (const [before, after] of cases) assert.equal(removeFromJsonc(before, ["a"]), after);
  assert.equal(removeFromJsonc('{"a": 1}', ["a", "b"]), '{"a": 1}');
});
