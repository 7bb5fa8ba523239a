// Works out what a call that got no further than its name or its arguments was meant to change. The report needs that, so
// that a later read does not pass for the change. The arguments may be cut off or malformed, so they are read as text.

import { parseJson, stringOf } from "../../base/json.ts";
import type { ToolCall } from "../../llm/types.ts";
import { isReadOnly } from "../../policy/read-only.ts";
import type { ResultEntry } from "../../sessions/record.ts";
import { resolveInWorkspace } from "../../system/workspace.ts";
import { toolMeantBy } from "../../tools/habits/translate.ts";
import type { GateSource } from "./call-context.ts";

type Attempt = Pick<ResultEntry, "name" | "targets" | "needsEveryTarget">;

const textArgument = (names: string) => new RegExp(String.raw`"(?:${names})"\s*:\s*("(?:[^"\\]|\\.){1,4096}")`, "i");
const PATH_ARGUMENT = textArgument("(?:file|absolute|notebook)?_?path|(?:target_)?file(?:_?name)?|source");
const COMMAND_ARGUMENT = textArgument("command|cmd");
const PATCHED_FILE = /\*\*\* (?:Add|Update|Delete) File:([^\n"\\]{1,4096})(?:\\[rn]|\n)/g;
const CHANGING_NAME =
  /edit|write|patch|replace|creat|delet|remov|insert|append|move|renam|copy|save|updat|modif|mkdir|^rm$/i;
const NOT_ABOUT_FILES = /todo|plan|task|memory|stdin/i;
const CHANGING_ARGUMENT = /"(contents?|file_text|new_?(str|string|text|source)|diff|patch|edits)"\s*:/i;

const argumentIn = (text: string, pattern: RegExp): string => stringOf(parseJson(pattern.exec(text)?.[1] ?? ""));

/** Whether a call of a tool that does not exist was meant to change a file, going by its name and its arguments. */
function seemsToChange({ name, arguments: text }: ToolCall): boolean {
  const hasPath = PATH_ARGUMENT.test(text);
  if (name.startsWith("mcp_")) return hasPath && CHANGING_NAME.test(name);
  if (hasPath && CHANGING_ARGUMENT.test(text)) return true;
  return CHANGING_NAME.test(name) && (hasPath || !NOT_ABOUT_FILES.test(name));
}

/** Returns the tool that a failed call was for, and the paths that it was to change. They are empty if that is not known. */
export function describeAttempt(call: ToolCall, agent: GateSource): Attempt {
  const { workspace, tools } = agent;
  const name =
    toolMeantBy(
      call.name,
      tools.map(({ spec }) => spec.name),
    )?.tool ?? call.name;
  const access = tools.find(({ spec }) => spec.name === name)?.access;
  const shown = (path: string) => resolveInWorkspace(workspace, path).shown;
  const command = argumentIn(call.arguments, COMMAND_ARGUMENT);
  const path = argumentIn(call.arguments, PATH_ARGUMENT);
  const patched = Array.from(call.arguments.matchAll(PATCHED_FILE), ([, file = ""]) => file.trim());

  const isChange = access ? access === "write" && command !== "view" : seemsToChange(call);
  if (isChange && path) return { name, targets: [shown(path)] };
  // From another folder, a patch's paths would be misread.
  const isFromRoot = !/"(cwd|workdir)"\s*:|\bcd /.test(call.arguments.split("***")[0] + call.arguments.slice(-300));
  if (patched.length > 0 && isFromRoot && (isChange || access === "command"))
    return { name, targets: patched.slice(0, 200).map(shown), needsEveryTarget: true };
  const isCommand = access === "command" || (!access && command !== "" && !name.startsWith("mcp_"));
  if (isCommand && !isChange) {
    const onlyReads = command !== "" && isReadOnly(command, workspace.root, agent.policy());
    return { name: access ? name : "run_command", targets: onlyReads ? undefined : [] };
  }
  return { name, targets: isChange ? [] : undefined };
}
