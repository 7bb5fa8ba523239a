// Opens a project's MCP servers for use by its sessions, which all share them.

import type { Redactor } from "../base/secrets.ts";
import type { Settings } from "../config/schema.ts";
import type { Network } from "../llm/network.ts";
import { commandEnvironment } from "../system/command-environment.ts";
import type { Workspace } from "../system/workspace.ts";
import { describeServerState, type McpHub, openHub } from "./hub.ts";
import { type McpTools, offerTools } from "./tools.ts";
import type { Caller, ServerConfig } from "./types.ts";

/** A project's running MCP servers. */
export type McpServers = {
  hub: McpHub;
  /** Returns their tools, as one session's agent offers them to a model. */
  toolsFor(caller: Caller): McpTools;
  /** Set this to be told, in a line for the user, each time that a server fails or starts to need a sign-in. */
  onProblem?(text: string): void;
  /** Set this to be told each time that the hub's `knownPrompts` change. */
  onPromptsChanged?(): void;
};

type ServersOptions = {
  network: Network;
  workspace: Workspace;
  settings: Settings;
  redactor: Redactor;
  isUnattended?: boolean;
};

/** Starts connecting to the configured servers in the background. Call `hub.close()` on the result to stop them. */
export function openServers(configs: readonly ServerConfig[], options: ServersOptions): McpServers {
  const { workspace, settings, redactor, network, isUnattended } = options;
  const lastStates = new Map<string, string>();
  let lastPrompts = "[]";
  const hub = openHub(configs, {
    cwd: workspace.root,
    network,
    isUnattended,
    env: commandEnvironment(workspace, settings.command_env),
    onSecret: redactor.add,
    onChange() {
      for (const server of hub.states()) {
        const isTrouble = server.state === "failed" || server.state === "auth_required";
        if (isTrouble && lastStates.get(server.name) !== server.state) {
          servers.onProblem?.(`MCP server ${server.name}: ${describeServerState(server)}`);
        }
        lastStates.set(server.name, server.state);
      }
      const prompts = JSON.stringify(hub.knownPrompts());
      if (prompts !== lastPrompts) servers.onPromptsChanged?.();
      lastPrompts = prompts;
    },
  });
  const servers: McpServers = { hub, toolsFor: offerTools(hub, settings.mcp_wait_ms) };
  return servers;
}
