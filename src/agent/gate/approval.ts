// Asks the user whether a call may run.

import { isDeepStrictEqual } from "node:util";
import { suggestRules } from "../../policy/suggest.ts";
import { isRoutine, reasonFor, type Verdict } from "../../policy/verdict.ts";
import { denial, type Failure, failure, isFailure, type ToolContext } from "../../tools/tool.ts";
import type { Approval } from "../events.ts";
import { policyFor } from "./actors.ts";
import { NOT_RUN, type PendingCall } from "./call-context.ts";
import { objectionsTo } from "./steps.ts";

/** Whether a call was approved, and if not, the result that the model gets in its place. */
type ApprovalResult = { approved: true } | { approved: false; result: Failure };

const notApproved = (result: Failure): ApprovalResult => ({ approved: false, result });

/** Works out the rules to suggest for a call, and which answers would spare the user this question in future. */
async function waysToAllowLater(pending: PendingCall, verdict: Verdict): Promise<Pick<Approval, "rules" | "always">> {
  const { agent, tool, action } = pending;
  const policy = policyFor(pending);
  const { rules, areLasting } = await suggestRules(tool.spec.name, action.effect, policy, "lasting");
  if (!agent.controls.get().offersAlways) return { rules };
  // A hook or the sandbox would ask again, whatever the policy allows.
  const reasons = (await objectionsTo(pending, policy)).map(({ reason }) => reason);
  if (!verdict.objections.every(({ reason }) => reasons.includes(reason))) return { rules };

  const always: Approval["always"] = areLasting ? ["rules"] : [];
  if (action.effect.command && (await objectionsTo(pending, { ...policy, allowsReadOnlyCommands: true })).length === 0)
    always.push("read_only_commands");
  return { rules, always };
}

/** Asks the user to approve a call, and checks that its files did not change while they decided. */
export async function requestApproval(
  pending: PendingCall,
  verdict: Verdict,
  context: ToolContext,
): Promise<ApprovalResult> {
  const { agent, signal, call, tool, input, action } = pending;
  const { effect } = action;
  const { name } = tool.spec;
  const forOwner = agent.controls.get().isRemote && verdict.objections.find(({ needsOwner }) => needsOwner);
  if (forOwner) return notApproved(denial(`Denied: ${forOwner.reason} That can be approved only in a terminal.`));
  const preview = async () => (action.previews ? action.run({ ...context, isPreview: true }) : undefined);
  const shown = await preview();
  // Nobody need be asked about an edit that will fail, unless even its error would reveal a guarded file.
  if (shown && !shown.ok && isRoutine(verdict)) return notApproved(shown);

  const { allow, message } = await agent.ask(
    {
      kind: "approval",
      callId: call.id,
      name,
      effect,
      reason: reasonFor(verdict),
      spans: verdict.objections.flatMap(({ span }) => span ?? []),
      diff: shown?.ok ? shown.diff : undefined,
      isRoutine: isRoutine(verdict),
      ...(await waysToAllowLater(pending, verdict)),
    },
    signal,
  );
  if (signal.aborted) return notApproved(NOT_RUN);
  if (!allow) return notApproved(denial(message ? `Denied. The user says: ${message}` : "Denied by the user."));

  // A question can stay open for hours, and its answer covers only what was shown.
  const now = await tool.prepare(input, context);
  const isUnchanged =
    !isFailure(now) && isDeepStrictEqual(now.effect, effect) && isDeepStrictEqual(await preview(), shown);
  if (isUnchanged) return { approved: true };
  return notApproved(failure("Not run: its files changed while it waited for approval. Read them again."));
}
