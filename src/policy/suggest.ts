// Proposes allow rules that would let a call run without approval next time.

import { existsSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";
import { isInside } from "../base/paths.ts";
import { singleQuoted } from "../base/text.ts";
import type { Effect } from "../tools/tool.ts";
import { classify } from "./classifier/classify.ts";
import type { CommandPart } from "./classifier/model.ts";
import { prefixLength } from "./command-prefix.ts";
import { matchesPart } from "./commands.ts";
import { judge } from "./judge.ts";
import { isAllowedAsReadOnly } from "./read-only.ts";
import { parseRule, type Rule } from "./rule-syntax.ts";
import { createSystemView } from "./system-view.ts";
import type { Policy } from "./verdict.ts";

const STAR_OR_CONTROL = /[*\0-\x1f]/;
const MAY_EXPAND = /[*?[`]|\$\(/;
/** The risks that a lasting rule may accept, for the exact command only. The others deserve a look each time. */
const ROUTINE_RISKS = ["network", "install"];
/** These use the network, but with any arguments they only show what is there. */
const SHOWS_REMOTE_DATA = /^gh (pr|issue|run|release|repo|workflow) (view|list|status|diff|checks)(?= |$)/;
/** Lasting rules are read at a glance, so there are no more than this, nor more characters in all. */
const MAX_LASTING = { rules: 6, chars: 300 };

/** What a rule could have in its brackets. A lasting one suits later calls too, and an exact one only this call. */
type Patterns = { lasting?: string; exact?: string };

const quoteWord = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : singleQuoted(word));

/** Returns words as a pattern, unless a `*` or a marker for unknown text in them would make it wider than it looks. */
const patternOf = (words: readonly string[]): string | undefined =>
  STAR_OR_CONTROL.test(words.join("")) ? undefined : words.map(quoteWord).join(" ");

function partPatterns(part: CommandPart, parts: readonly CommandPart[], text: string, cwd: string): Patterns {
  const { words, findings } = part;
  // A word that a glob or a substitution made is only what they give today.
  const asWritten = (some: string[]) =>
    MAY_EXPAND.test(text) && some.some((word) => !text.includes(word)) ? undefined : patternOf(some);
  const exact = asWritten(words);
  if (!findings.every(({ category }) => ROUTINE_RISKS.includes(category))) return { exact };
  const length = findings.length === 0 ? prefixLength(part, parts) : undefined;
  const prefix = SHOWS_REMOTE_DATA.exec(words.join(" "))?.[0] ?? (length && asWritten(words.slice(0, length)));
  if (prefix) return { exact, lasting: `${prefix} *` };
  const isInstall = findings.some(({ category }) => category === "install");
  const namesFile = !isInstall && words.slice(1).some((word) => existsSync(resolve(cwd, word)));
  return { exact, lasting: namesFile ? undefined : exact };
}

function commandPatterns({ text, cwd }: NonNullable<Effect["command"]>, policy: Policy): Patterns[] {
  const parts = classify(text, cwd.real, createSystemView(policy));
  const allowRules = policy.rules.filter(({ action, tool }) => action === "allow" && tool === "run_command");
  function needsRule(part: CommandPart, index: number): boolean {
    if (part.kind !== "command" && part.kind !== "variable") return false;
    const isRisky = part.findings.length > 0;
    if (matchesPart(allowRules, parts, index)) return false;
    return isRisky || (policy.mode !== "auto" && !isAllowedAsReadOnly(part, policy));
  }
  return parts.filter(needsRule).map((part) => partPatterns(part, parts, text, cwd.real));
}

/** A rule for writing or editing lasts if it covers the file's folder. The project's top folder would be too much. */
function pathPatterns(tool: string, real: string, { workspace: { root } }: Policy): Patterns {
  const path = isInside(root, real) ? `./${relative(root, real)}` : real;
  const exact = path.replace(/[\\*?[\]{}]/g, "\\$&");
  if (tool !== "write_file" && tool !== "edit_file") return { exact };
  return { exact, lasting: dirname(exact) === "." ? exact : `${dirname(exact)}/**` };
}

/**
 * Parses a rule that `suggestRules` gave. One that takes any arguments was made from a harmless command, and does not
 * cover a risky one: `touch *` must not come to allow `touch ~/.zshrc`.
 */
export function parseSuggestion(text: string): Rule | string {
  const rule = parseRule("allow", text);
  if (typeof rule === "string") return rule;
  const { access, pattern = "" } = rule;
  return access === "command" && pattern.endsWith(" *") && !SHOWS_REMOTE_DATA.test(pattern)
    ? { ...rule, unlessRisky: true }
    : rule;
}

/**
 * Returns the text of the allow rules that would let this call run without approval, or none if no rule would help, as
 * for a protected file. It gives the kind that is preferred wherever there is a choice. `areLasting` says that they are
 * all fit to keep: none is tied to today's files, is as broad as `python *`, or accepts a grave risk.
 */
export async function suggestRules(
  tool: string,
  effect: Effect,
  policy: Policy,
  preferred: keyof Patterns,
): Promise<{ rules: string[]; areLasting: boolean }> {
  const { command, writes = [], url, searchUrls, external } = effect;
  const none = { rules: [], areLasting: false };
  const all = command ? commandPatterns(command, policy) : writes.map(({ real }) => pathPatterns(tool, real, policy));
  if (url) all.push({ lasting: new URL(url).hostname });
  const patterns = new Set(all.map((each) => each[preferred] ?? each.exact ?? each.lasting));
  if (patterns.has(undefined) || command?.outsideSandbox) return none;
  const texts = external || searchUrls ? [tool] : [...patterns].map((pattern) => `${tool}(${pattern})`);
  const rules = texts.map(parseSuggestion).filter((rule) => typeof rule !== "string");
  const { verdict } = await judge(tool, effect, { ...policy, rules: [...policy.rules, ...rules] });
  if (verdict !== "run" || rules.length < texts.length || texts.length === 0) return none;
  const isBrief = texts.length <= MAX_LASTING.rules && texts.join("").length <= MAX_LASTING.chars;
  return { rules: texts, areLasting: isBrief && all.every(({ lasting }) => patterns.has(lasting)) };
}
