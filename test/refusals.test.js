// What flash makes of servers' errors, and what it learns from them.

import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { rateLimitBackoffMs, requestReply } from "../src/llm/client.ts";
import { createConnection } from "../src/llm/http.ts";
import { lessonsFolder } from "../src/llm/lessons.ts";
import { createNetwork } from "../src/llm/network.ts";
import { readError } from "../src/llm/read-error.ts";
import { resolveTarget } from "../src/llm/target.ts";
import { createBox } from "./support/box.js";
import { always, failing, strictEndpoint } from "./support/endpoint.js";
import { callPart, exchange, requestWith, result, said, targetAt, user } from "./support/model.js";

const read = (status, message, more) =>
  readError({ error: { message, ...more } }, status && { status, headers: new Headers() });

describe("reading an error", () => {
  test("an overflow is known by its meaning, with the window and the request's size", () => {
    const cases = [
      [
        "Trying to keep the first 15857 tokens when context the overflows. However, the model is loaded with context length of only 4096 tokens, which is not enough.",
        4096,
        15_857,
      ],
      ["This model's maximum prompt length is 131072 but the request contains 537812 tokens", 131_072, 537_812],
      ["Invalid request: Your request exceeded model token limit: 262144 (requested: 291351)", 262_144],
      ["Prompt too long"],
      ["Prompt exceeds max length"],
      ["Input is too long for requested model."],
      ["Requested token count exceeds the model's maximum context length of 131072 tokens", 131_072],
      ["Input length 300000 exceeds the maximum allowed input length of 262,112 tokens.", 262_112, 300_000],
      ["The input (9000 tokens) is longer than the model's context length (8192 tokens).", 8192, 9000],
      ["prompt token count of 70000 exceeds the limit of 64000", 64_000, 70_000],
      ["the request exceeds the available context size, try increasing it"],
      ["invalid params, context window exceeds limit"],
      ["Prompt has 5000 tokens, but the configured context size is 4096 tokens", 4096, 5000],
      ["prompt too long; exceeded max context length by 1500 tokens"],
      ["Range of input length should be [1, 30720]", 30_720],
      ["input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000", 200_000, 188_240],
      [
        "`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 5000 `inputs` tokens and 1024 `max_new_tokens`",
        4096,
        5000,
      ],
      [
        "'max_tokens' is too large: 16384. This model's maximum context length is 8192 tokens and your request has 300 input tokens",
        8192,
        300,
      ],
      ["Error code: 400 - The conversation does not fit in the 32k-token window of house-4096", 32_000],
      ["You sent 50,000 tokens, and this deployment allows 32,768.", 32_768, 50_000],
      ["Too many input tokens"],
      ["Your message is too long. Please try again in a new conversation."],
      ["Total tokens (40000) surpass the model capacity (32768).", 32_768, 40_000],
      ["Invalid 'messages[3].content': string too long. Expected at most 1048576, but got 2000000."],
      ["This model's maximum context length is 30000 tokens. Your messages have 14876 tokens.", 30_000],
      ["The context length of 9000 tokens exceeds what the model can hold (8192)", 8192, 9000],
      ["decoded body exceeds 4500000 bytes of request"],
      ["total message size 5943865 exceeds limit 2097152"],
      [
        "The estimated number of input and maximum output tokens (40000) exceeded this model context window limit (24000).",
        24_000,
      ],
      ["The conversation is 70,412 tokens; this model handles 65,536.", 65_536, 70_412],
      ["context shift is disabled and the context is full"],
      ["Conversation too long. Start a new one or try again later."],
      ["Prompt (41000 tokens including images) exceeds the context limit of 32768", 32_768, 41_000],
    ];
    for (const [message, window, prompt] of cases) {
      const { kind, details } = read(400, message);
      assert.deepEqual([kind, details.contextWindow, details.promptTokens], ["overflow", window, prompt], message);
    }
  });

  test("an overflow that a gateway passes on as a 502 is still one", () => {
    assert.equal(read(502, "upstream: prompt of 50000 tokens exceeds the context limit of 32000").kind, "overflow");
  });

  test("trouble that will pass by itself suggests no change, whatever it mentions", () => {
    const cases = [
      [502, "Bad gateway: POST /v1/responses failed"],
      [500, "Server error '529' for url 'https://api.anthropic.com/v1/messages'"],
      [503, "Session 'store' is unavailable"],
      [529, "Overloaded. The effort 'high' is unavailable now"],
      [500, "deadline exceeded after 30000 ms, with max_tokens 32000"],
      [undefined, "An unexpected error occurred in response.reasoning_summary_text"],
    ];
    for (const [status, message] of cases) {
      const { kind, details } = read(status, message);
      assert.deepEqual([kind, details.suggest], ["transient", undefined], message);
    }
  });

  test("other excesses are not overflows", () => {
    const cases = [
      [400, "This model can't write more than 6000 tokens per reply", "rejected"],
      [502, "Error message: the pool's size is exceeded", "transient"],
      [502, "Upstream request timed out: the prompt took too long", "transient"],
      [429, "Too many tokens, please wait before trying again.", "transient"],
      [400, "ThrottlingException: Too many tokens", "transient"],
      [400, "max_tokens: Input should be less than or equal to 4096, and is 16384", "rejected"],
      [500, "context deadline exceeded", "transient"],
      [500, "Request failed: upstream connection limit exceeded", "transient"],
      [400, "The maximum tokens you requested exceeds the model limit of 4096.", "rejected"],
      [402, "Prompt tokens limit exceeded: 20000 > 5000", "quota"],
      [
        400,
        "messages.0.content.0.image.source.base64: image exceeds 5 MB maximum: 6000000 bytes > 5242880",
        "rejected",
      ],
      [400, "Invalid 'tools[3].function.name': string too long", "rejected"],
      [400, "Invalid 'input[2].call_id': string too long. Expected a string with maximum length 64", "rejected"],
      [400, "max_tokens: 64000 > 8192, which is the maximum allowed number of output tokens", "rejected"],
      [422, { detail: [{ msg: "Field required", input: "my prompt is too long" }] }, "rejected"],
    ];
    for (const [status, message, kind] of cases) assert.equal(read(status, message).kind, kind, String(message));
  });

  test("no message makes the patterns backtrack for ever", () => {
    const sent = { quirks: {}, effort: "max", outputTokens: 16_384 };
    for (const piece of ["max_", "1", "1,111", "over ", "retry", "retry in ", "user ", "a_", "9 "]) {
      assert.deepEqual(read(400, piece.repeat(5000)).details.suggest(sent), [], piece);
      assert.equal(read(400, `prompt is too long ${piece.repeat(5000)}`).kind, "overflow", piece);
    }
  });

  test("a wait is read from the body, and a rate limit without one is waited out for a minute", () => {
    const wait = (...args) => read(...args).details.retryAfterMs;
    assert.equal(wait(429, "Please retry in 20.4s.", { details: [{ retryDelay: "21s" }] }), 21_000);
    assert.equal(wait(undefined, "Please try again in 1m2.5s.", { code: "rate_limit_exceeded" }), 62_500);
    assert.equal(wait(429, "Please try again in 340ms."), 340);
    assert.equal(wait(429, "Please retry after 26 seconds."), 26_000);
    assert.equal(wait(429, "The next request is allowed in 3 seconds"), 3000);
    assert.equal(wait(503, "Loading the model, ready in 12 seconds"), 12_000);
    assert.equal(wait(429, "Back off for 2s"), 2000);
    assert.equal(wait(503, "Busy", { retry_after: 3 }), 3000);
    assert.equal(wait(429, "Limit 30000, used 29000 in 1 minute"), undefined);
    assert.ok(read(undefined, "Slow down", { code: "rate_limit_exceeded" }).details.isRateLimit);
    assert.ok([1, 2, 3, 4, 5].reduce((sum, attempt) => sum + rateLimitBackoffMs(attempt), 0) > 60_000);
  });

  test("blocks, bad images and spent plans are not retried", () => {
    const cases = [
      [undefined, { code: "misalignment_policy_violation" }, "blocked"],
      [undefined, { code: "bio_policy" }, "blocked"],
      [400, { code: "content_filter" }, "blocked"],
      [undefined, { code: "image_too_large" }, "rejected"],
      [undefined, { code: "failed_to_download_image" }, "rejected"],
      [undefined, { code: "image_content_policy_violation" }, "rejected"],
      [429, { code: "1308" }, "quota"],
      [
        429,
        { details: [{ quotaId: "RequestsPerMinute" }, { quotaId: "RequestsPerDay" }, { retryDelay: "9s" }] },
        "quota",
      ],
    ];
    for (const [status, more, kind] of cases) {
      const error = read(status, "No.", more);
      assert.deepEqual([error.kind, error.details.retries], [kind, 0], JSON.stringify(more));
    }
    assert.match(read(400, "This API key is not scoped to a workspace").details.advice, /"headers"/);
  });
});

/** A server that answers with `refusal(body, request)` if that gives a message, and the means to launch against it. */
async function picky(t, refusal, { status = 400, model = "house", env = createBox().env, ...settings } = {}) {
  const step = (request, response) => {
    const message = refusal(request.body, request);
    return message ? failing(status, { error: { message } })(request, response) : { text: "ok" };
  };
  const { url, requests } = await strictEndpoint(t, always(step));
  const network = createNetwork(env);
  t.after(() => network.close());
  const notices = [];
  const signal = new AbortController().signal;
  async function launch(id = model) {
    const connection = createConnection(
      { ...targetAt(url, id, settings).endpoint, model: id },
      { network, idleTimeoutMs: 0 },
    );
    const target = await resolveTarget(connection, "auto", signal);
    const options = { signal, maxRetries: 0, onDelta() {}, onRetry() {}, onNotice: (text) => notices.push(text) };
    /** Returns how many requests one reply took, and the error if it failed. */
    return async (request) => {
      const before = requests.length;
      const reply = await requestReply(connection, target, requestWith(request), options);
      return { tries: requests.length - before, error: reply.message };
    };
  }
  return { launch, notices, requests, folder: lessonsFolder(env) };
}

const tookTries = (tries) => ({ tries, error: undefined });
const wantsNewField = (body) =>
  body.max_tokens && "'max_tokens' is not supported. Use 'max_completion_tokens' instead.";

describe("learning from a refusal", { concurrency: true }, () => {
  const messages = [user("a"), said(targetAt("http://other"), callPart("call_1")), result("call_1"), user("b")];
  const hasRoles = (body, roles) =>
    body.messages
      .map(({ role }) => role)
      .join(" ")
      .includes(roles);
  const over = (limit, message) => (body) => body.max_tokens > limit && message;
  const high = { effort: "high" };
  /** What is refused, what else the request and the endpoint have, and what the accepted request must then have. */
  const cases = {
    "another field": [wantsNewField, {}, {}, (body) => body.max_completion_tokens === 16_384],
    "an unknown field": [(body) => body.stream_options && "Unrecognized request argument supplied: stream_options"],
    "an unknown field that is a common word": [
      (body) => body.include && "Unknown parameter: 'include'.",
      {},
      { dialect: "responses" },
    ],
    "a field inside the messages": [
      (_, { raw }) => raw.includes("cache_control") && "system.0.cache_control: Extra inputs are not permitted",
      {},
      { dialect: "anthropic" },
    ],
    "a lower limit": [
      over(8192, "max_tokens is too large: 16384. This model supports at most 8,192 completion tokens"),
      {},
      {},
      (body) => body.max_tokens === 8192,
    ],
    "a limit that excludes its figure": [
      over(
        8192,
        "it has a maxOutputTokens value of 16384 but the supported range is from 1 (inclusive) to 8193 (exclusive)",
      ),
    ],
    "a limit for each reply": [over(6000, "This model can't write more than 6000 tokens per reply")],
    "a rejected field": [(body) => body.stream_options && "This gateway rejects stream_options"],
    "no summary, in other words": [
      (body) => body.reasoning.summary && "Your organisation is not verified, so it gets no summary",
      high,
      { dialect: "responses" },
    ],
    "a limit with no figure": [over(8192, "max_tokens is too large")],
    "another route": [
      (_, { dialect }) =>
        dialect === "openai" &&
        "Function tools with reasoning_effort are not supported in /v1/chat/completions. Use /v1/responses or set reasoning_effort to 'none'.",
      high,
      {},
      (body) => body.reasoning.effort === "high",
    ],
    "no summary": [
      (body) => body.reasoning.summary && "Your organization must be verified to generate reasoning summaries.",
      high,
      { dialect: "responses" },
      (body) => body.reasoning.effort === "high",
    ],
    "role order": [(body) => hasRoles(body, "tool user") && "Unexpected role 'user' after role 'tool'", { messages }],
    "a template's role order, as a 500": [
      (body) =>
        hasRoles(body, "tool user") &&
        "After the optional system message, conversation roles must alternate user and assistant roles",
      { messages },
      { status: 500 },
      (body) => hasRoles(body, "system"),
    ],
    "no system role": [
      (body) => hasRoles(body, "system") && "System role not supported",
      {},
      {},
      (body) => body.messages[0].content === "Be brief.\n\nhi",
    ],
    "short ids": [
      (_, { raw }) =>
        raw.includes("call_1") && "Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9.",
      { messages },
    ],
    "missing reasoning": [
      (body) =>
        !body.messages[2].reasoning_content &&
        "thinking is enabled but reasoning_content is missing in assistant tool call message",
      { messages, ...high },
      {},
      (body) => body.reasoning_effort === "high",
    ],
    "an effort, with a list": [
      (body) =>
        body.reasoning_effort === "max" &&
        "Unsupported value: 'max' is not supported with this model. Supported values are: 'low', 'medium', and 'high'.",
      { effort: "max" },
      {},
      (body) => body.reasoning_effort === "high",
    ],
    "an effort, with no list": [
      (body) => body.reasoning_effort === "xhigh" && "invalid reasoning_effort: xhigh",
      { effort: "xhigh" },
      {},
      (body) => body.reasoning_effort === "high",
    ],
    "any effort": [(body) => body.reasoning_effort && '"house" does not support thinking', high],
    "a budget": [
      (body) =>
        body.thinking.type === "enabled" &&
        '"thinking.type.enabled" is not supported for this model. Use "thinking.type.adaptive" and "output_config.effort" to control thinking behavior.',
      high,
      { dialect: "anthropic" },
      (body) => body.output_config.effort === "high",
    ],
    "thinking that is turned off": [
      (body) =>
        body.thinking.type === "disabled" &&
        '"thinking.type.disabled" is not supported for this model. Use "thinking.type.adaptive" and "output_config.effort" to control thinking behavior.',
      { effort: "none" },
      { model: "claude-opus-7" },
      (body) => body.output_config.effort === "low",
    ],
  };
  for (const [name, [refusal, request, settings, isRight = () => true]] of Object.entries(cases)) {
    test(`${name}: one retry, said once, and remembered by the next launch`, async (t) => {
      const { launch, notices, requests } = await picky(t, refusal, settings);
      const ask = await launch();
      const tries = [await ask(request), await ask(request), await (await launch())(request)];
      assert.deepEqual(tries, [2, 1, 1].map(tookTries));
      assert.equal(notices.length, 1, notices.join("\n"));
      assert.ok(isRight(requests.at(-1).body), requests.at(-1).raw);
    });
  }

  test("several refusals in a row are all learnt, for that model only", async (t) => {
    const { launch, notices } = await picky(
      t,
      (body) => wantsNewField(body) || (body.max_completion_tokens > 4096 && "max_completion_tokens must be <= 4096"),
    );
    assert.deepEqual(await (await launch())(), tookTries(3));
    assert.deepEqual(notices, [
      'The server refused a request for house, so flash now sends "max_completion_tokens", and asks for at most 4096 output tokens.',
    ]);
    assert.deepEqual(await (await launch("other"))(), tookTries(3));
  });

  test("a server that is never satisfied gets few requests, and teaches nothing", async (t) => {
    const refusals = [
      [(body) => `max_tokens must be at most ${body.max_tokens - 1}`, 7],
      [() => "Use max_completion_tokens instead of max_tokens, or the other way round", 2],
      [() => "No.", 1],
    ];
    for (const [refusal, expected] of refusals) {
      const { launch, notices, folder } = await picky(t, refusal);
      const { tries, error } = await (await launch())();
      assert.deepEqual([tries, /answered 400/.test(error), notices], [expected, true, []]);
      assert.throws(() => readdirSync(folder), { code: "ENOENT" });
    }
  });

  test("a route that turns out not to exist is given up, and the first refusal is what counts", async (t) => {
    const step = (request, response) => {
      if (request.dialect === "responses") return failing(404)(request, response);
      const message = "reasoning_effort is not supported here. Use /v1/responses.";
      const isRefused = request.body.reasoning_effort || request.raw.includes("Refuse");
      return isRefused ? failing(400, { error: { message } })(request, response) : { text: "ok" };
    };
    const ask = (request) => exchange(t, undefined, always(step), { request });
    const { requests, target } = await ask(high);
    assert.deepEqual(
      [requests.map(({ dialect }) => dialect), target.dialect],
      [["openai", "responses", "openai"], "openai"],
    );
    assert.match((await ask({ system: "Refuse" })).reply.message, /400: reasoning_effort/);
  });

  test("the user's own dialect and extra_body are not overruled", async (t) => {
    const pinned = await picky(t, () => "Tools are not supported here. Use /v1/responses.", { dialect: "openai" });
    assert.equal((await (await pinned.launch())()).tries, 1);
    const extra = await picky(t, () => "Unknown parameter: 'store'", { extraBody: { store: true } });
    assert.equal((await (await extra.launch())()).tries, 1);
  });

  test("what the credit covers is asked for, and not kept for the next launch", async (t) => {
    let credit = 3919;
    const refusal = (body) =>
      body.max_tokens > credit && `You requested up to ${body.max_tokens} tokens, but can only afford ${credit}.`;
    const { launch, notices, requests } = await picky(t, refusal, { status: 402 });
    const ask = await launch();
    assert.deepEqual([await ask(), await ask()], [2, 1].map(tookTries));
    credit = 3000;
    assert.deepEqual([await ask(), notices.length], [tookTries(2), 1]);
    credit = 20;
    assert.match((await ask()).error, /Add credit.*max_output_tokens/);
    credit = Infinity;
    await (await launch())();
    assert.equal(requests.at(-1).body.max_tokens, 16_384);
  });

  test("a lesson that has gone bad is dropped, whatever the server then says", async (t) => {
    let refusal = wantsNewField;
    const { launch, folder } = await picky(t, (body) => refusal(body));
    await (await launch())();
    refusal = (body) => body.max_completion_tokens && "Bad request";
    assert.deepEqual([await (await launch())(), await (await launch())()], [2, 1].map(tookTries));
    assert.deepEqual(readdirSync(folder), []);
  });

  test("a lesson expires, a damaged or newer file is ignored, and one of version 1 opens", async (t) => {
    const { launch, folder } = await picky(t, wantsNewField);
    await (await launch())();
    const file = join(folder, readdirSync(folder)[0]);
    const stored = JSON.parse(readFileSync(file, "utf8"));
    const [lesson] = stored.lessons;
    const foreign = { ...lesson, quirks: { ...lesson.quirks, refusedFields: ["messages"] } };
    const changes = [{ lessons: [{ ...lesson, expiresAt: Date.now() - 1 }] }, { lessons: [foreign] }, { version: 2 }];
    for (const text of [...changes.map((change) => JSON.stringify({ ...stored, ...change })), "[{"]) {
      writeFileSync(file, text);
      assert.deepEqual(await (await launch())(), tookTries(2), text);
      assert.equal(readFileSync(file, "utf8") === text, text.includes('"version":2'), "only a newer file is kept");
    }
    writeFileSync(file, readFileSync(new URL("fixtures/lessons-v1.json", import.meta.url)));
    assert.deepEqual(await (await launch())(), tookTries(1));
  });
});
