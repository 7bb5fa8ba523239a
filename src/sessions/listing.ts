// Lists, searches and finds a folder's saved sessions. Long scans share the event loop, so other sessions go on.

import { existsSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import type { Environment } from "../base/environment.ts";
import { codeOf, ignoreErrors, reasonOf, UsageError } from "../base/errors.ts";
import { clip } from "../base/text.ts";
import { createTimeSlicer, type TimeSlicer } from "../base/time-slicer.ts";
import { type ProjectLocation, sessionsFolder } from "../config/paths.ts";
import { readLines } from "./lines.ts";
import { type StoredSession, sessionFolderOf, siblingPath } from "./paths.ts";
import { readHeader, readTranscript } from "./reader.ts";
import { addTitles, readTitles } from "./titles.ts";

/** A saved session with its project's folder, its title, and when it was last written, in milliseconds since 1970. */
export type ListedSession = StoredSession & { folder: string; changedAt: number; title: string };

/** The error for an id that no saved session has. */
export class NoSuchSessionError extends UsageError {}

async function namesIn(folder: string): Promise<string[]> {
  try {
    return await process.getBuiltinModule("node:fs/promises").readdir(folder);
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return [];
    throw new UsageError(`Cannot read ${folder}: ${reasonOf(error)}.`);
  }
}

/** Returns the sessions in a folder that are not empty, the one that was written last first. */
async function sessionsIn(folder: string): Promise<Omit<ListedSession, "folder" | "title">[]> {
  const slicer = createTimeSlicer();
  const found = [];
  for (const name of await namesIn(folder)) {
    if (!name.endsWith(".jsonl")) continue;
    if (slicer.isDue()) await slicer.yieldIfDue();
    const file = `${folder}/${name}`;
    const stats = statSync(file, { throwIfNoEntry: false });
    if (stats && stats.size > 0) found.push({ id: name.slice(0, -".jsonl".length), file, changedAt: stats.mtimeMs });
  }
  return found.sort((a, b) => b.changedAt - a.changedAt);
}

/** Lists a project's saved sessions, the latest first. A title that the index lacks is read from its transcript. */
export async function listSessions(project: ProjectLocation): Promise<ListedSession[]> {
  const folder = sessionFolderOf(project);
  const titles = readTitles(folder);
  const slicer = createTimeSlicer();
  const listed: ListedSession[] = [];
  for (const session of await sessionsIn(folder)) {
    let title = titles.get(session.id);
    if (title === undefined) {
      await slicer.yieldIfDue();
      const transcript = await readTranscript(session.file).catch(() => undefined);
      title = transcript?.conversation.title ?? "";
      if (title) addTitles(folder, [[session.id, title]]);
    }
    listed.push({ ...session, folder: project.root, title });
  }
  return listed;
}

/** Lists the saved sessions of every project, the latest first. */
export async function listAllSessions(env: Environment): Promise<ListedSession[]> {
  const top = sessionsFolder(env);
  const roots = new Set<string>();
  for (const name of await namesIn(top)) {
    // A folder's name does not give its project's path, but each of its transcripts does.
    const headers = (await sessionsIn(join(top, name)))
      .values()
      .map(({ file }) => ignoreErrors(() => readHeader(file).header));
    const root = headers.find(Boolean)?.workspace;
    if (root) roots.add(root);
  }
  const listed = await Array.fromAsync(roots, (root) => listSessions({ root, env }));
  return listed.flat().sort((a, b) => b.changedAt - a.changedAt);
}

async function mentionsAll(
  { file, title }: ListedSession,
  words: string[],
  slicer: TimeSlicer,
  signal: AbortSignal,
): Promise<boolean> {
  let missing = words.filter((word) => !title.toLowerCase().includes(word));
  const log = siblingPath(file, ".md");
  if (missing.length === 0 || !existsSync(log)) return missing.length === 0;
  for (const { text } of readLines(log)) {
    const line = text.toLowerCase();
    missing = missing.filter((word) => !line.includes(word));
    if (missing.length === 0) return true;
    if (slicer.isDue()) await slicer.yieldIfDue();
    signal.throwIfAborted();
  }
  return false;
}

/** Lists the sessions that have every word of `query`, in any case, in their title or in what was said. */
export async function searchSessions(
  project: ProjectLocation,
  query: string,
  signal: AbortSignal,
): Promise<ListedSession[]> {
  const words = query.toLowerCase().split(/\s+/);
  const slicer = createTimeSlicer();
  const found: ListedSession[] = [];
  for (const session of await listSessions(project)) {
    if (await mentionsAll(session, words, slicer, signal)) found.push(session);
  }
  return found;
}

/**
 * Finds a saved session. `wanted` is "latest", a part of an id that only one of the project's sessions has, or the whole
 * id of a session of any project. Throws a `NoSuchSessionError` if there is no such session.
 */
export async function findSession(project: ProjectLocation, wanted: string): Promise<StoredSession> {
  const own = await sessionsIn(sessionFolderOf(project));
  if (wanted === "latest") {
    if (own[0]) return own[0];
    throw new NoSuchSessionError(`There is no saved session for ${project.root}.`);
  }
  const exact = own.find(({ id }) => id === wanted);
  const [match, another] = exact ? [exact] : own.filter(({ id }) => id.includes(wanted));
  if (match && another) throw new UsageError(`Both ${match.id} and ${another.id} match. Give more of the id.`);
  if (match) return match;

  const top = sessionsFolder(project.env);
  const folders = wanted.includes("/") ? [] : ["", ...(await namesIn(top))];
  const file = folders.map((name) => join(top, name, `${wanted}.jsonl`)).find((path) => existsSync(path));
  if (!file)
    throw new NoSuchSessionError(`There is no session "${clip(wanted, 60)}". /sessions lists those of this folder.`);
  return { id: basename(file, ".jsonl"), file };
}
