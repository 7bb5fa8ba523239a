// The state that the parts of the engine share.

import type { Redactor } from "../base/secrets.ts";
import type { Rule } from "../config/permissions.ts";
import type { Effort, Mode, Settings } from "../config/schema.ts";
import type { Connection } from "../llm/http.ts";
import type { Target } from "../llm/types.ts";
import { createPolicy } from "../policy/policy.ts";
import type { Policy } from "../policy/verdict.ts";
import { applyEntry, type Conversation, type Entry, emptyConversation } from "../sessions/record.ts";
import { newSessionId, openTranscript, type Transcript } from "../sessions/transcript.ts";
import type { Sandbox } from "../tools/sandbox/sandbox.ts";
import { createSeenFiles, type SeenFiles } from "../tools/seen.ts";
import type { Tool } from "../tools/tool.ts";
import type { Workspace } from "../tools/workspace.ts";
import type { Answer, Approval, Event, Prompt } from "./protocol.ts";

export type Options = {
  connection: Connection;
  settings: Settings;
  redactor: Redactor;
  workspace: Workspace;
  /** With none, it is a plain chat. */
  tools: readonly Tool[];
  mode: Mode;
  rules: readonly Rule[];
  /** Whether anyone can answer an approval. If not, what would ask is denied. */
  attended: boolean;
  maxRounds?: number;
};

export type Session = Omit<Options, "mode" | "rules"> & {
  id: string;
  policy: Policy;
  conversation: Conversation;
  transcript: Transcript;
  seen: SeenFiles;
  /** Opened and tested when the first command needs it. */
  sandbox?: Promise<Sandbox>;
  emit(event: Event): void;
  /** The only way that the conversation changes. */
  record(entry: Entry): void;
};

/** What the gate needs of a turn. */
export type Errand = {
  session: Session;
  signal: AbortSignal;
  /** An interrupt answers no. */
  approve(approval: Approval): Promise<Answer>;
};

/** The model and the effort are those that the turn began with. */
export type Turn = Errand & { connection: Connection; target: Target; effort: Effort; steering: Prompt[] };

export function createSession({ mode, rules, ...options }: Options, listener: (event: Event) => void): Session {
  const { workspace, redactor } = options;
  const id = newSessionId();
  const conversation = emptyConversation();
  // Whatever leaves the engine passes the redactor here, whether or not its source thought of it. Only deltas,
  // which are many, are redacted where they are relayed.
  const emit = (event: Event) => listener(event.type === "delta" ? event : redactor.data(event));
  const transcript = openTranscript(id, workspace.root, (text) => emit({ type: "notice", text }));
  return {
    ...options,
    id,
    policy: createPolicy(mode, workspace, rules, options.settings),
    conversation,
    transcript,
    seen: createSeenFiles(),
    emit,
    record(unredacted) {
      const entry = redactor.data(unredacted);
      transcript.append(entry);
      applyEntry(conversation, entry);
      listener(entry);
    },
  };
}
