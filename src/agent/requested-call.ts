// A turn that is one tool call, which the user asked for with a slash command. No model takes part.

import { noteEntry } from "../sessions/conversation.ts";
import type { NamedCall, Tool } from "../tools/tool.ts";
import type { Agent } from "./agent.ts";
import type { Prompt, TurnEnd } from "./events.ts";
import type { CallContext } from "./gate/call-context.ts";
import type { Capture } from "./gate/capture.ts";
import { callTool, recordPrompt } from "./user-input.ts";

/** A call that the user asks for. With `usersOwnTool`, which no model can call, the change is the user's own work. */
export type UserCall = NamedCall & { usersOwnTool?: Tool };

type RequestedCall = { prompt: Prompt; call: UserCall; turnId: string; signal: AbortSignal; capture: Capture };

/** Returns who makes a call, and with what. The user's own work asks nothing, and only the deny rules hold for it. */
function callerOf(agent: Agent, tool: Tool | undefined): Pick<CallContext, "agent" | "actor" | "isRequested"> {
  // Someone who is there still sees the diff first, if the mode asks before changes.
  if (!tool) return { agent, actor: "guest", isRequested: !agent.attended };
  const policy = { ...agent.policy(), rules: agent.policy().rules.filter(({ action }) => action === "deny") };
  return { agent: { ...agent, tools: [tool], attended: false, policy: () => policy }, actor: "user" };
}

/** Runs the call under the session's rules, hooks and undo, and tells the model. Its result is the turn's answer. */
export async function runRequestedCall(
  agent: Agent,
  { prompt, call: { name, input, usersOwnTool }, turnId, signal, capture }: RequestedCall,
): Promise<TurnEnd & { answer?: string }> {
  recordPrompt(agent, prompt, turnId);
  const result = await callTool(name, input, { ...callerOf(agent, usersOwnTool), signal, capture });
  agent.log.record(noteEntry("flash has carried out that command, with this result.", result.text));
  if (result.outcome === "ok") return { stop: "done", answer: result.text };
  signal.throwIfAborted();
  return { stop: "done", error: result.text };
}
