// What a client that arrives late has to be sent: the conversation, and the reply and the calls that are in progress.

import type { SessionEvent } from "./protocol.ts";

/** This much of the end of a running call's output is kept. */
const MAX_OUTPUT_CHARS = 16_000;
const LASTING_EVENTS: SessionEvent["type"][] = [
  ...(["user", "assistant", "result", "checkpoint", "restored", "notice", "diff"] as const),
  ...(["turn_start", "turn_end"] as const),
];

/** The events of one session that still matter. */
type Replay = {
  add(event: SessionEvent): void;
  /** Returns the conversation, and then the work in progress. */
  all(): SessionEvent[];
  /** Returns the events of the running turn, or else of the last one. It is empty if none has run since it was created. */
  latestTurn(): SessionEvent[];
};

/** Returns two pieces of a reply or of a call's output as one, if they belong together. */
function joined(earlier: SessionEvent, later: SessionEvent): SessionEvent | undefined {
  if (earlier.type === "output" && later.type === "output" && earlier.callId === later.callId)
    return { ...later, text: (earlier.text + later.text).slice(-MAX_OUTPUT_CHARS) };
  if (earlier.type === "delta" && later.type === "delta" && earlier.delta.type === later.delta.type) {
    const text = later.delta.type === "arguments" ? "" : earlier.delta.text + later.delta.text;
    return { ...later, delta: { ...later.delta, text } };
  }
  return undefined;
}

/** Whether an event of work in progress is outdated by a later one. */
function isReplacedBy(progress: SessionEvent, later: SessionEvent): boolean {
  if (later.type === "result") return "callId" in progress && progress.callId === later.callId;
  return later.type === "turn_end" || (progress.type === "delta" && ["assistant", "retry"].includes(later.type));
}

/** Creates a replay that starts with a saved conversation. */
export function createReplay(saved: readonly SessionEvent[]): Replay {
  const lasting = [...saved];
  let inProgress: SessionEvent[] = [];
  return {
    add(event) {
      inProgress = inProgress.filter((progress) => !isReplacedBy(progress, event));
      if (LASTING_EVENTS.includes(event.type)) lasting.push(event);
      if (event.type !== "delta" && event.type !== "output" && event.type !== "call_start") return;
      for (const [index, earlier] of inProgress.entries()) {
        const both = joined(earlier, event);
        if (!both) continue;
        inProgress[index] = both;
        return;
      }
      inProgress.push(event);
    },
    all: () => [...lasting, ...inProgress],
    latestTurn() {
      const start = lasting.findLastIndex(({ type }) => type === "turn_start");
      return start < 0 ? [] : lasting.slice(start);
    },
  };
}
