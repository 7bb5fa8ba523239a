// The part of `flash --check` that lists every file that extends flash, loaded or not, and tries every MCP server.

import { messageOf } from "../base/errors.ts";
import { plural } from "../base/text.ts";
import { readCouncil } from "../config/council.ts";
import { joinRemarks } from "../extensions/definitions.ts";
import type { Diagnostic, Reporter } from "../extensions/diagnostics.ts";
import { readForeignSettings } from "../extensions/foreign-settings.ts";
import { loadInstructions } from "../extensions/instructions.ts";
import { sourcesOf } from "../extensions/layouts.ts";
import { loadMemory } from "../extensions/memory.ts";
import { reportUnreadFiles } from "../extensions/unread-files.ts";
import type { ServerConfig, ServerState } from "../mcp/types.ts";
import { rulesAllowReading } from "../policy/paths.ts";
import { createPolicy } from "../policy/policy.ts";
import type { Rule } from "../policy/rule-syntax.ts";
import type { Workspace } from "../system/workspace.ts";
import { type CheckResult, failed, passed, warning } from "./check-result.ts";
import { loadAgentExtensions, loadPromptExtensions } from "./extensions.ts";
import { unmatchedRuleWarnings } from "./mcp-rules.ts";
import type { ProjectResources } from "./resources.ts";

async function* checkServers(
  configs: ServerConfig[],
  project: ProjectResources,
  workspace: Workspace,
  rules: Rule[],
): AsyncGenerator<CheckResult> {
  const { describeServerState } = await import("../mcp/hub.ts");
  const { openServers } = await import("../mcp/servers.ts");
  const { redactor, config } = project;
  const { hub } = openServers(configs, {
    workspace,
    redactor,
    settings: config.settings(),
    network: await project.network(),
  });
  await hub.settled(new AbortController().signal);
  const states = hub.states();
  const ruleWarnings = unmatchedRuleWarnings(rules, hub);
  await hub.close();
  const resultFor: Partial<Record<ServerState["state"], typeof passed>> = { connected: passed, failed };
  for (const server of states)
    yield (resultFor[server.state] ?? warning)("mcp", `${server.name}: ${describeServerState(server)}`);
  for (const text of ruleWarnings) yield warning("rules", text);
}

/** Says of each settings file of another agent's how many of its rules are in force, and what in it is not. */
async function reportForeignSettings({ location, config }: ProjectResources, report: Reporter): Promise<void> {
  for (const source of sourcesOf(location, "settings", "config")) {
    const { rules, trustRequest, warning, note } = readForeignSettings(source);
    const isUntrusted = trustRequest && !(await config.isTrusted(trustRequest));
    const inForce = rules.filter(({ action }) => !isUntrusted || action !== "allow");
    const count = new Set(inForce.map(({ action, text }) => action + text)).size;
    const problems = joinRemarks(isUntrusted && "it is not trusted, so its allow rules are ignored", warning, note);
    const reason = joinRemarks(count > 0 && `${plural(count, "rule")} in force`, problems);
    report({ kind: "settings", path: source.path, status: problems ? "warning" : "loaded", reason });
  }
}

/** Reads the `council` setting, whose mistakes a session finds only once the council is asked. */
function* checkCouncil({ config, redactor }: ProjectResources): Generator<CheckResult> {
  const { council } = config.settings();
  if (!council) return;
  try {
    const { name, members } = readCouncil(council, undefined, redactor.text);
    yield passed("council", `${name}, with ${plural(members.length, "member")}`);
  } catch (error) {
    yield warning("council", messageOf(error));
  }
}

/** Loads the project's extensions as a session would, and gives a result for each file and each MCP server. */
export async function* checkExtensions(
  project: ProjectResources,
  workspace: Workspace,
  rules: Rule[],
): AsyncGenerator<CheckResult> {
  const { location, config, overrides, redactor } = project;
  const policy = createPolicy("ask", workspace, rules, config.settings());
  const diagnostics: Diagnostic[] = [];
  const report: Reporter = (diagnostic) => diagnostics.push(diagnostic);
  await loadInstructions(location, report, async (real) => rulesAllowReading(real, policy));
  loadMemory(location, report);
  const loaded = await loadPromptExtensions(project, report);
  const { servers, secrets } = await loadAgentExtensions({
    location,
    report,
    isTrusted: config.isTrusted,
    hooksRoot: overrides.launchedIn,
    promptExtensions: async () => loaded,
  });
  for (const secret of secrets) redactor.add(secret);
  await reportForeignSettings(project, report);
  await reportUnreadFiles(location, report);

  for (const { kind, path, status, reason } of diagnostics)
    yield { status: status === "loaded" ? "ok" : status, topic: kind, text: reason ? `${path}: ${reason}` : path };
  yield* checkCouncil(project);
  if (servers.length > 0) yield* checkServers(servers, project, workspace, rules);
}
