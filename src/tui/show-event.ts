// Shows a session's events: the conversation goes to chat.ts, and the rest changes the REPL's state here.

import type { Event, HistoryEvent, SessionState, UnsentMessage } from "../host/events.ts";
import { span } from "../render/text.ts";
import { addBlock, applyEvent, emptyChat, replay, showAnswer } from "./chat.ts";
import type { Ui } from "./context.ts";
import { withText } from "./input/editor.ts";
import type { State } from "./state.ts";
import { bodyRows } from "./views/approval.ts";

/** A question that is answered this soon had the user's attention already. */
const ATTENTION_MS = 3000;

// Most sessions never need it.
const loadDesktop = () => import("./terminal/desktop.ts");

/** Adds the line that opens a conversation: flash's name and the project's folder. */
export function showHeading({ chat, session }: State): void {
  const home = `${process.env.HOME}/`;
  const folder = session.cwd.startsWith(home) ? session.cwd.replace(home, "~/") : session.cwd;
  addBlock(chat, [{ spans: [span("flash", "accent", { bold: true }), span(`  ${folder}`, "dim")] }]);
}

function showHistory({ state, surface }: Ui, history: HistoryEvent): void {
  if (history.reason !== "opened") {
    surface.clear?.();
    state.chat = emptyChat();
    showHeading(state);
  }
  if (history.reason === "switched") {
    state.images = [];
    state.pastJobs = [];
  }
  replay(state.chat, history, { width: surface.width(), hasColor: state.hasColor });
}

function notifyUser({ state }: Ui, message: string): void {
  if (!state.session.settings.notifications) return;
  const { question } = state;
  async function notify(): Promise<void> {
    if (!question || state.question === question) (await loadDesktop()).notifyDesktop(message);
  }
  if (question) setTimeout(notify, ATTENTION_MS).unref();
  else void notify();
}

/** The answer of an agent that the user launched is shown when it ends. The model passes on those of its own. */
function takeState({ state, surface }: Ui, next: SessionState): void {
  const wasRunning = (id: string) => state.session.jobs.some((job) => job.id === id && job.state === "running");
  const justEnded = next.jobs.filter((job) => job.isForUser && job.state !== "running" && wasRunning(job.id));
  for (const job of justEnded) showAnswer(state.chat, job, surface.width());
  state.session = next;
}

/** Messages that were never sent go back into the editor, in front of the draft. */
function restoreUnsent({ state, notify }: Ui, messages: UnsentMessage[]): void {
  // A shell command is never joined to other text, which would then run as part of it.
  const isAlone = messages.length === 1 && !state.editor.text;
  const restored = messages.filter(({ isShell }) => !isShell || isAlone);
  if (restored.length < messages.length) notify("A queued command did not run. It is in the history (↑).");
  const texts = [...restored.map(({ text }) => text), state.editor.text];
  state.editor = withText(state.editor, texts.filter(Boolean).join("\n"));
  state.images.unshift(...messages.flatMap(({ images }) => images));
}

function openPage({ state }: Ui, advice: string, url: string): void {
  // Verbatim, so that it copies out in one piece.
  addBlock(state.chat, [{ spans: [span(advice, "dim")] }, { spans: [span(url)], verbatim: true }]);
  void loadDesktop().then(({ openInBrowser }) => openInBrowser(url));
}

/** Updates the REPL's state with one event, and asks for a repaint. */
export function showEvent(ui: Ui, event: Event): void {
  const { state, surface } = ui;
  const showsReasoning = state.session.settings.show_reasoning ?? false;
  applyEvent(state.chat, event, {
    width: surface.width(),
    hasColor: state.hasColor,
    showsReasoning,
    now: performance.now(),
  });
  switch (event.type) {
    case "state":
      takeState(ui, event.state);
      break;
    case "history":
      showHistory(ui, event);
      break;
    case "turn_start":
      state.busySince = performance.now();
      state.isExpanded = event.kind === "shell";
      state.pastJobs = state.session.jobs.filter((job) => job.state !== "running").map(({ id }) => id);
      break;
    case "turn_end":
      state.busySince = undefined;
      state.isExpanded = false;
      break;
    case "unsent":
      restoreUnsent(ui, event.messages);
      break;
    case "question":
      state.question = {
        content: event.question,
        rows: bodyRows(event.question, surface.width(), state.hasColor),
        top: 0,
        isArmed: false,
      };
      surface.onQuestion?.();
      break;
    case "question_closed":
      if (state.question?.content.id === event.id) state.question = undefined;
      break;
    case "command_progress":
      state.commandProgress = event.text;
      break;
    case "attention":
      notifyUser(ui, event.message);
      break;
    case "sign_in":
      openPage(ui, `To sign in to ${event.server}, open this. Ctrl+C gives up.`, event.url);
      break;
    case "open_url":
      openPage(ui, `For ${event.server}, open this if your browser has not.`, event.url);
      break;
  }
  surface.refresh();
}
