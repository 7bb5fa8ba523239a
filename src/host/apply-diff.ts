// Applies a unified diff that the user has chosen to apply, whole or not at all, as a turn that can be undone.

import { dirname, isAbsolute, join } from "node:path";
import { codeOf, reasonOf, UsageError } from "../base/errors.ts";
import { isInside, resolvePath } from "../base/paths.ts";
import { clip, plural } from "../base/text.ts";
import { wholeToolObjections } from "../policy/judge.ts";
import { judgePath } from "../policy/paths.ts";
import { createPolicy } from "../policy/policy.ts";
import { type Objection, type Policy, reasonFor, verdictOf } from "../policy/verdict.ts";
import type { PathChange } from "../system/change-set.ts";
import { planPatch, readPatch } from "../system/git-patch.ts";
import { readUncommitted } from "../system/git-uncommitted.ts";
import { displayPath, resolveInWorkspace } from "../system/workspace.ts";
import { changeSetAction } from "../tools/change-set.ts";
import type { Action, Tool } from "../tools/tool.ts";
import type { CommandOf } from "./commands.ts";
import { HostError } from "./replies.ts";
import type { CommandContext } from "./session-parts.ts";
import { sessionRules } from "./session-policy.ts";
import { submitWork } from "./submit.ts";

const NAME = "apply_diff";
const FILE_TOOLS = ["apply_patch", "edit_file", "write_file"];

const refusal = (reason: string): Objection[] => [{ verdict: "refuse", reason }];

/** Nobody is asked about a patch, so whatever would ask is refused. */
function refuseIfAny(objections: Objection[]): void {
  const verdict = verdictOf(objections);
  if (objections.length > 0) throw new HostError("denied", `${reasonFor(verdict)} No file was changed.`);
}

/** Lists the objections to a path as a patch names it, before anything is read there. */
function pathObjections(path: string, policy: Policy): Objection[] {
  const { workspace } = policy;
  const place = resolveInWorkspace(workspace, `./${path}`);
  const isInRepository = isInside(workspace.root, resolvePath(workspace.root, dirname(path)).real);
  if (isAbsolute(path) || path.split("/").includes("..") || !isInRepository)
    return refusal(`${clip(path, 200)} is not a path inside the repository.`);
  // A patch changes a link itself, and never what it leads to.
  const judged = isInside(workspace.root, place.real) ? place : { real: join(workspace.root, path), links: [] };
  return [...judgePath("read_file", "read", judged, policy), ...judgePath("write_file", "write", judged, policy)];
}

function linkObjections({ path, after }: PathChange, { workspace }: Policy): Objection[] {
  if (after?.kind !== "link") return [];
  const target = after.bytes.toString();
  // Where a later `..` leads depends on the other links that the patch makes.
  const climbsLate = target
    .replace(/^(\.\.?\/)+/, "")
    .split("/")
    .slice(1)
    .includes("..");
  if (!climbsLate && isInside(workspace.root, resolvePath(dirname(path), target).real)) return [];
  return refusal(`${displayPath(workspace, path)} would be a link that leads out of the repository.`);
}

/** Lists the objections to the calls of the file tools that would do the same. */
const stepObjections = ({ steps = [] }: Action, policy: Policy): Objection[] =>
  steps.flatMap(({ name, effect }) => [
    ...wholeToolObjections(name, policy),
    ...(effect?.writes ?? []).flatMap((place) => judgePath(name, "write", place, policy)),
  ]);

async function checkedChanges({ unified, baselineHash }: CommandOf<"apply_diff">, policy: Policy) {
  const { workspace } = policy;
  try {
    const patch = await readPatch(unified, workspace);
    refuseIfAny(FILE_TOOLS.flatMap((name) => wholeToolObjections(name, policy)));
    refuseIfAny(patch.paths.flatMap((path) => pathObjections(path, policy)));
    if (baselineHash !== undefined && baselineHash !== (await readUncommitted(workspace)).hash)
      throw new UsageError("The repository has changed since that baselineHash was given. Get the diff again.");
    const changes = await planPatch(patch, workspace);
    if (changes.length === 0) throw new UsageError("The patch changes nothing.");
    return changes;
  } catch (error) {
    if (error instanceof HostError) throw error;
    if (codeOf(error))
      throw new HostError("conflict", `The patch does not apply to one of its paths: ${reasonOf(error)}.`);
    throw error instanceof UsageError ? new HostError("conflict", error.message) : error;
  }
}

/** Checks the diff, and starts the turn that applies it. If it is refused or does not apply, nothing is recorded. */
export async function applyDiff(command: CommandOf<"apply_diff">, context: CommandContext): Promise<undefined> {
  const { workspace, controls, turns, limits } = context;
  if (!limits.attended) throw new HostError("denied", "Only a person can apply a patch, and nobody is here.");
  if (turns.isBusy()) throw new HostError("conflict", "A turn is running. Apply the patch when it is over.");
  const denyRules = sessionRules(context).filter(({ action }) => action === "deny");
  const policy = createPolicy("files", workspace, denyRules, controls.get().settings);
  const changes = await checkedChanges(command, policy);

  const names = changes.map(({ path }) => displayPath(workspace, path));
  const subject = names.length > 3 ? plural(names.length, "file") : names.join(", ");
  const action = changeSetAction(subject, changes, workspace);
  refuseIfAny([...changes.flatMap((change) => linkObjections(change, policy)), ...stepObjections(action, policy)]);
  const tool: Tool = { spec: { name: NAME, description: "", parameters: {} }, access: "write", prepare: () => action };
  const text = `Apply a patch to ${subject}`;
  const work = { type: "prompt", prompt: { text }, call: { name: NAME, input: {}, usersOwnTool: tool } } as const;
  return submitWork(work, { text }, context);
}
