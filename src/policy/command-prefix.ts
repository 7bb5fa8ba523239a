// Finds the first words of a command that say what it does, such as `git commit` or `npm run test`, so that a rule can
// allow it with any arguments.

import type { CommandPart } from "./classifier/model.ts";
import { subcommandIndexes } from "./classifier/options.ts";
import { nameSet, programName } from "./classifier/tables.ts";
import { isReadingProgram } from "./read-only.ts";

/** With other arguments these would run any code, or change or remove any file, so they have no prefix. */
const TOO_BROAD =
  nameSet(`rm rmdir unlink shred trash mv cp ln dd tee truncate install patch tar zip unzip rsync scp sftp
  chmod chown chgrp kill pkill killall sed awk gawk find fd xargs parallel env eval exec source . sudo doas su ssh curl wget
  nc socat open xdg-open sqlite3 psql mysql gdb lldb vi vim nvim ed ex emacs tmux screen crontab at`);
/** What these do is decided by the script or module that comes next. */
const INTERPRETERS =
  nameSet(`sh bash zsh dash ash ksh csh tcsh fish nu pwsh powershell python pypy ipython node tsx ts-node ruby
  perl php lua luajit r rscript julia elixir groovy kotlin scala java tclsh expect osascript`);
/** These do nothing worth a rule without a subcommand or a target. */
const HAVE_SUBCOMMANDS =
  nameSet(`git gh glab hg svn jj npm npx pnpm pnpx yarn bun bunx deno cargo rustup go swift dotnet make
  just task rake mvn mvnw gradle gradlew bazel mix pip pipx uv uvx poetry pipenv pdm hatch conda bundle gem composer brew
  docker podman kubectl helm terraform systemctl`);
/** A first argument of these is no subcommand, even if it looks like one. */
const HAVE_NO_SUBCOMMANDS = nameSet("mkdir touch pytest jest mocha eslint prettier mypy pyright black flake8");
/** Subcommands that say too little without the word after them. */
const GROUPS =
  nameSet(`run run-script exec x dlx tool task workspace mod pip compose container image volume stash remote
  submodule worktree pr issue release repo workflow`);
/** Subcommands that are as broad as the programs in `TOO_BROAD`. */
const BROAD_SUBCOMMANDS = nameSet(`rm remove mv apply am clean restore reset rebase bisect foreach filter-branch config
  eval shell delete destroy drop clear prune`);
const SUBCOMMAND = /^[a-z][\w:@-]*$/i;
const PLAIN_WORD = /^[\w@+:./][\w@+:./-]*$/;

function interpreterPrefix(name: string, args: readonly string[]): number | undefined {
  const [first = "", module = ""] = args;
  if (name === "node" && /^--(check|test)$/.test(first)) return 2;
  // Of the modules that Python comes with, only these are not ways to run other code.
  if (first === "-m")
    return /^(pytest|unittest|mypy|pylint|flake8|ruff|black|py_compile)$/.test(module) ? 3 : undefined;
  const isScript = PLAIN_WORD.test(first) && /[./]/.test(first) && !first.startsWith("/dev/");
  const length = isScript ? unfamiliarPrefix(args) : undefined;
  return length && length + 1;
}

/** An unfamiliar program or script may have subcommands too. */
const unfamiliarPrefix = (words: readonly string[]): number | undefined =>
  SUBCOMMAND.test(words[1] ?? "") ? subcommandPrefix(words) : 1;

function subcommandPrefix(words: readonly string[]): number | undefined {
  const args = words.slice(1).map((text) => ({ text }));
  const index = subcommandIndexes(args).findLast((i) => SUBCOMMAND.test(args[i]?.text ?? ""));
  if (index === undefined) return undefined;
  let last = index + 1;
  while (GROUPS.has(words[last] ?? "")) last++;
  const isBroad = (word: string) =>
    BROAD_SUBCOMMANDS.has(word) || INTERPRETERS.has(programName(word)) || TOO_BROAD.has(word);
  return PLAIN_WORD.test(words[last] ?? "") && !words.slice(1, last + 1).some(isBroad) ? last + 1 : undefined;
}

/** Returns the part that a wrapper such as `uv run` runs, if `part` is one. */
function wrappedPart(part: CommandPart, parts: readonly CommandPart[]): CommandPart | undefined {
  const isTail = ({ words, span }: CommandPart) =>
    span.end === part.span.end &&
    words.length < part.words.length &&
    words.every((word, i) => word === part.words.at(i - words.length));
  return parts.find((other) => other.kind === "command" && isTail(other));
}

/**
 * Returns how many of a part's words say what it does, or undefined if the rest could turn it into anything. `parts` is
 * the whole command line.
 */
export function prefixLength(part: CommandPart, parts: readonly CommandPart[]): number | undefined {
  const { words, kind } = part;
  const [program = "", ...args] = words;
  const name = programName(program);
  if (kind !== "command" || TOO_BROAD.has(name)) return undefined;
  const inner = wrappedPart(part, parts);
  if (inner) {
    const length = prefixLength(inner, parts);
    return length && words.length - inner.words.length + length;
  }
  if (INTERPRETERS.has(name)) return interpreterPrefix(name, args);
  if (HAVE_SUBCOMMANDS.has(name)) return subcommandPrefix(words);
  return isReadingProgram(name) || HAVE_NO_SUBCOMMANDS.has(name) ? 1 : unfamiliarPrefix(words);
}
