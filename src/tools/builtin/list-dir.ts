// The list_dir tool. Its work is done in ../list-folder.ts.

import { defineTool } from "../tool.ts";

/** The tool that lists one folder's entries, sorted, a page at a time. */
export const listDir = defineTool({
  name: "list_dir",
  description: "List a folder, up to 500 entries a page. Folders end in /, symlinks in @.",
  access: "read",
  readOnlyRoles: ["child", "planner"],
  otherNames: ["LS", "List"],
  display: { subjectArgument: "path" },
  parameters: {
    path: { type: "path", fallback: "." },
    offset: { type: "integer", fallback: 0 },
    limit: { type: "integer", fallback: 500, min: 1, max: 500 },
  },
  effect: ({ path }) => ({ subject: path.shown, reads: [path] }),
  run: async (args, context) => (await import("../list-folder.ts")).listFolder(args, context),
});
