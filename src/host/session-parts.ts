// The parts of an open session. Each command handler and slash command picks the few that it needs.

import type { Controls } from "../agent/controls.ts";
import type { StoredSession } from "../sessions/paths.ts";
import type { Workspace } from "../system/workspace.ts";
import type { Tool } from "../tools/tool.ts";
import type { ChatLink } from "./chat-link.ts";
import type { OpenConversation } from "./conversation.ts";
import type { Event } from "./events.ts";
import type { Limits, RuleSources } from "./limits.ts";
import type { ModelSelection } from "./models.ts";
import type { ProjectResources } from "./resources.ts";
import type { TurnQueue } from "./turn-queue.ts";

/** What a session is made of. Nothing in here crosses to a front end. */
export type SessionParts = {
  project: ProjectResources;
  workspace: Workspace;
  limits: Limits;
  /** Whether the model is offered tools. If not, the session is a plain chat. */
  usesTools: boolean;
  /** A saved session may be opened even if its folder was not recorded, or is gone. */
  acceptLostFolder?: boolean;
  controls: Controls;
  /** The rules that the session began with. The mode decides which of them are in force. */
  configuredRules: RuleSources;
  /** The folder that holds its transcripts. */
  sessionFolder: string;
  /** That folder is a temporary one, and nothing of the session is kept once it closes. */
  isTemporary: boolean;
  /** Tools that this session has besides the built-in ones. */
  extraTools: readonly Tool[];
  /** The chat that it is reached from, or reports to. */
  chat?: ChatLink;
  models: ModelSelection;
  turns: TurnQueue;
  /** Returns the conversation that is open now. */
  conversation(): OpenConversation;
  /** Closes that conversation, and opens a saved one or a new one. The mode and settings stay. For the owner, a saved one brings back its profile and model. */
  switchTo(saved?: StoredSession): Promise<void>;
  /** Throws a `UsageError` if no agent can start, because a config file is broken or names no endpoint. */
  requireUsable(): void;
  emit(event: Event): void;
  /** Emits a warning for the user, with any keys in it hidden. */
  warn(text: string): void;
};

/** What one command is carried out with. */
export type CommandContext = SessionParts & {
  /** Aborts on an `interrupt`, on `close`, and for a detached command on a `cancel_commands`. */
  signal: AbortSignal;
  /** Lets later commands start before this one ends. Call it before a long wait that changes nothing in the session. */
  detach(): void;
};
