// The work of read_files.

import { codeOf, reasonOf } from "../base/errors.ts";
import type { ResolvedPath } from "../system/workspace.ts";
import { missingFailure } from "./near-names.ts";
import { MAX_READ_BYTES, type ReadText } from "./read-request.ts";
import { fitsUncut, readText } from "./read-text.ts";
import { denial, type Failure, failure, type ToolContext, type ToolResult } from "./tool.ts";

const SECTION_BYTES = 80;
const MIN_ROOM_BYTES = 512;

async function readOne(path: ResolvedPath, budget: number, context: ToolContext): Promise<ReadText | Failure> {
  const refusal = context.refusal("read", path);
  if (refusal) return denial(refusal);
  if (budget <= 0) return failure("Not read: the files before it used up the room. Use read_file.");
  try {
    const missing = missingFailure(path, context);
    // The section's heading names the path already.
    if (missing) return failure(missing.text.slice(`${path.shown}: `.length));
    await context.editor?.load(path.real);
    return await readText(path, { max_bytes: budget }, context);
  } catch (error) {
    if (!codeOf(error)) throw error;
    return failure(reasonOf(error));
  }
}

/** Runs a call of read_files. */
export async function runReadFiles(paths: ResolvedPath[], context: ToolContext): Promise<ToolResult> {
  // What is said about each file takes room too, even if that is only that it was not read.
  const overhead = paths.reduce((bytes, { shown }) => bytes + Buffer.byteLength(shown) + SECTION_BYTES, 0);
  let room = Math.max(context.maxBytes / 2, context.maxBytes - overhead);
  let budget = MAX_READ_BYTES;
  const sections: string[] = [];
  const reads: ReadText[] = [];
  let withheld: string | undefined;
  for (const path of paths) {
    const result = await readOne(path, Math.floor(Math.min(budget, room)), {
      ...context,
      maxBytes: Math.max(room, MIN_ROOM_BYTES),
    });
    if (result.ok) {
      reads.push(result);
      budget -= Buffer.byteLength(result.text);
      room -= Buffer.byteLength(result.text);
    } else if (result.denied) withheld ??= result.text;
    sections.push(`==> ${path.shown} <==\n${result.ok ? "" : "Error: "}${result.text}`);
  }
  const text = sections.join("\n");
  const isUncut = fitsUncut(text, context);
  for (const read of reads) read.record(isUncut);
  if (reads.length > 0) return { ok: true, text, withheld };
  return withheld ? denial(text) : failure(text);
}
