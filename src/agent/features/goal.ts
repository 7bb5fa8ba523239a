// A goal (--goal, /goal): a turn is done only when a reviewer finds it met. The goal is part of the conversation, and so
// it outlasts a compaction, a resume and a turn that ends early.

import { oneLine, plural } from "../../base/text.ts";
import { goalEndEntry, noteEntry } from "../../sessions/conversation.ts";
import type { ResultEntry } from "../../sessions/record.ts";
import type { Agent } from "../agent.ts";
import type { TurnEnd } from "../events.ts";
import { commandsAfter, type GoalReview, reviewGoal } from "../team/goal-review.ts";
import type { Turn } from "../turn-state.ts";
import { type Feature, MAX_RETRIES } from "./feature.ts";

const SHOWN_CHARS = 400;
const TIME_IS_UP = "its time is up (goal_timeout_ms)";

const unmet = (why: string, findings = ""): TurnEnd => ({
  stop: "goal_unmet",
  error: `The goal is not met: ${why}. ${oneLine(findings, SHOWN_CHARS)}`.trim(),
});

/** Creates the feature that has the work reviewed when the model has finished, and sends the model back until it is met. */
export function createFeature({ log, controls, models }: Agent): Feature {
  const startedAt = performance.now();
  let commands: readonly ResultEntry[] = [];
  let reviews = 0;
  /** How often the model has been sent back since its last tool call. */
  let idleReviews = 0;
  /** A prompt such as a question for the council is no work on the goal. */
  let isWork = false;
  let stopWatching = () => {};

  async function review(turn: Turn, goal: string): Promise<GoalReview> {
    log.emit({ type: "activity", text: "Checking the goal" });
    const first = await reviewGoal(turn, goal, commands);
    return first.verdict === "failed" && !models.checkBudget() ? reviewGoal(turn, goal, commands) : first;
  }

  const isTimeUp = () => performance.now() - startedAt >= controls.get().settings.goal_timeout_ms;

  /** Says why the model may not be sent back again, if it may not. */
  function reachedLimit(): string | undefined {
    const { goal_max_reviews: maxReviews } = controls.get().settings;
    if (++reviews >= maxReviews) return `it has had ${plural(reviews, "review")} (goal_max_reviews)`;
    if (isTimeUp()) return TIME_IS_UP;
    return idleReviews++ === MAX_RETRIES ? "the model has stopped working on it" : undefined;
  }

  return {
    facts() {
      const { goal } = log.conversation;
      const told = `The user's goal: ${goal}\nKeep working until it is met. When you finish, a reviewer checks the files and the output of the commands that you ran after your last change, and does not see what you say.`;
      return { goal: goal ? told : "" };
    },
    afterPrompt(_turn, prompt) {
      isWork = !prompt.feature;
      if (!isWork) return;
      if (!prompt.goal)
        log.inform(`The goal still stands: ${oneLine(log.conversation.goal ?? "", 200)} (/goal off drops it)`);
      stopWatching = log.onRecord((entry) => {
        commands = commandsAfter(commands, entry);
        if (entry.type === "result" && !entry.by) idleReviews = 0;
      });
    },
    afterRound: () => (isWork && log.conversation.goal && isTimeUp() ? unmet(TIME_IS_UP) : undefined),
    async beforeFinish(turn) {
      const { goal } = log.conversation;
      if (!goal || !isWork) return "pass";
      const { verdict, findings } = await review(turn, goal);
      if (verdict === "failed") return models.checkBudget() ?? unmet("it could not be reviewed", findings);
      if (verdict === "impossible") return unmet("the reviewer finds that it needs you", findings);
      if (verdict === "met") {
        log.record(goalEndEntry("The reviewer finds the goal met."));
        log.inform(`Goal met. ${oneLine(findings, SHOWN_CHARS)}`.trim());
        return "pass";
      }
      log.record(noteEntry("The reviewer finds the goal not met. Its findings follow.", findings));
      const limit = reachedLimit();
      if (limit) return unmet(limit, findings);
      log.inform(`Goal not met yet. ${oneLine(findings, SHOWN_CHARS)}`.trim());
      return "continue";
    },
    afterTurn: () => stopWatching(),
  };
}
