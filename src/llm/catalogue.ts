// Fetches a server's list of models, and reads each model's limits and prices from it. Every server names these fields
// differently.

import { type Json, type JsonObject, numberOf, objectOf, objectsOf, parseJson, stringOf } from "../base/json.ts";
import { EFFORTS } from "../config/schema.ts";
import { loadDialect } from "./dialects/index.ts";
import { ProviderError } from "./errors.ts";
import { dialectFor, HOSTS, hostOf } from "./hosts.ts";
import { type Connection, readText, sendHttpRequest } from "./http.ts";
import { LOCAL_WINDOWS } from "./local-servers.ts";
import { tokenLimitOf } from "./parts.ts";
import type { Dialect, ModelInfo, ModelListing } from "./types.ts";

const MAX_PAGES = 20;
const WINDOW_FIELDS = ["max_input_tokens", "context_length", "context_window", "max_model_len", "max_context_length"];

/** Reads a price, which may be a number in quotes. A negative one means that it is not known. */
function priceOf(value: Json | undefined): number | undefined {
  const price = numberOf(typeof value === "string" ? Number.parseFloat(value) : value) ?? -1;
  return price >= 0 ? price : undefined;
}

const dialectOf = ({ endpoint }: Connection): Promise<Dialect> =>
  loadDialect(dialectFor(endpoint, endpoint.model ?? ""));

const noListError = (): ProviderError => new ProviderError("not_found", "The server has no model list.");

async function getJson(connection: Connection, route: string, signal: AbortSignal): Promise<Json | undefined> {
  const dialect = await dialectOf(connection);
  const response = await sendHttpRequest(connection, { dialect, route, signal });
  return parseJson(await readText(response.chunks));
}

function pricesOf(pricing: JsonObject): ModelInfo["prices"] {
  const input = priceOf(pricing.prompt);
  const output = priceOf(pricing.completion);
  if (input === undefined || output === undefined) return undefined;
  return {
    input,
    output,
    cacheRead: priceOf(pricing.input_cache_read),
    cacheWrite: priceOf(pricing.input_cache_write),
  };
}

function thinkingOf(capabilities: JsonObject): ModelInfo["thinking"] {
  const types = objectOf(objectOf(capabilities.thinking).types);
  // Where a model has both, the budget is deprecated.
  if (objectOf(types.adaptive).supported === true) return "adaptive";
  if (objectOf(types.enabled).supported === true) return "budget";
  return undefined;
}

/** Reads the efforts that a model takes from OpenRouter's or Anthropic's list. Returns undefined if it does not say. */
function effortsOf(entry: JsonObject): ModelInfo["efforts"] {
  const { supported_efforts: listed, mandatory } = objectOf(entry.reasoning);
  if (Array.isArray(listed))
    return EFFORTS.filter((effort) => listed.includes(effort) || (effort === "none" && mandatory === false));
  const capabilities = objectOf(entry.capabilities);
  const levels = objectOf(capabilities.effort);
  // Any effort can be turned into a budget.
  if (levels.supported !== true || thinkingOf(capabilities) === "budget") return undefined;
  const flags: JsonObject = { ...levels, none: objectOf(objectOf(capabilities.thinking).types).disabled };
  const efforts = EFFORTS.filter((effort) => objectOf(flags[effort]).supported === true);
  return efforts.some((effort) => effort !== "none") ? efforts : undefined;
}

/** Whether OpenRouter's, Mistral's or Anthropic's list says that a model takes no images. */
function isTextOnly({ architecture, capabilities }: JsonObject): boolean {
  const inputs = objectOf(architecture).input_modalities;
  const { vision, image_input } = objectOf(capabilities);
  return Array.isArray(inputs) ? !inputs.includes("image") : (vision ?? objectOf(image_input).supported) === false;
}

/** Reads one entry of a list of models. */
export function modelInfoOf(entry: JsonObject): ModelInfo {
  return {
    id: stringOf(entry.id),
    contextWindow: WINDOW_FIELDS.map((field) => tokenLimitOf(entry[field])).find(Boolean),
    maxOutputTokens: tokenLimitOf(
      objectOf(entry.top_provider).max_completion_tokens ?? entry.max_completion_tokens ?? entry.max_tokens,
    ),
    thinking: thinkingOf(objectOf(entry.capabilities)),
    efforts: effortsOf(entry),
    prices: pricesOf(objectOf(entry.pricing)),
    ...(isTextOnly(entry) && { isTextOnly: true }),
    llamaCpp: entry.owned_by === "llamacpp" || undefined,
  };
}

/** Fills in the windows that a local server reports on a route of its own. */
async function addLocalWindows(
  connection: Connection,
  owner: string,
  models: ModelInfo[],
  signal: AbortSignal,
): Promise<void> {
  const server = LOCAL_WINDOWS.find((row) => row.owner.test(owner));
  if (!server) return;
  const body = objectOf(await getJson(connection, server.route, signal).catch(() => undefined));
  for (const model of models) {
    const window = server.read(body, model.id);
    if (!window) continue;
    const loaded = tokenLimitOf(window.loaded);
    model.contextWindow ??= loaded ?? tokenLimitOf(window.most);
    model.localWindow = { isLoaded: loaded !== undefined, howToRaise: server.howToRaise };
  }
}

/** Fetches a list of models that has a dialect's own shape. */
async function fetchListing(connection: Connection, listing: ModelListing, signal: AbortSignal): Promise<ModelInfo[]> {
  const pages: ModelInfo[][] = [];
  let pageToken = "";
  do {
    const page = listing.readPage(
      objectOf(await getJson(connection, listing.route(connection.endpoint, pageToken), signal)),
    );
    if (!page) throw noListError();
    pages.push(page.models);
    pageToken = page.pageToken;
  } while (pageToken && pages.length < MAX_PAGES);
  return pages.flat();
}

/** Fetches the models that a server offers. Throws a `ProviderError` if it cannot be reached or has no list. */
export async function listModels(connection: Connection, signal: AbortSignal): Promise<ModelInfo[]> {
  const { modelListing } = await dialectOf(connection);
  if (modelListing) return fetchListing(connection, modelListing, signal);

  const host = hostOf(connection.endpoint.baseUrl);
  const entries: JsonObject[] = [];
  let query = host && HOSTS[host].hasPagedModelList ? "?limit=1000" : "";
  for (let page = 0; page < MAX_PAGES; page++) {
    const body = await getJson(connection, `/models${query}`, signal);
    const { data = body, has_more: hasMore, last_id: lastId } = objectOf(body);
    if (!Array.isArray(data) && data !== null) throw noListError();
    for (const entry of objectsOf(data)) if (stringOf(entry.id)) entries.push(entry);
    if (!hasMore || !lastId) break;
    query = `?limit=1000&after_id=${encodeURIComponent(stringOf(lastId))}`;
  }

  const models = entries.map(modelInfoOf);
  if (!host && !models[0]?.contextWindow)
    await addLocalWindows(connection, stringOf(entries[0]?.owned_by), models, signal);
  return models;
}

/**
 * Finds a model in a list by the id that the user gave. Ollama's ":latest" and Gemini's "models/" may be left out, and
 * llama.cpp answers to any id with its one model.
 */
export function findModel(models: readonly ModelInfo[], id: string): ModelInfo | undefined {
  const found = models.find(
    (model) => [id, `${id}:latest`, `models/${id}`].includes(model.id) || id === `models/${model.id}`,
  );
  return found ?? (models.length === 1 && models[0]?.llamaCpp ? models[0] : undefined);
}
