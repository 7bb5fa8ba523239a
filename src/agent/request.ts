// One request to the model: built from the conversation, streamed as events, and its reply recorded.

import type { RedactingStream, Redactor } from "../base/secrets.ts";
import { requestReply } from "../llm/client.ts";
import { ProviderError } from "../llm/errors.ts";
import { originOf } from "../llm/history.ts";
import { emptyUsage } from "../llm/parts.ts";
import type { Delta, Reply } from "../llm/types.ts";
import { applyEntry } from "../sessions/conversation.ts";
import type { Entry } from "../sessions/record.ts";
import type { Agent } from "./agent.ts";
import { buildRequest } from "./context/budget.ts";
import { learnFromUsage } from "./context/make-room.ts";
import type { Turn } from "./turn-state.ts";
import { createWarmer } from "./warm-up.ts";

/** The kinds of delta, in the order in which the parts of a reply usually come. */
const PART_ORDER: Delta["type"][] = ["reasoning", "text", "arguments"];

/** Emits a reply's deltas with secrets hidden, also one that is split between deltas with another part's in between. */
function createDeltaRelay({ redactor, log, tools }: Agent) {
  const openParts = new Map<string, { latest: Delta; redacting: RedactingStream }>();
  let answer = "";

  function emit(delta: Delta, text: string): void {
    if (!text) return;
    const tool = delta.type === "arguments" ? tools.find(({ spec }) => spec.name === delta.name) : undefined;
    log.emit({ type: "delta", delta: { ...delta, text }, display: tool?.display });
  }
  function endParts(types: Delta["type"][], isCut = false): void {
    for (const [name, { latest, redacting }] of openParts) {
      if (!types.includes(latest.type)) continue;
      emit(latest, redacting.flush({ isCut }));
      openParts.delete(name);
    }
  }
  function push(delta: Delta): void {
    endParts(PART_ORDER.slice(0, PART_ORDER.indexOf(delta.type)));
    if (delta.type === "text") answer += delta.text;
    const name = "index" in delta ? `call ${delta.index}` : delta.type;
    const redacting = openParts.get(name)?.redacting ?? redactor.stream();
    openParts.set(name, { latest: delta, redacting });
    emit(delta, redacting.push(delta.text));
  }
  return {
    push,
    flush: (isCut: boolean) => endParts(PART_ORDER, isCut),
    answerSoFar: () => redactCutText(answer, redactor),
  };
}

/** Redacts text that was broken off, and so may end in the start of a secret. */
function redactCutText(text: string, redactor: Redactor): string {
  const redacting = redactor.stream();
  return redacting.push(text) + redacting.flush({ isCut: true });
}

/** How one request differs from the usual. */
export type RequestOptions = {
  /** The model may not call tools. */
  answerOnly?: boolean;
  /** A change to the conversation that is sent on trial, and recorded only if the server then answers. */
  trialEntry?: Entry;
};

/** Sends the conversation to the model and records its reply. Returns a provider's error, and throws when interrupted. */
export async function sendRequest(
  turn: Turn,
  { answerOnly, trialEntry }: RequestOptions,
): Promise<Reply | ProviderError> {
  const { agent, model, signal } = turn;
  const { log } = agent;
  const conversation = { ...log.conversation };
  if (trialEntry) applyEntry(conversation, trialEntry);
  // A plain chat that continues an agent's session keeps its tools, and so its cached prefix, but cannot call them.
  const isToolless = agent.role === "chat" && !agent.tools.some(({ endsTurn }) => endsTurn);
  const { settings } = agent.controls.get();
  const hidesReasoning = !settings.show_reasoning;
  const request = { ...buildRequest(turn, conversation), answerOnly: answerOnly || isToolless, hidesReasoning };
  let relay = createDeltaRelay(agent);
  const warmUp = createWarmer();
  try {
    const reply = await requestReply(model.connection, model.target, request, {
      signal,
      maxRetries: settings.max_retries,
      onNotice: log.warn,
      onDelta(delta) {
        relay.push(delta);
        if (delta.type === "arguments") warmUp(delta.name);
      },
      onRetry(retry) {
        relay = createDeltaRelay(agent);
        log.emit({ type: "retry", ...retry });
      },
    });
    if (reply instanceof ProviderError) return reply;
    const isCut = reply.stop === "max_tokens";
    relay.flush(isCut);
    if (trialEntry) log.record(trialEntry);
    learnFromUsage(agent, reply.usage);
    const { stop, usage } = reply;
    const mayHaveWrittenCalls = stop === "end" && !request.answerOnly;
    const given = mayHaveWrittenCalls
      ? (await import("./text-calls.ts")).withWrittenCalls(reply.parts, request.tools)
      : reply.parts;
    const parts = given.map((part) =>
      isCut && part.type === "text" ? { ...part, text: redactCutText(part.text, agent.redactor) } : part,
    );
    const tokensPerByte = Number(agent.tokenEstimate.tokensPerByte.toFixed(3));
    log.record({ type: "assistant", parts, origin: originOf(model.target), stop, usage, tokensPerByte });
    return { ...reply, parts };
  } catch (error) {
    // The user has read these words, so the model should know that it said them. Unfinished calls are dropped.
    const text = relay.answerSoFar();
    if (signal.aborted && text)
      log.record({
        type: "assistant",
        parts: [{ type: "text", text }],
        origin: originOf(model.target),
        stop: "interrupted",
        usage: emptyUsage(),
      });
    throw error;
  }
}
