// Worktrees, in real repositories.

import assert from "node:assert/strict";
import { execFile, execFileSync, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { promisify } from "node:util";
import { UsageError } from "../../src/base/errors.ts";
import { openWorktree } from "../../src/host/worktree/open.ts";
import { runGit } from "../../src/system/git.ts";
import { createBox, ROOT, writeFiles } from "../support/box.js";
import { enter } from "../support/gate.js";
import { needs } from "../support/needs.js";

function repository() {
  const box = createBox({ "it's/a": "one\n", "it's/sub/b": "", "it's/.gitignore": "*.log\n" });
  writeFiles(box.home, { ".gitconfig": "[user]\nname = t\nemail = t@example.invalid\n" });
  enter(box);
  const top = box.path("it's");
  const sh = (command, cwd = top) => execFileSync("sh", ["-ec", command], { cwd, encoding: "utf8", stdio: "pipe" });
  sh("git init -b main; git add -A; git commit -m first");
  return { box, top, sh, worktree: (name) => join(top, ".worktrees", name) };
}

const refuses = (cwd, name, message) =>
  assert.rejects(
    () => openWorktree(cwd, name, process.env),
    (error) => error instanceof UsageError && message.test(error.message),
    name,
  );

test(
  "the git runner takes and gives bytes, accepts the exit codes it is told to, and times out",
  needs("git"),
  async () => {
    const { box, top, sh } = repository();
    const options = { cwd: top, env: box.env };
    const check = ["check-ignore", "--stdin", "-z"];
    const input = Buffer.from("caf\xe9.log\0", "latin1");
    assert.deepEqual(await runGit(check, { ...options, input }), input);
    await assert.rejects(runGit(check, options), /exit code 1/);
    assert.equal((await runGit(check, { ...options, successCodes: [0, 1] })).length, 0);
    await assert.rejects(runGit(["status"], { ...options, env: { PATH: box.outside } }), /not installed/);
    sh("mkfifo pipe");
    await assert.rejects(runGit(["hash-object", "pipe"], { ...options, timeoutMs: 20 }), /did not finish/);
  },
);

describe("a worktree", needs("git"), () => {
  test("opens at the same subfolder, is hidden, and goes without trace if unchanged", async () => {
    const { top, sh, worktree } = repository();
    sh("printf last > .git/info/exclude");
    const first = await openWorktree(join(top, "sub"), "x", process.env);
    assert.deepEqual([first.folder, sh("git status -s")], [join(worktree("x"), "sub"), ""]);
    assert.equal(first.notice, `Working in ${worktree("x")}, on the branch flash/x.`);
    sh("mkdir new; touch new/file");
    const second = await openWorktree(join(top, "new"), "y", process.env);
    assert.match(second.notice, /uncommitted changes in .* are not in it/);
    const third = await openWorktree(second.folder, "z", process.env);
    assert.equal(third.folder, join(worktree("z"), "new"));
    for (const { close } of [second, third, first, first]) assert.match(await close(), /^Removed/);
    assert.equal(
      sh("git branch; ls -A; cat .git/info/exclude"),
      "* main\n.git\n.gitignore\na\nnew\nsub\nlast\n/.worktrees/\n",
    );
  });

  test("opens with the state file that release 0.1 wrote", async () => {
    const { top, sh } = repository();
    sh("git worktree add -b flash/x .worktrees/x");
    const fixture = fs.readFileSync(join(ROOT, "test/fixtures/flash-lane-v1"), "utf8");
    const file = join(top, ".git/worktrees/x/flash-lane");
    fs.writeFileSync(file, fixture);
    const { close } = await openWorktree(top, "x", process.env);
    assert.equal(fs.readFileSync(file, "utf8"), `${fixture} ${process.pid}`);
    await close();
    assert.equal(fs.readFileSync(file, "utf8"), fixture);
  });

  test("shows its whole diff, leaves the index alone, reopens, and gives commands that work", async () => {
    const { top, sh, worktree } = repository();
    const { folder, close } = await openWorktree(top, "x", process.env);
    sh("echo two >> a; git commit -am two; echo three >> a; printf 'fresh\\033[2J\\n' > 'new *'", folder);
    const indexes = () => [".git/index", ".git/worktrees/x/index"].map((file) => fs.readFileSync(join(top, file)));
    const before = indexes();
    const text = await close();
    assert.match(text, /2 files changed, 3 insertions.*\+two\n\+three\n.*\+fresh\\x1b/s);
    assert.deepEqual(indexes(), before);
    const again = await openWorktree(top, "x", process.env);
    assert.deepEqual([again.notice.startsWith("Back in"), await again.close()], [true, text]);
    sh(text.match(/^ {2}git .*/gm).join("\n"));
    assert.deepEqual([sh("cat a; git branch"), fs.existsSync(worktree("x"))], ["one\ntwo\nthree\n* main\n", false]);
  });

  test("is kept for any kind of change", async () => {
    const { top, sh } = repository();
    const commit = "git commit --allow-empty -m work";
    const changes = [
      [commit, /merge flash/],
      [`git switch --detach; ${commit}`, /merge "\$\(git/],
      [`git switch --detach; ${commit}; git switch -`, /left behind/],
      [`git switch -c other; ${commit}`, /merge other/],
      ["echo two > a; git add a; echo one > a", /To commit/],
      ["rm a", /-one/],
      ["git config status.showUntrackedFiles no; touch new", /new file/],
      ["touch debug.log", /1 file \(debug.log\)/],
      ["git update-index --assume-unchanged a; echo two > a", /1 file \(a\)/],
      ["git init nested", /To commit/],
      [`cd sub; git init; ${commit}`, /1 file \(sub\/.git\)/],
      ["mkdir -p notes/.git; touch notes/.git/mine", /1 file \(notes\/.git\)/],
      ["ln -s . loop; ln -s . again", /To commit/],
      ["git update-ref refs/worktree/mine $(git commit-tree -m work HEAD^{tree})", /left behind/],
      ["seq 100000 > big", /\n\+\d+\n\[cut here\]\n\nTo commit/],
      ['git worktree lock "$PWD"', /^Left .* as it is/],
    ];
    for (const [i, [change, text]] of changes.entries()) {
      const { folder, close } = await openWorktree(top, `n${i}`, process.env);
      sh(change, folder);
      assert.match(await close(), text, change);
      assert.ok(fs.existsSync(folder), change);
    }
  });

  test("runs none of the repository's programs to make its diff", async () => {
    const { box, top, sh } = repository();
    const [changed, unchanged] = [await openWorktree(top, "x", process.env), await openWorktree(top, "y", process.env)];
    const program = join(box.outside, "program");
    fs.writeFileSync(program, `#!/bin/sh\ntouch ${box.outside}/ran\n`, { mode: 0o755 });
    for (const key of ["diff.external", "diff.d.textconv", "core.fsmonitor", "filter.f.clean", "filter.f.process"])
      sh(`git config ${key} ${program}`);
    sh(`git config filter.f.required true; echo '* diff=d filter=f' > .git/info/attributes
      for hook in post-index-change reference-transaction; do cp ${program} .git/hooks/$hook; done
      echo two > .worktrees/x/a; echo new > .worktrees/x/new; touch .worktrees/y/a`);
    assert.match(await changed.close(), /\+two.*\+new/s);
    assert.match(await unchanged.close(), /^Removed/);
    assert.deepEqual(fs.readdirSync(box.outside), ["program"]);
  });

  test("is refused, with what to do, where it cannot be had", async () => {
    const { box, top, sh } = repository();
    for (const name of ["", "..", "a/b", "-f", "a b", "a..b", "a.", "a.lock", "a\n", "a".repeat(65)])
      await refuses(top, name, /a name such as/);
    await refuses(box.outside, "x", /git init/);
    sh("git init", box.outside);
    await refuses(box.outside, "x", /git commit/);
    sh(`ln -s ${box.outside} .worktrees`);
    await refuses(top, "x", /not a plain folder/);
    sh("rm .worktrees; git branch flash/taken; mkdir -p .worktrees/folder; git worktree add .worktrees/mine");
    await refuses(top, "taken", /branch flash.taken exists/);
    for (const name of ["folder", "mine"]) await refuses(top, name, /is not a worktree that flash made/);
    await openWorktree(top, "x", process.env);
    await refuses(top, "x", /Another flash/);
  });

  test("has one user at a time, among runs that start at once, and is freed when that one dies", async () => {
    const { top, sh } = repository();
    const gone = spawnSync("true").pid;
    // Each waits for the others, so that all are alive while any tries.
    const script = `
      import * as fs from "node:fs";
      import { openWorktree } from ${JSON.stringify(join(ROOT, "src/host/worktree/open.ts"))};
      async function meet(folder) {
        fs.mkdirSync(folder + "/" + process.pid, { recursive: true });
        while (fs.readdirSync(folder).length < 3) await new Promise((wake) => setTimeout(wake, 2));
      }
      await meet("../ready");
      try { console.log((await openWorktree(process.cwd(), process.argv[1], process.env)).notice); } catch (error) { console.log(error.message); }
      await meet("../tried");`;
    const run = (name) =>
      promisify(execFile)(process.execPath, ["--input-type=module", "-e", script, name], { cwd: top });
    const runs = await Promise.all(["x", "x", "y"].map(run));
    assert.deepEqual(runs.map(({ stdout }) => stdout.split(" ")[0]).sort(), ["Another", "Working", "Working"]);
    assert.equal(sh("grep -c worktrees .git/info/exclude"), "1\n");
    sh(`ln -s ${gone} .git/flash-lanes.lock`);
    assert.match(await (await openWorktree(top, "x", process.env)).close(), /^Removed/);
  });
});
