// The subagent tool.

import { oneLine } from "../../base/text.ts";
import { defineTool } from "../tool.ts";

/** The tool that gives a task to a child agent, and returns its answer or runs it as a background job. */
export const subagent = defineTool({
  name: "subagent",
  description:
    "Get a task done by an agent, which sees only your prompt. Most can only read. Calls in one reply run in parallel.",
  access: "none",
  kind: "think",
  readOnlyRoles: ["planner"],
  otherNames: ["Task", "Agent"],
  display: { subjectArgument: "agent" },
  isAvailable: ({ hasAgents }) => hasAgents,
  parameters: {
    agent: { type: "string", min: 1 },
    prompt: { type: "string", min: 1 },
    background: { type: "boolean", fallback: false, description: "The answer comes later, as a note" },
    worktree: { type: "boolean", fallback: false, description: "A worker gets its own git worktree, to merge later" },
  },
  effect: ({ agent, prompt }) => ({ subject: `${agent}: ${oneLine(prompt, 200)}` }),
  run: (task, { services }) => services.delegate(task),
});
