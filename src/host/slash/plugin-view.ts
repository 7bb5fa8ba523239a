// Describes installed plugins for /plugin: what each has, what it would run, and what of it flash does not use.

import { relative } from "node:path";
import { reasonOf } from "../../base/errors.ts";
import { isInside } from "../../base/paths.ts";
import { escapeInvisible, oneLine, plural } from "../../base/text.ts";
import type { Diagnostic } from "../../extensions/diagnostics.ts";
import type { Plugin } from "../../extensions/plugins/installed.ts";
import { loadServers } from "../../mcp/config.ts";
import { loadTrust } from "../../policy/trust.ts";
import { loadPromptExtensions } from "../extensions.ts";
import { type PluginReview, reviewPlugin } from "../plugins.ts";
import type { ProjectResources } from "../resources.ts";

/** One plugin in words: a line for a list, and the whole account. `review` is absent if it is disabled or damaged. */
export type PluginView = { summary: string; details: string; review?: PluginReview };

const MAX_NAMES_CHARS = 400;

const section = (title: string, lines: string[]): string[] =>
  lines.length > 0 ? [title, ...lines.map((line) => `  ${line}`)] : [];

/** Gives one line for each thing that was said of a plugin's files, since many files often share one. */
function remarksOnFiles({ root }: Plugin, diagnostics: Diagnostic[]): string[] {
  const remarks = diagnostics.filter(({ path, reason }) => reason && isInside(root, path));
  return [...Map.groupBy(remarks, ({ reason }) => reason)].map(([reason, [first, ...others]]) => {
    const more = others.length > 0 ? ` and ${others.length} more` : "";
    return `${relative(root, first?.path ?? root)}${more}: ${reason}`;
  });
}

/** Reads the extensions as they are now, and returns a function that describes one plugin. It runs nothing. */
export async function openPluginViews(project: ProjectResources): Promise<(plugin: Plugin) => PluginView> {
  const { location } = project;
  const diagnostics: Diagnostic[] = [];
  const { commands, skills, ...loaded } = await loadPromptExtensions(project, (each) => diagnostics.push(each));
  const profiles = await loaded.profiles();

  function describe(plugin: Plugin, title: string): PluginView {
    const review = reviewPlugin(plugin, { commands, profiles }, location);
    const { hooks, servers, request, notes } = review;
    const namesOf = (all: readonly { name: string; path?: string }[]) =>
      all.filter(({ path = "" }) => isInside(plugin.root, path)).map(({ name }) => name.slice(plugin.name.length + 1));
    const named = Object.entries({ command: namesOf(commands), skill: namesOf(skills), agent: namesOf(profiles) });
    const counts = [
      ...named.map(([noun, names]) => [names.length, noun] as const),
      [hooks.length, "hook"] as const,
      [Object.keys(servers.definitions ?? {}).length, "MCP server"] as const,
    ].flatMap(([count, noun]) => (count > 0 ? plural(count, noun) : []));
    const needsTrust = request && !loadTrust(request, location.env);
    const summary = `${title}: ${counts.join(", ") || "nothing that flash can use"}${needsTrust ? " (not trusted)" : ""}`;
    const problems = loadServers([servers], location.env).problems.map(({ text }) => text);
    const details = [
      summary,
      `From ${plugin.source}, copied to ${plugin.root}`,
      ...named.flatMap(([noun, names]) =>
        names.length > 0 ? `Its ${noun}s, as ${plugin.name}:NAME: ${oneLine(names.join(", "), MAX_NAMES_CHARS)}` : [],
      ),
      ...section("What differs in flash:", [...notes, ...problems, ...remarksOnFiles(plugin, diagnostics)]),
      ...section(
        needsTrust ? "With your trust it would:" : "It is trusted to:",
        request?.grants.map(escapeInvisible) ?? [],
      ),
      ...(needsTrust ? [`To let it, enter /plugin trust ${plugin.name}`] : []),
    ];
    return { summary, details: details.join("\n"), review };
  }

  return (plugin) => {
    const title = [plugin.name, plugin.version].filter(Boolean).join(" ");
    const only = (state: string) => ({ summary: `${title}: ${state}`, details: `${title}: ${state}` });
    try {
      return plugin.enabled ? describe(plugin, title) : only("disabled");
    } catch (error) {
      return only(`damaged (${reasonOf(error).replace(/\.$/, "")}). /plugin update ${plugin.name} mends it`);
    }
  };
}
