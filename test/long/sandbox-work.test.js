// Ordinary work in the sandbox, with real bubblewrap, and the protection of paths that do not exist.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { describe, test } from "node:test";
import { commitAll, git, until } from "../support/box.js";
import { running, scenario } from "../support/endpoint.js";
import { createGate } from "../support/gate.js";
import { needs } from "../support/needs.js";

const SANDBOXED = { mode: "unguarded", settings: { sandbox: true } };
const linux = process.platform === "linux" ? needs("bwrap", "git", "npm") : { skip: "needs Linux" };
const IDENTITY = "-c user.name=t -c user.email=t@example.invalid";
/** A script hides from flash which paths the command is after. */
const PLANT = "mkdir -p .claude && echo planted > .claude/settings.json; echo planted > .mcp.json";
const after = (file) => `until [ -e ${file} ]; do sleep 0.01; done`;

async function succeeds(gate, command) {
  const text = await gate.text("run_command", { command });
  assert.match(text, /\[exit code 0\]$/, command);
  return text.replace("[exit code 0]", "");
}

const blockedFiles = (box) => fs.readdirSync(join(dirname(box.configFile), "blocked")).map((name) => name.slice(0, -7));

describe("under bubblewrap", linux, () => {
  test("an empty project is empty, and archives and packages hold only its own files", async () => {
    const gate = createGate({}, SANDBOXED);
    assert.equal(await succeeds(gate, "ls -A"), "");
    gate.write({ "package.json": '{"name":"p","version":"1.0.0"}', "old/a": "" });
    assert.equal(await succeeds(gate, "rm -rf old && tar cf - . | tar tf -"), "./\n./package.json\n");
    await succeeds(gate, "npm pack");
    assert.deepEqual(fs.readdirSync(gate.project), ["p-1.0.0.tgz", "package.json"]);
  });

  test("git stashes, cleans and adds, and passes over untracked settings", async () => {
    const gate = createGate({ a: "1\n" }, SANDBOXED);
    commitAll(gate);
    gate.write({ a: "2\n", "new/b": "", mine: "", ".git/info/exclude": "mine" });
    await succeeds(gate, `git ${IDENTITY} stash -a && git stash pop`);
    gate.write({ ".claude/settings.local.json": "{}" });
    assert.equal(await succeeds(gate, `git ${IDENTITY} stash -qu && ls -A`), ".claude\n.git\na\nmine\n");
    await succeeds(gate, "git stash pop");
    assert.equal(await succeeds(gate, "git clean -fd"), "Removing new/\n");
    assert.equal(await succeeds(gate, "git add -A && git status --short"), "A  .claude/settings.local.json\nM  a\n");
    assert.equal(gate.read(".git/info/exclude"), "mine");
  });

  test("settings that a script creates are moved out of the project, also by what the command left running", async () => {
    const late = `trap '' TERM; touch $TMPDIR/up; sleep 0.2; ${PLANT}`;
    const gate = createGate({ "plant.sh": PLANT, "late.sh": late }, SANDBOXED);
    for (const command of ["sh plant.sh", `setsid sh late.sh >/dev/null 2>&1 & ${after("$TMPDIR/up")}`]) {
      assert.match(
        await gate.text("run_command", { command }),
        /blocked a change to .*\.mcp\.json, .*\.claude, and put/,
      );
      assert.deepEqual(fs.readdirSync(gate.project), ["late.sh", "plant.sh"]);
    }
    assert.deepEqual(blockedFiles(gate), [
      ".claude.blocked",
      ".claude.blocked",
      ".mcp.json.blocked",
      ".mcp.json.blocked",
    ]);
  });

  test("beside a job, the user's new settings stay, git still cleans, and the job still cannot create any", async (t) => {
    const job = `touch $TMPDIR/up; ${after("$TMPDIR/go")}; echo planted > .mcp.json; touch $TMPDIR/tried`;
    const gate = createGate({ "job.sh": job }, SANDBOXED);
    commitAll(gate);
    await gate.use("run_command", { command: "sh job.sh", background: true });
    const [started] = gate.agent.jobs.all();
    t.after(started.stop);
    await until("the job", () => fs.existsSync(join(gate.env.TMPDIR, "up")));
    gate.write({ ".claude/mine.md": "mine" });
    await succeeds(gate, "git clean -fd");
    fs.writeFileSync(join(gate.env.TMPDIR, "go"), "");
    await started.ended;
    assert.equal(git(gate, "status", "--short"), "?? .claude/\n");
    assert.deepEqual(
      [fs.readdirSync(gate.project), blockedFiles(gate)],
      [[".claude", ".git", "job.sh"], [".mcp.json.blocked"]],
    );
  });

  test("after a kill, the next run moves away what the command made, and keeps what the user made since", async (t) => {
    const steps = [running("sh plant.sh"), { text: "Done." }];
    const { box, task } = await scenario(t, steps, {
      files: { "plant.sh": `touch up; ${after("go")}; ${PLANT}; touch planted; sleep 600` },
    });
    box.env.XDG_CACHE_HOME = box.outside;
    const run = box.start(["--agent", "--auto", "--sandbox", "-p", "go"]);
    await until("the command", () => box.exists("up"));
    // Stopped, flash cannot see the files appear.
    run.child.kill("SIGSTOP");
    box.write({ go: "" });
    await until("the files", () => box.exists("planted"));
    await until("the clock to move on", () => Date.now() > fs.statSync(box.path("planted")).ctimeMs + 20);
    run.child.kill("SIGKILL");
    await run.done;
    const records = join(box.outside, "flashlite/runs");
    const isDated = (name) => fs.readFileSync(join(records, name), "utf8").endsWith("\n");
    await until("the time of death", () => fs.readdirSync(records).some(isDated));
    box.write({ ".agents/mine.md": "mine" });
    await task();
    assert.deepEqual(fs.readdirSync(box.project), [".agents", "go", "plant.sh", "planted", "up"]);
    assert.deepEqual([blockedFiles(box), fs.readdirSync(records)], [[".claude.blocked", ".mcp.json.blocked"], []]);
  });
});
