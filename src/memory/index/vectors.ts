// Search by meaning: stores an embedding for each passage, ranks by cosine, and blends that with the ranking by words.

import { type Index, rowsOf, writeTo } from "./database.ts";
import type { Ranked } from "./ranking.ts";

/** Turns texts into vectors. Only vectors of the same `name` can be compared. */
export type Embedder = {
  name: string;
  embed(texts: readonly string[], use: "document" | "query", signal: AbortSignal): Promise<number[][]>;
};

const BATCH_PASSAGES = 32;
const WITHOUT_VECTOR = "FROM passages WHERE NOT EXISTS (SELECT 1 FROM vectors WHERE id = passages.id AND model = ?)";

/** A byte for each number is a quarter of the size, and precise enough for a cosine, which does not depend on scale. */
function quantize(vector: readonly number[]): Int8Array {
  const largest = vector.reduce((most, value) => Math.max(most, Math.abs(value)), Number.MIN_VALUE);
  return Int8Array.from(vector, (value) => Math.round((value / largest) * 127));
}

/** Returns how many passages have no vector from this embedder yet. */
const countWithoutVector = (index: Index, { name }: Embedder): number =>
  Number(index.prepare(`SELECT count(*) AS count ${WITHOUT_VECTOR}`).get(name)?.count);

/**
 * Embeds the passages that have no vector, and returns how many are left. It starts no more batches once `most` are done.
 * Each batch is stored as it comes.
 */
export async function embedPassages(
  index: Index,
  embedder: Embedder,
  options: { most: number; signal: AbortSignal; onProgress?(done: number, total: number): void },
): Promise<number> {
  const { most, signal, onProgress } = options;
  const total = countWithoutVector(index, embedder);
  const next = `SELECT id, text ${WITHOUT_VECTOR} AND id > ? ORDER BY id LIMIT ${BATCH_PASSAGES}`;
  const store = index.prepare("REPLACE INTO vectors SELECT id, ?, ? FROM passages WHERE id = ?");
  for (let done = 0, lastId = 0; done < total; done += BATCH_PASSAGES) {
    if (done >= most) return total - done;
    onProgress?.(done, total);
    const batch = rowsOf<{ id: number; text: string }>(index, next, embedder.name, lastId);
    if (batch.length === 0) break;
    const texts = batch.map(({ text }) => text);
    const vectors = await embedder.embed(texts, "document", signal);
    await writeTo(index, signal, () => {
      for (const [at, { id }] of batch.entries()) store.run(embedder.name, quantize(vectors[at] ?? []), id);
    });
    lastId = batch.at(-1)?.id ?? lastId;
  }
  return 0;
}

/** Returns the cosine of the angle between two vectors, times the length of the first, which is the same for all of a search. */
function similarity(query: Float32Array, stored: Int8Array): number {
  let product = 0;
  let squares = 0;
  for (let at = 0; at < stored.length; at++) {
    const value = stored[at] ?? 0;
    product += value * (query[at] ?? 0);
    squares += value * value;
  }
  return product / Math.sqrt(squares || 1);
}

/**
 * Returns the `limit` passages that are nearest in meaning to a query's vector. If the embedder's vectors have changed
 * in length, it also deletes the old ones from the index.
 */
export async function rankByMeaning(
  index: Index,
  embedder: Embedder,
  { vector: numbers, limit, signal }: { vector: number[]; limit: number; signal: AbortSignal },
): Promise<Ranked[]> {
  const wanted = Float32Array.from(numbers);
  const ranked: Ranked[] = [];
  let hasOtherSize = false;
  for (const { id, vector } of index.prepare("SELECT id, vector FROM vectors WHERE model = ?").iterate(embedder.name)) {
    const { buffer, byteOffset, length } = vector as Uint8Array;
    if (length !== wanted.length) hasOtherSize = true;
    else ranked.push({ id: Number(id), score: similarity(wanted, new Int8Array(buffer, byteOffset, length)) });
  }
  // The server has another model under the same name now, so those passages must be embedded again.
  const dropOthers = index.prepare("DELETE FROM vectors WHERE length(vector) <> ?");
  if (hasOtherSize) await writeTo(index, signal, () => dropOthers.run(wanted.length));
  return ranked.sort((a, b) => b.score - a.score).slice(0, limit);
}

/**
 * Merges two rankings by adding their scores, each scaled to at most 1: from zero for the words, and from its last passage
 * for the meaning. So the best match of an exact name stays near the top even if the model knows nothing of it. A tie goes
 * to the words.
 */
export function blend(byWords: readonly Ranked[], byMeaning: readonly Ranked[]): Ranked[] {
  const points = new Map<number, number>();
  function award(ranked: readonly Ranked[], floor: number): void {
    const range = (ranked[0]?.score ?? 0) - floor;
    for (const { id, score } of ranked) points.set(id, (points.get(id) ?? 0) + (range ? (score - floor) / range : 1));
  }
  award(byWords, 0);
  // Unrelated texts have a cosine well above zero, and how far differs from model to model.
  award(byMeaning, byMeaning.at(-1)?.score ?? 0);
  return [...points].map(([id, score]) => ({ id, score })).sort((a, b) => b.score - a.score);
}
