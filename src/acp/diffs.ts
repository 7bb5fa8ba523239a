// A change to a file as the protocol shows it: the text before and the text after.

import { hunksOf } from "../base/diff.ts";

/** The `diff` content of a tool call. `oldText` is null for a new file. */
export type DiffContent = { type: "diff"; path: string; oldText: string | null; newText: string };

/** Returns a diff for each of the unified hunks of a change to one file. A saved session has no whole texts, only these. */
export function diffsOfHunks(hunks: string, paths: readonly string[]): DiffContent[] {
  const [path, another] = paths;
  if (!path || another) return [];
  const isNew = hunks.startsWith("@@ -1,0 ");
  return hunksOf(hunks).map((lines) => {
    const without = (kind: string) => lines.map(({ change, text }) => (change === kind ? "" : `${text}\n`)).join("");
    return { type: "diff", path, oldText: isNew ? null : without("added"), newText: without("removed") };
  });
}

/** Returns the number of the first line that unified hunks change. */
export const firstChangedLine = (hunks: string): number | undefined =>
  hunksOf(hunks)[0]?.find(({ change }) => change)?.number;
