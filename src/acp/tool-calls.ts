// Shows tool calls to the client. Each is announced once, before any question about it, and ends with a final status.

import { resolve } from "node:path";
import type { JsonObject } from "../base/json.ts";
import { escapeControls, oneLine } from "../base/text.ts";
import type { TextChange } from "../host/client-services.ts";
import type { Event, ResultEvent } from "../host/events.ts";
import { type Approval, argumentsOf, callsOf } from "../host/shared.ts";
import { toolKind } from "../host/tool-kinds.ts";
import { fenced, type SessionClient, textBlock } from "./client.ts";
import { type DiffContent, diffsOfHunks, firstChangedLine } from "./diffs.ts";

/** A running command's output is sent at intervals, and only its end, so that a flood cannot swamp the client. */
const LIVE_OUTPUT = { everyMs: 100, maxChars: 8000, maxTerminalChars: 64_000 };
const MAX_TITLE_CHARS = 200;

/** A call that has no result yet. */
type OpenCall = {
  input: JsonObject | undefined;
  isAnnounced: boolean;
  /** The real paths that it works on. */
  paths: string[];
  /** Its output goes to a terminal of the client's, and some has gone there. */
  terminal?: { hasOutput: boolean };
  /** The end of its output. For a terminal, only what has not been sent. */
  output: string;
  outputTimer?: NodeJS.Timeout;
};

/** What is known of a call, by its id in flash. */
type CallFacts = { callId: string; name: string; subject?: string };

/** The tool calls of one session. */
export type ToolCalls = {
  /** Only notes the calls' arguments, for a client that is shown no more than their approvals. */
  track(event: Event): void;
  /** Shows what an event says about a call, if anything. */
  show(event: Event): void;
  /** Takes the whole texts of a change that is about to be asked about or made. */
  onChange(change: TextChange): void;
  /** Announces the call that an approval is about, and returns it as the `toolCall` of a request for permission. */
  toApprove(approval: Approval): object;
  /** Notes how an approval was answered. A child agent's call ends here, since its result goes only to the child. */
  onAnswer(approval: Approval, isAllowed: boolean): void;
};

/** Returns a tool call's content that is text. */
export const textContent = (text: string) => ({ type: "content", content: textBlock(text) });

/** Creates the display of a session's calls. `folder` is the project's. */
export function createToolCalls(client: SessionClient, folder: string): ToolCalls {
  const open = new Map<string, OpenCall>();
  /** How often each id has been used. Models number their calls afresh after a compaction, and clients need unique ids. */
  const uses = new Map<string, number>();

  /** The changes of the call that is under way, by path. Calls that change files never overlap. */
  const changesByPath = new Map<string, TextChange>();

  function takeDiffs(hunks: string, paths: string[]): DiffContent[] {
    const changes = paths.flatMap((path) => changesByPath.get(path) ?? []);
    for (const path of paths) changesByPath.delete(path);
    if (changes.length === 0) return diffsOfHunks(hunks, paths.map(client.pathOf));
    return changes.map(({ path, before, after }) => ({
      type: "diff",
      path: client.pathOf(path),
      oldText: before,
      newText: after,
    }));
  }

  function idFor(callId: string): string {
    const count = uses.get(callId) ?? 1;
    return count === 1 ? callId : `${callId}#${count}`;
  }

  function begin(callId: string, input?: JsonObject): OpenCall {
    const call = { input, isAnnounced: false, paths: [], output: "" };
    uses.set(callId, (uses.get(callId) ?? 0) + 1);
    open.set(callId, call);
    return call;
  }

  const callFor = (callId: string): OpenCall => open.get(callId) ?? begin(callId);
  const update = (callId: string, fields: object) =>
    client.update("tool_call_update", { toolCallId: idFor(callId), ...fields });

  /** Sends the call's first message, or an update if that has been sent. Returns the whole call. */
  function send({ callId, name, subject = "" }: CallFacts, fields: object): object {
    const call = callFor(callId);
    const kind = toolKind(name);
    const title = kind === "execute" && subject ? subject : oneLine(`${name} ${subject}`, MAX_TITLE_CHARS);
    // The title is what the user approves, so nothing in it may hide or reorder the rest.
    const whole = {
      toolCallId: idFor(callId),
      title: escapeControls(title),
      name,
      kind,
      rawInput: call.input,
      ...fields,
    };
    if (call.isAnnounced) update(callId, fields);
    else client.update("tool_call", whole);
    call.isAnnounced = true;
    return whole;
  }

  const locationsOf = (paths: string[], line?: number) => paths.map((path) => ({ path: client.pathOf(path), line }));

  function start(event: Extract<Event, { type: "call_start" }>): void {
    const call = callFor(event.callId);
    call.paths = [...new Set(event.paths)];
    changesByPath.clear();
    const fields = { status: "in_progress", locations: locationsOf(call.paths) };
    if (!client.capabilities.terminalOutput || toolKind(event.name) !== "execute") return void send(event, fields);
    call.terminal = { hasOutput: false };
    const terminalId = idFor(event.callId);
    const _meta = { terminal_info: { terminal_id: terminalId, cwd: client.pathOf(folder) } };
    send(event, { ...fields, content: [{ type: "terminal", terminalId }], _meta });
  }

  function sendOutput(callId: string, call: OpenCall): void {
    clearTimeout(call.outputTimer);
    call.outputTimer = undefined;
    if (!call.terminal) {
      update(callId, { content: [textContent(fenced(call.output))] });
      return;
    }
    // A terminal needs the carriage return that a pipe leaves out.
    const data = call.output.replace(/\r?\n/g, "\r\n");
    call.output = "";
    if (data) update(callId, { _meta: { terminal_output: { terminal_id: idFor(callId), data } } });
  }

  function addOutput(callId: string, text: string): void {
    const call = open.get(callId);
    if (!call) return;
    if (call.terminal) call.terminal.hasOutput = true;
    const limit = call.terminal ? LIVE_OUTPUT.maxTerminalChars : LIVE_OUTPUT.maxChars;
    const whole = call.output + text;
    call.output = whole.length > limit ? `\n[Some output is left out.]\n${whole.slice(-limit)}` : whole;
    call.outputTimer ??= setTimeout(() => sendOutput(callId, call), LIVE_OUTPUT.everyMs);
  }

  function resultFields(result: ResultEvent, call: OpenCall): object {
    const { callId, text, diff = "", images = [], changes = [], exitCode = null } = result;
    if (call.terminal) {
      if (!call.terminal.hasOutput || result.outcome !== "ok") addOutput(callId, text);
      sendOutput(callId, call);
      return { _meta: { terminal_exit: { terminal_id: idFor(callId), exit_code: exitCode, signal: null } } };
    }
    const changed = changes.map(({ path }) => resolve(folder, path));
    const diffs = result.outcome === "ok" && diff ? takeDiffs(diff, call.paths.length > 0 ? call.paths : changed) : [];
    const pictures = images.map(({ data, mediaType }) => ({
      type: "content",
      content: { type: "image", data, mimeType: mediaType },
    }));
    return {
      content: diffs.length > 0 ? diffs : [textContent(fenced(text)), ...pictures],
      locations:
        changed.length > 0
          ? locationsOf(changed, changed.length === 1 ? firstChangedLine(diff) : undefined)
          : undefined,
    };
  }

  function end(callId: string): void {
    clearTimeout(open.get(callId)?.outputTimer);
    open.delete(callId);
  }

  function finish(result: ResultEvent): void {
    const status = result.outcome === "ok" && !result.exitCode ? "completed" : "failed";
    send(result, { status, rawOutput: result.text, ...resultFields(result, callFor(result.callId)) });
  }

  function track(event: Event): void {
    if (event.type === "assistant") for (const call of callsOf(event.parts)) begin(call.id, argumentsOf(call));
    else if (event.type === "result") end(event.callId);
  }

  return {
    track,
    show(event) {
      if (event.type === "call_start") start(event);
      else if (event.type === "output") addOutput(event.callId, event.text);
      else if (event.type === "result") finish(event);
      track(event);
    },
    onChange: (change) => void changesByPath.set(change.path, change),
    toApprove(approval) {
      const { effect, reason, diff = "" } = approval;
      const written = (effect.writes ?? []).map(({ real }) => real);
      const read = (effect.reads ?? []).map(({ real }) => real);
      const call = callFor(approval.callId);
      call.input ??= effect.external?.input ?? (effect.command && { command: effect.command.text });
      return send(
        { ...approval, subject: effect.subject },
        {
          status: "pending",
          locations: locationsOf([...new Set([...written, ...read])]),
          content: [...(diff ? takeDiffs(diff, written) : []), textContent(reason)],
        },
      );
    },
    onAnswer({ callId, child }, isAllowed) {
      if (!child) return;
      update(callId, { status: isAllowed ? "completed" : "failed" });
      end(callId);
    },
  };
}
