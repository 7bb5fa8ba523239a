// The rules that hold for what the host reads by itself, with no tool call for the gate to judge.

import type { Mode } from "../config/schema.ts";
import { rulesAllowReading } from "../policy/paths.ts";
import { createPolicy } from "../policy/policy.ts";
import type { Rule } from "../policy/rule-syntax.ts";
import type { Policy } from "../policy/verdict.ts";
import { resolveInWorkspace } from "../system/workspace.ts";
import type { SessionParts } from "./session-parts.ts";

type PolicySource = Pick<SessionParts, "workspace" | "controls">;

/** Returns the session's rules, with the deny and ask rules of its profile. */
export function sessionRules({ controls }: Pick<SessionParts, "controls">): Rule[] {
  const { rules, profile } = controls.get();
  return [...rules, ...(profile?.rules ?? []).filter(({ action }) => action !== "allow")];
}

/** Returns the policy that those rules make, by default in the session's own mode. */
export function sessionPolicy(source: PolicySource, mode: Mode = source.controls.get().mode): Policy {
  return createPolicy(mode, source.workspace, sessionRules(source), source.controls.get().settings);
}

/** Returns the test of whether a file's changes may be shown. At the command line all may, since the files are at hand. */
export function mayShowChangesTo(source: PolicySource & Pick<SessionParts, "limits">): (path: string) => boolean {
  if (source.limits.isOwner || source.limits.isOneShot) return () => true;
  const policy = sessionPolicy(source);
  return (path) => rulesAllowReading(resolveInWorkspace(source.workspace, path).real, policy);
}

/** Returns the note that takes the place of changes that may not be shown. */
export const withheldNote = (path: string): string => `Not shown, since a permission rule covers it: ${path}`;
