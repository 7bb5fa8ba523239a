// Finds guarded files that are named somewhere inside a longer text, such as `-F key=@.env` or `open(".env")`.

import { unescape as unescapeUrl } from "node:querystring";
import { expandHome } from "../../base/paths.ts";
import { spendSteps } from "./budget.ts";
import { isKnown } from "./markers.ts";
import type { Arg, PathAccess, ProgramCall } from "./model.ts";

// Each is a way to cut text into names. A name may have in it a character that elsewhere parts two names.
const NAME_PATTERNS = [/[^'"`\n]+/g, /[^'"`=@:,;\n]+/g, /[^\s'"`\\=@:,;<>()[\]{}|&?#!+]+/g];
const FILE_URL = /\bfile:(?:\/\/(?:localhost)?)?([^\s'"`?#]+)/gi;
const MAX_NAME_LENGTH = 1024;
const MAX_OPTION_LETTERS = 4;

/** Lists every stretch of a text that could be the name of a file. */
function possibleNames(text: string): Set<string> {
  const names = NAME_PATTERNS.flatMap((pattern) => text.match(pattern) ?? []);
  for (const [, path = ""] of text.matchAll(FILE_URL)) names.push(unescapeUrl(path));
  // In `sqlite:///app.db`, the path is relative.
  names.push(...names.filter((name) => name.startsWith("///")).map((name) => name.slice(3)));
  // A value may be attached to the last of some letters, as in `-xfkey.pem`.
  const letters = /^-([A-Za-z]+)/.exec(text)?.[1] ?? "";
  for (let count = 1; count <= Math.min(letters.length, MAX_OPTION_LETTERS); count++) names.push(text.slice(1 + count));
  return new Set(names.filter((name) => name.length <= MAX_NAME_LENGTH && isKnown(name)));
}

/**
 * Records each guarded file that `arg` mentions, for the rules to judge. Most of what looks like a name is none, so only
 * a file that exists counts, and it gets no findings.
 */
export function checkMentions(
  { part, context, state }: Pick<ProgramCall, "part" | "context" | "state">,
  access: PathAccess,
  { text, span }: Arg,
): void {
  const { system } = context;
  const guards = Object.values(system.isGuarded).filter((test) => test !== undefined);
  if (guards.length === 0) return;
  const cwd = isKnown(state.cwd) ? state.cwd : system.workspace.root;
  const names = possibleNames(text);
  spendSteps(context, names.size >> 4);
  for (const name of names) {
    const place = system.resolve(cwd, expandHome(name, system.env));
    const isGuarded = [place.real, ...place.links].some((real) => guards.some((test) => test(real)));
    if (isGuarded && system.kindOf(place.real) === "file")
      part.paths.push({ access, place, span: context.outerSpan ?? span });
  }
}
