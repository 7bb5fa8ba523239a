// HTTP requests to MCP servers and their authorization servers. A request never follows a redirect to another origin,
// which could carry a token away.

import { codeOf, messageOf, rootCauseOf } from "../base/errors.ts";
import { type Json, parseJson } from "../base/json.ts";
import { readAtMost } from "../base/streams.ts";
import { ProviderError } from "../llm/errors.ts";
import type { Network } from "../llm/network.ts";
import type { HttpRequest } from "../llm/pool.ts";

/** The method, headers, body and abort signal of one request. */
export type WebRequest = Omit<HttpRequest, "redirect">;

const MAX_REDIRECTS = 3;

function unreachableError(network: Network, url: string, error: unknown): Error {
  // The network's own errors, such as a bad proxy variable, already say what is wrong.
  if (error instanceof ProviderError) return new Error(error.message);
  const cause = rootCauseOf(error);
  return new Error(`Cannot reach ${network.describeRoute(url)} (${codeOf(cause) ?? messageOf(cause)}).`);
}

/**
 * Sends a request, following up to three redirects within its origin. Throws an error worded for the user if the server
 * cannot be reached or redirects elsewhere.
 */
export async function fetchWithinOrigin(
  network: Network,
  url: string,
  request: WebRequest,
  redirects = 0,
): Promise<Response> {
  const headers = { "user-agent": "flashlite", ...request.headers };
  let response: Response;
  try {
    response = await network.fetch(url, { ...request, headers, redirect: "manual" });
  } catch (error) {
    request.signal.throwIfAborted();
    throw unreachableError(network, url, error);
  }
  const isRedirect = response.status >= 300 && response.status < 400;
  const location = response.headers.get("location");
  const next = isRedirect && location ? URL.parse(location, url) : null;
  if (!next) return response;
  discardBody(response);
  const { origin } = new URL(url);
  if (next.origin !== origin) throw new Error(`${origin} redirects to ${next.origin}, where flash does not follow.`);
  if (redirects === MAX_REDIRECTS) throw new Error(`${origin} redirects too many times.`);
  return fetchWithinOrigin(network, next.href, request, redirects + 1);
}

/** Cancels a response's body, so that its connection is released. */
export function discardBody(response: Response): void {
  response.body?.cancel().catch(() => {});
}

/** Reads a response as JSON. Returns undefined if it is not JSON, and throws if it is over `maxMiB`. */
export async function readJson(response: Response, maxMiB: number): Promise<Json | undefined> {
  const { bytes, isCut } = await readAtMost(response.body, maxMiB * 1024 * 1024);
  if (isCut) throw new Error(`The server sent a message of over ${maxMiB} MiB.`);
  return parseJson(new TextDecoder().decode(bytes));
}
