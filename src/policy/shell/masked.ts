// Finds the programs in a command line whose failure would not show in its exit code, as with `npm test | tail`, and
// has the shell note how each of them ends. What the command prints and returns stays the same.

import { basename } from "node:path";
import { oneLine, singleQuoted } from "../../base/text.ts";
import type { MaskedExit, StatusWatch } from "../../tools/tool.ts";
import { nameSet } from "../classifier/tables.ts";
import { parse } from "./parser.ts";
import { ParseError } from "./scanner.ts";
import type { Command, Script, SimpleCommand, SourceRange, Word } from "./syntax.ts";

/** Where a command stands in its script. */
type Position = {
  /** Its failure may not become the script's. */
  isMasked: boolean;
  /** It filters a pipe or decides a branch, where `grep` and `test` fail as a matter of course. */
  isQuestion?: boolean;
  /** The shell cannot be made to note its status. */
  isUnwatchable?: boolean;
  inBackground?: boolean;
};

type Found = Position & { command: Command & SimpleCommand };

// Builtins, and programs that only move text and files about. Nobody takes their success for a check of the work.
const NO_CHECK =
  nameSet(`: true echo printf cd pushd popd pwd export local declare typeset readonly unset set setopt shopt
  shift read mapfile readarray getopts let trap exit return break continue exec eval source . alias unalias hash umask ulimit
  wait jobs disown kill pkill killall sleep yes seq date cat tac head tail tee less more wc sort uniq cut tr sed awk nl column
  ls tree find du stat file basename dirname realpath readlink mktemp mkdir rmdir rm touch which type pgrep ps lsof`);
const ANSWERS_QUESTION = nameSet("grep egrep fgrep rg test [ command");
const SHELL = /^(ba|z|da|k)?sh$/;
const MAY_MASK = /[|;\n]|\$\(|`|(?<![&>])&(?![&>])/;
// With these, the added commands would show, or would change what the command line does.
const SEES_ADDED_COMMANDS = /\bset\s+(-\w+\s+)*-\w*[xv]|xtrace|\b(DEBUG|Z?ERR)\b|\$\{?_\b|(^|[;&|({\n])[ \t]*time\s/;
const SIGPIPE_EXIT = 141;
// A note makes the command line longer, and Linux takes no argument over 128 KiB.
const MAX_WATCHED = 1000;
const MAX_REPORTED = 10;
const SHOWN_CHARS = 80;

const textOf = ({ parts }: Word): string => parts.map((part) => (part.type === "text" ? part.text : "$")).join("");
const programOf = ({ words: [first] }: SimpleCommand): string => (first ? basename(textOf(first)) : "");

/** Whether a command has the shell itself run other code, in which a note after it would turn `set -e` off. */
const runsInShell = (command: SimpleCommand): boolean =>
  /^(eval|source|\.)$/.test(programOf(command)) &&
  !command.words.some((word) => /\/activate$|\.env\b/.test(textOf(word)));

function* commandsInCommand(command: Command, position: Position, functions: Set<string>): Generator<Found> {
  const inside = (script: Script, change: Partial<Position> = {}) =>
    commandsInScript(script, { ...position, ...change }, functions);
  switch (command.type) {
    case "simple": {
      const parts = [...command.assignments.flatMap(({ values }) => values), ...command.words].flatMap(
        ({ parts }) => parts,
      );
      let hasBackquotedCheck = false;
      for (const part of parts) {
        if (part.type !== "substitution" && part.type !== "process") continue;
        if ("isBackquoted" in part) hasBackquotedCheck = [...inside(part.script)].some(isCheck) || hasBackquotedCheck;
        else yield* inside(part.script, { isMasked: true });
      }
      // Spans in backquotes count from another start, so the command around them stands for what is inside.
      if (hasBackquotedCheck) yield { command, isMasked: true, isUnwatchable: true };
      yield { ...position, command, isUnwatchable: position.isUnwatchable || runsInShell(command) };
      return;
    }
    case "group":
    case "subshell":
      return yield* inside(command.body);
    case "if":
      yield* inside(command.condition, { isMasked: true, isQuestion: true });
      yield* inside(command.body);
      return yield* inside(command.otherwise);
    // A loop's condition fails in the end, or until then.
    case "while":
    case "for":
      return yield* inside(command.body, { isMasked: true });
    case "case":
      for (const { body } of command.branches) yield* inside(body);
      return;
    case "function":
      functions.add(command.name);
      return yield* commandsInCommand(command.body, { isMasked: true }, functions);
  }
}

/** Yields every simple command of a script with its position, and adds the functions that it defines to `functions`. */
function* commandsInScript(script: Script, outer: Position, functions: Set<string>): Generator<Found> {
  for (const list of script) {
    const lastFallback = list.pipelines.findLastIndex(({ after }) => after === "||");
    const isListMasked = outer.isMasked || list.background || list !== script.at(-1);
    for (const [step, { commands, negated }] of list.pipelines.entries()) {
      const next = list.pipelines[step + 1]?.commands[0];
      const decidesBranch = next !== undefined && !(next.type === "simple" && /^(true|:)$/.test(programOf(next)));
      for (const [stage, command] of commands.entries()) {
        const position = {
          isMasked: isListMasked || step < lastFallback || negated || stage < commands.length - 1,
          isQuestion: outer.isQuestion || negated || decidesBranch || stage > 0,
          isUnwatchable: outer.isUnwatchable,
          inBackground: outer.inBackground || list.background,
        };
        yield* commandsInCommand(command, position, functions);
      }
    }
  }
}

function isCheck({ command, isQuestion }: Found): boolean {
  const program = programOf(command);
  return program !== "" && !NO_CHECK.has(program) && !(isQuestion && ANSWERS_QUESTION.has(program));
}

/** Whether a command runs others by itself, and may not pass their failures on: `sh -c 'a; b'`, `find -exec a \;`. */
function masksInside({ words, redirects }: Command & SimpleCommand): boolean {
  const texts = words.map(textOf);
  if (texts[0] === "find") return texts.includes(";");
  const runner = texts.findIndex((text, i) => SHELL.test(basename(text)) || (i === 0 && text === "eval"));
  if (runner < 0) return false;
  const args = texts.slice(runner + 1);
  const scripts = texts[0] === "eval" || args.some((arg) => /^-\w*c$/.test(arg)) ? [args.join(" ")] : [];
  for (const { operator, target } of redirects) if (operator.startsWith("<<")) scripts.push(textOf(target).trim());
  return scripts.some((script) => MAY_MASK.test(script));
}

/** Returns `text` with each of `commands` in a group that notes its status in `file`, and then ends with that status. */
function withStatusNotes(text: string, commands: readonly SourceRange[], file: string): string {
  const insertions = commands.flatMap(({ start, end }, id) => [
    { at: start, added: " { " },
    // With `&&` and `||`, `set -e` does not end the shell before the note is made.
    { at: end, added: ` && flash_note ${id} || flash_note ${id}; }` },
  ]);
  let noted = text;
  for (const { at, added } of insertions.toSorted((a, b) => b.at - a.at))
    noted = noted.slice(0, at) + added + noted.slice(at);
  const quoted = singleQuoted(file);
  // It shares the first line, so that line numbers in the shell's messages stay right.
  return `flash_note() { set -- "$1" "$?"; { builtin echo "$1 $2" >>${quoted}; } 2>/dev/null || :; return "$2"; }; ${noted}`;
}

/** Plans how to learn the exit codes that the command line `text` may mask. The shell is to note them in `file`. */
export function watchStatuses(text: string, file: string): StatusWatch {
  const shown = ({ start, end }: SourceRange) => oneLine(text.slice(start, end), SHOWN_CHARS);
  const unknown = (range: SourceRange): MaskedExit => ({ command: shown(range), exitCode: null });
  const script = parse(text);
  if (script instanceof ParseError)
    return { text, maskedIn: () => (MAY_MASK.test(text.trim()) ? [unknown({ start: 0, end: text.length })] : []) };

  const functions = new Set<string>();
  const found = [...commandsInScript(script, { isMasked: false }, functions)];
  const checks = found.filter(
    (each) => each.isUnwatchable || (isCheck(each) && !functions.has(programOf(each.command))),
  );
  const uses = (program: string) => found.some(({ command }) => programOf(command) === program);
  // Something in the background is a server if a check runs beside it, and it is not left to finish.
  const isServer = (uses("kill") || !uses("wait")) && checks.some(({ inBackground }) => !inBackground);
  const masked = checks.filter(({ isMasked, inBackground }) => isMasked && !(inBackground && isServer));
  const mayAddNotes = masked.length <= MAX_WATCHED && !SEES_ADDED_COMMANDS.test(text);
  const canWatch = ({ command, isUnwatchable, inBackground }: Found) =>
    mayAddNotes && !isUnwatchable && !inBackground && !/^\s*\|&/.test(text.slice(command.end));
  const watched = masked.filter(canWatch).map(({ command }) => command);
  const unwatched = [
    ...masked.filter((each) => !canWatch(each)),
    ...found.filter(({ command }) => masksInside(command)),
  ];
  // A loop with a `break` tries again until it works, so only its last try counts.
  const retries = uses("break");

  function maskedIn(notes: string): MaskedExit[] {
    const codes = new Map<string, number>();
    for (const [, id = "", code] of notes.matchAll(/^(\d+) (\d+)$/gm))
      if (retries || !codes.get(id)) codes.set(id, Number(code));
    const failed = watched.flatMap((command, id) => {
      const exitCode = codes.get(String(id));
      // One that `head` cut off never got to its verdict.
      if (exitCode === SIGPIPE_EXIT)
        return ANSWERS_QUESTION.has(programOf(command)) || programOf(command) === "git" ? [] : unknown(command);
      return exitCode ? { command: shown(command), exitCode } : [];
    });
    return [...failed, ...[...new Set(unwatched.map(({ command }) => command))].map(unknown)].slice(0, MAX_REPORTED);
  }
  return { text: watched.length > 0 ? withStatusNotes(text, watched, file) : text, maskedIn };
}
