// `find` prints, deletes or runs things on paths that are unknown, but known to be below where it starts.

import { flagWipe } from "./files.ts";
import { reachedBy, type Term } from "./find-tests.ts";
import { type Arg, type Call, flag, NO_INPUT, spend, UNKNOWN } from "./model.ts";
import { parseOptions } from "./options.ts";
import { deeper } from "./scripts.ts";
import { below, notableBelow } from "./search.ts";
import { touch } from "./targets.ts";

const NARROWS =
  /^-(i?(name|path|wholename|regex|lname)|[acm](time|min)|newer\w*|size|empty|user|group|perm|inum|samefile)$/;
const TAKES_TEXT =
  /^-(i?(name|path|wholename|regex|lname)|[acm](time|min)|newer\wt|size|user|group|perm|type|m(ax|in)depth|printf)$/;

function runOn(call: Call, words: Arg[], paths: string[]): void {
  for (const path of paths) {
    const filled = words.map((arg) => ({ ...arg, text: arg.text.replace(/\{(\/?\.?|\/\/)\}/g, () => path) }));
    if (filled.length > 0) call.scope.invoke(filled, call.state, NO_INPUT, deeper(call.scope));
  }
}

type Expression = { terms: Term[]; commands: Arg[][] };

function readExpression(call: Call, given: Arg[]): Expression {
  const expression: Expression = { terms: [], commands: [] };
  const args = [...given];
  for (let arg = args.shift(); arg; arg = args.shift()) {
    const { text: word, span } = arg;
    spend(call.scope);
    expression.terms.push({ word, value: TAKES_TEXT.test(word) ? args.shift()?.text : undefined });
    if (/^-(exec|ok)(dir)?$/.test(word)) {
      const end = args.findIndex((next, i) => next.text === ";" || (next.text === "+" && args[i - 1]?.text === "{}"));
      expression.commands.push(args.splice(0, end < 0 ? args.length : end));
      args.shift();
    } else if (/^-(fprint[0f]?|fls)$/.test(word)) for (const file of args.splice(0, 1)) touch(call, "write", file);
    else if (word.startsWith(UNKNOWN)) flag(call, "opaque", "may be an action of find's", { span, level: "hidden" });
    else if (/^(\/|\.\.)/.test(word)) touch(call, "list", arg);
  }
  return expression;
}

/** A name that is asked for outright is judged as that name, whether or not it exists yet. */
function pathsBelow(call: Call, start: string, terms: Term[]): string[] {
  const named = terms.flatMap(({ word, value = "" }) =>
    /^-i?name$/.test(word) && /^[^/\0]*[^*/\0]/.test(value) ? value.replaceAll("*", "") : [],
  );
  const imagined = named.flatMap((name) =>
    (["f", "d"] as const).map((type) => ({ path: `${below(start)}/${name}`, depth: 1, type })),
  );
  const found = reachedBy(terms, [...imagined, ...notableBelow(call, start)]).map(({ path }) => path);
  return [...new Set([below(start), ...found])];
}

/** Returns what it prints. */
export function judgeFind(call: Call): string {
  const from = call.args.findIndex(({ text }) => !/^-[HLPEXdsx]$/.test(text));
  const rest = from < 0 ? [] : call.args.slice(from);
  const count = rest.findIndex(({ text }) => /^[-(!]/.test(text));
  const given = count < 0 ? rest : rest.slice(0, count);
  const starts = given.length > 0 ? given : [{ text: ".", span: call.part.span }];
  for (const start of starts) touch(call, "list", start);

  const { terms, commands } = readExpression(call, rest.slice(given.length));
  const has = (pattern: RegExp) => terms.some(({ word }) => pattern.test(word));
  const strays = call.args.slice(0, from).some(({ text }) => text === "-L") || has(/^-(follow|files0-from)$/);
  const paths = strays ? [UNKNOWN] : starts.flatMap(({ text }) => pathsBelow(call, text, terms));

  if (has(/^-delete$/)) for (const text of paths) touch(call, "remove", { text, span: call.part.span });
  const removes = has(/^-delete$/) || commands.flat().some(({ text }) => /(^|\/)rm$/.test(text));
  for (const start of removes && !has(NARROWS) ? starts : []) {
    flagWipe(call, start);
    touch(call, "remove", start);
  }
  // -execdir runs in each match's folder, which is never above the start.
  for (const command of commands) runOn(call, command, paths);
  return commands.length > 0 || has(/^-(printf|ls)$/) ? UNKNOWN : `${paths.join("\n")}\n`;
}

export function judgeFd(call: Call): string {
  const split = call.args.findIndex(({ text }) => /^(-[xX]|--exec(-batch)?)$/.test(text));
  const own = split < 0 ? call.args : call.args.slice(0, split);
  const { operands, has, values } = parseOptions(
    own,
    "-e --extension -t --type -E --exclude -d --max-depth --search-path --base-directory",
  );
  const starts = [...operands.slice(1), ...values("--search-path --base-directory")];
  for (const start of starts) touch(call, "list", start);
  const paths = has("-L --follow")
    ? [UNKNOWN]
    : (starts.length > 0 ? starts : [{ text: "." }]).map(({ text }) => below(text));
  if (split < 0) return `${paths.join("\n")}\n`;
  const action = call.args.slice(split + 1);
  runOn(
    call,
    action.some(({ text }) => text.includes("{")) ? action : [...action, { text: "{}", span: call.part.span }],
    paths,
  );
  return UNKNOWN;
}
