// Reads one word: its quoting, and the expansions inside it.

import { nested, peek, reject, type Scanner, take, Unreadable } from "./scanner.ts";
import type { Piece, Variable, Word } from "./syntax.ts";

/** Where a word stands decides what ends it. `plain` matches a run with nothing special in it. */
type Context = { plain: RegExp; quoted: boolean; escapes?: string };

const BARE: Context = { plain: /[^ \t\n;&|<>()'"\\$`]+/y, quoted: false };
const DOUBLE_QUOTES: Context = { plain: /[^"\\$`]+/y, quoted: true, escapes: '$`"\\' };
const DOCUMENT: Context = { plain: /[^\\$`]+/y, quoted: true, escapes: "$`\\" };
const OPERAND: Context = { plain: /[^{}()'"\\$`]+/y, quoted: false };
const QUOTED_OPERAND: Context = { plain: /[^{}'"\\$`]+/y, quoted: true, escapes: '$`"\\}' };
const SUBSCRIPT: Context = { plain: /[\w@*+ -]+/y, quoted: true, escapes: "" };
const ARITHMETIC: Context = { plain: /[\w \t\n+\-*/%<>=!&|^~?:,;.#[\]]+/y, quoted: true, escapes: "" };

const NAME = /[A-Za-z_]\w*|[0-9@*#?$!-]/y;
const BRACED_NAME = /[A-Za-z_]\w*|\d+|[@*#?$-]/y;
// A colon before a letter is a zsh modifier, and in bash an offset.
const OPERATOR = /:?[-=+?]|##?|%%?|\/[/#%]?|:(?=[\d $])/y;
const ANSI_ESCAPE = /\\(?:x[\da-fA-F]{1,2}|u[\da-fA-F]{4}|[0-7]{1,3}|[abefnrtv\\'"])/y;
const ANSI_LETTERS: Record<string, string> = {
  a: "\x07",
  b: "\b",
  e: "\x1b",
  f: "\f",
  n: "\n",
  r: "\r",
  t: "\t",
  v: "\v",
};

const text = (value: string, quoted: boolean): Piece => ({ type: "text", text: value, quoted });

function ansiString(scanner: Scanner, start: number): string {
  let value = take(scanner, /[^'\\]*/y);
  while (!take(scanner, "'")) {
    const body = take(scanner, ANSI_ESCAPE).slice(1) || reject(scanner, "a $'…' string that flash cannot read", start);
    const code = /^[xu]/.test(body) ? Number.parseInt(body.slice(1), 16) : Number.parseInt(body, 8);
    value += Number.isNaN(code)
      ? (ANSI_LETTERS[body] ?? body)
      : String.fromCharCode(/^\d/.test(body) ? code & 255 : code);
    value += take(scanner, /[^'\\]*/y);
  }
  return value;
}

/** From just after an opening parenthesis, through the closing one. */
function enclosedScript(scanner: Scanner, start: number) {
  const outer = scanner.documents;
  scanner.documents = [];
  const script = scanner.script(scanner);
  if (!take(scanner, ")") || scanner.documents.length > 0) reject(scanner, "an unclosed substitution", start);
  scanner.documents = outer;
  return script;
}

function backticks(scanner: Scanner, quoted: boolean, start: number): Piece {
  const raw = take(scanner, /[^`\\]*(?:\\[\s\S][^`\\]*)*`/y) || reject(scanner, "an unclosed backtick", start);
  // The shells disagree on what \" means in here.
  if (raw.includes('\\"')) reject(scanner, "an escaped quote inside backticks", start);
  const inner = { ...scanner, text: raw.slice(0, -1).replace(/\\([$`\\])/g, "$1"), at: 0, documents: [] };
  try {
    const script = scanner.script(inner);
    if (inner.at < inner.text.length || inner.documents.length > 0) reject(inner, "a syntax error");
    return { type: "substitution", script, quoted, detached: true };
  } catch (error) {
    throw error instanceof Unreadable ? new Unreadable(error.message, { start, end: scanner.at }) : error;
  }
}

/** From just after `((`, through `))`. */
export function readArithmetic(scanner: Scanner): Word {
  const start = scanner.at;
  const pieces: Piece[] = [];
  for (let open = 0; ; ) {
    pieces.push(...readPieces(scanner, ARITHMETIC));
    if (open === 0 && take(scanner, "))")) return { start, end: scanner.at, pieces };
    open += take(scanner, "(")
      ? 1
      : open > 0 && take(scanner, ")")
        ? -1
        : reject(scanner, "unreadable arithmetic", start);
  }
}

function bracedVariable(scanner: Scanner, quoted: boolean, start: number): Variable {
  const unknown = () => reject(scanner, "an expansion that flash does not follow", start);
  const isLength = take(scanner, /#(?=[A-Za-z_@])/y);
  const variable: Variable = { type: "variable", name: take(scanner, BRACED_NAME) || unknown(), quoted };
  if (take(scanner, "[")) {
    variable.index = readWordIn(scanner, SUBSCRIPT);
    if (!take(scanner, "]") || variable.index.pieces.length === 0) unknown();
  }
  variable.operator = isLength ? "length" : take(scanner, OPERATOR) || undefined;
  if (variable.operator && !isLength) variable.operand = readWordIn(scanner, quoted ? QUOTED_OPERAND : OPERAND);
  return take(scanner, "}") ? variable : unknown();
}

function dollar(scanner: Scanner, quoted: boolean, start: number): Piece {
  if (take(scanner, "((")) return { type: "arithmetic", body: readArithmetic(scanner) };
  if (take(scanner, "(")) return { type: "substitution", script: enclosedScript(scanner, start), quoted };
  if (take(scanner, "{")) return bracedVariable(scanner, quoted, start);
  if (!quoted && take(scanner, "'")) return text(ansiString(scanner, start), true);
  if (peek(scanner, /\[|[~=^+#]+[A-Za-z_{]|\d\d|\\\n|\$[({]/y) || (!quoted && peek(scanner, /"/y))) {
    reject(scanner, "an expansion that bash and zsh read differently", start);
  }
  const name = take(scanner, NAME);
  if (name && peek(scanner, /\\\n\w/y)) reject(scanner, "a variable's name split over two lines", start);
  return name ? { type: "variable", name, quoted } : text("$", true);
}

function readPieces(scanner: Scanner, context: Context): Piece[] {
  const { plain, quoted, escapes } = context;
  const pieces: Piece[] = [];
  const add = (piece: Piece) => {
    const last = pieces.at(-1);
    if (piece.type === "text" && last?.type === "text" && last.quoted === piece.quoted) last.text += piece.text;
    else pieces.push(piece);
  };
  for (;;) {
    const start = scanner.at;
    const run = take(scanner, plain);
    if (run) add(text(run, quoted));
    else if (take(scanner, "\\\n")) continue;
    else if (take(scanner, "$")) add(nested(scanner, () => dollar(scanner, quoted, start)));
    else if (take(scanner, "`")) add(nested(scanner, () => backticks(scanner, quoted, start)));
    else if (escapes !== "" && take(scanner, "\\")) {
      const next = take(scanner, /./suy) || reject(scanner, "a backslash at its end", start);
      add(text(escapes === undefined || escapes.includes(next) ? next : `\\${next}`, true));
    } else if (!quoted && take(scanner, "'")) {
      add(text((take(scanner, /[^']*'/y) || reject(scanner, "an unclosed quote", start)).slice(0, -1), true));
    } else if ((!quoted || context === QUOTED_OPERAND) && take(scanner, '"')) {
      const inside = readPieces(scanner, DOUBLE_QUOTES);
      for (const piece of inside.length > 0 ? inside : [text("", true)]) add(piece);
      if (!take(scanner, '"')) reject(scanner, "an unclosed quote", start);
    } else return pieces;
  }
}

function readWordIn(scanner: Scanner, context: Context): Word {
  const start = scanner.at;
  const pieces = readPieces(scanner, context);
  return { start, end: scanner.at, pieces };
}

export const readDocument = (scanner: Scanner): Word => readWordIn(scanner, DOCUMENT);

/** zsh ends a `{ … }` group at any stray closing brace, where bash sees a word. */
function hasStrayBrace({ pieces }: Word): boolean {
  let open = 0;
  for (const piece of pieces) {
    for (const brace of (piece.type === "text" && !piece.quoted && piece.text.match(/[{}]/g)) || []) {
      open += brace === "{" ? 1 : -1;
      if (open < 0) return true;
    }
  }
  return false;
}

/** Undefined if no word starts here. The word may run up against a parenthesis; the caller judges that. */
export function readLooseWord(scanner: Scanner): Word | undefined {
  const start = scanner.at;
  if (take(scanner, /[<>]\(/y)) {
    const script = enclosedScript(scanner, start);
    if (peek(scanner, /[^ \t\n;&|)]/y)) reject(scanner, "text joined to a process substitution", start);
    return { start, end: scanner.at, pieces: [{ type: "process", script }] };
  }
  const word = readWordIn(scanner, BARE);
  if (hasStrayBrace(word)) reject(scanner, "a stray closing brace", start);
  return word.pieces.length > 0 ? word : undefined;
}

export function readWord(scanner: Scanner): Word | undefined {
  const start = scanner.at;
  const word = readLooseWord(scanner);
  // Glob qualifiers and `=(…)` run code in zsh.
  if (word && peek(scanner, /[<>]?\(|<\d*-\d*>/y)) reject(scanner, "zsh syntax that may run code", start);
  return word;
}
