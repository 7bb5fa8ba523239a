// Reads the `embeddings` setting, and connects to the endpoint that it names.

import { messageOf, UsageError } from "../base/errors.ts";
import type { JsonObject } from "../base/json.ts";
import { once } from "../base/once.ts";
import { integer } from "../base/schema.ts";
import { chooseEndpoint, type Endpoint } from "../config/endpoint.ts";
import { text } from "../config/fields.ts";
import { readSettings } from "../config/load.ts";
import { ENDPOINT_FIELDS } from "../config/schema.ts";
import { embedTexts, MAX_DIMENSIONS } from "../llm/embeddings.ts";
import { ProviderError } from "../llm/errors.ts";
import type { Embedder } from "../memory/index/vectors.ts";
import { launchEndpoint } from "./launch-endpoint.ts";
import type { ProjectResources } from "./resources.ts";

const { context_window: _window, extra_body: _body, ...OWN_ENDPOINT_FIELDS } = ENDPOINT_FIELDS;

/** The keys of the `embeddings` setting, each with its schema. */
const EMBEDDINGS_FIELDS = { ...OWN_ENDPOINT_FIELDS, provider: text, dimensions: integer(1, MAX_DIMENSIONS) };

const EXAMPLE = '"embeddings": {"base_url": "http://localhost:8080/v1", "model": "…"}';

/** Returns the setting's endpoint: its own, a provider's, or the launch's. Throws a `UsageError` at the first mistake. */
function readEndpoint(written: JsonObject, project: ProjectResources): { endpoint: Endpoint; dimensions?: number } {
  const options = { env: {}, prefix: "embeddings.", redact: project.redactor.text };
  const { values, problems } = readSettings(EMBEDDINGS_FIELDS, written, options);
  const [problem] = problems;
  if (problem) throw new UsageError(`In the config, ${problem.text}.${problem.suggestion ?? ""}`);
  const { provider, dimensions, model, ...own } = values;
  if (!own.base_url && (!model || Object.keys(own).length > 0))
    throw new UsageError(`In the config, give "embeddings" a "base_url", or only a model and a provider: ${EXAMPLE}.`);
  if (own.base_url && provider) throw new UsageError('In the config, "embeddings" takes a "base_url" or a "provider".');

  const config = project.config.user();
  // An address of its own gets no other endpoint's key.
  const alone = { ...config, settings: { ...config.settings, provider: undefined } };
  const keyAdvice = `Check "embeddings.api_key" in ${config.file}.`;
  const endpoint =
    own.base_url || provider
      ? chooseEndpoint({ ...alone, defaultEndpoint: { ...own, rejected: [] } }, { provider }, {})
      : launchEndpoint(project);
  if (!endpoint) throw new UsageError(`No endpoint is configured for embeddings. Write ${EXAMPLE}.`);
  return { endpoint: { ...endpoint, model, ...(own.base_url && { keyAdvice }) }, dimensions };
}

/** Returns the embedder, if one is configured. With a mistake in the setting, it fails at each use, and says why. */
export function embedderOf(project: ProjectResources): Embedder | undefined {
  const written = project.config.settings().embeddings;
  if (!written) return undefined;
  const connect = once(async () => {
    try {
      const { endpoint, dimensions } = readEndpoint(written, project);
      return { connection: (await project.connector())(endpoint), dimensions };
    } catch (error) {
      throw error instanceof UsageError ? new ProviderError("rejected", messageOf(error)) : error;
    }
  });
  return {
    name: JSON.stringify([written.model ?? written.base_url, written.dimensions]),
    async embed(texts, use, signal) {
      const { connection, dimensions } = await connect();
      // A server with one model, such as llama.cpp, takes any name for it.
      const model = connection.endpoint.model ?? "default";
      // A secret may have been configured since these were indexed.
      return embedTexts(connection, texts.map(project.redactor.text), { model, dimensions, use, signal });
    },
  };
}
