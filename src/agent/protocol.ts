// All that passes between the engine and a front end. Both directions are plain data.

import type { JsonObject } from "../base/json.ts";
import type { Mode } from "../config/schema.ts";
import type { Retry } from "../llm/client.ts";
import type { Delta, Image } from "../llm/types.ts";
import type { Span } from "../policy/shell/syntax.ts";
import type { Entry } from "../sessions/record.ts";
import type { Effect } from "../tools/tool.ts";

/** `message` tells the model why not, or what to do instead. */
export type Answer = { allow: boolean; message?: string };

export type Command =
  /** Starts a turn, or waits for the one in progress. */
  | { type: "prompt"; text: string; images?: Image[] }
  | ({ type: "approve"; callId: string } & Answer)
  | { type: "set_mode"; mode: Mode }
  | { type: "interrupt" };

export type Approval = {
  type: "approval";
  callId: string;
  name: string;
  input: JsonObject;
  effect: Effect;
  /** Why it asks, in one line. */
  reason: string;
  /** The words of a command that caused it. */
  spans: Span[];
};

/** Every recorded entry is an event too, so one view serves a live session and a saved one. The rest are passing. */
export type Event =
  | Entry
  | { type: "delta"; delta: Delta }
  /** The deltas since the last entry are void. */
  | ({ type: "retry" } & Retry)
  | { type: "call_start"; callId: string; name: string; subject: string }
  /** The turn waits for an `approve` or an `interrupt`. */
  | Approval
  | { type: "notice"; text: string };
