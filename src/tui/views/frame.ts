// Lays out the live area: what is in motion, then any approval, the composer, and a menu or the status row.

import { oneLine, plural } from "../../base/text.ts";
import { isShellCommand } from "../../host/syntax.ts";
import { clipRow, type Row, rowWidth, span, wrap } from "../../render/text.ts";
import { keyFor } from "../bindings.ts";
import { pendingLines } from "../chat.ts";
import { type Editor, emptyEditor, withText } from "../input/editor.ts";
import { editorView } from "../input/editor-view.ts";
import { matchingItems, paletteItems, type State, showsLastBatch } from "../state.ts";
import type { Frame } from "../terminal/screen.ts";
import { type Size, usableWidth } from "../terminal/terminal.ts";
import { questionRows } from "./approval.ts";
import { expandedRows, liveRows } from "./cards.ts";
import { jobRows, todoRows } from "./dock.ts";
import { editingRows, mentionRows, viModeSpans } from "./draft-notes.ts";
import { aboutRows, hintRow, listRows, pageRows } from "./menu.ts";
import { wholeDuration } from "./messages.ts";
import { ruleRow, statusRow } from "./status.ts";

type Moment = Size & { now: number; animates: boolean };

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
/** How long each frame of the spinner is shown. */
export const SPIN_MS = 100;
const SWEEP_MS = 2000;
const MIN_HEIGHT_FOR_BOTH = 8;

/** Returns the cells for the text of the composer: less the prompt, the caret and the last column. */
export const editorWidth = (columns: number): number => Math.max(2, columns - 4);

/** An approval takes over from any menu, which comes back afterwards. */
const activePanel = ({ question, panel }: State) => (question ? question.form : panel);

function expandedHints(state: State): Row {
  const hints = { earlier_call: "earlier calls", scroll_down: "all of it", show_output: "closes" };
  const withKeys = Object.entries(hints).filter(([action]) => keyFor(state, action));
  return hintRow(withKeys.map(([action, hint]) => `${keyFor(state, action)} ${hint}`).join(" · "));
}

function activity(state: State, width: number, height: number, { now, animates }: Moment): Row[] {
  const { chat, busySince, isExpanded, question } = state;
  const spinner = animates ? (SPINNER[Math.floor(now / SPIN_MS) % SPINNER.length] ?? "") : "●";
  const backgroundKey = state.editor.text ? "" : keyFor(state, "background");
  const live = { width, now, spinner, tailRows: isExpanded ? height - 2 : 0, backgroundKey };
  const text = pendingLines(chat, width)
    .slice(-height)
    .flatMap((line) => wrap(line, width));
  const shown = question ? [] : chat.cards.slice(0, Math.max(1, Math.min(8, height - 2)));
  const cards = shown.flatMap((card) => liveRows(card, live));
  const rows = [...text, ...(cards.length > 0 && (chat.lastBlock !== "card" || text.length > 0) ? [[]] : []), ...cards];
  if (!question && chat.cards.length > shown.length)
    rows.push(hintRow(`… ${plural(chat.cards.length - shown.length, "more call")}`));

  if (showsLastBatch(state)) {
    const view = { page: state.expandedPage, hasColor: state.hasColor };
    rows.push([], ...expandedRows(chat.lastBatch, width, height - 4, view), expandedHints(state));
  }
  if (busySince !== undefined && !question && chat.cards.length === 0 && chat.stream?.kind !== "text") {
    const waitMs = (chat.waitsUntil ?? now) - now;
    const label =
      waitMs > 0
        ? `Retrying in ${Math.ceil(waitMs / 1000)}s`
        : `${chat.activity ?? "Thinking"} ${wholeDuration(now - busySince)}`;
    rows.push([], [span(spinner, "accent"), span(` ${label} · ${keyFor(state, "stop") || "Ctrl+C"} stops`, "dim")]);
  }
  if (state.commandProgress && !question)
    rows.push([], [span(spinner, "accent"), span(` ${state.commandProgress} · Ctrl+C stops`, "dim")]);
  return rows;
}

function waitingRows({ session }: State, most: number): Row[] {
  const all = session.queue.map(({ text, delivery }) => `${delivery === "steer" ? "↳" : "then"} ${oneLine(text, 300)}`);
  const shown = most > 0 ? all.slice(-most) : [];
  const earlier = all.length > shown.length && most > 1 ? [`… ${all.length - shown.length} earlier`] : [];
  return [...earlier, ...shown].map(hintRow);
}

/** Todos and jobs share at most a third of the room. */
function dockRows(state: State, width: number, room: number): Row[] {
  const waiting = waitingRows(state, Math.min(3, room));
  const spare = Math.floor((room - waiting.length) / 3);
  const current = state.session.jobs.filter(({ id }) => !state.pastJobs.includes(id));
  const jobs = jobRows(current, Math.min(5, spare), width);
  const todos = todoRows(state.session.todos, state.busySince !== undefined, Math.min(7, spare - jobs.length));
  return [...todos, ...jobs, ...waiting];
}

function status({ session, images, channels }: State, width: number): Row {
  const { mode, effort, profile, isPlanning, queue, usage, model } = session;
  const costs = usage.byModel.flatMap(({ cost }) => cost ?? []);
  return statusRow(
    {
      mode,
      effort,
      profile,
      isPlanning,
      channels,
      contextTokens: usage.contextTokens,
      waiting: [...(queue.length > 0 ? [`${queue.length} pending`] : []), ...images.map(({ name }) => name)],
      contextWindow: model.contextWindow,
      cost: costs.length > 0 ? costs.reduce((a, b) => a + b) : undefined,
    },
    width,
  );
}

function footer(state: State, width: number, height: number): Row[] {
  const panel = activePanel(state);
  const notice = state.notice
    ? wrap({ spans: [span("  "), state.notice], hangingIndent: [span("  ")] }, width).slice(0, Math.max(1, height - 1))
    : [];
  const room = Math.max(1, height - notice.length - 1);
  switch (panel?.type) {
    case "picker": {
      const items = matchingItems(panel);
      const keys = panel.keys ?? `${panel.filter ? "type to filter · " : ""}↑↓ · Enter · Esc`;
      const position = `${items.length > 0 ? panel.selected + 1 : 0}/${items.length}`;
      const about = aboutRows(panel.about ?? [], width, room - items.length);
      return [
        ...about,
        ...listRows(items, panel.selected, room - about.length),
        ...notice,
        hintRow(
          panel.progress && panel.items.length === 0 ? panel.progress : `${position} · ${panel.progress ?? keys}`,
        ),
      ];
    }
    case "page": {
      const rows = pageRows(panel.lines, width);
      const top = Math.min(panel.top, Math.max(0, rows.length - room));
      return [
        ...rows.slice(top, top + room),
        hintRow([rows.length > room && "↑↓ scroll", panel.keys, "Esc closes"].filter(Boolean).join(" · ")),
      ];
    }
    case "form":
      return [
        ...aboutRows(panel.about ?? [], width, room),
        ...notice,
        hintRow(panel.hint ?? "Enter accepts · Esc cancels"),
      ];
    case "search": {
      const found = panel.index === undefined ? undefined : state.history[panel.index];
      const match =
        found === undefined
          ? listRows([{ label: "No match" }], -1, 1)
          : listRows([{ label: oneLine(found, 500) }], 0, 1);
      return [...match, hintRow("Ctrl+R or ↑ older · ↓ newer · Enter takes it · Esc")];
    }
    default: {
      const palette = state.question ? [] : paletteItems(state);
      if (palette.length > 0) return listRows(palette, state.paletteIndex, height);
      const mentions = state.question ? [] : mentionRows(state, width, height - notice.length);
      if (mentions.length > 0) return [...notice, ...mentions];
      const viMode = viModeSpans(state);
      const statusLine = [...viMode, ...status(state, width - rowWidth(viMode))];
      return [...notice, ...editingRows(state, width, room), statusLine].slice(0, height);
    }
  }
}

/** What the input line shows. A masked form shows only whether anything has been typed. */
function shownEditor(state: State): Editor {
  const panel = activePanel(state);
  if (panel?.type === "form")
    return panel.isMasked ? withText(emptyEditor, panel.editor.text ? "••••••••" : "") : panel.editor;
  if (panel?.type === "search") return panel.query;
  return (panel?.type === "picker" && panel.filter) || state.editor;
}

/** Says what the draft is, if it is not a new prompt. */
function draftTitle({ editor, editing }: State): string | undefined {
  if (isShellCommand(editor.text)) return "shell command";
  return editing && "editing your last prompt";
}

/** Lays out the composer and everything that is fixed to it, in at most `height` rows. */
export function composerFrame(state: State, columns: number, height: number, sweep?: number): Frame {
  const width = columns - 1;
  const { question, session } = state;
  // In a very short window, what is being approved matters more than the draft.
  if (question && !question.form && height < MIN_HEIGHT_FOR_BOTH) {
    return fitted({ rows: questionRows(question, width, height), caret: { row: 0, column: 0 } }, width, height);
  }
  const editorHeight = question && !question.form ? 1 : Math.max(1, Math.floor(height / 2) - 1);
  const editor = editorView(shownEditor(state), editorWidth(columns), editorHeight);
  const input = editor.rows.map((row, i) => [span(i === 0 ? "❯ " : "  ", "keyword"), ...row]);
  const names = [session.model.provider, session.model.id];
  const boost = session.settings.boost ? { sweep } : undefined;
  const model = (boost ? "ϟ " : "") + names.filter(Boolean).join(" · ");
  const below = footer(state, width, question ? 2 : Math.max(1, height - input.length - 3));
  const room = height - input.length - below.length - 2;
  const above = question ? questionRows(question, width, room) : dockRows(state, width, room - 3);
  const rows = [
    ...above,
    ruleRow(width, activePanel(state)?.title ?? draftTitle(state) ?? model, boost),
    ...input,
    ruleRow(width, "", boost),
    ...below,
  ];
  const caret = { row: above.length + 1 + editor.caret.row, column: 2 + editor.caret.column };
  return fitted({ rows, caret }, width, height);
}

/** Whatever was laid out, the frame fits: the last rows go first, as far as the caret, and then the first. */
function fitted({ rows, caret }: Frame, width: number, height: number): Frame {
  const kept = rows.slice(0, Math.max(height, caret.row + 1));
  const lost = Math.max(0, kept.length - height);
  return {
    rows: kept.slice(lost).map((row) => clipRow(row, Math.max(1, width))),
    caret: { row: caret.row - lost, column: Math.min(caret.column, width) },
  };
}

/** Lays out all of the screen that is repainted: the reply and calls in progress, and below them the composer. */
export function liveFrame(state: State, moment: Moment): Frame {
  const width = usableWidth(moment);
  const height = Math.max(1, moment.rows - 1);
  const sweep = moment.animates && state.busySince !== undefined ? (moment.now % SWEEP_MS) / SWEEP_MS : undefined;
  const composer = composerFrame(state, width + 1, height, sweep);
  const room = height - composer.rows.length;
  const moving = room > 0 ? activity(state, width, room, moment) : [];
  const above = room > 0 ? [...moving, ...(room > 3 || moving.length === 0 ? [[]] : [])].slice(-room) : [];
  return {
    rows: [...above.map((row) => clipRow(row, width)), ...composer.rows],
    caret: { row: composer.caret.row + above.length, column: Math.min(composer.caret.column, moment.columns - 1) },
    flowing: above.length,
  };
}
