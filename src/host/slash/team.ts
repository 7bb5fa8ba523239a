// The slash commands about child agents and background jobs: /agents and /jobs.

import type { JobView } from "../../agent/events.ts";
import { UsageError } from "../../base/errors.ts";
import { copyJson, lookup } from "../../base/json.ts";
import { oneLine } from "../../base/text.ts";
import { EFFORTS, type ModelChoice } from "../../config/schema.ts";
import type { Profile } from "../../extensions/profile.ts";
import { findProfile, profilesFor } from "../choices.ts";
import { findJob, listJobs, moveToBackground, startAgent, stopJob } from "../jobs.ts";
import type { MenuItem, MenuView, View } from "../replies.ts";
import type { CommandContext } from "../session-parts.ts";
import { splitFirstWord } from "../syntax.ts";
import { choiceOf, type SlashHandler } from "./command.ts";

const JOB_VERBS = { choose: "opens", remove: "stops a job" };

const jobItems = (shown: readonly JobView[]): MenuItem[] =>
  shown.toReversed().map(({ id, label, state }) => ({
    label: `${id} ${oneLine(label, 50)}`,
    detail: state,
    command: { type: "slash", name: "jobs", argument: `show ${id}` },
    removeCommand: { type: "stop_job", id },
  }));

/** `/jobs [list | show ID | stop ID | background]` lists the jobs, shows or stops one, or makes one of the running command. */
export const jobs: SlashHandler = ({ argument }, context) => {
  const [action = "", id] = argument.split(/\s+/);
  if (action === "" || action === "list") {
    const all = listJobs(context);
    if (all.length === 0) throw new UsageError("There are no jobs.");
    return { type: "menu", title: "Jobs", items: jobItems(all), verbs: JOB_VERBS };
  }
  if (action === "background") return moveToBackground(context);
  if (!id || (action !== "show" && action !== "stop"))
    throw new UsageError("Give show or stop, and the number of a job. /jobs lists them.");
  if (action === "stop") return stopJob(id, context);
  const { label, state, log, ending } = findJob(id, context);
  return { type: "job", title: `Job ${id}, ${state}`, label, log, ending };
};

const savedChoiceFor = (name: string, { controls }: CommandContext): ModelChoice =>
  lookup(controls.get().settings.agents, name) ?? {};

function roleMenu({ name, description, model, effort }: Profile, context: CommandContext): MenuView {
  const saved = savedChoiceFor(name, context);
  const items = [
    { label: "Launch", command: choiceOf("agents", "ask_task", name) },
    { label: "Model", detail: saved.model ?? model ?? "inherit", command: choiceOf("agents", "ask_model", name) },
    { label: "Effort", detail: saved.effort ?? effort ?? "inherit", command: choiceOf("agents", "ask_effort", name) },
  ];
  return { type: "menu", title: name, about: [description], items };
}

async function saveRoleChoice(profile: Profile, change: ModelChoice, context: CommandContext): Promise<View> {
  const { controls, project } = context;
  const { settings } = controls.get();
  const choice = copyJson({ ...savedChoiceFor(profile.name, context), ...change });
  controls.set({ settings: { ...settings, agents: { ...settings.agents, [profile.name]: choice } } });
  await project.config.save([{ path: ["agents", profile.name], value: choice }]);
  return roleMenu(profile, context);
}

type RoleStep = (profile: Profile, typed: string, context: CommandContext) => View | Promise<View | undefined>;

/** The steps behind the menu of one child agent, by the action that its items name. */
const ROLE_STEPS: Record<string, RoleStep> = {
  open: (profile, _, context) => roleMenu(profile, context),
  ask_task: ({ name }) => ({
    type: "form",
    title: `Task for ${name}`,
    value: "",
    command: choiceOf("agents", "launch", name),
  }),
  launch: ({ name }, task, context) => startAgent(name, task, context),
  ask_model: ({ name }, _, context) => ({
    type: "form",
    title: `Model for ${name}, or nothing to inherit`,
    value: savedChoiceFor(name, context).model ?? "",
    command: choiceOf("agents", "set_model", name),
  }),
  set_model: (profile, model, context) => saveRoleChoice(profile, { model: model.trim() || undefined }, context),
  ask_effort({ name }, _, context) {
    const levels = ["inherit", ...EFFORTS];
    const items = levels.map((level) => ({
      label: level,
      command: { ...choiceOf("agents", "set_effort", name), argument: level },
    }));
    const selected = levels.indexOf(savedChoiceFor(name, context).effort ?? "inherit");
    return { type: "menu", title: `Effort for ${name}`, items, selected };
  },
  set_effort: (profile, level, context) =>
    saveRoleChoice(profile, { effort: EFFORTS.find((known) => known === level) }, context),
};

/** `/agents [NAME [TASK]]` lists the child agents, opens one's menu, or launches it. It also takes what `/jobs` does. */
export const agents: SlashHandler = async ({ argument, choice }, context) => {
  const { project } = context;
  if (choice) {
    const step = lookup(ROLE_STEPS, choice.action);
    if (!step) throw new UsageError("That is no choice of /agents.");
    return step(await findProfile(project, "child", choice.target ?? ""), argument, context);
  }
  const [name, task] = splitFirstWord(argument);
  if (["list", "show", "stop"].includes(name)) return jobs({ argument }, context);
  if (task) return startAgent(name, task, context);
  if (name) return roleMenu(await findProfile(project, "child", name), context);

  const running = jobItems(listJobs(context).filter(({ kind, state }) => kind === "agent" && state === "running"));
  const profiles = await profilesFor(project, "child");
  const roles = profiles.map((profile) => ({
    label: profile.name,
    detail: profile.description,
    command: choiceOf("agents", "open", profile.name),
  }));
  return {
    type: "menu",
    title: "Agents",
    items: [...running, ...roles],
    verbs: running.length > 0 ? JOB_VERBS : undefined,
  };
};
