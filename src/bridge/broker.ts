// Has a page answer one session's model calls. Each goes out as an `llm_request` on the session's newest stream, and its
// answer comes back in a request of its own.

import { randomUUID } from "node:crypto";
import { isObject, type Json, type JsonObject, numberOf, objectOf, stringOf } from "../base/json.ts";
import { clip } from "../base/text.ts";
import type { Relay } from "../host/project.ts";
import { HttpError } from "./http.ts";

/** The code of the error that a stream and its calls end with, once a newer stream has taken over. */
export const SUPERSEDED = "superseded_by_new_stream";
const MAX_REMEMBERED = 100;

/** What a page says of one call. `toolCalls` may be as Chat Completions has them, or `{id, name, input}`. */
type BrokeredAnswer = { text?: string; toolCalls?: JsonObject[]; tokenUsage?: JsonObject; error?: Json };

/** The stream that the calls go out on. */
type Answerer = { send(line: object): void; onSuperseded(): void };

/** One session's broker. */
export type Broker = {
  relay: Relay;
  /** Ends the stream that the calls go out on. Answers to what it was sent are refused from now on. */
  supersede(): void;
  /** Makes a stream the one that the calls go out on, starting with those that wait. */
  attach(answerer: Answerer): void;
  /** Settles a call, and returns whether it was one that waited here. Throws an `HttpError` if it was superseded. */
  settle(requestId: string, answer: BrokeredAnswer): boolean;
};

type Call = { requestId: string; payload: JsonObject; result: PromiseWithResolvers<JsonObject> };

const USAGE_NAMES = {
  prompt_tokens: ["input", "inputTokens", "input_tokens", "prompt", "promptTokens", "prompt_tokens"],
  completion_tokens: ["output", "outputTokens", "output_tokens", "completion", "completionTokens", "completion_tokens"],
};

function toolCallOf(call: JsonObject): JsonObject {
  const { name, arguments: written, input } = isObject(call.function) ? call.function : call;
  if (!stringOf(name)) throw new HttpError(400, "bad_input", 'Each of "toolCalls" needs a "name".');
  const given = written ?? input ?? {};
  const json = typeof given === "string" ? given : JSON.stringify(given);
  return { id: stringOf(call.id) || `call_${randomUUID().slice(0, 8)}`, function: { name, arguments: json } };
}

/** Returns an answer as a response of Chat Completions. */
export function completionOf({ text = "", toolCalls = [], tokenUsage = {} }: BrokeredAnswer): JsonObject {
  const counts = Object.entries(USAGE_NAMES).map(([field, names]) => [
    field,
    names.map((name) => numberOf(tokenUsage[name])).find((count) => count !== undefined && count >= 0),
  ]);
  const message = { content: text, tool_calls: toolCalls.map((call, index) => ({ index, ...toolCallOf(call) })) };
  return { choices: [{ message }], usage: Object.fromEntries(counts) };
}

/** Creates a broker. A call waits, also while no stream is open, until the host gives up on it. */
export function createBroker(): Broker {
  const waiting = new Set<Call>();
  let superseded: string[] = [];
  let answerer: Answerer | undefined;
  const send = ({ requestId, payload }: Call) => answerer?.send({ type: "llm_request", requestId, payload });

  function answer(payload: JsonObject, signal: AbortSignal): Promise<JsonObject> {
    signal.throwIfAborted();
    const call = { requestId: randomUUID(), payload, result: Promise.withResolvers<JsonObject>() };
    const withdraw = () => {
      waiting.delete(call);
      call.result.reject(signal.reason);
    };
    waiting.add(call);
    signal.addEventListener("abort", withdraw);
    send(call);
    return call.result.promise.finally(() => signal.removeEventListener("abort", withdraw));
  }

  function supersede(): void {
    if (!answerer) return;
    answerer.onSuperseded();
    answerer = undefined;
    for (const call of waiting) {
      superseded = [...superseded, call.requestId].slice(-MAX_REMEMBERED);
      call.requestId = randomUUID();
    }
  }

  return {
    relay: { model: "brokered", answer },
    supersede,
    attach(newer) {
      supersede();
      answerer = newer;
      for (const call of waiting) send(call);
    },
    settle(requestId, given) {
      const call = [...waiting].find((each) => each.requestId === requestId);
      if (superseded.includes(requestId)) throw new HttpError(409, SUPERSEDED, "A newer stream has taken over.");
      if (!call) return false;
      const { error } = given;
      if (error) {
        const reason = stringOf(error) || stringOf(objectOf(error).message) || JSON.stringify(error);
        call.result.reject(new Error(`The page could not answer the model call: ${clip(reason, 2000)}`));
      } else call.result.resolve(completionOf(given));
      return waiting.delete(call);
    },
  };
}
