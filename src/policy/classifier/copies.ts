// cp, mv, ln and their like: a destination that depends on what is already there.

import { basename, dirname, join } from "node:path";
import { isInside } from "../../base/paths.ts";
import { flagWipe } from "./files.ts";
import { type Arg, type Call, flag, names, type Scope, spend, UNKNOWN } from "./model.ts";
import { type Options, parseOptions } from "./options.ts";
import { locate, touch, touchLoosely } from "./targets.ts";

const VALUED: Record<string, string> = {
  cp: "-t --target-directory -S",
  mv: "-t --target-directory -S",
  ln: "-t --target-directory -S",
  install: "-t --target-directory -m --mode -o -g",
  rsync: "-e --rsh -f --filter --exclude --include",
};

export const COPIERS = Object.keys(VALUED);

/** Whether copying `from` to `to` would replace a file. Folders merge, so they clash only through what is in them. */
function clashes(scope: Scope, from: string | undefined, to: string, depth = 0): boolean {
  spend(scope);
  const { world, gone } = scope;
  const kind = world.kindOf(to);
  if (!kind || [...gone].some((removed) => isInside(removed, to))) return false;
  if (kind === "file") return true;
  const present = world.list(to);
  if (from === undefined || !world.kindOf(from) || depth > 3) return present.length > 0;
  const shared = new Set(present).intersection(new Set(world.list(from)));
  return [...shared].some((name) => clashes(scope, join(from, name), join(to, name), depth + 1));
}

/** The destination is undefined if it is missing, or on another machine. */
function endsOf(
  { name, part }: Call,
  { operands, values }: Options,
): { sources: Arg[]; destination?: Arg; isFolder?: true } {
  const [folder] = name === "rsync" ? [] : values("-t --target-directory");
  if (folder) return { sources: operands, destination: folder, isFolder: true };
  if (name === "ln" && operands.length === 1) return { sources: operands, destination: { text: ".", span: part.span } };
  const isLocal = ({ text }: Arg) => name !== "rsync" || !/^[^/]*:/.test(text);
  return { sources: operands.slice(0, -1).filter(isLocal), destination: operands.slice(-1).find(isLocal) };
}

function judgeLink(call: Call, source: Arg, link: Arg | undefined, { has }: Options): void {
  // A link's text is read from the link's own folder, and writing through it reaches the original.
  const isRelative = has("-s --symbolic") && !has("-r --relative") && !source.text.startsWith("/");
  touch(call, "use", isRelative && link ? { ...source, text: `${dirname(link.text)}/${source.text}` } : source);
  const made = link && locate(call, link.text, false);
  if (made) call.scope.linked.add(made.real);
}

export function judgeCopy(call: Call): void {
  const { name, scope } = call;
  const parsed = parseOptions(call.args, VALUED[name]);
  const { options, has } = parsed;
  const { sources, destination, isFolder } = endsOf(call, parsed);
  for (const option of options)
    if (option.value && !names(VALUED[name]).includes(option.name)) touchLoosely(call, option.arg);

  const place = destination && locate(call, destination.text);
  const namesFolder =
    place &&
    (isFolder || sources.length > 1 || destination.text.endsWith("/") || scope.world.kindOf(place.real) === "folder");
  const goesInside = namesFolder && !has(name === "ln" ? "-T -n -h" : "-T --no-target-directory");
  if (destination && (sources.length === 0 || !place)) touch(call, "write", destination);

  for (const source of sources) {
    const spills = source.text.endsWith("/.") || (name === "rsync" && source.text.endsWith("/"));
    const leaf = spills ? "." : basename(source.text).replaceAll(UNKNOWN, "x");
    const target = destination && {
      ...destination,
      text: goesInside ? `${destination.text}/${leaf}` : destination.text,
    };
    const to = target && place && touch(call, "write", target);
    const mayReplace = to && (name === "cp" || name === "mv") && !has("-n --no-clobber");
    if (mayReplace && clashes(scope, locate(call, source.text)?.real, to.real)) {
      flag(call, "overwrite", "would replace a file that exists", { span: target.span });
    }
    if (to && name === "rsync" && options.some((option) => option.name.startsWith("--del"))) {
      flagWipe(call, target);
      touch(call, "remove", target);
    }
    if (name === "ln") judgeLink(call, source, target, parsed);
    else touch(call, "read", source);
    if (name === "mv" || has("--remove-source-files")) touch(call, "remove", source);
    if (to) scope.gone.delete(to.real);
  }
}
