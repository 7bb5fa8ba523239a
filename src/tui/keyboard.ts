// Decides whose a key is: an approval's, a panel's, the palette's, the editor's, or a binding's, in that order.

import { choose } from "./answers.ts";
import type { App } from "./app.ts";
import { BINDINGS, type Controls } from "./bindings.ts";
import { edit, withText } from "./input/editor.ts";
import type { Key } from "./input/keys.ts";
import { inForm, inPanel, moved, stepOf } from "./panels.ts";
import { paletteItems, type Question } from "./state.ts";
import { submit } from "./submit.ts";
import { sizeNow } from "./terminal.ts";
import { editorWidth } from "./views/frame.ts";

/** A question hears nothing until the keyboard has been still for this long. */
const PAUSE_MS = 500;
const TYPING_MS = 1500;
/** The composer, its rules, the status row and the panel's own frame. */
const AROUND_QUESTION = 8;
const AROUND_PAGE = 6;

export function createKeyboard(app: App, controls: Controls): { press(key: Key): unknown; onQuestion(): void } {
  const { state } = app;
  let [typedAt, answeredAt] = [-Infinity, -Infinity];
  let arming: NodeJS.Timeout | undefined;

  function disarm(question: Question): void {
    question.isArmed = false;
    clearTimeout(arming);
    arming = setTimeout(() => app.attempt(() => Object.assign(question, { isArmed: true })), PAUSE_MS);
  }

  function typeInDraft(key: Key): boolean {
    const editor = edit(state.editor, key, editorWidth(sizeNow().columns));
    if (!editor) return false;
    if (editor.text !== state.editor.text) Object.assign(state, { paletteIndex: 0, recalled: undefined });
    state.editor = editor;
    typedAt = performance.now();
    return true;
  }

  function inQuestion(question: Question, key: Key): unknown {
    const step = stepOf(key);
    if (question.form && key.name === "escape") return Object.assign(question, { form: undefined });
    if (key.name === "escape" || key.name === "ctrl+c") return app.send({ type: "interrupt" });
    if (question.form) return inForm(app, question.form, key);
    if (step)
      return Object.assign(question, {
        top: Math.max(0, Math.min(question.top + step, question.rows.length - sizeNow().rows + AROUND_QUESTION)),
      });

    const letter = key.name === "enter" ? "n" : key.name === "text" ? (key.text ?? "").toLowerCase() : "";
    if (question.isArmed && choose(app, question, letter)) {
      answeredAt = performance.now();
      return undefined;
    }
    // Someone in mid-sentence goes on writing their draft. Any other early key is dropped.
    const isTyping = question.isArmed || performance.now() - typedAt < TYPING_MS;
    if (isTyping && !state.panel) typeInDraft(key);
    if (isTyping) disarm(question);
    return undefined;
  }

  /** Returns false if the key is not the palette's. */
  function inPalette(key: Key): unknown {
    const items = paletteItems(state);
    const label = items[state.paletteIndex]?.label;
    const step = stepOf(key);
    if (label === undefined) return false;
    if (step) return Object.assign(state, { paletteIndex: moved(state.paletteIndex, step, items.length) });
    if (key.name === "escape") return Object.assign(state, { paletteIndex: -1 });
    if (key.name === "tab") return Object.assign(state, { editor: withText(state.editor, `${label} `) });
    return key.name === "enter" && (submit(app, label) ?? true);
  }

  return {
    onQuestion: () => state.question && disarm(state.question),
    press(key) {
      state.notice = undefined;
      if (key.name === "ctrl+z") return controls.suspend();
      if (state.question) return inQuestion(state.question, key);
      // Out of habit, "y" is often followed by Enter, which must not send the draft.
      if (key.name === "enter" && performance.now() - answeredAt < PAUSE_MS && typedAt < answeredAt) return undefined;
      if (state.panel) {
        typedAt = performance.now();
        return inPanel(app, state.panel, key, sizeNow().rows - AROUND_PAGE);
      }
      return (
        inPalette(key) ||
        typeInDraft(key) ||
        BINDINGS.find(({ keys }) => keys.includes(key.name))?.run(app, controls, key.name)
      );
    },
  };
}
