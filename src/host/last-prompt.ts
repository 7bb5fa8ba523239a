// Gives a front end the latest prompt, so that the user can edit it and send it in the old one's place.

import { UsageError } from "../base/errors.ts";
import { readEntryAt, readRewindPoints } from "../sessions/reader.ts";
import { describePlan } from "../sessions/restore-text.ts";
import type { Data } from "./replies.ts";
import type { SessionParts } from "./session-parts.ts";

/** Returns the latest prompt, with what a rewind to before it would do to files. It changes nothing. */
export async function lastPrompt({ conversation, turns }: Pick<SessionParts, "conversation" | "turns">): Promise<Data> {
  turns.requireIdle();
  const { file, isSaved, undo } = conversation();
  const point = isSaved() ? (await readRewindPoints(file)).at(-1) : undefined;
  if (!point) throw new UsageError("There is no prompt to edit yet.");
  const entry = readEntryAt(file, point.offset);
  const plan = await (await undo()).planRewind(point.turns());
  return {
    type: "last_prompt",
    turn: point.turn,
    text: point.text,
    images: (entry?.type === "user" && entry.images) || [],
    fileChanges: plan ? describePlan(plan, false) : [],
  };
}
