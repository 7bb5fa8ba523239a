// The one way that a conversation changes, and that events leave an agent. Keys are redacted here, whatever the source.

import { dirname } from "node:path";
import type { Redactor } from "../base/secrets.ts";
import { argumentsOf } from "../llm/parts.ts";
import { applyEntry, emptyConversation } from "../sessions/conversation.ts";
import type { StoredSession } from "../sessions/paths.ts";
import { type Choices, type Conversation, type Entry, FORMAT_VERSION } from "../sessions/record.ts";
import type { LockedSession } from "../sessions/saved.ts";
import { addTitles } from "../sessions/titles.ts";
import { openTranscript } from "../sessions/transcript.ts";
import type { AgentEvent, ProgressEvent, StateEvent } from "./events.ts";

/** A conversation, its transcript on disk, and the stream of events about it. */
export type SessionLog = StoredSession & {
  /** The conversation so far. Only `record` changes it. */
  conversation: Readonly<Conversation>;
  /** Saves an entry, adds it to the conversation, and emits it. */
  record(entry: Entry): void;
  /** Emits an event that is not saved. */
  emit(event: ProgressEvent | StateEvent): void;
  /** Emits a notice for the user. */
  inform(text: string): void;
  /** Emits a warning for the user. */
  warn(text: string): void;
  /** Calls `observer` with each entry that is recorded from now on, until the returned function is called. */
  onRecord(observer: (entry: Entry) => void): () => void;
  /** Closes the transcript and releases its lock. */
  close(): void;
};

type LogOptions = {
  /** A new session's id and file, or a saved session that is locked for writing. */
  session: StoredSession | LockedSession;
  /** The project's folder, for a new transcript's header. */
  root: string;
  /** The id of the session that started this one as a child agent. */
  parentId?: string;
  redactor: Redactor;
  /** Returns the choices to keep for a resume. */
  choices?(): Choices | undefined;
};

/** Redacts the values in a reply's tool calls. In the JSON text of their arguments, an escape can disguise a secret. */
function withRedactedCalls(entry: Entry, redactor: Redactor): Entry {
  if (entry.type !== "assistant") return entry;
  const parts = entry.parts.map((part) => {
    if (part.type !== "call") return part;
    const input = argumentsOf(part);
    const redacted = redactor.input(input);
    return redacted === input ? part : { ...part, arguments: JSON.stringify(redacted) };
  });
  return { ...entry, parts };
}

/** Opens a session's log. Nothing is written to disk until the first entry. */
export function openLog(
  { session, root, parentId, redactor, choices }: LogOptions,
  listener: (event: AgentEvent) => void,
): SessionLog {
  const { id, file } = session;
  const saved = "conversation" in session ? session : undefined;
  const conversation = saved?.conversation ?? emptyConversation();
  const observers = new Set<(entry: Entry) => void>();
  // Deltas are many, and a key can be split between two, so they are redacted as a stream where they are relayed.
  const emit: SessionLog["emit"] = (event) => listener(event.type === "delta" ? event : redactor.data(event));
  const warn = (text: string) => emit({ type: "notice", level: "warning", text });
  const transcript = openTranscript(file, warn, saved);
  let hasHeader = Boolean(saved?.wholeBytes);
  let recordedChoices = saved?.choices;

  /** Reading starts at the last checkpoint, so each of those has the choices too. */
  function withChoices(entry: Entry): Entry {
    if (entry.type === "session") return entry;
    const now = redactor.data(choices?.()) ?? (recordedChoices as Choices | undefined);
    if (entry.type !== "checkpoint" && JSON.stringify(now) === JSON.stringify(recordedChoices)) return entry;
    recordedChoices = now;
    return { ...entry, choices: now };
  }

  function record(unredacted: Entry): void {
    if (!hasHeader) {
      hasHeader = true;
      record({ type: "session", version: FORMAT_VERSION, id, workspace: root, parent: parentId });
    }
    const entry = redactor.data(withRedactedCalls(unredacted, redactor));
    const earlierTitle = conversation.title;
    transcript.append(withChoices(entry));
    applyEntry(conversation, entry);
    const { title } = conversation;
    if (title && title !== earlierTitle && !parentId) addTitles(dirname(file), [[id, title]]);
    for (const observer of observers) observer(entry);
    listener(entry);
  }

  return {
    id,
    file,
    conversation,
    record,
    emit,
    inform: (text) => emit({ type: "notice", level: "info", text }),
    warn,
    onRecord(observer) {
      observers.add(observer);
      return () => void observers.delete(observer);
    },
    close: transcript.close,
  };
}
