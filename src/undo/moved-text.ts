// Follows text from a file that has lost it to the files that gained it. When the model cuts a function from one file and
// types it into another, or a script does, no call names both files, so only their text shows the link.

import { distinctiveLines } from "../base/text.ts";
import { createTimeSlicer } from "../base/time-slicer.ts";

/** A file's text before and after some change. It is undefined where the file is binary, large or has no copy. */
export type TextChange = () => { before?: string; after?: string };

/** A file that has lost content, and the path to name as the reason for keeping another. */
export type Donor = { origin: string; read: TextChange };

/** A content that a step made. `isOpenEnded` means that any program may have written it. */
export type Recipient = { content: string; isOpenEnded: boolean; read: TextChange };

const wordsIn = (text: string) => new Set(text.match(/[\p{L}\p{N}]+/gu));

/**
 * Returns each recipient's content that may hold what a donor has lost, with that donor's origin. What the model typed has
 * to have gained a whole line. A program can reshape or pack text, so one word is enough, and so is not being text.
 */
export async function findMovedText(donors: readonly Donor[], recipients: readonly Recipient[]) {
  const slicer = createTimeSlicer();
  const lostLines = new Map<string, string>();
  const lostWords = new Map<string, string>();
  let anyOrigin: string | undefined;
  for (const { origin, read } of donors) {
    await slicer.yieldIfDue();
    const { before, after = "" } = read();
    const words = wordsIn(before ?? "").difference(wordsIn(after));
    for (const word of words) lostWords.set(word, origin);
    for (const line of distinctiveLines(before ?? "").difference(distinctiveLines(after))) lostLines.set(line, origin);
    if (before === undefined || words.size > 0) anyOrigin ??= origin;
  }

  const found = new Map<string, string>();
  for (const { content, isOpenEnded, read } of anyOrigin || lostLines.size > 0 ? recipients : []) {
    await slicer.yieldIfDue();
    const { before = "", after } = read();
    function originOfGain(split: (text: string) => Set<string>, lost: Map<string, string>): string | undefined {
      const [gained = ""] = split(after ?? "")
        .intersection(lost)
        .difference(split(before));
      return lost.get(gained);
    }
    const originByProgram = () => (after === undefined ? anyOrigin : originOfGain(wordsIn, lostWords));
    const origin = originOfGain(distinctiveLines, lostLines) ?? (isOpenEnded ? originByProgram() : undefined);
    if (origin) found.set(content, origin);
  }
  return found;
}
