// The client, as one session sees it.

import { randomHex } from "../base/ids.ts";
import type { JsonObject } from "../base/json.ts";
import { clientPathsIn } from "./client-paths.ts";
import type { Capabilities, SessionSetup } from "./params.ts";
import type { Connection } from "./rpc.ts";

/** The way from one session to the client. Each message gets the session's id. */
export type SessionClient = {
  capabilities: Capabilities;
  /** Returns the path by which the client knows a file, given its real one. */
  pathOf(real: string): string;
  request(method: string, params: object, signal: AbortSignal): Promise<JsonObject>;
  notify(method: string, params: object): void;
  /** Sends a `session/update` of one kind. */
  update(kind: string, fields: object): void;
  /** Shows words of flash's own as a message in the conversation. */
  say(text: string): void;
  /** Shows a remark that is no part of the conversation, or else says it. */
  notice(severity: "info" | "warning", text: string): void;
};

/** Returns a block of text, as the protocol writes it. */
export const textBlock = (text: string) => ({ type: "text", text });

/** Returns Markdown that shows `text` exactly as it is, whatever fences it holds. */
export function fenced(text: string, language = ""): string {
  const longestRun = (text.match(/`{3,}/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 2);
  const fence = "`".repeat(longestRun + 1);
  return `${fence}${language}\n${text.replace(/\n$/, "")}\n${fence}`;
}

/** Creates the way to the client for the session with this id. */
export function createSessionClient(
  connection: Connection,
  capabilities: Capabilities,
  sessionId: string,
  { cwd, additionalDirectories }: SessionSetup,
): SessionClient {
  const client: SessionClient = {
    capabilities,
    pathOf: clientPathsIn([cwd, ...(additionalDirectories ?? [])]),
    request: (method, params, signal) => connection.request(method, { sessionId, ...params }, signal),
    notify: (method, params) => connection.notify(method, { sessionId, ...params }),
    update: (sessionUpdate, fields) => client.notify("session/update", { update: { sessionUpdate, ...fields } }),
    // The blank lines are for clients that ignore `messageId`, and join all messages.
    say: (text) =>
      client.update("agent_message_chunk", { messageId: randomHex(12), content: textBlock(`\n\n${text}\n\n`) }),
    notice(severity, text) {
      const [title, ...rest] = text.split("\n");
      if (capabilities.notices) client.update("notice", { severity, title, description: rest.join("\n") || undefined });
      else client.say(text.includes("\n") ? fenced(text) : text);
    },
  };
  return client;
}
