// The governor: a risky or vague request starts with a plan, and ends with a review of the diff.

import { cutMiddle } from "../../base/text.ts";
import type { Profile } from "../../extensions/profile.ts";
import { noteEntry } from "../../sessions/conversation.ts";
import type { Agent } from "../agent.ts";
import { bytesPerResult } from "../context/budget.ts";
import { askForSize } from "../team/ask-size.ts";
import { askChild, builtInRole } from "../team/children.ts";
import { isPlain, type Sizing, sizeLocally } from "../team/sizing.ts";
import type { Turn } from "../turn-state.ts";
import type { Feature, FinishDecision } from "./feature.ts";
import { HOW_TO_CARRY_OUT, offerPlan, planProfileOver } from "./plan.ts";
import { inWorktree } from "./plan-in-worktree.ts";

const MAX_REQUEST_BYTES = 4000;

/** Returns a model's sizing of the request. Without one, the local rules must do. */
async function sizeByModel(turn: Turn, request: string): Promise<Sizing | undefined> {
  const { log, models } = turn.agent;
  if (models.checkBudget()) return undefined;
  log.emit({ type: "activity", text: "Sizing the request" });
  const answer = await askForSize(turn, cutMiddle(request, MAX_REQUEST_BYTES));
  if (typeof answer !== "string") return answer;
  log.warn(`The governor's model did not size this request, so local rules did. ${answer}`);
  return undefined;
}

/** Has a reviewer agent read the diff, and gives its findings to the model. */
async function review(turn: Turn, request: string): Promise<FinishDecision> {
  const { agent, signal, capture } = turn;
  const prompt = `Review this change.\nThe request: ${cutMiddle(request, MAX_REQUEST_BYTES)}`;
  agent.log.emit({ type: "activity", text: "Reviewing" });
  const task = { profile: builtInRole(agent, "reviewer"), prompt, capture };
  const { ok, text } = await askChild(agent, task, { signal, label: "reviewer: the diff" });
  const findings = cutMiddle(text, bytesPerResult(turn));
  if (ok) {
    agent.log.record(
      noteEntry("A reviewer has read your diff. Fix what is truly wrong, and tell the user the rest.", findings),
    );
    return "continue";
  }
  if (!signal.aborted) agent.log.warn(`The change was not reviewed. ${findings}`);
  return "pass";
}

/** Creates the feature that sizes the request, and has risky or vague work planned and reviewed. */
export function createFeature(agent: Agent): Feature {
  const { controls, log } = agent;
  let usersProfile: Profile | undefined;
  /** The request with its keys hidden. That comes before any cut, since half a key would not be recognised. */
  let request = "";
  /** The profile that the governor has put the turn under, if it has. */
  let planProfile: Profile | undefined;
  // A review that an earlier turn still owes is in the record, so it also outlasts a resume.
  let owesReview = Boolean(log.conversation.facts.review);
  const isPlanning = () => planProfile !== undefined && Boolean(controls.get().profile?.readOnly);

  return {
    async afterPrompt(turn, { text }) {
      request = agent.redactor.text(text);
      turn.sizing = (isPlain(text) ? undefined : await sizeByModel(turn, request)) ?? sizeLocally(text);
      const { size, isRisky, isVague, reason } = turn.sizing;
      const concerns = [isRisky && "risky", isVague && "vague"].filter(Boolean).join(" and ");
      const verdict = concerns ? "It starts with a plan, and ends with a review." : "It goes ahead.";
      log.inform(`Governor: ${concerns || size}, since ${reason}. ${verdict}`);
      if (!concerns) return;
      owesReview = true;
      controls.set({ needsCare: true });
      const plan = agent.extensions.profiles.find(({ name }) => name === "plan");
      usersProfile = controls.get().profile;
      if (!plan || usersProfile?.readOnly) return;
      // The turn has its model already, so the plan profile's own does not apply.
      planProfile = {
        ...planProfileOver(plan, usersProfile),
        model: usersProfile?.model,
        effort: usersProfile?.effort,
      };
      controls.set({ profile: planProfile });
    },
    facts: () => ({ review: owesReview ? "A reviewer will read your next change." : "" }),
    async beforeFinish(turn) {
      if (isPlanning()) {
        const worktree = turn.sizing?.isRisky ? inWorktree(turn, request, usersProfile) : undefined;
        if (agent.attended) return offerPlan(turn, usersProfile, worktree);
        const orWorktree = worktree ? ' To keep it out of your files, say "Go ahead, in a worktree".' : "";
        return {
          stop: "done",
          error: `The governor stopped at the plan, which nobody is here to approve. ${HOW_TO_CARRY_OUT}${orWorktree}`,
        };
      }
      if (!owesReview || controls.get().profile?.readOnly) return "pass";
      const changes = (await turn.capture?.changes()) ?? [];
      if (changes.length === 0) return "pass";
      owesReview = false;
      return review(turn, request);
    },
    afterTurn() {
      controls.set({ needsCare: false });
      if (isPlanning()) controls.set({ profile: usersProfile });
    },
  };
}
