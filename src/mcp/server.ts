// Manages one configured MCP server: connects to it, keeps its list of tools current, calls them, and tracks its state.
// A new connection starts only after the previous one has fully closed.

import { isDeepStrictEqual } from "node:util";
import { pause, unlessAborted } from "../base/abort.ts";
import { messageOf } from "../base/errors.ts";
import type { JsonObject } from "../base/json.ts";
import { createAsker } from "./callers.ts";
import { type Catalogue, createCatalogue, type McpPrompt } from "./catalogue.ts";
import { type Client, connect, type ListName } from "./client.ts";
import { type Challenge, RpcError, SignInNeeded } from "./errors.ts";
import { type ListedTool, listTools } from "./listing.ts";
import type { Caller, HubOptions, McpResult, ServerConfig, ServerState } from "./types.ts";
import { waitFor, withTimeout } from "./waiting.ts";

/** A server's state, tools and prompts. `detail` may quote the server, and is not yet redacted or escaped. */
type ServerStatus = Pick<ServerState, "state" | "detail"> & { tools: ListedTool[]; prompts?: McpPrompt[] };

/** A request that a session makes. `convert` turns its result into text and images. */
export type ServerRequest = {
  method: string;
  params: JsonObject;
  headers?: Record<string, string>;
  caller?: Caller;
  convert(result: JsonObject): McpResult;
};

/** One configured server, whether or not it is connected. */
export type Server = {
  config: ServerConfig;
  status(): ServerStatus;
  /** Returns what the server last said about the sign-in that it needs. */
  challenge(): Challenge;
  /** Resolves once the server is no longer connecting, or `signal` aborts. */
  settled(signal: AbortSignal): Promise<void>;
  /** Returns its prompts and resources, while it is connected. */
  catalogue(): Catalogue | undefined;
  /** Makes a session's request, such as a tool call. Throws if it cannot be made, is refused or times out. */
  request(request: ServerRequest, signal: AbortSignal): Promise<McpResult>;
  /** Connects in the background, after closing any current connection. */
  start(): void;
  /** Disconnects, and marks the server as disabled. */
  stop(): Promise<void>;
};

/** The least time between two listings, however often the server announces a change. */
const MIN_REFRESH_INTERVAL_MS = 250;

const NOBODY_ANSWERED =
  "[The server asked the user a question. Nobody can answer during this run, so it was declined.]";

/** Creates the manager for one server. It is disabled until `start` is called. */
export function createServer(config: ServerConfig, options: HubOptions): Server {
  const { name, timeoutMs, startupTimeoutMs } = config;
  let status: ServerStatus = { state: "disabled", tools: [] };
  let statusChange = Promise.withResolvers<void>();
  let challenge: Challenge = {};
  let client: Client | undefined;
  let catalogue: Catalogue | undefined;
  let connection = { abortController: new AbortController(), closed: Promise.resolve() };

  function setStatus(next: ServerStatus): void {
    if (isDeepStrictEqual(status, next)) return;
    status = next;
    statusChange.resolve();
    statusChange = Promise.withResolvers();
    options.onChange();
  }

  /** Returns the status that an error leads to, and remembers the challenge if it asks for a sign-in. */
  function statusAfter(error: unknown): ServerStatus {
    if (!(error instanceof SignInNeeded)) return { state: "failed", detail: messageOf(error), tools: [] };
    challenge = error.challenge;
    return { state: "auth_required", detail: `${error.message} Run /mcp auth ${name}`, tools: [] };
  }

  function disconnect(next: ServerStatus): Promise<void> {
    connection.abortController.abort(new Error("The server was disconnected."));
    setStatus(next);
    return connection.closed;
  }

  /**
   * Connects, and then lists the tools and prompts again after each change, until the connection is lost or `stopSignal` aborts.
   */
  async function runConnection(stopSignal: AbortSignal): Promise<void> {
    const timeoutMessage = `The server was not ready in ${startupTimeoutMs / 1000} s (its "startupTimeout").`;
    let listChange = Promise.withResolvers<void>();
    function onListChanged(list: ListName): void {
      catalogue?.forget(list);
      if (list !== "resources") listChange.resolve();
    }
    async function refreshPrompts(): Promise<void> {
      const prompts = await catalogue?.prompts().catch(() => undefined);
      if (prompts && !stopSignal.aborted && status.state === "connected") setStatus({ ...status, prompts });
    }
    async function refreshTools(from: Client, signal: AbortSignal): Promise<void> {
      listChange = Promise.withResolvers();
      const { tools, warning } = await listTools(from, name, signal);
      if (!stopSignal.aborted) setStatus({ ...status, state: "connected", detail: warning, tools });
      // These are only for a person's list of commands, and the tools do not wait for them.
      if (!options.isUnattended && from.capabilities.prompts) void refreshPrompts();
    }

    try {
      const connected = await withTimeout(startupTimeoutMs, timeoutMessage, stopSignal, async (signal) => {
        client = await connect(config, options, onListChanged, signal);
        catalogue = createCatalogue(client, startupTimeoutMs);
        await refreshTools(client, signal);
        return client;
      });
      const closedOrStopped = AbortSignal.any([stopSignal, connected.ended]);
      for (;;) {
        await unlessAborted(listChange.promise, closedOrStopped);
        // If this fails, the tools that are known may well still work.
        await withTimeout(startupTimeoutMs, timeoutMessage, closedOrStopped, (signal) =>
          refreshTools(connected, signal),
        ).catch(() => {});
        await pause(MIN_REFRESH_INTERVAL_MS, closedOrStopped);
      }
    } catch (error) {
      if (!stopSignal.aborted) setStatus(statusAfter(error));
    } finally {
      await client?.close();
      client = undefined;
    }
  }

  return {
    config,
    status: () => status,
    challenge: () => challenge,
    async settled(signal) {
      while (status.state === "connecting" && !signal.aborted) await waitFor(statusChange.promise, signal);
    },
    catalogue: () => (status.state === "connected" ? catalogue : undefined),
    async request({ method, params, headers, caller = { session: "" }, convert }, signal) {
      const connected = client;
      const { abortController } = connection;
      if (!connected) throw new Error("The server was disconnected.");
      const timeoutMessage = `No answer came in ${timeoutMs / 1000} s (the server's "timeout"), so the call was cancelled.`;
      try {
        return await withTimeout(timeoutMs, timeoutMessage, signal, async (timeLimited, pauseTimeout) => {
          const asker = createAsker(name, caller, pauseTimeout);
          const withNote = (text: string) => (asker.hasFoundNobody() ? `${text}\n${NOBODY_ANSWERED}` : text);
          const result = await connected.request(method, params, timeLimited, { headers, asker }).catch((error) => {
            throw error instanceof RpcError ? new Error(withNote(error.message)) : error;
          });
          const converted = convert(result);
          return { ...converted, text: withNote(converted.text) };
        });
      } catch (error) {
        if (!(error instanceof SignInNeeded) || abortController.signal.aborted) throw error;
        const next = statusAfter(error);
        // The server stays connected if it only wants more access, since its other tools may still work.
        if (error.challenge.wantsMoreScope) setStatus({ ...status, detail: next.detail });
        else disconnect(next);
        throw new Error(`${error.message} Ask the user to run /mcp auth ${name}`);
      }
    },
    start() {
      const abortController = new AbortController();
      const previousClosed = disconnect({ state: "connecting", tools: [] });
      connection = { abortController, closed: previousClosed.then(() => runConnection(abortController.signal)) };
    },
    stop: () => disconnect({ state: "disabled", tools: [] }),
  };
}
