// What is particular to each chat service.

import assert from "node:assert/strict";
import { once } from "node:events";
import { copyFileSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { connect as connectTo } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { describe, test } from "node:test";
import { createServer } from "node:tls";
import { channelStateFolder } from "../../src/config/channels.ts";
import { createBox, ROOT, until } from "../support/box.js";
import { connect } from "../support/chat/channel.js";
import { feishuError, startFeishu } from "../support/chat/feishu.js";
import { PNG } from "../support/chat/service.js";
import { startTelegram, telegramError } from "../support/chat/telegram.js";
import { startWeixin, weixinError } from "../support/chat/weixin.js";
import { createCertificate, NEEDS_PROXY_SUPPORT, tunnelProxy } from "../support/servers.js";

const requestsTo = (mock, pattern) => mock.requests.filter(({ path }) => pattern.test(path));
const problemIn = (statuses, pattern) =>
  until(`${pattern}`, () => statuses.some(({ problem }) => pattern.test(problem)));

describe("Telegram", () => {
  test("refused markup is sent again as plain text", async (t) => {
    const mock = await startTelegram(t);
    const { hear, send } = await connect(t, mock);
    const { chat } = await hear("go");
    mock.failNext(/sendMessage/, telegramError(400, "Bad Request: can't parse entities"));
    for (const text of ["**a** < b", "**a** < b", "```\n```"]) await send(chat, text);
    assert.deepEqual(
      mock.sent.map(({ text, isFormatted }) => [text, isFormatted]),
      [
        ["**a** < b", false],
        ["a < b", true],
        ["```\n```", false],
      ],
    );
  });

  test("an error says whether and when to try again", async (t) => {
    const mock = await startTelegram(t);
    const { hear, send } = await connect(t, mock);
    const { chat } = await hear("go");
    for (const [fault, expected] of [
      [telegramError(429, "Too Many Requests", { retry_after: 7 }), { retry: "later", waitMs: 7000 }],
      [telegramError(403, "Forbidden: bot was blocked by the user"), { retry: "after_message" }],
      [
        { status: 502, bytes: "<html>" },
        { retry: "later", waitMs: 0 },
      ],
    ]) {
      mock.failNext(/sendMessage/, fault);
      await assert.rejects(send(chat, "hi"), expected);
    }
    await assert.rejects(send("404", "hi"), { retry: "never", message: /chat not found/ });
    assert.deepEqual(mock.sent, []);
  });

  test("it backs off from a second poller, and leaves a webhook alone", async (t) => {
    const mock = await startTelegram(t);
    const timing = { maxRetryMs: 60_000 };
    const first = await connect(t, mock, { timing });
    await until("a long poll", () => requestsTo(mock, /getUpdates/).some(({ body }) => body.timeout > 0));
    const second = await connect(t, mock, { timing });
    await problemIn(first.statuses, /Another program is receiving/);
    for (let count = 0; count < 5; count++) await second.hear("to the newcomer");
    assert.deepEqual([first.received, requestsTo(mock, /getMe/).length], [[], 2]);

    mock.hasWebhook = true;
    await problemIn((await connect(t, mock, { timing })).statuses, /has a webhook/);
  });

  test("a poll that is never answered is given up", async (t) => {
    const mock = await startTelegram(t);
    mock.failNext(/getUpdates/, "hang");
    const { hear, statuses } = await connect(t, mock, { timing: { graceMs: 100 } });
    await hear("anyone there?");
    await problemIn(statuses, /did not answer/);
  });

  test("updates that are numbered afresh are not confirmed unseen", async (t) => {
    const mock = await startTelegram(t);
    const { hear } = await connect(t, mock);
    await hear("before");
    await until("the confirmation", () => mock.pending() === 0);
    await until("a poll with no offset", () => {
      mock.wake();
      return requestsTo(mock, /getUpdates/).at(-1).body.offset === undefined;
    });
    mock.renumber();
    await hear("a week later");
  });

  test("forwards, replies, topics, notices, bots and stickers", async (t) => {
    const mock = await startTelegram(t);
    const { hear, send, channel, received } = await connect(t, mock);
    const forward = await hear("/new", { raw: { forward_origin: { type: "hidden_user" } } });
    assert.deepEqual([forward.text, (await channel.readQuote(forward)).text], ["", "/new"]);

    const command = await hear("/cron@Flash_Test_Bot list", { group: true });
    const reply = await hear("yes", { group: true, quote: { id: await send(mock.group, "Allow?") } });
    const lookalike = await hear("@flash_test_bot2 hi", { group: true, quote: command });
    assert.deepEqual(
      [command.text, command.isAddressed, reply.isAddressed, lookalike.isAddressed],
      ["/cron list", true, true, false],
    );
    const inTopic = await hear("hi", { group: true, raw: { reply_to_message: { forum_topic_created: {} } } });
    assert.equal(inTopic.quoted, undefined);

    const count = received.length;
    mock.say("", { group: true, raw: { new_chat_members: [] } });
    mock.say("beep", { raw: { from: { id: 9, is_bot: true } } });
    assert.equal((await hear("", { raw: { sticker: {} } })).unsupported, "sticker");
    assert.equal(received.length, count + 1);
  });

  test("every press is answered, so that the button stops spinning", async (t) => {
    const mock = await startTelegram(t);
    const { hear, send } = await connect(t, mock);
    await send((await hear("go")).chat, "Allow?", { buttons: [{ label: "Yes", value: "y" }] });
    mock.press(mock.sent[0], "y");
    await until("the answer", () => mock.unanswered.size === 0);
  });
});

describe("Feishu", () => {
  test("an event in pieces is joined, even when they are out of order and cut a character", async (t) => {
    const mock = await startFeishu(t);
    const { hear } = await connect(t, mock);
    assert.equal((await hear("汉".repeat(30_000), { pieces: 7 })).text, "汉".repeat(30_000));
    await until("the acknowledgement", () => mock.pending() === 0);
  });

  test("a connection that has gone deaf is replaced, and stopping does not wait for one", async (t) => {
    const mock = await startFeishu(t, { clientConfig: { PingInterval: 0.01 } });
    const { hear, statuses } = await connect(t, mock, { timing: { graceMs: 150 } });
    await until("several pings", () => mock.counts.pings > 2);
    mock.mute();
    await hear("anyone there?");
    await problemIn(statuses, /did not answer a ping/);
    await until("the old socket to go", () => mock.peers.size === 1);
    mock.mute();
  });

  test("a bad frame is skipped, and the connection stays", async (t) => {
    const mock = await startFeishu(t);
    const { hear, log } = await connect(t, mock);
    await hear("before");
    for (const peer of mock.peers) peer.send(Buffer.from("0a7f00", "hex"));
    await hear("after");
    assert.deepEqual([log, mock.counts.connections], [["A frame from Feishu was skipped: it is cut short."], 1]);
  });

  test("each refusal of a connection is explained, and none is final", async (t) => {
    const mock = await startFeishu(t);
    for (const code of [1, 403, 514, 1000040343, 1000040350]) mock.failNext(/endpoint/, feishuError(code, "no", 200));
    const badAddress = { json: { code: 0, data: { URL: `${mock.url}/ws?service_id=7&ticket=hidden#bad` } } };
    mock.failNext(/endpoint/, badAddress);
    mock.secrets.push("hidden");
    const { hear, statuses } = await connect(t, mock);
    await hear("at last");
    for (const remedy of [/persistent connection/, /secret is wrong/, /too many connections/, /Cannot open/])
      await problemIn(statuses, remedy);
  });

  test("the socket goes through the user's proxy", NEEDS_PROXY_SUPPORT, async (t) => {
    const mock = await startFeishu(t);
    const proxy = await tunnelProxy(t, new URL(mock.url).port);
    const { newTicket } = mock;
    mock.newTicket = () => newTicket().replace(/\/\/[^/]+/, "//socket.invalid");
    const { hear } = await connect(t, mock, { env: { HTTP_PROXY: proxy.url } });
    await hear("through");
    assert.deepEqual(proxy.asked, ["socket.invalid:80"]);
  });

  test("the socket trusts the user's own certificate authority, and no other", async (t) => {
    const mock = await startFeishu(t);
    const { file, tls } = createCertificate("socket");
    const front = createServer(tls, (socket) => {
      const onward = connectTo(new URL(mock.url).port, "127.0.0.1");
      pipeline(socket, onward, socket, () => onward.destroy());
    });
    await once(front.listen(0, "127.0.0.1"), "listening");
    t.after(() => front.close());
    const { newTicket } = mock;
    mock.newTicket = () => newTicket().replace(/ws:\/\/[^/]+/, `wss://127.0.0.1:${front.address().port}`);
    const wary = await connect(t, mock);
    await until("a third attempt", () => requestsTo(mock, /endpoint/).length > 2);
    await wary.stop();
    assert.equal(mock.counts.connections, 0);
    await (await connect(t, mock, { env: { SSL_CERT_FILE: file } })).hear("trusted");
  });

  test("one token serves all calls, until it is stale or about to expire", async (t) => {
    const mock = await startFeishu(t);
    const { channel } = await connect(t, mock, { listens: false });
    await Promise.all([channel.check(), channel.check()]);
    assert.equal(requestsTo(mock, /access_token/).length, 1);
    mock.expireTokens();
    await channel.check();
    assert.equal(requestsTo(mock, /access_token/).length, 2);
    const later = Date.now() + 7_100_000;
    t.mock.method(Date, "now", () => later);
    await channel.check();
    assert.equal(requestsTo(mock, /access_token/).length, 3);
  });

  test("a send whose answer was lost is shown once, and a recalled message still gets its answer", async (t) => {
    const mock = await startFeishu(t);
    const { hear, send } = await connect(t, mock);
    const { id, chat } = await hear("go");
    mock.failNext(/reply/, "lose");
    await assert.rejects(send(chat, "once", { key: "k", replyTo: id }), { retry: "later" });
    await send(chat, "once", { key: "k", replyTo: id });
    mock.recall({ id });
    await send(chat, "anyway", { replyTo: id });
    assert.deepEqual(
      mock.sent.map(({ text, replyTo }) => [text, replyTo]),
      [
        ["once", id],
        ["anyway", undefined],
      ],
    );
  });

  test("refused markup goes as plain text, and so does a tag that would notify the group", async (t) => {
    const mock = await startFeishu(t);
    const { hear, send } = await connect(t, mock);
    const { chat } = await hear("go");
    mock.failNext(/messages$/, feishuError(230001, "invalid content"));
    for (const text of ["**a**", "**a**", '<at user_id="all"></at>']) await send(chat, text);
    await send(chat, "\x01".repeat(3500));
    assert.deepEqual(
      mock.sent.map(({ isFormatted }) => isFormatted),
      [false, true, false, true],
    );
  });

  test("an error says whether and when to try again", async (t) => {
    const mock = await startFeishu(t, { sendsPerSecond: 0 });
    const { hear, send } = await connect(t, mock);
    const { id, chat } = await hear("go");
    await assert.rejects(send(chat, "hi", { replyTo: id }), { retry: "later", code: 230020 });
    assert.equal(requestsTo(mock, /messages/).length, 1);
    await assert.rejects(send("oc_left", "hi"), { retry: "after_message", message: /Add the bot to the group/ });
    mock.failNext(/messages/, feishuError(99991400, "too fast", 429, { "x-ogw-ratelimit-reset": "9" }));
    await assert.rejects(send(chat, "hi"), { retry: "later", waitMs: 9000 });
  });

  test("a post keeps its links, code and other people's names, and a thread is not a quote", async (t) => {
    const mock = await startFeishu(t);
    const { hear, channel } = await connect(t, mock);
    const mentions = [{ key: "@_user_1", id: { open_id: "ou_ann" }, name: "Ann" }];
    const content = [
      [
        { tag: "at", user_id: "@_user_1" },
        { tag: "text", text: " see " },
        { tag: "a", text: "this", href: "https://a.invalid" },
      ],
      [{ tag: "code_block", language: "JS", text: "a < b\n" }],
    ];
    const raw = { message_type: "post", content: JSON.stringify({ zh_cn: { title: "Title", content } }), mentions };
    const post = await hear("", { group: true, raw });
    const text = "Title\n@Ann see [this](https://a.invalid)\n```js\na < b\n```";
    assert.deepEqual([post.text, post.isAddressed], [text, false]);
    const reply = await hear("@_user_1 and @_user_10", { quote: post, raw: { mentions } });
    assert.deepEqual([reply.text, (await channel.readQuote(reply)).text], ["@Ann and @_user_10", text]);
    mock.recall(post);
    assert.equal(await channel.readQuote(reply), undefined);
    assert.equal((await hear("hi", { quote: post, raw: { thread_id: "omt_1" } })).quoted, undefined);
    assert.equal((await hear("", { raw: { message_type: "sticker" } })).unsupported, "sticker");
  });

  test("a large file comes in ranges, or whole if the service ignores them", async (t) => {
    const mock = await startFeishu(t);
    const { hear, channel } = await connect(t, mock);
    const bytes = Buffer.alloc(9 * 1024 * 1024, "0123456");
    const [file] = (await hear("", { file: { name: "big", bytes } })).attachments;
    for (mock.ignoresRanges of [false, true]) assert.ok(bytes.equals(await channel.download(file)));
    assert.equal(requestsTo(mock, /resources/).length, 3);
  });

  test("the reaction for work gives way to the one for done", async (t) => {
    const mock = await startFeishu(t);
    const { hear, channel } = await connect(t, mock, { settings: { done_emoji: "THUMBSUP" } });
    const message = await hear("go");
    await channel.showWorking(message)("stopped");
    await channel.showWorking(message)("done");
    assert.deepEqual([...mock.reactions.values()], [{ message: message.id, emoji: "THUMBSUP" }]);
  });
});

describe("WeChat", () => {
  test("a reply carries the latest token, also after a restart and a redelivery", async (t) => {
    const mock = await startWeixin(t, { routeTag: "7" });
    const first = await connect(t, mock);
    await assert.rejects(first.send(mock.users.owner, "too early"), { retry: "after_message" });
    const old = await first.hear("old", { at: 1000 });
    await first.hear("new");
    mock.redeliver(old);
    await until("the cursor", () => mock.pending() === 0);
    await first.stop();
    await (await connect(t, mock, { box: first.box, listens: false })).send(old.chat, "hello again");
    assert.deepEqual(
      mock.sent.map(({ isLatestToken }) => isLatestToken),
      [true],
    );
    const folder = channelStateFolder(first.box.env);
    assert.deepEqual(
      [folder, join(folder, "weixin.json")].map((path) => statSync(path).mode & 0o777),
      [0o700, 0o600],
    );
  });

  test("the state of version 1 opens, and that of another login or a torn file is not used", async (t) => {
    const mock = await startWeixin(t);
    const box = createBox();
    const file = join(channelStateFolder(box.env), "weixin.json");
    mkdirSync(join(file, ".."), { recursive: true });
    copyFileSync(join(ROOT, "test/fixtures/weixin-state-v1.json"), file);
    const quoting = { chat: mock.users.owner, quoted: { id: "7400000000000000002", text: "", attachments: [] } };
    const find = async (settings) =>
      (await connect(t, mock, { box, settings, listens: false })).channel.readQuote(quoting);
    assert.equal((await find()).text, "from version 1");
    assert.equal(await find({ token: "another-login" }), undefined);
    writeFileSync(file, '{"version": 1, "cur');
    assert.equal(await find(), undefined);
    writeFileSync(file, '{"version": 2}');
    const { log, hear, send } = await connect(t, mock, { box });
    await send((await hear("go")).chat, "it still answers");
    assert.match(log.join(), /a newer flash wrote it/);
    assert.equal(readFileSync(file, "utf8"), '{"version": 2}');
  });

  test("a refused send is not repeated, and works once the user writes again", async (t) => {
    const mock = await startWeixin(t, { sendsPerMessage: 1 });
    const { hear, send } = await connect(t, mock);
    const { chat } = await hear("go");
    await send(chat, "one");
    await assert.rejects(send(chat, "two"), { retry: "after_message" });
    assert.equal(requestsTo(mock, /sendmessage/).length, 2);
    await hear("more");
    await send(chat, "two");
  });

  test("sends are spaced", async (t) => {
    const mock = await startWeixin(t);
    const { hear, send } = await connect(t, mock, { settings: { send_interval_ms: 60_000 } });
    const { chat } = await hear("go");
    await send(chat, "now");
    const stopper = new AbortController();
    const waiting = send(chat, "in a minute", { signal: stopper.signal });
    await hear("meanwhile");
    stopper.abort();
    await assert.rejects(waiting, { retry: "later" });
    assert.equal(mock.sent.length, 1);
  });

  test("a stale session is reported with its remedy, and left alone for an hour", async (t) => {
    const mock = await startWeixin(t);
    mock.failNext(/getupdates/, weixinError(-14));
    const { statuses } = await connect(t, mock);
    await problemIn(statuses, /Log in again with \/channels/);
    const other = await connect(t, mock);
    const { chat } = await other.hear("go");
    assert.equal(statuses.at(-1).state, "retrying");
    mock.failNext(/sendmessage/, { json: { errcode: -14 } });
    await assert.rejects(other.send(chat, "hi"), { retry: "later", waitMs: 3_600_000 });
  });

  test("a poll that times out is only an empty batch", async (t) => {
    const mock = await startWeixin(t, { pollMs: 20 });
    const { hear, statuses } = await connect(t, mock, { timing: { graceMs: 100 } });
    await hear("before");
    mock.failNext(/getupdates/, "hang");
    await until("a second greeting", () => requestsTo(mock, /notifystart/).length > 1);
    await hear("after");
    assert.deepEqual(
      statuses.map(({ state }) => state),
      ["connecting", "connected"],
    );
  });

  test("voice, plain images, older quotes and the bot's own echo", async (t) => {
    const mock = await startWeixin(t, { fullUrls: true });
    const { hear, channel, received, sendFile } = await connect(t, mock);
    mock.say("echo", { raw: { message_type: 2 } });
    const bytes = Buffer.from("silk");
    const spoken = await hear("", { voice: { bytes, text: "跑测试" } });
    assert.deepEqual([spoken.transcript, spoken.attachments, received.length], ["跑测试", [], 1]);
    const [recording] = (await hear("", { voice: { bytes } })).attachments;
    assert.deepEqual([recording.name, await channel.download(recording)], ["voice.silk", bytes]);
    await assert.rejects(channel.download({ source: { ...recording.source, aes_key: "AAAA" } }), { retry: "never" });

    const ref_msg = { title: "summary", message_item: { type: 2, image_item: { media: mock.store(PNG) } } };
    const quote = await channel.readQuote(
      await hear("", { raw: { item_list: [{ type: 1, text_item: { text: "this" }, ref_msg }] } }),
    );
    assert.deepEqual([quote.text, await channel.download(quote.attachments[0])], ["summary", PNG]);
    assert.equal(await channel.readQuote(await hear("theirs", { from: mock.users.other, quote: spoken })), undefined);
    await sendFile(spoken.chat, { kind: "image", name: "dot.png", bytes: PNG });
  });

  test("typing is kept up and ended, and text is fitted to the app's Markdown", async (t) => {
    const mock = await startWeixin(t);
    const { hear, channel, send } = await connect(t, mock);
    const message = await hear("go");
    const finish = channel.showWorking(message);
    await until("typing, twice", () => mock.working.length > 1);
    await finish("done");
    assert.equal(mock.typing.get(message.chat), false);
    await send(message.chat, "###### a ![b](c) `![d](e)`\n```\n![f](g)\n```");
    await send(message.chat, "rm *a* ```", { isPlain: true });
    assert.deepEqual(
      mock.sent.map(({ text }) => text),
      ["#### a [b](c) `![d](e)`\n```\n![f](g)\n```", "````\nrm *a* ```\n````"],
    );
  });
});
