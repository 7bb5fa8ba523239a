// The slash commands that only show facts: /status, /usage and /skills.

import { UsageError } from "../../base/errors.ts";
import { plural } from "../../base/text.ts";
import { dialectFor } from "../../llm/hosts.ts";
import type { ModelUsage } from "../events.ts";
import { message } from "../replies.ts";
import { readState } from "../state.ts";
import { dollars } from "../usage.ts";
import type { SlashHandler } from "./command.ts";

/** `/status` shows the model, the endpoint, the mode, and where the project, the config and the transcript are. */
export const status: SlashHandler = (_, context) => {
  const { project, workspace, controls, models, conversation } = context;
  const { model, effort, usage } = readState(context);
  const { mode, rules, settings, profile } = controls.get();
  const endpoint = models.endpoint(undefined, profile?.model);
  const id = model.id ?? "";
  const window = model.contextWindow?.toLocaleString("en-US") ?? "an unknown window";
  return {
    type: "table",
    title: "Status",
    rows: [
      [
        "Model",
        `${model.alias && model.alias !== id ? `${model.alias}: ` : ""}${id} (${dialectFor(endpoint, id)}), effort ${effort}`,
      ],
      ["Endpoint", endpoint.provider ? `${endpoint.baseUrl} (${endpoint.provider})` : endpoint.baseUrl],
      ["Context", `${plural(usage.contextTokens ?? 0, "token")} of ${window}`],
      ["Mode", `${mode}, ${plural(rules.length, "rule")}, sandbox ${settings.sandbox ? "on" : "off"}`],
      ["Project", [workspace.root, ...workspace.added].join(", ")],
      ["Config", project.config.user().file],
      ["Session", conversation().file],
    ],
  };
};

function describeUsage({ requests, input, output, cacheRead, cacheWrite, cost }: ModelUsage): string {
  const tokens = { in: input + cacheWrite, cached: cacheRead, out: output };
  const counts = Object.entries(tokens).map(([name, count]) => `${count.toLocaleString("en-US")} ${name}`);
  const price = cost === undefined ? [] : [dollars(cost)];
  return [plural(requests, "request"), ...counts, ...price].join(" · ");
}

/** `/usage` shows the requests, tokens and cost for each model, in the whole conversation. */
export const usage: SlashHandler = async (_, { conversation, signal }) => {
  await conversation().usage.addEarlierRuns(signal);
  const { byModel } = conversation().usage.totals();
  if (byModel.length === 0) return message("Nothing has been sent yet.");
  return { type: "table", title: "Usage", rows: byModel.map((each) => [each.model, describeUsage(each)]) };
};

/** `/skills` lists the skills with their descriptions. */
export const skills: SlashHandler = async (_, { project }) => {
  const loaded = (await project.promptExtensions()).skills;
  if (loaded.length === 0) throw new UsageError("There are no skills. Add one as .agents/skills/NAME/SKILL.md.");
  return {
    type: "table",
    title: "Skills: /skill:NAME uses one",
    rows: loaded.map(({ name, description }) => [name, description]),
  };
};
