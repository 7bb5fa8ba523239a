// Keeps the client's picture of a session's state up to date: its options, commands, plan, title and usage.

import type { Command } from "../host/commands.ts";
import type { SessionState } from "../host/events.ts";
import type { Session } from "../host/project.ts";
import { requestData, resultOf } from "../host/replies.ts";
import { isOpen, type Todo } from "../host/shared.ts";
import type { SessionClient } from "./client.ts";
import { commandToSet, configOptionsOf, type KnownModels, modeStateOf } from "./config-options.ts";

/** The display of one session's state. */
type Status = {
  /** Returns the session's `modes` and `configOptions`, for the answer that opens it. */
  describe(): object;
  /** Starts to send updates. Clients drop those that come before they have been told of the session. */
  start(): void;
  /** Sends whatever of the state has changed. */
  show(): void;
  /** Sends the slash commands, if they have changed. */
  showCommands(): Promise<void>;
  /** Sets a config option, and returns them all. */
  setOption(id: string, value: string): Promise<object[]>;
  /** Sets the options that the client has chosen again, in a session that has been reopened. */
  restore(): Promise<void>;
  stop(): void;
};

/** The protocol has no status for a cancelled task. */
const planEntryOf = ({ content, status }: Todo) =>
  status === "cancelled"
    ? { content: `${content} (cancelled)`, status: "completed", priority: "low" }
    : { content, status, priority: "medium" };

/** Returns the updates that show a session's state, by their kinds. One is left out while there is nothing to show. */
function updatesOf(state: SessionState, models: KnownModels): Record<string, object | undefined> {
  const { mode, todos, title, usage, model } = state;
  const { contextTokens: used, costUsd } = usage;
  const cost = costUsd === undefined ? undefined : { amount: costUsd, currency: "USD" };
  return {
    current_mode_update: { currentModeId: mode },
    config_option_update: { configOptions: configOptionsOf(state, models) },
    // A finished list is dropped when its turn ends. The client keeps it in view, ticked.
    plan: todos.length > 0 ? { entries: todos.map(planEntryOf) } : undefined,
    session_info_update: title ? { title } : undefined,
    usage_update: used !== undefined && model.contextWindow ? { used, size: model.contextWindow, cost } : undefined,
  };
}

/** Creates the display of a session's state. `session` gives the host's session that is open now. */
export async function createStatus(client: SessionClient, session: () => Session): Promise<Status> {
  const listProviders = () => requestData(session(), { type: "list_providers" }, "providers");
  let models: KnownModels = { ...(await listProviders()), listed: [] };
  const chosen = new Map<string, Command>();
  /** The last update of each kind that the client has had, as JSON. */
  const shown = new Map<string, string>();
  let shownTodos: readonly Todo[] = [];
  let isStarted = false;

  function showIfChanged(kind: string, fields: object | undefined): void {
    const json = JSON.stringify(fields);
    if (!fields || !isStarted || shown.get(kind) === json) return;
    shown.set(kind, json);
    client.update(kind, fields);
  }

  function show(): void {
    if (!isStarted) return;
    const state = session().state();
    for (const [kind, fields] of Object.entries(updatesOf(state, models))) showIfChanged(kind, fields);
    if (state.todos.length === 0 && shownTodos.some(isOpen)) showIfChanged("plan", { entries: [] });
    shownTodos = state.todos;
  }

  async function showCommands(): Promise<void> {
    if (!isStarted) return;
    const { commands } = await requestData(session(), { type: "list_commands" }, "commands");
    const availableCommands = commands.map(({ name, help, takesNothing }) => ({
      name,
      description: help,
      input: takesNothing ? undefined : { hint: "arguments, if any" },
    }));
    showIfChanged("available_commands_update", { availableCommands });
  }

  async function showModels(): Promise<void> {
    const { baseUrl } = session().state().model;
    const listed = await requestData(session(), { type: "list_models" }, "models");
    if (session().state().model.baseUrl === baseUrl) models = { ...models, listed: listed.models.map(({ id }) => id) };
    show();
  }

  /** Sends what takes time to find out. The session works without any of it. */
  function showDetails(): void {
    if (isStarted) void Promise.allSettled([showCommands(), showModels(), session().send({ type: "load_usage" })]);
  }

  return {
    describe() {
      const state = session().state();
      const updates = updatesOf(state, models);
      for (const kind of ["current_mode_update", "config_option_update"])
        shown.set(kind, JSON.stringify(updates[kind]));
      return { modes: modeStateOf(state), ...updates.config_option_update };
    },
    start() {
      isStarted = true;
      show();
      showDetails();
    },
    show,
    showCommands,
    async setOption(id, value) {
      const { baseUrl } = session().state().model;
      const command = commandToSet(id, value, session().state(), models);
      resultOf(await session().send(command));
      chosen.set(id, command);
      const isSameServer = session().state().model.baseUrl === baseUrl;
      models = { ...(await listProviders()), listed: isSameServer ? models.listed : [] };
      show();
      if (id === "model") showDetails();
      return configOptionsOf(session().state(), models);
    },
    async restore() {
      for (const command of chosen.values()) resultOf(await session().send(command));
      showDetails();
    },
    stop() {
      isStarted = false;
    },
  };
}
