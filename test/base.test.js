import assert from "node:assert/strict";
import { test } from "node:test";
import { countChanges, diffLines } from "../src/base/diff.ts";
import { decode, decodeFile, decodeText, encode, encodeFile } from "../src/base/encoding.ts";
import { isTemporaryFileOf, temporaryFileName } from "../src/base/files.ts";
import { parseJson } from "../src/base/json.ts";
import { schemaProblem, schemaViolations } from "../src/base/json-schema.ts";
import { findProgram } from "../src/base/programs.ts";
import { createRedactor } from "../src/base/secrets.ts";
import { escapeControls, escapeInvisible } from "../src/base/text.ts";
import { createBox } from "./support/box.js";
import { seeded } from "./support/random.js";

function longestCommon(a, b) {
  let row = Array(b.length + 1).fill(0);
  for (const item of a) {
    const next = [0];
    for (const [j, other] of b.entries()) next.push(item === other ? row[j] + 1 : Math.max(row[j + 1], next[j]));
    row = next;
  }
  return row.at(-1);
}

test("a diff turns one list into the other, by the fewest edits", () => {
  const { some } = seeded(5);
  for (let round = 0; round < 3000; round++) {
    const [before, after] = [some([..."abc"], 12), some([..."abc"], 12)];
    const patched = [...before];
    let edits = 0;
    for (const { from, to, newFrom, newTo } of diffLines(before, after).reverse()) {
      patched.splice(from, to - from, ...after.slice(newFrom, newTo));
      edits += to - from + newTo - newFrom;
    }
    assert.deepEqual([patched, edits], [after, before.length + after.length - 2 * longestCommon(before, after)]);
  }
  const lines = (prefix) => Array.from({ length: 5000 }, (_, i) => `${prefix}${i}\n`).join("");
  assert.deepEqual(countChanges(lines("a"), lines("b")), { added: 5000, removed: 5000 });
});

test("any bytes survive being decoded and encoded", () => {
  const { some } = seeded(6);
  const tricky = [
    0x41, 0x0a, 0x80, 0x82, 0x9f, 0xa0, 0xb2, 0xbf, 0xc0, 0xc3, 0xe0, 0xed, 0xef, 0xf0, 0xf4, 0x90, 0xff, 0xd8, 0xdc,
  ];
  for (let round = 0; round < 5000; round++) {
    const bytes = Buffer.from(some(tricky, 12));
    for (const name of bytes.length % 2 ? ["utf-8"] : ["utf-8", "utf-16le", "utf-16be"]) {
      assert.deepEqual(encode(decode(bytes, { name }), { name }), bytes);
    }
  }
});

test("a file is written back with its own encoding and byte order mark", () => {
  const utf16 = (text) => Buffer.from(text, "utf16le");
  for (const text of ["name: é€\r\n", "\ufeffname: é€\r\n"]) {
    for (const bytes of [Buffer.from(text), utf16(text), utf16(text).swap16()]) {
      assert.equal(decodeText(bytes), "name: é€\r\n");
      assert.deepEqual(encodeFile(decodeFile(bytes)), bytes);
    }
  }
});

test("stray bytes read as Windows-1252", () => {
  const bytes = Buffer.from([0x80, 0x20, 0x81, 0x20, 0x93, 0xe9, 0x20, 0x9f, 0xff]);
  assert.equal(decodeText(bytes), "€ \x81 “é Ÿÿ");
});

test("a stream is redacted as the whole text would be, and filler keys are left alone", () => {
  const { some, below } = seeded(8);
  const redactor = createRedactor(["sk-1234", "sk-sk-99999", "ollama", "lm-studio", "x"]);
  for (let round = 0; round < 1000; round++) {
    const text = some(["sk-", "1234", "99999", " "], 10).join("");
    const stream = redactor.stream();
    let output = "";
    for (let at = 0, size = 1; at < text.length; at += size, size = below(5))
      output += stream.push(text.slice(at, at + size));
    assert.equal(output + stream.flush(), redactor.text(text));
  }
  assert.equal(redactor.text("ollama lm-studio x sk-1234"), "ollama lm-studio x [redacted key]");
});

test("control and direction characters are made visible", () => {
  assert.equal(escapeControls("a\x1b[2J\x9b\r\u202e\t👩‍👧\r\n"), "a\\x1b[2J\\x9b\\r\\u{202e}\t👩‍👧\n");
  assert.equal(escapeInvisible("a b\\n\n\u00a0\u200d\u{e0041}"), "a b\\\\n\\n\\xa0\\u{200d}\\u{e0041}");
});

test("a schema may hold the bounds and the ids of 64-bit numbers", () => {
  const fitting = (schema, ...values) => {
    assert.equal(schemaProblem(parseJson(schema)), undefined);
    return values.filter((value) => schemaViolations(parseJson(schema), parseJson(value), "it").length === 0);
  };
  const id = "1234567890123456789";
  assert.deepEqual(fitting('{"type":"integer","maximum":9223372036854775807}', "7", id, `${id}0`), ["7", id]);
  assert.deepEqual(fitting(`{"enum":[${id}],"const":${id}}`, id, "1234567890123456788"), [id]);
});

test("a folder on the PATH is not taken for the program of its name", () => {
  const box = createBox({ "first/sh/notes": "" });
  assert.equal(findProgram("sh", `${box.path("first")}:/bin`), "/bin/sh");
});

test("ISO-2022-JP keeps the escapes beside its invalid bytes", () => {
  const encoding = { name: "iso-2022-jp", bomBytes: 0 };
  for (const damaged of ["\x1b$B0\x1b$B0\xff", "a\x1b(Iet", "\x1b$B))\x1b(B"]) {
    const bytes = Buffer.from(damaged, "latin1");
    assert.deepEqual(encodeFile({ text: decode(bytes, encoding), encoding }, bytes), bytes);
  }
});

test("temporary names do not repeat, and are known for this process's", () => {
  const names = new Set(Array.from({ length: 20_000 }, temporaryFileName));
  assert.equal(names.size, 20_000);
  assert.ok(names.values().every((name) => isTemporaryFileOf(process.pid, name)));
});
