// A one-shot run (`-p`, a piped prompt, or `--undo`): one input, at most one turn, and nobody to ask.

import { UsageError } from "../base/errors.ts";
import type { CommandOf } from "../host/commands.ts";
import type { Project, Session } from "../host/project.ts";
import { HostError, resultOf } from "../host/replies.ts";
import { printStatus, warn } from "./console.ts";
import type { Flags } from "./flags.ts";
import { type Format, formatFor } from "./formats.ts";
import { imageFlags, type Launch, modeFlag, storageOptions, withProject } from "./launch.ts";
import { EXIT, savedIdOf } from "./result.ts";
import { outputSchemaFlag, timeoutFlag } from "./run-flags.ts";
import { runInput } from "./run-input.ts";
import { hasPipedInput, readStdin } from "./stdin.ts";

/** The reason of a run's abort signal when its time is up. */
const TIMED_OUT = "timeout";
/** Each report of a slash command's progress takes a line, so they are few. */
const PROGRESS_EVERY_MS = 2000;

/**
 * Returns the signal that winds the run down: at the first SIGINT or the like, at the loss of whoever reads the output, or
 * after `timeoutMs` since the launch. A second signal does not wait.
 */
function listenForInterrupt(timeoutMs: number | undefined): AbortSignal {
  const interrupter = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.on(name, () => (interrupter.signal.aborted ? process.exit(EXIT.interrupted) : interrupter.abort()));
  }
  process.stdout.on("error", () => interrupter.abort());
  if (timeoutMs) setTimeout(() => interrupter.abort(TIMED_OUT), timeoutMs - performance.now()).unref();
  return interrupter.signal;
}

const usesTools = (flags: Flags): boolean => !flags.undo && (Boolean(flags.agent) || flags.print === undefined);

function checkToolFlags(flags: Flags): void {
  if (usesTools(flags)) return;
  if (flags.verify || flags.profile) throw new UsageError("--verify and --profile need tools. Add --agent.");
  if (flags.allow || flags.tools) throw new UsageError("--allow and --tools need tools. Add --agent.");
  if (modeFlag(flags)) warn("-p alone has no tools, so the mode flag does nothing. Add --agent.");
}

/** Builds the run's one input. Stdin and images are read only for a prompt, and not for a command such as /diff. */
async function readInput(
  launch: Launch,
  session: Session,
  signal: AbortSignal,
): Promise<{ input: CommandOf<"input">; isPrompt: boolean }> {
  const { flags } = launch;
  const typed = flags.undo ? "/undo" : flags.print || flags.prompt || "";
  const text = typed === "-" ? "" : typed;
  const { goal } = flags;
  const classified = resultOf(await session.send({ type: "classify_input", text }));
  if (classified?.type !== "input_kind" || classified.kind !== "prompt")
    return { input: { type: "input", text, goal }, isPrompt: false };

  checkToolFlags(flags);
  const images = await imageFlags(launch);
  const required = typed === "-" || (classified.isEmpty && !goal);
  const pipedText = typed === "-" || hasPipedInput() ? await readStdin({ required, signal }) : "";
  return { input: { type: "input", text, pipedText, images, goal }, isPrompt: true };
}

/** Shows what happens in a session from now on. */
function showEvents(session: Session, format: Format): void {
  let hasAgent = false;
  let progressDueAt = performance.now() + PROGRESS_EVERY_MS;
  session.subscribe((event) => {
    if (event.type === "agent_start") {
      hasAgent = true;
      const { id, model, cwd } = session.state();
      format.start?.({ session_id: id, model: model.id ?? "", cwd });
    } else if (event.type === "command_progress" && event.text && performance.now() >= progressDueAt) {
      printStatus(event.text);
      progressDueAt = performance.now() + PROGRESS_EVERY_MS;
    }
    // A command that needs no agent prints only its answer, and its warnings.
    if (hasAgent) format.event(event);
    else if (event.type === "notice") warn(event.text);
  });
}

async function runOnce(project: Project, launch: Launch, signal: AbortSignal): Promise<number> {
  const { flags } = launch;
  const mode = (!flags.undo && modeFlag(flags)) || "ask";
  const tools = usesTools(flags);
  const outputSchema = outputSchemaFlag(flags, launch.cwd);
  const session = await project.openSession({
    ...storageOptions(flags),
    frontEnd: "print",
    attended: false,
    mode,
    maxMode: mode,
    tools,
  });
  signal.addEventListener("abort", () => session.send({ type: "interrupt", isTimeout: signal.reason === TIMED_OUT }));
  const { input, isPrompt } = await readInput(launch, session, signal);
  const answerStyle = tools ? "markdown" : "streamed";
  const format = await formatFor(
    flags,
    isPrompt && !outputSchema ? answerStyle : "plain",
    session.state().settings.theme,
  );
  signal.throwIfAborted();
  showEvents(session, format);
  const outcome = await runInput(session, { ...input, outputSchema });
  const state = session.state();
  await session.close();
  // An answer must fit the schema, and a remark of flash's own, such as "Nothing to review", does not.
  const isRemark = outputSchema && isPrompt && !outcome.report && outcome.answer;
  if (isRemark) warn(outcome.answer);
  const answer = isRemark ? "" : outcome.answer;
  format.finish({ ...outcome, answer, sessionId: savedIdOf(state), costUsd: state.usage.costUsd });
  return outcome.code;
}

/** Runs one input with nobody attending, prints the outcome in the chosen format, and returns the exit code. */
export async function runHeadless(launch: Launch): Promise<number> {
  const signal = listenForInterrupt(timeoutFlag(launch.flags));
  try {
    return await withProject(launch, (project) => runOnce(project, launch, signal), { warn, isUnattended: true });
  } catch (error) {
    if (signal.reason === TIMED_OUT)
      throw new HostError("timeout", "The time ran out before the work began. Raise --timeout.");
    const isInUse = error instanceof HostError && error.code === "in_use";
    throw isInUse ? new UsageError(`${error.message} Add --fork to go on in a copy of it.`) : error;
  }
}
