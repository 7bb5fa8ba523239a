// Anthropic's Messages dialect, and the reader for its replies. messages-request.ts builds its requests.

import { type JsonObject, numberOf, objectOf, objectsOf, parseJson, stringOf } from "../../base/json.ts";
import { MAX_PARTS, serverError, tooManyPartsError } from "../errors.ts";
import { quirksOf } from "../hosts.ts";
import { emptyUsage } from "../parts.ts";
import type { Delta, Dialect, ModelRequest, Part, Reply, ReplyReader, Target } from "../types.ts";
import { readFinishReason } from "./finish-reasons.ts";
import { asksForUpdates, messagesBody } from "./messages-request.ts";
import { thinkingRoom } from "./messages-thinking.ts";
import { hostAwareHeaders, inputTokenCounting } from "./shared.ts";

/** A content block that is being streamed. */
type Block = {
  /** The block as `content_block_start` gave it. */
  start: JsonObject;
  /** What has streamed into it: text, thinking or a call's arguments. */
  text: string;
  signature: string;
  /** Its position among the reply's tool calls, or -1 if it is not one. */
  callIndex: number;
};

function partOf({ start, text, signature }: Block, hasUpdates: boolean): Part {
  switch (start.type) {
    case "text":
      return { type: "text", text };
    case "tool_use": {
      const json = text || JSON.stringify(start.input ?? {});
      return { type: "call", id: stringOf(start.id), name: stringOf(start.name), arguments: json };
    }
    case "thinking":
      // Thinking that never got its signature is refused on replay.
      return {
        type: hasUpdates && text.trim() ? "text" : "reasoning",
        text,
        native: signature ? { type: "thinking", signature } : undefined,
      };
    default:
      // Redacted thinking and the server's own tools: only the provider can read these, so they go back as they came.
      return { type: "reasoning", text: "", native: text ? { ...start, input: parseJson(text) } : start };
  }
}

function reader(emit: (delta: Delta) => void, asked?: { request: ModelRequest; target: Target }): ReplyReader {
  // With progress updates, whatever text a thinking block has is meant for the user.
  const hasUpdates = asked !== undefined && asksForUpdates(asked.request, asked.target);
  const blocks: Block[] = [];
  /** The block that each index stands for now. Some servers give several the same one. */
  const latest = new Map<number, Block>();
  const usage = emptyUsage();
  let callCount = 0;
  let stopReason = "";
  let refusal = "";

  function append(block: Block, delta: JsonObject): void {
    const text = stringOf(delta.text ?? delta.thinking ?? delta.partial_json);
    block.text += text;
    block.signature += stringOf(delta.signature);
    const { type, name } = block.start;
    if (type === "tool_use") emit({ type: "arguments", index: block.callIndex, name: stringOf(name), text });
    else if (type === "text" && text) emit({ type: "text", text });
    else if (type === "thinking" && text) emit({ type: hasUpdates ? "text" : "reasoning", text });
  }

  function startBlock(index: number, start: JsonObject): void {
    const earlier = latest.get(index);
    // A start that is only sent twice must not become a second call.
    if (earlier && !earlier.text && JSON.stringify(earlier.start) === JSON.stringify(start)) return;
    const callIndex = start.type === "tool_use" ? callCount++ : -1;
    const block = { start, text: "", signature: "", callIndex };
    latest.set(index, block);
    if (blocks.push(block) > MAX_PARTS) throw tooManyPartsError();
    append(block, start);
  }

  /**
   * Reads the stop reason and the token counts. Counts are cumulative, so each one that is present replaces the last.
   */
  function readStopAndUsage({ stop_reason: reason, stop_details: details }: JsonObject, counts: JsonObject): void {
    usage.input = numberOf(counts.input_tokens) ?? usage.input;
    usage.output = numberOf(counts.output_tokens) ?? usage.output;
    usage.cacheRead = numberOf(counts.cache_read_input_tokens) ?? usage.cacheRead;
    usage.cacheWrite = numberOf(counts.cache_creation_input_tokens) ?? usage.cacheWrite;
    if (typeof counts.cost === "number") usage.cost = counts.cost;
    stopReason = stringOf(reason) || stopReason;
    const { category, explanation } = objectOf(details);
    refusal ||= [stringOf(category), stringOf(explanation)].filter(Boolean).join(": ");
  }

  return {
    readEvent(data) {
      if (data.type === "error" || data.error) throw serverError(data);
      const index = numberOf(data.index) ?? 0;
      const block = latest.get(index);
      if (data.type === "message_start") readStopAndUsage({}, objectOf(objectOf(data.message).usage));
      if (data.type === "content_block_start") startBlock(index, objectOf(data.content_block));
      if (data.type === "content_block_delta" && block) append(block, objectOf(data.delta));
      if (data.type === "message_delta") readStopAndUsage(objectOf(data.delta), objectOf(data.usage));
      if (data.type === "message_stop") stopReason ||= "end_turn";
      return data.type === "message_stop";
    },
    isComplete: () => stopReason !== "",
    readBody(message) {
      if (message.error) throw serverError(message);
      for (const [index, start] of objectsOf(message.content).entries()) startBlock(index, start);
      readStopAndUsage(message, objectOf(message.usage));
    },
    finish() {
      if (!stopReason) return undefined;
      const parts = blocks.map((block) => partOf(block, hasUpdates));
      const reply: Reply = { parts, usage, ...readFinishReason(stopReason, parts) };
      if (refusal) reply.refusal = refusal;
      return reply;
    },
  };
}

function requestHeaders(request: ModelRequest, target: Target): Record<string, string> {
  const { cacheKeyHeader } = quirksOf(target);
  return {
    ...(cacheKeyHeader && { [cacheKeyHeader]: request.cacheKey }),
    ...(asksForUpdates(request, target) && { "anthropic-beta": "thinking-display-updates-2026-08-18" }),
  };
}

const COUNTED_FIELDS = ["model", "system", "tools", "tool_choice", "messages", "thinking"];

/** Anthropic's Messages API. */
export const messages: Dialect = {
  route: () => "/messages",
  // A compatible server may know only the older version.
  ...hostAwareHeaders("anthropic", { authStyle: "x-api-key", headers: { "anthropic-version": "2023-06-01" } }),
  requestHeaders,
  body: messagesBody,
  reader,
  reservedTokens: (target, effort, outputTokens) => thinkingRoom(effort, outputTokens, target)?.total ?? outputTokens,
  tokenCounting: inputTokenCounting("/messages/count_tokens", COUNTED_FIELDS),
};
