// Hands work to a session's turn queue.

import type { Work } from "../agent/engine.ts";
import type { Image } from "../llm/types.ts";
import type { QueuedMessage } from "./events.ts";
import type { CommandContext } from "./session-parts.ts";

/**
 * Starts a turn for the work, or queues it with what the user typed for it. A one-shot run first starts its agent, so
 * that a failure to do that is the command's own error, and no turn is saved.
 */
export async function submitWork(
  work: Work,
  { text, images = [] }: { text: string; images?: Image[] },
  { limits, conversation, turns, signal }: CommandContext,
  delivery: QueuedMessage["delivery"] = "after_turn",
): Promise<undefined> {
  if (limits.isOneShot) await conversation().engine(signal, work);
  signal.throwIfAborted();
  turns.submit({ work, typed: { text, images, isShell: work.type === "shell" } }, delivery);
}
