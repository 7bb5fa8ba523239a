// A conversation a line at a time, with no cursor movement of its own.

import { createInterface } from "node:readline";
import { createEngine } from "../agent/engine.ts";
import { describeMode } from "../agent/prompt.ts";
import type { Approval, Event } from "../agent/protocol.ts";
import type { Options } from "../agent/session.ts";
import { clip, spelledOut } from "../base/text.ts";
import { MODES } from "../config/schema.ts";
import type { Image } from "../llm/types.ts";
import { print } from "./console.ts";
import { noticeOf, pointAt, resultLine } from "./progress.ts";
import { EXIT } from "./result.ts";

function describe({ name, input, effect, reason, spans }: Approval): string {
  const { command } = effect;
  const marked = (sign: string, text: unknown) =>
    typeof text === "string" ? clip(text, 4000).replace(/\n$/, "").replace(/^/gm, `  ${sign} `) : "";
  const details = command
    ? [
        `  in ${spelledOut(command.cwd.real)}, for up to ${command.timeoutMs / 1000} s`,
        ...spans.slice(0, 3).map((span) => pointAt(command.text, span)),
      ]
    : [marked("-", input.old_string), marked("+", input.new_string ?? input.content)];
  return [`${name} ${spelledOut(effect.subject)}`, ...details, `  ${reason}`].filter(Boolean).join("\n");
}

export async function runPlainRepl(options: Options, first: { text?: string; images: Image[] }): Promise<number> {
  const reader = createInterface({ input: process.stdin, output: process.stdout });
  const closed = new Promise((resolve) => reader.once("close", resolve));
  let { images } = first;
  let { mode } = options;
  let [turns, isOpen, midLine] = [0, true, false];
  let question: Approval | undefined;

  function say(line: string): void {
    print(`${midLine ? "\n" : ""}${line}${line && "\n"}`);
    midLine = false;
  }

  function ask(prompt: string): void {
    reader.setPrompt(prompt);
    if (isOpen) reader.prompt(true);
  }

  function show(event: Event): void {
    const notice = noticeOf(event);
    if (notice) say(notice);
    if (event.type === "delta" && event.delta.type === "text") {
      print(event.delta.text);
      midLine = !event.delta.text.endsWith("\n");
    }
    if (event.type === "result") say(resultLine(event));
    if (event.type === "approval") {
      question = event;
      say(describe(event));
      ask(`Allow? [y]es, [n]o${event.effect.command ? "" : ", [a]ll file changes"}: `);
    }
    if (event.type === "turn_end") {
      question = undefined;
      say(event.stop === "interrupted" ? "*[stopped]*" : (event.error ?? ""));
      if (--turns === 0) ask("❯ ");
    }
  }

  const engine = createEngine(options, show);

  function setMode(name: string): void {
    const wanted = MODES.find((known) => known === name && (known !== "unguarded" || process.stdout.isTTY));
    mode = wanted ?? mode;
    engine.send({ type: "set_mode", mode });
    say(wanted ? `Mode ${mode}. ${describeMode(mode, true)}` : `The mode is ${mode}. Choose from ${MODES.join(", ")}.`);
  }

  function submit(line: string): void {
    const word = line.trim().toLowerCase();
    if (/^\/mode\b/.test(word)) {
      setMode(word.slice("/mode".length).trim());
      if (question || turns === 0) ask(reader.getPrompt());
    } else if (question) {
      const all = !question.effect.command && (word === "a" || word === "all");
      if (all && mode === "ask") setMode("files");
      engine.send({ type: "approve", callId: question.callId, allow: all || word === "y" || word === "yes" });
      question = undefined;
    } else if (word === "/exit") reader.close();
    else if (word || images.length > 0) {
      turns++;
      engine.send({ type: "prompt", text: line, images });
      images = [];
    } else if (turns === 0) ask("❯ ");
  }

  const interrupt = () => (turns > 0 ? engine.send({ type: "interrupt" }) : reader.close());
  reader.on("line", submit).on("SIGINT", interrupt);
  process.on("SIGINT", interrupt);
  for (const name of ["SIGTERM", "SIGHUP"]) process.on(name, () => reader.close());

  say(`flash in ${options.workspace.root}, mode ${options.mode}. Ctrl+C stops a turn, Ctrl+D leaves.`);
  if (first.text) submit(first.text);
  else ask("❯ ");
  await closed;
  isOpen = false;
  await engine.close();
  print("\n");
  return EXIT.done;
}
