// Translates the permission rules of Claude Code and opencode into flash's. A rule that cannot be translated is left
// out, and never stops the others.

import { isObject, type Json, type JsonObject, lookup, objectOf, stringOf } from "../base/json.ts";
import {
  ACTIONS,
  accessOf,
  MAX_GUARDS,
  parseGuard,
  parseRule,
  type Rule,
  splitRule,
  toolsMeantBy,
} from "./rule-syntax.ts";

/** A rule of another agent's that is not in force, and a sentence on why. */
export type LostRule = {
  text: string;
  reason: string;
  /** It would have denied, or asked about, something that flash can do. */
  isGuard: boolean;
};

/** Another agent's rules, as far as flash can apply them. */
export type Translation = { rules: Rule[]; lost: LostRule[] };

/** A rule as another agent has it: `name` is that agent's name for the tool. Without a pattern it is for every use. */
type ForeignRule = { action: Rule["action"]; name: string; pattern?: string; text: string };

/** Rewrites a path pattern in flash's syntax. */
type PathTranslator = (pattern: string, action: Rule["action"]) => string;

const MAX_OPENCODE_ENTRIES = 1000;
const MAX_RULES_NAMED = 10;
const MAX_SHOWN_PATTERN = 200;
const TOO_MANY = `Only ${MAX_GUARDS} are read, so every call asks. Merge some with \`*\`.`;
const NO_SUCH_TOOL = "flash has no such tool.";

/** A path rule for one of these tools bears on every read, or every change, as the other agents' rules do. */
const PATH_TOOLS: Record<string, string> = { read: "read_file", edit: "write_file", multiedit: "write_file" };

/** Whether a pattern is one that matches every use of its tool, as in `Bash(*)`. */
export const matchesEverything = (pattern: string): boolean => /^(\*+|\*\*\/\*|domain:\*|:\*)$/.test(pattern);

/** Returns flash's rules for one of another agent's, or a sentence on why there are none. */
function translate({ action, name, pattern: given, text }: ForeignRule, toPath: PathTranslator): Rule[] | string {
  const pattern = given === undefined || matchesEverything(given) ? undefined : given;
  if (name === "*" && !pattern && action !== "allow") return [{ action, tool: "*", text }];
  const pathTool = lookup(PATH_TOOLS, name.toLowerCase());
  const tools = pathTool ? [pathTool] : toolsMeantBy(name);
  if (tools.length === 0) return NO_SUCH_TOOL;
  const forEveryUse = tools.map((tool) => ({ action, tool, access: accessOf(tool), text }));
  // Of the tools that one name stands for, such as run_command and job, the one that reaches something gets the rule.
  const main = forEveryUse.find(({ access = "none" }) => access !== "none");
  if (!pattern && !pathTool) return main?.access === "command" ? [main] : forEveryUse;
  if (!main) return "flash cannot limit this tool to a pattern.";
  let ours = pattern ?? "*";
  if (main.access === "command") ours = ours.replace(/:\*$/, action === "allow" ? " *" : "*");
  else if (main.access !== "network" && pattern) ours = toPath(pattern, action);
  const written = `${main.tool}(${ours})`;
  const parsed = action === "allow" ? parseRule(action, written) : parseGuard(action, written);
  return typeof parsed === "string" ? parsed : [parsed].flat().map((rule) => ({ ...rule, text }));
}

function translateAll(foreign: ForeignRule[], toPath: PathTranslator): { rules: Rule[][]; lost: LostRule[] } {
  const lost: LostRule[] = [];
  const rules = foreign.map((rule) => {
    const result = translate(rule, toPath);
    if (typeof result !== "string") return result;
    const isGuard = rule.action !== "allow" && result !== NO_SUCH_TOOL;
    lost.push({ text: `${rule.action} ${rule.text}`, reason: result, isGuard });
    return [];
  });
  return { rules, lost };
}

/** In Claude Code, `//` is the root, `/` is `anchor`, and a deny or ask rule for `secrets/**` holds at any depth. */
const claudePaths =
  (anchor: string): PathTranslator =>
  (pattern, action) => {
    if (pattern.startsWith("/")) return pattern.startsWith("//") ? pattern.slice(1) : anchor + pattern;
    return action !== "allow" && /^(?!\.\.?\/|~\/)[^/*]+\/\*\*$/.test(pattern) ? `**/${pattern}` : pattern;
  };

/**
 * Translates the `allow`, `ask` and `deny` lists of Claude Code's `permissions`. `anchor` is the folder that a path
 * with one leading slash starts from.
 */
export function fromClaudeRules(permissions: JsonObject, anchor = "."): Translation {
  const malformed: LostRule[] = [];
  const foreign = ACTIONS.flatMap((action) =>
    [permissions[action] ?? []].flat().flatMap((written, index) => {
      const parts = action !== "allow" && index >= MAX_GUARDS ? TOO_MANY : splitRule(written);
      if (typeof parts !== "string") return { action, ...parts };
      malformed.push({ text: `${action} ${JSON.stringify(written)}`, reason: parts, isGuard: action !== "allow" });
      return [];
    }),
  );
  if (malformed.some(({ reason }) => reason === TOO_MANY)) foreign.push({ action: "ask", name: "*", text: "*" });
  const { rules, lost } = translateAll(foreign, claudePaths(anchor));
  // Claude Code also keeps the model from changing what it may not read.
  const unwritable = rules
    .flat()
    .filter(({ action, tool, pattern }) => action === "deny" && tool === "read_file" && pattern !== "*")
    .map((rule): Rule => ({ ...rule, tool: "write_file", access: "write" }));
  return { rules: [...rules.flat(), ...unwritable], lost: [...malformed, ...lost] };
}

/** In opencode, `*` also crosses folders. */
const opencodePaths: PathTranslator = (pattern) =>
  pattern
    .replace(/^\$HOME(?=\/|$)/, "~")
    .replace(/^\*\//, "**/")
    .replace(/\/\*(?=[^*/]+$)/, "/**/*")
    .replace("**/**/", "**/");

/** The tools that opencode's `"*"` stands for, of those that flash has rules for. */
const OPENCODE_TOOLS = ["read", "edit", "bash", "webfetch", "mcp__*"];

/** One entry of opencode's `permission` or `tools`. `effect` is valid if it is an action. */
export type OpencodePermission = { name: string; pattern: string; effect: Json | undefined };

/** Lists the entries of opencode's `permission`, in any of its forms, in order. */
export function opencodePermissions(written: Json | undefined): OpencodePermission[] {
  if (written === undefined || written === null) return [];
  if (Array.isArray(written))
    return written.map(objectOf).map(({ action, resource = "*", effect }) => ({
      name: stringOf(action),
      pattern: stringOf(resource),
      effect,
    }));
  const entriesOf = (value: Json | undefined) => Object.entries(isObject(value) ? value : { "*": value });
  return entriesOf(written).flatMap(([name, value]) =>
    entriesOf(value).map(([pattern, effect]) => ({ name, pattern, effect })),
  );
}

/**
 * Returns flash's name for one of opencode's tools. It calls an MCP tool `server_tool`, so a name with `_` or `*` that
 * is no tool of flash's is taken for one.
 */
export function opencodeToolName(name: string): string {
  const isMcp = /^[\w-]+[_*]/.test(name) && !/^(external_directory|doom_loop)$/.test(name);
  return isMcp && toolsMeantBy(name).length === 0 ? `mcp__${name.replace("_", "__")}` : name;
}

/**
 * Translates opencode's permissions. There the last entry that matches wins, and in flash the strictest does, so each
 * deny or ask rule gets the milder entries after it as exceptions.
 */
export function fromOpencodeRules(entries: OpencodePermission[]): Translation {
  const malformed: LostRule[] = [];
  if (entries.length > MAX_OPENCODE_ENTRIES)
    malformed.push({ text: "the last rules", reason: `Only ${MAX_OPENCODE_ENTRIES} are read.`, isGuard: true });
  const foreign = entries.slice(0, MAX_OPENCODE_ENTRIES).flatMap(({ name, pattern, effect }) => {
    const text = pattern === "*" ? name : `${name}(${pattern})`;
    const action = ACTIONS.find((known) => known === effect);
    if (!action) malformed.push({ text, reason: 'Its value must be "allow", "ask" or "deny".', isGuard: true });
    const names = name === "*" ? OPENCODE_TOOLS : [opencodeToolName(name)];
    return action ? names.map((each) => ({ action, name: each, pattern, text: name === "*" ? each : text })) : [];
  });
  const { rules, lost } = translateAll(foreign, opencodePaths);
  // An exception matches as narrowly as an allow rule does.
  const asExceptions = translateAll(
    foreign.map((rule) => ({ ...rule, action: "allow" })),
    opencodePaths,
  ).rules;

  const inForce = rules.flatMap((group, index) =>
    group.flatMap((rule) => {
      const later = asExceptions.flatMap((others, at) =>
        at > index && foreign[at]?.action !== rule.action && foreign[at]?.action !== "deny" ? others : [],
      );
      const except = later.filter(({ tool }) => tool === rule.tool);
      return rule.action === "allow" ? rule : withExceptions(rule, except);
    }),
  );
  return { rules: inForce, lost: [...malformed, ...lost] };
}

/** Names the first few items of a list, and counts the rest. */
function nameFirst<T>(items: readonly T[], nameOf: (item: T) => string): string {
  const names = items.slice(0, MAX_RULES_NAMED).map((item) => nameOf(item).replace(/\s+/g, " "));
  return names.join(", ") + (items.length > names.length ? ` and ${items.length - names.length} more` : "");
}

/** Returns a deny or ask rule that spares what the allow rules `except` cover. There is none if they cover all. */
export function withExceptions(rule: Rule, except: Rule[]): Rule[] {
  if (except.length === 0) return [rule];
  if (except.some(({ pattern = "*" }) => pattern === "*")) return [];
  // A long pattern is left out, and not cut, since half a key would no longer be redacted.
  const shown = ({ pattern = "" }: Rule) => (pattern.length > MAX_SHOWN_PATTERN ? "…" : pattern);
  const text = `${rule.text} except ${nameFirst(except, shown)}`;
  return [{ ...rule, pattern: rule.pattern ?? "*", except, text }];
}

/** Says which rules are not in force and why, to follow a path and a colon. It is empty if there are none. */
export function describeLostRules(lost: LostRule[]): string {
  const groups = [...Map.groupBy(lost, ({ reason }) => reason)].map(
    ([reason, rules]) => `${nameFirst(rules, ({ text }) => text)} (${reason.replace(/\.$/, "")})`,
  );
  return groups.length > 0 ? `not in force: ${groups.join("; ")}` : "";
}
