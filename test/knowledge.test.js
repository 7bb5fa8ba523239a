// /knowledge and knowledge_search: what is indexed, what is found, changed files, embeddings and the stored files.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { withIndex } from "../src/memory/index/database.ts";
import { passageWithId } from "../src/memory/index/files.ts";
import { rankByWords } from "../src/memory/index/ranking.ts";
import { queryTerms } from "../src/memory/index/terms.ts";
import { indexFile, sourcesFile } from "../src/memory/paths.ts";
import { KEY, ROOT, until, writeFiles } from "./support/box.js";
import { sendJson } from "./support/endpoint.js";
import { memorySession } from "./support/memory.js";

const FIXTURES = join(ROOT, "test/fixtures/memory-v1");

/** Each is a passage, and then queries that must find it before all the others. The index in the fixtures holds the passages. */
const SAMPLES = [
  ["function parseHTTPHeader(raw_bytes) {}", "parse_http_header", "header", "rawBytes"],
  ["The runner retried the failing uploads.", "retry upload", "fails"],
  ["缓存失效以后会重新连接数据库。", "缓存", "如何连接数据库", "库"],
  ["サーバーの設定を変更してください。", "設定", "ｻｰﾊﾞｰ"],
  ["비밀번호를 잊었을 때 책을 보세요.", "비밀번호가", "책"],
  ["ระบบจะสำรองข้อมูลทุกคืน", "ข้อมูล", "การสำรอง"],
  ["Le café est fermé à Noël.", "cafe", "NOEL", "ferme\u0301e"],
  ["Die Datenbankverbindung liegt an der Straße.", "Verbindung", "strasse"],
  ["Резервные копии базы хранятся неделю.", "резервная копия", "база"],
  ["Οι λογαριασμοί κλειδώνουν.", "ΛΟΓΑΡΙΑΣΜΟΣ"],
  ["İstanbul'daki sunucularımız ışıklı.", "istanbul", "sunucu", "IŞIKLI"],
  ["Đường truyền bị gián đoạn.", "duong truyen"],
  ["وَالمَكْتَبَةُ مُغْلَقَةٌ", "مكتبة"],
  ["किताबें पुस्तकालय में हैं।", "किताब"],
  ["המחשבים החדשים הגיעו", "מחשב"],
];

const hitsIn = (text) => text.match(/^\S+:\d+(?= \(lines|$)/gm) ?? [];

async function withKnowledge(t, files, options) {
  const s = await memorySession(t, { files, ...options });
  const added = await s.slash("/knowledge add docs");
  const search = async (query) => hitsIn((await s.slash(`/knowledge search ${query}`)).text);
  return { ...s, added, search };
}

test("words are found in any script, whatever their case, accents and endings", async (t) => {
  const s = await withKnowledge(t, Object.fromEntries(SAMPLES.map(([text], at) => [`docs/${at}.txt`, text])));
  for (const [at, [, ...queries]] of SAMPLES.entries())
    for (const query of queries) assert.equal((await s.search(query))[0], `docs/${at}.txt:1`, query);
});

test("the tool is offered once there is knowledge, takes any text, and names the line of each hit", async (t) => {
  const filler = "Nothing of note is on this line, which only takes room.\n".repeat(100);
  const files = {
    "docs/guide.md":
      "# Guide\r\n\r\n## Backups\r\n\r\n```sh\r\n# not a heading\r\n```\r\nThey run nightly.\r\n## Other\r\nMore.\r\n",
    "docs/long.txt": `${filler}The walrus is here.\n${filler}`,
    "docs/page.html": "<html>\n<script>\nlet hidden;\n</script>\n<p\nclass=x>An ot<b>ter</b> &amp; a seal</p>",
    "docs/wide.txt": Buffer.from("\ufeffOne\nNarwhal\n", "utf16le"),
  };
  const s = await memorySession(t, { files });
  await s.turn();
  assert.ok(!s.offered().includes("knowledge_search"));
  await s.slash("/knowledge add docs");
  const find = async (query, limit) => (await s.tool("knowledge_search", { query, limit })).text;

  assert.match(await find("nightly"), /^docs\/guide\.md:8 \(lines 1-8\)\n# Guide\n.*They run nightly\.$/s);
  assert.ok(s.offered().includes("knowledge_search"));
  assert.equal(await find("otter"), "docs/page.html:6\nAn otter & a seal");
  assert.deepEqual(hitsIn(await find("walrus narwhal")).sort(), ["docs/long.txt:101", "docs/wide.txt:2"]);
  assert.deepEqual([hitsIn(await find("room")).length, hitsIn(await find("room", 2)).length], [5, 2]);
  for (const query of ["hidden", "", '"', "AND", "NEAR(x y)", "c++ -x text:* ^", "\0\ud800", "_", "z".repeat(100_000)])
    assert.equal(await find(query), "No passage matches.", query.slice(0, 20));

  await s.slash("/knowledge remove docs");
  await s.turn();
  assert.ok(!s.offered().includes("knowledge_search"));
  assert.deepEqual(fs.readdirSync(dirname(sourcesFile(s.box.location))), []);
});

test("ignore and deny rules hold, keys are not stored, and what was skipped is named", async (t) => {
  const files = {
    ".gitignore": "*.log\n",
    "docs/a.md": `Lemur ${KEY} sk-${"a1".repeat(12)}`,
    "docs/later.md": "Lemur",
    "docs/run.log": "Lemur",
    "docs/node_modules/x.js": "Lemur",
    "docs/private/b.md": "Lemur",
    "docs/.env": "Lemur",
    "docs/logo.png": Buffer.from([0x89, 0, 0, 1]),
    "docs/gbk.txt": Buffer.from("cafdbeddbfe2", "hex"),
  };
  const s = await memorySession(t, { files, permissions: { deny: ["read_file(docs/private/**)"] } });
  writeFiles(s.box.outside, { "out.md": "Lemur" });
  fs.symlinkSync(join(s.box.outside, "out.md"), s.box.path("docs/link.md"));
  assert.deepEqual((await s.slash("/knowledge add docs")).text.split("\n").sort(), [
    "Skipped (a link or a special file): docs/link.md",
    "Skipped (binary): docs/logo.png",
    "Skipped (ignored, a dependency or build output): docs/node_modules, docs/run.log",
    "Skipped (may hold keys): docs/.env",
    "Skipped (not UTF-8 or UTF-16): docs/gbk.txt",
    "Skipped (withheld by the permission rules): docs/private/b.md",
    "docs: 2 files indexed",
  ]);
  assert.doesNotMatch(fs.readFileSync(indexFile(s.box.location), "latin1"), /0123456789abcdef|a1a1a1/);

  const config = JSON.parse(fs.readFileSync(s.box.configFile));
  s.box.configure({ ...config, permissions: { deny: ["read_file(docs/private/**)", "read_file(docs/later.md)"] } });
  const stricter = await s.another();
  assert.deepEqual(hitsIn((await stricter.tool("knowledge_search", { query: "lemur" })).text), ["docs/a.md:1"]);

  assert.match(await s.refusal("/knowledge add docs/private/b.md"), /a permission rule covers it/);
  assert.match(await s.refusal("/knowledge add ~/.config/flashlite"), /flash's or the system's own/);
  assert.match(await s.refusal("/knowledge add missing"), /no such file/);
  assert.match(await s.refusal("/knowledge remove docs/a.md"), /was not added by itself. These were: docs\./);
  const guest = await s.another({ frontEnd: "program" });
  assert.match(await guest.refusal(`/knowledge add ${s.box.outside}`), /outside the project/);
  await s.slash(`/knowledge add "${s.box.outside}"`);
  assert.match((await s.tool("knowledge_search", { query: "lemur" })).text, /outside\/out\.md:1/);
});

test("a file that a later rule covers leaves none of its words in the index file", async (t) => {
  const filler = (at) => Array.from({ length: 300 }, (_, word) => `w${at}x${word}`).join(" ");
  const files = Object.fromEntries(Array.from({ length: 30 }, (_, at) => [`docs/${at}.md`, `Heron ${filler(at)}`]));
  // The index stores a term without the start that it shares with the one before, so only the ends are looked for.
  const s = await withKnowledge(t, { ...files, "docs/1a.md": "Heron 1quokka7", "docs/2a.md": "Heron 2wombat7" });
  const stored = () => new Set(fs.readFileSync(indexFile(s.box.location), "latin1").match(/quokka7|wombat7/g));
  assert.deepEqual(stored(), new Set(["quokka7", "wombat7"]));

  s.box.write({ ".gitignore": "1a.md\n" });
  assert.deepEqual(await s.search("1quokka7"), []);
  assert.deepEqual(stored(), new Set(["wombat7"]));

  const config = JSON.parse(fs.readFileSync(s.box.configFile));
  s.box.configure({ ...config, permissions: { deny: ["read_file(docs/2a.md)"] } });
  const stricter = await s.another();
  assert.equal(hitsIn((await stricter.tool("knowledge_search", { query: "heron" })).text).length, 5);
  assert.deepEqual(stored(), new Set());
});

test("many small changes are merged, so a search has few segments to look in", async (t) => {
  const s = await withKnowledge(t, { "docs/a.md": "Heron" });
  for (let at = 0; at < 20; at++) {
    s.box.write({ [`docs/${at}.md`]: `Stork${at}` });
    assert.equal((await s.search(`stork${at}`))[0], `docs/${at}.md:1`);
  }
  await withIndex(indexFile(s.box.location), { signal: t.signal, warn: assert.fail }, async (index) => {
    assert.ok(index.prepare("SELECT count(DISTINCT segid) AS count FROM terms_idx").get().count < 10);
    assert.equal(index.prepare("PRAGMA freelist_count").get().freelist_count, 0);
  });
});

test("a search notices changed, new and removed files", async (t) => {
  const s = await withKnowledge(t, { "docs/a.md": "Heron", "docs/b.md": "Heron" });
  const { atime, mtime } = fs.statSync(s.box.path("docs/a.md"));
  s.box.write({ "docs/a.md": "Stork", "docs/new/c.md": "\nHeron" });
  fs.utimesSync(s.box.path("docs/a.md"), atime, mtime);
  fs.rmSync(s.box.path("docs/b.md"));
  assert.deepEqual([await s.search("heron"), await s.search("stork")], [["docs/new/c.md:2"], ["docs/a.md:1"]]);
  fs.rmSync(s.box.path("docs"), { recursive: true });
  assert.deepEqual(await s.search("stork"), []);
  assert.match((await s.slash("/knowledge")).text, /docs: 0 files indexed\nSkipped \(no such file or folder\): docs/);
});

test("a large collection ranks its rare words first, and notices changes too", async (t) => {
  const sections = (at) => `# One\nCommon ${at % 2 ? "odd" : "even"}\n# Two\nCommon${at === 2000 ? " ibis" : ""}`;
  const s = await withKnowledge(
    t,
    Object.fromEntries(Array.from({ length: 2001 }, (_, at) => [`docs/${at}.md`, sections(at)])),
  );
  const hits = await s.search("common odd ibis");
  assert.deepEqual([hits[0], hits.length], ["docs/2000.md:4", 5]);
  s.box.write({ "docs/7.md": "Common egret" });
  assert.equal((await s.search("common egret"))[0], "docs/7.md:1");
  s.box.write({ "docs/2000.md": "Gone" });
  assert.deepEqual(await s.search("ibis"), []);
  s.box.write({ ".gitignore": "7.md\n" });
  assert.deepEqual(await s.search("egret"), []);
});

test("format 1 opens as it is, a damaged index is rebuilt, and a damaged list is set aside", async (t) => {
  const s = await withKnowledge(t, { "docs/a.md": "Heron\n".repeat(5000) });
  const [index, list] = [indexFile(s.box.location), sourcesFile(s.box.location)];
  const whole = fs.readFileSync(index);
  for (const damaged of ["not a database".repeat(100), whole.subarray(0, 20_000), Buffer.from(whole).fill(7, 8192)]) {
    fs.writeFileSync(index, damaged);
    assert.equal((await s.search("heron")).length, 5);
  }
  assert.deepEqual(s.notices(), Array(3).fill(`The index ${index} is damaged, so it is being rebuilt.`));
  const newer = Buffer.from(whole);
  newer.writeUInt32BE(99, 60);
  fs.writeFileSync(index, newer);
  assert.equal((await s.search("heron")).length, 5);
  assert.match(s.notices().at(-1), /from another release/);

  // If this fails, the terms have changed: raise INDEX_VERSION.
  fs.copyFileSync(join(FIXTURES, "knowledge.db"), index);
  await withIndex(index, { signal: t.signal, warn: assert.fail }, async (stored) => {
    for (const [text] of SAMPLES) {
      const { ranked, missing } = rankByWords(stored, queryTerms(text), 1);
      assert.deepEqual([passageWithId(stored, ranked[0].id).text, missing], [text, []]);
    }
  });
  fs.writeFileSync(list, fs.readFileSync(join(FIXTURES, "knowledge.json"), "utf8").replace("/PROJECT", s.box.project));
  assert.equal((await s.search("heron")).length, 5);

  fs.writeFileSync(list, '{"version": 2}');
  assert.match(await s.refusal("/knowledge add docs"), /newer flash/);
  fs.writeFileSync(list, '{"version": 1, "sour');
  await s.slash("/knowledge add docs");
  assert.equal(fs.readFileSync(/set aside as (\S+)\./.exec(s.notices().at(-1))[1], "utf8"), '{"version": 1, "sour');
});

/** A model for which a cat is a kitten. `answer` may be replaced, to make it fail. */
async function embeddingServer(t) {
  const vectorOf = (text) => [/cat|kitten/.test(text) ? 1 : 0, /car|engine/.test(text) ? 1 : 0, 0.1];
  const mock = {
    received: [],
    answer({ input, requests }, response) {
      const embeddings = requests?.map(({ content }) => ({ values: vectorOf(content.parts[0].text) }));
      const data = input?.map((text, index) => ({ index, embedding: vectorOf(text) })).reverse();
      sendJson(response, 200, { data, embeddings });
    },
  };
  const server = createServer(async (request, response) => {
    const body = await json(request);
    mock.received.push({ url: request.url, headers: request.headers, body });
    mock.answer(body, response);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  t.after(() => server.close().closeAllConnections());
  return Object.assign(mock, { url: `http://127.0.0.1:${server.address().port}` });
}

const PETS = { "docs/a.md": "The engine is loud.", "docs/b.md": "A kitten sleeps.", "docs/c.md": "Error E1234." };

test("embeddings find by meaning, get only their own key, and give way to words when they fail", async (t) => {
  const mock = await embeddingServer(t);
  const embeddings = { base_url: `${mock.url}/v1`, model: "small", api_key: "embed-key-123456" };
  const s = await withKnowledge(t, PETS, { settings: { embeddings } });
  assert.deepEqual([(await s.search("cat"))[0], (await s.search("E1234"))[0]], ["docs/b.md:1", "docs/c.md:1"]);
  s.box.write({ "docs/a.md": "The engine is quiet. embed-key-123456" });
  assert.match((await s.tool("knowledge_search", { query: "car" })).text, /^docs\/a\.md:1\nThe engine is quiet/);
  assert.deepEqual(
    mock.received.map(({ body }) => body.input),
    [Object.values(PETS), ["cat"], ["E1234"], ["car"], ["The engine is quiet. [redacted key]"]],
  );
  assert.ok(mock.received.every(({ headers }) => headers.authorization === "Bearer embed-key-123456"));

  for (const [status, body, reason] of [
    [500, { error: { message: "Out of order" } }, /Out of order/],
    [401, { error: { message: "Wrong key" } }, /Wrong key.*Check "embeddings\.api_key"/],
    [200, { data: [{ embedding: "nonsense" }] }, /one vector for each text/],
    [200, { data: [{ embedding: Array(65_537).fill(1) }] }, /over 65,536 numbers/],
  ]) {
    mock.answer = (_, response) => sendJson(response, status, body);
    const { outcome, text } = await s.tool("knowledge_search", { query: "sleeping" });
    assert.deepEqual([outcome, hitsIn(text)], ["ok", ["docs/b.md:1"]]);
    for (const said of [text, s.notices().at(-1)]) assert.match(said, /embeddings endpoint failed.*by words only/);
    assert.match(text, reason);
  }
});

test("embeddings speak Gemini's API, and a mistake in the setting is named", async (t) => {
  const mock = await embeddingServer(t);
  const embeddings = { base_url: mock.url, model: "g", dialect: "gemini" };
  const s = await withKnowledge(t, PETS, { settings: { embeddings } });
  assert.equal((await s.search("cat"))[0], "docs/b.md:1");
  const { url, headers, body } = mock.received.at(-1);
  assert.deepEqual([url, body.requests[0].taskType], ["/v1beta/models/g:batchEmbedContents", "RETRIEVAL_QUERY"]);
  assert.ok(!JSON.stringify(headers).includes(KEY));

  const wrong = await withKnowledge(t, PETS, { settings: { embeddings: { base_url: mock.url, modle: "g" } } });
  assert.match(wrong.added.text, /3 files indexed\n.*"embeddings\.modle" is not a setting.*"model"/);
  assert.deepEqual(await wrong.search("kitten"), ["docs/b.md:1"]);
});

test("indexing shows its progress, can be stopped, and goes on later", async (t) => {
  const mock = await embeddingServer(t);
  const { answer } = mock;
  mock.answer = () => {};
  const s = await memorySession(t, { files: PETS, settings: { embeddings: { base_url: `${mock.url}/v1` } } });
  const adding = s.refusal("/knowledge add docs");
  await until("progress", () => s.of("command_progress").at(-1)?.text === "Embedded 0 of 3 passages");
  await s.send({ type: "cancel_commands" });
  assert.match(await adding, /^Stopped\. What is indexed so far is kept/);
  assert.equal(s.of("command_progress").at(-1).text, "");
  mock.answer = answer;
  assert.equal(hitsIn((await s.slash("/knowledge search cat")).text)[0], "docs/b.md:1");
});
