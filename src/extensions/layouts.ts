// The table of where flash and other agents keep their set-up, and the search for those places. To read one more
// agent's files, add its row here.

import { basename, dirname, join } from "node:path";
import { type Environment, userHome } from "../base/environment.ts";
import { configFolder, type ProjectLocation, projectFolders } from "../config/paths.ts";
import { enabledPlugins, type Plugin } from "./plugins/installed.ts";
import { isMarkdown, isPresent, projectBoundary, type Source } from "./sources.ts";

/** Whose conventions a file follows. */
export type Format = "flash" | "claude" | "codex" | "opencode" | "cursor";

/** A kind of file or folder in a set-up. */
type Part = "commands" | "skills" | "agents" | "rules" | "hooks" | "memory" | "settings" | "config";

/** Where one agent keeps its set-up. */
type Layout = {
  format: Format;
  /** Its folder in a project. */
  folder: string;
  /** Returns the user's own folders. By default there is one, which is `folder` in their home. */
  homes?(env: Environment): string[];
  /** The names that each part has in those folders. */
  parts: Partial<Record<Part, string[]>>;
  /** The parts that may also lie directly in a project's folder. */
  besideFolder?: Part[];
};

/** A place where some part of a set-up exists. */
export type SetupSource = Source & {
  format: Format;
  /** The folder of the project that it belongs to. The user's own files have none. */
  projectFolder?: string;
  /** The plugin that it is part of. */
  plugin?: Plugin;
  /** The one entry of this folder that counts, for a plugin that names a single file or a single skill. */
  only?: string;
};

/** Of two definitions with one name in one folder, that from the earlier row wins. */
const LAYOUTS: Layout[] = [
  {
    format: "flash",
    folder: ".flashlite",
    homes: (env) => [configFolder(env)],
    parts: { commands: ["commands"], skills: ["skills"], agents: ["agents"], hooks: ["hooks"], memory: ["memory.md"] },
  },
  { format: "flash", folder: ".agents", parts: { skills: ["skills"], agents: ["agents"] } },
  {
    format: "claude",
    folder: ".claude",
    parts: {
      commands: ["commands"],
      skills: ["skills"],
      agents: ["agents"],
      rules: ["rules"],
      settings: ["settings.local.json", "settings.json"],
    },
  },
  { format: "codex", folder: ".codex", parts: { skills: ["skills"] } },
  {
    format: "opencode",
    folder: ".opencode",
    homes: (env) => [join(userHome(env), ".opencode"), join(configFolder(env), "../opencode")],
    parts: {
      commands: ["commands", "command"],
      skills: ["skills", "skill"],
      agents: ["agents", "agent"],
      config: ["opencode.jsonc", "opencode.json"],
    },
    besideFolder: ["config"],
  },
  { format: "cursor", folder: ".cursor", parts: { commands: ["commands"], skills: ["skills"], rules: ["rules"] } },
];

/** A folder that may hold a set-up, with the layout that it would have. */
export type SetupFolder = Source & Pick<SetupSource, "projectFolder"> & { layout: Layout };

/** Like `join`, for a folder whose path is normalised already. A launch makes hundreds of these. */
const childOf = (folder: string, name: string): string => `${folder === "/" ? "" : folder}/${name}`;

/** Returns the folders in one folder of a project that may hold a set-up. */
export const setupFoldersIn = (projectFolder: string, boundary: string | undefined): SetupFolder[] =>
  LAYOUTS.map((layout) => ({ layout, path: childOf(projectFolder, layout.folder), boundary, projectFolder }));

/** Returns every folder that may hold a set-up, nearest first: the project's, and then the user's own. */
export function setupFolders({ root, env }: ProjectLocation): SetupFolder[] {
  const folders = projectFolders(root);
  const boundary = projectBoundary(folders, env);
  const home = join(userHome(env), ".");
  const own = LAYOUTS.flatMap((layout) =>
    (layout.homes?.(env) ?? [childOf(home, layout.folder)]).map((path) => ({ layout, path })),
  );
  const inProject = folders.flatMap((folder) => setupFoldersIn(folder, boundary));
  return [...inProject.filter(({ path }) => !own.some((each) => each.path === path)), ...own];
}

/** Returns each place in `folders` where one of `parts` exists, in their order. */
export function sourcesIn(folders: SetupFolder[], ...parts: Part[]): SetupSource[] {
  const sources: SetupSource[] = [];
  for (const { layout, path: folder, ...owner } of folders) {
    const wanted = parts.filter((part) => layout.parts[part]);
    // Most of these folders do not exist, and one look spares a look for each part.
    const exists = wanted.length > 0 && isPresent({ path: folder });
    for (const part of wanted) {
      const parents = exists ? [folder] : [];
      if (owner.projectFolder && layout.besideFolder?.includes(part)) parents.push(owner.projectFolder);
      for (const parent of parents) {
        for (const name of layout.parts[part] ?? [])
          sources.push({ ...owner, path: `${parent}/${name}`, format: layout.format });
      }
    }
  }
  return sources.filter(isPresent);
}

/** Returns the places of one part in the plugins that are enabled. */
function sourcesInPlugins(part: Part, env: Environment): SetupSource[] {
  if (part !== "commands" && part !== "skills" && part !== "agents") return [];
  return enabledPlugins(env).flatMap((plugin) =>
    plugin.parts[part].map((written) => {
      const path = join(plugin.root, written);
      const isSingle = isMarkdown(path) || (part === "skills" && isPresent({ path: join(path, "SKILL.md") }));
      const place = isSingle ? { path: dirname(path), only: basename(path) } : { path };
      return { ...place, plugin, boundary: plugin.home, format: "claude" };
    }),
  );
}

/** Returns each place where one of `parts` exists for a project, nearest first. Plugins come last. */
export const sourcesOf = (project: ProjectLocation, ...parts: Part[]): SetupSource[] => [
  ...sourcesIn(setupFolders(project), ...parts),
  ...parts.flatMap((part) => sourcesInPlugins(part, project.env)),
];
