// Reads the files that define MCP servers. Nothing here starts or contacts one.

import { basename, dirname } from "node:path";
import type { Environment } from "../base/environment.ts";
import { messageOf, UsageError } from "../base/errors.ts";
import { isObject, type Json, type JsonObject, lookup, objectOf } from "../base/json.ts";
import { clip, escapeInvisible } from "../base/text.ts";
import { readSettingsFile } from "../config/file.ts";
import type { ProjectLocation } from "../config/paths.ts";
import { isOpencodeConfig } from "../extensions/opencode.ts";
import type { TrustRequest } from "../policy/trust.ts";
import { credentialsIn, type NamedValue, namedArguments, namedValuesOf } from "./credentials.ts";
import { httpTargetOf, readDefinition, type ServerDefinition, stdioTargetOf } from "./definition.ts";
import { toolPrefixOf } from "./names.ts";
import { fromOpencodeServer, opencodeServers } from "./opencode.ts";
import { describeGrant } from "./trust-text.ts";
import type { ServerConfig } from "./types.ts";

/** A file that defines servers. */
export type ServerFile = {
  /** An absolute path. The file may be missing. */
  file: string;
  /** Whether the file comes with the project, and so needs the user's trust. */
  isProject: boolean;
  /** Its servers, if they have been read already, as a plugin's have. */
  definitions?: JsonObject;
};

type LoadedServers = {
  servers: ServerConfig[];
  /** One request for trust for each project file that defines a server. */
  requests: TrustRequest[];
  /** What was skipped and why. Each text is meant to be shown after the path of its file. */
  problems: { file: string; text: string }[];
  /** Every credential that was found, for redaction. */
  secrets: string[];
};

const MAX_SERVERS_PER_FILE = 100;
/** `${NAME}`, `${env:NAME}` or `${NAME:-default}`. */
const VARIABLE = /\$\{(?:env:)?(\w+)(?::-([^{}]*))?\}/g;

function checkName(name: string): void {
  if (!/^[^\p{C}]{1,100}$/u.test(name)) throw new UsageError("its name must be 1 to 100 visible characters.");
}

function readDefinitions({ file, definitions }: ServerFile): JsonObject {
  const { $schema: _, ...settings } = definitions ? { mcpServers: definitions } : (readSettingsFile(file) ?? {});
  if (Object.keys(settings).length === 0) return {};
  const mcpServers = isOpencodeConfig({ path: file }) ? opencodeServers(settings) : settings.mcpServers;
  if (!isObject(mcpServers)) throw new UsageError('Servers belong in an object called "mcpServers".');
  if (Object.keys(mcpServers).length > MAX_SERVERS_PER_FILE) {
    throw new UsageError(`A file can define at most ${MAX_SERVERS_PER_FILE} servers.`);
  }
  return mcpServers;
}

function projectFolderOf(file: string): string {
  const folder = dirname(file);
  return [".flashlite", ".opencode"].includes(basename(folder)) ? dirname(folder) : folder;
}

const configFor = (
  name: string,
  file: string,
  definition: ServerDefinition,
  target: ServerConfig["target"],
  usedVariables: NamedValue[] = [],
): ServerConfig => ({
  name,
  file,
  target,
  disabled: definition.disabled ?? definition.enabled === false,
  timeoutMs: definition.timeout ?? 300_000,
  startupTimeoutMs: definition.startupTimeout ?? 30_000,
  secrets: credentialsIn([...usedVariables, ...namedValuesOf(target)]),
});

/** Fills in a definition's variables and defaults. Throws a `UsageError` if a variable is missing. */
function serverConfigOf(
  name: string,
  definition: ServerDefinition,
  source: ServerFile,
  env: Environment,
): ServerConfig {
  const usedVariables: NamedValue[] = [];
  function expand(text: string): string {
    return text.replace(VARIABLE, (_, variable: string, fallback: string | undefined) => {
      // As in a shell, the default also replaces an empty value.
      let value = lookup(env, variable);
      if (!value && fallback !== undefined) value = fallback;
      if (value === undefined) {
        throw new UsageError(`${variable} is not set. Set it, or write \${${variable}:-default}.`);
      }
      usedVariables.push([variable, value]);
      return value;
    });
  }
  const folder = source.isProject ? projectFolderOf(source.file) : undefined;
  const target = definition.command ? stdioTargetOf(definition, expand, folder, env) : httpTargetOf(definition, expand);
  return configFor(name, source.file, definition, target, usedVariables);
}

/**
 * Returns the server that a client gives for a project. Its values are taken as they are, with no variables. Throws a
 * `UsageError` if it is bad.
 */
export function givenServer(name: string, written: Json, { root, env }: ProjectLocation): ServerConfig {
  checkName(name);
  const definition = readDefinition(written);
  const asItIs = (text: string) => text;
  const target = definition.command ? stdioTargetOf(definition, asItIs, root, env) : httpTargetOf(definition, asItIs);
  return configFor(name, "the client", definition, target);
}

/** Returns the credentials that are written out in a definition, rather than taken from a variable. */
function literalCredentialsIn({ env, headers, url = "", args = [] }: ServerDefinition): string[] {
  const values = [...Object.entries({ ...env, ...headers, url }), ...namedArguments(args)];
  return credentialsIn(values).filter((secret) => !secret.includes("${"));
}

/** Returns the text that trust in a file's definitions is tied to. */
export function trustContentOf(definitions: JsonObject): string {
  // Release 0.1 skipped "sse" servers and did not show them, so an answer from then must not cover them.
  const hasSse = Object.values(definitions).some((written) => objectOf(written).type === "sse");
  return JSON.stringify(definitions) + (hasSse ? " with sse" : "");
}

/** Checks a definition that is about to be saved, and returns the credentials in it. Throws a `UsageError` if it is bad. */
export function checkNewServer(name: string, written: JsonObject): string[] {
  try {
    checkName(name);
    const definition = readDefinition(written);
    if (definition.url && !definition.url.includes("${")) httpTargetOf(definition, (text) => text);
    return literalCredentialsIn(definition);
  } catch (error) {
    throw new UsageError(`Cannot add the server: ${messageOf(error)}`);
  }
}

/**
 * Reads the servers that `files` define, and reports bad files and entries as problems. List the nearest file first:
 * the first definition of a name wins, trusted or not. So call this once to get the trust `requests`, and then again
 * without the files that the user refused. A project file that has no request defines nothing.
 */
export function loadServers(files: readonly ServerFile[], env: Environment): LoadedServers {
  const servers: ServerConfig[] = [];
  const requests: TrustRequest[] = [];
  const problems: LoadedServers["problems"] = [];
  const takenPrefixes = new Set<string>();
  // This includes servers that are not used, since the model can still read their file.
  const literalSecrets: string[] = [];

  function loadFile(source: ServerFile): void {
    const { file, isProject } = source;
    const definitions = readDefinitions(source);
    const grants: string[] = [];
    for (const [name, written] of Object.entries(definitions)) {
      try {
        checkName(name);
        const definition = readDefinition(isOpencodeConfig({ path: file }) ? fromOpencodeServer(written) : written);
        grants.push(describeGrant(name, definition));
        literalSecrets.push(...literalCredentialsIn(definition));
        if (takenPrefixes.has(toolPrefixOf(name))) continue;
        // The name is taken even if a variable turns out to be missing. Falling back to a farther definition could
        // reach a different server altogether.
        takenPrefixes.add(toolPrefixOf(name));
        servers.push(serverConfigOf(name, definition, source, env));
      } catch (error) {
        if (objectOf(written).disabled === true) continue;
        const shownName = escapeInvisible(clip(name, 60));
        problems.push({ file, text: `The server "${shownName}" is skipped: ${messageOf(error)}` });
      }
    }
    if (isProject && grants.length > 0) requests.push({ file, content: trustContentOf(definitions), grants });
  }

  for (const source of files) {
    try {
      loadFile(source);
    } catch (error) {
      problems.push({ file: source.file, text: messageOf(error).replace(source.file, basename(source.file)) });
    }
  }
  const secrets = new Set([...servers.flatMap((server) => server.secrets), ...literalSecrets]);
  return { servers, requests, problems, secrets: [...secrets] };
}
