// What one turn carries from round to round.

import type { ResultEntry } from "../sessions/record.ts";
import type { Agent } from "./agent.ts";
import type { CompactionScope } from "./context/compaction.ts";
import type { Prompt } from "./events.ts";
import type { Capture } from "./gate/capture.ts";
import type { Sizing } from "./team/sizing.ts";

/** The messages that the user sends while a turn runs, to join it before its next request. */
export type Steering = {
  isWaiting(): boolean;
  /** Removes the oldest waiting message, and returns it. One that has not been taken is handed back if the turn fails. */
  take(): Prompt | undefined;
};

/** A turn in progress. Its model is the one that it began with. */
export type Turn = CompactionScope & {
  agent: Agent;
  steering: Steering;
  /** Records the turn's changes for undo. A child agent shares its parent's, or has none. */
  capture?: Capture;
  /** What the governor made of the request, if it is on. */
  sizing?: Sizing;
  /** The results of the latest reply that had calls. */
  latestResults: readonly ResultEntry[];
};

type TurnOptions = Pick<Turn, "agent" | "model" | "signal"> &
  Partial<Pick<Turn, "steering" | "capture" | "featureFacts">>;

/** Creates the state of a new turn. By default nobody can steer it, and no optional feature is on. */
export const createTurn = (options: TurnOptions): Turn => ({
  steering: { isWaiting: () => false, take: () => undefined },
  featureFacts: async () => ({}),
  compaction: { failures: 0, droppedLatestResults: false },
  latestResults: [],
  ...options,
});
