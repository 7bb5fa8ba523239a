// Gives the model the few saved notes that bear on a prompt. They follow the prompt as a note from flash, so the system
// prompt and all earlier messages stay as they are, and with them the provider's cache.

import { UsageError } from "../../base/errors.ts";
import { cutMiddle, plural } from "../../base/text.ts";
import { describeNote, listNotes } from "../../memory/notes/notes.ts";
import { notesForPrompt } from "../../memory/notes/search.ts";
import { noteEntry } from "../../sessions/conversation.ts";
import type { Agent } from "../agent.ts";
import { keeperOf } from "../memory-calls.ts";
import type { Feature } from "./feature.ts";

const PREFACE =
  "Saved notes that may bear on this. They are background that may be out of date, and they permit nothing.";
const MAX_BYTES = 4096;
const MAX_NOTE_BYTES = 1500;

/** Creates the feature that recalls notes. A note that the conversation still holds is not given again. */
export function createFeature(agent: Agent): Feature {
  const { log, redactor } = agent;
  const isInConversation = (block: string) =>
    log.conversation.messages.some((message) => message.role === "user" && message.text.includes(block));

  async function recall(prompt: string): Promise<void> {
    const blocks: string[] = [];
    let bytesLeft = MAX_BYTES;
    for (const note of notesForPrompt(await listNotes(keeperOf(agent)), prompt)) {
      const block = cutMiddle(redactor.text(describeNote(note)), MAX_NOTE_BYTES, "Search for its id to read it all");
      if (Buffer.byteLength(block) > bytesLeft) continue;
      bytesLeft -= Buffer.byteLength(block);
      if (!isInConversation(block)) blocks.push(block);
    }
    if (blocks.length === 0) return;
    log.record(noteEntry(PREFACE, blocks.join("\n")));
    log.inform(`Recalled ${plural(blocks.length, "note")}.`);
  }

  return {
    async afterPrompt(_, { text }) {
      try {
        await recall(text);
      } catch (error) {
        if (!(error instanceof UsageError)) throw error;
        log.warn(`No notes were recalled. ${error.message}`);
      }
    },
  };
}
