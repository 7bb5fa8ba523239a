// Where Gemini's API is on a server, and how its list of models is read. The same API is served in two places: the
// Gemini API, which takes a key, and Vertex AI, which takes a key or a project's access token.

import { type JsonObject, objectsOf, stringOf } from "../../base/json.ts";
import type { Endpoint } from "../../config/endpoint.ts";
import { tokenLimitOf } from "../parts.ts";
import type { AuthStyle, ModelInfo, ModelListing } from "../types.ts";

const VERTEX_HOST = /(^|-)aiplatform(\.\w+\.rep)?\.googleapis\.com$/;
const VERTEX_PROJECT = /\/projects\/[^/]+\/locations\/[^/]+/;
const VERTEX_PUBLISHER = "/publishers/google";
const API_VERSION = /\/v\d\w*(\/|$)/;

/** Says whether a base URL is Vertex AI's, or that of a proxy with the same paths. */
export function isVertex(baseUrl: string): boolean {
  const { hostname, pathname } = new URL(baseUrl);
  return VERTEX_HOST.test(hostname) || VERTEX_PROJECT.test(pathname) || pathname.includes(VERTEX_PUBLISHER);
}

/**
 * Returns the URL that "/models" is under. The base URL may lack the API's version or Vertex's publisher, end in
 * "/models", or be the address of the same server's OpenAI-compatible API.
 */
export function geminiRoot(baseUrl: string): string {
  const { origin, pathname } = new URL(baseUrl);
  const path = pathname.replace(/(\/publishers\/google|\/endpoints\/openapi|\/openai)?(\/models)?\/?$/, "");
  const hasVersion = API_VERSION.test(path);
  if (!isVertex(baseUrl)) return origin + path + (hasVersion ? "" : "/v1beta");
  return origin + (hasVersion ? path : path.replace(/(?=\/projects\/)|$/, "/v1beta1")) + VERTEX_PUBLISHER;
}

/** Says how the key is sent. A Vertex project takes an access token, and the other addresses an API key. */
export const geminiAuthStyle = ({ baseUrl }: Endpoint): AuthStyle =>
  VERTEX_PROJECT.test(baseUrl) ? "bearer" : "x-goog-api-key";

/** Returns a model's id without the "models/", "google/" or longer path that Google's lists put before it. */
const bareId = (name: string): string => name.replace(/^(.*\/)?models\/|^google\//, "");

/** Returns the path of a model below the API root. */
export const modelPath = (id: string): string => `/models/${encodeURIComponent(bareId(id))}`;

/** Says whether a listed model can hold a conversation. Vertex's list does not say, so there it goes by the name. */
function canChat({ name, supportedGenerationMethods: methods }: JsonObject): boolean {
  if (Array.isArray(methods)) return methods.includes("generateContent");
  return /^gemini-(?!embedding)/.test(bareId(stringOf(name)));
}

const modelInfoOf = (entry: JsonObject): ModelInfo => ({
  id: bareId(stringOf(entry.name)),
  contextWindow: tokenLimitOf(entry.inputTokenLimit),
  maxOutputTokens: tokenLimitOf(entry.outputTokenLimit),
});

/** The list of models, in the Gemini API and on Vertex. */
export const geminiListing: ModelListing = {
  route({ baseUrl }, pageToken) {
    const page = pageToken ? `&pageToken=${encodeURIComponent(pageToken)}` : "";
    if (!isVertex(baseUrl)) return `/models?pageSize=1000${page}`;
    // Vertex's list belongs to no project, and exists only in v1beta1.
    const [fromVersion = ""] = /\/v\d\w*\/.*$/.exec(new URL(geminiRoot(baseUrl)).pathname) ?? [];
    return `${fromVersion.replace(/[^/]+/g, "..")}/v1beta1${VERTEX_PUBLISHER}/models?pageSize=100${page}`;
  },
  readPage(body) {
    const entries = body.models ?? body.publisherModels;
    if (!Array.isArray(entries)) return undefined;
    return { models: objectsOf(entries).filter(canChat).map(modelInfoOf), pageToken: stringOf(body.nextPageToken) };
  },
};
