// The diff that a reviewer is shown, without the files that the rules keep from the model.

import { rulesAllowReading } from "../../policy/paths.ts";
import type { Policy } from "../../policy/verdict.ts";
import { type ChangedFile, readChanges } from "../../system/git-diff.ts";
import { uncommittedWork } from "../../system/git-revisions.ts";
import { resolveInWorkspace } from "../../system/workspace.ts";
import type { Agent } from "../agent.ts";
import type { Capture } from "../gate/capture.ts";

/** A diff, with a sentence that says what it shows. */
type ReviewDiff = { about: string; diff: string };

/** Returns a test of whether the policy's rules let a path of the project be read. */
export const readableUnder =
  (policy: Policy) =>
  (path: string): boolean =>
    rulesAllowReading(resolveInWorkspace(policy.workspace, path).real, policy);

/** Returns a changed file as a reviewer reads it. */
export const fileAsText = ({ path, added, removed, diff }: ChangedFile): string =>
  diff ? `--- ${path}\n${diff}` : `--- ${path} (+${added} -${removed}, not shown)`;

/** Returns what the turn has changed so far, or if that is nothing, the uncommitted changes, if there are any. */
export async function diffForReview(agent: Agent, capture?: Capture): Promise<ReviewDiff | undefined> {
  const { workspace } = agent;
  const mayRead = readableUnder(agent.policy());
  const encodingOf = (real: string) => agent.seen.namedEncoding(real)?.name;
  const changes = ((await capture?.changes(encodingOf)) ?? []).filter(({ path }) => mayRead(path));
  if (changes.length > 0)
    return { about: "This is what has been changed in this turn.", diff: changes.map(fileAsText).join("\n") };
  const uncommitted = await uncommittedWork(workspace)
    .then((comparison) => readChanges(workspace, comparison, mayRead))
    .catch(() => undefined);
  const diff = uncommitted?.files.map(fileAsText).join("\n");
  return diff ? { about: "These are the project's uncommitted changes.", diff } : undefined;
}
