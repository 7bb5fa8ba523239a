// The engine's types and pure helpers that front ends use to read events. Front ends import them from here, so that
// the host is all that they see of the engine.

export type { Answer, Approval, JobView, Question, TurnEnd } from "../agent/events.ts";
export type { TurnReport } from "../agent/report/report.ts";
export { summaryLines } from "../agent/report/summary.ts";
export { argumentsOf, callsOf, textOf } from "../llm/parts.ts";
export type { Image } from "../llm/types.ts";
export type { TrustRequest } from "../policy/trust.ts";
export { describeMasked, hasMaskedFailure, maskedNote } from "../tools/masked-exits.ts";
export { isOpen, type Todo } from "../tools/todos.ts";
export type { ToolDisplay } from "../tools/tool.ts";
