// The rules that hold for what the host reads or judges with no tool call.

import assert from "node:assert/strict";
import { test } from "node:test";
import { originOf } from "../src/host/rules.ts";
import { createBox, git } from "./support/box.js";
import { openBox, startSession } from "./support/host.js";
import { needs } from "./support/needs.js";

const CAREFUL = { mode: "primary", prompt: "Take care.", permission: { read: { "private.md": "deny" } } };

test("the diff and the explainer follow the profile that sessions start in", needs("git"), async (t) => {
  const box = createBox({ "opencode.json": JSON.stringify({ agent: { careful: CAREFUL } }), "private.md": "P\n" });
  git(box, "init", "-q");
  async function under(profile) {
    const { project } = await openBox(t, box, { overrides: { profile } });
    const { files } = await project.readChanges();
    const explain = await project.commandExplainer();
    const verdicts = await Promise.all(["cat private.md", "touch a"].map(explain));
    return [files.find(({ path }) => path === "private.md").omitted, ...verdicts.map(({ verdict }) => verdict)];
  }
  assert.deepEqual(await under(undefined), [undefined, "run", "run"]);
  assert.deepEqual(await under("careful"), ["denied", "ask", "run"]);
  assert.deepEqual(await under("plan"), [undefined, "run", "refuse"]);
  box.configure({ default_profile: "careful" });
  assert.deepEqual(await under(undefined), ["denied", "ask", "run"]);
});

test("opencode.json includes no file that a rule covers", async (t) => {
  const config = {
    agent: { careful: { ...CAREFUL, prompt: "{file:denied.txt} {file:open.md}" } },
    command: {
      all: { template: "{file:denied.txt} {file:.env.txt} {file:open.md}" },
      own: { template: "{file:private.md}" },
    },
  };
  const files = { "denied.txt": "M_DENIED", ".env.txt": "M_ENV", "open.md": "M_OPEN", "private.md": "M_PRIVATE" };
  const { send, next, box, warnings } = await startSession(t, [{ text: "ok" }], {
    files: { ...files, "opencode.json": JSON.stringify(config) },
    permissions: { deny: ["read_file(denied.txt)"] },
    settings: { default_profile: "careful" },
  });
  assert.equal((await send({ type: "input", text: "/all" })).error, undefined);
  await next("turn_end");
  assert.deepEqual([...new Set(JSON.stringify(box.entries()).match(/M_[A-Z]+/g))], ["M_OPEN"]);
  assert.match(warnings.join(), /agent\.careful: reading \{file:denied\.txt\} is not permitted/);
  assert.match(
    (await send({ type: "input", text: "/own" })).error.message,
    /private\.md, which a permission rule covers/,
  );
});

test("a rule's origin is shortened only at its start", () => {
  const parts = { project: { location: { root: "/app", env: { HOME: "/me" } }, overrides: {} } };
  assert.deepEqual(
    ["/app/a.json", "/me/app/a.json", "/srv/me/a.json", "/app/me/a.json"].map((source) => originOf({ source }, parts)),
    ["a.json", "~/app/a.json", "/srv/me/a.json", "me/a.json"],
  );
});
