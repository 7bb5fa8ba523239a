// Replies as servers really stream them, over loopback HTTP.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { callsOf, textOf } from "../src/llm/parts.ts";
import { createSseParser } from "../src/llm/sse.ts";
import { DIALECTS, failing, framesOf, streaming } from "./support/endpoint.js";
import { callPart, exchange, result, user } from "./support/model.js";
import { seeded } from "./support/random.js";

const calls = (reply) => callsOf(reply.parts).map((call) => `${call.name}${call.arguments}`);
const AGAIN = { text: "Second try" };

async function assertRetried(t, dialect, step) {
  const { reply, retries } = await exchange(t, dialect, [step, AGAIN]);
  assert.deepEqual([retries.length, reply.parts.length, textOf(reply.parts)], [1, 1, AGAIN.text]);
}

test("events read the same however their bytes are split", () => {
  const bytes = Buffer.from(
    "\ufeff: note\r\nevent: a\r\ndata: é😀\r\ndata:  two\r\n\r\nid: 1\rdata:b\r\rretry: 5\n\ndata: open",
  );
  const expected = [
    { name: "a", data: "é😀\n two" },
    { name: "", data: "b" },
    { name: "", data: "open" },
  ];
  const { below } = seeded(3);
  for (let round = 0; round < 200; round++) {
    const parser = createSseParser();
    const events = [];
    for (let at = 0, size = 1; at < bytes.length; at += size, size = below(6))
      events.push(...parser.push(bytes.subarray(at, at + size)));
    assert.deepEqual([...events, ...parser.end()], expected);
  }
});

for (const dialect of DIALECTS) {
  describe(`${dialect}, in general`, { concurrency: true }, () => {
    test("streams recorded from llama-server", async (t) => {
      const play = (name) =>
        exchange(t, dialect, [
          streaming(readFileSync(new URL(`fixtures/llama-${dialect}-${name}.sse`, import.meta.url), "utf8")),
        ]);
      const call = await play("call");
      assert.deepEqual(calls(call.reply), ['read_file{"path": "notes.txt"}']);
      assert.equal(call.deltas.map((delta) => delta.text).join(""), '{"path": "notes.txt"}');
      const { reply, deltas } = await play("text");
      assert.deepEqual(
        [textOf(reply.parts), deltas.length, reply.stop, reply.usage.output],
        ["I have read the notes.", 3, "end", 4],
      );
    });

    test("usage sets cached input apart, and unknown events are skipped", async (t) => {
      const noise = [": keep-alive\n\n", 'event: ping\ndata: {"type":"ping"}\n\n', "event: news\ndata: not json\n\n"];
      const { reply } = await exchange(t, dialect, [
        streaming(...framesOf(dialect, { text: "hi" }, 1).flatMap((frame) => [...noise, frame])),
      ]);
      assert.deepEqual(
        [textOf(reply.parts), reply.usage],
        ["hi", { input: 40, output: 10, cacheRead: 60, cacheWrite: 0 }],
      );
    });

    test("a stream that ends early, or is damaged, is discarded and retried", async (t) => {
      const frames = framesOf(dialect, { text: "lost", calls: [{ name: "grep", input: {} }] }, 1);
      await assertRetried(t, dialect, streaming(...frames.slice(0, 3)));
      await assertRetried(t, dialect, streaming(frames[0], 'data: {"cut\n\n', ...frames.slice(1)));
    });

    test("a reply does not wait for a server that keeps the stream open", async (t) => {
      const hold = (_, response) => void response.writeHead(200).write(framesOf(dialect, { text: "hi" }, 1).join(""));
      assert.equal(textOf((await exchange(t, dialect, [hold])).reply.parts), "hi");
    });

    test("at the output limit only the last call is marked as cut off", async (t) => {
      const step = {
        calls: [
          { name: "grep", input: {} },
          { name: "write_file", input: {} },
        ],
        truncated: true,
      };
      const { reply } = await exchange(t, dialect, [step]);
      assert.deepEqual([reply.stop, reply.parts.map((part) => part.cutOff)], ["max_tokens", [undefined, true]]);
    });

    test("an id that is used again is replaced", async (t) => {
      const messages = [user("a"), { role: "assistant", parts: [callPart("same")] }, result("same")];
      const twice = { calls: [1, 2].map((n) => ({ id: "same", name: "grep", input: { n } })) };
      const { reply } = await exchange(t, dialect, [twice], { request: { messages } });
      assert.equal(new Set(["same", ...reply.parts.map((part) => part.id)]).size, 3);
    });
  });
}

describe("Chat Completions", { concurrency: true }, () => {
  const delta = (fields, more) => ({ choices: [{ delta: fields, ...more }] });
  const finish = (reason, more) => delta({}, { finish_reason: reason, ...more });
  const piece = (index, id, name, args, more) =>
    delta({ tool_calls: [{ index, id, function: { name, arguments: args }, ...more }] });
  const play = (t, ...frames) => exchange(t, "openai", [streaming(...frames, finish("stop"), "data: [DONE]\n\n")]);
  const _ = undefined;

  // Each ends with "stop": the calls decide, not the label.
  const callQuirks = {
    "interleaved calls": [
      [piece(0, "a", "f", "{"), piece(1, "b", "g", "{"), piece(0, _, _, "}"), piece(1, _, _, '"x":1}')],
      "f{}",
      'g{"x":1}',
    ],
    "no index": [
      [piece(_, "a", "f", '{"x"'), piece(_, "b", "g", "{"), piece(_, _, _, "}"), piece(_, "a", _, ":1}")],
      'f{"x":1}',
      "g{}",
    ],
    "every call whole, at index 0": [
      [piece(0, "a", "f", '{"x":1}'), piece(0, "b", "f", '{"x":2}')],
      'f{"x":1}',
      'f{"x":2}',
    ],
    "the id and name repeated": [
      [piece(0, "a", "f", '{"x":'), piece(0, "a", "f", '{"y":1}'), piece(0, "a", "f", "}")],
      'f{"x":{"y":1}}',
    ],
    "a new id on each chunk": [[piece(0, "a", "f", "{"), piece(0, "b", _, "}")], "f{}"],
    'ids that are absent or "null"': [
      [piece(0, "null", "f", '{"x":1}'), piece(0, "null", "f", '{"x":2}'), piece(1, _, "g", "{}")],
      'f{"x":1}',
      'f{"x":2}',
      "g{}",
    ],
    "arguments sent again whole": [
      [piece(0, "a", "f", '{"x"'), piece(0, _, _, ": 1}"), piece(0, "a", "f", '{"x":1}')],
      'f{"x":1}',
    ],
    "arguments as an object": [[piece(0, "a", "f", { x: 1 })], 'f{"x":1}'],
    "the old function_call": [
      [delta({ function_call: { name: "f", arguments: "{" } }), delta({ function_call: { arguments: "}" } })],
      "f{}",
    ],
  };
  for (const [name, [frames, ...expected]] of Object.entries(callQuirks)) {
    test(name, async (t) => {
      const { reply } = await play(t, ...frames);
      assert.deepEqual(calls(reply), expected);
      const ids = reply.parts.map((part) => part.id);
      assert.ok(new Set(ids).size === ids.length && ids.every((id) => /^(a|b|\w{9})$/.test(id)), ids.join());
    });
  }

  test("empty and invalid arguments are replayed as {}", async (t) => {
    const { replay } = await play(t, piece(0, "a", "f", ""), piece(1, "b", "g", "{oops"));
    assert.deepEqual(
      (await replay()).messages[2].tool_calls.map((call) => call.function.arguments),
      ["{}", "{}"],
    );
  });

  test("content as a list of text and thinking", async (t) => {
    const thinking = { type: "thinking", thinking: [{ type: "text", text: "hm" }] };
    const { reply, replay } = await play(t, delta({ content: [thinking, { type: "text", text: "hi" }] }));
    assert.deepEqual(
      reply.parts.map((part) => part.text),
      ["hm", "hi"],
    );
    assert.deepEqual((await replay()).messages[2], {
      role: "assistant",
      content: [
        { type: "thinking", thinking: [{ type: "text", text: "hm" }] },
        { type: "text", text: "hi" },
      ],
    });
  });

  test("no [DONE], no blank lines, and usage after the finish or inside a choice", async (t) => {
    const usage = { prompt_tokens: 9, completion_tokens: 2, prompt_cache_hit_tokens: 4, cost: 0.5 };
    for (const last of [{ choices: [], usage }, { choices: [{ usage }] }]) {
      const lines = [delta({ content: "hi" }), finish("end"), last].map((chunk) => `data: ${JSON.stringify(chunk)}\n`);
      const { reply } = await exchange(t, "openai", [streaming(...lines)]);
      assert.deepEqual(
        [reply.stop, reply.usage],
        ["end", { input: 5, output: 2, cacheRead: 4, cacheWrite: 0, cost: 0.5 }],
      );
    }
  });

  test("a finished reply is kept when the stream is then cut, or never ended", async (t) => {
    const body = `data: ${JSON.stringify(delta({ content: "hi" }, { finish_reason: "stop" }))}\n\n`;
    for (const after of [(response) => response.socket.end(), () => {}]) {
      const { reply } = await exchange(t, "openai", [
        (_, response) => void response.writeHead(200).write(body, () => after(response)),
      ]);
      assert.equal(textOf(reply.parts), "hi");
    }
  });

  test("finish reasons", async (t) => {
    for (const [reason, stop] of Object.entries({
      length: "max_tokens",
      model_length: "context",
      content_filter: "refusal",
    })) {
      assert.equal((await exchange(t, "openai", [streaming(finish(reason))])).reply.stop, stop);
    }
  });

  const retried = {
    ...Object.fromEntries(
      ["error", "insufficient_system_resource", "aborted", "network_error"].map((r) => [
        `the finish reason ${r}`,
        streaming(finish(r)),
      ]),
    ),
    "a stream of nothing but [DONE]": streaming("data: [DONE]\n\n"),
    "an error inside a 200": streaming(delta({ content: "lost" }), {
      error: { code: 502, message: "upstream" },
      ...finish("stop"),
    }),
    "an empty MALFORMED_RESPONSE": streaming(finish("stop", { native_finish_reason: "MALFORMED_RESPONSE" })),
  };
  for (const [name, step] of Object.entries(retried))
    test(`${name} is retried`, (t) => assertRetried(t, "openai", step));

  test("tool_use_failed is retried only twice", async (t) => {
    const step = failing(400, { error: { code: "tool_use_failed", failed_generation: "<call" } });
    const { reply, requests } = await exchange(t, "openai", Array(9).fill(step), { maxRetries: 8 });
    assert.deepEqual([requests.length, /could not read/.test(reply.message)], [3, true]);
  });

  test("JSON in place of a stream", async (t) => {
    const message = {
      content: "hi",
      tool_calls: ["a", "b"].map((id) => ({ id, function: { name: id, arguments: "{}" } })),
    };
    const { reply } = await exchange(t, "openai", [failing(200, { choices: [{ message }] })]);
    assert.deepEqual([textOf(reply.parts), calls(reply)], ["hi", ["a{}", "b{}"]]);
    assert.match(
      (await exchange(t, "openai", [failing(200, { error: { code: 400, message: "Bad idea" } })])).reply.message,
      /Bad idea/,
    );
  });

  for (const field of ["reasoning_content", "reasoning", "reasoning_text"]) {
    test(`${field} is read once and echoed under its own name`, async (t) => {
      const { replay } = await play(
        t,
        delta({ reasoning_content: "", reasoning_text: "hm", [field]: "hm" }),
        delta({ content: "hi" }),
      );
      assert.deepEqual((await replay()).messages[2], { role: "assistant", content: "hi", [field]: "hm" });
    });
  }

  test("reasoning_details are merged and replayed in order", async (t) => {
    const [type, sealed] = ["reasoning.text", { type: "reasoning.encrypted", data: "x", index: 0 }];
    const fragments = [
      { type, text: "a", index: 0 },
      { type, text: "b", signature: "s", index: 0 },
      { type, text: "c", index: 1 },
      sealed,
      sealed,
    ];
    const { replay } = await play(
      t,
      ...fragments.map((detail) => delta({ reasoning_details: [detail] })),
      delta({ content: "hi" }),
    );
    assert.deepEqual((await replay()).messages[2].reasoning_details, [
      { type, text: "ab", signature: "s", index: 0 },
      ...fragments.slice(2),
    ]);
  });

  test("a thought signature in a delta of its own is echoed", async (t) => {
    const extra_content = { google: { thought_signature: "sig" } };
    const { replay } = await play(t, piece(_, "a", "f", "{}"), piece(_, _, _, _, { extra_content }));
    assert.deepEqual((await replay()).messages[2].tool_calls[0].extra_content, extra_content);
  });

  test("<think> tags split anywhere, or with no opener, are reasoning; a mention of one is not", async (t) => {
    const read = async (content) =>
      (await play(t, ...[...content].map((char) => delta({ content: char })))).reply.parts.map((part) => part.text);
    assert.deepEqual(await read("\n<think>a < b</think>\n\nhi"), ["a < b", "hi"]);
    assert.deepEqual(await read("a plan\n</think>\nhi"), ["a plan\n", "hi"]);
    for (const answer of [
      "Strip `</think>`.",
      "The **</think>** tag",
      "It ends with </think>\nso split.",
      "```\n</think>\n```",
      "Use <think>x</think>",
      "<thin",
    ]) {
      assert.deepEqual(await read(answer), [answer]);
    }
  });
});

describe("Messages", { concurrency: true }, () => {
  const block = (index, content_block, ...deltas) => [
    { type: "content_block_start", index, content_block },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ];
  const end = (stop_reason, more, usage) => [
    { type: "message_delta", delta: { stop_reason, ...more }, usage },
    { type: "message_stop" },
  ];
  const play = (t, ...frames) => exchange(t, "anthropic", [streaming(...frames.flat())]);

  test("signed and redacted thinking come back unchanged and in order, even when empty; unsigned never does", async (t) => {
    const [redacted, use] = [
      { type: "redacted_thinking", data: "xyz" },
      { type: "tool_use", id: "t", name: "f", input: {} },
    ];
    const { replay } = await play(
      t,
      block(0, { type: "thinking", thinking: "" }, { type: "signature_delta", signature: "sig" }),
      block(1, redacted),
      block(2, { type: "thinking", thinking: "unsigned" }),
      block(
        3,
        { type: "text", text: "" },
        { type: "text_delta", text: "hi" },
        { type: "citations_delta", citation: { text: "x" } },
      ),
      block(4, use),
      end("tool_use"),
    );
    const thinking = { type: "thinking", thinking: "", signature: "sig" };
    assert.deepEqual((await replay()).messages[1].content, [thinking, redacted, { type: "text", text: "hi" }, use]);
  });

  test("later usage overwrites earlier, except where it is null", async (t) => {
    const start = {
      type: "message_start",
      message: { usage: { input_tokens: 5, cache_creation_input_tokens: 7, output_tokens: 1 } },
    };
    const { reply } = await play(t, start, end("stop_sequence", {}, { input_tokens: null, output_tokens: 9 }));
    assert.deepEqual([reply.stop, reply.usage], ["end", { input: 5, output: 9, cacheRead: 0, cacheWrite: 7 }]);
  });

  test("stop reasons", async (t) => {
    for (const [reason, stop] of Object.entries({
      pause_turn: "pause",
      compaction: "pause",
      model_context_window_exceeded: "context",
    })) {
      assert.equal((await play(t, end(reason))).reply.stop, stop);
    }
    const { reply } = await play(t, end("refusal", { stop_details: { category: "cyber", explanation: "No." } }));
    assert.deepEqual([reply.stop, reply.refusal], ["refusal", "cyber: No."]);
  });

  test("blocks that share an index are all kept, and a start that is repeated is one block", async (t) => {
    const text = (text) => block(0, { type: "text", text });
    const call = (id) => block(0, { type: "tool_use", id, name: id, input: {} });
    const { reply } = await play(
      t,
      text("one"),
      call("f"),
      call("g").slice(0, 1),
      call("g"),
      text("two"),
      end("tool_use"),
    );
    assert.deepEqual([textOf(reply.parts), calls(reply)], ["one\n\ntwo", ["f{}", "g{}"]]);
  });

  const use = block(0, { type: "tool_use", id: "t", name: "f", input: {} });
  for (const reason of ["schema_enforcement_failed", "server_timeout"]) {
    test(`${reason} is discarded`, (t) => assertRetried(t, "anthropic", streaming(...use, ...end(reason))));
  }
  for (const type of ["overloaded_error", "api_error"]) {
    test(`${type} in mid-stream is retried`, (t) =>
      assertRetried(t, "anthropic", streaming(...use, { type: "error", error: { type } })));
  }

  test("JSON in place of a stream", async (t) => {
    const content = [
      { type: "text", text: "hi" },
      { type: "tool_use", id: "t", name: "f", input: { x: 1 } },
    ];
    const { reply } = await exchange(t, "anthropic", [
      failing(200, { type: "message", content, stop_reason: "tool_use" }),
    ]);
    assert.deepEqual([textOf(reply.parts), calls(reply)], ["hi", ['f{"x":1}']]);
  });
});

describe("Responses", { concurrency: true }, () => {
  const reasoning = { type: "reasoning", id: "rs_1", summary: [], encrypted_content: "sealed" };
  const content = [{ type: "output_text", text: "hi", annotations: [] }];
  const message = {
    type: "message",
    id: "msg_1",
    role: "assistant",
    phase: "commentary",
    status: "completed",
    content,
  };
  const call = {
    type: "function_call",
    id: "fc_1",
    call_id: "call_1",
    name: "f",
    arguments: "{}",
    status: "completed",
  };
  const done = (...items) =>
    items.map((item, output_index) => ({ type: "response.output_item.done", output_index, item }));
  const completed = (response = {}) => ({ type: "response.completed", response });
  const play = (t, ...frames) => exchange(t, "responses", [streaming(...frames.flat())]);
  const replayed = async (t, ...frames) => (await (await play(t, ...frames)).replay(result("call_1"))).input.slice(1);
  const output = { type: "function_call_output", call_id: "call_1", output: "ok" };

  test("items are replayed whole, and answered by call_id", async (t) => {
    assert.deepEqual(await replayed(t, done(reasoning, message, call), completed()), [
      reasoning,
      message,
      call,
      output,
    ]);
  });

  test("encrypted reasoning that arrives only at the end is kept", async (t) => {
    const late = completed({ output: [reasoning, call] });
    assert.deepEqual(await replayed(t, done({ ...reasoning, encrypted_content: null }, call), late), [
      reasoning,
      call,
      output,
    ]);
  });

  test("reasoning is not replayed alone, nor a call's id without its reasoning", async (t) => {
    assert.deepEqual(await replayed(t, done(message, reasoning), completed()), [message]);
    const { id: _, ...anonymous } = call;
    assert.deepEqual(await replayed(t, done({ ...reasoning, encrypted_content: null }, call), completed()), [
      anonymous,
      output,
    ]);
    assert.deepEqual(await replayed(t, done({ ...call, id: "other_1" }), completed()), [anonymous, output]);
  });

  test("a call that never finished is cut off, whatever the ending says", async (t) => {
    const { reply } = await play(t, { type: "response.output_item.added", output_index: 0, item: call }, completed());
    assert.equal(reply.parts[0].cutOff, true);
  });

  test("incomplete reasons, refusals and raw reasoning", async (t) => {
    const stops = {
      content_filter: "refusal",
      max_messages: "max_tokens",
      steered: "max_tokens",
      reasoning_deadline_exceeded: "max_tokens",
    };
    for (const [reason, stop] of Object.entries(stops)) {
      assert.equal(
        (await play(t, { type: "response.incomplete", response: { incomplete_details: { reason } } })).reply.stop,
        stop,
      );
    }
    const said = [
      { type: "response.reasoning_text.delta", delta: "hm" },
      { type: "response.refusal.delta", delta: "No." },
    ];
    const { reply, deltas } = await play(t, said, completed());
    assert.deepEqual([reply.refusal, deltas], ["No.", [{ type: "reasoning", text: "hm" }]]);
  });

  const error = { code: "server_error", message: "Oops" };
  const failures = {
    failed: { type: "response.failed", response: { error } },
    flat: { type: "error", ...error },
    nested: { type: "error", error },
  };
  for (const [name, event] of Object.entries(failures)) {
    test(`a ${name} error is read and retried`, async (t) => {
      const { retries, reply } = await exchange(t, "responses", [streaming(event), AGAIN]);
      assert.deepEqual([retries[0].reason, textOf(reply.parts)], ["The server reported an error: Oops.", AGAIN.text]);
    });
  }

  test("JSON in place of a stream", async (t) => {
    const { reply } = await exchange(t, "responses", [failing(200, { status: "completed", output: [message, call] })]);
    assert.deepEqual([textOf(reply.parts), calls(reply)], ["hi", ["f{}"]]);
  });
});

test("Responses items that share a position are all kept", async (t) => {
  const items = [
    { type: "message", id: "m", content: [{ type: "output_text", text: "one" }] },
    ...["f", "g"].map((name) => ({ type: "function_call", id: name, call_id: name, name, arguments: "{}" })),
  ];
  const events = items.flatMap((item) =>
    ["added", "done"].map((stage) => ({ type: `response.output_item.${stage}`, output_index: 0, item })),
  );
  const completed = { type: "response.completed", response: { status: "completed" } };
  const { reply } = await exchange(t, "responses", [streaming(...events, completed)]);
  assert.deepEqual([textOf(reply.parts), calls(reply)], ["one", ["f{}", "g{}"]]);
});
