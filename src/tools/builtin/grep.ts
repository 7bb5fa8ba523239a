// The grep tool. Its work is done in ../search/.

import { ENCODING_PARAMETER, labelFailure } from "../encoding-parameter.ts";
import { defineTool } from "../tool.ts";

const GIB = 1024 ** 3;
/** V8 cannot run a regular expression that is much longer. */
const MAX_PATTERN_CHARS = 30_000;

/** The tool that finds the lines of files that hold some text or match a regular expression. */
export const grep = defineTool({
  name: "grep",
  description:
    "Search a file or folder; gives path:line:text. Skips what git ignores. A Partial result is not exhaustive.",
  access: "read",
  kind: "search",
  readOnlyRoles: ["child", "planner"],
  display: { subjectArgument: "pattern" },
  parameters: {
    pattern: { type: "string", min: 1, max: MAX_PATTERN_CHARS, description: "Literal unless regex. Within one line" },
    path: { type: "path", fallback: "." },
    regex: { type: "boolean", fallback: false, description: "JavaScript syntax" },
    ignore_case: { type: "boolean", fallback: false },
    glob: { type: "string", optional: true, description: "e.g. *.{ts,js}" },
    context: { type: "integer", fallback: 0, max: 200, description: "Lines around each match, up to 200" },
    start_byte: { type: "integer", fallback: 0, description: "To continue in one file" },
    max_results: { type: "integer", fallback: 200, min: 1, max: 200 },
    max_scan_bytes: { type: "integer", fallback: GIB, min: 1, max: GIB },
    max_output_bytes: { type: "integer", fallback: 32_768, min: 256, max: 65_536 },
    encoding: ENCODING_PARAMETER,
    output: { type: "string", choices: ["lines", "files", "count"], fallback: "lines", unlisted: true },
  },
  effect: ({ pattern, path, encoding }) =>
    labelFailure(encoding) ?? {
      subject: path.shown === "." ? pattern : `${pattern} in ${path.shown}`,
      reads: [path],
    },
  async run(args, context) {
    const { runGrep } = await import("../search/grep.ts");
    return runGrep({ ...args, max_output_bytes: Math.min(args.max_output_bytes, context.maxBytes) }, context);
  },
});
