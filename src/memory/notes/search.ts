// Finds the notes that match a query or bear on a prompt. They are few and short, so their index is made for each search
// and never stored.

import { openTemporaryIndex } from "../index/database.ts";
import { rankByWords } from "../index/ranking.ts";
import { createTermWriter, queryTerms, topicTerms } from "../index/terms.ts";
import { ALWAYS_TAG, type ScopedNote } from "./notes.ts";

const MAX_RELEVANT = 5;
const MAX_PROMPT_CHARS = 4000;
/** Only a note that was typed or pasted into its file can be longer. */
const MAX_SEARCHED_CHARS = 100_000;
/** Among at least this many notes, scores are telling enough to leave out those that are far below the best. */
const NOTES_FOR_CUTOFF = 20;
const CUTOFF_SHARE = 0.3;

function rankNotes(notes: readonly ScopedNote[], terms: readonly string[], limit: number) {
  const index = openTemporaryIndex();
  try {
    const termsFor = createTermWriter();
    const add = index.prepare("INSERT INTO terms (rowid, text) VALUES (?, ?)");
    index.exec("BEGIN");
    for (const [at, { id, text, tags }] of notes.entries())
      add.run(at, `${id} ${termsFor([...tags, text].join(" ").slice(0, MAX_SEARCHED_CHARS))}`);
    return rankByWords(index, terms, limit).ranked.flatMap(({ id, score }) => {
      const note = notes[id];
      return note ? { note, score } : [];
    });
  } finally {
    index.close();
  }
}

/** Returns the notes that best match a query, the best first. */
export const searchNotes = (notes: readonly ScopedNote[], query: string, limit: number): ScopedNote[] =>
  rankNotes(notes, queryTerms(query.slice(0, MAX_PROMPT_CHARS)), limit).map(({ note }) => note);

/** Returns the few notes that share a subject with a prompt, and then those that are for every task, the latest first. */
export function notesForPrompt(notes: readonly ScopedNote[], prompt: string): ScopedNote[] {
  const ranked = rankNotes(notes, topicTerms(prompt.slice(0, MAX_PROMPT_CHARS)), MAX_RELEVANT);
  const cutoff = notes.length < NOTES_FOR_CUTOFF ? 0 : (ranked[0]?.score ?? 0) * CUTOFF_SHARE;
  const relevant = ranked.filter(({ score }) => score >= cutoff).map(({ note }) => note);
  return [...new Set([...relevant, ...notes.filter(({ tags }) => tags.includes(ALWAYS_TAG)).reverse()])];
}
