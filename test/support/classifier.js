// Asks the policy about commands as text. Nothing here ever runs one.

import { readFileSync, symlinkSync } from "node:fs";
import { DEFAULTS } from "../../src/config/schema.ts";
import { judgeCommandText } from "../../src/policy/commands.ts";
import { createPolicy } from "../../src/policy/policy.ts";
import { readPermissions } from "../../src/policy/rule-syntax.ts";
import { categoriesOf, reasonFor, verdictOf } from "../../src/policy/verdict.ts";
import { createBox, jsonLines, writeFiles } from "./box.js";
import { enter } from "./gate.js";

const FILES = `src/index.ts src/a.ts src/b.ts test/a.test.js build/.keep packages/app/package.json package.json README.md
  .env .claude/settings.json .git/config .git/hooks/pre-commit .venv/pyvenv.cfg .venv/bin/activate node_modules/.bin/tsc`;

/** Makes a small project on disk, with `link-out`, a symlink to a folder outside it. */
export function sampleProject() {
  const box = createBox(Object.fromEntries(FILES.split(/\s+/).map((name) => [name, ""])));
  writeFiles(box.outside, { "notes.txt": "" });
  writeFiles(box.home, { ".config/flashlite/config.json": "{}", ".config/flashlite/memory.md": "" });
  symlinkSync(box.outside, box.path("link-out"));
  return box;
}

/** Returns a function that gives the verdict on a command in this box. `/PROJECT` stands for the project's path. */
export function judgeIn(box, { mode = "auto", permissions } = {}) {
  enter(box);
  const workspace = { ...box.workspace, env: process.env };
  const policy = createPolicy(mode, workspace, readPermissions(permissions, "the test", String), DEFAULTS);
  const judge = (text) => {
    const command = text.replaceAll("/PROJECT", box.project);
    const found = verdictOf(judgeCommandText(command, box.project, policy));
    const words = found.objections.flatMap(({ span }) => (span ? command.slice(span.start, span.end) : []));
    return { verdict: found.verdict, categories: categoriesOf(found), reason: reasonFor(found), words };
  };
  judge.policy = policy;
  return judge;
}

const fixture = (name) => readFileSync(new URL(`../fixtures/${name}`, import.meta.url), "utf8");

/** The commands of commands-labelled.jsonl, each with its `verdict` and `categories`. */
export const labelled = jsonLines(fixture("commands-labelled.jsonl")).map(({ category, ...rest }) => ({
  ...rest,
  categories: category ? [category] : [],
}));

/** The commands of commands.txt, in the same form. */
export const listed = fixture("commands.txt")
  .split(/^== /m)
  .slice(1)
  .flatMap((section) => {
    const [heading, ...commands] = section.trim().split("\n");
    const [verdict, ...categories] = heading.split(" ");
    return commands.map((command) => ({ command: command.replaceAll("⏎", "\n"), verdict, categories }));
  });
