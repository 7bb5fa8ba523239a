// Puts a session's questions to the user. Clients have one way to ask that all of them know, a request for permission, so
// whatever has options goes as one. Any failure to ask counts as no.

import { randomHex } from "../base/ids.ts";
import { objectOf, stringOf } from "../base/json.ts";
import { oneLine } from "../base/text.ts";
import type { CommandOf } from "../host/commands.ts";
import type { MenuItem, MenuView } from "../host/replies.ts";
import type { Approval, Question, TrustRequest } from "../host/shared.ts";
import { fenced, type SessionClient } from "./client.ts";
import { type ToolCalls, textContent } from "./tool-calls.ts";

/** An answer to a question, as the host takes it. */
type AnswerFields = Omit<CommandOf<"answer">, "type" | "id">;

type OptionKind = "allow_once" | "allow_always" | "reject_once" | "reject_always";

/** One thing that the user can choose, and what choosing it means. */
type Option<T> = { id?: string; name: string; kind: OptionKind; value: T };

/** What was chosen, and any words that the client sent with it. */
type Chosen<T> = { value: T; message?: string };

/** A question that is not about a tool call. `about` is Markdown. */
type Subject = { title: string; about?: string; kind?: "switch_mode"; _meta?: object };

const MAX_OPTIONS = 20;
const NO: AnswerFields = { allow: false };

async function requestPermission<T>(
  client: SessionClient,
  request: { toolCall: object; _meta?: object },
  options: Option<T>[],
  signal: AbortSignal,
): Promise<Chosen<T> | undefined> {
  const listed = options.map(({ id, name, kind }, index) => ({ optionId: id ?? String(index + 1), name, kind }));
  const response = await client
    .request("session/request_permission", { ...request, options: listed }, signal)
    .catch(() => undefined);
  const { outcome, optionId } = objectOf(response?.outcome);
  const chosen = outcome === "selected" && options[listed.findIndex((option) => option.optionId === optionId)];
  const message = stringOf(objectOf(objectOf(response?._meta).flash).message) || undefined;
  return chosen ? { value: chosen.value, message } : undefined;
}

/** Asks the user to choose. A request for permission must be about a tool call, so the question is shown as one. */
async function choose<T>(
  client: SessionClient,
  { title, about, kind, _meta }: Subject,
  options: Option<T>[],
  signal: AbortSignal,
): Promise<Chosen<T> | undefined> {
  const toolCallId = `question-${randomHex(12)}`;
  const content = about ? [textContent(about)] : [];
  const toolCall = { toolCallId, title: oneLine(title, 200), kind: kind ?? "other", status: "pending", content };
  client.update("tool_call", toolCall);
  const chosen = await requestPermission(client, { toolCall, _meta }, options, signal);
  client.update("tool_call_update", { toolCallId, status: chosen ? "completed" : "failed" });
  return chosen;
}

/** Returns a question as plain fields, for a program to read. */
function metaOf(question: Question): object {
  if (question.kind === "choice")
    return {
      flash: { kind: "question", question: question.title, options: question.options, server: question.server },
    };
  if (question.kind === "confirmation")
    return { flash: { kind: "confirmation", title: question.title, detail: question.detail } };
  const { callId: id, name, effect, reason, diff, child } = question;
  return { flash: { kind: "approval", id, name, subject: effect.subject, reason, diff, agent: child } };
}

function approvalOptions({ rules, always: offered = [] }: Approval): Option<AnswerFields>[] {
  const always: Option<AnswerFields> = {
    id: "allow_always",
    name: `Always allow ${rules.join(", ")}`,
    kind: "allow_always",
    value: { allow: true, always: "rules" },
  };
  return [
    { id: "allow_once", name: "Allow", kind: "allow_once", value: { allow: true } },
    ...(offered.includes("rules") ? [always] : []),
    { id: "reject_once", name: "Deny", kind: "reject_once", value: NO },
  ];
}

/** Asks for the user's own words with a form. Returns undefined if they give none. */
async function askInForm(client: SessionClient, message: string, signal: AbortSignal): Promise<string | undefined> {
  const requestedSchema = { type: "object", properties: { answer: { type: "string", title: "Answer" } } };
  const response = await client
    .request("elicitation/create", { mode: "form", message, requestedSchema }, signal)
    .catch(() => undefined);
  return response?.action === "accept" ? stringOf(objectOf(response.content).answer) : undefined;
}

async function answerChoice(
  client: SessionClient,
  question: Question & { kind: "choice" },
  signal: AbortSignal,
): Promise<AnswerFields> {
  const title = question.server ? `The MCP server ${question.server} asks: ${question.title}` : question.title;
  const { forms } = client.capabilities;
  const inOwnWords = async (): Promise<AnswerFields> => {
    const message = await askInForm(client, title, signal);
    return { allow: message !== undefined, message };
  };
  if (question.options.length === 0 && forms) return inOwnWords();

  const answers = question.options.map((name) => ({ name, kind: "allow_once" as const, value: name }));
  const other = {
    id: "other",
    name: forms ? "Something else" : "I will answer in the chat",
    kind: "reject_once" as const,
    value: undefined,
  };
  const chosen = await choose(client, { title, about: title, _meta: metaOf(question) }, [...answers, other], signal);
  const message = chosen?.value ?? chosen?.message;
  if (message !== undefined) return { allow: true, message };
  if (chosen && forms) return inOwnWords();
  return chosen && !question.server ? { allow: true, message: "I will answer in my next message. Wait for it." } : NO;
}

/** Puts one of the session's questions to the user, and returns their answer. An abort withdraws it. */
export async function askQuestion(
  client: SessionClient,
  toolCalls: ToolCalls,
  question: Question,
  signal: AbortSignal,
): Promise<AnswerFields> {
  if (question.kind === "choice") return answerChoice(client, question, signal);
  const _meta = metaOf(question);
  const answerOf = (chosen: Chosen<AnswerFields> | undefined) => ({
    message: chosen?.message,
    ...(chosen?.value ?? NO),
  });
  if (question.kind === "approval") {
    const request = { toolCall: toolCalls.toApprove(question), _meta };
    const answer = answerOf(await requestPermission(client, request, approvalOptions(question), signal));
    toolCalls.onAnswer(question, answer.allow);
    return answer;
  }

  const { title, detail, alternative } = question;
  const options: Option<AnswerFields>[] = [
    { id: "allow_once", name: "Yes", kind: "allow_once", value: { allow: true } },
  ];
  if (alternative)
    options.push({ name: alternative.label, kind: "allow_once", value: { allow: true, message: alternative.label } });
  options.push({ id: "reject_once", name: "No", kind: "reject_once", value: NO });
  return answerOf(await choose(client, { title, about: detail, kind: "switch_mode", _meta }, options, signal));
}

/** Asks whether to trust one of the project's files. The answer is saved, so both options are "always". */
export async function askTrust(
  client: SessionClient,
  { file, grants }: TrustRequest,
  signal: AbortSignal,
): Promise<boolean | undefined> {
  const options: Option<boolean | undefined>[] = [
    { id: "trust", name: "Trust it", kind: "allow_always", value: true },
    { id: "not_now", name: "Not now", kind: "reject_once", value: undefined },
    { id: "distrust", name: "Do not trust it", kind: "reject_always", value: false },
  ];
  const subject = { title: `Trust ${file}?`, about: `It would:\n${fenced(grants.join("\n"))}` };
  return (await choose(client, subject, options, signal))?.value;
}

/** Shows a slash command's menu, and returns the item that was chosen, if any. */
export async function chooseFromMenu(
  client: SessionClient,
  { title, about = [], items }: MenuView,
  signal: AbortSignal,
): Promise<MenuItem | undefined> {
  const options = items
    .filter(({ command }) => command)
    .slice(0, MAX_OPTIONS)
    .map((item): Option<MenuItem | undefined> => {
      const name = oneLine([item.label, item.detail].filter(Boolean).join(": "), 100);
      return { name, kind: "allow_once", value: item };
    });
  options.push({ id: "reject_once", name: "Cancel", kind: "reject_once", value: undefined });
  const subject = { title, about: about.length > 0 ? fenced(about.join("\n")) : undefined };
  return (await choose(client, subject, options, signal))?.value;
}
