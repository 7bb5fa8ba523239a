// What model servers send besides replies: errors, lists of models, embeddings and images.

import assert from "node:assert/strict";
import { objectOf, parseJson } from "../../src/base/json.ts";
import { modelInfoOf } from "../../src/llm/catalogue.ts";
import { geminiListing } from "../../src/llm/dialects/gemini-routes.ts";
import { EMBEDDING_APIS } from "../../src/llm/embeddings.ts";
import { IMAGE_APIS } from "../../src/llm/image-generation.ts";
import { describeImage } from "../../src/llm/images.ts";
import { LOCAL_WINDOWS } from "../../src/llm/local-servers.ts";
import { readError } from "../../src/llm/read-error.ts";
import { reshape, words } from "./inputs.js";

const JSON_PIECES = words('null [] {} "" 0 - .5 e999 true " , : "__proto__" 99999999999999999999');
const isAbsentOr = (value, test) => value === undefined || test(value);
const isCount = (value) => Number.isSafeInteger(value) && value > 0;

const COMPLAINTS = [
  "This model's maximum context length is 8,192 tokens. However, your messages resulted in 9000 tokens",
  "max_tokens is too large: 16384. This model supports at most 4096 completion tokens",
  "Rate limit reached. Please try again in 1m30.5s",
  "Unsupported value: 'max' is not supported. Supported values are: 'low' and 'high'",
  "You can only afford 900 tokens",
  "<html><script>a</script>Bad gateway</html>",
];
const SENT = { quirks: {}, effort: "max", outputTokens: 16_384 };

function readComplaint(text, status = 400) {
  const error = readError(parseJson(text) ?? text, { status, headers: new Headers() });
  return { ...error.details, message: error.message, suggestions: error.details.suggest?.(SENT) ?? [] };
}

export const serverErrors = {
  pieces: [...JSON_PIECES, ...words("tokens 128k 1,000 <script> < * sk- retry_after"), " in ", "5s "],
  sample(random) {
    const body = { error: { message: random.pick(COMPLAINTS), code: 400, param: "a", metadata: { raw: "b" } } };
    return random.pick([body.error.message, JSON.stringify(body), JSON.stringify(reshape(body, random))]);
  },
  read: readComplaint,
  check(text, { pick }) {
    const { message, retryAfterMs, contextWindow, suggestions } = readComplaint(text, pick([400, 402, 429, 500]));
    assert.match(message, /^[^\n]{1,700}$/);
    assert.ok(isAbsentOr(retryAfterMs, (ms) => ms >= 0));
    assert.ok(isAbsentOr(contextWindow, Number.isInteger));
    for (const { quirks } of suggestions) assert.ok(isAbsentOr(quirks.maxOutputTokens, isCount));
  },
};

const MODEL = {
  id: "m",
  name: "models/gemini-3",
  context_length: 8192,
  inputTokenLimit: 8192,
  outputTokenLimit: 4096,
  top_provider: { max_completion_tokens: 4096 },
  pricing: { prompt: "0.000003", completion: 0.000015 },
  reasoning: { supported_efforts: ["low"] },
  capabilities: { effort: { supported: true }, thinking: { types: { adaptive: { supported: true } } } },
};

function readModels(text) {
  const entry = objectOf(parseJson(text));
  for (const { read } of LOCAL_WINDOWS) read({ data: [entry], models: [entry] }, "m");
  return [modelInfoOf(entry), ...geminiListing.readPage({ models: [entry] }).models];
}

export const modelLists = {
  pieces: JSON_PIECES,
  sample: (random) => JSON.stringify(reshape(MODEL, random)),
  read: readModels,
  check(text) {
    for (const { contextWindow, maxOutputTokens, prices = {} } of readModels(text)) {
      for (const limit of [contextWindow, maxOutputTokens]) assert.ok(isAbsentOr(limit, isCount), "a bad limit");
      for (const price of Object.values(prices)) assert.ok(isAbsentOr(price, (n) => n >= 0 && n < Infinity));
    }
  },
  roundTrip({ pick }) {
    const prompt = pick(["", " ", false, [], null, "-1", "Infinity"]);
    assert.equal(modelInfoOf({ pricing: { prompt, completion: "1" } }).prices, undefined, "no price is not free");
  },
};

const ANSWER = {
  data: [{ index: 0, embedding: [0.5], b64_json: "AAAA", url: "data:image/png;base64,AAAA" }],
  embeddings: [{ values: [0.5] }],
  candidates: [{ finishReason: "STOP", content: { parts: [{ text: "a", inlineData: { data: "AAAA" } }] } }],
};

function readAnswers(text) {
  const answer = objectOf(parseJson(text));
  for (const { vectorsIn } of Object.values(EMBEDDING_APIS)) vectorsIn(answer);
  return Object.values(IMAGE_APIS).map(({ read }) => read(answer));
}

export const otherAnswers = {
  pieces: [...JSON_PIECES, "data:", ";base64,"],
  sample: (random) => JSON.stringify(reshape(ANSWER, random)),
  read: readAnswers,
  check(text) {
    for (const { data = "", url = "", remark } of readAnswers(text))
      for (const field of [data, url, remark]) assert.equal(typeof field, "string");
  },
};

// An image is bytes, which stand here as Latin-1 text.
const HEADERS = [
  "\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x02\0\0\0\x03IEND",
  "\xff\xd8\xff\xe0\0\x04ab\xff\xff\xc0\0\x11\x08\0\x03\0\x02",
  "GIF89a\x02\0\x03\0",
  "RIFF\0\0\0\0WEBPVP8X\0\0\0\0\0\0\0\0\x01\0\0\x02\0\0",
];
const readImage = (text) => describeImage(Buffer.from(text, "latin1"));

export const imageHeaders = {
  pieces: ["\xff", "\0", "\xff\xe0\0\0", "\xff\xc0", "VP8L", "VP8 "],
  sample: ({ pick }) => pick(HEADERS),
  read: readImage,
  check: (text) => assert.ok(isAbsentOr(readImage(text), ({ size }) => size.every(isCount))),
  roundTrip: ({ pick }) => assert.deepEqual(readImage(pick(HEADERS)).size, [2, 3]),
};
