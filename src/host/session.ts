// A session: commands in, events out, as plain JSON. This file assembles one from its parts.

import { dirname } from "node:path";
import { type Controls, createControls } from "../agent/controls.ts";
import { UsageError } from "../base/errors.ts";
import { copyJson } from "../base/json.ts";
import { once } from "../base/once.ts";
import { type StoredSession, sessionFolderOf } from "../sessions/paths.ts";
import type { Workspace } from "../system/workspace.ts";
import type { Tool } from "../tools/tool.ts";
import { hideChannelTokens } from "./channel-tokens.ts";
import { startingProfile } from "./choices.ts";
import { type ClientServices, lentTools, withEditorFiles } from "./client-services.ts";
import type { Command } from "./commands.ts";
import {
  type ConversationSource,
  lockSaved,
  type OpenConversation,
  openConversation,
  type SavedConversation,
} from "./conversation.ts";
import { createDispatcher } from "./dispatch.ts";
import { createEmitter, type Emitter, type Listener } from "./emitter.ts";
import { historyEvent, type SessionState } from "./events.ts";
import { type Limits, limitsFor, rulesInForce, startingMode } from "./limits.ts";
import { createModelSelection } from "./models.ts";
import type { Permissions } from "./project-config.ts";
import type { Reply } from "./replies.ts";
import type { ProjectResources } from "./resources.ts";
import { launchRules, launchTools } from "./run-options.ts";
import { checkSessionOptions, type SessionOptions } from "./session-options.ts";
import type { SessionParts } from "./session-parts.ts";
import { readChoices, readState } from "./state.ts";
import { createTurnQueue } from "./turn-queue.ts";

/** A conversation with an agent, as a front end sees it. */
export type Session = {
  /**
   * Carries out a command. Commands take effect in the order sent, but `interrupt` and `cancel_commands` at once. It
   * never rejects: a failure is a reply.
   */
  send(command: Command): Promise<Reply>;
  /**
   * Adds a listener, and returns the function that removes it. The first listener also gets the events emitted while
   * the session was opening.
   */
  subscribe(listener: Listener): () => void;
  state(): SessionState;
  /** Interrupts any turn and stops every job, and resolves when all has ended and been saved. */
  close(): Promise<void>;
};

/** What a session starts from. `problem` is there if a config file is broken, and then no agent may start. */
type Start = Permissions & { problem?: UsageError };

async function loadStart(project: ProjectResources, limits: Limits, usesTools: boolean): Promise<Start> {
  try {
    const permissions = await project.config.permissions();
    // Loaded now, so that questions about trust come before the session's first event.
    if (usesTools) await project.promptExtensions();
    if (usesTools) await project.agentExtensions();
    return permissions;
  } catch (error) {
    // The one input of a one-shot run may be /undo, which must work even if the change to undo broke the config.
    if (limits.isOneShot && error instanceof UsageError) return { rules: [], warnings: [], problem: error };
    throw error;
  }
}

async function findSaved(
  { project: { location }, isTemporary, limits }: SessionParts,
  options: SessionOptions,
): Promise<SavedConversation | undefined> {
  if (options.resume === undefined) return undefined;
  const { checkWorkspace, forkSession } = await import("../sessions/saved.ts");
  const stored = await (await import("./saved-sessions.ts")).findSaved(location, options.resume);
  checkWorkspace(stored, location, options.acceptLostFolder);
  if (!options.fork || isTemporary) return stored;
  // If a one-shot run turns out to have nothing to do, its copy must not become the folder's latest session.
  return { ...(await forkSession(stored, location)), isKeptOnlyIfUsed: limits.isOneShot };
}

type Assembly = Pick<
  SessionParts,
  | "project"
  | "limits"
  | "usesTools"
  | "acceptLostFolder"
  | "controls"
  | "configuredRules"
  | "isTemporary"
  | "extraTools"
  | "chat"
> & {
  start: Start;
  services: ClientServices;
  newId?: string;
  emitter: Emitter;
  onChange(): void;
};

function assemble({
  start,
  services,
  newId,
  emitter,
  onChange,
  ...given
}: Assembly): SessionParts & { open(saved?: StoredSession): Promise<void>; closeWorkspaces(): void } {
  const { project, limits, isTemporary } = given;
  const { emit } = emitter;
  const warn = (text: string) => emit({ type: "notice", level: "warning", text: project.redactor.text(text) });
  const workspace = project.openWorkspace();
  // Not in the session's own scratch folder, which the model may read and change.
  let storage: Workspace | undefined;
  function privateFolder(): string {
    storage ??= project.openWorkspace();
    return storage.scratch;
  }
  const sessionFolder = isTemporary ? privateFolder() : sessionFolderOf(workspace);
  const models = createModelSelection(project, start.projectModel);

  function requireUsable(): void {
    if (start.problem) throw start.problem;
    for (const warning of start.warnings) project.warnOnce(warning);
    models.endpoint();
  }
  const source: ConversationSource = {
    workspace,
    sessionFolder,
    isTemporary,
    redactor: project.redactor,
    choices: () => readChoices(parts),
    emit,
    warn,
    onChange,
    async startEngine(conversation, signal, firstWork) {
      requireUsable();
      const { startEngine } = await import("./start-engine.ts");
      const adaptTools = (tools: readonly Tool[]) =>
        withEditorFiles(tools, services, { privateFolder, turnStart: parts.turns.startedAt });
      return startEngine({ ...given, models, workspace, emit, adaptTools }, conversation, signal, firstWork);
    },
  };
  let current: OpenConversation = openConversation(source, undefined, newId);

  async function replaceConversation(chosen: StoredSession | undefined, reason: "opened" | "switched"): Promise<void> {
    const needsCopy = chosen && isTemporary && dirname(chosen.file) !== sessionFolder;
    const saved = needsCopy
      ? await (await import("../sessions/saved.ts")).forkSession(chosen, workspace, sessionFolder)
      : chosen;
    // The lock comes first, so that a session that is in use leaves the current one open. A one-shot run may only read.
    const locked = saved && !limits.isOneShot ? await lockSaved(saved) : undefined;
    await current.close();
    current = openConversation(source, locked ?? saved);
    emit(project.redactor.data(historyEvent(reason, locked)));
    if (locked?.choices && limits.isOwner)
      await (await import("./restore-choices.ts")).restoreChoices(locked.choices, parts);
    // Starting the agent reports damaged lines and unfinished calls, which the user should see before they type.
    if (locked) await current.engine(new AbortController().signal);
    onChange();
  }

  const parts: ReturnType<typeof assemble> = {
    ...given,
    workspace,
    models,
    sessionFolder,
    emit,
    warn,
    requireUsable,
    conversation: () => current,
    open: async (saved) => saved && replaceConversation(saved, "opened"),
    closeWorkspaces() {
      project.closeWorkspace(workspace);
      if (storage) project.closeWorkspace(storage);
    },
    switchTo: (saved) => replaceConversation(saved, "switched"),
    turns: createTurnQueue({
      engine: (signal, work) => current.engine(signal, work),
      redact: project.redactor.text,
      emit,
      onChange,
    }),
  };
  return parts;
}

/** Opens a session in a project. `onClose` is called when it has closed. */
export async function openSession(
  project: ProjectResources,
  given: SessionOptions,
  services: ClientServices,
  onClose: () => void,
): Promise<Session> {
  const options = checkSessionOptions(given);
  const { frontEnd = "program", attended, maxMode, tools: usesTools = true } = options;
  const limits = limitsFor({ frontEnd, attended, maxMode });
  const settings = project.config.settings();
  const mode = startingMode(options.mode, settings, limits);
  await hideChannelTokens(project);
  const start = await loadStart(project, limits, usesTools);
  const profile = usesTools && !start.problem ? await startingProfile(project) : undefined;
  const lent = await lentTools(services);
  const configuredRules = { fromConfig: start.rules, fromLaunch: [...(await launchRules(project)), ...lent.rules] };
  const allowedTools = usesTools ? await launchTools(project) : [];

  const emitter = createEmitter(project.warn);
  const state = (): SessionState => project.redactor.data(readState(parts));
  let lastState = "";
  function emitStateIfChanged(): void {
    const now = state();
    const json = JSON.stringify(now);
    if (json === lastState) return;
    lastState = json;
    emitter.emit({ type: "state", state: now });
  }
  const rules = rulesInForce(configuredRules, mode, limits);
  const { verify } = project.overrides;
  const { offersAlways, isRemote } = limits;
  const appendedPrompt = [project.overrides.appendedPrompt, services.chat?.briefing].filter(Boolean).join("\n");
  const controls: Controls = createControls(
    { mode, rules, settings, offersAlways, isRemote, profile, verify, allowedTools, appendedPrompt },
    emitStateIfChanged,
  );
  const parts = assemble({
    project,
    limits,
    usesTools,
    acceptLostFolder: options.acceptLostFolder,
    isTemporary: options.save === false,
    controls,
    configuredRules,
    extraTools: lent.tools,
    chat: services.chat,
    start,
    services,
    newId: options.newId,
    emitter,
    onChange: emitStateIfChanged,
  });
  const dispatcher = createDispatcher(parts, { mustWait: emitter.isDelivering, afterEach: emitStateIfChanged });

  const onCommandsChanged = () => emitter.emit({ type: "commands_changed" });
  project.commandListeners.add(onCommandsChanged);

  const close = once(async () => {
    project.commandListeners.delete(onCommandsChanged);
    const finishing = dispatcher.close();
    parts.turns.interrupt();
    await finishing;
    await parts.turns.idle();
    try {
      await parts.conversation().close();
    } finally {
      parts.closeWorkspaces();
      emitter.close();
      onClose();
    }
  });

  try {
    if (!limits.isOneShot) parts.requireUsable();
    await parts.open(await findSaved(parts, options));
    // The servers connect while the user types.
    if (usesTools && !limits.isOneShot) await project.mcp();
  } catch (error) {
    await close();
    throw error;
  }
  emitter.endOpening();
  return { send: dispatcher.send, subscribe: emitter.subscribe, state: () => copyJson(state()), close };
}
