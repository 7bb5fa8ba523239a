// Runs hooks and reads their answers. A hook can block a call or make it need approval, but can never approve it. A
// hook that fails therefore gives only a warning.

import type { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { reasonOf } from "../base/errors.ts";
import { isObject, type Json, type JsonObject, objectOf, parseJson, stringOf } from "../base/json.ts";
import type { Redact } from "../base/secrets.ts";
import { type GroupOptions, spawnSupervised } from "../system/process-group.ts";
import { folderFingerprint, type Hook, type HookEvent } from "./hooks.ts";
import { excerpt, KIB } from "./sources.ts";

type HookOptions = GroupOptions & { timeoutMs: number; signal: AbortSignal; redact?: Redact };

/** The combined answer of all the hooks for one event. */
export type HookResult = {
  /** Why the hooks block the action, if any does. It is never empty. */
  block?: string;
  /** Why the user must approve the action, if a hook asks for that and none blocks. It is never empty. */
  ask?: string;
  /** Text that the hooks give to the model. */
  context: string[];
  /** Messages for the user. */
  warnings: string[];
};

type HookOutput = { code: number | null; stdout: string; stderr: string };

/** What one hook asks for. The fields mean the same as in `HookResult`. */
type HookResponse = { block?: string; ask?: string; context?: string; warning?: string };

const MAX_OUTPUT_BYTES = KIB * KIB;
const MAX_TEXT_BYTES = 8 * KIB;
const MAX_WARNING_BYTES = 500;
const MAX_TIMER_MS = 2 ** 31 - 1;
// How long to wait for pipes that something in the background still holds.
const DRAIN_MS = 100;

/** Collects the start of a stream and discards the rest, so that a noisy hook never stalls. Returns a getter for it. */
function collect(stream: Readable): () => string {
  const chunks: Buffer[] = [];
  let size = 0;
  stream.on("data", (chunk: Buffer) => {
    if (size < MAX_OUTPUT_BYTES) chunks.push(chunk);
    size += chunk.length;
  });
  return () => Buffer.concat(chunks).toString();
}

/** Runs a hook's program with `input` on its stdin. Returns `undefined` if it timed out or was interrupted. */
async function execute(argv: string[], input: string, options: HookOptions): Promise<HookOutput | undefined> {
  const { timeoutMs, signal } = options;
  const program = spawnSupervised(argv, options);
  const done = new AbortController();
  const wait = (ms: number): Promise<undefined> =>
    sleep(ms, undefined, { signal: AbortSignal.any([signal, done.signal]) }).catch(() => undefined);
  try {
    const stdout = collect(program.stdout);
    const stderr = collect(program.stderr);
    const drained = Promise.allSettled([finished(program.stdout), finished(program.stderr)]);
    program.stdin.end(input);
    const code = await Promise.race([program.exited, wait(Math.min(timeoutMs, MAX_TIMER_MS))]);
    if (code === undefined) return undefined;
    await Promise.race([drained, wait(DRAIN_MS)]);
    return { code, stdout: stdout(), stderr: stderr() };
  } finally {
    done.abort();
    await program.stop();
  }
}

/** Reads what a hook asks for from its exit code and its output. */
export function parseResponse(
  event: HookEvent,
  { code, stdout, stderr }: HookOutput,
  redact: Redact = String,
): HookResponse {
  function boundedText(value: Json | undefined, maxBytes = MAX_TEXT_BYTES): string {
    const { text, isCut } = excerpt(redact(stringOf(value).trim()), maxBytes);
    return isCut ? `${text} [cut]` : text;
  }
  const printed = stdout.trim();
  // A script may log before it answers.
  const parsed = parseJson(printed) ?? parseJson(printed.slice(printed.lastIndexOf("\n{") + 1));
  const reply = objectOf(parsed);
  const details = { ...reply, ...objectOf(reply.hookSpecificOutput) };
  const reason =
    boundedText(details.permissionDecisionReason) || boundedText(reply.reason) || boundedText(reply.stopReason);
  const decisions = [reply.decision, details.permissionDecision];
  const printsContext = (event === "SessionStart" || event === "UserPromptSubmit") && code === 0 && !isObject(parsed);
  const response = {
    context: boundedText(printsContext ? printed : details.additionalContext),
    warning: boundedText(reply.systemMessage, MAX_WARNING_BYTES),
  };
  // `"continue": false` blocks, except from a Stop hook, when the agent is about to stop anyway.
  const halts = reply.continue === false && event !== "Stop";

  if (code === 2 || halts || decisions.includes("block") || decisions.includes("deny")) {
    const given = reason || boundedText(stderr) || boundedText(reply.systemMessage);
    return { ...response, block: given || `A ${event} hook objected, and gave no reason.` };
  }
  if (decisions.includes("ask")) return { ...response, ask: reason || `A ${event} hook asks for approval.` };
  if (code !== 0) {
    const ending = code === null ? "it was ended by a signal" : `it exited with code ${code}`;
    return { ...response, warning: [ending, boundedText(stderr, MAX_WARNING_BYTES)].filter(Boolean).join(": ") };
  }
  if (printed.startsWith("{") && !isObject(parsed)) return { warning: "its answer is not valid JSON" };
  return details.updatedInput ? { ...response, warning: 'flash does not apply "updatedInput"' } : response;
}

function hasChangedSinceTrusted({ trustedFolder, command }: Hook): boolean {
  try {
    if (command) return command.hasChanged();
    return trustedFolder !== undefined && folderFingerprint(trustedFolder) !== trustedFolder.fingerprint;
  } catch {
    return true;
  }
}

async function runHook(
  hook: Hook,
  input: JsonObject,
  hasChanged: boolean,
  options: HookOptions,
): Promise<HookResponse> {
  if (hasChanged) {
    // What it would have blocked must not now go through.
    const ask = hook.event === "PreToolUse" ? "A hook that guards this call has changed, and was not run." : undefined;
    return { ask, warning: "it was not run, since its folder has changed. Restart flash to review it" };
  }
  // Python would otherwise change the folder itself, with a __pycache__.
  const env = hook.trustedFolder ? { ...options.env, PYTHONDONTWRITEBYTECODE: "1" } : options.env;
  const { argv = [hook.path], timeoutMs = options.timeoutMs, env: own, isAdvisory } = hook.command ?? {};
  try {
    const output = await execute(argv, `${JSON.stringify(input)}\n`, {
      ...options,
      env: { ...env, ...own },
      timeoutMs,
    });
    const limit = hook.command?.timeoutMs ? "its timeout" : "hook_timeout_ms";
    if (!output) return options.signal.aborted ? {} : { warning: `it was stopped after ${timeoutMs} ms (${limit})` };
    const { block, ask, ...remarks } = parseResponse(hook.event, output, options.redact);
    const mayBlock = !isAdvisory && hook.event !== "SessionStart";
    return mayBlock ? { block, ask, ...remarks } : { ...remarks, warning: remarks.warning || block };
  } catch (error) {
    return { warning: `it could not start: ${reasonOf(error)}` };
  }
}

/**
 * Runs all the hooks for `event` at once, each with `input` as JSON on its stdin, and combines their answers. It never
 * rejects, and leaves no process behind.
 */
export async function runHooks(
  hooks: readonly Hook[],
  event: HookEvent,
  input: JsonObject,
  options: HookOptions,
): Promise<HookResult> {
  const matching = options.signal.aborted ? [] : hooks.filter((hook) => hook.event === event);
  const named = { ...input, hook_event_name: event };
  const runs = matching.flatMap((hook) =>
    (hook.command?.inputsFor(named) ?? [named]).map((given) => ({ hook, given })),
  );
  // The hooks that one plugin has for an event share their `path`, and so one look at its files.
  const changed = new Map<string, boolean>();
  const responses = await Promise.all(
    runs.map(async ({ hook, given }) => {
      const hasChanged = changed.get(hook.path) ?? hasChangedSinceTrusted(hook);
      changed.set(hook.path, hasChanged);
      return { hook, ...(await runHook(hook, given, hasChanged, options)) };
    }),
  );
  const gather = (key: keyof HookResponse): string[] => responses.flatMap((response) => response[key] || []);

  const result: HookResult = {
    context: gather("context"),
    warnings: responses.flatMap(({ hook, warning }) => (warning ? `Hook ${hook.path}: ${warning}` : [])),
  };
  const block = gather("block").join("\n");
  const ask = gather("ask").join("\n");
  if (block) result.block = block;
  else if (ask) result.ask = ask;
  return result;
}
