// The files of a session, damaged as bytes, as lines and as values.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { DIALECTS } from "../../src/config/schema.ts";
import { historyEvent } from "../../src/host/events.ts";
import { markdownFor } from "../../src/sessions/markdown.ts";
import { linesInForceSteps, transcriptSteps } from "../../src/sessions/reader.ts";
import { emptyChat, replay } from "../../src/tui/chat.ts";
import { journalFile, netEdits, readHistory } from "../../src/undo/journal.ts";
import { createBox, jsonLines } from "../support/box.js";
import { reshape, times, words } from "./inputs.js";
import { checkLines } from "./markdown.js";
import { checkNextRequest } from "./replies.js";

const PIECES = [...words('{ } [ ] " , null 1e999 \\ud83d \\u001b {"type":"checkpoint"'), "\n"];
const SIGNED = JSON.stringify({ type: "thinking", signature: "signed-1" });
// Long texts are cut, so that most damage lands on the structure.
const ENTRIES = jsonLines(readFileSync(new URL("../fixtures/session-v1.jsonl", import.meta.url), "utf8")).map((entry) =>
  JSON.parse(JSON.stringify(entry), (key, value) => {
    if (key === "tools") return value.slice(0, 1);
    return /^(system|text|description)$/.test(key) && typeof value === "string" ? value.slice(0, 30) : value;
  }),
);

const box = createBox();

function damagedLines(entries, random) {
  const damaged = (entry) =>
    random.pick([[], [entry, entry], [random.pick(entries), entry], ...times(3, () => [reshape(entry, random)])]);
  const lines = entries.flatMap((entry) => (random.below(6) ? [entry] : damaged(entry)));
  return lines.map((line) => `${JSON.stringify(line)}\n`).join("");
}

/** Runs the steps of a read at once, since fuzz cases are synchronous. */
function finish(steps) {
  for (;;) {
    const { done, value } = steps.next();
    if (done) return value;
  }
}

function resume(text) {
  const file = box.path("session.jsonl");
  writeFileSync(file, text);
  const [reading, chat] = [finish(transcriptSteps(file)), emptyChat()];
  replay(chat, historyEvent("opened", reading), 40);
  return { ...reading, chat, log: reading.recent.map(markdownFor).join(""), inForce: finish(linesInForceSteps(file)) };
}

export const transcript = {
  pieces: PIECES,
  sample: (random) => damagedLines(ENTRIES.slice(0, 1 + random.below(ENTRIES.length)), random),
  read: resume,
  check(text) {
    const { conversation, chat, log, wholeBytes } = resume(text);
    // Only the provider can tell that its own signed data was changed, so such a history goes to another model.
    const parts = conversation.messages.flatMap((message) => (message.role === "assistant" ? message.parts : []));
    const isSigned = parts.every(({ native }) => !native || JSON.stringify(native) === SIGNED);
    for (const dialect of DIALECTS) {
      // Gemini's rules look inside each tool, and a session replaces stored tools that differ from its own.
      const sent = dialect === "gemini" ? { ...conversation, tools: [] } : conversation;
      checkNextRequest(dialect, sent, isSigned ? "scripted" : "another");
    }
    checkLines(chat.done, 40);
    assert.doesNotMatch(log, /[^\P{Cc}\t\n]/u);
    assert.ok(!Buffer.from(text).subarray(wholeBytes).includes("\n"), "a whole line would be cut off");
  },
};

const store = { folder: box.project, check() {} };

function historyOf(text) {
  writeFileSync(journalFile(store, "s"), text);
  return readHistory(store, "s");
}

const stepLines = (step, random) => [
  { type: "start", step, turn: { id: step, label: "A turn" }, what: "A call" },
  { type: "end", step, edits: [{ path: random.pick(["a", "b"]), before: "old", after: step }], uncovered: [] },
  ...random.some(["undo", "redo"], 2).map((type) => ({ type, turns: [step] })),
];
const journalLines = (random) => times(random.below(5), (i) => stepLines(`s${i}`, random)).flat();

export const journal = {
  pieces: PIECES,
  sample: (random) => damagedLines(journalLines(random), random),
  read: historyOf,
  check(text) {
    const { live, redoable } = historyOf(text);
    assert.ok(!redoable.some((step) => live.includes(step)), "a step is both in force and undone");
    for (const { path, before, after } of netEdits(live))
      assert.ok([path, before, after].every((field) => typeof field === "string") && before !== after);
  },
  /** A torn line spoils no other. */
  roundTrip(random) {
    const lines = journalLines(random).map((line) => `\n${JSON.stringify(line)}`);
    const torn = lines.map((line) => line.slice(0, random.below(line.length)) + line);
    assert.deepEqual(historyOf(torn.join("")), historyOf(lines.join("")));
  },
};
