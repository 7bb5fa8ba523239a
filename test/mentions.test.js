// Mentions: how they are read, what the picker is offered, and the paths that a terminal types for dragged files.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { test } from "node:test";
import { fuzzyMatcher } from "../src/base/fuzzy.ts";
import { pathListsIn } from "../src/host/mentions/pasted-paths.ts";
import { asMention, mayBeImagePaths, mentionAt, mentionsIn } from "../src/host/syntax.ts";
import { until } from "./support/box.js";
import { startSession } from "./support/host.js";
import { seeded } from "./support/random.js";

const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);
const SHOT = "Shot at 9.41\u202fAM.png";

async function suggested({ send }, query) {
  let result;
  await until("the list of files", async () => {
    ({ result } = await send({ type: "suggest_mentions", query }));
    return !result.isPartial;
  });
  return result.items.map(({ name }) => name);
}

test("a mention is attached beside other scripts' text, with odd spaces, and before a line number", async (t) => {
  const cases = [
    ["请看@a.txt，然后@b.txt。", ["a.txt", "b.txt"]],
    ["「@a.txt」と@b.txtを見て", ["a.txt", "b.txt"]],
    ["@文档（一）.txt，好", ["文档（一）.txt"]],
    ["@a.txt를 봐\u3000@b.txt\u00a0ok", ["a.txt", "b.txt"]],
    ["@a.txt's and @b.txt:12 and @a.txt#L3-5", ["a.txt", "b.txt"]],
    ['@at\\ 9\u202fAM.txt and @"cafe\u0301.txt"', ["at 9\u202fAM.txt", "café.txt"]],
    ['@"at 9 AM.txt"', ["at 9\u202fAM.txt"]],
    ["josé@a.txt", []],
  ];
  const files = Object.fromEntries(cases.flatMap(([, names]) => names.map((name) => [name, name])));
  const session = await startSession(
    t,
    cases.map(() => ({ text: "ok" })),
    { files },
  );
  for (const [text, names] of cases) {
    const before = session.of("result").length;
    await session.send({ type: "input", text });
    await session.next("turn_end");
    assert.deepEqual(
      session
        .of("result")
        .slice(before)
        .map(({ subject }) => subject.normalize()),
      names,
      text,
    );
  }
  assert.deepEqual([...session.warnings, ...session.of("notice")], []);
});

test("a mention that attaches nothing says so", async (t) => {
  const files = Object.fromEntries(Array.from({ length: 21 }, (_, index) => [`f${index}`, ""]));
  const { send, next, of } = await startSession(t, [{ text: "ok" }], { files });
  await send({ type: "input", text: `@src/typo.js @Override @${Object.keys(files).join(" @")}` });
  await next("turn_end");
  assert.deepEqual(
    of("notice").map(({ text }) => text),
    [
      "@src/typo.js, @Override are not attached, since there is no such file.",
      "@f20 is not attached, since a prompt takes at most 20 mentions.",
    ],
  );
});

test("any name that the picker writes is read back as itself", () => {
  const random = seeded(1);
  for (let round = 0; round < 500; round++) {
    const name = `${random.some([..."ab/ \t\"'`\\@.,)(文，。\u202f😀"], 6).join("")}${random.pick([..."a.)。\\ "])}`;
    const text = `see ${asMention(name)}`;
    assert.deepEqual([mentionsIn(`${text} now`), mentionAt(text, text.length)], [[name], { start: 4, name }], text);
  }
  for (const text of ["me@ex", "@a ", "```\n@a", "!ls @a"]) assert.equal(mentionAt(text, text.length), undefined, text);
});

test("the likeliest name comes first", () => {
  for (const [query, ...ranked] of [
    ["main", "a/b/c/main.ts", "mainly.ts", "domain.ts", "main/x.ts", "my/app/index.ts"],
    ["utiltime", "src/utils/timeout-manager.js", "u/t/i/l/time.js"],
    ["src/", "src/a.ts", "src/.hidden", "src/a/b.ts", "lib/src/a.ts"],
    ["CAFÉ", "cafe\u0301.md", "cafés.md"],
  ]) {
    const cost = fuzzyMatcher(query);
    assert.deepEqual(
      ranked.toReversed().sort((a, b) => cost(a) - cost(b)),
      ranked,
    );
    assert.equal(cost("zzz"), undefined);
  }
});

test("a name has a cost just if it has the query's characters in order, and a ceiling only takes costs away", () => {
  const pieces = ["a", "B", "ab", "/", ".", "-", "]", "^", "\\", " ", "é", "E\u0301", "e", "说", "Я", "😀"];
  const texts = (length) => (length === 0 ? [""] : texts(length - 1).flatMap((text) => pieces.map((p) => text + p)));
  const fold = (text) => text.normalize().toLowerCase();
  const names = texts(3).filter((_, index) => index % 7 === 0);
  for (const query of [...texts(1), ...texts(2)]) {
    const costOf = fuzzyMatcher(query);
    const inOrder = new RegExp([...fold(query)].map(RegExp.escape).join(".*"));
    for (const name of names) {
      const cost = costOf(name);
      assert.equal(cost !== undefined, inOrder.test(fold(name)), `${query} in ${name}`);
      if (cost !== undefined) assert.deepEqual([costOf(name, cost), costOf(name, cost + 1)], [undefined, cost]);
    }
  }
});

test("the picker leaves out what is ignored or denied, and finds new files", async (t) => {
  const files = { ".gitignore": "out/\n", "src/key.ts": "", "out/key.js": "", "node_modules/key/a": "" };
  for (let index = 0; index < 60; index++) files[`vault/key${index}`] = "";
  const session = await startSession(t, [], { files, permissions: { deny: ["read_file(vault)"] } });
  assert.deepEqual(await suggested(session, "key"), ["src/key.ts"]);
  assert.deepEqual(await suggested(session, ""), ["src/", ".gitignore", "src/key.ts"]);
  assert.deepEqual(await suggested(session, "vault/"), []);
  assert.deepEqual(await suggested(session, "out/k"), ["out/key.js"]);
  fs.writeFileSync(session.box.path("fresh.md"), "");
  await until("the new file", async () => (await suggested(session, "fresh")).length === 1);
});

test("only the owner is offered names outside the project", async (t) => {
  for (const [frontEnd, count] of [
    ["repl", 1],
    ["program", 0],
  ]) {
    const session = await startSession(t, [], { frontEnd });
    fs.writeFileSync(`${session.box.outside}/private.txt`, "");
    assert.equal((await suggested(session, `${session.box.outside}/priv`)).length, count);
  }
});

test("dragged paths are read in each terminal's quoting", () => {
  const path = "/a b/it's 9\u202fAM.png";
  for (const [pasted, paths = [path]] of [
    [path],
    ["/a\\ b/it\\'s\\ 9\u202fAM.png "],
    ["/a\\ b/it\\'s\\ 9\\\u202fAM.png"],
    ["'/a b/it'\\''s 9\u202fAM.png' "],
    [`"${path}"`],
    ["$'/a b/it\\'s 9\\xe2\\x80\\xafAM.png'"],
    ["$'/a b/it\\'s 9\\342\\200\\257AM.png'"],
    ["file:///a%20b/it's%209%E2%80%AFAM.png\n"],
    ["file://localhost/a%20b/it%27s%209%E2%80%AFAM.png"],
    ['"C:\\Users\\me\\a b.png"', ["/mnt/c/Users/me/a b.png"]],
    ["/a\\ b.png '/c d.JPG' /e.txt", ["/a b.png", "/c d.JPG", "/e.txt"]],
    ["/a b.png\n/c d.png\n", ["/a b.png", "/c d.png"]],
  ]) {
    assert.ok(mayBeImagePaths(pasted), pasted);
    assert.ok(
      pathListsIn(pasted).some((list) => list.join("\n") === paths.join("\n")),
      pasted,
    );
  }
});

test("a paste that is only paths has its images loaded, under the deny rules", async (t) => {
  const files = { [SHOT]: PNG, "a.txt": "", "bad.png": "text", "secret.png": PNG };
  const { send } = await startSession(t, [], { files, permissions: { deny: ["read_file(secret.png)"] } });
  const read = (text) => send({ type: "read_pasted_paths", text });
  const image = { name: SHOT, mediaType: "image/png", data: PNG.toString("base64") };
  assert.deepEqual((await read(`'${SHOT}' a.txt`)).result.files, [{ path: SHOT, image }, { path: "a.txt" }]);
  for (const text of [`see '${SHOT}'`, "missing.png"]) assert.deepEqual((await read(text)).result.files, []);
  assert.match((await read("bad.png")).error.message, /is not a PNG/);
  assert.match((await read("secret.png")).error.message, /Cannot attach secret\.png/);
  assert.match((await read(`'${SHOT}' `.repeat(5))).error.message, /at most 4 images/);
});

test("a huge prompt is read for mentions in bounded memory", () => {
  assert.equal(mentionsIn(Array.from({ length: 6000 }, (_, i) => `@f${i}`).join(" ")).length, 5000);
  assert.deepEqual(
    mentionsIn(`@${"x".repeat(10_000_000)} @b`).map(({ length }) => length),
    [4096, 1],
  );
});
