// generate_image and /image, against stand-ins for OpenAI's and Gemini's APIs.

import assert from "node:assert/strict";
import { chmodSync, readFileSync, symlinkSync } from "node:fs";
import { test } from "node:test";
import { KEY, PNG } from "./support/box.js";
import { call, calling, scenario, sendJson } from "./support/endpoint.js";
import { startSession } from "./support/host.js";
import { startService } from "./support/services.js";

const IMAGE_KEY = "dummy-image-key-0123456789";
const OLD = Buffer.concat([PNG, Buffer.from("old")]);
const MADE = { data: [{ b64_json: PNG.toString("base64") }] };
const json =
  (body, status = 200) =>
  (_, response) =>
    sendJson(response, status, body);
const stepsFor = (input) => [
  calling("generate_image", { prompt: "A fox", path: "art/fox.png", ...input }),
  { text: "Done." },
];

async function drawing(t, answer, { input, image, ...options } = {}) {
  const { url, requests } = await startService(t, answer);
  const settings = { image: { base_url: url, api_key: IMAGE_KEY, model: "painter", ...image } };
  const engine = await startSession(t, stepsFor(input), { settings, ...options });
  return { ...engine, requests, result: () => engine.turn().then(() => engine.of("result")[0]) };
}

test("/image saves what a provider makes, with that provider's key, and --undo takes it back", async (t) => {
  const { url, requests } = await startService(t, json(MADE));
  const image = { provider: "art", model: "painter", extra_body: { size: "1024x1024" } };
  const config = { providers: { art: { base_url: `${url}/v1`, api_key: IMAGE_KEY } }, image };
  const { box, task, endpoint } = await scenario(t, stepsFor(), { config });
  const { code, result } = await task(["--auto-approve"], { prompt: "/image a red fox" });
  assert.deepEqual([code, box.read("art/fox.png", null), result.report.files[0].path], [0, PNG, "art/fox.png"]);
  assert.match(endpoint.requests[0].body.messages.at(-1).content, /generate_image.*a red fox/s);
  assert.deepEqual(
    requests.map(({ url, headers, body }) => [url.pathname, headers.authorization, JSON.parse(body)]),
    [["/v1/images/generations", `Bearer ${IMAGE_KEY}`, { size: "1024x1024", model: "painter", prompt: "A fox" }]],
  );
  await box.run(["--undo"]);
  assert.equal(box.exists("art/fox.png"), false);
});

test("an edit is sent as a form only once it is approved, and may replace its own image", async (t) => {
  const input = { path: "a.png", images: ["a.png", "b.png"] };
  const engine = await drawing(t, json(MADE), {
    input,
    files: { "a.png": OLD, "b.png": PNG },
    mode: "ask",
    attended: true,
  });
  engine.prompt();
  const { id, effect } = await engine.nextQuestion();
  assert.deepEqual([effect.subject, engine.requests], ["a.png from a.png, b.png: A fox", []]);
  engine.send({ type: "answer", id, allow: true });
  await engine.next("turn_end");
  const [{ url, headers, body }] = engine.requests;
  const form = await new Response(body, { headers: { "content-type": headers["content-type"] } }).formData();
  const sent = await Promise.all(form.getAll("image[]").map(async (file) => Buffer.from(await file.arrayBuffer())));
  assert.deepEqual(
    [url.pathname, form.get("prompt"), sent, engine.box.read("a.png", null)],
    ["/v1/images/edits", "A fox", [OLD, PNG], PNG],
  );
  const { result: menu } = await engine.send({ type: "slash", name: "undo" });
  await engine.send(menu.items[0].command);
  assert.deepEqual(engine.box.read("a.png", null), OLD);
});

test("Gemini gets the images inline, and its last image is saved, not a draft", async (t) => {
  const inline = (bytes) => ({ inlineData: { mimeType: "image/png", data: bytes.toString("base64") } });
  const parts = [{ text: "Here." }, inline(PNG), { ...inline(OLD), thought: true }];
  const { result, requests, box } = await drawing(t, json({ candidates: [{ content: { parts } }] }), {
    input: { path: "b.jpg", images: ["a.png"] },
    image: { dialect: "gemini", extra_body: { generationConfig: { imageConfig: { aspectRatio: "16:9" } } } },
    files: { "a.png": OLD },
  });
  assert.match((await result()).text, /^Saved b\.jpg \(image\/png, 1×1.*not the format that its name says/);
  const [{ url, headers, body }] = requests;
  assert.deepEqual(
    [url.pathname, headers["x-goog-api-key"], box.read("b.jpg", null)],
    ["/v1beta/models/painter:generateContent", IMAGE_KEY, PNG],
  );
  assert.deepEqual(JSON.parse(body), {
    contents: [{ role: "user", parts: [{ text: "A fox" }, inline(OLD)] }],
    generationConfig: { responseModalities: ["TEXT", "IMAGE"], imageConfig: { aspectRatio: "16:9" } },
  });
});

test("a link is fetched without the key, and not from another local server", async (t) => {
  const linking = (link) => (request, response) =>
    request.url.pathname === "/file" ? response.end(PNG) : sendJson(response, 200, { data: [{ url: link(request) }] });
  const own = await drawing(
    t,
    linking(({ url }) => `${url.origin}/file`),
  );
  assert.deepEqual([(await own.result()).outcome, own.requests[1].headers.authorization], ["ok", undefined]);
  const other = await startService(t, (_, response) => response.end(PNG));
  const { result } = await drawing(
    t,
    linking(() => `${other.url}/file`),
  );
  assert.match((await result()).text, /not downloaded/);
  assert.deepEqual(other.requests, []);
});

for (const [what, answer, why, image] of [
  ["a wrong key", json({ error: { message: `Bad key ${IMAGE_KEY}` } }, 401), /Bad key.*image\.api_key/],
  ["a blocked prompt", json({ promptFeedback: { blockReason: "SAFETY" } }), /no image\. SAFETY/, { dialect: "gemini" }],
  ["half an image", json({ data: [{ b64_json: PNG.toString("base64", 0, 40) }] }), /not a whole PNG/],
]) {
  test(`${what} saves nothing, and says why`, async (t) => {
    const { result, box, requests } = await drawing(t, answer, { image });
    const { outcome, text } = await result();
    assert.match(text, why);
    assert.deepEqual(
      [outcome, box.exists("art"), requests.length, text.includes(IMAGE_KEY)],
      ["failed", false, 1, false],
    );
    assert.ok(!JSON.stringify(requests[0].headers).includes(KEY));
  });
}

for (const [what, input, why] of [
  ["a file that exists", { path: "a.png" }, /exists/],
  ["a path of another kind", { path: "a.svg" }, /must end in/],
  ["a path outside the project", { path: "../outside/a.png" }, /outside/],
  ["a denied path", { path: "kept/a.png" }, /Refused/],
  ["a denied image", { images: ["secret.png"] }, /Refused/],
  ["a source that is no image", { images: ["a.txt"] }, /not a PNG/],
]) {
  test(`${what} costs no request`, async (t) => {
    const files = { "a.png": OLD, "secret.png": PNG, "a.txt": "text" };
    const permissions = { deny: ["read_file(secret.png)", "write_file(kept/**)"] };
    const { result, requests } = await drawing(t, json(MADE), { input, files, permissions });
    assert.match((await result()).text, why);
    assert.deepEqual(requests, []);
  });
}

test("a file that is saved meanwhile stays, and the image is kept aside", async (t) => {
  const engine = await drawing(t, (request, response) => {
    engine.box.write({ "art/fox.png": "mine" });
    json(MADE)(request, response);
  });
  const [, aside] = /the image is at (.*)\.$/.exec((await engine.result()).text);
  assert.deepEqual([engine.box.read("art/fox.png"), readFileSync(aside)], ["mine", PNG]);
});

test("with no image model, /image says how to add one", async (t) => {
  const { send } = await startSession(t, []);
  assert.match((await send({ type: "input", text: "/image a fox" })).error.message, /"image": \{/);
});

test("images count toward --max-cost, also within one reply, and with no price none is made", async (t) => {
  const { url, requests } = await startService(t, json(MADE));
  const three = { calls: ["a", "b", "c"].map((name) => call("generate_image", { prompt: name, path: `${name}.png` })) };
  const models = { scripted: { prices: { input: 0, output: 0 } } };
  const configWith = (price) => ({ config: { models, image: { base_url: url, model: "painter", price } } });
  const flags = ["--auto", "--max-cost", "0.5"];
  const { result } = await (await scenario(t, [three], configWith(0.25))).task(flags);
  assert.deepEqual([result.stop_reason, result.cost_usd, requests.length], ["max_cost", 0.5, 2]);

  const unpriced = await scenario(t, stepsFor(), configWith(undefined));
  await unpriced.task(flags);
  assert.match(unpriced.results()[0], /--max-cost needs the price.*"price"/);
  assert.equal(requests.length, 2);
});

test("nothing is paid for with a blank prompt or a path below a file, and a failed download names its link", async (t) => {
  const link = ({ url }, response) =>
    url.pathname === "/made" ? sendJson(response, 500, {}) : sendJson(response, 200, { data: [{ url: "/made?id=7" }] });
  for (const [input, why, count] of [
    [{ prompt: " " }, /prompt is empty/, 0],
    [{ path: "notes/art/fox.png" }, /a file is where its folder would be/, 0],
    [{}, /not downloaded from http.*\/made\?id=7: the answer was HTTP 500/, 2],
  ]) {
    const { result, requests } = await drawing(t, link, { input, files: { notes: "" } });
    assert.match((await result()).text, why);
    assert.equal(requests.length, count);
  }
});

test("no image is made through a link, beside a look-alike of its name, or over a read-only file", async (t) => {
  const files = { "a\u00a0b.png": OLD, "kept.png": OLD };
  for (const [input, why] of [
    [{ path: "link.png" }, /is a symbolic link/],
    [{ path: "a b.png" }, /there is already/],
    // Nothing is read-only to root.
    ...(process.getuid() === 0 ? [] : [[{ path: "kept.png", images: ["kept.png"] }, /permission denied/]]),
  ]) {
    const { box, result, requests } = await drawing(t, json(MADE), { input, files });
    symlinkSync("elsewhere.png", box.path("link.png"));
    chmodSync(box.path("kept.png"), 0o444);
    assert.match((await result()).text, why);
    assert.equal(requests.length, 0);
  }
});

test("an answer that is a flood of small values is refused", async (t) => {
  const { result } = await drawing(t, json({ data: Array(100_000).fill(1) }));
  assert.match((await result()).text, /100,000 values or more/);
});
