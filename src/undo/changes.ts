// Describes recorded edits for a reader: which files, how many lines, and the diffs.

import { countChanges, formatDiff } from "../base/diff.ts";
import { decode, decodeText, showText } from "../base/encoding.ts";
import { createTimeSlicer } from "../base/time-slicer.ts";
import { displayPath, type Workspace } from "../system/workspace.ts";
import { chooseEncoding } from "../tools/file-encoding.ts";
import type { FileChange } from "../tools/tool.ts";
import { countLargeChanges } from "./large-counts.ts";
import type { Edit, PathState } from "./state.ts";
import type { Store } from "./store.ts";

/** A changed file with its unified diff. The diff is empty if the file is binary, large or was not kept. */
export type FileDiff = FileChange & { diff: string };

/** Returns the encoding that the model has named for a file, given its real path. */
export type EncodingLookup = (real: string) => string | undefined;

/** A longer text gets its lines counted, but no diff. */
const MAX_DIFFED_CHARS = 1024 * 1024;
const MAX_DIFF_LENGTH = 100_000;
const MAX_TOTAL_LENGTH = 2_000_000;
const CONTEXT_LINES = 3;

const hasNoContent = ({ kind }: PathState): boolean => kind === "absent" || kind === "folder";

/** Returns the text to compare for a state, or undefined for what is binary or not kept. */
function textOf(state: PathState, store: Store, label: string | undefined): string | undefined {
  if (hasNoContent(state)) return "";
  if (state.kind === "link") return state.target;
  const bytes = state.kind === "file" ? store.get(state.hash) : undefined;
  if (!bytes) return undefined;
  // One side of a change may be from before the file was converted.
  const choice = label ? chooseEncoding(bytes, label, undefined) : undefined;
  return choice?.named ? showText(decode(bytes, choice.encoding), choice.encoding) : decodeText(bytes);
}

/** Cuts text to at most `length` characters, at the end of a line. */
const wholeLines = (text: string, length: number): string =>
  text.length <= length ? text : text.slice(0, Math.max(0, text.lastIndexOf("\n", length)));

/**
 * Returns a diff and counts of lines for each edit of a file or link. `maxLength` bounds all the diffs together. The
 * counts are exact even where a diff is cut.
 */
export async function describeEdits(
  edits: readonly Edit[],
  workspace: Workspace,
  store: Store,
  { maxLength = MAX_TOTAL_LENGTH, encodingOf }: { maxLength?: number; encodingOf?: EncodingLookup },
): Promise<FileDiff[]> {
  const slicer = createTimeSlicer();
  const diffs = [];
  let lengthLeft = maxLength;
  for (const { path, before, after } of edits) {
    if (hasNoContent(before) && hasNoContent(after)) continue;
    await slicer.yieldIfDue();
    const label = encodingOf?.(path);
    const oldText = textOf(before, store, label);
    const newText = textOf(after, store, label);
    if (oldText === undefined || newText === undefined) {
      diffs.push({ path: displayPath(workspace, path), added: 0, removed: 0, diff: "" });
      continue;
    }
    const isLarge = Math.max(oldText.length, newText.length) > MAX_DIFFED_CHARS;
    const counts = (isLarge ? countLargeChanges : countChanges)(oldText, newText);
    const diff = lengthLeft > 0 && !isLarge ? formatDiff(oldText, newText, CONTEXT_LINES) : "";
    const shown = wholeLines(diff, Math.min(lengthLeft, MAX_DIFF_LENGTH));
    diffs.push({ path: displayPath(workspace, path), ...counts, diff: shown });
    lengthLeft -= Math.min(diff.length, MAX_DIFF_LENGTH);
  }
  return diffs;
}
