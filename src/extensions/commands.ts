// Loads the slash commands that users write as Markdown files. Each is a template for a prompt.

import { oneLine } from "../base/text.ts";
import type { ProjectLocation } from "../config/paths.ts";
import {
  BODY_CUT_WARNING,
  type Definition,
  definitionName,
  joinRemarks,
  type Loaded,
  loadDefinitions,
  MAX_BODY_BYTES,
  unappliedFields,
} from "./definitions.ts";
import { type Reporter, reporterFor } from "./diagnostics.ts";
import { fieldAsText, fieldAsWords } from "./frontmatter.ts";
import { type SetupSource, sourcesOf } from "./layouts.ts";
import type { MayInclude } from "./opencode.ts";
import { fillVariables, variablesOf } from "./plugins/installed.ts";
import { type Template, usesDollarZero } from "./template.ts";

/** A slash command that a user or a project defines in a Markdown file. */
export type CustomCommand = Template & {
  /** The name without its slash. That of `git/sync.md` is "git:sync". */
  name: string;
  path: string;
  /** The folder or the opencode.json that it is from. */
  source: SetupSource;
  description: string;
  /** What to type after the name, as shown in completion. */
  argumentHint?: string;
  /** Its `allowed-tools`, which approve the shell commands in its body. */
  allowedTools: string[];
  /** The real paths of the files that a `{file:…}` has put into its body. */
  includedFiles?: string[];
};

const UNAPPLIED_FIELDS = "model effort agent subtask context hooks disallowed-tools";

/** Whether a body that takes all of its arguments at once also has a `$1` in a code block, where it may be a script's. */
const hasNumberInCode = (body: string): boolean =>
  body.includes("$ARGUMENTS") &&
  body.split("```").some((piece, i) => i % 2 === 1 && /(?<!\\)\$\d(?![.,]?\d)/.test(piece));

function build(definition: Definition, root: string): Loaded<CustomCommand> {
  const { file, source, fields, description, body, isCut } = definition;
  if (!body) throw new Error("it has no prompt below its frontmatter");
  const variables = { ...variablesOf(source.plugin), CLAUDE_PROJECT_DIR: root };
  const value: CustomCommand = {
    name: definitionName(file.name.replaceAll("/", ":")),
    path: file.path,
    source,
    description,
    argumentHint: oneLine(fieldAsText(fields.get("argument-hint")), 100) || undefined,
    allowedTools: [fields.get("allowed-tools") ?? []].flat().map((text) => fillVariables(text, variables)),
    includedFiles: definition.inclusions?.included,
    body,
    firstNumber: source.format === "claude" && usesDollarZero(body) ? 0 : 1,
    argumentNames: fieldAsWords(fields.get("arguments")),
    variables,
  };
  const note = joinRemarks(
    unappliedFields(definition, UNAPPLIED_FIELDS),
    fields.has("allowed-tools") && 'its "allowed-tools" approve only the commands in its body',
    hasNumberInCode(body) && "an argument also fills in a $1 in its code blocks. Write \\$1 to keep one",
  );
  return { value, warning: isCut ? BODY_CUT_WARNING : undefined, note };
}

/** Loads the project's and the user's custom commands, including those written for other agents. */
export function loadCommands(
  project: ProjectLocation,
  report: Reporter,
  { mayInclude }: { mayInclude?: MayInclude } = {},
): CustomCommand[] {
  return loadDefinitions(sourcesOf(project, "commands", "config"), reporterFor("command", report), {
    maxBytes: MAX_BODY_BYTES,
    inConfig: { part: "commands", env: project.env, mayInclude },
    build: (definition) => build(definition, project.root),
  });
}
