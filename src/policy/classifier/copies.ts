// cp, mv, ln and their like: a destination that depends on what is already there.

import { basename, dirname, join } from "node:path";
import { isInside } from "../../base/paths.ts";
import { flagWipe } from "./files.ts";
import { type Arg, type Call, flag, type Scope, spend, UNKNOWN } from "./model.ts";
import { parseOptions } from "./options.ts";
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

export function judgeCopy(call: Call): void {
  const { name, scope } = call;
  const { operands, options, has, values } = parseOptions(call.args, VALUED[name]);
  const [folder] = name === "rsync" ? [] : values("-t --target-directory");
  const sources = name === "rsync" ? operands.filter(({ text }) => !/^[^/]*:/.test(text)) : [...operands];
  const isLastLocal = sources.at(-1) === operands.at(-1);
  const destination =
    folder ??
    (name === "ln" && sources.length === 1
      ? sources.map((arg) => ({ ...arg, text: "." }))[0]
      : isLastLocal
        ? sources.pop()
        : undefined);
  for (const { name: option, arg, value } of options) {
    if (value && value !== folder && !VALUED[name]?.includes(option)) touchLoosely(call, arg);
  }

  const place = destination && locate(call, destination.text);
  const isFolder =
    place &&
    !has(name === "ln" ? "-T -n -h" : "-T --no-target-directory") &&
    (folder !== undefined ||
      sources.length > 1 ||
      destination.text.endsWith("/") ||
      scope.world.kindOf(place.real) === "folder");
  if (destination && (sources.length === 0 || !place)) touch(call, "write", destination);
  if (destination && name === "rsync" && options.some((option) => option.name.startsWith("--del")))
    flagWipe(call, destination);

  for (const source of sources) {
    const spills = source.text.endsWith("/.") || (name === "rsync" && source.text.endsWith("/"));
    const leaf = spills ? "." : basename(source.text).replaceAll(UNKNOWN, "x");
    const target: Arg | undefined = destination && {
      ...destination,
      text: isFolder ? `${destination.text}/${leaf}` : destination.text,
    };
    const from = locate(call, source.text)?.real;
    const to = target && place && touch(call, "write", target);
    const isGuarded = has("-n --no-clobber") || (name !== "cp" && name !== "mv");
    if (to && !isGuarded && clashes(scope, from, to.real))
      flag(call, "overwrite", "would replace a file that exists", { span: target.span });

    if (name === "ln") {
      // A link's text is read from the link's own folder, and writing through it reaches the original.
      const isRelative = has("-s --symbolic") && !has("-r --relative") && !source.text.startsWith("/");
      touch(call, "use", isRelative && target ? { ...source, text: `${dirname(target.text)}/${source.text}` } : source);
    } else touch(call, "read", source);
    if (name === "mv" || has("--remove-source-files")) touch(call, "remove", source);
    if (to) scope.gone.delete(to.real);
  }
}
