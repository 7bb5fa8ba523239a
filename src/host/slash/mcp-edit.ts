// `/mcp add` and `/mcp remove`: they change the files that define servers, and bring the running servers into line.

import { join } from "node:path";
import { ignoreErrors, UsageError } from "../../base/errors.ts";
import { isObject, type JsonObject } from "../../base/json.ts";
import { didYouMean } from "../../base/suggest.ts";
import { clip } from "../../base/text.ts";
import { readSettingsFile, saveSettings } from "../../config/file.ts";
import { configFolder, type ProjectLocation, projectFolders } from "../../config/paths.ts";
import type { Reporter } from "../../extensions/diagnostics.ts";
import { readNewServer, readOptions, type Scope, splitWords } from "../../mcp/add-arguments.ts";
import { checkNewServer, trustContentOf } from "../../mcp/config.ts";
import { describeServerState } from "../../mcp/hub.ts";
import { toolPrefixOf } from "../../mcp/names.ts";
import { loadTrust, saveTrust, type TrustRequest } from "../../policy/trust.ts";
import { trustedServers } from "../extensions.ts";
import { HostError, type MessageView, message } from "../replies.ts";
import type { ProjectResources } from "../resources.ts";
import type { CommandContext } from "../session-parts.ts";

type ScopedFile = { file: string; scope: Scope };

/** Returns the file of a scope. `folder` is the project's, or one above it. */
function fileOf(scope: Scope, folder: string, { env }: ProjectLocation): ScopedFile {
  if (scope === "user") return { scope, file: join(configFolder(env), "mcp.json") };
  return { scope, file: join(folder, scope === "local" ? ".flashlite/mcp.json" : ".mcp.json") };
}

/** Lists the files that can be changed, nearest first. */
const serverFiles = (location: ProjectLocation): ScopedFile[] => [
  ...projectFolders(location.root).flatMap((folder) => [
    fileOf("local", folder, location),
    fileOf("project", folder, location),
  ]),
  fileOf("user", location.root, location),
];

function definitionsIn(file: string): JsonObject {
  const definitions = readSettingsFile(file)?.mcpServers ?? {};
  if (isObject(definitions)) return definitions;
  throw new UsageError(`In ${file}, "mcpServers" must be an object. The file was not changed.`);
}

/** Lists a file's servers. A broken file has none, and must not keep another from being changed. */
const namesIn = (file: string): string[] => Object.keys(ignoreErrors(() => definitionsIn(file)) ?? {});

const isTrustedAlready = (request: TrustRequest, { overrides, location }: ProjectResources): boolean =>
  overrides.trustProject === true || loadTrust(request, location.env) === true;

/**
 * Sets or removes one definition. The user wrote that change, so a project's file that had their trust keeps it, unless
 * something else in it has changed too.
 */
async function saveDefinition(
  { file, scope }: ScopedFile,
  name: string,
  definition: JsonObject | undefined,
  project: ProjectResources,
): Promise<void> {
  const { env } = project.location;
  const before = definitionsIn(file);
  const request = { file, content: trustContentOf(before), grants: [] };
  const isEmpty = Object.keys(before).length === 0;
  const needsTrust = scope !== "user";
  if (definition && needsTrust && !isEmpty && !isTrustedAlready(request, project))
    throw new UsageError(`${file} has servers that you have not trusted. Use another --scope, or --trust-project.`);
  await saveSettings(file, [{ path: ["mcpServers", name], value: definition }]);
  if (needsTrust && (isEmpty || loadTrust(request, env)))
    await saveTrust({ ...request, content: trustContentOf({ ...before, [name]: definition }) }, true, env);
}

/** Reads the servers' files again, asking for no trust, and starts and stops servers to match. */
export async function reloadServers(project: ProjectResources, changedFile?: string): Promise<void> {
  const { location, redactor } = project;
  const report: Reporter = ({ kind, path, status, reason }) => {
    if (kind === "mcp" && path === changedFile && status === "warning") project.warn(`${path}: ${reason}.`);
  };
  const isTrusted = async (request: TrustRequest) => isTrustedAlready(request, project);
  const plugins = (await project.agentExtensions()).plugins();
  const { servers, secrets } = await trustedServers({ location, report, isTrusted }, plugins);
  for (const secret of secrets) redactor.add(secret);
  await (await project.openMcp()).hub.configure(servers);
}

/** Describes the running server of this name, once it has connected or failed. */
export async function describeRunning(name: string, context: CommandContext): Promise<string | undefined> {
  const { hub } = await context.project.openMcp();
  context.detach();
  await hub.settled(context.signal, name);
  const server = hub.states().find((each) => each.name === name);
  return server && `${name}: ${describeServerState(server)}`;
}

/** Saves the server that the arguments describe. `isKeyExposed` says that a key is now written in a project's file. */
async function saveNewServer(
  argument: string,
  project: ProjectResources,
): Promise<{ name: string; file: string; isKeyExposed: boolean }> {
  const { location, redactor } = project;
  const { name, scope, definition } = readNewServer(splitWords(argument));
  const credentials = checkNewServer(name, definition);
  for (const secret of credentials) redactor.add(secret);
  const place = fileOf(scope, location.root, location);
  // A definition in a nearer file would hide the new one.
  for (const { file } of serverFiles(location)) {
    const isTaken = namesIn(file).some((other) => toolPrefixOf(other) === toolPrefixOf(name));
    if (isTaken) throw new UsageError(`${file} has a server of that name. First run /mcp remove ${name}`);
    if (file === place.file) break;
  }
  await saveDefinition(place, name, definition, project);
  return { name, file: place.file, isKeyExposed: scope !== "user" && credentials.length > 0 };
}

/** `/mcp add` saves a server's definition, and in the REPL starts it. */
export async function addServer(argument: string, context: CommandContext): Promise<MessageView> {
  const { project, limits } = context;
  // As bad input, a line that fails stays in the editor to be mended.
  const { name, file, isKeyExposed } = await saveNewServer(argument, project).catch((error) => {
    throw error instanceof UsageError ? new HostError("bad_input", error.message) : error;
  });
  if (isKeyExposed)
    project.warn(`${file} now holds a key. Do not commit it, or write \${VARIABLE} in the key's place.`);
  if (limits.isOneShot) return message(`Added ${name} to ${file}. flash --check tries it.`);
  await reloadServers(project, file);
  const state = (await describeRunning(name, context)) ?? `${name} is not started`;
  const used = (await project.openMcp()).hub.states().find((server) => server.name === name)?.file ?? file;
  if (used !== file) return message(`Saved in ${file}, but the ${name} in ${used} comes first.`, { level: "warning" });
  return message(`${state}. Saved in ${file}.`);
}

/** `/mcp remove [--scope SCOPE] NAME` deletes the nearest definition of a server, and in the REPL stops it. */
export async function removeServer(argument: string, context: CommandContext): Promise<MessageView> {
  const { project, limits } = context;
  const { options, operands } = readOptions(splitWords(argument));
  const name = operands.join(" ");
  if (!name) throw new UsageError("Write /mcp remove NAME.");
  const files = serverFiles(project.location).filter(({ scope }) => scope === (options.scope ?? scope));
  const place = files.find(({ file }) => namesIn(file).includes(name));
  if (!place) {
    // This throws for a broken file, which may be the one that has it.
    const names = files.flatMap(({ file }) => Object.keys(definitionsIn(file)));
    throw new UsageError(
      `No file that flash edits has a server called "${clip(name, 100)}".${didYouMean(name, names)}`,
    );
  }
  await saveDefinition(place, name, undefined, project);
  const removed = `Removed ${name} from ${place.file}.`;
  if (limits.isOneShot) return message(removed);
  await reloadServers(project, place.file);
  const successor = await describeRunning(name, context);
  return message(successor ? `${removed} Another file's definition is now used. ${successor}` : removed);
}
