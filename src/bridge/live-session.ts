// An open session, as the bridge holds it. It outlives any one request or stream, so a page can come back to its turn.

import { createQueue, type Queue } from "../base/queue.ts";
import type { Event } from "../host/events.ts";
import type { Session } from "../host/project.ts";
import { requestData } from "../host/replies.ts";
import { summaryLines } from "../host/shared.ts";
import type { Broker } from "./broker.ts";
import type { ProposedDiff, SessionEvent, Snapshot, WatchLine } from "./protocol.ts";
import { createReplay } from "./replay.ts";
import type { OpenRepository } from "./repositories.ts";

/** An open session. */
export type LiveSession = {
  session: Session;
  repository: OpenRepository;
  broker?: Broker;
  snapshot(): Snapshot;
  /** Returns the events of the running turn, or else of the last one since it opened. */
  latestTurn(): SessionEvent[];
  /** Returns when that turn began, by `performance.now()`. */
  turnStartedAt(): number;
  /** Adds a listener for what happens from now on, and returns the function that removes it. */
  listen(listener: (line: WatchLine) => void): () => void;
  /** Requests start their turns through this, so that two cannot both find the session idle. */
  inOrder: Queue;
  close(): Promise<void>;
};

/** What a live session is made from. A `proposal` ends each turn that a model has answered. */
type LiveSource = Pick<LiveSession, "session" | "repository" | "broker"> & { proposal?: ProposedDiff };

/** Reads a session's conversation, and starts to follow it. */
export async function followSession({ proposal, ...source }: LiveSource): Promise<LiveSession> {
  const { session, repository } = source;
  const readHistory = () => requestData(session, { type: "read_history" }, "history");
  const listeners = new Set<(line: WatchLine) => void>();
  const saved = await readHistory();
  let isPartial = saved.isPartial;
  let replay = createReplay(saved.events);
  let turnStartedAt = 0;
  const snapshot = (): Snapshot => ({ type: "snapshot", state: session.state(), events: replay.all(), isPartial });

  function announce(event: SessionEvent): void {
    replay.add(event);
    for (const listener of [...listeners]) listener(event);
  }

  async function startAgain(): Promise<void> {
    const history = await readHistory();
    isPartial = history.isPartial;
    replay = createReplay(history.events);
    for (const listener of [...listeners]) listener(snapshot());
  }

  function onEvent(event: Event): unknown {
    if (event.type === "history") return event.reason === "opened" ? undefined : startAgain();
    if (event.type === "turn_start") turnStartedAt = performance.now();
    // The images that a tool returns are for the model.
    if (event.type === "result") return announce({ ...event, images: undefined });
    if (event.type !== "turn_end") return announce(event);
    if (proposal && event.stop === "done" && event.report?.rounds) announce(proposal);
    const durationMs = performance.now() - turnStartedAt;
    return announce({ ...event, durationMs, summary: event.report && summaryLines(event.report) });
  }

  function listen(listener: (line: WatchLine) => void): () => void {
    listeners.add(listener);
    return () => void listeners.delete(listener);
  }

  session.subscribe(onEvent);
  const stopWarning = repository.onWarning((text) => announce({ type: "notice", level: "warning", text }));
  return {
    ...source,
    snapshot,
    latestTurn: () => replay.latestTurn(),
    turnStartedAt: () => turnStartedAt,
    listen,
    inOrder: createQueue(),
    close() {
      stopWarning();
      return session.close();
    },
  };
}
