// Describes a project's MCP server for the prompt that asks the user to trust it. Variables are shown by name, and
// never filled in. Literal credentials are hidden, but only where that cannot conceal what would be run.

import { credentialsIn, type NamedValue, namedArguments } from "./credentials.ts";
import type { ServerDefinition } from "./definition.ts";

const quoted = (word: string): string => (/^[\w@%+=:,./${}~-]+$/.test(word) ? word : JSON.stringify(word));

/** One plain word, which cannot be a script, a path or a variable, and so is safe to hide. */
const PLAIN_WORD = /^(Bearer |Basic )?[\w+=.-]+$/;

/** A long word with a digit in it, which is unlikely to be the name of a package or a file that would be run. */
const KEY_LIKE_WORD = /^(?=.*\d)[\w+=-]{16,}$/;

/** A key in base64. It may have slashes, but a path seldom has no dot or dash and such a mix of characters. */
const BASE64_KEY = /^(Bearer |Basic )?(?=.*[\d+=])(?=.*[a-z])(?=.*[A-Z])[A-Za-z\d+/]{20,}={0,2}$/;

/** Hides the credentials among `values` wherever they appear in a command line or a URL. */
function hideCredentials(text: string, values: NamedValue[]): string {
  let result = text;
  for (const secret of credentialsIn(values)) {
    if (KEY_LIKE_WORD.test(secret) || BASE64_KEY.test(secret)) result = result.replaceAll(secret, "(hidden)");
  }
  return result;
}

function formatAssignment(name: string, value: string): string {
  const isHidden = credentialsIn([[name, value]]).length > 0 && (PLAIN_WORD.test(value) || BASE64_KEY.test(value));
  return `${quoted(name)}=${isHidden ? "(hidden)" : quoted(value)}`;
}

/** Returns a clause such as ", with A=1 B=2", or "" if there are no values. */
function clause(opening: string, values: Record<string, string | undefined> = {}): string {
  const assignments: string[] = [];
  for (const [name, value] of Object.entries(values)) {
    if (value !== undefined) assignments.push(formatAssignment(name, value));
  }
  return assignments.length > 0 ? `, ${opening} ${assignments.join(" ")}` : "";
}

/** Says in one line what trusting a server's definition would let flash do, such as "start the MCP server x: npx …". */
export function describeGrant(name: string, definition: ServerDefinition): string {
  const { command, args = [], cwd, env, url = "", headers, oauth } = definition;
  const server = `the MCP server ${quoted(name)}`;
  if (command) {
    const commandLine = hideCredentials([command, ...args].map(quoted).join(" "), namedArguments(args));
    const folder = cwd ? `, in ${quoted(cwd)}` : "";
    return `start ${server}: ${commandLine}${folder}${clause("with", env)}`;
  }
  const address = hideCredentials(quoted(url), [["url", url]]);
  const { clientId, clientSecret } = oauth || {};
  const signIn = clause("signing in with", { clientId, clientSecret });
  return `connect to ${server} at ${address}${clause("sending", headers)}${signIn}`;
}
