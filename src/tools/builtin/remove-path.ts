// The remove_path tool. Its work is done in ../change-paths.ts.

import { defineTool } from "../tool.ts";

/**
 * The tool that deletes a file or a whole folder. It deletes nothing if someone else has changed a file there since the
 * model read it.
 */
export const removePath = defineTool({
  name: "remove_path",
  description: "Delete a file or a whole folder.",
  access: "write",
  kind: "delete",
  bannedWith: "write_file",
  display: { subjectArgument: "path" },
  parameters: { path: { type: "path" } },
  effect: ({ path }) => ({ subject: path.shown, writes: [path] }),
  run: async ({ path }, context) => (await import("../change-paths.ts")).runRemove(path, context),
});
