// Loads the profiles that users write as Markdown files.

import { lookup } from "../base/json.ts";
import { oneLine } from "../base/text.ts";
import type { ProjectLocation } from "../config/paths.ts";
import { EFFORTS } from "../config/schema.ts";
import { BUILT_IN_PROFILES } from "./built-in-profiles.ts";
import { findByName } from "./catalog.ts";
import {
  BODY_CUT_WARNING,
  type Definition,
  definitionName,
  joinRemarks,
  type Loaded,
  loadDefinitions,
  MAX_BODY_BYTES,
  type Skipped,
  unappliedFields,
} from "./definitions.ts";
import { type Reporter, reporterFor } from "./diagnostics.ts";
import { fieldAsBoolean, fieldAsText, fieldAsWords } from "./frontmatter.ts";
import { type SetupSource, sourcesOf } from "./layouts.ts";
import type { MayInclude } from "./opencode.ts";
import { fillVariables, variablesOf } from "./plugins/installed.ts";
import type { Profile } from "./profile.ts";
import { readLimits } from "./profile-limits.ts";

/** Who may use a profile, by the value of its `mode` field. */
const USE_BY_MODE: Record<string, Profile["use"]> = { primary: "main", subagent: "child", all: "both", "": "both" };
// Claude Code's aliases name no model at an endpoint, so a profile with one keeps the current model, unless the
// user's `models` gives the name a meaning.
const MODEL_ALIAS = /^(?:sonnet|opus|opusplan|haiku|fable|best)(?:\[1m\])?$/i;

/** A line of frontmatter that limits what a profile may do. */
const LIMIT_LINE = /^(?:tools|(?:dis)?allowed(?:T|[-_]t)ools|permission(?:s|Mode|[-_]mode)?):/m;

const UNAPPLIED_FIELDS =
  "hooks mcp-servers max-turns memory isolation background initial-prompt temperature top-p steps max-steps";

/** Returns the model that a profile asks for, if that can mean something at the user's endpoint. */
function readModel({ fields, source }: Definition, aliases: readonly string[]): Loaded<string | undefined> {
  const model = fieldAsText(fields.get("model"));
  // opencode writes its own name for the provider before the id, as in anthropic/claude-opus-5.
  const isOpencode = source.format === "opencode";
  const name = isOpencode ? model.slice(model.indexOf("/") + 1) : model;
  if (aliases.includes(name)) return { value: name };
  if (/^(?:inherit|default|)$/i.test(name)) return { value: undefined };
  if (!isOpencode && !MODEL_ALIAS.test(name)) return { value: name };
  return { value: undefined, note: `it keeps the current model, since "models" has no alias ${oneLine(name, 100)}` };
}

/** Returns a profile's prompt. Claude Code gives an agent the skills that it lists, and here it is told to load them. */
function promptOf(body: string, skills: string[]): string {
  return skills.length > 0 ? `${body}\n\nBefore you start, load these skills: ${skills.join(", ")}.` : body;
}

function build(definition: Definition, aliases: readonly string[]): Loaded<Profile> | Skipped {
  const { file, source, fields, description, body, isCut } = definition;
  // A profile whose frontmatter was not recognised would otherwise get every tool.
  if (fields.size === 0 && LIMIT_LINE.test(body)) {
    throw new Error('its frontmatter must come first, between two "---" lines');
  }
  if (fieldAsBoolean(fields.get("disable") ?? fields.get("disabled"))) return { skipped: "it is disabled" };
  const name = definitionName(file.name, fields.get("name"));
  // With no prompt of its own, an opencode agent only adjusts the built-in one of its name.
  const adjusted =
    source.format === "opencode" && !body ? BUILT_IN_PROFILES.find((each) => each.name === name) : undefined;
  const level = fieldAsText(fields.get("effort") ?? fields.get("reasoning-effort")).toLowerCase();
  const effort = EFFORTS.find((known) => known === level);
  const use = lookup(USE_BY_MODE, fieldAsText(fields.get("mode")).toLowerCase());
  const permissionMode = fieldAsText(fields.get("permission-mode")).toLowerCase();
  const skills = fieldAsWords(fields.get("skills"));
  const model = readModel(definition, aliases);
  const limits = readLimits(definition);
  const { tools = adjusted?.tools } = limits.value;

  const value: Profile = {
    name,
    path: file.path,
    isProject: file.boundary !== undefined,
    description: description || (adjusted?.description ?? ""),
    prompt: promptOf(adjusted?.prompt ?? fillVariables(body, variablesOf(source.plugin)), skills),
    model: model.value,
    effort,
    ...limits.value,
    tools: tools && skills.length > 0 ? [...tools, "skill"] : tools,
    readOnly: permissionMode === "plan" || undefined,
    isDefault: (source.format === "opencode" && name === "build") || undefined,
    use: (fields.has("mode") ? use : adjusted?.use) ?? "both",
  };
  const warning = joinRemarks(
    limits.warning,
    level && !effort && `"effort" must be one of ${EFFORTS.join(", ")}`,
    !use && '"mode" must be primary, subagent or all',
    isCut && BODY_CUT_WARNING,
  );
  const note = joinRemarks(
    limits.note,
    model.note,
    source.format !== "flash" && !tools && value.use !== "main" && "it names no tools, so as a child it only reads",
    unappliedFields(definition, value.readOnly ? UNAPPLIED_FIELDS : `permission-mode ${UNAPPLIED_FIELDS}`),
  );
  return { value, warning, note };
}

/** What the user's config says of profiles: the names under `models`, `default_profile`, and which files they may include. */
type ProfileSettings = { aliases?: readonly string[]; defaultProfile?: string; mayInclude?: MayInclude };

/** Returns the profiles in files, nearest first. A project's cannot take the place, and so shed the limits, of the user's default. */
function writtenProfiles(project: ProjectLocation, report: Reporter, settings: ProfileSettings): Profile[] {
  const { aliases = [], defaultProfile = "", mayInclude } = settings;
  const load = (sources: SetupSource[], reportTo: Reporter, reserved?: Profile) =>
    loadDefinitions(sources, reporterFor("profile", reportTo), {
      maxBytes: MAX_BODY_BYTES,
      inConfig: { part: "agents", env: project.env, mayInclude },
      build(definition) {
        const built = build(definition, aliases);
        const isRival = "value" in built && definition.source.projectFolder && built.value.name === defaultProfile;
        return isRival && reserved ? { skipped: `your "default_profile" is ${reserved.path}` } : built;
      },
    });
  const sources = sourcesOf(project, "agents", "config");
  const usersOwn = defaultProfile ? sources.filter(({ projectFolder }) => !projectFolder) : [];
  const usersDefault = findByName(
    load(usersOwn, () => {}),
    defaultProfile,
  );
  return load(sources, report, usersDefault);
}

/** Returns every profile: the built-in ones, then those from files. A file replaces a built-in profile of its name. */
export function loadProfiles(project: ProjectLocation, report: Reporter, settings: ProfileSettings = {}): Profile[] {
  const byName = new Map(BUILT_IN_PROFILES.map((profile) => [profile.name, profile]));
  for (const profile of writtenProfiles(project, report, settings)) {
    // A file that takes the place of `plan` still only plans, and one that takes the place of `reviewer` still sees the diff.
    const { readOnly, use, getsDiff } = byName.get(profile.name) ?? {};
    byName.set(profile.name, { ...profile, getsDiff, readOnly: (use === "main" && readOnly) || profile.readOnly });
  }
  return [...byName.values()];
}
