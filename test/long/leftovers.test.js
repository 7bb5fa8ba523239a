// What a killed run leaves behind, the next one clears, and nothing else.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { shortHash } from "../../src/base/hash.ts";
import { createRunRecord } from "../../src/system/run-record.ts";
import { closeWorkspace, openWorkspace } from "../../src/system/workspace.ts";
import { createBox, until, writeFiles } from "../support/box.js";
import { calling, running, scenario } from "../support/endpoint.js";

const deadPid = () => spawnSync("true").pid;
const temporaryOf = (pid) => `.flash-${pid.toString(16).padStart(6, "0")}abcdef.tmp`;

function boxWithOwnCache() {
  const box = createBox();
  box.env.XDG_CACHE_HOME = box.outside;
  return box;
}

test("a killed run's scratch folder, temporary file and lock go, and a live run's stay", async (t) => {
  const waiting = running("mkdir -p $TMPDIR/a/b; chmod 555 $TMPDIR/a; touch started; sleep 600");
  const steps = [calling("write_file", { path: "src/a", content: "a" }), waiting, { text: "Done." }];
  const { box, task } = await scenario(t, steps);
  const live = openWorkspace(box.location, []);
  t.after(() => closeWorkspace(live));
  const run = box.start(["--agent", "--auto", "-p", "go"]);
  await until("the command", () => box.exists("started"));
  box.write({ [`src/${temporaryOf(run.child.pid)}`]: "half", [`src/${temporaryOf(process.pid)}`]: "in use" });
  assert.equal(box.sessionFiles("lock").length, 1);
  run.child.kill("SIGKILL");
  await run.done;
  await task();
  assert.deepEqual(fs.readdirSync(box.path("src")), [temporaryOf(process.pid), "a"]);
  const scratchFolders = fs.readdirSync(box.env.TMPDIR).map((name) => join(box.env.TMPDIR, name));
  assert.deepEqual([scratchFolders, box.sessionFiles("lock")], [[live.scratch], []]);
});

test("a record is not acted on if it is from another machine, or names what is no scratch folder", () => {
  const box = boxWithOwnCache();
  writeFiles(box.top, { "tmp/flash-remote/a": "", "tmp/flash-killed/a": "", "project/a": "" });
  fs.symlinkSync(box.project, join(box.env.TMPDIR, "flash-linked"));
  function abandon(rename, names) {
    const record = createRunRecord(box.env);
    record.note({ scratch: names.map((name) => join(box.env.TMPDIR, name)) });
    fs.renameSync(record.file, rename(record.file.replace(`-${process.pid}-`, `-${deadPid()}-`)));
  }
  abandon(String, ["flash-killed", "flash-linked", "../project"]);
  abandon((file) => file.replace(/runs\/\w+/, "runs/elsewhere"), ["flash-remote"]);
  const workspace = openWorkspace(box.location, []);
  assert.ok(fs.existsSync(join(box.env.TMPDIR, "flash-killed")), "a start does not wait for a large removal");
  closeWorkspace(workspace);
  assert.deepEqual([fs.readdirSync(box.env.TMPDIR), box.exists("a")], [["flash-linked", "flash-remote"], true]);
});

test("a record of version 1 is cleared, and a newer one is left for the flash that wrote it", () => {
  const box = boxWithOwnCache();
  const left = [".flash-000001abcdef.tmp", ".flash-old0123456789ab.tmp"];
  writeFiles(box.top, { "tmp/flash-killed/a": "", [`project/${left[0]}`]: "new", [`project/${left[1]}`]: "old" });
  const fixture = fs.readFileSync(new URL("../fixtures/run-record-v1.jsonl", import.meta.url), "utf8");
  const record = createRunRecord(box.env);
  record.note({});
  record.remove();
  const file = record.file.replace(`-${process.pid}-`, `-${deadPid()}-`);
  function filesAfterStart(text) {
    fs.writeFileSync(file, text.replaceAll("TOP", box.top));
    closeWorkspace(openWorkspace(box.location, []));
    return [fs.readdirSync(box.project), fs.readdirSync(box.env.TMPDIR), fs.existsSync(file)];
  }
  assert.deepEqual(filesAfterStart(fixture.replaceAll('"version":1', '"version":2')), [left, ["flash-killed"], true]);
  assert.deepEqual([...filesAfterStart(fixture), box.read("a")], [["a"], [], false, "old"]);
});

test("a dead run's empty placeholder goes, also an earlier release's, and no other folder", () => {
  const box = boxWithOwnCache();
  box.write({ ".claude/mine.md": "" });
  const users = { ".mcp.json": deadPid(), ".claude": deadPid(), ".agents": process.ppid };
  for (const [name, pid] of Object.entries(users))
    fs.mkdirSync(join(box.outside, "flashlite/placeholders", shortHash(box.path(name)), String(pid)), {
      recursive: true,
    });
  for (const name of [".mcp.json", ".agents", ".flashlite"]) fs.mkdirSync(box.path(name));
  closeWorkspace(openWorkspace(box.location, []));
  assert.deepEqual(fs.readdirSync(box.project), [".agents", ".claude", ".flashlite"]);
});
