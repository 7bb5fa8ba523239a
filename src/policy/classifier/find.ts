// `find` prints, deletes or runs things on paths that are unknown, but known to be below where it starts.

import { flagWipe } from "./files.ts";
import { type Arg, BELOW, type Call, flag, NO_INPUT, UNKNOWN } from "./model.ts";
import { parseOptions } from "./options.ts";
import { deeper } from "./scripts.ts";
import { touch } from "./targets.ts";

const NARROWS =
  /^-(i?(name|path|wholename|regex|lname)|[acm](time|min)|newer\w*|size|empty|user|group|perm|inum|samefile)$/;
const TAKES_TEXT =
  /^-(i?(name|path|wholename|regex|lname)|[acm](time|min)|newer\wt|size|user|group|perm|type|m(ax|in)depth|printf)$/;

export const below = (folder: string): string => `${folder.replace(/\/+$/, "")}/${BELOW}`;

function runOn(call: Call, words: Arg[], paths: string[]): void {
  for (const path of paths) {
    const filled = words.map((arg) => ({ ...arg, text: arg.text.replace(/\{(\/?\.?|\/\/)\}/g, () => path) }));
    if (filled.length > 0) call.scope.invoke(filled, call.state, NO_INPUT, deeper(call.scope));
  }
}

/** Returns what it prints. */
export function judgeFind(call: Call): string {
  const args = [...call.args];
  const options = args.splice(
    0,
    args.findIndex(({ text }) => !/^-[HLPEXdsx]$/.test(text)),
  );
  const count = args.findIndex(({ text }) => /^[-(!]/.test(text));
  const given = args.splice(0, count < 0 ? args.length : count);
  const starts = given.length > 0 ? given : [{ text: ".", span: call.part.span }];
  for (const start of starts) touch(call, "list", start);

  const lastPrune = args.findLast(({ text }) => text === "-prune")?.span.start ?? -1;
  const actions: Arg[][] = [];
  const words: string[] = [];
  const wanted: string[] = [];
  for (let arg = args.shift(); arg; arg = args.shift()) {
    const { text } = arg;
    words.push(text);
    if (/^-(exec|ok)(dir)?$/.test(text)) {
      const end = args.findIndex((next, i) => next.text === ";" || (next.text === "+" && args[i - 1]?.text === "{}"));
      actions.push(args.splice(0, end < 0 ? args.length : end));
    } else if (/^-(fprint[0f]?|fls)$/.test(text)) for (const file of args.splice(0, 1)) touch(call, "write", file);
    else if (TAKES_TEXT.test(text)) {
      const value = args.shift()?.text ?? "";
      const isExcluded = /^(!|-not)$/.test(words.at(-2) ?? "") || arg.span.start < lastPrune;
      if (/^-i?name$/.test(text) && !isExcluded && !/^\*|[/\0]/.test(value)) wanted.push(value.replace(/\*/g, ""));
    } else if (text.startsWith(UNKNOWN))
      flag(call, "opaque", "may be an action of find's", { span: arg.span, level: "hidden" });
    else if (/^(\/|\.\.)/.test(text)) touch(call, "list", arg);
  }

  const strays =
    options.some(({ text }) => text === "-L") || words.some((word) => /^-(follow|files0-from)$/.test(word));
  // A name that is asked for outright is judged as that name.
  const paths = starts.flatMap(({ text }) =>
    strays ? UNKNOWN : wanted.length > 0 ? wanted.map((name) => `${below(text)}/${name}`) : below(text),
  );
  const removes =
    words.includes("-delete") || actions.some((action) => action.some(({ text }) => /(^|\/)rm$/.test(text)));
  if (words.includes("-delete")) for (const text of paths) touch(call, "remove", { text, span: call.part.span });
  if (removes && !words.some((word) => NARROWS.test(word))) {
    for (const start of starts) {
      flagWipe(call, start);
      touch(call, "remove", start);
    }
  }
  // -execdir runs in each match's folder, which is never above the start.
  for (const action of actions) runOn(call, action, paths);
  return actions.length > 0 || words.some((word) => /^-(printf|ls)$/.test(word)) ? UNKNOWN : `${paths.join("\n")}\n`;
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
