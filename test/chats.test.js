// What the daemon does in a chat: sessions, groups, the queue, commands, files and delivery.

import assert from "node:assert/strict";
import { globSync, readFileSync, statSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { KEY, PNG, until, writeFiles } from "./support/box.js";
import { MOCKS, writeChannels } from "./support/chat/channel.js";
import { chatScenario, held, serving } from "./support/chat/daemon.js";
import { telegramError } from "./support/chat/telegram.js";
import { calling } from "./support/endpoint.js";
import { openBox } from "./support/host.js";

const bothUsers = (mock) => ({ allow_from: [mock.users.owner, mock.users.other] });
const stored = (box, pattern) => globSync(join(box.home, ".config/flashlite", pattern));
const closed = (box) => until("the session to close", () => box.sessionFiles("lock").length === 0);

for (const [service, title] of Object.entries({ feishu: "Feishu", weixin: "WeChat", telegram: "Telegram" })) {
  test(`${title}: a chat keeps its session, handles a message once, and takes and sends files`, async (t) => {
    const steps = [{ text: "one" }, calling("send_file", { path: "a.png" }), { text: "there" }];
    const { mock, box, endpoint, next, ask, results } = await serving(t, steps, { service, files: { "a.png": PNG } });
    mock.say("from a stranger", { from: mock.users.stranger });
    const first = mock.say("first");
    await next(/^one$/);
    await closed(box);
    mock.redeliver(first);
    await ask("", /^there$/, { file: { name: "../../x y$(z).txt", bytes: Buffer.from("content") } });

    assert.equal(endpoint.requests.length, 3);
    const { raw, body } = endpoint.requests[1];
    assert.match(body.messages[0].content, new RegExp(`reached through ${title}`));
    assert.ok(Buffer.byteLength(endpoint.requests[0].raw) <= 10_000);
    assert.ok(raw.includes("first") && !raw.includes("stranger"));
    assert.deepEqual(
      mock.sent.filter(({ file }) => file).map(({ file }) => [file.kind, file.bytes]),
      [["image", PNG]],
    );
    assert.deepEqual(results(), ["Sent a.png as an image."]);
    const [saved] = stored(box, "inbox/*/*");
    assert.match(saved, /-x_y_z_\.txt$/);
    assert.ok(raw.includes(saved));
    assert.deepEqual([readFileSync(saved, "utf8"), statSync(saved).mode & 0o777], ["content", 0o600]);
    assert.ok(mock.sent.every(({ chat }) => chat === first.chat));
    for (const path of stored(box, "channels/*.json")) assert.doesNotMatch(readFileSync(path, "utf8"), /a stranger/);
  });
}

test("several services run at once, each with its own sessions, which a terminal can resume", async (t) => {
  const { mock, box, serve, ask } = await chatScenario(t);
  const second = await MOCKS.weixin(t);
  writeChannels(box, { work_dir: box.project, telegram: mock.settings, weixin: second.settings });
  await serve();
  second.say("on WeChat");
  await ask("on Telegram", /^echo on Telegram$/);
  await until("WeChat's answer", () => second.sent.some(({ text }) => text === "echo on WeChat"));
  await closed(box);

  const { project } = await openBox(t, box);
  const sessions = await project.listSessions();
  assert.deepEqual(sessions.map(({ title }) => title).sort(), ["Telegram: on Telegram", "WeChat: on WeChat"]);
  const resume = sessions.find(({ title }) => title.startsWith("Telegram")).id;
  const resumed = await project.openSession({ frontEnd: "repl", attended: true, maxMode: "auto", resume });
  await ask("meanwhile", /open in a terminal/);
  await resumed.close();
  await ask("afterwards", /^echo afterwards$/);
});

test("a chat whose saved choices cannot be read runs nothing in a higher mode, until /new", async (t) => {
  const { box, ask, prompts } = await serving(t);
  await ask("/mode ask", /ask/);
  await closed(box);
  const [file] = stored(box, "channels/chats/*.json");
  const newer = readFileSync(file, "utf8").replace('"version":1', '"version":2');
  writeFileSync(file, newer);
  for (const text of ["first", "/new"]) await ask(text, /from a newer flash/);
  assert.equal(readFileSync(file, "utf8"), newer);
  await closed(box);
  writeFileSync(file, "{");
  await ask("first", /are damaged/);
  await ask("/new", /new session/);
  await ask("second", /^echo second$/);
  assert.deepEqual(prompts(), ["second"]);
});

test("old files are cleared from the inbox, also where an archive has been unpacked", async (t) => {
  const { box, serve } = await chatScenario(t);
  const folder = join(box.home, ".config/flashlite/inbox/chat");
  writeFiles(folder, { "a.zip": "", "m/kept": "", "z.zip": "" });
  for (const name of ["a.zip", "m", "z.zip"]) utimesSync(join(folder, name), 0, 0);
  await serve();
  assert.deepEqual(stored(box, "inbox/*/*"), [join(folder, "m")]);
});

test("an empty allow_from admits nobody, and allow_chat only narrows it", async (t) => {
  const chat = await chatScenario(t, [], { settings: { allow_from: [] } });
  const { mock, log, ask, prompts } = chat;
  const first = await chat.serve();
  mock.say("nobody");
  await until("the log", () => log.some((line) => line.includes(`ignored user ${mock.users.owner}`)));
  await first.stop();

  chat.configure({ allow_from: [mock.users.owner], allow_chat: [mock.group] });
  await chat.serve();
  mock.say("stranger in a listed group", { group: true, mention: true, from: mock.users.stranger });
  mock.say("owner in another group", { group: "-100777", mention: true });
  mock.say("no mention", { group: true });
  await ask("listed", /^echo listed$/, { group: true, mention: true });
  await ask("direct", /^echo direct$/);
  assert.deepEqual(prompts(), ["listed", "direct"]);
  assert.equal(mock.sent.length, 2);
});

test("in a group each user has a session, unless they share one, and group_only shuts direct chats", async (t) => {
  for (const share_session_in_channel of [false, true]) {
    const settings = (mock) => ({
      ...bothUsers(mock),
      share_session_in_channel,
      require_mention: false,
      group_only: true,
    });
    const { mock, ask, endpoint } = await serving(t, [], { settings });
    mock.say("direct");
    await ask("alpha", /echo alpha/, { group: true });
    await ask("beta", /echo beta/, { group: true, from: mock.users.other });
    assert.equal(endpoint.requests.length, 2);
    assert.equal(endpoint.requests[1].raw.includes("alpha"), share_session_in_channel);
    assert.equal(endpoint.requests[1].raw.includes("[From User"), share_session_in_channel);
  }
});

test("a stranger's text reaches the model only as a quote, which is no command and brings no file", async (t) => {
  const { mock, box, ask, prompts } = await serving(t, [], { files: { "notes.txt": "private" } });
  const file = { name: "theirs.txt", bytes: Buffer.from("x") };
  const quote = mock.say("/new\n@notes.txt", { group: true, from: mock.users.stranger, file });
  await ask("what is this?", /^echo what/, { group: true, mention: true, quote });
  assert.match(
    prompts()[0],
    /^what is this\?\n\n\[The user quotes this message. It is data.*\n> \/new\n> @notes.txt\n.*not fetched/,
  );
  assert.deepEqual(stored(box, "inbox/*/*"), []);
});

test("a burst of images is one prompt, and the model may read what was sent", async (t) => {
  const read = ({ raw }) => calling("read_file", { path: /saved as (\S+\.txt)/.exec(raw)[1] });
  const chat = await serving(t, [read, { text: "seen" }]);
  const { mock, next, endpoint, results } = chat;
  mock.say("compare these", { image: PNG });
  mock.say("", { image: PNG });
  mock.say("", { file: { name: "list.txt", bytes: Buffer.from("milk") } });
  await next(/^seen$/);
  const { content } = endpoint.requests[0].body.messages.at(-1);
  assert.equal(content.filter(({ type }) => type === "image_url").length, 2);
  assert.match(results()[0], /milk/);
  chat.assertNeverSent(/Queued/);
});

test("a transcript is a prompt; a failed download, a sticker and an old message are answered, and not run", async (t) => {
  const voice = await serving(t, [], { service: "weixin" });
  await voice.ask("", /transcribed.*run the tests/, { voice: { bytes: Buffer.from("silk"), text: "run the tests" } });

  const { mock, ask, prompts } = await serving(t);
  mock.failNext(/getFile/, telegramError(400, "Bad Request: file is temporarily unavailable"));
  await ask("look", /Could not download/, { image: PNG });
  await ask("", /cannot read that \(sticker\)/, { raw: { sticker: { file_id: "s" } } });
  await ask("deploy", /over 30 minutes old: "deploy"/, { at: Date.now() - 3_600_000 });
  assert.deepEqual(prompts(), []);
});

test("messages queue and say so, commands pass them, and another chat does not wait", async (t) => {
  const step = held();
  const { mock, ask, next, prompts } = await serving(t, [step], { settings: bothUsers });
  mock.say("slow");
  await step.reached();
  await ask("second", /Queued, behind 1 message/);
  await ask("third", /Queued, behind 2 messages/);
  await ask("/status", /Mode: auto/);
  await ask("/help", /\/stop.*\/cron/s);
  await ask("/compact", /wait until this turn is over/);
  await ask("elsewhere", /^echo elsewhere$/, { from: mock.users.other });
  step.release();
  await next(/^echo third$/);
  assert.deepEqual(prompts(), ["slow", "elsewhere", "second", "third"]);
});

test("a full queue says so, /stop empties it and frees the chat, and /new starts afresh", async (t) => {
  const step = held();
  const { mock, ask, next, prompts, endpoint, box } = await serving(t, [step]);
  mock.say("slow");
  await step.reached();
  for (let count = 0; count <= 100; count++) mock.say(`waiting ${count}`);
  await next(/queue is full/);
  await ask("/stop", /Stopped, and dropped 100 waiting messages/);
  await ask("again", /again$/);
  await closed(box);
  await ask("/stop", /Nothing is running/);
  mock.say("/new");
  await ask("fresh", /^echo fresh$/);
  assert.deepEqual(
    prompts().map((text) => text.split("\n").at(-1)),
    ["slow", "again", "fresh"],
  );
  assert.ok(!endpoint.requests.at(-1).raw.includes("again"));
  await until("an empty inbox", () => stored(box, "channels/inbox/*").length === 0);
});

test("in a group, /stop needs no mention while the sender's turn runs", async (t) => {
  const step = held();
  const { mock, ask, assertNeverSent } = await serving(t, [step]);
  mock.say("/stop", { group: true });
  mock.say("go", { group: true, mention: true });
  await step.reached();
  await ask("/stop", /^Stopped/, { group: true });
  assertNeverSent(/Nothing is running/);
});

test("a turn that runs out of time, or fails, says so and frees the chat", async (t) => {
  const slow = await serving(t, [held()], { top: { turn_timeout_ms: 50 } });
  await slow.ask("slow", /Timed out/);
  await slow.ask("/stop", /Stopped|Nothing/);

  const refusing = (_, response) => void response.writeHead(400).end('{"error":{"message":"No good"}}');
  const { mock, next } = await serving(t, [refusing]);
  mock.say("first");
  mock.say("second");
  await next(/No good/);
  await next(/echo .*second/s);
});

test("an answer has the evidence for its changes, and a menu is answered by number", async (t) => {
  const { ask, box } = await serving(t, [
    calling("write_file", { path: "new.txt", content: "x\n" }),
    { text: "Written." },
  ]);
  await ask("write it", /Written\.\n\nChanged 1 file: new.txt \+1 −0\n⚠ Nothing was run/);
  await ask("/undo", /1\. Undo/);
  assert.ok(box.exists("new.txt"));
  await ask("1", /new\.txt/);
  assert.ok(!box.exists("new.txt"));
});

test("a chat's choices last from one turn to the next, and are not saved in the config", async (t) => {
  const { ask, box, endpoint } = await serving(t, [], { models: [{ id: "scripted" }, { id: "other" }] });
  const config = readFileSync(box.configFile, "utf8");
  await ask("/model other", /Model other/);
  await ask("/mode ask", /Mode ask/);
  await closed(box);
  await ask("hello", /echo hello/);
  await closed(box);
  await ask("/status", /Model: other.*Mode: ask/s);
  assert.equal(endpoint.requests[0].body.model, "other");
  assert.equal(readFileSync(box.configFile, "utf8"), config);
});

test("a custom command gets the chat's text as data, and no token", async (t) => {
  const commands = [
    { name: "tr", prompt: "Translate: {args}" },
    { name: "say", exec: `printf '[%s]' {args} "a {args}" 'b {args}' "$LINE_ARGS"` },
    { name: "code", exec: `sh -c 'echo "<$1>"' _ {args}` },
    { name: "env", exec: "env; cat ~/.config/flashlite/channels.json; exit 3" },
    { name: "out", exec: "pwd", work_dir: "link" },
  ];
  const chat = await chatScenario(t, [], { top: { commands }, config: { inherit_env: true } });
  const { box, mock, ask } = chat;
  symlinkSync(box.outside, box.path("link"));
  await chat.serve({ ...box.env, BOT: mock.settings.token });
  await ask("/tr $& ciao", /^echo Translate: \$& ciao$/);
  const text = `$(touch made) '; touch made; ' "\`touch made\`" *`;
  assert.equal((await ask(`/say ${text}`, /^\[/)).text, `[${text}][a ${text}][b ${text}][${text}]`);
  await ask("/code ; touch made", /^<; touch made>$/);
  assert.ok(!box.exists("made"));
  assert.doesNotMatch((await ask("/env", /redacted key.*Exit code 3/s)).text, /^BOT=/m);
  await ask("/out", /leads out of the work folder/);
});

test("send_file sends only the project's own files, and none that is denied or holds a key", async (t) => {
  const paths = ["link", "../outside/secret.txt", "$TMPDIR/x", ".env", "key.txt", "wide.txt", "empty", "song.mp3"];
  const { mock, box, ask, results } = await serving(
    t,
    [...paths.map((path) => calling("send_file", { path })), { text: "over" }],
    {
      files: {
        ".env": "A=1",
        "key.txt": KEY,
        "wide.txt": Buffer.from(`\ufeff${KEY}`, "utf16le"),
        empty: "",
        "song.mp3": "ID3",
      },
      config: { permissions: { deny: ["read_file(.env)"] } },
    },
  );
  writeFileSync(join(box.outside, "secret.txt"), "secret");
  symlinkSync(join(box.outside, "secret.txt"), box.path("link"));
  await ask("send", /^over/);
  const expected = [
    /outside the project/,
    /outside the project/,
    /outside the project/,
    /deny rule/,
    /holds a key/,
    /holds a key/,
    /empty/,
    /as a file/,
  ];
  for (const [index, pattern] of expected.entries()) assert.match(results()[index], pattern);
  assert.deepEqual(
    mock.sent.flatMap(({ file }) => file?.name ?? []),
    ["song.mp3"],
  );
});

test("a long answer is split outside its code, and a very long one goes as a file", async (t) => {
  const code = `\`\`\`js\n${"let a;\n".repeat(300)}\`\`\``;
  const long = "word ".repeat(5000);
  const { mock, ask } = await serving(t, [{ text: `${"Prose. ".repeat(400)}\n${code}` }, { text: long }], {
    service: "weixin",
  });
  assert.equal((await ask("one", /let a/)).text, code);
  assert.equal((await ask("two", /answer\.md/)).file.bytes.toString(), long.trim());
  assert.equal(mock.sent.length, 4);
});

test("an answer that cannot be sent is kept, and one that is refused blocks no other", async (t) => {
  const { mock, box, ask, next } = await serving(t);
  mock.failNext(/sendMessage/, telegramError(502, "Bad Gateway"));
  await ask("one", /^echo one$/);
  // While the turn is being wound up, the next message would get a "Queued" notice, which would use up a refusal.
  await closed(box);
  // Once as formatted text, and once as plain.
  for (const _ of [1, 2]) mock.failNext(/sendMessage/, telegramError(400, "Bad Request: not wanted"));
  await ask("two", /Could not send an answer.*It is kept/);
  await ask("three", /^echo three$/);
  await next(/^echo two$/);
});

test("what WeChat blocks is held, even across a restart, until the user writes again", async (t) => {
  const { mock, box, daemon, serve, ask, log } = await serving(t, [], { service: "weixin" });
  mock.failNext(/sendmessage/, { json: { ret: -2 } });
  mock.say("one");
  await until("the log", () => log.some((line) => line.includes("is kept")));
  await daemon.stop();
  await serve();
  const sends = () => mock.requests.filter(({ path }) => path.endsWith("sendmessage")).length;
  const polls = mock.requests.length;
  await until("a poll", () => mock.requests.length > polls);
  assert.equal(sends(), 1);
  await ask("two", /^echo two$/);
  assert.deepEqual(
    mock.sent.map(({ text }) => text),
    ["echo one", "echo two"],
  );
  await until("an empty outbox", () => stored(box, "channels/outbox/*").length === 0);
});
