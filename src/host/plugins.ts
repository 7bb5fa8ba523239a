// Works out what an installed plugin would run, and the one request for trust that covers all of it.

import { existsSync, mkdirSync } from "node:fs";
import { ignoreErrors, reasonOf } from "../base/errors.ts";
import { isInside } from "../base/paths.ts";
import type { ProjectLocation } from "../config/paths.ts";
import type { CustomCommand } from "../extensions/commands.ts";
import { type Reporter, reporterFor } from "../extensions/diagnostics.ts";
import type { Hook } from "../extensions/hooks.ts";
import { fingerprintOf } from "../extensions/plugins/copy.ts";
import { readPluginHooks } from "../extensions/plugins/hooks.ts";
import { dataFolderOf, type Plugin } from "../extensions/plugins/installed.ts";
import { pluginServers, writtenServers } from "../extensions/plugins/servers.ts";
import { needsOfProfile, type Profile } from "../extensions/profile.ts";
import { loadServers, type ServerFile } from "../mcp/config.ts";
import type { TrustRequest } from "../policy/trust.ts";
import { grantsOfCommand } from "./grants.ts";
import type { TrustCheck } from "./project-config.ts";

/** The parts of a plugin that run only with trust. `request` is absent if there are none, and `notes` say what is unused. */
export type PluginReview = {
  plugin: Plugin;
  hooks: Hook[];
  servers: ServerFile;
  request?: TrustRequest;
  notes: string[];
};

/** The commands and profiles that are loaded, those of plugins among them. */
type Definitions = { commands: readonly CustomCommand[]; profiles: readonly Profile[] };

/** Reads what a plugin would run. Throws if its copy cannot be read. */
export function reviewPlugin(
  plugin: Plugin,
  { commands, profiles }: Definitions,
  location: ProjectLocation,
): PluginReview {
  if (!existsSync(plugin.root)) throw new Error("its folder is gone");
  const isOwn = ({ path = "" }) => isInside(plugin.root, path);
  const hasChanged = () => ignoreErrors(() => fingerprintOf(plugin)) !== request?.content;
  const { hooks, grants: ofHooks, notes } = readPluginHooks(plugin, location, hasChanged);
  const servers = { file: plugin.root, isProject: false, definitions: pluginServers(plugin, location.root) };
  const asWritten = { file: plugin.root, isProject: true, definitions: writtenServers(plugin) };
  const grants = [
    ...ofHooks,
    ...loadServers([asWritten], location.env).requests.flatMap((each) => each.grants),
    ...commands.filter(isOwn).flatMap((command) => grantsOfCommand(command, location)),
    ...profiles.filter(isOwn).flatMap((profile) => needsOfProfile(profile).grants),
  ];
  const request = grants.length > 0 ? { file: plugin.home, content: fingerprintOf(plugin), grants } : undefined;
  return { plugin, hooks, servers, request, notes: [...plugin.notes, ...notes] };
}

/** Asks for the trust that each plugin needs, reports on each, and returns those that have it or need none. */
export async function trustedPlugins(
  plugins: Plugin[],
  definitions: Definitions,
  { location, isTrusted, report }: { location: ProjectLocation; isTrusted: TrustCheck; report: Reporter },
): Promise<PluginReview[]> {
  const reportFile = reporterFor("plugin", report);
  const trusted: PluginReview[] = [];
  for (const plugin of plugins) {
    const { name, home } = plugin;
    try {
      if (!plugin.enabled) {
        reportFile(home, "skipped", "it is disabled");
        continue;
      }
      const review = reviewPlugin(plugin, definitions, location);
      for (const note of review.notes) reportFile(home, "skipped", note);
      if (review.request && !(await isTrusted(review.request))) {
        reportFile(home, "warning", `it is not trusted, so it runs nothing. /plugin list ${name} shows what it would`);
        continue;
      }
      if (review.request) mkdirSync(dataFolderOf(plugin), { recursive: true, mode: 0o700 });
      reportFile(home, "loaded");
      trusted.push(review);
    } catch (error) {
      const reason = reasonOf(error).replace(/\.$/, "");
      reportFile(
        home,
        "warning",
        `its copy is damaged (${reason}), so it runs nothing. /plugin update ${name} mends it`,
      );
    }
  }
  return trusted;
}
