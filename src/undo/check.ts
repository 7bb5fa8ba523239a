// Works out what part of a phase can be carried out. A path that is not in the state expected of it is someone else's
// work, and is left alone. Nothing here changes a file outside the store.

import { dirname } from "node:path";
import { ignoreErrors, reasonOf } from "../base/errors.ts";
import { foldPath } from "../base/paths.ts";
import { createTimeSlicer } from "../base/time-slicer.ts";
import { databaseOf, sideFilesOf } from "./databases.ts";
import type { Phase, Restore } from "./phases.ts";
import type { Preview } from "./preview.ts";
import { isSameState, type PathState } from "./state.ts";
import { isTouchedBy, type Move } from "./step.ts";
import type { Store } from "./store.ts";

/** Why something is not done. `isLost` means that undo lacks the content, and not that the path is someone else's. */
export type Refusal = { reason: string; isLost?: true };

/** What to do with a restore or a move: go on with it, pass over it because it is done, or refuse it. */
export type Decision = "go" | "done" | Refusal;

/** The part of a phase that can be carried out, and the refusal of each other restore or move. */
export type CheckedPhase = Phase & { refused: Map<Restore | Move, Refusal> };

/** What a phase is checked against. */
export type CheckContext = {
  disk: Preview;
  store: Store;
  /** What is refused already: by an earlier check, as a last copy, or because it failed when it was tried. */
  failures: ReadonlyMap<Restore | Move, Refusal>;
  /** The moves of earlier phases that were refused. What is at their ends is not what later phases mean. */
  refusedMoves: readonly Move[];
};

/** The refusal of a path that is not as flash left it. */
export const CHANGED: Refusal = { reason: "it has changed since" };

/** The refusal of a path whose earlier content was dropped from the store, or is damaged there. */
export const COPY_GONE: Refusal = { reason: "its copy is no longer kept", isLost: true };

/** The bits of a mode that let a folder's owner work in it. A folder has them while it is being restored. */
export const OWNER_ACCESS = 0o700;

const BEHIND_LINK: Refusal = { reason: "a symbolic link is now in its path" };
const FOLDER_GONE: Refusal = { reason: "its folder is gone" };

/** The refusal of what makes sense only together with a move that is refused. */
export const NOT_MOVED: Refusal = { reason: "it depends on a move that cannot be made" };

/** Returns the items that `decide` lets go on, and adds its refusals to `refused`. If it throws, that is a refusal. */
export async function sift<T extends Restore | Move>(
  items: readonly T[],
  refused: CheckedPhase["refused"],
  decide: (item: T) => Decision,
): Promise<T[]> {
  const slicer = createTimeSlicer();
  const kept: T[] = [];
  for (const item of items) {
    await slicer.yieldIfDue();
    let decision: Decision;
    try {
      decision = decide(item);
    } catch (error) {
      decision = { reason: reasonOf(error) };
    }
    if (decision === "go") kept.push(item);
    else if (decision !== "done") refused.set(item, decision);
  }
  return kept;
}

/** Whether what is at the path has to be removed, because it cannot be replaced in one step. */
export const needsRemoval = ({ from, to }: Restore): boolean =>
  from.kind !== "absent" && (to.kind === "absent" || (from.kind === "folder") !== (to.kind === "folder"));

/** Whether a restore can go on from this state: the one that it starts from, or one that it passes on its way. */
export function canStartFrom(current: PathState, restore: Restore): boolean {
  const { from, to } = restore;
  if (isSameState(current, from) || (current.kind === "absent" && needsRemoval(restore))) return true;
  return current.kind === "folder" && to.kind === "folder" && current.mode === (to.mode | OWNER_ACCESS);
}

/** Decides on a move. It never replaces anything. */
export function checkMove({ from, to }: Move, disk: Preview): Decision {
  if (disk.isBehindLink(from) || disk.isBehindLink(to)) return BEHIND_LINK;
  const isTaken = disk.kindAt(to) !== "absent";
  if (disk.kindAt(from) === "absent") return isTaken ? "done" : { reason: "it is no longer there" };
  const isRespelling = foldPath(from) === foldPath(to) && disk.isOneFile(from, to);
  if (isTaken && !isRespelling) return { reason: "it was moved here, and its old place is taken" };
  return disk.kindAt(dirname(to)) === "folder" ? "go" : { reason: "it was moved here, and its old folder is gone" };
}

/** Returns a test of whether each restore's path is as flash left it, and may be changed. */
function stateCheck(wanted: readonly Restore[], context: CheckContext): (restore: Restore) => Decision {
  const { disk, store, failures, refusedMoves } = context;
  const deletions = new Map(wanted.filter(({ to }) => to.kind === "absent").map(({ path }) => [foldPath(path), path]));
  return (restore) => {
    const { path, from, to } = restore;
    if (to.kind === "unkept") return { reason: to.reason, isLost: true };
    if (from.kind === "unkept") return { reason: from.reason, isLost: true };
    if (isTouchedBy(refusedMoves, path)) return NOT_MOVED;
    if (from.kind !== "absent" && disk.isBehindLink(path) && !wanted.some(isLinkAbove(path))) return BEHIND_LINK;
    const current = disk.stateAt(restore);
    // Where case is ignored, a name that was only respelled finds the file that is about to be deleted.
    const otherSpelling =
      from.kind === "absent" && current.kind !== "absent" ? deletions.get(foldPath(path)) : undefined;
    if (otherSpelling && disk.isOneFile(otherSpelling, path)) return failures.get(restore) ?? "go";
    if (isSameState(current, to)) return "done";
    if (!canStartFrom(current, restore)) return CHANGED;
    if (restore.hasOutsideChange) return { reason: "it was also changed between two of flash's steps" };
    if (to.kind === "file" && !store.get(to.hash)) return COPY_GONE;
    return failures.get(restore) ?? "go";
  };
}

/** Returns a test for a restore that puts a link above `path`, as an interrupted undo may have done already. */
const isLinkAbove =
  (path: string) =>
  (restore: Restore): boolean =>
    restore.to.kind === "link" && path.startsWith(`${restore.path}/`);

/** Returns a test that refuses each file of a database unless all of them can be restored. */
function databaseCheck(wanted: readonly Restore[], refused: CheckedPhase["refused"], disk: Preview) {
  const byPath = new Map(wanted.map((restore) => [restore.path, restore]));
  function isInTheWay(sideFile: string, database: Restore): boolean {
    const restore = byPath.get(sideFile);
    if (restore) return refused.has(restore);
    return database.from.kind === "file" && ignoreErrors(() => disk.kindAt(sideFile)) === "other";
  }
  return (restore: Restore): Decision => {
    const path = databaseOf(restore.path);
    const main = byPath.get(path);
    if (restore.from.kind !== "file" && restore.to.kind !== "file") return "go";
    const isSplit = main && (refused.has(main) || sideFilesOf(path).some((sideFile) => isInTheWay(sideFile, main)));
    return isSplit ? { reason: "its database has been used since, or is in use" } : "go";
  };
}

/** Works out what part of a phase can be carried out. */
export async function checkPhase({ restores: wanted, move }: Phase, context: CheckContext): Promise<CheckedPhase> {
  const { disk, failures, refusedMoves } = context;
  const refused: CheckedPhase["refused"] = new Map();
  if (move) {
    const dependsOnRefused = isTouchedBy(refusedMoves, move.from) || isTouchedBy(refusedMoves, move.to);
    const decide = () => failures.get(move) ?? (dependsOnRefused ? NOT_MOVED : checkMove(move, disk));
    return { restores: [], move: (await sift([move], refused, decide))[0], refused };
  }

  const expected = await sift(wanted, refused, stateCheck(wanted, context));
  const unchanged = await sift(expected, refused, databaseCheck(wanted, refused, disk));
  const removed = new Set<string>();
  const receiving = new Set(unchanged.filter(({ to }) => to.kind !== "absent").map(({ path }) => dirname(path)));
  const removable = await sift(unchanged.toReversed(), refused, (restore) => {
    const { path, to } = restore;
    if (!needsRemoval(restore)) return "go";
    const isFilled = () => receiving.has(path) || disk.namesIn(path).some((name) => !removed.has(`${path}/${name}`));
    if (restore.from.kind === "folder" && to.kind !== "folder" && isFilled()) return { reason: "it holds other files" };
    removed.add(path);
    return "go";
  });

  const restoredFolders = new Set<string>();
  const restores = await sift(removable.toReversed(), refused, ({ path, to }) => {
    if (to.kind !== "absent" && !restoredFolders.has(dirname(path))) {
      if (disk.isBehindLink(path)) return BEHIND_LINK;
      if (disk.kindAt(dirname(path)) !== "folder") return FOLDER_GONE;
    }
    if (to.kind === "folder") restoredFolders.add(path);
    return "go";
  });
  return { restores, refused };
}
