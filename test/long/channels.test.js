// What every channel promises, checked on the mock of each service.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { inspect } from "node:util";
import { ChannelError } from "../../src/daemon/channels/channel.ts";
import { CHANNELS } from "../../src/daemon/channels/table.ts";
import { until } from "../support/box.js";
import { assertNoSecret, connect, MOCKS } from "../support/chat/channel.js";
import { PNG } from "../support/chat/service.js";

const SENDING = /sendMessage|sendmessage|messages$/;
const RECEIVING = /getUpdates|getupdates|ws\/endpoint/;
const REPORT = { name: "报告 (final).json", bytes: Buffer.from('{"code": 7, "sixteen": "bytes"}\n') };

for (const [name, start] of Object.entries(MOCKS)) {
  const { capabilities } = CHANNELS[name];

  describe(name, () => {
    test("a message arrives with its sender, and an answer goes to its chat", async (t) => {
      const mock = await start(t);
      const { hear, send, channel, statuses, stop } = await connect(t, mock);
      const at = 1_700_000_000_000;
      const { sender, id, chat, ...message } = await hear("你好 😀\nline two", { at });
      assert.equal(sender.id, mock.users.owner);
      const direct = { type: "message", isGroup: false, isAddressed: true, attachments: [] };
      assert.deepEqual(message, { ...direct, sentAt: at, text: "你好 😀\nline two" });
      const other = await hear("me too", { from: mock.users.stranger });
      assert.notEqual(other.id, id);

      assert.equal(await send(chat, "one", { replyTo: id }), mock.sent[0].id);
      await send(other.chat, "two");
      assert.deepEqual(
        mock.sent.map((sent) => [sent.chat, sent.text]),
        [
          [chat, "one"],
          [other.chat, "two"],
        ],
      );
      if (name !== "weixin") assert.equal(mock.sent[0].replyTo, id);
      assert.ok(channel.status().lastHeardAt > at);
      await stop();
      assert.deepEqual(
        statuses.map(({ state }) => state),
        ["connecting", "connected", "stopped"],
      );
    });

    test("a message is acknowledged only once it is stored, and comes again if storing fails", async (t) => {
      const mock = await start(t, { ackMs: 30 });
      const pendingWhileStoring = [];
      async function store() {
        // A round trip gives an early acknowledgement the time to arrive.
        mock.failNext(/round-trip/, { status: 204 });
        await fetch(`${mock.url}/round-trip`);
        if (pendingWhileStoring.push(mock.pending()) === 1) throw Object.assign(new Error(), { code: "ENOSPC" });
      }
      const { hear, statuses, log } = await connect(t, mock, { store });
      await hear("keep me");
      await until("the acknowledgement", () => mock.pending() === 0);
      assert.deepEqual(pendingWhileStoring.slice(0, 2), [1, 1]);
      assert.match(JSON.stringify([statuses, log]), /left with the service: the disk is full/);
    });

    test("after a restart, what was stored does not come again, and what was not does", async (t) => {
      const mock = await start(t);
      const first = await connect(t, mock, { store: ({ text }) => assert.equal(text, "stored") });
      const stored = await first.hear("stored");
      const missed = mock.say("not stored");
      await until("the failure", () => /left with/.test(JSON.stringify([first.statuses, first.log])));
      await first.stop();
      const second = await connect(t, mock, { box: first.box });
      await second.hear("later");
      assert.deepEqual(
        second.received.map(({ text }) => text),
        ["not stored", "later"],
      );
      assert.equal(second.received[0].id, missed.id);

      mock.redeliver(stored);
      assert.deepEqual(await until("the redelivery", () => second.received[2]), stored);
    });

    test("it reconnects after any number of failures, and loses nothing", async (t) => {
      const mock = await start(t);
      const { received, statuses, channel, hear } = await connect(t, mock);
      const said = [];
      for (const fault of [
        "drop",
        "lose",
        { status: 502, bytes: "<html>" },
        { json: [] },
        { status: 302, headers: { location: "/" } },
      ]) {
        await hear("before");
        for (let count = 0; count < 3; count++) mock.failNext(RECEIVING, fault);
        said.push(mock.say("during"));
        mock.drop();
        said.push(await hear("after"));
      }
      assert.deepEqual(
        said.filter(({ id }) => !received.some((incoming) => incoming.id === id)),
        [],
      );
      assert.ok(statuses.some(({ state, problem }) => state === "retrying" && /502/.test(problem)));
      assert.equal(channel.status().problem, undefined);
    });

    test("a second listener waits, and takes over only when the first has stopped", async (t) => {
      const mock = await start(t);
      const first = await connect(t, mock);
      await first.hear("one");
      const second = await connect(t, mock, { box: first.box });
      await until("the refusal", () => /Another flash \(process \d+\)/.test(second.channel.status().problem));
      for (const text of ["two", "three"]) await first.hear(text);
      assert.deepEqual([second.received, first.statuses.at(-1).state], [[], "connected"]);
      await first.stop();
      await second.hear("four");
    });

    test("it reconnects when the machine has slept", async (t) => {
      const mock = await start(t);
      const { hear } = await connect(t, mock, { timing: { clockCheckMs: 5 } });
      await hear("before");
      const connections = () => mock.requests.filter(({ path }) => /getMe|notifystart|endpoint/.test(path)).length;
      const [before, realNow] = [connections(), Date.now];
      t.mock.method(Date, "now", () => realNow() + 3_600_000);
      await until("a new connection", () => connections() > before);
      await hear("after");
    });

    test("a send that hangs holds up neither receiving nor another chat", async (t) => {
      const mock = await start(t);
      const { hear, send } = await connect(t, mock);
      const { chat } = await hear("first");
      mock.failNext(SENDING, "hang");
      const stopper = new AbortController();
      const stuck = send(chat, "stuck", { signal: stopper.signal });
      await until("the request", () => mock.requests.some(({ path }) => SENDING.test(path)));
      await send((await hear("second", { from: mock.users.other })).chat, "through");
      stopper.abort();
      await assert.rejects(stuck, { retry: "later" });
      assert.deepEqual(
        mock.sent.map(({ text }) => text),
        ["through"],
      );
    });

    test("images and files travel both ways", async (t) => {
      const mock = await start(t);
      const { hear, sendFile, channel } = await connect(t, mock);
      const { attachments, text, chat } = await hear("look", { image: PNG });
      assert.deepEqual([text, attachments.map(({ kind }) => kind)], ["look", ["image"]]);
      assert.deepEqual(await channel.download(attachments[0]), PNG);
      const [file] = (await hear("", { file: REPORT })).attachments;
      assert.deepEqual([file.kind, file.name, await channel.download(file)], ["file", REPORT.name, REPORT.bytes]);

      await sendFile(chat, { kind: "image", name: "dot.png", bytes: PNG });
      await sendFile(chat, { kind: "file", ...REPORT });
      assert.deepEqual([mock.sent[0].file.kind, mock.sent[0].file.bytes], ["image", PNG]);
      assert.deepEqual(mock.sent[1].file, { kind: "file", ...REPORT });
    });

    test("a file that is empty or over a limit is refused for good", async (t) => {
      const mock = await start(t);
      const { hear, sendFile, channel } = await connect(t, mock);
      const huge = Buffer.alloc(capabilities.maxDownloadBytes + 17);
      const { chat, attachments } = await hear("", { file: { name: "huge", bytes: huge } });
      await assert.rejects(channel.download(attachments[0]), { retry: "never", message: /over 32 MiB|too big/ });
      for (const bytes of [Buffer.alloc(0), Buffer.alloc(capabilities.maxSendBytes + 1)])
        await assert.rejects(sendFile(chat, { kind: "file", name: "a", bytes }), { retry: "never", message: /25 MiB/ });
    });

    test("a quote gives the text, sender and attachments of a user's message, or the bot's own", async (t) => {
      const mock = await start(t);
      const { hear, send, channel } = await connect(t, mock);
      const original = await hear("the picture", { image: PNG });
      assert.equal(await channel.readQuote(original), undefined);
      const quote = await channel.readQuote(await hear("this one", { quote: original }));
      assert.deepEqual([quote.text, quote.senderId], ["the picture", mock.users.owner]);
      assert.deepEqual(await channel.download(quote.attachments[0]), PNG);

      const id = await send(original.chat, "my answer");
      const own = await channel.readQuote(await hear("why?", { quote: { id } }));
      assert.equal(own.text, "my answer");
      assert.notEqual(own.senderId, mock.users.owner);
    });

    test("a long answer is sent whole, in pieces that the service takes", async (t) => {
      const mock = await start(t);
      const { hear, send, channel } = await connect(t, mock);
      const { chat } = await hear("go");
      const code = Array.from({ length: 300 }, (_, i) => `if (a${i} < b && "c") x;`).join("\n");
      for (const piece of channel.split(`${"😀".repeat(2100)}\n\`\`\`js\n${code}\n\`\`\`\n${'"'.repeat(4096)}`))
        await send(chat, piece);
      const shown = mock.sent.map(({ text }) => text.replace(/```(js)?/g, "")).join("");
      assert.equal(shown.replaceAll("\n", ""), "😀".repeat(2100) + code.replaceAll("\n", "") + '"'.repeat(4096));
    });

    test("it shows that it is working, and a failure to is only logged", async (t) => {
      const mock = await start(t);
      const { hear, channel, log } = await connect(t, mock);
      const message = await hear("go");
      mock.failNext(/sendChatAction|getconfig|reactions/, { status: 500 });
      const failed = channel.showWorking(message);
      await until("the log", () => log.length > 0);
      await failed("stopped");
      const finish = channel.showWorking(message);
      await until("a sign of work", () => mock.working.includes(message.chat));
      await finish("done");
      assert.match(log.join(), /HTTP 500/);
    });

    test("wrong credentials are named with their remedy, and tried again", async (t) => {
      const mock = await start(t);
      assert.match(await (await connect(t, mock, { listens: false })).channel.check(), /flash|the bot/i);
      const wrong = name === "feishu" ? { app_secret: "wrong-secret" } : { token: "1:wrong-token" };
      const { channel, statuses } = await connect(t, mock, { settings: wrong });
      await assert.rejects(channel.check(), { retry: "later", message: /\/channels|id and secret/ });
      await until("the status", () => statuses.at(-1).state === "retrying");
      assert.ok(!statuses.some(({ state }) => state === "connected"));
    });

    test("no error holds a token, even if the service or the network quotes it", async (t) => {
      const mock = await start(t);
      const { hear, send } = await connect(t, mock);
      const { chat } = await hear("go");
      const credentials = mock.secrets.filter((secret) => secret.includes("dummy"));
      const said = `\x1b[2J${"x".repeat(215)} ${credentials.join(" ")} ${encodeURIComponent(mock.settings.token)}`;
      const quoting = { ok: false, error_code: 500, description: said, code: 1, msg: said, ret: 1, errmsg: said };
      for (const fault of [{ json: quoting }, "drop", { status: 307, headers: { location: `/${credentials[0]}` } }]) {
        mock.failNext(SENDING, fault);
        const error = await send(chat, "hi", { isPlain: true }).catch((thrown) => thrown);
        assert.ok(error instanceof ChannelError);
        assertNoSecret(mock, inspect(error, { depth: 9 }));
        assert.doesNotMatch(error.message, /dummy|\x1b/);
      }
    });

    if (name === "weixin") return;

    test("in a group, only a mention of the bot addresses it", async (t) => {
      const mock = await start(t);
      const { hear } = await connect(t, mock);
      const seen = [
        await hear("/stop", { group: true, mention: true }),
        await hear("@_all @Flash hi", { group: true }),
      ];
      assert.deepEqual(
        seen.map(({ chat, isGroup, isAddressed, text }) => [chat, isGroup, isAddressed, text]),
        [
          [mock.group, true, true, "/stop"],
          [mock.group, true, false, "@_all @Flash hi"],
        ],
      );
      assert.equal((await hear("see", { group: true, mention: true, image: PNG })).isAddressed, true);
    });

    test("a button's press names who pressed it, and the buttons can be taken away", async (t) => {
      const mock = await start(t);
      const { hear, send, received, channel } = await connect(t, mock);
      const { chat } = await hear("go", { group: true });
      const buttons = [
        { label: "Allow", value: "yes:1" },
        { label: "Deny", value: "no:1" },
      ];
      const id = await send(chat, "rm **/*.<b>", { buttons });
      const [sent] = mock.sent;
      assert.deepEqual([sent.text, sent.isFormatted, sent.buttons], ["rm **/*.<b>", false, buttons]);
      mock.redeliver(mock.press(sent, "yes:1", { from: mock.users.stranger }));
      mock.press(sent, "no:1");
      await until("the presses", () => received.length === 4);
      const [, first, again, second] = received;
      assert.deepEqual(
        [first.type, first.chat, first.sender.id, first.value],
        ["button", chat, mock.users.stranger, "yes:1"],
      );
      assert.deepEqual(again, first);
      assert.notEqual(second.id, first.id);
      await channel.closeButtons(chat, id, "Denied");
      assert.equal(sent.closedWith, "Denied");
    });

    test("an image that the service cannot read goes as a file", async (t) => {
      const mock = await start(t);
      const { hear, sendFile } = await connect(t, mock);
      const file = { name: "broken.png", bytes: Buffer.from("not an image") };
      await sendFile((await hear("go")).chat, { kind: "image", ...file });
      assert.deepEqual(
        mock.sent.map((sent) => sent.file),
        [{ kind: "file", ...file }],
      );
    });
  });
}
