// Asks an endpoint for the embeddings of texts, by the OpenAI-style route or by Gemini's own.

import { setTimeout as sleep } from "node:timers/promises";
import { type Json, type JsonObject, numberOf, objectOf, objectsOf, parseJson } from "../base/json.ts";
import { modelPath } from "./dialects/gemini-routes.ts";
import { loadDialect } from "./dialects/index.ts";
import { overLimitError, ProviderError } from "./errors.ts";
import { dialectFor } from "./hosts.ts";
import { type Connection, readText, sendHttpRequest } from "./http.ts";

/** What to embed. Some models embed a query differently from the documents that answer it. */
type EmbeddingRequest = { model: string; dimensions?: number; use: "document" | "query"; signal: AbortSignal };

type EmbeddingApi = {
  route(model: string): string;
  body(texts: readonly string[], request: EmbeddingRequest): JsonObject;
  vectorsIn(reply: JsonObject): (Json | undefined)[];
};

/** How each API is asked, and answers. */
export const EMBEDDING_APIS: Record<"openai" | "gemini", EmbeddingApi> = {
  openai: {
    route: () => "/embeddings",
    body: (texts, { model, dimensions }) => ({ model, input: [...texts], dimensions }),
    vectorsIn: ({ data }) =>
      objectsOf(data)
        .sort((a, b) => (numberOf(a.index) ?? 0) - (numberOf(b.index) ?? 0))
        .map(({ embedding }) => embedding),
  },
  gemini: {
    route: (model) => `${modelPath(model)}:batchEmbedContents`,
    body: (texts, { model, dimensions, use }) => ({
      requests: texts.map((text) => ({
        model: modelPath(model).slice(1),
        content: { parts: [{ text }] },
        taskType: use === "query" ? "RETRIEVAL_QUERY" : "RETRIEVAL_DOCUMENT",
        outputDimensionality: dimensions,
      })),
    }),
    vectorsIn: ({ embeddings }) => objectsOf(embeddings).map(({ values }) => values),
  },
};

/** Someone waits for a query, and words will do in its place, so it gets little time and no second try. */
const LIMITS = { query: { timeoutMs: 10_000, retries: 0 }, document: { timeoutMs: 300_000, retries: 2 } };
const RETRY_MS = 250;
const MAX_RETRY_MS = 20_000;
const MIN_CUT_CHARS = 32;

/** The most numbers that a vector may have. */
export const MAX_DIMENSIONS = 65_536;

const isVector = (value: Json | undefined): value is number[] =>
  Array.isArray(value) && value.length > 0 && value.every(Number.isFinite);

// llama.cpp says this with a 500, which would otherwise be retried.
const isTooLarge = ({ kind, message, details }: ProviderError): boolean =>
  kind === "overflow" || details.status === 413 || /too (large|long|many tokens)|batch size/i.test(message);

async function send(connection: Connection, texts: readonly string[], request: EmbeddingRequest): Promise<number[][]> {
  const { model, use } = request;
  const name = dialectFor(connection.endpoint, model) === "gemini" ? "gemini" : "openai";
  const api = EMBEDDING_APIS[name];
  const body = JSON.stringify(api.body(texts, request));
  const dialect = await loadDialect(name);
  // A slow `api_key_command` must not use up the endpoint's time.
  await connection.keys?.withKey(request.signal);
  const timeout = AbortSignal.timeout(LIMITS[use].timeoutMs);
  const signal = AbortSignal.any([request.signal, timeout]);
  try {
    const response = await sendHttpRequest(connection, { dialect, route: api.route(model), body, signal });
    const vectors = api.vectorsIn(objectOf(parseJson(await readText(response.chunks))));
    if (vectors.some((vector) => Array.isArray(vector) && vector.length > MAX_DIMENSIONS))
      throw overLimitError("a vector of over 65,536 numbers");
    if (vectors.length === texts.length && vectors.every(isVector)) return vectors;
    throw new ProviderError("rejected", "Its answer does not hold one vector for each text.");
  } catch (error) {
    if (error === timeout.reason)
      throw new ProviderError("network", `It gave no answer in ${LIMITS[use].timeoutMs / 1000} s.`);
    if (!(error instanceof ProviderError && error.kind === "auth")) throw error;
    throw new ProviderError("auth", `${error.message} ${connection.endpoint.keyAdvice}`);
  }
}

/**
 * Returns a vector for each text, none of which may be empty. Of a text that is too long for the model, only the start is
 * embedded. Throws a `ProviderError` if the endpoint fails.
 */
export async function embedTexts(
  connection: Connection,
  texts: readonly string[],
  request: EmbeddingRequest,
): Promise<number[][]> {
  for (let attempt = 0; ; attempt++) {
    try {
      return await send(connection, texts, request);
    } catch (error) {
      if (!(error instanceof ProviderError)) throw error;
      const [text = ""] = texts;
      if (!error.details.isRateLimit && isTooLarge(error)) {
        const half = Math.ceil(texts.length / 2);
        if (texts.length > 1) {
          const first = await embedTexts(connection, texts.slice(0, half), request);
          return [...first, ...(await embedTexts(connection, texts.slice(half), request))];
        }
        if (text.length < MIN_CUT_CHARS) throw error;
        return embedTexts(connection, [text.slice(0, text.length / 2).toWellFormed()], request);
      }
      const delayMs = error.details.retryAfterMs ?? RETRY_MS * 4 ** attempt;
      if (error.kind !== "transient" || attempt >= LIMITS[request.use].retries || delayMs > MAX_RETRY_MS) throw error;
      await sleep(delayMs, undefined, { signal: request.signal });
    }
  }
}
