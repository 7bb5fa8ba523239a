// Adds to a custom command's prompt the shell commands and files that its body names, if they are trusted.

import type { Prompt } from "../agent/events.ts";
import { messageOf } from "../base/errors.ts";
import type { CustomCommand } from "../extensions/commands.ts";
import { expandWithCommands, templateFiller } from "../extensions/template.ts";
import type { Rule } from "../policy/rule-syntax.ts";
import { actionsOf } from "./grants.ts";
import { findPath } from "./mentions/files.ts";
import { HostError } from "./replies.ts";
import type { CommandContext } from "./session-parts.ts";

const MAX_PARTS_OF_A_KIND = 20;

/** Returns the rules that a command's `allowed-tools` give to the shell commands in its body. */
async function allowRulesOf({ allowedTools }: CustomCommand, { limits, controls }: CommandContext): Promise<Rule[]> {
  // As with the config's allow rules, a run that nobody attends and that may only read stays so.
  if (!limits.attended && controls.get().mode === "ask") return [];
  const { parseToolList } = await import("../extensions/tool-names.ts");
  const { fromClaudeRules } = await import("../policy/foreign-rules.ts");
  const { rules } = fromClaudeRules({ allow: parseToolList(allowedTools).map(({ written }) => written) });
  return rules.filter(({ tool }) => tool === "run_command");
}

/** Says why the commands and files in a body must stay as text, if they must. */
async function whyOnlyText(
  command: CustomCommand,
  { project, usesTools }: CommandContext,
): Promise<string | undefined> {
  if (!usesTools) return "a chat with no tools has neither. Add --agent.";
  if ((await project.agentExtensions()).isCommandTrusted(command)) return undefined;
  const { plugin } = command.source;
  if (plugin) return `its plugin is not trusted. /plugin list ${plugin.name} shows what that would run.`;
  return `${command.path} is not trusted. Start flash again to review it, or add --trust-project.`;
}

/** Refuses a command that holds a file which the session's profile, or a rule added since it was loaded, keeps back. */
async function checkIncludedFiles({ name, includedFiles = [] }: CustomCommand, context: CommandContext): Promise<void> {
  if (includedFiles.length === 0) return;
  const { rulesAllowReading } = await import("../policy/paths.ts");
  const policy = (await import("./session-policy.ts")).sessionPolicy(context);
  const covered = includedFiles.find((real) => !rulesAllowReading(real, policy));
  if (covered) throw new HostError("denied", `/${name} includes ${covered}, which a permission rule covers.`);
}

/**
 * Adds the shell commands and files in a custom command's body to its prompt. They go through the gate once the turn
 * has begun. Throws a `UsageError` if an argument could become shell syntax.
 */
export async function withBodyActions(
  prompt: Prompt,
  command: CustomCommand,
  argument: string,
  context: CommandContext,
): Promise<Prompt> {
  const { project, limits } = context;
  const { name, source } = command;
  await checkIncludedFiles(command, context);
  const { commands, paths: written } = actionsOf(command, project.location);
  const paths = written
    .map(templateFiller(command, argument).text)
    .flatMap((path) => findPath(path, context.workspace)?.path ?? [])
    .filter((path) => path !== "/");
  if (commands.length + paths.length === 0) return prompt;

  context.requireUsable();
  const isTooLong = Math.max(commands.length, paths.length) > MAX_PARTS_OF_A_KIND;
  const obstacle = isTooLong ? `it may have ${MAX_PARTS_OF_A_KIND} of each.` : await whyOnlyText(command, context);
  if (obstacle) {
    context.warn(`/${name} runs no commands and attaches no files, since ${obstacle}`);
    return prompt;
  }
  const files = { paths, actor: limits.isOwner && !source.boundary ? "user" : "guest" } as const;
  if (commands.length === 0) return { ...prompt, body: { files } };
  const allow = await allowRulesOf(command, context);
  try {
    const script = { parts: expandWithCommands(command, argument), allow };
    return { text: `Carry out my command /${name}. Its text follows.`, body: { files, script } };
  } catch (error) {
    // As bad input, the line stays in the editor to be mended.
    throw new HostError("bad_input", messageOf(error));
  }
}
