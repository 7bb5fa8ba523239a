// The skill tool.

import { defineTool } from "../tool.ts";

/** The tool that gives the model a skill's instructions, and lets it read the skill's folder. */
export const skill = defineTool({
  name: "skill",
  description: "Load a skill's instructions, and get to read its files.",
  access: "none",
  readOnlyRoles: ["child", "planner"],
  display: { subjectArgument: "name" },
  isAvailable: ({ hasSkills }) => hasSkills,
  parameters: { name: { type: "string", min: 1 }, args: { type: "string", optional: true, unlisted: true, max: 4000 } },
  effect: ({ name }) => ({ subject: name }),
  run: ({ name, args }, { services }) => services.loadSkill(name, args),
});
