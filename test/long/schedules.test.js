// Scheduled jobs: making them, their rights, and how the daemon runs them.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { keyOf } from "../../src/daemon/chat/bot.ts";
import { openSchedules } from "../../src/host/schedules/store.ts";
import { KEY, until, writeFiles } from "../support/box.js";
import { chatScenario, held, serving } from "../support/chat/daemon.js";
import { telegramError } from "../support/chat/telegram.js";
import { calling, running } from "../support/endpoint.js";
import { openBox, startSession } from "../support/host.js";

const storeOf = (box) => openSchedules(box.env, assert.fail);
const ended = (box, id) =>
  until("the run to end", () => storeOf(box).runs.read(id)?.endedAt && storeOf(box).runs.read(id));

/** Makes it as though a job had been added this long ago, and returns its id. */
function backdate(box, { text }, ms = 3_600_000) {
  const id = /Scheduled (\w+)/.exec(text)[1];
  const { jobs } = storeOf(box);
  const { createdAt, at, ...rest } = jobs.read(id);
  // The daemon reads a job once, so it gets a new id.
  jobs.remove(id);
  jobs.write(`${id}b`, { ...rest, createdAt: createdAt - ms, at: at && at - ms });
  return `${id}b`;
}

/** Returns a function that sends /cron to a new session. */
async function cronIn(t, box, sessionOptions, overrides) {
  const { project } = await openBox(t, box, { overrides });
  const session = await project.openSession({
    frontEnd: "repl",
    attended: true,
    maxMode: "unguarded",
    mode: "auto",
    ...sessionOptions,
  });
  return async (argument) => {
    const reply = await session.send({ type: "input", text: `/cron ${argument}` });
    return reply.result ?? { text: reply.error.message };
  };
}

test("/cron adds, lists and removes, and refuses what is malformed or never fires", async (t) => {
  const { box } = await startSession(t, []);
  const cron = await cronIn(t, box);
  const refused = {
    "add 0 0 31 2 * x": /never fires/,
    "add 61 * * * * x": /"61" is no minute/,
    "add 0 9 * * say hello": /"say" is no day of the week/,
    "add * * * * * * x": /six fields/,
    "add 0 0 9 * * MON-FRI x": /six fields/,
    "add --at 9:00 pm x": /"pm" cannot be part of a time/,
    "add --at 1h 30m x": /"30m" cannot be part of a time/,
    "add --tz CST @daily x": /can mean several time zones/,
    "add @daily /undo": /\/undo works only in/,
    "add 0 9 * * *": /Say what the job is to do/,
    "add --tz Mars/Olympus @daily x": /no time zone/,
    "add --at 2020-01-01T00:00 x": /has passed/,
    "add --at soon x": /is no time/,
    "add --loud @daily x": /no --loud/,
    [`add @daily use ${KEY}`]: /cannot hold a key/,
    "rm ../../config": /no job/,
    nonsense: /\/cron rm ID/,
  };
  for (const [argument, pattern] of Object.entries(refused)) assert.match((await cron(argument)).text, pattern);
  assert.equal((await cron("")).text, "Nothing is scheduled.");

  const added = await cron("add —silent --tz Asia/Shanghai “30 9 1 1 *” Say\nhello");
  assert.match(
    added.text,
    /Say hello\n {2}30 9 1 1 \* \(Asia\/Shanghai\) · auto mode · silent.*\n {2}Next run: \d{4}-01-01 09:30\nThe daemon is not running/,
  );
  const [id] = storeOf(box).jobs.ids();
  assert.match((await cron("list")).text, new RegExp(`^${id}  Say hello`));
  assert.match((await cron(`rm ${id}`)).text, /^Removed/);
  assert.deepEqual(storeOf(box).jobs.ids(), []);
});

test("with no chat, missed runs fold into one, in the job's folder, and its result is a session", async (t) => {
  const { box, serve, prompts } = await chatScenario(t, [calling("write_file", { path: "made", content: "" })]);
  writeFiles(box.home, { ".config/flashlite/channels.json": "{}" });
  const cron = await cronIn(t, box);
  const id = backdate(box, await cron("add 0 0 1 1 * happy new year"), 3 * 366 * 86_400_000);
  await serve();
  const { session, missed, failure } = await ended(box, id);
  assert.ok(box.exists("made") && missed >= 2 && !failure);
  assert.deepEqual(new Set(prompts()), new Set(["happy new year"]));
  assert.match((await cron("")).text, new RegExp(`also for \\d missed runs, session ${session}`));
  assert.ok(box.sessionFiles("jsonl").some((file) => file.includes(session)));
});

test("a job may be a command that stands for a prompt", async (t) => {
  const files = { ".flashlite/commands/greet.md": "Greet $ARGUMENTS" };
  const { box, serve, prompts } = await chatScenario(t, [], { files });
  const cron = await cronIn(t, box);
  const ids = [
    backdate(box, await cron("add --at 1m /greet the team")),
    backdate(box, await cron("add --at 1m /init")),
  ];
  await serve();
  for (const id of ids) assert.equal((await ended(box, id)).failure, undefined);
  assert.match(prompts().sort().join("|"), /^Draft an AGENTS.md.*\|Greet the team$/s);
});

test("a job has no more rights than its maker had, and the list shows its failure", async (t) => {
  const write = calling("write_file", { path: "made", content: "" });
  const makers = [
    [{ mode: "ask" }, {}, write, /Last failure: write_file made: Denied/],
    [{}, { deny: ["write_file"] }, write, /Last failure: .*deny rule/],
    [{}, { tools: "read_file" }, write, /Last failure: .*not among the tools/],
    [
      { mode: "unguarded" },
      {},
      running("touch made ../outside/made"),
      /auto mode.*Last failure: .*outside the project/s,
    ],
    [{}, {}, calling("schedule", { action: "add", cron: "@daily", prompt: "again" }), /Last failure: Failed: schedule/],
  ];
  for (const [options, overrides, step, pattern] of makers) {
    const { box, serve } = await chatScenario(t, [step]);
    const cron = await cronIn(t, box, options, overrides);
    const id = backdate(box, await cron("add --at 1m work"));
    await serve();
    await ended(box, id);
    assert.match((await cron("")).text, pattern);
    assert.ok(!box.exists("made"));
    assert.deepEqual(storeOf(box).jobs.ids(), [id]);
  }
  const { box } = await startSession(t, []);
  assert.match((await (await cronIn(t, box, {}, { profile: "plan" }))("add @daily x")).text, /may change nothing/);
  assert.match(
    (await (await cronIn(t, box, { frontEnd: "print", attended: false, tools: false }))("add @daily x")).text,
    /no tools/,
  );
});

test("runs never overlap, and removing a job stops its run", async (t) => {
  const step = held();
  const { box, serve, prompts } = await chatScenario(t, [step]);
  const cron = await cronIn(t, box);
  const id = backdate(box, await cron("add * * * * * slow"));
  await serve();
  await step.reached();
  const later = await cron("add --at 1m marker");
  const { now } = Date;
  t.mock.method(Date, "now", () => now() + 300_000);
  await ended(box, /Scheduled (\w+)/.exec(later.text)[1]);
  assert.deepEqual(prompts(), ["slow", "marker"]);
  await cron(`rm ${id}`);
  await until("the run to stop", () => box.entries().some(({ stop }) => stop === "interrupted"));
});

test("a chat's job reports to it as loudly as it was asked to, and only that chat sees it", async (t) => {
  const settings = (mock) => ({ allow_from: [mock.users.owner, mock.users.other] });
  const { mock, box, ask, next } = await serving(t, [], { settings });
  const ids = [];
  for (const [name, flag] of Object.entries({ mute: "--mute", silent: "--silent", loud: "" }))
    ids.push(backdate(box, await ask(`/cron add ${flag} --at 5m ${name}`, /Scheduled/)));
  await ask("/cron", /Nothing is scheduled/, { from: mock.users.other });
  await ask(`/cron rm ${ids[0]}`, /no job/, { from: mock.users.other });
  for (const id of ids) await ended(box, id);
  for (const pattern of [/echo silent/, /echo loud/, /Started/]) await next(pattern);
  assert.deepEqual(
    mock.sent
      .filter(({ text }) => text.startsWith("⏰"))
      .map(({ text }) => text)
      .sort(),
    ["⏰ Started: loud", "⏰ loud\n\necho loud", "⏰ silent\n\necho silent"],
  );
});

test("a result that did not arrive is listed as such, and kept until it does", async (t) => {
  const { mock, box, ask, next } = await serving(t);
  const id = backdate(box, await ask("/cron add --silent --at 5m report", /Scheduled/));
  mock.failNext(/sendMessage/, telegramError(403, "Forbidden: bot was blocked by the user"));
  const cron = await cronIn(t, box);
  await until("the list", async () => /Not delivered yet: .*blocked/.test((await cron("")).text));
  assert.equal(storeOf(box).runs.read(id).failure, undefined);
  mock.say("back again");
  await next(/echo report/);
  await until("the list", async () => !(await cron("")).text.includes("Not delivered"));
});

test("a chat's job is held to today's mode and allowlist", async (t) => {
  const chat = await serving(t, [calling("write_file", { path: "made", content: "" })], {
    settings: (mock) => ({ allow_from: [mock.users.owner, mock.users.other] }),
  });
  const { mock, box, ask } = chat;
  const added = [
    await ask("/cron add --at 5m a", /Scheduled/),
    await ask("/cron add --at 5m b", /Scheduled/, { from: mock.users.other }),
  ];
  await chat.daemon.stop();
  const [kept, removed] = added.map((each) => backdate(box, each));
  chat.configure({ allow_from: [mock.users.owner] }, { mode: "ask" });
  await chat.serve();
  assert.match((await ended(box, kept)).failure, /Denied/);
  assert.match((await ended(box, removed)).failure, /no longer admits its maker/);
  assert.ok(!box.exists("made"));
});

test("the model's own scheduling asks first, and is offered only with the daemon", async (t) => {
  const add = calling("schedule", { action: "add", at: "2h", prompt: "remind me" });
  const { box, ask, results } = await serving(t, [add, add, calling("schedule", { action: "list" }), { text: "over" }]);
  await ask("go", /Approve schedule\?\n> add once, at 2h \(.*auto mode\): remind me/);
  await ask("no", /Approve schedule/);
  assert.deepEqual(storeOf(box).jobs.ids(), []);
  await ask("yes", /^over/);
  assert.match(results()[2], /remind me\n.*telegram/);

  const { endpoint, turn, of } = await startSession(t, [add, { text: "over" }]);
  await turn();
  assert.doesNotMatch(JSON.stringify(endpoint.requests[0].body.tools), /schedule|send_file/);
  assert.match(of("result")[0].text, /Nothing can be scheduled from here/);
});

test("what version 1 stored is taken up: a chat, its inbox and outbox, and its jobs", async (t) => {
  const { mock, box, serve, next, ask, endpoint, log } = await chatScenario(t);
  const home = join(box.home, ".config/flashlite");
  assert.equal(keyOf("/work", "telegram", "5000000001", ""), "1bc2ce2b3a5821c65521745bf14bbc75");
  const text = readFileSync(join(import.meta.dirname, "../fixtures/daemon-v1.json"), "utf8")
    .replaceAll("{{FOLDER}}", box.project)
    .replaceAll("{{CHAT}}", keyOf(box.project, "telegram", mock.users.owner, ""))
    .replaceAll('"{{NOW}}"', Date.now());
  for (const [name, record] of Object.entries(JSON.parse(text)))
    writeFiles(home, { [name]: record && JSON.stringify(record) });
  const unusable = { "schedules/newer.json": '{"version":2}', "channels/inbox/torn.json": '{"vers' };
  writeFiles(home, unusable);
  // The mock knows a chat only once something has been said in it.
  mock.say("/help");
  await serve();

  for (const pattern of [
    /^A kept answer$/,
    /cut off: "was running"/,
    /^echo was waiting$/,
    /⏰ Old job\n\nIt was cut off/,
  ])
    await next(pattern);
  assert.equal(endpoint.requests.length, 1);
  await ask("/status", /Model: other.*Mode: files/s);
  await ask("/cron", /0 9 1 1 \* \(Asia\/Shanghai\).*Next run: 2091-01-01 09:00.*Last failure: It was cut off/s);
  for (const [name, content] of Object.entries(unusable)) assert.equal(readFileSync(join(home, name), "utf8"), content);
  assert.match(log.join("\n"), /torn.json is skipped: it is damaged.*newer.json is skipped: a newer flash wrote it/s);
});
