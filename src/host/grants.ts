// Says what a command asks for that needs the user's trust.

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { expandHome } from "../base/paths.ts";
import type { ProjectLocation } from "../config/paths.ts";
import type { CustomCommand } from "../extensions/commands.ts";
import { commandsIn, splitBody } from "../extensions/template.ts";
import { mentionsIn } from "./syntax.ts";

/** Returns the shell commands in a body, and its mentions of files that exist or that an argument names. */
export function actionsOf(
  { body }: CustomCommand,
  { root, env }: ProjectLocation,
): { commands: string[]; paths: string[] } {
  const parts = splitBody(body);
  const mayName = (path: string) => path.includes("$") || existsSync(resolve(root, expandHome(path, env)));
  const mentions = mentionsIn(parts.filter((part) => typeof part === "string").join(" "));
  return { commands: commandsIn(parts), paths: mentions.filter(mayName) };
}

/** Says what trusting a command would let flash do. Most commands are only text, and have no grants. */
export function grantsOfCommand(command: CustomCommand, location: ProjectLocation): string[] {
  const { commands, paths } = actionsOf(command, location);
  const approved = commands.length > 0 ? command.allowedTools.join(", ") : "";
  const grants = [
    ...commands.map((text) => `run \`${text}\``),
    ...(approved ? [`run those without asking if they fit ${approved}`] : []),
    ...paths.map((path) => `attach ${path}`),
  ];
  return grants.map((grant) => `for /${command.name}, ${grant}`);
}
