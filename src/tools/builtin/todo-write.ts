// The todo_write tool.

import { plural } from "../../base/text.ts";
import { isOpen, TODO_STATUSES, type Todo } from "../todos.ts";
import { defineTool } from "../tool.ts";

/** The tool that replaces the task list. It returns the new list in its result, and the session keeps it. */
export const todoWrite = defineTool({
  name: "todo_write",
  description: "Replace the task list the user sees. Keep one current in multi-step work.",
  access: "none",
  kind: "think",
  readOnlyRoles: ["planner"],
  otherNames: ["TodoWrite"],
  parameters: {
    todos: {
      type: "objects",
      max: 100,
      fields: { content: { type: "string", min: 1, max: 500 }, status: { type: "string", choices: TODO_STATUSES } },
    },
  },
  effect: ({ todos }) => ({
    subject: `${todos.filter(({ status }) => status === "completed").length} of ${todos.length} done`,
  }),
  run(args) {
    const todos = args.todos as Todo[];
    return { ok: true, text: `${plural(todos.filter(isOpen).length, "task")} open.`, todos };
  },
});
