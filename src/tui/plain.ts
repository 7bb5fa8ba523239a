// The plain layout, for pipes, dumb terminals and tiny windows: whole lines in, whole lines out, and no escapes.

import { createInterface } from "node:readline";
import { UsageError } from "../base/errors.ts";
import { lookup } from "../base/json.ts";
import { plainText, type StyledLine } from "../render/text.ts";
import { choose, PAUSE_MS } from "./answer.ts";
import { connect, createApp, type ReplStart, SIGNAL_CODES } from "./app.ts";
import { emptyEditor, fullText } from "./input/editor.ts";
import { gatherLines } from "./input/pasted-lines.ts";
import { cancelPanel } from "./panels.ts";
import { type Form, hasAgents, type OpenQuestion, type Panel, type State } from "./state.ts";
import { submit } from "./submit.ts";
import { write } from "./terminal/terminal.ts";
import { alwaysChoices, choicesFor, questionLines, questionTitle } from "./views/approval.ts";
import { line } from "./views/messages.ts";

/** Each report of a slash command's progress takes a line, so they are few. */
const PROGRESS_EVERY_MS = 3000;

/** The words that may be typed in place of an approval's keys. */
const ANSWER_WORDS = { yes: "y", no: "n", all: "a", always: "p" };

const print = (lines: readonly StyledLine[]): void => write(lines.map(({ spans }) => `${plainText(spans)}\n`).join(""));

function panelLines(panel: Panel): StyledLine[] {
  if (panel.type === "page") return panel.lines;
  if (panel.type === "search") return [line(panel.title)];
  const about = (panel.about ?? []).map((text) => line(text));
  if (panel.type === "form")
    return [...about, line(panel.editor.text ? `${panel.title} (Enter for ${panel.editor.text})` : panel.title)];
  return [
    line(panel.title),
    ...about,
    ...panel.items.map(({ label, detail }, i) => line(`${String(i + 1).padStart(3)}. ${label}  ${detail ?? ""}`)),
  ];
}

/** What the next line would answer. Nothing during a turn, or while a list is loading. */
function awaitedInput({ question, panel, session }: State): OpenQuestion | Panel | "prompt" | undefined {
  if (question) return question.form ?? question;
  if (panel) return panel.type === "picker" && panel.progress ? undefined : panel;
  return session.isBusy ? undefined : "prompt";
}

/** Runs the REPL in the plain layout until the user leaves, closes its session, and returns the exit code. */
export async function runPlain(start: ReplStart): Promise<number> {
  const ended = Promise.withResolvers<number>();
  const app = createApp(start, {
    width: () => Math.max(40, (process.stdout.columns ?? 100) - 1),
    refresh,
    quit: () => ended.resolve(0),
  });
  const { state } = app;
  state.hasColor = false;
  /** What the last prompt was for, so that each is printed once. */
  let prompted: unknown;
  let askedAt = 0;
  let progressDueAt = 0;
  /** How many inputs are still being acted on. Until they all are, it is not known what to prompt for. */
  let inputsInProgress = 0;
  /** What the latest of them answers. A question stays open while its answer is being saved. */
  let answered: unknown;

  function refresh(): void {
    if (state.panel?.type === "form" && state.panel.isMasked) {
      cancelPanel(state);
      app.notify(
        `A key would be visible as you typed it here. Run flash --setup, or set it in ${app.project.configFile}.`,
      );
    }
    print(state.chat.done.splice(0));
    if (state.commandProgress && performance.now() >= progressDueAt) {
      print([line(state.commandProgress)]);
      progressDueAt = performance.now() + PROGRESS_EVERY_MS;
    }
    if (state.notice) print([{ spans: [state.notice] }]);
    if (state.editor.text) {
      const unsent = fullText(state.editor).split("\n");
      print([line("Not sent:"), ...unsent.map((text) => line(`  ${text}`))]);
    }
    state.notice = undefined;
    state.editor = emptyEditor;

    const { question, panel } = state;
    const subject = awaitedInput(state);
    if (subject === prompted || (inputsInProgress > 0 && (!question || subject === answered))) return;
    prompted = subject;
    if (question && !question.form) {
      askedAt = performance.now();
      print([
        line(questionTitle(question.content)),
        ...questionLines(question.content, { width: app.surface.width(), hasColor: false }),
        ...alwaysChoices(question.content).map(({ key, label }) => line(`${key} = ${label}`)),
      ]);
      const choices = choicesFor(question.content).map(({ key, label }) => `${key} = ${label}`);
      write(question.content.kind === "choice" ? "Your answer: " : `Allow? ${choices.join(", ")}: `);
    } else if (subject) {
      const shown = question?.form ?? panel;
      if (shown) print(panelLines(shown));
      write("❯ ");
    }
  }

  const fill = (form: Form, text: string) => form.accept(text || form.editor.text, "enter");

  function take(text: string): unknown {
    const { question, panel } = state;
    const word = text.trim().toLowerCase();
    prompted = undefined;
    if (question?.form) return fill(question.form, text);
    if (question && performance.now() - askedAt < PAUSE_MS) throw new UsageError("That was typed before the question.");
    if (question?.content.kind === "choice") {
      const isChosen = /^\d$/.test(word) && choose(app, question, word);
      return isChosen || app.run({ type: "answer", id: question.content.id, allow: true, message: text });
    }
    if (question) return choose(app, question, lookup(ANSWER_WORDS, word) ?? word) || choose(app, question, "n");
    if (panel?.type === "picker" && panel.cancel && !panel.items[Number(word) - 1]) {
      // Someone waits for this answer, so other text is not a prompt.
      return panel.custom && !/^\d*$/.test(word) ? panel.custom(text) : cancelPanel(state);
    }
    state.panel = undefined;
    if (panel?.type === "form") return fill(panel, text);
    if (panel?.type === "picker" && /^\d*$/.test(word)) return panel.items[Number(word) - 1]?.choose();
    return submit(app, text, { visibleText: text.includes("\n") ? "" : text });
  }

  function actOn(input: () => unknown): Promise<void> {
    inputsInProgress++;
    answered = awaitedInput(state);
    return app.attempt(() => Promise.try(input).finally(() => inputsInProgress--));
  }

  const reader = createInterface({ input: process.stdin, terminal: false });
  const deliver = (text: string) => actOn(() => take(text));
  reader.on("close", () => ended.resolve(0));
  reader.on(
    "line",
    gatherLines(deliver, (text) => write(`${text}\n❯ `)),
  );
  process.on("SIGINT", () =>
    !state.session.isBusy && !hasAgents(state) && !state.commandProgress
      ? ended.resolve(SIGNAL_CODES.SIGINT)
      : start.session.send({ type: "interrupt" }),
  );
  for (const name of ["SIGHUP", "SIGTERM"] as const) process.on(name, () => ended.resolve(SIGNAL_CODES[name]));
  await actOn(async () => {
    await connect(app, start);
    if (start.prompt) await submit(app, start.prompt);
  });

  const code = await ended.promise;
  await start.session.close();
  write("\n");
  return code;
}
