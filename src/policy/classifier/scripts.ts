// Text that a shell is given to run: the command itself, a `sh -c` body, an `eval`, a here-document.

import { parse } from "../shell/parser.ts";
import { Unreadable } from "../shell/scanner.ts";
import type { Span } from "../shell/syntax.ts";
import { A_PIPE } from "./expand.ts";
import {
  type Arg,
  addPart,
  type Call,
  flag,
  type Input,
  isKnown,
  NO_INPUT,
  OR_NOTHING,
  type Outcome,
  type Scope,
  type State,
  spend,
  TooInvolved,
  unchanged,
} from "./model.ts";
import { childState } from "./state.ts";
import { touch, touchLoosely } from "./targets.ts";

const MAX_DEPTH = 24;

export const SHELLS = ["sh", "bash", "zsh", "dash", "ash", "ksh", "mksh"];

export function deeper(scope: Scope): Scope {
  if (scope.depth >= MAX_DEPTH) throw new TooInvolved();
  return { ...scope, depth: scope.depth + 1 };
}

/** bash runs each line that it can read, so what looks like a command in unreadable text may still be refused. */
export function salvage(text: string, state: State, scope: Scope): void {
  for (const { 0: fragment, index } of text.matchAll(/[^\n;&|()`]+/g)) {
    const script = parse(fragment.replace(/^(\s*(if|then|else|do|while|\{)\s)+/, ""));
    spend(scope, 2);
    if (script instanceof Unreadable) continue;
    const parts: Scope["parts"] = [];
    scope.follow(script, state, NO_INPUT, {
      ...scope,
      parts,
      pin: scope.pin ?? { start: index, end: index + fragment.length },
    });
    scope.parts.push(
      ...parts.map((part) => ({ ...part, findings: part.findings.filter(({ category }) => category !== "opaque") })),
    );
  }
}

export function followText(text: string, state: State, input: Input, scope: Scope): Outcome {
  spend(scope, text.length >> 6);
  const script = parse(text);
  if (!(script instanceof Unreadable)) return scope.follow(script, state, input, scope);
  const part = addPart(scope, "command", [text], script.span);
  flag({ part, scope }, "opaque", `has ${script.message}`, { level: "hidden" });
  salvage(text, state, scope);
  return unchanged(state);
}

/** Follows a script that is an argument, as a new shell with these parameters would run it. */
export function followArg(
  call: Pick<Call, "part" | "scope" | "state" | "input">,
  { text, span }: Arg,
  parameters: Arg[] = [],
): void {
  if (!isKnown(text) || text.includes(OR_NOTHING))
    flag(call, "opaque", "is a command that is only known when it runs", { span, level: "hidden" });
  const state = childState(
    call.state,
    parameters.map((arg) => arg.text),
  );
  followText(text, state, call.input, pinnedTo(span, call.scope));
}

export const pinnedTo = (span: Span, scope: Scope): Scope => ({ ...deeper(scope), pin: scope.pin ?? span });

export const joined = (args: readonly Arg[], fallback: Span): Arg => ({
  text: args.map((arg) => arg.text).join(" "),
  span: { start: (args[0]?.span ?? fallback).start, end: (args.at(-1)?.span ?? fallback).end },
});

/** Options that change how the shell reads what follows. */
export const isTameOption = (name: string): boolean =>
  /^(errexit|nounset|pipefail|xtrace|verbose|noclobber|errtrace|nullglob|globstar|failglob)$/.test(name);

export function judgeShell(call: Call): void {
  const { input, part } = call;
  const rest = [...call.args];
  let letters = "";
  while (/^[-+]/.test(rest[0]?.text ?? "")) {
    const option = rest.shift()?.text ?? "";
    if (option === "--" || option === "-") break;
    if (/^--(version|help)$/.test(option)) return;
    const isTame =
      option[1] === "-"
        ? /^--(login|norc|no-rcs|noprofile|posix)$/.test(option)
        : /^.[cefilnsuvxE]*[oO]?$/.test(option);
    if (!isTame || (/^.[^-]*[oO]$/.test(option) && option[1] !== "-" && !isTameOption(rest.shift()?.text ?? ""))) {
      flag(call, "opaque", "starts a shell with options that flash does not follow", { level: "hidden" });
    }
    if (option[1] !== "-") letters += option;
  }

  const [first, ...others] = rest;
  if (letters.includes("c")) {
    part.kind = "glue";
    if (first) followArg(call, first, others.slice(1));
  } else if (first && !letters.includes("s") && first.text !== A_PIPE && !/^\/(dev|proc)\//.test(first.text)) {
    touch(call, "read", first);
    for (const arg of others) touchLoosely(call, arg);
  } else if (!letters.includes("n")) {
    const isWrittenOut = input.from === "document" && (!first || letters.includes("s"));
    if (!isWrittenOut) flag(call, "opaque", "runs whatever it is fed", { level: "hidden" });
    if (isWrittenOut || isKnown(input.text))
      followArg({ ...call, input: NO_INPUT }, { text: input.text, span: part.span }, rest);
  }
}
