// The ask_user tool.

import { oneLine } from "../../base/text.ts";
import { defineTool } from "../tool.ts";

/** The tool that puts a question to the user, and waits for the answer. */
export const askUser = defineTool({
  name: "ask_user",
  description: "Ask the user what the project cannot settle.",
  access: "none",
  readOnlyRoles: ["planner"],
  otherNames: ["AskUserQuestion", "question"],
  display: { subjectArgument: "question" },
  isAvailable: ({ attended, isChild }) => attended && !isChild,
  parameters: {
    question: { type: "string", min: 1, max: 4000 },
    options: { type: "strings", max: 9, optional: true },
  },
  effect: ({ question }) => ({ subject: oneLine(question, 200) }),
  run: ({ question, options = [] }, { services }) => services.askUser(question, options),
});
