// How much fits in the model's window, and how much of it is used. Sizes are counted in bytes, and turned into tokens
// at the rate that the server last reported.

import { tokenLimits } from "../../config/token-saver.ts";
import { quirksOf } from "../../llm/hosts.ts";
import { defaultOutputTokens, outputLimit } from "../../llm/output-limit.ts";
import type { Message, ModelRequest, Target, Usage } from "../../llm/types.ts";
import type { Controls } from "../controls.ts";
import type { SessionLog } from "../log.ts";
import type { ReadyModel } from "../model-pool.ts";
import { type RequestContent, sizeOf } from "./size.ts";

/** For a model whose window is given by neither the config, the server nor the table of models. */
const ASSUMED_WINDOW = 128_000;
const USUAL_TOKENS_PER_BYTE = 1 / 4;
/** The lowest plausible rate. A server that reports fewer tokens has not counted the whole request. */
export const MIN_TOKENS_PER_BYTE = 1 / 8;
const MAX_TOKENS_PER_BYTE = 1.5;
/** In a smaller request, the server's own framing outweighs the text. */
const MIN_CALIBRATION_BYTES = 2000;

const MAX_SUMMARY_TOKENS = 4000;
const IMAGE_TOKENS = 2048;
const MAX_OLD_RESULT_BYTES = 256 * 1024;
const MIN_OUTPUT_TOKENS = 256;
const MIN_RESULT_BYTES = 1024;

/** What the server's token counts have shown about a conversation. */
type TokenEstimate = {
  tokensPerByte: number;
  /** The size of the latest request, and the server's count for it. */
  lastRequest?: { bytes: number; tokens: number };
  /** The user has been told that the server seems to drop part of each request. */
  hasWarned?: true;
};

/** The parts of an agent that budgeting uses. */
export type BudgetSource = { log: SessionLog; controls: Controls; tokenEstimate: TokenEstimate };

/** An agent together with the model whose window it must fit in. */
export type BudgetScope = { agent: BudgetSource; model: ReadyModel };

/** How a model's window is divided, in tokens. */
type Budget = {
  window: number;
  /** Neither the config nor the server gave the window's size. */
  isAssumed: boolean;
  /** The output limit that a request asks for. */
  output: number;
  /** All that is kept free for the reply and its thinking. */
  reserved: number;
  /** What is left for the request. */
  room: number;
  /** The size of request at which the conversation is compacted. */
  compactAt: number;
  /** How many bytes of older tool results are sent whole. It is infinite where elision is off. */
  resultBytes: number;
};

/** Returns a plausible rate capped to the maximum, or undefined for one that is too low to be true. */
const clampRatio = (tokensPerByte = 0): number | undefined =>
  tokensPerByte >= MIN_TOKENS_PER_BYTE ? Math.min(tokensPerByte, MAX_TOKENS_PER_BYTE) : undefined;

/** Creates an estimate, starting from a saved session's rate if it has one. */
export const createTokenEstimate = (savedRate?: number): TokenEstimate => ({
  tokensPerByte: clampRatio(savedRate) ?? USUAL_TOKENS_PER_BYTE,
});

/** Returns the window to assume for a model, if neither the config nor the server gives one. */
export const assumedWindow = (target: Target): number => quirksOf(target).assumedWindow ?? ASSUMED_WINDOW;

/** Divides the model's window, under the current settings. */
export function budgetFor({ agent, model: { target, dialect, effort } }: BudgetScope): Budget {
  const window = target.model.contextWindow ?? assumedWindow(target);
  const usualResultBytes = Math.min(MAX_OLD_RESULT_BYTES, window / 2 / USUAL_TOKENS_PER_BYTE);
  const { settings } = agent.controls.get();
  const max_output_tokens =
    target.endpoint.alias?.max_output_tokens ?? settings.max_output_tokens ?? defaultOutputTokens(target);
  const limits = tokenLimits({ ...settings, max_output_tokens }, usualResultBytes);
  const output = outputLimit(limits.outputTokens, target);
  const reserved = dialect.reservedTokens(target, effort, output);
  const room = Math.max(window - reserved, Math.floor(window / 2));
  return {
    window,
    isAssumed: !target.model.contextWindow,
    output,
    reserved,
    room,
    resultBytes: limits.resultBytes,
    compactAt: Math.floor((Math.min(room, limits.contextTokens) * limits.compactAtPercent) / 100),
  };
}

/** Estimates the tokens in a request, or in a part of one. By default that is the whole conversation. */
export function estimateTokens(agent: BudgetSource, content: Partial<RequestContent> = agent.log.conversation): number {
  const { bytes, images } = sizeOf(content);
  return Math.round(bytes * agent.tokenEstimate.tokensPerByte) + images * IMAGE_TOKENS;
}

/** Builds the request for a conversation. One that nearly fills the window asks for a shorter reply, so as to get one. */
export function buildRequest(scope: BudgetScope, content: RequestContent = scope.agent.log.conversation): ModelRequest {
  const { system, tools, messages } = content;
  const { output, window, isAssumed } = budgetFor(scope);
  const left = isAssumed ? output : Math.max(MIN_OUTPUT_TOKENS, window - estimateTokens(scope.agent, content));
  const maxOutputTokens = Math.min(output, left);
  return { system, tools, messages, effort: scope.model.effort, maxOutputTokens, cacheKey: scope.agent.log.id };
}

/** Returns the size of a request as the server counted it, cached tokens included. */
export const promptTokens = ({ input, cacheRead, cacheWrite }: Usage): number => input + cacheRead + cacheWrite;

/** Updates the estimate from the server's count for the conversation as it stands, unless the count is implausible. */
export function calibrate({ tokenEstimate, log }: BudgetSource, tokens: number): void {
  const { bytes, images } = sizeOf(log.conversation);
  const rate = clampRatio((tokens - images * IMAGE_TOKENS) / bytes);
  if (rate && bytes > MIN_CALIBRATION_BYTES) tokenEstimate.tokensPerByte = rate;
}

/** Returns the most tokens that a compaction's summary may take. */
export const summaryTokens = ({ room, compactAt }: Budget): number =>
  Math.floor(Math.min(MAX_SUMMARY_TOKENS, room / 8, compactAt / 5));

/** Whether a message is the user's own words, and not a note from flash. */
export const isFromUser = (message?: Message): boolean => message?.role === "user" && message.said !== undefined;

/** Returns the index of the prompt that began the latest turn, or 0 if there is none. */
export function promptIndex(messages: readonly Message[]): number {
  const index = messages.findLastIndex((message) => message.role === "user" && message.said === "prompt");
  return Math.max(0, index);
}

/**
 * Returns how many bytes each result of a batch of calls may take. Of the room that a compaction would leave, one
 * result may take a third, and the whole batch half.
 */
export function bytesPerResult(scope: BudgetScope, calls = 1): number {
  const { agent } = scope;
  const { system, tools, messages } = agent.log.conversation;
  const budget = budgetFor(scope);
  const kept = estimateTokens(agent, {
    system,
    tools,
    messages: messages.slice(promptIndex(messages)).filter(isFromUser),
  });
  const free = budget.room - kept - summaryTokens(budget);
  const rate = Math.max(agent.tokenEstimate.tokensPerByte, USUAL_TOKENS_PER_BYTE);
  return Math.max(MIN_RESULT_BYTES, Math.floor((free * Math.min(1 / 3, 0.5 / calls)) / rate));
}

/** What fills a model's window, in tokens. `parts` names each kind of content, largest first. */
export type ContextUsage = Pick<Budget, "window" | "isAssumed" | "reserved" | "compactAt"> & {
  tokens: number;
  parts: [name: string, tokens: number][];
};

/** Works out what fills the window. By default it measures the conversation as it stands. */
export function measureContext(
  scope: BudgetScope,
  content: RequestContent = scope.agent.log.conversation,
): ContextUsage {
  const { agent } = scope;
  const { system, tools, messages } = content;
  const inMessages = (test: (message: Message) => unknown) =>
    estimateTokens(agent, { messages: messages.filter(test) });
  const parts: ContextUsage["parts"] = [
    ["system prompt and instructions", estimateTokens(agent, { system })],
    ["tool definitions", estimateTokens(agent, { tools })],
    ["your messages", inMessages(isFromUser)],
    ["summary, attachments and notes", inMessages((message) => message.role === "user" && !message.said)],
    ["replies and calls", inMessages((message) => message.role === "assistant")],
    ["tool results", inMessages((message) => message.role === "tool")],
  ];
  const { window, isAssumed, reserved, compactAt } = budgetFor(scope);
  return {
    window,
    isAssumed,
    reserved,
    compactAt,
    tokens: estimateTokens(agent, content),
    parts: parts.filter(([, tokens]) => tokens > 0).sort((a, b) => b[1] - a[1]),
  };
}
