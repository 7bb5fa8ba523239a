// Small functions on the parts of a reply, and on token usage.

import { isObject, type JsonObject, numberOf, objectOf, parseJson } from "../base/json.ts";
import type { Image, Part, ToolCall, Usage } from "./types.ts";

/** Joins the text parts of a reply, with a blank line between them. Reasoning and calls are left out. */
export const textOf = (parts: readonly Part[]): string =>
  parts.flatMap((part) => (part.type === "text" && part.text ? [part.text] : [])).join("\n\n");

/** Returns the tool calls among the parts of a reply. */
export const callsOf = (parts: readonly Part[]): ToolCall[] => parts.filter((part) => part.type === "call");

/** Parses a call's arguments. Blank arguments give an empty object, and anything but a JSON object gives undefined. */
export function argumentsOf(call: ToolCall): JsonObject | undefined {
  const parsed = call.arguments.trim() ? parseJson(call.arguments) : {};
  return isObject(parsed) ? parsed : undefined;
}

/** Returns an image as a `data:` URL. */
export const dataUrl = (image: Image): string => `data:${image.mediaType};base64,${image.data}`;

/** Reads a limit from a list of models. Anything but a whole number above zero means that it is not known. */
export const tokenLimitOf = (value: unknown): number | undefined =>
  typeof value === "number" && Number.isSafeInteger(value) && value > 0 ? value : undefined;

/** Returns a new usage with every count at zero. */
export const emptyUsage = (): Usage => ({ input: 0, output: 0, cacheRead: 0, cacheWrite: 0 });

/**
 * Adds the token counts of `usage` to `total`. The cost is not added, since it may first have to be worked out from
 * prices.
 */
export function addTokens(total: Usage, usage: Usage): void {
  for (const key of ["input", "output", "cacheRead", "cacheWrite"] as const) total[key] += usage[key];
}

/**
 * Reads the usage of a Chat Completions or Responses reply. Their input total includes cached tokens, and `Usage.input`
 * does not.
 */
export function inclusiveUsage(usage: JsonObject): Usage {
  const details = objectOf(usage.prompt_tokens_details ?? usage.input_tokens_details);
  const cacheRead = numberOf(details.cached_tokens) ?? numberOf(usage.prompt_cache_hit_tokens) ?? 0;
  const cacheWrite = numberOf(details.cache_write_tokens) ?? 0;
  const total = numberOf(usage.prompt_tokens ?? usage.input_tokens) ?? 0;
  const output = numberOf(usage.completion_tokens ?? usage.output_tokens) ?? 0;
  const result: Usage = { input: Math.max(0, total - cacheRead - cacheWrite), output, cacheRead, cacheWrite };
  const cost = numberOf(usage.cost);
  if (cost !== undefined) result.cost = cost;
  return result;
}
