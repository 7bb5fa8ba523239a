// What the sessions of one project share. Each piece is loaded or started when a session first needs it.

import { resolve } from "node:path";
import type { Environment } from "../base/environment.ts";
import { ignoreErrors } from "../base/errors.ts";
import { once } from "../base/once.ts";
import { expandHome } from "../base/paths.ts";
import { createRedactor, type Redactor } from "../base/secrets.ts";
import type { Endpoint } from "../config/endpoint.ts";
import type { ProjectLocation } from "../config/paths.ts";
import type { Reporter } from "../extensions/diagnostics.ts";
import type { Connection } from "../llm/http.ts";
import type { Network } from "../llm/network.ts";
import type { McpServers } from "../mcp/servers.ts";
import type { Sandbox } from "../system/sandbox/sandbox.ts";
import { closeWorkspace, openWorkspace, realFolder, type Workspace } from "../system/workspace.ts";
import type { AgentExtensions, PromptExtensions } from "./extensions.ts";
import { checkOverrides, type Overrides } from "./overrides.ts";
import { type AskTrust, openProjectConfig, type ProjectConfig } from "./project-config.ts";

/** What `openProject` needs. The host takes nothing from the process: all of it comes from here. */
export type ProjectOptions = {
  /** The project's folder, as an absolute path. */
  cwd: string;
  /** The environment for finding the user's files, for the endpoint's variables and proxies, and for commands. */
  env: Environment;
  overrides?: Overrides;
  /** Makes every request to models and MCP servers, in place of the built-in `fetch`. */
  fetch?: typeof fetch;
  /** The front end's own secrets, which are hidden as keys are. */
  secrets?: readonly string[];
  /** Asks the user whether to trust one of the project's files. The answer is saved. Without it, nobody is asked. */
  trust?: AskTrust;
  /** No session of the project will be attended, so MCP servers are not told that they may ask questions. */
  isUnattended?: boolean;
  /** Takes the warnings that belong to no one session, such as a mistake in a file or a failed MCP server. */
  warn(text: string): void;
  /** Takes the sizes, statuses and timings of requests, and never their content. */
  debug?(line: string): void;
};

/** A project's MCP servers. `scratch` is their $TMPDIR. */
type RunningServers = McpServers & { scratch: string };

/** The shared parts of an open project. */
export type ProjectResources = {
  location: ProjectLocation;
  overrides: Overrides;
  config: ProjectConfig;
  redactor: Redactor;
  warn(text: string): void;
  /** Like `warn`, but says each thing once, however many sessions meet it. */
  warnOnce(text: string): void;
  promptExtensions(): Promise<PromptExtensions>;
  /** Has the commands, skills and profiles read from disk again when they are next needed. */
  forgetPromptExtensions(): void;
  agentExtensions(): Promise<AgentExtensions>;
  /** Starts the MCP servers, if any are set up. */
  mcp(): Promise<RunningServers | undefined>;
  /** Starts the MCP servers. It works with none too, so that some can be added later. */
  openMcp(): Promise<RunningServers>;
  /** Lists the MCP servers, and starts none. */
  mcpServerNames(): Promise<string[]>;
  /** Each of these is called when the slash commands have changed. */
  commandListeners: Set<() => void>;
  network(): Promise<Network>;
  /** Resolves to a function that makes a connection to an endpoint, through the project's network. */
  connector(): Promise<(endpoint: Endpoint) => Connection>;
  /** Creates a workspace with a scratch folder of its own. */
  openWorkspace(): Workspace;
  closeWorkspace(workspace: Workspace): void;
  /** Opens the sandbox for a workspace. All of a project's sandboxes guard its files together. */
  openSandbox(workspace: Workspace): Promise<Sandbox>;
  /** Stops the MCP servers and closes the connections. */
  close(): Promise<void>;
  /** Closes every workspace that is still open. It is synchronous. */
  closeWorkspaces(): void;
};

/**
 * Checks the project's folders and reads the user's config. Throws a `UsageError` if a folder cannot be used. `closing`
 * resolves when the project begins to close.
 */
export function openResources(options: ProjectOptions, closing: Promise<void>): ProjectResources {
  const overrides = checkOverrides(options.overrides ?? {});
  // A copy, so that a later change to the caller's object cannot reach a running session.
  const env = { ...options.env };
  const root = realFolder(options.cwd, "the project's folder");
  const location = { root, env };
  const added = (overrides.addedFolders ?? []).map((path) =>
    realFolder(resolve(root, expandHome(path, env)), `--add-dir ${path}`),
  );
  const redactor = createRedactor([env.FLASHLITE_API_KEY?.trim() ?? "", ...(options.secrets ?? [])]);
  const warn = (text: string) => void ignoreErrors(() => options.warn(redactor.text(text)));
  const trace = options.debug && ((line: string) => void ignoreErrors(() => options.debug?.(redactor.text(line))));
  const config = openProjectConfig({ location, overrides, redactor, warn, askTrust: options.trust, closing });
  const warned = new Set<string>();
  const workspaces = new Set<Workspace>();
  let hub: McpServers["hub"] | undefined;
  let promptExtensions: Promise<PromptExtensions> | undefined;
  const closers: (() => Promise<void>)[] = [];

  const report: Reporter = ({ path, status, reason }) => {
    if (status === "warning") resources.warnOnce(`${path}: ${reason}.`);
  };
  const sandboxGuards = once(async () => (await import("../system/sandbox/guards.ts")).createSandboxGuards());
  const projectKeys = once(async () => {
    const keys = (await import("./keys.ts")).createProjectKeys({ config, overrides, location }, redactor);
    closers.push(keys.close);
    return keys;
  });

  const resources: ProjectResources = {
    location,
    overrides,
    config,
    redactor,
    warn,
    warnOnce(text) {
      if (!warned.has(text)) warn(text);
      warned.add(text);
    },
    promptExtensions() {
      promptExtensions ??= import("./extensions.ts").then(({ loadPromptExtensions }) =>
        loadPromptExtensions(resources, report),
      );
      return promptExtensions;
    },
    forgetPromptExtensions() {
      promptExtensions = undefined;
    },
    agentExtensions: once(async () => {
      const { loadAgentExtensions } = await import("./extensions.ts");
      const extensions = await loadAgentExtensions({
        location,
        report,
        isTrusted: config.isTrusted,
        hooksRoot: overrides.launchedIn,
        promptExtensions: resources.promptExtensions,
      });
      if (overrides.mcpServers) (await import("./client-servers.ts")).addClientServers(extensions, resources);
      for (const secret of extensions.secrets) redactor.add(secret);
      return extensions;
    }),
    commandListeners: new Set(),
    mcp: async () => ((await resources.mcpServerNames()).length > 0 ? resources.openMcp() : undefined),
    mcpServerNames: async () => (hub?.states() ?? (await resources.agentExtensions()).servers).map(({ name }) => name),
    openMcp: once(async () => {
      const { servers: configs } = await resources.agentExtensions();
      const { openServers } = await import("../mcp/servers.ts");
      const network = await resources.network();
      const workspace = resources.openWorkspace();
      const servers = openServers(configs, {
        workspace,
        network,
        redactor,
        settings: config.settings(),
        isUnattended: options.isUnattended,
      });
      hub = servers.hub;
      servers.onProblem = warn;
      servers.onPromptsChanged = () => {
        for (const listener of resources.commandListeners) listener();
      };
      closers.unshift(servers.hub.close);
      const { rules } = await config.permissions();
      const { unmatchedRuleWarnings } = await import("./mcp-rules.ts");
      void servers.hub.settled(new AbortController().signal).then(() => {
        for (const text of unmatchedRuleWarnings(rules, servers.hub)) warn(text);
      });
      return { ...servers, scratch: workspace.scratch };
    }),
    network: once(async () => {
      const network = (await import("../llm/network.ts")).createNetwork(env, options.fetch, resources.warnOnce);
      closers.push(network.close);
      return network;
    }),
    async connector() {
      const { createConnection } = await import("../llm/http.ts");
      const network = await resources.network();
      const { sourceFor } = await projectKeys();
      return (endpoint) => {
        const idleTimeoutMs = config.settings().idle_timeout_ms;
        return createConnection(endpoint, { network, keys: sourceFor(endpoint), trace, idleTimeoutMs });
      };
    },
    openWorkspace() {
      const workspace = openWorkspace(location, added);
      workspaces.add(workspace);
      return workspace;
    },
    closeWorkspace(workspace) {
      if (workspaces.delete(workspace)) closeWorkspace(workspace);
    },
    async openSandbox(workspace) {
      const { openSandbox } = await import("../system/sandbox/sandbox.ts");
      return openSandbox(workspace, await sandboxGuards());
    },
    async close() {
      for (const close of closers.splice(0)) await close();
    },
    closeWorkspaces() {
      for (const workspace of workspaces) resources.closeWorkspace(workspace);
    },
  };
  return resources;
}
