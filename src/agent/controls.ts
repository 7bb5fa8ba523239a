// What the user has chosen for a session. There is one copy: the host changes it, and the agent reads it when needed.

import type { Mode, Settings } from "../config/schema.ts";
import { allowsTool, type Profile } from "../extensions/profile.ts";
import type { Rule } from "../policy/rule-syntax.ts";
import type { Policy } from "../policy/verdict.ts";

/** The profile that an agent works under. One that only plans may have `afterPlan`, the profile to go on under. */
export type ActiveProfile = Profile & { afterPlan?: Profile };

/** The choices that steer an agent. A change applies at once, except that a turn keeps the model that it began with. */
export type ControlValues = {
  mode: Mode;
  rules: readonly Rule[];
  settings: Settings;
  /** Whoever answers an approval may answer "always". */
  offersAlways?: boolean;
  /** Whoever answers an approval is not at the machine, and cannot approve what needs its owner. */
  isRemote?: boolean;
  profile?: ActiveProfile;
  /** The command that must pass before a turn counts as done. */
  verify?: string;
  /** The only tools that the model may use, whatever its profile. They may hold wildcards, as a profile's do. */
  allowedTools?: string[];
  /** The user's addition to the system prompt. */
  appendedPrompt?: string;
  /** The turn's work is risky, vague or a hunt for a bug, and so a guarded council is offered for it. */
  needsCare?: boolean;
  /** What a child agent is held to, or the main agent during a review. Otherwise it follows from the profile. */
  restriction?: Policy["restriction"];
};

/** Holds a session's current choices. */
export type Controls = {
  get(): Readonly<ControlValues>;
  set(change: Partial<ControlValues>): void;
  /**
   * Goes up whenever the mode, the restriction, `allow_read_only_commands`, or the session's or the profile's rules
   * change. Compare it with an earlier value to see whether permissions need checking again.
   */
  permissionsVersion(): number;
};

/** Returns the restriction that holds for an agent in every mode, if it has one. */
export const restrictionOf = ({
  restriction,
  profile,
}: Pick<ControlValues, "restriction" | "profile">): Policy["restriction"] =>
  restriction ?? (profile?.readOnly ? "planning" : undefined);

/** Says why the model may not use a tool, or returns undefined if it may. */
export function whyBanned({ allowedTools, profile }: ControlValues, toolName: string): string | undefined {
  if (!allowsTool({ tools: allowedTools }, toolName)) return `${toolName} is not among the tools of this run`;
  return profile && !allowsTool(profile, toolName) ? `the ${profile.name} profile may not use ${toolName}` : undefined;
}

/** Whether a council is set up, and its `eligibility` lets the model call it for the work in hand. */
export const isCouncilEligible = ({ settings: { council }, needsCare = false }: ControlValues): boolean =>
  Object.keys(council?.presets ?? {}).length > 0 && (needsCare || council?.eligibility === "always");

const permitsTheSame = (a: ControlValues, b: ControlValues): boolean =>
  a.mode === b.mode &&
  a.rules === b.rules &&
  a.settings.allow_read_only_commands === b.settings.allow_read_only_commands &&
  a.profile?.rules === b.profile?.rules &&
  restrictionOf(a) === restrictionOf(b);

/** Creates a session's controls. `onChange` is called after each change. */
export function createControls(initial: ControlValues, onChange: () => void): Controls {
  let values = initial;
  let version = 0;
  return {
    get: () => values,
    set(change) {
      const next = { ...values, ...change };
      if (!permitsTheSame(values, next)) version++;
      values = next;
      onChange();
    },
    permissionsVersion: () => version,
  };
}

/** Creates a child agent's controls. It has its own `fixed` values, and follows its parent's mode, rules and limits. */
export function childControls(
  parent: Controls,
  fixed: Pick<ControlValues, "profile" | "settings" | "restriction">,
): Controls {
  return {
    get() {
      const inherited = parent.get();
      const settings = { ...fixed.settings, allow_read_only_commands: inherited.settings.allow_read_only_commands };
      return {
        ...inherited,
        ...fixed,
        settings,
        verify: undefined,
        restriction: fixed.restriction ?? restrictionOf(inherited),
      };
    },
    set() {
      throw new Error("A child agent's controls cannot be changed.");
    },
    permissionsVersion: parent.permissionsVersion,
  };
}
