// The plain data that passes between an agent and the host: prompts in, events out.

import type { BodyPart } from "../extensions/template.ts";
import type { Retry } from "../llm/client.ts";
import type { Delta, Image, ModelInfo } from "../llm/types.ts";
import type { Rule } from "../policy/rule-syntax.ts";
import type { SourceRange } from "../policy/shell/syntax.ts";
import type { Entry, TurnStop } from "../sessions/record.ts";
import type { Effect, Job, JobSpec, ToolDisplay } from "../tools/tool.ts";

/**
 * Who makes a tool call, which decides the rights that it has (see gate/actors.ts). "user" is the owner of the machine,
 * at the keyboard. "guest" is any other sender of a prompt. "verify" is the user's check of the model's work.
 */
export type Actor = "model" | "user" | "guest" | "verify";

/** A message for the model, with everything that goes with it. */
export type Prompt = {
  text: string;
  /** The slash command that `text` stands for, as it was typed. People are shown this. */
  typed?: string;
  images?: Image[];
  /** Files and folders whose content goes to the model with the text, and whose rights they are read with. */
  attachments?: { paths: string[]; actor: Actor };
  /** Other things that were mentioned and have been fetched, such as the resources of MCP servers. */
  contents?: { name: string; text: string }[];
  /** What the body of a custom command names: files to attach, and its text if that has shell commands in it. */
  body?: { files: { paths: string[]; actor: Actor }; script?: CommandScript };
  /** A skill that the model is asked to follow. */
  skill?: { name: string; argument: string };
  /** The conversation's goal from this prompt on. */
  goal?: string;
  /** An optional feature that is turned on for this prompt alone, such as the council. */
  feature?: { name: string; argument?: string };
};

/** The body of a custom command that has shell commands, and the allow rules that only those get. */
export type CommandScript = { parts: BodyPart[]; allow: Rule[] };

/** How a turn ended. `error` says why, if it ended early or left something undone. */
export type TurnEnd = { stop: TurnStop; error?: string };

/** A yes that lasts: it saves the question's `rules` for the project, or turns on `allow_read_only_commands`. */
type AlwaysAnswer = "rules" | "read_only_commands";

/** A question about one tool call: may it run? */
export type Approval = {
  kind: "approval";
  callId: string;
  /** The profile of the child agent that makes the call, if one does. The parent's listeners see no more of that call. */
  child?: string;
  /** The tool's name. */
  name: string;
  effect: Effect;
  /** Why the call needs approval, in one line. */
  reason: string;
  /** The words of a command that caused the question. */
  spans: SourceRange[];
  /** What a write or an edit would change, as unified hunks. */
  diff?: string;
  /** It is a file change that needs approval only because of the mode. */
  isRoutine: boolean;
  /** Allow rules that would spare this question in future. */
  rules: string[];
  /** The answers on offer that also allow later calls. */
  always?: AlwaysAnswer[];
};

/** A yes-or-no question that is not about a tool call, such as whether to carry out a plan. */
export type Confirmation = {
  kind: "confirmation";
  title: string;
  detail: string;
  /** A second way to say yes. Choosing it answers with `allow`, and with its label as the `message`. */
  alternative?: { key: string; label: string };
};

/**
 * A question from the model, or from the MCP server that `server` names. The answer's `message` is one of `options`, or
 * the user's own words.
 */
export type Choice = { kind: "choice"; title: string; options: string[]; server?: string };

/** Something that needs a person's answer. The answer must name its `id`. */
export type Question = (Approval | Confirmation | Choice) & { id: string };

/** A person's answer to a question. With a no, `message` tells the model what to do instead. */
export type Answer = { allow: boolean; message?: string };

/** A background command or child agent, as a front end shows it. */
export type JobView = Pick<Job, "id" | "label" | "state"> &
  Pick<JobSpec, "kind" | "isForUser"> & {
    /** The end of its output. */
    log: string;
    /** An agent's answer or a command's exit code, once it has ended. */
    ending: string;
  };

/** An event that shows work in progress, and is not saved in the transcript. */
export type ProgressEvent =
  /** What the turn is busy with until its next event, if it is not waiting for a reply. */
  | { type: "activity"; text: string }
  /** A piece of the reply that is streaming. For a call's arguments, `display` says which of them to show. */
  | { type: "delta"; delta: Delta; display?: ToolDisplay }
  /** The request failed and will be sent again. Discard the deltas since the last entry. */
  | ({ type: "retry" } & Retry)
  /** `paths` are the real paths that the call writes or reads. */
  | { type: "call_start"; callId: string; name: string; subject: string; paths: string[] }
  /** More output from a running call. */
  | { type: "output"; callId: string; text: string }
  /** Work waits until this question is answered or the turn is interrupted. */
  | { type: "question"; question: Question }
  /** The question was answered or withdrawn. */
  | { type: "question_closed"; id: string }
  /** The user may have turned away, and should come back. */
  | { type: "attention"; message: string }
  | { type: "notice"; level: "info" | "warning"; text: string };

/** An event that tells the host that part of the session's state has changed. */
export type StateEvent =
  /** What is known of the model that the turn uses. */
  { type: "model"; model: ModelInfo } | { type: "jobs_changed" };

/** Anything that an agent emits. Every recorded entry is an event too, so one view serves live and saved sessions. */
export type AgentEvent = Entry | ProgressEvent | StateEvent;
