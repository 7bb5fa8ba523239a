// Notes: the memory tool, /memory, recall, compaction's offers, /dream, and the files that hold them.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { withoutCredentials } from "../src/memory/keys.ts";
import { notesFile } from "../src/memory/paths.ts";
import { commitAll, KEY, ROOT, writeFiles } from "./support/box.js";
import { extendsPrefix } from "./support/endpoint.js";
import { openBox } from "./support/host.js";
import { memorySession } from "./support/memory.js";

const FIXTURE = fs.readFileSync(join(ROOT, "test/fixtures/memory-v1/notes.md"), "utf8");
const STAGING = "Staging deploys from the branch next.";

const idIn = ({ text }) => /\bn[\da-f]{6}\b/.exec(text)[0];
const storedText = (box) =>
  fs
    .globSync(`${box.home}/.config/flashlite/{memory/**/*.md,sessions/*/*.db}`)
    .map((file) => fs.readFileSync(file, "latin1"))
    .join();

function putNotes(box, content) {
  const file = notesFile(box.location, "project");
  writeFiles(dirname(file), { "notes.md": content });
  return file;
}

test("the model saves, finds, updates and forgets a note unasked, and the user sees each change", async (t) => {
  const s = await memorySession(t, { mode: "ask" });
  const id = idIn(await s.tool("memory", { action: "save", text: STAGING, tags: ["Release Work"] }));
  const today = new Date().toLocaleDateString("sv");
  const details = `[${id} | ${today} | session ${s.session.state().id} | tags: release-work]`;
  assert.equal((await s.tool("memory", { action: "search", text: "deploying" })).text, `${details}\n  ${STAGING}`);
  assert.equal(idIn(await s.tool("memory", { action: "save", text: STAGING })), id);

  await s.tool("memory", { action: "update", id, text: "Staging deploys from main.", tags: [] });
  assert.match((await s.tool("memory", { action: "search" })).text, /edited .* tags: release-work\]\n.*from main\.$/);
  await s.tool("memory", { action: "forget", id });
  assert.equal((await s.tool("memory", { action: "search", query: "staging" })).text, "No note matches.");
  assert.deepEqual(s.notices().slice(1), [
    `Remembered for this project as ${id}: ${STAGING}`,
    `Remembered for this project as ${id}: Staging deploys from main.\nIt was: ${STAGING}`,
    `Forgot ${id}: Staging deploys from main.`,
  ]);
  assert.deepEqual(s.of("question"), []);

  for (const [input, problem] of [
    [{ action: "forget", id }, /There is no note/],
    [{ action: "update", text: "x" }, /Give the id/],
    [{ action: "save", text: " " }, /Give the text/],
    [{ action: "save", text: "x".repeat(4001) }, /at most 4,000 characters/],
  ]) {
    const { outcome, text } = await s.tool("memory", input);
    assert.equal(outcome, "failed");
    assert.match(text, problem);
  }
});

test("the notes that bear on a prompt follow it, once, and the cached prefix stays", async (t) => {
  const s = await memorySession(t);
  await s.turn("Hello");
  const before = s.lastRequest();
  for (const note of [
    STAGING,
    "The invoices are in the folder billing.",
    "数据库连接的超时是三十秒。",
    "--tags always Answer briefly.",
  ])
    await s.slash(`/memory save ${note}`);

  await s.turn("What is the way to deploy to staging?");
  const recalled = s.lastRequest().body.messages.at(-1).content;
  assert.match(recalled, /background that may be out of date.*branch next.*Answer briefly/s);
  assert.doesNotMatch(recalled, /invoices|三十/);
  assert.ok(extendsPrefix(before, s.lastRequest()));

  await s.turn("Staging again, and 超时 too");
  const { raw } = s.lastRequest();
  assert.deepEqual(
    ["branch next", "Answer briefly", "三十秒"].map((text) => raw.split(text).length - 1),
    [1, 1, 1],
  );
  assert.deepEqual(s.notices(), ["Recalled 2 notes.", "Recalled 1 note."]);
});

test("a project's notes reach its subfolders and worktrees, and only global ones reach another project", async (t) => {
  const s = await memorySession(t, { files: { "sub/a.txt": "", ".worktrees/try/.git": "gitdir: nowhere\n" } });
  fs.mkdirSync(s.box.path(".git"));
  const id = idIn(await s.tool("memory", { action: "save", text: STAGING }));
  await s.tool("memory", { action: "save", text: "Staging is never touched on Fridays.", scope: "global" });
  const sessionIn = async (cwd) => s.another({}, (await openBox(t, s.box, { cwd })).project);

  for (const folder of ["sub", ".worktrees/try"])
    assert.match((await (await sessionIn(s.box.path(folder))).slash("/memory list")).text, /branch next/);
  const elsewhere = await sessionIn(s.box.outside);
  await elsewhere.tool("memory", { action: "search", text: "staging branch" });
  await elsewhere.turn("Which branch is staging?");
  assert.match(s.lastRequest().raw, /Fridays/);
  assert.doesNotMatch(s.lastRequest().raw, /branch next/);
  assert.match(await elsewhere.refusal(`/memory forget ${id}`), /There is no note/);
});

test("folders under a home that is kept in git are projects of their own", async (t) => {
  const { box } = await memorySession(t);
  commitAll(box);
  const env = { ...box.env, HOME: box.project };
  const [one, two] = ["one", "two"].map((name) => notesFile({ root: box.path(name), env }, "project"));
  assert.notEqual(one, two);
});

test('"memory": false removes the tool and the recall, and leaves memory.md', async (t) => {
  const s = await memorySession(t, { settings: { memory: false }, files: { ".flashlite/memory.md": "- Tabs.\n" } });
  putNotes(s.box, FIXTURE);
  assert.match((await s.tool("memory", { action: "save", text: "Something" })).text, /turned memory off/);
  await s.turn("staging");
  assert.ok(!s.offered().includes("memory"));
  assert.match(s.lastRequest().raw, /- Tabs\./);
  assert.doesNotMatch(s.lastRequest().raw, /branch next/);
});

test("the tool costs little of the first request, and with no notes nothing is stored", async (t) => {
  const s = await memorySession(t);
  await s.turn();
  const { raw, body } = s.lastRequest();
  assert.ok(JSON.stringify(body.tools.find((tool) => tool.function.name === "memory")).length <= 560);
  assert.ok(Buffer.byteLength(raw) <= 10_000, `${Buffer.byteLength(raw)} bytes`);
  assert.ok(!fs.existsSync(join(s.box.home, ".config/flashlite/memory")));
});

test("keys are never stored, whether or not flash knows them", async (t) => {
  const s = await memorySession(t, { settings: { secrets: ["hunter-two"] } });
  const unknown = [`ghp_${"a1".repeat(18)}`, `AKIA${"B2".repeat(8)}`, "0123456789abcdef0123"];
  await s.slash(
    `/memory save --tags ${KEY} Keys: ${KEY}, hunter-two, ${unknown[0]}, ${unknown[1]}, token=${unknown[2]}`,
  );
  await s.tool("memory", { action: "save", text: "The database is postgres://app:s3cret@db.internal/main" });
  assert.match(await s.refusal(`/memory save ${KEY}`), /Keys are never stored/);
  for (const key of [KEY, "hunter-two", "s3cret", ...unknown]) assert.ok(!storedText(s.box).includes(key), key);
  assert.match(storedText(s.box), /postgres:\/\/app:\[redacted key\]@db\.internal/);

  const harmless =
    "The key is in VAULT_TOKEN. task-0123456789-0123456789 is at http://localhost:3000/a@b since 3fa9c1d2e4b5a6978877.";
  assert.equal(withoutCredentials(harmless, String), harmless);
});

test("a search covers the project's earlier sessions, until one is deleted", async (t) => {
  const s = await memorySession(t);
  s.script.push({ text: "It leaks because the pool is never drained." });
  await s.turn("Why does the zebrafish importer leak?");
  const { id } = s.session.state();
  assert.equal((await s.tool("memory", { action: "search", text: "zebrafish" })).text, "No note matches.");
  await s.session.close();

  const later = await s.another();
  const { text } = await later.tool("memory", { action: "search", text: "zebrafish" });
  assert.match(text, new RegExp(`From earlier sessions:\n\\[session ${id}\\]\n.*importer leak.*never drained`, "s"));
  assert.match(storedText(s.box), /drained/);
  await later.choose(await later.slash(`/sessions delete ${id}`), "Delete it");
  assert.doesNotMatch(storedText(s.box), /drained/);
  assert.equal((await later.slash("/memory search drained")).text, "No note matches.");
});

test("a compaction offers what is worth keeping, and saves only what is picked", async (t) => {
  const s = await memorySession(t);
  for (let turn = 0; turn < 3; turn++) {
    s.script.push({ text: "Long. ".repeat(2000) });
    await s.turn();
  }
  s.script.push({ text: `## Findings\n- Not this.\n## Worth keeping\n- ${STAGING}\n- Use pnpm.` });
  await s.send({ type: "input", text: "/compact" });
  await s.next("turn_end");
  assert.match(s.lastRequest().raw, /## Worth keeping/);
  assert.deepEqual(s.notices(), [`Worth keeping? /memory keep saves any of these:\n- ${STAGING}\n- Use pnpm.`]);
  assert.equal(storedText(s.box), "");

  const rest = await s.choose(await s.slash("/memory keep"), "Use pnpm.");
  assert.deepEqual(
    rest.items.map(({ label }) => label),
    [STAGING, "Keep all"],
  );
  assert.match(storedText(s.box), /Use pnpm/);
  assert.doesNotMatch(storedText(s.box), /Staging/);
});

test("/dream changes only what the user confirms, and nothing that has changed since", async (t) => {
  const s = await memorySession(t);
  const ids = [];
  for (const text of [
    "Use pnpm.",
    "use  pnpm",
    "Port 80.",
    "The port is now 81.",
    "Lint first.",
    "Test next.",
    "--global Be brief.",
  ])
    ids.push(idIn(await s.slash(`/memory save ${text}`)));
  const answer = [
    { remove: ids[2], reason: "Replaced" },
    { merge: [ids[4], ids[6]], text: "Mixes scopes" },
    { merge: [ids[4], ids[5]], text: "Lint, then test.", reason: "One routine" },
    { remove: "n000000" },
    { remove: ids[3] },
  ];
  const dream = (session) => {
    s.script.push({ text: `Here:\n\`\`\`json\n${JSON.stringify(answer)}\n\`\`\`` });
    return session.slash("/dream");
  };
  const before = storedText(s.box);
  const listed = await dream(await s.another({ frontEnd: "print", attended: false }));
  assert.deepEqual(listed.text.match(/(?<=To apply it: ).*/g), [
    `/memory merge ${ids[0]},${ids[1]} use  pnpm`,
    `/memory forget ${ids[2]}`,
    `/memory merge ${ids[4]},${ids[5]} Lint, then test.`,
    `/memory forget ${ids[3]}`,
  ]);
  let menu = await dream(s);
  assert.equal(storedText(s.box), before);
  assert.deepEqual(s.box.sessionFiles("jsonl"), []);

  for (const label of ["Skip", "Remove it", "Merge them"]) menu = await s.choose(menu, label);
  await s.slash(`/memory update ${ids[3]} The port is 82.`);
  await s.choose(menu, "Remove it");
  assert.match(s.notices().at(-1), /has changed meanwhile/);
  const texts = (await s.slash("/memory export")).text.match(/(?<=^ {2}).*/gm);
  assert.deepEqual(texts, ["Be brief.", "Use pnpm.", "use  pnpm", "The port is 82.", "Lint, then test."]);
});

test("format 1 opens however an editor has saved it, and a save keeps all of it", async (t) => {
  const s = await memorySession(t);
  const file = putNotes(s.box, FIXTURE);
  const { text: listed } = await s.slash("/memory export");
  assert.match(listed, /^\[n3fa9c1 \| 2020-01-31 \| session 20200131-093000-1a2b3c \| tags: deploy, ci\]\n {2}Staging/);
  assert.match(listed, /edited 2020-02-02\]\n {2}Überschriften:\n\n {2}## 标题/);
  for (const content of [
    `\ufeff${FIXTURE.replaceAll("\n", "\r\n")}`,
    Buffer.from(`\ufeff${FIXTURE}`, "utf16le"),
    FIXTURE.trim(),
    FIXTURE.replace("## n3fa9c1 | ", "##\u00a0n3fa9c1  |\t"),
  ]) {
    putNotes(s.box, content);
    assert.equal((await s.slash("/memory export")).text, listed);
  }
  putNotes(s.box, `${FIXTURE}\n## Typed by the user\nWith a body.\n`);
  await s.slash("/memory save One more.");
  assert.ok(fs.readFileSync(file, "utf8").startsWith(FIXTURE));
  assert.match((await s.slash("/memory search typed")).text, /Typed by the user\n {2}With a body\./);
  assert.deepEqual(s.notices(), []);

  await s.slash("/memory export out.md");
  assert.match(s.box.read("out.md"), /branch next.*One more/s);
  assert.match(await s.refusal("/memory export out.md"), /already there/);
});

test("damaged notes are set aside and reported, and a newer format is left alone", async (t) => {
  const s = await memorySession(t);
  for (const [damaged, whole] of [
    [Buffer.from(FIXTURE.replace("Überschriften", "\0\0\0")), 1],
    [Buffer.from(FIXTURE, "latin1"), 1],
    [Buffer.from("not notes at all"), 0],
  ]) {
    putNotes(s.box, damaged);
    await s.slash("/memory save Still works.");
    const [, kept, count] = /is set aside as (\S+)\. (\d+) notes? could still be read/.exec(s.notices().at(-1));
    assert.deepEqual([fs.readFileSync(kept), Number(count)], [damaged, whole]);
    assert.ok((await s.slash("/memory list")).text.includes(`Damaged, and set aside: ${kept}`));
  }

  const newer = FIXTURE.replace("format 1", "format 2");
  const file = putNotes(s.box, newer);
  assert.match(await s.refusal("/memory save More."), /newer flash/);
  assert.equal((await s.turn("staging")).stop, "done");
  assert.match(s.notices().at(-1), /No notes were recalled.*newer flash/);
  assert.equal(fs.readFileSync(file, "utf8"), newer);
});

test("a file of notes that an edit has made huge is refused, or searched in part", async (t) => {
  const s = await memorySession(t);
  const firstLine = "<!-- flash notes, format 1 -->\n";
  putNotes(s.box, firstLine + "## a\n".repeat(50_001));
  assert.match(await s.refusal("/memory save More."), /over 50,000 headings. Shorten it/);
  putNotes(s.box, `${firstLine}alpaca ${"go ".repeat(40_000)}zebra`);
  assert.match((await s.slash("/memory search alpaca")).text, /alpaca go/);
  assert.match((await s.slash("/memory search zebra")).text, /No note matches/);
});
