// Analyzes `find` and `fd`. They print, delete or run commands on paths that are unknown, but known to be below where
// they start.

import { nestedContext, spendSteps } from "./budget.ts";
import { checkDeletedFolder } from "./check-folders.ts";
import { checkPath, checkVitalDeletion } from "./check-paths.ts";
import { type FindTerm, pathsActedOn } from "./find-expression.ts";
import { addHiddenCodeFinding } from "./findings.ts";
import type { WalkEntry } from "./folder-walk.ts";
import { UNKNOWN } from "./markers.ts";
import { type Arg, NO_STDIN, type ProgramCall } from "./model.ts";
import { parseOptions, textsOf } from "./options.ts";
import { anyPathBelow, guardedPathsBelow, matchingFiles, type SensitivePath, sensitivePathsBelow } from "./search.ts";

const NARROWING_TEST =
  /^-(i?(name|path|wholename|regex|lname)|[acm](time|min)|newer\w*|size|empty|user|group|perm|inum|samefile)$/;
const TAKES_VALUE =
  /^-(i?(name|path|wholename|regex|lname)|[acm](time|min)|newer\wt|size|user|group|perm|type|m(ax|in)depth|printf)$/;

/** Analyzes a command once for each path, which takes the place of `{}` and of fd's `{.}`, `{/}`, `{//}` and `{/.}`. */
function analyzeForEachPath(call: ProgramCall, words: Arg[], paths: string[]): void {
  for (const path of paths) {
    const filled = words.map((arg) => ({ ...arg, text: arg.text.replace(/\{(\/?\.?|\/\/)\}/g, () => path) }));
    if (filled.length > 0) call.context.analyzeProgram(filled, call.state, NO_STDIN, nestedContext(call.context));
  }
}

/** The expression of a `find`, with the commands of its `-exec` actions kept apart. */
type FindExpression = { terms: FindTerm[]; commands: Arg[][] };

/** Reads the arguments after the starting points, and checks any files that they name. */
function readExpression(call: ProgramCall, given: Arg[]): FindExpression {
  const expression: FindExpression = { terms: [], commands: [] };
  const args = [...given];
  for (let arg = args.shift(); arg; arg = args.shift()) {
    const { text: word, span } = arg;
    spendSteps(call.context);
    expression.terms.push({ word, value: TAKES_VALUE.test(word) ? args.shift()?.text : undefined });
    if (/^-(exec|ok)(dir)?$/.test(word)) {
      const end = args.findIndex((next, i) => next.text === ";" || (next.text === "+" && args[i - 1]?.text === "{}"));
      expression.commands.push(args.splice(0, end < 0 ? args.length : end));
      args.shift();
    } else if (/^-(fprint[0f]?|fls)$/.test(word)) {
      const file = args.shift();
      if (file) checkPath(call, "write", file);
    } else if (word.startsWith(UNKNOWN)) {
      addHiddenCodeFinding(call, "may be an action of find's", span);
    } else if (/^(\/|\.\.)/.test(word)) {
      checkPath(call, "list", arg);
    }
  }
  return expression;
}

/** Lists what `find` meets on its way from `start` to a file: each folder, which it may prune, and then the file. */
function stepsDownTo(start: string, { path }: WalkEntry): SensitivePath[] {
  const names = path.split("/");
  return names.map((_, i) => ({
    path: [start.replace(/\/+$/, ""), ...names.slice(0, i + 1)].join("/"),
    depth: i + 1,
    type: i + 1 < names.length ? "d" : "f",
  }));
}

// A `-name` pattern that spells out at least one character.
const SPELLS_A_NAME = new RegExp(`^[^/${UNKNOWN}]*[^*/${UNKNOWN}]`);

/**
 * Lists the paths that `find` may act on below `start`. A name given to `-name` counts whether or not it exists yet.
 */
function pathsBelow(call: ProgramCall, start: string, terms: FindTerm[]): string[] {
  const named: SensitivePath[] = [];
  for (const { word, value = "" } of terms) {
    if (!/^-i?name$/.test(word) || !SPELLS_A_NAME.test(value)) continue;
    const path = `${anyPathBelow(start)}/${value.replaceAll("*", "")}`;
    named.push({ path, depth: 1, type: "f" }, { path, depth: 1, type: "d" });
  }
  const found = pathsActedOn(terms, [...named, ...sensitivePathsBelow(call, start)]).map(({ path }) => path);
  const maxDepth = Number(terms.find(({ word }) => word === "-maxdepth")?.value) || Infinity;
  const isActedOn = (entry: WalkEntry) => {
    const steps = stepsDownTo(start, entry);
    return pathsActedOn(terms, steps).some(({ depth }) => depth === entry.depth);
  };
  const guarded = guardedPathsBelow(call, start, { maxDepth }, (entries) => entries.filter(isActedOn));
  return [...new Set([anyPathBelow(start), ...found, ...guarded])];
}

/** Checks where `find` searches, what it deletes and the commands that it runs. Returns what it prints. */
export function analyzeFind(call: ProgramCall): string {
  // The arguments are options, then starting points, then the expression.
  const optionsEnd = call.args.findIndex(({ text }) => !/^-[HLPEXdsx]$/.test(text));
  const rest = optionsEnd < 0 ? [] : call.args.slice(optionsEnd);
  const expressionStart = rest.findIndex(({ text }) => /^[-(!]/.test(text));
  const givenStarts = expressionStart < 0 ? rest : rest.slice(0, expressionStart);
  const starts = givenStarts.length > 0 ? givenStarts : [{ text: ".", span: call.part.span }];
  for (const start of starts) checkPath(call, "list", start);

  const { terms, commands } = readExpression(call, rest.slice(givenStarts.length));
  const has = (pattern: RegExp) => terms.some(({ word }) => pattern.test(word));
  const mayLeaveStarts = textsOf(call.args.slice(0, optionsEnd)).includes("-L") || has(/^-(follow|files0-from)$/);
  const paths = mayLeaveStarts ? [UNKNOWN] : starts.flatMap(({ text }) => pathsBelow(call, text, terms));

  const deletes = has(/^-delete$/);
  if (deletes) {
    for (const text of paths) checkPath(call, "remove", { text, span: call.part.span });
  }
  const runsRm = commands.flat().some(({ text }) => /(^|\/)rm$/.test(text));
  // With no test to narrow it, removing every match is removing the starting points.
  if ((deletes || runsRm) && !has(NARROWING_TEST)) {
    for (const start of starts) {
      checkVitalDeletion(call, start);
      checkPath(call, "remove", start);
      checkDeletedFolder(call, start);
    }
  }
  // -execdir runs in each match's folder, which is never above the start.
  for (const command of commands) analyzeForEachPath(call, command, paths);
  return commands.length > 0 || has(/^-(printf|ls)$/) ? UNKNOWN : `${paths.join("\n")}\n`;
}

const FD_VALUE_OPTIONS = "-e --extension -t --type -E --exclude -d --max-depth --search-path --base-directory";

/** Checks where `fd` searches and the command that it runs. Returns what it prints. */
export function analyzeFd(call: ProgramCall): string {
  const execIndex = call.args.findIndex(({ text }) => /^(-[HILuapgFis]*[xX]|--exec(-batch)?)$/.test(text));
  const ownArgs = execIndex < 0 ? call.args : call.args.slice(0, execIndex + 1);
  const { operands, has, values } = parseOptions(ownArgs, FD_VALUE_OPTIONS);
  const starts = [...operands.slice(1), ...values("--search-path --base-directory")];
  for (const start of starts) checkPath(call, "list", start);
  const folders = starts.length > 0 ? textsOf(starts) : ["."];
  const excludes = textsOf(values("-E --exclude"));
  const selection = {
    includes: textsOf(values("-e --extension")).map((extension) => `*${extension}`),
    skipsHidden: !has("-H --hidden -u --unrestricted"),
    skipsIgnored: !has("-I --no-ignore --no-ignore-vcs -u --unrestricted"),
  };
  // A pattern that names nothing also finds git's files and the settings, if they are not hidden from it.
  const findsAll = !selection.skipsHidden && /^[.*^]*$/.test(operands[0]?.text ?? "");
  const below = (folder: string) => [
    ...(findsAll ? matchingFiles(call, folder, selection.includes, excludes) : [anyPathBelow(folder)]),
    ...guardedPathsBelow(call, folder, selection),
  ];
  const paths = has("-L --follow") ? [UNKNOWN] : folders.flatMap(below);
  if (execIndex < 0) return `${paths.join("\n")}\n`;

  const command = call.args.slice(execIndex + 1);
  const hasPlaceholder = command.some(({ text }) => text.includes("{"));
  if (!hasPlaceholder) command.push({ text: "{}", span: call.part.span });
  analyzeForEachPath(call, command, paths);
  return UNKNOWN;
}
