// The one reader of what people type, for every front end: `/` runs a command, `!` a shell command, and `@` attaches a
// file. Only text that a person has seen is read this way. Piped text and folded pastes stay text.

import type { Prompt } from "../agent/events.ts";
import { UsageError } from "../base/errors.ts";
import type { JsonObject } from "../base/json.ts";
import type { Image } from "../llm/types.ts";
import type { Tool } from "../tools/tool.ts";
import type { CommandOf } from "./commands.ts";
import type { QueuedMessage } from "./events.ts";
import { type Data, HostError, type View } from "./replies.ts";
import type { CommandContext } from "./session-parts.ts";
import type { ActionCommand, PromptCommand } from "./slash/command.ts";
import { submitWork } from "./submit.ts";
import { isShellCommand, mentionsIn, parseSlash } from "./syntax.ts";

/** What a typed line turned out to be. A prompt's `command` is the slash command that made it, if one did. */
type ParsedInput =
  | { kind: "command"; command: ActionCommand; argument: string }
  | { kind: "shell"; command: string }
  | { kind: "prompt"; prompt: Prompt; command?: PromptCommand; argument?: string };

/** Runs `read`, and marks a usage error from it as bad input, which tells a front end that nothing was sent. */
async function asBadInput<T>(read: () => Promise<T>): Promise<T> {
  try {
    return await read();
  } catch (error) {
    throw error instanceof UsageError ? new HostError("bad_input", error.message) : error;
  }
}

async function parseInput(text: string, visibleText: string, context: CommandContext): Promise<ParsedInput> {
  if (context.limits.isOwner && isShellCommand(visibleText) && isShellCommand(text))
    return { kind: "shell", command: text.slice(1).trim() };
  const typed = parseSlash(visibleText);
  if (!typed) return { kind: "prompt", prompt: { text } };
  const { checkArgument, findCommand } = await import("./slash/lookup.ts");
  // What was pasted is part of the argument, though it cannot be the command.
  const argument = parseSlash(text)?.argument ?? typed.argument;
  const command = await findCommand(typed.name, argument, context);
  if (!command) return { kind: "prompt", prompt: { text } };
  if ("prompt" in command) return { kind: "prompt", prompt: command.prompt(argument), command, argument };
  checkArgument(command, argument);
  return { kind: "command", command, argument };
}

/** Says what kind of input a text would be. Throws if it would be refused. */
export async function classifyInput(text: string, context: CommandContext): Promise<Data> {
  const parsed = await asBadInput(() => parseInput(text, text, context));
  return { type: "input_kind", kind: parsed.kind, isEmpty: parsed.kind === "prompt" && !parsed.prompt.text };
}

/** Adds the sender's images to a prompt, and checks that it is not empty. */
async function withImages(prompt: Prompt, given: readonly Image[], { limits }: CommandContext): Promise<Prompt> {
  const all = [...given, ...(prompt.images ?? [])];
  if (all.length > 0) return { ...prompt, images: (await import("./images.ts")).verifyImages(all) };
  if (prompt.text.trim()) return prompt;
  throw new UsageError(`There is no prompt.${limits.isOneShot ? ' Give one with -p "…", or pipe it in.' : ""}`);
}

/** Adds what the prompt mentions. A plain chat promises that the model sees no file, so there it only says so. */
async function withMentions(
  { prompt, command }: ParsedInput & { kind: "prompt" },
  visibleText: string,
  context: CommandContext,
): Promise<Prompt> {
  const mentions = mentionsIn(visibleText);
  if (mentions.length === 0) return prompt;
  // With a broken config the deny rules are unknown, so no file may be read.
  context.requireUsable();
  const { attachMentions } = await import("./mentions/attach.ts");
  const mayRead = context.usesTools || (command?.attachesWithoutTools === true && context.limits.isOneShot);
  const attached = await attachMentions(mentions, mayRead, context);
  return { ...prompt, ...attached, images: [...(prompt.images ?? []), ...(attached.images ?? [])] };
}

/** Returns the tool with which the model gives an answer that fits `schema`. Throws if the schema cannot be enforced. */
async function answerToolFor(schema: JsonObject): Promise<Tool> {
  const problem = (await import("../base/json-schema.ts")).schemaProblem(schema);
  if (problem) throw new HostError("bad_input", `The output schema cannot be used: ${problem}`);
  return (await import("../tools/builtin/final-answer.ts")).createFinalAnswerTool(schema);
}

/** Sends text to the model exactly as it is. */
export async function submitPrompt(
  { text, images = [], outputSchema }: Omit<CommandOf<"prompt">, "type">,
  delivery: QueuedMessage["delivery"],
  context: CommandContext,
): Promise<undefined> {
  const prompt = await asBadInput(() => withImages({ text }, images, context));
  const answerTool = outputSchema && (await answerToolFor(outputSchema));
  return submitWork({ type: "prompt", prompt, answerTool }, { text, images }, context, delivery);
}

/** Reads a typed line, and does what it says. For a prompt, the result says that it was one. */
export async function submitInput(
  input: CommandOf<"input">,
  context: CommandContext,
): Promise<View | Data | undefined> {
  const { text, visibleText = text, pipedText = "", images = [], afterTurn, goal, hasNoMenus, outputSchema } = input;
  const answerTool = outputSchema && (await answerToolFor(outputSchema));
  const parsed = await asBadInput(() => parseInput(text, visibleText, context));
  if (goal !== undefined && parsed.kind !== "prompt")
    throw new HostError("bad_input", "A goal cannot go with this command.");
  if (parsed.kind === "command") {
    const { runAction } = await import("./slash/lookup.ts");
    return runAction(parsed.command, { argument: parsed.argument }, context, hasNoMenus);
  }
  if (parsed.kind === "shell") {
    if (!parsed.command) throw new HostError("bad_input", "Type a command after the !.");
    return submitWork({ type: "shell", command: parsed.command }, { text }, context);
  }

  const call = { argument: parsed.argument ?? "", pipedText };
  const prepared = parsed.command?.prepare ? await parsed.command.prepare(parsed.prompt, call, context) : parsed.prompt;
  if ("type" in prepared) return prepared;
  const prompt = await asBadInput(async () => {
    const mentioned = await withMentions({ ...parsed, prompt: prepared }, visibleText, context);
    const parts = [mentioned.text, pipedText.trimEnd()].filter((part) => part.trim());
    const typed = parsed.command && text.trim();
    const whole = { ...mentioned, text: parts.join("\n\n"), typed };
    const aimed = goal === undefined ? whole : (await import("./slash/goal.ts")).withGoal(whole, goal, context);
    return withImages(aimed, images, context);
  });
  // A feature's hooks run at the start of a turn, so a prompt that asks for one cannot join another.
  const delivery = afterTurn || prompt.feature || prompt.goal || answerTool ? "after_turn" : "steer";
  await submitWork({ type: "prompt", prompt, answerTool }, { text, images }, context, delivery);
  return { type: "input_kind", kind: "prompt", isEmpty: false };
}
