// Starts and stops the daemon from another process.

import { spawn, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Environment } from "../base/environment.ts";
import { ignoreErrors, UsageError } from "../base/errors.ts";
import { type ChannelsConfig, loadChannelsConfig } from "../config/channels.ts";
import { daemonPaths, daemonPid, mayBeDaemon } from "../config/daemon.ts";
import { reservedCommandNames } from "./chat/commands.ts";
import { type DaemonStatus, readStatus } from "./status.ts";

const LAUNCHER = join(import.meta.dirname, "../../scripts/flash");
const POLL_MS = 25;
const START_MS = 20_000;
/** The daemon ends itself within ten seconds, unless it hangs. */
const STOP_MS = 12_000;

/** Reads channels.json as the daemon does. Throws a `UsageError` with the line of any mistake. */
export const loadDaemonConfig = (env: Environment): ChannelsConfig => loadChannelsConfig(env, reservedCommandNames());

/** Whether a process is a daemon, and not another program that was given a dead one's id. */
export function isDaemon(pid: number): boolean {
  if (!mayBeDaemon(pid)) return false;
  if (process.platform === "linux") return true;
  return spawnSync("/bin/ps", ["-ww", "-o", "command=", "-p", String(pid)]).stdout?.includes("--daemon") ?? false;
}

/** Returns the id of the daemon's process, if it surely runs. */
export function findDaemon(env: Environment): number | undefined {
  const pid = daemonPid(env);
  return pid && isDaemon(pid) ? pid : undefined;
}

/** Starts the daemon in the background, unless it runs already, and waits until it is up. Throws a `UsageError` if it fails. */
export async function startDaemon(env: Environment, cwd: string): Promise<DaemonStatus> {
  loadDaemonConfig(env);
  let complaint = "";
  let hasEnded = false;
  const options = { cwd, env: { ...env, FLASHLITE_NODE: process.execPath }, detached: true };
  const child = findDaemon(env)
    ? undefined
    : spawn(LAUNCHER, ["--daemon", "run"], { ...options, stdio: ["ignore", "ignore", "pipe"] });
  child?.stderr.on("data", (chunk: Buffer) => (complaint += chunk));
  for (const event of ["close", "error"]) child?.on(event, () => (hasEnded = true));
  try {
    for (const deadline = Date.now() + START_MS; Date.now() < deadline; await sleep(POLL_MS)) {
      const status = readStatus(env);
      if (status) return status;
      // It also ends if another has just started.
      if (hasEnded && !daemonPid(env)) break;
    }
  } finally {
    child?.stderr.destroy();
    child?.unref();
  }
  const reason = /^flash: (.*)/m.exec(complaint)?.[1] ?? `See ${daemonPaths(env).log}.`;
  throw new UsageError(`The daemon did not start. ${reason}`);
}

/** Whether a daemon has ended. Linux forgets a process's command line a moment before that, so its state counts too. */
function hasExited(pid: number): boolean {
  const stat = ignoreErrors(() => readFileSync(`/proc/${pid}/stat`, "utf8"));
  return stat ? /\) [ZX] [^)]*$/.test(stat) : !mayBeDaemon(pid);
}

/** Stops the daemon, and waits until it has ended. Returns whether it was running. */
export async function stopDaemon(env: Environment): Promise<boolean> {
  const pid = findDaemon(env);
  if (!pid) return false;
  ignoreErrors(() => process.kill(pid, "SIGTERM"));
  for (const deadline = Date.now() + STOP_MS; !hasExited(pid); await sleep(POLL_MS)) {
    if (Date.now() > deadline && isDaemon(pid)) ignoreErrors(() => process.kill(pid, "SIGKILL"));
    if (Date.now() > deadline + START_MS) throw new UsageError(`The daemon (pid ${pid}) does not stop.`);
  }
  return true;
}
