// The rules that hold for work that belongs to a project, and to no one session.

import { UsageError } from "../base/errors.ts";
import { rulesAllowReading } from "../policy/paths.ts";
import { createPolicy } from "../policy/policy.ts";
import type { Rule } from "../policy/rule-syntax.ts";
import type { Workspace } from "../system/workspace.ts";
import type { ProjectConfig } from "./project-config.ts";
import { launchRules, type OptionsSource } from "./run-options.ts";

/** The parts of a project that its rules come from, and are applied with. */
export type RulesSource = OptionsSource & {
  config: ProjectConfig;
  openWorkspace(): Workspace;
  closeWorkspace(workspace: Workspace): void;
};

/** Returns the rules of the settings files and of the launch. */
export const projectRules = async (project: RulesSource): Promise<Rule[]> => [
  ...(await project.config.permissions()).rules,
  ...(await launchRules(project)),
];

/** Returns a test of whether those rules allow reading a real path. While they cannot be read, it allows none. */
export async function readingTest(project: RulesSource): Promise<(real: string) => boolean> {
  const workspace = project.openWorkspace();
  try {
    const policy = createPolicy("ask", workspace, await projectRules(project), project.config.settings());
    return (real) => rulesAllowReading(real, policy);
  } catch (error) {
    if (error instanceof UsageError) return () => false;
    throw error;
  } finally {
    project.closeWorkspace(workspace);
  }
}
