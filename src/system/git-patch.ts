// Works out what a unified diff would change. git applies it to copies in a scratch folder, so nothing else is touched.

import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { messageOf, UsageError } from "../base/errors.ts";
import { clip, withLf } from "../base/text.ts";
import {
  blockedPaths,
  CHANGE_SET_LIMITS,
  type Content,
  isBinary,
  isSameContent,
  type PathChange,
  readContent,
} from "./change-set.ts";
import { runGit, splitAtNul } from "./git.ts";
import { displayPath, type Workspace } from "./workspace.ts";

const TIMEOUT_MS = 30_000;

/** A diff that git can read, and every path that it names, as written. They may lead anywhere. */
export type Patch = { text: string; paths: string[] };

/** Runs `git apply` in a folder of the scratch folder, as if no repository and no settings of git's existed. */
async function gitApply(args: string[], text: string, cwd: string, { env }: Workspace): Promise<string> {
  const variables = { GIT_CEILING_DIRECTORIES: dirname(cwd), GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  const options = { cwd, env, variables, input: Buffer.from(text), timeoutMs: TIMEOUT_MS };
  try {
    return (await runGit(["apply", "--whitespace=nowarn", ...args], options)).toString();
  } catch (error) {
    const reason = messageOf(error).replaceAll("error: ", "");
    // git's advice here names a flag of its own, which the sender cannot give.
    throw new UsageError(`The patch does not apply: ${reason.replace(/ \(allow with .*/, ". Give a unified diff.")}`);
  }
}

async function inEmptyFolder<T>({ scratch }: Workspace, use: (folder: string) => Promise<T>): Promise<T> {
  const folder = fs.mkdtempSync(join(scratch, "patch-"));
  try {
    return await use(folder);
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
}

const hasOnlyCrlf = (text: string): boolean => text.includes("\r\n") && !/(?<!\r)\n/.test(text);

/** Undoes what editors and forms do to a patch: a byte order mark, CRLF on every line, and a lost last newline. */
function asGitWroteIt(given: string): string {
  const text = given.replace(/^\ufeff/, "");
  const lines = hasOnlyCrlf(text) ? withLf(text) : text;
  return lines.endsWith("\n") ? lines : `${lines}\n`;
}

/** Reads a diff's list of paths, and no file. Throws a `UsageError` if it is no diff, or one that cannot be applied here. */
export async function readPatch(given: string, workspace: Workspace): Promise<Patch> {
  const text = asGitWroteIt(given);
  if (/^(index \S+|(new|old|new file|deleted file) mode) 160000$/m.test(text))
    throw new UsageError("The patch changes a submodule, which only git itself can do.");
  const binaryBytes = text.matchAll(/^literal (\d+)$/gm).reduce((sum, [, size]) => sum + Number(size), 0);
  // git lists only the new name of a file that is renamed or copied, and in reverse only the old one.
  const listed = await inEmptyFolder(workspace, async (folder) => [
    await gitApply(["--numstat", "-z"], text, folder, workspace),
    await gitApply(["--numstat", "-z", "--reverse"], text, folder, workspace),
  ]);
  const records = splitAtNul(listed.join(""));
  const paths = new Set(records.map((record) => record.replace(/^\S+\t\S+\t/, "")));
  // git would drop the first slash of an absolute path, and so change a file that nobody meant.
  for (const [, ...names] of text.matchAll(/^--- "?(.*)\n\+\+\+ "?(.*)\n@@ /gm))
    for (const name of names) if (/^\/(?!dev\/null\b)/.test(name)) paths.add(name.replace(/\t.*/, ""));
  if (paths.size > CHANGE_SET_LIMITS.files || binaryBytes > CHANGE_SET_LIMITS.bytes) throw tooLargeError();
  return { text, paths: [...paths] };
}

const tooLargeError = (): UsageError =>
  new UsageError(
    `A patch may change ${CHANGE_SET_LIMITS.files} files and ${CHANGE_SET_LIMITS.bytes / 1024 ** 2} MiB at most. Split it.`,
  );

type Contents = Map<string, Content | undefined>;

/** Returns what each path holds once the patch has been applied to `before`. */
function applyToCopies({ text, paths }: Patch, before: Contents, workspace: Workspace): Promise<Contents> {
  return inEmptyFolder(workspace, async (folder) => {
    for (const [path, content] of before) {
      if (!content) continue;
      const copy = join(folder, path);
      fs.mkdirSync(dirname(copy), { recursive: true });
      if (content.kind === "link") fs.symlinkSync(content.bytes, copy);
      else fs.writeFileSync(copy, content.bytes, { mode: content.kind === "executable" ? 0o700 : 0o600 });
    }
    await gitApply([], text, folder, workspace);
    return new Map(paths.map((path) => [path, readContent(join(folder, path))]));
  });
}

const isCrlfText = (content?: Content): boolean =>
  content !== undefined && !isBinary(content.bytes) && hasOnlyCrlf(content.bytes.toString("latin1"));

/** Changes the line endings of the files at `paths`. */
function withEndings(contents: Contents, paths: readonly string[], ending: string): Contents {
  const converted = new Map(contents);
  for (const path of paths) {
    const content = contents.get(path);
    const text = content?.bytes.toString("latin1").replace(/\r?\n/g, ending) ?? "";
    if (content) converted.set(path, { ...content, bytes: Buffer.from(text, "latin1") });
  }
  return converted;
}

/** Returns the old name of each file that the patch renames, by its new name. */
const renamesIn = ({ text }: Patch): Map<string, string> =>
  new Map(text.matchAll(/^rename from (.*)\nrename to (.*)$/gm).map(([, from = "", to = ""]) => [to, from]));

/** Where git converts line endings, its diffs have LF and the files have CRLF. Those files keep their CRLF. */
async function applyKeepingEndings(patch: Patch, before: Contents, workspace: Workspace): Promise<Contents> {
  try {
    return await applyToCopies(patch, before, workspace);
  } catch (error) {
    const crlfPaths = patch.paths.filter((path) => isCrlfText(before.get(path)));
    if (crlfPaths.length === 0) throw error;
    const after = await applyToCopies(patch, withEndings(before, crlfPaths, "\n"), workspace);
    const newNames = [...renamesIn(patch)].flatMap(([to, from]) => (crlfPaths.includes(from) ? to : []));
    return withEndings(after, [...crlfPaths, ...newNames], "\r\n");
  }
}

/**
 * Returns the changes that a patch makes to the project, or throws a `UsageError` if any part of it does not apply. The
 * caller must have checked that its paths are relative, and have no `..` in them.
 */
export async function planPatch(patch: Patch, workspace: Workspace): Promise<PathChange[]> {
  const { root } = workspace;
  let bytes = 0;
  const before = new Map(
    patch.paths.map((path) => {
      const content = readContent(join(root, path));
      bytes += content?.bytes.length ?? 0;
      if (bytes > CHANGE_SET_LIMITS.bytes) throw tooLargeError();
      return [path, content];
    }),
  );
  const after = await applyKeepingEndings(patch, before, workspace);

  const changes = new Map<string, PathChange>();
  for (const path of patch.paths) {
    const change = { path: join(root, path), before: before.get(path), after: after.get(path) };
    if (!isSameContent(change.before, change.after)) changes.set(path, change);
  }
  for (const [to, from] of renamesIn(patch)) {
    const [added, removed] = [changes.get(to), changes.get(from)];
    if (added && !added.before && removed && !removed.after) added.movedFrom = removed;
  }
  const blocked = blockedPaths([...changes.values()]).map((path) => displayPath(workspace, path));
  if (blocked.length > 0)
    throw new UsageError(`The patch does not apply: something is in the way of ${clip(blocked.join(", "), 300)}.`);
  return [...changes.values()];
}
