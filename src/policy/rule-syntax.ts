// Parses the rules of the `permissions` setting. To ignore a deny or ask rule would be to allow, so one with a mistake
// is applied as it was plainly meant, or else is an error. An allow rule is never taken to mean more than it says.

import { UsageError } from "../base/errors.ts";
import { isObject, type Json } from "../base/json.ts";
import type { JsonPath } from "../base/jsonc.ts";
import type { Redact } from "../base/secrets.ts";
import { didYouMean } from "../base/suggest.ts";
import { clip } from "../base/text.ts";
import { DEFAULT_TOOLS, toolsKnownAs } from "../tools/index.ts";
import type { Tool } from "../tools/tool.ts";
import { findMistake } from "./rule-mistakes.ts";

/** What a rule can do to a call. */
export const ACTIONS = ["allow", "ask", "deny"] as const;

/** One permission rule, such as the allow rule `run_command(npm test *)`. */
export type Rule = {
  action: (typeof ACTIONS)[number];
  tool: string;
  /** What the tool reaches, which says whether the pattern is a path, a command or a URL. MCP tools have none. */
  access?: Tool["access"];
  pattern?: string;
  /** The rule as it was written. */
  text: string;
  /** The folder that a relative path in the pattern starts from, if not the project's. */
  root?: string;
  /** For a deny or ask rule, allow rules for what it spares. Only other agents' rules have them. */
  except?: Rule[];
  /** Where it came from, for /permissions: the path of a file, or a flag. */
  source?: string;
  /** It allows a command only if the classifier finds no risk in it. */
  unlessRisky?: true;
};

const TOOL_NAMES = [...DEFAULT_TOOLS.map(({ spec }) => spec.name), "mcp_find", "mcp_call"];

const RULE = /^([\w*.-]+)\s*(?:\((.*)\))?$/s;
const MAX_RULE_LENGTH = 20_000;
/** The most rules in one file's list of deny rules, or of ask rules. Each is tried on every call. */
export const MAX_GUARDS = 5000;
const MAX_READINGS = 64;
const MAX_WARNINGS = 20;

/** Returns what a built-in tool reaches. */
export const accessOf = (tool: string): Rule["access"] => DEFAULT_TOOLS.find(({ spec }) => spec.name === tool)?.access;
const takesPattern = (tool: string): boolean => (accessOf(tool) ?? "none") !== "none";

/** Lists the tools that a name plainly stands for: `readFile` is read_file, and another agent's `Bash` is run_command. */
export function toolsMeantBy(name: string): string[] {
  if (/^mcp__./i.test(name)) return [name.replace(/^mcp/i, "mcp").replace(/(?<=[^_])__$/, "")];
  const squeezed = (text: string) => text.toLowerCase().replace(/[-_]/g, "");
  const ours = TOOL_NAMES.find((tool) => squeezed(tool) === squeezed(name));
  return ours ? [ours] : toolsKnownAs(squeezed(name));
}

/**
 * Lists the patterns that a deny or ask rule stands for: the one written, and what it plainly means if it has a mistake.
 * Returns a sentence of advice if that is not plain.
 */
function readingsOf(access: Tool["access"], pattern: string): string[] | string {
  const readings = new Set([pattern]);
  for (const reading of readings) {
    const mistake = findMistake(access, reading);
    if (!mistake) continue;
    const meant =
      mistake
        .meant?.(reading)
        .map((text) => text.trim())
        .filter(Boolean) ?? [];
    for (const text of meant) readings.add(text);
    if (meant.every((text) => text === reading) || readings.size > MAX_READINGS) return mistake.advice;
  }
  return [...readings];
}

/** Parses one rule as it is written, without looking for mistakes in its pattern. Returns a sentence if it is malformed. */
function parseExactly(action: Rule["action"], text: string, tool: string, pattern?: string): Rule | string {
  if (!TOOL_NAMES.includes(tool) && !/^mcp__./.test(tool)) {
    const [ours] = toolsKnownAs(tool);
    return `There is no such tool.${ours ? ` Here it is "${ours}".` : didYouMean(tool, TOOL_NAMES)}`;
  }
  if (pattern === "") return "The pattern is empty. For every use of the tool, leave the brackets out.";
  if (pattern && !takesPattern(tool)) return "This tool takes no pattern.";
  return { action, tool, access: accessOf(tool), pattern, text };
}

/** Divides a rule into its tool and its pattern. Returns a sentence if it does not have that form. */
export function splitRule(written: Json): { text: string; name: string; pattern?: string } | string {
  const text = typeof written === "string" ? written.trim() : "";
  if (text.length > MAX_RULE_LENGTH) return `It is over ${MAX_RULE_LENGTH} characters long.`;
  const [, name, pattern] = RULE.exec(text) ?? [];
  if (!name) return 'Write a tool\'s name, alone or with a pattern, as in "run_command(npm test *)".';
  return { text, name, pattern: pattern?.trim() };
}

/** Parses one rule, taking it exactly as it is written. Returns a sentence on what is wrong if it is malformed. */
export function parseRule(action: Rule["action"], written: Json): Rule | string {
  const parts = splitRule(written);
  if (typeof parts === "string") return parts;
  const rule = parseExactly(action, parts.text, parts.name, parts.pattern);
  return typeof rule === "string" ? rule : (mistakeIn(rule) ?? rule);
}

/** Returns the advice for the first mistake in a rule's pattern, if it has one. */
const mistakeIn = ({ access, pattern }: Rule): string | undefined =>
  access && pattern ? findMistake(access, pattern)?.advice : undefined;

/**
 * Parses a deny or ask rule into the rules that it plainly stands for, which have its text. Returns a sentence on what
 * is wrong if its meaning is not plain.
 */
export function parseGuard(action: "ask" | "deny", written: Json): Rule[] | string {
  const parts = splitRule(written);
  if (typeof parts === "string") return parts;
  const { text, name } = parts;
  const meant = toolsMeantBy(name);
  // To the agents that say `Bash`, a final `:*` is always any arguments.
  const isForeignCommand = name !== "run_command" && meant.includes("run_command");
  const given = isForeignCommand && parts.pattern?.endsWith(":*") ? `${parts.pattern.slice(0, -2)}*` : parts.pattern;
  const tools = given ? meant.filter(takesPattern).slice(0, 1) : meant;

  const rules: Rule[] = [];
  for (const tool of tools.length > 0 ? tools : [meant[0] ?? name]) {
    const rule = parseExactly(action, text, tool, given);
    if (typeof rule === "string") return rule;
    const patterns = rule.access && given ? readingsOf(rule.access, given) : [undefined];
    if (typeof patterns === "string") return patterns;
    rules.push(...patterns.map((pattern) => ({ ...rule, pattern })));
  }
  return rules;
}

/** Parses an allow rule. One with a doubtful pattern is kept as it is written, since it may match what it spells. */
function parseAllowRule(written: Json): { rule?: Rule; advice?: string } {
  const parts = splitRule(written);
  const rule = typeof parts === "string" ? parts : parseExactly("allow", parts.text, parts.name, parts.pattern);
  return typeof rule === "string" ? { advice: rule } : { rule, advice: mistakeIn(rule) };
}

/** How `readPermissions` reports on the file that it reads. */
type Reporting = {
  /** Returns the line of a value in `permissions`. */
  lineOf?(path: JsonPath): number;
  /** Gets a message for each allow rule that has a mistake. */
  warn?(text: string): void;
};

/** Reads the `permissions` value of a settings file. Throws a `UsageError` for a mistake that could lose a guard. */
export function readPermissions(
  written: Json | undefined,
  file: string,
  hide: Redact,
  { lineOf, warn }: Reporting = {},
): Rule[] {
  if (written === undefined || written === null) return [];
  const messageAt = (path: JsonPath, what: string) => `${file}${lineOf ? `, line ${lineOf(path)}` : ""}: ${what}`;
  const fail = (path: JsonPath, what: string): never => {
    throw new UsageError(messageAt(path, what));
  };
  let warningsLeft = MAX_WARNINGS;

  function readEntry(action: Rule["action"], entry: Json, i: number): Rule[] {
    // Only the tool is quoted: a pattern could hold a key.
    const name = typeof entry === "string" ? ` (${clip(/^\s*[\w*.-]*/.exec(hide(entry))?.[0] ?? "", 40)})` : "";
    const subject = `rule ${i + 1}${name} of "permissions.${action}"`;
    if (action !== "allow") {
      const rules = parseGuard(action, entry);
      return typeof rules === "string" ? fail([action, i], `${subject} is malformed. ${rules}`) : rules;
    }
    const { rule, advice } = parseAllowRule(entry);
    const verdict = rule ? "may never match" : "is ignored";
    if (advice && warningsLeft-- > 0) warn?.(messageAt([action, i], `${subject} ${verdict}. ${advice}`));
    return rule ? [rule] : [];
  }

  if (!isObject(written)) return fail([], '"permissions" must be an object with "allow", "ask" and "deny" lists.');
  return Object.entries(written).flatMap(([key, value = null]) => {
    const action = ACTIONS.find((name) => name === key);
    if (!action) {
      const given = clip(hide(key), 40);
      return fail(
        [key],
        `"permissions" has only "allow", "ask" and "deny", not "${given}".${didYouMean(key, ACTIONS)}`,
      );
    }
    const list = typeof value === "string" && action !== "allow" ? [value] : (value ?? []);
    if (!Array.isArray(list)) return fail([key], `"permissions.${action}" must be a list of rules.`);
    if (action !== "allow" && list.length > MAX_GUARDS)
      return fail([key], `"permissions.${action}" has over ${MAX_GUARDS} rules. Merge some with \`*\`.`);
    return list.flatMap((entry, i) => readEntry(action, entry, i)).map((rule) => ({ ...rule, source: file }));
  });
}
