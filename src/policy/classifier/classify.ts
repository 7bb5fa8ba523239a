// The classifier's entry point. It works out what a shell command would do, and runs nothing.
//
// It walks the syntax tree as the shell would, and rests on three ideas:
//
// - Markers (markers.ts). Values are strings. Where text cannot be known without running something, such as the
//   output of `$(cat name)`, a marker character stands in for it.
// - States (state.ts, flow.ts). A `ShellState` is the working folder, the variables and the functions. Every branch is
//   taken, so a command may be reached in several states and is analyzed in each. In `cd new; rm x`, the `rm` is
//   analyzed inside `new`, and also where the line began in case the `cd` fails.
// - Parts and findings (findings.ts). Each program, assignment and redirection that is reached becomes a
//   `CommandPart`, which lists the paths that it names and a `Finding` for each risk.
//
// The classifier decides nothing. ../commands.ts applies the mode and the user's rules to the parts.

import { TooComplexError } from "./budget.ts";
import { addHiddenCodeFinding, addPart } from "./findings.ts";
import { analyzeCommand, analyzeScript } from "./flow.ts";
import { UNKNOWN } from "./markers.ts";
import { type AnalysisContext, type CommandPart, NO_STDIN, type SystemView } from "./model.ts";
import { analyzeProgram } from "./programs.ts";
import { analyzeFragments, analyzeText } from "./scripts.ts";
import { initialState, withVariable } from "./state.ts";
import { excuseHarmlessVariables } from "./variables.ts";

// A step is about one word, path or command.
const MAX_STEPS = 6000;
// A second budget, for looking at the fragments of a command that used up the first.
const MAX_FRAGMENT_STEPS = 1000;
// The names that one command's walks through folders may visit.
const MAX_ENTRIES = 100_000;
// With over 50 rules for paths, this ends a search for guarded files sooner.
const MAX_RULE_TESTS = 5_000_000;

/** Calls `work`, and returns whether it finished within the limits of budget.ts. */
function staysInBudget(work: () => void): boolean {
  try {
    work();
    return true;
  } catch (error) {
    if (error instanceof TooComplexError) return false;
    throw error;
  }
}

/**
 * Splits a command, as run from the folder `realCwd`, into parts, each with its risks and the paths that it names. A
 * command that cannot be parsed, or is too complex, gets an "opaque" finding.
 */
export function classify(command: string, realCwd: string, system: SystemView): CommandPart[] {
  const context: AnalysisContext = {
    system,
    parts: [],
    budget: { steps: MAX_STEPS, entries: MAX_ENTRIES, ruleTests: MAX_RULE_TESTS },
    depth: 0,
    removedPaths: new Set(),
    movedPaths: new Map(),
    newLinks: new Set(),
    jumpStates: [],
    uncalledFunctions: new Map(),
    analyzeScript,
    analyzeProgram,
  };
  const state = initialState(system, realCwd);
  const isComplete = staysInBudget(() => {
    analyzeText(command, state, NO_STDIN, context);
    // The shell calls some functions by itself, such as traps and `chpwd`.
    for (const [body, defined] of context.uncalledFunctions)
      analyzeCommand(body, withVariable(defined.state, "@", [UNKNOWN]), NO_STDIN, defined.context);
  });
  if (isComplete) excuseHarmlessVariables(context.parts, system);
  else {
    const part = addPart(context, "command", [command], { start: 0, end: command.length });
    addHiddenCodeFinding({ part, context }, "is too involved for flash to follow");
    staysInBudget(() =>
      analyzeFragments(command, state, { ...context, budget: { ...context.budget, steps: MAX_FRAGMENT_STEPS } }),
    );
  }
  return context.parts;
}
