// Turns a prompt's `@` mentions into the files and images that go with it.

import type { Prompt } from "../../agent/events.ts";
import { UsageError } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";
import type { CommandContext } from "../session-parts.ts";
import type { Attachment, Loader } from "./source.ts";
import { findMention } from "./table.ts";

const MAX_MENTIONS = 20;
const MAX_LOOKED_UP = 200;
const MAX_NAMED_IN_WARNING = 5;

function warnNotAttached(names: readonly string[], reason: string, { project, warn }: CommandContext): void {
  if (names.length === 0) return;
  const shown = names.slice(0, MAX_NAMED_IN_WARNING).map((name) => `@${clip(project.redactor.text(name), 100)}`);
  const more = names.length > shown.length ? ` and ${names.length - shown.length} more` : "";
  warn(`${shown.join(", ")}${more} ${names.length > 1 ? "are" : "is"} not attached, since ${reason}`);
}

async function loadOrWarn(load: Loader, { limits, warn }: CommandContext): Promise<Attachment> {
  try {
    return await load();
  } catch (error) {
    // Someone who is there can mend the prompt. Otherwise the task goes on, since it may well be about that file.
    if (limits.attended || !(error instanceof UsageError)) throw error;
    warn(error.message);
    return {};
  }
}

/**
 * Loads the mentioned images and resources, and lists the other paths for the agent to read with the sender's rights. It warns of each
 * mention that attaches nothing. Without `mayRead`, as in a plain chat, that is all of them.
 */
export async function attachMentions(
  mentions: readonly string[],
  mayRead: boolean,
  context: CommandContext,
): Promise<Pick<Prompt, "attachments" | "contents" | "images">> {
  const loaders = new Map<string, Loader>();
  const unknown: string[] = [];
  const tooMany: string[] = [];
  for (const [index, mention] of mentions.entries()) {
    const hasRoom = loaders.size < MAX_MENTIONS && index < MAX_LOOKED_UP;
    const found = hasRoom ? await findMention(mention, context) : undefined;
    if (found) loaders.set(found.name, found.load);
    else (hasRoom ? unknown : tooMany).push(mention);
  }
  // A script's prompt may be full of decorators and people's handles, and nobody is there to mend it.
  const mistakes = unknown.filter((name) => context.limits.attended || /[./]/.test(name));
  warnNotAttached(mistakes, "there is no such file.", context);
  if (!mayRead) {
    warnNotAttached([...loaders.keys()], "a chat with no tools reads no files. Add --agent.", context);
    return {};
  }
  warnNotAttached(tooMany, `a prompt takes at most ${MAX_MENTIONS} mentions.`, context);

  const loaded = await Promise.all(loaders.values().map((load) => loadOrWarn(load, context)));
  const paths = loaded.flatMap(({ path }) => path ?? []);
  const actor = context.limits.isOwner ? "user" : "guest";
  return {
    images: loaded.flatMap(({ images }) => images ?? []),
    contents: loaded.flatMap(({ content }) => content ?? []),
    attachments: paths.length > 0 ? { paths, actor } : undefined,
  };
}
