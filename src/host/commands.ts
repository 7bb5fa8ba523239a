// The commands that a session takes. They are plain JSON that carries names, never keys or internal objects.

import {
  anyObject,
  boolean,
  type Infer,
  list,
  object,
  oneOf,
  optional,
  type Schema,
  string,
  tagged,
} from "../base/schema.ts";
import { EFFORTS, MODES } from "../config/schema.ts";
import { MAX_PASTED_PATHS_CHARS } from "./syntax.ts";

const MAX_TEXT_CHARS = 32 * 1024 * 1024;
const STRICT = { rejectUnknownKeys: true };

const text = string({ maxLength: MAX_TEXT_CHARS });
const name = string({ maxLength: 1000 });
/** `data` is base64. The limits on images are checked when they are decoded. */
const images = optional(list(object({ name, mediaType: name, data: text }, STRICT), { maxLength: 100 }));

const settingValue: Schema<string | number | boolean> = {
  expects: "a string, a number, true or false",
  read: (value) =>
    typeof value === "string" || typeof value === "number" || typeof value === "boolean" ? value : undefined,
};

/** The settings that a front end can see and change. None of them can hold a key. */
export const SESSION_SETTINGS = [
  "boost",
  "compact_at_percent",
  "default_mode",
  "governor",
  "keybindings",
  "max_context_tokens",
  "max_output_tokens",
  "notifications",
  "show_reasoning",
  "theme",
  "token_saver",
  "tool_result_budget_bytes",
  "vi_mode",
] as const;

/** The schema that every command is checked against. */
export const COMMAND_SCHEMA = tagged(
  "type",
  {
    /**
     * A line as a person typed it: a slash command, a `!` command, or a prompt with `@` mentions. Only `visibleText`
     * is read for those, if it is given: it is the part that the person has seen. `pipedText` is appended to a prompt
     * and never read. During a turn a prompt steers it, unless `afterTurn` is set. With `goal`, the prompt also sets
     * that goal, and may be empty. With `hasNoMenus`, a slash command acts at once where it would ask with a menu.
     * `outputSchema` is as for `prompt`.
     */
    input: {
      text,
      visibleText: optional(text),
      pipedText: optional(text),
      images,
      afterTurn: optional(boolean),
      goal: optional(text),
      hasNoMenus: optional(boolean),
      outputSchema: optional(anyObject),
    },
    /** Says what kind of input this text would be, and does nothing. */
    classify_input: { text },
    /**
     * Text for the model, exactly as it is. It starts a turn, or waits for the one in progress. With `outputSchema`,
     * a JSON Schema, the model ends that turn with an answer that fits it.
     */
    prompt: { text, images, outputSchema: optional(anyObject) },
    /** Text that joins the turn in progress before its next request. It is refused if no turn is running. */
    steer: { text, images },
    /** Takes the latest of the waiting messages out of the queue, and hands it back in an `unsent` event. */
    take_back: {},
    /** Asks for the latest prompt. To replace it, a front end sends /rewind for its turn, and then the new one. */
    last_prompt: {},
    /** Asks what a mention may name, given what has been typed after its `@`. */
    suggest_mentions: { query: string({ maxLength: 4096 }) },
    /** Asks which files pasted text names, if it is only paths, and loads the images among them. */
    read_pasted_paths: { text: string({ maxLength: MAX_PASTED_PATHS_CHARS }) },
    /** Runs a built-in slash command. `choice` comes from an item of a menu that the command gave earlier. */
    slash: {
      name,
      argument: optional(text),
      choice: optional(object({ action: name, target: optional(text) }, STRICT)),
    },
    /**
     * Answers the open question. With a yes, `rules` are added as allow rules, and `saveRules` also saves them for the
     * project. In their place, `always` may name one of the lasting answers that the question offers.
     */
    answer: {
      id: name,
      allow: boolean,
      message: optional(text),
      rules: optional(list(text, { maxLength: 100 })),
      saveRules: optional(boolean),
      always: optional(oneOf(["rules", "read_only_commands"])),
    },
    /**
     * Stops the turn with the commands that it started, every child agent, and any command that is under way. With
     * `isTimeout`, the turn ends as timed out.
     */
    interrupt: { isTimeout: optional(boolean) },
    /** Stops the slash commands that are waiting for something, such as a sign-in. The turn goes on. */
    cancel_commands: {},
    set_mode: { mode: oneOf(MODES) },
    /** `provider` is a name under "providers", or "" for the config's own endpoint. Without it, the endpoint stays. */
    set_model: { provider: optional(name), model: optional(name), save: optional(boolean) },
    set_effort: { effort: oneOf(EFFORTS), save: optional(boolean) },
    set_profile: { name },
    set_planning: { isOn: boolean },
    set_setting: { key: oneOf(SESSION_SETTINGS), value: settingValue, save: optional(boolean) },
    /**
     * Applies a unified diff whole or not at all, as a turn that can be undone. With a `baselineHash` from
     * `readChanges`, it does so only if the uncommitted work is still the same.
     */
    apply_diff: { unified: text, baselineHash: optional(name) },
    /** Adds a note to the user's memory file. */
    remember: { text },
    start_agent: { profile: name, prompt: text },
    stop_job: { id: name },
    /** Makes a job of the command that the turn is waiting for, so that the turn goes on. */
    move_to_background: {},
    /** Starts to connect to the model's server, ahead of a prompt. Nothing is sent, and a failure is not reported. */
    preconnect: {},
    /** Completes the state's usage for a resumed session: its earlier requests, and the model's window and prices. */
    load_usage: {},
    /** Asks for the whole conversation that has been saved so far, up to its last 32 MiB. */
    read_history: {},
    list_commands: {},
    list_providers: {},
    /** `provider` is as for `set_model`. */
    list_models: { provider: optional(name) },
  },
  STRICT,
);

/** Something that a front end asks a session to do. */
export type Command = Infer<typeof COMMAND_SCHEMA>;

/** The command of one type, such as `CommandOf<"prompt">`. */
export type CommandOf<Type extends Command["type"]> = Extract<Command, { type: Type }>;
