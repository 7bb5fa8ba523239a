// Reads how the bridge is to run, from the flags and the LOCAL_AGENT_* variables. A flag wins over its variable.

import type { Environment } from "../base/environment.ts";
import { UsageError } from "../base/errors.ts";
import { randomHex } from "../base/ids.ts";
import type { Flags } from "../cli/flags.ts";
import { modeFlag } from "../cli/launch.ts";
import { checkServingFlags } from "../cli/serving.ts";
import { loadConfig } from "../config/load.ts";
import { type Mode, savedMode } from "../config/schema.ts";

const DEFAULT_PORT = "4099";
const DEFAULT_ORIGIN = "http://localhost:5000";

const ENDPOINT_FLAGS: (keyof Flags)[] = ["provider", "base-url", "dialect"];

/** Who answers the model calls: the configured endpoint, a page, or nobody, in a canned turn. */
export type Adapter = "flash" | "broker" | "mock";

/** How the bridge runs. */
export type BridgeOptions = {
  port: number;
  /** The one origin, besides its own, whose pages may use it. */
  origin: string;
  token: string;
  adapter: Adapter;
  /** Sessions start in this mode, and cannot go above it. */
  mode: Mode;
};

function readPort(text: string, name: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) < 65_536) return Number(text);
  throw new UsageError(`${name} must be a number from 0 to 65535. 0 picks a free port.`);
}

function readOrigin(text: string, name: string): string {
  const url = URL.parse(text);
  if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/` && !/[*,]/.test(text)) return url.origin;
  throw new UsageError(`${name} must be one origin with no path, such as https://app.example.com.`);
}

function readToken(text: string | undefined): string {
  if (!text) return randomHex(64);
  if (/^[!-~]{1,512}$/.test(text)) return text;
  throw new UsageError(
    "LOCAL_AGENT_TOKEN must be 1 to 512 ASCII characters with no spaces. Unset it for a random one.",
  );
}

function readAdapter({ broker }: Flags, name: string | undefined): Adapter {
  if (name === "mock" && broker) throw new UsageError("--broker does not go with LOCAL_AGENT_ADAPTER=mock. Drop one.");
  if (name === "mock") return name;
  // "opencode" is what this variable's other users call the real agent.
  if (!name || name === "flash" || name === "opencode") return broker ? "broker" : "flash";
  throw new UsageError("LOCAL_AGENT_ADAPTER must be mock, or not set.");
}

/** Returns the config's mode. Only the REPL can be unguarded, so in its place the bridge asks, as an editor does. */
function configuredMode(env: Environment): Mode {
  const mode = savedMode(loadConfig(env).settings);
  return mode === "unguarded" ? "ask" : mode;
}

/** Returns the options of a launch with --serve. Throws a `UsageError` if one is wrong. */
export function readOptions(flags: Flags, env: Environment): BridgeOptions {
  checkServingFlags(flags, "serve", ["acp", "no-save"]);
  const unused = flags.broker && ENDPOINT_FLAGS.find((name) => flags[name]);
  if (unused) throw new UsageError(`With --broker the page answers the model calls, so drop --${unused}.`);
  const port = flags.port ?? (env.LOCAL_AGENT_PORT?.trim() || DEFAULT_PORT);
  const origin = flags.origin ?? (env.LOCAL_AGENT_ALLOWED_ORIGIN?.trim() || DEFAULT_ORIGIN);
  return {
    port: readPort(port, flags.port ? "--port" : "LOCAL_AGENT_PORT"),
    origin: readOrigin(origin, flags.origin ? "--origin" : "LOCAL_AGENT_ALLOWED_ORIGIN"),
    token: readToken(env.LOCAL_AGENT_TOKEN?.trim()),
    adapter: readAdapter(flags, env.LOCAL_AGENT_ADAPTER?.trim()),
    mode: modeFlag(flags) ?? configuredMode(env),
  };
}
