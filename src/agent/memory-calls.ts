// Carries out an agent's calls of the memory and knowledge_search tools.

import { REDACTED, type Redactor } from "../base/secrets.ts";
import type { Embedder } from "../memory/index/vectors.ts";
import type { NoteKeeper } from "../memory/notes/notes.ts";
import type { Policy } from "../policy/verdict.ts";
import type { Workspace } from "../system/workspace.ts";
import { failure, type KnowledgeQuery, type MemoryCall, type ToolResult } from "../tools/tool.ts";
import type { SessionLog } from "./log.ts";

/** The parts of an agent that its memory and knowledge need. */
export type MemorySource = {
  log: SessionLog;
  workspace: Workspace;
  redactor: Redactor;
  policy(): Policy;
  /** Gives the embedder, if `embeddings` is configured. */
  embedder?(): Promise<Embedder | undefined>;
};

/** The room that each hit takes besides its passage. */
const HIT_HEADING_BYTES = 150;
const MIN_HIT_BYTES = 200;

/** Whether files may have changed since an agent's last search checked them all. */
const changesByLog = new WeakMap<SessionLog, { arePossible: boolean }>();

/** Returns an agent as one who works with the notes. */
export const keeperOf = ({ log, workspace, redactor }: MemorySource): NoteKeeper => ({
  project: workspace,
  session: log.id,
  redact: redactor.text,
  warn: log.warn,
});

/** Carries out a call of the memory tool. It needs no approval, so the user is told of each change in full. */
export async function callMemory(agent: MemorySource, call: MemoryCall, signal: AbortSignal): Promise<ToolResult> {
  const { action, text, id } = call;
  const keeper = keeperOf(agent);
  const { cleanTags } = await import("../memory/notes/format.ts");
  const { describeSaved, findNote, forgetNote, saveNote, updateNote } = await import("../memory/notes/notes.ts");
  // Models that fill in every field give an empty list for one that they do not mean.
  const tags = call.tags?.length ? call.tags : undefined;
  function done(forModel: string, forUser: string): ToolResult {
    agent.log.inform(forUser);
    return { ok: true, text: forModel };
  }

  if (action === "search") {
    const { searchMemory } = await import("../memory/search.ts");
    const query = text ?? id ?? "";
    return { ok: true, text: await searchMemory(keeper, { query, tags: cleanTags(tags ?? []), signal }) };
  }
  if (action === "save") {
    const note = await saveNote(keeper, {
      text: text ?? "",
      tags,
      scope: call.scope === "global" ? "global" : "project",
    });
    const hidden = note.text.includes(REDACTED) ? " A key in it was left out." : "";
    return done(`Saved as ${note.id}.${hidden}`, describeSaved(note));
  }
  if (!id) return failure(`Give the id of the note to ${action}. A search shows each note's id.`);
  const old = await findNote(keeper, id);
  if (action === "forget") {
    await forgetNote(keeper, old);
    return done(`Forgot ${id}.`, `Forgot ${id}: ${old.text}`);
  }
  if (text === undefined && !tags) return failure("Give the note's new text, or its new tags.");
  const note = await updateNote(keeper, old, { text, tags });
  return done(`Updated ${id}.`, describeSaved(note) + (note.text === old.text ? "" : `\nIt was: ${old.text}`));
}

/** The user may have changed files before any prompt, and a call may have that writes or runs a command. */
function trackChanges(log: SessionLog): { arePossible: boolean } {
  const changes = { arePossible: true };
  changesByLog.set(log, changes);
  log.onRecord((entry) => {
    const mayHaveWritten = entry.type === "result" && (entry.changes || entry.exitCode !== undefined);
    if (entry.type === "user" || mayHaveWritten) changes.arePossible = true;
  });
  return changes;
}

/** Carries out a call of the knowledge_search tool. What the search lacked is told to both the model and the user. */
export async function callKnowledge(
  agent: MemorySource,
  call: KnowledgeQuery,
  signal: AbortSignal,
): Promise<ToolResult> {
  const { log, workspace, redactor } = agent;
  const { query, limit, maxBytes } = call;
  const { searchKnowledge } = await import("../memory/knowledge/knowledge.ts");
  const { describeHits } = await import("../memory/knowledge/describe.ts");
  const user = {
    policy: agent.policy(),
    redact: redactor.text,
    embedder: await agent.embedder?.(),
    signal,
    warn: log.warn,
  };
  const found = await searchKnowledge(user, { query, limit, changes: changesByLog.get(log) ?? trackChanges(log) });
  for (const note of found.notes) log.warn(note);
  const maxBytesEach = Math.max(MIN_HIT_BYTES, Math.floor(maxBytes / limit) - HIT_HEADING_BYTES);
  const notes = found.notes.map((note) => `[${note}]`);
  return { ok: true, text: [describeHits(found, workspace, maxBytesEach), ...notes].join("\n\n") };
}
