// What must hold for the parts of a turn that the model's own calls do not start: helpers, summaries and steering.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { KEY, until, writeFiles } from "./support/box.js";
import { always, calling, scenario } from "./support/endpoint.js";
import { openBox, startSession, watch } from "./support/host.js";

const OK = { text: "Fine." };

/** Opens a session whose user has these files in their home folder. */
async function sessionWith(t, homeFiles, steps, config) {
  const { box, endpoint } = await scenario(t, steps, { files: { "plans.txt": "Heron\n" }, config });
  writeFiles(box.home, homeFiles);
  const { project } = await openBox(t, box);
  const session = await project.openSession({ frontEnd: "repl", attended: true, mode: "auto", maxMode: "auto" });
  return { box, endpoint, ...watch(session) };
}

for (const text of ["Implement a caching layer", "/agents code Read the plans"]) {
  test(`a profile's deny rule holds for a child that the user starts with "${text}"`, async (t) => {
    const profile = { ".agents/agents/mine.md": "---\npermissions:\n  read_file:\n    plans.txt: deny\n---\nWork." };
    let result;
    function step({ raw, body }) {
      if (!raw.includes("You are a part of flash")) return OK;
      result = body.messages.find(({ role }) => role === "tool")?.content;
      return result ? OK : calling("read_file", { path: "plans.txt" });
    }
    const { send } = await sessionWith(t, profile, always(step), { boost: true, default_profile: "mine" });
    await send({ type: "input", text });
    assert.match(await until("the child's result", () => result), /^Refused/);
  });
}

test("a key in the focus of a compaction does not reach the model", async (t) => {
  const long = { text: "Words. ".repeat(500) };
  const { turn, send, next, endpoint } = await startSession(t, [long, long, long, OK]);
  for (const text of ["one", "two", "three"]) await turn(text);
  await send({ type: "input", text: `/compact the use of ${KEY}` });
  await next("turn_end");
  assert.match(endpoint.requests.at(-1).raw, /focus on: the use of \[redacted key\]/);
});

test("when one steering message fails, those behind it are handed back", async (t) => {
  const skill = ".agents/skills/tidy/SKILL.md";
  const sent = Promise.withResolvers();
  const files = { [skill]: "---\nname: tidy\ndescription: Tidies\n---\nTidy up." };
  const { box, endpoint, prompt, send, next } = await sessionWith(t, files, [() => sent.promise]);
  await prompt();
  await until("the request", () => endpoint.requests.length > 0);
  for (const text of ["/skill:tidy", "And keep the comments"]) await send({ type: "input", text });
  rmSync(join(box.home, skill));
  sent.resolve(OK);
  assert.match((await next("turn_end")).error, /Cannot read/);
  assert.equal((await next("unsent")).messages[0].text, "And keep the comments");
});
