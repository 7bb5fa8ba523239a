// What a child agent may do. Most can only read. A worker, whose profile names tools that change things, has its parent's
// mode and rules.

import { allowsTool, type Profile } from "../../extensions/profile.ts";
import type { Policy } from "../../policy/verdict.ts";
import { mayChange, type Tool } from "../../tools/tool.ts";
import type { Agent } from "../agent.ts";

/** A child's profile, narrowed to what it may use, and the restriction that the gate holds it to. A worker has none. */
type ChildRights = { profile: Profile; restriction: Policy["restriction"] };

type Launch = {
  profile: Profile;
  /** It runs inside a turn of its parent, where its changes can be recorded for undo. */
  mayWork?: boolean;
};

/** Whether a profile's own list names a tool that can change something. As a child agent, such a profile is a worker. */
export function namesChangingTools(
  { tools: named = [], withoutTools, readOnly }: Profile,
  builtIns: readonly Tool[],
): boolean {
  const changes = (name: string) =>
    name.startsWith("mcp__") || builtIns.some((tool) => tool.spec.name === name && mayChange(tool));
  return !readOnly && named.some((name) => changes(name) && allowsTool({ withoutTools }, name));
}

/** Works out a child's rights. Whoever starts it, the parent's model gets its answer, so the parent's profile limits it. */
export function rightsOfChild(parent: Agent, { profile, mayWork }: Launch): ChildRights {
  const inherited: Partial<Profile> = parent.controls.get().profile ?? {};
  const { withoutTools: inheritedBans = [], rules: inheritedRules = [] } = inherited;
  const isWorker = mayWork && namesChangingTools(profile, parent.tools);
  const isNamed = ({ spec }: Tool) => profile.tools?.includes(spec.name) && allowsTool(inherited, spec.name);
  const mayUse = (tool: Tool) =>
    (tool.readOnlyRoles?.includes("child") && allowsTool(profile, tool.spec.name)) ||
    (isNamed(tool) && (isWorker || tool.access === "command"));
  const builtIns = parent.tools.filter(mayUse);
  const mcpTools = profile.tools?.filter((name) => isWorker && name.startsWith("mcp__") && allowsTool(inherited, name));

  const narrowed = {
    ...profile,
    tools: [...builtIns.map(({ spec }) => spec.name), ...(mcpTools ?? [])],
    withoutTools: [...(profile.withoutTools ?? []), ...inheritedBans],
    rules: [...(profile.rules ?? []), ...inheritedRules],
  };
  if (isWorker) return { profile: narrowed, restriction: undefined };
  return {
    profile: narrowed,
    restriction: builtIns.some(({ access }) => access === "command") ? "planning" : "reading",
  };
}
