// Set-up: adds, changes or removes a provider. The first launch, `--setup` and /settings all run this, and nothing is
// written before its last question has been answered.

import { UsageError } from "../../base/errors.ts";
import { lookup, stringOf } from "../../base/json.ts";
import type { SettingChange } from "../../config/file.ts";
import type { Config } from "../../config/load.ts";
import { hostOf } from "../../llm/hosts.ts";
import type { ProjectResources } from "../resources.ts";
import { askUntilValid, type Option, pick, type SetupDialog, withRedaction } from "./dialog.ts";
import {
  changesBetween,
  type Draft,
  hasCredentials,
  openDraft,
  setAddress,
  valuesOf,
  writtenSettings,
} from "./draft.ts";
import { findPresets, type Preset } from "./presets.ts";
import { type Editing, readAddress, runSteps, type StepName } from "./steps.ts";

const NAME = /^[a-z\d][\w.-]{0,39}$/i;
const OVERRIDING_VARIABLES = ["FLASHLITE_BASE_URL", "FLASHLITE_API_KEY", "FLASHLITE_MODEL"];

/** What set-up did. `provider` is "" for the config's top level, and `lines` is what to tell the user. */
export type SetupResult = {
  action: "added" | "changed" | "made_default" | "removed";
  provider: string;
  isDefault: boolean;
  /** The address that a changed provider had before. */
  formerUrl?: string;
  /** The model, if the user chose one. */
  model?: string;
  lines: string[];
};

/** An endpoint that is in use, whose key the user wants to change. It may not be in the config. */
export type KeyToChange = { provider?: string; url: string; model?: string };

type Context = Pick<Editing, "project" | "dialog">;
type Outcome = Omit<SetupResult, "isDefault">;

const labelOf = (provider: string): string => provider || "default";
const defaultProvider = ({ settings }: Config): string => settings.provider ?? "";
const makeDefault = (provider: string): SettingChange => ({ path: ["provider"], value: provider || undefined });

function savedProviders(config: Config): Option<string>[] {
  const { defaultEndpoint: top, providers } = config;
  const hasTop = top.base_url || top.rejected.includes("base_url");
  return [...(hasTop ? [["", top] as const] : []), ...Object.entries(providers)].map(([name, { base_url, model }]) => ({
    label: labelOf(name),
    detail: [base_url, model, name === defaultProvider(config) && "used at launch"].filter(Boolean).join(" · "),
    value: name,
  }));
}

/** Saves changes to one provider. If that fails the user can put it right and try again, with their answers kept. */
async function save({ project, dialog }: Context, { provider = "", before }: Draft, changes: SettingChange[]) {
  for (;;) {
    dialog.signal.throwIfAborted();
    try {
      // A key that was tested at one address must not be saved beside another.
      if (stringOf(writtenSettings(project, provider).base_url) !== stringOf(before.base_url))
        throw new UsageError(
          `The address of "${labelOf(provider)}" in the config changed meanwhile, so nothing was saved.`,
        );
      return await project.config.save(changes);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      const options = [
        { label: "Try again", value: true },
        { label: "Give up", value: false },
      ];
      if (!(await pick(dialog, { title: "What next?", about: [error.message] }, options))) throw error;
    }
  }
}

const changesOf = ({ provider, before, edited }: Draft): SettingChange[] =>
  changesBetween(provider ? ["providers", provider] : [], before, edited);

async function askName({ project, dialog }: Context, suggestion: string): Promise<string> {
  const isFree = (name: string) => name !== "default" && !lookup(project.config.user().providers, name);
  let value = suggestion;
  for (let number = 2; !isFree(value); number++) value = `${suggestion}-${number}`;
  return askUntilValid(
    dialog,
    { title: "Name for this provider", value },
    (typed) => (NAME.test(typed) && isFree(typed) ? typed : undefined),
    "It must be a name that is not in use, of up to 40 letters, digits, dots, dashes and underscores.",
  );
}

/** Asks where a tested draft belongs, and saves it. The first endpoint goes at the top level, and needs no name. */
async function saveNew(editing: Editing): Promise<Outcome> {
  const { project, dialog, draft, preset, notes } = editing;
  const { edited } = draft;
  const isFirst = savedProviders(project.config.user()).length === 0;
  // A key that was saved with no address is not for this one, and must not be lost either.
  const fitsTop = isFirst && !hasCredentials(writtenSettings(project, ""));
  const suggestion = preset?.name ?? hostOf(String(edited.base_url)) ?? "custom";
  const provider = fitsTop ? "" : await askName(editing, suggestion);
  const answers = [
    { label: "Yes", value: true },
    { label: "No", detail: `flash --provider ${provider} and /model still reach it`, value: false },
  ];
  const becomesDefault = isFirst || (await pick(dialog, { title: "Use it at launch?" }, answers));
  const placed = { provider, before: {}, edited };
  await save(editing, placed, [...changesOf(placed), ...(becomesDefault ? [makeDefault(provider)] : [])]);
  return { action: "added", provider, model: String(edited.model), lines: notes };
}

async function addProvider(context: Context, inUse?: KeyToChange): Promise<Outcome> {
  const { project, dialog } = context;
  const draft: Draft = { before: {}, edited: {} };
  const { url, preset } = inUse ? { url: inUse.url, preset: undefined } : await chooseServer(context);
  if (url) setAddress(project, draft, url);
  if (preset?.dialect) draft.edited.dialect = preset.dialect;
  if (inUse?.model) draft.edited.model = inUse.model;
  const editing = { project, dialog, draft, preset, notes: [] };
  await runSteps(editing, !url ? "address" : preset?.needsNoKey ? "connect" : "key");
  return saveNew(editing);
}

/** Asks which server to add. The result has no `url` if the address is still to be asked for. */
async function chooseServer({ project, dialog }: Context): Promise<{ url?: string; preset?: Preset }> {
  dialog.showProgress("Looking for local servers…");
  const presets = await findPresets(project, dialog.signal);
  const items = [
    ...presets.map(({ label, url, isRunning }) => ({ label, detail: isRunning ? `${url} (running)` : url })),
    { label: "Another server", detail: "any compatible address" },
  ];
  const answer = await dialog.choose({ title: "Endpoint", items, otherwise: "a URL" });
  if (typeof answer === "string") return { url: readAddress(answer.trim()) };
  const preset = presets[answer];
  return { preset, url: preset?.asksAddress ? undefined : preset?.url };
}

async function changeProvider(context: Context, provider: string, first: StepName): Promise<Outcome> {
  const draft = openDraft(context.project, provider);
  const editing = { ...context, draft, notes: [] };
  const formerUrl = valuesOf(context.project, draft.before).base_url;
  await runSteps(editing, formerUrl ? first : "address");
  await save(context, draft, changesOf(draft));
  const model = draft.edited.model === draft.before.model && first !== "model" ? undefined : String(draft.edited.model);
  return { action: "changed", provider, formerUrl, model, lines: editing.notes };
}

/** Removes a provider with its aliases, after the user confirms. Returns undefined if they do not. */
async function removeProvider(context: Context, provider: string): Promise<Outcome | undefined> {
  const { project, dialog } = context;
  const config = project.config.user();
  const draft = { ...openDraft(project, provider), edited: {} };
  const aliases = Object.values(config.aliases).flatMap((alias) =>
    provider && alias.provider === provider ? alias.name : [],
  );
  const about = [`Its key and settings are deleted from ${config.file}.`];
  if (aliases.length > 0) about.push(`So are its aliases: ${aliases.join(", ")}.`);
  const answers = [
    { label: "Keep it", value: false },
    { label: "Remove it", value: true },
  ];
  if (!(await pick(dialog, { title: `Remove ${labelOf(provider)}?`, about }, answers))) return undefined;

  const changes = provider ? [{ path: ["providers", provider], value: undefined }] : changesOf(draft);
  for (const name of aliases) changes.push({ path: ["models", name], value: undefined });
  if (aliases.includes(config.defaultEndpoint.model ?? "")) changes.push({ path: ["model"], value: undefined });
  if (provider === defaultProvider(config)) {
    const others = savedProviders(config).filter(({ value }) => value !== provider);
    const next = others.length > 1 ? await pick(dialog, { title: "Use which at launch?" }, others) : others[0]?.value;
    changes.push(makeDefault(next ?? ""));
  }
  await save(context, draft, changes);

  const { agents, council } = config.settings;
  const names = [...aliases.map((name) => `"model":${JSON.stringify(name)}`), `"provider":${JSON.stringify(provider)}`];
  const users = Object.entries({ agents, council }).filter(([, value]) =>
    names.some((name) => JSON.stringify(value ?? {}).includes(name)),
  );
  return { action: "removed", provider, lines: users.map(([key]) => `"${key}" in the config still names it.`) };
}

/** Asks what to do with a saved provider, and does it. Returns undefined if the user goes back. */
async function editProvider(context: Context, { value: provider, label, detail = "" }: Option<string>) {
  const { project, dialog } = context;
  const change = (step: StepName) => () => changeProvider(context, provider, step);
  async function useAtLaunch(): Promise<Outcome> {
    await save(context, openDraft(project, provider), [makeDefault(provider)]);
    return { action: "made_default", provider, lines: [] };
  }
  const isDefault = provider === defaultProvider(project.config.user());
  const action = await pick<() => Promise<Outcome | undefined>>(dialog, { title: label, about: [detail] }, [
    { label: "Change the key", value: change("key") },
    { label: "Change the model", value: change("model") },
    { label: "Change the address", value: change("address") },
    ...(isDefault ? [] : [{ label: "Use it at launch", value: useAtLaunch }]),
    { label: "Remove it", value: () => removeProvider(context, provider) },
    { label: "Back", value: async () => undefined },
  ]);
  return action();
}

async function chooseAndRun(context: Context): Promise<Outcome> {
  const saved = savedProviders(context.project.config.user());
  if (saved.length === 0) return addProvider(context);
  for (;;) {
    const action = await pick<() => Promise<Outcome | undefined>>(context.dialog, { title: "Providers" }, [
      { label: "Add a provider", value: () => addProvider(context) },
      ...saved.map((option) => ({ ...option, value: () => editProvider(context, option) })),
    ]);
    const outcome = await action();
    if (outcome) return outcome;
  }
}

function changeKey(context: Context, inUse: KeyToChange): Promise<Outcome> {
  const { provider = "", url } = inUse;
  const isSaved = valuesOf(context.project, writtenSettings(context.project, provider)).base_url === url;
  return isSaved ? changeProvider(context, provider, "key") : addProvider(context, inUse);
}

/** Runs set-up, from its menu or else from the key of `inUse`. It rejects if the user cancels, with nothing saved. */
export async function runSetup(
  project: ProjectResources,
  frontEnd: SetupDialog,
  inUse?: KeyToChange,
): Promise<SetupResult> {
  const { config, redactor, location } = project;
  config.reload();
  const context = { project, dialog: withRedaction(frontEnd, redactor.text) };
  const outcome = await (inUse ? changeKey(context, inUse) : chooseAndRun(context));

  const { action, provider } = outcome;
  const { file } = config.user();
  const isDefault = action !== "removed" && provider === defaultProvider(config.user());
  const lines = [
    ...outcome.lines,
    action === "removed" ? `Removed ${labelOf(provider)} from ${file}.` : `Saved in ${file}.`,
  ];
  const variables = isDefault ? OVERRIDING_VARIABLES.filter((name) => location.env[name]) : [];
  if (variables.length > 0) lines.push(`At launch, the environment can override it: unset ${variables.join(" and ")}.`);
  return { ...outcome, isDefault, lines: lines.map(redactor.text) };
}
