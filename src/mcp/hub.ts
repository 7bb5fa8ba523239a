// The hub: one interface to all of a project's MCP servers. Each server connects in the background, and none waits for
// another.

import { isDeepStrictEqual } from "node:util";
import { unlessAborted } from "../base/abort.ts";
import { messageOf, UsageError } from "../base/errors.ts";
import type { JsonObject } from "../base/json.ts";
import { createRedactor } from "../base/secrets.ts";
import { didYouMean } from "../base/suggest.ts";
import { escapeControls, oneLine, plural } from "../base/text.ts";
import type { Catalogue, McpPrompt, McpResource } from "./catalogue.ts";
import { argumentHeaders } from "./headers.ts";
import type { ListedTool } from "./listing.ts";
import { toolPrefixOf } from "./names.ts";
import { convertPrompt, convertResource, convertResult } from "./results.ts";
import { createServer, type Server, type ServerRequest } from "./server.ts";
import type { Caller, HttpTarget, HubOptions, McpResult, McpTool, ServerConfig, ServerState } from "./types.ts";

/**
 * A set of MCP servers and their tools. Each method that takes a server's name throws a `UsageError` if it is unknown.
 */
export type McpHub = {
  /** Returns the state of every server, in the order in which they were configured. */
  states(): ServerState[];
  /** Returns the tools of the connected servers, ordered by server and then by name. */
  tools(): McpTool[];
  /** Returns the prompts that the connected servers have listed so far. With `isUnattended` there are none. */
  knownPrompts(): { server: string; prompt: McpPrompt }[];
  /** Resolves when no server is connecting, or `signal` aborts. With `name`, only that server counts. */
  settled(signal: AbortSignal, name?: string): Promise<void>;
  /**
   * Finds a tool by its full name, waiting only for the server that it belongs to. Returns the tool, or else a message
   * that tells the model why it is not available and what to do.
   */
  find(fullName: string, signal: AbortSignal): Promise<McpTool | string>;
  /** Calls a tool. A failure is returned as a result, never thrown. The tool's own output is not cut or redacted. */
  call(tool: McpTool, args: JsonObject, signal: AbortSignal, caller?: Caller): Promise<McpResult>;
  /** Lists a server's prompts. Like the next three, it waits for the server, and throws a `UsageError` on any failure. */
  prompts(name: string, signal: AbortSignal): Promise<McpPrompt[]>;
  resources(name: string, signal: AbortSignal): Promise<McpResource[]>;
  getPrompt(name: string, prompt: string, args: JsonObject, signal: AbortSignal, caller?: Caller): Promise<McpResult>;
  readResource(name: string, uri: string, signal: AbortSignal, caller?: Caller): Promise<McpResult>;
  /** Changes the set of servers. One whose settings are the same keeps its connection. Resolves when the rest have stopped. */
  configure(configs: readonly ServerConfig[]): Promise<void>;
  /** Closes a server's connection if it has one, and connects again in the background. */
  reconnect(name: string): void;
  /** Starts a server that is disabled. */
  enable(name: string): void;
  /** Stops a server. Its definition is not changed. */
  disable(name: string): void;
  /**
   * Signs in to a server, and resolves once it has reconnected. `open` gets the http(s) URL of the consent page, to
   * show in a browser. Throws a `UsageError` if the sign-in fails.
   */
  authenticate(name: string, open: (url: string) => void, signal: AbortSignal): Promise<void>;
  /** Deletes and revokes a server's tokens, and reconnects without them. */
  logout(name: string): Promise<void>;
  /** Stops every server. */
  close(): Promise<void>;
};

type ToolLookup = { ok: true; server: Server; listed: ListedTool } | { ok: false; text: string };

const MAX_DETAIL_CHARS = 400;
const MAX_ERROR_CHARS = 4000;

/** Describes a server's state for the user, as in "connected, 3 tools" or "failed (the reason)". */
export function describeServerState({ name, state, tools, detail }: ServerState): string {
  if (state === "auth_required") return `needs a sign-in: /mcp auth ${name}`;
  let summary: string = state;
  if (state === "connected") summary += `, ${plural(tools, "tool")}`;
  return detail ? `${summary} (${detail})` : summary;
}

/** Creates a hub, and starts connecting to every server that is not disabled. It returns without waiting for them. */
export function openHub(configs: readonly ServerConfig[], callerOptions: HubOptions): McpHub {
  const closing = new AbortController();
  const redactor = createRedactor([]);
  let isOpen = false;
  const options: HubOptions = {
    ...callerOptions,
    onChange() {
      if (isOpen) callerOptions.onChange();
    },
    onSecret(secret) {
      redactor.add(secret);
      callerOptions.onSecret(secret);
    },
  };
  function startServer(config: ServerConfig): Server {
    for (const secret of config.secrets) redactor.add(secret);
    const server = createServer(config, options);
    if (!config.disabled) server.start();
    return server;
  }
  let servers = configs.map(startServer);
  isOpen = true;

  /** Makes text that may quote a server safe to show: one short line, with secrets redacted and controls escaped. */
  function sanitize(text: string, maxChars = MAX_DETAIL_CHARS): string {
    // Redaction comes before the cut, since half a key would no longer match.
    return escapeControls(oneLine(redactor.slice(text, 0, 4 * maxChars), maxChars));
  }

  const isDisabled = (server: Server) => server.status().state === "disabled";

  function restart(server: Server): void {
    if (isOpen) server.start();
  }

  function serverNamed(name: string): Server {
    const server = servers.find(({ config }) => config.name === name);
    if (server) return server;
    const names = servers.map(({ config }) => config.name);
    throw new UsageError(`There is no MCP server called "${sanitize(name)}".${didYouMean(name, names)}`);
  }

  function stateOf({ config, status }: Server): ServerState {
    const { state, detail, tools } = status();
    const { name, file, target } = config;
    const result: ServerState = { name, file, isRemote: target.type === "http", state, tools: tools.length };
    if (detail) result.detail = sanitize(detail);
    return result;
  }

  function explainMissingTool(server: Server, fullName: string): string {
    const { name, state, detail } = stateOf(server);
    const subject = `The MCP server "${name}"`;
    switch (state) {
      case "connected": {
        const names = server.status().tools.map(({ tool }) => tool.fullName);
        return `${subject} has no tool ${sanitize(fullName)}.${didYouMean(fullName, names)}`;
      }
      case "connecting":
        return `${subject} is still connecting. Try again shortly.`;
      case "disabled":
        return `${subject} is disabled. Ask the user to run /mcp enable ${name}`;
      case "auth_required":
        return `${subject} needs a sign-in. Ask the user to run /mcp auth ${name}`;
      case "failed":
        return `${subject} has failed (${detail}). Ask the user to run /mcp reconnect ${name}`;
    }
  }

  async function lookUpTool(fullName: string, signal: AbortSignal): Promise<ToolLookup> {
    const server = servers.find(({ config }) => fullName.startsWith(toolPrefixOf(config.name)));
    if (!server) {
      const prefixes = servers.map(({ config }) => toolPrefixOf(config.name)).join(", ") || "none";
      return {
        ok: false,
        text: `No MCP server has a tool ${sanitize(fullName)}. Names begin with one of: ${prefixes}.`,
      };
    }
    await server.settled(signal);
    const listed = server.status().tools.find(({ tool }) => tool.fullName === fullName);
    if (!listed) return { ok: false, text: explainMissingTool(server, fullName) };
    return { ok: true, server, listed };
  }

  /** Waits for a server and then runs `use`, for the user. Any failure but an abort becomes a `UsageError`. */
  async function whenConnected<T>(
    name: string,
    signal: AbortSignal,
    use: (server: Server, catalogue: Catalogue) => Promise<T>,
  ): Promise<T> {
    const server = serverNamed(name);
    await server.settled(signal);
    signal.throwIfAborted();
    const catalogue = server.catalogue();
    if (!catalogue) throw new UsageError(`MCP server ${name}: ${describeServerState(stateOf(server))}`);
    return unlessAborted(use(server, catalogue), signal).catch((error) => {
      throw signal.aborted ? signal.reason : new UsageError(`MCP server ${name}: ${sanitize(messageOf(error))}`);
    });
  }

  const fetchContent = (name: string, request: ServerRequest, signal: AbortSignal): Promise<McpResult> =>
    whenConnected(name, signal, async (server) => {
      const result = await server.request(request, signal);
      if (!result.ok) throw new Error(result.text);
      return result;
    });

  /** Runs `change`, which signs in or out, and then reconnects the server with the tokens that result. */
  async function changeTokens(server: Server, signal: AbortSignal, change: (remote: HttpTarget) => Promise<void>) {
    const { name, target } = server.config;
    if (target.type !== "http") throw new UsageError(`"${name}" is a local program, and has no sign-in.`);
    try {
      await change(target);
    } catch (error) {
      throw signal.aborted ? signal.reason : new UsageError(sanitize(messageOf(error)));
    }
    if (!isDisabled(server)) restart(server);
  }

  return {
    states: () => servers.map(stateOf),
    tools: () => servers.flatMap((server) => server.status().tools.map(({ tool }) => tool)),
    knownPrompts: () =>
      servers.flatMap(({ config, status }) =>
        (status().prompts ?? []).map((prompt) => ({ server: config.name, prompt })),
      ),
    async settled(signal, name) {
      while (!signal.aborted) {
        const connecting = servers.find(
          ({ status, config }) => status().state === "connecting" && config.name === (name ?? config.name),
        );
        if (!connecting) return;
        await connecting.settled(signal);
      }
    },
    async find(fullName, signal) {
      const found = await lookUpTool(fullName, signal);
      return found.ok ? found.listed.tool : found.text;
    },
    async call({ fullName }, args, signal, caller) {
      try {
        const found = await lookUpTool(fullName, signal);
        if (!found.ok) return found;
        const params = { name: found.listed.tool.name, arguments: args };
        const headers = argumentHeaders(found.listed.headerArguments, args);
        return await found.server.request(
          { method: "tools/call", params, headers, caller, convert: convertResult },
          signal,
        );
      } catch (error) {
        const text = signal.aborted ? "The call was cancelled." : sanitize(messageOf(error), MAX_ERROR_CHARS);
        return { ok: false, text };
      }
    },
    prompts: (name, signal) => whenConnected(name, signal, (_, catalogue) => catalogue.prompts()),
    resources: (name, signal) => whenConnected(name, signal, (_, catalogue) => catalogue.resources()),
    getPrompt(name, prompt, args, signal, caller) {
      const params = { name: prompt, arguments: args };
      return fetchContent(name, { method: "prompts/get", params, caller, convert: convertPrompt }, signal);
    },
    readResource: (name, uri, signal, caller) =>
      fetchContent(name, { method: "resources/read", params: { uri }, caller, convert: convertResource }, signal),
    async configure(wanted) {
      if (!isOpen) return;
      const before = servers;
      servers = wanted.map(
        (config) => before.find((each) => isDeepStrictEqual(each.config, config)) ?? startServer(config),
      );
      const stopping = before.filter((server) => !servers.includes(server)).map((server) => server.stop());
      await Promise.all(stopping);
    },
    reconnect(name) {
      restart(serverNamed(name));
    },
    enable(name) {
      if (isDisabled(serverNamed(name))) restart(serverNamed(name));
    },
    disable(name) {
      serverNamed(name).stop();
    },
    async authenticate(name, open, cancel) {
      const server = serverNamed(name);
      const signal = AbortSignal.any([cancel, closing.signal]);
      if (isDisabled(server)) throw new UsageError(`"${name}" is disabled. First run /mcp enable ${name}`);
      await server.settled(signal);
      await changeTokens(server, signal, async (remote) => {
        const { signIn } = await import("./oauth/sign-in.ts");
        await signIn(options.network, remote, {
          challenge: server.challenge(),
          open,
          onSecret: options.onSecret,
          signal,
        });
      });
      await server.settled(signal);
    },
    async logout(name) {
      await changeTokens(serverNamed(name), closing.signal, async ({ url }) => {
        const { signOut } = await import("./oauth/grant.ts");
        await signOut(options.network, url, closing.signal);
      });
    },
    async close() {
      isOpen = false;
      closing.abort();
      await Promise.all(servers.map((server) => server.stop()));
    },
  };
}
