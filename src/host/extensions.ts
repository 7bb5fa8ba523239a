// Loads what extends a project: commands, skills, profiles, hooks and MCP servers. Those from the project's own files
// or from plugins can run, or choose a model, only once they are trusted.

import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { ignoreErrors, messageOf } from "../base/errors.ts";
import { once } from "../base/once.ts";
import { isInside } from "../base/paths.ts";
import { configFolder, type ProjectLocation, projectFolders } from "../config/paths.ts";
import type { CustomCommand } from "../extensions/commands.ts";
import type { Diagnostic, Reporter } from "../extensions/diagnostics.ts";
import type { Hook } from "../extensions/hooks.ts";
import { sourcesOf } from "../extensions/layouts.ts";
import type { MayInclude } from "../extensions/opencode.ts";
import {
  enabledPlugins,
  installedPlugins,
  type Plugin,
  pluginsFile,
  pluginsFolder,
} from "../extensions/plugins/installed.ts";
import { needsOfProfile, type Profile } from "../extensions/profile.ts";
import type { Skill } from "../extensions/skills.ts";
import type { ServerConfig } from "../mcp/types.ts";
import type { TrustRequest } from "../policy/trust.ts";
import type { PluginReview } from "./plugins.ts";
import type { TrustCheck } from "./project-config.ts";
import type { RulesSource } from "./project-rules.ts";

/** The commands, skills and profiles as they were on disk at one time. What they ask for may not be trusted yet. */
export type PromptExtensions = {
  commands: CustomCommand[];
  skills: Skill[];
  /** The folders of the enabled plugins, whose prompts name files in them. */
  pluginFolders: string[];
  /** The profiles are loaded when they are first asked for. */
  profiles(): Promise<readonly Profile[]>;
};

/** The extensions that only an agent with tools uses, as far as they are trusted. */
export type AgentExtensions = {
  /** Returns the current profiles. One that a project has added or changed since start-up has only what was trusted then. */
  profiles(): Promise<readonly Profile[]>;
  /** Returns the profile that another agent's set-up has the main agent start under, if there is one. */
  defaultProfile(): Promise<Profile | undefined>;
  /** Whether the shell commands and files in a command's body were trusted at start-up, as they are now. */
  isCommandTrusted(command: CustomCommand): boolean;
  /** Every agent shares this one list, which follows `reloadPlugins`. */
  hooks: readonly Hook[];
  /** Returns the plugins that are enabled, and trusted as far as they need to be. */
  plugins(): PluginReview[];
  /** Reads the plugins again. The caller must then reload the servers. */
  reloadPlugins(isTrusted: TrustCheck): Promise<void>;
  servers: ServerConfig[];
  /** The credentials in the trusted files that define servers, used or not. */
  secrets: string[];
};

type PromptSource = RulesSource & { location: ProjectLocation };

type TrustSource = { location: ProjectLocation; isTrusted: TrustCheck; report: Reporter };

type ExtensionSource = TrustSource & {
  /** A worktree has only what is committed, so its hooks come from the folder that it was started from. */
  hooksRoot?: string;
  /** Returns the current commands, skills and profiles. */
  promptExtensions(): Promise<PromptExtensions>;
};

const NOT_TRUSTED =
  "it is not trusted, so it is ignored. --trust-project accepts it, and trust.json has your earlier answer";
const PROFILES_NOT_TRUSTED =
  "its choice of models and its allow rules are not trusted, and are ignored. --trust-project accepts them";
const COMMANDS_NOT_TRUSTED =
  "it is not trusted, so its commands run no !`command` and attach no @file. --trust-project accepts it";

const isInPlugins = (path = "", { location }: TrustSource): boolean => isInside(pluginsFolder(location.env), path);

const isInOneOf = (plugins: PluginReview[], path = ""): boolean =>
  plugins.some(({ plugin }) => isInside(plugin.root, path));

const hasProfiles = (location: ProjectLocation): boolean => sourcesOf(location, "agents", "config").length > 0;

/** Asks for trust, reports each refusal, and returns the files that were refused. */
async function refusedFiles(
  { isTrusted, report }: TrustSource,
  kind: Diagnostic["kind"],
  requests: TrustRequest[],
  reason = NOT_TRUSTED,
): Promise<string[]> {
  const files: string[] = [];
  for (const request of requests) if (!(await isTrusted(request))) files.push(request.file);
  for (const path of files) report({ kind, path, status: "warning", reason });
  return files;
}

/**
 * Asks for the trust that some definitions need, once for each folder or file that holds them. Returns a test of whether
 * all that a definition asks for was granted then, which is how one that is read again later is judged.
 */
async function askForGrants<T>(
  definitions: readonly T[],
  needsOf: (definition: T) => Omit<TrustRequest, "content">,
  refuse: (requests: TrustRequest[]) => Promise<string[]>,
): Promise<(definition: T) => boolean> {
  const needs = definitions.map(needsOf).filter(({ grants }) => grants.length > 0);
  const requests = [...Map.groupBy(needs, ({ file }) => file)].map(([file, group]) => {
    const grants = group.flatMap((each) => each.grants);
    return { file, part: group[0]?.part, grants, content: grants.join("\n") };
  });
  const refused = await refuse(requests);
  const granted = requests.filter(({ file }) => !refused.includes(file));
  return (definition) => {
    const { file, grants } = needsOf(definition);
    return grants.every((grant) => granted.some((request) => request.file === file && request.grants.includes(grant)));
  };
}

const withoutGrants = (profile: Profile): Profile => ({
  ...profile,
  model: undefined,
  rules: profile.rules?.filter(({ action }) => action !== "allow"),
});

async function trustedProfiles(
  source: ExtensionSource,
  plugins: () => PluginReview[],
): Promise<AgentExtensions["profiles"]> {
  const current = async () => (await source.promptExtensions()).profiles();
  const atStart = hasProfiles(source.location) ? await current() : [];
  const isGranted = await askForGrants(
    atStart.filter(({ path }) => !isInPlugins(path, source)),
    needsOfProfile,
    (requests) => refusedFiles(source, "profile", requests, PROFILES_NOT_TRUSTED),
  );
  const isTrusted = (profile: Profile) => isInOneOf(plugins(), profile.path) || isGranted(profile);
  return async () => (await current()).map((profile) => (isTrusted(profile) ? profile : withoutGrants(profile)));
}

async function trustedCommands(source: ExtensionSource): Promise<AgentExtensions["isCommandTrusted"]> {
  const { commands } = await source.promptExtensions();
  const ofProject = commands.filter(({ source }) => source.boundary && !source.plugin);
  if (ofProject.length === 0) return (command) => !command.source.boundary;
  const { grantsOfCommand } = await import("./grants.ts");
  const needsOf = (command: CustomCommand) => ({
    file: command.source.path,
    part: "commands",
    grants: command.source.boundary ? grantsOfCommand(command, source.location) : [],
  });
  // Most runs use none of these commands, so the warning waits until one is used.
  const report: Reporter = (diagnostic) => source.report({ ...diagnostic, status: "skipped" });
  return askForGrants(ofProject, needsOf, (requests) =>
    refusedFiles({ ...source, report }, "command", requests, COMMANDS_NOT_TRUSTED),
  );
}

async function trustedHooks(source: ExtensionSource): Promise<Hook[]> {
  const { location, hooksRoot = location.root, report } = source;
  const project = { ...location, root: hooksRoot };
  if (sourcesOf(project, "hooks").length === 0) return [];
  const { findHooks } = await import("../extensions/hooks.ts");
  const diagnostics: Diagnostic[] = [];
  const { hooks, requests } = findHooks(project, (diagnostic) => diagnostics.push(diagnostic));
  const refused = await refusedFiles(source, "hook", requests);
  for (const diagnostic of diagnostics) if (!refused.includes(dirname(diagnostic.path))) report(diagnostic);
  return hooks.filter(({ trustFile = "" }) => !refused.includes(trustFile));
}

/** Loads the settings of the MCP servers that are trusted. It starts nothing. */
export async function trustedServers(
  source: TrustSource,
  plugins: PluginReview[],
): Promise<Pick<AgentExtensions, "servers" | "secrets">> {
  const { location, report } = source;
  const inProject = projectFolders(location.root).flatMap((folder) => [
    join(folder, ".flashlite/mcp.json"),
    join(folder, ".mcp.json"),
  ]);
  const inOpencode: { file: string; isProject: boolean }[] = [];
  for (const config of sourcesOf(location, "config")) {
    const { readOpencodeConfig } = await import("../extensions/opencode.ts");
    if (readOpencodeConfig(config).mcp)
      inOpencode.push({ file: config.path, isProject: config.boundary !== undefined });
  }
  const files = [
    ...inProject.map((file) => ({ file, isProject: true })),
    ...inOpencode.filter(({ isProject }) => isProject),
    { file: join(configFolder(location.env), "mcp.json"), isProject: false },
    ...inOpencode.filter(({ isProject }) => !isProject),
    ...plugins.map(({ servers }) => servers).filter(({ definitions = {} }) => Object.keys(definitions).length > 0),
  ].filter(({ file }) => existsSync(file));
  if (files.length === 0) return { servers: [], secrets: [] };

  const { loadServers } = await import("../mcp/config.ts");
  const refused = await refusedFiles(source, "mcp", loadServers(files, location.env).requests);
  const trusted = files.filter(({ file }) => !refused.includes(file));
  const { servers, problems, secrets } = loadServers(trusted, location.env);
  for (const { file, text } of problems)
    report({ kind: "mcp", path: file, status: "warning", reason: text.replace(/\.$/, "") });
  for (const path of new Set(servers.map(({ file }) => file))) report({ kind: "mcp", path, status: "loaded" });
  return { servers, secrets };
}

async function loadPlugins(source: ExtensionSource): Promise<PluginReview[]> {
  const { location, report } = source;
  let plugins: Plugin[] = [];
  try {
    plugins = installedPlugins(location.env);
  } catch (error) {
    const path = pluginsFile(location.env);
    const reason = messageOf(error).replace(path, "it").replace(/\.$/, "");
    report({ kind: "plugin", path, status: "warning", reason: `no plugin is loaded, since ${reason}` });
  }
  if (plugins.length === 0) return [];
  const { commands, profiles } = await source.promptExtensions();
  return (await import("./plugins.ts")).trustedPlugins(plugins, { commands, profiles: await profiles() }, source);
}

/** Returns the test of which files an opencode.json may include. Most include none, and then no rules are loaded. */
async function inclusionTest(project: PromptSource): Promise<MayInclude | undefined> {
  for (const source of sourcesOf(project.location, "config")) {
    const { includesFiles } = await import("../extensions/opencode.ts");
    if (includesFiles(source)) return (await import("./project-rules.ts")).readingTest(project);
  }
  return undefined;
}

/** Loads the commands, skills and profiles of a project, of the user and of their plugins. */
export async function loadPromptExtensions(project: PromptSource, report: Reporter): Promise<PromptExtensions> {
  const { location, config } = project;
  const { skill_dirs: skillDirs, default_profile: defaultProfile } = config.settings();
  const hasFiles = Boolean(skillDirs?.length) || sourcesOf(location, "commands", "skills", "config").length > 0;
  const options = {
    aliases: Object.keys(ignoreErrors(config.user)?.aliases ?? {}),
    skillDirs,
    defaultProfile,
    mayInclude: hasFiles ? await inclusionTest(project) : undefined,
  };
  return {
    commands: hasFiles ? (await import("../extensions/commands.ts")).loadCommands(location, report, options) : [],
    skills: hasFiles ? (await import("../extensions/skills.ts")).loadSkills(location, report, options) : [],
    pluginFolders: enabledPlugins(location.env).map(({ root }) => root),
    profiles: once(async () =>
      hasProfiles(location)
        ? (await import("../extensions/profiles.ts")).loadProfiles(location, report, options)
        : (await import("../extensions/built-in-profiles.ts")).BUILT_IN_PROFILES,
    ),
  };
}

/** Loads profiles, hooks and the settings of MCP servers, and asks for the trust that they need. It starts nothing. */
export async function loadAgentExtensions(source: ExtensionSource): Promise<AgentExtensions> {
  let plugins = await loadPlugins(source);
  const profiles = await trustedProfiles(source, () => plugins);
  const isCommandTrusted = await trustedCommands(source);
  const ownHooks = await trustedHooks(source);
  const allHooks = () => [...ownHooks, ...plugins.flatMap((plugin) => plugin.hooks)];
  const hooks = allHooks();
  return {
    profiles,
    // Most launches have no profile files, and so need not load the built-in profiles yet.
    defaultProfile: async () =>
      hasProfiles(source.location)
        ? (await profiles()).find((each) => each.isDefault && each.use !== "child")
        : undefined,
    isCommandTrusted: (command) => isInOneOf(plugins, command.path) || isCommandTrusted(command),
    hooks,
    plugins: () => plugins,
    async reloadPlugins(isTrusted) {
      // /plugin says what became of each, so nothing is reported here.
      plugins = await loadPlugins({ ...source, isTrusted, report() {} });
      hooks.splice(0, hooks.length, ...allHooks());
    },
    ...(await trustedServers(source, plugins)),
  };
}
