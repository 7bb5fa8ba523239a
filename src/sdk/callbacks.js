// Answers flash's requests with the program's own functions: its tools, and its answers to approvals and questions.

import { messageOf } from "./errors.js";

/** @import { ApprovalRequest, Question, SessionOptions, Tool } from "./types.js" */

/**
 * @typedef {{ kind: "approval" } & Omit<ApprovalRequest, "input" | "signal">
 *   | { kind: "question" } & Omit<Question, "signal">
 *   | { kind: "confirmation", title: string, detail: string }} Asked
 * @typedef {{ toolCall: { rawInput?: Record<string, unknown> }, _meta?: { flash: Asked } }} PermissionRequest
 * @typedef {{ name: string, input: Record<string, unknown> }} ToolCall
 */

/** @param {boolean} allow @param {string} [message] */
const outcome = (allow, message) => ({
  outcome: { outcome: "selected", optionId: allow ? "allow_once" : "reject_once" },
  _meta: { flash: { message } },
});

/** Runs one of the program's tools. @param {SessionOptions} options @param {ToolCall} call @param {AbortSignal} signal */
export async function runTool({ tools = [] }, { name, input }, signal) {
  const tool = /** @type {Tool | undefined} */ (tools.find((each) => each.name === name));
  const returned = await tool?.run(input, { signal });
  return { text: typeof returned === "string" ? returned : (JSON.stringify(returned) ?? "Done.") };
}

/**
 * Answers a request for permission. Only a plain yes allows anything.
 * @param {SessionOptions} options @param {PermissionRequest} request @param {AbortSignal} signal
 */
export async function answerRequest(options, { toolCall, _meta }, signal) {
  const asked = _meta?.flash;
  try {
    if (asked?.kind === "approval") {
      const { kind: _, ...call } = asked;
      const answer = await options.onApproval?.({ ...call, input: toolCall.rawInput ?? {}, signal });
      return outcome(answer?.allow === true, answer?.message);
    }
    if (asked?.kind === "confirmation") {
      const { title: question, detail } = asked;
      const answer = await options.onQuestion?.({ question, detail, options: ["Yes", "No"], signal });
      return outcome(answer === "Yes", answer === "Yes" || answer === "No" ? undefined : answer);
    }
    const message =
      asked &&
      (await options.onQuestion?.({ question: asked.question, options: asked.options, server: asked.server, signal }));
    return {
      outcome: message ? { outcome: "selected", optionId: "other" } : { outcome: "cancelled" },
      _meta: { flash: { message } },
    };
  } catch (error) {
    return outcome(false, `The program failed to decide: ${messageOf(error)}`);
  }
}
