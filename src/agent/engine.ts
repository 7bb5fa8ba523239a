// The main agent of a session, as the host drives it. It never prints, reads the keyboard or knows who is listening.

import { messageOf, UsageError } from "../base/errors.ts";
import { randomHex } from "../base/ids.ts";
import { oneLine } from "../base/text.ts";
import { ProviderError } from "../llm/errors.ts";
import type { Tool } from "../tools/tool.ts";
import type { Undo } from "../undo/undo.ts";
import { type Agent, type AgentOptions, createAgent } from "./agent.ts";
import { type ContextUsage, measureContext } from "./context/budget.ts";
import { buildSetup } from "./context/system-prompt.ts";
import type { JobView, Prompt, Question, TurnEnd } from "./events.ts";
import { openFeatures } from "./features/features.ts";
import { type Capture, createCapture } from "./gate/capture.ts";
import { endOfAborted } from "./interrupts.ts";
import { createQuestions, type Questions } from "./questions.ts";
import { endWithError } from "./recovery.ts";
import { collectEvidence } from "./report/evidence.ts";
import type { TurnReport } from "./report/report.ts";
import type { UserCall } from "./requested-call.ts";
import { closeUnfinishedCalls } from "./resume.ts";
import { runPrompt } from "./run-prompt.ts";
import { createTurn, type Steering } from "./turn-state.ts";
import { runUserCommand } from "./user-input.ts";

/** After a turn that takes longer than this, the user is called back. */
const LONG_TURN_MS = 15_000;
const UNDO_LABEL_CHARS = 200;

/** What `createEngine` needs. `undo` opens the session's undo history, when something is first about to change. */
export type EngineOptions = Omit<AgentOptions, "ask" | "delegate" | "askCouncil"> & { undo(): Promise<Undo> };

/**
 * Something that takes a turn: a prompt, the user's own shell command, or a compaction that they asked for. A prompt with a
 * `call` is a slash command that stands for that tool call, and goes to no model. An `answerTool` ends that one turn.
 */
export type Work =
  | { type: "prompt"; prompt: Prompt; call?: UserCall; answerTool?: Tool }
  | { type: "shell"; command: string }
  | { type: "compact"; focus: string };

/** What the host can have the main agent do. */
export type Engine = {
  /** Runs one turn, and never throws. The caller must not start another before it has ended. */
  run(work: Work, signal: AbortSignal, steering: Steering): Promise<TurnEnd & { report: TurnReport }>;
  /** Works out what fills the model's window. */
  measure(signal: AbortSignal): Promise<ContextUsage>;
  /** Whether the child agent of this profile changes files, and so must run inside a turn. */
  isWorker(profileName: string): Promise<boolean>;
  /** Starts a child agent for the user, as a job that can only read. */
  startAgent(profileName: string, prompt: string): Promise<void>;
  jobs(): JobView[];
  stopJob(id: string): void;
  moveToBackground: Agent["jobs"]["moveToBackground"];
  /** Stops every child agent. */
  stopAgents(): void;
  questions: Questions;
  /** Stops every job, and resolves when they and the hooks have ended. */
  close(): Promise<void>;
};

/** Work in progress. Its `answer` takes the place of the model's. */
type StartedWork = { ending: Promise<TurnEnd & { answer?: string }>; capture?: Capture };

function endOfThrown(error: unknown, signal: AbortSignal): TurnEnd {
  if (signal.aborted) return endOfAborted(signal);
  if (error instanceof ProviderError) return endWithError(error);
  return { stop: "error", error: error instanceof UsageError ? error.message : `Internal error: ${messageOf(error)}` };
}

const attentionMessage = (question: Question): string =>
  question.kind === "approval" ? `flash needs your approval for ${question.name}.` : `flash asks: ${question.title}`;

const currentModel = (agent: Agent, signal: AbortSignal) => agent.models.use([agent.controls.get().profile], signal);

async function compactNow(agent: Agent, focus: string, signal: AbortSignal): Promise<TurnEnd> {
  const { compact } = await import("./context/compaction.ts");
  const model = await currentModel(agent, signal);
  const result = await compact(createTurn({ agent, model, signal, featureFacts: openFeatures(agent).facts }), {
    focus,
  });
  return result.ok ? { stop: "done" } : endWithError(result.error);
}

async function measure(agent: Agent, signal: AbortSignal): Promise<ContextUsage> {
  const { conversation } = agent.log;
  // Before the first request there is no system prompt yet, so the one that would be sent is measured.
  const setup = conversation.system ? undefined : await buildSetup(agent, await openFeatures(agent).facts());
  return measureContext({ agent, model: await currentModel(agent, signal) }, { ...conversation, ...setup });
}

/** Creates the main agent, going on from the conversation in its log. */
export function createEngine({ undo, ...options }: EngineOptions): Engine {
  const { log, redactor } = options;
  let turnCapture: Capture | undefined;
  const questions = createQuestions(log, (question) =>
    agent.hooks.notify(
      attentionMessage(question),
      question.kind === "approval" ? "permission_prompt" : "elicitation_dialog",
    ),
  );
  const agent: Agent = createAgent({
    ...options,
    ask: questions.ask,
    askCouncil: async (asker, question, signal) =>
      (await import("./team/council.ts")).runCouncilCall({ agent: asker, log, signal }, question),
    delegate: async (task, signal) =>
      (await import("./team/delegate.ts")).delegate(agent, task, { signal, capture: turnCapture }),
  });
  const evidence = collectEvidence(log);
  const stop = (jobs: readonly { stop(): Promise<void> }[]) => Promise.all(jobs.map((job) => job.stop()));
  closeUnfinishedCalls(log);

  /** Starts the work. Only a prompt's changes are flash's to undo, so only it has a capture. */
  function start(work: Work, signal: AbortSignal, steering: Steering): StartedWork {
    if (work.type === "compact") return { ending: compactNow(agent, work.focus, signal) };
    if (work.type === "shell") {
      const ran = runUserCommand(agent, work.command, signal);
      return { ending: ran.then(() => ({ stop: signal.aborted ? "interrupted" : "done" })) };
    }
    const turnId = randomHex(12);
    const capture = createCapture(undo, {
      id: turnId,
      label: oneLine(redactor.text(work.prompt.typed ?? work.prompt.text), UNDO_LABEL_CHARS),
    });
    const { prompt, call, answerTool } = work;
    agent.tools = answerTool ? [...options.tools, answerTool] : options.tools;
    const ending = call
      ? import("./requested-call.ts").then(({ runRequestedCall }) =>
          runRequestedCall(agent, { prompt, call, turnId, signal, capture }),
        )
      : runPrompt(agent, prompt, { turnId, signal, steering, capture });
    return { ending, capture };
  }

  return {
    async run(work, signal, steering) {
      const startedAt = performance.now();
      // What was recorded between turns is no part of this one's report.
      evidence.take();
      const { ending, capture } = start(work, signal, steering);
      turnCapture = capture;
      const { answer, ...end }: Awaited<typeof ending> = await ending.catch((error) => endOfThrown(error, signal));
      const changes = await capture?.changes().catch(() => undefined);
      const files = changes?.map(({ path, added, removed }) => ({ path, added, removed }));
      const { buildReport } = await import("./report/report.ts");
      const report = buildReport(evidence.take(), log.conversation.todos, files, agent.jobs.all());
      if (!signal.aborted && performance.now() - startedAt > LONG_TURN_MS)
        agent.hooks.notify(end.stop === "done" ? "flash has finished." : "flash has stopped early.", "idle_prompt");
      // A compaction is no part of the conversation, and its checkpoint is all that the record needs.
      if (work.type !== "compact") log.record({ type: "turn_end", ...end });
      return { ...end, report: { ...report, answer: answer ?? report.answer } };
    },
    measure: (signal) => measure(agent, signal),
    async isWorker(name) {
      const { namesChangingTools } = await import("./team/child-rights.ts");
      return agent.extensions.profiles.some((each) => each.name === name && namesChangingTools(each, agent.tools));
    },
    async startAgent(profileName, prompt) {
      const { findChildProfile, startChild } = await import("./team/children.ts");
      const profile = findChildProfile(agent.extensions.profiles, profileName);
      startChild(agent, { profile, prompt, isByUser: true }, { isForUser: true });
    },
    jobs: agent.jobs.views,
    moveToBackground: agent.jobs.moveToBackground,
    stopJob: (id) => void stop(agent.jobs.running((job) => job.id === id)),
    stopAgents: () => void stop(agent.jobs.running(({ kind }) => kind === "agent")),
    questions,
    async close() {
      await stop(agent.jobs.all());
      await agent.hooks.idle();
    },
  };
}
