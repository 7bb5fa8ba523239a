// The fuzz targets for what people type: flash's flags, a slash command with its argument, and an address in set-up.

import assert from "node:assert/strict";
import { UsageError } from "../../src/base/errors.ts";
import { FLAG_TABLE, FLAGS, parseFlags, wantsJson } from "../../src/cli/flags.ts";
import { maxCostFlag, timeoutFlag } from "../../src/cli/run-flags.ts";
import { readAddress } from "../../src/host/setup/steps.ts";
import { readArguments } from "../../src/host/slash/mcp-prompts.ts";
import { councilPrompt } from "../../src/host/slash/prompts.ts";
import { parseSlash, splitFirstWord } from "../../src/host/syntax.ts";
import { anyText, words } from "./inputs.js";

/** Returns what `read` does, or undefined if it refuses its input. Any other error is a finding. */
function unlessRefused(read) {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
  }
}

const FLAG_VALUES = words("1h30m 90 0.50 $2 12 a=b latest -");

function anyFlag({ pick }) {
  const [name, { value }] = pick(FLAG_TABLE);
  return value ? `--${name}${pick(" =")}${pick(Array.isArray(value) ? value : FLAG_VALUES)}` : `--${name}`;
}

function readFlags(text) {
  const argv = text.split(" ");
  const given = unlessRefused(() => parseFlags(argv)) ?? {};
  const [timeout, cost] = [timeoutFlag, maxCostFlag].map((read) => unlessRefused(() => read(given)));
  return { given, timeout, cost, isJson: wantsJson(argv) };
}

export const flags = {
  pieces: [" ", ...words("- -- = -p -cp c . 9 ms h --deny=a --timeout=1 --max-cost=1 --__proto__")],
  sample: (random) => [anyFlag(random), anyFlag(random), ...random.some(["-c", "-p", "--", "fix it"], 2)].join(" "),
  read: readFlags,
  check(text) {
    const { given, timeout = 1, cost = 1, isJson } = readFlags(text);
    for (const name of Object.keys(given)) assert.ok(name === "prompt" || Object.hasOwn(FLAGS, name));
    assert.ok(timeout >= 1 && timeout < 2 ** 31, "a timer cannot hold that time");
    assert.ok(cost > 0 && Number.isFinite(cost));
    if (given["output-format"]?.endsWith("json")) assert.ok(isJson);
  },
  roundTrip(random) {
    const text = `-${anyText(random)}`;
    assert.deepEqual(parseFlags([`--goal=${text}`, "--", text, "--auto"]), { goal: text, prompt: `${text} --auto` });
  },
};

const PROMPT = { parameters: [{ name: "id", isRequired: true }, { name: "note" }] };

function readLine(text) {
  const { name, argument = "" } = parseSlash(text) ?? {};
  const values = unlessRefused(() => readArguments(PROMPT, "s:review", argument));
  return {
    name,
    argument,
    values,
    split: splitFirstWord(argument),
    council: unlessRefused(() => councilPrompt(argument)),
  };
}

export const slashLine = {
  pieces: [..." \n/=\"':", "id=", "--preset "],
  sample: ({ pick, some }) =>
    [pick(["/s:review", " /council"]), ...some(["7", 'id="a b"', "note='c'", "--preset x", "why not"], 4)].join(" "),
  read: readLine,
  check(text) {
    const { name, argument, values, split, council } = readLine(text);
    if (!name) return;
    assert.equal(text.trim().slice(`/${name}`.length).trim(), argument);
    assert.equal(split.join("").replace(/\s/g, ""), argument.replace(/\s/g, ""));
    if (values) assert.ok("id" in values && Object.keys(values).every((key) => key === "id" || key === "note"));
    if (council) assert.ok(argument.endsWith(council.text));
  },
  roundTrip(random) {
    const id = anyText(random).replaceAll('"', "");
    assert.deepEqual(readArguments(PROMPT, "s:review", `two words id="${id}"`), { id, note: "two words" });
  },
};

export const address = {
  pieces: [..."./:@[]?#\\", "://", "localhost", "99999"],
  sample: ({ pick }) =>
    pick(["", "http://", "https://"]) + pick(["localhost", "[::1]", "10.0.0.2", "a.example"]) + pick(["", ":80/v1"]),
  read: readAddress,
  check(text) {
    const url = readAddress(text);
    if (url !== undefined) assert.match(new URL(url).protocol, /^https?:$/);
  },
};
