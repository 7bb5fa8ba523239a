// What a tool is. It declares its arguments, says what a call would touch, and runs. It decides no permissions.

import type { Json, JsonObject } from "../base/json.ts";
import type { Resolved } from "../base/paths.ts";
import type { Redactor } from "../base/secrets.ts";
import type { Settings } from "../config/schema.ts";
import type { ImageLink, WantedImage } from "../llm/image-generation.ts";
import type { Network } from "../llm/network.ts";
import type { Image, ToolSpec } from "../llm/types.ts";
import type { Confinement } from "../system/sandbox/bubblewrap.ts";
import type { ResolvedPath, Workspace } from "../system/workspace.ts";
import { type ArgumentsOf, jsonSchemaOf, type Parameters, readArguments } from "./parameters.ts";
import type { FileVersion, SeenFiles } from "./seen.ts";
import type { Todo } from "./todos.ts";

/** How a tool uses a path. */
export type Access = "read" | "write";

/** What a call would do: all that the policy judges. `subject` names it for the user. */
export type Effect = {
  subject: string;
  reads?: ResolvedPath[];
  writes?: ResolvedPath[];
  /** The shell command that it runs. One in the background has a timeout only if it asks for one. */
  command?: { text: string; cwd: ResolvedPath; timeoutMs?: number; outsideSandbox?: boolean; inBackground?: boolean };
  url?: string;
  /** It adds or removes a job that runs later, with nobody watching. */
  changesSchedules?: true;
  /** The search services that `subject` may be sent to. */
  searchUrls?: string[];
  /** A call to another program, whose effect flash cannot know. `plainName` is the tool's before it was made safe to send. */
  external?: { input: JsonObject; claimsReadOnly: boolean; plainName: string };
};

/** How many lines of a file were added and removed. */
export type FileChange = { path: string; added: number; removed: number };

/** A part of a command line that failed, or with a null `exitCode` may have failed, though the whole ended with 0. */
export type MaskedExit = { command: string; exitCode: number | null };

/** A command line that also notes how its parts end. `maskedIn` reads those notes, once it has ended with 0. */
export type StatusWatch = { text: string; maskedIn(notes: string): MaskedExit[] };

/** A worker's worktree that a call has left work in, or has brought in. */
export type WorktreeUpdate = { name: string; isMerged: boolean };

type ResultContent = { text: string; images?: Image[]; changes?: FileChange[]; worktree?: WorktreeUpdate };

/** The result of a call that failed. `text` tells the model how to recover. */
export type Failure = ResultContent & {
  ok: false;
  /** The failure came from the policy. */
  denied?: true;
  exitCode?: null;
  howToAllow?: string;
  /** A path that the call misspelt, and the one that it probably meant. */
  misspelt?: { given: string; meant: string };
  /** The paths that a worker failed to change. Only a later change makes up for that. */
  failedPaths?: string[];
  withheld?: string;
};

/** The result of a tool call. `withheld` is the reason that the policy refused a part of an otherwise successful call. */
export type ToolResult =
  | Failure
  | (ResultContent & {
      ok: true;
      exitCode?: number;
      masked?: MaskedExit[];
      inBackground?: true;
      jobId?: string;
      withheld?: string;
      diff?: string;
      todos?: Todo[];
      finalAnswer?: Json;
    });

/** Describes a job that is about to start: a background command or a child agent. */
export type JobSpec = {
  kind: "command" | "agent";
  label: string;
  /** Stops it. */
  signal?: AbortSignal;
  /** The turn does not close until the model has its answer. */
  isAwaited?: boolean;
  /** The user launched it, and wants its answer. */
  isForUser?: boolean;
  /** Its end is not announced to the model. */
  isQuiet?: boolean;
};

/** The work of a job. It stops when `signal` aborts, and reports its output with `write`. */
export type JobWork = (job: { signal: AbortSignal; write(output: string): void }) => Promise<ToolResult>;

/** A job that has been started. */
export type Job = {
  id: string;
  label: string;
  state: "running" | "done" | "failed" | "stopped";
  ended: Promise<void>;
  /** How a command ended, once it has. The code is null if it was stopped. */
  exit?: { exitCode: number | null; masked?: MaskedExit[] };
  stop(): Promise<void>;
  /** Waits for new output or for the end. It also resolves at the end, after `ms`, and on abort. */
  until(what: "output" | "end", ms: number, signal: AbortSignal): Promise<void>;
  /** Returns the output since the last call, and how it ended if it has. */
  collect(maxChars?: number): string;
};

/** What a tool may do with a session's jobs. */
export type Jobs = {
  start(spec: JobSpec, work: JobWork): Job | Failure;
  all(): readonly Job[];
  /** Lets the user move the running command to the background, by `move`, until the returned function is called. */
  offerMove(move: () => Job | Failure): () => void;
};

/** A task for a child agent. `agent` is the name of its profile. With `worktree`, a worker gets a git worktree of its own. */
export type Delegation = { agent: string; prompt: string; background: boolean; worktree?: boolean };

/** A question for the council. Its members' answers share `maxBytes`. */
export type CouncilQuestion = { question: string; preset?: string; maxBytes: number };

/** A call of the memory tool. `scope` is that of a note to save. */
export type MemoryCall = { action: string; text?: string; id?: string; tags?: string[]; scope: string };

/** A search of the knowledge, for `limit` passages that share `maxBytes`. */
export type KnowledgeQuery = { query: string; limit: number; maxBytes: number };

/** What a tool needs in order to work out a call's effect. */
export type ToolEnvironment = { workspace: Workspace; settings: Settings };

/** What the rest of the agent does on a tool's behalf. */
export type Services = {
  /** Returns a skill's instructions with any arguments filled in, and opens its folder for reading. */
  loadSkill(name: string, argument?: string): Promise<ToolResult>;
  /** Asks the user a question, and returns the answer. */
  askUser(question: string, options: string[]): Promise<ToolResult>;
  /** Gives a task to a child agent. */
  delegate(task: Delegation): Promise<ToolResult>;
  /** Puts a question to the council, if this agent is offered it. */
  askCouncil(question: CouncilQuestion): Promise<ToolResult>;
  /** Returns the project's network, for a server that the user has named. */
  network(): Network;
  /** Has the image model make one image, and counts its cost. Throws a `UsageError` if none comes. */
  askImageModel(wanted: WantedImage): Promise<Buffer | ImageLink>;
  /** Saves, searches, updates or forgets notes. */
  callMemory(call: MemoryCall): Promise<ToolResult>;
  /** Searches the files that the user has indexed. */
  searchKnowledge(query: KnowledgeQuery): Promise<ToolResult>;
};

/** New bytes for a file. `before` is the file as it was loaded, unless it is new. */
export type FileWrite = { path: ResolvedPath; before?: Required<FileVersion>; bytes: Buffer };

/** A file's whole text before and after a call, with keys hidden. `path` is real, and `before` is null for a new file. */
export type TextChange = { path: string; before: string | null; after: string };

/** How a call reads and writes text when the user's editor has the files. */
export type EditorAccess = {
  /** Asks the editor for a file that is not in the call's effect. The policy must have allowed reading it. */
  load(real: string): Promise<void>;
  /** Returns the file that holds a path's text: itself, or a copy of its unsaved buffer. */
  sourceOf(real: string): string;
  /** Takes a change that has passed every check. */
  onChange(change: TextChange): void;
  store(write: FileWrite): Promise<Failure | undefined>;
};

/** What a tool is given when a call runs. */
export type ToolContext = ToolEnvironment & {
  signal: AbortSignal;
  /** False when the whole drive is open, where links are followed and searches skip nothing. */
  confined: boolean;
  /** For paths met along the way: why this one may not be touched, if it may not. */
  refusal(access: Access, place: Resolved): string | undefined;
  /** How much of a result the model's window has room for. The gate cuts one that is much longer. */
  maxBytes: number;
  /** Set if the model is known not to take images. */
  isTextOnly?: boolean;
  /** Whether the call is still permitted and not interrupted. A long change asks this between steps. */
  mayContinue(): boolean;
  /** Present if a command is to run in the sandbox. `blockedBy` is the part that keeps the rest from having the network. */
  sandbox?: { confine(): Confinement; hasNetwork: boolean; blockedBy?: string };
  /** Prepares a command line to note in `file` the failures that its exit code would mask. */
  watchStatuses(command: string, file: string): Promise<StatusWatch>;
  /** Only work out the `diff`, and change nothing. Given only to a tool that `previews`. */
  isPreview?: true;
  /** The caller needs the command's exit code, so the user cannot move it to the background. */
  needsExitCode?: true;
  /** Takes a command's output as it comes. */
  onOutput(text: string): void;
  editor?: EditorAccess;
  seen: SeenFiles;
  redactor: Redactor;
  jobs: Jobs;
  services: Services;
};

/** A call of a built-in tool, by flash's own names. */
export type NamedCall = { name: string; input: JsonObject };

/** One of the simpler calls whose work a call does. Without an `effect` of its own, it has that of the whole call. */
export type Step = NamedCall & { effect?: Effect };

/** A call with valid arguments: its effect, and the function that runs it. */
export type Action = {
  effect: Effect;
  /** It can show a diff first. */
  previews?: true;
  /** The simpler calls whose work this one does all at once. Whatever guards them, such as a rule or a hook, guards it. */
  steps?: Step[];
  /** Prepares for a run that is permitted, before undo notes how things stand. */
  setUp?(context: ToolContext): Promise<void>;
  run(context: ToolContext): ToolResult | Promise<ToolResult>;
  /** Tidies up after a run that succeeded, once its changes are recorded for undo. Returns a line for the result. */
  cleanUp?(): Promise<string>;
};

/** Which of a call's arguments a front end shows while the model is still writing them. */
export type ToolDisplay = { subjectArgument?: string; removedArgument?: string; addedArgument?: string };

/** The kind of work that a tool does, as front ends show it. */
export type ToolKind = "read" | "search" | "edit" | "move" | "delete" | "execute" | "fetch" | "think" | "other";

/** All that the rest of flash knows about a tool. No list of tool names exists anywhere else. */
export type ToolTraits = {
  /**
   * What the tool reaches: it reads files, changes files, runs a command, uses the network, or none of these. A call that
   * changes files or runs a command never overlaps another. A rule takes a pattern unless this is "none".
   */
  access: "read" | "write" | "command" | "network" | "none";
  /** It reads or writes the text of files, and so uses an editor's buffers where there are any. */
  usesText?: true;
  /** Its kind, if `access` does not say enough. */
  kind?: ToolKind;
  /** The read-only agents that are offered the tool, besides the main agent. */
  readOnlyRoles?: readonly ("child" | "planner")[];
  /** What other agents call it, so that their profiles can name it. */
  otherNames?: readonly string[];
  /** A profile that bans the tool named here bans this one too. */
  bannedWith?: string;
  /** A deny or ask rule for every use of one of the tools named here holds for this one too. */
  guardedWith?: readonly string[];
  display?: ToolDisplay;
  /** Whether to offer the tool in a session. Without this, it is always offered. */
  isAvailable?(session: {
    settings: Settings;
    hasSkills: boolean;
    hasAgents: boolean;
    hasCouncil: boolean;
    hasWorktrees: boolean;
    hasMemory: boolean;
    hasKnowledge: boolean;
    attended: boolean;
    isChild: boolean;
  }): boolean;
  /** Whether to offer the tool to the model with this id. Any model may call it all the same. */
  suitsModel?(modelId: string): boolean;
  /** The model gives its answer with this tool, so it is offered under every profile, and in a plain chat. */
  endsTurn?: true;
};

/** A tool that the model can call. */
export type Tool = ToolTraits & {
  spec: ToolSpec;
  /** Validates a call's arguments and works out its effect, without running it. */
  prepare(input: JsonObject, environment: ToolEnvironment): Action | Failure | Promise<Action | Failure>;
};

/** Whether a call of this tool may change files, and so must not overlap another call. */
export const mayChange = ({ access }: ToolTraits): boolean => access === "write" || access === "command";

/** Returns the result of a call that failed. */
export const failure = (text: string): Failure => ({ ok: false, text });

/** Returns the result of a call whose arguments are not valid. `problem` is a sentence. */
export const invalidArguments = (tool: string, problem: string): Failure =>
  failure(`Invalid arguments for ${tool}, so it did not run. ${problem}`);

/** Returns the result of a call that was not permitted. */
export const denial = (text: string): Failure => ({ ok: false, text, denied: true });

/** Whether a value is a `Failure`, and not the thing that was asked for. */
export const isFailure = <T extends object>(value: T | Failure): value is Failure =>
  "ok" in value && value.ok === false;

/** Makes a tool from its declaration. `parameters` gives its JSON Schema, its validation and the types of its arguments. */
export function defineTool<const P extends Parameters>(
  definition: ToolTraits & {
    name: string;
    description: string;
    parameters: P;
    previews?: true;
    effect(args: ArgumentsOf<P>, environment: ToolEnvironment): Effect | Failure;
    steps?(args: ArgumentsOf<P>, input: JsonObject): Step[] | undefined;
    run(args: ArgumentsOf<P>, context: ToolContext): ToolResult | Promise<ToolResult>;
  },
): Tool {
  const { name, description, parameters, previews, effect: effectOf, steps, run, ...traits } = definition;
  return {
    ...traits,
    spec: { name, description, parameters: jsonSchemaOf(parameters) },
    prepare(input, environment) {
      const args = readArguments(parameters, input, environment.workspace);
      if (typeof args === "string") return invalidArguments(name, args);
      const effect = effectOf(args, environment);
      if (isFailure(effect)) return effect;
      return { effect, previews, steps: steps?.(args, input), run: (context) => run(args, context) };
    },
  };
}
