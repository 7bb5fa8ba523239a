// Ranks the passages of an index by the terms that they share with a query, with BM25.

import { type Index, rowsOf } from "./database.ts";

/** A passage's id, and how well it matches. Higher is better. */
export type Ranked = { id: number; score: number };

/** What a search by words found. `missing` are the terms that no passage has. */
type WordRanking = { ranked: Ranked[]; missing: string[] };

const MAX_QUERY_TERMS = 400;
const MAX_SCORED_TERMS = 64;
/** Scoring a passage takes far longer than finding it, so a large index scores this many, or this share if that is more. */
const MIN_CANDIDATES = 3000;
const CANDIDATE_SHARE = 0.1;

const quoted = (term: string): string => `"${term}"`;

/** Returns the best `limit` passages that have any of the terms. */
export function rankByWords(index: Index, terms: readonly string[], limit: number): WordRanking {
  const counter = index.prepare("SELECT count(*) AS count FROM terms WHERE terms MATCH ?");
  const counted = terms
    .slice(0, MAX_QUERY_TERMS)
    .map((term) => ({ term, count: Number(counter.get(quoted(term))?.count) }));
  const missing = counted.filter(({ count }) => count === 0).map(({ term }) => term);
  const rarestFirst = counted
    .filter(({ count }) => count > 0)
    .sort((a, b) => a.count - b.count)
    .slice(0, MAX_SCORED_TERMS);
  if (rarestFirst.length === 0) return { ranked: [], missing };

  const select = "SELECT rowid AS id, -bm25(terms) AS score FROM terms WHERE terms MATCH ?";
  const order = "ORDER BY score DESC, id DESC LIMIT ?";
  const all = rarestFirst.map(({ term }) => quoted(term));
  const total = Number(index.prepare("SELECT count(*) AS count FROM passages").get()?.count);
  const maxCandidates = Math.max(MIN_CANDIDATES, Math.floor(total * CANDIDATE_SHARE));
  if (total <= maxCandidates) return { ranked: rowsOf(index, `${select} ${order}`, all.join(" OR "), limit), missing };

  // BM25 gives no weight to a term that is in half of all passages.
  const scored = all.filter((_, at) => at === 0 || (rarestFirst[at]?.count ?? 0) < total / 2);
  // The candidates are the passages with every term, and then those with each term from the rarest on. The plus sign
  // keeps SQLite from running the whole query once for each.
  const candidates =
    "SELECT found.rowid FROM json_each(?) CROSS JOIN terms AS found WHERE found.terms MATCH value LIMIT ?";
  const ranked = rowsOf<Ranked>(
    index,
    `${select} AND +rowid IN (${candidates}) ${order}`,
    scored.join(" OR "),
    JSON.stringify([scored.join(" AND "), ...scored]),
    maxCandidates,
    limit,
  );
  return { ranked, missing };
}
