// What happens to a line that the user sends: a slash command, a shell command, a prompt, steering, or the queue.

import { resolve } from "node:path";
import type { Prompt } from "../agent/protocol.ts";
import { UsageError } from "../base/errors.ts";
import { statOf } from "../base/files.ts";
import { expandHome, resolvePath } from "../base/paths.ts";
import { didYouMean } from "../base/suggest.ts";
import { historyFile } from "../config/paths.ts";
import { checkImages, loadImage } from "../llm/images.ts";
import type { App } from "./app.ts";
import { COMMANDS } from "./commands.ts";
import { mentionsIn } from "./input/completion.ts";
import { emptyEditor, fullText, withText } from "./input/editor.ts";
import { appendHistory } from "./input/history.ts";

const MAX_MENTIONS = 20;
const IS_IMAGE = /\.(png|jpe?g|webp|gif)$/i;

/** A mention of something that does not exist, such as a decorator or a package, is only text. */
function promptFor({ state, options }: App, text: string): Prompt {
  const found = mentionsIn(text)
    .slice(0, MAX_MENTIONS)
    .flatMap((path) => {
      const stats = path.length < 255 && statOf(resolvePath(options.workspace.root, expandHome(path)).real);
      return stats ? (stats.isDirectory() ? path.replace(/\/?$/, "/") : path) : [];
    });
  const pictures = found
    .filter((path) => IS_IMAGE.test(path))
    .map((path) => loadImage(resolve(options.workspace.root, expandHome(path))));
  const images = [...state.images, ...pictures];
  checkImages(images);
  return { text, images, files: found.filter((path) => !IS_IMAGE.test(path)) };
}

function start(app: App, prompt: Prompt): void {
  Object.assign(app.state, {
    busySince: performance.now(),
    hasPrompted: false,
    isExpanded: prompt.text.startsWith("!"),
  });
  app.send(
    prompt.text.startsWith("!")
      ? { type: "shell", command: prompt.text.slice(1).trim() }
      : { type: "prompt", ...prompt },
  );
}

function remember({ state, options }: App, text: string): void {
  const entry = options.redactor.text(text);
  Object.assign(state, { editor: emptyEditor, recalled: undefined, paletteIndex: 0 });
  if (!entry.trim() || state.history.at(-1) === entry) return;
  state.history.push(entry);
  appendHistory(historyFile(), entry);
}

/** Throws a UsageError, with the draft untouched, if it cannot be sent. */
export function submit(app: App, text: string, { afterTurn = false } = {}): unknown {
  const { state } = app;
  // A path such as /usr/bin/env is the start of a prompt.
  const [, name, argument = ""] = /^\/([\w:-]+)(?:\s+(.*))?$/s.exec(text.trim()) ?? [];
  if (name) {
    const command = COMMANDS.find((known) => known.name === name);
    const names = COMMANDS.map((known) => `/${known.name}`);
    if (!command) throw new UsageError(`There is no /${name}.${didYouMean(name, names)} /help lists the commands.`);
    remember(app, text);
    return command.run(app, argument);
  }
  if (/^!\s*$/.test(text) || (!text.trim() && state.images.length === 0)) return undefined;

  const isShell = text.startsWith("!");
  const prompt = isShell ? { text } : promptFor(app, text);
  remember(app, text);
  if (!isShell) state.images = [];
  if (state.busySince === undefined) start(app, prompt);
  else if (afterTurn || isShell) state.queue.push(prompt);
  else {
    state.steering.push(prompt);
    app.send({ type: "steer", ...prompt });
  }
  return undefined;
}

/** After a turn that went well the next in line starts. Otherwise whatever was unsent returns to the editor. */
export function endTurn(app: App, wentWell: boolean): void {
  const { state } = app;
  const unsent = [...state.steering.splice(0), ...state.queue.splice(0)];
  Object.assign(state, { busySince: undefined, question: undefined, isExpanded: false });
  const [next, ...later] = unsent;
  if (!next) return;
  if (wentWell) {
    state.queue = later;
    start(app, next);
    return;
  }
  const texts = [...unsent.map(({ text }) => text), fullText(state.editor)];
  state.editor = withText(state.editor, texts.filter(Boolean).join("\n"));
  // A mentioned image comes back with its mention.
  state.images.unshift(...unsent.flatMap(({ text, images = [] }) => images.filter(({ name }) => !text.includes(name))));
}
