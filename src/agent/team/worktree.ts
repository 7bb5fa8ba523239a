// Runs a worker in a git worktree of its own, and gives an account of what it left there.

import { join, relative } from "node:path";
import { ignoreErrors, messageOf, UsageError } from "../../base/errors.ts";
import { isInside } from "../../base/paths.ts";
import { oneLine } from "../../base/text.ts";
import { isSameVersion } from "../../system/file-changes.ts";
import { displayPath, type Workspace } from "../../system/workspace.ts";
import {
  commitWork,
  createWorktree,
  discardWorktree,
  listWorkFiles,
  projectFolderIn,
  readWork,
} from "../../system/worktree/lifecycle.ts";
import { readChanges } from "../../system/worktree/merge.ts";
import { saveRecord, type WorkerWorktree } from "../../system/worktree/records.ts";
import { diffOfChange } from "../../tools/change-set.ts";
import type { FileChange, ToolResult } from "../../tools/tool.ts";
import type { Agent } from "../agent.ts";
import type { Capture } from "../gate/capture.ts";

const MAX_TASK_CHARS = 72;

/** A worktree that is ready for a worker. */
type OpenWorktree = {
  workspace: Workspace;
  capture: Capture;
  /** What the worker must know about where it is. */
  briefing: string;
  /** Commits the work to its branch, or removes the worktree if there is none. Call it once the worker has ended. */
  close(): Promise<WorktreeOutcome>;
};

/** What a worker left in its worktree. `worktree` is absent if that was removed. */
type WorktreeOutcome = Pick<ToolResult, "worktree"> & { text: string; files?: FileChange[] };

/** The worker's project is the worktree, with those of the added folders that it has a copy of. */
function workspaceIn(worktree: WorkerWorktree): Workspace {
  const { workspace, path, repository } = worktree;
  const copied = workspace.added.filter((folder) => isInside(repository.checkout, folder));
  const added = copied.map((folder) => join(path, relative(repository.checkout, folder)));
  return { ...workspace, root: projectFolderIn(worktree), added, cleanups: new Set(), jobGroups: undefined };
}

/**
 * Returns the capture for a worker in a worktree. Nothing there needs undoing. It only notes which files the worker writes,
 * and which commands change files, so that a check from before the last change is not reported as one after it.
 */
function watchWorker(worktree: WorkerWorktree, workspace: Workspace): Capture {
  return {
    async around({ writes = [], command }, _policy, run) {
      const paths = writes
        .filter(({ real }) => isInside(worktree.path, real))
        .map(({ real }) => relative(worktree.path, real));
      if (paths.length > 0) saveRecord(worktree, { written: [...new Set([...worktree.record.written, ...paths])] });
      if (!command) return run();
      const before = (await listWorkFiles(worktree)).files;
      const result = await run();
      const after = (await listWorkFiles(worktree)).files;
      const changes = [...new Set([...before.keys(), ...after.keys()])].flatMap((path) => {
        const earlier = before.get(path);
        if (earlier && isSameVersion(after.get(path), earlier)) return [];
        return { path: displayPath(workspace, join(worktree.path, path)), added: 0, removed: 0 };
      });
      return changes.length > 0 ? { ...result, changes } : result;
    },
    aroundHook: (run) => run(),
    changes: async () => undefined,
  };
}

async function keepOrRemove(worktree: WorkerWorktree, { workspace, redactor }: Agent): Promise<WorktreeOutcome> {
  const { name, branch, path } = worktree;
  const kept = `The worker's worktree is ${name}, on the branch ${branch}, in ${displayPath(workspace, path)}.`;
  try {
    const work = await readWork(worktree);
    if (!(await commitWork(worktree, work))) {
      await discardWorktree(worktree);
      return { text: "The worker's worktree held no work, and is removed.", files: [] };
    }
    return {
      text: `${kept} What follows happened there. The project is unchanged until merge_worktree brings it in.`,
      files: (await readChanges(worktree, work)).map((change) => diffOfChange(change, workspace, redactor)),
      worktree: { name, isMerged: false },
    };
  } catch (error) {
    return { text: `${kept} It is left as it is: ${messageOf(error)}`, worktree: { name, isMerged: false } };
  }
}

/** Makes a worktree for a worker of `parent` that is to do `task`. Throws a `UsageError` that says why, if it cannot. */
export async function openWorktree(parent: Agent, task: string, signal: AbortSignal): Promise<OpenWorktree> {
  if (parent.policy().restriction) throw new UsageError("This agent may change nothing, so it cannot make a worktree.");
  const label = oneLine(parent.redactor.text(task), MAX_TASK_CHARS);
  const { worktree, release } = await createWorktree(parent.workspace, label, signal).catch((error) => {
    throw error instanceof UsageError ? error : new UsageError(`Cannot make a worktree: ${messageOf(error)}`);
  });
  const workspace = workspaceIn(worktree);
  function releaseWorkspace(): void {
    parent.workspace.cleanups.delete(releaseWorkspace);
    for (const cleanup of [...workspace.cleanups].reverse()) ignoreErrors(cleanup);
  }
  parent.workspace.cleanups.add(releaseWorkspace);
  return {
    workspace,
    capture: watchWorker(worktree, workspace),
    briefing: `Your project is a git worktree of your own: a copy of ${parent.workspace.root} without the files that git ignores. You may read the original, but change only your copy, whichever path the task names. You need not commit. An ignored file that a command makes is not kept.`,
    close() {
      releaseWorkspace();
      return keepOrRemove(worktree, parent).finally(release);
    },
  };
}
