// Reads the ways in which other agents ask to search.

import { lookup, stringOf } from "../../base/json.ts";
import { type Conversion, numeric, parsed, renamed } from "./habit.ts";

/** The extensions of ripgrep's commonest file types. */
const FILE_TYPES: Record<string, string> = {
  c: "c,h",
  cpp: "cpp,cc,cxx,hpp,hh,hxx,h,inl",
  cs: "cs",
  csharp: "cs",
  css: "css,scss",
  go: "go",
  html: "html,htm,ejs",
  java: "java,jsp,properties",
  js: "js,jsx,mjs,cjs,vue",
  json: "json",
  kotlin: "kt,kts",
  markdown: "md,mdx,markdown",
  md: "md,mdx,markdown",
  php: "php,phtml",
  py: "py,pyi",
  python: "py,pyi",
  ruby: "rb,gemspec,rake",
  rust: "rs",
  sh: "sh,bash,zsh,ksh",
  sql: "sql",
  swift: "swift",
  toml: "toml",
  ts: "ts,tsx,mts,cts",
  txt: "txt",
  typescript: "ts,tsx,mts,cts",
  xml: "xml,xsd,xsl",
  yaml: "yaml,yml",
};
const OUTPUT_MODES: Record<string, string> = { content: "lines", files_with_matches: "files", count: "count" };
const ENTRY_TYPES: Record<string, string> = {
  f: "file",
  files: "file",
  d: "directory",
  dir: "directory",
  folder: "directory",
};

/** Returns a conversion for a search whose pattern is a regular expression, unless the call says otherwise. */
export const regexSearch =
  ({ ignoresCase = false } = {}): Conversion =>
  (call) => {
    const { regex, literal, ...input } = renamed(call.input, { literal: "fixed_strings" });
    // To Cline, `regex` is the pattern itself.
    const isPattern = typeof regex === "string" && input.pattern === undefined;
    if (isPattern) input.pattern = regex;
    const saysCase = ["ignore_case", "case_sensitive", "-i"].some((name) => input[name] !== undefined);
    if (ignoresCase && !saysCase) input.ignore_case = true;
    return { ...call, input: { ...input, regex: isPattern || (regex ?? parsed(literal) !== true) } };
  };

/** Reads ripgrep's options as Claude Code gives them. Context is on both sides, so the larger amount is used. */
export const ripgrepOptions: Conversion = (call) => {
  const { "-A": after, "-B": before, "-C": around, output_mode: mode, type, case_sensitive, ...input } = call.input;
  const amounts = [after, before, around].filter((amount) => amount !== undefined);
  if (amounts.length > 0)
    input.context = Math.max(...[...amounts, input.context ?? 0].map((amount) => numeric(amount) ?? -1));
  if (mode !== undefined) input.output = lookup(OUTPUT_MODES, stringOf(mode)) ?? mode;
  if (case_sensitive !== undefined) input.ignore_case ??= parsed(case_sensitive) === false;
  // To Claude Code, a limit of 0 is none.
  if (numeric(input.max_results) === 0) input.max_results = undefined;
  if (Array.isArray(input.glob) && input.glob.every((glob) => typeof glob === "string"))
    input.glob = input.glob.join(",");
  if (type) {
    const extensions = lookup(FILE_TYPES, stringOf(type));
    if (!extensions || input.glob) return 'Use grep with one glob in place of type, such as "src/**/*.{ts,js}".';
    input.glob = `*.{${extensions}}`;
  }
  return { ...call, input };
};

/** Makes sure that a pattern is taken as a glob: to find_files, one with no `*` may also be a substring. */
export const strictGlob: Conversion = (call) => {
  const pattern = stringOf(call.input.pattern);
  const needsStar = pattern !== "" && !pattern.includes("*") && !pattern.startsWith("/");
  return needsStar ? { ...call, input: { ...call.input, pattern: `**/${pattern.replace(/^\.\//, "")}` } } : call;
};

/** Reads the short names of the kinds of entry, as `find -type` has them. */
export const entryType: Conversion = (call) => {
  const type = lookup(ENTRY_TYPES, stringOf(call.input.type));
  return type ? { ...call, input: { ...call.input, type } } : call;
};

/** Turns a recursive listing into find_files. */
export const recursiveListing: Conversion = (call) => {
  const { recursive, ...input } = call.input;
  return parsed(recursive) === true ? { name: "find_files", input: { ...input, pattern: "*" } } : call;
};

/** Reads Gemini CLI's `case_sensitive: false`. To find_files, a pattern with no capitals matches any case. */
export const anyCase: Conversion = (call) => {
  const { case_sensitive: isSensitive, ...input } = call.input;
  const pattern = stringOf(input.pattern);
  if (parsed(isSensitive) !== false || !pattern || pattern.startsWith("/")) return call;
  return { ...call, input: { ...input, pattern: pattern.toLowerCase() } };
};

/** Reads Codex's `dir_path`, beside which `offset` counts entries from 1. */
export const codexOffset: Conversion = (call) => {
  const first = call.input.dir_path === undefined ? undefined : numeric(call.input.offset);
  const input = first ? { ...call.input, offset: first - 1 } : call.input;
  return { ...call, input: renamed(input, { path: "dir_path" }) };
};
