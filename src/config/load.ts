// Turns config.json into typed settings. A bad value is replaced by its default, with a warning that never quotes it.

import type { Environment } from "../base/environment.ts";
import { UsageError } from "../base/errors.ts";
import { isObject, type Json, type JsonObject, lookup, objectOf, stringOf } from "../base/json.ts";
import type { Fields } from "../base/schema.ts";
import { createRedactor, type Redact } from "../base/secrets.ts";
import { didYouMean, nearest } from "../base/suggest.ts";
import { clip, plural } from "../base/text.ts";
import { ALIAS_FIELDS, type ModelAlias } from "./aliases.ts";
import type { Values } from "./fields.ts";
import { readSettingsDocument, repeatedKeyWarnings, type SettingsDocument } from "./file.ts";
import { configFile } from "./paths.ts";
import { DEFAULTS, ENDPOINT_FIELDS, type EndpointSettings, SETTING_FIELDS, type Settings } from "./schema.ts";

/** An endpoint as the config describes it, at its top level or under `providers`. */
export type SavedEndpoint = EndpointSettings & {
  /** The keys that were present but unusable. An API key beside a broken `base_url` must not be sent elsewhere. */
  rejected: string[];
};

/** The user's config.json, read and validated. */
export type Config = {
  /** The path of the file, whether or not it exists. */
  file: string;
  exists: boolean;
  settings: Settings;
  /**
   * What policy/rule-file.ts needs to read the rules: the file, and its `permissions` with the variables that are set
   * filled in. It is absent if the file can hold no rule, even in the wrong place.
   */
  permissions?: { document: SettingsDocument; value: Json };
  /** The endpoint at the top level of the file, which is used when no provider is named. */
  defaultEndpoint: SavedEndpoint;
  providers: Record<string, SavedEndpoint>;
  /** The entries of `models`, by name. */
  aliases: Record<string, ModelAlias>;
  /** Every credential that the file or the environment holds, in use or not. */
  secrets: string[];
  warnings: string[];
};

/** One mistake in a settings object. The caller decides whether it is a warning or an error. */
type SettingProblem = {
  kind: "unknown key" | "invalid value" | "unset variable";
  /** What is wrong, as a sentence without its full stop. */
  text: string;
  /** A sentence that suggests the right key, with a space before it. */
  suggestion?: string;
};

type ReadOptions = {
  /** The variables for `{env:NAME}`. */
  env: Environment;
  /** Goes before each key in messages, as in "providers.local.". */
  prefix: string;
  redact: Redact;
};

/** Each unknown key is compared with every known one, and each API key is looked for in all text. */
const MAX_KEYS = 5000;
const SECRET_HEADER = /(^|[-_])(auth|authorization|(api)?key|token|secret|cookie|password)$/i;

/** Replaces each `{env:NAME}` in the strings of a value with what `lookUp` gives for the name. */
function replaceVariables(value: Json, lookUp: (name: string) => string): Json {
  if (Array.isArray(value)) return value.map((item) => replaceVariables(item, lookUp));
  if (isObject(value)) {
    const entries = Object.entries(value).map(([key, item]) => [key, replaceVariables(item ?? null, lookUp)]);
    return Object.fromEntries(entries);
  }
  return typeof value === "string" ? value.replace(/\{env:(\w+)\}/g, (_, name: string) => lookUp(name)) : value;
}

/** Fills in each `{env:NAME}` in the strings of a value, and adds the names that are not set to `unset`. */
function expandVariables(value: Json, env: Environment, unset: string[] = []): Json {
  return replaceVariables(value, (name) => {
    if (env[name] === undefined) unset.push(name);
    return env[name] ?? "";
  });
}

/** Returns what the rules are read from. A rule that is out of place causes a warning, or is under one of these keys. */
function permissionsOf(document: SettingsDocument | undefined, env: Environment, hasWarnings: boolean) {
  if (!document || !(hasWarnings || /"(permissions|deny|ask)":/.test(JSON.stringify(document.value)))) return undefined;
  // To leave out a variable that is not set would change what a rule means.
  return {
    document,
    value: replaceVariables(document.value.permissions ?? null, (name) => env[name] ?? `{env:${name}}`),
  };
}

/**
 * Reads each key of a settings object by its schema, after filling in `{env:NAME}`. One bad key does not spoil the
 * others: it is left out of `values`, named in `rejected` and explained in `problems`. A `null` counts as absent.
 */
export function readSettings<F extends Fields>(
  fields: F,
  source: JsonObject,
  { env, prefix, redact }: ReadOptions,
): { values: Values<F>; rejected: string[]; problems: SettingProblem[] } {
  const values: Record<string, unknown> = {};
  const rejected: string[] = [];
  const problems: SettingProblem[] = [];
  for (const [key, written] of Object.entries(source)) {
    if (written === null || written === undefined || key === "$schema") continue;
    const name = `"${prefix}${clip(redact(key), 60)}"`;
    const field = lookup(fields, key);
    if (!field) {
      const suggestion = didYouMean(key, Object.keys(fields));
      problems.push({ kind: "unknown key", text: `${name} is not a setting`, suggestion });
      rejected.push(key);
      continue;
    }

    const unset: string[] = [];
    // Each provider and alias is expanded when its own fields are read.
    const expanded = key === "providers" || key === "models" ? written : expandVariables(written, env, unset);
    for (const variable of unset) {
      const text = `${name} needs the environment variable ${variable}, which is not set`;
      problems.push({ kind: "unset variable", text });
    }

    // A variable can only hold text, so digits that came from one may stand for a number.
    const mayBeNumber = expanded !== written && typeof expanded === "string" && /^\d+$/.test(expanded);
    const value = field.read(expanded) ?? (mayBeNumber ? field.read(Number(expanded)) : undefined);
    if (value !== undefined) {
      values[key] = value;
      continue;
    }
    rejected.push(key);
    if (unset.length === 0) problems.push({ kind: "invalid value", text: `${name} must be ${field.expects}` });
  }
  return { values: values as Values<F>, rejected, problems };
}

function warningFor({ kind, text, suggestion = "" }: SettingProblem): string {
  return kind === "unset variable" ? `${text}.` : `${text}, and is ignored.${suggestion}`;
}

/** Returns the API keys and the values of credential headers in an endpoint that has not been validated yet. */
function secretsOf(endpoint: JsonObject, env: Environment): string[] {
  const headers = Object.entries(objectOf(endpoint.headers)).filter(([name]) => SECRET_HEADER.test(name));
  // A key under a misspelt name is not used, but is no less secret.
  const keys = Object.entries(endpoint).filter(([name]) => name !== "api_key_command" && nearest(name, ["api_key"]));
  return [...keys, ...headers].map(([, written]) => {
    const value = stringOf(expandVariables(written ?? null, env));
    return value.replace(/^\s*(Bearer|Basic) /i, "").trim();
  });
}

function countKeys(value: Json | undefined): number {
  if (!isObject(value)) return 0;
  return Object.values(value).reduce((count: number, item) => count + 1 + countKeys(item), 0);
}

/** Reads the user's config. A missing file gives the defaults, and one that cannot be parsed throws a `UsageError`. */
export function loadConfig(env: Environment, file: string = configFile(env)): Config {
  const document = readSettingsDocument(file);
  const written = document?.value;
  if (countKeys(written) > MAX_KEYS)
    throw new UsageError(`${file} has over ${plural(MAX_KEYS, "key")}. Remove those that you do not use.`);
  const endpoints = [
    { api_key: env.FLASHLITE_API_KEY },
    written,
    written?.embeddings,
    ...Object.values(objectOf(written?.providers)),
  ];
  const services = [written?.web_search, written?.image].flat();
  const secrets = [...endpoints, ...services].flatMap((endpoint) => secretsOf(objectOf(endpoint), env)).filter(Boolean);
  // Nothing else knows the keys yet, and one may have been pasted where a name belongs.
  const redact = createRedactor(secrets).text;
  const warnings = document ? repeatedKeyWarnings(document, redact) : [];
  const warn = (text: string) => warnings.push(`${file}: ${redact(text)}`);

  function readAndWarn<F extends Fields>(fields: F, source: JsonObject, prefix: string) {
    const { values, rejected, problems } = readSettings(fields, source, { env, prefix, redact });
    for (const problem of problems) warn(warningFor(problem));
    return { ...values, rejected };
  }

  const topLevel = readAndWarn({ ...ENDPOINT_FIELDS, ...SETTING_FIELDS }, written ?? {}, "");
  const isSandboxUnreadable = topLevel.rejected.includes("sandbox");
  if (isSandboxUnreadable) warn("The sandbox is on, to be safe.");

  const providers: [string, SavedEndpoint][] = [];
  for (const [name, source] of Object.entries(topLevel.providers ?? {})) {
    if (isObject(source)) providers.push([name, readAndWarn(ENDPOINT_FIELDS, source, `providers.${name}.`)]);
    else warn(`"providers.${name}" must be an object, and is ignored.`);
  }

  const aliases: [string, ModelAlias][] = [];
  for (const [name, source] of Object.entries(topLevel.models ?? {})) {
    if (source === null) continue;
    if (!isObject(source)) warn(`"models.${name}" must be an object such as {"provider": "…", "model": "…"}.`);
    const values = isObject(source) ? readAndWarn(ALIAS_FIELDS, source, `models.${name}.`) : { rejected: ["model"] };
    const alias: ModelAlias = { ...values, name };
    if (alias.provider && !providers.some(([known]) => known === alias.provider))
      warn(`"models.${name}.provider" is not a name under "providers".`);
    aliases.push([name, alias]);
  }

  // Raising only the usual timeout should not need the maximum raised too.
  const maxTimeoutMs = Math.max(DEFAULTS.max_command_timeout_ms, topLevel.command_timeout_ms ?? 0);
  return {
    file,
    exists: written !== undefined,
    settings: { ...DEFAULTS, max_command_timeout_ms: maxTimeoutMs, sandbox: isSandboxUnreadable, ...topLevel },
    permissions: permissionsOf(document, env, warnings.length > 0),
    defaultEndpoint: topLevel,
    providers: Object.fromEntries(providers),
    aliases: Object.fromEntries(aliases),
    secrets,
    warnings,
  };
}
