export const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

const TOKEN = /(?<=^|\/)(?:\*\*\/)+|(?<=^|\/)\*\*$|\*+|\\.|\[[!^]?\]?[^\]/]*\]|\{[^{}]*,[^{}]*\}|./gs;

function characterClass(token: string): string {
  const [, negated, members = ""] = /^\[([!^]?)(.*)\]$/s.exec(token) ?? [];
  const source = `(?!/)[${negated ? "^" : ""}${members.replace(/[\\\][]/g, "\\$&")}]`;
  try {
    return members ? new RegExp(source).source : escapeRegExp(token);
  } catch {
    return escapeRegExp(token);
  }
}

function translate(glob: string, braces: boolean): string {
  return glob.replace(TOKEN, (token, at: number) => {
    if (token.endsWith("**/")) return "(?:.*/)?";
    if (token === "**" && at + 2 === glob.length && (at === 0 || glob[at - 1] === "/")) return ".*";
    if (token[0] === "*") return "[^/]*";
    if (token === "?") return "[^/]";
    if (token.length === 1 || token[0] === "\\") return escapeRegExp(token.slice(-1));
    if (token[0] === "[") return characterClass(token);
    const inside = token.slice(1, -1);
    if (!braces) return `\\{${translate(inside, false)}\\}`;
    const choices = inside.split(",").map((choice) => translate(choice, false));
    return `(?:${choices.join("|")})`;
  });
}

/** Matches whole `/`-separated paths: `*`, `?` and `[a-z]` stay within a name, `**` crosses folders. */
export const globToRegExp = (glob: string, { braces = true, ignoreCase = false } = {}): RegExp =>
  new RegExp(`^${translate(glob, braces)}$`, ignoreCase ? "is" : "s");

/** Tests a relative path. As in .gitignore, a glob without a slash matches a name at any depth. */
export function pathMatcher(glob: string, options?: Parameters<typeof globToRegExp>[1]): (path: string) => boolean {
  const pattern = globToRegExp(glob.replace(/^\.?\//, ""), options);
  if (glob.includes("/")) return (path) => pattern.test(path);
  return (path) => pattern.test(path.slice(path.lastIndexOf("/") + 1));
}
