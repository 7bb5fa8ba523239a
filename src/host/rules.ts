// Changes a session's permission rules, and the files that keep them.

import type { Approval } from "../agent/events.ts";
import { userHome } from "../base/environment.ts";
import { UsageError } from "../base/errors.ts";
import { type ProjectLocation, savedRulesFile } from "../config/paths.ts";
import { parseGuard, parseRule, type Rule } from "../policy/rule-syntax.ts";
import { removeRule, saveRules } from "../policy/saved-rules.ts";
import { parseSuggestion } from "../policy/suggest.ts";
import type { CommandOf } from "./commands.ts";
import { requireOwner } from "./limits.ts";
import { type MessageView, message } from "./replies.ts";
import type { SessionParts } from "./session-parts.ts";

type RuleSource = Pick<SessionParts, "project" | "limits" | "controls">;

const THIS_SESSION = "this session";

/** Returns the project that rules are saved for. A worktree shares those of the folder that it was made from. */
const savedFor = ({ project: { location, overrides } }: RuleSource): ProjectLocation => ({
  env: location.env,
  root: overrides.launchedIn ?? location.root,
});

/** Whether two rules were written as one. A rule with a mistake may be in force in several readings. */
export const isSameRule = (a: Rule, b: Rule): boolean =>
  a.action === b.action && a.text === b.text && a.source === b.source && a.unlessRisky === b.unlessRisky;

/** Says in a few words where a rule came from. */
export function originOf({ source = "the launch" }: Rule, parts: RuleSource): string {
  if (source === savedRulesFile(savedFor(parts))) return "saved for this project";
  const { root, env } = parts.project.location;
  const shortened = (folder: string, mark: string) =>
    source.startsWith(`${folder}/`) ? mark + source.slice(folder.length + 1) : undefined;
  return shortened(root, "") ?? shortened(userHome(env), "~/") ?? source;
}

async function addRules(parsed: (Rule | string)[], saves: boolean, parts: RuleSource): Promise<MessageView> {
  const { project, controls } = parts;
  const source = saves ? savedRulesFile(savedFor(parts)) : THIS_SESSION;
  const rules = parsed.map((rule) => {
    if (typeof rule === "string") throw new UsageError(rule);
    if (project.redactor.text(rule.text) !== rule.text) throw new UsageError("A rule cannot hold a key.");
    return { ...rule, source };
  });
  const written = rules.filter((rule, i) => rules.findIndex((other) => isSameRule(rule, other)) === i);
  if (saves) await saveRules(written, savedFor(parts));
  const others = controls.get().rules.filter((old) => !rules.some((rule) => isSameRule(rule, old)));
  controls.set({ rules: [...others, ...rules] });
  return message(saves ? "Saved for this project. /permissions lists the rules." : "Allowed until you leave flash.");
}

/** Adds a rule that the user wrote, and saves it for the project. Only the owner may. */
export function addRule(action: Rule["action"], text: string, parts: RuleSource): Promise<MessageView> {
  requireOwner(parts.limits, "Adding a rule");
  return addRules([action === "allow" ? parseRule(action, text) : parseGuard(action, text)].flat(), true, parts);
}

/** Throws a `UsageError` unless a rule is the user's to remove from here: the session's, a saved one, or their config's. */
export function checkRemovable(rule: Rule, parts: RuleSource): void {
  requireOwner(parts.limits, "Removing a rule");
  const removable = [THIS_SESSION, savedRulesFile(savedFor(parts)), parts.project.config.user().file];
  if (!removable.includes(rule.source ?? ""))
    throw new UsageError(`That rule comes from ${originOf(rule, parts)}. Remove it there, and start flash again.`);
}

/** Takes a rule out of force, and out of the file that it came from. */
export async function dropRule(rule: Rule, parts: RuleSource): Promise<void> {
  const { controls } = parts;
  checkRemovable(rule, parts);
  if (rule.source && rule.source !== THIS_SESSION) await removeRule(rule, rule.source, savedFor(parts));
  controls.set({ rules: controls.get().rules.filter((other) => !isSameRule(rule, other)) });
}

/** Sets `allow_read_only_commands`, for this session and in the user's config. */
export async function setReadOnlyCommands(isOn: boolean, { project, controls }: RuleSource): Promise<MessageView> {
  await project.config.save([{ path: ["allow_read_only_commands"], value: isOn }]);
  controls.set({ settings: { ...controls.get().settings, allow_read_only_commands: isOn } });
  return message(`Read-only commands ${isOn ? "run without asking" : "ask"} from now on. /permissions changes that.`);
}

/**
 * Carries out the part of a yes that goes beyond the one call. What the question offered is flash's own choice. A rule
 * that the sender wrote can allow far more, so only the owner may add one.
 */
export async function grantBeyondCall(
  { always, rules: texts = [], saveRules: saves = false }: CommandOf<"answer">,
  question: Approval,
  parts: RuleSource,
): Promise<MessageView> {
  if (!always) {
    requireOwner(parts.limits, "Adding a rule");
    const parse = (text: string) => (question.rules.includes(text) ? parseSuggestion(text) : parseRule("allow", text));
    return addRules(texts.map(parse), saves, parts);
  }
  if (texts.length > 0) throw new UsageError('Give "always" or "rules", not both.');
  if (!question.always?.includes(always)) throw new UsageError("This question does not offer that answer.");
  if (always === "read_only_commands") return setReadOnlyCommands(true, parts);
  return addRules(question.rules.map(parseSuggestion), true, parts);
}
