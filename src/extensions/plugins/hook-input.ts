// Rewrites the input of a hook as Claude Code would give it, since a plugin's hooks expect that agent's tools.

import { resolve } from "node:path";
import type { Environment } from "../../base/environment.ts";
import { type JsonObject, lookup, objectOf, stringOf } from "../../base/json.ts";
import { expandHome } from "../../base/paths.ts";

/** A tool of Claude Code's: its names, and its name for each argument that flash calls otherwise. */
type ClaudeTool = { names: string[]; renames?: Record<string, string> };

const FILE = { path: "file_path" };

const CLAUDE_TOOLS: Record<string, ClaudeTool> = {
  run_command: { names: ["Bash"], renames: { background: "run_in_background", timeout_ms: "timeout" } },
  read_file: { names: ["Read"], renames: { ...FILE, start_line: "offset", line_count: "limit" } },
  write_file: { names: ["Write"], renames: FILE },
  edit_file: { names: ["Edit"], renames: FILE },
  list_dir: { names: ["LS"] },
  find_files: { names: ["Glob"] },
  grep: { names: ["Grep"] },
  fetch_url: { names: ["WebFetch"] },
  web_search: { names: ["WebSearch"] },
  subagent: { names: ["Agent", "Task"], renames: { agent: "subagent_type" } },
  skill: { names: ["Skill"], renames: { name: "skill" } },
  todo_write: { names: ["TodoWrite"] },
  ask_user: { names: ["AskUserQuestion"] },
};

/** One input for a hook, with the names that the hook's matcher is tried against. An event that has no matcher has none. */
export type ClaudeInput = { input: JsonObject; subjects?: string[] };

/** Returns the inputs that one of flash's stands for. There are several for a call that reads several files. */
export function claudeInputs(input: JsonObject, env: Environment): ClaudeInput[] {
  const name = stringOf(input.tool_name);
  const given = objectOf(input.tool_input);
  if (!name) {
    const subject = stringOf(input.source ?? input.notification_type);
    return [{ input, subjects: subject ? [subject] : undefined }];
  }
  if (name === "read_files") {
    const asRead = (path: JsonObject[string]) => ({ ...input, tool_name: "read_file", tool_input: { path } });
    return [given.paths].flat().flatMap((path) => claudeInputs(asRead(path), env));
  }
  const { names = [name], renames = {} } = lookup(CLAUDE_TOOLS, name) ?? {};
  const renamed = Object.fromEntries(Object.entries(given).map(([key, value]) => [lookup(renames, key) ?? key, value]));
  if (renames.path) renamed.file_path = resolve(stringOf(input.cwd), expandHome(stringOf(given.path), env));
  const response = input.tool_response && objectOf(input.tool_response);
  const tool_response = response && { ...response, success: response.ok, stdout: response.text, stderr: "" };
  return [{ input: { ...input, tool_name: names[0], tool_input: renamed, tool_response }, subjects: [...names, name] }];
}
