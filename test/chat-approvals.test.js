// Who may approve what in a chat, and what no chat can reach.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { until } from "./support/box.js";
import { serving } from "./support/chat/daemon.js";
import { calling, running } from "./support/endpoint.js";
import { startSession } from "./support/host.js";

const ASKS = { config: { permissions: { ask: ["run_command(touch *)"] } } };
const touch = (name) => running(`touch ${name}`);
const codeOf = ({ text }) => /Question (\d+)/.exec(text)[1];

for (const service of ["feishu", "weixin", "telegram"]) {
  test(`${service}: a typed yes runs one call, and a no says why not`, async (t) => {
    const { box, ask, results } = await serving(t, [touch("a"), touch("b"), { text: "over" }], { service, ...ASKS });
    await ask("go", /Approve run_command\?\n\$ touch a\n/);
    await ask("Yes", /\$ touch b/);
    await ask("no, leave it", /^over/);
    assert.deepEqual([box.exists("a"), box.exists("b")], [true, false]);
    assert.equal(results()[1], "Denied. The user says: leave it");
  });

  test(`${service}: a yes in reply to an old question does not approve the open one`, async (t) => {
    const { box, ask } = await serving(t, [touch("a"), touch("b"), { text: "over" }], { service, ...ASKS });
    const first = await ask("go", /touch a/);
    const second = await ask("no", /touch b/);
    await ask("yes", /may be for an earlier question/, { quote: first });
    await ask("yes please", new RegExp(`^Queued.*Question ${codeOf(second)} is still open`));
    assert.ok(!box.exists("b"));
    await ask("yes", /^over/, { quote: second });
    assert.ok(box.exists("b"));
  });
}

for (const service of ["feishu", "telegram"]) {
  test(`${service}: a button counts only from the user who was asked, and only for its own call`, async (t) => {
    const settings = (mock) => ({ allow_from: [mock.users.owner, mock.users.other], share_session_in_channel: true });
    const { mock, box, ask, next } = await serving(t, [touch("a"), touch("b"), { text: "over" }], {
      service,
      settings,
      ...ASKS,
    });
    const first = await ask("go", /touch a/, { group: true, mention: true });
    const [allow] = first.buttons;
    mock.press(first, allow.value, { from: mock.users.stranger });
    mock.say("yes", { group: true, from: mock.users.stranger });
    mock.say("yes", { group: true, from: mock.users.other });
    mock.press(first, allow.value, { from: mock.users.other });
    await next(/Only the person who was asked/);
    assert.ok(!box.exists("a"));

    mock.press(first, allow.value);
    const second = await next(/touch b/);
    mock.press(first, allow.value);
    await ask(`yes ${codeOf(first)}`, /is not open/, { group: true });
    mock.press(second, second.buttons[1].value);
    await next(/^over/);
    assert.deepEqual([box.exists("a"), box.exists("b")], [true, false]);
    await until("the buttons to go", () => /Allow$/.test(first.closedWith) && /Deny$/.test(second.closedWith));
  });
}

test("in a group, what is said to someone else approves nothing", async (t) => {
  const { mock, box, ask } = await serving(t, [touch("a"), touch("b"), { text: "over" }], ASKS);
  await ask("go", /touch a/, { group: true, mention: true });
  const lunch = mock.say("Lunch?", { group: true, from: mock.users.stranger });
  mock.say("yes", { group: true, quote: lunch });
  mock.say("ok", { group: true });
  mock.say("好的", { group: true });
  await ask("no", /touch b/, { group: true });
  await ask("ok", /^over/, { group: true, mention: true });
  assert.deepEqual([box.exists("a"), box.exists("b")], [false, true]);
});

test("a yes that comes before the service has confirmed the question is not missed", async (t) => {
  const { mock, box, ask } = await serving(t, [touch("a"), { text: "over" }], ASKS);
  mock.failNext(/sendMessage/, "hang");
  mock.say("go");
  await until("the question", () => mock.requests.some(({ path }) => path.endsWith("sendMessage")));
  await ask("yes", /^over/);
  assert.ok(box.exists("a"));
  await ask("yes", /^echo yes$/);
});

/** Returns a function that moves the clock on, for the daemon and the mocks alike. */
function clockOf(t) {
  const realNow = Date.now;
  let skippedMs = 0;
  t.mock.method(Date, "now", () => realNow() + skippedMs);
  return (ms) => (skippedMs += ms);
}

test("a yes that is sent twice does not approve the next call, and one that took time to read does", async (t) => {
  const skip = clockOf(t);
  const { box, ask } = await serving(t, [...["a", "b", "c", "d"].map(touch), { text: "over" }], ASKS);
  await ask("go", /touch a/);
  const second = await ask("yes", /touch b/);
  await ask("yes", /may be for an earlier question/);
  skip(5000);
  await ask("yes", /may be for an earlier question/);
  assert.ok(!box.exists("b"));
  await ask(`yes ${codeOf(second)}`, /touch c/);
  skip(5000);
  await ask("yes", /touch d/);
  // This one is written at once, and is slow to arrive.
  const at = Date.now();
  skip(8000);
  await ask("yes", /may be for an earlier question/, { at });
  await ask("no", /^over/);
  assert.deepEqual(["a", "b", "c", "d"].map(box.exists), [true, true, true, false]);
});

test("nor does a yes that repeats a prompt, a button or an answer to the model", async (t) => {
  const steps = [...["a", "b"].map(touch), calling("ask_user", { question: "Go on?" }), touch("c"), { text: "over" }];
  const { mock, box, ask, next } = await serving(t, steps, ASKS);
  const first = await ask("yes", /touch a/);
  await ask("yes", /may be for an earlier question/);
  mock.press(first, first.buttons[0].value);
  await next(/touch b/);
  await ask("yes", /may be for an earlier question/);
  await ask("no", /Go on\?/);
  await ask("yes", /touch c/);
  await ask("yes", /may be for an earlier question/);
  await ask("no", /^over/);
  assert.deepEqual(["a", "b", "c"].map(box.exists), [true, false, false]);
});

test("no answer is a no, and a late yes does not approve the next call", async (t) => {
  function patiently() {
    daemon.config.approval_timeout_ms = 60_000;
    return touch("b");
  }
  const steps = [touch("a"), patiently, { text: "over" }];
  const { box, daemon, ask, next, results } = await serving(t, steps, { ...ASKS, top: { approval_timeout_ms: 20 } });
  await ask("go", /timed out, so it is denied/);
  const second = await next(/touch b/);
  await ask("yes", /may be for an earlier question/);
  await ask(`yes ${codeOf(second)}`, /^over/);
  assert.deepEqual([box.exists("a"), box.exists("b")], [false, true]);
  assert.match(results()[0], /^Denied.*Nobody answered in time/);
});

test("/stop withdraws a question, and hidden characters are shown", async (t) => {
  const { mock, box, ask } = await serving(t, [touch("a\u202eb")], ASKS);
  const question = await ask("go", /touch a\\u\{202e\}b/);
  await ask("/stop", /Stopped/);
  mock.press(question, question.buttons[0].value);
  await ask("next", /next$/);
  assert.ok(!box.exists("a\u202eb"));
});

test("the model's question is answered by a number, or in the user's own words", async (t) => {
  const asking = (question) => calling("ask_user", { question, options: ["Red", "Blue"] });
  const { ask, results } = await serving(t, [asking("Colour?"), asking("Another?"), { text: "over" }], {
    service: "weixin",
  });
  await ask("go", /Colour\?\n\n1\. Red\n2\. Blue/);
  await ask("2", /Another\?/);
  await ask("green", /^over$/);
  assert.deepEqual(results(), ["The user answers: Blue", "The user answers: green"]);
});

test("a plan is shown before it is approved, and only once", async (t) => {
  const write = calling("write_file", { path: "made", content: "" });
  const { mock, box, ask } = await serving(t, [{ text: "1. First plan" }, { text: "1. Second plan" }, write]);
  await ask("/plan make it", /Carry out this plan/);
  await ask("no", /^Done/);
  await ask("once more", /Carry out this plan/);
  assert.deepEqual(
    mock.sent.map(({ text }) => text.slice(0, 9)),
    ["1. First ", "Carry out", "Done.", "1. Second", "Carry out"],
  );
  await ask("yes", /Changed 1 file/);
  assert.ok(box.exists("made"));
});

test("a chat cannot raise its mode, or use what is the owner's", async (t) => {
  const { ask, box } = await serving(t, [], { top: { mode: "files" } });
  await ask("/mode auto", /cannot go above files/);
  await ask("/mode unguarded", /cannot go above files/);
  assert.doesNotMatch((await ask("/mode", /2\. files/)).text, /auto|unguarded/);
  for (const name of ["permissions", "settings", "sessions", "mcp", "verify", "channels"])
    await ask(`/${name}`, new RegExp(`/${name} works only in`));
  await ask("/login my-key", /^\/login works only in/);
  await ask("!touch made", /^echo !touch made$/);
  assert.ok(!box.exists("made"));
});

test("the host lets no chat approve a change to what agents may do, a look at the keys, or a way out of the sandbox", async (t) => {
  const calls = [
    calling("write_file", { path: ".flashlite/config.json", content: "{}" }),
    running("echo {} > ~/.config/flashlite/channels.json"),
    running("cat ~/.config/flashlite/channels.json"),
    running("flash --agent --auto -p hello"),
    running("true", { outside_sandbox: true }),
  ];
  const options = { frontEnd: "chat", maxMode: "unguarded", settings: { sandbox: true } };
  const { session, box, turn, of } = await startSession(t, [...calls, { text: "over" }], options);
  await turn();
  assert.equal(session.state().maxMode, "auto");
  assert.deepEqual(of("question"), []);
  assert.equal(of("result").filter(({ text }) => text.endsWith("can be approved only in a terminal.")).length, 5);
  assert.throws(() => readFileSync(join(box.home, ".config/flashlite/channels.json")), { code: "ENOENT" });
});

test("with the home folder as the work folder, the tokens reach neither the model nor the chat", async (t) => {
  const path = ".config/flashlite/channels.json";
  const chat = await serving(t, [calling("read_file", { path }), calling("send_file", { path }), { text: "over" }]);
  await chat.daemon.stop();
  chat.configure({}, { work_dir: chat.box.home });
  await chat.serve();
  await chat.ask("go", /^over/);
  assert.match(chat.results()[0], /"token": "\[redacted key\]"/);
  assert.match(chat.results()[1], /one of flash's own files/);
});
