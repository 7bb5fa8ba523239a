// How the daemon stands. It writes that to a file, which `--daemon status` and the REPL read.

import { statSync } from "node:fs";
import type { Environment } from "../base/environment.ts";
import { openRecordFolder } from "../base/record-folder.ts";
import { type Infer, list, number, object, oneOf, optional, string } from "../base/schema.ts";
import { plural } from "../base/text.ts";
import { daemonPaths, daemonPid } from "../config/daemon.ts";

const STATUS = object({
  pid: number,
  startedAt: number,
  folder: string(),
  mode: string(),
  channels: list(
    object({
      title: string(),
      state: oneOf(["connecting", "connected", "retrying", "stopped"]),
      lastHeardAt: optional(number),
      problem: optional(string()),
      allowedUsers: number,
    }),
  ),
  jobs: number,
  undelivered: number,
});

/** What a running daemon says of itself. */
export type DaemonStatus = Infer<typeof STATUS>;

const storeOf = (env: Environment) =>
  openRecordFolder(daemonPaths(env).folder, { version: 1, schema: STATUS, isDisposable: true }, () => {});

/** Stores the status. */
export const writeStatus = (env: Environment, status: DaemonStatus): void => storeOf(env).write("status", status);

/** Returns the status of the daemon, or undefined if none is running, or it has only just started. */
export function readStatus(env: Environment): DaemonStatus | undefined {
  const pid = daemonPid(env);
  const status = pid ? storeOf(env).read("status") : undefined;
  return status?.pid === pid ? status : undefined;
}

function describeTime(time: number): string {
  const seconds = Math.max(0, Math.round((Date.now() - time) / 1000));
  const age = seconds < 120 ? plural(seconds, "second") : plural(Math.round(seconds / 60), "minute");
  return `${age} ago (${new Date(time).toISOString().slice(0, 19)}Z)`;
}

function describeChannel({
  title,
  state,
  lastHeardAt,
  problem,
  allowedUsers,
}: DaemonStatus["channels"][number]): string {
  const heard = lastHeardAt ? `last heard from ${describeTime(lastHeardAt)}` : "not heard from yet";
  const warning = allowedUsers === 0 && '"allow_from" is empty, so nobody gets an answer.';
  return [`${title}: ${state}, ${heard}.`, problem, warning].filter(Boolean).join(" ");
}

/** Returns a warning if channels.json is newer than the daemon, which then still admits whoever has been taken out of it. */
export function staleSettingsWarning(env: Environment, { startedAt }: DaemonStatus): string[] {
  const changedAt = statSync(daemonPaths(env).settings, { throwIfNoEntry: false })?.ctimeMs ?? 0;
  return Math.floor(changedAt) > startedAt
    ? ["channels.json has changed since the daemon read it. Stop and start the daemon to apply that."]
    : [];
}

/** Returns the lines that describe a running daemon. */
export function describeStatus(env: Environment, status: DaemonStatus): string[] {
  const { pid, startedAt, folder, mode, channels, jobs, undelivered } = status;
  return [
    `The daemon is running (pid ${pid}). It started ${describeTime(startedAt)}.`,
    ...staleSettingsWarning(env, status),
    ...channels.map(describeChannel),
    channels.length > 0
      ? `Chats work in ${folder}, in ${mode} mode.`
      : "No chat is set up. /channels in the REPL adds one.",
    `${plural(jobs, "scheduled job")}, ${plural(undelivered, "undelivered answer")}.`,
  ];
}
