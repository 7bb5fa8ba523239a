// Analyzes git: where it runs, which of its arguments are paths, and the ways in which it runs other programs.

import { dirname } from "node:path";
import { lookup } from "../../base/json.ts";
import { nestedContext } from "./budget.ts";
import { checkFolderContents } from "./check-folders.ts";
import { checkPath, checkPossiblePaths, locatePath } from "./check-paths.ts";
import { checkRisks } from "./check-risks.ts";
import { addFinding, addHiddenCodeFinding } from "./findings.ts";
import { checkGitNotations, checkLineRange, excludesPaths, repositoryTop } from "./git-paths.ts";
import { gitReadOf } from "./git-reads.ts";
import { ANY_SUBPATH, UNKNOWN } from "./markers.ts";
import type { ProgramCall } from "./model.ts";
import { joinArgs, type ParsedOptions, parseOptions, textsOf } from "./options.ts";
import { analyzeScriptArg } from "./scripts.ts";
import { guardedPathsBelow, matchingFiles } from "./search.ts";
import { nameSet, splitNames } from "./tables.ts";
import { stateInFolder } from "./wrappers.ts";

// Anything else is an alias or an extension, and could do anything.
const SUBCOMMANDS =
  nameSet(`add am annotate apply archive bisect blame branch bundle cat-file check-attr check-ignore checkout checkout-index
    cherry cherry-pick clean clone commit commit-tree config count-objects describe diff diff-files diff-index diff-tree
    fetch for-each-ref format-patch fsck gc grep hash-object help init lfs log ls-files ls-remote ls-tree merge merge-base
    merge-file merge-tree mv name-rev notes prune pull push range-diff read-tree rebase reflog remote repack rerere reset
    restore rev-list rev-parse revert rm shortlog show show-branch show-ref sparse-checkout stash status submodule subtree
    switch symbolic-ref tag update-index update-ref var verify-commit version whatchanged worktree write-tree`);

// Options whose value is not checked as a path: those of every subcommand, and then those of particular ones.
const TEXT_OPTIONS =
  "--message --grep --author --committer --format --pretty --since --until --date --exclude --trailer --max-count --skip";
const SUBCOMMAND_TEXT_OPTIONS: Record<string, string> = {
  commit: "-m",
  tag: "-m",
  merge: "-m",
  stash: "-m",
  notes: "-m",
  config: "-f --file --blob",
  log: "-S -G -L -n",
  show: "-S -G",
  diff: "-S -G",
  blame: "-L",
  grep: "-e -A -B -C",
  clean: "-e",
  checkout: "-b -B --orphan",
  switch: "-c -C",
  restore: "-s --source",
  rebase: "-x --exec",
  worktree: "-b -B",
};

const textOptionsOf = (subcommand: string): string =>
  `${TEXT_OPTIONS} ${lookup(SUBCOMMAND_TEXT_OPTIONS, subcommand) ?? ""}`;

const HARMLESS_SETTING =
  /^(user\.(name|email)|color\.|advice\.|init\.defaultbranch|core\.(autocrlf|quotepath|filemode|ignorecase)|commit\.gpgsign|pull\.(rebase|ff)|push\.(default|autosetupremote)|diff\.(renames|noprefix)|merge\.conflictstyle|status\.|log\.)/i;
const COMMAND_SETTING = /^(core\.(pager|editor)|sequence\.editor|pager\.\w+)=/i;

/** Whether a `git config` without a verb only reads, given the words after `config`. */
function configOnlyReads(words: string[], { has }: ParsedOptions): boolean {
  if (has("--get --get-all --get-regexp -l --list")) return true;
  return words.length < 2 && !has("--unset --unset-all -e --edit --remove-section");
}

/** Records the risks of a `git config` that changes a setting. */
function checkConfigChange(call: ProgramCall, parsed: ParsedOptions): void {
  const { operands, has } = parsed;
  const words = textsOf(operands.slice(1));
  const hasVerb = /^(get|list|set|unset|edit|remove-section|rename-section)$/.test(words[0] ?? "");
  const onlyReads = hasVerb ? /^(get|list)$/.test(words[0] ?? "") : configOnlyReads(words, parsed);
  if (onlyReads) return;
  if (has("--global --system")) addFinding(call, "outside", "changes git's settings outside the project");
  const setting = words[hasVerb ? 1 : 0] ?? "";
  if (!HARMLESS_SETTING.test(setting) || has("-f --file")) {
    addFinding(call, "git", "changes settings that decide what code git runs", { severity: "always ask" });
  }
}

/** Whether a `git checkout` may name paths, whose changes it would throw away, and not just a branch. */
function checksOutPaths(call: ProgramCall, { operands, has }: ParsedOptions): boolean {
  const [first, ...others] = operands.slice(1);
  if (!first) return false;
  const hasPathSeparator = textsOf(call.args.slice(0, -1)).includes("--");
  if (hasPathSeparator || (others.length > 0 && !has("-t --track"))) return true;
  if (has("-b -B --orphan --detach")) return false;
  const place = locatePath(call, first.text);
  const looksLikePath = /^[.:]|[*?]|\/$|[^\d]\.[A-Za-z]\w*$/.test(first.text) || first.text.includes(ANY_SUBPATH);
  if (!place || looksLikePath) return true;
  // A deleted file is no longer there, but its folder is.
  return call.context.system.kindOf(first.text.includes("/") ? dirname(place.real) : place.real) !== undefined;
}

/** Checks whatever may be a path among a subcommand's operands and options. */
function checkPathArguments(
  call: ProgramCall,
  subcommand: string,
  { operands, options, has, values }: ParsedOptions,
): void {
  const paths = operands.slice(subcommand === "grep" && !has("-e -f") ? 2 : 1);
  const changes =
    /^(rm|mv|checkout|restore|init|clone|worktree|merge-file)$/.test(subcommand) && !has("--cached --staged");
  for (const arg of subcommand === "config" ? [] : paths) {
    if (excludesPaths(arg)) continue;
    checkPossiblePaths(call, arg, changes ? "use" : "read");
    checkGitNotations(call, changes ? "use" : "read", arg);
    if (subcommand === "diff" && has("--no-index")) checkFolderContents(call, "read", arg, {});
    if (changes && /^(rm|mv)$/.test(subcommand)) checkFolderContents(call, "write", arg, {});
  }
  if (subcommand === "config") {
    for (const file of values("-f --file")) checkPath(call, "read", file);
    for (const object of values("--blob")) checkGitNotations(call, "read", object);
  }
  for (const range of subcommand === "log" ? values("-L") : []) checkLineRange(call, range);
  for (const file of values("--output")) checkPath(call, "write", file);
  const textOptions = splitNames(textOptionsOf(subcommand));
  const textArgs = new Set(options.filter(({ name }) => textOptions.includes(name)).map(({ arg }) => arg));
  for (const { arg } of options) if (!textArgs.has(arg)) checkPossiblePaths(call, arg, "read");
}

/** Analyzes the commands that git is told to run, as by `rebase -x`, `submodule foreach` and `bisect run`. */
function analyzeInnerCommands(call: ProgramCall, subcommand: string, { values, has }: ParsedOptions): void {
  const rest = call.args.slice(1);
  const verbIndex = rest.findIndex(({ text }) => text[0] !== "-");
  const verb = rest[verbIndex]?.text;
  const command = rest.slice(verbIndex + 1);
  if (command[0]?.text === "--recursive") command.shift();

  if (subcommand === "rebase") {
    for (const script of values("-x --exec")) analyzeScriptArg(call, script);
  } else if (subcommand === "submodule" && verb === "foreach") {
    analyzeScriptArg(call, joinArgs(command, call.part.span));
  } else if (subcommand === "bisect" && verb === "run" && command.length > 0) {
    call.context.analyzeProgram(command, call.state, call.stdin, nestedContext(call.context));
  } else if (subcommand === "grep" && has("-O --open-files-in-pager")) {
    addHiddenCodeFinding(call, "makes git run a command");
  }
}

/** Predicts what git prints, where that is the repository's folder, a list of files or the name of a commit. */
function gitOutputOf(call: ProgramCall, subcommand: string, { has, operands }: ParsedOptions): string {
  if (subcommand === "rev-parse" && has("--show-toplevel")) return repositoryTop(call);
  const listsFiles =
    subcommand === "ls-files" || (subcommand === "grep" && has("-l")) || (subcommand === "diff" && has("--name-only"));
  if (listsFiles && !operands.some(({ text }) => text.startsWith(".."))) {
    const globs = textsOf(operands).filter((text) => text.startsWith("*."));
    const named = textsOf(operands.slice(1));
    const folders = subcommand === "ls-files" && globs.length === 0 && named.length > 0 ? named : ["."];
    const selection = { includes: globs, skipsIgnored: !has("-i --ignored -o --others") };
    const guarded = folders.flatMap((folder) => guardedPathsBelow(call, folder, selection));
    return `${[...matchingFiles(call, ".", globs, [".git"]), ...guarded].join("\n")}\n`;
  }
  const namesCommit =
    subcommand === "merge-base" ||
    has("--show-current") ||
    (subcommand === "rev-parse" && operands.length === 2 && operands[1]?.text.startsWith("HEAD"));
  return namesCommit ? "HEAD" : UNKNOWN;
}

/** Analyzes a call of git: its global options, and then its subcommand. Returns what it prints. */
export function analyzeGit(outer: ProgramCall): string {
  const global = parseOptions(outer.args, "-C -c --git-dir --work-tree --namespace --config-env", { inOrder: true });
  let { state } = outer;
  for (const folder of global.values("-C")) state = stateInFolder(outer, state, folder);
  const args = global.operands;
  const call = { ...outer, state, args };
  for (const folder of global.values("--git-dir --work-tree")) checkPath(call, "list", folder);
  for (const setting of global.values("-c --config-env --exec-path")) {
    if (COMMAND_SETTING.test(setting.text))
      analyzeScriptArg(call, { ...setting, text: setting.text.replace(COMMAND_SETTING, "") });
    else if (!HARMLESS_SETTING.test(setting.text))
      addHiddenCodeFinding(call, "can make git run other code", setting.span);
  }

  const subcommand = args[0]?.text;
  if (subcommand === undefined) return UNKNOWN;
  const parsed = parseOptions(args, `${textOptionsOf(subcommand)} --output`);
  if (args.length === 2 && parsed.has("-h --help")) return UNKNOWN;
  checkRisks(call, parsed);
  if (!SUBCOMMANDS.has(subcommand) && call.part.findings.length === 0)
    addFinding(call, "opaque", "is a git alias or extension, which could do anything");
  if (subcommand === "config") checkConfigChange(call, parsed);
  if (subcommand === "checkout" && checksOutPaths(call, parsed))
    addFinding(call, "git", "throws away uncommitted changes to those paths");
  checkPathArguments(call, subcommand, parsed);
  if (call.context.system.isGuarded.read) call.part.gitRead = gitReadOf(call, subcommand, parsed);
  analyzeInnerCommands(call, subcommand, parsed);
  return gitOutputOf(call, subcommand, parsed);
}
