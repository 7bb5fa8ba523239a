// Checks the paths among a program's arguments. The table in operands.ts says which arguments those are.

import { analyzeAwkScript } from "./awk.ts";
import { nestedContext } from "./budget.ts";
import { checkDeletedFolder, checkFolderContents } from "./check-folders.ts";
import { checkPath, checkPossiblePaths, checkVitalDeletion } from "./check-paths.ts";
import { checkUnfamiliarProgram } from "./check-risks.ts";
import { addFinding } from "./findings.ts";
import { ANY_SUBPATH, isKnown, UNKNOWN } from "./markers.ts";
import { checkMentions } from "./mentions.ts";
import type { Arg, PathAccess, ProgramCall } from "./model.ts";
import { DEFAULT_USAGE, OPERAND_USAGES, type OperandUsage } from "./operands.ts";
import { matchesOptionName, type ParsedOptions, parseOptions } from "./options.ts";
import { analyzeScriptArg } from "./scripts.ts";
import { analyzeSedScript } from "./sed.ts";
import { defaultsToCwd, selectionOf } from "./selections.ts";
import { indexByProgram, splitNames } from "./tables.ts";

const TABLE = indexByProgram(OPERAND_USAGES);

/** Rewrites or drops the irregular options that getopt's rules would misread. */
function normalizeArgs(name: string, args: Arg[]): Arg[] {
  if (name === "jq") {
    // `--arg NAME VALUE` takes two values.
    const isArgOption = (i: number) => /^--arg(json)?$/.test(args[i]?.text ?? "");
    return args.filter((_, i) => !isArgOption(i) && !isArgOption(i - 1) && !isArgOption(i - 2));
  }
  // What follows `--` goes to a script, and is options again.
  if (/^(npm|pnpm|yarn|cargo)$/.test(name)) return args.filter(({ text }) => text !== "--");
  if (name !== "sed") return args;
  // A backup suffix is attached to -i, or on macOS is the next word. That word is dropped only where it would pass for
  // the script. Anywhere else, as in `sed s/a/b/ -i .env`, it is a file to GNU's sed.
  const bare = args.map((arg) => ({ ...arg, text: arg.text.replace(/^(-[nrEsuz]*i)[^nrEsuz].*/s, "$1") }));
  const { operands, has } = parseOptions(bare, "-e --expression -f --file");
  const script = has("-e --expression -f --file") ? undefined : operands[0];
  return bare.filter((arg, i) => !(arg === script && args[i - 1]?.text === "-i" && /^(\.\w+)?$/.test(arg.text)));
}

const WELL_KNOWN_COMMAND =
  /^(sudo|doas|curl|wget|ssh|scp|git|gh|npm|npx|pnpm|yarn|pip3?|brew|apt(-get)?|docker|kubectl|rm|(ba|z)?sh)( |$)/;

/** Analyzes a well-known command among the arguments of an unfamiliar program, which may be a wrapper that runs it. */
function analyzeLikelyCommand(call: ProgramCall): void {
  for (const [i, arg] of call.args.entries()) {
    if (!WELL_KNOWN_COMMAND.test(arg.text) || /^--(message|title|body)$/.test(call.args[i - 1]?.text ?? "")) continue;
    if (arg.text.includes(" ")) analyzeScriptArg(call, arg);
    else if (i + 1 < call.args.length) {
      call.context.analyzeProgram(call.args.slice(i), call.state, call.stdin, nestedContext(call.context));
      return;
    }
  }
}

/** Checks what is inside the folders among a call's operands, if the program goes through them. */
function checkFolderOperands(call: ProgramCall, access: PathAccess, parsed: ParsedOptions): void {
  const { name, stdin, part } = call;
  const selection = selectionOf(name, parsed);
  const onlyListsNames = name === "rg" && parsed.options.some((option) => option.name === "--files");
  if (!selection || onlyListsNames) return;
  // grep -r searches the working folder even when it is fed something. The others search what they are fed.
  const takesCwd =
    parsed.operands.length === 0 && defaultsToCwd(name) && (stdin.source === "none" || name.endsWith("grep"));
  const [base] = name === "tar" ? parsed.values("-C --directory") : [];
  for (const operand of takesCwd ? [{ text: ".", span: part.span }] : parsed.operands) {
    const arg = base && !operand.text.startsWith("/") ? { ...operand, text: `${base.text}/${operand.text}` } : operand;
    if (base) checkMentions(call, "read", arg);
    checkFolderContents(call, access === "write" || access === "remove" ? "write" : "read", arg, selection);
    if (access === "remove") checkDeletedFolder(call, arg);
  }
}

/**
 * Checks every path that a call's options and operands name, and any sed or awk script. Returns the parsed arguments,
 * without an operand that is a pattern, script or mode.
 */
export function checkOperands(call: ProgramCall): ParsedOptions {
  const { name } = call;
  const usage: Omit<OperandUsage, "programs" | "matches" | "misses"> = TABLE.get(name)?.[0] ?? DEFAULT_USAGE;
  const { text, reads, writes, firstIsText } = usage;
  const valueOptions = [text, reads, writes].join(" ");
  const parsed = parseOptions(normalizeArgs(name, call.args), valueOptions);
  const scripts = [...parsed.values("-e --expression")];
  if (firstIsText && !parsed.has(firstIsText)) {
    scripts.push(...parsed.operands.splice(0, 1));
  }
  for (const script of scripts) {
    if (/^(sed|.?awk)$/.test(name) && script.text === UNKNOWN)
      addFinding(call, "opaque", "is a script that is only known when it runs", { span: script.span });
    if (name === "sed") analyzeSedScript(call, script);
    if (name.endsWith("awk")) analyzeAwkScript(call, script);
  }

  for (const arg of parsed.values(reads)) checkPath(call, "read", arg);
  for (const arg of parsed.values(writes)) checkPath(call, "write", arg);
  // A filter such as `--include .env` counts as reading a file of that name, at any depth.
  for (const arg of parsed.values(usage.filters)) {
    if (!isKnown(arg.text) || !/^[^!/]+$/.test(arg.text)) continue;
    checkPath(call, "read", { ...arg, text: `${ANY_SUBPATH}/${arg.text.replaceAll("*", "")}` });
  }
  if (!TABLE.has(name)) {
    analyzeLikelyCommand(call);
    checkUnfamiliarProgram(call, parsed);
  }
  if (usage.operands === "text") return parsed;

  const access: PathAccess = parsed.has(usage.inPlace) ? "write" : usage.operands;
  // An option that the table does not list may have a path attached.
  const listed = splitNames(valueOptions);
  const checked = new Set(
    parsed.options.filter((option) => matchesOptionName(option.name, listed)).map(({ arg }) => arg),
  );
  for (const arg of new Set(parsed.options.map((option) => option.arg))) {
    if (!checked.has(arg)) checkPossiblePaths(call, arg, access === "read" || access === "list" ? access : "use");
  }
  // An unfamiliar program's `-Dkey=path` only looks like a cluster of letters.
  for (const arg of TABLE.has(name) ? [] : checked) if (/^-\w[\w.]+=/.test(arg.text)) checkMentions(call, "use", arg);
  for (const arg of name.endsWith("awk") ? parsed.values("-v --assign") : []) checkMentions(call, "read", arg);
  for (const arg of access === "use" ? parsed.values(text) : []) {
    if (/^(@|file:)/i.test(arg.text)) checkMentions(call, "read", arg);
  }
  for (const arg of parsed.operands) {
    if (access === "use") checkPossiblePaths(call, arg);
    else if (arg.text !== "-") checkPath(call, access, arg);
    if (access === "remove" && (name === "rimraf" || parsed.has("-r -R --recursive"))) checkVitalDeletion(call, arg);
  }
  checkFolderOperands(call, access, parsed);
  if (usage.rewrites || parsed.has(usage.inPlace)) {
    // The checks of the write cover flash's own limits. This is for the rules against reading.
    for (const arg of parsed.operands) checkMentions(call, "read", arg);
    checkFolderOperands(call, "read", parsed);
  }
  for (const arg of parsed.has(usage.removes) ? parsed.operands : []) {
    checkPath(call, "remove", arg);
    checkVitalDeletion(call, arg);
    checkFolderContents(call, "write", arg, {});
    checkDeletedFolder(call, arg);
  }
  // An archiver may be fed the names of its files, as in `find . | cpio -o`.
  if (/^(tar|bsdtar|zip|cpio|pax)$/.test(name))
    checkMentions(call, "read", { text: call.stdin.text, span: call.part.span });
  return parsed;
}
