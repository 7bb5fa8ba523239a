// `flash --acp`: serves the Agent Client Protocol on stdin and stdout. Nothing else is ever written to stdout.

import { lookup } from "../base/json.ts";
import { clip } from "../base/text.ts";
import type { Launch } from "../cli/launch.ts";
import { EXIT } from "../cli/result.ts";
import { checkServingFlags, whenSignalled } from "../cli/serving.ts";
import { describeError, type ErrorCode } from "../host/replies.ts";
import { type Agent, METHODS } from "./methods.ts";
import { readCapabilities } from "./params.ts";
import { createProjects } from "./projects.ts";
import { createConnection, ERROR_CODES, type Handlers, type Incoming, RpcError, readLines } from "./rpc.ts";
import { createSessions } from "./sessions.ts";

const LAST_OUTPUT_MS = 3000;

const RPC_CODES: Partial<Record<ErrorCode, number>> = {
  bad_input: ERROR_CODES.badParams,
  usage: ERROR_CODES.badParams,
  not_found: ERROR_CODES.notFound,
  interrupted: ERROR_CODES.cancelled,
};

async function answer(agent: Agent, incoming: Incoming): Promise<object> {
  const method = lookup(METHODS, incoming.method);
  if (!method) throw new RpcError(ERROR_CODES.noSuchMethod, `flash has no method "${clip(incoming.method, 100)}".`);
  try {
    return await method(agent, incoming);
  } catch (error) {
    if (error instanceof RpcError) throw error;
    const { code, message } = await describeError(error);
    throw new RpcError(RPC_CODES[code] ?? ERROR_CODES.internal, message, { code });
  }
}

/** Serves one client until it goes. Then it stops every turn and job, saves the sessions, and returns the exit code. */
export async function runAcp(launch: Launch): Promise<number> {
  checkServingFlags(launch.flags, "acp");
  const connection = createConnection((line) => process.stdout.write(`${line}\n`));
  const projects = createProjects(launch);
  const sessions = createSessions(launch, projects, connection);
  const agent: Agent = { capabilities: readCapabilities({}), projects, sessions };
  process.once("exit", projects.closeNow);

  const handlers: Handlers = {
    onRequest: (incoming) => answer(agent, incoming),
    onNotification(method, params) {
      // A notification has no answer, and so neither has its failure.
      const incoming = { method, params, signal: new AbortController().signal, afterReply() {} };
      if (method === "session/cancel") answer(agent, incoming).catch(() => {});
    },
  };
  async function listen(): Promise<void> {
    for await (const line of readLines(process.stdin)) connection.receive(line, handlers);
  }
  const readerGone = new Promise((resolve) => process.stdout.on("error", resolve));
  await Promise.race([listen().catch(() => {}), readerGone, whenSignalled()]);
  await sessions.closeAll();
  await connection.answered();
  // All is saved. A client that has stopped reading must not keep flash alive for the last of its output.
  setTimeout(() => process.exit(EXIT.done), LAST_OUTPUT_MS).unref();
  return EXIT.done;
}
