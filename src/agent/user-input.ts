// Records what the user brings to a turn: words, images, the files and skill that they name, and their own commands.

import { UsageError } from "../base/errors.ts";
import { randomHex } from "../base/ids.ts";
import type { JsonObject } from "../base/json.ts";
import { noteEntry } from "../sessions/conversation.ts";
import type { ResultEntry } from "../sessions/record.ts";
import { fitText } from "../tools/fit.ts";
import type { Agent } from "./agent.ts";
import { bytesPerResult } from "./context/budget.ts";
import type { Prompt } from "./events.ts";
import type { CallContext } from "./gate/call-context.ts";
import type { Turn } from "./turn-state.ts";

/** A longer resource is cut, and the whole of it is saved in a scratch file. */
const MAX_CONTENT_BYTES = 64 * 1024;

/** Runs and records a tool call that the model did not make. Its result does not reach the model by itself. */
export async function callTool(name: string, input: JsonObject, context: CallContext): Promise<ResultEntry> {
  const call = { type: "call", id: `user-${randomHex(8)}`, name, arguments: JSON.stringify(input) } as const;
  const { executeCall } = await import("./gate/gate.ts");
  const result = await executeCall(call, context);
  context.agent.log.record({ ...result, by: context.actor === "verify" ? "verify" : "user" });
  return result;
}

/** Records a prompt's text and images. A prompt that starts a turn has that turn's id, and steering has none. */
export function recordPrompt({ log }: Agent, { text, typed, images, goal }: Prompt, turnId?: string): void {
  log.record({ type: "user", text, typed, images: images?.length ? images : undefined, turn: turnId, goal });
}

/** Records the files and the skill that go with a prompt, and returns the notes that hold the files. */
export async function recordAttachments(
  turn: Turn,
  { attachments, body, contents = [], skill }: Prompt,
): Promise<string[]> {
  const { agent, signal } = turn;
  const notes: string[] = [];
  const files = [body?.files, attachments].filter((each) => each !== undefined);
  const commands = body?.script?.parts.filter((part) => typeof part !== "string") ?? [];
  const count = [...contents, ...commands, ...files.flatMap(({ paths }) => paths)].length;
  const maxResultBytes = bytesPerResult(turn, Math.max(1, count));
  function attach(preface: string, text: string): void {
    const note = noteEntry(preface, text);
    agent.log.record(note);
    notes.push(note.text);
  }
  if (body?.script) {
    const { runScript } = await import("./command-body.ts");
    const context = { actor: "guest", signal, capture: turn.capture, maxResultBytes } as const;
    const run = async (command: string, caller: Agent) =>
      (await callTool("run_command", { command }, { ...context, agent: caller })).text;
    attach("The user's command says:", await runScript(agent, body.script, run));
  }
  for (const { paths, actor } of files) {
    const context = { agent, actor, signal, maxResultBytes };
    for (const path of paths) {
      const result = await callTool(path.endsWith("/") ? "list_dir" : "read_file", { path }, context);
      attach(`The user attached ${path}.`, result.text);
    }
  }
  const maxContentBytes = Math.min(maxResultBytes, MAX_CONTENT_BYTES);
  for (const { name, text } of contents)
    attach(`The user attached ${name}.`, fitText(agent.redactor.text(text), maxContentBytes, agent.workspace.scratch));
  if (skill) {
    const loaded = await agent.guidance.loadSkill(skill.name, { by: "user", argument: skill.argument });
    if (!loaded.ok) throw new UsageError(loaded.text);
    agent.log.record(noteEntry(`The user asks you to follow the skill ${skill.name}.`, loaded.text));
  }
  return notes;
}

/** Runs the user's own shell command, and records its output for the model. */
export async function runUserCommand(agent: Agent, command: string, signal: AbortSignal): Promise<void> {
  const input = { command, timeout_ms: agent.controls.get().settings.max_command_timeout_ms };
  const { text } = await callTool("run_command", input, { agent, actor: "user", signal });
  agent.log.record(noteEntry("The user ran this command.", `$ ${command}\n${text}`));
}
