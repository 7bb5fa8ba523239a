import assert from "node:assert/strict";
import { PARAMS, readParams } from "../../src/acp/params.ts";
import { commandOf } from "../../src/acp/prompt-content.ts";
import { createConnection, RpcError } from "../../src/acp/rpc.ts";
import { parseJson } from "../../src/base/json.ts";
import { anyText, reshape, words } from "./inputs.js";

const URIS = words("file:///a%20b.ts#L3:9 file://host/x file:///%ff untitled:1 https://example.invalid/@x");

function read(text) {
  try {
    return commandOf(readParams(PARAMS.prompt, parseJson(text)), "prompt");
  } catch (error) {
    if (!(error instanceof RpcError)) throw error;
    return undefined;
  }
}

const blocksFrom = (random) => [
  { type: "text", text: anyText(random) },
  { type: "resource_link", uri: random.pick(URIS), name: anyText(random) },
  { type: "resource", resource: { uri: random.pick(URIS), text: anyText(random) } },
  { type: "resource", resource: { uri: random.pick(URIS), blob: "AA==", mimeType: "image/png" } },
  { type: "image", data: "AA==", mimeType: "image/png", uri: null },
];

export const acpPrompt = {
  pieces: [...URIS, ...'{}[]",:%#@`', "null"],
  sample(random) {
    const params = {
      sessionId: "s",
      prompt: random.some(blocksFrom(random), 4),
      _meta: { flash: { isLiteral: false } },
    };
    return JSON.stringify(random.below(2) ? params : reshape(params, random));
  },
  read,
  check(text) {
    const command = read(text);
    assert.ok(
      !command || (typeof command.text === "string" && command.images.every(({ data }) => typeof data === "string")),
    );
  },
  roundTrip(random) {
    const embedded = `/undo @secret \`\`\`\n${anyText(random)}.`;
    const prompt = [{ type: "resource", resource: { uri: random.pick(URIS), text: embedded } }];
    const { text, visibleText, pipedText } = read(JSON.stringify({ sessionId: "s", prompt }));
    assert.deepEqual([visibleText, text.includes("@secret"), pipedText.includes(embedded)], ["", false, true]);
  },
};

const MESSAGES = [
  { jsonrpc: "2.0", id: 1, method: "session/new", params: { cwd: "/" } },
  { jsonrpc: "2.0", method: "$/cancel_request", params: { requestId: 1 } },
  { jsonrpc: "2.0", method: "session/cancel", params: { sessionId: "s" } },
  { jsonrpc: "2.0", id: "a", error: { code: 1, message: "No." } },
];

/** Returns the requests that a line makes, and the errors that it is answered with. */
function receive(line) {
  const outcomes = [];
  const onRequest = ({ method }) => new Promise(() => outcomes.push({ method }));
  createConnection((sent) => outcomes.push(JSON.parse(sent))).receive(line, { onRequest, onNotification() {} });
  return outcomes;
}

/** One line from a client. */
export const acpLine = {
  pieces: [...'{}[]",:', "null", "12345678901234567890", '"id":', '"result":', '"method":'],
  sample: (random) => JSON.stringify(random.below(2) ? random.pick(MESSAGES) : reshape(random.pick(MESSAGES), random)),
  read: receive,
  check(line) {
    const outcomes = receive(line);
    const { id, method } = parseJson(line) ?? {};
    assert.ok(outcomes.every((each) => typeof (each.method ?? each.error.message) === "string"));
    if (id !== undefined && method !== undefined) assert.equal(outcomes.length, 1, "a request would get no answer");
  },
};
