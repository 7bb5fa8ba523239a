// Finds the tool calls in a session's transcript and in those of its child agents, and reads one back.

import { readdirSync } from "node:fs";
import { join } from "node:path";
import { ignoreErrors } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { createTimeSlicer } from "../base/time-slicer.ts";
import { parseEntry } from "./entry-shape.ts";
import { readLines } from "./lines.ts";
import { siblingPath } from "./paths.ts";
import { readEntryAt } from "./reader.ts";
import type { ResultEntry } from "./record.ts";

const LABEL_CHARS = 200;
const TIME_STAMP = /"at":"([^"]*)"\}$/;

/** A finished call without its output, and where its result is stored. */
export type CallSummary = Pick<ResultEntry, "callId" | "name" | "outcome" | "exitCode"> & {
  subject: string;
  /** The start of the task of the child agent that made it, if one did. */
  childTask?: string;
  file: string;
  offset: number;
  endedAt: string;
};

/** Lists a session's finished calls in the order that they ended, also those from before a compaction or a rewind. */
export async function listCalls(transcript: string): Promise<CallSummary[]> {
  const folder = siblingPath(transcript, ".children");
  const children = (ignoreErrors(() => readdirSync(folder)) ?? []).filter((name) => name.endsWith(".jsonl"));
  const slicer = createTimeSlicer();
  const calls: CallSummary[] = [];
  for (const file of [...children.map((name) => join(folder, name)), transcript]) {
    let childTask: string | undefined;
    for (const { text, start } of readLines(file)) {
      const entry = /^\{"type":"(user|result)"/.test(text) ? parseEntry(text) : undefined;
      if (entry?.type === "user" && entry.turn && file !== transcript) childTask = oneLine(entry.text, LABEL_CHARS);
      if (entry?.type === "result") {
        const { callId, name, outcome, exitCode } = entry;
        const subject = oneLine(entry.subject ?? "", LABEL_CHARS);
        const endedAt = TIME_STAMP.exec(text.slice(-50))?.[1] ?? "";
        calls.push({ callId, name, outcome, exitCode, subject, childTask, file, offset: start, endedAt });
      }
      if (slicer.isDue()) await slicer.yieldIfDue();
    }
  }
  return calls.sort((a, b) => Number(a.endedAt > b.endedAt) - Number(a.endedAt < b.endedAt));
}

/** Reads the result of a call that `listCalls` gave. Returns undefined if it is no longer there. */
export function readCall({ file, offset }: CallSummary): ResultEntry | undefined {
  const entry = readEntryAt(file, offset);
  return entry?.type === "result" ? entry : undefined;
}
