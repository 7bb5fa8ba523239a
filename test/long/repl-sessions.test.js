// Sessions, undo and the context in a real terminal.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { until } from "../support/box.js";
import { always, calling, extendsPrefix, isSummaryRequest } from "../support/endpoint.js";
import { needs } from "../support/needs.js";
import { stage, startRepl } from "../support/terminal.js";

const options = needs("tmux");
const writing = (content) => [calling("write_file", { path: "a.txt", content }), { text: `Wrote ${content}` }];

test("/diff, /undo, /redo and /rewind show what they will do, then do it", options, async (t) => {
  const { box, endpoint, terminal, say, turnsEnded } = await startRepl(
    t,
    [calling("read_file", { path: "a.txt" }), ...writing("one\n"), ...writing("two\n"), { text: "Anew." }],
    {
      args: ["--auto"],
      files: { "a.txt": "zero\n" },
    },
  );
  const holds = (text) => until(text, () => box.read("a.txt") === text && !terminal.screen().includes("Esc stops"));
  await say("/undo", /nothing to undo/);
  await say("first", /Wrote one/);
  await turnsEnded(1);
  await say("second", /Wrote two/);
  await turnsEnded(2);
  await say("/diff", /a\.txt \+1 −1\n1 − zero\n1 \+ two/);
  await say("/undo", /To undo "second":\n\s+restore a\.txt\n› Undo/);
  assert.equal(box.read("a.txt"), "two\n");
  terminal.press("Enter");
  await terminal.waitFor(/Undid "second":\n {2}restored a\.txt/);
  await holds("one\n");
  await say("/redo", /› Redo/);
  terminal.press("Enter");
  await terminal.waitFor(/Redid/);
  await holds("two\n");

  await say("/rewind", /› second\n {2}first/);
  terminal.press("Enter");
  await terminal.waitFor(/restore a\.txt\n› Conversation and files/);
  terminal.press("Enter");
  await terminal.waitForDraft("second");
  await terminal.waitFor(/Wrote one\n+Rewound.*\n+Undid/);
  await holds("one\n");
  terminal.enter(", differently");
  await terminal.waitFor(/Anew\./);
  const last = endpoint.requests.at(-1);
  assert.ok(extendsPrefix(endpoint.requests[1], last));
  assert.doesNotMatch(last.raw, /Wrote two/);
});

test("a session is titled, forked, exported, found again and deleted", options, async (t) => {
  const { box, endpoint, terminal, say, task, turnsEnded } = await stage(t, [
    { text: "About quokkas." },
    { text: "Second." },
    { text: "Third." },
  ]);
  await task([], { prompt: "An old question" });
  await terminal.launch(["-c"]);
  await terminal.waitFor(/❯ An old question\n+● About quokkas\./);
  await say("/title My animals", /Titled/);
  await say("/fork", /now a copy/);
  await say("/title The copy", /Titled/);
  await say("only in the copy", /Second\./);
  await turnsEnded(3);
  await say("/export notes.md", /Exported/);
  assert.match(box.read("notes.md"), /quokkas.*only in the copy/s);

  await say("/sessions quokkas", /› The copy +open .*\n {2}My animals +just now/);
  terminal.type("anim");
  await terminal.waitFor(/› My animals/);
  terminal.press("Enter");
  await terminal.waitForNo(/My animals|only in the copy/);
  await say("back again", /Third\./);
  assert.doesNotMatch(endpoint.requests.at(-1).raw, /only in the copy/);
  await turnsEnded(4);
  await say("/sessions", /› My animals +open/);
  terminal.press("C-d");
  await terminal.waitFor(/This session is open/);
  terminal.press("Down", "C-d");
  await terminal.waitFor(/The copy.*\n.*will be deleted.*\n› Delete it/);
  terminal.press("Enter");
  await terminal.waitFor(/Deleted/);
  assert.deepEqual([box.sessionFiles("jsonl").length, box.sessionFiles("md").length], [1, 1]);
});

test("/context, /compact and the token saver", options, async (t) => {
  const step = (request) => ({ text: isSummaryRequest(request) ? "## Done\nTalked." : `${"word ".repeat(300)}end` });
  const { box, endpoint, terminal, say, turnsEnded } = await startRepl(t, always(step));
  for (const turn of [1, 2, 3]) {
    await say(`prompt ${turn}`, /end/);
    await turnsEnded(turn);
  }
  await say("/context", /Window +128,000 tokens, assumed.*replies and calls.*Cache hits +60% of 300 tokens/s);
  await say("/compact keep the names", /Compacted from about/);
  assert.match(endpoint.requests.at(-1).raw, /focus on: keep the names/);
  await say("/settings", /Token saver +off/);
  terminal.press(...Array(4).fill("Down"), "Enter");
  await terminal.waitFor(/› off/);
  terminal.press("Up", "Enter");
  await terminal.waitFor(/› Reply, in tokens +from the/);
  terminal.press("Enter", "C-u");
  terminal.enter("2,000");
  await terminal.waitFor(/› Reply, in tokens +2000/);
  terminal.press("Escape");
  await terminal.waitForNo(/Reply, in tokens/);
  await say("prompt 4", /❯ prompt 4/);
  await turnsEnded(4);
  const { token_saver, max_output_tokens } = JSON.parse(readFileSync(box.configFile));
  assert.deepEqual([token_saver, max_output_tokens, endpoint.requests.at(-1).body.max_tokens], ["custom", 2000, 2000]);
});
