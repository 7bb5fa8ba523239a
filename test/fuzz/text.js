// What reads a file's or a program's text: encodings, secrets, terminal output, and the look for omitted code.

import assert from "node:assert/strict";
import { decode, encodeFile, showText } from "../../src/base/encoding.ts";
import { fuzzyMatcher } from "../../src/base/fuzzy.ts";
import { compileSecretPattern, createTimedSearch } from "../../src/base/secret-patterns.ts";
import { createRedactor } from "../../src/base/secrets.ts";
import { decodeFile, decodeText, encodeUnicodeFile, isUtf16 } from "../../src/base/unicode.ts";
import { findPlaceholder } from "../../src/tools/placeholders.ts";
import { createEscapeFilter, lastFrames } from "../../src/tools/terminal-text.ts";
import { decodeBody } from "../../src/tools/web/body.ts";
import { anyText, chunksOf, trickle, words } from "./inputs.js";

const ENCODINGS = words("utf-8 gbk gb18030 big5 shift_jis euc-jp euc-kr iso-2022-jp windows-1251").map((name) => ({
  name,
  bomBytes: 0,
}));
const BYTES = [
  ..."a0\\\n\x80\x81\x8e\x8f\xa1\xa4\xe3\xed\xfe\xff",
  ...["\xd6\xd0", "\x81\x30\x81\x30", "\x90\x30\x81\x30", "\x87\x90", "\xe6\xbc\xa2", "\xef\xbb\xbf", '$"'],
  ...["\x1b$B", "\x1b(B", "\x1b(I", "\x1b(J", "<meta charset=gbk>"],
];

export const encodings = {
  pieces: BYTES,
  sample: ({ some }) => some(BYTES, 12).join(""),
  read: (text) => ENCODINGS.map((encoding) => decode(Buffer.from(text, "latin1"), encoding)),
  check(given) {
    const bytes = Buffer.from(given, "latin1");
    for (const encoding of ENCODINGS) {
      const text = decode(bytes, encoding);
      assert.deepEqual(encodeFile({ text, encoding }, bytes), bytes, encoding.name);
      const shown = showText(text, encoding);
      assert.ok(shown.isWellFormed() && shown.length === text.length, encoding.name);
    }
    decodeBody(bytes, `text/html; charset=${given}`, true);
  },
};

const UNICODE_BYTES = [...BYTES, "\0", "a\0", "\0a", "\xd8", "\xdc", "\xff\xfe", "\xfe\xff"];
const MARKED = [
  { name: "utf-8", bomBytes: 3 },
  { name: "utf-16le", bomBytes: 2 },
  { name: "utf-16be", bomBytes: 2 },
];

/** A file whose encoding nobody has named, so that its first bytes decide. */
export const detectedEncodings = {
  pieces: UNICODE_BYTES,
  sample: ({ pick, some }) =>
    pick(["", "\xef\xbb\xbf", "\xff\xfe", "\xfe\xff", "a\0".repeat(4), "\0a".repeat(4)]) +
    some(UNICODE_BYTES, 12).join(""),
  read: (text) => decodeText(Buffer.from(text, "latin1")),
  check(given) {
    const bytes = Buffer.from(given, "latin1");
    const file = decodeFile(bytes);
    if (!file) return assert.ok(bytes.includes(0), "it has no NUL, but counts as binary");
    const whole = isUtf16(file.encoding) ? bytes.subarray(0, bytes.length & ~1) : bytes;
    assert.deepEqual(encodeUnicodeFile(file), whole);
  },
  roundTrip(random) {
    const file = { text: anyText(random).replaceAll("\0", ""), encoding: random.pick(MARKED) };
    assert.deepEqual(decodeFile(encodeUnicodeFile(file)), file);
  },
};

const KEY = "sk-dummy-0123456789";
const PATTERN_PIECES = words(
  "a b ab \\d [ab] [^a] . + * ? {2} {1,2} | ( ) (?: (?=b) (?!a) (?<=a) (?<n>a) \\b ^ $ \\1 \\p{L}",
);
const search = createTimedSearch(() => {});

/** A stream must come out as the whole text would, whatever the user's pattern is and wherever the chunks end. */
export const secretStreams = {
  pieces: PATTERN_PIECES,
  sample: ({ some }) => `a${some(PATTERN_PIECES, 4).join("")}`,
  read: (text) => compileSecretPattern(text, ""),
  check(source, random) {
    const pattern = compileSecretPattern(source, "");
    if (typeof pattern === "string") return;
    const redactor = createRedactor([KEY]);
    redactor.setUserSecrets({ values: [], patterns: [pattern], search });
    const text = random.some([..."aab1 \n", KEY], 12).join("");
    const stream = redactor.stream();
    const streamed = chunksOf(text, random).map(stream.push).join("") + stream.flush();
    assert.equal(streamed, redactor.text(text), JSON.stringify(text));
    assert.ok(!streamed.includes(KEY));
  },
};

const OUTPUT = [
  ...["abc", "\n", "\r", "\r\n", "\b", "\x1b", "[", "99999999999999999999999", ";", "\x07"],
  ...["[31m", "[2K", "[2A", "[1B", "[3D", "[G", "]0;title\x07", "]8;;url\x1b\\", "(B"].map((rest) => `\x1b${rest}`),
];

function filtered(chunks) {
  const filter = createEscapeFilter();
  return chunks.map((chunk) => filter(chunk)).join("") + filter("", true);
}

export const commandOutput = {
  pieces: OUTPUT,
  sample: ({ some }) => some(OUTPUT, 12).join(""),
  read: (text) => lastFrames(filtered(trickle(text))),
  check(text, random) {
    const whole = filtered([text]);
    assert.equal(filtered(chunksOf(text, random)), whole);
    assert.doesNotMatch(lastFrames(whole), /[\b]|\r(?!\n)/);
  },
};

const CODE = [
  "a();",
  "b();",
  "}",
  "",
  "// ... rest unchanged ...",
  "/* ... */",
  "# existing code",
  "```",
  "```js",
  "...",
];

export const omittedCode = {
  pieces: [...CODE, "\n", "/*", "<!--", " //", "…"],
  sample: ({ some }) => some(CODE, 8).join("\n"),
  read: (text) => findPlaceholder("a();\nb();\nc();\n", text, "a.md"),
  check(text) {
    const found = this.read(text);
    assert.ok(!found || (text.includes(found.line) && found.lostLines > 0));
    assert.equal(findPlaceholder(text, text, "a.md"), undefined);
  },
};

const NAME_PIECES = words("a b src/ .ts A é - ] ^ \\ ( .");

export const fuzzyQuery = {
  pieces: NAME_PIECES,
  sample: ({ some }) => some(NAME_PIECES, 4).join(""),
  read: (text) => fuzzyMatcher(text)("src/a/b.ts"),
  check(text) {
    const cost = fuzzyMatcher(text);
    const name = `src/${text} b`;
    assert.ok(cost(name) >= 0, "a name does not match a part of itself");
    assert.deepEqual([cost(name, cost(name) + 1), cost(name, cost(name))], [cost(name), undefined]);
  },
};
