import assert from "node:assert/strict";
import { UsageError } from "../../src/base/errors.ts";
import { isObject, parseJson } from "../../src/base/json.ts";
import { JsonSyntaxError, parseJsoncTree, setInJsonc } from "../../src/base/jsonc.ts";
import { loadConfig } from "../../src/config/load.ts";
import { DEFAULTS, ENDPOINT_FIELDS, SETTING_FIELDS } from "../../src/config/schema.ts";
import { createBox, KEY } from "../support/box.js";
import { anyJson, anyObject, reshape, words } from "./inputs.js";

const NAMES = Object.keys({ ...ENDPOINT_FIELDS, ...SETTING_FIELDS });
const USUAL = {
  api_key: KEY,
  model: "{env:MODEL}",
  max_retries: 3,
  permissions: { deny: ["run_command(git push *)"] },
  providers: { local: { base_url: "http://127.0.0.1:8080/v1", headers: { "x-token": KEY } } },
};
const GAPS = ["", "", " ", "\n  ", "\r\n\t", '/* note, "} */', "// note ]\n"];

const box = createBox();

/** With comments and trailing commas. */
function written(value, random) {
  const gap = () => random.pick(GAPS);
  if (!value || typeof value !== "object") return gap() + JSON.stringify(value) + gap();
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  const name = (key) => (open === "{" ? `${written(key, random)}:` : "");
  const items = Object.entries(value).map(([key, item = null]) => name(key) + written(item, random));
  return gap() + open + items.join(",") + (items.length > 0 ? random.pick(["", ","]) : "") + gap() + close + gap();
}

function unless(Refusal, work) {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    assert.ok(!error.message.includes(KEY), "an error quotes the key");
  }
}

function read(text) {
  box.configure(text);
  return unless(UsageError, () => loadConfig({ MODEL: "tiny" }, box.configFile));
}

function withValue(old, [key, ...deeper], value, appends) {
  // One string where a list belongs stays, as the list's first item.
  const kept = Array.isArray(old) || typeof old === "string" ? [old].flat() : [];
  if (key === undefined) return appends ? [...kept, value] : value;
  const members = new Map(isObject(old) ? Object.entries(old) : []);
  return Object.fromEntries(members.set(key, withValue(members.get(key), deeper, value, appends)));
}

export const config = {
  pieces: [...'{}[]",:\\ \n', ...words('// /* */ {"a": "a":1, null 1e999 - {env:NONE} \\u00')],
  sample(random) {
    const settings = { ...USUAL, [random.pick(NAMES)]: anyJson(random), ...anyObject(random) };
    const value = random.below(2) ? settings : reshape(settings, random);
    return random.below(2) ? written(value, random) : JSON.stringify(value);
  },
  read,
  check(text, random) {
    const [strict, found] = [parseJson(text), unless(JsonSyntaxError, () => parseJsoncTree(text).value)];
    if (strict !== undefined) assert.deepEqual(found, strict);
    const { settings = DEFAULTS, warnings = [], secrets = [] } = read(text) ?? {};
    assert.ok(!secrets.includes(KEY) || !warnings.join().includes(KEY), "a warning quotes the key");
    for (const [name, usual] of Object.entries(DEFAULTS)) {
      const value = settings[name];
      const isListOfNames = name === "inherit_env" && Array.isArray(value);
      if (isListOfNames) for (const item of value) assert.equal(typeof item, "string", name);
      else assert.equal(typeof value, typeof usual, name);
    }
    if (!isObject(found)) return;

    const path = [random.pick([...Object.keys(found), "new"]), ...random.some(words("a deny local __proto__"), 2)];
    const change = [path, anyJson(random), random.below(2) === 0];
    assert.deepEqual(parseJsoncTree(setInJsonc(text, ...change)).value, withValue(found, ...change));
    const notes = (jsonc) => jsonc.split("note").length;
    assert.equal(notes(setInJsonc(text, ["unheard of"], 1)), notes(text), "a comment was lost");
  },
  roundTrip(random) {
    const value = anyJson(random, 4);
    assert.deepEqual(parseJsoncTree(written(value, random)).value, value);
  },
};
