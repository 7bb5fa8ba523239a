// Events as single lines of plain text.

import type { Event } from "../agent/protocol.ts";
import { oneLine, spelledOut } from "../base/text.ts";
import type { Span } from "../policy/shell/syntax.ts";
import type { ResultEntry } from "../sessions/record.ts";

export function noticeOf(event: Event): string | undefined {
  if (event.type === "notice") return event.text;
  if (event.type !== "retry") return undefined;
  return `${event.reason} Retry ${event.attempt} of ${event.limit} in ${Math.round(event.delayMs / 100) / 10} s.`;
}

export function resultLine({ name, subject, outcome, text, changes = [], exitCode }: ResultEntry): string {
  const lines = (key: "added" | "removed") => changes.reduce((sum, change) => sum + change[key], 0);
  // A stopped command says why on its last line; any other failure on its first.
  const why = text.split("\n").at(exitCode === null ? -1 : 0) ?? "";
  const detail =
    outcome !== "ok"
      ? why
      : exitCode
        ? `exit code ${exitCode}`
        : changes.length > 0 && `+${lines("added")} −${lines("removed")}`;
  const call = `${outcome === "ok" && !exitCode ? "✓" : "✗"} ${oneLine(`${name} ${subject ?? ""}`, 120)}`;
  return detail ? `${call} · ${oneLine(detail, 300)}` : call;
}

/** The line on which the words begin, with carets under them. */
export function pointAt(text: string, { start, end }: Span): string {
  const from = Math.max(text.lastIndexOf("\n", start - 1) + 1, start - 40);
  const lineEnd = text.includes("\n", start) ? text.indexOf("\n", start) : text.length;
  const to = Math.min(end, lineEnd, start + 60);
  const [before, words] = [spelledOut(text.slice(Math.min(from, start), start)), spelledOut(text.slice(start, to))];
  const after = spelledOut(text.slice(to, Math.min(lineEnd, to + 20)));
  return `  ${before}${words}${after}\n  ${" ".repeat(before.length)}${"^".repeat(Math.max(1, words.length))}`;
}
