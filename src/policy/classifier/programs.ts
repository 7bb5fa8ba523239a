// Judges one program with its arguments, by handing it to whichever module knows it.

import { basename, dirname } from "node:path";
import { isBuiltin, runBuiltin } from "./builtins.ts";
import { COPIERS, judgeCopy } from "./copies.ts";
import { judgeOperands } from "./files.ts";
import { judgeFd, judgeFind } from "./find.ts";
import { judgeGit } from "./git.ts";
import { flagRisks } from "./match-risks.ts";
import {
  type Arg,
  addPart,
  BELOW,
  type Call,
  flag,
  type Input,
  isKnown,
  type Outcome,
  type Scope,
  type State,
  spend,
  unchanged,
} from "./model.ts";
import { isOption, parseOptions, subcommandStarts } from "./options.ts";
import { outputOf } from "./outputs.ts";
import { deeper, joined, judgeShell, SHELLS } from "./scripts.ts";
import { flagDisk, isInProject, locate, touch, touchLoosely } from "./targets.ts";
import { judgeXargs, runLocalPackage, unwrap } from "./wrappers.ts";

const SYSTEM_PROGRAMS = /^(\/usr(\/local)?|\/opt\/homebrew|)\/s?bin$/;

/** One name for each family: `/usr/bin/Python3.12`, Homebrew's `gsed`, `mkfs.ext4`. */
export function programName(path: string): string {
  return basename(path)
    .toLowerCase()
    .replace(/^(python|pypy|pip|ruby|perl|php)[\d.]+$/, "$1")
    .replace(/^g(?=(sed|awk|find|xargs|timeout|rm|cp|mv|dd|env|grep)$)/, "")
    .replace(/^(mkfs\.|newfs|mke2fs$).*/, "mkfs")
    .replace(/^nodejs$/, "node");
}

/** A program may be run from the project or from where programs are installed, but not from just anywhere. */
function judgeLocation(call: Call, program: Arg): void {
  const place = locate(call, program.text, false);
  const folder = place && dirname(place.real);
  const installed =
    call.scope.world.env.PATH?.split(":").includes(dirname(program.text)) && program.text.startsWith("/");
  if (!installed && !SYSTEM_PROGRAMS.test(folder ?? "") && !(place && isInProject(call.scope, place.real)))
    touch(call, "use", program);
}

/** Code in `-c` is the project's business, like any script of its own. A module or a setup.py is a program. */
function judgePython(call: Call): void {
  const { scope, part } = call;
  const rest = [...call.args];
  let given: { kind: string; value: Arg | undefined } | undefined;
  for (let option = rest[0]; !given && option && isOption(option); option = rest[0]) {
    rest.shift();
    const [, kind, attached] = /^-[A-Za-z]*?([cmWX])(.*)$/s.exec(option.text) ?? [];
    const value = kind ? (attached ? { ...option, text: attached } : rest.shift()) : undefined;
    if (kind === "c" || kind === "m") given = { kind, value };
  }
  if (given?.kind === "m" && given.value) {
    // It is the same command under another name, so it stays one part.
    const parts: Scope["parts"] = [];
    invoke([given.value, ...rest], call.state, call.input, { ...deeper(scope), parts });
    part.findings.push(...parts.flatMap((inner) => inner.findings));
    part.touches.push(...parts.flatMap((inner) => inner.touches));
    part.alias = parts[0]?.words;
    return;
  }
  const script = given ? undefined : rest.shift();
  if (script && script.text !== "-") touch(call, "read", script);
  if (script) flagRisks({ ...call, name: programName(script.text), args: rest });
  for (const arg of rest) touchLoosely(call, arg);
}

function judgeDd(call: Call): void {
  for (const arg of call.args) {
    const [, key, text = ""] = /^([io]f)=(.*)$/s.exec(arg.text) ?? [];
    if (key) touch(call, key === "of" ? "write" : "read", { ...arg, text });
    else if (arg.text.startsWith("\0")) touch(call, "write", arg);
  }
}

/** The arguments of `npx`, or of the same thing under another name. */
function packageCommand({ name, args }: Call): Arg[] | undefined {
  if (name === "npx" || name === "bunx") return args;
  const start =
    name === "npm" || name === "bun"
      ? subcommandStarts(args).find((i) => /^(exec|x)$/.test(args[i]?.text ?? ""))
      : undefined;
  return start === undefined ? undefined : args.slice(start + 1);
}

function judgeProgram(call: Call): Outcome | string | undefined {
  const { name, args } = call;
  if (name === "git") return judgeGit(call);
  const packaged = packageCommand(call);
  const local = packaged && runLocalPackage(call, packaged);
  if (local) return local;

  flagRisks(call);
  if (name === "xargs") return judgeXargs(call);
  if (name === "find") return judgeFind(call);
  if (name === "fd" || name === "fdfind") return judgeFd(call);
  if (SHELLS.includes(name)) return void judgeShell(call);
  if (COPIERS.includes(name)) return void judgeCopy(call);
  if (name === "python" || name === "pypy") return void judgePython(call);
  if (name === "dd") return void judgeDd(call);
  if (/^(mkfs|mkswap|wipefs|blkdiscard)$/.test(name)) for (const arg of args) flagDisk(call, arg);
  if (name === "rg" && parseOptions(args).options.some((option) => option.name === "--pre")) {
    flag(call, "opaque", "makes rg run a command", { level: "hidden" });
  }
  return unwrap(call) ?? outputOf(call, judgeOperands(call));
}

/** Builtins are included, but not functions, which only the shell itself can call. */
export function invoke(words: Arg[], state: State, input: Input, scope: Scope): Outcome {
  const [program, ...args] = words;
  if (!program) return unchanged(state, "");
  spend(scope, 1 + (words.length >> 2));
  const part = addPart(
    scope,
    "command",
    words.map((word) => word.text),
    joined(words, program.span).span,
  );
  const call: Call = { name: programName(program.text), args, state, input, part, scope };

  if (!isKnown(program.text) || program.text.includes(BELOW) || program.pattern || program.text.startsWith("=")) {
    flag(call, "opaque", "is a program that is only known when it runs", { span: program.span, level: "hidden" });
    // It may be a wrapper, or nothing at all.
    if (program.text === "\0") invoke(args, state, input, deeper(scope));
    return unchanged(state);
  }
  if (program.text.includes("/")) judgeLocation(call, program);
  else if (/^(command|builtin|noglob|time)$/.test(program.text) && isBuiltin(args[0]?.text ?? "")) {
    // `command cd` changes the folder in bash, and in zsh does not.
    part.kind = "glue";
    const inner = invoke(args, state, input, deeper(scope));
    return { ...inner, ok: [...inner.ok, state], failed: [...inner.failed, state] };
  } else if (isBuiltin(program.text)) return runBuiltin(call);
  const result = judgeProgram(call);
  // A file of the project's that is merely called `nice` could do anything.
  if (program.text.includes("/") && !SYSTEM_PROGRAMS.test(dirname(program.text))) part.kind = "command";
  return typeof result === "object" ? result : unchanged(state, result);
}
