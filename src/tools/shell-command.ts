// Runs a shell command for the run_command tool, in the foreground or as a job, and words its result.

import { readFileSync, rmSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { ignoreErrors } from "../base/errors.ts";
import { lstatIfExists } from "../base/files.ts";
import { randomHex } from "../base/ids.ts";
import { oneLine } from "../base/text.ts";
import type { Settings } from "../config/schema.ts";
import { commandEnvironment } from "../system/command-environment.ts";
import type { ProgramEnding, RunOptions } from "../system/runner.ts";
import { blockedFolder } from "../system/sandbox/vacancy.ts";
import { findShell, type Shell, shellArgv } from "../system/shell.ts";
import type { ResolvedPath } from "../system/workspace.ts";
import { maskedNote } from "./masked-exits.ts";
import { createOutputCollector, createOutputRelay, type OutputCollector } from "./output.ts";
import { failure, isFailure, type Job, type MaskedExit, type ToolContext, type ToolResult } from "./tool.ts";

/** That is room for the statuses of millions of runs in a loop. */
const MAX_NOTES_BYTES = 32 * 1024 * 1024;

/** Turns how a command ended into a result. One that ran to its end is a success, whatever its exit code. */
function resultOf(
  outcome: ProgramEnding,
  printed: string,
  timeoutMs: number | undefined,
  settings: Settings,
): ToolResult {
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
    interrupt: "Interrupted. It may have done part of its work.",
    killed: "Killed by a signal.",
  }[outcome.ended];
  return { ok: false, text: `${printed}[${why}]`, exitCode: null };
}

const LOOKS_BLOCKED =
  /read-only file system|operation not permitted|permission denied|resource busy|network is unreachable|could not resolve|name resolution|connection refused|(couldn't|could not|cannot|failed to) connect|fetch failed|\bE(ROFS|ACCES|PERM|BUSY|NETUNREACH|AI_AGAIN|NOTFOUND|CONNREFUSED)\b/i;

/**
 * Returns a note for the model if the sandbox did, or may have, made the command fail. `restored` lists the protected
 * files that it put back.
 */
function sandboxNote(
  output: string,
  exitCode: number | null | undefined,
  restored: string[],
  { workspace: { env }, sandbox }: ToolContext,
): string {
  const rerun = "To run it outside the sandbox, set outside_sandbox, which asks the user.";
  if (restored.length > 0) {
    const kept = `What was written is kept as NAME.blocked-…, in ${blockedFolder(env)} or in its own folder.`;
    return `\n[The sandbox blocked a change to ${restored.join(", ")}, and put it back. ${kept} ${rerun}]`;
  }
  if (sandbox?.blockedBy && (exitCode !== 0 || LOOKS_BLOCKED.test(output))) {
    return `\n[The sandbox gave this no network, because of \`${sandbox.blockedBy}\`. Run that part in a call of its own.]`;
  }
  const limits = `It allows ${sandbox?.hasNetwork ? "" : "no network, and "}writes only in the project and $TMPDIR.`;
  if (LOOKS_BLOCKED.test(output)) return `\n[The sandbox may have blocked this. ${limits} ${rerun}]`;
  return exitCode === 0 ? "" : "\n[It ran in the sandbox.]";
}

type CommandRun = Pick<RunOptions, "timeoutMs" | "signal" | "runningGroups" | "becomesJob"> & {
  command: string;
  output: OutputCollector;
  isJob?: true;
};

// A job that puts its own server in the background would otherwise end at once, and take the server with it.
const AWAIT_ALL = '\nflash_status=$?; wait; exit "$flash_status"';

/** Returns the lines that tell the model what a command's output and exit code do not. */
function remarksOn(leftRunning: readonly string[], masked: readonly MaskedExit[]): string[] {
  const stopped = `[Stopped what it left running: ${oneLine(leftRunning.join(", "), 100)}. To keep a server up, run it with background: true and no &.]`;
  return [...(leftRunning.length > 0 ? [stopped] : []), ...(masked.length > 0 ? [maskedNote(masked)] : [])];
}

/** Returns the text of a file that a command may have written, and removes it. */
function takeNotes(file: string): string {
  const stats = ignoreErrors(() => lstatIfExists(file));
  const notes = stats?.isFile() && stats.size <= MAX_NOTES_BYTES ? ignoreErrors(() => readFileSync(file, "utf8")) : "";
  ignoreErrors(() => rmSync(file));
  return notes ?? "";
}

async function execute(
  shell: Shell,
  cwd: string,
  { command, output, isJob, ...limits }: CommandRun,
  context: ToolContext,
): Promise<ToolResult> {
  const { workspace, settings, sandbox } = context;
  const notesFile = join(workspace.scratch, `.status-${randomHex(8)}`);
  const watch = await context.watchStatuses(command, notesFile);
  const leftRunning: string[] = [];
  // On macOS it takes a run of `ps` to look, which most commands are spared.
  const looksForOrphans = process.platform !== "darwin" || /(?<![&>])&(?![&>])/.test(command);
  const program: RunOptions = {
    ...limits,
    argv: shellArgv(shell, watch.text + (isJob ? AWAIT_ALL : ""), workspace.env),
    env: commandEnvironment(workspace, settings.command_env, settings.inherit_env),
    cwd,
    onOutput: output.push,
    onLeftRunning: looksForOrphans ? (names) => leftRunning.push(...names) : undefined,
    cleanups: workspace.cleanups,
  };
  const outcome = sandbox
    ? await (await import("../system/sandbox/run.ts")).runConfined(sandbox.confine, program)
    : { ...(await (await import("../system/runner.ts")).runProgram(program)), restored: [] };

  const notes = takeNotes(notesFile);
  const masked = outcome.ended === "exit" && outcome.code === 0 ? watch.maskedIn(notes) : [];
  const printed = output.finish(outcome.ended !== "exit");
  const lines = [...(printed ? [printed.replace(/\n$/, "")] : []), ...remarksOn(leftRunning, masked)];
  const result = resultOf(outcome, lines.map((line) => `${line}\n`).join(""), limits.timeoutMs, settings);
  const text = result.text + (sandbox ? sandboxNote(result.text, result.exitCode, outcome.restored, context) : "");
  // A job's masked parts reach the report without passing through the log, which would redact them.
  return result.ok && masked.length > 0
    ? { ...result, text, masked: context.redactor.data(masked) }
    : { ...result, text };
}

/** A command to run. One in the background has a timeout only if the model asked for one. */
export type CommandRequest = { command: string; cwd: ResolvedPath; background: boolean; timeoutMs?: number };

const STOPPED = failure("[Stopped.]");

/** Runs a command until it ends, or until the user makes a job of it. The result then has its output so far. */
function runInForeground(shell: Shell, request: CommandRequest, context: ToolContext): Promise<ToolResult> {
  const { command, cwd, timeoutMs } = request;
  const { workspace, signal, jobs } = context;
  const output = createOutputCollector(join(workspace.scratch, `output-${randomHex(8)}.log`), context);
  const stopper = new AbortController();
  const jobGroups = Promise.withResolvers<Set<number>>();
  const moved = Promise.withResolvers<ToolResult>();
  const limits = { timeoutMs, signal: AbortSignal.any([signal, stopper.signal]), becomesJob: jobGroups.promise };
  const running = execute(shell, cwd.real, { command, output, ...limits }, context);
  if (context.needsExitCode) return running;

  const withdrawOffer = jobs.offerMove(() => {
    const job = jobs.start({ kind: "command", label: command, signal }, async (control) => {
      control.signal.addEventListener("abort", () => stopper.abort());
      workspace.jobGroups ??= new Set();
      jobGroups.resolve(workspace.jobGroups);
      output.divert(control.write);
      const { id, collect } = job as Job;
      const note = `[The user moved this to the background, where it goes on as job ${id}. You will be told when it ends.]`;
      moved.resolve({ ok: true, text: `${collect().trimEnd()}\n${note}`.trimStart(), inBackground: true, jobId: id });
      const result = await running;
      return control.signal.aborted ? STOPPED : result;
    });
    if (!isFailure(job)) withdrawOffer();
    return job;
  });
  return Promise.race([running, moved.promise]).finally(withdrawOffer);
}

/** Runs a command to its end, or starts it as a job, and returns the result for the model. */
export async function runShellCommand(request: CommandRequest, context: ToolContext): Promise<ToolResult> {
  const { command, cwd, background, timeoutMs } = request;
  const { workspace, signal, seen, jobs, redactor } = context;
  const shell = findShell(workspace.env);
  if (!shell) return failure("Neither zsh nor bash is installed, so no command can run.");
  if (!lstatIfExists(cwd.real)?.isDirectory())
    return failure(`cwd must be an existing folder, and ${cwd.shown} is not.`);

  if (background) {
    workspace.jobGroups ??= new Set();
    const job = jobs.start({ kind: "command", label: command, signal }, async ({ signal, write }) => {
      const execution: CommandRun = {
        command,
        isJob: true,
        timeoutMs,
        signal,
        output: createOutputRelay(redactor, write),
        runningGroups: workspace.jobGroups,
      };
      const result = await execute(shell, cwd.real, execution, context);
      return signal.aborted ? STOPPED : result;
    });
    return isFailure(job)
      ? job
      : { ok: true, text: `Started job ${job.id}. You will be told when it ends.`, inBackground: true, jobId: job.id };
  }
  const running = runInForeground(shell, request, context);
  const onCommandEnd = seen.watchCommand();
  return running.finally(onCommandEnd);
}
