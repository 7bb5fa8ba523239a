// The rules that the user has saved for one project. They are kept in flash's own folder, so that a repository can
// neither bring any nor publish them, and they need no trust.

import { UsageError } from "../base/errors.ts";
import { type JsonObject, objectOf } from "../base/json.ts";
import { anyObject, integer, list, object, optional, string, validate } from "../base/schema.ts";
import type { Redact } from "../base/secrets.ts";
import { readSettingsDocument, type SettingChange, saveSettings } from "../config/file.ts";
import { type ProjectLocation, savedRulesFile } from "../config/paths.ts";
import { readRules } from "./rule-file.ts";
import { parseRule, type Rule } from "./rule-syntax.ts";

const FORMAT_VERSION = 1;
/** The most rules of one project. */
const MAX_RULES = 1000;

const FIELDS = {
  version: integer(1, FORMAT_VERSION),
  /** The project's folder. */
  project: string(),
  /** As in the config. */
  permissions: optional(anyObject),
  /** Allow rules for commands that do not cover a risky one. */
  allow_unless_risky: optional(list(string())),
};

/** Checks the content of a project's file. Throws a `UsageError` if it is not what this flash would have written. */
function checked(value: JsonObject, project: ProjectLocation) {
  const file = savedRulesFile(project);
  if (typeof value.version === "number" && value.version > FORMAT_VERSION)
    throw new UsageError(`${file} was saved by a newer flash. Upgrade flash, or move the file aside.`);
  const damaged = (problem: string) =>
    new UsageError(`${file} is damaged, and was not changed. ${problem} Fix it, or move it aside.`);
  // An unknown name is not quoted, since damage may have put a secret there.
  if (Object.keys(value).some((name) => !Object.hasOwn(FIELDS, name)))
    throw damaged(`It has a field that is not one of these: ${Object.keys(FIELDS).join(", ")}.`);
  const result = validate(object(FIELDS), value);
  if (!result.ok) throw damaged(result.problem);
  if (result.value.project !== project.root) throw damaged("It is for another folder.");
  return result.value;
}

/** Reads a project's saved rules. Throws a `UsageError` if the file is damaged, since it may hold deny rules. */
export function loadSavedRules(project: ProjectLocation, hide: Redact, warn: (text: string) => void): Rule[] {
  const document = readSettingsDocument(savedRulesFile(project));
  if (!document) return [];
  const { permissions, allow_unless_risky: texts = [] } = checked(document.value, project);
  const { rules, warnings } = readRules(document, permissions, hide);
  for (const text of texts) {
    const rule = parseRule("allow", text);
    if (typeof rule === "string") warnings.push(`${document.file}: a rule in "allow_unless_risky" is ignored. ${rule}`);
    else rules.push({ ...rule, unlessRisky: true, source: document.file });
  }
  for (const warning of warnings) warn(warning);
  return rules;
}

/** Returns the keys that lead to the list that holds a rule, and the texts in that list. */
function listFor({ action, unlessRisky }: Rule, settings: JsonObject) {
  const path = unlessRisky ? ["allow_unless_risky"] : ["permissions", action];
  const written = unlessRisky ? settings.allow_unless_risky : objectOf(settings.permissions)[action];
  return { path, texts: [written ?? []].flat() };
}

/** Adds rules to a project's saved ones, beside whatever another flash has saved. A damaged file is left as it is. */
export function saveRules(rules: readonly Rule[], project: ProjectLocation): Promise<void> {
  return saveSettings(savedRulesFile(project), (current) => {
    const { permissions = {}, allow_unless_risky = [] } = current ? checked(current, project) : {};
    const added = rules.filter((rule) => !listFor(rule, current ?? {}).texts.includes(rule.text));
    if ([...Object.values(permissions), allow_unless_risky].flat().length + added.length > MAX_RULES)
      throw new UsageError(`A project can have ${MAX_RULES} saved rules. Remove some with /permissions.`);
    return [
      { path: ["version"], value: FORMAT_VERSION },
      { path: ["project"], value: project.root },
      ...added.map((rule): SettingChange => ({ path: listFor(rule, {}).path, value: rule.text, appends: true })),
    ];
  });
}

/** Removes a rule from the file that it came from, which is a project's saved rules or the user's config. */
export function removeRule(rule: Rule, file: string, project: ProjectLocation): Promise<void> {
  return saveSettings(file, (current = {}) => {
    if (file === savedRulesFile(project)) checked(current, project);
    const { path, texts } = listFor(rule, current);
    const kept = texts.filter((text) => typeof text !== "string" || text.trim() !== rule.text);
    // A rule with a variable in it is not in the file as it is in force.
    const mayBeFilledIn = kept.length === texts.length && texts.some((text) => /\{env:|\$\{/.test(String(text)));
    if (mayBeFilledIn) throw new UsageError(`That rule is not in ${file} as it is shown. Remove it there.`);
    return kept.length < texts.length ? [{ path, value: kept }] : [];
  });
}
