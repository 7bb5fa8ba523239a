// git: where it runs, which of its arguments are paths, and the ways in which it runs other programs.

import { dirname } from "node:path";
import { flagRisks } from "./match-risks.ts";
import { type Arg, type Call, flag, isKnown, names, UNKNOWN } from "./model.ts";
import { type Options, parseOptions } from "./options.ts";
import { deeper, followArg, joined } from "./scripts.ts";
import { matchingFiles } from "./search.ts";
import { locate, realCwd, touch, touchLoosely } from "./targets.ts";
import { inFolder } from "./wrappers.ts";

// Anything else is an alias or an extension, and could do anything.
const SUBCOMMANDS = new Set(
  names(`add am annotate apply archive bisect blame branch bundle cat-file check-attr check-ignore checkout checkout-index
    cherry cherry-pick clean clone commit commit-tree config count-objects describe diff diff-files diff-index diff-tree
    fetch for-each-ref format-patch fsck gc grep hash-object help init lfs log ls-files ls-remote ls-tree merge merge-base
    merge-file merge-tree mv name-rev notes prune pull push range-diff read-tree rebase reflog remote repack rerere reset
    restore rev-list rev-parse revert rm shortlog show show-branch show-ref sparse-checkout stash status submodule subtree
    switch symbolic-ref tag update-index update-ref var verify-commit version whatchanged worktree write-tree`),
);

const TEXT_OPTIONS =
  "--message --grep --author --committer --format --pretty --since --until --date --exclude --trailer";
const MORE_TEXT: Record<string, string> = {
  commit: "-m",
  tag: "-m",
  merge: "-m",
  stash: "-m",
  notes: "-m",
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

const HARMLESS_SETTING =
  /^(user\.(name|email)|color\.|advice\.|init\.defaultbranch|core\.(autocrlf|quotepath|filemode|ignorecase)|commit\.gpgsign|pull\.(rebase|ff)|push\.(default|autosetupremote)|diff\.(renames|noprefix)|merge\.conflictstyle|status\.|log\.)/i;
const COMMAND_SETTING = /^(core\.(pager|editor)|sequence\.editor|pager\.\w+)=/i;

function judgeConfig(call: Call, { operands, has }: Options): void {
  const words = operands.slice(1).map(({ text }) => text);
  const verb = /^(get|list|set|unset|edit|remove-section|rename-section)$/.test(words[0] ?? "")
    ? words.shift()
    : undefined;
  const onlyReads = verb
    ? /^(get|list)$/.test(verb)
    : has("--get --get-all --get-regexp -l --list") ||
      (words.length < 2 && !has("--unset --unset-all -e --edit --remove-section"));
  if (onlyReads) return;
  if (has("--global --system")) flag(call, "outside", "changes git's settings outside the project");
  if (!HARMLESS_SETTING.test(words[0] ?? "") || has("-f --file"))
    flag(call, "git", "changes settings that decide what code git runs", { level: "firm" });
}

/** `git checkout X` switches branch, but if X is a path it throws away the changes there. */
function checksOutPaths(call: Call, args: Arg[], { operands, has }: Options): boolean {
  const [first, ...others] = operands.slice(1);
  if (!first) return false;
  if (args.slice(0, -1).some(({ text }) => text === "--") || (others.length > 0 && !has("-t --track"))) return true;
  if (has("-b -B --orphan --detach")) return false;
  const place = locate(call, first.text);
  const looksLikePath = /^[.:]|[*?\x01]|\/$|[^\d]\.[A-Za-z]\w*$/.test(first.text);
  // A deleted file is no longer there, but its folder is.
  return (
    !place ||
    looksLikePath ||
    call.scope.world.kindOf(first.text.includes("/") ? dirname(place.real) : place.real) !== undefined
  );
}

function judgePaths(call: Call, subcommand: string, { operands, options, has, values }: Options): void {
  const paths = operands.slice(subcommand === "grep" && !has("-e -f") ? 2 : 1);
  const changes =
    /^(rm|mv|checkout|restore|init|clone|worktree|merge-file)$/.test(subcommand) && !has("--cached --staged");
  for (const arg of subcommand === "config" ? [] : paths) {
    touchLoosely(call, arg, changes ? "use" : "read");
    // REVISION:PATH
    const inRevision = /^[^:/][^:]*:([\w.][^:]*)$/.exec(arg.text)?.[1];
    if (inRevision && isKnown(inRevision)) touch(call, "read", { ...arg, text: inRevision });
  }
  for (const file of values("--output")) touch(call, "write", file);
  const text = names(`${TEXT_OPTIONS} ${MORE_TEXT[subcommand] ?? ""}`);
  const explained = new Set(options.filter(({ name }) => text.includes(name)).map(({ arg }) => arg));
  for (const { arg } of options) if (!explained.has(arg)) touchLoosely(call, arg, "read");
}

function followCommands(call: Call, [subcommand, ...rest]: Arg[], { values, has }: Options): void {
  const after = (word: string) =>
    rest
      .slice(rest.findIndex(({ text }) => text === word) + 1)
      .filter(({ text }, i) => i > 0 || text !== "--recursive");
  const second = rest.find(({ text }) => text[0] !== "-")?.text;
  const phrase = `${subcommand?.text} ${second}`;
  if (subcommand?.text === "rebase") for (const script of values("-x --exec")) followArg(call, script);
  if (phrase === "submodule foreach") followArg(call, joined(after("foreach"), call.part.span));
  if (phrase === "bisect run" && after("run").length > 0)
    call.scope.invoke(after("run"), call.state, call.input, deeper(call.scope));
  if (subcommand?.text === "grep" && has("-O --open-files-in-pager"))
    flag(call, "opaque", "makes git run a command", { level: "hidden" });
}

function outputOf(call: Call, subcommand: string, { has, operands }: Options): string {
  if (subcommand === "rev-parse" && has("--show-toplevel")) {
    const { world } = call.scope;
    for (let folder = realCwd(call.state, call.scope); isKnown(folder) && folder !== "/"; folder = dirname(folder)) {
      if (world.kindOf(`${folder}/.git`)) return folder;
    }
    return isKnown(call.state.cwd) ? world.workspace.root : UNKNOWN;
  }
  const listsFiles =
    subcommand === "ls-files" || (subcommand === "grep" && has("-l")) || (subcommand === "diff" && has("--name-only"));
  if (listsFiles && !operands.some(({ text }) => text.startsWith(".."))) {
    const globs = operands.map(({ text }) => text).filter((text) => text.startsWith("*."));
    return `${matchingFiles(call, ".", globs, [".git"]).join("\n")}\n`;
  }
  const namesCommit =
    subcommand === "merge-base" ||
    has("--show-current") ||
    (subcommand === "rev-parse" && operands.length === 2 && operands[1]?.text.startsWith("HEAD"));
  return namesCommit ? "HEAD" : UNKNOWN;
}

/** Returns what it prints. */
export function judgeGit(outer: Call): string {
  const global = parseOptions(outer.args, "-C -c --git-dir --work-tree --namespace --config-env", { inOrder: true });
  const state = global.values("-C").reduce((before, folder) => inFolder(outer, before, folder), outer.state);
  const args = global.operands;
  const call = { ...outer, state, args };
  for (const folder of global.values("--git-dir --work-tree")) touch(call, "list", folder);
  for (const setting of global.values("-c --config-env --exec-path")) {
    if (COMMAND_SETTING.test(setting.text))
      followArg(call, { ...setting, text: setting.text.replace(COMMAND_SETTING, "") });
    else if (!HARMLESS_SETTING.test(setting.text))
      flag(call, "opaque", "can make git run other code", { span: setting.span, level: "hidden" });
  }

  const subcommand = args[0]?.text;
  if (subcommand === undefined) return UNKNOWN;
  const parsed = parseOptions(
    args,
    `${TEXT_OPTIONS} --output ${(SUBCOMMANDS.has(subcommand) && MORE_TEXT[subcommand]) || ""}`,
  );
  if (args.length === 2 && parsed.has("-h --help")) return UNKNOWN;
  flagRisks(call, parsed);
  if (!SUBCOMMANDS.has(subcommand) && call.part.findings.length === 0)
    flag(call, "opaque", "is a git alias or extension, which could do anything");
  if (subcommand === "config") judgeConfig(call, parsed);
  if (subcommand === "checkout" && checksOutPaths(call, args, parsed))
    flag(call, "git", "throws away uncommitted changes to those paths");
  judgePaths(call, subcommand, parsed);
  followCommands(call, args, parsed);
  return outputOf(call, subcommand, parsed);
}
