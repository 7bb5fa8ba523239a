// The options with which a front end opens a session.

import { UsageError } from "../base/errors.ts";
import { boolean, type Infer, object, oneOf, optional, type Schema, string, validate } from "../base/schema.ts";
import { MODES } from "../config/schema.ts";
import { isSessionId } from "../sessions/paths.ts";
import { ALL_FRONT_ENDS } from "./limits.ts";

const sessionId: Schema<string> = {
  expects: "a session's id",
  read: (value) => (typeof value === "string" && isSessionId(value) ? value : undefined),
};

const OPTIONS_SCHEMA = object(
  {
    /** Whether someone is there to answer questions. If not, a call that needs approval is denied. */
    attended: boolean,
    /** The highest mode that the session may ever be in. */
    maxMode: oneOf(MODES),
    /** The mode to start in. By default an attended session has the saved mode, and any other is read-only. */
    mode: optional(oneOf(MODES)),
    /** The kind of front end, which decides what its user may do and which commands work. */
    frontEnd: optional(oneOf(ALL_FRONT_ENDS)),
    /** False makes it a plain chat, whose model is offered no tools. */
    tools: optional(boolean),
    /** A saved session to go on with: "latest", an id, or a part of one. No mode or rule comes back with it. */
    resume: optional(string({ maxLength: 1000 })),
    /** The id for a new session, from `newSessionId`, if the front end needs to know it beforehand. */
    newId: optional(sessionId),
    /** Go on in a copy of that session. */
    fork: optional(boolean),
    /** Accept that session even if its folder was not recorded, or is gone. */
    acceptLostFolder: optional(boolean),
    /** False keeps nothing once the session closes. A saved session is then resumed in a temporary copy. */
    save: optional(boolean),
  },
  { rejectUnknownKeys: true },
);

/** How to open a session. */
export type SessionOptions = Infer<typeof OPTIONS_SCHEMA>;

/** Returns the options if they have the right form. Otherwise it throws a `UsageError`. */
export function checkSessionOptions(given: SessionOptions): SessionOptions {
  const checked = validate(OPTIONS_SCHEMA, given);
  if (!checked.ok) throw new UsageError(`Cannot open a session. ${checked.problem}`);
  return checked.value;
}
