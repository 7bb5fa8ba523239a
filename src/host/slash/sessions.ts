// The slash commands about saved sessions: /sessions, /resume, /title, /fork, /export and /clear.

import { resolve } from "node:path";
import { UsageError } from "../../base/errors.ts";
import { expandHome } from "../../base/paths.ts";
import { oneLine, plural } from "../../base/text.ts";
import { TITLE_CHARS } from "../../sessions/conversation.ts";
import { type ListedSession, listSessions, searchSessions } from "../../sessions/listing.ts";
import type { StoredSession } from "../../sessions/paths.ts";
import { checkWorkspace, deleteSession, exportTo, forkSession } from "../../sessions/saved.ts";
import { confirmMenu, HostError, message, type View } from "../replies.ts";
import type { CommandContext, SessionParts } from "../session-parts.ts";
import { unquotePath } from "../syntax.ts";
import { choiceOf, type SlashHandler } from "./command.ts";

type SessionsSource = Pick<
  SessionParts,
  "workspace" | "conversation" | "turns" | "switchTo" | "limits" | "sessionFolder" | "acceptLostFolder"
>;

const AGE_UNITS = [
  { unit: "day", ms: 86_400_000 },
  { unit: "hour", ms: 3_600_000 },
  { unit: "minute", ms: 60_000 },
];

function describeAge(time: number): string {
  const age = Date.now() - time;
  const largest = AGE_UNITS.find(({ ms }) => age >= ms);
  return largest ? `${plural(Math.floor(age / largest.ms), largest.unit)} ago` : "just now";
}

function requireSaved({ conversation }: SessionsSource): StoredSession {
  if (!conversation().isSaved()) throw new UsageError("Nothing has been saved in this session yet.");
  return conversation();
}

async function findListed(id: string | undefined, { workspace }: SessionsSource): Promise<ListedSession> {
  const listed = (await listSessions(workspace)).find((each) => each.id === id);
  if (!listed) throw new UsageError("Give the whole id of one of this folder's sessions: /sessions delete ID.");
  return listed;
}

async function switchToSaved(listed: ListedSession, source: SessionsSource): Promise<View | undefined> {
  if (listed.id === source.conversation().id) return message("That is this session.");
  source.turns.requireIdle();
  checkWorkspace(listed, source.workspace, source.acceptLostFolder);
  try {
    await source.switchTo(listed);
    return undefined;
  } catch (error) {
    if (!(error instanceof HostError && error.code === "in_use")) throw error;
    return confirmMenu("In use", [error.message], "Go on in a copy of it", choiceOf("sessions", "fork", listed.id));
  }
}

async function goOnInCopy(from: StoredSession, source: SessionsSource): Promise<View> {
  source.turns.requireIdle();
  checkWorkspace(from, source.workspace, source.acceptLostFolder);
  const copy = await forkSession(from, source.workspace, source.sessionFolder);
  await source.switchTo(copy);
  return message(`This is now a copy. The original is ${from.id}.`, { value: copy.id });
}

async function remove(listed: ListedSession, isConfirmed: boolean, source: SessionsSource): Promise<View> {
  const { id, title } = listed;
  if (id === source.conversation().id && !source.limits.isOneShot)
    throw new UsageError("This session is open. /clear leaves it.");
  if (source.limits.attended && !isConfirmed) {
    const about = [`${title} (${id})`, "Its transcript and undo history will be deleted."];
    return confirmMenu("Delete", about, "Delete it", choiceOf("sessions", "confirm_delete", id));
  }
  await deleteSession(listed, source.workspace);
  return message(`Deleted ${id}.`);
}

/** What choosing a session from the menu can do, and the word for it in the menu's hint. */
const MENU_VERBS = { resume: "resumes", fork: "copies", delete: "deletes" };

/** Offers the sessions in which all the words were said. With nobody there, it lists them. */
async function offerSessions(words: string, action: keyof typeof MENU_VERBS, context: CommandContext): Promise<View> {
  const { workspace, limits, conversation, signal, detach } = context;
  detach();
  const found = await searchSessions(workspace, words, signal);
  if (!limits.attended)
    return message(found.map(({ id, title }) => `${id}  ${title}`).join("\n") || "There is no such session.");
  if (found.length === 0)
    throw new UsageError(words ? "No session mentions that." : "This folder has no saved session yet.");

  const openId = conversation().id;
  const items = found.map(({ id, title, changedAt }) => ({
    label: title || "(no title)",
    detail: `${id === openId ? "open" : describeAge(changedAt)} · ${id}`,
    command: choiceOf("sessions", action, id),
    removeCommand: choiceOf("sessions", "delete", id),
  }));
  const verbs = { choose: MENU_VERBS[action], remove: action === "delete" ? undefined : MENU_VERBS.delete };
  return { type: "menu", title: "Sessions", items, isSearchable: true, verbs };
}

/** `/sessions [WORDS | delete [ID]]` lists the folder's sessions, or those in which all the words were said, or deletes one. */
export const sessions: SlashHandler = async ({ argument, choice }, context) => {
  if (choice) {
    const listed = await findListed(choice.target, context);
    if (choice.action === "resume") return switchToSaved(listed, context);
    if (choice.action === "fork") return goOnInCopy(listed, context);
    return remove(listed, choice.action === "confirm_delete", context);
  }
  const [deleting, idToDelete] = /^delete(?:\s+(\S+))?$/.exec(argument) ?? [];
  if (deleting && (idToDelete || !context.limits.attended))
    return remove(await findListed(idToDelete, context), false, context);
  return deleting ? offerSessions("", "delete", context) : offerSessions(argument, "resume", context);
};

/**
 * `/resume [latest | ID | TITLE | WORDS]` goes on with the session that is named, or else offers those in which all the
 * words were said. With the choice "fork" it offers to go on in a copy.
 */
export const resume: SlashHandler = async ({ argument, choice }, context) => {
  if (!argument) return offerSessions("", choice?.action === "fork" ? "fork" : "resume", context);
  const others = (await listSessions(context.workspace)).filter(({ id }) => id !== context.conversation().id);
  const [named, another] =
    argument === "latest"
      ? others.slice(0, 1)
      : others.filter(({ id, title }) => id === argument || title === argument);
  return named && !another ? switchToSaved(named, context) : offerSessions(argument, "resume", context);
};

/** `/title TEXT` names the session. */
export const title: SlashHandler = async ({ argument }, { conversation, project }) => {
  // Keys are hidden before the text is cut, since half a key would no longer match.
  const text = oneLine(project.redactor.text(argument), TITLE_CHARS);
  if (!text) throw new UsageError("Give the title: /title TEXT.");
  const log = await conversation().log();
  log.record({ type: "title", text });
  return message("Titled.", { value: text });
};

/** `/fork` copies the session, and goes on in the copy. */
export const fork: SlashHandler = (_, context) => goOnInCopy(requireSaved(context), context);

/** `/export [PATH]` saves the whole session as a Markdown file. It never overwrites one. */
export const exportSession: SlashHandler = async ({ argument }, context) => {
  const { root, env } = context.workspace;
  const session = requireSaved(context);
  const path = resolve(root, expandHome(unquotePath(argument) || `flash-${session.id}.md`, env));
  await exportTo(session, path);
  return message(`Exported to ${path}.`, { value: path });
};

/** `/clear` stops any turn, and starts a new conversation. */
export const clear: SlashHandler = async (_, { turns, switchTo }) => {
  turns.discardWaiting();
  turns.interrupt();
  await turns.idle();
  await switchTo();
  return undefined;
};
