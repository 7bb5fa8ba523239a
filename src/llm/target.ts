// Decides which model to talk to, and finds its limits. If a model is named, a server's model list is used where there
// is one, but is not required.

import { existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { ignoreErrors, UsageError } from "../base/errors.ts";
import { writeAtomically } from "../base/files.ts";
import { isObject } from "../base/json.ts";
import { cacheFolder } from "../config/paths.ts";
import type { Effort } from "../config/schema.ts";
import { findModel, listModels } from "./catalogue.ts";
import { ProviderError } from "./errors.ts";
import { dialectFor, HOSTS, hostOf } from "./hosts.ts";
import type { Connection } from "./http.ts";
import { lessonsFolder, withLessons } from "./lessons.ts";
import type { ModelInfo, Target } from "./types.ts";

const LOOKUP_TIMEOUT_MS = 3000;
const CACHE_LIFETIME_MS = 86_400_000;
const MAX_MODELS_SHOWN = 8;

/** Returns the file that caches a well-known host's model list, which is large and rarely changes. Others have none. */
function cacheFileFor({ endpoint, network }: Connection): string | undefined {
  const host = hostOf(endpoint.baseUrl);
  if (!host || HOSTS[host].isPerAccount) return undefined;
  // A host may have a different list in each dialect.
  return join(cacheFolder(network.env), "models", `${host}${endpoint.dialect ? `-${endpoint.dialect}` : ""}.json`);
}

function readCachedModels(file: string): ModelInfo[] | undefined {
  if (Date.now() - statSync(file).mtimeMs >= CACHE_LIFETIME_MS) return undefined;
  const cached: unknown = JSON.parse(readFileSync(file, "utf8"));
  return Array.isArray(cached) && cached.every(isObject) ? (cached as ModelInfo[]) : undefined;
}

function writeCachedModels(file: string, models: readonly ModelInfo[]): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeAtomically(file, JSON.stringify(models), 0o600);
}

/** Returns the server's list of models. It is empty if the server is slow or fails. */
export function listModelsQuickly(connection: Connection, signal: AbortSignal): Promise<ModelInfo[]> {
  return listModels(connection, AbortSignal.any([signal, AbortSignal.timeout(LOOKUP_TIMEOUT_MS)])).catch(() => []);
}

async function knownModels(connection: Connection, signal: AbortSignal): Promise<ModelInfo[]> {
  // A cache that cannot be read or written only costs time.
  const file = cacheFileFor(connection);
  const cached = file && ignoreErrors(() => readCachedModels(file));
  if (cached) return cached;

  const models = await listModelsQuickly(connection, signal);
  if (file && models.length > 0) ignoreErrors(() => writeCachedModels(file, models));
  return models;
}

/**
 * Finds a model in the cached list or the server's. Returns undefined if it is not there, or the server is slow or
 * fails.
 */
export const lookUpModel = async (
  connection: Connection,
  id: string,
  signal: AbortSignal,
): Promise<ModelInfo | undefined> => findModel(await knownModels(connection, signal), id);

/** Whether the server lists its models, and the connection's is not among them. */
export async function lacksModel(connection: Connection, signal: AbortSignal): Promise<boolean> {
  await connection.keys?.withKey(signal);
  const models = await knownModels(connection, signal);
  // A suffix such as OpenRouter's ":nitro" picks a variant of a listed model.
  const id = connection.endpoint.model ?? "";
  const names = [id, id.replace(/:[^:]*$/, "")];
  // llama.cpp answers to any id, which does not make this one its own.
  const listed = models.map((model) => ({ id: model.id }));
  return listed.length > 0 && !names.some((name) => findModel(listed, name));
}

/** Returns the server's model if it has exactly one. Otherwise throws an error that asks the user to choose. */
async function onlyModel(connection: Connection, signal: AbortSignal): Promise<ModelInfo> {
  const models = await listModels(connection, signal).catch((error: unknown) => {
    if (!(error instanceof ProviderError) || error.kind === "network") throw error;
    if (error.kind === "auth") throw new ProviderError("auth", `${error.message} ${connection.endpoint.keyAdvice}`);
    return [];
  });
  if (models.length === 1 && models[0]) return models[0];

  let message = 'No model is chosen. Pass --model, or set FLASHLITE_MODEL or "model" in the config.';
  if (models.length > 0) {
    const ids = models.slice(0, MAX_MODELS_SHOWN).map((model) => model.id);
    message += ` The server has ${ids.join(", ")}${models.length > MAX_MODELS_SHOWN ? "…" : "."}`;
  }
  throw new UsageError(message);
}

/**
 * Works out the model, its limits and the dialect for a connection. If the endpoint names no model, the server must
 * offer exactly one.
 */
export async function resolveTarget(
  connection: Connection,
  effort: Effort,
  signal: AbortSignal,
  { needsPrices = false } = {},
): Promise<Target> {
  const { endpoint } = connection;
  const id = endpoint.model;
  // How to ask for an effort can depend on the model list. Otherwise a configured window saves the round trip.
  const needsModelList = endpoint.contextWindow === undefined || effort !== "auto" || needsPrices;
  let model: ModelInfo;
  if (!id) model = await onlyModel(connection, signal);
  else if (needsModelList) model = { ...(await lookUpModel(connection, id, signal)), id };
  else model = { id };
  signal.throwIfAborted();
  if (endpoint.contextWindow) model = { ...model, contextWindow: endpoint.contextWindow, localWindow: undefined };
  const target = { endpoint, dialect: dialectFor(endpoint, model.id), model };
  if (!existsSync(lessonsFolder(connection.network.env))) return target;
  return withLessons(target, (await import("./lesson-files.ts")).loadLessons(connection, target));
}
