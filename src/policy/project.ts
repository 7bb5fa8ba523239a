// Loads a project's .flashlite/config.json. It can always narrow what flash may do, and widen it only with trust.

import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { ignoreErrors, UsageError } from "../base/errors.ts";
import { stringOf } from "../base/json.ts";
import { offsetOf } from "../base/jsonc.ts";
import type { Redact } from "../base/secrets.ts";
import { didYouMean, nearest } from "../base/suggest.ts";
import { clip } from "../base/text.ts";
import { readSettingsDocument, repeatedKeyWarnings } from "../config/file.ts";
import { projectFolders } from "../config/paths.ts";
import { readRules } from "./rule-file.ts";
import type { Rule } from "./rule-syntax.ts";
import type { TrustRequest } from "./trust.ts";

/** The settings that a project has for itself. */
export type ProjectFile = {
  rules: Rule[];
  model?: string;
  /** What the user must trust before its allow rules and its model apply. It is absent if there are neither. */
  trustRequest?: TrustRequest;
  /** Messages about settings that were ignored. */
  warnings: string[];
};

const KEYS = ["permissions", "model", "$schema"];
const MAX_KEYS_NAMED = 20;
const CONFIG = ".flashlite/config.json";
const CONFIG_LIKE = /^(config|settings|permissions)(\.local)?\.(json[c5]?|ya?ml|toml)(\.txt)?$/i;

/**
 * Reads the configs in `root` and above it in the repository. Only the nearest may have allow rules or a model. The
 * deny and ask rules of all of them apply. Throws a `UsageError` if the rules are malformed.
 */
export function loadProjectConfig(root: string, hide: Redact): ProjectFile {
  const folders = projectFolders(root);
  const [closest, ...above] = folders.flatMap((folder) => readProject(folder, hide) ?? []);
  const strayWarnings = folders.flatMap(strayFileWarnings);
  if (!closest) return { rules: [], warnings: strayWarnings };
  const inheritedRules = above.flatMap((project) => withoutGrants(project).rules);
  return {
    ...closest,
    rules: [...closest.rules, ...inheritedRules],
    warnings: [...closest.warnings, ...strayWarnings],
  };
}

/** Warns of what looks like a project's config and is not read: a file under another name, or a link to nothing. */
function strayFileWarnings(folder: string): string[] {
  const names = ignoreErrors(() => readdirSync(join(folder, dirname(CONFIG)))) ?? [];
  return names.flatMap((name) => {
    const file = join(folder, dirname(CONFIG), name);
    if (name === basename(CONFIG)) return existsSync(file) ? [] : `${file} is a link to nothing, so it has no rules.`;
    return CONFIG_LIKE.test(name) ? `${file} is not read. A project's rules go in ${CONFIG}.` : [];
  });
}

function readProject(folder: string, hide: Redact): ProjectFile | undefined {
  const file = join(folder, CONFIG);
  const isFolder = ignoreErrors(() => statSync(dirname(file)).isDirectory());
  const document = isFolder ? readSettingsDocument(file) : undefined;
  if (!document) return undefined;
  const written = document.value;
  const found = readRules(document, written.permissions, hide);
  const rules = found.rules.map((rule) => ({ ...rule, root: folder }));
  const model = stringOf(written.model).trim() || undefined;

  const warnings = [...repeatedKeyWarnings(document, hide), ...found.warnings];
  const strayKeys = Object.keys(written).filter((name) => !KEYS.includes(name));
  for (const [index, key] of strayKeys.entries()) {
    const name = `"${clip(hide(key), 60)}"`;
    if (nearest(key, KEYS) === "permissions") {
      const line = document.lineAt(offsetOf(document.tree, [key]));
      throw new UsageError(`${file}, line ${line}: ${name} should be "permissions", or its rules would not apply.`);
    }
    if (index >= MAX_KEYS_NAMED) continue;
    warnings.push(
      `${file}: ${name} is ignored: a project sets only "permissions" and "model".${didYouMean(key, KEYS)}`,
    );
  }
  if (written.model && !model) warnings.push(`${file}: "model" must be text, and is ignored.`);
  const grants = rules.filter(({ action }) => action === "allow").map(({ text }) => `allow ${text}`);
  if (model) grants.push(`use the model ${model}`);
  return {
    rules,
    model,
    warnings,
    trustRequest: grants.length > 0 ? { file, content: JSON.stringify(written), grants } : undefined,
  };
}

/** Returns the config without what needs trust: its allow rules and its model. */
export const withoutGrants = (project: ProjectFile): ProjectFile => ({
  ...project,
  rules: project.rules.filter(({ action }) => action !== "allow"),
  model: undefined,
});
