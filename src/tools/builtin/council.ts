// The council tool.

import { oneLine } from "../../base/text.ts";
import { defineTool } from "../tool.ts";

/** The tool that puts a question to the user's council of models, and returns each member's answer. */
export const council = defineTool({
  name: "council",
  description:
    "Ask other models a hard question that you cannot settle alone. Costly. They see only it and the project.",
  access: "none",
  kind: "think",
  readOnlyRoles: ["child", "planner"],
  display: { subjectArgument: "question" },
  isAvailable: ({ hasCouncil }) => hasCouncil,
  parameters: {
    question: { type: "string", min: 1 },
    preset: { type: "string", optional: true, description: "Only if the user names one" },
  },
  effect: ({ question }) => ({ subject: oneLine(question, 200) }),
  run: (call, { services, maxBytes }) => services.askCouncil({ ...call, maxBytes }),
});
