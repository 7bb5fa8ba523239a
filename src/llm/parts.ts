import { isObject, type JsonObject, numberOf, objectOf, parseJson } from "../base/json.ts";
import type { Call, Image, Part, Usage } from "./types.ts";

export const textOf = (parts: readonly Part[]): string =>
  parts.flatMap((part) => (part.type === "text" && part.text ? part.text : [])).join("\n\n");

export const callsOf = (parts: readonly Part[]): Call[] => parts.filter((part) => part.type === "call");

/** Undefined unless they are a JSON object. A call with no arguments at all has an empty one. */
export function argumentsOf(call: Call): JsonObject | undefined {
  const parsed = call.arguments.trim() ? parseJson(call.arguments) : {};
  return isObject(parsed) ? parsed : undefined;
}

export const dataUrl = (image: Image): string => `data:${image.mediaType};base64,${image.data}`;

export const noUsage = (): Usage => ({ input: 0, output: 0, cacheRead: 0, cacheWrite: 0 });

/** Tokens only: a cost may first have to be worked out from prices. */
export function addTokens(total: Usage, usage: Usage): void {
  for (const key of ["input", "output", "cacheRead", "cacheWrite"] as const) total[key] += usage[key];
}

/** Usage in either of OpenAI's shapes, where the input total includes the cached tokens. */
export function inclusiveUsage(usage: JsonObject): Usage {
  const details = objectOf(usage.prompt_tokens_details ?? usage.input_tokens_details);
  const cacheRead = numberOf(details.cached_tokens) ?? numberOf(usage.prompt_cache_hit_tokens) ?? 0;
  const cacheWrite = numberOf(details.cache_write_tokens) ?? 0;
  const total = numberOf(usage.prompt_tokens ?? usage.input_tokens) ?? 0;
  const output = numberOf(usage.completion_tokens ?? usage.output_tokens) ?? 0;
  const cost = numberOf(usage.cost);
  const input = Math.max(0, total - cacheRead - cacheWrite);
  return { input, output, cacheRead, cacheWrite, ...(cost !== undefined && { cost }) };
}
