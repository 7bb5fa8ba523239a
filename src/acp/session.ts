// One session as the client knows it. It holds a session of the host's, and passes on what each side says to the other.

import { once } from "../base/once.ts";
import { type Launch, modeFlag } from "../cli/launch.ts";
import type { ClientServices } from "../host/client-services.ts";
import type { Command } from "../host/commands.ts";
import type { Event, SessionState } from "../host/events.ts";
import type { Session, SessionOptions } from "../host/project.ts";
import { requestData, resultOf } from "../host/replies.ts";
import type { Question } from "../host/shared.ts";
import type { SessionClient } from "./client.ts";
import type { SessionSetup } from "./params.ts";
import { runForProgram } from "./program-prompt.ts";
import type { Projects, ProjectUser } from "./projects.ts";
import { type PromptRequest, runForEditor } from "./prompt.ts";
import { askQuestion, askTrust } from "./questions.ts";
import { signInNeeded } from "./rpc.ts";
import { servicesOf } from "./services.ts";
import { createStatus } from "./status.ts";
import { createToolCalls } from "./tool-calls.ts";
import { createUpdates } from "./updates.ts";

/** A session that the client has open. */
export type ClientSession = {
  /** Returns its `modes` and `configOptions`. */
  describe(): object;
  state(): SessionState;
  /** Sends the whole saved conversation as updates. */
  replay(): Promise<void>;
  /** Starts to send updates on its state. Call it once the client has been told of the session. */
  startUpdates(): void;
  /** Runs a prompt, after those that came before it, and returns its result. */
  prompt(input: Command, signal: AbortSignal, promptId?: number): Promise<object>;
  /** Adds a message to the turn in progress. Returns false, and does nothing, if there is none. */
  steer(input: Command): Promise<boolean>;
  /** Stops the prompt in progress, and those that wait. */
  cancel(): void;
  /** Sends a command to the host. A failure is thrown. */
  send(command: Command): Promise<void>;
  /** Sets a config option, and returns them all. */
  setOption(id: string, value: string): Promise<object[]>;
  close(): Promise<void>;
};

/** What a session is opened from. */
type SessionSource = {
  id: string;
  isNew: boolean;
  setup: SessionSetup;
  launch: Launch;
  projects: Projects;
  client: SessionClient;
};

/** A session of the host's. `awaitsTrust` says that it lacks some of the project's files, since nobody could be asked. */
type Opened = { session: Session; awaitsTrust: boolean; close(): Promise<void> };

/** A prompt that has not been answered. `started` resolves when the host has taken it, or it has ended. */
type OpenPrompt = { started: Promise<void>; ended: Promise<unknown> };

function optionsFor({ id, isNew, setup, launch: { flags } }: SessionSource): SessionOptions {
  const program = setup._meta?.flash;
  return {
    frontEnd: program ? "sdk" : "editor",
    attended: program ? program.attended === true : true,
    maxMode: "auto",
    // What a program may do must not depend on the mode that its user has saved.
    mode: program?.mode ?? modeFlag(flags) ?? (program && "ask"),
    save: program?.save ?? !flags["no-save"],
    ...(isNew ? { newId: id } : { resume: id }),
  };
}

async function openInProject(source: SessionSource, user: ProjectUser, services: ClientServices): Promise<Opened> {
  const { project, awaitsTrust, release } = await source.projects.hold(source.setup, user);
  try {
    if (!project.hasEndpoint()) throw signInNeeded();
    const session = await project.openSession(optionsFor(source), services);
    return { session, awaitsTrust: awaitsTrust(), close: once(() => session.close().finally(release)) };
  } catch (error) {
    await release();
    throw error;
  }
}

/** Opens a new or a saved session. Throws a `UsageError` or an `RpcError` if it cannot. */
export async function openClientSession(source: SessionSource): Promise<ClientSession> {
  const { client } = source;
  const program = source.setup._meta?.flash;
  const prompts: OpenPrompt[] = [];
  /** The signal of the prompt in progress. */
  let prompting: AbortSignal | undefined;
  let canceller = new AbortController();
  let openQuestion: AbortController | undefined;
  /** Clients show nothing that is said between prompts, so warnings wait for the next one. */
  const warnings: string[] = [];
  const user: ProjectUser = {
    warn: (text) => (prompting && !program ? client.notice("warning", text) : void warnings.push(text)),
    canAsk: () => prompting !== undefined && !program,
    askTrust: async (request) => prompting && askTrust(client, request, prompting),
  };
  const services = servicesOf(client, program, (change) => toolCalls.onChange(change));

  let opened = await openInProject(source, user, services);
  const toolCalls = createToolCalls(client, opened.session.state().cwd);
  const updates = createUpdates(client, toolCalls);
  const status = await createStatus(client, () => opened.session);

  async function ask(question: Question): Promise<void> {
    const { session } = opened;
    const asking = new AbortController();
    openQuestion = asking;
    const answer = await askQuestion(client, toolCalls, question, asking.signal);
    if (asking.signal.aborted) return;
    const reply = await session.send({ type: "answer", id: question.id, ...answer });
    if (reply.ok || asking.signal.aborted) return;
    // A rule that cannot be saved must not leave the turn waiting.
    user.warn(reply.error.message);
    await session.send({ type: "answer", id: question.id, allow: answer.allow });
  }

  function onEvent(event: Event): unknown {
    if (event.type === "state") return status.show();
    if (event.type === "commands_changed") return status.showCommands().catch(() => {});
    if (event.type === "question") return ask(event.question);
    if (event.type === "question_closed") return openQuestion?.abort();
    if (event.type === "notice" && !prompting) return warnings.push(event.text);
    // Opening a session ends the calls that were cut off. They belong to its history, which only a replay shows.
    if (event.type === "result" && !prompting) return undefined;
    return program ? toolCalls.track(event) : updates.show(event);
  }
  opened.session.subscribe(onEvent);

  /** Opens the session again, now that the user can be asked about the project's files. A failure is tried again. */
  async function reopenToAskTrust(): Promise<void> {
    const { isSaved, isTemporary } = opened.session.state();
    await opened.close();
    warnings.length = 0;
    opened = await openInProject({ ...source, isNew: isTemporary ? source.isNew : !isSaved }, user, services);
    opened.session.subscribe(onEvent);
    await status.restore();
  }

  async function runPrompt(request: PromptRequest): Promise<object> {
    prompting = request.signal;
    try {
      if (program) return await runForProgram(opened.session, client, request, warnings);
      if (opened.awaitsTrust && !request.signal.aborted) await reopenToAskTrust();
      for (const text of warnings.splice(0)) client.notice("warning", text);
      return await runForEditor(opened.session, client, request);
    } finally {
      prompting = undefined;
    }
  }

  function cancel(): void {
    canceller.abort();
    canceller = new AbortController();
  }

  return {
    describe: status.describe,
    state: () => opened.session.state(),
    async replay() {
      const { events, isPartial } = await requestData(opened.session, { type: "read_history" }, "history");
      if (isPartial) client.say("The start of this conversation is too long to show.");
      for (const event of events) updates.replay(event);
    },
    startUpdates: () => (program ? undefined : status.start()),
    prompt(input, signal, promptId) {
      const start = Promise.withResolvers<void>();
      const request = { input, promptId, signal: AbortSignal.any([signal, canceller.signal]), onStart: start.resolve };
      const result = Promise.resolve(prompts.at(-1)?.ended)
        .then(() => runPrompt(request))
        .finally(() => {
          prompts.shift();
          start.resolve();
        });
      prompts.push({ started: start.promise, ended: result.catch(() => {}) });
      return result;
    },
    async steer(input) {
      await prompts[0]?.started;
      if (!prompting || !opened.session.state().isBusy) return false;
      resultOf(await opened.session.send(input));
      return true;
    },
    cancel,
    send: async (command) => void resultOf(await opened.session.send(command)),
    setOption: status.setOption,
    close: once(async () => {
      cancel();
      await prompts.at(-1)?.ended;
      status.stop();
      await opened.close();
    }),
  };
}
