// The slash commands that read changes from git: /review, and /diff with an argument.

import { readableUnder } from "../../agent/team/review-diff.ts";
import { ignoreErrors, UsageError } from "../../base/errors.ts";
import { lstatIfExists } from "../../base/files.ts";
import { clip } from "../../base/text.ts";
import { readChanges } from "../../system/git-diff.ts";
import { type Comparison, findComparison, uncommittedWork } from "../../system/git-revisions.ts";
import { resolveInWorkspace } from "../../system/workspace.ts";
import { HostError, message, type View } from "../replies.ts";
import type { CommandContext } from "../session-parts.ts";
import { sessionPolicy } from "../session-policy.ts";
import type { PromptPreparer } from "./command.ts";

const TARGETS = "a branch, a commit, a range, or staged";

/** Splits an argument into the word that may name a change, and the rest. "branch" or "commit" may stand before a name. */
function splitTarget(argument: string): { word: string; rest: string; isLabelled: boolean } {
  const [, label, word = "", rest = ""] = /^((?:branch|commit)\s+)?(\S*)\s*(.*)$/s.exec(argument) ?? [];
  return { word, rest, isLabelled: label !== undefined };
}

const unknownTargetError = (word: string, advice: string): HostError =>
  new HostError("bad_input", `git has no branch or commit "${clip(word, 60)}". ${advice}`);

/** Returns a comparison's changes as a view, without the files that the rules guard, or a message if there are none. */
async function showChanges(comparison: Comparison, context: CommandContext): Promise<View> {
  const { files, notes } = await readChanges(context.workspace, comparison, readableUnder(sessionPolicy(context)));
  if (files.length === 0) return message([`${comparison.title}: none.`, ...notes].join(" "));
  return { type: "diff", title: comparison.title, files, notes };
}

/** Shows the changes that the argument of `/diff` names. With only "git", those are the uncommitted ones. */
export async function showGitDiff(argument: string, context: CommandContext): Promise<View> {
  const { word, rest } = splitTarget(argument.replace(/^git(\s+|$)/, ""));
  const usage = `/diff takes git, ${TARGETS}.`;
  if (rest) throw new HostError("bad_input", `${usage} To send this as a message, drop the slash.`);
  // With a broken config the deny rules are unknown, so no file may be read.
  await context.project.config.permissions();
  const comparison = await findComparison(context.workspace, word || "uncommitted");
  if (!comparison) throw unknownTargetError(word, usage);
  return showChanges(comparison, context);
}

/** Whether the argument of `/review` can be the user's own words, or a path. One word that is neither is a misspelt name. */
function canBeFocus(argument: string, { workspace }: CommandContext): boolean {
  const { word, rest, isLabelled } = splitTarget(argument);
  if (isLabelled || !word) return false;
  const exists = () => ignoreErrors(() => lstatIfExists(resolveInWorkspace(workspace, word).real));
  return Boolean(rest || /^@|[^\0-\x7f]/.test(word) || exists());
}

const ignoreUsageError = (error: unknown): undefined => {
  if (!(error instanceof UsageError)) throw error;
};

/** Finds the change that `/review [TARGET] [FOCUS]` is about. If there is nothing to review, it says so and sends nothing. */
export const prepareReview: PromptPreparer = async (prompt, { argument, pipedText }, context) => {
  const { workspace } = context;
  const about = (target?: string) => ({ ...prompt, feature: { name: "review", argument: target } });
  if (pipedText.trim()) return about();
  context.requireUsable();

  const word = splitTarget(argument).word || "uncommitted";
  const uncommitted = await uncommittedWork(workspace).catch(ignoreUsageError);
  // The user's words say what to review where git cannot.
  if (!uncommitted && canBeFocus(argument, context)) return about();
  const named = await findComparison(workspace, word);
  if (named) {
    const shown = await showChanges(named, context);
    return shown.type === "message"
      ? message(`Nothing to review. ${shown.text} /review also takes ${TARGETS}.`)
      : about(word);
  }
  if (!uncommitted || !canBeFocus(argument, context))
    throw unknownTargetError(word, `/review takes ${TARGETS}, and then what to look for.`);
  return about((await showChanges(uncommitted, context)).type === "diff" ? "uncommitted" : undefined);
};
