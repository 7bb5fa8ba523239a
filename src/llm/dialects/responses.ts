// OpenAI's Responses dialect, and the reader for its replies. responses-request.ts builds its requests.

import { type Json, type JsonObject, objectOf, objectsOf, stringOf } from "../../base/json.ts";
import { MAX_PARTS, serverError, tooManyPartsError } from "../errors.ts";
import { inclusiveUsage } from "../parts.ts";
import type { Delta, Dialect, Part, Reply, ReplyReader } from "../types.ts";
import { readFinishReason } from "./finish-reasons.ts";
import { responsesBody } from "./responses-request.ts";
import { hostAwareHeaders, inputTokenCounting } from "./shared.ts";

/** One item of a response's output (a message, a call or reasoning), while it is being streamed. */
type OutputItem = {
  /** The item as the server last described it. */
  item: JsonObject;
  /** The server's `output_index` for it, if it gave one. */
  index: Json | undefined;
  /** Its deltas so far. They stand in for the item's content if the item never finishes. */
  streamed: string;
  done: boolean;
};

/** Joins the field `key` of each object in a list. */
const joinField = (list: Json | undefined, key: string, separator = ""): string =>
  objectsOf(list)
    .map((entry) => stringOf(entry[key]))
    .join(separator);

function partOf({ item, streamed, done }: OutputItem): Part {
  if (item.type === "message") {
    const { content, ...native } = item;
    return { type: "text", text: joinField(content, "text") || streamed, native: done ? native : undefined };
  }
  if (item.type === "function_call") {
    const { call_id: id, name, arguments: args, ...native } = item;
    const call = {
      type: "call",
      id: stringOf(id),
      name: stringOf(name),
      arguments: stringOf(args) || streamed,
    } as const;
    return done && item.status !== "incomplete" ? { ...call, native } : { ...call, cutOff: true };
  }
  const text = joinField(item.summary, "text", "\n\n") || joinField(item.content, "text") || streamed;
  return { type: "reasoning", text, native: done ? item : undefined };
}

function reader(emit: (delta: Delta) => void): ReplyReader {
  const outputs: OutputItem[] = [];
  let refusal = "";
  let finalResponse: JsonObject | undefined;

  /** Finds an item by its position, its id or its call id, and adds it if it is new. llama.cpp omits the position. */
  function findOrAddOutput(index: Json | undefined, item: JsonObject): OutputItem {
    const same = (output: OutputItem, key: string) => item[key] !== undefined && output.item[key] === item[key];
    const known =
      index === undefined
        ? outputs.findLast((output) => same(output, "id") || same(output, "call_id"))
        : outputs.findLast((output) => output.index === index);
    return known ?? addOutput(index, item);
  }

  /** Starts an item. Some servers give it the position of an earlier one, which must not be lost. */
  function startOutput(index: Json | undefined, item: JsonObject): void {
    const known = findOrAddOutput(index, item);
    const isOtherCall = known.item.call_id !== undefined && known.item.call_id !== item.call_id;
    if (known.item.type !== item.type || isOtherCall || (known.done && known.item.id !== item.id))
      addOutput(index, item);
  }

  function addOutput(index: Json | undefined, item: JsonObject): OutputItem {
    const output = { item, index, streamed: "", done: false };
    outputs.push(output);
    if (outputs.length > MAX_PARTS) throw tooManyPartsError();
    return output;
  }

  /** Adds a delta to the item that it names, or else to the latest unfinished item of this type. Returns that item. */
  function appendDelta(data: JsonObject, type: string): OutputItem {
    const id = data.item_id;
    const latest = outputs.findLast((output) => output.item.type === type && !output.done);
    const namesItsItem =
      data.output_index !== undefined || outputs.some((output) => id !== undefined && output.item.id === id);
    const output = namesItsItem || !latest ? findOrAddOutput(data.output_index, { type, id }) : latest;
    if (output.item.type === type) output.streamed += stringOf(data.delta);
    return output;
  }

  function readFinalResponse(response: JsonObject): void {
    if (response.error || response.status === "failed") throw serverError({ error: response.error ?? "it failed" });
    finalResponse = response;
    const finalItems = objectsOf(response.output);
    const matchesByPosition = finalItems.length === outputs.length;
    for (const [position, item] of finalItems.entries()) {
      const output = (matchesByPosition ? outputs[position] : undefined) ?? findOrAddOutput(undefined, item);
      if (!output.done) {
        output.item = item;
        output.done = item.status !== "in_progress";
      }
      // Azure may hold the encrypted reasoning back until the end.
      if (item.encrypted_content) output.item.encrypted_content ||= item.encrypted_content;
    }
  }

  return {
    readEvent(data) {
      const text = stringOf(data.delta);
      if (data.type === "error" || data.error) throw serverError(data);
      switch (data.type) {
        case "response.output_item.added":
          startOutput(data.output_index, objectOf(data.item));
          break;
        case "response.output_item.done": {
          const output = findOrAddOutput(data.output_index, objectOf(data.item));
          output.item = objectOf(data.item);
          output.done = true;
          break;
        }
        case "response.output_text.delta":
          appendDelta(data, "message");
          emit({ type: "text", text });
          break;
        case "response.reasoning_summary_text.delta":
        case "response.reasoning_text.delta":
          appendDelta(data, "reasoning");
          emit({ type: "reasoning", text });
          break;
        case "response.function_call_arguments.delta": {
          const output = appendDelta(data, "function_call");
          const index = outputs.filter(({ item }) => item.type === "function_call").indexOf(output);
          if (index >= 0) emit({ type: "arguments", index, name: stringOf(output.item.name), text });
          break;
        }
        case "response.refusal.delta":
          refusal += text;
          break;
        case "response.completed":
        case "response.incomplete":
        case "response.failed":
          readFinalResponse({ ...objectOf(data.response), status: data.type.slice("response.".length) });
          return true;
      }
      return false;
    },
    isComplete: () => finalResponse !== undefined,
    readBody(response) {
      if (response.error || response.output) readFinalResponse(response);
    },
    finish(): Reply | undefined {
      if (!finalResponse) return undefined;
      const reply = { parts: outputs.map(partOf), usage: inclusiveUsage(objectOf(finalResponse.usage)) };
      refusal ||= outputs.map(({ item }) => joinField(item.content, "refusal")).join("");
      const { reason } = objectOf(finalResponse.incomplete_details);
      if (refusal) return { ...reply, stop: "refusal", refusal };
      const isIncomplete = finalResponse.status === "incomplete";
      const why = isIncomplete ? stringOf(reason) || "max_output_tokens" : stringOf(finalResponse.status);
      return { ...reply, ...readFinishReason(why, reply.parts) };
    },
  };
}

const COUNTED_FIELDS = ["model", "instructions", "tools", "tool_choice", "input", "reasoning"];

/** OpenAI's Responses API. */
export const responses: Dialect = {
  route: () => "/responses",
  ...hostAwareHeaders("responses", { authStyle: "bearer" }),
  body: responsesBody,
  reader,
  reservedTokens: (_target, _effort, outputTokens) => outputTokens,
  tokenCounting: inputTokenCounting("/responses/input_tokens", COUNTED_FIELDS),
};
