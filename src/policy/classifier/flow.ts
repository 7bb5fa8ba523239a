// Walks the control flow of a script. Every branch is taken, and every command is analyzed in each state that the shell
// could be in when it gets there.

import {
  type AndOrList,
  type Assignment,
  type Command,
  DECLARATION_BUILTINS,
  type Pipeline,
  type Redirect,
  type Script,
  type SimpleCommand,
} from "../shell/syntax.ts";
import { nestedContext, spendSteps } from "./budget.ts";
import { checkPath } from "./check-paths.ts";
import { expandText, expandWords } from "./expand.ts";
import { addHiddenCodeFinding, addPart } from "./findings.ts";
import { ANY_SUBPATH, isKnown, UNKNOWN } from "./markers.ts";
import { checkMentions } from "./mentions.ts";
import type { AnalysisContext, Arg, FlowResult, ShellSite, ShellState, Stdin } from "./model.ts";
import { textsOf } from "./options.ts";
import { analyzeProgram } from "./programs.ts";
import { allStatesOf, distinctStates, includesState, mergeStates, unchangedResult, withVariable } from "./state.ts";
import { assignVariable, mayHideCommand } from "./variables.ts";

// Before these, zsh keeps a `NAME=value` prefix after the command, and bash does not.
const SPECIAL_BUILTIN = /^(:|\.|source|eval|set|shift|trap|unset|exec|break|continue|return|times)$/;

/** Combines the results of alternatives. The output is known only if they all agree on it. */
function mergeResults(results: readonly FlowResult[]): FlowResult {
  const [first] = results;
  if (first && results.length === 1) return first;
  return {
    ok: distinctStates(results.flatMap(({ ok }) => ok)),
    failed: distinctStates(results.flatMap(({ failed }) => failed)),
    output: first && results.every(({ output }) => output === first.output) ? first.output : UNKNOWN,
  };
}

/**
 * Analyzes some code once for each state in which it may start. With no such state the code cannot be reached. It is
 * then analyzed all the same, from `fallback`, but leads nowhere.
 */
function analyzeFromEach(
  states: readonly ShellState[],
  fallback: ShellState,
  analyze: (state: ShellState) => FlowResult,
): FlowResult {
  if (states.length > 0) return mergeResults(states.map(analyze));
  analyze(fallback);
  return { ok: [], failed: [], output: UNKNOWN };
}

/** Returns the result of a command that may end in any of these states, with either status. */
const resultWithStates = (states: ShellState[]): FlowResult => ({ ok: states, failed: states, output: UNKNOWN });

/** Adds a part for each file that the redirections open. Returns the command's input once they are applied. */
function analyzeRedirects(redirects: readonly Redirect[], site: ShellSite): Stdin {
  let { stdin } = site;
  for (const redirect of redirects) {
    const { operator, target, fd } = redirect;
    const setsStdin = operator[0] === "<" && (fd === "" || fd === "0");
    if (operator.startsWith("<<")) {
      const text = expandText(target, site);
      if (setsStdin) stdin = { source: "heredoc", text };
      continue;
    }
    const [wordPart] = target.parts;
    if (setsStdin && wordPart?.type === "process") {
      const { output } = analyzeScript(wordPart.script, site.state, site.stdin, site.context);
      stdin = { source: "pipe", text: output };
      continue;
    }
    if (setsStdin) stdin = { source: "file", text: UNKNOWN };
    for (const arg of expandWords([target], site)) {
      const namesDescriptor = operator.endsWith("&") && /^(\d+-?|-)$/.test(arg.text);
      if (namesDescriptor) continue;
      const part = addPart(site.context, "redirect", [operator, arg.text], redirect);
      if (operator === "<>") checkMentions({ ...site, part }, "read", arg);
      checkPath({ ...site, part }, operator === "<" || operator === "<&" ? "read" : "write", arg);
    }
  }
  return stdin;
}

/** Makes the assignments in order, and returns the state after the last. */
function applyAssignments(assignments: readonly Assignment[], site: ShellSite, exports: boolean): ShellState {
  let { state } = site;
  for (const assignment of assignments) {
    const { name, values: words, isArray, appends } = assignment;
    const here = { ...site, state };
    const given = isArray ? textsOf(expandWords(words, here)) : words.map((word) => expandText(word, here));
    const old = state.variables.get(name) ?? [];
    const kept = appends ? old : [];
    // A plain assignment to an array changes only its first item.
    const values = isArray ? [...kept, ...given] : [(kept[0] ?? "") + given[0], ...old.slice(1)];
    state = assignVariable(here, { name, values, span: assignment, exports });
  }
  return state;
}

/** Analyzes a function's body. A variable that it sets may have been local to it, so afterwards that is unknown. */
function analyzeFunctionCall(body: Command, args: Arg[], { state, stdin, context }: ShellSite): FlowResult {
  context.uncalledFunctions.delete(body);
  const inner = { ...nestedContext(context), jumpStates: [] };
  const result = analyzeCommand(body, withVariable(state, "@", textsOf(args)), stdin, inner);
  const afterReturn = [...allStatesOf(result), ...inner.jumpStates].map((end) => {
    const { variables } = mergeStates(state, end);
    return withVariable({ ...end, variables }, "@", state.variables.get("@") ?? []);
  });
  return resultWithStates(distinctStates(afterReturn));
}

/**
 * Analyzes a simple command. `stdin` is its input after redirection, and `site.stdin` is what its substitutions read.
 */
function analyzeSimpleCommand({ assignments, words }: SimpleCommand, site: ShellSite, stdin: Stdin): FlowResult {
  const { state, context } = site;
  const args = expandWords(words, site);
  const [program] = args;
  if (!program) return unchangedResult(applyAssignments(assignments, site, false));
  if (DECLARATION_BUILTINS.test(program.text) && assignments.length > 0) {
    const exports = program.text === "export" || args.some(({ text }) => /^-\w*x/.test(text));
    return analyzeProgram(args, applyAssignments(assignments, site, exports), stdin, context);
  }

  const prefixed = applyAssignments(assignments, site, true);
  const body = state.functions.get(program.text);
  const result = body
    ? analyzeFunctionCall(body, args.slice(1), { state: prefixed, stdin, context })
    : analyzeProgram(args, prefixed, stdin, context);
  if (prefixed === state) return result;
  // A `NAME=value` prefix lasts for one command.
  const prefixMayStay = SPECIAL_BUILTIN.test(program.text);
  const restore = (after: ShellState): ShellState => {
    const variables = new Map(after.variables);
    for (const { name } of assignments) {
      const before = prefixMayStay ? [UNKNOWN] : state.variables.get(name);
      if (before) variables.set(name, before);
      else variables.delete(name);
    }
    return { ...after, variables, exported: state.exported };
  };
  return { ...result, ok: result.ok.map(restore), failed: result.failed.map(restore) };
}

/** One pass through a loop. It returns the states that the pass may end in. */
type Iteration = (state: ShellState, context: AnalysisContext) => ShellState[];

/**
 * Analyzes a loop that runs any number of times, by repeating it until it leads to no new state. From the third round
 * on the states are merged, so that values that keep changing become unknown. Returns every state that was reached.
 */
function iterateUntilStable(start: ShellState[], context: AnalysisContext, iterate: Iteration): ShellState[] {
  let seen = start;
  let pending = start;
  for (let round = 0; pending.length > 0; round++) {
    const reached = iterateOnce(pending, context, iterate);
    const fresh = reached.filter((state) => !includesState(seen, state));
    const merged = round > 1 && fresh.length > 0 ? [[...seen, ...fresh].reduce(mergeStates)] : fresh;
    pending = merged.filter((state) => !includesState(seen, state));
    seen = [...seen, ...pending];
  }
  return distinctStates(seen);
}

/** Analyzes one pass of a loop from each state. Returns the states at its end and at its jumps, such as `break`. */
function iterateOnce(states: ShellState[], context: AnalysisContext, iterate: Iteration): ShellState[] {
  const inner: AnalysisContext = { ...context, jumpStates: [] };
  const atEnd = states.flatMap((state) => iterate(state, inner));
  // A `return` or `break 2` also leaves whatever encloses this loop.
  context.jumpStates.push(...inner.jumpStates);
  return distinctStates([...atEnd, ...inner.jumpStates]);
}

/** Analyzes the body of a `for` loop with each of its items in turn. */
function analyzeForClause(loop: Command & { type: "for" }, site: ShellSite): FlowResult {
  const { state, stdin, context } = site;
  const items = loop.items ? textsOf(expandWords(loop.items, site)) : (state.variables.get("@") ?? []);
  let states = [state];
  for (const item of items.length > 0 ? items : [UNKNOWN]) {
    const iterate: Iteration = (before, inner) => {
      const start = assignVariable({ state: before, stdin, context }, { name: loop.name, values: [item], span: loop });
      return allStatesOf(analyzeScript(loop.body, start, stdin, inner));
    };
    const mayBeManyItems = !isKnown(item) || item.includes(ANY_SUBPATH) || /^\d+$/.test(item);
    if (mayBeManyItems) states = iterateUntilStable(states, context, iterate);
    else states = iterateOnce(states.length > 0 ? states : [state], context, iterate);
  }
  return resultWithStates(states.length > 0 ? states : [state]);
}

/** Analyzes every branch of a `case`. Any one of them may run, or none. */
function analyzeCaseClause({ subject, branches }: Command & { type: "case" }, site: ShellSite): FlowResult {
  const { state, stdin, context } = site;
  // The bash 3.2 of macOS ends the substitution at a pattern's parenthesis, and reads the rest as something else.
  if (context.inSubstitution) {
    const part = addPart(context, "neutral", ["case"], subject);
    addHiddenCodeFinding({ part, context }, "is read differently by some shells");
  }
  // The values do not matter, but the substitutions in them run.
  for (const word of [subject, ...branches.flatMap(({ patterns }) => patterns)]) expandText(word, site);
  const results = branches.map(({ body }) => analyzeScript(body, state, stdin, context));
  return resultWithStates(allStatesOf(mergeResults([unchangedResult(state), ...results])));
}

/** Analyzes `[[ … ]]` or `(( … ))`, for the files that it looks up and any command hidden in its words. */
function analyzeTestClause(clause: Command & { type: "test" }, site: ShellSite): FlowResult {
  const call = { ...site, part: addPart(site.context, "neutral", ["[["], clause) };
  for (const word of clause.words) {
    const text = expandText(word, site);
    if (mayHideCommand(text)) addHiddenCodeFinding(call, "can run hidden code");
    if (clause.files.includes(word) && isKnown(text)) checkPath(call, "list", { text, span: word });
  }
  return unchangedResult(site.state);
}

function analyzeCompoundCommand(command: Exclude<Command, { type: "simple" }>, site: ShellSite): FlowResult {
  const { state, stdin, context } = site;
  const analyzeBody = (states: ShellState[], body: Script, within = context) =>
    analyzeFromEach(states, state, (start) => analyzeScript(body, start, stdin, within));
  switch (command.type) {
    case "group":
      return analyzeBody([state], command.body);
    case "subshell": {
      const { output } = analyzeBody([state], command.body, { ...context, jumpStates: [] });
      return unchangedResult(state, output);
    }
    case "if": {
      const { ok, failed } = analyzeBody([state], command.condition);
      const branches = [analyzeBody(ok, command.body), analyzeBody(failed, command.otherwise)];
      return resultWithStates(allStatesOf(mergeResults(branches)));
    }
    case "while": {
      const states = iterateUntilStable([state], context, (start, inner) => {
        const afterCondition = allStatesOf(analyzeBody([start], command.condition, inner));
        return [...afterCondition, ...allStatesOf(analyzeBody(afterCondition, command.body, inner))];
      });
      return resultWithStates(states);
    }
    case "for":
      return analyzeForClause(command, site);
    case "case":
      return analyzeCaseClause(command, site);
    case "function": {
      const defined = { ...state, functions: new Map(state.functions).set(command.name, command.body) };
      context.uncalledFunctions.set(command.body, { state: defined, context });
      return unchangedResult(defined);
    }
    case "test":
      return analyzeTestClause(command, site);
  }
}

/** Analyzes one simple or compound command with its redirections, and adds its parts to `context`. */
export function analyzeCommand(
  command: Command,
  state: ShellState,
  stdin: Stdin,
  context: AnalysisContext,
): FlowResult {
  spendSteps(context, 2);
  const site = { state, stdin, context };
  const redirected = analyzeRedirects(command.redirects, site);
  const result =
    command.type === "simple"
      ? analyzeSimpleCommand(command, site, redirected)
      : analyzeCompoundCommand(command, { ...site, stdin: redirected });
  const divertsOutput = command.redirects.some(
    ({ operator, fd }) => operator[0] !== "<" && (fd !== "2" || operator === ">&"),
  );
  return divertsOutput ? { ...result, output: UNKNOWN } : result;
}

/** Analyzes the commands of a pipeline, each with what the one before it prints as its input. */
function analyzePipeline(
  { commands, negated }: Pipeline,
  state: ShellState,
  stdin: Stdin,
  context: AnalysisContext,
): FlowResult {
  let result = unchangedResult(state);
  let input = stdin;
  for (const command of commands) {
    result = analyzeCommand(command, state, input, context);
    input = { source: "pipe", text: result.output };
  }
  // zsh runs the last command of a pipeline in the shell itself, and bash in a copy.
  if (commands.length > 1) result = { ...mergeResults([result, unchangedResult(state)]), output: result.output };
  return negated ? { ...result, ok: result.failed, failed: result.ok } : result;
}

/** Analyzes each pipeline in the states that reach it: after `&&` those of success, and after `||` those of failure. */
function analyzeAndOrList(
  { pipelines, background }: AndOrList,
  state: ShellState,
  stdin: Stdin,
  context: AnalysisContext,
): FlowResult {
  const firstPart = context.parts.length;
  let result: FlowResult = { ok: [state], failed: [], output: "" };
  for (const pipeline of pipelines) {
    const runsOnFailure = pipeline.after === "||";
    const entering = runsOnFailure ? result.failed : result.ok;
    const skipping = runsOnFailure ? result.ok : result.failed;
    result = analyzeFromEach(entering, skipping[0] ?? state, (start) =>
      analyzePipeline(pipeline, start, stdin, context),
    );
    if (pipeline.after) {
      const skipped = runsOnFailure ? { ok: skipping, failed: [] } : { ok: [], failed: skipping };
      result = mergeResults([result, { ...skipped, output: UNKNOWN }]);
    }
  }
  if (!background) return result;
  for (const part of context.parts.slice(firstPart)) part.inBackground = true;
  return unchangedResult(state);
}

/**
 * Analyzes a parsed script that starts in `state`, and adds its parts to `context`. What the script prints is known
 * only if it is a single pipeline.
 */
export function analyzeScript(script: Script, state: ShellState, stdin: Stdin, context: AnalysisContext): FlowResult {
  let result = unchangedResult(state, "");
  let latest = state;
  for (const list of script) {
    const states = distinctStates(allStatesOf(result));
    latest = states[0] ?? latest;
    result = analyzeFromEach(states, latest, (start) => analyzeAndOrList(list, start, stdin, context));
  }
  return script.length > 1 ? { ...result, output: UNKNOWN } : result;
}
