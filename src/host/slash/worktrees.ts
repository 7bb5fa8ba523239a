// `/worktrees`: lists the worktrees of workers, and shows, brings in or discards the work in one.

import { existsSync } from "node:fs";
import { messageOf } from "../../base/errors.ts";
import { lookup } from "../../base/json.ts";
import { plural } from "../../base/text.ts";
import { displayPath } from "../../system/workspace.ts";
import { discardWorktree, readWork } from "../../system/worktree/lifecycle.ts";
import { planMerge, readChanges } from "../../system/worktree/merge.ts";
import {
  findWorktree,
  listWorktrees,
  lockWorktree,
  type WorkerWorktree,
  withWorktree,
} from "../../system/worktree/records.ts";
import { diffOfChange, type FileDiff } from "../../tools/change-set.ts";
import { confirmMenu, HostError, type MenuItem, message, type View } from "../replies.ts";
import type { CommandContext } from "../session-parts.ts";
import { mayShowChangesTo, withheldNote } from "../session-policy.ts";
import { submitWork } from "../submit.ts";
import { choiceOf, type SlashHandler } from "./command.ts";

/** Of the work that was brought in, this much of the latest is checked for having been undone. */
const MAX_MERGED_CHECKED = 10;

type Step = (worktree: WorkerWorktree, context: CommandContext) => View | Promise<View | undefined>;

/** Says what bringing a worktree in would do. Returns undefined for one that is removed, and whose work is still in. */
async function describeState(worktree: WorkerWorktree): Promise<string | undefined> {
  const { record, path, workspace } = worktree;
  const release = lockWorktree(worktree);
  if (!release) return "in use";
  release();
  if (!record.base) return "half made, with no work";
  const { changes, conflicts } = await planMerge(worktree, await readWork(worktree));
  const files = plural(changes.length, "file");
  if (record.isMerged && conflicts.length > 0) return "brought in, and undone or changed since";
  if (record.isMerged && changes.length > 0) return `undone, ${files} to bring in again`;
  if (record.isMerged) return existsSync(path) ? "brought in, and not yet removed" : undefined;
  if (conflicts.length > 0) return `conflicts in ${conflicts.map((each) => displayPath(workspace, each)).join(", ")}`;
  return changes.length > 0 ? `${files} to bring in` : "nothing to bring in";
}

async function list({ workspace }: CommandContext): Promise<View> {
  const about: string[] = [];
  const all = await listWorktrees(workspace, (problem) => about.push(problem)).catch(messageOf);
  if (typeof all === "string") return message(all);
  const merged = all.filter(({ record }) => record.isMerged).slice(0, MAX_MERGED_CHECKED);
  const items: MenuItem[] = [];
  for (const worktree of [...all.filter(({ record }) => !record.isMerged), ...merged]) {
    const { name, record } = worktree;
    const state = await describeState(worktree).catch(messageOf);
    if (state)
      items.push({ label: name, detail: `${state} · ${record.task}`, command: choiceOf("worktrees", "open", name) });
  }
  if (items.length === 0) return message(about.join("\n") || "No worker's work is waiting.");
  return { type: "menu", title: "Worktrees", about, items };
}

const open: Step = ({ name, record, branch }) => ({
  type: "menu",
  title: name,
  about: [record.task, ...(record.isMerged ? [] : [`On the branch ${branch}.`])],
  items: [
    { label: "Show the diff", command: choiceOf("worktrees", "show", name) },
    { label: "Bring it in", command: choiceOf("worktrees", "merge", name) },
    { label: "Discard it", command: choiceOf("worktrees", "discard", name) },
  ],
});

const show: Step = async (worktree, context) => {
  const { workspace, project } = context;
  const work = await readWork(worktree);
  const mayShow = mayShowChangesTo(context);
  const files: FileDiff[] = [];
  const notes = work.leftOut.map((path) => `Not shown, and cannot be brought in: ${path}`);
  for (const change of await readChanges(worktree, work)) {
    if (mayShow(change.from) && mayShow(change.to)) files.push(diffOfChange(change, workspace, project.redactor));
    else notes.push(withheldNote(displayPath(workspace, change.to)));
  }
  return files.length + notes.length > 0
    ? { type: "diff", files, notes }
    : message(`${worktree.name} changed no files.`);
};

/** It takes a turn of its own, so that it passes the gate and can be undone. */
const merge: Step = ({ name }, context) => {
  context.requireUsable();
  const text = `/worktrees merge ${name}`;
  const work = { type: "prompt", prompt: { text }, call: { name: "merge_worktree", input: { name } } } as const;
  return submitWork(work, { text }, context);
};

const discardNow: Step = async (worktree) => {
  await withWorktree(worktree, () => discardWorktree(worktree));
  return message(`Discarded ${worktree.name}.`);
};

const discard: Step = (worktree, context) => {
  if (!context.limits.attended) return discardNow(worktree, context);
  const { name, record } = worktree;
  const about = [record.task, "Its folder and its branch are removed. /undo cannot bring them back."];
  return confirmMenu(`Discard ${name}`, about, "Discard", choiceOf("worktrees", "confirm_discard", name));
};

const TYPED_STEPS: Record<string, Step> = { show, merge, discard };
const MENU_STEPS: Record<string, Step> = { ...TYPED_STEPS, open, confirm_discard: discardNow };

/** `/worktrees [list | show NAME | merge NAME | discard NAME]` lists the workers' worktrees, or acts on one. */
export const worktrees: SlashHandler = async ({ argument, choice }, context) => {
  if (!choice && ["", "list"].includes(argument)) return list(context);
  const [action = "", name, ...extra] = choice ? [choice.action, choice.target] : argument.split(/\s+/);
  const step = lookup(choice ? MENU_STEPS : TYPED_STEPS, action);
  if (!step || !name || extra.length > 0)
    throw new HostError("bad_input", "Give show, merge or discard, and one worktree's name. /worktrees lists them.");
  return step(await findWorktree(context.workspace, name), context);
};
