// The run_command tool.

import { DEFAULTS, type Settings } from "../../config/schema.ts";
import type { ArgumentsOf } from "../parameters.ts";
import {
  defineTool,
  type Effect,
  type Failure,
  failure,
  type Tool,
  type ToolContext,
  type ToolEnvironment,
  type ToolResult,
} from "../tool.ts";

const MAX_COMMAND_BYTES = 16 * 1024;

const timeoutFor = ({ timeout_ms: asked, background }: Args, settings: Settings): number | undefined =>
  background && !asked ? undefined : Math.min(asked || settings.command_timeout_ms, settings.max_command_timeout_ms);

/** Returns why a command cannot be given to a shell, or undefined if there is no such reason. */
export function commandProblem(command: string): string | undefined {
  if (Buffer.byteLength(command) > MAX_COMMAND_BYTES) return "The command is over 16 KiB. Put it in a script.";
  return command.includes("\0") ? "The command holds a NUL character." : undefined;
}

const PARAMETERS = {
  command: { type: "string", min: 1 },
  cwd: { type: "path", fallback: "." },
  timeout_ms: { type: "integer", optional: true },
  background: { type: "boolean", fallback: false, description: "For a server or long build: starts a job" },
} as const;

type Args = ArgumentsOf<typeof PARAMETERS> & { outside_sandbox?: boolean };

const definition = {
  name: "run_command",
  description:
    "Run a command in a new shell, with no stdin or terminal. What it leaves running is stopped. Long output is cut in the middle.",
  access: "command",
  readOnlyRoles: ["planner"],
  otherNames: ["Bash", "Shell"],
  display: { subjectArgument: "command" },
  effect(args: Args, { settings }: ToolEnvironment): Effect | Failure {
    const { command: text, cwd, outside_sandbox: outsideSandbox, background: inBackground } = args;
    const problem = commandProblem(text);
    if (problem) return failure(problem);
    return {
      subject: text,
      command: { text, cwd, timeoutMs: timeoutFor(args, settings), outsideSandbox, inBackground },
    };
  },
  async run(args: Args, context: ToolContext): Promise<ToolResult> {
    const { runShellCommand } = await import("../shell-command.ts");
    return runShellCommand({ ...args, timeoutMs: timeoutFor(args, context.settings) }, context);
  },
} as const;

/** The settings that decide how the tool is offered. */
export type RunCommandSettings = Partial<Pick<Settings, "sandbox" | "command_timeout_ms" | "max_command_timeout_ms">>;

/** Creates the tool that runs a shell command. With the sandbox on, it has an argument to ask to run outside it. */
export function createRunCommand(settings: RunCommandSettings): Tool {
  const { command_timeout_ms: usual, max_command_timeout_ms: most } = { ...DEFAULTS, ...settings };
  const timeout = { ...PARAMETERS.timeout_ms, description: `Default ${Math.min(usual, most)}, at most ${most}` };
  const parameters = { ...PARAMETERS, timeout_ms: timeout };
  if (!settings.sandbox) return defineTool({ ...definition, parameters });
  const description = "Only if the sandbox blocked it. Asks the user";
  return defineTool({
    ...definition,
    parameters: { ...parameters, outside_sandbox: { type: "boolean", optional: true, description } },
  });
}
