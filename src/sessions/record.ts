// A session is one list of entries that only ever grows. The transcript is that list, and what the model is sent is
// folded from it, so the two cannot disagree.

import type { Image, Message, Origin, Part, Stop, ToolSpec, Usage } from "../llm/types.ts";
import type { FileChange } from "../tools/tool.ts";

export const FORMAT_VERSION = 1;

export type TurnStop = "done" | "max_rounds" | "max_tokens" | "context" | "refusal" | "interrupted" | "error";

export type Header = { type: "session"; version: number; id: string; workspace: string };

/** `by` marks what flash itself tells the model, such as a change of mode. */
export type UserEntry = { type: "user"; text: string; images?: Image[]; by?: "flash" };

export type AssistantEntry = {
  type: "assistant";
  parts: Part[];
  origin: Origin;
  stop: Stop | "interrupted";
  usage: Usage;
};

export type ResultEntry = {
  type: "result";
  callId: string;
  name: string;
  outcome: "ok" | "failed" | "denied";
  text: string;
  /** The user made this call. The model gets its result as a note. */
  by?: "user";
  /** The file, pattern or command, for people. */
  subject?: string;
  /** The paths that the call meant to change, whether or not it did. */
  targets?: string[];
  changes?: FileChange[];
  /** Unified hunks, cut short if they are long. */
  diff?: string;
  /** Why a part of an otherwise successful call was denied. */
  withheld?: string;
  /** Present if a command was started. Null if it was stopped. */
  exitCode?: number | null;
  durationMs?: number;
};

export type Entry =
  | Header
  | { type: "setup"; system: string; tools: ToolSpec[] }
  | UserEntry
  | AssistantEntry
  | ResultEntry
  /** The provider no longer accepts the reasoning recorded so far. */
  | { type: "drop_reasoning" }
  | { type: "turn_end"; stop: TurnStop; error?: string };

export type Conversation = { system: string; tools: ToolSpec[]; messages: Message[] };

export const emptyConversation = (): Conversation => ({ system: "", tools: [], messages: [] });

export function applyEntry(conversation: Conversation, entry: Entry): void {
  const { messages } = conversation;
  switch (entry.type) {
    case "setup":
      Object.assign(conversation, { system: entry.system, tools: entry.tools });
      break;
    case "user":
      messages.push({ role: "user", text: entry.text, images: entry.images });
      break;
    case "assistant":
      messages.push({ role: "assistant", parts: entry.parts, origin: entry.origin });
      break;
    case "result":
      if (entry.by) break;
      messages.push({ role: "tool", callId: entry.callId, ok: entry.outcome === "ok", text: entry.text });
      break;
    case "drop_reasoning":
      // A message from nowhere is replayed without anything that only its own model could read.
      for (const message of messages) if (message.role === "assistant") message.origin = undefined;
      break;
  }
}
