// The shapes of what a client sends. Fields that flash does not know are ignored, as the protocol asks.

import { isAbsolute } from "node:path";
import { type Json, type JsonObject, objectOf } from "../base/json.ts";
import {
  anyObject,
  boolean,
  type Infer,
  integer,
  list,
  nullable,
  object,
  oneOf,
  optional,
  type Schema,
  string,
  tagged,
  validate,
} from "../base/schema.ts";
import { MODES } from "../config/schema.ts";
import { ERROR_CODES, RpcError } from "./rpc.ts";

const STRICT = { rejectUnknownKeys: true };

/** Marks a field that may be left out or be null. Clients do both. */
const maybe = <T>(schema: Schema<T>) => optional(nullable(schema));

/** An id, a name or some other short text. */
const shortText = string({ maxLength: 4096 });

const absolutePath: Schema<string> = {
  expects: "an absolute path",
  read(value) {
    const path = shortText.read(value);
    return path !== undefined && isAbsolute(path) && !path.includes("\0") ? path : undefined;
  },
};

const contentBlocks = list(
  tagged("type", {
    text: { text: string() },
    image: { data: string(), mimeType: shortText, uri: maybe(string()) },
    resource_link: { uri: string(), name: string() },
    resource: {
      resource: object({ uri: string(), text: maybe(string()), blob: maybe(string()), mimeType: maybe(shortText) }),
    },
  }),
  { maxLength: 1000 },
);

/** One piece of a prompt. */
export type ContentBlock = Infer<typeof contentBlocks>[number];

const namedValues = maybe(list(object({ name: shortText, value: string() }), { maxLength: 1000 }));

const mcpServer = object({
  name: shortText,
  type: maybe(oneOf(["stdio", "http", "sse"])),
  command: maybe(shortText),
  args: maybe(list(string())),
  env: namedValues,
  url: maybe(string()),
  headers: namedValues,
});

const programTool = object(
  { name: shortText, description: string(), inputSchema: anyObject, needsApproval: optional(boolean) },
  STRICT,
);

/** What a program adds under `_meta.flash`. A session that has this gets events and results, and no updates. */
const programSetup = object(
  {
    /** Whether the program answers requests for permission. */
    attended: optional(boolean),
    mode: optional(oneOf(MODES)),
    save: optional(boolean),
    tools: optional(list(programTool)),
    /** What flags would set, by the host's names. The host checks them. */
    overrides: optional(anyObject),
  },
  STRICT,
);

/** A program's choices for a session. */
export type ProgramSetup = Infer<typeof programSetup>;

/** What a program adds to a prompt. With `isLiteral`, its text is read for no command and no mention. */
const promptExtras = object(
  { promptId: optional(integer(0)), isLiteral: optional(boolean), outputSchema: optional(anyObject) },
  STRICT,
);

const setupFields = {
  cwd: absolutePath,
  mcpServers: maybe(list(mcpServer, { maxLength: 100 })),
  additionalDirectories: maybe(list(absolutePath, { maxLength: 100 })),
  systemPrompt: maybe(object({ mode: oneOf(["append"]), content: contentBlocks })),
  _meta: maybe(object({ flash: optional(programSetup) })),
};

/** The parameters of each method. */
export const PARAMS = {
  initialize: object({ protocolVersion: integer(0), clientCapabilities: maybe(anyObject) }),
  authenticate: object({ methodId: shortText }),
  newSession: object(setupFields),
  savedSession: object({ ...setupFields, sessionId: shortText }),
  listSessions: object({ cwd: maybe(absolutePath), cursor: maybe(shortText) }),
  session: object({ sessionId: shortText }),
  prompt: object({
    sessionId: shortText,
    prompt: contentBlocks,
    _meta: maybe(object({ flash: optional(promptExtras) })),
  }),
  setMode: object({ sessionId: shortText, modeId: shortText }),
  setConfigOption: object({ sessionId: shortText, configId: shortText, value: shortText }),
  setTitle: object({ sessionId: shortText, title: shortText }),
};

/** The parameters of a prompt. */
export type PromptParams = Infer<typeof PARAMS.prompt>;

/** Where a session works, and what the client adds to it. */
export type SessionSetup = Infer<typeof PARAMS.newSession>;

/** Checks a request's parameters. Throws an `RpcError` that names the field which is wrong. */
export function readParams<T>(schema: Schema<T>, params: Json | undefined): T {
  const checked = validate(schema, params ?? {});
  if (!checked.ok) throw new RpcError(ERROR_CODES.badParams, checked.problem);
  return checked.value;
}

/** What the client can do, of the things that flash uses. */
export type Capabilities = {
  /** It can run a command in a terminal to sign the user in. */
  terminalAuth: boolean;
  /** The same, announced in the way that came before the protocol had one. */
  legacyTerminalAuth: boolean;
  /** It shows a command's output in a terminal of its own. This is a convention among clients, outside the protocol. */
  terminalOutput: boolean;
  /** It can ask the user to fill in a form. */
  forms: boolean;
  notices: boolean;
  readsFiles: boolean;
  writesFiles: boolean;
};

/** Reads the `clientCapabilities` of `initialize`. Whatever is missing or malformed counts as no. */
export function readCapabilities({ auth, elicitation, session, fs, _meta }: JsonObject): Capabilities {
  return {
    terminalAuth: objectOf(auth).terminal === true,
    legacyTerminalAuth: objectOf(_meta)["terminal-auth"] === true,
    terminalOutput: objectOf(_meta).terminal_output === true,
    forms: Boolean(objectOf(elicitation).form),
    notices: Boolean(objectOf(session).notices),
    readsFiles: objectOf(fs).readTextFile === true,
    writesFiles: objectOf(fs).writeTextFile === true,
  };
}
