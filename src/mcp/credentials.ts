// Picks out the credentials in a server's settings, so that they can be redacted. It must not pick too much: redacting
// a path or a host would mangle the files that the model reads.

import { existsSync } from "node:fs";
import type { HttpTarget, StdioTarget } from "./types.ts";

/** A value and the name that it is given under: a variable, a header, a flag or a query parameter. */
export type NamedValue = [name: string, value: string];

const CREDENTIAL_NAME = /(key|token|secret|passw(or)?d|credentials?|cookie|auth|authorization|_pat|_pass)$/i;
/** Names that end in "key" and yet are not secret. */
const IDENTIFIER_NAME = /(project|space|issue|partition|primary|public|sort)[-_]?key$/i;
const URL_START = /^[a-z+]+:\/\//;
const RELATIVE_PATH = /^(~|\.\.?|\.[a-z]+)\/[\p{L}\p{N}_./ @-]*$/u;
const KEY_FILE = /^[/~.].*\.(json|ya?ml|toml|txt|pem|key|p8|p12|pfx)$/;

/** Whether a value says where a credential is kept. Its first character does not tell: base64 can start with "/". */
function isPath(value: string): boolean {
  const [topFolder] = /^\/[^/.][^/]*\//.exec(value) ?? [];
  return RELATIVE_PATH.test(value) || KEY_FILE.test(value) || (topFolder !== undefined && existsSync(topFolder));
}

function credentialsInUrl(text: string): string[] {
  const url = URL.parse(text);
  return url ? [url.password, ...credentialsIn([...url.searchParams])] : [];
}

/** Returns the values whose names mark them as credentials, and the passwords and keys inside any URLs. */
export function credentialsIn(values: readonly NamedValue[]): string[] {
  const credentials = values.flatMap(([name, value]) => {
    if (URL_START.test(value)) return credentialsInUrl(value);
    if (!CREDENTIAL_NAME.test(name) || IDENTIFIER_NAME.test(name) || isPath(value)) return [];
    return [value.replace(/^(bearer|basic|token) +/i, "").trim()];
  });
  return credentials.filter(Boolean);
}

/**
 * Pairs each argument of a command with its name, from `name=value`, `name: value` or `--name value`. An argument with
 * no name gets "".
 */
export function namedArguments(argv: readonly string[]): NamedValue[] {
  return argv.map((word, index) => {
    const [, name, value] = /^([\w-]+)(?:=|: )(.*)$/.exec(word) ?? [];
    if (name !== undefined && value !== undefined) return [name, value];
    const previous = argv[index - 1] ?? "";
    const followsFlag = !word.startsWith("-") && /^--[\w-]+$/.test(previous);
    return [followsFlag ? previous : "", word];
  });
}

/** Lists all of a server's settings that might hold a credential. */
export function namedValuesOf(target: StdioTarget | HttpTarget): NamedValue[] {
  if (target.type === "stdio") return [...Object.entries(target.env), ...namedArguments(target.argv)];
  const { url, headers, oauth } = target;
  const { clientSecret = "" } = oauth || {};
  return [["url", url], ["secret", clientSecret], ...Object.entries(headers)];
}
