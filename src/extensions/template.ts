// Fills in the placeholders in the body of a command or a skill, and finds the shell commands in it. It goes over the
// body once, so nothing in an argument is ever taken for a placeholder or a command.

import { UsageError } from "../base/errors.ts";
import { clip, singleQuoted } from "../base/text.ts";

/** A body, and what its placeholders mean. */
export type Template = {
  body: string;
  /** The number of the first argument: `$1`, or `$0`. If it is absent, `$1` is only text. */
  firstNumber?: 0 | 1;
  /** The names that the frontmatter gives to the arguments, in order. */
  argumentNames?: string[];
  /** The values of variables such as `${CLAUDE_SKILL_DIR}`. */
  variables?: Record<string, string>;
};

/** A piece of a body: text, or a shell command whose output goes in its place. */
export type BodyPart = string | { command: string };

/** What a placeholder stands for: its text, and the words that this is made of. */
type Value = { text: string; words: string[] };

// Matches ${NAME}, $ARGUMENTS[0], $1 and $name, but not prices such as "$10" and "$5.99". One backslash may escape it.
const PLACEHOLDER = /((?<!\\)\\)?\$(?:\{(\w+)\}|ARGUMENTS\[(\d+)\]|(\d)(?![.,]?\d)|([A-Za-z_]\w*))/g;
// Matches one argument: text in double, single or curly quotes (captured without them), or else one word.
const ARGUMENT = /"([^"]*)"(?!\S)|'([^']*)'(?!\S)|“([^“”]*)”(?!\S)|(?:="[^"]*"|\S)+/g;
// Matches a block that opens with ```!, or !`command` after a space. Any other code is matched so that it is stepped over.
const SHELL_COMMAND = /^[ \t]*```![ \t]*\n([\s\S]*?)\n[ \t]*```|(?<!\S)!`([^`\n]+)`|(?<!`)(`{1,2})[^`\n][^\n]*?\3/gm;
// Quotes do not keep text from becoming code in a command that has one of these.
const READS_TEXT_AS_CODE =
  /\$[({['"]|[`\\#]|<<|\(\(|\[\[|(?<![\w.])(eval|trap|let|ssh|su|watch|xargs|(ba|da|k|z|fi)?sh|[gm]?awk|sed|perl|python[\d.]*|node|ruby|php)\b/;
const PLAIN_WORD = /^[\w@%+:,./-]+$/;

/** Whether a body uses `$0`, and so counts its arguments from zero, as Claude Code does. */
export const usesDollarZero = (body: string): boolean =>
  [...body.matchAll(PLACEHOLDER)].some(([, backslash, , , digit]) => digit === "0" && !backslash);

/** Splits a body into its text and its shell commands. */
export function splitBody(body: string): BodyPart[] {
  const parts: BodyPart[] = [];
  let end = 0;
  for (const { 0: whole, 1: block, 2: inline, index } of body.matchAll(SHELL_COMMAND)) {
    const command = block ?? inline;
    if (!command?.trim()) continue;
    parts.push(body.slice(end, index), { command });
    end = index + whole.length;
  }
  return [...parts, body.slice(end)];
}

/** Returns the shell commands among the parts of a body. */
export const commandsIn = (parts: BodyPart[]): string[] =>
  parts.flatMap((part) => (typeof part === "string" ? [] : part.command));

/** Returns the quote that is open at the end of some shell text, if any. */
const openQuote = (text: string): string => /["']/.exec(text.replace(/"[^"]*"|'[^']*'|(["']).*/gs, "$1"))?.[0] ?? "";

/** Writes a value for the place `index` in a shell command, so that it is only text. Throws if that cannot be done. */
function quoteForShell({ text, words }: Value, command: string, index: number): string {
  const quote = openQuote(command.slice(0, index));
  const pieces = quote ? [text] : words;
  const [special] = pieces.filter((piece) => !PLAIN_WORD.test(piece) && !(quote && piece === ""));
  if (special === undefined) return pieces.join(" ");
  if (READS_TEXT_AS_CODE.test(command.replace(/\$\{CLAUDE_\w+\}/g, "")))
    throw new UsageError(
      `"${clip(special, 60)}" could become code in \`${clip(command, 100)}\`. Use only letters, digits and @%+:,./-_ there.`,
    );
  return quote + pieces.map(singleQuoted).join(" ") + quote;
}

const toFind = (what: string): string => `<${what}, from the user's request>`;

/**
 * Returns functions that fill in the placeholders of a template's text and commands, for the text typed after its name.
 * Without that, as when the model loads a skill, each argument's place says what belongs there.
 */
export function templateFiller({ firstNumber, argumentNames = [], variables = {} }: Template, argumentText?: string) {
  const all = argumentText?.trim() ?? "";
  const words = [...all.matchAll(ARGUMENT)].map(([word, double, single, curly]) => double ?? single ?? curly ?? word);
  const unused = new Set(words.keys());
  const single = (text: string | undefined) => (text === undefined ? undefined : { text, words: [text] });
  function take(position: number): Value | undefined {
    if (argumentText === undefined) return single(toFind(argumentNames[position] ?? `argument ${position + 1}`));
    unused.delete(position);
    return single(words[position]);
  }

  /** Returns what gives a placeholder's value, or undefined if the match is no placeholder. */
  function meaningOf([, , variable, index, digit, name = ""]: (string | undefined)[]) {
    if (variable) return Object.hasOwn(variables, variable) ? () => single(variables[variable]) : undefined;
    if (index) return () => take(Number(index));
    if (digit) return firstNumber === undefined ? undefined : () => take(Number(digit) - firstNumber);
    if (argumentNames.includes(name)) return () => take(argumentNames.indexOf(name)) ?? { text: "", words: [] };
    if (name !== "ARGUMENTS" && name !== "ARGS") return undefined;
    return () => {
      unused.clear();
      return { text: argumentText === undefined ? toFind("the arguments") : all, words };
    };
  }

  const fill = (text: string, write: (value: Value, index: number) => string): string =>
    text.replace(PLACEHOLDER, (...match) => {
      const [whole, backslash] = match;
      const meaning = meaningOf(match);
      if (!meaning) return whole;
      if (backslash) return whole.slice(1);
      const value = meaning();
      return value ? write(value, match[6]) : whole;
    });

  return {
    text: (text: string) => fill(text, (value) => value.text),
    /** Throws a `UsageError` if an argument could become shell syntax. */
    command: (command: string) => fill(command, (value, index) => quoteForShell(value, command, index)),
    /** Returns what to append to the body: all of the arguments as typed, if any has not been used so far. */
    rest: () => (unused.size > 0 ? `\n\n${all}` : ""),
  };
}

/** Fills a template with the text typed after its name. Its shell commands stay as text. */
export function expandTemplate(template: Template, argumentText: string): string {
  const filler = templateFiller(template, argumentText);
  return filler.text(template.body) + filler.rest();
}

/** Like `expandTemplate`, but keeps the shell commands apart, with the arguments in them quoted. */
export function expandWithCommands(template: Template, argumentText: string): BodyPart[] {
  const filler = templateFiller(template, argumentText);
  const parts = splitBody(template.body).map((part) =>
    typeof part === "string" ? filler.text(part) : { command: filler.command(part.command) },
  );
  return [...parts, filler.rest()];
}
