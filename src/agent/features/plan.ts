// Under a read-only profile the model's answer is a plan, and the user is asked whether to carry it out.

import { allowsTool, type Profile } from "../../extensions/profile.ts";
import { textOf } from "../../llm/parts.ts";
import { noteEntry } from "../../sessions/conversation.ts";
import type { Agent } from "../agent.ts";
import type { ActiveProfile } from "../controls.ts";
import type { Confirmation } from "../events.ts";
import type { Turn } from "../turn-state.ts";
import type { Feature, FinishDecision } from "./feature.ts";

/** Tells the user of an unattended run how to go on from a plan. */
export const HOW_TO_CARRY_OUT = 'To carry it out, run again with -c, a mode flag and no --profile, and say "Go ahead".';

/** Returns the plan profile with the limits of the profile in use, so that planning lifts none of them. */
export function planProfileOver(plan: Profile, inUse: Profile | undefined): ActiveProfile {
  return {
    ...plan,
    readOnly: true,
    tools: plan.tools?.filter((tool) => !inUse || allowsTool(inUse, tool)) ?? inUse?.tools,
    withoutTools: [...(plan.withoutTools ?? []), ...(inUse?.withoutTools ?? [])],
    rules: [...(plan.rules ?? []), ...(inUse?.rules ?? [])],
    model: plan.model ?? inUse?.model,
    effort: plan.effort ?? inUse?.effort,
    afterPlan: inUse,
  };
}

/** A reply that ends in a question, and has no list in it, is not a plan yet. */
const isOnlyAQuestion = (reply: string): boolean => reply.endsWith("?") && !/^\W*\d+[.)]|^[-*] /m.test(reply);

/** Another way to carry out a plan than by the agent itself. `carryOut` records a note on how it went. */
export type OtherWay = { choice: NonNullable<Confirmation["alternative"]>; carryOut(plan: string): Promise<void> };

/** Asks the user about the plan in the last reply. On a yes, the turn goes on under `workProfile`. */
export async function offerPlan(
  { agent, signal }: Turn,
  workProfile: Profile | undefined,
  otherWay?: OtherWay,
): Promise<FinishDecision> {
  const { log, controls } = agent;
  const reply = log.conversation.messages.at(-1);
  const plan = reply?.role === "assistant" ? textOf(reply.parts).trim() : "";
  if (isOnlyAQuestion(plan)) return { stop: "done" };

  const { allow, message } = await agent.ask(
    {
      kind: "confirmation",
      title: "Carry out this plan?",
      detail: "Nothing has been changed yet.",
      alternative: otherWay?.choice,
    },
    signal,
  );
  if (allow) {
    controls.set({ profile: workProfile });
    if (otherWay && message === otherWay.choice.label) await otherWay.carryOut(plan);
    else log.record(noteEntry("The user approves the plan. Carry it out."));
    return "continue";
  }
  if (!message) return { stop: "done" };
  log.record({ type: "user", text: message });
  return "continue";
}

/** Creates the feature that offers the plan when the user has chosen a read-only profile. */
export function createFeature({ controls, attended, log, extensions }: Agent): Feature {
  return {
    async beforeFinish(turn) {
      const { profile } = controls.get();
      if (!profile?.readOnly) return "pass";
      const build = extensions.profiles.find(({ name }) => name === "build");
      if (attended) return offerPlan(turn, profile.afterPlan ?? build);
      log.inform(`That is only a plan. ${HOW_TO_CARRY_OUT}`);
      return { stop: "done" };
    },
  };
}
