// Commands in, events out. The engine never prints, reads the keyboard or knows who is listening.

import { messageOf, UsageError } from "../base/errors.ts";
import type { Mode } from "../config/schema.ts";
import { ProviderError } from "../llm/errors.ts";
import { connect } from "../llm/http.ts";
import { resolveTarget } from "../llm/target.ts";
import type { Target } from "../llm/types.ts";
import { FORMAT_VERSION } from "../sessions/record.ts";
import { recordPrompt, runUserCommand } from "./input.ts";
import { describeMode, note, systemPrompt } from "./prompt.ts";
import type { Answer, Approval, Command, Event, Prompt } from "./protocol.ts";
import { createSession, type Errand, type Options, type Session } from "./session.ts";
import { type Ending, failed, runTurn } from "./turn.ts";

export type Engine = {
  sessionId: string;
  transcriptFile: string;
  send(command: Command): void;
  /** Interrupts any turn, and resolves when it has ended and been saved. */
  close(): Promise<void>;
};

/** One question at a time, in the order asked. */
function createQuestions(emit: Session["emit"]) {
  let queue: Promise<unknown> = Promise.resolve();
  let open: { callId: string; answer(answer: Answer): void } | undefined;
  return {
    ask(approval: Approval, signal: AbortSignal): Promise<Answer> {
      const pose = (answer: (answer: Answer) => void) => {
        open = { callId: approval.callId, answer };
        emit(approval);
      };
      const answered = queue.then(() => (signal.aborted ? { allow: false } : new Promise<Answer>(pose)));
      queue = answered;
      return answered;
    },
    answer: (callId: string, answer: Answer) => open?.callId === callId && open.answer(answer),
    withdraw: () => open?.answer({ allow: false }),
  };
}

function endingOfThrown(error: unknown, signal: AbortSignal): Ending {
  if (signal.aborted) return { stop: "interrupted" };
  if (error instanceof ProviderError) return failed(error);
  return { stop: "error", error: error instanceof UsageError ? error.message : `Internal error: ${messageOf(error)}` };
}

export function createEngine(options: Options & { target?: Target }, listener: (event: Event) => void): Engine {
  const session = createSession(options, listener);
  const questions = createQuestions(session.emit);
  const steering: Prompt[] = [];
  /** What the next turn will use. */
  let next = { connection: options.connection, effort: options.settings.reasoning_effort, target: options.target };
  let turns = Promise.resolve();
  let interrupter = new AbortController();
  /** The mode that the model was last told of. Undefined until the session has begun. */
  let announced: Mode | undefined;

  function announce(): void {
    const { id, workspace, tools, policy, attended } = session;
    if (announced === undefined) {
      session.record({ type: "session", version: FORMAT_VERSION, id, workspace: workspace.root });
      session.record({ type: "setup", system: systemPrompt(session), tools: tools.map((tool) => tool.spec) });
    } else if (announced !== policy.mode) session.record(note(describeMode(policy.mode, attended)));
    announced = policy.mode;
  }

  function enqueue(work: (errand: Errand) => Promise<Ending>): void {
    const { signal } = interrupter;
    turns = turns.then(async () => {
      announce();
      const errand = { session, signal, approve: (approval: Approval) => questions.ask(approval, signal) };
      const ending = await work(errand).catch((error) => endingOfThrown(error, signal));
      steering.length = 0;
      session.record({ type: "turn_end", ...ending });
    });
  }

  async function converse(prompt: Prompt, errand: Errand): Promise<Ending> {
    const chosen = next;
    await recordPrompt(prompt, errand);
    chosen.target ??= await resolveTarget(chosen.connection, chosen.effort, errand.signal);
    session.emit({ type: "model", model: chosen.target.model });
    return runTurn({ ...errand, ...chosen, target: chosen.target, steering });
  }

  function send(command: Command): void {
    const { policy } = session;
    switch (command.type) {
      case "prompt":
        enqueue((errand) => converse(command, errand));
        break;
      case "steer":
        steering.push(command);
        break;
      case "shell":
        enqueue((errand) =>
          runUserCommand(command.command, errand).then(() => ({
            stop: errand.signal.aborted ? "interrupted" : "done",
          })),
        );
        break;
      case "approve":
        questions.answer(command.callId, command);
        break;
      case "set_mode":
        if (command.mode !== policy.mode) session.policy = { ...policy, mode: command.mode };
        break;
      case "add_rules":
        session.policy = { ...policy, rules: [...policy.rules, ...command.rules] };
        break;
      case "configure": {
        const connection = command.endpoint ? connect(command.endpoint, next.connection) : next.connection;
        next = { connection, effort: command.effort ?? next.effort, target: undefined };
        break;
      }
      case "interrupt":
        interrupter.abort();
        interrupter = new AbortController();
        questions.withdraw();
        break;
    }
  }

  return {
    sessionId: session.id,
    transcriptFile: session.transcript.file,
    send,
    async close() {
      send({ type: "interrupt" });
      await turns;
      session.transcript.close();
    },
  };
}
