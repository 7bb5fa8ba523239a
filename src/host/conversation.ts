// One conversation of a session: its transcript, its undo history and its agent. Each is opened when it is first
// needed, so that the REPL draws its prompt first, and so that reading a saved session takes no lock.

import type { Engine, Work } from "../agent/engine.ts";
import type { AgentEvent, ProgressEvent } from "../agent/events.ts";
import type { SessionLog } from "../agent/log.ts";
import { once } from "../base/once.ts";
import type { Redactor } from "../base/secrets.ts";
import { newSessionIn, type StoredSession } from "../sessions/paths.ts";
import type { Choices } from "../sessions/record.ts";
import type { LockedSession } from "../sessions/saved.ts";
import type { Workspace } from "../system/workspace.ts";
import type { Todo } from "../tools/todos.ts";
import type { Undo } from "../undo/undo.ts";
import { type Event, eventOfEntry } from "./events.ts";
import { HostError } from "./replies.ts";
import { createUsageTracker, type UsageTracker } from "./usage.ts";

/** A conversation that a session has open. */
export type OpenConversation = StoredSession & {
  usage: UsageTracker;
  /** Resuming it switched the model, and the server has not been asked yet whether it still has that one. */
  hasUncheckedModel?: boolean;
  /** Whether it has a transcript. A new conversation has none until something is recorded. */
  isSaved(): boolean;
  title(): string | undefined;
  todos(): Todo[];
  /** Opens it for writing. Throws an "in_use" error if it is open elsewhere. */
  log(): Promise<SessionLog>;
  undo(): Promise<Undo>;
  /** Starts its agent. `firstWork` is what the agent is needed for, if that is known. */
  engine(signal: AbortSignal, firstWork?: Work): Promise<Engine>;
  /** Returns its agent, if that has started. */
  startedEngine(): Engine | undefined;
  /** Stops its jobs, and closes its transcript. No turn may be running. */
  close(): Promise<void>;
};

/** A saved conversation to open. With `isKeptOnlyIfUsed`, it is deleted on closing unless something was recorded in it. */
export type SavedConversation = (StoredSession | LockedSession) & { isKeptOnlyIfUsed?: boolean };

/** What a conversation needs from its session. */
export type ConversationSource = {
  workspace: Workspace;
  /** The folder for a new conversation's transcript. */
  sessionFolder: string;
  /** Nothing of it is kept, so its undo history goes when it closes. */
  isTemporary: boolean;
  redactor: Redactor;
  /** Returns the session's profile and model, which the transcript keeps for a resume. */
  choices(): Choices;
  emit(event: Event): void;
  warn(text: string): void;
  /** Is called when something that is in the session's state has changed. */
  onChange(): void;
  startEngine(conversation: OpenConversation, signal: AbortSignal, firstWork?: Work): Promise<Engine>;
};

/** Locks a saved session for writing, and reads it. Throws an "in_use" error if it is open elsewhere. */
export async function lockSaved(stored: StoredSession): Promise<LockedSession> {
  const { InUseError, lockSession } = await import("../sessions/saved.ts");
  try {
    return await lockSession(stored);
  } catch (error) {
    throw error instanceof InUseError ? new HostError("in_use", error.message) : error;
  }
}

const PROGRESS_EVENTS: Record<ProgressEvent["type"], true> = {
  activity: true,
  attention: true,
  call_start: true,
  delta: true,
  notice: true,
  output: true,
  question: true,
  question_closed: true,
  retry: true,
};

const isProgress = (event: AgentEvent): event is ProgressEvent => event.type in PROGRESS_EVENTS;

/** Opens a saved conversation, which may be locked already, or else a new one, with `newId` if that is given. */
export function openConversation(
  source: ConversationSource,
  saved?: SavedConversation,
  newId?: string,
): OpenConversation {
  const { workspace, redactor, emit, warn, onChange } = source;
  const { id, file } = saved ?? newSessionIn(source.sessionFolder, newId);
  let locked = saved && "conversation" in saved ? saved : undefined;
  const usage = createUsageTracker(locked);
  let hasNewEntries = false;
  const isSaved = () => saved !== undefined || hasNewEntries;
  let log: SessionLog | undefined;
  let engine: Engine | undefined;
  let starting: Promise<Engine> | undefined;
  /** The session's choices as JSON, when its agent started or when they were last given to the log. */
  let settledChoices: string | undefined;

  function takeChoices(): Choices | undefined {
    // A one-shot command that needs no agent, such as /title, has chosen nothing.
    if (!starting) return undefined;
    const choices = source.choices();
    settledChoices = JSON.stringify(choices);
    return choices;
  }

  function relay(event: AgentEvent): void {
    if (isProgress(event)) {
      emit(event);
      if (event.type === "question" || event.type === "question_closed") onChange();
      return;
    }
    if (event.type === "model") usage.model = event.model;
    else if (event.type !== "jobs_changed") {
      hasNewEntries = true;
      usage.add(event);
      // The end of a turn is announced by the turn queue, with its report.
      const shown = event.type === "turn_end" ? undefined : eventOfEntry(event);
      if (shown) emit(shown);
    }
    onChange();
  }

  const conversation: OpenConversation = {
    id,
    file,
    usage,
    isSaved,
    title: () => (log ?? locked)?.conversation.title,
    todos: () => (log ?? locked)?.conversation.todos ?? [],
    async log() {
      const { openLog } = await import("../agent/log.ts");
      if (saved) locked ??= await lockSaved(saved);
      if (log) return log;
      for (const problem of locked?.problems ?? []) warn(problem);
      log = openLog({ session: locked ?? { id, file }, root: workspace.root, redactor, choices: takeChoices }, relay);
      return log;
    },
    undo: once(async () => (await import("../undo/undo.ts")).openUndo(workspace, id, warn)),
    async engine(signal, firstWork) {
      settledChoices ??= JSON.stringify(source.choices());
      starting ??= source.startEngine(conversation, signal, firstWork);
      try {
        engine = await starting;
        return engine;
      } catch (error) {
        // The cause may be gone by the next try.
        starting = undefined;
        throw error;
      }
    },
    startedEngine: () => engine,
    async close() {
      const started = await starting?.catch(() => undefined);
      await started?.close();
      // Choices go with the next entry, and after the last turn there is none. Repeating the title changes nothing else.
      if (started && isSaved() && settledChoices !== JSON.stringify(source.choices()))
        log?.record({ type: "title", text: log.conversation.title ?? "" });
      if (log) log.close();
      else locked?.unlock();
      if (source.isTemporary && isSaved()) (await import("../undo/undo.ts")).deleteUndo(workspace, id);
      if (saved?.isKeptOnlyIfUsed && !hasNewEntries) {
        await (await import("../sessions/saved.ts")).deleteSession(saved, workspace);
      }
    },
  };
  return conversation;
}
