// A search prints paths that are unknown but lie below where it starts. That is enough for most of them; the few that
// need more care, such as protected files and links that lead outside, are looked for on disk and listed by name.

import { basename } from "node:path";
import { PROJECT_SETTINGS } from "../../config/paths.ts";
import { matchesWildcard } from "../rules.ts";
import { BELOW, type Call, spend } from "./model.ts";
import { isInProject, locate } from "./targets.ts";

/** `path` is as the search would print it, and `depth` counts from its start. */
export type Notable = { path: string; depth: number; type: "f" | "d" | "l" };

const PER_FOLDER = 8;
const MAX_DEPTH = 3;

export const below = (folder: string): string => `${folder.replace(/\/+$/, "")}/${BELOW}`;

/** Errs towards a match: whatever is not a plain character is taken for `*`. */
export const mayMatch = (glob: string, text: string): boolean =>
  matchesWildcard(glob.toLowerCase().replace(/\[.*\]|[?\0\\]/g, "*"), text.toLowerCase());

export function notableBelow(call: Call, start: string): Notable[] {
  const { scope } = call;
  const { world } = scope;
  const top = locate(call, start)?.real;
  if (top === undefined || !isInProject(scope, top)) return [];
  const prefix = start.replace(/\/+$/, "");

  function within(path: string, depth: number): Notable[] {
    spend(scope);
    const kind = world.kindOf(`${top}/${path}`);
    const own: Notable = { path: `${prefix}/${path}`, depth, type: kind === "folder" ? "d" : "f" };
    const names =
      path === ".git"
        ? ["config", "hooks"]
        : kind === "folder" && depth < MAX_DEPTH
          ? world.list(`${top}/${path}`).slice(0, PER_FOLDER)
          : [];
    return kind ? [own, ...names.flatMap((name) => within(`${path}/${name}`, depth + 1))] : [];
  }

  const leadsOut = (name: string) =>
    world.kindOf(`${top}/${name}`) === "file" && !isInProject(scope, world.resolve(top, name).real);
  const links = world.list(top).slice(0, 200).filter(leadsOut);
  return [
    ...[".git", ...PROJECT_SETTINGS].flatMap((name) => within(name, 1)),
    ...links.map((name): Notable => ({ path: `${prefix}/${name}`, depth: 1, type: "l" })),
  ];
}

/** What `grep -l` and its like may print. A name in `without` leaves out all that is below it. */
export function matchingFiles(call: Call, start: string, only: string[], without: string[]): string[] {
  const isWanted = ({ path, type }: Notable) =>
    type === "f" &&
    (only.length === 0 || only.some((glob) => mayMatch(glob, basename(path)))) &&
    !without.some((name) => path.split("/").includes(name));
  return [
    below(start),
    ...notableBelow(call, start)
      .filter(isWanted)
      .map(({ path }) => path),
  ];
}
