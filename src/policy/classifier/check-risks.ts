// Looks a call up in the tables of risky programs, risks.ts, network-risks.ts and git-risks.ts.

import { addFinding, addHiddenCodeFinding } from "./findings.ts";
import { GIT_RISKS } from "./git-risks.ts";
import { isKnown } from "./markers.ts";
import type { Arg, ProgramCall, RiskCategory } from "./model.ts";
import { isRemoteUrl, NETWORK_RISKS } from "./network-risks.ts";
import { isOption, type ParsedOptions, parseOptions, subcommandIndexes } from "./options.ts";
import { RISKS, type Risk } from "./risks.ts";
import { indexByProgram } from "./tables.ts";

const DEFAULT_REASONS: Partial<Record<RiskCategory, string>> = {
  network: "uses the network",
  install: "installs or changes packages",
  privilege: "runs with more privileges",
  git: "can discard work that git cannot bring back",
};

const TABLE = indexByProgram([...NETWORK_RISKS, ...RISKS, ...GIT_RISKS]);

/** Whether the words after the program begin with `phrase`, in which `*` is any word. "" matches only no words. */
function startsWithPhrase(words: readonly Arg[], phrase: string): boolean {
  if (phrase === "") return words.length === 0;
  return phrase.split(" ").every((wanted, i) => words[i] && (wanted === "*" || wanted === words[i].text));
}

/** Whether a row matches a call. Any candidate can match a risky subcommand, but only the last can be exempt. */
function rowMatches(risk: Risk, candidates: Arg[][], options: ParsedOptions): boolean {
  const startsWithAny = (phrases: string[], lists: Arg[][]) =>
    lists.some((words) => phrases.some((phrase) => startsWithPhrase(words, phrase)));
  if (risk.subcommands && !startsWithAny(risk.subcommands, candidates)) return false;
  if (risk.except && startsWithAny(risk.except, candidates.slice(-1))) return false;
  if (risk.with && !options.mayHave(risk.with)) return false;
  if (options.has(risk.without)) return false;
  return risk.when?.(options) ?? true;
}

/** Whether a call surely does no more than print its help or its version. */
function onlyPrintsHelp({ name, args }: ProgramCall): boolean {
  if (/^(su|doas|pkexec|shutdown|reboot|halt|poweroff)/.test(name)) return false;
  // To these, the letter means "verbose".
  if (/^(pip-\w+ -v|(bundler?|release-it) -V)$/.test(`${name} ${args[0]?.text}`)) return false;
  if (args.length === 1) return /^(--version|--help|-[vV])$/.test(args[0]?.text ?? "");
  return args.length === 2 && args[1]?.text === "--help" && /^(npm|pnpm|pip|cargo|uv|gh|docker|kubectl)$/.test(name);
}

/** Lists the candidates for a call's subcommand. Each is the operands from one place where it may begin. */
function subcommandCandidates(args: Arg[]): Arg[][] {
  const indexes = subcommandIndexes(args);
  const candidates = indexes.map((start) => args.slice(start).filter((arg) => !isOption(arg)));
  // If the last one may be an option's value, there may be no subcommand at all.
  const last = indexes.at(-1);
  if (last === undefined || /^--(cwd|dir|path|gemfile|registry)$/.test(args[last - 1]?.text ?? "")) candidates.push([]);
  return candidates;
}

/** Finds an unknown word in a place that decides which of the rows' subcommands this is. */
function findUnknownSubcommand([first, second]: Arg[], rows: Risk[]): Arg | undefined {
  const phrases = rows.flatMap((row) => row.subcommands ?? []);
  if (!first || phrases.length === 0) return undefined;
  if (!isKnown(first.text)) return first;
  const secondMatters = phrases.some((phrase) => phrase.startsWith(`${first.text} `));
  return second && secondMatters && !isKnown(second.text) ? second : undefined;
}

/**
 * Records a finding for each row of the risk tables that matches a call. A caller that knows which of the program's
 * options take values passes `exactOptions`. Otherwise every word that might be the subcommand is tried.
 */
export function checkRisks(call: ProgramCall, exactOptions?: ParsedOptions): void {
  const rows = TABLE.get(call.name);
  if (!rows || onlyPrintsHelp(call)) return;
  const options = exactOptions ?? parseOptions(call.args);
  const candidates = exactOptions ? [exactOptions.operands] : subcommandCandidates(call.args);

  for (const risk of rows.filter((row) => rowMatches(row, candidates, options))) {
    const reason = risk.reason ?? DEFAULT_REASONS[risk.category] ?? "";
    addFinding(call, risk.category, reason, {
      severity: risk.catastrophic ? "catastrophic" : undefined,
      needsOwner: risk.needsOwner,
    });
  }
  const unknown = findUnknownSubcommand(candidates.at(-1) ?? [], rows);
  if (unknown) addHiddenCodeFinding(call, "is a subcommand that is only known when it runs", unknown.span);
}

/**
 * Records the signs that a program which no table lists uses the network: it is given the URL of another machine, or a
 * subcommand that nearly always needs one.
 */
export function checkUnfamiliarProgram(call: ProgramCall, { operands, options }: ParsedOptions): void {
  if (TABLE.has(call.name)) return;
  const values = options
    .filter(({ name }) => !/^--(message|title|body)$/.test(name))
    .flatMap(({ value }) => value ?? []);
  const hasUrl = [...operands, ...values].some(({ text }) => isRemoteUrl(text));
  if (hasUrl || /^(login|audit|outdated)$/.test(operands[0]?.text ?? ""))
    addFinding(call, "network", "seems to use the network");
}
