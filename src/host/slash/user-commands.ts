// The user's own commands and skills, as slash commands.

import { expandTemplate } from "../../extensions/template.ts";
import type { PromptExtensions } from "../extensions.ts";
import { ALL_FRONT_ENDS } from "../limits.ts";
import type { PromptCommand } from "./command.ts";
import { skillPrompt } from "./prompts.ts";

const withoutPlugin = (name: string): string => name.slice(name.indexOf(":") + 1);

/** Returns a slash command for each of the user's commands, and one called `skill:NAME` for each skill that they may name. */
export function userCommands({ commands, skills }: PromptExtensions): PromptCommand[] {
  const fromFiles = commands.map(
    (command): PromptCommand => ({
      name: command.name,
      shortName: command.source.plugin && withoutPlugin(command.name),
      help: [command.argumentHint, command.description].filter(Boolean).join("  "),
      worksIn: ALL_FRONT_ENDS,
      prompt: (argument) => ({ text: expandTemplate(command, argument) }),
      prepare: async (prompt, { argument }, context) =>
        (await import("../command-body.ts")).withBodyActions(prompt, command, argument, context),
    }),
  );
  const fromSkills = skills
    .filter(({ isForUser }) => isForUser)
    .map(
      ({ name, description, plugin }): PromptCommand => ({
        name: `skill:${name}`,
        shortName: plugin && withoutPlugin(name),
        help: description,
        worksIn: ALL_FRONT_ENDS,
        prompt: (argument) => skillPrompt(name, argument),
      }),
    );
  return [...fromFiles, ...fromSkills];
}
