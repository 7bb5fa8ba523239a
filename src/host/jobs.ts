// Starts and stops a session's background jobs for the user.

import type { JobView } from "../agent/events.ts";
import { UsageError } from "../base/errors.ts";
import { clip } from "../base/text.ts";
import { failure, isFailure } from "../tools/tool.ts";
import { findProfile } from "./choices.ts";
import { requireOwner } from "./limits.ts";
import { type MessageView, message } from "./replies.ts";
import type { CommandContext, SessionParts } from "./session-parts.ts";
import { submitWork } from "./submit.ts";

/** Returns the session's jobs, oldest first. */
export const listJobs = ({ conversation }: Pick<SessionParts, "conversation">): JobView[] =>
  conversation().startedEngine()?.jobs() ?? [];

/** Returns the job with this id. Throws a `UsageError` if there is none. */
export function findJob(id: string, parts: Pick<SessionParts, "conversation">): JobView {
  const job = listJobs(parts).find((each) => each.id === id);
  if (!job) throw new UsageError(`There is no job ${clip(id, 20)}. /jobs lists them.`);
  return job;
}

/** Stops a running job. Throws a `UsageError` if it is not running. */
export function stopJob(id: string, parts: Pick<SessionParts, "conversation">): undefined {
  if (findJob(id, parts).state !== "running") throw new UsageError(`Job ${id} has ended already.`);
  parts.conversation().startedEngine()?.stopJob(id);
}

/** Makes a job of the command that the turn is waiting for. Throws a `UsageError` if there is none. */
export function moveToBackground({ conversation }: Pick<SessionParts, "conversation">): MessageView {
  const job = conversation().startedEngine()?.moveToBackground() ?? failure("No command is running.");
  if (isFailure(job)) throw new UsageError(job.text);
  return message(`It goes on as job ${job.id}. What it changes from now on cannot be undone.`, { value: job.id });
}

/**
 * Starts a child agent as a job, or in a turn of its own if it changes files. It has the user's own rights to fetch pages,
 * so only the owner may start one.
 */
export async function startAgent(profileName: string, prompt: string, context: CommandContext): Promise<undefined> {
  const { project, limits, conversation, signal } = context;
  requireOwner(limits, "Starting an agent");
  if (!prompt.trim()) throw new UsageError("Say what it should do.");
  const { name } = await findProfile(project, "child", profileName);
  const engine = await conversation().engine(signal);
  signal.throwIfAborted();
  if (!(await engine.isWorker(name))) return void (await engine.startAgent(name, prompt));
  const work = { type: "prompt", prompt: { text: prompt, feature: { name: "worker", argument: name } } } as const;
  return submitWork(work, { text: `/agents ${name} ${prompt}` }, context);
}
