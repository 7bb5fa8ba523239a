// The projects that a connection has open. Sessions that are set up alike share one, and so its MCP servers.

import { resolve } from "node:path";
import { copyJson } from "../base/json.ts";
import { expandHome } from "../base/paths.ts";
import { warn } from "../cli/console.ts";
import { type Launch, projectOptions } from "../cli/launch.ts";
import { checkOverrides } from "../host/overrides.ts";
import { openProject, type Project, type ProjectOptions } from "../host/project.ts";
import type { TrustRequest } from "../host/shared.ts";
import type { SessionSetup } from "./params.ts";
import { inputOf } from "./prompt-content.ts";

/** A session, as its project sees it. */
export type ProjectUser = {
  warn(text: string): void;
  /** Whether the user can be asked now. Clients show a question only during a prompt. */
  canAsk(): boolean;
  /** Resolves to undefined if the user gave no answer. */
  askTrust(request: TrustRequest): Promise<boolean | undefined>;
};

/** One session's hold on a project. */
type HeldProject = {
  project: Project;
  /** Whether it went without some of its own files, because nobody could be asked to trust them. */
  awaitsTrust(): boolean;
  /** Closes the project, unless another session holds it. */
  release(): Promise<void>;
};

/** The open projects. */
export type Projects = {
  /** Returns the project for a set-up, and opens it if need be. Throws a `UsageError` if a folder cannot be used. */
  hold(setup: SessionSetup, user: ProjectUser): Promise<HeldProject>;
  /** Calls `use` with a folder's project, for work that needs no session. */
  visit<T>(cwd: string, use: (project: Project) => T | Promise<T>): Promise<T>;
  /** Does what can be done at once to close them all. It is for a process that is exiting. */
  closeNow(): void;
};

type Shared = { opening: Promise<Project>; users: Set<ProjectUser>; awaitsTrust: boolean };

const valuesByName = (pairs: { name: string; value: string }[] | null | undefined) =>
  pairs && Object.fromEntries(pairs.map(({ name, value }) => [name, value]));

/** Returns the launch's options for a project, with what the client has added. */
function optionsFor(launch: Launch, setup: SessionSetup): Omit<ProjectOptions, "warn"> {
  const options = { ...projectOptions(launch), cwd: setup.cwd };
  const program = setup._meta?.flash;
  const given = { ...options.overrides, ...checkOverrides(program?.overrides ?? {}) };
  const { deny = [] } = options.overrides;
  const addedFolders =
    options.overrides.addedFolders?.map((path) => resolve(launch.cwd, expandHome(path, options.env))) ?? [];
  const { text, pipedText } = inputOf(setup.systemPrompt?.content ?? []);
  const servers = (setup.mcpServers ?? []).map(({ name, type, command, args, env, url, headers }) => [
    name,
    copyJson({ type, command, args, url, env: valuesByName(env), headers: valuesByName(headers) }),
  ]);
  const overrides = {
    ...given,
    // What the launch denies stays denied.
    deny: given.deny && [...new Set([...deny, ...given.deny])],
    addedFolders: [...addedFolders, ...(setup.additionalDirectories ?? [])],
    appendedPrompt: [given.appendedPrompt, text, pipedText].filter(Boolean).join("\n\n") || undefined,
    mcpServers: servers.length > 0 ? Object.fromEntries(servers) : given.mcpServers,
  };
  return { ...options, overrides, isUnattended: program && !program.attended };
}

/** Creates the set of projects for a launch, with none open. */
export function createProjects(launch: Launch): Projects {
  const bySetup = new Map<string, Shared>();
  const open = new Set<Project>();

  function openShared(options: Omit<ProjectOptions, "warn">): Shared {
    const users = new Set<ProjectUser>();
    const opening = openProject({
      ...options,
      warn(text) {
        warn(text);
        for (const user of users) user.warn(text);
      },
      async trust(request) {
        const asker = [...users].find((user) => user.canAsk());
        shared.awaitsTrust ||= !asker;
        return asker?.askTrust(request);
      },
    });
    const shared: Shared = { opening, users, awaitsTrust: false };
    return shared;
  }

  return {
    async hold(setup, user) {
      const options = optionsFor(launch, setup);
      const key = JSON.stringify([options.cwd, options.overrides, options.isUnattended]);
      const existing = bySetup.get(key);
      const shared = existing && !(existing.awaitsTrust && user.canAsk()) ? existing : openShared(options);
      bySetup.set(key, shared);
      shared.users.add(user);

      /** Returns whether this was the last user. */
      function leave(): boolean {
        shared.users.delete(user);
        if (shared.users.size === 0 && bySetup.get(key) === shared) bySetup.delete(key);
        return shared.users.size === 0;
      }
      const project = await shared.opening.catch((error) => {
        leave();
        throw error;
      });
      open.add(project);
      async function release(): Promise<void> {
        if (!leave()) return;
        await project.close();
        open.delete(project);
      }
      return { project, awaitsTrust: () => shared.awaitsTrust, release };
    },
    async visit(cwd, use) {
      const project = await openProject({ ...optionsFor(launch, { cwd }), warn });
      try {
        return await use(project);
      } finally {
        await project.close();
      }
    },
    closeNow() {
      for (const project of open) project.closeNow();
    },
  };
}
