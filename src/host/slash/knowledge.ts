// /knowledge: adds files and folders to the project's knowledge, lists them, searches them and removes them.

import { statSync } from "node:fs";
import { ignoreErrors, reasonOf, UsageError } from "../../base/errors.ts";
import { lookup } from "../../base/json.ts";
import { isInside } from "../../base/paths.ts";
import { plural } from "../../base/text.ts";
import { removeIndex } from "../../memory/index/database.ts";
import { describeHits, describeSkipped, shownPath } from "../../memory/knowledge/describe.ts";
import { readingTest } from "../../memory/knowledge/documents.ts";
import {
  type Contents,
  type KnowledgeUser,
  refreshKnowledge,
  searchKnowledge,
} from "../../memory/knowledge/knowledge.ts";
import { changeSources, loadSources } from "../../memory/knowledge/sources.ts";
import { indexFile } from "../../memory/paths.ts";
import { resolveInWorkspace, workspaceFolders } from "../../system/workspace.ts";
import { embedderOf } from "../embedder.ts";
import { HostError, message, type View } from "../replies.ts";
import type { CommandContext } from "../session-parts.ts";
import { sessionPolicy } from "../session-policy.ts";
import { splitFirstWord, unescapePath, unquotePath } from "../syntax.ts";
import type { SlashHandler } from "./command.ts";
import { withProgress } from "./progress.ts";

type Action = (argument: string, user: KnowledgeUser, context: CommandContext) => Promise<View>;

const USAGE = "Give one of: /knowledge add PATH, list, search WORDS, remove PATH.";
const EMPTY = "There is no knowledge yet. /knowledge add PATH indexes a file or a folder.";
const STOPPED =
  "Stopped. What is indexed so far is kept, and the next use goes on. /knowledge remove PATH takes it out.";
const SHOWN_HITS = 5;
const SHOWN_HIT_BYTES = 600;

/** Resolves a path that was typed, pasted in quotes, picked with `@` or dragged in with its spaces escaped. */
function realPathIn(argument: string, { workspace }: CommandContext): string {
  if (!argument || argument.includes("\0")) throw new HostError("bad_input", USAGE);
  const bare = unquotePath(argument.replace(/^@/, ""));
  const paths = [argument, bare, unescapePath(bare)].map((path) => resolveInWorkspace(workspace, path).real);
  return paths.find((path) => ignoreErrors(() => statSync(path))) ?? resolveInWorkspace(workspace, bare).real;
}

function reportOn(lines: string[], { skipped, problem }: Contents, { workspace }: CommandContext): View {
  const text = [...lines, ...describeSkipped(skipped, workspace), ...(problem ? [problem] : [])].join("\n");
  return { type: "text", title: "Knowledge", text };
}

const countLine = ([source, count]: [string, number], { workspace }: CommandContext): string =>
  `${shownPath(workspace, source)}: ${plural(count, "file")} indexed`;

const add: Action = async (argument, user, context) => {
  const { workspace, limits } = context;
  const path = realPathIn(argument, context);
  const shown = shownPath(workspace, path);
  const isInProject = workspaceFolders(workspace).some((folder) => isInside(folder, path));
  // With -p the command is the user's own.
  if (!isInProject && !limits.isOwner && !limits.isOneShot)
    throw new UsageError("Only the REPL and -p can add a path that is outside the project.");
  if (!readingTest(user.policy)(path))
    throw new UsageError(`Cannot add ${shown}: a permission rule covers it, or it is flash's or the system's own.`);
  try {
    statSync(path);
  } catch (error) {
    throw new UsageError(`Cannot add ${shown}: ${reasonOf(error)}.`);
  }
  await changeSources(workspace, user.warn, (sources) => [...new Set([...sources, path])]);
  const contents = await refreshKnowledge(user, path);
  return reportOn([countLine([path, contents.files.get(path) ?? 0], context)], contents, context);
};

const list: Action = async (argument, user, context) => {
  if (argument) throw new HostError("bad_input", USAGE);
  if ((await loadSources(context.workspace, user.warn)).length === 0) return message(EMPTY);
  const contents = await refreshKnowledge(user);
  const lines = [...contents.files].map((entry) => countLine(entry, context));
  return reportOn(lines, contents, context);
};

const search: Action = async (query, user, { workspace }) => {
  if (!query) throw new HostError("bad_input", USAGE);
  if ((await loadSources(workspace, user.warn)).length === 0) throw new UsageError(EMPTY);
  const found = await searchKnowledge(user, { query, limit: SHOWN_HITS, changes: { arePossible: true } });
  for (const note of found.notes) user.warn(note);
  return { type: "text", title: "Knowledge", text: describeHits(found, workspace, SHOWN_HIT_BYTES) };
};

const remove: Action = async (argument, user, context) => {
  const { workspace } = context;
  const path = realPathIn(argument, context);
  const shown = shownPath(workspace, path);
  const left = await changeSources(workspace, user.warn, (sources) => {
    const others = sources.filter((source) => !isInside(path, source));
    if (others.length < sources.length) return others;
    const added = sources.map((source) => shownPath(workspace, source)).join(", ");
    throw new UsageError(added ? `${shown} was not added by itself. These were: ${added}.` : EMPTY);
  });
  if (left.length === 0) removeIndex(indexFile(workspace));
  else await refreshKnowledge({ ...user, embedder: undefined });
  const holder = left.find((source) => isInside(source, path));
  const outcome = holder ? `It is still a part of ${shownPath(workspace, holder)}.` : "Its files are untouched.";
  return message(`Removed ${shown} from the knowledge. ${outcome}`);
};

const ACTIONS = { add, list, search, remove };

/** `/knowledge [add PATH | list | search WORDS | remove PATH]` manages the files that knowledge_search finds passages in. */
export const knowledge: SlashHandler = async ({ argument }, context) => {
  const { project, signal, warn } = context;
  const [word, rest] = splitFirstWord(argument || "list");
  const action = lookup(ACTIONS, word);
  if (!action) throw new HostError("bad_input", USAGE);
  // With a config that cannot be read, the deny rules are unknown.
  await project.config.permissions();
  return withProgress(context, word === "search" ? "Stopped." : STOPPED, (onProgress) => {
    const user: KnowledgeUser = {
      policy: sessionPolicy(context),
      redact: project.redactor.text,
      embedder: embedderOf(project),
      warn,
      signal,
      onProgress,
    };
    return action(rest, user, context);
  });
};
