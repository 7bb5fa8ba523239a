// The files that a worker's worktree starts with, and the three-way merge that brings its work in, with no model.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { applyChangeSet, readContent } from "../../src/system/change-set.ts";
import { createWorktree, projectFolderIn, readWork } from "../../src/system/worktree/lifecycle.ts";
import { prepareMerge } from "../../src/tools/merge-worktree.ts";
import { openUndo } from "../../src/undo/undo.ts";
import { commitAll, createBox, git } from "../support/box.js";
import { startSession } from "../support/host.js";
import { needs } from "../support/needs.js";
import { checkoutOf, workerBranches } from "../support/worktrees.js";

const RECORD_V1 = fs.readFileSync(new URL("../fixtures/worker-v1.json", import.meta.url), "utf8");
const GIT = needs("git");
const lines = (name, ending = "\n") => [1, 2, 3, 4, 5, 6, 7, 8, 9].map((n) => `${name} ${n}${ending}`).join("");
const CONTEXT = { redactor: { text: (text) => text }, seen: { forget() {}, watchCommand: () => () => {} } };
/** `edit FILE N TEXT` replaces the digit N, and keeps the file's mode and line endings. */
const EDIT = 'edit() { text=$(sed "s/$2/$3/" "$1"); printf "%s\\n" "$text" > "$1"; }';

const shell = (box, cwd, script) => execFileSync("bash", ["-ec", `${EDIT}\n${script}`], { cwd, env: box.env });

async function worktreeOf(box, workspace = box.workspace) {
  const { worktree, release } = await createWorktree(workspace, "Task", new AbortController().signal);
  release();
  return worktree;
}

/** Brings a worktree in under undo, as the gate would. */
async function merge({ name, workspace }) {
  const action = await prepareMerge(name, workspace);
  if (!action.run) return action;
  const undo = openUndo(workspace, "s", assert.fail);
  undo.beginTurn({ id: "turn", label: "merge" });
  const paths = action.effect.writes.map(({ real }) => real);
  const { text } = await undo.aroundFiles(paths, () => action.run({ ...CONTEXT, workspace }), []);
  return { text: `${text}\n${await action.cleanUp()}`, undo };
}

/** Makes a repository and a worktree from the cases' first scripts, and then runs their worker's and user's scripts. */
async function diverged(cases) {
  const box = createBox(Object.fromEntries(Object.keys(cases).map((name) => [name, lines(name)])));
  const scripts = (who) =>
    Object.entries(cases)
      .map(([name, each]) => `f=${name}; ${each[who] ?? ""}`)
      .join("\n");
  shell(box, box.project, scripts("start"));
  commitAll(box);
  const worktree = await worktreeOf(box);
  shell(box, worktree.path, scripts("worker"));
  shell(box, box.project, scripts("user"));
  return { box, worktree, scripts };
}

test("each kind of change merges with the user's, and is undone", GIT, async () => {
  const cases = {
    lines: { worker: "edit $f 1 w", user: "edit $f 9 u" },
    crlf: { start: "edit $f '$' $'\\r'", worker: "edit $f 1 w", user: "edit $f 9 u" },
    same: { worker: "edit $f 1 w", user: "edit $f 1 w" },
    mode: { start: "chmod 640 $f", worker: "chmod 750 $f", user: "edit $f 9 u" },
    plain: { start: "chmod 755 $f", worker: "edit $f 1 w", user: "chmod 644 $f" },
    renamed: {
      start: "chmod 600 $f",
      worker: "mkdir to; mv $f to/",
      user: "edit $f 9 u",
      both: "edit $f 9 u; mkdir to; mv $f to/",
    },
    moved: { worker: "edit $f 1 w", user: "mv $f $f.2" },
    deleted: {
      start: "mkdir -p gone/a gone/b; echo 1 > gone/a/1; echo 2 > gone/b/2; mv $f gone/",
      worker: "rm -r gone",
    },
    twice: { worker: "rm $f", user: "rm -f $f" },
    binary: { start: "printf '\\0\\377' > $f", worker: "printf '\\0\\376' > $f" },
    latin: { start: "printf '\\351\\n' >> $f", worker: "printf '\\350\\n' >> $f" },
    link: { start: "ln -s $f $f.link", worker: "ln -sf nowhere $f.link; ln -s $f $f.new" },
    linked: { worker: "rm $f; ln -s lines $f" },
    folder: { worker: "rm $f; mkdir $f; echo x > $f/inner" },
    file: { start: "mkdir -p $f.d/e; mv $f $f.d/e/", worker: "rm -r $f.d; echo y > $f.d" },
    unlinked: { start: "mkdir $f.d; mv $f $f.d/x; ln -s $f.d $f", worker: "rm $f; mkdir $f; echo own > $f/x" },
    names: { worker: `echo z > $'-a "b\\\\\\n é'; : > empty` },
  };
  const { box, worktree } = await diverged(cases);
  const before = checkoutOf(box);
  const expected = createBox(Object.fromEntries(Object.keys(cases).map((name) => [name, lines(name)])));
  for (const [name, { start = ":", worker, user = ":", both = `${worker}; ${user}` }] of Object.entries(cases))
    shell(box, expected.project, `f=${name}; ${start}; ${both}`);

  const { text, undo } = await merge(worktree);
  assert.match(text, /^Brought in .*Update mode \(file to executable\).*Move renamed to to\/renamed/s);
  assert.deepEqual(checkoutOf(box), checkoutOf(expected));
  await undo.apply(await undo.planUndo());
  assert.deepEqual(checkoutOf(box), before);
  await merge(worktree);
  assert.deepEqual(checkoutOf(box), checkoutOf(expected));
  assert.match((await merge(worktree)).text, /is in already/);
});

test("each kind of conflict is named, and changes nothing", GIT, async () => {
  const { box, worktree } = await diverged({
    a: { worker: "edit $f 1 w", user: "edit $f 1 u" },
    b: { worker: "rm $f", user: "edit $f 1 u" },
    c: { worker: "edit $f 1 w", user: "rm $f" },
    d: { worker: "echo w > $f.new", user: "echo u > $f.new" },
    e: { start: "printf '\\0\\n' >> $f", worker: "printf w >> $f", user: "printf u >> $f" },
    f: { worker: "mv $f $f.w", user: "mv $f $f.u" },
    g: { worker: "mkdir $f.d; echo g > $f.d/x", user: "ln -s ../outside $f.d" },
    h: { worker: "echo h > $f.d", user: "mkdir $f.d; echo mine > $f.d/x" },
    fine: { worker: "edit $f 1 w" },
  });
  const before = checkoutOf(box);
  const { text } = await merge(worktree);
  assert.match(text, /in a, b, c, d\.new, e, f, f\.w, g\.d\/x, h\.d\.\n/);
  assert.deepEqual([checkoutOf(box), fs.readdirSync(box.outside)], [before, []]);
  assert.match(git(box, "show", `${worktree.branch}:fine`), /^fine w/);
});

test("a worktree has the files byte for byte, and no hook or filter of the repository runs", GIT, async () => {
  const box = createBox({
    ".gitattributes": "* text=auto filter=mine merge=mine\n",
    ".gitignore": "node_modules\n.claude\n",
    dos: lines("dos", "\r\n"),
    gone: "x",
  });
  commitAll(box);
  const ran = `touch ${box.outside}/ran`;
  for (const key of ["filter.mine.clean", "filter.mine.smudge", "merge.mine.driver", "core.fsmonitor"])
    git(box, "config", key, `${ran}; cat`);
  for (const hook of ["post-checkout", "reference-transaction", "post-index-change"])
    fs.writeFileSync(box.path(`.git/hooks/${hook}`), `#!/bin/sh\n${ran}\n`, { mode: 0o755 });
  box.write({ untracked: "u\r\n", ".claude/hook.sh": "true\n" });
  fs.rmSync(box.path("gone"));
  const expected = checkoutOf(box);
  box.write({ "node_modules/x": "x" });

  const worktree = await worktreeOf(box);
  assert.deepEqual(checkoutOf({ project: worktree.path }), expected);
  shell(box, worktree.path, "edit dos 1 w");
  shell(box, box.project, "edit dos 9 u");
  await merge(worktree);
  assert.deepEqual(
    [box.read("dos"), fs.readdirSync(box.outside)],
    [lines("dos", "\r\n").replace("1", "w").replace("9", "u"), []],
  );
});

test("a subfolder of a repository with no commit gets a worktree, unless git ignores it", GIT, async () => {
  const box = createBox({ "app/a": "a\n", ".gitignore": "hidden\n", "hidden/b": "b\n" });
  git(box, "init", "-q");
  await assert.rejects(worktreeOf(box, { ...box.workspace, root: box.path("hidden") }), /git sees no file in hidden/);
  const worktree = await worktreeOf(box, { ...box.workspace, root: box.path("app") });
  assert.equal(projectFolderIn(worktree), join(worktree.path, "app"));
  shell(box, projectFolderIn(worktree), "echo b >> a");
  assert.match((await merge(worktree)).text, /\nUpdate a\nThe worktree is removed\.$/);
  assert.deepEqual([box.read("app/a"), git(box, "branch", "--list"), git(box, "ls-files")], ["a\nb\n", "", ""]);
});

test(
  "a worktree with a nested repository is kept, and one whose folder is gone comes in from its branch",
  GIT,
  async () => {
    const { box, worktree } = await diverged({ a: { worker: "edit $f 1 w; git init -q nested" } });
    assert.match((await merge(worktree)).text, /kept, since this cannot be brought in: nested\//);
    shell(
      box,
      worktree.path,
      "echo x > b; git add b; git -c user.name=T -c user.email=t@example.invalid commit -qm b a b",
    );
    fs.rmSync(worktree.path, { recursive: true });
    await merge(worktree);
    assert.deepEqual([box.read("b"), workerBranches(box)], ["x\n", []]);
  },
);

test("a record of version 1 opens", GIT, async () => {
  const box = createBox({ a: "a\n", ".gitignore": "*.log\n" });
  commitAll(box);
  const name = "worker-0a1b2c";
  git(box, "worktree", "add", "-qb", `flash/${name}`, `.worktrees/${name}`);
  const base = git(box, "rev-parse", "HEAD").trim();
  box.write({
    [`.git/flash-workers/${name}.json`]: RECORD_V1.replace("BASE", base),
    [`.worktrees/${name}/b.log`]: "b\n",
  });
  await merge({ name, workspace: box.workspace });
  assert.equal(box.read("b.log"), "b\n");
});

test("a record that is damaged, or from a newer flash, is named and left as it is", GIT, async (t) => {
  const { box, send } = await startSession(t, [], { files: { a: "a\n" } });
  commitAll(box);
  const records = {
    ".git/flash-workers/worker-000001.json": '{"version":2}',
    ".git/flash-workers/worker-000002.json": "{",
  };
  box.write(records);
  const reply = async (text) => JSON.stringify(await send({ type: "input", text }));
  assert.match(await reply("/worktrees"), /worker-000001 is from a newer flash.*worker-000002 has a damaged record/);
  assert.match(await reply("/worktrees discard worker-000001"), /Update flash to use it/);
  for (const [path, text] of Object.entries(records)) assert.equal(box.read(path), text);
});

test("a path in a record that leads out of the worktree is not stored", GIT, async () => {
  const box = createBox({ a: "a\n", ".gitignore": "private\n", private: "not for the repository\n" });
  commitAll(box);
  const worktree = await worktreeOf(box);
  worktree.record.written.push("../../private");
  await readWork(worktree);
  assert.throws(() => git(box, "cat-file", "-e", git(box, "hash-object", "private").trim()));
});

test("a set of changes that fails at its last file is taken back, and the other save is kept", () => {
  const box = createBox({ a: "a", b: "b", c: "c", "d/e": "e" });
  const change = (name, text) => ({
    path: box.path(name),
    before: readContent(box.path(name)),
    after: text && { kind: "executable", bytes: Buffer.from(text) },
  });
  const changes = [
    change("a", "new"),
    change("b"),
    change("d/e"),
    change("d", "new"),
    change("f/g", "new"),
    change("c"),
  ];
  box.write({ c: "saved meanwhile" });
  const before = checkoutOf(box);
  assert.throws(() => applyChangeSet(changes, box.workspace), /c: someone else saved it just now\. No change was kept/);
  assert.deepEqual(checkoutOf(box), before);
});
