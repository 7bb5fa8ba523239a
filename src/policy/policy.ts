// Builds a session's policy: what judge.ts needs to know of it.

import { realPathOf } from "../base/paths.ts";
import { cacheFolder, configFile, configFolder } from "../config/paths.ts";
import type { Mode, Settings } from "../config/schema.ts";
import { commandEnvironment } from "../system/command-environment.ts";
import type { Workspace } from "../system/workspace.ts";
import { linkedSettings } from "./protected.ts";
import type { Rule } from "./rule-syntax.ts";
import type { Policy } from "./verdict.ts";

/** Builds the policy for a session. It finds flash's own folders, and the environment that commands will get. */
export function createPolicy(mode: Mode, workspace: Workspace, rules: readonly Rule[], settings: Settings): Policy {
  const home = realPathOf(configFolder(workspace.env));
  const config = realPathOf(configFile(workspace.env));
  const cache = realPathOf(cacheFolder(workspace.env));
  const own = { home, config, all: [home, config, cache, ...linkedSettings(workspace)] };
  const env = commandEnvironment(workspace, settings.command_env, settings.inherit_env);
  const allowsReadOnlyCommands = settings.allow_read_only_commands;
  return { mode, workspace, rules, ownPaths: own, env, allowsReadOnlyCommands, readableFolders: new Set() };
}
