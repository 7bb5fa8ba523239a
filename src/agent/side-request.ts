// A request that is no part of the conversation, such as one for a summary.

import type { Redactor } from "../base/secrets.ts";
import { requestReply } from "../llm/client.ts";
import { ProviderError } from "../llm/errors.ts";
import { originOf } from "../llm/history.ts";
import type { Reply } from "../llm/types.ts";
import { type BudgetScope, budgetFor } from "./context/budget.ts";

/** What a side request needs: an agent, its model, and the signal that interrupts it. */
export type SideRequestScope = BudgetScope & { agent: { redactor: Redactor }; signal: AbortSignal };

/** Sends one message, with no tools and no secrets, and records only the tokens spent. Throws when interrupted. */
export async function sendSideRequest(
  scope: SideRequestScope,
  given: { system: string; text: string; maxRetries?: number },
): Promise<Reply | ProviderError> {
  const { agent, signal } = scope;
  const { system, text, maxRetries } = agent.redactor.data(given);
  const { connection, target, effort } = scope.model;
  const messages = [{ role: "user", text } as const];
  const reply = await requestReply(
    connection,
    target,
    { system, tools: [], messages, effort, maxOutputTokens: budgetFor(scope).output, cacheKey: agent.log.id },
    {
      signal,
      maxRetries: maxRetries ?? agent.controls.get().settings.max_retries,
      onDelta() {},
      onNotice: agent.log.warn,
      onRetry: (retry) => agent.log.emit({ type: "retry", ...retry }),
    },
  );
  if (!(reply instanceof ProviderError))
    agent.log.record({ type: "spent", origin: originOf(target), usage: reply.usage });
  return reply;
}
