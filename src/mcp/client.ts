// One connection to one MCP server. It hides the differences between the transports, and between the revisions of MCP.

import { pause, unlessAborted } from "../base/abort.ts";
import { type JsonObject, objectOf, objectsOf, stringOf } from "../base/json.ts";
import type { Asker } from "./callers.ts";
import { RpcError, SessionExpired, URL_VISIT_REQUIRED, WrongTransport } from "./errors.ts";
import { initialize, modernMeta, negotiateRevision } from "./handshake.ts";
import {
  createPeer,
  MODERN_REVISION,
  type Peer,
  type Receiver,
  type RequestOptions,
  type Transport,
  type TransportName,
} from "./rpc.ts";
import { DECLINED, type HubOptions, type ServerConfig } from "./types.ts";
import { withTimeout } from "./waiting.ts";

/** An open connection to an MCP server, after the handshake. */
export type Client = Pick<Peer, "request" | "ended" | "close"> & {
  /** What the server says that it offers, such as `tools`. */
  capabilities: JsonObject;
  /** Whether the arguments that are marked `x-mcp-header` must also be sent as headers. */
  sendsArgumentHeaders: boolean;
};

/** How many times one request is sent again because the server asks for more input. */
const MAX_INPUT_ROUNDS = 10;
const MAX_BACKOFF_MS = 60_000;
/** The lists that a server may announce changes to. */
const LISTS = ["tools", "prompts", "resources"] as const;

/** The name of one of a server's lists. */
export type ListName = (typeof LISTS)[number];

/** Is told that one of a server's lists may have changed. */
type OnListChanged = (list: ListName) => void;

async function loadTransport(
  name: TransportName,
  { target }: ServerConfig,
  options: HubOptions,
): Promise<(to: Receiver) => Transport> {
  if (target.type === "stdio") {
    const { openStdio } = await import("./stdio.ts");
    return (receiver) => openStdio(target, options, receiver);
  }
  const open = name === "sse" ? (await import("./sse.ts")).openSse : (await import("./http.ts")).openHttp;
  return (receiver) => open(target, options, receiver);
}

/** Gets the answers to a modern server's questions to the user. Throws for any other kind, such as one to the model. */
async function answerAll(questions: JsonObject, asker: Asker | undefined, signal: AbortSignal): Promise<JsonObject> {
  const entries = Object.entries(questions).map(([key, question]) => {
    const { method, params } = objectOf(question);
    if (method === "elicitation/create") return [key, objectOf(params)] as const;
    throw new Error(`The server needs ${stringOf(method)}, which flash does not offer.`);
  });
  const answers: [string, JsonObject][] = [];
  for (const [key, params] of entries) answers.push([key, (await asker?.ask(params, signal, true)) ?? DECLINED]);
  return Object.fromEntries(answers);
}

/** Returns the `request` function for the modern revision, in which a server may ask for input before it answers. */
function modernRequests(peer: Peer): Peer["request"] {
  return async (method, params, signal, options) => {
    let answers: JsonObject = {};
    for (let round = 0; round < MAX_INPUT_ROUNDS; round++) {
      const result = await peer.request(method, { ...params, ...answers, _meta: modernMeta(peer) }, signal, options);
      if (result.resultType !== "input_required") return result;
      const { inputRequests, requestState } = result;
      const whileConnected = AbortSignal.any([signal, peer.ended]);
      const inputResponses =
        inputRequests && (await answerAll(objectOf(inputRequests), options?.asker, whileConnected));
      answers = { requestState, inputResponses: inputResponses || undefined };
    }
    throw new Error(`The server keeps asking for input, also after ${MAX_INPUT_ROUNDS} rounds.`);
  };
}

/** Extends a legacy `request` function. One that is refused until the user has visited web pages is sent again after that. */
function withUrlVisits(request: Peer["request"]): Peer["request"] {
  return async (method, params, signal, options) => {
    for (let round = 1; ; round++) {
      try {
        return await request(method, params, signal, options);
      } catch (error) {
        const needsVisits = error instanceof RpcError && error.code === URL_VISIT_REQUIRED;
        const visits = needsVisits ? objectsOf(error.data.elicitations) : [];
        if (visits.length === 0 || round === MAX_INPUT_ROUNDS) throw error;
        for (const visit of visits) {
          const answer = await options?.asker?.ask({ ...visit, mode: "url" }, signal, true);
          if (answer?.action !== "accept") throw error;
        }
      }
    }
  };
}

/**
 * Returns the `request` function for a legacy revision. If the server has forgotten the session, the requests that
 * failed share one new handshake, and each is sent once more.
 */
function legacyRequests(peer: Peer, startupTimeoutMs: number, onRenewed: () => void): Peer["request"] {
  let renewal: Promise<unknown> = Promise.resolve();
  let renewalFailed = false;
  function renewSession(): void {
    renewalFailed = false;
    const timeoutMessage = "The server did not start a new session in time.";
    renewal = withTimeout(startupTimeoutMs, timeoutMessage, peer.ended, (signal) => initialize(peer, signal));
    renewal.then(onRenewed, () => {
      renewalFailed = true;
    });
  }
  async function attempt(
    method: string,
    params: JsonObject,
    signal: AbortSignal,
    { asker }: RequestOptions = {},
  ): Promise<JsonObject> {
    await unlessAborted(renewal, signal);
    // Another request may have begun a newer handshake meanwhile.
    await renewal;
    return peer.request(method, params, signal, { asker });
  }
  return async (...request) => {
    if (renewalFailed) renewSession();
    const renewalAtStart = renewal;
    try {
      return await attempt(...request);
    } catch (error) {
      if (!(error instanceof SessionExpired)) throw error;
      if (renewal === renewalAtStart) renewSession();
      return attempt(...request);
    }
  };
}

/** Opens the stream of the server's own messages, and reads it to its end. Returns whether to open it again. */
async function listenOnce(peer: Peer, lists: readonly string[], onOpen: () => void): Promise<boolean> {
  try {
    if (peer.version === MODERN_REVISION) {
      const notifications = Object.fromEntries(lists.map((list) => [`${list}ListChanged`, true]));
      const subscription = { notifications, _meta: modernMeta(peer) };
      await peer.request("subscriptions/listen", subscription, peer.ended);
      return true;
    }
    if (!peer.transport.listen) return false;
    return await peer.transport.listen({ signal: peer.ended, version: peer.version }, onOpen);
  } catch (error) {
    // A broken connection may recover, but a refusal is final.
    return !(error instanceof RpcError);
  }
}

/** Keeps the stream of the server's own messages open, until the server refuses it or the connection ends. */
async function keepListening(peer: Peer, lists: readonly string[], onOpen: () => void): Promise<void> {
  for (let delayMs = 1000; !peer.ended.aborted; delayMs = Math.min(delayMs * 2, MAX_BACKOFF_MS)) {
    const started = Date.now();
    const shouldReopen = await listenOnce(peer, lists, onOpen);
    if (!shouldReopen) return;
    if (Date.now() - started > MAX_BACKOFF_MS) delayMs = 1000;
    await pause(delayMs, peer.ended);
  }
}

/** Opens one transport to a server, and performs the handshake. If this fails, nothing is left running. */
async function connectOver(
  transport: TransportName,
  config: ServerConfig,
  options: HubOptions,
  onListChanged: OnListChanged,
  signal: AbortSignal,
): Promise<Client> {
  const open = await loadTransport(transport, config, options);
  signal.throwIfAborted();
  const peer = createPeer(open, (method) => {
    // A new subscription counts as a change, since a list may have changed just before it began.
    const isSubscribed = method === "notifications/subscriptions/acknowledged";
    for (const list of LISTS) if (isSubscribed || method === `notifications/${list}/list_changed`) onListChanged(list);
  });
  if (!options.isUnattended) peer.capabilities = { elicitation: { form: {}, url: {} } };
  const capabilities = await negotiateRevision(peer, transport, signal).catch(async (error) => {
    await peer.close();
    throw error;
  });
  const isModern = peer.version === MODERN_REVISION;
  const announced = LISTS.filter((list) => objectOf(capabilities[list]).listChanged === true);
  // A legacy server may also send requests of its own on that stream, and hold up a call until they are answered.
  if (announced.length > 0 || !isModern) keepListening(peer, announced, () => announced.forEach(onListChanged));
  const onRenewed = () => LISTS.forEach(onListChanged);
  return {
    request: isModern ? modernRequests(peer) : withUrlVisits(legacyRequests(peer, config.startupTimeoutMs, onRenewed)),
    ended: peer.ended,
    close: peer.close,
    capabilities,
    sendsArgumentHeaders: isModern && transport === "http",
  };
}

/**
 * Starts or contacts a server, and performs the handshake. An address that refuses one HTTP transport is tried with the
 * other. If this fails, nothing is left running.
 */
export async function connect(
  config: ServerConfig,
  options: HubOptions,
  onListChanged: OnListChanged,
  signal: AbortSignal,
): Promise<Client> {
  const { target } = config;
  const attempt = (transport: TransportName) => connectOver(transport, config, options, onListChanged, signal);
  if (target.type === "stdio") return attempt("stdio");
  try {
    return await attempt(target.prefersSse ? "sse" : "http");
  } catch (first) {
    if (!(first instanceof WrongTransport)) throw first;
    return attempt(target.prefersSse ? "http" : "sse").catch((second) => {
      throw second instanceof WrongTransport ? first : second;
    });
  }
}
