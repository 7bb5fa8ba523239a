// The shell's word expansion: turns words into the arguments that a program would get. The commands in substitutions
// are analyzed on the way.

import type { ParameterExpansion, Word, WordPart } from "../shell/syntax.ts";
import { spendSteps } from "./budget.ts";
import { realCwd } from "./check-paths.ts";
import { addFinding, addPart } from "./findings.ts";
import { escapePattern, expandBraces, expandGlob, isGlob, unescapePattern } from "./globs.ts";
import { ANY_NUMBER, ANY_SUBPATH, isKnown, MAYBE_EMPTY, PIPE_PATH, UNKNOWN } from "./markers.ts";
import type { Arg, ShellSite, ShellState } from "./model.ts";

const NUMERIC_PARAMETER = /^([?$!#]|RANDOM|SECONDS|LINENO|PPID|UID|EUID)$/;

/** Returns the values of a variable or a special parameter, or undefined if it is not set. */
function lookUp(name: string, { cwd, variables }: ShellState): readonly string[] | undefined {
  if (NUMERIC_PARAMETER.test(name)) return [ANY_NUMBER];
  if (name === "PWD") return variables.get(name) ?? [cwd];
  if (name === "*") return variables.get("@");
  if (!/^[1-9]\d*$/.test(name)) return variables.get(name);

  const position = Number(name);
  const parameters = variables.get("@") ?? [];
  // An unknown or a list of paths may be any number of parameters.
  const uncounted = parameters.slice(0, position).find((value) => value === UNKNOWN || value.includes(ANY_SUBPATH));
  if (uncounted === UNKNOWN) return [UNKNOWN];
  const value = parameters[position - 1] ?? uncounted;
  return value === undefined ? undefined : [value];
}

/**
 * Applies `${name#prefix}`, `${name%suffix}` or their doubled forms. Only the usual patterns give a known result:
 * literal text, or text with one `*` on its outer side.
 */
function removePrefixOrSuffix(value: string, operator: string, pattern: string): string {
  const isPrefix = operator[0] === "#";
  const literal = pattern.replace(isPrefix ? /^\*/ : /\*$/, "");
  if (/[*?[\\]/.test(literal) || !isKnown(literal) || !isKnown(value)) return UNKNOWN;
  if (value.includes(ANY_SUBPATH)) {
    const removesExtension = operator === "%" && /^\.[\w.]*$/.test(literal);
    if (removesExtension) return value;
    const removesFolders = operator + pattern === "##*/";
    return removesFolders ? ANY_SUBPATH : UNKNOWN;
  }
  if (literal === pattern) {
    if (isPrefix) return value.startsWith(literal) ? value.slice(literal.length) : value;
    return value.endsWith(literal) ? value.slice(0, value.length - literal.length) : value;
  }
  const cutsAtLast = operator === "%" || operator === "##";
  const at = cutsAtLast ? value.lastIndexOf(literal) : value.indexOf(literal);
  if (at < 0) return value;
  return isPrefix ? value.slice(at + literal.length) : value.slice(0, at);
}

/** Returns what a parameter expansion gives: one value, or for `$@` and `${array[@]}` any number. */
function expandParameter({ name, index, operator, operand }: ParameterExpansion, site: ShellSite): readonly string[] {
  const subscript = index && expandText(index, site);
  const operandText = operand ? expandText(operand, site) : "";
  const stored = lookUp(name, site.state);
  if (operator === "length") return [ANY_NUMBER];
  // A variable that nothing has set is probably a mistake, so its default is not relied on either.
  if (!stored) return [/^:?[-=]$/.test(operator ?? "") ? operandText + UNKNOWN : UNKNOWN];

  const isList = subscript === "@" || subscript === "*" || name === "@" || name === "*";
  const hasComputedIndex = index?.parts.some((wordPart) => wordPart.type !== "text");
  const element = hasComputedIndex ? undefined : stored[Number(subscript ?? 0)];
  const values = isList ? stored : [element ?? UNKNOWN];
  if (!operator || operator.endsWith("?") || /^[-=]$/.test(operator)) return values;

  const isEmpty = values.join("") === "";
  if (/^:[-=]$/.test(operator)) return isEmpty ? [operandText] : values;
  if (operator.endsWith("+")) {
    if (!values.every(isKnown)) return [operandText + UNKNOWN];
    return [operator === ":+" && isEmpty ? "" : operandText];
  }
  return values.map((value) => (/^[#%]/.test(operator) ? removePrefixOrSuffix(value, operator, operandText) : UNKNOWN));
}

/** Returns the values of one part of `word`, before they are split or globbed. */
function expandWordPart(wordPart: WordPart, word: Word, site: ShellSite): readonly string[] {
  const { state, stdin, context } = site;
  switch (wordPart.type) {
    case "text":
      return [wordPart.text];
    case "parameter":
      if (wordPart.operator === ":=" && lookUp(wordPart.name, state)?.join("") === "") {
        const part = addPart(context, "neutral", [`${wordPart.name}=${UNKNOWN}`], word);
        addFinding({ part, context }, "opaque", "sets a variable in a way that flash does not follow");
      }
      return expandParameter(wordPart, site);
    case "arithmetic":
      expandText(wordPart.body, site);
      return [ANY_NUMBER];
    case "process":
      context.analyzeScript(wordPart.script, state, { source: "pipe", text: UNKNOWN }, context);
      return [PIPE_PATH];
    case "substitution": {
      const inner = { ...context, inSubstitution: true };
      if (wordPart.isBackquoted) inner.outerSpan ??= word;
      const output = context.analyzeScript(wordPart.script, state, stdin, inner).output.replace(/\n+$/, "");
      return [output.includes(ANY_SUBPATH) ? output + MAYBE_EMPTY : output];
    }
  }
}

/** Returns the folder that `~`, `~+`, `~-` or `~user` stands for, given what follows the tilde. */
function tildeFolder(suffix: string, state: ShellState): string {
  if (suffix === "") return lookUp("HOME", state)?.[0] ?? UNKNOWN;
  if (suffix === "+") return state.cwd;
  if (suffix === "-") return lookUp("OLDPWD", state)?.[0] ?? UNKNOWN;
  return `/home/${suffix}`;
}

/** Expands a tilde at the start of a pattern, or after a leading `name=`. */
function expandTilde(pattern: string, state: ShellState): string {
  return pattern.replace(
    /^((?:\w+=)?)~([^/]*)/,
    (_, before: string, suffix: string) => before + escapePattern(tildeFolder(suffix, state)),
  );
}

/** Expands a word as the value of an assignment is expanded: to one string, neither split nor globbed. */
export function expandText(word: Word, site: ShellSite): string {
  const texts = word.parts.map((wordPart, i) => {
    const text = expandWordPart(wordPart, word, site).join(" ");
    const mayBeHome = i === 0 && wordPart.type === "text" && !wordPart.quoted && text.startsWith("~");
    return mayBeHome ? unescapePattern(expandTilde(text, site.state)) : text;
  });
  const text = texts.join("");
  spendSteps(site.context, text.length >> 9);
  return text;
}

/** Expands a word and splits it into fields. Each is a glob pattern, in which whatever came from quotes is escaped. */
function expandToFields(word: Word, site: ShellSite): string[] {
  // Undefined is a field with nothing in it yet. Unlike the empty field that "" makes, it is dropped at the end.
  const fields: (string | undefined)[] = [undefined];
  const append = (text: string) => fields.push((fields.pop() ?? "") + text);
  for (const wordPart of word.parts) {
    const values = expandWordPart(wordPart, word, site);
    spendSteps(site.context, values.join("").length >> 9);
    if (wordPart.type === "text" && !wordPart.quoted) append(wordPart.text);
    else if (!("quoted" in wordPart) || wordPart.quoted) {
      for (const [i, value] of values.entries()) {
        if (i > 0) fields.push(undefined);
        append(escapePattern(value));
      }
    } else {
      const text = site.state.variables.has("IFS") ? UNKNOWN : values.join(" ");
      // bash globs what an unquoted variable holds, but expands no braces or tildes in it.
      for (const [i, field] of text.split(/[ \t\n]+/).entries()) {
        if (i > 0) fields.push(undefined);
        if (field) append(field.replace(/[\\{},~]/g, "\\$&"));
      }
    }
  }
  return fields.filter((field) => field !== undefined);
}

/** Whether a command substitution supplies any of a word after its last slash: `$(pick)`, but not `$(pwd)/run`. */
function endsInSubstitution({ parts }: Word): boolean {
  const last = parts.findLast(
    (wordPart) => wordPart.type === "substitution" || (wordPart.type === "text" && wordPart.text.includes("/")),
  );
  return last?.type === "substitution";
}

/** Expands words into a program's arguments: variables and substitutions, then splitting, braces, tildes and globs. */
export function expandWords(words: readonly Word[], site: ShellSite): Arg[] {
  const { state, context } = site;
  return words.flatMap((word) => {
    const span = { start: word.start, end: word.end };
    const patterns = expandToFields(word, site).flatMap((field) => expandBraces(field, context));
    const isPrinted = endsInSubstitution(word);
    spendSteps(context, patterns.length);
    return patterns.flatMap((field): Arg[] => {
      // The marker is harmless at the end of a field. Anywhere else, text was joined on to a list that may be empty.
      const trimmed = field.endsWith(MAYBE_EMPTY) ? field.slice(0, -1) : field;
      const pattern = expandTilde(trimmed.replaceAll(MAYBE_EMPTY, UNKNOWN), state);
      if (!isGlob(pattern)) return [{ text: unescapePattern(pattern), span, isPrinted }];
      return expandGlob(pattern, realCwd(state, context), context).map((text) => ({ text, span, pattern }));
    });
  });
}
