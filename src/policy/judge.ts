// Judges what a tool call would do. It changes nothing; the gate acts on its verdict.

import { oneLine } from "../base/text.ts";
import type { Effect } from "../tools/tool.ts";
import { judgePath } from "./paths.ts";
import { isForTool, matchesUrl } from "./rules.ts";
import { type Objection, type Policy, ruleObjection, type Verdict, verdictOf } from "./verdict.ts";

/** Lists the objections to any use of a tool, from the deny and ask rules that name it with no pattern. */
export const wholeToolObjections = (tool: string, { rules }: Policy): Objection[] =>
  rules
    .filter((rule) => rule.action !== "allow" && !rule.pattern && isForTool(rule, tool))
    .map((rule) => ruleObjection(rule, tool));

/** Refuses what goes beyond the policy's `restriction`, if it has one. */
async function limitObjections({ writes, command, external }: Effect, policy: Policy): Promise<Objection[]> {
  if (!policy.restriction || !(writes || command || external)) return [];
  if (policy.restriction === "reading") return [{ verdict: "refuse", reason: "A child agent can only read." }];
  const refusal = "This agent may change nothing";
  if (!command) return [{ verdict: "refuse", reason: `${refusal}.` }];
  const part = (await import("./read-only.ts")).firstChangingPart(command.text, command.cwd.real, policy);
  if (part === undefined) return [];
  return [{ verdict: "refuse", reason: `${refusal}, and \`${oneLine(part, 80)}\` is not known to only read.` }];
}

function whyItAsks({ url, searchUrls }: Effect): string {
  if (!searchUrls)
    return url ? "It uses the network, and a URL can carry data out." : "An MCP tool needs approval, or an allow rule.";
  const hosts = new Set(searchUrls.map((each) => new URL(each).host));
  return `The query can carry data out, to ${[...hosts].join(" or ")}.`;
}

/** Lists the objections to fetching a URL, searching the web or calling an MCP tool. Each asks, unless a rule allows it. */
function outwardObjections(tool: string, effect: Effect, { rules, mode, mayFetch }: Policy): Objection[] {
  const urls = effect.url ? [effect.url] : effect.searchUrls;
  if (!urls && !effect.external) return [];
  const targets = (urls ?? [undefined]).map((url) => ({
    name: url ?? tool,
    matching: rules.filter((rule) => isForTool(rule, tool) && (!rule.pattern || (url && matchesUrl(rule, url)))),
  }));
  const objections = targets.flatMap(({ name, matching }) =>
    matching.filter(({ action, pattern }) => action !== "allow" && pattern).map((rule) => ruleObjection(rule, name)),
  );
  const isAllowed = targets.every(({ matching }) => matching.some(({ action }) => action === "allow"));
  if (mode === "unguarded" || (urls && mayFetch) || isAllowed) return objections;
  return [...objections, { verdict: "ask", reason: whyItAsks(effect), category: urls && "network" }];
}

/** Changing the schedules asks in every mode, unless a rule allows the tool. */
function scheduleObjections(tool: string, { changesSchedules }: Effect, { rules, restriction }: Policy): Objection[] {
  if (!changesSchedules) return [];
  if (restriction) return [{ verdict: "refuse", reason: "This agent may change nothing." }];
  if (rules.some((rule) => rule.action === "allow" && rule.tool === tool)) return [];
  return [{ verdict: "ask", reason: "A scheduled job runs with nobody watching." }];
}

/** Lists the other names that the user may know an MCP tool by. A rule against it holds under any of them. */
const otherNamesOf = ({ external }: Effect): string[] =>
  external ? [external.plainName, external.plainName.replace(/[^\w-]/g, "_")] : [];

/** Decides whether a tool call runs, needs approval or is refused, from the effect that the tool says it will have. */
export async function judge(tool: string, effect: Effect, policy: Policy): Promise<Verdict> {
  const { reads = [], writes = [], command } = effect;
  const objections = [
    ...[tool, ...otherNamesOf(effect)].flatMap((name) => wholeToolObjections(name, policy)),
    ...(await limitObjections(effect, policy)),
    ...outwardObjections(tool, effect, policy),
    ...scheduleObjections(tool, effect, policy),
    ...reads.flatMap((place) => judgePath(tool, "read", place, policy)),
    ...writes.flatMap((place) => judgePath(tool, "write", place, policy)),
  ];
  if (!command) return verdictOf(objections);

  const { judgeCommand } = await import("./commands.ts");
  // The folder that it starts in must be in the project. Rules and the folders of skills do not bear on that.
  const cwdObjections = judgePath("list_dir", "read", command.cwd, {
    ...policy,
    rules: [],
    attended: false,
    readableFolders: new Set(),
  });
  const commandObjections = await judgeCommand(command.text, command.cwd.real, policy);
  return verdictOf([...objections, ...cwdObjections, ...commandObjections]);
}
