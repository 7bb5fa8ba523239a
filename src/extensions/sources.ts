// Finds and reads the files that extend flash. A project's links must stay inside it, or a cloned repository could
// send any of the user's files to the model.

import { closeSync, type Dirent, lstatSync, readdirSync, realpathSync, statSync } from "node:fs";
import { type Environment, userHome } from "../base/environment.ts";
import { ignoreErrors, reasonOf } from "../base/errors.ts";
import { openRegular, readAt } from "../base/files.ts";
import { isInside } from "../base/paths.ts";
import { decodeText } from "../base/unicode.ts";

/** A file or folder that flash may load extensions from. It may not exist. */
export type Source = {
  path: string;
  /** For a project's file, the folder that its symbolic links may not lead out of. The user's own files have none. */
  boundary?: string;
};

/** A file that `filesUnder` found. */
export type FoundFile = Source & {
  real: string;
  /** Its path from the folder where the walk began. */
  name: string;
  /** The real path of the folder that lists it. */
  folder: string;
};

/** One entry in the listing of a folder. */
export type FolderEntry = Pick<Dirent, "name" | "isDirectory" | "isSymbolicLink">;

/** Lists the entries of a real folder that a walk should visit. `isTop` is true for the folder where the walk began. */
export type ListFolder = (folder: string, isTop: boolean) => FolderEntry[];

/** The start of a text, and whether the rest was cut off. */
export type Excerpt = { text: string; isCut: boolean };

/** The number of bytes in a kibibyte. */
export const KIB = 1024;
const MAX_ENTRIES = 2000;

/** Whether a path ends in ".md", or in Cursor's ".mdc", in any case. */
export const isMarkdown = (path: string): boolean => /\.mdc?$/i.test(path);

/** Whether anything is at the source's path. A broken link counts, so that it gets reported. */
export function isPresent({ path }: Source): boolean {
  return ignoreErrors(() => lstatSync(path, { throwIfNoEntry: false })) !== undefined;
}

/**
 * Returns the folder that a project's links may not leave, given its folders from the nearest up. That is the outermost
 * one that does not contain the user's home: a home that is kept in git is too wide to be a boundary.
 */
export const projectBoundary = (folders: string[], env: Environment): string | undefined =>
  folders.findLast((folder) => !isInside(folder, userHome(env))) ?? folders[0];

/** Returns a source's real path. Throws if it does not exist, or leads outside its boundary. */
export function resolveSource({ path, boundary }: Source): string {
  const real = realpathSync.native(path);
  if (boundary && !isInside(boundary, real)) throw new Error("it leads outside the project");
  return real;
}

/** Returns `real`, or throws if a project's file links to one that is not Markdown, such as the project's `.env`. */
export function requireMarkdown({ boundary }: Source, real: string): string {
  if (boundary && !isMarkdown(real)) throw new Error("it links to a file that is not Markdown");
  return real;
}

/** Returns at most `maxBytes` from the start, without splitting a UTF-8 character. */
function startOf(bytes: Buffer, maxBytes: number): Buffer {
  let end = maxBytes;
  // A byte that starts with the bits 10 continues a character.
  while (end > Math.max(maxBytes - 3, 0) && (bytes[end] ?? 0) >> 6 === 0b10) end--;
  return bytes.subarray(0, end);
}

/** Drops the last line of a text that was cut, or else its last word, since half a key would escape redaction. */
function dropCutEnding(text: string): Excerpt {
  const end = [text.lastIndexOf("\n"), text.lastIndexOf(" ")].find((at) => at > text.length / 2);
  return { text: text.slice(0, end), isCut: true };
}

/** Returns the start of a text, at most `maxBytes` long, ending after a whole line or word where it can. */
export function excerpt(text: string, maxBytes: number): Excerpt {
  if (Buffer.byteLength(text) <= maxBytes) return { text, isCut: false };
  return dropCutEnding(startOf(Buffer.from(text), maxBytes).toString());
}

/**
 * Reads at most `maxBytes` of a text file in any encoding, trimmed and with LF line endings. Throws if it is binary.
 */
export function readExcerpt(real: string, maxBytes: number): Excerpt {
  const { fd, stats } = openRegular(real);
  try {
    const bytes = readAt(fd, 0, Math.min(stats.size, maxBytes + 1));
    const text = decodeText(startOf(bytes, maxBytes))?.replace(/\r\n?/g, "\n").trim();
    if (text === undefined) throw new Error("it is not a text file");
    return stats.size > maxBytes ? dropCutEnding(text) : { text, isCut: false };
  } finally {
    closeSync(fd);
  }
}

/** Lists every entry of a folder. */
export const allEntries = (folder: string): FolderEntry[] => readdirSync(folder, { withFileTypes: true });

/** Lists a folder without its hidden entries, `node_modules` and `__pycache__`. */
export const visibleEntries = (folder: string): FolderEntry[] =>
  allEntries(folder).filter(({ name }) => !/^(?:\.|node_modules$|__pycache__$)/.test(name));

/**
 * Returns the files under `top`, shallowest first. Links are followed within its boundary, and no folder is entered
 * twice. What cannot be read goes to `onError`, and the walk goes on, for at most `MAX_ENTRIES` entries.
 */
export function filesUnder(
  top: Source,
  list: ListFolder,
  onError: (path: string, reason: string) => void,
): FoundFile[] {
  const { boundary } = top;
  const files: FoundFile[] = [];
  const entered = new Set<string>();
  const pending: { path: string; folder: string; entry?: FolderEntry }[] = [{ path: top.path, folder: "" }];
  for (const { path, folder, entry } of pending.values().take(MAX_ENTRIES)) {
    try {
      const isKnownReal = entry !== undefined && !entry.isSymbolicLink();
      const real = isKnownReal ? `${folder}/${entry.name}` : resolveSource({ path, boundary });
      const isTop = entry === undefined;
      const isFolder = isTop || (isKnownReal ? entry : statSync(real)).isDirectory();
      if (!isFolder) {
        files.push({ path, boundary, real, folder, name: path.slice(top.path.length + 1) });
      } else if (!entered.has(real)) {
        entered.add(real);
        for (const child of list(real, isTop)) {
          pending.push({ path: `${path}/${child.name}`, folder: real, entry: child });
        }
      }
    } catch (error) {
      onError(path, reasonOf(error));
    }
  }
  if (pending.length > MAX_ENTRIES) onError(top.path, `it holds more than ${MAX_ENTRIES} files and folders`);
  return files;
}

/** Matches the paths that no prompt may include, whatever the rules say. */
export const HOLDS_SECRETS = /\/(\.env[^/]*|\.(npmrc|netrc|mcp\.json)|id_[a-z\d]+|[^/]*\.(pem|key)|\.git\/.*)$/i;
