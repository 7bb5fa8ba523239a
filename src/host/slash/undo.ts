// The slash commands that show and take back changes: /diff, /undo, /redo and /rewind. When someone is there, each first
// shows what it would do, and asks.

import { UsageError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { listSessions } from "../../sessions/listing.ts";
import { describeCheckpoint } from "../../sessions/markdown.ts";
import { type RewindPoint, readRewindPoints, readTranscript } from "../../sessions/reader.ts";
import type { Entry } from "../../sessions/record.ts";
import { describePlan, describeUncovered } from "../../sessions/restore-text.ts";
import { type RewindTarget, rewindTo } from "../../sessions/rewind.ts";
import { recordedEncoding } from "../../tools/seen.ts";
import { openUndo, type RestorePlan } from "../../undo/undo.ts";
import { historyEvent } from "../events.ts";
import { confirmMenu, HostError, type MenuView, type MessageView, message, type View } from "../replies.ts";
import type { SessionParts } from "../session-parts.ts";
import { mayShowChangesTo, withheldNote } from "../session-policy.ts";
import { choiceOf, type SlashCall, type SlashHandler } from "./command.ts";

const MAX_SESSIONS_SEARCHED = 20;
const REWIND_USAGE =
  "Give /rewind N, for the conversation and the files before prompt N. Add files or conversation for only one.";

type UndoSource = Pick<SessionParts, "conversation" | "workspace" | "limits" | "turns" | "project" | "emit">;

/** What a rewind takes back. */
type RewindScope = "both" | "conversation" | "files";

/** `/diff [git | TARGET]` shows the net change that the session has made to each file, or else a change from git. */
export const diff: SlashHandler = async ({ argument }, context) => {
  const { conversation, limits } = context;
  const fromGit = async () => (await import("./git.ts")).showGitDiff(argument, context);
  if (argument) return fromGit();
  const history = await conversation().undo();
  const seen = conversation().isSaved() ? (await readTranscript(conversation().file)).conversation.seen : {};
  const changed = await history.changes(undefined, (real) => recordedEncoding(seen[real]));
  const mayShow = mayShowChangesTo(context);
  const files = changed.filter(({ path }) => mayShow(path));
  const withheld = changed.filter(({ path }) => !mayShow(path)).map(({ path }) => withheldNote(path));
  const notes = [...withheld, ...describeUncovered(history.listUncovered())];
  if (files.length + notes.length > 0) return { type: "diff", files, notes };
  // Someone who asks then most likely wants to see their own changes.
  const uncommitted = limits.attended ? await fromGit().catch(() => undefined) : undefined;
  if (uncommitted?.type === "diff") return { ...uncommitted, title: `${uncommitted.title}, none by this session` };
  return message("This session has changed no files.", { value: "The session has changed no files." });
};

/** Puts the files back, and returns the entries that say so and that move the conversation. */
async function putBack(target: RewindTarget, { conversation }: UndoSource): Promise<Entry[]> {
  const { file, undo } = conversation();
  return rewindTo(target, file, await undo());
}

/** Records what `putBack` returned. Returns a message on what was done, if anything was. */
async function recordAndTell(entries: Entry[], { conversation }: UndoSource): Promise<MessageView | undefined> {
  const { record } = await conversation().log();
  for (const entry of entries) record(entry);

  const plan = entries.find((entry) => entry.type === "restored")?.plan;
  const lines = entries.flatMap((entry) => (entry.type === "checkpoint" ? describeCheckpoint(entry) : []));
  if (plan) lines.push(...describePlan(plan, true));
  if (lines.length === 0) return undefined;
  const isIncomplete =
    plan && (plan.isUnfinished || plan.skipped.length > 0 || (plan.restores.length === 0 && plan.uncovered.length > 0));
  return message(lines.join("\n"), { incomplete: isIncomplete ? "Not everything was put back." : undefined });
}

/** A quick question makes a new latest session, which hides the one that changed files. This names that one. */
async function earlierChangesHint({ workspace, project, conversation }: UndoSource): Promise<string> {
  const [latest, ...earlier] = (await listSessions(workspace)).slice(0, MAX_SESSIONS_SEARCHED);
  if (latest?.id !== conversation().id) return "";
  for (const { id, title } of earlier) {
    if (await openUndo(workspace, id, project.warn).planUndo())
      return ` For the changes of "${title}", add --resume ${id}.`;
  }
  return "";
}

async function undoOrRedo(
  direction: RestorePlan["direction"],
  { choice }: SlashCall,
  source: UndoSource,
): Promise<View | undefined> {
  const { conversation, limits, turns } = source;
  turns.requireIdle();
  // The lock comes before the plan, which another writer could otherwise outdate.
  await conversation().log();
  const history = await conversation().undo();
  const plan = await (direction === "undo" ? history.planUndo() : history.planRedo());
  if (!limits.attended) {
    if (plan) return recordAndTell(await putBack({ files: plan }, source), source);
    const hint = direction === "undo" && limits.isOneShot ? await earlierChangesHint(source) : "";
    return message(`There is nothing to ${direction} in session ${conversation().id}.${hint}`);
  }

  if (!plan) throw new UsageError(`There is nothing to ${direction}.`);
  // A yes counts only for the turns that were shown.
  const shownTurns = plan.turns.map(({ id }) => id).join(" ");
  if (choice?.target !== shownTurns) {
    const title = direction === "undo" ? "Undo" : "Redo";
    return confirmMenu(title, describePlan(plan, false), title, choiceOf(direction, "confirm", shownTurns));
  }
  // The `restored` event shows what was done.
  await recordAndTell(await putBack({ files: plan }, source), source);
  return undefined;
}

/** `/undo` takes back the last turn that changed files. */
export const undo: SlashHandler = (call, context) => undoOrRedo("undo", call, context);

/** `/redo` brings back what the last undo took back. */
export const redo: SlashHandler = (call, context) => undoOrRedo("redo", call, context);

function listPrompts(points: readonly RewindPoint[], { limits }: UndoSource): View {
  if (!limits.attended)
    return message([...points.map(({ text }, i) => `${i + 1}  ${oneLine(text, 100)}`), REWIND_USAGE].join("\n"));
  if (points.length === 0) throw new UsageError("There is no prompt to go back to.");
  const items = points.map(({ text, turn }) => ({
    label: oneLine(text, 200) || "(an image)",
    command: choiceOf("rewind", "offer", turn),
  }));
  return { type: "menu", title: "Rewind to before", items: items.reverse(), isSearchable: true };
}

function offerScopes({ turn, text }: RewindPoint, plan: RestorePlan | undefined, preferred: RewindScope): MenuView {
  const labels = { both: "Conversation and files", conversation: "Conversation only", files: "Files only" };
  const scopes: RewindScope[] = plan ? ["both", "conversation", "files"] : ["conversation"];
  return {
    type: "menu",
    title: `Rewind to before "${oneLine(text, 40)}"`,
    about: plan ? describePlan(plan, false) : ["No file has changed since then."],
    items: scopes.map((scope) => ({ label: labels[scope], command: choiceOf("rewind", scope, turn) })),
    selected: Math.max(0, scopes.indexOf(preferred)),
  };
}

async function rewindNow(point: RewindPoint, scope: RewindScope, source: UndoSource): Promise<View | undefined> {
  const { id, file, log, undo } = source.conversation();
  await log();
  const files = scope === "conversation" ? undefined : await (await undo()).planRewind(point.turns());
  const entries = await putBack({ files, conversationBefore: scope === "files" ? undefined : point.turn }, source);
  const movesConversation = entries.some(({ type }) => type === "checkpoint");
  if (movesConversation && !source.limits.isOneShot) {
    const earlier = await readTranscript(file, point.offset);
    source.emit(source.project.redactor.data(historyEvent("rewound", earlier)));
  }
  const done = await recordAndTell(entries, source);
  if (!source.limits.attended) return done ?? message(`No file has changed since then in session ${id}.`);
  return movesConversation ? { type: "draft", text: point.text } : undefined;
}

const scopeOf = (word: string | undefined): RewindScope =>
  word === "files" || word === "conversation" ? word : "both";

/** `/rewind [N [files | conversation]]` returns to how things were before an earlier prompt. Alone, it lists the prompts. */
export const rewind: SlashHandler = async ({ argument, choice }, context) => {
  const { conversation, limits, turns } = context;
  const [, number, scopeWord] = /^(\d+)(?:\s+(files|conversation))?$/.exec(argument) ?? [];
  if (argument && !number) throw new HostError("bad_input", `${REWIND_USAGE} /rewind alone lists the prompts.`);
  turns.requireIdle();
  const points = conversation().isSaved() ? await readRewindPoints(conversation().file) : [];
  if (!argument && !choice) return listPrompts(points, context);

  const point = choice ? points.find(({ turn }) => turn === choice.target) : points[Number(number) - 1];
  if (!point) throw new UsageError(`There is no such prompt. ${REWIND_USAGE} /rewind alone lists the prompts.`);
  if (choice && choice.action !== "offer" && choice.action !== scopeOf(choice.action))
    throw new HostError("bad_input", "That is no choice of /rewind.");
  if (choice && choice.action !== "offer") return rewindNow(point, scopeOf(choice.action), context);
  if (!limits.attended) return rewindNow(point, scopeOf(scopeWord), context);
  const history = await conversation().undo();
  return offerScopes(point, await history.planRewind(point.turns()), scopeOf(scopeWord));
};
