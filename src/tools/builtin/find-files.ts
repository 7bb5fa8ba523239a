// The find_files tool. Its work is done in ../search/.

import { defineTool } from "../tool.ts";

/** The tool that finds files and folders by a substring or glob of their path. */
export const findFiles = defineTool({
  name: "find_files",
  description: "Find paths by substring or glob (src/**/*.{ts,js}). Skips what git ignores.",
  access: "read",
  kind: "search",
  readOnlyRoles: ["child", "planner"],
  otherNames: ["Glob"],
  display: { subjectArgument: "pattern" },
  parameters: {
    pattern: { type: "string" },
    path: { type: "path", fallback: "." },
    type: { type: "string", optional: true, choices: ["file", "directory"] },
  },
  effect: ({ pattern, path }) => ({
    subject: path.shown === "." ? pattern : `${pattern} in ${path.shown}`,
    reads: [path],
  }),
  async run(args, context) {
    const { runFind } = await import("../search/find.ts");
    return runFind(args, context);
  },
});
