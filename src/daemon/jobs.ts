// Runs the scheduled jobs when they are due, each in a new session with nobody to ask.

import type { Environment } from "../base/environment.ts";
import { ignoreErrors, messageOf, UsageError } from "../base/errors.ts";
import { oneLine, plural } from "../base/text.ts";
import { DAY_MS } from "../base/time-zone.ts";
import type { ChannelsConfig } from "../config/channels.ts";
import { lowerMode } from "../host/limits.ts";
import type { Project, ProjectOptions } from "../host/project.ts";
import { describeError } from "../host/replies.ts";
import { dueTimes, type LastRun, openSchedules, type Schedule } from "../host/schedules/store.ts";
import { parseSlash } from "../host/syntax.ts";
import { admits, type Bot, briefingFor } from "./chat/bot.ts";
import type { Outbox } from "./chat/outbox.ts";
import {
  DAEMON_STOPPED,
  describeEnding,
  type Ending,
  failureOf,
  GRACE_MS,
  sendAndWatch,
  superviseTurn,
  within,
} from "./turn.ts";

type JobSource = {
  env: Environment;
  config: ChannelsConfig;
  bots: readonly Bot[];
  outbox: Outbox;
  log(line: string): void;
  openProject(options: Omit<ProjectOptions, "env" | "warn">): Promise<Project>;
};

/** The daemon's scheduled jobs. */
type JobRunner = {
  /** Takes in the jobs that have been added or removed, and starts those that are due. */
  startDue(): void;
  count(): number;
  /** Records that a job's result has reached its chat, or else what stands in the way. */
  noteDelivery(id: string, problem?: string): void;
  /** Resolves when the runs in progress have ended. */
  finish(): Promise<unknown>;
  interrupt(): void;
  isBusy(): boolean;
};

type Job = { id: string; schedule: Schedule; dueAt?: number; run?: { stopper: AbortController; ended: Promise<void> } };

/** More that are due wait for one of these to end. */
const MAX_RUNNING = 4;
const MAX_COUNTED_MISSES = 100_000;
/** How long a job that has run once stays in the list, with its session. */
const KEEP_FINISHED_MS = 7 * DAY_MS;
const CUT_OFF = "It was cut off when the daemon died, and was not run again.";

/** Creates the runner, which does nothing until `startDue` is called. */
export function createJobRunner({ env, config, bots, outbox, log, openProject }: JobSource): JobRunner {
  const store = openSchedules(env, log);
  /** A file that cannot be used has no job. */
  const known = new Map<string, Job | undefined>();
  const allJobs = () => [...known.values()].filter((job) => job !== undefined);
  const running = () => allJobs().flatMap(({ run }) => run ?? []);
  const botOf = ({ origin }: Schedule) => bots.find((bot) => origin && admits(bot, origin));

  function note(id: string, change: Partial<LastRun>): void {
    const last = store.runs.read(id);
    if (last && store.jobs.has(id)) store.runs.write(id, { ...last, ...change });
  }

  function report({ id, schedule }: Job, text: string, failure?: string): void {
    const { origin, quiet, prompt } = schedule;
    const isSent = origin && quiet !== "mute" && botOf(schedule) && store.jobs.has(id);
    if (isSent) void outbox.post(origin, { text: `⏰ ${oneLine(prompt, 80)}\n\n${text}`, job: id });
    note(id, { endedAt: Date.now(), failure, undelivered: isSent ? "It is waiting to be sent." : undefined });
    log(`Job ${id} ${failure ? "failed. /cron says why" : "is done"}.`);
  }

  async function runTurn({ id, schedule }: Job, signal: AbortSignal): Promise<Ending> {
    const { origin, quiet, folder, overrides, usesTools, prompt } = schedule;
    const bot = botOf(schedule);
    if (origin && !bot) throw new UsageError("Not run: channels.json no longer admits its maker in that chat.");
    const mode = origin ? lowerMode(schedule.mode, config.mode) : schedule.mode;
    if (origin && !quiet && !bot?.channel.capabilities.isRationed)
      outbox.notify(origin, `⏰ Started: ${oneLine(prompt, 80)}`);
    const chat =
      origin && bot && quiet !== "mute"
        ? { ...outbox.receiverFor(bot, () => origin), briefing: briefingFor(bot, origin), originOf: () => origin }
        : undefined;
    const project = await openProject({ cwd: folder, overrides, isUnattended: true });
    try {
      const options = { frontEnd: "schedule", attended: false, mode, maxMode: mode, tools: usesTools } as const;
      const session = await project.openSession(options, { chat });
      const { result, ending } = await sendAndWatch(session, {
        type: parseSlash(prompt) ? "input" : "prompt",
        text: prompt,
      });
      // A command such as /review may find nothing to do.
      if (!ending) return { stop: "done", answer: result?.type === "message" ? result.text : "" };
      note(id, { session: session.state().id });
      return await superviseTurn(session, ending, { timeoutMs: config.turn_timeout_ms, signal });
    } finally {
      await within(GRACE_MS, project.close());
    }
  }

  function start(job: Job, now: number): void {
    const { id, schedule } = job;
    const last = store.runs.read(id);
    let missed = -1;
    for (const time of dueTimes(schedule, last)) if (time > now || ++missed >= MAX_COUNTED_MISSES) break;
    // Recorded first, so that it does not run again after a crash.
    store.runs.write(id, { startedAt: now, missed, failure: last?.failure });
    log(`Job ${id} starts.`);
    const stopper = new AbortController();
    async function run(): Promise<void> {
      const ending = await runTurn(job, stopper.signal).catch(
        async (error): Promise<Ending> => ({ stop: "error", answer: "", error: (await describeError(error)).message }),
      );
      const folded = missed > 0 ? `\n\nThis also stands for ${plural(missed, "missed run")}.` : "";
      report(job, describeEnding(ending) + folded, failureOf(ending));
    }
    const ended = run()
      .catch((error) => log(`Job ${id}: ${messageOf(error)}`))
      .finally(() => {
        job.run = undefined;
        job.dueAt = dueTimes(schedule, { startedAt: now, endedAt: Date.now(), missed }).next().value;
      });
    job.run = { stopper, ended };
  }

  function load(id: string): Job | undefined {
    const schedule = store.jobs.read(id);
    const last = store.runs.read(id);
    // If what is known of its runs cannot be read, it might run twice.
    if (!schedule || (!last && store.runs.has(id))) return undefined;
    const job = { id, schedule, dueAt: dueTimes(schedule, last).next().value };
    if (last && last.endedAt === undefined) report(job, CUT_OFF, CUT_OFF);
    return job;
  }

  return {
    startDue() {
      const now = Date.now();
      const ids = new Set(store.jobs.ids());
      for (const id of ids) if (!known.has(id)) known.set(id, load(id));
      for (const [id, job] of known) {
        if (!ids.has(id)) job?.run?.stopper.abort();
        if (job?.run) continue;
        if (!ids.has(id)) known.delete(id);
        else if (job?.dueAt !== undefined && job.dueAt <= now && running().length < MAX_RUNNING) start(job, now);
        else if (job && job.dueAt === undefined && now - (job.schedule.at ?? now) > KEEP_FINISHED_MS) {
          if (now - (store.runs.read(id)?.startedAt ?? 0) < KEEP_FINISHED_MS) continue;
          store.jobs.remove(id);
          store.runs.remove(id);
        }
      }
    },
    count: () => allJobs().filter(({ dueAt }) => dueAt !== undefined).length,
    noteDelivery: (id, undelivered) => void ignoreErrors(() => note(id, { undelivered })),
    finish: () => Promise.all(running().map(({ ended }) => ended)),
    isBusy: () => running().length > 0,
    interrupt() {
      for (const { stopper } of running()) stopper.abort(DAEMON_STOPPED);
    },
  };
}
