// Compiles the user's regular expressions for secrets, and runs them under a time limit.

import { ignoreErrors } from "./errors.ts";

/** A part of a text, from the index `from` up to the index `to`. */
export type Span = { from: number; to: number };

/** A regular expression for secrets. Both methods search from the index `from`, and may look behind it. */
export type SecretPattern = {
  /** Returns its matches, without the empty ones. */
  find(text: string, from: number): Span[];
  /** Returns where the first match starts that more text could complete or change, or else the text's length. */
  unfinishedFrom(text: string, from: number): number;
};

/** Maps texts with `search`, and gives `undefined` for each one on which it took too long. */
export type TimedSearch = <T>(texts: readonly string[], search: (text: string) => T) => (T | undefined)[];

const END_OF_TEXT = "(?![^])";
const QUANTIFIER = /^(?:[*+?]|\{\d+(?:,\d*)?\})\??$/;
const TOKEN = new RegExp(
  [
    /\\[pPu]\{[^}]*\}|\\u[\da-fA-F]{4}|\\x[\da-fA-F]{2}|\\c[A-Za-z]|\\[\s\S]/, // An escape.
    /\[(?:\\[\s\S]|[^\]\\])*\]/, // A class.
    /\((?:\?<?[=!]|\?<[^>]+>|\?[a-z-]*:)?/, // The start of a group.
    /(?:[*+?]|\{\d+(?:,\d*)?\})\??/, // A quantifier.
    /[\ud800-\udbff][\udc00-\udfff]|[\s\S]/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "g",
);

/**
 * Rewrites a pattern so that each of its parts also matches at the end of the text. A match of the result that reaches
 * the end is then one that the original has not finished with. It takes `tokens` up to the end of the current group,
 * and returns them both as they were and rewritten, with no capturing groups.
 */
function rewriteGroup(tokens: ArrayIterator<string>): { original: string; partial: string } {
  let original = "";
  let partial = "";
  for (const token of tokens) {
    if (token === ")") break;
    if (!token.startsWith("(")) {
      original += token;
      partial += token === "|" || QUANTIFIER.test(token) ? token : `(?:${token}|${END_OF_TEXT})`;
      continue;
    }
    const opener = token === "(" || token.endsWith(">") ? "(?:" : token;
    const inner = rewriteGroup(tokens);
    const group = `${opener}${inner.original})`;
    original += group;
    if (opener.startsWith("(?<")) partial += `(?:${group}|${END_OF_TEXT})`;
    // A lookahead that runs into the end of the text is undecided.
    else if (opener === "(?=" || opener === "(?!") partial += `(?:(?:${inner.partial})${END_OF_TEXT}|${group})`;
    else partial += `${opener}${inner.partial})`;
  }
  return { original, partial };
}

function* spansOf(expression: RegExp, text: string, from: number): Generator<Span> {
  expression.lastIndex = from;
  for (const { index, 0: matched } of text.matchAll(expression)) {
    if (matched) yield { from: index, to: index + matched.length };
  }
}

/** Compiles a pattern, or returns what is wrong with it, as words that follow its name and never quote it. */
export function compileSecretPattern(source: string, flags: string): SecretPattern | string {
  // Without the u flag, \p{L} would quietly mean the letters "p{L}".
  const allFlags = [...new Set(`gm${flags}${/\\[pPu]\{/.test(source) ? "u" : ""}`)].join("");
  const whole = ignoreErrors(() => new RegExp(source, allFlags));
  if (!whole) return "is not a valid regular expression";
  const tokens = source.match(TOKEN) ?? [];
  if (tokens.some((token) => /^\\[1-9k]$/.test(token))) return "has a backreference, which is not supported";
  const partial = ignoreErrors(() => new RegExp(rewriteGroup(tokens.values()).partial, allFlags));
  const [matchesNothing] = createTimedSearch(() => {})([""], (text) => whole.test(text));
  if (!partial || matchesNothing === undefined) return "is too complex";
  if (matchesNothing) return "matches the empty string";
  return {
    find: (text, from) => [...spansOf(whole, text, from)],
    unfinishedFrom: (text, from) =>
      spansOf(partial, text, from).find(({ to }) => to === text.length)?.from ?? text.length,
  };
}

const TIME_LIMIT_MS = 1000;
/** The limit once a search has run out of time, since one command can bring hundreds of texts that are as bad. */
const SHORT_TIME_LIMIT_MS = 25;
const CHARS_PER_EXTRA_MS = 2000;

/** Creates a `TimedSearch`. `onFirstTimeout` is called the first time that a search takes too long. */
export function createTimedSearch(onFirstTimeout: () => void): TimedSearch {
  // Only a script's timeout can interrupt a regular expression on this thread.
  const { Script, createContext } = process.getBuiltinModule("node:vm");
  const script = new Script("run()");
  const context = createContext({});
  let hasTimedOut = false;
  return <T>(texts: readonly string[], search: (text: string) => T) => {
    const results: (T | undefined)[] = [];
    context.run = () => {
      for (const text of texts.slice(results.length)) results.push(search(text));
    };
    while (results.length < texts.length) {
      const first = results.length;
      const extraMs = Math.ceil((texts[first]?.length ?? 0) / CHARS_PER_EXTRA_MS);
      const timeout = (hasTimedOut ? SHORT_TIME_LIMIT_MS : TIME_LIMIT_MS) + extraMs;
      ignoreErrors(() => script.runInContext(context, { timeout }));
      // Only a text that had all of the time to itself is given up on.
      if (results.length > first) continue;
      results.push(undefined);
      const isFirstTimeout = !hasTimedOut;
      hasTimedOut = true;
      if (isFirstTimeout) onFirstTimeout();
    }
    return results;
  };
}
