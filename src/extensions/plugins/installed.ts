// Reads plugins.json, the list of the plugins that are installed. Each has a copy of its files in flash's home.

import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../../base/environment.ts";
import { ignoreErrors, UsageError } from "../../base/errors.ts";
import { isObject, type JsonObject, numberOf } from "../../base/json.ts";
import { realPathOf } from "../../base/paths.ts";
import {
  boolean,
  type Infer,
  list,
  object,
  optional,
  record,
  type Schema,
  string,
  validate,
} from "../../base/schema.ts";
import { readSettingsFile } from "../../config/file.ts";
import { configFolder } from "../../config/paths.ts";

/** The version of the form of plugins.json. */
export const PLUGINS_VERSION = 1;

/** Whether a text can be a plugin's name, which is also that of its folder. */
export const isPluginName = (name: string): boolean => /^[a-z\d][\w.-]{0,63}$/i.test(name);

const paths = list(string());

/** The path of a JSON file in the plugin, or what such a file would hold. */
const pathOrObject: Schema<string | JsonObject> = {
  expects: "a path or an object",
  read: (value) => (typeof value === "string" || isObject(value) ? value : undefined),
};

const pluginRecord = object({
  /** The absolute path or the git URL that it was added from. */
  source: string(),
  /** Its copy is `plugins/NAME/COPY/NAME`. The name comes again, since some plugins import themselves by it. */
  copy: string(),
  enabled: boolean,
  version: optional(string()),
  /** A hash of its files and parts, and one of the files' sizes and times, as they were when it was installed. */
  digest: string(),
  stamp: string(),
  parts: object({
    commands: paths,
    skills: paths,
    agents: paths,
    hooks: list(pathOrObject),
    mcpServers: list(pathOrObject),
  }),
  /** The default of each of its options, or "", by the name of the variable that sets it. */
  options: record(string()),
  /** What it has that flash does not use, and why. */
  notes: list(string()),
});

/** What plugins.json holds of one plugin. The paths of its parts start from its root. */
export type PluginRecord = Infer<typeof pluginRecord>;

/** An installed plugin. `root` is the folder of its copy, and `home` holds that and its data. */
export type Plugin = PluginRecord & { name: string; home: string; root: string };

/** Returns the path of plugins.json. */
export const pluginsFile = (env: Environment): string => join(configFolder(env), "plugins.json");

/** Returns the real path of the folder that has a subfolder for each plugin. */
export const pluginsFolder = (env: Environment): string => realPathOf(join(configFolder(env), "plugins"));

/** Returns the folder in which a plugin may keep things from one version to the next. */
export const dataFolderOf = ({ home }: Pick<Plugin, "home">): string => join(home, "data");

/** Returns the variables by which a plugin's files name its folders. */
export const variablesOf = (plugin?: Plugin): Record<string, string> =>
  plugin ? { CLAUDE_PLUGIN_ROOT: plugin.root, CLAUDE_PLUGIN_DATA: dataFolderOf(plugin) } : {};

/** Fills in each `${NAME}` that is among `variables`, and leaves the others. */
export const fillVariables = (text: string, variables: Record<string, string>): string =>
  text.replace(/\$\{(\w+)\}/g, (whole, name) => (Object.hasOwn(variables, name) ? String(variables[name]) : whole));

/** Lists the installed plugins, enabled or not. Throws a `UsageError` if plugins.json cannot be used. */
export function installedPlugins(env: Environment): Plugin[] {
  const file = pluginsFile(env);
  // A launch asks several times, and the error of a missing file is slow to make.
  const stored = existsSync(file) && readSettingsFile(file);
  if (!stored) return [];
  if ((numberOf(stored.version) ?? 0) > PLUGINS_VERSION)
    throw new UsageError(`${file} is from a newer flash. Update flash.`);
  const damaged = (problem: string) => new UsageError(`${file} is damaged: ${problem} Mend it, or move it aside.`);
  const checked = validate(object({ plugins: optional(record(pluginRecord)) }), stored);
  if (!checked.ok) throw damaged(checked.problem);
  return Object.entries(checked.value.plugins ?? {}).map(([name, plugin]) => {
    if (!isPluginName(name) || !isPluginName(plugin.copy)) throw damaged("a name in it is not a plain word.");
    const home = join(pluginsFolder(env), name);
    return { ...plugin, name, home, root: join(home, plugin.copy, name) };
  });
}

/** Lists the plugins that are enabled. With a bad plugins.json there are none, and what loads their hooks warns of it. */
export const enabledPlugins = (env: Environment): Plugin[] =>
  ignoreErrors(() => installedPlugins(env))?.filter(({ enabled }) => enabled) ?? [];
