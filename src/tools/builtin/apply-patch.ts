// The apply_patch tool. Its work is done in ../patch/.

import { jsonSchemaOf, readArguments } from "../parameters.ts";
import { invalidArguments, type Tool } from "../tool.ts";

const NAME = "apply_patch";
const PARAMETERS = {
  input: { type: "string", min: 1, max: 4 * 1024 * 1024 },
  cwd: { type: "path", fallback: ".", unlisted: true },
} as const;

/** The models that learnt the format in training. The others do better with edit_file. */
const TRAINED_MODELS = /codex|gpt-?(4\.1|[5-9]|oss)|(^|\/)o[34](-|$)/i;

/** The tool that adds, updates, moves and deletes files by one patch in Codex's format: all of them, or none. */
export const applyPatch: Tool = {
  spec: {
    name: NAME,
    description: "Add, update, move or delete files, all or nothing. input: from *** Begin Patch to *** End Patch.",
    parameters: jsonSchemaOf(PARAMETERS),
  },
  access: "write",
  usesText: true,
  otherNames: ["Patch"],
  bannedWith: "edit_file",
  guardedWith: ["edit_file", "write_file"],
  display: { addedArgument: "input" },
  suitsModel: (modelId) => TRAINED_MODELS.test(modelId),
  async prepare(input, { workspace }) {
    const args = readArguments(PARAMETERS, input, workspace);
    if (typeof args === "string") return invalidArguments(NAME, args);
    return (await import("../patch/action.ts")).preparePatch(args.input, args.cwd, workspace);
  },
};
