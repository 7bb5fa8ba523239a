// Finds what one command does to files. It looks at three things before and after: the project as far as the command can
// reach (project.ts), the small ignored files that it names (named.ts), and the stats of whatever else has no copy
// (uncopied.ts).

import type { Stats } from "node:fs";
import { dirname } from "node:path";
import { messageOf } from "../base/errors.ts";
import { isInside } from "../base/paths.ts";
import { displayPath, type Workspace } from "../system/workspace.ts";
import { isBornAfter, isSurelyBefore, parentsOf, statsOfAll } from "./disk.ts";
import { watchRepositories } from "./git-state.ts";
import { alignSnapshots, findMoves } from "./moves.ts";
import { watchNamed } from "./named.ts";
import type { WatchTools } from "./project.ts";
import { reachOf } from "./reach.ts";
import { editsBetween, emptySnapshot, type Snapshot } from "./snapshot.ts";
import type { Edit } from "./state.ts";
import { type Access, ANYWHERE, isTouchedBy, type Loss, type Move, type Notes, namedBy } from "./step.ts";
import { watchUncopied } from "./uncopied.ts";

/** What an action did, as in `Outcome`. */
export type ActionChanges = Notes & { edits: Edit[]; moves: Move[]; ignored: string[] };

/** Takes the second look, and returns what changed since the first. Call it when the action is over. */
export type FinishWatch = () => Promise<ActionChanges>;

/** A command that is about to run. */
export type WatchedCommand = {
  /** Names it for the user. */
  what: string;
  access: Access;
  /** The files that earlier steps of the turn changed. They stay covered, whether or not this command names them. */
  followed: readonly string[];
  turnStartedAt: number;
  /** The stash entries that the turn has made. The watch adds to them. */
  turnsStashes: Set<string>;
};

/**
 * Returns a loss for each written file that is older than the command. Unless it is one of the `known` ones, it was moved
 * in from elsewhere, and may be the only copy.
 */
function movedIn(edits: Edit[], later: Snapshot, started: number, known: () => Stats[]): Loss[] {
  let inodes: Set<number> | undefined;
  return edits.flatMap(({ path, after }): Loss[] => {
    const stats = later.found.get(path)?.stats;
    const isOlder = stats && stats.birthtimeMs > 0 && isSurelyBefore(stats.birthtimeMs, started);
    if (after.kind !== "file" || !isOlder) return [];
    inodes ??= new Set(known().map(({ ino }) => ino));
    return inodes.has(stats.ino) ? [] : [{ path, suspects: "none", hash: after.hash }];
  });
}

/** Drops the creation of any folder that holds ignored files. Undo leaves those, so the folder has to stay. */
function withoutFoldersOfIgnored(edits: Edit[], later: Snapshot, moves: Move[]): Edit[] {
  const isNewFolder = ({ path, before, after }: Edit) =>
    before.kind === "absent" && after.kind === "folder" && !isTouchedBy(moves, path);
  if (!edits.some(isNewFolder)) return edits;
  const staying = later.leftOut.keys().filter((path) => !later.found.has(path) && !isTouchedBy(moves, path));
  const folders = new Set(staying.flatMap(parentsOf));
  return edits.filter((edit) => !(folders.has(edit.path) && isNewFolder(edit)));
}

/** Adds what a snapshot of some named paths found to one of the project. */
function merge(named: Snapshot, whole: Snapshot): void {
  for (const [path, record] of named.found) whole.found.set(path, record);
  for (const path of named.unlisted) whole.unlisted.add(path);
}

/** Says what the snapshot before a command could not take in. */
function notesOnBounds({ what, access }: WatchedCommand, whole: Snapshot | undefined): Notes {
  if (whole && !whole.isCutShort) return { uncovered: [], losses: [] };
  const why = whole
    ? "the project has too many files to look at them all"
    : "this folder is large and not in git, so only the files that a command names are kept";
  return { uncovered: [`${what}: ${why}`], losses: access.isOpenEnded ? [{ path: ANYWHERE, suspects: "all" }] : [] };
}

/** Says which folders a command has closed, so that what it did in them is not known. */
function notesOnClosedFolders(earlier: Snapshot, later: Snapshot, workspace: Workspace): Notes {
  const closed = [...later.unlisted.difference(earlier.unlisted)].filter(
    (path) => earlier.found.has(path) && later.found.get(path)?.state.kind === "folder",
  );
  return {
    uncovered: closed.map((path) => `any changes in ${displayPath(workspace, path)}: it could no longer be read`),
    losses: closed.map((path) => ({ path, suspects: "all" })),
  };
}

/** Takes the first look at all that a command may change. */
export async function watchCommand(command: WatchedCommand, tools: WatchTools): Promise<FinishWatch> {
  const { what, access, followed, turnStartedAt } = command;
  const { workspace, store, project } = tools;
  const started = Date.now();
  const reach = await reachOf(access.confinedTo);
  const whole = await project.before(reach);
  const earlier = whole ?? emptySnapshot();
  const named = await watchNamed(
    access,
    followed.filter((path) => reach(dirname(path))),
    earlier,
    tools,
  );
  const uncopied = await watchUncopied(access, earlier, turnStartedAt, tools);
  const notesOnRepositories = watchRepositories(earlier.leftOut.keys(), workspace, command.turnsStashes);
  const inScratch = statsOfAll(namedBy(access).filter((path) => isInside(workspace.scratch, path)));
  const turnsOwnFiles = [...inScratch.values()].filter((stats) => isBornAfter(stats, turnStartedAt));

  return async () => {
    const notes = [notesOnBounds(command, whole)];
    let later = emptySnapshot();
    try {
      if (whole) later = await project.after(whole, reach);
    } catch (error) {
      // What was there before can be brought back even if the command has wrecked the repository.
      notes.push({ uncovered: [`any new files from ${what}: ${messageOf(error)}`], losses: [] });
      later = await project.after(earlier, reach, { onlyKnown: true });
    }
    const namedLater = await named.after(later);
    merge(named.before, earlier);
    merge(namedLater, later);

    const first = { snapshot: earlier, uncopied: uncopied.before };
    const now = uncopied.after(later);
    const moves = findMoves(first, { snapshot: later, uncopied: now });
    notes.push(uncopied.notesOnLosses(now, moves, named.before), notesOnClosedFolders(earlier, later, workspace));
    notes.push(notesOnRepositories());
    if (moves.length > 0) alignSnapshots(moves, first, later, store);
    const edits = [
      ...withoutFoldersOfIgnored(editsBetween(earlier, later, moves), later, moves),
      ...uncopied.folderModeEdits(now).filter(({ path }) => !earlier.found.has(path) && !isTouchedBy(moves, path)),
    ];
    const known = () => [...earlier.found.values().map(({ stats }) => stats), ...turnsOwnFiles];
    const isIgnored = (path: string) => whole && (named.before.found.has(path) || namedLater.found.has(path));
    return {
      edits,
      moves,
      uncovered: notes.flatMap(({ uncovered }) => uncovered),
      losses: [...notes.flatMap(({ losses }) => losses), ...movedIn(edits, later, started, known)],
      ignored: edits.map(({ path }) => path).filter(isIgnored),
    };
  };
}
