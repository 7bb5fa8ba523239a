// The command line. Parsing and --help both come from one table.

import { UsageError } from "../base/errors.ts";
import { didYouMean } from "../base/suggest.ts";
import { clip } from "../base/text.ts";
import { DIALECTS, EFFORTS } from "../config/schema.ts";

/** One row of the table of flags. */
export type Flag = {
  help: string;
  /** Its one-letter form, without the dash. */
  short?: string;
  /** Present if it takes a value: what --help calls the value, or the list of choices. */
  value?: string | readonly string[];
  /**
   * The placeholder in --help when `value` is a list, such as SHELL. The default is the last word of the flag's name.
   */
  label?: string;
  /** Its value may be left out, and is then "". */
  mayBeBare?: true;
  /** It may be given several times. */
  repeats?: true;
};

/** Every flag, by its long name. To add one, add its row here. */
export const FLAGS = {
  print: {
    short: "p",
    value: "TEXT",
    mayBeBare: true,
    help: "Answer once and exit. Piped input is added to the prompt; -p - reads the prompt from stdin",
  },
  agent: { help: "With -p: use tools. Read-only unless a mode flag is given" },
  "auto-approve": { help: "Change files without asking" },
  auto: { help: "Also run commands without asking, unless they are risky" },
  absolute: { help: "Unguarded: reach any file, and run all but catastrophic commands unasked. Interactive only" },
  sandbox: { help: "Confine commands to the project, with no network" },
  allow: {
    value: "RULE",
    repeats: true,
    help: "Allow what fits this rule, such as 'run_command(npm test *)' (repeatable)",
  },
  deny: { value: "RULE", repeats: true, help: "Deny what fits this rule, such as 'read_file(.env)' (repeatable)" },
  tools: { value: "A,B", help: "Offer the model only these tools" },
  "append-system-prompt": { value: "TEXT", help: "Add this to the system prompt" },
  "trust-project": { help: "For this run, accept the project's allow rules, models, hooks and MCP servers" },
  profile: { value: "NAME", help: "Work under this profile, such as plan" },
  verify: { value: "CMD", help: "The work is done only when this command passes" },
  goal: { value: "TEXT", help: "Go on until a reviewer finds this met. With no prompt, it is the task" },
  worktree: { value: "NAME", help: "Work in a git worktree and branch of its own" },
  "add-dir": { value: "PATH", repeats: true, help: "Count this folder as part of the project (repeatable)" },
  image: { value: "PATH", repeats: true, help: "Attach a PNG, JPEG, WebP or GIF (repeatable)" },
  provider: { value: "NAME", help: 'Use this entry of "providers" in the config' },
  model: { value: "ID", help: 'Use this model, or this entry of "models" in the config' },
  effort: { value: EFFORTS, help: "How hard the model thinks" },
  "base-url": { value: "URL", help: "Use this endpoint" },
  dialect: { value: ["auto", ...DIALECTS], help: "Chat Completions, Messages, Responses or Gemini's own API" },
  resume: { value: "latest|ID", mayBeBare: true, help: "Go on with a saved session of this folder. Alone, pick one" },
  continue: { short: "c", help: "The same as --resume latest" },
  fork: { help: "With --resume: go on in a copy, and leave the original as it is" },
  "acknowledge-legacy-workspace": { help: "With --resume: accept a session whose folder is unrecorded or gone" },
  undo: { help: "Undo the last turn that changed files in this folder's latest session" },
  "output-format": { value: ["text", "json", "stream-json"], help: "What -p prints" },
  "output-schema": { value: "FILE", help: "With -p: the answer is JSON that fits this JSON Schema" },
  "no-save": { help: "Keep no transcript" },
  timeout: { value: "TIME", help: "With -p: stop after this long, such as 90s or 10m" },
  "max-cost": { value: "USD", help: "Make no more requests once they have cost this much" },
  "max-rounds": { value: "N", help: "Stop after this many rounds of tool calls (200 with -p)" },
  "explain-command": {
    value: "CMD",
    help: "Say what --auto would do with CMD, without running it. If CMD is -, read JSON lines from stdin",
  },
  acp: { help: "Speak the Agent Client Protocol on stdin and stdout, for an editor" },
  serve: { help: "Serve a web page for chat and review, and a bridge for other pages, on 127.0.0.1" },
  port: { value: "N", help: "With --serve: listen on this port (4099). 0 picks a free one" },
  origin: { value: "URL", help: "With --serve: let the pages of this origin use the bridge" },
  broker: { help: "With --serve: the page answers the model calls, and flash needs no key" },
  daemon: { value: ["run", "start", "stop", "status"], label: "ACTION", help: "Serve chats and scheduled jobs" },
  setup: { help: "Add, change or remove a provider" },
  check: { help: "Test Node, the shell, the config, the endpoint and a tool call" },
  completions: { value: ["zsh", "bash"], label: "SHELL", help: "Print a script that completes these flags" },
  "install-node": { help: "Fetch Node 24 into flash's cache" },
  debug: { help: "Log sizes, statuses and timings to stderr, never content" },
  plain: { help: "Use the REPL's layout of whole lines, as for a screen reader" },
  "no-color": { help: "Print no colours" },
  version: { short: "v", help: "Print the version" },
  help: { short: "h", help: "Print this" },
} as const satisfies Record<string, Flag>;

type Name = keyof typeof FLAGS;
type ValueOf<F> = F extends { repeats: true }
  ? string[]
  : F extends { value: readonly (infer Choice)[] }
    ? Choice
    : F extends { value: string }
      ? string
      : true;

/** A parsed command line. `prompt` is the words that belong to no flag. */
export type Flags = { [N in Name]?: ValueOf<(typeof FLAGS)[N]> } & { prompt?: string };

/** The table of flags as a list of names and rows. */
export const FLAG_TABLE: [string, Flag][] = Object.entries(FLAGS);

/** A word of any other shape, such as "-" or "- a list item", is part of the prompt. */
const FLAG_SHAPE = /^--?[a-z][\w-]*(=|$)/i;

type GivenFlag = { name: string; flag: Flag; attachedValue?: string };

function flagSpelled(spelling: string, attachedValue?: string): GivenFlag | undefined {
  const row = FLAG_TABLE.find(([name, { short }]) => spelling === `--${name}` || (short && spelling === `-${short}`));
  return row && { name: row[0], flag: row[1], attachedValue };
}

/**
 * Returns the flags in one word, such as `--model=x` or `-cp`, or undefined unless all of them are known. Node's
 * `parseArgs` is no use here, since it would take the flag after a bare -p for its value.
 */
function flagsIn(word: string): GivenFlag[] | undefined {
  if (!FLAG_SHAPE.test(word)) return undefined;
  const [, long, value] = /^(--[^=]+)(?:=(.*))?$/s.exec(word) ?? [];
  const found = long ? [flagSpelled(long, value)] : [...word.slice(1)].map((letter) => flagSpelled(`-${letter}`));
  return found.every((given) => given !== undefined) ? found : undefined;
}

function readWords(argv: readonly string[]): Flags {
  const flags: Record<string, string | string[] | true> = {};
  let promptWords: string[] = [];
  /** The words that are still to be read, with the next one last. */
  const rest = argv.toReversed();

  function readFlag({ name, flag, attachedValue }: GivenFlag): void {
    const next = rest.at(-1) ?? "--";
    const takesNext = flag.value && attachedValue === undefined && next !== "--" && !flagsIn(next);
    const given = takesNext ? rest.pop() : attachedValue;
    if (!flag.mayBeBare || given !== undefined) checkValue(name, flag, given);
    const value = given ?? "";
    const earlier = flags[name];
    if (Array.isArray(earlier)) earlier.push(value);
    else if (flag.repeats) flags[name] = [value];
    else flags[name] = flag.value ? value : true;
  }

  for (let word = rest.pop(); word !== undefined; word = rest.pop()) {
    if (word === "--") promptWords = promptWords.concat(rest.splice(0).reverse());
    else if (!FLAG_SHAPE.test(word)) promptWords.push(word);
    else for (const given of flagsIn(word) ?? unknownFlag(word)) readFlag(given);
  }
  return promptWords.length > 0 ? { ...flags, prompt: promptWords.join(" ") } : flags;
}

function unknownFlag(word: string): never {
  const typed = clip(word.split("=")[0] ?? "", 40);
  if (typed === "--cloud" || typed === "--token")
    throw new UsageError(
      `flash has no ${typed}: the protocol for pairing through a cloud is unpublished. Use --serve --origin URL, and paste the token that it prints into the page.`,
    );
  const names = FLAG_TABLE.map(([name]) => `--${name}`);
  throw new UsageError(`Unknown flag ${typed}.${didYouMean(typed, names)} See flash --help.`);
}

function checkValue(name: string, { value: wanted }: Flag, value: string | undefined): void {
  if (!wanted && value !== undefined) throw new UsageError(`--${name} takes no value.`);
  if (typeof wanted === "object" && !wanted.includes(value ?? "")) {
    throw new UsageError(`--${name} must be one of ${wanted.join(", ")}.`);
  }
  if (wanted && !value && name !== "print") throw missingValueError(name, wanted);
}

/** Returns the error for a flag that lacks its value. `wanted` is the `value` in its row. */
export const missingValueError = (name: string, wanted: Flag["value"]): UsageError =>
  new UsageError(`--${name} needs a value: --${name} ${wanted}.`);

/** Parses a command line. Throws a `UsageError` that says what to do if it is wrong. */
export function parseFlags(argv: readonly string[]): Flags {
  const flags = readWords(argv);
  if ([flags["auto-approve"], flags.auto, flags.absolute].filter(Boolean).length > 1) {
    throw new UsageError("Give only one of --auto-approve, --auto and --absolute.");
  }
  const forBridge = (["port", "origin", "broker"] as const).find((name) => flags[name]);
  if (forBridge && !flags.serve) throw new UsageError(`--${forBridge} is for the bridge. Add --serve.`);
  if (flags.continue) flags.resume ||= "latest";
  if (flags.fork && flags.resume === undefined) throw new UsageError("--fork needs a session: add -c or --resume ID.");
  if (flags.fork && flags["no-save"]) throw new UsageError("--no-save already goes on in a copy, so drop --fork.");
  if (flags.undo && flags["no-save"]) throw new UsageError("An undo has to be recorded, so drop --no-save.");
  if (flags.undo && (flags.print !== undefined || flags.prompt)) throw new UsageError("--undo takes no prompt.");
  if (flags.print && flags.prompt) throw new UsageError('Put the whole prompt in quotes: flash -p "like this".');
  if (!/^[1-9]\d{0,8}$/.test(flags["max-rounds"] ?? "1"))
    throw new UsageError("--max-rounds must be 1 or more, in up to 9 digits.");
  return flags;
}

/** Whether JSON output is asked for. It also reads a command line that does not parse, so that the error can come as JSON. */
export const wantsJson = (argv: readonly string[]): boolean =>
  argv.some((word, i) => /^--output-format=(stream-)?json$/.test(word.includes("=") ? word : `${word}=${argv[i + 1]}`));

const HELP_COLUMN = 24;

/** Returns the text of --help. */
export function helpText(): string {
  const rows = FLAG_TABLE.map(([name, { short, value = "", label, help }]) => {
    const isChoice = typeof value !== "string";
    const called = isChoice ? (label ?? name.split("-").at(-1)?.toUpperCase()) : value;
    const usage = `${short ? `-${short}, ` : ""}--${name} ${called}`;
    const start = usage.length < HELP_COLUMN ? usage.padEnd(HELP_COLUMN) : `${usage}\n  ${" ".repeat(HELP_COLUMN)}`;
    return `  ${start}${help}${isChoice ? `: ${value.join(", ")}` : ""}`;
  });
  return `flash, a coding agent for any OpenAI- or Anthropic-compatible endpoint

Usage:
  flash [PROMPT]                     Work interactively in this folder
  flash -p "PROMPT"                  Ask one question, with no tools
  flash --agent --auto -p "PROMPT"   Do one task unattended

Flags:
${rows.join("\n")}

Exit codes: 0 done, 1 failure, 2 usage or config, 3 a call was denied or failed, 4 unfinished, 130 interrupted
`;
}
