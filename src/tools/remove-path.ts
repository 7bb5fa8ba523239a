import { rmSync } from "node:fs";
import { defineTool, isFailure } from "./tool.ts";
import { surveyTree, treeChanges } from "./tree.ts";

export const removePath = defineTool({
  name: "remove_path",
  description: "Delete a file, or a folder with all that is in it.",
  parameters: { path: { type: "path" } },
  mayChange: true,
  effect: ({ path }) => ({ subject: path.shown, writes: [path] }),
  run({ path }, context) {
    const tree = surveyTree(path, ["write"], undefined, context);
    if (isFailure(tree)) return tree;
    rmSync(path.real, { recursive: true });
    context.seen.forget(path.real);
    return { ok: true, text: `Removed ${path.shown}.`, changes: treeChanges(tree, path, "removed") };
  },
});
