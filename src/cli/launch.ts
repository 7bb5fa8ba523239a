// From flags and config to what an engine needs.

import type { Options } from "../agent/session.ts";
import { UsageError } from "../base/errors.ts";
import { createRedactor } from "../base/secrets.ts";
import { chooseEndpoint, type Endpoint, noEndpoint } from "../config/endpoint.ts";
import { type Config, loadConfig } from "../config/load.ts";
import type { Mode } from "../config/schema.ts";
import { type Connection, connect } from "../llm/http.ts";
import type { Image } from "../llm/types.ts";
import { openWorkspace, realFolder } from "../tools/workspace.ts";
import { hideSecrets, tell } from "./console.ts";
import type { Flags } from "./flags.ts";

/** From here on, none of the config's keys can be printed. */
export function openConfig(): Config {
  const config = loadConfig();
  hideSecrets(createRedactor(config.secrets));
  return config;
}

export function endpointFor(flags: Flags, config: Config): Endpoint | undefined {
  const { provider, model, dialect, "base-url": baseUrl } = flags;
  return chooseEndpoint(config, { provider, model, dialect, baseUrl }, process.env);
}

export function connectTo(endpoint: Endpoint, flags: Flags, config: Config): Connection {
  const trace = flags.debug && ((line: string) => tell(`[debug ${Math.round(performance.now())} ms] ${line}`));
  return connect(endpoint, { idleTimeoutMs: config.settings.idle_timeout_ms, trace });
}

export function modeFlag(flags: Flags): Mode | undefined {
  return flags.absolute ? "unguarded" : flags.auto ? "auto" : flags["auto-approve"] && "files";
}

export function rejectAbsolute(flags: Flags): void {
  if (flags.absolute) throw new UsageError("--absolute needs an interactive terminal. Unattended, use --auto.");
}

export async function imagesFor(flags: Flags): Promise<Image[]> {
  if (!flags.image) return [];
  const { checkImages, loadImage } = await import("../llm/images.ts");
  const images = flags.image.map(loadImage);
  checkImages(images);
  return images;
}

export function engineOptions(flags: Flags, config: Config): Omit<Options, "tools" | "mode" | "attended"> {
  const endpoint = endpointFor(flags, config);
  if (!endpoint) throw noEndpoint(config);
  return {
    connection: connectTo(endpoint, flags, config),
    settings: { ...config.settings, reasoning_effort: flags.effort ?? config.settings.reasoning_effort },
    redactor: createRedactor(config.secrets),
    workspace: openWorkspace(realFolder(".", "the current folder"), flags["add-dir"] ?? []),
    maxRounds: Number(flags["max-rounds"]) || undefined,
  };
}
