// The first request stays within 10,000 bytes, with every optional tool that a config can add to the REPL.

import assert from "node:assert/strict";
import { test } from "node:test";
import { DIALECTS } from "./support/endpoint.js";
import { startSession } from "./support/host.js";

for (const dialect of [...DIALECTS, "gemini"]) {
  test(`${dialect}: memory, knowledge, search, images, patches, questions and the council fit together`, async (t) => {
    const web_search = { backend: "searxng", base_url: "http://127.0.0.1:1" };
    const council = { eligibility: "always", presets: { default: { first: { model: "adviser" } } } };
    const settings = { model: "gpt-5.5-codex", web_search, image: { model: "painter" }, council };
    const engine = await startSession(t, [{ text: "Done." }], { files: { "a.md": "Heron" }, dialect, settings });
    await engine.send({ type: "input", text: "/knowledge add a.md" });
    await engine.turn();
    const { raw } = engine.endpoint.requests[0];
    for (const name of [
      "memory",
      "knowledge_search",
      "web_search",
      "generate_image",
      "apply_patch",
      "ask_user",
      "council",
    ])
      assert.ok(raw.includes(`"name":"${name}"`), name);
    // The temporary folder's path differs from one machine to the next.
    const bytes = Buffer.byteLength(raw.replace(engine.box.project, "/home/someone/projects/a-typical-project"));
    assert.ok(bytes <= 10_000, `${bytes} bytes`);
  });
}
