import { constants } from "node:os";
import { join } from "node:path";
import { randomHex, statOf } from "../base/files.ts";
import type { Settings } from "../config/schema.ts";
import type { Outcome } from "./runner.ts";
import { commandEnvironment, findShell } from "./shell.ts";
import { defineTool, failure, type ToolResult } from "./tool.ts";

export const MAX_COMMAND_BYTES = 16 * 1024;

const timeoutFor = (asked: number | undefined, settings: Settings): number =>
  Math.min(asked || settings.command_timeout_ms, settings.max_command_timeout_ms);

/** A command that ran to its end is a result, whatever its exit code. */
function resultOf(outcome: Outcome, output: string, timeoutMs: number, settings: Settings): ToolResult {
  const printed = output === "" || output.endsWith("\n") ? output : `${output}\n`;
  if (outcome.ended === "exit") {
    const signal = Object.entries(constants.signals).find(([, number]) => number === outcome.code - 128)?.[0];
    return {
      ok: true,
      text: `${printed}[exit code ${outcome.code}${signal ? `, ${signal}` : ""}]`,
      exitCode: outcome.code,
    };
  }
  const why = {
    timeout: `Timed out after ${timeoutMs} ms and was stopped. timeout_ms can go up to ${settings.max_command_timeout_ms}.`,
    overflow: "Stopped: its output passed 32 MiB.",
    interrupt: "Interrupted by the user. It may have done part of its work.",
    killed: "Killed by a signal.",
  }[outcome.ended];
  return { ok: false, text: `${printed}[${why}]`, exitCode: null };
}

export const runCommand = defineTool({
  name: "run_command",
  description:
    "Run a shell command (bash syntax) and get its output and exit code. There is no stdin or terminal, each call is a new shell, and what it leaves running is stopped. Long output is cut in the middle.",
  parameters: {
    command: { type: "string", min: 1 },
    cwd: { type: "path", fallback: "." },
    timeout_ms: { type: "integer", optional: true, description: "Raise it for runs of over a minute" },
  },
  mayChange: true,
  effect({ command, cwd, timeout_ms }, { settings }) {
    if (Buffer.byteLength(command) > MAX_COMMAND_BYTES)
      return failure("The command is over 16 KiB. Put it in a script.");
    if (command.includes("\0")) return failure("The command holds a NUL character.");
    return { subject: command, command: { text: command, cwd, timeoutMs: timeoutFor(timeout_ms, settings) } };
  },
  async run({ command, cwd, timeout_ms }, { workspace, settings, signal, redactor, seen }) {
    const shell = findShell();
    if (!shell) return failure("Neither zsh nor bash is installed, so no command can run.");
    if (!statOf(cwd.real)?.isDirectory()) return failure(`cwd must be an existing folder, and ${cwd.shown} is not.`);
    const [{ runProgram }, { createCollector }] = await Promise.all([import("./runner.ts"), import("./output.ts")]);

    const output = createCollector(join(workspace.scratch, `output-${randomHex(8)}.log`), redactor);
    const timeoutMs = timeoutFor(timeout_ms, settings);
    seen.noteCommand();
    const outcome = await runProgram({
      // Without the "--", a command that starts with a dash would be read as options.
      argv: [shell.path, ...shell.args, "--", command],
      cwd: cwd.real,
      env: commandEnvironment(workspace.scratch, settings.command_env),
      timeoutMs,
      signal,
      onOutput: output.push,
    });
    return resultOf(outcome, output.finish(), timeoutMs, settings);
  },
});
