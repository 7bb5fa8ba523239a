// /memory: shows, adds, searches, edits, forgets and exports the notes that last between sessions.

import { existsSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { SUMMARY_PREFACE } from "../../agent/context/in-view.ts";
import { reasonOf, UsageError } from "../../base/errors.ts";
import { lookup } from "../../base/json.ts";
import { expandHome } from "../../base/paths.ts";
import { oneLine, plural } from "../../base/text.ts";
import { detailsOf } from "../../memory/notes/format.ts";
import {
  describeNote,
  describeSaved,
  findNote,
  forgetNote,
  listNotes,
  type NoteKeeper,
  saveNote,
  updateNote,
} from "../../memory/notes/notes.ts";
import { offersIn } from "../../memory/notes/offers.ts";
import { notesFile, SCOPES } from "../../memory/paths.ts";
import { setAsideCopies } from "../../memory/set-aside.ts";
import type { CommandOf } from "../commands.ts";
import { HostError, type MenuItem, message, type View } from "../replies.ts";
import type { CommandContext } from "../session-parts.ts";
import { splitFirstWord, unquotePath } from "../syntax.ts";
import { choiceOf, type SlashHandler } from "./command.ts";
import { withProgress } from "./progress.ts";

type Action = (argument: string, keeper: NoteKeeper, context: CommandContext) => Promise<View>;

const USAGE =
  "Give one of: /memory list, save [--global] TEXT, search WORDS, update ID TEXT, forget ID, merge ID,ID TEXT, keep, export [PATH].";
const EMPTY = "There are no notes yet. The agent saves them as it works, and so does /memory save TEXT.";

const memoryCommand = (argument: string): CommandOf<"slash"> => ({ type: "slash", name: "memory", argument });
const page = (text: string): View => ({ type: "text", title: "Memory", text });

/** Returns the user of a session as one who works with the notes. */
export const keeperFor = ({ workspace, conversation, project, warn }: CommandContext): NoteKeeper => ({
  project: workspace,
  session: conversation().id,
  redact: project.redactor.text,
  warn,
});

const damageLines = ({ project }: NoteKeeper): string[] =>
  SCOPES.flatMap((scope) => setAsideCopies(notesFile(project, scope))).map((path) => `Damaged, and set aside: ${path}`);

const list: Action = async (_, keeper) => {
  const notes = (await listNotes(keeper)).map(describeNote);
  const files = SCOPES.map((scope) => notesFile(keeper.project, scope)).filter((file) => existsSync(file));
  const places = [...files.map((file) => `To edit as text: ${file}`), ...damageLines(keeper)];
  return page([notes.join("\n") || EMPTY, places.join("\n")].filter(Boolean).join("\n\n"));
};

async function browse(keeper: NoteKeeper): Promise<View> {
  const items = (await listNotes(keeper)).reverse().map(({ id, date, scope, text }) => ({
    label: oneLine(text, 200),
    detail: `${date}${scope === "global" ? " · all projects" : ""}`,
    command: choiceOf("memory", "open", id),
  }));
  const about = damageLines(keeper);
  if (items.length === 0) return message([EMPTY, ...about].join("\n"));
  return { type: "menu", title: "Memory", about, items, isSearchable: true, verbs: { choose: "opens" } };
}

async function open(id: string, keeper: NoteKeeper): Promise<View> {
  const note = await findNote(keeper, id);
  const items = [
    { label: "Edit", command: memoryCommand(`update ${id}`) },
    { label: "Forget", command: memoryCommand(`forget ${id}`) },
    { label: "Back", command: memoryCommand("") },
  ];
  return { type: "menu", title: "Note", about: [detailsOf(note), ...note.text.split("\n")], items };
}

/** The note's text may follow `--global`, `--tags A,B` and `--`. */
const save: Action = async (argument, keeper) => {
  const [options = ""] = /^(?:(?:--global|--tags[= ]\S+)(?:\s+|$))*(?:--\s+)?/.exec(argument) ?? [];
  const tags = /--tags[= ](\S+)/.exec(options)?.slice(1);
  const scope = /(^|\s)--global\b/.test(options) ? "global" : "project";
  return message(describeSaved(await saveNote(keeper, { text: argument.slice(options.length), tags, scope })));
};

const search: Action = async (query, keeper, context) => {
  const { searchMemory } = await import("../../memory/search.ts");
  return withProgress(context, "Stopped.", async (report) => {
    report("Searching");
    return page(await searchMemory(keeper, { query, signal: context.signal }));
  });
};

/** With no text, it puts the note in the user's editor, as the command that saves it. */
const update: Action = async (argument, keeper, { limits }) => {
  const [id, text] = splitFirstWord(argument);
  if (!id) throw new HostError("bad_input", USAGE);
  const note = await findNote(keeper, id);
  const command = `/memory update ${id} ${note.text}`;
  if (!text && limits.isOwner) return { type: "draft", text: command };
  if (!text) throw new UsageError(`Give the note's new text. As it is now: ${command}`);
  return message(describeSaved(await updateNote(keeper, note, { text })));
};

const merge: Action = async (argument, keeper) => {
  const [ids, text] = splitFirstWord(argument);
  const [note, ...merged] = await Array.fromAsync(new Set(ids.split(",")), (id) => findNote(keeper, id));
  if (!note || merged.length === 0) throw new HostError("bad_input", USAGE);
  return message(describeSaved(await updateNote(keeper, note, { text, merged })));
};

const forget: Action = async (id, keeper) => {
  if (!id) throw new HostError("bad_input", USAGE);
  const note = await findNote(keeper, id);
  await forgetNote(keeper, note);
  return message(`Forgot ${id}: ${note.text}`);
};

/** Returns what the conversation's latest summary offers to keep, and is not a note yet. */
async function openOffers(keeper: NoteKeeper, { conversation }: CommandContext): Promise<string[]> {
  const messages = conversation().isSaved() ? (await conversation().log()).conversation.messages : [];
  const texts = messages.flatMap((each) => (each.role === "user" && !each.said ? each.text : []));
  const saved = new Set((await listNotes(keeper)).map(({ text }) => text));
  return offersIn(texts.findLast((text) => text.includes(SUMMARY_PREFACE)) ?? "").filter((offer) => !saved.has(offer));
}

/** Offers a menu of what the last compaction found worth keeping. With "all", it saves all of that. */
const keep: Action = async (argument, keeper, context) => {
  if (argument && argument !== "all") throw new HostError("bad_input", "Give /memory keep, or /memory keep all.");
  const offers = await openOffers(keeper, context);
  if (offers.length === 0) return message("No compaction of this conversation has anything left to offer.");
  if (argument) {
    const notes = await Array.fromAsync(offers, (text) => saveNote(keeper, { text, scope: "project" }));
    return message(notes.map(describeSaved).join("\n"));
  }
  if (!context.limits.attended) return page([...offers, "", "/memory keep all saves these."].join("\n"));
  const items: MenuItem[] = offers.map((text) => ({ label: text, command: choiceOf("memory", "keep", text) }));
  return {
    type: "menu",
    title: "Worth keeping",
    items: [...items, { label: "Keep all", command: memoryCommand("keep all") }],
  };
};

async function keepOne(text: string, keeper: NoteKeeper, context: CommandContext): Promise<View> {
  const saved = describeSaved(await saveNote(keeper, { text, scope: "project" }));
  const next = await keep("", keeper, context);
  return next.type === "menu" ? { ...next, about: [saved] } : message(saved);
}

/** Gives all the notes as text: as the answer, or in a new file. */
const exportNotes: Action = async (typedPath, keeper, { limits, workspace }) => {
  const notes = await listNotes(keeper);
  const text = keeper.redact(notes.map(describeNote).join("\n\n"));
  if (notes.length === 0) return message(EMPTY);
  if (!typedPath) return page(text);
  if (!limits.isOwner && !limits.isOneShot) throw new UsageError("Only the REPL and -p can export to a file.");
  const path = resolve(workspace.root, expandHome(unquotePath(typedPath), workspace.env));
  try {
    writeFileSync(path, `${text}\n`, { flag: "wx", mode: 0o600 });
  } catch (error) {
    throw new UsageError(`Cannot write ${path}: ${reasonOf(error)}.`);
  }
  return message(`Exported ${plural(notes.length, "note")} to ${path}.`, { value: path });
};

const ACTIONS: Record<string, Action> = {
  ...{ list, save, search, update, merge, forget, keep, export: exportNotes },
  ...{ show: list, add: save, edit: update, remove: forget, delete: forget },
};

/** `/memory [ACTION …]` works with the notes. Alone, it offers them in a menu, or with nobody there lists them. */
export const memory: SlashHandler = ({ argument, choice }, context) => {
  const keeper = keeperFor(context);
  if (choice?.action === "keep") return keepOne(choice.target ?? "", keeper, context);
  if (choice) return open(choice.target ?? "", keeper);
  if (!argument && context.limits.attended) return browse(keeper);
  const [word, rest] = splitFirstWord(argument);
  const action = lookup(ACTIONS, word || "list");
  if (!action) throw new HostError("bad_input", USAGE);
  return action(rest, keeper, context);
};
