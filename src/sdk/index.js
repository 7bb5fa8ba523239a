// The SDK: a client of `flash --acp` for programs. Its types are in types.d.ts, and this file is checked against them.

import { resolve } from "node:path";
import { answerRequest, runTool } from "./callbacks.js";
import { openConnection } from "./connection.js";
import { checkOptions, checkType, FlashError } from "./errors.js";
import { createSession } from "./session.js";

/** @import { PermissionRequest, ToolCall } from "./callbacks.js" */
/** @import { Connection } from "./connection.js" */
/** @import { Type } from "./errors.js" */
/** @import { Event, Session, SessionInfo, SessionOptions } from "./types.js" */

export { FlashError };

const PROTOCOL_VERSION = 1;

/** @type {Record<keyof SessionOptions, Type>} */
const SESSION_OPTIONS = {
  cwd: "a string",
  mode: "a string",
  model: "a string",
  provider: "a string",
  effort: "a string",
  profile: "a string",
  resume: "a string",
  fork: "true or false",
  save: "true or false",
  tools: "a list",
  onApproval: "a function",
  onQuestion: "a function",
  allow: "a list of strings",
  deny: "a list of strings",
  sandbox: "true or false",
  verify: "a string",
  maxRounds: "a number",
  maxCostUsd: "a number",
  appendSystemPrompt: "a string",
  addDirs: "a list of strings",
  mcpServers: "an object",
  trustProject: "true or false",
};

/** Throws unless a session can be opened with these options. @param {SessionOptions} options */
function checkSessionOptions(options) {
  checkOptions(options, SESSION_OPTIONS);
  if (options.fork && !options.resume) throw new FlashError("usage", "fork needs resume, to name the session to copy.");
  for (const [index, tool] of (options.tools ?? []).entries()) {
    checkType(`tools[${index}].run`, tool?.run, "a function");
    checkType(`tools[${index}].needsApproval`, tool.needsApproval ?? false, "true or false");
    // A tool may have fields of its own, but one that was meant to ask first must not run unasked.
    const misspelt = Object.keys(tool).find((name) => name !== "needsApproval" && /^needs_?ap|approval$/i.test(name));
    if (misspelt) throw new FlashError("usage", `A tool has no "${misspelt}". Did you mean "needsApproval"?`);
  }
}

/** Returns the parameters that open a session. The rest of the options stand for flags. @param {SessionOptions & { cwd: string }} options */
function setupOf({
  cwd,
  mode,
  save,
  tools,
  addDirs = [],
  onApproval,
  onQuestion,
  resume,
  fork,
  appendSystemPrompt,
  ...rest
}) {
  const flash = {
    attended: Boolean(onApproval ?? onQuestion),
    mode,
    save,
    tools: tools?.map(({ name, description, inputSchema, needsApproval }) => ({
      name,
      description,
      inputSchema,
      needsApproval,
    })),
    overrides: { ...rest, appendedPrompt: appendSystemPrompt },
  };
  return {
    cwd,
    mcpServers: [],
    additionalDirectories: addDirs.map((folder) => resolve(cwd, folder)),
    _meta: { flash },
  };
}

/** @param {Connection} connection @param {string | undefined} cwd @returns {Promise<SessionInfo[]>} */
async function listSessions(connection, cwd) {
  const listed = [];
  /** @type {{ sessions: (Omit<SessionInfo, "id" | "title"> & { sessionId: string, title?: string })[], nextCursor?: string } | undefined} */
  let page;
  do {
    page = await connection.request("session/list", { cwd: cwd && resolve(cwd), cursor: page?.nextCursor });
    listed.push(...(page?.sessions ?? []));
  } while (page?.nextCursor);
  return listed.map(({ sessionId, cwd, title = "", updatedAt }) => ({ id: sessionId, cwd, title, updatedAt }));
}

/** @type {typeof import("./types.js").connect} */
export const connect = async (connectOptions = {}) => {
  checkOptions(connectOptions, { env: "an object", args: "a list of strings" });
  /** The options of each open session, by its id. @type {Map<string, SessionOptions>} */
  const sessions = new Map();
  /** What takes the events of each prompt that has no result yet. @type {Map<number, (event: Event) => void>} */
  const listeners = new Map();
  let lastPromptId = 0;

  const connection = openConnection(connectOptions, (method, given, signal) => {
    const params = /** @type {{ sessionId: string, promptId: number, event: Event } & PermissionRequest & ToolCall} */ (
      given
    );
    const options = sessions.get(params.sessionId) ?? {};
    if (method === "session/request_permission") return answerRequest(options, params, signal);
    if (method === "_flash/tool_call") return runTool(options, params, signal);
    if (method === "_flash/event") listeners.get(params.promptId)?.(params.event);
    return {};
  });

  /** @param {(event: Event) => void} take */
  function listen(take) {
    const promptId = ++lastPromptId;
    listeners.set(promptId, take);
    return { promptId, stop: () => void listeners.delete(promptId) };
  }

  /** @param {SessionOptions} given @returns {Promise<Session>} */
  async function openSession(given = {}) {
    checkSessionOptions(given);
    const options = { ...given, cwd: resolve(given.cwd ?? ".") };
    const { cwd, resume, fork } = options;
    const savedId = resume === "latest" ? (await listSessions(connection, cwd))[0]?.id : resume;
    if (resume && !savedId) throw new FlashError("not_found", `There is no saved session for ${cwd}.`);
    const resumedId = fork ? undefined : savedId;
    if (resumedId && sessions.has(resumedId))
      throw new FlashError("in_use", `Session ${resumedId} is open already. Close it, or fork it.`);
    const params = { ...setupOf(options), sessionId: savedId };
    // Taken at once, since a second resume would close the first.
    if (resumedId) sessions.set(resumedId, options);

    const method = `session/${fork ? "fork" : savedId ? "resume" : "new"}`;
    /** @type {Promise<{ sessionId?: string }>} */
    const opening = connection.request(method, params);
    const { sessionId: id = savedId ?? "" } = await opening.catch((error) => {
      if (resumedId) sessions.delete(resumedId);
      throw error;
    });
    sessions.set(id, options);
    return createSession({
      // Once closed, this object must not reach a session that was resumed with the same id.
      request: (method, params, signal) =>
        sessions.get(id) === options
          ? connection.request(method, { sessionId: id, ...params }, signal)
          : Promise.reject(new FlashError("closed", `Session ${id} has been closed. Resume it to go on.`)),
      id,
      listen,
      fork: (changed) => openSession({ ...options, ...changed, resume: id, fork: true }),
      onClose: () => sessions.get(id) === options && sessions.delete(id),
    });
  }

  await connection.request("initialize", { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} });
  return {
    pid: connection.pid,
    openSession,
    async listSessions(options = {}) {
      checkOptions(options, { cwd: "a string" });
      return listSessions(connection, options.cwd);
    },
    async deleteSession(sessionId) {
      checkType("id", sessionId, "a string");
      await connection.request("session/delete", { sessionId });
      sessions.delete(sessionId);
    },
    close: connection.close,
    [Symbol.asyncDispose]: connection.close,
  };
};
