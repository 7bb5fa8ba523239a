// The edit_file tool. Its work is done in ../edit-text.ts.

import { ENCODING_PARAMETER, labelFailure } from "../encoding-parameter.ts";
import type { Edit } from "../replace-text.ts";
import { defineTool, failure } from "../tool.ts";

const EDIT = {
  old_string: { type: "string", min: 1 },
  new_string: { type: "string" },
  replace_all: { type: "boolean", fallback: false },
  expected_matches: { type: "integer", optional: true, unlisted: true, min: 1 },
} as const;

/** The tool that replaces a passage of a text file, and keeps every byte outside it. */
export const editFile = defineTool({
  name: "edit_file",
  description:
    "Replace text in a file. old_string must match exactly once, unless replace_all. Keeps line endings and encoding.",
  access: "write",
  usesText: true,
  otherNames: ["Edit", "MultiEdit", "Patch"],
  display: { subjectArgument: "path", removedArgument: "old_string", addedArgument: "new_string" },
  parameters: {
    path: { type: "path" },
    ...EDIT,
    encoding: ENCODING_PARAMETER,
    more_edits: { type: "objects", fields: EDIT, max: 100, optional: true, unlisted: true },
  },
  previews: true,
  effect({ path, old_string, new_string, encoding }) {
    if (old_string === new_string) return failure("old_string and new_string are the same text.");
    // A failed match shows lines of the file, so an edit is a read too.
    return labelFailure(encoding) ?? { subject: path.shown, reads: [path], writes: [path] };
  },
  steps({ more_edits: others }, { more_edits: _, ...first }) {
    const inputs = others && [first, ...(others as Edit[]).map((edit) => ({ path: first.path, ...edit }))];
    return inputs?.map((input) => ({ name: "edit_file", input }));
  },
  async run({ path, encoding, more_edits: others = [], ...first }, context) {
    const { editText } = await import("../edit-text.ts");
    return editText({ path, encoding, edits: [first, ...(others as Edit[])] }, context);
  },
});
