// Each set-up in docs/start/providers.md loads, and leads to a request of the right shape. `fetch` only records it.

import assert from "node:assert/strict";
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { PRESETS } from "../src/host/setup/presets.ts";
import { createBox, KEY, ROOT } from "./support/box.js";
import { openBox } from "./support/host.js";

const page = readFileSync(join(ROOT, "docs/start/providers.md"), "utf8");
const setups = page
  .split("\n### ")
  .slice(1)
  .flatMap((section) =>
    [...section.matchAll(/```jsonc\n(.*?)```/gs)].map(([, config]) => ({ title: section.split("\n")[0], config })),
  );

const GEMINI = "models/gemini-3.8-flash:streamGenerateContent?alt=sse";
const VERTEX = "https://aiplatform.googleapis.com/v1beta1";

/** For each set-up in order: where its request goes, and the header that carries its key. */
const EXPECTED = [
  ["https://api.anthropic.com/v1/messages", "x-api-key"],
  ["https://api.openai.com/v1/responses", "authorization"],
  [`https://generativelanguage.googleapis.com/v1beta/${GEMINI}`, "x-goog-api-key"],
  [`${VERTEX}/projects/my-project/locations/global/publishers/google/${GEMINI}`, "authorization"],
  [`${VERTEX}/publishers/google/${GEMINI}`, "x-goog-api-key"],
  ["https://openrouter.ai/api/v1/messages", "authorization"],
  ["https://my-resource.openai.azure.com/openai/v1/responses", "api-key"],
  ["https://bedrock-mantle.us-east-1.api.aws/anthropic/v1/messages", "x-api-key"],
  ["https://api.deepseek.com/v1/chat/completions", "authorization"],
  ["https://api.moonshot.ai/v1/chat/completions", "authorization"],
  ["https://api.groq.com/openai/v1/chat/completions", "authorization"],
  ["https://api.mistral.ai/v1/chat/completions", "authorization"],
  ["https://api.z.ai/api/paas/v4/chat/completions", "authorization"],
  ["http://127.0.0.1:11434/v1/chat/completions"],
  ["http://127.0.0.1:1234/v1/chat/completions"],
  ["http://127.0.0.1:9931/v1/chat/completions"],
  ["http://127.0.0.1:8000/v1/chat/completions", "authorization"],
];

test("every preset has a set-up to copy, at its own address", () => {
  assert.equal(setups.length, EXPECTED.length);
  for (const { label, url, asksAddress, needsNoKey } of PRESETS) {
    const setup = setups.find(({ title }) => title === label);
    assert.ok(setup, `docs/start/providers.md lacks ${label}`);
    assert.ok((asksAddress && !needsNoKey) || setup.config.includes(`"${url}"`), `${label} is at ${url}`);
  }
});

for (const [index, { title, config }] of setups.entries()) {
  test(`set-up ${index + 1}, for ${title}, loads and is sent to its host with its key`, async (t) => {
    const box = createBox({ "bin/gcloud": `#!/bin/sh\necho ${KEY}\n` });
    chmodSync(box.path("bin/gcloud"), 0o755);
    box.configure(config);
    const variables = [...config.matchAll(/\{env:(\w+)\}/g)].map(([, name]) => [name, KEY]);
    variables.push(["PATH", `${box.path("bin")}:${box.env.PATH}`]);
    const posts = [];
    async function fetch(url, { method, headers }) {
      if (method === "GET") return Response.json({ data: [{ id: "only" }] });
      posts.push([String(url), ...Object.keys(headers).filter((name) => headers[name].includes(KEY))]);
      return Response.json({ error: { message: "Recorded." } }, { status: 401 });
    }
    const { project } = await openBox(t, box, { fetch, env: { ...box.env, ...Object.fromEntries(variables) } });
    const results = await Array.fromAsync(project.check());
    const problems = results.filter(
      ({ topic, status, text }) => topic === "config" && status !== "ok" && !/chmod/.test(text),
    );
    assert.deepEqual([problems, posts[0]], [[], EXPECTED[index]]);
  });
}
