import { applyPatch } from "./builtin/apply-patch.ts";
import { askUser } from "./builtin/ask-user.ts";
import { copyPath } from "./builtin/copy-path.ts";
import { council } from "./builtin/council.ts";
import { editFile } from "./builtin/edit-file.ts";
import { fetchUrl } from "./builtin/fetch-url.ts";
import { fileInfo } from "./builtin/file-info.ts";
import { findFiles } from "./builtin/find-files.ts";
import { generateImage } from "./builtin/generate-image.ts";
import { grep } from "./builtin/grep.ts";
import { job } from "./builtin/job.ts";
import { knowledgeSearch } from "./builtin/knowledge-search.ts";
import { listDir } from "./builtin/list-dir.ts";
import { makeDir } from "./builtin/make-dir.ts";
import { memory } from "./builtin/memory.ts";
import { mergeWorktree } from "./builtin/merge-worktree.ts";
import { movePath } from "./builtin/move-path.ts";
import { readFile } from "./builtin/read-file.ts";
import { readFiles } from "./builtin/read-files.ts";
import { removePath } from "./builtin/remove-path.ts";
import { createRunCommand, type RunCommandSettings } from "./builtin/run-command.ts";
import { createScheduleTool } from "./builtin/schedule.ts";
import { createSendFileTool } from "./builtin/send-file.ts";
import { skill } from "./builtin/skill.ts";
import { subagent } from "./builtin/subagent.ts";
import { todoWrite } from "./builtin/todo-write.ts";
import { webSearch } from "./builtin/web-search.ts";
import { writeFile } from "./builtin/write-file.ts";
import type { Tool } from "./tool.ts";

/** The table of built-in tools, in the order that the model sees them. To add a tool, add its row here. */
export const builtInTools = (settings: RunCommandSettings): Tool[] => [
  readFile,
  readFiles,
  fileInfo,
  listDir,
  findFiles,
  grep,
  writeFile,
  editFile,
  applyPatch,
  makeDir,
  copyPath,
  movePath,
  removePath,
  createRunCommand(settings),
  job,
  todoWrite,
  skill,
  subagent,
  mergeWorktree,
  fetchUrl,
  webSearch,
  generateImage,
  memory,
  knowledgeSearch,
  askUser,
  council,
  // These two are offered once the host has supplied what they work with.
  createScheduleTool(),
  createSendFileTool(),
];

/** The built-in tools under the default settings, for looking up a tool's traits. */
export const DEFAULT_TOOLS: readonly Tool[] = builtInTools({});

/** Returns the names of the built-in tools that pass `test`. */
export const toolNames = (test: (tool: Tool) => unknown): string[] =>
  DEFAULT_TOOLS.filter(test).map(({ spec }) => spec.name);

/** Returns the built-in tools that another agent's tool stands for, such as run_command and job for "Bash". */
export const toolsKnownAs = (name: string): string[] =>
  toolNames(({ otherNames = [] }) => otherNames.some((other) => other.toLowerCase() === name.toLowerCase()));
