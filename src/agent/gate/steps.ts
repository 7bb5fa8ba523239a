// Holds a call that does the work of several simpler ones, as a patch does, to all that guards those.

import { allowsTool } from "../../extensions/profile.ts";
import { judge, wholeToolObjections } from "../../policy/judge.ts";
import type { Objection, Policy } from "../../policy/verdict.ts";
import type { NamedCall } from "../../tools/tool.ts";
import { type ControlValues, whyBanned } from "../controls.ts";
import type { PendingCall } from "./call-context.ts";

/** Lists the objections to a call and to its steps. An allow rule for either the call or all its steps allows it. */
export async function objectionsTo({ tool, action }: PendingCall, policy: Policy): Promise<Objection[]> {
  const { objections: own } = await judge(tool.spec.name, action.effect, policy);
  if (!action.steps) return own;
  const ofSteps = (tool.guardedWith ?? []).flatMap((name) => wholeToolObjections(name, policy));
  for (const { name, effect = action.effect } of action.steps)
    ofSteps.push(...(await judge(name, effect, policy)).objections);
  const isAllowed = [own, ofSteps].some((objections) => !objections.some(({ isRoutine }) => isRoutine));
  return [...own, ...ofSteps].filter(({ isRoutine }) => !(isRoutine && isAllowed));
}

/**
 * Says why the model may not make a call, if it may not. It needs either the tool itself or the tools of all the steps,
 * and none of them may be banned by name.
 */
export function whyCallIsBanned(values: ControlValues, name: string, steps?: NamedCall[]): string | undefined {
  const ban = whyBanned(values, name);
  if (!steps) return ban;
  const stepNames = steps.map((step) => step.name);
  const { withoutTools } = values.profile ?? {};
  const excluded = [name, ...stepNames].find((each) => !allowsTool({ withoutTools }, each));
  if (excluded) return whyBanned(values, excluded);
  return ban && stepNames.map((each) => whyBanned(values, each)).find(Boolean);
}

/** Lists a call and then its steps, or only the steps if they are of the same tool. */
export function callAndSteps({ tool, input, action: { steps = [] } }: PendingCall): NamedCall[] {
  const { name } = tool.spec;
  return steps.some((step) => step.name === name) ? steps : [{ name, input }, ...steps];
}
