// Judges what a call would do. It reads nothing and changes nothing; the gate acts on its verdict.

import { isInside } from "../base/paths.ts";
import type { Mode } from "../config/schema.ts";
import type { Access, Effect } from "../tools/tool.ts";
import { foldersOf, shownPath, type Workspace } from "../tools/workspace.ts";

export type Verdict = { verdict: "run" } | { verdict: "ask" | "refuse"; reason: string };

/** `ownFolders` hold flash's settings and cache, as real paths. */
export type Policy = { mode: Mode; workspace: Workspace; ownFolders: string[] };

const RUN: Verdict = { verdict: "run" };
const STRICTNESS = { run: 0, ask: 1, refuse: 2 };

// Case is ignored because macOS ignores it.
const GIT_INTERNALS = /(^|\/)\.git(\/|$)/i;
const AGENT_SETTINGS = /(^|\/)(\.flashlite|\.claude|\.agents|\.mcp\.json)(\/|$)/i;

const PLAIN_COMMAND = /^(npm (test|run)|node|ls|cat|git (status|diff|log))( [\w.:=-][\w./:=-]*)*$/;

export const strictest = (verdicts: readonly Verdict[]): Verdict =>
  verdicts.reduce((worst, next) => (STRICTNESS[next.verdict] > STRICTNESS[worst.verdict] ? next : worst), RUN);

export function judgePath(access: Access, real: string, { mode, workspace, ownFolders }: Policy): Verdict {
  if (mode === "unguarded") return RUN;
  const folders = foldersOf(workspace);
  const folder = folders.find((candidate) => isInside(candidate, real));
  if (folder === undefined) {
    return { verdict: "refuse", reason: `${real} is outside the project. The user can add its folder with --add-dir.` };
  }
  if (access === "read") return RUN;

  const [name, within] = [shownPath(workspace, real), real.slice(folder.length)];
  if (folders.some((top) => isInside(real, top)))
    return { verdict: "refuse", reason: `${real} is the project itself.` };
  if (GIT_INTERNALS.test(within)) return { verdict: "refuse", reason: `${name} is part of git's own data. Use git.` };
  if (AGENT_SETTINGS.test(within) || ownFolders.some((own) => isInside(own, real))) {
    return { verdict: "ask", reason: `${name} can change what an agent is allowed to do.` };
  }
  return mode === "ask" ? { verdict: "ask", reason: "File changes need approval in this mode." } : RUN;
}

function judgeCommand({ text, cwd }: NonNullable<Effect["command"]>, policy: Policy): Verdict {
  if (policy.mode === "unguarded") return RUN;
  const place = judgePath("read", cwd.real, policy);
  if (place.verdict !== "run") return place;
  if (policy.mode !== "auto") return { verdict: "ask", reason: "Commands need approval in this mode." };
  const isPlain = PLAIN_COMMAND.test(text) && !text.includes("..");
  return isPlain ? RUN : { verdict: "ask", reason: "Guarded auto cannot tell what this command does." };
}

export async function judge({ reads = [], writes = [], command }: Effect, policy: Policy): Promise<Verdict> {
  return strictest([
    ...reads.map((place) => judgePath("read", place.real, policy)),
    ...writes.map((place) => judgePath("write", place.real, policy)),
    command ? judgeCommand(command, policy) : RUN,
  ]);
}
