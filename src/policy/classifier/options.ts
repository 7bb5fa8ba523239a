// Reads a program's arguments as getopt would: clusters of letters, attached values, abbreviations and `--`.

import type { SourceRange } from "../shell/syntax.ts";
import { UNKNOWN } from "./markers.ts";
import type { Arg } from "./model.ts";
import { splitNames } from "./tables.ts";

/** One option. `arg` is the argument that it came from, which the letters of a cluster such as `-rf` share. */
type ParsedOption = { name: string; value?: Arg; arg: Arg };

/** A program's arguments, divided into options and operands. Its functions take a list such as "-f --force". */
export type ParsedOptions = {
  options: ParsedOption[];
  operands: Arg[];
  /** Whether one of the listed options is present. */
  has(list: string | undefined): boolean;
  /** The values that were given to the listed options. */
  values(list: string | undefined): Arg[];
  /** Like `has`, but also true if an unknown word might turn out to be one of them. */
  mayHave(list: string): boolean;
};

const MAX_CLUSTER_LENGTH = 30;
const MAY_BE_ANY_OPTION = new RegExp(`^-*${UNKNOWN}`);

/** Returns the text of each argument. */
export const textsOf = (args: readonly Arg[]): string[] => args.map(({ text }) => text);

/** Joins arguments with spaces into one that spans them all. With no arguments, the span is `fallback`. */
export const joinArgs = (args: readonly Arg[], fallback: SourceRange): Arg => ({
  text: textsOf(args).join(" "),
  span: { start: (args[0]?.span ?? fallback).start, end: (args.at(-1)?.span ?? fallback).end },
});

/** Whether an argument starts with `-` and is more than that. */
export const isOption = ({ text }: Pick<Arg, "text">): boolean => text.length > 1 && text[0] === "-";

/** Whether an option as it was typed is one of those listed, or abbreviates a long one, as `--har` does `--hard`. */
export const matchesOptionName = (typed: string, list: readonly string[]): boolean =>
  list.some((name) => name === typed || (typed.length > 3 && name.startsWith("--") && name.startsWith(typed)));

/** Reads `--name`, `--name=value` or `--name value`. A separate value is taken from `rest`. */
function readWholeOption(arg: Arg, takesValue: string[], rest: Iterator<Arg, undefined>): ParsedOption {
  const [name = arg.text] = arg.text.split("=", 1);
  if (name !== arg.text) return { name, value: { ...arg, text: arg.text.slice(name.length + 1) }, arg };
  return { name, value: takesValue.includes(name) ? rest.next().value : undefined, arg };
}

/**
 * Reads a cluster such as `-xzf`. A letter that takes a value ends it, and takes what is left or else the next word.
 */
function readCluster(arg: Arg, takesValue: string[], rest: Iterator<Arg, undefined>): ParsedOption[] {
  const { text } = arg;
  const options: ParsedOption[] = [];
  for (let at = 1; at < MAX_CLUSTER_LENGTH && /[A-Za-z\d]/.test(text[at] ?? ""); at++) {
    const name = `-${text[at]}`;
    if (takesValue.includes(name)) {
      const attached = text.slice(at + 1);
      options.push({ name, value: attached ? { ...arg, text: attached } : rest.next().value, arg });
      break;
    }
    options.push({ name, arg });
  }
  return options;
}

/**
 * Divides arguments into options and operands. `valueOptions` lists the options that take a value. With `inOrder`, the
 * first operand ends the options, as it does for a program that runs another.
 */
export function parseOptions(args: readonly Arg[], valueOptions = "", { inOrder = false } = {}): ParsedOptions {
  const takesValue = splitNames(valueOptions);
  const options: ParsedOption[] = [];
  const operands: Arg[] = [];
  let hasUnknown = false;
  const rest = args.values();
  for (const arg of rest) {
    const { text } = arg;
    if (MAY_BE_ANY_OPTION.test(text)) hasUnknown = true;
    if (text === "--") {
      operands.push(...rest);
    } else if (!isOption(arg)) {
      operands.push(arg);
      if (inOrder) operands.push(...rest);
    } else if (text[1] === "-" || takesValue.includes(text)) {
      options.push(readWholeOption(arg, takesValue, rest));
    } else {
      options.push(...readCluster(arg, takesValue, rest));
    }
  }
  // The whole name of one option is no abbreviation of another, as `--exclude` is none of `--exclude-from`.
  const isListed = (name: string, names: string[]) =>
    takesValue.includes(name) ? names.includes(name) : matchesOptionName(name, names);
  const present = (list: string | undefined) =>
    list ? options.filter(({ name }) => isListed(name, splitNames(list))) : [];
  return {
    options,
    operands,
    has: (list) => present(list).length > 0,
    values: (list) => present(list).flatMap(({ value }) => value ?? []),
    mayHave: (list) => hasUnknown || present(list).length > 0,
  };
}

/**
 * Lists the positions at which a subcommand may begin. Without knowing each option, the word after one may be its
 * value or the subcommand, so both are kept: in `npm --prefix app install`, "app" and "install".
 */
export function subcommandIndexes(args: readonly Pick<Arg, "text">[]): number[] {
  const indexes: number[] = [];
  for (const [i, arg] of args.entries()) {
    if (isOption(arg) || arg.text.startsWith("+")) continue;
    indexes.push(i);
    const before = args[i - 1];
    const mayBeValue = before && isOption(before) && !before.text.includes("=") && !/^(run|test)$/.test(arg.text);
    if (!mayBeValue) break;
  }
  return indexes;
}
