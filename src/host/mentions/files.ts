// Files, folders and images as things to mention.

import { readdir } from "node:fs/promises";
import { ignoreErrors, UsageError } from "../../base/errors.ts";
import { lstatIfExists } from "../../base/files.ts";
import { loadImage } from "../../llm/images.ts";
import type { Image } from "../../llm/types.ts";
import { judgePath } from "../../policy/paths.ts";
import { reasonFor, verdictOf } from "../../policy/verdict.ts";
import { displayPath, type ResolvedPath, resolveInWorkspace, type Workspace } from "../../system/workspace.ts";
import { onlyTwinOf } from "../../tools/near-names.ts";
import type { SessionParts } from "../session-parts.ts";
import { sessionPolicy } from "../session-policy.ts";
import { isImageName } from "../syntax.ts";
import type { MentionSource } from "./source.ts";

const MAX_PATH_CHARS = 4096;

type FileSource = Pick<SessionParts, "workspace" | "limits" | "controls">;

/** Something that exists. The `path` of a folder ends in a slash. */
type FoundPath = { path: string; resolved: ResolvedPath };

/** Finds what a typed path names. Since nobody types a narrow space, a name that only looks the same also counts. */
export function findPath(typed: string, workspace: Workspace): FoundPath | undefined {
  if (typed.length > MAX_PATH_CHARS) return undefined;
  const at = (path: string) => {
    const resolved = resolveInWorkspace(workspace, path);
    const stats = lstatIfExists(resolved.real);
    return stats && { path: stats.isDirectory() ? path.replace(/\/?$/, "/") : path, resolved };
  };
  return ignoreErrors(() => {
    const found = at(typed);
    const twin = found || !/[^!-~]|'/.test(typed) ? undefined : onlyTwinOf(resolveInWorkspace(workspace, typed).real);
    return twin ? at(displayPath(workspace, twin)) : found;
  });
}

/** Returns the function that says why the sender may not have a path read by a tool, if they may not. */
function refusalsFor(source: FileSource) {
  const { limits } = source;
  const policy = sessionPolicy(source, limits.isOwner ? "unguarded" : undefined);
  return (tool: string, resolved: ResolvedPath): string | undefined => {
    const verdict = verdictOf(judgePath(tool, "read", resolved, policy));
    return verdict.verdict === "run" || (verdict.verdict === "ask" && limits.isOwner) ? undefined : reasonFor(verdict);
  };
}

/** Returns the test of whether the sender may see a name. What is in a denied folder is not judged one by one. */
function nameTestFor(source: FileSource): (name: string) => boolean {
  const refusal = refusalsFor(source);
  const allowedFolders = new Map([["", true]]);
  function isAllowed(name: string): boolean {
    const resolved = resolveInWorkspace(source.workspace, name);
    return !refusal("read_file", resolved) && !refusal("list_dir", resolved);
  }
  return (name) => {
    const folder = name.slice(0, name.lastIndexOf("/", name.length - 2) + 1);
    const isFolderAllowed = allowedFolders.get(folder) ?? isAllowed(folder);
    allowedFolders.set(folder, isFolderAllowed);
    return isFolderAllowed && isAllowed(name);
  };
}

/** Loads an image. It is read here and not by a tool, so it is judged here, as a read of the file would be. */
export function loadFoundImage({ path, resolved }: FoundPath, source: FileSource): Image {
  const refusal = refusalsFor(source)("read_file", resolved);
  if (refusal) throw new UsageError(`Cannot attach ${path}: ${refusal}`);
  return { ...loadImage(resolved.real), name: resolved.name };
}

/** Lists one folder, with `folder` as it was typed before each name. */
async function namesInFolder(folder: string, workspace: Workspace): Promise<string[]> {
  const entries = await readdir(resolveInWorkspace(workspace, folder).real, { withFileTypes: true }).catch(() => []);
  return entries
    .filter(({ name }) => !/[\r\n]/.test(name))
    .map((entry) => `${folder}${entry.name}${entry.isDirectory() ? "/" : ""}`);
}

/** The project's files, less the ignored ones. A folder that is ignored or elsewhere is listed once it is typed in full. */
export const files: MentionSource = {
  async candidates(query, context) {
    const { workspace } = context;
    const isAllowed = nameTestFor(context);
    const { names, isPartial } = (await import("./file-list.ts")).projectFiles(workspace);
    const folder = query.slice(0, query.lastIndexOf("/") + 1);
    const isUnlisted = folder !== "" && findPath(folder, workspace) && !names.includes(folder);
    if (isUnlisted) return { names: await namesInFolder(folder, workspace), isPartial, isAllowed };
    return { names, isPartial, isAllowed };
  },
  find(name, context) {
    const found = findPath(name, context.workspace);
    return (
      found && (() => (isImageName(found.path) ? { images: [loadFoundImage(found, context)] } : { path: found.path }))
    );
  },
};
