// The write_file tool. Its work is done in ../write-text.ts.

import { ENCODING_PARAMETER, labelFailure } from "../encoding-parameter.ts";
import { defineTool } from "../tool.ts";

/** The tool that creates or replaces a text file. A replaced file keeps its encoding and line endings. */
export const writeFile = defineTool({
  name: "write_file",
  description:
    "Create a text file (up to 1 MiB) and its folders, or replace one you have read whole. For a part, use edit_file.",
  access: "write",
  usesText: true,
  otherNames: ["Write"],
  display: { subjectArgument: "path", addedArgument: "content" },
  parameters: { path: { type: "path" }, content: { type: "string" }, encoding: ENCODING_PARAMETER },
  previews: true,
  effect: ({ path, encoding }) => labelFailure(encoding) ?? { subject: path.shown, writes: [path] },
  run: async (args, context) => (await import("../write-text.ts")).writeText(args, context),
});
