// Judges a shell command: the classifier says what each part does, and the mode and the rules say what follows.

import { basename } from "node:path";
import { isInside, resolvePath } from "../base/paths.ts";
import { oneLine } from "../base/text.ts";
import { displayPath, pathInCheckout } from "../system/workspace.ts";
import { classify } from "./classifier/classify.ts";
import { ANY_SUBPATH, UNKNOWN } from "./classifier/markers.ts";
import type { CommandPart, Finding, PathUse, SystemView } from "./classifier/model.ts";
import { subcommandIndexes } from "./classifier/options.ts";
import { programName } from "./classifier/tables.ts";
import { withoutOwnRequests } from "./own-servers.ts";
import { isAllowedAsReadOnly } from "./read-only.ts";
import type { Rule } from "./rule-syntax.ts";
import { appliesToAccess, matchesCommand, matchesPath } from "./rules.ts";
import type { SourceRange } from "./shell/syntax.ts";
import { createSystemView } from "./system-view.ts";
import { type Objection, type Policy, ruleObjection, type Verdict } from "./verdict.ts";
import { worktreeObjections } from "./worktree.ts";

/** What one command is judged against. */
type JudgeContext = {
  policy: Policy;
  system: SystemView;
  /** The allow rules for commands. */
  allowRules: Rule[];
  /** The deny and ask rules for commands that have a pattern. */
  restrictingRules: Rule[];
  /** Returns the command's text at a span, shortened and in backquotes, for a message. */
  quote(span: SourceRange): string;
};

// How long git may take to list the files that one command line would print.
const GIT_TIME_LIMIT_MS = 10_000;

/** Which kinds of path rule bear on each thing that a command may do to a path. */
const RULE_ACCESSES = {
  list: [],
  read: ["read"],
  use: ["read", "write"],
  write: ["write"],
  remove: ["write"],
} as const;

/** Lists the ways to write a part that a deny rule should see through: `/usr/bin/git -C app push` is `git push`. */
function spellingsOf({ words, alias }: CommandPart): string[][] {
  const commands = alias ? [words, alias] : [words];
  return commands.flatMap(([program = "", ...args]) => {
    const subcommands = subcommandIndexes(args.map((text) => ({ text })));
    const names = new Set([basename(program), programName(program)]);
    const shortened = [0, ...subcommands].flatMap((start) => [...names].map((name) => [name, ...args.slice(start)]));
    return [[program, ...args], ...shortened];
  });
}

/** Returns the words of the command that the part at `index` is or leads to, after the variables that are set for it. */
function wordsWithVariables(parts: readonly CommandPart[], index: number): string[] {
  const firstVariable = parts.findLastIndex(({ kind }, i) => i < index && kind !== "variable") + 1;
  const command = parts.findIndex(({ kind }, i) => i >= index && kind !== "variable");
  return parts.slice(firstVariable, command + 1).flatMap((each) => each.words);
}

/**
 * Returns a rule with the `~` and `$NAME` in its pattern filled in, as they are in the words of a command. A variable
 * that commands do not get is unknown text in both.
 */
function withExpandedPattern(rule: Rule, { env }: Policy): Rule {
  const fill = (name: string) => env[name]?.replace(/["'\\]/g, "\\$&") ?? UNKNOWN;
  const pattern = rule.pattern
    ?.replace(/(?<=^| )~(?=[/* ]|$)/g, () => fill("HOME"))
    .replace(/\$(?:\{(\w+)\}|(\w+))/g, (_, braced?: string, bare = "") => fill(braced ?? bare));
  return { ...rule, pattern };
}

/**
 * Whether an allow rule covers the part at `index`. A rule such as `CI=1 npm test` covers a variable with its command.
 */
export function matchesPart(allowRules: readonly Rule[], parts: readonly CommandPart[], index: number): boolean {
  const part = parts[index];
  if (!part || part.kind === "redirect") return false;
  const rules = part.findings.length > 0 ? allowRules.filter(({ unlessRisky }) => !unlessRisky) : allowRules;
  if (rules.some((rule) => matchesCommand(rule, part.words))) return true;
  const rulesWithVariables = rules.filter(({ pattern = "" }) => /^\w+=/.test(pattern));
  if (rulesWithVariables.length === 0) return false;
  const words = wordsWithVariables(parts, index);
  return rulesWithVariables.some((rule) => matchesCommand(rule, words));
}

/** Decides what a finding means in the current mode. `isAllowed` says that an allow rule covers its part. */
function verdictFor({ severity }: Finding, isAllowed: boolean, context: JudgeContext): Verdict["verdict"] {
  if (severity === "may break a rule") return "ask";
  if (context.policy.mode === "unguarded") {
    // Hidden code may be exactly what a rule forbids.
    const mayBreakRule = severity === "hidden code" && context.restrictingRules.length > 0;
    return severity === "catastrophic" || mayBreakRule ? "ask" : "run";
  }
  if (severity === "catastrophic") return "refuse";
  return isAllowed && !severity ? "run" : "ask";
}

/** Returns an objection for each of a part's findings that the mode and the allow rules do not excuse. */
function findingObjections(part: CommandPart, isAllowed: boolean, context: JudgeContext): Objection[] {
  return part.findings.flatMap((finding) => {
    const verdict = verdictFor(finding, isAllowed, context);
    if (verdict === "run") return [];
    const { category, span, isReadOnly, needsOwner, reason } = finding;
    return { verdict, category, span, isReadOnly, needsOwner, reason: `${context.quote(span)} ${reason}.` };
  });
}

/**
 * Lists the path rules that bear on a path that a command names. A deny or ask rule for `secrets/key` also applies to
 * the folder `secrets`, since copying the folder copies the key.
 */
function rulesForPath({ place }: PathUse, access: "read" | "write", { policy }: JudgeContext): Rule[] {
  const { root } = policy.workspace;
  const original = pathInCheckout(place.real);
  const namesPathInside = ({ action, pattern = "", root: from = root }: Rule) =>
    action !== "allow" &&
    pattern.includes("/") &&
    !isInside(original, pathInCheckout(from)) &&
    isInside(original, resolvePath(pathInCheckout(from), pattern).real);
  return policy.rules.filter(
    (rule) =>
      appliesToAccess(rule, "run_command", access) &&
      (matchesPath(rule, place, policy.workspace) || namesPathInside(rule)),
  );
}

/** Returns an objection for each deny or ask rule that matches a part's words, or a path that it names. */
function ruleObjections(part: CommandPart, parts: readonly CommandPart[], context: JudgeContext): Objection[] {
  const { restrictingRules } = context;
  const spellings = restrictingRules.length > 0 && part.kind !== "redirect" ? spellingsOf(part) : [];
  if (part.kind === "variable" && restrictingRules.length > 0) {
    const index = parts.indexOf(part);
    const command = parts.find(({ kind }, i) => i > index && kind !== "variable");
    spellings.push(wordsWithVariables(parts, index), [...part.words, ...(command?.words ?? [])]);
  }
  const isSpared = ({ pattern, except }: Rule) =>
    except && ((part.kind === "neutral" && pattern === "*") || matchesPart(except, parts, parts.indexOf(part)));
  const objections: Objection[] = restrictingRules
    .filter((rule) => spellings.some((words) => matchesCommand(rule, words)) && !isSpared(rule))
    .map((rule) => ({ ...ruleObjection(rule, context.quote(part.span)), span: part.span }));
  return [...objections, ...part.paths.flatMap((use) => pathObjections(use, context))];
}

/** Returns an objection for each deny or ask rule that bears on a path that a command names or would come to. */
function pathObjections(use: PathUse, context: JudgeContext): Objection[] {
  const { span, place, access, isIndirect } = use;
  const shown = displayPath(context.policy.workspace, place.real).replaceAll(ANY_SUBPATH, "**");
  const subject = isIndirect ? `${context.quote(span)} would take in ${shown}, which` : shown;
  const rules = RULE_ACCESSES[access].flatMap((ruleAccess) => rulesForPath(use, ruleAccess, context));
  // Naming a path is not proof of using it, so even a deny rule only asks.
  return rules
    .filter(({ action }) => action !== "allow")
    .map((rule) => ({ ...ruleObjection(rule, subject), verdict: "ask", span }));
}

/** Whether a part needs no allow rule of its own in the modes `ask` and `files`. A redirection is a file change. */
function needsNoRule({ kind, paths }: CommandPart, context: JudgeContext): boolean {
  if (kind !== "redirect") return kind === "neutral";
  const { mode, workspace } = context.policy;
  const isWritable = (use: PathUse) =>
    isInside(workspace.scratch, use.place.real) ||
    rulesForPath(use, "write", context).some(({ action }) => action === "allow");
  const allowsEverything = context.allowRules.some(({ pattern = "*" }) => pattern === "*");
  return mode === "files" || allowsEverything || paths.every((use) => use.access === "read" || isWritable(use));
}

function createContext(text: string, policy: Policy): JudgeContext {
  const rules = policy.rules.filter(({ tool }) => tool === "run_command");
  return {
    policy,
    system: createSystemView(policy, { findsGuardedFiles: true }),
    allowRules: rules.filter(({ action }) => action === "allow"),
    restrictingRules: rules
      .filter(({ action, pattern }) => action !== "allow" && pattern)
      .flatMap((rule) => (/[~$]/.test(rule.pattern ?? "") ? [rule, withExpandedPattern(rule, policy)] : rule)),
    quote: ({ start, end }) => `\`${oneLine(text.slice(start, end), 60)}\``,
  };
}

/** Lists the objections to what git would print of guarded files that the parts do not name. It asks git which. */
async function gitReadObjections(parts: readonly CommandPart[], context: JudgeContext): Promise<Objection[]> {
  const deadline = Date.now() + GIT_TIME_LIMIT_MS;
  const objections: Objection[] = [];
  for (const { gitRead, span } of parts) {
    if (!gitRead) continue;
    const { filesReadByGit } = await import("./git-reads.ts");
    const files = await filesReadByGit(gitRead, context.policy, deadline);
    if (!files) {
      const reason = `git could not list the files that ${context.quote(span)} prints, to check them against the rules.`;
      return [...objections, { verdict: "ask", category: "opaque", span, reason }];
    }
    const real = files.find((file) => context.system.isGuarded.read?.(file));
    if (real)
      objections.push(
        ...pathObjections({ access: "read", place: { real, links: [] }, span, isIndirect: true }, context),
      );
  }
  return objections;
}

/** Lists the objections that a command's parts give rise to by themselves, under the mode and the rules. */
function partObjections(parts: readonly CommandPart[], context: JudgeContext): Objection[] {
  const { policy } = context;
  const allowed = new Set(parts.filter((_, index) => matchesPart(context.allowRules, parts, index)));

  const objections = [
    ...parts.flatMap((part) => findingObjections(part, allowed.has(part), context)),
    ...parts.flatMap((part) => ruleObjections(part, parts, context)),
    ...parts.flatMap((part) => worktreeObjections(part, () => spellingsOf(part), policy.workspace)),
  ];
  if (policy.mode === "auto" || policy.mode === "unguarded") return objections;
  const uncovered = parts.filter((part) => !allowed.has(part) && !isAllowedAsReadOnly(part, policy));
  if (policy.allowsReadOnlyCommands && uncovered.length === 0) return objections;
  if (allowed.size === 0) return [...objections, { verdict: "ask", reason: "Commands need approval in this mode." }];
  for (const { span } of uncovered.filter((part) => !needsNoRule(part, context))) {
    objections.push({ verdict: "ask", span, reason: `No allow rule covers ${context.quote(span)}.` });
  }
  return objections;
}

/** Like `judgeCommand`, but from the command's text and the disk alone. It leaves out what git and the open ports tell. */
export function judgeCommandText(text: string, realCwd: string, policy: Policy): Objection[] {
  const context = createContext(text, policy);
  return partObjections(classify(text, realCwd, context.system), context);
}

/** Lists the objections to running a shell command from the folder `realCwd`. With none, it may run without approval. */
export async function judgeCommand(text: string, realCwd: string, policy: Policy): Promise<Objection[]> {
  const context = createContext(text, policy);
  const parts = await withoutOwnRequests(classify(text, realCwd, context.system), text, policy);
  return [...partObjections(parts, context), ...(await gitReadObjections(parts, context))];
}
