// Reading a repository's uncommitted work and applying patches to it, through the real bridge, beside real git.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { layOutFile } from "../../src/bridge/diff-layout.ts";
import { commitAll, createBox, git, KEY, PNG } from "../support/box.js";
import { startBridge } from "../support/bridge.js";
import { needs } from "../support/needs.js";

const LINES = "one\ntwo\nthree\nfour\nfive\nsix\n";
const withGit = needs("git");
const cleanups = [];
// It has no endpoint, which none of this needs.
const home = createBox();
let bridge;

before(async () => {
  home.configure({
    api_key: KEY,
    permissions: { deny: ["read_file(secret.txt)", "edit_file(locked/**)"], ask: ["edit_file(a.txt)"] },
  });
  bridge = await startBridge({ after: (cleanup) => cleanups.push(cleanup) }, home);
});
after(() => Promise.all(cleanups.map((cleanup) => cleanup())));

async function selected(files) {
  const box = createBox(files);
  commitAll(box);
  assert.equal((await bridge.select(box.project)).body.repo.branch, "main");
  return box;
}

/** Every file, link and folder beside .git, with its content and whether it can be run. */
function treeOf({ top }) {
  const entries = fs.readdirSync(top, { recursive: true, withFileTypes: true });
  const described = entries.map((entry) => {
    const path = join(entry.parentPath, entry.name);
    const content = entry.isFile() && `${fs.statSync(path).mode & 0o100} ${fs.readFileSync(path, "latin1")}`;
    return [path.slice(top.length), entry.isSymbolicLink() ? `-> ${fs.readlinkSync(path)}` : content];
  });
  return Object.fromEntries(described.filter(([path]) => !path.includes("/.git/")));
}

const apply = (unified, more) => bridge.post("/repo/apply", { unified, ...more });
const adding = (path, prefix = "b/") => `--- /dev/null\n+++ ${prefix}${path}\n@@ -0,0 +1 @@\n+new\n`;
const editing = (path, old = "one") => `--- a/${path}\n+++ b/${path}\n@@ -1,2 +1,2 @@\n-${old}\n+ONE\n two\n`;

test(
  "a diff with renames, CRLF, binary files, modes and links applies to a clean copy, and is undone",
  withGit,
  async () => {
    const files = {
      ...{
        "a.txt": LINES,
        "old/name.txt": `moved\n${LINES}`,
        "gone.txt": "gone\n",
        "run.sh": "true\n",
        "to-link": "file\n",
      },
      ...{ "dos.txt": "one\r\ntwo\r\n", "image.png": PNG, ".gitignore": "ignored\n", "touched.txt": "same\n" },
    };
    const changed = await selected(files);
    for (const path of ["old", "gone.txt", "to-link"]) fs.rmSync(changed.path(path), { recursive: true });
    changed.write({
      ...{
        "a.txt": "no newline",
        'new/näme "2".txt': `moved\n${LINES}seven\n`,
        "dos.txt": "one\r\n2\r\n",
        ignored: "x",
      },
      ...{
        "image.png": Buffer.concat([PNG, PNG]),
        "new.bin": Buffer.from([0, 255, 1]),
        empty: "",
        ".hidden": "h\n",
        "touched.txt": "same\n",
      },
    });
    fs.chmodSync(changed.path("run.sh"), 0o755);
    fs.symlinkSync("a.txt", changed.path("to-link"));
    const gitFiles = () => [
      fs.readdirSync(changed.path(".git"), { recursive: true }).sort(),
      changed.read(".git/index", "hex"),
    ];
    const untouched = gitFiles();
    const { unified, sizeBytes, omitted } = (await bridge.get("/repo/diff")).body;
    assert.deepEqual([sizeBytes, omitted, gitFiles()], [Buffer.byteLength(unified), [], untouched]);
    assert.match(unified, /^rename from old\/name.txt$/m);
    const listed = (await bridge.get("/repo/changed-files")).body.files;
    assert.deepEqual(
      listed.map(({ status, path }) => `${status} ${path}`),
      git(changed, "status", "-z", "-uall").split("\0").slice(0, -1),
    );
    const shown = (await bridge.post("/page/changes", { repo: changed.project })).body.files;
    assert.partialDeepStrictEqual(Object.fromEntries(shown.map((file) => [file.path, file])), {
      'new/näme "2".txt': { status: "renamed", from: "old/name.txt", added: 1, removed: 0 },
      "new.bin": { status: "added", note: "Binary file." },
      "run.sh": { note: "Now executable." },
      "to-link": { added: 1, removed: 1 },
    });
    fs.rmSync(changed.path("ignored"));

    const copy = await selected(files);
    const clean = treeOf(copy);
    const applied = await apply(unified);
    assert.equal(applied.status, 200, applied.text);
    assert.deepEqual(treeOf(copy), treeOf(changed));
    const undone = await home.run(["--undo"], { cwd: copy.project });
    assert.equal(undone.code, 0, undone.stderr);
    assert.deepEqual(treeOf(copy), clean);
  },
);

test("line endings are kept, however the patch was saved", withGit, async () => {
  const box = await selected({ "dos.txt": "one\r\ntwo\r\n", "a.txt": "one\ntwo\n" });
  assert.equal((await apply(editing("dos.txt").trimEnd())).status, 200);
  assert.equal((await apply(`\ufeff${editing("a.txt").replaceAll("\n", "\r\n")}`)).status, 200);
  assert.deepEqual([box.read("dos.txt"), box.read("a.txt")], ["ONE\r\ntwo\r\n", "ONE\ntwo\n"]);
});

test("a patch applies whole or not at all, and only to the baseline that it names", withGit, async () => {
  const box = await selected({ "a.txt": LINES, "b.txt": LINES });
  const { baselineHash, ...clean } = (await bridge.get("/repo/diff")).body;
  assert.deepEqual(clean, { unified: "", sizeBytes: 0, omitted: [] });
  box.write({ "untracked.txt": "x\n" });
  const [tree, sessions] = [treeOf(box), home.sessionFiles("jsonl")];
  for (const [unified, reason, more] of [
    [editing("a.txt") + editing("b.txt", "other"), /b\.txt: patch does not apply/],
    [adding("c.txt") + adding("untracked.txt"), /already exists/],
    [adding("a.txt/below"), /in the way/],
    ["not a patch", /No valid patches in input\. Give a unified diff\.$/],
    [adding("x".repeat(300)), /too long/],
    [editing("a.txt"), /changed since that baselineHash/, { baselineHash }],
  ]) {
    const answer = await apply(unified, more);
    assert.equal(answer.status, 409, answer.text);
    assert.match(answer.body.error.message, reason);
  }
  assert.deepEqual([treeOf(box), home.sessionFiles("jsonl")], [tree, sessions]);
  const current = (await bridge.get("/repo/diff")).body.baselineHash;
  const applied = await apply(editing("a.txt"), { baselineHash: current, sessionId: "mine" });
  assert.deepEqual(applied.body.files, [{ path: "a.txt", added: 1, removed: 1 }]);
  assert.equal((await apply(editing("b.txt"), { sessionId: "mine" })).body.sessionId, applied.body.sessionId);
});

test("of two patches sent at once for one baseline, only the first applies", withGit, async () => {
  await selected({ "a.txt": LINES });
  const { baselineHash } = (await bridge.get("/repo/diff")).body;
  const answers = await Promise.all(["b.txt", "c.txt"].map((name) => apply(adding(name), { baselineHash })));
  assert.deepEqual(answers.map(({ status }) => status).sort(), [200, 409]);
});

test("a patch or a path that leaves the repository is refused, as are protected and denied ones", withGit, async () => {
  const box = await selected({ "a.txt": LINES, "secret.txt": LINES, "locked/b.txt": LINES });
  fs.symlinkSync(box.outside, box.path("out"));
  fs.symlinkSync(".git", box.path("meta"));
  const tree = treeOf(box);
  const moving = (verb, from, to) =>
    `diff --git a/${from} b/${to}\nsimilarity index 100%\n${verb} from ${from}\n${verb} to ${to}\n`;
  const link =
    "diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+../outside\n\\ No newline at end of file\n";
  for (const [part, reason] of [
    [adding("../outside/x"), /not a path inside/],
    [adding("locked/../../outside/x"), /not a path inside/],
    [adding(join(box.outside, "x"), ""), /not a path inside/],
    [adding("out/x"), /not a path inside/],
    [moving("rename", "a.txt", "../outside/a.txt"), /not a path inside/],
    [moving("copy", "../outside/x", "x"), /not a path inside/],
    [link, /leads out/],
    [link.replace("../outside", "later/../outside"), /leads out/],
    [adding(".git/hooks/pre-commit"), /git's own/],
    [adding(".GIT/config"), /git's own/],
    [adding("meta/hooks/pre-commit"), /git's own/],
    [adding(".flashlite/config.json"), /what an agent is allowed/],
    [editing("locked/b.txt"), /deny rule/],
    [moving("rename", "locked/b.txt", "b.txt"), /deny rule/],
    [moving("copy", "secret.txt", "public.txt"), /deny rule/],
  ]) {
    const answer = await apply(adding("fine.txt") + part);
    assert.equal(answer.status, 403, `${part}${answer.text}`);
    assert.match(answer.body.error.message, reason);
  }
  assert.deepEqual(treeOf(box), tree);
  assert.ok(!box.exists(".git/hooks/pre-commit"));
});

test("slash commands act at once, as with -p, and an undo that leaves a file is an error", withGit, async () => {
  const box = await selected({ "a.txt": LINES, "b.txt": LINES });
  await apply(editing("a.txt"), { sessionId: "back" });
  const { lines, result } = await bridge.turn("back", "/rewind 1 files");
  assert.deepEqual([lines[0].type, result.is_error, box.read("a.txt")], ["start", false, LINES]);
  await apply(editing("b.txt"), { sessionId: "back" });
  box.write({ "b.txt": "my own work\n" });
  const undone = (await bridge.turn("back", "/undo")).result;
  assert.deepEqual([undone.is_error, undone.error], [true, "Not everything was put back."]);
  assert.equal(box.read("b.txt"), "my own work\n");
});

test("a message for one repository never runs in another, and a page keeps its own", withGit, async () => {
  const first = await selected({ "a.txt": LINES });
  first.write({ "first.txt": "x\n" });
  const watching = await bridge.stream("/page/watch", { repo: first.project });
  await selected({ "a.txt": LINES });
  const refused = await bridge.post("/agent/message", { sessionId: "s", prompt: "go", repo: first.project });
  assert.deepEqual([refused.status, refused.code], [409, "other_repo"]);
  assert.equal((await bridge.post("/page/changes", { repo: first.project })).body.files[0].path, "first.txt");
  assert.equal((await bridge.post("/page/changes", { repo: first.outside })).code, "no_repo");
  watching.close();
});

test("a hunk that starts inside a block comment is coloured as one, and a product is not", () => {
  const rolesOf = (...lines) => {
    const patch = `@@ -5,2 +5,2 @@\n${lines.map((line) => `+${line}\n`).join("")}`;
    const { hunks } = layOutFile({ path: "a.js", status: "M", patch });
    return hunks[0].lines.map(({ pieces }) => pieces.map(([, role]) => role).find(Boolean));
  };
  assert.deepEqual(rolesOf(" * for each", " */", "const a"), ["comment", "comment", "keyword"]);
  assert.deepEqual(rolesOf("  * this.size;", "const a"), ["keyword", "keyword"]);
});

test("a review leaves its largest files plain, and then out, and keeps the rest as they were", withGit, async () => {
  const box = await selected({ "kept.txt": LINES });
  box.write({ "small.js": "1;\n", "wide.js": `${"1;".repeat(100)}\n`.repeat(11_000), "rows.js": "1\n".repeat(1e6) });
  const { files } = (await bridge.post("/page/changes", { repo: box.project })).body;
  const shown = files.map(({ path, hunks, note }) => [path, note ?? hunks[0].lines[0].pieces.length]);
  assert.deepEqual(Object.fromEntries(shown), { "small.js": 2, "wide.js": 1, "rows.js": "Too large to show." });
  const versions = files.map(({ version }) => version);
  const again = (await bridge.post("/page/changes", { repo: box.project, versions })).body;
  assert.deepEqual([again.files, again.unchanged], [[], versions]);
});

test("the diff hides keys, names what it leaves out, and works before the first commit", withGit, async () => {
  const box = createBox({ "secret.txt": "hidden\n", "key.txt": `${KEY}\n`, "big.txt": "x".repeat(4 * 1024 ** 2 + 1) });
  git(box, "init", "-q");
  await bridge.select(box.project);
  const { unified, omitted } = (await bridge.get("/repo/diff")).body;
  assert.match(unified, /^\+\+\+ b\/key.txt$/m);
  assert.ok(!unified.includes(KEY) && !unified.includes("hidden"), unified);
  assert.deepEqual(omitted, [
    { path: "secret.txt", reason: "denied" },
    { path: "big.txt", reason: "over_limit" },
  ]);
  assert.match((await bridge.turn("s")).result.error, /flash --setup/);
});

test(
  "the diff is right amid a conflict, a nested repository, staged work and the user's git settings",
  withGit,
  async () => {
    const box = await selected({
      "a.txt": LINES,
      "back.txt": "same\n",
      "uncached.txt": "kept\n",
      "dos.txt": "one\ntwo\n",
    });
    for (const branch of ["theirs", "ours"]) {
      git(box, "checkout", "-qb", branch, "main");
      box.write({ "a.txt": LINES.replace("one", branch) });
      git(box, "commit", "-qam", branch);
    }
    assert.throws(() => git(box, "merge", "-q", "theirs"));
    for (const setting of [
      "diff.noprefix true",
      "diff.renames copies",
      "color.ui always",
      "core.autocrlf true",
      "core.safecrlf false",
    ])
      git(box, "config", ...setting.split(" "));
    box.write({ "back.txt": "staged\n", "brief.txt": "brief\n" });
    git(box, "add", "back.txt", "brief.txt");
    git(box, "rm", "-q", "--cached", "uncached.txt");
    git(box, "init", "-q", "nested");
    fs.rmSync(box.path("brief.txt"));
    box.write({ "back.txt": "same\n", "dos.txt": "one\r\ntwo\r\n", "z*.txt": "last\n", "nested/x": "x" });
    const { unified, omitted } = (await bridge.get("/repo/diff")).body;
    assert.deepEqual(unified.match(/^\+\+\+ .*/gm), ["+++ b/a.txt", "+++ b/z*.txt"]);
    assert.deepEqual(omitted, [{ path: "nested/", reason: "repository" }]);
  },
);
