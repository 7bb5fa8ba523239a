// Turns a session's events into the updates that the client shows.

import { randomHex } from "../base/ids.ts";
import { noticeOf } from "../cli/progress.ts";
import type { AssistantEvent, ConversationEvent, Event, UserEvent } from "../host/events.ts";
import { summaryLines } from "../host/shared.ts";
import { type SessionClient, textBlock } from "./client.ts";
import type { ToolCalls } from "./tool-calls.ts";

/** The display of one session's conversation. */
type Updates = {
  /** Shows an event as it happens. */
  show(event: Event): void;
  /** Shows an event of a saved conversation. */
  replay(event: ConversationEvent): void;
};

const CHUNK_KINDS = { text: "agent_message_chunk", reasoning: "agent_thought_chunk" };

/** Creates the display of a session's conversation. */
export function createUpdates(client: SessionClient, toolCalls: ToolCalls): Updates {
  let messageId = randomHex(12);
  /** The kinds of part of the current reply that have been streamed. */
  const streamed = new Set<string>();

  function startNextMessage(): void {
    messageId = randomHex(12);
    streamed.clear();
  }

  function sendChunk({ type, text }: { type: keyof typeof CHUNK_KINDS; text: string }): void {
    if (text) client.update(CHUNK_KINDS[type], { messageId: `${messageId}-${type}`, content: textBlock(text) });
  }

  function showReply({ parts }: AssistantEvent): void {
    for (const part of parts) if (part.type !== "call" && !streamed.has(part.type)) sendChunk(part);
    startNextMessage();
  }

  function showUser({ text, images = [] }: UserEvent): void {
    const pictures = images.map(({ data, mediaType }) => ({ type: "image", data, mimeType: mediaType }));
    for (const content of [textBlock(text), ...pictures]) client.update("user_message_chunk", { messageId, content });
    startNextMessage();
  }

  function show(event: Event): void {
    const notice = noticeOf(event);
    if (notice) client.notice(event.type === "notice" ? event.level : "info", notice);
    if (event.type === "delta" && event.delta.type !== "arguments") {
      streamed.add(event.delta.type);
      sendChunk(event.delta);
    }
    // What was sent cannot be taken back, so the reply that is asked for again is a new message.
    else if (event.type === "retry") startNextMessage();
    else if (event.type === "assistant") showReply(event);
    else if (event.type === "restored") client.say(event.lines.join("  \n"));
    else if (event.type === "sign_in") client.say(`To sign in to ${event.server}, open ${event.url}`);
    else if (event.type === "turn_end" && event.report) {
      const lines = summaryLines(event.report);
      const severity = lines.some(({ isWarning }) => isWarning) ? "warning" : "info";
      if (lines.length > 0) client.notice(severity, lines.map(({ text }) => text).join("\n"));
    }
    toolCalls.show(event);
  }

  // The client shows the prompts that it sends, so only a replay needs the user's words.
  return { show, replay: (event) => (event.type === "user" ? showUser(event) : show(event)) };
}
