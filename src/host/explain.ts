// Says what auto mode would do with a shell command, for `flash --explain-command`. Nothing is run.

import { restrictionOf } from "../agent/controls.ts";
import { judge } from "../policy/judge.ts";
import { createPolicy } from "../policy/policy.ts";
import { categoriesOf, reasonFor, type Verdict, verdictOf } from "../policy/verdict.ts";
import { resolveInWorkspace } from "../system/workspace.ts";
import { commandProblem } from "../tools/builtin/run-command.ts";
import { startingProfile } from "./choices.ts";
import { projectRules } from "./project-rules.ts";
import type { ProjectResources } from "./resources.ts";

/** The verdict on a command, and why. `spans` are the positions of the words that caused it. */
export type Explanation = {
  verdict: Verdict["verdict"];
  categories: string[];
  reason: string;
  spans: { start: number; end: number }[];
};

const explanationOf = (verdict: Verdict): Explanation => ({
  verdict: verdict.verdict,
  categories: categoriesOf(verdict),
  reason: reasonFor(verdict) || "Nothing in it needs approval.",
  spans: verdict.objections.flatMap(({ span }) => span ?? []),
});

/** Returns a function that judges a command as if the model ran it in the project's folder, under the launch's rules and profile. */
export async function createExplainer(project: ProjectResources): Promise<(command: string) => Promise<Explanation>> {
  const { config, openWorkspace } = project;
  const ofProject = await projectRules(project);
  const profile = await startingProfile(project);
  const rules = [...ofProject, ...(profile?.rules ?? [])];
  const workspace = openWorkspace();
  const policy = {
    ...createPolicy("auto", workspace, rules, config.settings()),
    restriction: restrictionOf({ profile }),
  };
  return async (text) => {
    const problem = commandProblem(text);
    if (problem) return explanationOf(verdictOf([{ verdict: "refuse", category: "opaque", reason: problem }]));
    const command = { text, cwd: resolveInWorkspace(workspace, ".") };
    return explanationOf(await judge("run_command", { subject: text, command }, policy));
  };
}
