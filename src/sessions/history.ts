// Reads a whole conversation back to show it, also the parts that compaction has taken from the model's view.

import { createTimeSlicer } from "../base/time-slicer.ts";
import { emptyConversation } from "./conversation.ts";
import { parseEntry } from "./entry-shape.ts";
import { readLines } from "./lines.ts";
import { linesInForceSteps, runSteps } from "./reader.ts";
import type { Entry } from "./record.ts";

const MAX_HISTORY_BYTES = 32 * 1024 * 1024;

/** The entries of a conversation. `isPartial` says that its start was left out. */
export type History = { recent: Entry[]; isPartial: boolean };

/**
 * Returns the entries that led to the conversation as it is now, up to the last 32 MiB. Turns that were rewound are left
 * out, and a checkpoint comes without its copy of the conversation.
 */
export async function readHistory(file: string, signal: AbortSignal): Promise<History> {
  const slicer = createTimeSlicer();
  const inForce = await runSteps(linesInForceSteps(file), signal);
  let bytes = 0;
  const lastLeftOut = inForce.findLastIndex(({ size }) => {
    bytes += size;
    return bytes > MAX_HISTORY_BYTES;
  });
  const wanted = new Set(inForce.slice(lastLeftOut + 1).map(({ start }) => start));
  const recent: Entry[] = [];
  for (const { text, start } of readLines(file, inForce[lastLeftOut + 1]?.start)) {
    const entry = wanted.has(start) && parseEntry(text);
    if (entry) recent.push(entry.type === "checkpoint" ? { ...entry, conversation: emptyConversation() } : entry);
    if (slicer.isDue()) await slicer.yieldIfDue();
  }
  return { recent, isPartial: lastLeftOut >= 0 };
}
