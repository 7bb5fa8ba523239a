// The daemon as a process, and from the REPL.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { daemonPaths, daemonPid } from "../../src/config/daemon.ts";
import { createLog } from "../../src/daemon/log.ts";
import { manageChannels } from "../../src/daemon/manage.ts";
import { createBox, isAlive, until } from "../support/box.js";
import { assertNoSecret, MOCKS, writeChannels } from "../support/chat/channel.js";
import { chatScenario, held } from "../support/chat/daemon.js";
import { running } from "../support/endpoint.js";
import { needs } from "../support/needs.js";
import { scriptedDialog } from "../support/setup.js";
import { openTerminal } from "../support/terminal.js";

/** Returns a function that runs `flash --daemon ACTION`. A daemon that is left in the background is killed. */
function controlOf(t, box) {
  t.after(() => daemonPid(box.env) && process.kill(daemonPid(box.env), "SIGKILL"));
  return (action, ...flags) => box.run(["--daemon", action, ...flags]);
}

test("start, status and stop, with one instance and private files that hold no token", async (t) => {
  const { box, mock, ask, configure } = await chatScenario(t);
  const daemon = controlOf(t, box);
  assert.equal((await daemon("status")).code, 1);
  const starts = await Promise.all([daemon("start"), daemon("start")]);
  const pid = daemonPid(box.env);
  for (const { code, stdout } of starts) assert.deepEqual([code, stdout.includes(`pid ${pid}`)], [0, true]);
  const second = await daemon("run");
  assert.deepEqual([second.code, /running already/.test(second.stderr), isAlive(pid)], [2, true, true]);

  await ask("hello", /^echo hello$/);
  await until("the status", async () =>
    /Telegram: connected, last heard from \d+ seconds? ago/.test((await daemon("status")).stdout),
  );
  assert.doesNotMatch(starts[0].stdout, /has changed/);
  configure({ allow_from: [] });
  for (const action of ["status", "start"]) assert.match((await daemon(action)).stdout, /channels.json has changed/);
  assert.match((await daemon("stop")).stdout, /has stopped/);
  assert.ok(!isAlive(pid));
  assert.match((await daemon("stop")).stdout, /not running/);

  const files = fs
    .globSync(`${box.home}/.config/flashlite/{daemon,channels}/**`)
    .filter((path) => fs.statSync(path).isFile());
  assert.ok(files.length >= 4 && files.every((path) => (fs.statSync(path).mode & 0o077) === 0));
  assertNoSecret(
    mock,
    files.map((path) => fs.readFileSync(path, "utf8")),
  );
  assert.match(fs.readFileSync(daemonPaths(box.env).log, "utf8"), /Telegram: connected.*Stopped\./s);
});

test("giving up the set-up of another service leaves the daemon alone", async (t) => {
  const { box } = await chatScenario(t);
  await controlOf(t, box)("start");
  const pid = daemonPid(box.env);
  const dialog = scriptedDialog(["Set up Feishu"]);
  await assert.rejects(manageChannels({ env: box.env, folder: box.project, dialog }), { name: "AbortError" });
  assert.equal(daemonPid(box.env), pid);
});

test("a second settings folder cannot serve the same bot", async (t) => {
  const { mock, launch, ask } = await chatScenario(t);
  launch();
  await ask("hello", /^echo hello$/);
  const other = createBox();
  writeChannels(other, { telegram: mock.settings });
  const { code, stderr } = await controlOf(t, other)("start");
  assert.deepEqual([code, /Another daemon serves this telegram bot/.test(stderr)], [2, true]);
});

test("a mistake in channels.json gives its line and the remedy, and other flags are refused", async (t) => {
  const box = createBox();
  const daemon = controlOf(t, box);
  assert.match((await daemon("start", "--sandbox")).stderr, /--daemon goes alone/);
  writeChannels(box, '{\n  "mode": "unguarded"\n}');
  for (const action of ["run", "start", "status"]) {
    const { code, stderr } = await daemon(action);
    assert.deepEqual([code, /channels.json, line 2: .*ask, files or auto/.test(stderr)], [2, true]);
  }
});

test("a lock that names another program is no daemon, and that program is left alone", async (t) => {
  const box = createBox();
  const daemon = controlOf(t, box);
  const bystander = spawn("sleep", ["300"]);
  t.after(() => bystander.kill());
  fs.mkdirSync(daemonPaths(box.env).folder, { recursive: true });
  fs.symlinkSync(String(bystander.pid), daemonPaths(box.env).lock);
  assert.match((await daemon("stop")).stdout, /not running/);
  assert.match((await daemon("start")).stdout, /has started/);
  assert.ok(isAlive(bystander.pid));
});

for (const [signal, told] of [
  ["SIGTERM", /The daemon stopped, so this was cut off/],
  ["SIGKILL", /The daemon died, so this was cut off: "slow"/],
]) {
  test(`after ${signal}, the turn is reported and not run again, its command ends, and the queue goes on`, async (t) => {
    const { box, mock, launch, ask, next, endpoint } = await chatScenario(t, [running("sh slow.sh")], {
      files: { "slow.sh": "echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 300\n" },
    });
    const first = launch();
    const slow = mock.say("slow");
    await until("the command", () => box.exists("pid"));
    await ask("waiting", /Queued/);
    const { code } = await first.kill(signal);
    assert.equal(code, signal === "SIGTERM" ? 0 : null);
    await until("the command to end", () => !isAlive(Number(box.read("pid"))));
    mock.redeliver(slow);
    launch();
    await next(told);
    await next(/waiting$/);
    assert.equal(endpoint.requests.length, 2);
  });
}

test("a stop lets a turn finish, and does not wait for a service that hangs", async (t) => {
  const step = held("finished");
  const { mock, launch, next } = await chatScenario(t, [step]);
  const first = launch();
  mock.say("work");
  await step.reached();
  mock.failNext(/sendMessage/, "hang");
  first.child.kill("SIGTERM");
  await until("the stop to begin", () => first.stderr.includes("Stopping"));
  step.release();
  assert.equal((await first.done).code, 0);
  launch();
  await next(/^finished$/);
});

test("-p makes a job, the daemon runs it with no chat, and the model is then offered the tool", async (t) => {
  const { box, endpoint, task, launch } = await chatScenario(t);
  fs.rmSync(daemonPaths(box.env).settings);
  const added = await box.run(["--agent", "--auto", "-p", "/cron add --tz Europe/Paris --at 1s tidy up"]);
  assert.match(added.stdout, /once \(Europe\/Paris\) · auto mode/);
  launch();
  const [, id] = await until("the run", async () =>
    /No further run\n.*\d, session (\S+)/.exec((await box.run(["-p", "/cron"])).stdout),
  );
  assert.equal((await task(["--resume", id])).result.session_id, id);
  const offered = endpoint.requests.map(({ body }) => body.tools.some((tool) => tool.function.name === "schedule"));
  assert.deepEqual(offered, [false, true]);
  assert.ok(endpoint.requests[1].raw.includes("tidy up"));
});

test("a full log is rotated, and each entry is one line", () => {
  const file = join(createBox().home, "log");
  fs.writeFileSync(file, Buffer.alloc(5 * 2 ** 20));
  createLog(
    file,
    (text) => text.replace("secret", "hidden"),
    () => {},
  )("a secret\n\x1b[2J");
  assert.match(fs.readFileSync(file, "utf8"), /^\S+ a hidden \\x1b\[2J\n$/);
  assert.equal(fs.statSync(`${file}.1`).size, 5 * 2 ** 20);
});

test(
  "/channels sets WeChat up by a scan, the footer follows the daemon, and the next REPL starts it",
  needs("tmux"),
  async (t) => {
    const { box } = await chatScenario(t);
    const daemon = controlOf(t, box);
    const mock = await MOCKS.weixin(t);
    const { token: _, allow_from: __, ...addresses } = mock.settings;
    writeChannels(box, { weixin: addresses });
    const terminal = openTerminal(t, box, { rows: 50 });
    async function choose(label) {
      await terminal.waitFor(new RegExp(label));
      const rows = terminal.screen().split("\n");
      const steps = rows.findLastIndex((row) => row.includes(label)) - rows.findLastIndex((row) => row.startsWith("›"));
      terminal.press(...Array(steps).fill("Down"), "Enter");
    }
    await terminal.launch();
    await terminal.waitForDraft("");
    terminal.enter("/line");
    await choose("Set up WeChat");
    await choose("Scan");
    await terminal.waitFor(/▀.*WeChat is set up.*◆ WeChat/s);
    const saved = JSON.parse(fs.readFileSync(daemonPaths(box.env).settings, "utf8"));
    assert.deepEqual([saved.work_dir, saved.weixin.allow_from], [box.project, [mock.users.owner]]);
    assertNoSecret(mock, terminal.everything());
    mock.say("hello");
    await until("the answer", () => mock.sent.some(({ text }) => text === "echo hello"));

    await daemon("stop");
    await terminal.waitFor(/◇ chats offline/);
    terminal.enter("/exit");
    await terminal.waitFor(/exited 0/);
    await terminal.launch();
    await until("the daemon", () => daemonPid(box.env));
    terminal.enter("/exit");
    await terminal.waitFor(/exited 0.*exited 0/s);
    assert.equal((await daemon("status")).code, 0);
  },
);

test("the status that a daemon stored in version 1 is shown", async (t) => {
  const box = createBox();
  const standIn = spawn(process.execPath, ["-e", "process.stdin.resume()", "--", "--daemon"]);
  t.after(() => standIn.kill());
  const stored = JSON.parse(fs.readFileSync(join(import.meta.dirname, "../fixtures/daemon-status-v1.json")));
  const { folder, lock } = daemonPaths(box.env);
  fs.mkdirSync(folder, { recursive: true });
  fs.symlinkSync(String(standIn.pid), lock);
  fs.writeFileSync(join(folder, "status.json"), JSON.stringify({ ...stored, pid: standIn.pid }));

  const { stdout } = await box.run(["--daemon", "status"]);
  assert.match(stdout, /Telegram: retrying, last heard from .* The service is down\./);
  assert.match(stdout, /Chats work in \/project, in files mode\.\n2 scheduled jobs, 1 undelivered answer\./);
});
