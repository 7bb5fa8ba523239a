// The host's entry point. Every front end opens a project here, and gets its sessions from it.

import { isAbsolute } from "node:path";
import { ignoreErrors, UsageError } from "../base/errors.ts";
import { once } from "../base/once.ts";
import { configFile } from "../config/paths.ts";
import type { ChatExec } from "./chat-command.ts";
import type { CheckResult } from "./check-result.ts";
import type { ClientServices } from "./client-services.ts";
import type { Explanation } from "./explain.ts";
import { launchEndpoint } from "./launch-endpoint.ts";
import type { Relay } from "./relay.ts";
import { HostError } from "./replies.ts";
import type { Changes, StatusEntry } from "./repository.ts";
import { openResources, type ProjectOptions } from "./resources.ts";
import type { SessionInfo } from "./saved-sessions.ts";
import { openSession, type Session } from "./session.ts";
import type { SessionOptions } from "./session-options.ts";
import type { SetupDialog } from "./setup/dialog.ts";
import type { KeyToChange, SetupResult } from "./setup/flow.ts";

export { isSessionId, newSessionId } from "../sessions/paths.ts";
export type { ProjectOptions, Relay, Session, SessionInfo, SessionOptions };

const loadSaved = () => import("./saved-sessions.ts");

/** A folder with its config, extensions and MCP servers, in which any number of sessions can be open. */
export type Project = {
  /** The project's folder, as a real path. */
  folder: string;
  /** The user's config file, whether or not it exists. */
  configFile: string;
  /** Lists the folder's saved sessions, the latest first. */
  listSessions(): Promise<SessionInfo[]>;
  /** Lists the saved sessions of every folder, the latest first. */
  listAllSessions(): Promise<SessionInfo[]>;
  /** Copies a saved session of this folder, which may be open, and returns the copy's id. */
  forkSession(id: string): Promise<string>;
  /** Deletes the saved session with this whole id, in any folder, if there is one. Throws an "in_use" error if it is open. */
  deleteSession(id: string): Promise<void>;
  /** Opens a new or a saved session. Throws a `UsageError` that says what to do if it cannot. */
  openSession(options: SessionOptions, services?: ClientServices): Promise<Session>;
  /** Reads the uncommitted work of a folder that is a repository's top. `wholeFiles` asks for every line of some files. */
  readChanges(wholeFiles?: string[]): Promise<Changes>;
  /** Lists what `git status` would. */
  readStatus(): Promise<StatusEntry[]>;
  /** Runs an `exec` command of channels.json, and returns its output. */
  runChatExec(command: ChatExec): Promise<string>;
  /** Whether an endpoint is configured. Throws a `UsageError` if the config cannot be read. */
  hasEndpoint(): boolean;
  /** Adds, changes or removes a provider, or changes the key of `inUse`. Keys reach the host only through this dialog. */
  setup(dialog: SetupDialog, inUse?: KeyToChange): Promise<SetupResult>;
  /** Tries each thing that a session depends on. */
  check(): AsyncGenerator<CheckResult>;
  /** Returns a function that says what auto mode would do with a shell command, and runs nothing. */
  commandExplainer(): Promise<(command: string) => Promise<Explanation>>;
  /** Returns `text` with every key that the project knows hidden. */
  redact(text: string): string;
  /** Closes the sessions, stops the MCP servers and removes the scratch folders. */
  close(): Promise<void>;
  /** Does the part of `close` that can be done at once. It is for a process that is exiting. */
  closeNow(): void;
};

/** Opens a project. It reads the user's config, and leaves all else until a session needs it. */
export async function openProject(options: ProjectOptions): Promise<Project> {
  if (typeof options.cwd !== "string" || !isAbsolute(options.cwd))
    throw new UsageError('"cwd" must be an absolute path.');
  const closing = Promise.withResolvers<void>();
  const resources = openResources(options, closing.promise);
  const { location, config, redactor } = resources;
  // Promises, so that closing also waits for a session that is still opening.
  const sessions = new Set<Promise<Session>>();
  let isClosed = false;
  let hasOpenedSession = false;
  // The check lists these among its results instead.
  function warnOfConfig(): void {
    for (const warning of ignoreErrors(config.user)?.warnings ?? []) resources.warnOnce(warning);
  }

  return {
    folder: location.root,
    configFile: configFile(location.env),
    listSessions: async () => (await loadSaved()).listSaved(location, redactor, "project"),
    listAllSessions: async () => (await loadSaved()).listSaved(location, redactor, "all"),
    forkSession: async (id) => (await loadSaved()).forkSaved(location, id),
    deleteSession: async (id) => (await loadSaved()).deleteSaved(location, id),
    async openSession(sessionOptions, services = {}) {
      const source = services.relay ? (await import("./relay.ts")).withRelay(resources, services.relay) : resources;
      if (isClosed) throw new HostError("closed", "This project is closed. Open it again.");
      // A project may stay open for days, and a deny rule that was added meanwhile must hold.
      if (hasOpenedSession) config.reload();
      hasOpenedSession = true;
      warnOfConfig();
      const opening: Promise<Session> = openSession(source, sessionOptions, services, () => sessions.delete(opening));
      sessions.add(opening);
      opening.catch(() => sessions.delete(opening));
      return opening;
    },
    readChanges: async (wholeFiles) => (await import("./repository.ts")).readChanges(resources, wholeFiles),
    readStatus: async () => (await import("./repository.ts")).readStatus(location),
    runChatExec: async (command) => (await import("./chat-command.ts")).runChatExec(resources, command),
    hasEndpoint() {
      warnOfConfig();
      return launchEndpoint(resources) !== undefined;
    },
    setup: async (dialog, inUse) => (await import("./setup/flow.ts")).runSetup(resources, dialog, inUse),
    async *check() {
      yield* (await import("./check.ts")).runChecks(resources);
    },
    commandExplainer: async () => (await import("./explain.ts")).createExplainer(resources),
    redact: redactor.text,
    close: once(async () => {
      isClosed = true;
      closing.resolve();
      await Promise.allSettled([...sessions].map(async (session) => (await session).close()));
      await resources.close();
      resources.closeWorkspaces();
    }),
    closeNow: resources.closeWorkspaces,
  };
}
