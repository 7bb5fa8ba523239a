// Splits a shell command into the parts that are judged alone, each with what is risky about it. Nothing is run.

import { follow, runCommand } from "./flow.ts";
import { addPart, flag, NO_INPUT, type Part, type Scope, TooInvolved, UNKNOWN, type World } from "./model.ts";
import { invoke } from "./programs.ts";
import { followText, salvage } from "./scripts.ts";
import { initialState, withVariable } from "./state.ts";

// A step is about one word, path or command.
const FUEL = 6000;
const SALVAGE_FUEL = 1000;

/** Returns false if it ran out of fuel. */
function completes(work: () => void): boolean {
  try {
    work();
    return true;
  } catch (error) {
    if (error instanceof TooInvolved) return false;
    throw error;
  }
}

export function classify(command: string, realCwd: string, world: World): Part[] {
  const scope: Scope = {
    world,
    parts: [],
    fuel: { steps: FUEL },
    depth: 0,
    gone: new Set(),
    linked: new Set(),
    jumps: [],
    uncalled: new Map(),
    follow,
    invoke,
  };
  const state = initialState(world, realCwd);
  const isFollowed = completes(() => {
    followText(command, state, NO_INPUT, scope);
    // The shell calls some functions by itself, such as traps and `chpwd`.
    for (const [body, defined] of scope.uncalled)
      runCommand(body, withVariable(defined.state, "@", [UNKNOWN]), NO_INPUT, defined.scope);
  });
  if (!isFollowed) {
    const part = addPart(scope, "command", [command], { start: 0, end: command.length });
    flag({ part, scope }, "opaque", "is too involved for flash to follow", { level: "hidden" });
    completes(() => salvage(command, state, { ...scope, fuel: { steps: SALVAGE_FUEL } }));
  }
  return scope.parts;
}
