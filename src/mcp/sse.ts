// MCP's older HTTP+SSE transport. One GET stream carries all that the server sends, and its `endpoint` event names the
// address that takes flash's messages. A session lasts as long as its stream, so each handshake opens a new one.

import { unlessAborted } from "../base/abort.ts";
import { type JsonObject, parseJson } from "../base/json.ts";
import { SessionExpired, WrongTransport } from "./errors.ts";
import { createRemoteClient, ENDED_EARLY, EVENT_STREAM, errorFor, eventsOf, isStream } from "./remote.ts";
import { isRequest, type Receiver, type SendOptions, type Transport } from "./rpc.ts";
import type { HttpTarget, HubOptions } from "./types.ts";
import { whenAborted } from "./waiting.ts";
import { discardBody } from "./web.ts";

const NO_ENDPOINT = 'The server named no address for messages, as an SSE server must. Check its "url".';

/** Resolves the address in an `endpoint` event. One on another origin is refused, since it would get the headers. */
function endpointOf(given: string, serverUrl: string): string {
  const { origin } = new URL(serverUrl);
  const url = URL.parse(given.trim(), serverUrl);
  if (url?.origin === origin) return url.href;
  throw new Error(
    `${origin} wants its messages sent to ${url?.origin ?? "a bad address"}, where flash does not follow.`,
  );
}

/** Creates the transport to a remote server that speaks HTTP+SSE. Nothing is sent until the first message. */
export function openSse(remote: HttpTarget, hubOptions: HubOptions, receiver: Receiver): Transport {
  const http = createRemoteClient(remote, hubOptions);
  /** Aborts, with the reason, when the current stream ends. */
  let stream = new AbortController();
  let endpoint = "";

  /** Opens a stream in place of the current one, and resolves when it has named its endpoint. */
  async function startSession(signal: AbortSignal): Promise<void> {
    stream.abort(new Error(ENDED_EARLY));
    const own = new AbortController();
    stream = own;
    const named = Promise.withResolvers<string>();
    async function read(): Promise<void> {
      const response = await http.send({ method: "GET", signal: own.signal, headers: { accept: EVENT_STREAM } });
      if (!response.ok) throw await errorFor(response, remote, "opening");
      if (!isStream(response)) throw new WrongTransport(NO_ENDPOINT);
      for await (const { name, data } of eventsOf(response)) {
        if (name === "endpoint") named.resolve(endpointOf(data, remote.url));
        else receiver.receive(parseJson(data));
      }
      named.reject(new WrongTransport(NO_ENDPOINT));
      throw new Error(ENDED_EARLY);
    }
    read().catch((error) => {
      named.reject(error);
      own.abort(error);
    });
    endpoint = await unlessAborted(named.promise, signal);
  }

  async function send(message: JsonObject, options: SendOptions): Promise<void> {
    const isOpening = message.method === "initialize";
    if (isOpening) await startSession(options.signal);
    const ended = stream.signal;
    if (ended.aborted) throw new SessionExpired("The server has ended the session.");
    const headers = { "content-type": "application/json" };
    const body = JSON.stringify(message);
    const response = await http.send({ ...options, method: "POST", url: endpoint, headers, body });
    if (!response.ok) throw await errorFor(response, remote, isOpening ? undefined : "in_session");
    discardBody(response);
    if (!isRequest(message)) return;
    // The answer comes on the stream, so the request fails if that ends first.
    await whenAborted(AbortSignal.any([ended, options.signal]));
    ended.throwIfAborted();
  }

  return { send, close: async () => stream.abort(new Error(ENDED_EARLY)) };
}
