// The connections to one origin. A request is sent again here, unseen, in two cases only: the handshake failed for want
// of an authority, so nothing was sent, or a connection that was kept alive turns out to have been dropped.

import type { SecureContext } from "node:tls";
import { codeOf, messageOf } from "../base/errors.ts";
import {
  createDispatcher,
  type Dispatcher,
  type DispatcherOptions,
  dispatcherForRequest,
  openConnection,
  type RequestProgress,
} from "./dispatcher.ts";

/** The options of one request. All of them are standard options of `fetch`. */
export type HttpRequest = {
  method: string;
  headers: Record<string, string>;
  body?: string | FormData | Uint8Array<ArrayBuffer>;
  signal: AbortSignal;
  /** A redirect is never followed. `error` throws `RedirectRefused`, and `manual` returns the redirecting response. */
  redirect: "error" | "manual";
};

/** Thrown when a request with `redirect: "error"` is answered with a redirect. */
export class RedirectRefused extends Error {
  /** The response's `Location` header, if it is known. */
  readonly location: string | undefined;

  constructor(location: string | undefined) {
    super("The server redirects.");
    this.location = location;
  }
}

/** Whether `fetch` threw this error because it was told to refuse a redirect. */
export const isRefusedRedirect = (error: unknown): boolean =>
  error instanceof Error && messageOf(error.cause) === "unexpected redirect";

/** The connections to one origin. */
export type Pool = {
  fetch(url: string, request: HttpRequest): Promise<Response>;
  /** Opens a connection unless one is idle, and sends nothing on it. A failure is left for a request to meet. */
  preconnect(): Promise<void>;
  /** Notes that a response is about to end, so that the next request waits a moment for its connection. */
  expectEnd(ended: Promise<unknown>): void;
  destroy(): Promise<unknown>;
};

type PoolOptions = Omit<DispatcherOptions, "secureContext"> & { loadAuthorities(): Promise<SecureContext> };

/** A dispatcher and what is known of its connections. They are given up all together, by replacing it. */
type Connections = {
  dispatcher: Dispatcher | undefined;
  secureContext: SecureContext | undefined;
  hasConnected: boolean;
  /** The result of `clockOffset` when the dispatcher was made. */
  clockOffset: number;
  /** Ends the dispatcher's sockets. Node leaves a listener on it for each that there has been, which holds that socket. */
  closed: AbortSignal;
  /** Closes the idle connections now, and the busy ones when their responses end. */
  retire(): void;
};

/** How long a request waits for a connection that is being opened, or whose response is ending, before it opens one. */
const WAIT_MS = { opening: 1000, ending: 200 };
/** A dropped connection fails within a round trip. After this long, the server may have been at work on the request. */
const DROPPED_WITHIN_MS = 1000;
const MIN_SLEEP_MS = 5000;
/** A dispatcher with this many listeners on its signal is replaced, which frees its closed sockets. */
const MAX_SOCKET_LISTENERS = 128;

const DROPPED = /^(UND_ERR_SOCKET|ECONNRESET|EPIPE)$/;
const UNKNOWN_AUTHORITY = /^UNABLE_TO_(GET_ISSUER|VERIFY_LEAF)|SELF_SIGNED|^CERT_(UNTRUSTED|SIGNATURE_FAILURE)$/;

/** Returns how far the wall clock is ahead of the monotonic one, which on Linux stops while the machine sleeps. */
const clockOffset = (): number => Date.now() - performance.now();

function hasCode(error: unknown, pattern: RegExp): boolean {
  return error instanceof Error && (pattern.test(codeOf(error) ?? "") || hasCode(error.cause, pattern));
}

function wasDropped(error: unknown, { sentAt, hasResponse }: RequestProgress): boolean {
  const isSoon = sentAt !== undefined && performance.now() - sentAt < DROPPED_WITHIN_MS;
  return isSoon && !hasResponse && hasCode(error, DROPPED);
}

/** Resolves to whether a promise settles within a time. */
function settlesWithin(promise: Promise<unknown>, limitMs: number): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, limitMs, false).unref();
    void Promise.allSettled([promise]).then(() => {
      clearTimeout(timer);
      resolve(true);
    });
  });
}

/**
 * Returns a request with its text as a stream. `fetch` holds any other body until V8's next full collection, and the
 * body of each round is the whole conversation.
 */
function withStreamedBody(request: HttpRequest): RequestInit & { duplex?: "half" } {
  if (typeof request.body !== "string") return request;
  const bytes = Buffer.from(request.body);
  const headers = { ...request.headers, "content-length": String(bytes.length) };
  const body = new ReadableStream({
    pull(controller) {
      controller.enqueue(bytes);
      controller.close();
    },
  });
  // Without "omit", Node 24.14 turns a 401 into a network error, since it cannot send a stream again with credentials.
  return { ...request, headers, body, duplex: "half", credentials: "omit" };
}

/** Creates the pool for an origin. It throws a `ProviderError` if the proxy cannot be used. */
export function createPool(origin: string, { loadAuthorities, ...options }: PoolOptions): Pool {
  /** Each settles when a connection that is busy becomes free, or has been waited for long enough. */
  const soonFree = new Set<Promise<unknown>>();
  /** Some servers leave a stream open after its last event, and waiting for them would slow every round. */
  let endsPromptly = true;
  let current = createConnections(undefined);

  function createConnections(secureContext: SecureContext | undefined): Connections {
    const closer = new AbortController();
    const dispatcher = createDispatcher({ ...options, secureContext, closed: closer.signal });
    function end(): void {
      options.closed.removeEventListener("abort", end);
      closer.abort(options.closed.reason);
    }
    if (options.closed.aborted) end();
    else options.closed.addEventListener("abort", end);
    const retire = () => void Promise.resolve(dispatcher?.close()).then(end, end);
    return {
      dispatcher,
      secureContext,
      hasConnected: false,
      clockOffset: clockOffset(),
      closed: closer.signal,
      retire,
    };
  }

  function replaceConnections(secureContext = current.secureContext): void {
    current.retire();
    current = createConnections(secureContext);
  }

  function addSoonFree(free: Promise<unknown>): void {
    soonFree.add(free);
    void free.then(() => soonFree.delete(free));
  }

  async function waitForConnection(): Promise<void> {
    const [free] = soonFree;
    if (free) {
      soonFree.delete(free);
      await free;
    }
    // A machine often wakes on another network, where a request on an old connection would hang and not fail.
    if (clockOffset() - current.clockOffset > MIN_SLEEP_MS) replaceConnections();
    const { getEventListeners } = process.getBuiltinModule("node:events");
    if (getEventListeners(current.closed, "abort").length > MAX_SOCKET_LISTENERS) replaceConnections();
    // Undici frees a connection one turn of the event loop after its response ends.
    if (current.hasConnected) await new Promise(setImmediate);
  }

  /** Runs `attempt`, and once more with the system's and the project's authorities if it fails for want of one. */
  async function withAuthorities<T>(attempt: (connections: Connections) => Promise<T>): Promise<T> {
    const tried = current;
    try {
      return await attempt(tried);
    } catch (error) {
      if (tried.secureContext || !hasCode(error, UNKNOWN_AUTHORITY)) throw error;
      const secureContext = await loadAuthorities();
      if (!current.secureContext) replaceConnections(secureContext);
      return attempt(current);
    }
  }

  async function send(url: string, request: HttpRequest, connections: Connections, mayResend: boolean) {
    options.closed.throwIfAborted();
    const { dispatcher, hasConnected: isReused } = connections;
    const progress: RequestProgress = {};
    try {
      const response = await fetch(url, {
        ...(options.keepAlive ? withStreamedBody(request) : request),
        // With both this and `redirect: "error"`, `fetch` keeps no copy of the body to send again.
        window: null,
        dispatcher: dispatcher && dispatcherForRequest(dispatcher, progress),
      });
      connections.hasConnected = true;
      return response;
    } catch (error) {
      if (isRefusedRedirect(error)) throw new RedirectRefused(progress.location);
      if (!(mayResend && isReused && wasDropped(error, progress))) throw error;
    }
    // Whatever dropped this connection has probably dropped the other idle ones.
    if (connections === current) replaceConnections();
    return send(url, request, current, false);
  }

  async function connect(connections: Connections): Promise<void> {
    if (!connections.dispatcher) return;
    await openConnection(connections.dispatcher, origin);
    connections.hasConnected = true;
  }

  let opening: Promise<void> | undefined;
  return {
    async fetch(url, request) {
      await waitForConnection();
      return withAuthorities((connections) => send(url, request, connections, options.keepAlive));
    },
    preconnect() {
      if (opening) return opening;
      opening = waitForConnection()
        .then(() => withAuthorities(connect))
        .catch(() => {})
        .finally(() => {
          opening = undefined;
        });
      addSoonFree(settlesWithin(opening, WAIT_MS.opening));
      return opening;
    },
    expectEnd(ended) {
      const free = settlesWithin(ended, WAIT_MS.ending).then((isPrompt) => {
        endsPromptly = isPrompt;
      });
      if (endsPromptly) addSoonFree(free);
    },
    destroy: async () => current.dispatcher?.destroy(),
  };
}
