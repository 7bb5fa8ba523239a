import { isInside } from "../base/paths.ts";
import { type Failure, failure, type ToolContext } from "./tool.ts";
import { foldersOf, type Place, shownPath } from "./workspace.ts";

/**
 * A change never goes through a link in the project, nor lands on a link anywhere: it would alter a file other than
 * the one named. A link that only leads to the project, as /tmp does on macOS, is fine.
 */
export function linkFailure(path: Place, { workspace, confined }: ToolContext): Failure | undefined {
  const inProject = (link: string) => foldersOf(workspace).some((folder) => isInside(folder, link));
  const link = path.finalLink ?? (confined ? path.links.find(inProject) : undefined);
  if (!link) return undefined;
  const advice = `That path leads to ${path.shown}: name it directly, or use a command to change the link itself.`;
  return failure(`${shownPath(workspace, link)} is a symbolic link, so nothing was changed. ${advice}`);
}
