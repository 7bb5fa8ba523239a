import assert from "node:assert/strict";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { describe, test } from "node:test";
import { parseJsoncTree, setInJsonc } from "../src/base/jsonc.ts";
import { createRedactor } from "../src/base/secrets.ts";
import { readCouncil } from "../src/config/council.ts";
import { chooseEndpoint } from "../src/config/endpoint.ts";
import { saveSettings } from "../src/config/file.ts";
import { loadConfig } from "../src/config/load.ts";
import { createBox, KEY, ROOT } from "./support/box.js";
import { scenario, strictEndpoint } from "./support/endpoint.js";
import { seeded } from "./support/random.js";

test("a config with too many keys is refused, and none is saved that would be too large to read", async () => {
  const providers = Object.fromEntries(Array.from({ length: 2500 }, (_, i) => [`p${i}`, { model: "m" }]));
  assert.throws(() => load({ providers }), /has over 5,000 keys/);
  const box = createBox();
  box.configure({ model: "m" });
  await assert.rejects(saveSettings(box.configFile, [{ path: ["model"], value: "m".repeat(2 ** 20) }]), /over 1 MiB/);
  assert.equal(loadConfig({}, box.configFile).defaultEndpoint.model, "m");
});

function load(content, env = {}) {
  const box = createBox();
  box.configure(content);
  return loadConfig(env, box.configFile);
}

describe("loading", () => {
  test("a file loads however it was saved", () => {
    const text = '// mine\r\n{\r\n\t"model": "a//b", /* why */\r\n\u00a0"headers": {"x": "/*",},\r\n}\r\n';
    for (const saved of [text, `\ufeff${text}`, Buffer.from(`\ufeff${text}`, "utf16le")]) {
      const { defaultEndpoint, warnings } = load(saved);
      assert.deepEqual([defaultEndpoint.model, defaultEndpoint.headers, warnings], ["a//b", { x: "/*" }, []]);
    }
    assert.deepEqual(load("// nothing yet").warnings, []);
  });

  test("a syntax error gives line and column, and quotes nothing", () => {
    const cases = [
      [`{\n  "model": "a"\n  "api_key": "${KEY}"\n}`, 'line 3, column 3: expected "," or "}"'],
      [`{\r\n"api_key": ${KEY}}`, "line 2, column 12: expected a value"],
      ["{“model”: 1}", "line 1, column 2: .*straight double quotes"],
      ['{"a": "C:\\dir"}', "line 1, column 7: .*backslashes doubled"],
      ['{"a": 1} /* open', "line 1, column 10"],
      ["[".repeat(100_000), "levels of nesting"],
      ["```json\n{}\n```", "line 1, column 1: .*code block"],
      ["[]", "one JSON object"],
    ];
    for (const [text, message] of cases) assert.throws(() => load(text), new RegExp(`^(?!.*${KEY}).*${message}`));
  });

  test("a bad value warns without being quoted, and falls back; permissions fail closed", () => {
    const { settings, warnings } = load({
      auto_approve: "false",
      default_mode: "secret",
      max_output_tokens: 255,
      tool_result_budget_bytes: 4_000_001,
    });
    assert.deepEqual(
      [settings.auto_approve, settings.default_mode, settings.max_output_tokens],
      [false, undefined, undefined],
    );
    assert.equal(warnings.length, 4);
    assert.match(warnings.join("\n"), /^(?!.*secret).*"max_output_tokens" must be a whole number from 256 to 512000/s);
    for (const base_url of ["ftp://h", "h:80", "http://u:p@h", "http://h?key=1", "http://h/#x"]) {
      assert.match(load({ base_url }).warnings[0], /"base_url" must be an http/);
    }
  });

  test("an unknown key warns and suggests", () => {
    const { warnings } = load(
      '{"modle": 1, "apiKey": 1, "zebra": 1, "__proto__": 1, "providers": {"p": {"baseurl": 1}}}',
    );
    assert.deepEqual(
      warnings.map((text) => /Did you mean "(.*)"/.exec(text)?.[1]),
      ["model", "api_key", undefined, undefined, "base_url"],
    );
  });

  test("a key that is pasted where a name belongs is not quoted, even in part", async () => {
    const key = `sk-dummy-${"0123456789".repeat(10)}`;
    const box = createBox();
    for (const [mistake, message] of [
      [{ permissions: { deny: [`${key}(x)`] } }, /rule 1 .* is malformed/],
      [{ permissions: { [key]: [] } }, /not "\[redacted key\]"/],
      [{ [key]: 1 }, /"\[redacted key\]" is not a setting/],
      [{ providers: { local: { [key]: 1 } } }, /"providers.local.\[redacted key\]" is not a setting/],
    ]) {
      box.configure({ api_key: key, ...mistake });
      const { stdout, stderr } = await box.run(["-p", "hi"]);
      assert.match(stderr, message);
      assert.doesNotMatch(stdout + stderr, /sk-dummy/);
    }
  });

  test("nor is one in a project's config, or in the council's", async () => {
    const key = `sk-dummy-${"0123456789".repeat(10)}`;
    for (const mistake of [{ [key]: 1 }, { permissions: { [key]: [] } }]) {
      const box = createBox({ ".flashlite/config.json": JSON.stringify(mistake) });
      box.configure({ api_key: key });
      const { stdout, stderr } = await box.run(["-p", "hi"]);
      assert.match(stderr, /"\[redacted key\]"/);
      assert.doesNotMatch(stdout + stderr, /sk-dummy/);
    }
    assert.throws(
      () => readCouncil({ [key]: 1 }, undefined, createRedactor([key]).text),
      /"council\.\[redacted key\]"/,
    );
  });

  test("a mistake in the council is an error, which does not claim that it was ignored", () => {
    for (const [council, message] of [
      [{ retrys: 1 }, '"council.retrys" is not a setting. Did you mean "retries"?'],
      [{ retries: 6 }, '"council.retries" must be a whole number from 0 to 5.'],
      [{ presets: { a: { b: { model: 1 } } } }, '"council.presets.a.b.model" must be text.'],
    ]) {
      assert.throws(() => readCouncil(council, undefined, (text) => text), { message: `In the config, ${message}` });
    }
  });

  test("a misspelt key is still secret, and an ordinary header is not", () => {
    assert.deepEqual(load({ apiKey: KEY, headers: { "x-portkey-provider": "anthropic" } }).secrets, [KEY]);
  });

  test("{env:NAME} is filled in, and an unset one is named", () => {
    const config = load(
      {
        api_key: "{env:K}",
        headers: { Authorization: "Bearer {env:T}" },
        context_window: "{env:N}",
        model: "{env:NO}",
      },
      { K: `${KEY}\n`, T: "token-1", N: "9000" },
    );
    assert.deepEqual(
      [config.defaultEndpoint.api_key, config.defaultEndpoint.context_window, config.secrets],
      [KEY, 9000, [KEY, "token-1"]],
    );
    assert.match(config.warnings.join(), /"model" needs the environment variable NO/);
  });
});

describe("choosing the endpoint", () => {
  const [A, B, C] = ["http://a.invalid/v1", "http://b.invalid/v1", "http://c.invalid/v1"];
  const saved = {
    base_url: A,
    api_key: "key-a",
    model: "m",
    headers: { "x-token": "t" },
    providers: { b: { base_url: B, api_key: "key-b" }, c: { base_url: C } },
  };
  const choose = (config, flags, env = {}) => {
    const { baseUrl, apiKey, model, headers } = chooseEndpoint(load(config), flags, env);
    return [baseUrl, apiKey, model, Object.keys(headers).length];
  };
  const none = undefined;

  test("flags beat variables, which beat the file", () => {
    const env = { FLASHLITE_BASE_URL: B, FLASHLITE_API_KEY: "key-env", FLASHLITE_MODEL: "env" };
    assert.deepEqual(choose(saved, {}), [A, "key-a", "m", 1]);
    assert.deepEqual(choose(saved, {}, env), [B, "key-env", "env", 0]);
    assert.deepEqual(choose(saved, { baseUrl: A, model: "b/flag" }, env), [A, "key-a", "b/flag", 1]);
    assert.deepEqual(choose({ ...saved, provider: "b" }, {}), [B, "key-b", none, 0]);
    assert.throws(() => choose(saved, { provider: "toString" }), /no provider "toString". It has: b, c/);
  });

  test("a key goes only to the origin that it was given beside", () => {
    assert.deepEqual(choose(saved, { baseUrl: "http://a.invalid/other" }), ["http://a.invalid/other", "key-a", "m", 1]);
    for (const baseUrl of [C, "http://a.invalid:81", "https://a.invalid"])
      assert.deepEqual(choose(saved, { baseUrl }), [baseUrl, none, "m", 0]);
    assert.deepEqual(choose(saved, { provider: "c" }, { FLASHLITE_API_KEY: "key-env" }), [C, none, none, 0]);
    assert.deepEqual(choose({ ...saved, provider: "b" }, {}, { FLASHLITE_API_KEY: "key-env" }), [B, "key-b", none, 0]);
    assert.deepEqual(choose({ api_key: "free" }, { baseUrl: C }), [C, "free", none, 0]);
    for (const broken of [{ base_url: "a.invalid" }, { baseUrl: A }, { base_url: "{env:UNSET}" }]) {
      assert.deepEqual(choose({ ...broken, api_key: "key-a" }, { baseUrl: C }), [C, none, none, 0]);
    }
  });

  test("the real command sends neither the saved key nor another program's to a new address", async (t) => {
    const { box } = await scenario(t, []);
    const other = await strictEndpoint(t, [{ text: "ok" }]);
    const env = { OPENAI_API_KEY: "sk-theirs-1234", ANTHROPIC_API_KEY: "sk-theirs-1234" };
    assert.equal((await box.run(["-p", "hi", "--base-url", other.url], { env })).code, 0);
    assert.doesNotMatch(JSON.stringify(other.all), /sk-/);
  });
});

describe("saving", () => {
  const set = (box, path, value) => saveSettings(box.configFile, [{ path, value }]);

  test("changes one value and keeps every other byte", async () => {
    const box = createBox();
    box.configure('\ufeff// top\r\n{\r\n\t"model": "a", // why\r\n\t"other": 1 // last\r\n}\r\n');
    await set(box, ["model"], "$&");
    await set(box, ["providers", "p", "model"], "c");
    const added = '"providers": {\r\n\t\t"p": {\r\n\t\t\t"model": "c"\r\n\t\t}\r\n\t}';
    assert.equal(
      fs.readFileSync(box.configFile, "utf8"),
      `\ufeff// top\r\n{\r\n\t"model": "$&", // why\r\n\t"other": 1, // last\r\n\t${added}\r\n}\r\n`,
    );
  });

  test("never overwrites a file that it cannot parse", async () => {
    const box = createBox();
    box.configure('{"model": ');
    await assert.rejects(set(box, ["model"], "b"), /line 1, column 11/);
    assert.deepEqual(
      [fs.readFileSync(box.configFile, "utf8"), fs.readdirSync(dirname(box.configFile))],
      ['{"model": ', ["config.json"]],
    );
  });

  test("is private, keeps a symlink, and clears a dead process's lock", async () => {
    const box = createBox();
    await set(box, ["model"], "a");
    assert.deepEqual(
      [box.configFile, dirname(box.configFile)].map((path) => fs.statSync(path).mode & 0o777),
      [0o600, 0o700],
    );
    const real = join(box.outside, "dotfile");
    fs.renameSync(box.configFile, real);
    fs.symlinkSync(real, box.configFile);
    fs.symlinkSync(String((await box.run([], { bin: "true" })).child.pid), `${real}.lock`);
    await set(box, ["model"], "b");
    assert.deepEqual(JSON.parse(fs.readFileSync(real, "utf8")), { model: "b" });
  });

  test("from several processes at once loses nothing", async () => {
    const box = createBox();
    const script = `const { saveSettings } = await import(process.argv[1]);
      for (let i = 0; i < 15; i++) await saveSettings(process.argv[2], [{ path: [process.pid + "-" + i], value: i }]);`;
    const save = () =>
      box.run(["-e", script, join(ROOT, "src/config/file.ts"), box.configFile], { bin: process.execPath });
    await Promise.all([save(), save(), save()]);
    assert.equal(Object.keys(JSON.parse(fs.readFileSync(box.configFile, "utf8"))).length, 45);
  });

  test("any sequence of changes reads back, with the comments intact", () => {
    const { pick, some } = seeded(11);
    for (let round = 0; round < 300; round++) {
      let text = pick(["// c", "{} // c", '{"a":1/* c */}', '{"a":1,// c\n}', '{ // c\n "b": {"a": [1,],},\n}']);
      for (let step = 0; step < 4; step++) {
        const [path, value] = [[pick(["a", "b"]), ...some(["a", "b", 'q"'], 2)], pick([1, "}", [1], { z: {} }])];
        text = setInJsonc(text, path, value);
        assert.deepEqual(
          path.reduce((object, key) => object[key], parseJsoncTree(text).value),
          value,
        );
        assert.match(text, /\/[/*] c/);
      }
    }
  });
});
