// A conversation's session. It is open only while something is happening, so that the daemon does not grow and the
// terminal can resume it. Which session it is, and what the chat has chosen for it, is kept on disk.

import { join } from "node:path";
import { UsageError } from "../../base/errors.ts";
import { openRecordFolder } from "../../base/record-folder.ts";
import { boolean, type Infer, object, oneOf, optional, string } from "../../base/schema.ts";
import { channelStateFolder } from "../../config/channels.ts";
import { EFFORTS, MODES } from "../../config/schema.ts";
import type { ChatLink } from "../../host/chat-link.ts";
import type { Command } from "../../host/commands.ts";
import type { Event, SessionState } from "../../host/events.ts";
import { lowerMode } from "../../host/limits.ts";
import type { Session } from "../../host/project.ts";
import { HostError } from "../../host/replies.ts";
import { GRACE_MS, within } from "../turn.ts";
import type { ChatContext } from "./context.ts";

/** Each choice is present only if the chat has made it. */
const CHAT_STATE = object({
  session: optional(string()),
  mode: optional(oneOf(MODES)),
  model: optional(object({ provider: optional(string()), model: optional(string()) })),
  effort: optional(oneOf(EFFORTS)),
  profile: optional(string()),
  isPlanning: optional(boolean),
});
type ChatState = Infer<typeof CHAT_STATE>;

/** A conversation's session. Calls must not overlap. */
type ChatSession = {
  /** Returns the session, opening it if need be. Throws a `UsageError` if it cannot be. */
  open(): Promise<Session>;
  current(): Session | undefined;
  /** Stores what a command has chosen since the session was in the state `before`, and whether it is planning. */
  remember(before?: SessionState): void;
  close(): Promise<void>;
  /** Leaves the session, so that the next is a new one. Of the chat's choices, only the mode stays. */
  leave(): Promise<void>;
};

function choicesBetween(before: SessionState, { mode, model, effort, profile, isPlanning }: SessionState): ChatState {
  const isSameProfile = profile === before.profile;
  const name = model.alias ?? model.id;
  // A profile brings its own model and effort.
  const hasChosenModel = isSameProfile && name !== (before.model.alias ?? before.model.id);
  return {
    ...(mode !== before.mode && { mode }),
    ...(hasChosenModel && { model: { provider: model.provider, model: name } }),
    ...(isSameProfile && !hasChosenModel && effort !== before.effort && { effort }),
    ...(!isSameProfile && !isPlanning && !before.isPlanning && { profile }),
  };
}

const commandsToRestore = ({ profile, model, effort, isPlanning }: ChatState): Command[] => [
  ...(profile ? [{ type: "set_profile", name: profile } as const] : []),
  ...(model ? [{ type: "set_model", ...model } as const] : []),
  ...(effort ? [{ type: "set_effort", effort } as const] : []),
  ...(isPlanning ? [{ type: "set_planning", isOn: true } as const] : []),
];

/** Creates the holder of the session of the conversation `key`. `onEvent` is given the events of each that it opens. */
export function createChatSession(
  { env, config, project, log }: ChatContext,
  key: string,
  link: () => ChatLink,
  onEvent: (event: Event, session: Session) => void,
): ChatSession {
  const records = openRecordFolder(join(channelStateFolder(env), "chats"), { version: 1, schema: CHAT_STATE }, log);
  const saved = records.read(key);
  let stored = saved ?? {};
  let isUnreadable = !saved && records.has(key);
  let session: Session | undefined;

  function store(state: ChatState): void {
    if (isUnreadable || JSON.stringify(state) !== JSON.stringify(stored)) records.write(key, state);
    stored = state;
    isUnreadable = false;
  }

  async function openSession(resume: string | undefined): Promise<Session> {
    const mode = lowerMode(stored.mode ?? config.mode, config.mode);
    try {
      return await project.openSession(
        { frontEnd: "chat", attended: true, mode, maxMode: config.mode, resume },
        { chat: link() },
      );
    } catch (error) {
      if (!(error instanceof HostError && resume)) throw error;
      if (error.code === "not_found") return openSession(undefined);
      if (error.code !== "in_use") throw error;
      throw new UsageError("This chat's session is open in a terminal. Close it there and write again, or send /new.");
    }
  }

  async function close(): Promise<void> {
    const closing = session?.close();
    session = undefined;
    if (closing) await within(GRACE_MS, closing);
  }

  return {
    close,
    current: () => session,
    async open() {
      if (session) return session;
      // The chat may have chosen a lower mode, or a profile that limits the model.
      if (isUnreadable && records.isNewer(key))
        throw new UsageError("This chat's saved choices are from a newer flash. Upgrade flash to go on.");
      if (isUnreadable) throw new UsageError("This chat's saved choices are damaged. /new starts afresh.");
      const opened = await openSession(stored.session);
      session = opened;
      opened.subscribe((event) => onEvent(event, opened));
      try {
        store({ ...stored, session: opened.state().id });
        for (const command of commandsToRestore(stored)) {
          const reply = await opened.send(command);
          // A profile may be what limits the model, so nothing runs without it.
          if (!reply.ok) throw new UsageError(`${reply.error.message} This chat had chosen that. /new starts afresh.`);
        }
        return opened;
      } catch (error) {
        await close();
        throw error;
      }
    },
    remember(before) {
      const now = session?.state();
      if (now)
        store({ ...stored, ...(before && choicesBetween(before, now)), isPlanning: now.isPlanning || undefined });
    },
    async leave() {
      await close();
      store({ mode: stored.mode });
    },
  };
}
