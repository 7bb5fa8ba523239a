// The second half of the table of errors: refusals that say what the server wants instead. Each row suggests quirks,
// and learning.ts tries the first suggestion that changes the request. So a row need not check that its field was sent.

import { EFFORTS, type Effort } from "../config/schema.ts";
import { anyOf, type Complaint, findNumber, OUTPUT_LIMIT, tokenCountsIn } from "./complaint.ts";
import { nearestEffort } from "./efforts.ts";
import { OPTIONAL_FIELDS, type Quirks, type Sent, type Suggestion } from "./quirks.ts";

type RefusalRule = {
  /** The message must match all of these. */
  says: RegExp[];
  suggest(message: string, sent: Sent): Suggestion[];
  /** Where the facts come from. */
  source: string;
};

const REFUSES = anyOf(
  "un(supported|known|recogni[sz]ed|expected|available)",
  "(not|n't|no longer) (be |currently |yet )?(support|allow|permit|accept|recogni[sz]e|available|enabled|valid|a valid|expected)",
  "invalid|forbidden|reject|refus|deprecated|disallowed|additional propert|cannot (find|be)|only (\\w+ )?(support|allow)",
  "(must|should) be|one of|\\b(remove|omit|drop)\\b",
);
const TOO_MUCH = anyOf(
  "too (large|high|big|many)|exceed|greater|larger|higher|more than|above|at most|up to|less than|no more",
  "\\bmaximum\\b|\\blimit|\\bcap|range|between|[<>≤]",
);
/** A reply that is any shorter is of no use to an agent. */
const MIN_AFFORDABLE_TOKENS = 256;

const always = (quirks: Quirks, change: string) => (): Suggestion[] => [{ quirks, change }];

/** Says whether a message names a field. One that is also an ordinary word must be quoted, or introduced as a field. */
function namesField(message: string, name: string): boolean {
  if (name.includes("_")) return new RegExp(`\\b${name}\\b`).test(message);
  const introduction = "(param(eter)?|field|argument|property|key)s?( supplied)?:? ";
  return new RegExp(`(['"\`.]|^|${introduction})${name}(?![\\w]|\\.\\w)`, "i").test(message);
}

function dropNamedFields(message: string): Suggestion[] {
  return Object.entries(OPTIONAL_FIELDS)
    .filter(([name]) => namesField(message, name))
    .map(([name, refusedFields]) => ({ quirks: { refusedFields }, change: `leaves out "${name}"` }));
}

function lowerOutputLimit(message: string, sent: Sent): Suggestion[] {
  const isExcluded = (count: number) =>
    findNumber(message, ["# \\(exclusive\\)", "(?:less than|below|<) `?#"]) === count;
  const stated = tokenCountsIn(message).filter((count) => count < sent.outputTokens);
  const limit = stated[0] ? stated[0] - Number(isExcluded(stated[0])) : undefined;
  // With no figure to go by, the limits that most older models have are tried.
  const guesses = /too \w|exceed|out of range/i.test(message) ? [16_384, 8192, 4096] : [];
  const limits = limit ? [limit] : guesses.filter((usual) => usual < sent.outputTokens);
  return limits.map((maxOutputTokens) => ({
    quirks: { maxOutputTokens },
    change: `asks for at most ${maxOutputTokens} output tokens`,
  }));
}

function affordableLimit(message: string, sent: Sent): Suggestion[] {
  const maxOutputTokens = findNumber(message, ["afford\\D{0,12}#"]) ?? 0;
  if (maxOutputTokens < MIN_AFFORDABLE_TOKENS || maxOutputTokens >= sent.outputTokens) return [];
  const change = `asks for at most ${maxOutputTokens} output tokens, which is all that the account's credit covers`;
  return [{ quirks: { maxOutputTokens }, change, isTemporary: true }];
}

function effortSuggestion(efforts: readonly Effort[], sent: Sent): Suggestion {
  const next = nearestEffort(sent.effort, { efforts });
  return { quirks: { efforts }, change: next === "auto" ? "sends no effort" : `sends the effort "${next}"` };
}

const withoutSentEffort = (sent: Sent, efforts: readonly Effort[] = sent.quirks.efforts ?? EFFORTS): Suggestion =>
  effortSuggestion(
    efforts.filter((effort) => effort !== sent.effort && effort !== "auto"),
    sent,
  );

/** Suggests the efforts that the message lists, or else all but the refused one, or else none at all. */
function otherEfforts(message: string, sent: Sent): Suggestion[] {
  const words = new Set(message.toLowerCase().split(/[^\w]+/));
  const listed = EFFORTS.filter((effort) => effort !== "auto" && effort !== sent.effort && words.has(effort));
  if (listed.length > 0) return [withoutSentEffort(sent, listed)];
  const blamesValue = words.has(sent.effort) || words.has("value") || words.has("level");
  return [blamesValue ? withoutSentEffort(sent) : effortSuggestion([], sent)];
}

function otherRoute(message: string): Suggestion[] {
  // The route in use may be named too, but suggesting it changes nothing.
  const routes = [
    ["responses", /(v1| )\/responses|responses (api|endpoint)/i, "Responses"],
    ["openai", /chat\/completions|chat completions (api|endpoint)/i, "Chat Completions"],
    ["anthropic", /v1\/messages|messages (api|endpoint)/i, "Messages"],
  ] as const;
  return routes
    .filter(([, name]) => name.test(message))
    .map(([dialect, , label]) => ({ quirks: { dialect }, change: `uses the ${label} API` }));
}

const SYSTEM_AS_USER: Suggestion = {
  quirks: { systemRole: "user" },
  change: "puts the system prompt in the first message",
};

/** Every row that matches is used, in this order. */
const REFUSAL_RULES: RefusalRule[] = [
  { says: [/afford/i], suggest: affordableLimit, source: "OpenRouter, in openclaude issue 1263" },
  {
    says: [/responses|completions|messages/i],
    suggest: otherRoute,
    source: "OpenAI, in openclaude issue 1957",
  },
  {
    says: [anyOf("reasoning.summar", "summar\\w+ of (the )?reasoning", "verif.{0,80}summar", "summar.{0,80}verif")],
    suggest: always({ refusedFields: ["reasoning.summary"] }, "asks for no summary of the reasoning"),
    source: "OpenAI, in litellm issue 16032",
  },
  {
    says: [OUTPUT_LIMIT, TOO_MUCH],
    suggest: lowerOutputLimit,
    source: "Anthropic's, OpenAI's, DeepSeek's and Gemini's errors, in public reports",
  },
  {
    says: [/max_(completion_)?tokens/, anyOf("\\buse\\b|instead|required", REFUSES.source)],
    suggest: () =>
      (["max_completion_tokens", "max_tokens"] as const).map((outputLimitField) => ({
        quirks: { outputLimitField },
        change: `sends "${outputLimitField}"`,
      })),
    source: "openai 7.79.0, which deprecates max_tokens; Mistral, which refuses its successor",
  },
  {
    says: [anyOf("display", "anthropic-beta"), REFUSES],
    suggest: always({ hasProgressUpdates: false }, "asks for no progress updates"),
    source: "Anthropic's reference for progress updates",
  },
  {
    says: [/thinking|budget_tokens/i, /adaptive|budget_tokens|enabled/i, REFUSES],
    suggest(message, sent) {
      if (sent.effort === "none" || /display/.test(message)) return [];
      if (sent.quirks.thinking === "adaptive")
        return [{ quirks: { thinking: "budget" }, change: "asks for thinking with a budget" }];
      return /adaptive/i.test(message)
        ? [{ quirks: { thinking: "adaptive" }, change: "asks for adaptive thinking" }]
        : [];
    },
    source: "Anthropic's errors for thinking.type, in public reports",
  },
  {
    says: [/thinking|reasoning/i, /disabled|\boff\b|mandatory|always|required/i],
    suggest: (_, sent) => (sent.effort === "none" ? [withoutSentEffort(sent)] : []),
    source: "Anthropic's errors for thinking.type, in public reports",
  },
  {
    says: [/reasoning_content/, /missing|required|must|needs?\b|passed back|empty/i],
    suggest: always({ reasoningPlaceholder: " " }, "gives every reply some reasoning_content"),
    source: "Kimi, in openclaw issue 71491; DeepSeek's thinking guide",
  },
  {
    says: [/thought.?signature/i, /missing|required|must/i],
    suggest: always({ needsThoughtSignatures: true }, "marks the calls that have no thought signature"),
    source: "Google's page on thought signatures",
  },
  {
    says: [
      anyOf(
        "effort",
        "(thinking|reasoning|think)[_ ]?(level|value)",
        "support (thinking|reasoning)(?![\\w.]\\w)",
        `['"\`](${EFFORTS.slice(2).join("|")})['"\`]`,
      ),
      anyOf("expected|does not", REFUSES.source),
    ],
    suggest: otherEfforts,
    source: "OpenAI's, Azure's and Anthropic's errors, in public reports",
  },
  {
    says: [/call.?id/i, /\b(9|nine)\b/i],
    suggest: always({ needsShortCallIds: true }, "shortens the ids of calls"),
    source: "mistral-common issue 169",
  },
  {
    says: [
      anyOf("alternat", "(user|assistant)\\W.{0,60}tool", "tool\\W.{0,60}(user|assistant)", "role order", "order of"),
    ],
    suggest: always({ needsReplyAfterResults: true }, "puts a reply between a tool's result and your next message"),
    source: "crush issue 279; opencode issue 5034",
  },
  {
    says: [/\bdeveloper\b/i, REFUSES],
    suggest: (_, sent) =>
      sent.quirks.systemRole === "developer"
        ? [{ quirks: { systemRole: "system" }, change: 'uses the role "system"' }]
        : [SYSTEM_AS_USER],
    source: "openai 7.79.0, where the role is OpenAI's own",
  },
  {
    says: [
      anyOf("\\bsystem\\W{1,3}(role|message|prompt|instruction)", "role.{0,60}\\bsystem\\b"),
      anyOf("only", REFUSES.source),
    ],
    suggest: () => [SYSTEM_AS_USER],
    source: "mistral.rs issue 506; opencode issue 5034",
  },
  {
    // Some templates count the system prompt as a turn.
    says: [/must alternate/i],
    suggest: () => [SYSTEM_AS_USER],
    source: "mistral.rs issue 45",
  },
  {
    says: [REFUSES],
    suggest: dropNamedFields,
    source: "Mistral, in crush issue 1590; pi-ai's options for compatibility",
  },
  {
    says: [/\bmodel\b/i, /chat.?completion/i, /not (work|accessible|supported|available)/i],
    suggest: always({ dialect: "responses" }, "uses the Responses API"),
    source: "OpenAI, in openclaude issue 1957",
  },
];

/** Lists the changes that a refusal asks for, the most likely first. */
export const suggestionsFor = ({ message }: Complaint, sent: Sent): Suggestion[] =>
  REFUSAL_RULES.filter(({ says }) => says.every((pattern) => pattern.test(message))).flatMap(({ suggest }) =>
    suggest(message, sent),
  );
