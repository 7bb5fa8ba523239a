// Assembles the daemon: the chat services, the chats that they carry, and the scheduled jobs.

import type { Environment } from "../base/environment.ts";
import { messageOf } from "../base/errors.ts";
import { createRedactor } from "../base/secrets.ts";
import type { ChannelsConfig } from "../config/channels.ts";
import { openProject, type Project, type ProjectOptions } from "../host/project.ts";
import type { ChannelOptions } from "./channels/table.ts";
import { openBots } from "./chat/bot.ts";
import { openInbox } from "./chat/inbox.ts";
import { openOutbox } from "./chat/outbox.ts";
import { createRouter } from "./chat/router.ts";
import { createJobRunner } from "./jobs.ts";
import { type DaemonStatus, writeStatus } from "./status.ts";
import { within } from "./turn.ts";

/** What the daemon needs. Chats work in `cwd`, unless the config names a folder. */
type DaemonOptions = Pick<ChannelOptions, "env" | "log" | "timing"> & { cwd: string; config: ChannelsConfig };

/** A daemon that is serving. */
type Daemon = {
  /** Lets turns finish or stops them, and sends what it can. It takes under ten seconds. */
  stop(): Promise<void>;
  /** Ends the sessions' commands and removes their scratch folders, for a process that is exiting. */
  closeNow(): void;
};

/** Timers stand still while a machine sleeps, so the wall clock is read this often. */
const TICK_MS = 1000;
const SWEEP_MS = 3_600_000;
/** How long a stop waits for each of its steps. */
const STOP_MS = { finish: 4000, interrupt: 2000, send: 1500, close: 1200 };

/** How much the process may grow before an idle daemon collects its garbage. */
const SLACK_BYTES = 2 * 1024 * 1024;

/** Leaves out what `inherit_env` must not pass to commands: the tokens, and the launcher's settings for the daemon's memory. */
function envForProjects(env: Environment, tokens: readonly string[]): Environment {
  const isKept = ([name, value]: [string, string | undefined]) =>
    !name.startsWith("MALLOC_") && !tokens.some((token) => value?.includes(token));
  return Object.fromEntries(Object.entries(env).filter(isKept));
}

/** Starts serving. Throws a `UsageError` if the work folder cannot be used. */
export async function openDaemon({ env, cwd, config, log, timing }: DaemonOptions): Promise<Daemon> {
  const projects = new Set<Project>();
  async function open(options: Omit<ProjectOptions, "env" | "warn">): Promise<Project> {
    const project = await openProject({ ...options, env: envForProjects(env, config.secrets), warn: log });
    projects.add(project);
    return { ...project, close: () => project.close().finally(() => projects.delete(project)) };
  }

  const startedAt = Date.now();
  const project = await open({ cwd: config.work_dir ?? cwd });
  const bots = await openBots(config, { env, log, timing });
  const redact = createRedactor(config.secrets).text;
  const outbox = openOutbox({ env, bots, log, redact, onJobDelivery: (id, problem) => jobs.noteDelivery(id, problem) });
  const inbox = openInbox(env, log);
  const router = createRouter({ env, config, project, bots, inbox, outbox, log });
  const jobs = createJobRunner({ env, config, bots, outbox, log, openProject: open });
  log(`Started, as process ${process.pid}, in ${project.folder}.`);
  outbox.resume();
  router.recover();

  let written = "";
  function updateStatus(): void {
    const channels = bots.map(({ title, channel, access }) => ({
      title,
      ...channel.status(),
      allowedUsers: access.allow_from.length,
    }));
    const counts = { jobs: jobs.count(), undelivered: outbox.count() };
    const status: DaemonStatus = {
      pid: process.pid,
      startedAt,
      folder: project.folder,
      mode: config.mode,
      channels,
      ...counts,
    };
    if (JSON.stringify(status) !== written) writeStatus(env, status);
    written = JSON.stringify(status);
  }

  let sweptAt = 0;
  function sweep(): void {
    if (Date.now() - sweptAt < SWEEP_MS) return;
    sweptAt = Date.now();
    inbox.sweep();
  }

  let settledBytes = 0;
  /** V8 keeps the memory that a busy spell took, unless it is asked. The launcher provides `gc`. */
  function shrink(): void {
    const bytes = process.memoryUsage.rss();
    // What a collection frees leaves the process a little later.
    settledBytes = Math.min(settledBytes, bytes);
    if (router.isBusy() || jobs.isBusy() || bytes < settledBytes + SLACK_BYTES) return;
    globalThis.gc?.({ type: "major", execution: "sync", flavor: "last-resort" });
    settledBytes = process.memoryUsage.rss();
  }

  function tick(): void {
    for (const chore of [jobs.startDue, updateStatus, sweep, shrink]) {
      try {
        chore();
      } catch (error) {
        log(messageOf(error));
      }
    }
  }

  const listening = new AbortController();
  for (const bot of bots) {
    void bot.channel.listen({
      signal: listening.signal,
      receive: (incoming) => router.receive(bot, incoming),
      onStatus: ({ state, problem = "" }) => log(`${bot.title}: ${state}. ${problem}`),
    });
  }
  tick();
  const ticker = setInterval(tick, TICK_MS);

  return {
    async stop() {
      clearInterval(ticker);
      listening.abort();
      const finished = Promise.all([router.finish(), jobs.finish()]);
      await within(STOP_MS.finish, finished);
      router.interrupt();
      jobs.interrupt();
      await within(STOP_MS.interrupt, finished);
      await within(STOP_MS.send, outbox.idle());
      outbox.close();
      const closing = [...bots.map(({ channel }) => channel), ...projects].map((each) => each.close());
      await within(STOP_MS.close, Promise.allSettled(closing));
    },
    closeNow() {
      for (const each of projects) each.closeNow();
    },
  };
}
