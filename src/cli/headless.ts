// One prompt, one turn, nobody to ask.

import { createEngine } from "../agent/engine.ts";
import { reportOn } from "../agent/report.ts";
import type { Ending } from "../agent/turn.ts";
import { UsageError } from "../base/errors.ts";
import { resolveTarget } from "../llm/target.ts";
import type { Entry } from "../sessions/record.ts";
import { warn } from "./console.ts";
import type { Flags } from "./flags.ts";
import { FORMATS } from "./formats.ts";
import { engineOptions, imagesFor, modeFlag, openConfig, openProject, rejectAbsolute } from "./launch.ts";
import { EXIT, outcomeOf } from "./result.ts";
import { hasPipedInput, readStdin } from "./stdin.ts";

const MAX_ROUNDS = 200;

/** The first signal, or the loss of whoever reads the output, winds the turn down. A second signal does not wait. */
function onInterrupt(): AbortSignal {
  const interrupter = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.on(name, () => (interrupter.signal.aborted ? process.exit(EXIT.interrupted) : interrupter.abort()));
  }
  process.stdout.on("error", () => interrupter.abort());
  return interrupter.signal;
}

async function promptFor(flags: Flags, signal: AbortSignal): Promise<string> {
  const given = flags.print || flags.prompt || "";
  const typed = given === "-" ? "" : given;
  const piped = given === "-" || hasPipedInput() ? await readStdin({ required: !typed, signal }) : "";
  return [typed, piped.trimEnd()].filter((part) => part.trim()).join("\n\n");
}

export async function runHeadless(flags: Flags): Promise<number> {
  rejectAbsolute(flags);
  const signal = onInterrupt();
  const config = openConfig();
  for (const warning of config.warnings) warn(warning);
  const usesTools = flags.agent || flags.print === undefined;
  if (!usesTools && modeFlag(flags)) warn("-p alone has no tools, so the mode flag does nothing. Add --agent.");

  const options = engineOptions(flags, config, await openProject(flags));
  // With no mode flag a run is read-only, whatever the rules allow.
  if (!modeFlag(flags)) options.rules = options.rules.filter(({ action }) => action !== "allow");
  const images = await imagesFor(flags);
  const text = await promptFor(flags, signal);
  if (!text && images.length === 0) throw new UsageError('There is no prompt. Give one with -p "…", or pipe it in.');
  const tools = usesTools ? (await import("../tools/index.ts")).builtInTools(options.settings) : [];
  const target = await resolveTarget(options.connection, options.settings.reasoning_effort, signal);

  const format = FORMATS[flags["output-format"] ?? "text"](!usesTools && process.stdout.isTTY);
  const entries: Entry[] = [];
  const ended = Promise.withResolvers<Ending>();
  const run = {
    target,
    tools,
    mode: modeFlag(flags) ?? "ask",
    attended: false,
    maxRounds: options.maxRounds ?? MAX_ROUNDS,
  };
  const engine = createEngine({ ...options, ...run }, (event) => {
    format.event(event);
    if (event.type === "assistant" || event.type === "result") entries.push(event);
    if (event.type === "turn_end") ended.resolve(event);
  });
  format.start?.({ session_id: engine.sessionId, model: target.model.id, cwd: options.workspace.root });
  signal.addEventListener("abort", () => engine.send({ type: "interrupt" }));
  engine.send({ type: "prompt", text, images });

  const ending = await ended.promise;
  await engine.close();
  const report = reportOn(entries);
  const outcome = outcomeOf(ending, report);
  format.finish(outcome, report, engine.sessionId);
  return outcome.code;
}
