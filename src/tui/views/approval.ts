// The panel of a question, such as an approval: exactly what would be done, why it asks, and the choices.

import { escapeInvisible, oneLine, plural } from "../../base/text.ts";
import type { Approval, Question } from "../../host/shared.ts";
import { type DiffLayout, diffView } from "../../render/diff-view.ts";
import { clipRow, type Row, rowWidth, type Span, type StyledLine, span, wrap } from "../../render/text.ts";
import { endOfPath, widthOf } from "../../render/width.ts";
import { line } from "./messages.ts";

const MAX_OPTION_CHARS = 1000;

/** Returns the cells for text inside a box of this width. */
const innerWidth = (width: number): number => Math.max(2, width - 4);

/** The words that caused the question are marked. */
function commandLines(text: string, spans: Approval["spans"]): StyledLine[] {
  const cuts = [...new Set([0, text.length, ...spans.flatMap(({ start, end }) => [start, end])])].sort((a, b) => a - b);
  const lines: Span[][] = [[span("$ ", "dim")]];
  for (const [i, from] of cuts.slice(0, -1).entries()) {
    const isCause = spans.some(({ start, end }) => start <= from && from < end);
    const pieces = text.slice(from, cuts[i + 1]).split("\n");
    for (const [n, piece] of pieces.entries()) {
      if (n > 0) lines.push([span("> ", "dim")]);
      lines
        .at(-1)
        ?.push(span(escapeInvisible(piece), isCause ? "warn" : undefined, { bold: true, underline: isCause }));
    }
  }
  return lines.map((parts) => ({ spans: parts, hangingIndent: [span("  ")], verbatim: true }));
}

/**
 * Returns the title of a question's panel. For a file change it has the path, and the lines added and removed. The path
 * loses its start if the title, with a space on each side, is wider than `width`.
 */
export function questionTitle(question: Question, width = Infinity): string {
  if (question.kind === "confirmation") return question.title;
  if (question.kind === "choice") return "A question for you";
  const { name, effect, diff } = question;
  if (effect.command || effect.external || !effect.subject) return name;
  const count = (sign: string) => diff?.split("\n").filter((row) => row[0] === sign).length;
  const titleWith = (subject: string) => `${name} ${subject}${diff ? ` +${count("+")} −${count("-")}` : ""}`;
  return titleWith(endOfPath(escapeInvisible(effect.subject), width - widthOf(` ${titleWith("")} `)));
}

/** Returns the body of a question's panel: for a call, exactly what it would do, and why it needs approval. */
export function questionLines(question: Question, layout: DiffLayout): StyledLine[] {
  if (question.kind === "confirmation") return [line(question.detail, "warn")];
  if (question.kind === "choice") {
    const options = question.options.map((option, i) => ({
      spans: [span(`${i + 1}  `, "accent"), span(oneLine(option, MAX_OPTION_CHARS))],
      hangingIndent: [span("   ")],
    }));
    return [...question.title.split("\n").map((text) => line(text)), ...options];
  }
  const { name, effect, diff, spans, reason } = question;
  const { command, external, subject } = effect;
  const why = line(reason, "warn");
  if (external) {
    const json = JSON.stringify(external.input, null, 2).split("\n");
    // JSON's own backslashes are not doubled.
    return [...json.map((text) => line(text.split("\\").map(escapeInvisible).join("\\"))), why];
  }
  if (!subject) return [why];
  // The title may have room for only the end of a path.
  const isInTitle = diff && questionTitle(question, layout.width) === questionTitle(question);
  const path = isInTitle ? [] : [line(`${name} ${escapeInvisible(subject)}`)];
  if (!command) return [...path, why, ...(diff ? diffView(diff, subject, layout) : [])];
  const how = [
    command.inBackground && "in the background",
    command.timeoutMs && `timeout ${command.timeoutMs / 1000}s`,
  ];
  const where = [`in ${escapeInvisible(command.cwd.real)}`, ...how].filter(Boolean).join(" · ");
  return [...commandLines(command.text, spans), line(where, "dim"), why];
}

/** Returns a confirmation's second way to say yes, as a list that is empty if it has none. */
export const alternativesOf = (question: Question) =>
  question.kind === "confirmation" && question.alternative ? [question.alternative] : [];

/** Returns the answers that a question offers, each with its key, and a short label for a narrow window. */
export function choicesFor(question: Question): { key: string; label: string; short: string }[] {
  if (question.kind === "choice") {
    const count = question.options.length;
    return [
      ...(count > 0 ? [{ key: count > 1 ? `1-${count}` : "1", label: "choose", short: "choose" }] : []),
      { key: "Enter", label: "write an answer", short: "write" },
      { key: "n", label: "no answer", short: "none" },
    ];
  }
  const { isRoutine = false, rules = [] } = question.kind === "approval" ? question : {};
  return [
    { key: "y", label: "yes", short: "yes" },
    ...alternativesOf(question).map(({ key, label }) => ({ key, label, short: label.replace(/.* /, "") })),
    { key: "n", label: "no", short: "no" },
    ...(isRoutine ? [{ key: "a", label: "all file changes", short: "all" }] : []),
    { key: "m", label: "no, with a message", short: "say" },
    ...(rules.length > 0 ? [{ key: "r", label: "add a rule", short: "rule" }] : []),
  ];
}

/** The keys of the answers that also allow later calls. */
const ALWAYS_KEYS = { rules: "p", read_only_commands: "v" } as const;

/** Returns the answers of a question that also allow later calls, each with its key and all that it would allow. */
export function alwaysChoices(question: Question) {
  if (question.kind !== "approval") return [];
  const labels = {
    rules: `always, in this project: ${question.rules.map(escapeInvisible).join(", ")}`,
    read_only_commands: "allow read-only commands, in every project",
  };
  return (question.always ?? []).map((always) => ({ key: ALWAYS_KEYS[always], label: labels[always], always }));
}

/** A question on the screen. `rows` is its wrapped body, and `top` how far that is scrolled. Until it is armed, keys do not answer it. */
export type QuestionPanel = { content: Question; rows: Row[]; top: number; isArmed: boolean };

const choiceSpans = (key: string, label: string, isArmed: boolean): Row => [
  span(key, isArmed ? "accent" : "dim", { bold: isArmed }),
  span(` ${label}`, isArmed ? undefined : "dim"),
];

const alwaysRows = (question: Question, width: number, isArmed = false): Row[] =>
  alwaysChoices(question).flatMap(({ key, label }) =>
    wrap({ spans: choiceSpans(key, label, isArmed), hangingIndent: [span("  ")] }, width),
  );

function choiceRow({ content, isArmed }: QuestionPanel, width: number): Row {
  const rowOf = (wording: "label" | "short") =>
    choicesFor(content).flatMap((choice, i) =>
      choiceSpans(`${i > 0 ? "  " : ""}${choice.key}`, choice[wording], isArmed),
    );
  const full = rowOf("label");
  return rowWidth(full) > width ? rowOf("short") : full;
}

/** Returns a question's body and then its lasting answers, wrapped to fit inside its box. */
export function bodyRows(question: Question, width: number, hasColor = true): Row[] {
  const inner = innerWidth(width);
  const body = questionLines(question, { width: inner, hasColor }).flatMap((each) => wrap(each, inner));
  return [...body, ...alwaysRows(question, inner)];
}

/** Draws a question in a box of at most `height` rows, with its choices on the last line. */
export function questionRows(panel: QuestionPanel, width: number, height: number): Row[] {
  const edge = (text: string) => span(text, "warn");
  const inner = innerWidth(width);
  const boxed = (row: Row): Row => {
    const content = clipRow(row, inner);
    return [edge("│ "), ...content, span(" ".repeat(inner - rowWidth(content))), edge(" │")];
  };
  const rule = (left: string, label: Row, right: string): Row => {
    const content = clipRow(label, inner);
    return [edge(left), ...content, edge("─".repeat(inner - rowWidth(content) + 1) + right)];
  };

  const room = Math.max(1, height - 3);
  // The lasting answers stay in view while the body scrolls, unless they would leave it no room.
  const always = alwaysRows(panel.content, inner, panel.isArmed);
  const pinned = always.length < room ? always : [];
  const body = panel.rows.slice(0, panel.rows.length - pinned.length);
  const top = Math.min(panel.top, Math.max(0, panel.rows.length - room));
  const hidden = panel.rows.length - room;
  const more = hidden > 0 ? [span(` ${plural(hidden - top, "more line")} · ↑↓ scroll `, "warn", { bold: true })] : [];
  return [
    rule("╭─", [span(` ${questionTitle(panel.content, inner)} `, undefined, { bold: true })], "╮"),
    ...[...body.slice(top, top + room - pinned.length), ...pinned].map(boxed),
    boxed(choiceRow(panel, inner)),
    rule("╰─", more, "╯"),
  ];
}
