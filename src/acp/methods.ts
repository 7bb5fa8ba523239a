// The table of methods that a client can call. To add one, add its row.

import { realpathSync } from "node:fs";
import { join } from "node:path";
import { ignoreErrors, UsageError } from "../base/errors.ts";
import type { Schema } from "../base/schema.ts";
import { clip } from "../base/text.ts";
import { version } from "../cli/version.ts";
import { isSessionId, newSessionId } from "../host/project.ts";
import { type Capabilities, PARAMS, readCapabilities, readParams } from "./params.ts";
import type { Projects } from "./projects.ts";
import { commandOf } from "./prompt-content.ts";
import { ERROR_CODES, type Incoming, RpcError, signInNeeded } from "./rpc.ts";
import type { Sessions } from "./sessions.ts";

/** The state of one connection. `capabilities` is set by `initialize`. */
export type Agent = { capabilities: Capabilities; projects: Projects; sessions: Sessions };

/** Answers one request. It throws an `RpcError`, or any error of the host's. */
type Method = (agent: Agent, incoming: Incoming) => object | Promise<object>;

const PROTOCOL_VERSION = 1;
const SESSIONS_A_PAGE = 100;
/** The folder for work that is about no project in particular. */
const NO_FOLDER = "/";

/** Makes a method from the schema of its parameters, and the function that answers them. */
const method =
  <T>(schema: Schema<T>, answer: (params: T, agent: Agent, incoming: Incoming) => object | Promise<object>): Method =>
  (agent, incoming) =>
    answer(readParams(schema, incoming.params), agent, incoming);

/** Returns the one way to sign in, which is flash's set-up, in the form that the client can run. */
function setupMethod({ terminalAuth, legacyTerminalAuth }: Capabilities): object {
  const described = { id: "setup", name: "Set up a provider", description: "Run `flash --setup` in a terminal." };
  if (terminalAuth) return { ...described, type: "terminal", args: ["--setup"] };
  if (!legacyTerminalAuth) return described;
  const command = join(import.meta.dirname, "../../scripts/flash");
  return { ...described, _meta: { "terminal-auth": { command, args: ["--setup"], label: described.name } } };
}

const initialize = method(PARAMS.initialize, ({ clientCapabilities }, agent) => {
  agent.capabilities = readCapabilities(clientCapabilities ?? {});
  return {
    protocolVersion: PROTOCOL_VERSION,
    agentInfo: { name: "flash", title: "flash", version: version() },
    authMethods: [setupMethod(agent.capabilities)],
    agentCapabilities: {
      loadSession: true,
      promptCapabilities: { image: true, embeddedContext: true },
      mcpCapabilities: { http: true, sse: true },
      sessionCapabilities: {
        list: {},
        resume: {},
        fork: {},
        close: {},
        delete: {},
        title: {},
        additionalDirectories: {},
        systemPrompt: {},
      },
      _meta: { flash: { programs: true } },
    },
    _meta: { steering: { supported: true } },
  };
});

/** Set-up happens in a terminal, so this only says whether it has been done. */
const authenticate = method(PARAMS.authenticate, async (_, { projects }) => {
  if (!(await projects.visit(NO_FOLDER, (project) => project.hasEndpoint()))) throw signInNeeded();
  return {};
});

const newSession = method(PARAMS.newSession, async (setup, { sessions, capabilities }, { afterReply }) => {
  const id = newSessionId();
  const session = await sessions.open({ id, isNew: true, setup }, capabilities);
  afterReply(session.startUpdates);
  return { sessionId: id, ...session.describe() };
});

/** Returns an id that a client gave. The host would also take a part of one, or "latest", which no client means. */
function wholeId(id: string): string {
  if (isSessionId(id)) return id;
  throw new RpcError(ERROR_CODES.notFound, `There is no session "${clip(id, 60)}".`);
}

/**
 * Whether a session is open and has had no prompt, so that there is no transcript to load or to copy. Throws if it is open
 * and cannot be loaded or copied, before anything has been done to it.
 */
function isOpenAndEmpty(sessions: Sessions, id: string, cwd: string): boolean {
  const state = sessions.stateOf(id);
  if (!state) return false;
  if (ignoreErrors(() => realpathSync.native(cwd)) !== state.cwd)
    throw new UsageError(`Session ${id} belongs to ${state.cwd}. Give that folder.`);
  const isEmpty = !state.isSaved && !state.isBusy;
  if (state.isTemporary && !isEmpty)
    throw new UsageError(`Session ${id} keeps no transcript, so it cannot be loaded or forked.`);
  return isEmpty;
}

const forkSession = method(
  PARAMS.savedSession,
  async ({ sessionId, ...setup }, { sessions, projects, capabilities }, { afterReply }) => {
    const isNew = isOpenAndEmpty(sessions, wholeId(sessionId), setup.cwd);
    const id = isNew ? newSessionId() : await projects.visit(setup.cwd, (project) => project.forkSession(sessionId));
    const session = await sessions.open({ id, isNew, setup }, capabilities);
    afterReply(session.startUpdates);
    return { sessionId: id, ...session.describe() };
  },
);

/** `session/load` replays the conversation, and `session/resume` does not. */
const savedSession = (replays: boolean): Method =>
  method(PARAMS.savedSession, async ({ sessionId: id, ...setup }, { sessions, capabilities }, { afterReply }) => {
    const isNew = isOpenAndEmpty(sessions, wholeId(id), setup.cwd);
    const session = await sessions.open({ id, isNew, setup }, capabilities);
    if (replays && !isNew) await session.replay();
    afterReply(session.startUpdates);
    return session.describe();
  });

const listSessions = method(PARAMS.listSessions, async ({ cwd, cursor }, { projects }) => {
  if (!/^\d{0,9}$/.test(cursor ?? "")) throw new RpcError(ERROR_CODES.badParams, "That cursor is not from flash.");
  const all = await projects.visit(cwd ?? NO_FOLDER, (project) =>
    cwd ? project.listSessions() : project.listAllSessions(),
  );
  const end = Number(cursor ?? 0) + SESSIONS_A_PAGE;
  const sessions = all.slice(end - SESSIONS_A_PAGE, end).map(({ id, folder, title, changedAt }) => ({
    sessionId: id,
    // Clients compare this with the path that they gave, which may go through a link.
    cwd: cwd ?? folder,
    title: title || undefined,
    updatedAt: new Date(changedAt).toISOString(),
  }));
  return { sessions, nextCursor: end < all.length ? String(end) : undefined };
});

/** Every method, by its name in the protocol. */
export const METHODS: Record<string, Method> = {
  initialize,
  authenticate,
  "session/new": newSession,
  "session/load": savedSession(true),
  "session/resume": savedSession(false),
  "session/fork": forkSession,
  "session/list": listSessions,
  "session/close": method(PARAMS.session, async ({ sessionId }, { sessions }) => {
    await sessions.close(sessionId);
    return {};
  }),
  "session/delete": method(PARAMS.session, async ({ sessionId }, { sessions, projects }) => {
    await sessions.close(sessionId);
    await projects.visit(NO_FOLDER, (project) => project.deleteSession(sessionId));
    return {};
  }),
  "session/prompt": method(PARAMS.prompt, async (params, { sessions }, { signal }) =>
    (await sessions.get(params.sessionId)).prompt(commandOf(params, "prompt"), signal, params._meta?.flash?.promptId),
  ),
  "session/cancel": method(PARAMS.session, async ({ sessionId }, { sessions }) => {
    (await sessions.get(sessionId)).cancel();
    return {};
  }),
  "session/set_mode": method(PARAMS.setMode, async ({ sessionId, modeId }, { sessions }) => {
    await (await sessions.get(sessionId)).setOption("mode", modeId);
    return {};
  }),
  "session/set_config_option": method(PARAMS.setConfigOption, async ({ sessionId, configId, value }, { sessions }) => ({
    configOptions: await (await sessions.get(sessionId)).setOption(configId, value),
  })),
  "session/set_title": method(PARAMS.setTitle, async ({ sessionId, title }, { sessions }) => {
    await (await sessions.get(sessionId)).send({ type: "slash", name: "title", argument: title });
    return { title };
  }),
  "_session/steering": method(PARAMS.prompt, async (params, { sessions }) => {
    const isTaken = await (await sessions.get(params.sessionId)).steer(commandOf(params, "steer"));
    return { outcome: isTaken ? "injected" : "promptRequired" };
  }),
};
