// Reads the arguments of `/mcp add`, in the forms that READMEs give for `claude mcp add` and `codex mcp add`. No error
// quotes a value, since any of them may be a key.

import { UsageError } from "../base/errors.ts";
import { isObject, type JsonObject, lookup, objectOf, parseJson } from "../base/json.ts";
import { plural } from "../base/text.ts";
import { parse } from "../policy/shell/parser.ts";
import { ParseError } from "../policy/shell/scanner.ts";
import type { Word, WordPart } from "../policy/shell/syntax.ts";

/** The scopes that a server can be saved in, by Claude Code's names for them. */
const SCOPES = ["user", "project", "local"] as const;

/** Says which file a server is saved in. */
export type Scope = (typeof SCOPES)[number];

/** What `/mcp add` was asked to save. `definition` is an entry for `mcpServers`, and is not validated yet. */
type NewServer = { name: string; scope: Scope; definition: JsonObject };

/** The options given so far. */
type Options = {
  scope?: Scope;
  type?: string;
  url?: string;
  env?: Record<string, string>;
  headers?: Record<string, string>;
  oauth?: JsonObject;
};

/** How an option's value changes the options. One with `repeats` also takes each later word that matches it. */
type OptionRule = { short?: string; repeats?: RegExp; read(value: string, options: Options): Options };

const MAX_CHARS = 32_000;
const USAGE = "Write /mcp add NAME -- COMMAND ARGS…, or /mcp add NAME URL.";
const VARIABLE = /^(\w+)=(.*)$/s;
const HEADER = /^([\w-]+):(?!\/\/)\s*(.*)$/s;
const WEB_ADDRESS = /^https?:\/\//i;

const isScope = (word: string | undefined): word is Scope => SCOPES.some((scope) => scope === word);

function pairOf(text: string, pattern: RegExp, problem: string): Record<string, string> {
  const [, name, value = ""] = pattern.exec(text) ?? [];
  if (!name) throw new UsageError(problem);
  return { [name]: value };
}

const OPTIONS: Record<string, OptionRule> = {
  "--scope": {
    short: "-s",
    read(scope) {
      if (!isScope(scope)) throw new UsageError(`--scope takes one of ${SCOPES.join(", ")}.`);
      return { scope };
    },
  },
  "--transport": { short: "-t", read: (type) => ({ type }) },
  "--url": { read: (url) => ({ url }) },
  "--env": {
    short: "-e",
    repeats: VARIABLE,
    read: (value, { env }) => ({ env: { ...env, ...pairOf(value, VARIABLE, "--env takes NAME=VALUE.") } }),
  },
  "--header": {
    short: "-H",
    repeats: /^[\w-]+: /,
    read: (value, { headers }) => ({
      headers: { ...headers, ...pairOf(value, HEADER, '--header takes "Name: value".') },
    }),
  },
  "--bearer-token-env-var": {
    read: (name, { headers }) => ({ headers: { ...headers, Authorization: `Bearer \${${name}}` } }),
  },
  "--client-id": { read: (clientId, { oauth }) => ({ oauth: { ...oauth, clientId } }) },
  "--callback-port": { read: (port, { oauth }) => ({ oauth: { ...oauth, callbackPort: Number(port) } }) },
};

/** A variable is kept as `${NAME}`, to be filled in when the server starts. That way its value is never saved. */
function textOfPart(part: WordPart): string {
  if (part.type === "text") return part.text;
  if (part.type === "parameter" && !part.index && (part.operator ?? ":-") === ":-")
    return `\${${part.name}${part.operand ? `:-${textOfWord(part.operand)}` : ""}}`;
  throw new UsageError("No shell runs here, so write out what $(…) or the like stands for. $NAME works.");
}

function textOfWord({ parts }: Word): string {
  const text = parts.map(textOfPart).join("");
  const [first] = parts;
  return first?.type === "text" && !first.quoted ? text.replace(/^~(?=\/|$)/, () => "${HOME}") : text;
}

/** Splits a command's arguments into words, as a shell would. Throws a `UsageError` unless they are only words. */
export function splitWords(text: string): string[] {
  if (text.length > MAX_CHARS)
    throw new UsageError(`That is over ${plural(MAX_CHARS, "character")}. Write the server in mcp.json instead.`);
  const script = parse(`mcp ${text}`);
  const lists = script instanceof ParseError || script.some(({ background }) => background) ? [] : script;
  const [command, ...others] = lists.flatMap(({ pipelines }) => pipelines).flatMap(({ commands }) => commands);
  if (command?.type === "simple" && command.redirects.length === 0 && others.length === 0)
    return command.words.slice(1).map(textOfWord);
  throw new UsageError(
    "Write it as one shell command: close each quote, fill in each <placeholder>, and quote any & | ; ( or ).",
  );
}

/** Separates flash's options from the other words. Without a `--`, the words after the program's name are its own. */
export function readOptions(words: readonly string[]): { options: Options; operands: string[] } {
  const rest = [...words];
  const operands: string[] = [];
  const options: Options = {};
  const hasDashes = words.includes("--");
  for (let word = rest.shift(); word !== undefined && word !== "--"; word = rest.shift()) {
    const [, flag = word, attached] = /^(--[\w-]+)=(.*)$/s.exec(word) ?? [];
    const rule = lookup(OPTIONS, flag) ?? Object.values(OPTIONS).find(({ short }) => short === flag);
    const isInCommand = !hasDashes && operands.length > 1 && !WEB_ADDRESS.test(operands[1] ?? "");
    const setsScope = rule === OPTIONS["--scope"] && isScope(attached ?? rest[0]);
    if (!word.startsWith("-") || (isInCommand && !setsScope)) {
      operands.push(word);
      continue;
    }
    if (!rule) {
      const shown = /^-(-[a-z-]{1,40}|\w)/.exec(flag)?.[0] ?? "-";
      throw new UsageError(`There is no option ${shown}. Those of the server's own command go after a --.`);
    }
    const value = attached ?? rest.shift();
    if (value === undefined || value === "--") throw new UsageError(`${flag} needs a value.`);
    Object.assign(options, rule.read(value, options));
    while (rule.repeats?.test(rest[0] ?? "")) Object.assign(options, rule.read(rest.shift() ?? "", options));
  }
  return { options, operands: [...operands, ...rest] };
}

/** Names a server after its host, as "linear" for mcp.linear.app. */
function nameForUrl(url: string): string {
  const labels = URL.parse(url)?.hostname.split(".") ?? [];
  const name = labels.at(-2) ?? labels[0];
  return name && /^[a-z]/.test(name) ? name : "local";
}

/** Reads the words after `/mcp add`. Throws a `UsageError` if they make no sense. */
export function readNewServer(words: readonly string[]): NewServer {
  const { options, operands } = readOptions(words);
  const { scope = "user", url: urlOption, ...fields } = options;
  const given = urlOption ? [...operands, urlOption] : operands;
  if (WEB_ADDRESS.test(given[0] ?? "")) given.unshift(nameForUrl(given[0] ?? ""));
  const [name, target, ...args] = given;
  if (!name || !target || words[0] === "--") throw new UsageError(USAGE);

  if (target.startsWith("{")) {
    const written = args.length === 0 ? parseJson(target) : undefined;
    if (!isObject(written)) throw new UsageError("The definition is not one JSON object. Put it in single quotes.");
    return { name, scope, definition: { ...objectOf(objectOf(written.mcpServers)[name] ?? written), ...fields } };
  }
  const isRemote = urlOption !== undefined || (fields.type ? fields.type !== "stdio" : WEB_ADDRESS.test(target));
  if (!isRemote) {
    if (fields.headers || fields.oauth)
      throw new UsageError("Only a URL takes headers or a sign-in. A command takes --env.");
    return { name, scope, definition: { command: target, args, ...fields } };
  }
  if (args.length > 0) throw new UsageError(`A URL takes no arguments. ${USAGE}`);
  if (fields.env) throw new UsageError("Only a command takes --env. A URL takes --header.");
  // Claude Code shares .mcp.json, and needs the type.
  return { name, scope, definition: { type: "http", url: target, ...fields } };
}
