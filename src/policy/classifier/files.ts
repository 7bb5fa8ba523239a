// Applies the table of operands to one call.

import { judgeAwkScript, judgeSedScript } from "./embedded.ts";
import { type Access, type Arg, BELOW, byName, type Call, flag, names } from "./model.ts";
import { ANY_PROGRAM, USAGES, type Usage } from "./operands.ts";
import { isNamed, type Options, parseOptions } from "./options.ts";
import { deeper, followArg } from "./scripts.ts";
import { touch, touchLoosely, wipesVital } from "./targets.ts";

const TABLE = byName(USAGES);

/** Irregular options that getopt's rules would misread. */
function regularised(name: string, args: Arg[]): Arg[] {
  if (name === "jq")
    return args.filter((_, i) => ![0, 1, 2].some((back) => /^--arg(json)?$/.test(args[i - back]?.text ?? "")));
  // What follows `--` goes to a script, and is options again.
  if (/^(npm|pnpm|yarn|cargo)$/.test(name)) return args.filter(({ text }) => text !== "--");
  if (name !== "sed") return args;
  // A backup suffix is attached to -i, or on macOS is the next word.
  const withoutSuffix = args.filter(({ text }, i) => !(args[i - 1]?.text === "-i" && /^(\.\w+)?$/.test(text)));
  return withoutSuffix.map((arg) => ({ ...arg, text: arg.text.replace(/^(-[nrEsuz]*i)[^nrEsuz].*/s, "$1") }));
}

export function flagWipe(call: Call, arg: Arg): void {
  if (wipesVital(call, arg)) {
    flag(call, "outside", "would delete a whole system folder, home or volume", { level: "catastrophic" });
  }
}

const WELL_KNOWN =
  /^(sudo|doas|curl|wget|ssh|scp|git|gh|npm|npx|pnpm|yarn|pip3?|brew|apt(-get)?|docker|kubectl|rm|(ba|z)?sh)( |$)/;

/** A program that flash does not know may be a wrapper. A well-known command among its arguments is taken as run. */
function followLikelyCommand(call: Call): void {
  for (const [i, arg] of call.args.entries()) {
    if (!WELL_KNOWN.test(arg.text) || /^--(message|title|body)$/.test(call.args[i - 1]?.text ?? "")) continue;
    if (arg.text.includes(" ")) followArg(call, arg);
    else if (i + 1 < call.args.length) {
      call.scope.invoke(call.args.slice(i), call.state, call.input, deeper(call.scope));
      return;
    }
  }
}

/** Judges the paths among the arguments. Returns them parsed, with only those operands that are paths. */
export function judgeOperands(call: Call): Options {
  const { name } = call;
  const usage: Omit<Usage, "programs" | "matches" | "misses"> = TABLE.get(name)?.[0] ?? ANY_PROGRAM;
  const { text, reads, writes, firstIsText } = usage;
  const valued = [text, reads, writes].join(" ");
  const parsed = parseOptions(regularised(name, call.args), valued);
  const scripts = [...parsed.values("-e --expression")];
  if (firstIsText && !parsed.has(firstIsText)) {
    scripts.push(...parsed.operands.splice(0, 1));
  }
  for (const script of scripts) {
    if (name === "sed") judgeSedScript(call, script);
    if (name.endsWith("awk")) judgeAwkScript(call, script);
  }

  for (const arg of parsed.values(reads)) touch(call, "read", arg);
  for (const arg of parsed.values(writes)) touch(call, "write", arg);
  // A filter that picks files by name names them.
  for (const arg of parsed.values(usage.filters).filter(({ text }) => /^[^!/\0]+$/.test(text))) {
    touch(call, "read", { ...arg, text: `${BELOW}/${arg.text.replaceAll("*", "")}` });
  }
  if (!TABLE.has(name)) followLikelyCommand(call);
  if (usage.operands === "text") return parsed;

  const access: Access = parsed.has(usage.inPlace) ? "write" : usage.operands;
  const listed = names(valued);
  const explained = new Set(parsed.options.filter((option) => isNamed(option.name, listed)).map(({ arg }) => arg));
  for (const arg of new Set(parsed.options.map((option) => option.arg))) {
    if (!explained.has(arg)) touchLoosely(call, arg, access === "read" || access === "list" ? access : "use");
  }
  for (const arg of parsed.operands) {
    if (access === "use") touchLoosely(call, arg);
    else if (arg.text !== "-") touch(call, access, arg);
    if (access === "remove" && (name === "rimraf" || parsed.has("-r -R --recursive"))) flagWipe(call, arg);
  }
  return parsed;
}
