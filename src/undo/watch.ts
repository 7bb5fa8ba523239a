// Finds what one action changes, from a snapshot before it and another after it.

import { dirname } from "node:path";
import { ignoreErrors } from "../base/errors.ts";
import { isInside, realPathOf } from "../base/paths.ts";
import { createTimeSlicer } from "../base/time-slicer.ts";
import { cacheFolder, sessionsFolder } from "../config/paths.ts";
import type { Workspace } from "../system/workspace.ts";
import { isBornAfter, isSystemView, parentsOf, statsAt } from "./disk.ts";
import { alignSnapshots, findMoves } from "./moves.ts";
import { createProjectSnapshots } from "./project.ts";
import { editsBetween, type PathFilter, takeSnapshot } from "./snapshot.ts";
import { noteSources } from "./sources.ts";
import { type Edit, hashOf } from "./state.ts";
import type { Access, Source } from "./step.ts";
import { LIMITS, type Store } from "./store.ts";
import { type FinishWatch, type WatchedCommand, watchCommand } from "./watch-command.ts";

/** Takes the snapshots around one session's actions. */
export type Watcher = {
  /** Takes the first snapshot of these paths and all that is in them, for a file tool. */
  watchFiles(paths: string[]): Promise<FinishWatch>;
  /** Takes the first snapshot of the whole project, for a command. */
  watchCommand(command: WatchedCommand): Promise<FinishWatch>;
  /** Notes the files that a call is about to read. Those that the turn has put in $TMPDIR are nobody's work. */
  noteSources(access: Access, turnStartedAt: number): Promise<Source[]>;
  /**
   * Brings the store within its limit. The copies that `edits` and the project's present files need are dropped last.
   */
  trimStore(edits: readonly Edit[]): Promise<void>;
};

/** Creates a watcher. Keep one for the session, since it remembers its last snapshot of the project. */
export function createWatcher(workspace: Workspace, store: Store): Watcher {
  const { scratch, env } = workspace;
  const project = createProjectSnapshots(workspace, store);
  // These change all the time, and not by the action. The rest of flash's folder is the user's settings.
  const ownData = [scratch, ...[dirname(store.folder), sessionsFolder(env), cacheFolder(env)].map(realPathOf)];
  const withoutOwnData: PathFilter = async () => (path) => ownData.includes(path);

  return {
    async watchFiles(paths) {
      // Folders that the action makes on its way are not looked into: others may put things there too.
      const missingParents = [...new Set(paths.flatMap(parentsOf))].filter((parent) => !statsAt(parent));
      const tops = paths.filter((path) => !isInside(realPathOf(dirname(store.folder)), path));
      const options = { tops, maxEntries: LIMITS.treeEntries, filter: withoutOwnData };
      const earlier = await takeSnapshot(store, options);
      return async () => {
        // The action may have removed the store.
        store.prepare();
        const later = await takeSnapshot(store, { ...options, cache: earlier.found, earlier });
        const parents = await takeSnapshot(store, { tops: missingParents, maxEntries: Infinity, enters: () => false });
        for (const [path, found] of parents.found) later.found.set(path, found);
        const first = { snapshot: earlier, uncopied: new Map() };
        const moves = findMoves(first, { snapshot: later, uncopied: new Map() });
        if (moves.length > 0) alignSnapshots(moves, first, later, store);
        return { edits: editsBetween(earlier, later, moves), moves, uncovered: [], losses: [], ignored: [] };
      };
    },

    watchCommand: (command) => watchCommand(command, { workspace, store, project }),

    noteSources({ reads, uses }, turnStartedAt) {
      function isOlderThanTurn(path: string): boolean {
        const stats = ignoreErrors(() => statsAt(path));
        return stats !== undefined && !isBornAfter(stats, turnStartedAt);
      }
      const isWork = (path: string) =>
        isInside(scratch, path) ? path !== scratch && isOlderThanTurn(path) : !isSystemView(path);
      return noteSources([...reads, ...uses].filter(isWork), (folder) => !project.isOwnFolder(folder));
    },

    async trimStore(edits) {
      const slicer = createTimeSlicer();
      for (const state of edits.flatMap(({ before, after }) => [before, after])) {
        await slicer.yieldIfDue();
        if (state.kind === "file") store.renew(state.hash);
      }
      await store.trim(() => new Set(Array.from(project.latestFiles().values(), ({ state }) => hashOf(state))));
    },
  };
}
