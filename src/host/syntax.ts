// How a typed line marks a slash command, a shell command and a mention of a file.

const MAX_MENTION_CHARS = 4096;
/** Far more than a prompt may have. It only bounds the memory that a huge text takes. */
const MAX_MENTIONS_READ = 5000;

/** A name and its argument. A path such as /usr/bin/env does not match, and is the start of a prompt. */
const slashCommandPattern = () => /^\s*\/([\p{L}\p{M}\p{N}_:.+-]+)(?:\s+(.*\S)?\s*)?$/su;

// Code is matched only so that it is stepped over. A fence that is never closed runs to the end.
const CODE = /```[\s\S]*?(?:```|$)|``[^\n]*?``|`[^`\n]*`/;
// Chinese and Japanese put no space before a mention or after it, and Korean none after it.
const EAST_ASIAN = "\\u2e80-\\u9fff\\uac00-\\ud7af\\uff00-\\uffef‘’“”…—";
const MENTION_START = `(?<![^\\s([{"'${EAST_ASIAN}])@`;
// Only ASCII blanks end a name: macOS puts a narrow space in those of screenshots. A lone surrogate is a folded paste.
const BARE_CHARACTER = `\\\\[^\\n\\p{Cs}]|(?!${MENTION_START.replace(`([{"'`, "")})[^ \\t\\r\\n\\\\"\`\\p{Cs}]`;
const mentionPattern = () =>
  new RegExp(
    `${CODE.source}|${MENTION_START}(?:"(?<quoted>[^"\\n]+)"|(?<bare>(?:${BARE_CHARACTER}){1,${MAX_MENTION_CHARS}}))`,
    "gu",
  );
const openMentionPattern = () =>
  new RegExp(`${MENTION_START}(?:"(?<quoted>[^"\\n\\p{Cs}]*)|(?<bare>(?:${BARE_CHARACTER})*))$`, "u");
const CLOSING_PUNCTUATION = ".,;:!?)]}'…。，、；：！？";
/** Where a name may end inside a mention: at other scripts' punctuation and spaces, at `'s`, or at a line number. */
const possibleEndPattern = () =>
  new RegExp(`(?![\\0-\\x7f])[\\p{P}\\p{Z}]|(?<=\\w)[${EAST_ASIAN}]|'s$|[:#]L?\\d+(?:[-:]L?\\d+)?$`, "gu");
const MAX_READINGS = 10;

/** Splits a line such as `/title My work` into its name and argument. Returns undefined if it has no such form. */
export function parseSlash(text: string): { name: string; argument: string } | undefined {
  if (!text.trimStart().startsWith("/")) return undefined;
  const [, name, argument = ""] = slashCommandPattern().exec(text) ?? [];
  return name ? { name, argument } : undefined;
}

/** Splits a slash command's argument into its first word and the rest. Either may be empty. */
export function splitFirstWord(text: string): [first: string, rest: string] {
  const [, first = "", rest = ""] = /^(\S*)\s*(.*)$/s.exec(text) ?? [];
  return [first, rest];
}

/** Whether a line defines an MCP server, and so may hold a key that flash cannot recognise. */
export const definesMcpServer = (text: string): boolean => /^\s*\/mcp\s+(add|claude|codex)\b/.test(text);

/** Whether a line is a shell command: it starts with `!`, and not with the `![` of a Markdown image. */
export const isShellCommand = (text: string): boolean => /^!(?!\[)/.test(text);

/** Removes the quotes around a typed path, if it has them. */
export const unquotePath = (path: string): string => path.replace(/^(["'])(.*)\1$/, "$2");

/** Removes the backslashes that escape spaces and quotes in a typed path. */
export const unescapePath = (path: string): string => path.replace(/\\(.)/g, "$1");

function withoutClosingPunctuation(path: string): string {
  let end = path.length;
  while (end > 0 && CLOSING_PUNCTUATION.includes(path.charAt(end - 1)) && path[end - 2] !== "\\") end--;
  return path.slice(0, end);
}

/** Returns what follows the `@` of each mention in a text, in order, whether or not it names anything. */
export function mentionsIn(text: string): string[] {
  if (!text.includes("@")) return [];
  const names = new Set<string>();
  for (const { groups } of text.matchAll(mentionPattern())) {
    const name = groups?.quoted ?? unescapePath(withoutClosingPunctuation(groups?.bare ?? ""));
    if (name && names.add(name).size === MAX_MENTIONS_READ) break;
  }
  return [...names];
}

/** Returns the names that a mention may mean, longest first: the whole of it, and each start that other text may follow. */
export function readingsOf(mention: string): string[] {
  const ends = mention.slice(0, MAX_MENTION_CHARS).matchAll(possibleEndPattern()).take(MAX_READINGS);
  const starts = [...ends].map(({ index }) => withoutClosingPunctuation(mention.slice(0, index))).reverse();
  return [...new Set([mention, ...starts])].filter((name) => name !== "");
}

/** Finds the mention that is being typed at `caret`. `start` is the offset of its `@`, and `name` is what it has so far. */
export function mentionAt(text: string, caret: number): { start: number; name: string } | undefined {
  const before = text.slice(Math.max(0, caret - MAX_MENTION_CHARS), caret);
  const match = before.includes("@") ? openMentionPattern().exec(before) : null;
  if (!match || isShellCommand(text)) return undefined;
  const start = caret - match[0].length;
  const isInCode = mentionsIn(`${text.slice(Math.max(0, start - MAX_MENTION_CHARS), start)}@\0`).at(-1) !== "\0";
  return isInCode ? undefined : { start, name: match.groups?.quoted ?? unescapePath(match.groups?.bare ?? "") };
}

/** Writes a name as a mention, with a backslash before each character that would end it early. */
export const asMention = (name: string): string =>
  `@${name.replace(new RegExp(`[ \\t\\\\"\`]|(?<=[^\\w/])@|[${CLOSING_PUNCTUATION.replace("]", "\\]")}]$`, "g"), "\\$&")}`;

/** Whether a file's name says that it is an image of a kind that models take. */
export const isImageName = (path: string): boolean => /\.(png|jpe?g|webp|gif)$/i.test(path);

/** A longer paste is never taken for paths. */
export const MAX_PASTED_PATHS_CHARS = 8192;

/** Whether pasted text is worth asking the session about, since it may be dragged files with an image among them. */
export const mayBeImagePaths = (text: string): boolean =>
  text.length <= MAX_PASTED_PATHS_CHARS && text.split(/[\s'"]/).some(isImageName);
