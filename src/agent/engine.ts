// Commands in, events out. The engine never prints, reads the keyboard or knows who is listening.

import { messageOf, UsageError } from "../base/errors.ts";
import { ProviderError } from "../llm/errors.ts";
import { resolveTarget } from "../llm/target.ts";
import type { Target } from "../llm/types.ts";
import { FORMAT_VERSION } from "../sessions/record.ts";
import { describeMode, note, systemPrompt } from "./prompt.ts";
import type { Answer, Approval, Command, Event } from "./protocol.ts";
import { createSession, type Options } from "./session.ts";
import { type Ending, failed, runTurn } from "./turn.ts";

export type Engine = {
  sessionId: string;
  send(command: Command): void;
  /** Interrupts any turn, and resolves when it has ended and been saved. */
  close(): Promise<void>;
};

type Prompt = Extract<Command, { type: "prompt" }>;

export function createEngine(options: Options & { target?: Target }, listener: (event: Event) => void): Engine {
  const session = createSession(options, listener);
  let { target } = options;
  let turns = Promise.resolve();
  let interrupter = new AbortController();
  /** The mode that the model was last told of. Undefined until the session has begun. */
  let announced: Options["mode"] | undefined;
  let questions: Promise<unknown> = Promise.resolve();
  let open: { callId: string; answer(answer: Answer): void } | undefined;

  /** One question at a time, in the order asked. */
  function approve(approval: Approval, signal: AbortSignal): Promise<Answer> {
    const answered = questions.then(() => {
      if (signal.aborted) return { allow: false };
      return new Promise<Answer>((answer) => {
        open = { callId: approval.callId, answer };
        session.emit(approval);
      });
    });
    questions = answered;
    return answered;
  }

  function begin({ text, images }: Prompt): void {
    const { id, workspace, tools, policy, attended } = session;
    if (announced === undefined) {
      session.record({ type: "session", version: FORMAT_VERSION, id, workspace: workspace.root });
      session.record({ type: "setup", system: systemPrompt(session), tools: tools.map((tool) => tool.spec) });
    } else if (announced !== policy.mode) session.record(note(describeMode(policy.mode, attended)));
    announced = policy.mode;
    session.record({ type: "user", text, images: images?.length ? images : undefined });
  }

  async function attempt(prompt: Prompt, signal: AbortSignal): Promise<Ending> {
    try {
      begin(prompt);
      target ??= await resolveTarget(session.connection, session.settings.reasoning_effort, signal);
      return await runTurn({ session, target, signal, approve: (approval) => approve(approval, signal) });
    } catch (error) {
      if (signal.aborted) return { stop: "interrupted" };
      if (error instanceof ProviderError) return failed(error);
      return {
        stop: "error",
        error: error instanceof UsageError ? error.message : `Internal error: ${messageOf(error)}`,
      };
    }
  }

  function send(command: Command): void {
    switch (command.type) {
      case "prompt": {
        const { signal } = interrupter;
        turns = turns.then(async () => session.record({ type: "turn_end", ...(await attempt(command, signal)) }));
        break;
      }
      case "approve":
        if (open?.callId === command.callId) open.answer(command);
        break;
      case "set_mode":
        if (command.mode !== session.policy.mode) session.policy = { ...session.policy, mode: command.mode };
        break;
      case "interrupt":
        interrupter.abort();
        interrupter = new AbortController();
        open?.answer({ allow: false });
        break;
    }
  }

  return {
    sessionId: session.id,
    send,
    async close() {
      send({ type: "interrupt" });
      await turns;
      session.transcript.close();
    },
  };
}
