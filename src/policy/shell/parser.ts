// A recursive-descent parser for shell commands. It never runs or expands anything.

import { readCondition } from "./conditions.ts";
import { readRedirect, skipBlanks, skipLines } from "./layout.ts";
import { nested, peek, reject, type Scanner, take, Unreadable } from "./scanner.ts";
import {
  type Assignment,
  bareText,
  type Chain,
  type Command,
  type Compound,
  DECLARERS,
  type Pipeline,
  type Redirect,
  type Script,
  type Word,
} from "./syntax.ts";
import { readArithmetic, readWord } from "./words.ts";

const KEYWORD =
  /(?:if|then|elif|else|fi|while|until|for|in|do|done|case|esac|function|[{}!]|\[\[)(?=[ \t\n;&|()<>]|$)/y;
const CLOSERS = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];
// Out of place, or known to only one of the shells.
const NEVER_A_PROGRAM =
  /^(if|then|elif|else|fi|while|until|for|in|do|done|case|esac|function|select|coproc|repeat|foreach|end|nocorrect|always|time|!|\[\[|\]\])$/;
const FUNCTION_NAME = /[A-Za-z_:][\w:.-]*/y;

const syntaxError = (scanner: Scanner): never =>
  reject(scanner, "a syntax error, or syntax that flash does not follow");

function takeKeyword(scanner: Scanner, keyword: string): boolean {
  skipBlanks(scanner);
  if (peek(scanner, KEYWORD) !== keyword) return false;
  scanner.at += keyword.length;
  if (peek(scanner, /\(/y)) syntaxError(scanner);
  return true;
}

/** A script that may not be empty, up to and including `closer`. */
function block(scanner: Scanner, closer?: string): Script {
  const body = script(scanner);
  if (body.length === 0 || (closer && !takeKeyword(scanner, closer))) syntaxError(scanner);
  return body;
}

function wordList(scanner: Scanner, skip: (scanner: Scanner) => unknown): Word[] {
  const words: Word[] = [];
  for (;;) {
    skip(scanner);
    const word = readWord(scanner);
    if (!word) return words;
    words.push(word);
  }
}

function assignment(scanner: Scanner): Assignment | undefined {
  const start = scanner.at;
  const head = take(scanner, /[A-Za-z_]\w*\+?=/y);
  if (!head) return undefined;
  const isArray = take(scanner, "(") !== "";
  if (!isArray && peek(scanner, /[<>]\(/y)) syntaxError(scanner);
  const values = isArray ? wordList(scanner, skipLines) : [readWord(scanner) ?? { start, end: scanner.at, pieces: [] }];
  if (isArray && !take(scanner, /\)(?=[ \t\n;&|)]|$)/y)) syntaxError(scanner);
  return { start, end: scanner.at, name: head.replace(/\+?=/, ""), appends: head.endsWith("+="), values, isArray };
}

/** What follows `export` and its like is kept with the assignments, where it is not split or globbed. */
function simple(scanner: Scanner): Command {
  const start = scanner.at;
  const [assignments, words, redirects]: [Assignment[], Word[], Redirect[]] = [[], [], []];
  let end = start;
  for (; ; end = scanner.at, skipBlanks(scanner)) {
    const redirect = readRedirect(scanner);
    const mayAssign = !words[0] || DECLARERS.test(bareText(words[0]) ?? "");
    const assigned = !redirect && mayAssign && assignment(scanner);
    if (redirect) redirects.push(redirect);
    else if (assigned) assignments.push(assigned);
    else {
      const isOdd = mayAssign && peek(scanner, /[{=]|\w*\[(?![ \t])|\w+\[|\d+\+?=/y);
      const word = readWord(scanner);
      if (!word) break;
      if (isOdd || (words.length === 0 && NEVER_A_PROGRAM.test(bareText(word) ?? ""))) {
        reject(scanner, "syntax that flash does not follow", word.start);
      }
      words.push(word);
    }
  }
  if (end === start) syntaxError(scanner);
  return { type: "simple", start, end, assignments, words, redirects };
}

function ifClause(scanner: Scanner): Compound {
  const [condition, body] = [block(scanner, "then"), block(scanner)];
  if (takeKeyword(scanner, "elif")) {
    const commands = [{ ...nested(scanner, () => ifClause(scanner)), redirects: [] }];
    return {
      type: "if",
      condition,
      body,
      otherwise: [{ pipelines: [{ commands, negated: false }], background: false }],
    };
  }
  const otherwise = takeKeyword(scanner, "else") ? block(scanner) : [];
  return takeKeyword(scanner, "fi") ? { type: "if", condition, body, otherwise } : syntaxError(scanner);
}

function loopBody(scanner: Scanner): Script {
  skipBlanks(scanner);
  if (![take(scanner, ";"), skipLines(scanner)].some(Boolean) || !takeKeyword(scanner, "do")) syntaxError(scanner);
  return block(scanner, "done");
}

function forLoop(scanner: Scanner, start: number): Compound {
  skipBlanks(scanner);
  if (take(scanner, /\(\((?=[^;]*;[^;]*;[^;]*\)\))/y)) {
    const test: Command = {
      type: "test",
      words: [readArithmetic(scanner)],
      files: [],
      start,
      end: scanner.at,
      redirects: [],
    };
    const condition = [{ pipelines: [{ commands: [test], negated: false }], background: false }];
    return { type: "while", condition, body: loopBody(scanner) };
  }
  const name = take(scanner, /[A-Za-z_]\w*(?=[ \t\n;])/y) || syntaxError(scanner);
  const items = takeKeyword(scanner, "in") ? wordList(scanner, skipBlanks) : undefined;
  return { type: "for", name, items, start, end: scanner.at, body: loopBody(scanner) };
}

function caseClause(scanner: Scanner): Compound {
  skipBlanks(scanner);
  const subject = readWord(scanner) ?? syntaxError(scanner);
  if (!takeKeyword(scanner, "in")) syntaxError(scanner);
  const branches: { patterns: Word[]; body: Script }[] = [];
  for (skipLines(scanner); !takeKeyword(scanner, "esac"); skipLines(scanner)) {
    const patterns: Word[] = [];
    take(scanner, "(");
    do {
      skipBlanks(scanner);
      patterns.push(readWord(scanner) ?? syntaxError(scanner));
      skipBlanks(scanner);
    } while (take(scanner, "|"));
    if (!take(scanner, /\)(?=[ \t\n;])/y)) syntaxError(scanner);
    branches.push({ patterns, body: script(scanner) });
    if (!take(scanner, /;;(?!&)/y) && peek(scanner, KEYWORD) !== "esac") syntaxError(scanner);
  }
  return { type: "case", subject, branches };
}

function functionDefinition(scanner: Scanner): Compound {
  skipBlanks(scanner);
  const name = take(scanner, FUNCTION_NAME);
  const hasParentheses = take(scanner, /[ \t]*\(\)/y);
  const isSpaced = peek(scanner, /\s/y);
  skipLines(scanner);
  const hasBody = peek(scanner, KEYWORD) === "{" && (hasParentheses || isSpaced);
  if (!name || NEVER_A_PROGRAM.test(name) || DECLARERS.test(name) || !hasBody) syntaxError(scanner);
  return { type: "function", name, body: command(scanner) };
}

function compound(scanner: Scanner): Compound | undefined {
  const start = scanner.at;
  if (take(scanner, "((")) return { type: "test", words: [readArithmetic(scanner)], files: [], start, end: scanner.at };
  if (take(scanner, "(")) {
    const body = block(scanner);
    return take(scanner, ")") ? { type: "subshell", body } : syntaxError(scanner);
  }
  if (takeKeyword(scanner, "{")) return { type: "group", body: block(scanner, "}") };
  if (takeKeyword(scanner, "if")) return ifClause(scanner);
  if (takeKeyword(scanner, "for")) return forLoop(scanner, start);
  if (takeKeyword(scanner, "case")) return caseClause(scanner);
  if (takeKeyword(scanner, "[[")) return readCondition(scanner, start);
  if (takeKeyword(scanner, "while") || takeKeyword(scanner, "until")) {
    return { type: "while", condition: block(scanner, "do"), body: block(scanner, "done") };
  }
  const isDefinition = takeKeyword(scanner, "function") || peek(scanner, /[A-Za-z_:][\w:.-]*[ \t]*\(\)/y);
  return isDefinition ? functionDefinition(scanner) : undefined;
}

function command(scanner: Scanner): Command {
  skipBlanks(scanner);
  const found = compound(scanner);
  if (!found) return simple(scanner);
  const redirects: Redirect[] = [];
  for (;;) {
    skipBlanks(scanner);
    const redirect = readRedirect(scanner);
    if (!redirect) return { ...found, redirects };
    redirects.push(redirect);
  }
}

function pipeline(scanner: Scanner, after?: Pipeline["after"]): Pipeline {
  const negated = takeKeyword(scanner, "!");
  skipBlanks(scanner);
  take(scanner, /time[ \t]+(-p[ \t]+)?(?=[^\s;&|)#-])/y);
  const commands = [command(scanner)];
  while (take(scanner, /\|(?!\|)&?/y)) {
    skipLines(scanner);
    commands.push(command(scanner));
  }
  return { commands, negated, after };
}

function chain(scanner: Scanner): Chain {
  const pipelines = [pipeline(scanner)];
  for (let joint = take(scanner, /&&|\|\|/y); joint; joint = take(scanner, /&&|\|\|/y)) {
    skipLines(scanner);
    pipelines.push(pipeline(scanner, joint === "&&" ? "&&" : "||"));
  }
  const background = take(scanner, /&(?![!|])/y) !== "";
  // zsh will not put a bare assignment or redirection in the background.
  const isBare = (each: Command) => each.type === "simple" && each.words.length === 0;
  if (background && pipelines.some(({ commands }) => commands.some(isBare))) syntaxError(scanner);
  return { pipelines, background };
}

/** Stops at whatever closes the enclosing construct, and leaves that for the caller. */
function script(scanner: Scanner): Script {
  return nested(scanner, () => {
    const chains: Script = [];
    const isOver = () => scanner.at === scanner.text.length || peek(scanner, /\)|;;/y) !== "";
    for (skipLines(scanner); !isOver() && !CLOSERS.includes(peek(scanner, KEYWORD)); ) {
      const next = chain(scanner);
      chains.push(next);
      const hasSemicolon = !next.background && take(scanner, /;(?![;&|])/y);
      if (!skipLines(scanner) && !hasSemicolon && !next.background && !isOver()) syntaxError(scanner);
    }
    return chains;
  });
}

export function parse(text: string): Script | Unreadable {
  const scanner: Scanner = { text, at: 0, depth: 0, documents: [], script };
  try {
    const chains = script(scanner);
    if (scanner.at < text.length) syntaxError(scanner);
    if (scanner.documents[0]) reject(scanner, "a here-document with no end", scanner.documents[0].redirect.start);
    return chains;
  } catch (error) {
    if (error instanceof Unreadable) return error;
    throw error;
  }
}
