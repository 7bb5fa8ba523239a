// Tells the model which skills or agents there are. A long list is shortened, so it can also be searched.

import { clip } from "../base/text.ts";
import type { Skill } from "./skills.ts";

/** A skill or an agent, as the model chooses it. */
type CatalogEntry = { name: string; description: string };

const MAX_LIST_BYTES = 8 * 1024;
const DESCRIPTION_LENGTHS = [1024, 400, 200, 100, 50];
/** With descriptions shorter than this, the model is told how to search. */
const USEFUL_LENGTH = 200;
const MAX_MATCHES = 15;

const linesOf = (entries: readonly CatalogEntry[], length: number): string =>
  entries.map(({ name, description }) => `- ${name}: ${clip(description, length)}`).join("\n");

/**
 * Lists entries in at most 8 KiB. Descriptions are cut to `maxLength`, shortened further, and then dropped, before any
 * name is. `argument` says which argument of a tool takes a name, if one does.
 */
export function formatCatalog(entries: readonly CatalogEntry[], argument?: string, maxLength = Infinity): string {
  const howToSearch = argument
    ? `To search these ${entries.length} by description, give "?keywords" as the ${argument}.\n`
    : "";
  for (const length of DESCRIPTION_LENGTHS.filter((each) => each <= maxLength)) {
    const lines = linesOf(entries, length);
    if (lines.length > MAX_LIST_BYTES || Buffer.byteLength(lines) > MAX_LIST_BYTES) continue;
    return length < USEFUL_LENGTH ? howToSearch + lines : lines;
  }
  let bytes = 0;
  const names = entries.flatMap(({ name }) => {
    bytes += Buffer.byteLength(name) + 1;
    return bytes <= MAX_LIST_BYTES ? name : [];
  });
  const more = names.length < entries.length ? ` [and ${entries.length - names.length} more]` : "";
  return `${howToSearch}${names.join(" ")}${more}`;
}

/**
 * Returns the list of skills for the system prompt, or an empty string if the model may use none. A model that has no
 * skill tool is told their files.
 */
export function describeSkills(skills: readonly Skill[], hasTool = true): string {
  const offered = skills.filter(({ isForModel }) => isForModel);
  if (offered.length === 0) return "";
  const entries = hasTool ? offered : offered.map(({ path, description }) => ({ name: path, description }));
  const how = hasTool ? "load it with the skill tool" : "read its file";
  return `Skills. When one fits the task, ${how} before you start:\n${formatCatalog(entries, hasTool ? "skill's name" : undefined)}`;
}

/** Finds an entry by its name. A plugin's `PLUGIN:NAME` also answers to `NAME`, unless another does too. */
export function findByName<T extends { name: string }>(entries: readonly T[], wanted: string): T | undefined {
  const [only, other] = entries.filter(({ name }) => name.endsWith(`:${wanted}`));
  return entries.find(({ name }) => name === wanted) ?? (other ? undefined : only);
}

/** Whether the model gave keywords to search for, such as "?pdf forms", in place of a name. */
export const isSearch = (name: string): boolean => name.startsWith("?");

/** Lists the entries that best match some keywords. A rare word counts for more, and so does one in a name. */
export function searchCatalog(entries: readonly CatalogEntry[], keywords: string): string {
  const words = keywords.toLowerCase().split(/[\s?,]+/, 20);
  const scores = new Map<CatalogEntry, number>();
  for (const word of words.filter(Boolean)) {
    const matching = entries.filter(({ name, description }) => `${name} ${description}`.toLowerCase().includes(word));
    for (const entry of matching) {
      const weight = entry.name.toLowerCase().includes(word) ? 2 : 1;
      scores.set(entry, (scores.get(entry) ?? 0) + weight / matching.length);
    }
  }
  const best = [...scores].sort(([, a], [, b]) => b - a).map(([entry]) => entry);
  const more = best.length > MAX_MATCHES ? `\n[and ${best.length - MAX_MATCHES} more]` : "";
  return linesOf(best.slice(0, MAX_MATCHES), 400) + more || "Nothing matches. Try other keywords.";
}
