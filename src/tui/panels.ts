// Pickers, forms, pages and searches: opening the simple ones, and the keys while one is open.

import { lookup } from "../base/json.ts";
import type { StyledLine } from "../render/text.ts";
import type { Ui } from "./context.ts";
import { applyKey, type Editor, fullText, withText } from "./input/editor.ts";
import { searchHistory } from "./input/history.ts";
import type { Key } from "./input/keys.ts";
import { type Form, matchingItems, type Page, type Panel, type Picker, type State } from "./state.ts";
import { type Pair, pageRows, tableLines } from "./views/menu.ts";

const PAGE = 8;
const STEPS: Record<string, number> = {
  up: -1,
  down: 1,
  "ctrl+p": -1,
  "ctrl+n": 1,
  pageup: -PAGE,
  pagedown: PAGE,
  "shift+up": -PAGE,
  "shift+down": PAGE,
};

/** Returns how far a key moves through a list. `withLetters` adds j and k, for where nothing is being typed. */
export function stepOf({ name, text }: Key, withLetters = false): number | undefined {
  if (withLetters && name === "text") return text === "j" ? 1 : text === "k" ? -1 : undefined;
  return lookup(STEPS, name);
}

/** Returns the index that a step leads to in a list of `count` items. A single step goes round the ends. */
export const movedIndex = (index: number, step: number, count: number): number =>
  Math.abs(step) === 1 ? (index + step + count) % Math.max(1, count) : Math.max(0, Math.min(count - 1, index + step));

const afterKey = (editor: Editor, key: Key, { state, surface }: Ui): Editor =>
  applyKey(editor, key, surface.width() - 3, state.keyChanges) ?? editor;

function pressInPicker(ui: Ui, picker: Picker, key: Key): unknown {
  const items = matchingItems(picker);
  const step = stepOf(key, !picker.filter);
  if (step) picker.selected = movedIndex(picker.selected, step, items.length);
  else if (key.name === "ctrl+d") return items[picker.selected]?.remove?.();
  else if (key.name === "enter") {
    const text = picker.filter && fullText(picker.filter).trim();
    if (picker.progress && items.length === 0 && !text) return undefined;
    ui.state.panel = undefined;
    return items.length === 0 && text ? picker.custom?.(text) : items[picker.selected]?.choose();
  } else if (picker.filter) {
    picker.filter = afterKey(picker.filter, key, ui);
    picker.selected = 0;
  }
  return undefined;
}

async function acceptForm({ state }: Ui, form: Form, keyName: string): Promise<void> {
  await form.accept(fullText(form.editor), keyName);
  if (state.panel === form) state.panel = undefined;
}

/** Gives a key to a form. Enter sends its text, and closes it unless that fails. */
export function pressInForm(ui: Ui, form: Form, key: Key): Promise<void> | undefined {
  if (key.name === "enter" || key.name === "alt+enter") return acceptForm(ui, form, key.name);
  form.editor = afterKey(form.editor, key, ui);
  return undefined;
}

function pressInSearch(ui: Ui, search: Panel & { type: "search" }, key: Key): void {
  const { state } = ui;
  const step = key.name === "ctrl+r" ? -1 : Math.sign(stepOf(key) ?? 0);
  if (key.name === "enter") {
    const found = search.index === undefined ? undefined : state.history[search.index];
    if (found !== undefined) state.editor = withText(state.editor, found);
    state.panel = undefined;
  } else if (step && search.index !== undefined) {
    search.index =
      searchHistory(state.history, search.query.text, search.index + step, step > 0 ? 1 : -1) ?? search.index;
  } else {
    search.query = afterKey(search.query, key, ui);
    search.index = searchHistory(state.history, search.query.text, state.history.length - 1, -1);
  }
}

/** In a series of pages, ← and → turn them, and so does scrolling past either end. */
function pressInPage(ui: Ui, page: Page, key: Key, height: number): unknown {
  const { state } = ui;
  const step = stepOf(key) ?? 0;
  const top = Math.max(0, Math.min(page.top + step, pageRows(page.lines, ui.surface.width()).length - height));
  const turn = lookup({ left: -1, right: 1 }, key.name) ?? (top === page.top ? Math.sign(step) : 0);
  if (turn && page.turn) return page.turn(turn);
  page.top = top;
  if (step) return undefined;
  // A page needs no dismissing: typing just goes on.
  state.panel = undefined;
  state.editor = afterKey(state.editor, key, ui);
  return undefined;
}

/** Closes the open panel without an answer. */
export function cancelPanel(state: State): void {
  const { panel } = state;
  state.panel = undefined;
  if (panel && "cancel" in panel) panel.cancel?.();
}

/** Gives a key to the open panel. Esc closes it. */
export function pressInPanel(ui: Ui, panel: Panel, key: Key, pageHeight: number): unknown {
  const { state } = ui;
  if (key.name === "escape" || key.name === "ctrl+c") cancelPanel(state);
  else if (panel.type === "picker") return pressInPicker(ui, panel, key);
  else if (panel.type === "form") return pressInForm(ui, panel, key);
  else if (panel.type === "search") pressInSearch(ui, panel, key);
  else return pressInPage(ui, panel, key, pageHeight);
  return undefined;
}

type PickerOptions<T extends string> = {
  title: string;
  choices: readonly T[];
  current?: T;
  help: Record<T, string>;
  choose(choice: T): unknown;
};

/** Opens a picker of fixed choices, with the current one selected. */
export function openPicker<T extends string>(
  state: State,
  { title, choices, current, help, choose }: PickerOptions<T>,
): void {
  const items = choices.map((choice) => ({ label: choice, detail: help[choice], choose: () => choose(choice) }));
  state.panel = { type: "picker", title, items, selected: current ? choices.indexOf(current) : 0 };
}

/** Opens a picker with two items: the one labelled `yes`, which calls `choose`, and Cancel. */
export function openConfirmation(
  state: State,
  title: string,
  about: string[],
  yes: string,
  choose: () => unknown,
): void {
  const items = [
    { label: yes, choose },
    { label: "Cancel", choose() {} },
  ];
  state.panel = { type: "picker", title, about, items, selected: 0 };
}

/** Opens a page of text that can be scrolled. */
export function showPage(state: State, title: string, lines: StyledLine[]): void {
  state.panel = { type: "page", title, lines, top: 0 };
}

/** Opens a page of names and values in two columns. */
export const showTable = (state: State, title: string, pairs: readonly Pair[]): void =>
  showPage(state, title, tableLines(pairs));
