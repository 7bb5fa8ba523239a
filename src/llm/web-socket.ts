// Opens a WebSocket by the same route as a request: through the user's proxy, trusting their authorities.

import type { Environment } from "../base/environment.ts";
import { loadAuthorities } from "./authorities.ts";
import { createDispatcher } from "./dispatcher.ts";
import { proxyFor } from "./proxies.ts";

/** How to open a WebSocket. */
type WebSocketOptions = {
  env: Environment;
  /** Destroys the connection. A WebSocket's own `close` waits for the peer, for ever if that is mute. */
  closed: AbortSignal;
  /** Whether to read the system's and the user's authorities. A failed handshake does not say that they were needed. */
  usesAllAuthorities: boolean;
};

/** Starts to open a WebSocket whose binary messages are `ArrayBuffer`s. */
export async function openWebSocket(
  url: string,
  { env, closed, usesAllAuthorities }: WebSocketOptions,
): Promise<WebSocket> {
  const secureContext = usesAllAuthorities && url.startsWith("wss:") ? loadAuthorities(env, () => {}) : undefined;
  closed.throwIfAborted();
  const proxy = proxyFor(url.replace(/^ws/, "http"), env);
  const dispatcher = createDispatcher({ proxy, keepAlive: false, secureContext, closed });
  closed.addEventListener("abort", () => dispatcher?.destroy().catch(() => {}));
  const socket = new WebSocket(url, { dispatcher } as WebSocketInit);
  socket.binaryType = "arraybuffer";
  return socket;
}
