// Gemini's own API, and the reader for its replies. gemini-request.ts builds its requests, and gemini-routes.ts finds
// their address.

import { isObject, type JsonObject, lookup, numberOf, objectOf, objectsOf, stringOf } from "../../base/json.ts";
import { clip, oneLine } from "../../base/text.ts";
import { MAX_PARTS, ProviderError, serverError, tooManyPartsError } from "../errors.ts";
import { emptyUsage } from "../parts.ts";
import type { Delta, Dialect, Part, Reply, ReplyReader, TokenCounting, Usage } from "../types.ts";
import { readFinishReason } from "./finish-reasons.ts";
import { geminiBody } from "./gemini-request.ts";
import { geminiAuthStyle, geminiListing, geminiRoot, isVertex, modelPath } from "./gemini-routes.ts";

/** The reasons for which Gemini blocks a prompt or withholds a reply, in the user's words. */
const REFUSALS: Record<string, string> = {
  SAFETY: "its safety filter",
  BLOCKLIST: "a forbidden term",
  PROHIBITED_CONTENT: "prohibited content",
  SPII: "sensitive personal information",
  RECITATION: "too close a copy of a published text",
  LANGUAGE: "an unsupported language",
  IMAGE_SAFETY: "its safety filter for images",
  IMAGE_PROHIBITED_CONTENT: "prohibited content in an image",
  IMAGE_RECITATION: "too close a copy of a published image",
  MODEL_ARMOR: "the project's Model Armor filter",
  JAILBREAK: "a suspected jailbreak",
  ESCALATION: "an escalation rule",
  PUP_LIMITED_DISABLED: "a limit on the account under Google's Prohibited Use Policy",
};

/** Explains a refusal. `what` is the prompt or the reply, and `message` is the server's own, if it gave one. */
function refusalOf(what: string, reason: string, message: string): string {
  const cause = lookup(REFUSALS, reason);
  return `Gemini blocked the ${what}${cause ? ` for ${cause}` : ""} (${clip(reason, 60)}). ${oneLine(message, 400)}`.trim();
}

/** Reads the token counts. The prompt's count includes cached tokens, and the reply's leaves out its thinking. */
function usageOf(counts: JsonObject): Usage {
  const count = (name: string) => numberOf(counts[name]) ?? 0;
  const cacheRead = count("cachedContentTokenCount");
  return {
    ...emptyUsage(),
    input: Math.max(0, count("promptTokenCount") + count("toolUsePromptTokenCount") - cacheRead),
    output: count("candidatesTokenCount") + count("thoughtsTokenCount"),
    cacheRead,
  };
}

/** Gathers the streamed pieces of a reply into parts. Each thought signature stays with the part that it came on. */
function createPartCollector(emit: (delta: Delta) => void) {
  const parts: Part[] = [];
  /** The text or reasoning that the next piece of the same type is added to. */
  let open: { type: "text" | "reasoning"; text: string; native?: JsonObject } | undefined;
  let callCount = 0;

  function addCall({ id, name: givenName, args }: JsonObject, signature: string): void {
    // Gemini sometimes puts its own name for the list of tools before a tool's name.
    const name = stringOf(givenName).replace(/^default_api[.:]/, "");
    const json = JSON.stringify(args ?? {});
    const native = { id: stringOf(id) || undefined, thought_signature: signature || undefined };
    parts.push({ type: "call", id: stringOf(id), name, arguments: json, native });
    open = undefined;
    emit({ type: "arguments", index: callCount++, name, text: json });
  }

  function addText(type: "text" | "reasoning", text: string): void {
    if (open?.type !== type) {
      open = { type, text: "" };
      parts.push(open);
    }
    open.text += text;
    emit({ type, text });
  }

  /** Signs the open part. If there is none to sign, or it is signed already, the signature gets an empty part. */
  function addSignature(type: "text" | "reasoning", signature: string): void {
    const native = { thought_signature: signature };
    if (open?.type === type && open.text.trim() && !open.native) open.native = native;
    else parts.push({ type: "reasoning", text: "", native });
  }

  function add(piece: JsonObject): void {
    const signature = stringOf(piece.thoughtSignature);
    const type = piece.thought === true ? "reasoning" : "text";
    if (isObject(piece.functionCall)) {
      addCall(piece.functionCall, signature);
    } else {
      if (stringOf(piece.text)) addText(type, stringOf(piece.text));
      if (signature) addSignature(type, signature);
    }
    if (parts.length > MAX_PARTS) throw tooManyPartsError();
  }
  return { parts, add };
}

function reader(emit: (delta: Delta) => void): ReplyReader {
  const { parts, add } = createPartCollector(emit);
  /** The latest token counts of each request that this reply has taken. It takes several if it is continued. */
  const counts: JsonObject[] = [];
  let continuations = 0;
  let ending: JsonObject = {};
  let continuationToken = "";
  let blocked: JsonObject | undefined;

  function read(data: JsonObject): void {
    if (data.error) throw serverError(data);
    counts[continuations] = { ...counts[continuations], ...objectOf(data.usageMetadata) };
    const feedback = objectOf(data.promptFeedback);
    if (stringOf(feedback.blockReason)) blocked = feedback;
    const [candidate = {}] = objectsOf(data.candidates);
    for (const piece of objectsOf(objectOf(candidate.content).parts)) add(piece);
    continuationToken = stringOf(candidate.continuationToken) || continuationToken;
    const reason = stringOf(candidate.finishReason);
    if (reason && reason !== "FINISH_REASON_UNSPECIFIED") ending = candidate;
  }

  /** Returns the reply's usage. The prompt counts once, since its size tells how full the window is. */
  function totalUsage(): Usage {
    const [first = emptyUsage(), ...later] = counts.map(usageOf);
    return { ...first, output: later.reduce((sum, { output }) => sum + output, first.output) };
  }

  function finish(): Reply | undefined {
    const usage = totalUsage();
    const refused = (refusal: string): Reply => ({ parts, stop: "refusal", usage, refusal });
    if (blocked)
      return refused(refusalOf("prompt", stringOf(blocked.blockReason), stringOf(blocked.blockReasonMessage)));
    const reason = stringOf(ending.finishReason);
    if (!reason) return undefined;
    if (lookup(REFUSALS, reason)) return refused(refusalOf("reply", reason, stringOf(ending.finishMessage)));
    if (reason === "CONTINUATION") return { parts, stop: "max_tokens", usage };
    if (reason === "MISSING_THOUGHT_SIGNATURE") {
      throw new ProviderError("stale_reasoning", "Gemini found a thought signature missing.");
    }
    return { parts, ...readFinishReason(reason, parts), usage };
  }

  return {
    // The stream has no end marker.
    readEvent(data) {
      read(data);
      return false;
    },
    isComplete: () => blocked !== undefined || ending.finishReason !== undefined,
    readBody: read,
    finish,
    startContinuation() {
      if (ending.finishReason !== "CONTINUATION" || !continuationToken) return undefined;
      const fields = { continuationToken };
      continuations++;
      ending = {};
      continuationToken = "";
      return fields;
    },
  };
}

const tokenCounting: TokenCounting = {
  route: ({ model }) => `${modelPath(model.id)}:countTokens`,
  body({ contents, systemInstruction, tools }, target) {
    const counted = { contents, systemInstruction, tools };
    if (isVertex(target.endpoint.baseUrl)) return counted;
    return { generateContentRequest: { model: modelPath(target.model.id).slice(1), ...counted } };
  },
  readCount: (response) => numberOf(response.totalTokens),
};

/** Gemini's own API, with a key or on Vertex AI. */
export const gemini: Dialect = {
  apiRoot: geminiRoot,
  route: ({ model }) => `${modelPath(model.id)}:streamGenerateContent?alt=sse`,
  headers: () => ({}),
  authStyle: geminiAuthStyle,
  body: geminiBody,
  reader,
  reservedTokens: (_target, _effort, outputTokens) => outputTokens,
  tokenCounting,
  modelListing: geminiListing,
};
