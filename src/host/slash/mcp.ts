// /mcp: lists the project's MCP servers, adds and removes them, reconnects them, and signs in to them.

import { UsageError } from "../../base/errors.ts";
import { lookup } from "../../base/json.ts";
import { describeServerState, type McpHub } from "../../mcp/hub.ts";
import type { ServerState } from "../../mcp/types.ts";
import { requireOwner } from "../limits.ts";
import { HostError, type MenuItem, type MenuView, message } from "../replies.ts";
import type { CommandContext } from "../session-parts.ts";
import { splitFirstWord } from "../syntax.ts";
import { choiceOf, type SlashHandler } from "./command.ts";
import { addServer, describeRunning, removeServer } from "./mcp-edit.ts";

const ACTIONS: Record<string, (hub: McpHub, name: string, context: CommandContext) => unknown> = {
  reconnect: (hub, name) => hub.reconnect(name),
  enable: (hub, name) => hub.enable(name),
  disable: (hub, name) => hub.disable(name),
  async auth(hub, server, { emit, signal }) {
    try {
      await hub.authenticate(server, (url) => emit({ type: "sign_in", server, url }), signal);
    } catch (error) {
      throw signal.aborted ? new UsageError("Cancelled.") : error;
    }
  },
  logout: (hub, name) => hub.logout(name),
};

function actionsFor({ state, isRemote }: ServerState): string[] {
  if (state === "disabled") return ["enable"];
  if (state === "auth_required") return ["auth", "disable"];
  return isRemote ? ["reconnect", "disable", "auth", "logout"] : ["reconnect", "disable"];
}

function serverMenu(server: ServerState): MenuView {
  const items = actionsFor(server).map(
    (action): MenuItem => ({
      label: action,
      command: { type: "slash", name: "mcp", argument: `${action} ${server.name}` },
    }),
  );
  return { type: "menu", title: server.name, about: [describeServerState(server), server.file], items };
}

/** The actions that change a file. Each takes the rest of the line. */
const EDITS = { add: addServer, "add-json": addServer, remove: removeServer };

async function listServers(target: string | undefined, context: CommandContext): Promise<MenuView> {
  const hub = (await context.project.mcp())?.hub;
  if (!hub?.states().length)
    throw new UsageError("No MCP server is set up. Add one with /mcp add NAME -- COMMAND, or /mcp add NAME URL.");
  if (context.limits.isOneShot) await hub.settled(context.signal);
  const chosen = hub.states().find(({ name }) => name === target);
  if (chosen) return serverMenu(chosen);
  const items = hub.states().map((server) => ({
    label: server.name,
    detail: describeServerState(server),
    command: choiceOf("mcp", "open", server.name),
  }));
  return { type: "menu", title: "MCP servers", items };
}

/** `/mcp [ACTION NAME]` lists the servers, adds or removes one, or acts on one and says what state it ends up in. */
export const mcp: SlashHandler = async ({ argument, choice }, context) => {
  // A whole line from a README may have been pasted.
  const line = argument.replace(/^(?:add\s+)?(?:claude|codex)\s+mcp\s+/, "");
  const [word, rest] = splitFirstWord(line || "list");
  if (word === "list") return listServers(choice?.target, context);
  const edit = lookup(EDITS, word);
  if (edit) return edit(rest, context);

  const action = lookup(ACTIONS, word);
  if (!action || !rest)
    throw new HostError(
      "bad_input",
      `Give one of add, remove, ${Object.keys(ACTIONS).join(", ")}, and a server's name.`,
    );
  requireOwner(context.limits, `/mcp ${word}`);
  const { hub } = await context.project.openMcp();
  context.detach();
  await action(hub, rest, context);
  const state = await describeRunning(rest, context);
  return state ? message(state) : undefined;
};
