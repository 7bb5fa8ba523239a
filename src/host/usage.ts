// Adds up the tokens that a conversation has used, and what they cost.

import { addTokens, emptyUsage } from "../llm/parts.ts";
import type { ModelInfo, Origin, Target, Usage } from "../llm/types.ts";
import { contextTokensAfter, latestContextTokens } from "../sessions/conversation.ts";
import type { Entry } from "../sessions/record.ts";
import type { LockedSession } from "../sessions/saved.ts";
import type { ModelUsage, SessionState } from "./events.ts";

/** The running totals of one conversation. */
export type UsageTracker = {
  /** Counts a new entry's tokens. */
  add(entry: Entry): void;
  /** Counts the requests that a resumed conversation made in earlier runs. The first call reads its whole transcript. */
  addEarlierRuns(signal: AbortSignal): Promise<void>;
  totals(): SessionState["usage"];
  /** Takes note of a model's prices, which give the cost of its later requests. */
  addPrices(target: Target): void;
  /** What is known of the model that the latest turn used. */
  model?: ModelInfo;
};

function costOf({ input, output, cacheRead, cacheWrite }: Usage, prices: NonNullable<ModelInfo["prices"]>): number {
  const cached = cacheRead * (prices.cacheRead ?? prices.input) + cacheWrite * (prices.cacheWrite ?? prices.input);
  return input * prices.input + output * prices.output + cached;
}

/** One or more requests to one model, with the sum of their usage. */
type Requests = { origin: Origin; usage: Usage; count: number };

function requestOf(entry: Entry): Requests | undefined {
  const isRequest = entry.type === "spent" || (entry.type === "assistant" && entry.stop !== "interrupted");
  return isRequest ? { origin: entry.origin, usage: entry.usage, count: 1 } : undefined;
}

function addUsage(total: Usage, usage: Usage, cost: number | undefined): void {
  addTokens(total, usage);
  if (cost !== undefined) total.cost = (total.cost ?? 0) + cost;
}

// Two providers may charge differently for one model.
const priceKey = (host: string, model: string) => `${host} ${model}`;

/** Adds up the requests in the first `bytes` bytes of a transcript. Those whose cost is recorded are kept apart. */
async function readRequests(file: string, bytes: number, signal: AbortSignal): Promise<Requests[]> {
  const sums = new Map<string, Requests>();
  function add(entry: Entry): void {
    const request = requestOf(entry);
    if (!request) return;
    const { origin, usage } = request;
    const key = `${priceKey(origin.host, origin.model)} ${usage.cost === undefined}`;
    const sum = sums.get(key) ?? { origin, usage: emptyUsage(), count: 0 };
    addUsage(sum.usage, usage, usage.cost);
    sum.count++;
    sums.set(key, sum);
  }
  const { requestSteps, runSteps } = await import("../sessions/reader.ts");
  await runSteps(requestSteps(file, bytes, add), signal);
  return [...sums.values()];
}

/** Creates a tracker with nothing counted. `resumed` is the saved conversation that it goes on from, if there is one. */
export function createUsageTracker(resumed?: Pick<LockedSession, "file" | "wholeBytes" | "recent">): UsageTracker {
  const sinceOpening = new Map<string, ModelUsage>();
  const pricesByModel = new Map<string, ModelInfo["prices"]>();
  /** They are priced whenever they are shown, since the prices may be learnt later. */
  let earlier: Requests[] | undefined;
  let contextTokens = resumed && latestContextTokens(resumed.recent);

  function countInto(byModel: Map<string, ModelUsage>, { origin: { host, model }, usage, count }: Requests): void {
    const total = { ...(byModel.get(model) ?? { ...emptyUsage(), model, requests: 0 }) };
    const prices = pricesByModel.get(priceKey(host, model));
    addUsage(total, usage, usage.cost ?? (prices && costOf(usage, prices)));
    total.requests += count;
    byModel.set(model, total);
  }

  function costSinceOpening(): number | undefined {
    const costs = [...sinceOpening.values()].map(({ cost }) => cost ?? Number.NaN);
    const total = costs.reduce((sum, cost) => sum + cost, 0);
    return costs.length === 0 || Number.isNaN(total) ? undefined : Number(total.toFixed(8));
  }

  return {
    addPrices({ endpoint, model }) {
      if (model.prices) pricesByModel.set(priceKey(new URL(endpoint.baseUrl).host, model.id), model.prices);
    },
    add(entry) {
      // A rewind to the very start leaves no size to show.
      contextTokens = contextTokensAfter(entry) ?? (entry.type === "checkpoint" ? undefined : contextTokens);
      const request = requestOf(entry);
      if (request) countInto(sinceOpening, request);
    },
    async addEarlierRuns(signal) {
      if (resumed) earlier ??= await readRequests(resumed.file, resumed.wholeBytes, signal);
    },
    totals() {
      const byModel = new Map(sinceOpening);
      for (const requests of earlier ?? []) countInto(byModel, requests);
      return { byModel: [...byModel.values()], contextTokens, costUsd: costSinceOpening() };
    },
  };
}

/** Formats a cost in US dollars, with a third decimal for a small one. */
export const dollars = (cost: number): string => `$${cost.toFixed(cost > 0 && cost < 0.1 ? 3 : 2)}`;
