// A profile is a prompt, a model, an effort, a choice of tools, and permission rules.

import { dirname } from "node:path";
import type { Effort } from "../config/schema.ts";
import type { Rule } from "../policy/rule-syntax.ts";
import type { TrustRequest } from "../policy/trust.ts";

/** A role that the main agent or a child agent works in. */
export type Profile = {
  name: string;
  /** The file that defines it. A built-in profile has none. */
  path?: string;
  /** Whether a project defines it, and not the user or flash. */
  isProject: boolean;
  description: string;
  /** Instructions for the agent that works in this role. */
  prompt: string;
  model?: string;
  effort?: Effort;
  /**
   * The tools that it may use, or all of them if this is absent. Both lists may hold wildcards, so ask `allowsTool`.
   */
  tools?: string[];
  /** The tools that it may not use, even if `tools` names them. */
  withoutTools?: string[];
  /** The rules that hold under it, besides the session's. A project's allow rules are here only once they are trusted. */
  rules?: Rule[];
  /** Nothing may be changed under it, in any mode. For the main agent, its answer is a plan for the user to approve. */
  readOnly?: true;
  /** As a child agent, it is shown the changes that have been made. */
  getsDiff?: true;
  /** The main agent starts under it unless another is named, as opencode's does under the agent called `build`. */
  isDefault?: true;
  /** Whether it is for the main agent, for child agents, or for both. */
  use: "main" | "child" | "both";
};

/**
 * Whether a profile may use a tool. `mcp_find` and `mcp_call` come with any MCP tool, so ask again about the tool that
 * `mcp_call` names.
 */
export function allowsTool(
  { tools = ["*"], withoutTools = [] }: Pick<Profile, "tools" | "withoutTools">,
  toolName: string,
): boolean {
  const matches = (entry: string): boolean =>
    entry.endsWith("*") ? toolName.startsWith(entry.slice(0, -1)) : toolName === entry;
  const hasMcpTools = tools.some((entry) => entry.startsWith("mcp__"));
  const comesWithMcpTools = hasMcpTools && ["mcp_find", "mcp_call"].includes(toolName);
  return (comesWithMcpTools || tools.some(matches)) && !withoutTools.some(matches);
}

/** Says what trusting a profile would let flash do, and which file or folder asks for that. */
export function needsOfProfile({
  name,
  path = "",
  isProject,
  model,
  rules = [],
}: Profile): Omit<TrustRequest, "content"> {
  const allowed = rules.filter(({ action }) => action === "allow").map(({ text }) => `allow ${text} under ${name}`);
  const grants = isProject ? [...(model ? [`use the model ${model} for ${name}`] : []), ...new Set(allowed)] : [];
  const [, config] = /^(.*\/opencode\.jsonc?)#/.exec(path) ?? [];
  return config ? { file: config, part: "agents", grants } : { file: dirname(path), grants };
}
