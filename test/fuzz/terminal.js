// The fuzz targets for the REPL's smaller parsers: vi commands, key bindings, diffs, and a terminal's colour.

import assert from "node:assert/strict";
import { diffsOfHunks, firstChangedLine } from "../../src/acp/diffs.ts";
import { formatDiff } from "../../src/base/diff.ts";
import { isObject, parseJson } from "../../src/base/json.ts";
import { diffView } from "../../src/render/diff-view.ts";
import { plainText, rowWidth, wrap } from "../../src/render/text.ts";
import { applyKey, emptyEditor, fullText, withText } from "../../src/tui/input/editor.ts";
import { editorView } from "../../src/tui/input/editor-view.ts";
import { pressInVi, settled } from "../../src/tui/input/vi/vi.ts";
import { readKeybindings } from "../../src/tui/key-config.ts";
import { themeInReply } from "../../src/tui/terminal/background.ts";
import { anyText, reshape, words } from "./inputs.js";

const VI_KEYS = [
  ...`hjkl0$^wbeWBEG;,%{}|_+-dcy<>xXsSDCYpPJ~u.iaIAoOvV23 \x1b\x12`,
  ...words('gg ge gU g~ fo T( r😀 iw aw aW i( a" ip ap dd вц'),
];
const DRAFT = 'one (e\u0301 "👩‍👧" [a])\n\n  漢字 two {\n\tx\n}';
const NAMED_KEYS = { "\x1b": "escape", "\x12": "ctrl+r" };

function pressAll(draft, keys) {
  const pasted = applyKey(withText(emptyEditor, draft, 3), { name: "paste", text: "line\n".repeat(20) }, 40);
  return [..."\x1b", ...keys.toWellFormed()].reduce((editor, text) => {
    const key = NAMED_KEYS[text] ? { name: NAMED_KEYS[text] } : { name: "text", text };
    return settled(pressInVi(editor, key, 40)?.editor ?? applyKey(editor, key, 40) ?? editor);
  }, pasted);
}

/** Keys in vi mode. What grows is the draft, since a person types the keys. */
export const vi = {
  pieces: VI_KEYS,
  sample: ({ some }) => some(VI_KEYS, 25).join(""),
  read: (draft) => pressAll(draft, 'web$yawyi"yi(yap{}%'),
  check(keys) {
    const editor = pressAll(DRAFT, keys);
    assert.ok(editor.caret >= 0 && editor.caret <= editor.text.length, "the caret is outside the draft");
    assert.ok(fullText(editor).isWellFormed(), "a character or a folded paste was cut in two");
    const { rows, caret } = editorView(editor, 20, 5);
    assert.ok(rows[caret.row] && rows.every((row) => rowWidth(row) <= 20));
  },
};

const BINDINGS = { send: ["Ctrl + S", "f5"], newline: "enter", yank: "alt+shift+y", edit_last: "esc esc", undo: [] };

function readBindings(text) {
  const written = parseJson(text);
  return isObject(written) ? readKeybindings(written) : undefined;
}

/** `keybindings` in the config. */
export const keybindings = {
  pieces: [" ", ...words('+ ctrl+ alt+ shift+ c z ы escape space [] "" null "__proto__": "stop":')],
  sample: (random) => JSON.stringify(random.below(2) ? BINDINGS : reshape(BINDINGS, random)),
  read: readBindings,
  check(text) {
    const keys = Object.values(readBindings(text)?.changes ?? {}).flat();
    assert.ok(keys.every((key) => key && !["text", "paste", "ctrl+c", "ctrl+z"].includes(key)));
  },
};

const CODE = ["if(a)", "1;", "2;", " ", "\t", "'", "/*", "*/", "語", "\n", "\n"];
/** Its lines end in LF alone, since a diff does not keep line endings. */
const anyCode = (random) => `${random.some([...CODE, anyText(random)], 30).join("")};\n`.replace(/\r+\n/g, "\n");
const drawn = (diff, hasColor) => diffView(diff, "a.js", { width: 30, hasColor }).flatMap((line) => wrap(line, 30));

/** A unified diff, as the REPL draws it and as an editor gets it. */
export const diffs = {
  pieces: [...CODE, "\n+", "\n-", "\n ", "\n*** a.py", "\n@@ -1,0 +9,1 @@\n"],
  sample: (random) => formatDiff(anyCode(random), anyCode(random), 2),
  read: (diff) => [drawn(diff, true), diffsOfHunks(diff, ["/a"]), firstChangedLine(diff)],
  check(diff, random) {
    for (const row of drawn(diff, random.below(2) === 0)) {
      assert.ok(rowWidth(row) <= 30);
      assert.doesNotMatch(plainText(row), /[^\P{Cc}\t]/u);
    }
  },
  roundTrip(random) {
    const [oldText, newText] = [anyCode(random), anyCode(random)];
    const wanted = oldText === newText ? [] : [{ type: "diff", path: "/a", oldText, newText }];
    assert.deepEqual(diffsOfHunks(formatDiff(oldText, newText, 1000), ["/a"]), wanted);
  },
};

const colorReply = (hex, end = "\x07") => `\x1b]11;rgb:${hex}/${hex}/${hex}${end}`;

/** A terminal's answer about its background. */
export const background = {
  pieces: ["\x1b]11;", "rgb:", "rgba:", "/", "f", "0", "\x07", "\x1b\\"],
  sample: ({ pick }) => colorReply(pick(["0", "1e", "ffff"])),
  read: themeInReply,
  check: (text) => assert.ok([undefined, "dark", "light"].includes(themeInReply(text))),
  roundTrip(random) {
    const level = random.below(16);
    const reply = colorReply(level.toString(16).repeat(1 + random.below(4)), random.pick(["\x07", "\x1b\\"]));
    assert.equal(themeInReply(anyText(random) + reply), level > 7 ? "light" : "dark");
  },
};
