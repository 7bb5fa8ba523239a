// Wrappers: programs that run another program, such as `env` and `sudo`. The one inside is analyzed as if it stood
// alone.

import { nestedContext } from "./budget.ts";
import { checkPath, checkPossiblePaths } from "./check-paths.ts";
import { addHiddenCodeFinding } from "./findings.ts";
import { UNKNOWN } from "./markers.ts";
import type { Arg, ProgramCall, ShellState } from "./model.ts";
import { joinArgs, matchesOptionName, type ParsedOptions, parseOptions, subcommandIndexes } from "./options.ts";
import { analyzeScriptArg } from "./scripts.ts";
import { allStatesOf } from "./state.ts";
import { indexByProgram, splitNames } from "./tables.ts";
import { assignVariable } from "./variables.ts";

/** How some wrappers take their arguments. Programs and options are lists of names divided by spaces. */
type Wrapper = {
  programs: string;
  /** The subcommand after which it wraps, if it does not always. */
  after?: string;
  /** Options whose value is plain text. */
  text?: string;
  /** Options whose value is a shell command. */
  script?: string;
  /** Options whose value is the folder to run in. */
  folder?: string;
  /** Options whose value is a file to read. */
  reads?: string;
  /** Options whose value is a file to write. */
  writes?: string;
  /** Whether the first operand, or all of them, are its own and no part of the command. */
  ownOperands?: "first" | "all";
  /** Options with which it runs nothing. */
  runsNothingWith?: string;
  /** It joins its operands and hands them to a shell. */
  usesShell?: true;
  /** It only adjusts how the command runs, so a rule that allows the command covers it too. */
  isNeutral?: true;
  /** Uses that the tests try, with `{}` for the command. */
  examples: string[];
};

/** A call of a wrapper: its row, and the position among the arguments where its wrapping options begin. */
type Wrapping = { wrapper: Wrapper; argsStart: number };

/** The table of known wrappers. `xargs`, `find` and shells need more than a row, and have files of their own. */
export const WRAPPERS: Wrapper[] = [
  { programs: "nohup noglob builtin - chronic unbuffer", isNeutral: true, examples: ["nohup {}"] },
  { programs: "command", runsNothingWith: "-v -V", isNeutral: true, examples: ["command -p {}"] },
  { programs: "exec", text: "-a", isNeutral: true, examples: ["exec -a name {}"] },
  {
    programs: "env cross-env",
    text: "-u --unset -P",
    script: "-S --split-string",
    folder: "-C --chdir",
    isNeutral: true,
    examples: ["env -i A=1 {}", "env -u A -- {}", "env -S '{}'", "env - {}"],
  },
  {
    programs: "time",
    text: "-f --format",
    writes: "-o --output",
    isNeutral: true,
    examples: ["/usr/bin/time -f %e {}"],
  },
  { programs: "nice ionice", text: "-n -c --adjustment", isNeutral: true, examples: ["nice -n 5 {}", "nice -10 {}"] },
  {
    programs: "timeout",
    text: "-s -k --signal --kill-after",
    ownOperands: "first",
    isNeutral: true,
    examples: ["timeout -s KILL 5m {}"],
  },
  { programs: "stdbuf", text: "-i -o -e", isNeutral: true, examples: ["stdbuf -oL {}"] },
  { programs: "caffeinate", text: "-t -w", isNeutral: true, examples: ["caffeinate -i {}"] },
  {
    programs: "setsid busybox toybox arch valgrind unshare xvfb-run fakeroot rlwrap proxychains torsocks",
    examples: ["setsid -f {}"],
  },
  { programs: "xcrun", text: "--sdk -sdk", examples: ["xcrun --sdk macosx {}"] },
  { programs: "dotenv", text: "-c", reads: "-e -f --file", examples: ["dotenv -e .env.ci -c test -- {}"] },
  { programs: "strace ltrace", text: "-e -p -s", writes: "-o", examples: ["strace -f -e trace=file {}"] },
  { programs: "taskset chrt chroot gosu", ownOperands: "first", examples: ["taskset -c 0 {}"] },
  {
    programs: "flock script",
    text: "-w -E",
    script: "-c --command",
    ownOperands: "first",
    examples: ["flock lock {}", "script -qc '{}' log"],
  },
  {
    programs: "watch hyperfine",
    text: "-n --interval -w --warmup -r --runs",
    usesShell: true,
    examples: ["watch -n 1 '{}'", "hyperfine --prepare='{}' ls", "hyperfine ls --cleanup='{}'"],
  },
  { programs: "entr", examples: ["entr -r {}"] },
  {
    programs: "sudo doas pkexec run0 runuser",
    text: "-u -g -p -C -h -r -t -T -U --user --group",
    folder: "-D --chdir",
    examples: ["sudo -E -u root A=1 {}"],
  },
  { programs: "su", text: "-s", script: "-c --command", ownOperands: "all", examples: ["su root -c '{}'"] },
  {
    programs: "uv poetry pipenv pdm hatch rye pixi conda mamba micromamba",
    after: "run",
    text: "-n --name -p --python --with --extra --group --package",
    reads: "--env-file",
    folder: "--directory --project",
    examples: ["uv run -p 3.13 {}", "conda run -n base {}"],
  },
  { programs: "bundle pnpm yarn rbenv pyenv asdf", after: "exec", examples: ["bundle exec {}", "pnpm -r exec {}"] },
  { programs: "direnv", after: "exec", ownOperands: "first", examples: ["direnv exec . {}"] },
];

const TABLE = indexByProgram(WRAPPERS);

/**
 * Checks a folder that a program changes to, as with `git -C`, and returns the state with that as its working folder.
 */
export function stateInFolder(call: ProgramCall, state: ShellState, folder: Arg): ShellState {
  return { ...state, cwd: checkPath({ ...call, state }, "list", folder)?.real ?? UNKNOWN };
}

/**
 * Analyzes `words` as a command that `call` runs, after any NAME=value that they start with. Returns what it prints.
 */
export function analyzeInnerCommand(call: ProgramCall, words: Arg[], start: ShellState): string {
  let state = start;
  const rest = [...words];
  for (let arg = rest[0]; arg && /^(--?$|[^=/]+=)/.test(arg.text); arg = rest[0]) {
    rest.shift();
    const [name = "", ...value] = arg.text.split("=");
    if (value.length > 0)
      state = assignVariable({ ...call, state }, { name, values: [value.join("=")], span: arg.span, exports: true });
  }
  if (rest.length === 0) return UNKNOWN;
  const inner = call.context.analyzeProgram(rest, state, call.stdin, nestedContext(call.context));
  if (allStatesOf(inner).some((after) => after !== state)) {
    addHiddenCodeFinding(call, "may or may not change the shell, depending on which shell it is");
  }
  return inner.output;
}

/** Finds the row that says how a call runs another command. Returns undefined if it is not a wrapper. */
export function findWrapping({ name, args }: ProgramCall): Wrapping | undefined {
  const wrapper = TABLE.get(name)?.[0];
  if (!wrapper) return undefined;
  if (!wrapper.after) return { wrapper, argsStart: 0 };
  const subcommand = subcommandIndexes(args).find((i) => args[i]?.text === wrapper.after);
  return subcommand === undefined ? undefined : { wrapper, argsStart: subcommand + 1 };
}

/** Lists the scripts that hyperfine runs: each operand, and what is attached to options such as `--prepare=`. */
function hyperfineScripts({ operands, values }: ParsedOptions): Arg[] {
  const later = operands.map((arg) => ({ ...arg, text: arg.text.replace(/^--(setup|prepare|conclude|cleanup)=/, "") }));
  return [...values("--setup --prepare --conclude --cleanup"), ...later];
}

/** Checks a wrapper's own arguments, and analyzes the command that it runs. Returns what that prints. */
export function analyzeWrapper(call: ProgramCall, { wrapper, argsStart }: Wrapping): string {
  const beforeSubcommand = call.args.slice(0, Math.max(0, argsStart - 1));
  for (const arg of beforeSubcommand) checkPossiblePaths(call, arg);

  const { text, script, folder, reads, writes, ownOperands } = wrapper;
  const valueOptions = [text, script, folder, reads, writes].join(" ");
  const parsed = parseOptions(call.args.slice(argsStart), valueOptions, { inOrder: true });
  if (parsed.has(wrapper.runsNothingWith)) return UNKNOWN;
  let words = parsed.operands;
  const scripts = parsed.values(script);
  if (ownOperands) {
    // `flock FILE -c …` and `su USER -c …` have options after an operand.
    const later = parseOptions(parsed.operands.slice(1), valueOptions, { inOrder: true });
    words = ownOperands === "all" ? [] : later.operands;
    scripts.push(...later.values(script));
  }

  // An unknown word may be several, as in `timeout $rest`.
  const last = call.args.at(-1);
  if (words.length + scripts.length === 0 && last?.text === UNKNOWN)
    addHiddenCodeFinding(call, "may hold a program that is only known when it runs", last.span);

  // After an option such as `--chd`, the next word may be its value or the command.
  const listed = splitNames(valueOptions);
  for (const { name, value, arg } of parsed.options)
    if (!value && !listed.includes(name) && matchesOptionName(name, listed))
      addHiddenCodeFinding(call, "may abbreviate an option that takes a value", arg.span);

  // An option that the table does not list may have a path attached.
  for (const { name, value, arg } of wrapper.usesShell ? [] : parsed.options)
    if (value && !listed.includes(name)) checkPossiblePaths(call, arg);
  for (const arg of parsed.values(reads)) checkPath(call, "read", arg);
  for (const arg of parsed.values(writes)) checkPath(call, "write", arg);
  // The first operand of `flock` and `script` is a file that they write.
  const [firstOperand] = parsed.operands;
  if (script && ownOperands === "first" && firstOperand) checkPath(call, "write", firstOperand);
  let { state } = call;
  for (const arg of parsed.values(folder)) state = stateInFolder(call, state, arg);
  if (wrapper.isNeutral && words.length > 0) call.part.kind = "neutral";

  if (!wrapper.usesShell && scripts.length === 0) return analyzeInnerCommand(call, words, state);
  const bodies =
    call.name === "hyperfine" ? hyperfineScripts(parsed) : [joinArgs([...scripts, ...words], call.part.span)];
  for (const body of bodies) analyzeScriptArg({ ...call, state }, body);
  return UNKNOWN;
}
