// The little grammar inside `[[ … ]]`.

import { skipBlanks } from "./layout.ts";
import { nested, peek, reject, type Scanner, take } from "./scanner.ts";
import type { Compound, Word } from "./syntax.ts";
import { readLooseWord, readWord } from "./words.ts";

const UNARY = /-[a-hknprstuwxzGLNOS](?=[ \t])/y;
const BINARY = /(?:==?|!=|=~|[<>]|-(?:eq|ne|lt|le|gt|ge|nt|ot|ef))(?=[ \t])/y;
const CLOSE = /\]\](?=[ \t\n;&|)]|$)/y;

/** From just after `[[`, through `]]`. */
export function readCondition(scanner: Scanner, start: number): Compound {
  const words: Word[] = [];
  const files: Word[] = [];
  const fail = () => reject(scanner, "a [[ … ]] that flash cannot read", start);
  const token = (wanted: RegExp | string) => {
    skipBlanks(scanner);
    return take(scanner, wanted);
  };

  function operand(): Word {
    skipBlanks(scanner);
    const word = (!peek(scanner, /\]\]|-[^\d]|[=!<>]/y) && readWord(scanner)) || fail();
    words.push(word);
    return word;
  }

  /** A regular expression may hold bare groups, and alternatives inside them. */
  function expression(): void {
    skipBlanks(scanner);
    if (peek(scanner, /\]\]|[(<>!]/y)) fail();
    for (let open = 0, isFirst = true; ; isFirst = false) {
      const word = readLooseWord(scanner);
      if (word) words.push(word);
      else if (isFirst) fail();
      if (take(scanner, /\((?![)#])/y)) open++;
      else if (open === 0) return;
      else if (take(scanner, ")")) open--;
      else if (!take(scanner, "|")) fail();
    }
  }

  function term(): void {
    while (token(/!(?=[ \t])/y));
    if (token(/\((?!\()/y)) {
      nested(scanner, terms);
      if (!token(")")) fail();
      return;
    }
    const unary = token(UNARY);
    const left = operand();
    const binary = unary ? "" : token(BINARY);
    if (unary && !/[nzt]/.test(unary)) files.push(left);
    if (binary === "=~") expression();
    else if (/nt|ot|ef/.test(binary)) files.push(left, operand());
    else if (binary) operand();
  }

  function terms(): void {
    do term();
    while (token(/&&|\|\|/y));
  }

  terms();
  if (!/[ \t]/.test(scanner.text[scanner.at - 1] ?? "") || !take(scanner, CLOSE)) fail();
  return { type: "test", words, files, start, end: scanner.at };
}
