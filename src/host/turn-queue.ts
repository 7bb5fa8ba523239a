// Runs a session's turns one at a time, and holds the messages that arrive meanwhile.

import type { Engine, Work } from "../agent/engine.ts";
import type { TurnEnd } from "../agent/events.ts";
import { endOfAborted, timeoutReason } from "../agent/interrupts.ts";
import type { TurnReport } from "../agent/report/report.ts";
import type { Steering } from "../agent/turn-state.ts";
import { UsageError } from "../base/errors.ts";
import type { Event, QueuedMessage, UnsentMessage } from "./events.ts";
import { describeError, HostError } from "./replies.ts";

const MAX_WAITING = 100;

/** Work for the agent, with what the user typed for it, which is handed back if it never runs. */
type Submission = { work: Work; typed: UnsentMessage };

/** The turn in progress and the messages behind it. */
export type TurnQueue = {
  isBusy(): boolean;
  /** Returns when the latest turn began, in milliseconds since 1970. */
  startedAt(): number;
  /** Throws a `UsageError` if a turn is in progress. */
  requireIdle(): void;
  /** Starts a turn, or during one queues the work. Only a prompt can steer. */
  submit(submission: Submission, delivery: QueuedMessage["delivery"]): void;
  waiting(): QueuedMessage[];
  /** Hands back the message that was queued last, in an `unsent` event. Throws a `UsageError` if none is waiting. */
  takeBack(): void;
  /** Forgets the waiting messages. */
  discardWaiting(): void;
  /** Stops the turn in progress. The messages that are waiting now are handed back in an `unsent` event. */
  interrupt(isTimeout?: boolean): void;
  /** Resolves when no turn is running. */
  idle(): Promise<void>;
};

/** A submission in the queue. A later one has a higher `order`. */
type Waiting = Submission & { order: number };

type QueueSource = {
  engine(signal: AbortSignal, firstWork: Work): Promise<Engine>;
  redact(text: string): string;
  emit(event: Event): void;
  onChange(): void;
};

/** Creates an empty queue. */
export function createTurnQueue({ engine, redact, emit, onChange }: QueueSource): TurnQueue {
  const waiting: Record<QueuedMessage["delivery"], Waiting[]> = { steer: [], after_turn: [] };
  let queuedCount = 0;
  /** The messages that were waiting when the turn was interrupted. */
  const overtaken: Submission[] = [];
  let interrupter: AbortController | undefined;
  let running = Promise.resolve();
  let startedAt = 0;

  const steering: Steering = {
    isWaiting: () => waiting.steer.length > 0,
    take() {
      const work = waiting.steer.shift()?.work;
      if (work) onChange();
      return work?.type === "prompt" ? work.prompt : undefined;
    },
  };

  function handBack(unsent: readonly Submission[]): void {
    emit({ type: "unsent", messages: unsent.map(({ typed }) => ({ ...typed, text: redact(typed.text) })) });
  }

  async function runTurn(work: Work, signal: AbortSignal): Promise<TurnEnd & { report?: TurnReport }> {
    try {
      return await (await engine(signal, work)).run(work, signal, steering);
    } catch (error) {
      return signal.aborted ? endOfAborted(signal) : { stop: "error", error: (await describeError(error)).message };
    }
  }

  /** After a turn that went well, the next message starts one. Otherwise the user should decide about them all. */
  async function runUntilEmpty(first: Work): Promise<void> {
    let work: Work | undefined = first;
    interrupter = new AbortController();
    while (work && interrupter) {
      const signal: AbortSignal = interrupter.signal;
      startedAt = Date.now();
      emit({ type: "turn_start", kind: work.type });
      onChange();
      const end = await runTurn(work, signal);

      // Steering that came too late for its turn becomes a turn of its own.
      waiting.after_turn.unshift(...waiting.steer.splice(0));
      // What was sent after an interrupt is what the user wants instead, so it runs.
      const goesOn: boolean = end.stop === "done" || signal.aborted;
      const unsent = goesOn ? overtaken.splice(0) : waiting.after_turn.splice(0);
      work = waiting.after_turn.shift()?.work;
      // Replaced before the event, so that a listener sees the true state, and can interrupt the next turn.
      interrupter = work && new AbortController();
      emit({ type: "turn_end", ...end, error: end.error && redact(end.error) });
      if (unsent.length > 0) handBack(unsent);
    }
    onChange();
  }

  const listed = (delivery: QueuedMessage["delivery"]): QueuedMessage[] =>
    waiting[delivery].map(({ typed }) => ({ text: redact(typed.text), delivery }));

  return {
    isBusy: () => interrupter !== undefined,
    startedAt: () => startedAt,
    requireIdle() {
      if (interrupter) throw new UsageError("That has to wait until this turn is over, or has been stopped.");
    },
    submit(submission, delivery) {
      if (!interrupter) {
        running = runUntilEmpty(submission.work);
        return;
      }
      if (waiting.steer.length + waiting.after_turn.length >= MAX_WAITING)
        throw new HostError(
          "bad_input",
          `${MAX_WAITING} messages are waiting already. Send this one when the turn is over.`,
        );
      const canSteer = submission.work.type === "prompt" && !interrupter.signal.aborted;
      waiting[canSteer ? delivery : "after_turn"].push({ ...submission, order: queuedCount++ });
      onChange();
    },
    waiting: () => [...listed("steer"), ...listed("after_turn")],
    takeBack() {
      const [latest] = [...waiting.steer, ...waiting.after_turn].sort((a, b) => b.order - a.order);
      if (!latest) throw new UsageError("No message is waiting. It has been sent already.");
      waiting.steer = waiting.steer.filter((each) => each !== latest);
      waiting.after_turn = waiting.after_turn.filter((each) => each !== latest);
      onChange();
      handBack([latest]);
    },
    discardWaiting() {
      waiting.steer = [];
      waiting.after_turn = [];
    },
    interrupt(isTimeout) {
      overtaken.push(...waiting.steer.splice(0), ...waiting.after_turn.splice(0));
      interrupter?.abort(isTimeout ? timeoutReason() : undefined);
    },
    idle: () => running,
  };
}
