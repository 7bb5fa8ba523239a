// Inputs that are refused before they have been read, copied or kept whole.

import assert from "node:assert/strict";
import { truncateSync } from "node:fs";
import { test } from "node:test";
import { copyPlugin } from "../src/extensions/plugins/copy.ts";
import { readAuthorities } from "../src/llm/authorities.ts";
import { gatherLines } from "../src/tui/input/pasted-lines.ts";
import { createBox } from "./support/box.js";

const MIB = 1024 * 1024;

test("a folder of certificates has a limit on its size in all", () => {
  const box = createBox({ a: "", b: "", c: "" });
  for (const name of "abc") truncateSync(box.path(name), 15 * MIB);
  const warnings = [];
  readAuthorities({ SSL_CERT_DIR: box.project }, (text) => warnings.push(text));
  assert.match(warnings.join(), /SSL_CERT_DIR is ignored: its files are over 32 MiB in all/);
});

test("nothing is copied of a plugin that is too large", async () => {
  const box = createBox({ "plugin/a": "a", "plugin/z": "" });
  truncateSync(box.path("plugin/z"), 257 * MIB);
  const [from, to] = ["plugin", "copy"].map(box.path);
  await assert.rejects(copyPlugin({ from, to, packageRoot: from }, new AbortController().signal), /256 MiB/);
  assert.equal(box.exists("copy"), false);
});

test("with --plain, a paste that is too large is dropped at once, and the next one arrives", (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const [messages, warnings] = [[], []];
  const take = gatherLines(
    (text) => messages.push(text),
    (text) => warnings.push(text),
  );
  const line = "x".repeat(MIB);
  for (let i = 0; i < 40; i++) take(line);
  assert.match(warnings.join(), /^That paste is over [^,]*, and is dropped[^,]*$/);
  t.mock.timers.runAll();
  for (const text of ["a", "b"]) take(text);
  t.mock.timers.runAll();
  assert.deepEqual(messages, ["a\nb"]);
});
