// What both HTTP transports share: requests that carry a server's headers and token, its errors, and its event streams.

import { isObject, objectOf, stringOf } from "../base/json.ts";
import { ProviderError } from "../llm/errors.ts";
import { createSseParser, type ServerEvent, type StreamPosition } from "../llm/sse.ts";
import { type Challenge, RpcError, SessionExpired, SignInNeeded, WrongTransport } from "./errors.ts";
import { createTokenProvider } from "./oauth/token-provider.ts";
import { type SendOptions, TOO_LARGE } from "./rpc.ts";
import type { HttpTarget, HubOptions } from "./types.ts";
import { throttled } from "./waiting.ts";
import { discardBody, fetchWithinOrigin, readJson } from "./web.ts";

/** The media type of server-sent events. */
export const EVENT_STREAM = "text/event-stream";

/** The error message for a request whose stream ended too soon. */
export const ENDED_EARLY = "The connection ended before the answer came. The server may have acted.";

/** One request to a remote server. It goes to the server's own address, unless `url` names another on its origin. */
type RemoteRequest = SendOptions & { method: string; url?: string; body?: string };

/** Sends requests to one remote server. */
type RemoteClient = {
  /** If the server refuses the token, the request is sent once more with a renewed one. */
  send(request: RemoteRequest): Promise<Response>;
  /** Sends a request with the token that was last used, and never waits for a new one. */
  sendAtOnce(request: RemoteRequest): Promise<Response>;
};

/** Whether a response is a stream of events. */
export const isStream = (response: Response): boolean =>
  response.headers.get("content-type")?.includes(EVENT_STREAM) ?? false;

function challengeOf(response: Response): Challenge {
  const header = response.headers.get("www-authenticate") ?? "";
  const field = (name: string) =>
    new RegExp(`(?:^|[ ,])${name}=(?:"([^"]*)"|([^ ,]*))`, "i").exec(header)?.slice(1).join("");
  return {
    metadataUrl: field("resource_metadata"),
    scope: field("scope"),
    wantsMoreScope: field("error") === "insufficient_scope",
  };
}

/** Returns the error that a failed response stands for. `stage` says how far the connection had come. */
export async function errorFor(
  response: Response,
  remote: HttpTarget,
  stage?: "opening" | "in_session",
): Promise<Error> {
  const { status } = response;
  const { error, message } = objectOf(await readJson(response, 1).catch(() => undefined));
  const challenge = challengeOf(response);
  if (status === 401 || (status === 403 && challenge.wantsMoreScope)) {
    if (remote.oauth) return new SignInNeeded(challenge);
    return new Error(`The server refused access (HTTP ${status}). Check its "headers".`);
  }
  const explanation = stringOf(objectOf(error).message ?? message ?? error);
  // The specification says 404, and the reference server says 400.
  if (stage === "in_session" && (status === 404 || (status === 400 && /session/i.test(explanation))))
    return new SessionExpired("The server has forgotten the session.");
  const failure =
    isObject(error) && status < 500
      ? new RpcError(error)
      : new Error(`The server answered HTTP ${status}${explanation ? `: ${explanation}` : "."}`);
  return stage === "opening" && [400, 404, 405].includes(status) ? new WrongTransport(failure.message) : failure;
}

/** Yields the events of a response. A stream that breaks is treated as one that has ended. */
export async function* eventsOf({ body }: Response, position?: StreamPosition): AsyncGenerator<ServerEvent> {
  if (!body) return;
  const parser = createSseParser(position);
  try {
    for await (const chunk of throttled(body)) yield* parser.push(chunk);
    yield* parser.end();
  } catch (error) {
    // The parser throws this for an event that is too large.
    if (error instanceof ProviderError) throw new Error(TOO_LARGE);
  }
}

/** Creates the sender of requests to a remote server. */
export function createRemoteClient(
  remote: HttpTarget,
  { network, onSecret }: Pick<HubOptions, "network" | "onSecret">,
): RemoteClient {
  const tokens = remote.oauth ? createTokenProvider(network, remote.url, onSecret) : undefined;

  function sendWithToken(request: RemoteRequest, token: string | undefined): Promise<Response> {
    const { method, url = remote.url, body, signal, version } = request;
    const headers = { ...remote.headers };
    if (version) headers["mcp-protocol-version"] = version;
    if (token) headers.authorization = `Bearer ${token}`;
    return fetchWithinOrigin(network, url, { method, body, signal, headers: { ...headers, ...request.headers } });
  }

  return {
    async send(request) {
      const token = await tokens?.current();
      const response = await sendWithToken(request, token);
      if (response.status !== 401) return response;
      const renewed = await tokens?.renew(token);
      if (!renewed) return response;
      discardBody(response);
      return sendWithToken(request, renewed);
    },
    sendAtOnce: (request) => sendWithToken(request, tokens?.lastKnown()),
  };
}
