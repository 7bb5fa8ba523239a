// What is shown around the draft: the picker of mentions, the mode of vi, and what sending an edited prompt will do.

import { type Row, span } from "../../render/text.ts";
import { endOfPath } from "../../render/width.ts";
import type { State } from "../state.ts";
import { aboutRows, hintRow, listRows } from "./menu.ts";

/** Returns at most `height` rows of the picker of mentions, or none if it has nothing to show. */
export function mentionRows({ mentions }: State, width: number, height: number): Row[] {
  if (!mentions || mentions.isDismissed) return [];
  const { items, chosen, isWhole, isPartial } = mentions;
  if (items.length === 0) return isPartial ? [hintRow("Looking for files…")] : [];
  const shown = items.map(({ name, detail }) => ({ label: endOfPath(name, width - 2), detail }));
  const keys = isWhole && chosen === undefined ? "Tab takes it · Enter sends" : "Tab or Enter takes it";
  return [...listRows(shown, chosen ?? 0, height - 1), hintRow(`↑↓ · ${keys} · Esc`)].slice(0, height);
}

/** Returns the start of the status row in vi mode: the mode, and the keys of an unfinished command. */
export function viModeSpans({ session, editor: { vi } }: State): Row {
  if (!session.settings.vi_mode) return [];
  const { mode = "insert", pending = "" } = vi ?? {};
  return [span(`  -- ${mode.toUpperCase()} --${pending && ` ${pending}`}`, mode === "insert" ? "dim" : "keyword")];
}

/** Returns at most `height` rows that say what sending will do, while the last prompt is being edited. */
export function editingRows({ editing }: State, width: number, height: number): Row[] {
  if (!editing) return [];
  const files = editing.hasChangedFiles
    ? "Files have changed since, and you will be asked whether to put them back."
    : "No file has changed since.";
  return aboutRows(["Sending replaces that prompt and what followed it. Esc cancels.", files], width, height);
}
