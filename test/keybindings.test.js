// `keybindings` in the config: what it accepts, what it says of mistakes, and that the keyboard obeys it.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ACTIONS } from "../src/tui/bindings.ts";
import { EDITOR_ACTIONS } from "../src/tui/input/editor.ts";
import { helpRows } from "../src/tui/input/keymap.ts";
import { readKeybindings } from "../src/tui/key-config.ts";
import { ROOT } from "./support/box.js";

test("keys may be written in the usual ways", () => {
  for (const [written, key] of [
    ["Shift + Control + Y", "ctrl+shift+y"],
    ["option+Return", "alt+enter"],
    ["ctrl++", "ctrl++"],
    ["ctrl+shift+-", "ctrl+_"],
    ["ctrl+space", "ctrl+space"],
    ["F12", "f12"],
    ["Esc Esc", "escape escape"],
    ["ctrl+ы", "ctrl+s"],
  ])
    assert.deepEqual(readKeybindings({ yank: written }).changes.yank, [key]);
});

test("an entry with a mistake is left out, and the others hold", () => {
  for (const [entry, problem] of [
    [{ histroy_search: "f2" }, /is not an action\. Did you mean "history_search"/],
    [{ "ctrl+s": "send" }, /is not an action\. An entry is like/],
    [{ constructor: "f2" }, /is not an action/],
    [{ yank: `a${" ".repeat(500_000)}b` }, /is a sequence/],
    [{ yank: 7 }, /must be a key such as/],
    [{ yank: ["f2", "entr"] }, /"entr" is not a key\. Did you mean "enter"/],
    [{ yank: "" }, /is not a key/],
    [{ yank: "cmd+k" }, /any of ctrl, alt and shift/],
    [{ yank: "shift+y" }, /types a character/],
    [{ yank: "ctrl+m" }, /is Enter to a terminal/],
    [{ yank: "ctrl+x ctrl+e" }, /is a sequence/],
    [{ yank: "Ctrl+C" }, /always stops the turn/],
    [{ yank: "ctrl+z" }, /always suspends/],
    [{ yank: "f9" }, /F9 is given to "undo" too/],
  ]) {
    const { changes, problems } = readKeybindings({ undo: "f9", ...entry });
    assert.deepEqual([changes, problems.length], [{ undo: ["f9"] }, 1]);
    assert.match(problems[0], problem);
  }
});

test("a setting with far more entries than there are actions gets one warning", () => {
  const written = Object.fromEntries(Array.from({ length: 201 }, (_, i) => [`action${i}`, "f2"]));
  assert.match(readKeybindings(written).problems.join("\n"), /^"keybindings" is ignored: it has over 200 entries.*$/);
});

test("a key is taken from the action that had it, with a warning if that was its last", () => {
  const swapped = readKeybindings({ newline: "enter", send: "ctrl+s" });
  assert.deepEqual(swapped, { changes: { newline: ["enter"], send: ["ctrl+s"], continue_line: [] }, problems: [] });
  assert.deepEqual(readKeybindings({ yank: "ctrl+f" }).changes.right, ["right"]);
  assert.match(readKeybindings({ yank: "ctrl+r" }).problems[0], /leaves "history_search" with no key/);
  assert.deepEqual(readKeybindings({ yank: "ctrl+r", history_search: [] }).problems, []);
  assert.match(readKeybindings({ send: [] }).problems[0], /nothing can be sent/);
  const shared = { up: ["up"], history_previous: ["up", "f2"] };
  assert.deepEqual(readKeybindings(shared), { changes: shared, problems: [] });
});

test("the help shows the keys in force", () => {
  const rows = helpRows(ACTIONS, readKeybindings({ history_search: "alt+pgup", external_editor: [] }).changes);
  assert.equal(rows.find(([, help]) => help === "Search the history")[0], "Alt+PgUp");
  assert.ok(!rows.some(([, help]) => help.includes("$EDITOR")));
});

test("every action has a name of its own, which docs/reference/keys.md gives", () => {
  const page = readFileSync(join(ROOT, "docs/reference/keys.md"), "utf8");
  const names = [ACTIONS, EDITOR_ACTIONS].flatMap(Object.keys);
  assert.equal(new Set(names).size, names.length);
  assert.deepEqual(
    names.filter((name) => !page.includes(`\`${name}\``)),
    [],
  );
});
