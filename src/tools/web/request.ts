// Makes one HTTPS request, to a public address only. The name is looked up once, and the connection goes to an address
// that was checked, so a second answer cannot lead anywhere else.

import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { get, type IncomingMessage } from "node:http";
import { connect, isIP, type Socket } from "node:net";
import { connect as secure } from "node:tls";
import { unlessAborted } from "../../base/abort.ts";
import type { Environment } from "../../base/environment.ts";
import { readAuthorities } from "../../llm/authorities.ts";
import { type Failure, failure } from "../tool.ts";
import { isLocalName, isPublicAddress } from "./addresses.ts";

/** How a page is reached. Tests give their own. */
export type PageNetwork = {
  /** Looks up the IP addresses of a host. */
  resolve(name: string): Promise<string[]>;
  /** Returns a socket that is still connecting. */
  connect(address: string, port: number): Socket;
  /** The certificate authorities to trust, in place of Node's own. */
  ca?: string | string[];
  /** How long a whole fetch may take, in place of the default. */
  timeoutMs?: number;
};

/** Returns the real network: the system's resolver, direct connections, and the authorities that `env` trusts. */
export const internetFor = (env: Environment): PageNetwork => ({
  resolve: async (name) => (await lookup(name, { all: true, order: "ipv4first" })).map(({ address }) => address),
  connect: (host, port) => connect({ host, port }),
  ca: readAuthorities(env, () => {}),
});

const ATTEMPT_MS = 5000;
const HEADERS = {
  "user-agent": "flashlite",
  accept: "text/markdown, text/html;q=0.9, text/plain;q=0.9, application/json;q=0.9, */*;q=0.1",
  "accept-encoding": "gzip, br",
};

/** Connects to the first address that answers. Each but the last gets `ATTEMPT_MS`. */
async function connectToAny(
  addresses: string[],
  port: number,
  network: PageNetwork,
  signal: AbortSignal,
): Promise<Socket> {
  const [address = "", ...others] = addresses;
  signal.throwIfAborted();
  const socket = network.connect(address, port);
  try {
    const attemptTimeout = others.length > 0 ? [AbortSignal.timeout(ATTEMPT_MS)] : [];
    await once(socket, "connect", { signal: AbortSignal.any([signal, ...attemptTimeout]) });
    return socket;
  } catch (error) {
    socket.destroy();
    if (others.length === 0) throw error;
    return connectToAny(others, port, network, signal);
  }
}

/**
 * Sends a GET and returns the response, or a failure if the host is not public. Aborting `signal` closes the
 * connection, and the caller must do so in the end.
 */
export async function request(url: URL, network: PageNetwork, signal: AbortSignal): Promise<IncomingMessage | Failure> {
  // `URL` has already turned every other spelling of an address (hex, octal, one number) into the standard one.
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const blocked = failure(`${host} is, or leads to, a local or reserved address. Only public pages can be read.`);
  const isName = isIP(host) === 0;
  if (isName && isLocalName(host)) return blocked;
  signal.throwIfAborted();
  const addresses = isName ? await unlessAborted(network.resolve(host), signal) : [host];
  if (addresses.length === 0) return failure(`${host} has no address. Check the URL.`);
  if (!addresses.every(isPublicAddress)) return blocked;

  const socket = await connectToAny(addresses, Number(url.port || 443), network, signal);
  const servername = isName ? host.replace(/\.$/, "") : undefined;
  const createConnection = () => secure({ socket, host, servername, ca: network.ca, rejectUnauthorized: true });
  const options = { path: url.pathname + url.search, headers: { host: url.host, ...HEADERS } };
  return new Promise((resolve, reject) => {
    get({ ...options, createConnection, signal }, resolve)
      .on("error", reject)
      .on("close", () => reject(new Error("the connection closed")));
  });
}
