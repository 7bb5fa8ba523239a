// Analyzes cp, mv, ln and their like, whose effect depends on what is already at the destination.

import { basename, dirname, join } from "node:path";
import { isInside, type Resolved } from "../../base/paths.ts";
import { spendSteps } from "./budget.ts";
import { checkDeletedFolder, checkFolderContents, checkMovedFolder } from "./check-folders.ts";
import { checkPath, checkPossiblePaths, checkVitalDeletion, locatePath } from "./check-paths.ts";
import { addFinding } from "./findings.ts";
import { UNKNOWN } from "./markers.ts";
import type { AnalysisContext, Arg, CommandPart, ProgramCall } from "./model.ts";
import { type ParsedOptions, parseOptions } from "./options.ts";
import { selectionOf } from "./selections.ts";
import { programName, splitNames } from "./tables.ts";

const VALUE_OPTIONS: Record<string, string> = {
  cp: "-t --target-directory -S",
  mv: "-t --target-directory -S",
  ln: "-t --target-directory -S",
  install: "-t --target-directory -m --mode -o -g",
  rsync: "-e --rsh -f --filter --exclude --include",
};

/** The programs that `analyzeCopy` handles. */
export const COPY_PROGRAMS = Object.keys(VALUE_OPTIONS);

/** Whether copying `from` to `to` would replace a file. Folders merge, so they clash only through what is in them. */
function wouldReplaceFile(context: AnalysisContext, from: string | undefined, to: string, depth = 0): boolean {
  spendSteps(context);
  const { system, removedPaths } = context;
  const kind = system.kindOf(to);
  if (!kind || [...removedPaths].some((removed) => isInside(removed, to))) return false;
  if (kind === "file") return true;
  const present = system.list(to);
  if (from === undefined || !system.kindOf(from) || depth > 3) return present.length > 0;
  const shared = new Set(present).intersection(new Set(system.list(from)));
  return [...shared].some((name) => wouldReplaceFile(context, join(from, name), join(to, name), depth + 1));
}

/** Whether an earlier part of the command makes the file `real`, as in `sort a > tmp && mv tmp a`. Moving one makes none. */
function isMadeEarlier({ context, part }: ProgramCall, real: string | undefined): boolean {
  if (real === undefined) return false;
  const exists = context.system.kindOf(real) !== undefined;
  const makesIt = ({ kind, words: [first = ""], paths }: CommandPart) =>
    (exists ? kind === "redirect" && /^&?>\|?$/.test(first) : !/^(mv|ln|touch)$/.test(programName(first))) &&
    paths.some(({ access, place }) => place.real === real && (access === "write" || access === "use"));
  return context.parts.some((earlier) => earlier !== part && makesIt(earlier));
}

/** The sources and the destination of a copy. */
type CopyOperands = {
  sources: Arg[];
  /** Undefined if it is missing, or on another machine. */
  destination?: Arg;
  /** The destination was given with `-t`, so it is a folder. */
  isFolder?: true;
};

function copyOperands({ name, part }: ProgramCall, { operands, values }: ParsedOptions): CopyOperands {
  const [folder] = name === "rsync" ? [] : values("-t --target-directory");
  if (folder) return { sources: operands, destination: folder, isFolder: true };
  if (name === "ln" && operands.length === 1) return { sources: operands, destination: { text: ".", span: part.span } };
  const isLocal = ({ text }: Arg) => name !== "rsync" || !/^[^/]*:/.test(text);
  return { sources: operands.slice(0, -1).filter(isLocal), destination: operands.slice(-1).find(isLocal) };
}

/** Returns the path that `source` gets when it is copied into `folder`. */
function pathInside(folder: Arg, source: Arg, program: string): Arg {
  const copiesContents = source.text.endsWith("/.") || (program === "rsync" && source.text.endsWith("/"));
  const name = copiesContents ? "." : basename(source.text).replaceAll(UNKNOWN, "x");
  return { ...folder, text: `${folder.text}/${name}` };
}

/** Checks the write to `target`, and what it would replace or delete there. Returns where it is, if that is known. */
function checkTarget(
  call: ProgramCall,
  source: Arg,
  target: Arg,
  { options, has }: ParsedOptions,
): Resolved | undefined {
  const { name, context } = call;
  const place = checkPath(call, "write", target);
  if (!place) return undefined;
  const mayReplace = (name === "cp" || name === "mv") && (!has("-n --no-clobber") || has("-f --force"));
  const from = mayReplace ? locatePath(call, source.text)?.real : undefined;
  const isRewrite = context.system.kindOf(place.real) === "file" && isMadeEarlier(call, from);
  if (mayReplace && !isRewrite && wouldReplaceFile(context, from, place.real)) {
    addFinding(call, "overwrite", "would replace a file that exists", { span: target.span });
  }
  if (name === "rsync" && options.some((option) => option.name.startsWith("--del"))) {
    checkVitalDeletion(call, target);
    checkPath(call, "remove", target);
    checkDeletedFolder(call, target);
  }
  return place;
}

/**
 * Checks what a new link would point at, and notes the link, since later paths through it cannot be resolved on disk.
 */
function analyzeLink(call: ProgramCall, source: Arg, link: Arg | undefined, { has }: ParsedOptions): void {
  // A link's text is read from the link's own folder, and writing through it reaches the original.
  const isRelative = has("-s --symbolic") && !has("-r --relative") && !source.text.startsWith("/");
  checkPath(call, "use", isRelative && link ? { ...source, text: `${dirname(link.text)}/${source.text}` } : source);
  const made = link && locatePath(call, link.text, false);
  if (made) call.context.newLinks.add(made.real);
}

/** Checks each source of a copy, move or link, and the path that it would get at the destination. */
export function analyzeCopy(call: ProgramCall): void {
  const { name, context } = call;
  const parsed = parseOptions(call.args, VALUE_OPTIONS[name]);
  const { options, has } = parsed;
  const selection = selectionOf(name, parsed);
  const { sources, destination, isFolder } = copyOperands(call, parsed);
  for (const option of options) {
    if (option.value && !splitNames(VALUE_OPTIONS[name]).includes(option.name)) checkPossiblePaths(call, option.arg);
  }

  const place = destination && locatePath(call, destination.text);
  const namesFolder =
    place &&
    (isFolder ||
      sources.length > 1 ||
      destination.text.endsWith("/") ||
      context.system.kindOf(place.real) === "folder");
  const goesInside = namesFolder && !has(name === "ln" ? "-T -n -h" : "-T --no-target-directory");
  if (destination && (sources.length === 0 || !place)) checkPath(call, "write", destination);

  for (const source of sources) {
    const target = goesInside ? pathInside(destination, source, name) : destination;
    const written = target && place ? checkTarget(call, source, target, parsed) : undefined;
    if (name === "ln") analyzeLink(call, source, target, parsed);
    else checkPath(call, "read", source);
    if (selection) checkFolderContents(call, "read", source, selection);
    if (name === "mv" || has("--remove-source-files")) {
      checkPath(call, "remove", source);
      checkMovedFolder(call, source, written?.real);
      checkFolderContents(call, "write", source, {});
    }
    if (written) context.removedPaths.delete(written.real);
  }
}
