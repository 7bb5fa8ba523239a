import assert from "node:assert/strict";
import { UsageError } from "../../src/base/errors.ts";
import { objectOf, parseJson } from "../../src/base/json.ts";
import { loadChannelsConfig } from "../../src/config/channels.ts";
import { readEvent, readQuoted } from "../../src/daemon/channels/feishu/events.ts";
import { createJoiner, decodeFrame, encodeFrame, FrameError } from "../../src/daemon/channels/feishu/frame.ts";
import { blocksOf, splitText } from "../../src/daemon/channels/split.ts";
import { toTelegramHtml } from "../../src/daemon/channels/telegram/html.ts";
import { readUpdate } from "../../src/daemon/channels/telegram/updates.ts";
import { readMessage, toWeixinMarkdown, toWeixinPlain } from "../../src/daemon/channels/weixin/messages.ts";
import { readYesOrNo } from "../../src/daemon/chat/yes-or-no.ts";
import { createBox } from "../support/box.js";
import { writeChannels } from "../support/chat/channel.js";
import { writeFrame } from "../support/chat/feishu-socket.js";
import { visibleText } from "../support/chat/telegram.js";
import { anyText, chunksOf, reshape, times, words } from "./inputs.js";

/** Runs `action`, which may throw only this kind of error. */
function allowing(ErrorClass, action) {
  try {
    return action();
  } catch (error) {
    if (!(error instanceof ErrorClass)) throw error;
    return error;
  }
}

const IDS = [0n, 1n, 127n, 128n, 2n ** 53n + 1n, 2n ** 64n - 1n];
const COUNTS = words("1 1 2 3 0 -1 1.5 1e9 x");
const frameBytes = ({ pick }, headers, payload) =>
  writeFrame({ seqId: pick(IDS), logId: pick(IDS), method: 1, headers, payload });

// A frame is bytes, which stand here as Latin-1 text.
export const feishuFrame = {
  pieces: [
    "\x08",
    "\x2a",
    "\x42",
    "\x80",
    "\xff\xff\xff\xff\xff\xff\xff\xff\xff",
    "\x2a\x04\x0a\0\x12\0",
    "\x51",
    "\x55",
    "\x0b",
  ],
  sample(random) {
    const headers = { type: "event", message_id: anyText(random), sum: random.pick(COUNTS), seq: random.pick(COUNTS) };
    return frameBytes(random, headers, anyText(random).repeat(random.below(40))).toString("latin1");
  },
  read: (text) => allowing(FrameError, () => decodeFrame(Buffer.from(text, "latin1"))),
  check(text) {
    const frame = this.read(text);
    if (frame instanceof FrameError) return;
    assert.deepEqual(decodeFrame(encodeFrame(frame)), frame);
    allowing(FrameError, () => createJoiner()(frame));
  },
  roundTrip(random) {
    const payloads = times(2, () => Buffer.from(`${anyText(random)}.`.repeat(1 + random.below(9))));
    const frames = payloads.flatMap((payload, message_id) =>
      chunksOf(payload, random).map((piece, seq, { length: sum }) =>
        frameBytes(random, { message_id, sum, seq }, piece),
      ),
    );
    for (const bytes of frames) assert.deepEqual(encodeFrame(decodeFrame(bytes)), bytes);
    const join = createJoiner();
    const shuffled = times(frames.length, () => frames.splice(random.below(frames.length), 1)[0]);
    const joined = shuffled.map((bytes) => join(decodeFrame(bytes))).filter(Boolean);
    assert.deepEqual(joined.sort(Buffer.compare), payloads.sort(Buffer.compare));
  },
};

const POST = {
  zh_cn: {
    content: [
      [
        { tag: "at", user_id: "@_user_1" },
        { tag: "img", image_key: "k" },
        { tag: "a", href: "h" },
      ],
    ],
  },
};
const FEISHU = {
  message_id: "om_1",
  chat_id: "oc_1",
  create_time: "1",
  parent_id: "om_0",
  mentions: [{ key: "@_user_1", id: { open_id: "ou_b" } }],
};
const TELEGRAM = {
  message_id: 1,
  date: 1,
  from: { id: 1 },
  chat: { id: -1, type: "group" },
  photo: [{ file_id: "f" }],
};
const ITEM = { text_item: { text: "a" }, file_item: { media: { full_url: "u" }, file_name: "n" } };

const eventsFor = (random) => [
  {
    header: { event_type: "im.message.receive_v1" },
    event: {
      sender: { sender_id: { open_id: "ou_1" }, sender_type: "user" },
      message: {
        ...FEISHU,
        message_type: random.pick(words("post post text file")),
        content: JSON.stringify(reshape(POST, random)),
      },
    },
  },
  {
    header: { event_type: "card.action.trigger" },
    event: { operator: { open_id: "ou_1" }, context: { open_chat_id: "oc_1" } },
  },
  {
    message: {
      ...TELEGRAM,
      text: "@b hi",
      entities: [{ type: "mention", offset: 0, length: 2 }],
      reply_to_message: TELEGRAM,
    },
  },
  { callback_query: { id: "1", from: { id: 1 }, message: TELEGRAM, data: "yes" } },
  {
    message_id: 1,
    message_type: 1,
    from_user_id: "u",
    item_list: [{ ...ITEM, ref_msg: { svr_id: 1, message_item: ITEM } }],
  },
];

export const chatEvents = {
  pieces: words('null [] {} 0 -1 "" " , "__proto__" "constructor" 99999999999999999999'),
  sample: (random) => JSON.stringify(reshape(random.pick(eventsFor(random)), random)),
  read(text) {
    const event = objectOf(parseJson(text));
    readQuoted(event, "ou_b");
    return [readEvent(event, "ou_b"), readUpdate(event, { id: "2", username: "b" }), readMessage(event)].filter(
      Boolean,
    );
  },
  check(text) {
    for (const { type, id, chat, sender, ...rest } of this.read(text)) {
      for (const field of [id, chat, sender.id, ...(rest.attachments ?? []).map(({ name }) => name)])
        assert.ok(field && typeof field === "string");
      assert.equal(typeof (type === "button" ? rest.value : rest.text), "string");
      assert.ok(type === "button" || Number.isFinite(rest.sentAt));
    }
  },
};

const MARKUP = [
  ...words('** * ` `` ~~ [a](https://a.invalid/?b&c=") [ ]( ) ! < > & </b> \\ word 汉字。 😀 👩‍👩‍👧 | _'),
  ...[
    " ",
    " ",
    "\n",
    "\n",
    "\n\n",
    "\n```\n",
    "\n```js\n",
    "\n````\n",
    "\n~~~\n",
    "\n  ```\n",
    "\n# ",
    "\n> ",
    "\n- ",
    "\n|",
  ],
];

export const chatText = {
  pieces: MARKUP,
  sample: ({ some }) => some(MARKUP, 120).join(""),
  read: (text) =>
    splitText(text, 4096).map((piece) => [toTelegramHtml(piece), toWeixinMarkdown(piece), toWeixinPlain(piece)]),
  check(text, { pick }) {
    const limit = pick([40, 100, 4096]);
    const squeezed = (pieces) => pieces.join("").replace(/\s/g, "");
    const [plain, pieces] = [splitText(text, limit, true), splitText(text, limit)];
    for (const piece of [...plain, ...pieces]) assert.ok(piece.trim() && piece.length <= limit && piece.isWellFormed());
    assert.equal(squeezed(plain), squeezed([text.toWellFormed()]));
    // Fences are added, and a block of nothing but blanks may go. All else stays, in order.
    const shown = squeezed(pieces);
    let at = 0;
    for (const char of squeezed([
      text
        .toWellFormed()
        .replace(/(```|~~~).*/g, "")
        .replace(/[`~]/g, ""),
    ])) {
      at = shown.indexOf(char, at) + 1;
      assert.ok(at > 0, "text was lost");
    }
    for (const piece of pieces) assert.ok(visibleText(toTelegramHtml(piece)).length <= piece.length);
  },
  roundTrip({ some, below }) {
    const lines = (most) => times(1 + below(most), (i) => `  ${some(words("a <b> ** 😀"), 6).join("")}${i}`);
    const blocks = times(1 + below(3), () => lines(30));
    const pieces = splitText(
      blocks.map((code) => `${lines(5).join("\n")}\n\`\`\`js\n${code.join("\n")}\n\`\`\`\n`).join(""),
      120,
    );
    const fenced = pieces.flatMap(blocksOf).filter(({ fence }) => fence);
    assert.ok(fenced.every(({ fence }) => fence.open === "```js" && fence.isClosed));
    assert.deepEqual(
      fenced.flatMap((block) => block.lines.slice(1, -1)),
      blocks.flat(),
    );
  },
};

const ANSWER_PIECES = [...words("yes no ok 是 不 1234 , : . but"), " ", "\n"];

/** A typed answer to an approval. */
export const chatAnswer = {
  pieces: ANSWER_PIECES,
  sample: ({ pick, some }) => pick(words("yes Y ok 好的 no 不要")) + some(ANSWER_PIECES, 3).join(""),
  read: readYesOrNo,
  check(text) {
    const { isYes, code = "", advice } = readYesOrNo(text) ?? {};
    assert.ok(text.includes(code) && text.endsWith(advice ?? ""));
    if (isYes) assert.match(text.replace(code, ""), /^(?!n|不)\p{L}+\s*[.!。！]?$/iu, "a yes has other words in it");
  },
};

const SETTINGS = {
  mode: "ask",
  commands: [{ name: "a", prompt: "b" }],
  telegram: { token: "12:dummy-SECRET-9876543210", allow_from: [1, "2"], allow_chat: "-3, -4" },
  feishu: { app_id: "cli_1", app_secret: "dummy-SECRET-9876543210" },
};
let box;

export const channelsFile = {
  pieces: words('null [] {} "" " , : "__proto__" "*" "{env:A}" "unguarded" // "weixin":{}'),
  sample: (random) => JSON.stringify(reshape(SETTINGS, random), null, 1),
  read(text) {
    box ??= createBox();
    writeChannels(box, text);
    return allowing(UsageError, () => loadChannelsConfig(box.env));
  },
  check(text) {
    const config = this.read(text);
    if (config instanceof UsageError) return assert.doesNotMatch(config.message, /SECRET-9876543210/);
    assert.ok(["ask", "files", "auto"].includes(config.mode));
    assert.match(config.telegram?.allow_from.join("") ?? "", /^\d*$/);
  },
};
