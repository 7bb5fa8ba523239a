// Judges what a call would do. It changes nothing; the gate acts on its verdict.

import { resolvePath } from "../base/paths.ts";
import { cacheFolder, configFile, homeFolder } from "../config/paths.ts";
import type { Rule } from "../config/permissions.ts";
import type { Mode, Settings } from "../config/schema.ts";
import { commandEnvironment } from "../tools/shell.ts";
import type { Effect } from "../tools/tool.ts";
import type { Workspace } from "../tools/workspace.ts";
import { judgePath } from "./paths.ts";
import { linkedSettings } from "./protected.ts";
import { isForTool } from "./rules.ts";
import { type Policy, ruleObjection, type Verdict, verdictOf } from "./verdict.ts";

export function createPolicy(mode: Mode, workspace: Workspace, rules: readonly Rule[], settings: Settings): Policy {
  const real = (path: string) => resolvePath("/", path).real;
  const [home, config] = [real(homeFolder()), real(configFile())];
  const own = { home, config, all: [home, config, real(cacheFolder()), ...linkedSettings(workspace)] };
  const env = commandEnvironment(workspace.scratch, settings.command_env);
  return { mode, workspace, rules, own, env };
}

export async function judge(
  tool: string,
  { reads = [], writes = [], command }: Effect,
  policy: Policy,
): Promise<Verdict> {
  const wholeTool = policy.rules.filter((rule) => rule.action !== "allow" && !rule.pattern && isForTool(rule, tool));
  const objections = [
    ...wholeTool.map((rule) => ruleObjection(rule, tool)),
    ...reads.flatMap((place) => judgePath(tool, "read", place, policy)),
    ...writes.flatMap((place) => judgePath(tool, "write", place, policy)),
  ];
  if (!command) return verdictOf(objections);
  const { judgeCommand } = await import("./commands.ts");
  const start = judgePath("list_dir", "read", command.cwd, { ...policy, rules: [] });
  return verdictOf([...objections, ...start, ...judgeCommand(command.text, command.cwd.real, policy)]);
}
