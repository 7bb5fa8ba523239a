// Assembles an agent from its parts. The gate and the context code each name the parts that they need, and see no more.

import { once } from "../base/once.ts";
import type { Hook } from "../extensions/hooks.ts";
import type { Profile } from "../extensions/profile.ts";
import type { Skill } from "../extensions/skills.ts";
import { createPolicy } from "../policy/policy.ts";
import type { Policy } from "../policy/verdict.ts";
import type { Sandbox } from "../system/sandbox/sandbox.ts";
import type { Workspace } from "../system/workspace.ts";
import { createSeenFiles } from "../tools/seen.ts";
import { type CouncilQuestion, type Delegation, failure, type ToolResult } from "../tools/tool.ts";
import { type BudgetSource, createTokenEstimate } from "./context/budget.ts";
import { createGuidance } from "./context/guidance.ts";
import { trackResults } from "./context/in-view.ts";
import type { PromptSource } from "./context/system-prompt.ts";
import { isCouncilEligible, restrictionOf } from "./controls.ts";
import type { GateSource } from "./gate/call-context.ts";
import { createHooks } from "./hooks.ts";
import { createJobManager, type JobManager } from "./jobs.ts";
import type { MemorySource } from "./memory-calls.ts";
import type { ModelPool } from "./model-pool.ts";
import { askForModel } from "./questions.ts";

/** The parts of an agent that whoever creates it supplies. */
type SuppliedParts = Pick<
  GateSource,
  "log" | "controls" | "workspace" | "redactor" | "attended" | "tools" | "mcp" | "ask"
> &
  Pick<MemorySource, "embedder"> &
  Pick<PromptSource, "role"> & {
    models: ModelPool;
    /** Only the trusted extensions. */
    extensions: {
      hooks: readonly Hook[];
      skills: readonly Skill[];
      profiles: readonly Profile[];
      pluginFolders?: readonly string[];
    };
    /** Starts the sandbox for a workspace. An agent without it runs no sandboxed command. */
    openSandbox?(workspace: Workspace): Promise<Sandbox>;
    /** The most rounds of tool calls in one turn. */
    maxRounds?: number;
    /** Puts a question of `asker` to the council. An agent without it is never offered the council. */
    askCouncil?(asker: Agent, question: CouncilQuestion, signal: AbortSignal): Promise<ToolResult>;
  };

/** What `createAgent` needs. */
export type AgentOptions = SuppliedParts & {
  /** Folders outside the project that may be read. */
  readableFolders?: readonly string[];
  /** Public web pages may be fetched without approval. */
  mayFetch?: boolean;
  /** Runs a task in a child agent. An agent without it cannot have children. */
  delegate?(task: Delegation, signal: AbortSignal): Promise<ToolResult>;
};

/** One conversation with a model, and all that it needs to run turns: the main agent of a session, or a child. */
export type Agent = SuppliedParts &
  BudgetSource &
  PromptSource &
  GateSource & {
    jobs: JobManager;
    /** For each running child agent, a promise that resolves when it has ended. */
    runningChildren: Set<Promise<void>>;
  };

/** Returns a function that gives the current policy. It gives the same object for as long as permissions stay the same. */
function trackPolicy({ controls, workspace, attended, mayFetch, readableFolders = [] }: AgentOptions): () => Policy {
  const initial = controls.get();
  let policy = createPolicy(initial.mode, workspace, initial.rules, initial.settings);
  for (const folder of readableFolders) policy.readableFolders.add(folder);
  let version: number | undefined;
  return () => {
    if (version === controls.permissionsVersion()) return policy;
    version = controls.permissionsVersion();
    const values = controls.get();
    // As with the config's allow rules, a run that nobody attends needs a mode flag for a profile's to count.
    const mayAllow = attended || values.mode !== "ask";
    const ofProfile = (values.profile?.rules ?? []).filter(({ action }) => mayAllow || action !== "allow");
    policy = {
      ...policy,
      mode: values.mode,
      rules: [...values.rules, ...ofProfile],
      allowsReadOnlyCommands: values.settings.allow_read_only_commands,
      attended,
      mayFetch,
      restriction: restrictionOf(values),
    };
    return policy;
  };
}

/** Opens an agent's sandbox, and warns if there is none. */
async function startSandbox({ log, workspace, openSandbox }: AgentOptions): Promise<Sandbox> {
  const sandbox = (await openSandbox?.(workspace)) ?? { problem: "This agent has no sandbox." };
  if ("problem" in sandbox) log.warn(`${sandbox.problem} Every command will need approval.`);
  return sandbox;
}

/** Creates an agent that goes on from the conversation in its log. */
export function createAgent(options: AgentOptions): Agent {
  const { readableFolders: _folders, mayFetch: _mayFetch, delegate, ...supplied } = options;
  const { log, workspace, extensions, models } = supplied;
  const policy = trackPolicy(options);
  const guidance = createGuidance({ log, workspace, policy, extensions });
  const seen = createSeenFiles(trackResults(log));
  seen.restore(log.conversation.seen);
  log.onRecord((entry) => {
    if (entry.type !== "checkpoint") return;
    guidance.forgetFolders();
    if (entry.reason === "rewind") seen.restore(log.conversation.seen);
  });

  const availableCouncil = () => (isCouncilEligible(supplied.controls.get()) ? supplied.askCouncil : undefined);
  const agent: Agent = {
    ...supplied,
    hasCouncil: () => availableCouncil() !== undefined,
    policy,
    guidance,
    seen,
    sandbox: once(() => startSandbox(options)),
    hooks: createHooks(extensions.hooks, { ...supplied, seen }),
    jobs: createJobManager(workspace.scratch, () => log.emit({ type: "jobs_changed" })),
    tokenEstimate: createTokenEstimate(log.conversation.tokensPerByte),
    runningChildren: new Set(),
    onVisit: guidance.visit,
    services: (signal) => ({
      loadSkill: (name, argument) => guidance.loadSkill(name, { by: "model", argument }),
      askUser: (title, options) => askForModel(supplied, { kind: "choice", title, options }, signal),
      delegate: async (task) => delegate?.(task, signal) ?? failure("This agent cannot start other agents."),
      callMemory: async (call) => (await import("./memory-calls.ts")).callMemory(agent, call, signal),
      searchKnowledge: async (query) => (await import("./memory-calls.ts")).callKnowledge(agent, query, signal),
      network: () => models.connect(models.endpoint()).network,
      askImageModel: async (wanted) => (await import("./image-model.ts")).askImageModel(agent, wanted, signal),
      askCouncil: async (question) =>
        availableCouncil()?.(agent, question, signal) ?? failure("Refused: the council is not offered for this work."),
    }),
  };
  return agent;
}
