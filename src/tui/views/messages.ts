// The user's and the model's messages as lines, and durations and token counts as short text.

import { clip, plural } from "../../base/text.ts";
import type { UserEvent } from "../../host/events.ts";
import { type Role, type StyledLine, span } from "../../render/text.ts";

/** An empty line. */
export const BLANK: StyledLine = { spans: [] };

const MAX_ECHOED_LINES = 20;
const MAX_ECHOED_CHARS = 2000;

/** Returns a line of text in one style. */
export const line = (text: string, role?: Role): StyledLine => ({ spans: [span(text, role)] });

/** Returns the lines that echo the user's message. A long one is cut short. */
export function userLines({ text, images = [] }: UserEvent): StyledLine[] {
  const all = text.trim() ? text.split("\n") : [];
  const shown = all
    .slice(0, MAX_ECHOED_LINES)
    .map((row) => span(clip(row, MAX_ECHOED_CHARS), undefined, { bold: true }));
  const rest = all.length > shown.length ? [span(`… ${plural(all.length - shown.length, "more line")}`, "dim")] : [];
  const spans = [...shown, ...rest, ...images.map((image) => span(`[image ${image.name}]`, "dim"))];
  return spans.map((content, i) => ({
    spans: [span(i === 0 ? "❯ " : "  ", "keyword"), content],
    hangingIndent: [span("  ")],
  }));
}

/**
 * Styles the lines of a reply. Reasoning is dimmed. An answer starts with a marker, on a line of its own where it would
 * stand in code or push a table or list out of line.
 */
export function styleReply(
  lines: StyledLine[],
  { isFirst, isReasoning }: { isFirst: boolean; isReasoning: boolean },
): StyledLine[] {
  if (isReasoning)
    return lines.map((each) => ({ ...each, spans: each.spans.map((part) => ({ ...part, role: "dim" })) }));
  const [first, ...rest] = lines;
  if (!isFirst || !first) return lines;
  const marker = span("● ", "dim");
  const standsAlone =
    first.verbatim || first.hangingIndent?.length || first.spans.some(({ text }) => /[│┌╭─]/.test(text));
  return standsAlone ? [{ spans: [marker] }, ...lines] : [{ ...first, spans: [marker, ...first.spans] }, ...rest];
}

/** Formats milliseconds as "1.5s" or "2m 05s". */
export function duration(ms: number): string {
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)}s`;
  const seconds = Math.round(ms / 1000);
  return `${Math.floor(seconds / 60)}m ${String(seconds % 60).padStart(2, "0")}s`;
}

/** Formats a duration in whole seconds, for a clock that is running. */
export const wholeDuration = (ms: number): string => duration(ms).replace(/\.\d/, "");

/** Formats a count of tokens as "950", "12k" or "1.2M". */
export function tokens(count: number): string {
  if (count < 1000) return String(count);
  return count < 999_500 ? `${Math.round(count / 1000)}k` : `${Number((count / 1e6).toFixed(1))}M`;
}
