// What holds however undo has judged: it saves each file before it destroys it, and a redo takes back only what it did.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { describePlan } from "../src/sessions/restore-text.ts";
import { writeFiles } from "./support/box.js";
import { withFault } from "./support/faulty-disk.js";
import { needs } from "./support/needs.js";
import { limit, project, treeOf } from "./support/undo.js";

const plain = (files) => project(files, { setup: "" });
const filesIn = (folder) =>
  Object.fromEntries(Object.entries(treeOf(folder)).filter(([, entry]) => !entry.startsWith("40700")));

test("what a script made from a file that is gone is in the backups, which undo names", async (t) => {
  const box = plain({ a: "mine", "src/b": "old", mode: "m" });
  await box.runScript("cp a copy; printf new > src/b; chmod 600 mode");
  box.shell("rm a");
  const done = await box.undo();
  assert.deepEqual(filesIn(done.backups), { copy: "100600 mine", "src/b": "100600 new" });
  assert.equal(describePlan(done, true).at(-1), `  Saved what was deleted or overwritten in ${done.backups}`);

  // They outlast the means to redo, and the store's own copies.
  limit(t, { storeBytes: 0 });
  box.turn();
  await box.put("other", "1");
  assert.deepEqual([fs.readdirSync(box.store.objects), filesIn(done.backups).copy], [[], "100600 mine"]);
});

test("a redo has backups too, and an undo that destroys nothing has none", async () => {
  const box = plain({ a: "mine" });
  await box.run("rm a");
  assert.equal((await box.undo()).backups, undefined);
  assert.deepEqual(filesIn((await box.redo()).backups), { a: "100600 mine" });
});

test("no backup replaces another, of a file outside the project or of one that had the same name", async () => {
  const box = plain({ "d/x": "0" });
  await box.use("write_file", { path: join(box.outside, "x"), content: "out" });
  for (const command of ["printf 1 > d/x", "mv d e; mkdir d; printf 2 > d/x"]) await box.run(command);
  assert.deepEqual(filesIn((await box.undo()).backups), {
    "1/project/d/x": "100600 2",
    "2/outside/x": "100600 out",
    "2/project/d/x": "100600 1",
  });
});

test("a file stays if it cannot be backed up", async () => {
  const box = plain();
  await box.put("a", "1");
  const plan = await box.open().planUndo();
  await withFault("full", 0, async () => assert.ok((await box.open().apply(plan)).isUnfinished));
  writeFiles(box.store.folder, { backups: "in the way" });
  const { skipped, backups } = await box.open().apply(plan);
  assert.deepEqual([skipped.map(({ path }) => path), backups, box.read("a")], [["a"], undefined, "1"]);
  assert.match(skipped[0].reason, /^it could not be backed up/);
});

test("an undo drops the backups that are over 30 days old", async () => {
  const box = plain();
  const folders = [];
  for (const days of [29, 31, 0]) {
    box.turn();
    await box.put("a", `${days}`);
    const { backups } = await box.undo();
    const then = new Date(Date.now() - days * 24 * 60 * 60 * 1000);
    fs.utimesSync(backups, then, then);
    folders.push(backups);
  }
  assert.deepEqual(fs.globSync(`${dirname(folders[0])}/*`).sort(), [folders[0], folders[2]].sort());
});

test("a redo does not delete a file that the undo found in place", async () => {
  const box = plain({ a: "mine" });
  await box.run("rm a; touch b");
  box.write({ a: "mine" });
  const before = box.tree();
  await box.undo();
  await box.redo();
  assert.deepEqual(box.tree(), before);
});

test("a redo deletes no file if there is one that it cannot write", async () => {
  const box = plain({ a: "mine", b: "old" });
  for (const command of ["gzip -k a", "rm a", "printf new > b"]) await box.run(command);
  await box.undo();
  box.write({ "a.gz": "other" });
  assert.deepEqual((await box.redo()).skipped, [
    { path: "a", reason: "a.gz cannot be redone, and may have been made from it" },
    { path: "a.gz", reason: "it has changed since" },
  ]);
  assert.deepEqual([box.read("a"), box.read("b")], ["mine", "new"]);
});

test("a swap of folders that differ only in an ignored file is undone and redone", needs("git"), async () => {
  const box = project({ ".gitignore": "*.db\n", "a/x": "x", "b/x": "x", "a/x.db": "mine", "b/x.db": "mine" });
  const before = box.tree();
  for (const command of ["rm a/x.db", "mv a t; mv b a; mv t b"]) await box.run(command);
  const after = box.tree();
  await box.undo();
  assert.deepEqual(box.tree(), before);
  await box.redo();
  assert.deepEqual(box.tree(), after);
});

// The fixture is a project and its store after four turns, the last of them undone, redone and undone again. Its log has
// every type of line and every optional field.
test("a store of format 1 opens, with its renames, ignored files, losses and gaps", async () => {
  const fixture = fs.readFileSync(new URL("fixtures/undo-v1.json", import.meta.url), "utf8");
  const box = plain({});
  const stored = JSON.parse(fixture.replaceAll("{{TOP}}", box.top));
  writeFiles(box.store.folder, stored.store);
  box.write(stored.project);
  box.shell("chmod -R u=rwX,go=rX .");

  assert.deepEqual(
    (await box.recorder.changes()).map(({ path }) => path),
    ["lib/b.txt", "packed.txt", "src/b.txt"],
  );
  await box.redo();
  assert.equal(box.read("a.txt"), "changed\n");
  const { skipped, uncovered } = await box.rewind(["t0", "t1", "t2", "t3", "t4"]);
  assert.deepEqual(
    ["a.txt", ".env", "lib/c.bin"].map((name) => box.read(name)),
    ["one\n", "A=1\n", "three\n"],
  );
  assert.deepEqual(
    skipped.map(({ path }) => path),
    ["packed.txt"],
  );
  assert.match(uncovered.join(), /could not be recorded.*old\.bin: it was removed/);
});
