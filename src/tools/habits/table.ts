// What models bring from Claude Code, Codex, opencode, Gemini CLI, Cline and others, and what it means in flash. A row must
// keep a call's meaning exactly. To accept one more tool name or argument, add it here.

import type { JsonObject } from "../../base/json.ts";
import { commandFromArgv, patchFromCommand, sandboxEscape, timeoutIn } from "./commands.ts";
import {
  createIfEmptyEdit,
  EDIT_RENAMES,
  editList,
  editorCommand,
  geminiOffset,
  lineRange,
  listIfFolder,
  searchReplaceBlocks,
} from "./files.ts";
import { ANY, type ArgumentHabits } from "./habit.ts";
import {
  anyCase,
  codexOffset,
  entryType,
  recursiveListing,
  regexSearch,
  ripgrepOptions,
  strictGlob,
} from "./searches.ts";
import {
  agentType,
  blockingOutput,
  isolation,
  jobAction,
  singleQuestion,
  todoItems,
  urlFromPrompt,
} from "./session.ts";

/** Another agent's tool. Its own habits are applied first, and then those in `ARGUMENTS` for flash's `tool`. */
export type ForeignTool = ArgumentHabits & {
  /** Its names, divided by spaces. They match in any case, and with or without `_`. */
  names: string;
  tool: string;
  /** The arguments that its name implies. */
  implied?: JsonObject;
};

/** The tools of other agents that flash has a tool for. */
export const FOREIGN_TOOLS: ForeignTool[] = [
  {
    names: "Bash shell shell_command local_shell container.exec",
    tool: "run_command",
    convert: [timeoutIn("milliseconds")],
  },
  {
    names: "execute_bash",
    tool: "run_command",
    harmless: { is_input: [false], security_risk: ANY },
    convert: [timeoutIn("seconds")],
  },
  // The call returns when the command ends, so there is nothing to yield to.
  {
    names: "exec_command",
    tool: "run_command",
    harmless: { yield_time_ms: ANY, max_output_tokens: ANY, tty: [false] },
  },
  { names: "run_shell_command execute_command run_terminal_cmd run_in_terminal exec terminal", tool: "run_command" },
  { names: "Read view open_file view_file", tool: "read_file", convert: [listIfFolder] },
  { names: "view_image NotebookRead read_text_file", tool: "read_file" },
  { names: "read_many_files read_multiple_files", tool: "read_files" },
  { names: "Write write_to_file create_file create", tool: "write_file", harmless: { line_count: ANY } },
  {
    names: "Edit MultiEdit replace str_replace search_replace replace_in_file replace_string_in_file apply_diff",
    tool: "edit_file",
  },
  {
    names: "str_replace_editor str_replace_based_edit_tool text_editor",
    tool: "edit_file",
    convert: [editorCommand, listIfFolder],
  },
  { names: "patch", tool: "apply_patch" },
  { names: "LS list list_directory list_files", tool: "list_dir" },
  { names: "Glob", tool: "find_files", convert: [strictGlob] },
  { names: "Grep rg search_files", tool: "grep", convert: [regexSearch()] },
  { names: "grep_files", tool: "grep", implied: { output: "files" }, convert: [regexSearch()] },
  { names: "search_file_content grep_search", tool: "grep", convert: [regexSearch({ ignoresCase: true })] },
  { names: "mkdir create_directory", tool: "make_dir" },
  { names: "move_file rename_file", tool: "move_path" },
  { names: "copy_file", tool: "copy_path" },
  { names: "TodoWrite update_plan write_todos", tool: "todo_write" },
  { names: "Task Agent", tool: "subagent" },
  { names: "WebFetch fetch", tool: "fetch_url" },
  { names: "WebSearch google_web_search search_web", tool: "web_search" },
  { names: "AskUserQuestion question ask_followup_question request_user_input", tool: "ask_user" },
  { names: "BashOutput", tool: "job", implied: { action: "output" } },
  { names: "TaskOutput", tool: "job", convert: [blockingOutput] },
  {
    names: "write_stdin",
    tool: "job",
    implied: { action: "output" },
    renames: { timeout_ms: "yield_time_ms" },
    harmless: { chars: [""], max_output_tokens: ANY },
  },
  { names: "KillShell KillBash TaskStop", tool: "job", implied: { action: "stop" } },
];

/** The tools of other agents that flash has no tool for, and what to do instead. */
export const ADVICE: { names: string; advice: string }[] = [
  { names: "NotebookEdit", advice: "Use edit_file with a cell's text as read_file shows it." },
  {
    names: "delete_file remove_file delete rm",
    advice: "Use remove_path, which also deletes a folder with all that is in it.",
  },
  { names: "attempt_completion finish submit ExitPlanMode", advice: "Give your answer as text, with no call." },
  { names: "multi_tool_use.parallel parallel batch", advice: "Make each call by itself. They can be in one reply." },
  { names: "TodoRead", advice: "The list is what you last gave todo_write." },
];

/** The arguments that only explain a call to a person, whichever tool it is for. */
export const REMARKS = ["description", "explanation", "justification", "reason", "instruction", "task_progress"];

const PATH = "file_path filePath filepath file filename target_file";
const FOLDER = "directory dir folder relative_workspace_path";
const SOURCE_AND_DESTINATION = {
  source: "src from source_path old_path",
  destination: "dest dst to destination_path new_path",
};

/** How to read the arguments of each of flash's tools, by whatever name it was called. */
export const ARGUMENTS: Record<string, ArgumentHabits> = {
  run_command: {
    renames: {
      command: "cmd",
      cwd: `workdir working_directory dir_path ${FOLDER}`,
      background: "run_in_background is_background isBackground",
    },
    // The gate decides what needs approval, and commands get the user's PATH without a login shell.
    harmless: {
      requires_approval: ANY,
      prefix_rule: ANY,
      login: ANY,
      shell: ["bash", "/bin/bash", "zsh", "/bin/zsh"],
      restart: [false],
    },
    convert: [timeoutIn("either"), sandboxEscape, commandFromArgv, patchFromCommand],
  },
  read_file: {
    renames: {
      path: `${PATH} notebook_path`,
      start_line: "line_start startLine",
      end_line: "line_end endLine",
      line_count: "limit",
    },
    convert: [geminiOffset, lineRange],
  },
  read_files: { renames: { paths: "file_paths files include path" } },
  file_info: { renames: { path: PATH } },
  list_dir: {
    renames: { path: `${FOLDER} ${PATH}` },
    harmless: { recursive: [false], depth: [1], ignore: [[]], respect_git_ignore: ANY },
    convert: [codexOffset, recursiveListing],
  },
  find_files: {
    renames: { pattern: "glob glob_pattern query name", path: `dir_path ${FOLDER}` },
    harmless: { respect_git_ignore: [true] },
    convert: [entryType, anyCase],
  },
  grep: {
    renames: {
      pattern: "query",
      path: `dir_path ${FOLDER} ${PATH}`,
      glob: "include file_pattern include_pattern",
      regex: "is_regex isRegexp",
      ignore_case: "-i ignoreCase case_insensitive",
      context: "context_lines",
      max_results: "head_limit limit",
    },
    harmless: { "-n": ANY, multiline: [false], offset: [0] },
    convert: [ripgrepOptions],
  },
  write_file: {
    renames: { path: `${PATH} absolute_path`, content: "file_text contents text" },
    harmless: { append: [false], overwrite: [true] },
  },
  edit_file: {
    renames: { path: `${PATH} absolute_path`, ...EDIT_RENAMES },
    convert: [searchReplaceBlocks, editList, createIfEmptyEdit],
  },
  apply_patch: { renames: { input: "patch patchText patch_text diff", cwd: "workdir" } },
  make_dir: { renames: { path: `dir_path ${FOLDER}` }, harmless: { recursive: [true], parents: [true] } },
  copy_path: { renames: SOURCE_AND_DESTINATION, harmless: { recursive: [true], overwrite: [false] } },
  move_path: { renames: SOURCE_AND_DESTINATION, harmless: { overwrite: [false] } },
  remove_path: { renames: { path: PATH }, harmless: { recursive: [true] } },
  job: { renames: { id: "job_id bash_id shell_id task_id session_id" }, convert: [timeoutIn("either"), jobAction] },
  todo_write: { renames: { todos: "plan" }, harmless: { merge: [false] }, convert: [todoItems] },
  skill: { renames: { name: "skill command", args: "arguments" } },
  subagent: { renames: { prompt: "task", background: "run_in_background" }, convert: [agentType, isolation] },
  fetch_url: { harmless: { format: ["text", "markdown"], timeout: ANY }, convert: [urlFromPrompt] },
  ask_user: { convert: [singleQuestion] },
};
