// Fetches a server's prompt or resource for whoever sends a session's input, if they may have it.

import { UsageError } from "../base/errors.ts";
import type { McpHub } from "../mcp/hub.ts";
import { toolPrefixOf } from "../mcp/names.ts";
import type { Caller, McpResult } from "../mcp/types.ts";
import type { Rule } from "../policy/rule-syntax.ts";
import { isForTool } from "../policy/rules.ts";
import { callerFor } from "./mcp-caller.ts";
import type { CommandContext, SessionParts } from "./session-parts.ts";
import { sessionRules } from "./session-policy.ts";

/** What deciding about a server's content needs of a session. */
export type AccessSource = Pick<SessionParts, "limits" | "controls">;

/**
 * Says why the sender may not have a server's content, if they may not. The rules for the whole server decide. Only the
 * owner needs no allow rule, and so does a one-shot run for content that the server lists.
 */
export function refusalFor(server: string, isListed: boolean, source: AccessSource): string | undefined {
  const { limits } = source;
  const prefix = toolPrefixOf(server);
  // As for a tool, a rule against a server also holds under its name as it is written.
  const plainPrefix = `mcp__${server.replace(/[^\w-]/g, "_")}__`;
  const covers = (rule: Rule) => isForTool(rule, prefix) || (rule.action !== "allow" && isForTool(rule, plainPrefix));
  const rules = sessionRules(source).filter(covers);
  const against = rules.find(({ action }) => action === "deny" || (action === "ask" && !limits.isOwner));
  if (against) return `the ${against.action} rule ${against.text} covers that server`;
  if (limits.isOwner || (limits.isOneShot && isListed) || rules.length > 0) return undefined;
  return `it needs the allow rule ${prefix.slice(0, -2)}`;
}

/** Runs `fetch` with the session as its caller, so that the server's questions are put there. Throws if it is refused. */
export async function fetchForSender(
  { server, isListed, what }: { server: string; isListed: boolean; what: string },
  context: CommandContext,
  fetch: (hub: McpHub, caller: Caller) => Promise<McpResult>,
): Promise<McpResult> {
  const { project, limits, conversation } = context;
  context.requireUsable();
  const refusal = refusalFor(server, isListed, context);
  if (refusal) throw new UsageError(`Cannot use ${what}, since ${refusal}.`);
  const { hub } = await project.openMcp();
  // The answers to the server's questions are commands too, and must not wait for this one.
  if (limits.attended) context.detach();
  return fetch(hub, callerFor(context, conversation()));
}
