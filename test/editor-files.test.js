// The file tools on an editor's buffers. The editors here have the habits of real ones.

import assert from "node:assert/strict";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { relative } from "node:path";
import { test } from "node:test";
import { acpScenario, choosing } from "./support/acp.js";
import { createBox, KEY } from "./support/box.js";
import { calling, running, strictEndpoint } from "./support/endpoint.js";
import { openBox, watch } from "./support/host.js";

const DONE = { text: "Done." };
const read = (path = "a.txt") => calling("read_file", { path });
const edit = (from, to, more) => calling("edit_file", { path: "a.txt", old_string: from, new_string: to, ...more });
const plain = (text) => text.replace(/^\ufeff/, "").replaceAll("\r\n", "\n");

/** A session with an editor that drops CRs and BOMs, and has the text of `buffers`. `save` is what it does with a write. */
async function withEditor(t, steps, { files, buffers = {}, save = writeFileSync, mode = "auto", permissions } = {}) {
  const box = createBox(files);
  const endpoint = await strictEndpoint(t, steps);
  box.configure({ base_url: endpoint.url, api_key: KEY, model: "scripted", permissions });
  const log = [];
  const changes = [];
  const nameOf = (path) => relative(box.project, path);
  const editor = {
    async read(path) {
      log.push(`read ${nameOf(path)}`);
      return buffers[nameOf(path)] ?? plain(readFileSync(path, "utf8"));
    },
    async write(path, text) {
      log.push(`write ${nameOf(path)}: ${text}`);
      save(path, text);
      delete buffers[nameOf(path)];
    },
    onChange: (change) => changes.push(change),
  };
  const { project } = await openBox(t, box);
  const watched = watch(
    await project.openSession({ frontEnd: "sdk", attended: true, maxMode: "auto", mode }, { editor }),
  );
  return {
    ...watched,
    box,
    log,
    changes,
    buffers,
    writes: () => log.filter((line) => line.startsWith("write")),
    results: () => watched.of("result").map(({ text }) => text),
    undo: () => watched.send({ type: "slash", name: "undo" }),
  };
}

test("fault: the model reads unsaved text, and edits go through the client even when nobody is asked", async (t) => {
  let buffer = "one\nunsaved\n";
  const handlers = {
    "fs/read_text_file": () => ({ content: buffer }),
    "fs/write_text_file"({ path, content }) {
      buffer = content;
      writeFileSync(path, content);
    },
  };
  const capabilities = { fs: { readTextFile: true, writeTextFile: true } };
  const options = { files: { "a.txt": "\ufeffone\r\n" }, args: ["--auto"], capabilities, handlers };
  const { client, box, results } = await acpScenario(t, [read(), edit("unsaved", "edited"), DONE], options);
  await (await client.newSession()).prompt();
  assert.equal(results()[0], "one\nunsaved\n");
  assert.deepEqual([buffer, box.read("a.txt")], ["one\nedited\n", "\ufeffone\r\nedited\r\n"]);
  await client.request("session/close", { sessionId: client.calls("fs/read_text_file")[0].sessionId });
  await box.run(["--undo"]);
  assert.equal(box.read("a.txt"), "\ufeffone\r\nunsaved\r\n");
});

test("a folder that the client opened through a link is named by that link in all that it gets", async (t) => {
  const handlers = {
    "fs/read_text_file": ({ path }) => ({ content: readFileSync(path, "utf8") }),
    "fs/write_text_file": ({ path, content }) => writeFileSync(path, content),
    "session/request_permission": choosing("allow_once"),
  };
  const { client, box } = await acpScenario(t, [read(), edit("one", "two"), DONE], {
    files: { "a.txt": "one\n" },
    capabilities: { fs: { readTextFile: true, writeTextFile: true } },
    handlers,
  });
  symlinkSync(box.project, `${box.top}/link`);
  const session = await client.newSession({ cwd: `${box.top}/link` });
  await session.prompt();
  await client.open("session/load", { sessionId: session.sessionId, cwd: `${box.top}/link` });
  const paths = new Set(client.run.stdout.match(/(?<="path":")\/[^"]+/g));
  assert.deepEqual([[...paths], client.calls("fs/write_text_file").length], [[`${box.top}/link/a.txt`], 1]);
});

test("a read, a failed edit and a denied edit leave unsaved text unsaved", async (t) => {
  const steps = [read(), edit("absent", "x"), edit("unsaved", "x"), DONE];
  const { prompt, nextQuestion, send, next, box, writes, changes } = await withEditor(t, steps, {
    files: { "a.txt": "saved\n" },
    buffers: { "a.txt": `unsaved ${KEY}\n` },
    mode: "ask",
  });
  prompt();
  await send({ type: "answer", id: (await nextQuestion()).id, allow: false });
  await next("turn_end");
  assert.deepEqual([box.read("a.txt"), writes()], ["saved\n", []]);
  assert.match(changes[0].before, /^unsaved /);
  assert.ok(!JSON.stringify(changes).includes(KEY));
});

test("text that the user typed since the model's read is not replaced", async (t) => {
  const buffers = {};
  function typeAndWrite() {
    buffers["a.txt"] = "saved\ntyped\n";
    return calling("write_file", { path: "a.txt", content: "mine\n" });
  }
  const { turn, results, writes } = await withEditor(t, [read(), typeAndWrite, DONE], {
    files: { "a.txt": "saved\n" },
    buffers,
  });
  await turn();
  assert.match(results()[1], /has changed since you read it.*\+typed/s);
  assert.deepEqual(writes(), []);
});

test("an editor that has not followed a command is not believed, and is not written to", async (t) => {
  for (const first of [[], [read()]]) {
    const steps = [...first, running("echo new > a.txt"), read(), edit("new", "newer"), DONE];
    const { turn, results, box, writes } = await withEditor(t, steps, {
      files: { "a.txt": "old\n" },
      buffers: { "a.txt": "old\n" },
    });
    await turn();
    assert.deepEqual([results().at(-2), box.read("a.txt"), writes()], ["new\n", "newer\n", []]);
  }
});

test("typing into a buffer that is behind does not make it replace what a command wrote", async (t) => {
  const steps = [
    running("echo new > a.txt"),
    read(),
    DONE,
    calling("write_file", { path: "a.txt", content: "newer\n" }),
    DONE,
  ];
  const { turn, box, buffers, writes, undo } = await withEditor(t, steps, {
    files: { "a.txt": "old\n" },
    buffers: { "a.txt": "old\n" },
  });
  await turn();
  buffers["a.txt"] = "old\ntyped\n";
  await turn();
  assert.deepEqual([box.read("a.txt"), writes()], ["newer\n", []]);
  await undo();
  assert.equal(box.read("a.txt"), "new\n");
});

test("whatever the editor does on saving, the disk has the change in the file's own format, and undo takes it back", async (t) => {
  const before = "\ufeffone\r\ntwo\r\n";
  const habits = [
    [() => {}, "\ufeffone\r\n2\r\n"],
    [(path, text) => writeFileSync(path, text.trimEnd()), "\ufeffone\r\n2\r\n"],
    [(path, text) => writeFileSync(path, `${text}\n`), "\ufeffone\r\n2\r\n"],
    [(path, text) => writeFileSync(path, text.toUpperCase()), "\ufeffONE\r\n2\r\n", /reformatted a\.txt/],
    [() => assert.fail("read-only buffer"), before, /Nothing was written.*read-only buffer/],
  ];
  for (const [save, after, said = /^Updated a\.txt \(\+1 -1\)\.$/] of habits) {
    const { turn, box, results, undo } = await withEditor(t, [edit("two", "2"), DONE], {
      files: { "a.txt": before },
      save,
    });
    await turn();
    assert.equal(box.read("a.txt"), after);
    assert.match(results()[0], said);
    await undo();
    assert.equal(box.read("a.txt"), before);
  }
});

test("a patch that the editor refuses half-way is taken back whole", async (t) => {
  const input = "*** Begin Patch\n*** Update File: a.txt\n@@\n-one\n+1\n*** Add File: new/b.txt\n+b\n*** End Patch";
  const save = (path, text) => (path.endsWith("b.txt") ? assert.fail("no") : writeFileSync(path, text));
  const { turn, box, writes } = await withEditor(t, [calling("apply_patch", { input }), DONE], {
    files: { "a.txt": "one\n" },
    save,
  });
  await turn();
  assert.deepEqual([writes().length, box.read("a.txt"), box.exists("new")], [2, "one\n", false]);
});

test("denied, missing, scratch and non-UTF-8 files never reach the editor", async (t) => {
  const steps = [
    read("private.txt"),
    read("missing.txt"),
    calling("write_file", { path: "$TMPDIR/x", content: "x" }),
    edit("caf", "th", { encoding: "latin1" }),
    DONE,
  ];
  const files = { "private.txt": "x", "a.txt": Buffer.from("café\n", "latin1") };
  const { turn, log, box } = await withEditor(t, steps, { files, permissions: { deny: ["read_file(private.txt)"] } });
  await turn();
  assert.deepEqual([log, box.read("a.txt", "latin1")], [[], "thé\n"]);
});

test("read_files reads unsaved text too, and does not ask the editor for a file that is denied", async (t) => {
  const steps = [calling("read_files", { paths: ["a.txt", "secret"] }), edit("unsaved", "edited"), DONE];
  const { turn, box, results, log } = await withEditor(t, steps, {
    files: { "a.txt": "saved\n", secret: "x" },
    buffers: { "a.txt": "unsaved\n" },
    permissions: { deny: ["read_file(secret)"] },
  });
  await turn();
  assert.match(results()[0], /^==> a.txt <==\nunsaved\n/);
  assert.deepEqual([box.read("a.txt"), log.includes("read secret")], ["edited\n", false]);
});
