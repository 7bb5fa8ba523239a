// Gives a resumed session back the profile and the model that it last had. Only names are saved, so each is looked up as
// if the user had typed it, and a transcript can bring no rule, address or key of its own.

import { UsageError } from "../base/errors.ts";
import { boolean, type Infer, object, optional, string } from "../base/schema.ts";
import { clip } from "../base/text.ts";
import { chooseModel } from "../config/endpoint.ts";
import { activated, overruled, profilesFor, setPlanning, startingProfile } from "./choices.ts";
import type { SessionParts } from "./session-parts.ts";

const name = optional(string({ maxLength: 1000 }));
const flag = optional(boolean);
const CHOICES_SCHEMA = object({
  profile: name,
  isPlanning: flag,
  usesProfileModel: flag,
  provider: name,
  host: name,
  model: name,
  isAlias: flag,
});

type SavedChoices = Infer<typeof CHOICES_SCHEMA>;

/** Switches to the saved model, if that is another. Throws a `UsageError` that says why it cannot. */
function restoreModel(saved: SavedChoices, { project, models, conversation }: SessionParts): void {
  const current = models.endpoint();
  const provider = current.provider === saved.provider ? undefined : (saved.provider ?? "");
  const { overrides } = project;
  const isInUse = provider === undefined && saved.model === (current.alias?.name ?? current.model);
  const isElsewhereByFlag = provider !== undefined && (overrides.provider || overrides.baseUrl);
  if (isInUse || isElsewhereByFlag) return;
  if (saved.isAlias && !models.aliases().some((alias) => alias.name === saved.model))
    throw new UsageError('It is no longer under "models" in the config.');
  if (new URL(models.endpoint(provider, saved.model).baseUrl).hostname !== saved.host)
    throw new UsageError(`It was at ${saved.host}, which is not the endpoint now.`);
  models.select({ provider, model: saved.model });
  if (overrides.effort) models.ignoreAliasEffort();
  conversation().hasUncheckedModel = true;
}

async function restoreProfile(saved: SavedChoices, keepsOwnModel: boolean, parts: SessionParts): Promise<void> {
  const { project, controls, warn } = parts;
  const found = (await profilesFor(project, "main")).find((each) => each.name === saved.profile);
  if (!found && saved.profile)
    warn(
      `This session's profile, "${clip(saved.profile, 60)}", no longer exists, so its limits do not apply. /agent chooses one.`,
    );
  const profile = saved.profile ? await (found ? activated(found, project) : startingProfile(project)) : undefined;
  controls.set({ profile });
  if (saved.isPlanning) await setPlanning(true, parts);
  const changed = overruled(controls.get().profile, ({ model, effort }) => ({
    model: keepsOwnModel || !found ? model : undefined,
    effort: project.overrides.effort ?? effort,
  }));
  controls.set({ profile: changed });
}

/** Restores the choices that a transcript recorded, except those that a flag or a variable makes. It warns of any that are gone. */
export async function restoreChoices(recorded: unknown, parts: SessionParts): Promise<void> {
  const { project, usesTools, warn } = parts;
  const saved = CHOICES_SCHEMA.read(recorded);
  if (!saved) return;
  const { provider, model, profile } = project.overrides;
  const isModelNamed = chooseModel(project.config.user(), { provider, model }, project.location.env).isOverride;
  if (usesTools && !profile) await restoreProfile(saved, Boolean(saved.usesProfileModel) && !isModelNamed, parts);
  if (isModelNamed || !saved.model) return;
  try {
    restoreModel(saved, parts);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    warn(`This session's model, "${clip(saved.model, 100)}", is not used. ${error.message}`);
  }
}
