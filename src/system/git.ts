// Runs git for flash's own purposes, with the repository's hooks and file monitor turned off.

import { spawn } from "node:child_process";
import { type Environment, tempFolder } from "../base/environment.ts";
import { findProgram } from "../base/programs.ts";
import { oneLine } from "../base/text.ts";
import { commandEnvironment } from "./command-environment.ts";

/** Where and how to run one git command. */
export type GitOptions = {
  cwd: string;
  /** The user's environment. git is found on its PATH, and gets only the variables that any command would. */
  env: Environment;
  /** Further environment variables for git, such as `GIT_DIR`. */
  variables?: Record<string, string>;
  /** What git reads on its standard input. */
  input?: Uint8Array;
  /** The exit codes that count as success. The default is `[0]`. */
  successCodes?: readonly number[];
  /** git is stopped after this long, and the call fails. The default is no limit. */
  timeoutMs?: number;
  /** git is stopped when this is aborted, and the call fails. */
  signal?: AbortSignal;
  /** git is stopped once it has printed more than this, and the call succeeds with all that was read by then. */
  stopAfterBytes?: number;
  /** Keeps git from contacting a remote, as it would to fetch an object that a partial clone lacks. */
  offline?: boolean;
};

const SETTINGS = ["core.fsmonitor=false", "core.hooksPath=/dev/null", "core.splitIndex=false", "core.quotePath=false"];
const MAX_ERROR_CHARS = 300;

function spawnGit(args: readonly string[], { cwd, env, variables, offline, signal }: GitOptions) {
  const program = findProgram("git", env.PATH);
  if (!program) throw new Error("git is not installed");
  const settings = offline ? [...SETTINGS, "protocol.allow=never"] : SETTINGS;
  const gitEnv = commandEnvironment({ env, scratch: tempFolder(env) }, { GIT_OPTIONAL_LOCKS: "0", ...variables });
  if (offline) gitEnv.GIT_NO_LAZY_FETCH = "1";
  return spawn(program, [...settings.flatMap((setting) => ["-c", setting]), ...args], { cwd, env: gitEnv, signal });
}

/**
 * Runs git and returns its standard output, as bytes because file names need not be UTF-8. If git fails, it rejects
 * with git's message on one line.
 */
export function runGit(args: readonly string[], options: GitOptions): Promise<Buffer> {
  const { input, successCodes = [0], timeoutMs, stopAfterBytes = Number.POSITIVE_INFINITY } = options;
  return new Promise((resolve, reject) => {
    const child = spawnGit(args, options);
    const output: Buffer[] = [];
    const errorOutput: Buffer[] = [];
    let outputBytes = 0;
    let timer: NodeJS.Timeout | undefined;

    child.on("error", (error) => {
      clearTimeout(timer);
      if (child.pid !== undefined) stop();
      reject(error);
    });
    if (child.pid === undefined) return;

    function stop(): void {
      child.kill();
      // A program that git started may be keeping these open.
      child.stdout.destroy();
      child.stderr.destroy();
    }

    if (timeoutMs !== undefined) {
      timer = setTimeout(() => {
        stop();
        reject(new Error(`git did not finish in ${timeoutMs / 1000} s`));
      }, timeoutMs);
    }
    child.stdout.on("data", (chunk: Buffer) => {
      output.push(chunk);
      outputBytes += chunk.length;
      if (outputBytes > stopAfterBytes) stop();
    });
    child.stderr.on("data", (chunk: Buffer) => errorOutput.push(chunk));
    child.once("close", (code, signal) => {
      clearTimeout(timer);
      if (outputBytes > stopAfterBytes || (code !== null && successCodes.includes(code))) {
        resolve(Buffer.concat(output));
        return;
      }
      const message = oneLine(Buffer.concat(errorOutput).toString(), MAX_ERROR_CHARS);
      reject(new Error(message || `git ended with ${signal ?? `exit code ${code}`}`));
    });
    // git may exit without reading its input.
    child.stdin.on("error", () => {}).end(input);
  });
}

/** Splits the output of a git command that was given `-z`. A last record that is cut short is left out. */
export const splitAtNul = (output: Buffer | string): string[] => output.toString().split("\0").slice(0, -1);

/**
 * Returns the variables that turn a repository's filters off. To compare a file, git would pass it through its filter,
 * which may be a script that the model has changed.
 */
export async function variablesWithoutFilters(options: GitOptions): Promise<Record<string, string>> {
  // Exit code 1 says that there are none.
  const listed = await runGit(["config", "-z", "--name-only", "--get-regexp", "^filter\\."], {
    ...options,
    successCodes: [0, 1],
  });
  return variablesThatBlank(splitAtNul(listed));
}

/** Returns the variables that set each of these keys of git's settings to the empty string. */
export function variablesThatBlank(keys: readonly string[]): Record<string, string> {
  const settings = keys.flatMap((key, i) => [
    [`GIT_CONFIG_KEY_${i}`, key],
    [`GIT_CONFIG_VALUE_${i}`, ""],
  ]);
  return { GIT_CONFIG_COUNT: String(keys.length), ...Object.fromEntries(settings) };
}
