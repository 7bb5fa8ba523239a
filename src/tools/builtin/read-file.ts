// The read_file tool. Its work is done in ../read-text.ts.

import { ENCODING_PARAMETER, labelFailure } from "../encoding-parameter.ts";
import { MAX_READ_BYTES } from "../read-request.ts";
import { defineTool, failure } from "../tool.ts";

/** The tool that reads a text file whole, by lines or by bytes, and that shows an image or a notebook's cells. */
export const readFile = defineTool({
  name: "read_file",
  description:
    "Read a text file or see an image. A large file or byte range comes as a JSON page: go on from next_offset_bytes.",
  access: "read",
  usesText: true,
  readOnlyRoles: ["child", "planner"],
  otherNames: ["Read"],
  display: { subjectArgument: "path" },
  parameters: {
    path: { type: "path" },
    start_line: { type: "integer", optional: true, description: "From 1" },
    line_count: { type: "integer", optional: true },
    offset_bytes: { type: "integer", optional: true },
    max_bytes: { type: "integer", fallback: MAX_READ_BYTES, min: 1, max: MAX_READ_BYTES, description: "Up to 262144" },
    encoding: { ...ENCODING_PARAMETER, description: "Only if not UTF-8, e.g. gbk. Remembered" },
  },
  effect({ path, start_line, offset_bytes, encoding }) {
    if (offset_bytes && (start_line ?? 0) > 1) return failure("Give start_line or offset_bytes, not both.");
    return labelFailure(encoding) ?? { subject: path.shown, reads: [path] };
  },
  run: async ({ path, ...request }, context) => (await import("../read-text.ts")).runReadFile(path, request, context),
});
