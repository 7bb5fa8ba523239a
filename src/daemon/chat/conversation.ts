// One conversation: a direct chat, or a user in a group. Prompts take turns, one at a time. Commands are carried out in
// the order sent, and never wait for a turn.

import { join } from "node:path";
import { pause } from "../../base/abort.ts";
import { messageOf, UsageError } from "../../base/errors.ts";
import { realPathOf } from "../../base/paths.ts";
import { createQueue } from "../../base/queue.ts";
import { plural } from "../../base/text.ts";
import type { ChatLink } from "../../host/chat-link.ts";
import type { Command } from "../../host/commands.ts";
import type { Event } from "../../host/events.ts";
import type { Session } from "../../host/project.ts";
import { describeError, isView, type MenuView, requestData } from "../../host/replies.ts";
import { parseSlash } from "../../host/syntax.ts";
import { DAEMON_STOPPED, describeEnding, type Ending, sendAndWatch, superviseTurn } from "../turn.ts";
import { briefingFor, originOf } from "./bot.ts";
import { expandPrompt, helpText, ownActionOf } from "./commands.ts";
import { answer, type ChatContext } from "./context.ts";
import { type Entry, receivedFilesFolder } from "./inbox.ts";
import { gatherExtras } from "./prompt.ts";
import { type ChatQuestions, createChatQuestions } from "./questions.ts";
import { type Batch, batchOf, joinBurst, MAX_QUEUED } from "./queue.ts";
import { createRelay } from "./relay.ts";
import { createChatSession } from "./session.ts";
import { menuQuestionOf, viewAsChatText } from "./views.ts";

/** A conversation in which something is happening. */
export type Conversation = {
  questions: ChatQuestions;
  /** Handles a message that is in the inbox. */
  take(entry: Entry): void;
  /** Starts nothing more, and resolves when the work in progress has ended. */
  finish(): Promise<void>;
  /** Stops that work, because the daemon must stop. */
  interrupt(): void;
};

/** A message that is being handled. A /stop that comes after it aborts `signal`. */
type Task = { entry: Entry; signal: AbortSignal };

/** The rest of some work, which the commands behind it do not wait for. */
type Rest = (() => Promise<void>) | undefined;

/** How long background commands keep an idle session open, and how often they are looked at. */
const BACKGROUND = { limitMs: 3_600_000, checkMs: 2000 };
/** Past this many in the queue, only every tenth message is told its place, since services limit how much a bot sends. */
const MAX_NOTICES = 5;

/** Creates the conversation `key`. `onIdle` is called once it has nothing left to do, and its session is closed. */
export function createConversation(context: ChatContext, key: string, onIdle: () => void): Conversation {
  const { bot, config, project, inbox, outbox, log } = context;
  const questions = createChatQuestions(context);
  const relay = createRelay(context, questions);
  const filesFolder = realPathOf(join(receivedFilesFolder(context.env), key));
  const session = createChatSession(context, key, link, onEvent);
  /** Runs the steps that use the session one at a time. None of them waits for a turn. */
  const inOrder = createQueue();
  const queue: Batch[] = [];
  const underWay = new Set<Promise<unknown>>();
  let stopper = new AbortController();
  let isFinishing = false;
  /** The messages that started the latest turn, and the latest command. */
  const latest: Partial<Record<"model" | "user", Entry>> = {};
  let turn: Promise<unknown> | undefined;
  let worker: "gathering" | "working" | undefined;
  let idleTimer: NodeJS.Timeout | undefined;

  function origin(maker: "model" | "user") {
    const entry = latest[maker] ?? latest.user ?? latest.model;
    if (!entry) throw new Error("No message is being handled.");
    return originOf(bot, entry.message);
  }

  function link(): ChatLink {
    const receiver = outbox.receiverFor(bot, () => origin("model"));
    return { ...receiver, briefing: briefingFor(bot, origin("user")), inbox: filesFolder, originOf: origin };
  }

  function onEvent(event: Event, from: Session): void {
    if (event.type === "notice" && event.level === "warning") log(event.text);
    if (event.type === "question" && isFinishing) conversation.interrupt();
    else {
      const asked = latest.model && relay.take(event, from, latest.model);
      if (asked) track(asked);
    }
  }

  async function closeIfIdle(idleSince: number): Promise<void> {
    if (underWay.size > 0) return;
    clearTimeout(idleTimer);
    const hasJobs = session
      .current()
      ?.state()
      .jobs.some(({ state }) => state === "running");
    if (hasJobs && !isFinishing && Date.now() - idleSince < BACKGROUND.limitMs) {
      idleTimer = setTimeout(() => inOrder(() => closeIfIdle(idleSince)), BACKGROUND.checkMs).unref();
      return;
    }
    await session.close().catch((error) => log(messageOf(error)));
    if (underWay.size === 0) onIdle();
  }

  function track(work: Promise<unknown>): void {
    const tracked = work
      .catch((error) => log(`${bot.title}: ${messageOf(error)}`))
      .then(() => {
        underWay.delete(tracked);
        if (underWay.size === 0) void inOrder(() => closeIfIdle(Date.now()));
      });
    underWay.add(tracked);
  }

  /** Answers a message with what went wrong. One that /stop ended needs no answer of its own. */
  async function fail({ entry, signal }: Task, error: unknown): Promise<void> {
    const { message } = await describeError(error);
    const stopped = signal.reason === DAEMON_STOPPED ? "The daemon stopped, so this was cut off. Send it again." : "";
    answer(context, entry, signal.aborted ? stopped : project.redact(message));
  }

  async function seeThrough(
    { entry, signal }: Task,
    open: Session,
    ending: Promise<Ending>,
    isNew: boolean,
  ): Promise<void> {
    const stopShowing = bot.channel.showWorking(entry.message);
    const ended = await superviseTurn(open, ending, { timeoutMs: config.turn_timeout_ms, signal });
    answer(context, entry, describeEnding({ ...ended, answer: relay.unsent(ended.answer) }), false);
    void stopShowing(ended.stop === "done" ? "done" : "stopped");
    await inOrder(async () => {
      if (session.current() !== open) return;
      if (ended.isHung) return session.close();
      session.remember();
      const { title } = open.state();
      if (isNew && title) await open.send({ type: "slash", name: "title", argument: `${bot.title}: ${title}` });
    });
  }

  async function offer(task: Task, menu: MenuView): Promise<void> {
    const { entry, signal } = task;
    const to = originOf(bot, entry.message);
    const { index = -1 } = await questions.ask({ ...menuQuestionOf(menu), to, replyTo: entry.message.id, signal });
    const command = menu.items[index]?.command;
    if (!command) return answer(context, entry, index < 0 ? "" : "Nothing was done.");
    await (await inOrder(() => perform(task, command)))?.();
  }

  /** Sends a command to the session, as a step in order. What comes of it is the message's answer. */
  async function perform(task: Task, command: Command): Promise<Rest> {
    const { entry, signal } = task;
    latest.user = entry;
    const open = await session.open();
    signal.throwIfAborted();
    const before = open.state();
    if (!before.isBusy) latest.model = entry;
    const { result, ending } = await sendAndWatch(open, command);
    session.remember(ending ? undefined : before);
    if (ending) {
      const seeing = seeThrough(task, open, ending, !before.title).finally(() => {
        if (turn === seeing) turn = undefined;
      });
      turn = seeing;
      return () => seeing;
    }
    if (open.state().queue.length > 0) {
      await open.send({ type: "take_back" });
      throw new UsageError("That has to wait until this turn is over. /stop ends it.");
    }
    if (result?.type === "menu") return () => offer(task, result);
    return void answer(context, entry, (isView(result) && viewAsChatText(result, open.state())) || "Done.");
  }

  async function runBatch({ entries, text, isCommand }: Batch, task: Task): Promise<void> {
    for (const entry of entries) inbox.start(entry);
    const messages = entries.map(({ message }) => message);
    const { notes, images } = await gatherExtras(messages, bot, filesFolder, task.signal);
    const command: Command = isCommand
      ? { type: "input", text, pipedText: notes, images, afterTurn: true }
      : { type: "prompt", text: [text, notes].filter(Boolean).join("\n\n"), images };
    // A command such as /compact may have started a turn meanwhile.
    const start = (): Promise<Rest> => inOrder(async () => (turn ? startLater : perform(task, command)));
    const startLater = () =>
      Promise.allSettled([turn])
        .then(start)
        .then((rest) => rest?.());
    await (await start())?.();
  }

  async function work(): Promise<void> {
    for (let batch = queue[0]; batch && !isFinishing; batch = queue[0]) {
      const { signal } = stopper;
      worker = "gathering";
      if (batch.readyAt > Date.now()) {
        await pause(batch.readyAt - Date.now(), signal);
        continue;
      }
      worker = "working";
      queue.shift();
      const [entry, ...merged] = batch.entries;
      await runBatch(batch, { entry, signal }).catch((error) => fail({ entry, signal }, error));
      for (const each of merged) answer(context, each, "");
    }
    worker = undefined;
  }

  function enqueue(batch: Batch): undefined {
    const [entry] = batch.entries;
    const { message } = entry;
    if (joinBurst(queue.at(-1), batch)) return;
    if (queue.length >= MAX_QUEUED)
      throw new UsageError(`Not run: the queue is full, with ${MAX_QUEUED} messages. Send it later, or /stop.`);
    const ahead = queue.push(batch) - (worker === "working" || turn ? 0 : 1);
    // "Yes please" is no answer, and its sender would wait for a turn that waits for them.
    const advice = questions.reminderFor(message.sender.id) ?? "/stop stops the turn and empties the queue.";
    const notice = `Queued, behind ${plural(ahead, "message")}. ${advice}`;
    if (ahead > 0 && (ahead <= MAX_NOTICES || ahead % 10 === 0))
      outbox.notify(originOf(bot, message), notice, message.id);
    if (!worker) track(work());
  }

  /** Stops all that was sent before, and says what that was. */
  function stop(): string {
    const wasBusy = underWay.size > 0;
    const dropped = queue.splice(0).flatMap(({ entries }) => entries);
    stopper.abort();
    stopper = new AbortController();
    void session.current()?.send({ type: "interrupt" });
    for (const entry of dropped) answer(context, entry, "");
    if (!wasBusy) return "";
    return dropped.length > 0 ? `Stopped, and dropped ${plural(dropped.length, "waiting message")}.` : "Stopped.";
  }

  /** Works out what a message is, as a step in order, and carries it out or queues it. */
  async function route(task: Task): Promise<Rest> {
    const { entry, signal } = task;
    const { text, transcript, attachments, quoted, unsupported } = entry.message;
    if (isFinishing) return undefined;
    signal.throwIfAborted();
    if (!text && !transcript && !quoted && attachments.length === 0)
      throw new UsageError(
        unsupported
          ? `flash cannot read that (${unsupported}). Send text, an image or a file.`
          : "Say what to do. /help lists the commands.",
      );
    const slash = parseSlash(text);
    if (!slash) return enqueue(batchOf(entry, text, false));
    const { argument } = slash;
    const custom = config.commands.find(({ name }) => name === slash.name.toLowerCase());
    if (custom && "prompt" in custom) return enqueue(batchOf(entry, expandPrompt(custom.prompt, argument), false));
    if (custom) {
      inbox.start(entry);
      return async () => answer(context, entry, await project.runChatExec({ ...custom, argument, signal }));
    }

    latest.user = entry;
    const open = await session.open();
    if (ownActionOf(slash.name) === "help") {
      const { commands } = await requestData(open, { type: "list_commands" }, "commands");
      return void answer(context, entry, helpText(config.commands, commands));
    }
    const { kind } = await requestData(open, { type: "classify_input", text }, "input_kind");
    signal.throwIfAborted();
    const isSwitch = slash.name === "plan" && /^(on|off)?$/.test(argument);
    if (kind === "prompt" && !isSwitch) return enqueue(batchOf(entry, text, true));
    inbox.start(entry);
    return perform(task, { type: "input", text, afterTurn: true });
  }

  const conversation: Conversation = {
    questions,
    take(entry) {
      const action = ownActionOf(parseSlash(entry.message.text)?.name ?? "");
      const stopped = action === "stop" || action === "new" ? stop() : "";
      const task = { entry, signal: stopper.signal };
      questions.notePrompt(entry.message);
      async function step(): Promise<Rest> {
        if (action !== "new") return route(task);
        await session.leave();
        return void answer(context, entry, `${stopped} The next message starts a new session.`.trim());
      }
      if (action === "stop") answer(context, entry, stopped || "Nothing is running.");
      const handling = action === "stop" ? Promise.resolve() : inOrder(step).then((rest) => rest?.());
      track(handling.catch((error) => fail(task, error)));
    },
    async finish() {
      isFinishing = true;
      questions.closeMenus();
      // No answer can arrive any more.
      if (session.current()?.state().question) conversation.interrupt();
      while (underWay.size > 0) await Promise.all(underWay);
      await inOrder(session.close);
    },
    interrupt: () => stopper.abort(DAEMON_STOPPED),
  };
  return conversation;
}
