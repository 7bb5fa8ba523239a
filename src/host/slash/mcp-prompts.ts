// The prompts of MCP servers, as slash commands. Each is `/server:prompt`, and also `/mcp__server__prompt`, as in Claude
// Code. They are looked up last, so they never take the name of a built-in or of the user's own command.

import { UsageError } from "../../base/errors.ts";
import { didYouMean } from "../../base/suggest.ts";
import type { McpPrompt } from "../../mcp/catalogue.ts";
import type { McpHub } from "../../mcp/hub.ts";
import { ALL_FRONT_ENDS } from "../limits.ts";
import { type AccessSource, fetchForSender, refusalFor } from "../mcp-access.ts";
import type { CommandContext } from "../session-parts.ts";
import type { PromptCommand } from "./command.ts";

const MAX_PROMPT_BYTES = 256 * 1024;
/** One argument: perhaps a name and `=`, and then a quoted text or a word. */
const ARGUMENT = /(?:([^\s="']+)=)?(?:"([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+))/g;

/** Replaces what a slash command's name cannot hold. */
const typeable = (name: string): string => name.replace(/[^\p{L}\p{M}\p{N}_.+-]+/gu, "_");

/** Returns the two ways in which the names of a server's prompts begin. */
const prefixesOf = (server: string): string[] => [`${typeable(server)}:`, `mcp__${typeable(server)}__`];

const hintFor = ({ parameters }: McpPrompt): string =>
  parameters.map(({ name, isRequired }) => (isRequired ? `<${name}>` : `[${name}]`)).join(" ");

/**
 * Reads a prompt's arguments. `name=value` sets one by name, and the other words fill the rest in order. The last one
 * takes all the words that are left, as they were typed.
 */
export function readArguments(prompt: McpPrompt, command: string, text: string): Record<string, string> {
  const names = prompt.parameters.map(({ name }) => name);
  const values = new Map<string, string>();
  const words: { value: string; typed: string }[] = [];
  let end = 0;
  for (const { 0: whole, 1: name, 2: double, 3: single, 4: bare = "", index } of text.matchAll(ARGUMENT)) {
    const value = double ?? single ?? bare;
    if (name && names.includes(name)) values.set(name, value);
    else words.push({ value: name ? whole : value, typed: text.slice(end, index) + whole });
    end = index + whole.length;
  }
  const unnamed = names.filter((name) => !values.has(name));
  for (const name of unnamed) {
    const taken = words.splice(0, name === unnamed.at(-1) ? words.length : 1);
    const asTyped = taken.map(({ typed }) => typed).join("");
    if (taken[0]) values.set(name, taken.length > 1 ? asTyped.trim() : taken[0].value);
  }
  const usage = `/${command} ${hintFor(prompt)}`.trim();
  if (words.length > 0) throw new UsageError(`That is more than the prompt takes. Write ${usage}`);
  const missing = prompt.parameters.find(({ name, isRequired }) => isRequired && !values.has(name));
  if (missing)
    throw new UsageError(`Give ${missing.name}${missing.description && ` (${missing.description})`}: ${usage}`);
  return Object.fromEntries(values);
}

function commandFor(server: string, prompt: McpPrompt, name: string): PromptCommand {
  return {
    name,
    help: "",
    worksIn: ALL_FRONT_ENDS,
    prompt(argument) {
      readArguments(prompt, name, argument);
      return { text: `/${name}` };
    },
    async prepare(_, { argument }, context) {
      const args = readArguments(prompt, name, argument);
      const { text, images } = await fetchForSender(
        { server, isListed: true, what: `/${name}` },
        context,
        (hub, caller) => hub.getPrompt(server, prompt.name, args, context.signal, caller),
      );
      if (Buffer.byteLength(text) > MAX_PROMPT_BYTES) throw new UsageError(`The prompt of /${name} is over 256 KiB.`);
      return { text, images };
    },
  };
}

/**
 * Returns the command for a name that begins as those of a server's prompts do, and otherwise undefined. It waits for
 * that server, and throws a `UsageError` if it has no such prompt.
 */
export async function findMcpPrompt(name: string, context: CommandContext): Promise<PromptCommand | undefined> {
  const { project, signal } = context;
  for (const server of await project.mcpServerNames()) {
    const prefix = prefixesOf(server).find((each) => name.startsWith(each));
    if (!prefix) continue;
    if (context.limits.attended) context.detach();
    const prompts = await (await project.openMcp()).hub.prompts(server, signal);
    const nameOf = (prompt: McpPrompt) => prefix + typeable(prompt.name);
    const found = prompts.find((prompt) => nameOf(prompt) === name);
    if (found) return commandFor(server, found, name);
    throw new UsageError(`The MCP server ${server} has no such prompt.${didYouMean(name, prompts.map(nameOf))}`);
  }
  return undefined;
}

/** Lists the prompts that the servers have given so far, each under the first of its names that is not taken. */
export function listMcpPrompts(
  hub: McpHub,
  isTaken: (name: string) => boolean,
  source: AccessSource,
): { name: string; help: string }[] {
  return hub.knownPrompts().flatMap(({ server, prompt }) => {
    const names = prefixesOf(server).map((prefix) => prefix + typeable(prompt.name));
    const name = names.find((each) => !isTaken(each));
    if (!name || refusalFor(server, true, source)) return [];
    return { name, help: [hintFor(prompt), prompt.description].filter(Boolean).join("  ") };
  });
}
