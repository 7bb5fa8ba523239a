// Reads and saves channels.json, the settings of the daemon and its chat services. Unlike in config.json, any mistake
// is an error: to skip a misspelt key could admit people whom it was meant to keep out.

import { statSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import type { Environment } from "../base/environment.ts";
import { ignoreErrors, UsageError } from "../base/errors.ts";
import { isObject, type Json, type JsonObject, objectOf } from "../base/json.ts";
import { type JsonPath, offsetOf } from "../base/jsonc.ts";
import { expandHome, isInside } from "../base/paths.ts";
import { anyObject, type Fields, type Infer, integer, list, oneOf, type Schema } from "../base/schema.ts";
import { putsArgumentInCode } from "./chat-exec.ts";
import { daemonPaths } from "./daemon.ts";
import { boolean, DAY_MS, text, type Values } from "./fields.ts";
import { readSettingsDocument, repeatedKeyWarnings, type SettingsDocument, saveSettings } from "./file.ts";
import { readSettings } from "./load.ts";
import { configFolder } from "./paths.ts";
import { ENDPOINT_FIELDS } from "./schema.ts";

/** Returns the path of channels.json. */
export const channelsFile = (env: Environment): string => daemonPaths(env).settings;

/** Returns the folder of the channels' own state. Like channels.json, it is hidden from the model and its commands. */
export const channelStateFolder = (env: Environment): string => join(configFolder(env), "channels");

function matching(pattern: RegExp, expects: string): Schema<string> {
  return { expects, read: (value) => text.read(value)?.match(pattern)?.[0] };
}

/** Accepts ids as a list or as comma-separated text. There is no id that means everyone. */
function ids(pattern: RegExp, example: string): Schema<string[]> {
  return {
    expects: `ids such as ${example}, in a list or with commas between them. Names and "*" do not work`,
    read(value) {
      const items: unknown[] = Array.isArray(value) ? value : [value];
      if (!items.every((item) => typeof item === "string" || Number.isSafeInteger(item))) return undefined;
      const found = items.join().match(/[^\s,，、]+/g) ?? [];
      return found.every((id) => pattern.test(id)) ? [...new Set(found)] : undefined;
    },
  };
}

const url = ENDPOINT_FIELDS.base_url;
const credential = matching(/^[\x21-\x7e]{8,4096}$/, "the text that the service gave you, with no spaces");
const emojiName = matching(/^\w+$/, 'the name of one of Feishu\'s emoji, such as "THUMBSUP", or "none"');
const emoji: Schema<string> = { ...emojiName, read: (value) => emojiName.read(value === "" ? "none" : value) };
const GROUP_FIELDS = { group_only: boolean, require_mention: boolean, share_session_in_channel: boolean };

/** Who may use a channel, and how. A service with no groups has the defaults for the rest. */
export type Access = {
  /** The users who may write. If it is empty, nobody may. */
  allow_from: string[];
  /** The groups in which they may. If it is empty, any. */
  allow_chat: string[];
  group_only: boolean;
  require_mention: boolean;
  share_session_in_channel: boolean;
};

const DEFAULT_ACCESS: Access = {
  allow_from: [],
  allow_chat: [],
  group_only: false,
  require_mention: true,
  share_session_in_channel: false,
};

/** Each service's keys. Those in `credentials` are required. */
export const CHANNEL_SECTIONS = {
  feishu: {
    credentials: { app_id: matching(/^cli_\w+$/, "the App ID, which begins with cli_"), app_secret: credential },
    fields: {
      allow_from: ids(/^ou_\w+$/, '"ou_7d8a6e6d"'),
      allow_chat: ids(/^oc_\w+$/, '"oc_a0553eda"'),
      ...GROUP_FIELDS,
      reaction_emoji: emoji,
      done_emoji: emoji,
      domain: url,
      accounts_url: url,
    },
    defaults: { reaction_emoji: "OnIt", done_emoji: "none", domain: "https://open.feishu.cn" },
  },
  weixin: {
    credentials: { token: credential },
    fields: {
      allow_from: ids(/^[\w-]+@[\w.]+$/, '"o9cq80@im.wechat"'),
      base_url: url,
      cdn_base_url: url,
      route_tag: matching(/^[\x20-\x7e]*$/, "one line of plain ASCII, in quotes"),
      long_poll_timeout_ms: integer(1000, 300_000),
      send_interval_ms: integer(0, 60_000),
      // Other bridges' files have this. It changes nothing, since the daemon remembers each message for longer.
      dedup_window_seconds: integer(0, 86_400),
    },
    defaults: {
      base_url: "https://ilinkai.weixin.qq.com",
      cdn_base_url: "https://novac2c.cdn.weixin.qq.com/c2c",
      long_poll_timeout_ms: 35_000,
      send_interval_ms: 1000,
    },
  },
  telegram: {
    credentials: { token: matching(/^\d+:[\w-]{8,}$/, "the token from @BotFather: digits, a colon, then letters") },
    fields: {
      allow_from: ids(/^\d+$/, "123456789"),
      allow_chat: ids(/^-?\d+$/, "-1001234567890"),
      ...GROUP_FIELDS,
      base_url: url,
    },
    defaults: { base_url: "https://api.telegram.org" },
  },
};

type Sections = typeof CHANNEL_SECTIONS;

/** The name of a chat service, which is its key in channels.json. */
export type ChannelName = keyof Sections;

/** The names of all the chat services. */
export const CHANNEL_NAMES = Object.keys(CHANNEL_SECTIONS) as ChannelName[];

/** A service's settings apart from its credentials, with the defaults filled in. */
export type ChannelPreferences<Name extends ChannelName> = Access &
  Values<Sections[Name]["fields"]> &
  Sections[Name]["defaults"];

/** What proves to a service that flash is the bot. */
export type Credentials<Name extends ChannelName> = Record<keyof Sections[Name]["credentials"], string>;

/** A service's settings, with the defaults filled in. */
export type ChannelSettings<Name extends ChannelName> = ChannelPreferences<Name> & Credentials<Name>;

const nonEmpty = matching(/^[^\0]+$/, "text that is not empty");

const COMMAND_FIELDS = {
  name: matching(/^\/?[\p{L}\p{N}][\p{L}\p{N}_-]{0,31}$/u, "one word of up to 32 letters, digits, - and _"),
  description: text,
  prompt: nonEmpty,
  exec: matching(/^[^\0]{1,2000}$/, "a command of up to 2,000 characters. Put a longer one in a script"),
  work_dir: nonEmpty,
};

/** A slash command of the user's own for chats. `name` is in lower case, with no slash. */
export type ChatCommand = { name: string; description?: string } & (
  | { prompt: string }
  /** `work_dir` is as written. The caller resolves it, and checks that its real path is in the work folder. */
  | { exec: string; work_dir?: string }
);

const TOP_FIELDS = {
  work_dir: nonEmpty,
  mode: { ...oneOf(["ask", "files", "auto"]), expects: "ask, files or auto. A chat is never unguarded" },
  auto_start: boolean,
  turn_timeout_ms: integer(1, DAY_MS),
  approval_timeout_ms: integer(1, DAY_MS),
  commands: { ...list(anyObject, { maxLength: 200 }), expects: 'a list of up to 200 such as {"name": …, "prompt": …}' },
  feishu: anyObject,
  weixin: anyObject,
  telegram: anyObject,
};

const TOP_DEFAULTS = {
  mode: "auto",
  auto_start: true,
  turn_timeout_ms: 900_000,
  approval_timeout_ms: 300_000,
} as const;

/** The user's channels.json, read and validated. A service that is not set up is absent. */
export type ChannelsConfig = { [Name in ChannelName]?: ChannelSettings<Name> } & {
  file: string;
  exists: boolean;
  /** The absolute path of the folder that chats work in, if the file names one. */
  work_dir?: string;
  mode: Infer<typeof TOP_FIELDS.mode>;
  auto_start: boolean;
  turn_timeout_ms: number;
  approval_timeout_ms: number;
  commands: ChatCommand[];
  /** Every token and secret in the file, for a redactor. */
  secrets: string[];
};

/** The file being read, and the variables for its `{env:NAME}`. */
type Source = { document: SettingsDocument; env: Environment };

// A token that was pasted where a key belongs must not be quoted. No real key has a digit or is this long.
const hideTokens = (key: string): string => (/\d.{7}|.{31}/.test(key) ? "…" : key);

function mistake({ document }: Source, path: JsonPath, problem: string): UsageError {
  return new UsageError(`${document.file}, line ${document.lineAt(offsetOf(document.tree, path))}: ${problem}`);
}

/** Reads the object at `path` by its fields, and throws at its first mistake. */
function readObject<F extends Fields>(source: Source, path: JsonPath, fields: F, given: JsonObject): Values<F> {
  const prefix = path[0] === undefined ? "" : `${path[0]}.`;
  const values = {};
  for (const [key, value] of Object.entries(given)) {
    // A section is read in its turn, so that an unset variable in it is reported on its own line.
    const isSection = path.length === 0 && Object.hasOwn(CHANNEL_SECTIONS, key) && isObject(value);
    if (isSection) continue;
    const read = readSettings(fields, { [key]: value }, { env: source.env, prefix, redact: hideTokens });
    Object.assign(values, read.values);
    const [problem] = read.problems;
    if (!problem) continue;
    const remedy = problem.kind === "unknown key" && (problem.suggestion || ` Use ${Object.keys(fields).join(", ")}.`);
    throw mistake(source, [...path, key], `${problem.text}.${remedy || ""}`);
  }
  return values;
}

function readSection(source: Source, name: ChannelName, given: Json | undefined): JsonObject {
  const { credentials, fields, defaults } = CHANNEL_SECTIONS[name];
  const values = readObject(source, [name], { ...credentials, ...fields }, objectOf(given));
  return { ...DEFAULT_ACCESS, ...defaults, ...values };
}

function readWorkDir(source: Source, written: string): string {
  const folder = expandHome(written, source.env);
  if (!isAbsolute(folder)) throw mistake(source, ["work_dir"], '"work_dir" must begin with / or ~/.');
  if (ignoreErrors(() => statSync(folder).isDirectory())) return resolve(folder);
  throw mistake(source, ["work_dir"], '"work_dir" is not a folder. Create it, or name another.');
}

function readCommands(source: Source, workDir: string | undefined, builtIn: readonly string[]): ChatCommand[] {
  const taken = new Set(builtIn);
  return ((source.document.value.commands ?? []) as JsonObject[]).map((given, index) => {
    const refuse = (problem: string) => mistake(source, ["commands", index], problem);
    const { name: written, ...command } = readObject(source, ["commands", index], COMMAND_FIELDS, given);
    if (!written) throw refuse('This command needs a "name".');
    const name = written.replace("/", "").toLowerCase();
    if (taken.has(name)) throw refuse(`There is already a command /${name}. Give this one another name.`);
    taken.add(name);
    if (!command.prompt === !command.exec) throw refuse(`/${name} needs either "prompt" or "exec", and not both.`);
    if (command.exec && putsArgumentInCode(command.exec))
      throw refuse(
        `/${name} would run a chat's text as code. Pass {args} as an argument, or have the code read LINE_ARGS.`,
      );
    if (command.work_dir && !command.exec) throw refuse(`"work_dir" is only for "exec". Remove it from /${name}.`);
    if (workDir && command.work_dir && !isInside(workDir, resolve(workDir, expandHome(command.work_dir, source.env))))
      throw refuse(`The "work_dir" of /${name} must be inside the work folder.`);
    return { name, ...command } as ChatCommand;
  });
}

function openSource(env: Environment): Source | undefined {
  const document = readSettingsDocument(channelsFile(env));
  const [repeated] = document ? repeatedKeyWarnings(document, hideTokens) : [];
  if (repeated) throw new UsageError(`${repeated} Keep one of the two.`);
  return document && { document, env };
}

/**
 * Reads channels.json. Without the file, everything has its default. A mistake throws a `UsageError` with its line and
 * the remedy, and never a value. A custom command may not take a name in `builtInCommands`.
 */
export function loadChannelsConfig(env: Environment, builtInCommands: readonly string[] = []): ChannelsConfig {
  const source = openSource(env);
  const config: ChannelsConfig = {
    file: channelsFile(env),
    exists: !!source,
    ...TOP_DEFAULTS,
    commands: [],
    secrets: [],
  };
  if (!source) return config;
  const { value } = source.document;
  Object.assign(config, readObject(source, [], TOP_FIELDS, value));
  if (config.work_dir) config.work_dir = readWorkDir(source, config.work_dir);
  config.commands = readCommands(source, config.work_dir, builtInCommands);
  for (const name of CHANNEL_NAMES.filter((name) => value[name])) {
    const section = readSection(source, name, value[name]);
    const missing = Object.keys(CHANNEL_SECTIONS[name].credentials).find((key) => !section[key]);
    if (missing) throw mistake(source, [name], `"${name}" needs "${missing}". Add it, or set it up with /channels.`);
    Object.assign(config, { [name]: section });
    config.secrets.push(String(section.token ?? section.app_secret));
  }
  return config;
}

/** Reads one service's settings for set-up, which may find them without credentials, or absent. */
export function loadChannelDraft<Name extends ChannelName>(
  env: Environment,
  name: Name,
): ChannelPreferences<Name> & Partial<Credentials<Name>> {
  const source = openSource(env);
  const defaults = { ...DEFAULT_ACCESS, ...CHANNEL_SECTIONS[name].defaults };
  const draft = source ? readSection(source, name, source.document.value[name]) : defaults;
  return draft as ChannelPreferences<Name> & Partial<Credentials<Name>>;
}

/**
 * Saves some of a service's keys, and leaves the file readable only by its owner. Its comments and other keys stay.
 * With no `values`, the service is removed.
 */
export function saveChannel(env: Environment, name: ChannelName, values?: JsonObject): Promise<void> {
  const changes = Object.entries(values ?? {}).map(([key, value]) => ({ path: [name, key], value }));
  return saveSettings(channelsFile(env), values ? changes : [{ path: [name], value: undefined }]);
}
