// The models that a session uses: its own, and the others that profiles, children and the council may choose.

import { UsageError } from "../base/errors.ts";
import type { ModelAlias } from "../config/aliases.ts";
import type { Endpoint } from "../config/endpoint.ts";
import type { Effort, ModelChoice } from "../config/schema.ts";
import { loadDialect } from "../llm/dialects/index.ts";
import type { Connection } from "../llm/http.ts";
import { lacksModel, resolveTarget } from "../llm/target.ts";
import type { Dialect, ModelInfo, Target } from "../llm/types.ts";
import type { TurnEnd } from "./events.ts";

/** A model that is ready to be sent requests. */
export type ReadyModel = { connection: Connection; target: Target; dialect: Dialect; effort: Effort };

/** Where a pool gets its endpoints. It asks at each use, so a changed key or model applies from the next one. */
type ModelSource = {
  /**
   * Returns the endpoint for a name under "providers" and a model's id or alias. What is left out is the session's own.
   * Throws a `UsageError` if there is none.
   */
  endpoint(provider?: string, model?: string): Endpoint;
  /** Is called before `endpoint` for a model that has a slash and no provider, and so may mean `provider/model`. */
  examine(model: string, lacksModel: (endpoint: Endpoint) => Promise<boolean>): Promise<void>;
  effort(): Effort;
  connect(endpoint: Endpoint): Connection;
  /** Is told of each model before its first request. */
  onReady(target: Target): void;
  /** The most that all requests may cost, in US dollars, and what they have cost so far. */
  budget?: { limit: number; spent(): number };
};

/** Prepares models, and keeps what is learnt about each, such as its window, for the next turn. */
export type ModelPool = Pick<ModelSource, "endpoint" | "connect"> & {
  /** Returns the session's model, as changed by each of `choices` in turn. */
  use(choices: readonly (ModelChoice | undefined)[], signal: AbortSignal): Promise<ReadyModel>;
  /** Whether --max-cost was given, so that every request needs a price. */
  hasBudget: boolean;
  /** Returns the end of the turn if the budget is spent, and so no more requests may be made. */
  checkBudget(): TurnEnd | undefined;
};

/** `inheritedEffort` was chosen before the model was, and so gives way to the effort of the model's alias. */
type MergedChoice = ModelChoice & { inheritedEffort?: Effort };

function mergeChoices(choices: readonly (ModelChoice | undefined)[]): MergedChoice {
  const merged: MergedChoice = {};
  for (const choice of choices) {
    if (choice?.provider || choice?.model) {
      merged.inheritedEffort = merged.effort ?? merged.inheritedEffort;
      merged.effort = undefined;
    }
    // One provider's model id means nothing to another.
    if (choice?.provider) merged.model = undefined;
    merged.provider = choice?.provider || merged.provider;
    merged.model = choice?.model ?? merged.model;
    merged.effort = choice?.effort ?? merged.effort;
  }
  return merged;
}

/** Returns what is known of a model, with the output limit and the prices that its alias gives. */
function withAlias(model: ModelInfo, { max_output_tokens, prices }: ModelAlias): ModelInfo {
  const perToken = (perMillion: number) => perMillion / 1e6;
  return {
    ...model,
    maxOutputTokens: max_output_tokens ?? model.maxOutputTokens,
    prices: prices
      ? {
          input: perToken(prices.input),
          output: perToken(prices.output),
          cacheRead: perToken(prices.cache_read ?? prices.input),
          cacheWrite: perToken(prices.cache_write ?? prices.input),
        }
      : model.prices,
  };
}

function noPricesError({ endpoint, model }: Target): UsageError {
  const example = `"models": {"${endpoint.alias?.name ?? model.id}": {"prices": {"input": 3, "output": 15}}}`;
  return new UsageError(
    `--max-cost needs the prices of ${model.id}, and the server does not list them. ` +
      `Give them in the config, in US dollars per million tokens: ${example}.`,
  );
}

/** Creates an empty pool. */
export function createModelPool(source: ModelSource): ModelPool {
  const prepared = new Map<string, ReadyModel>();
  const { budget } = source;
  return {
    endpoint: source.endpoint,
    connect: source.connect,
    hasBudget: Boolean(budget),
    checkBudget() {
      if (!budget || budget.spent() < budget.limit) return undefined;
      const spent = Number(budget.spent().toPrecision(3));
      return { stop: "max_cost", error: `Stopped: the requests have cost $${spent}. Raise --max-cost.` };
    },
    async use(choices, signal) {
      const chosen = mergeChoices(choices);
      if (!chosen.provider && chosen.model?.includes("/"))
        await source.examine(chosen.model, (asked) => lacksModel(source.connect(asked), signal));
      const endpoint = source.endpoint(chosen.provider, chosen.model);
      const { alias } = endpoint;
      // The effort of the session's own alias is part of `source.effort`, where the user can overrule it.
      const aliasEffort = chosen.provider || chosen.model ? alias?.effort : undefined;
      const effort = chosen.effort ?? aliasEffort ?? chosen.inheritedEffort ?? source.effort();
      const key = JSON.stringify([endpoint, effort]);
      const known = prepared.get(key);
      // A refusal may have changed the target's dialect since.
      if (known) return Object.assign(known, { dialect: await loadDialect(known.target.dialect) });

      const connection = source.connect(endpoint);
      // A slow `api_key_command` must not use up the little time that the model list is given.
      await connection.keys?.withKey(signal);
      const target = await resolveTarget(connection, effort, signal, {
        needsPrices: Boolean(budget) && !alias?.prices,
      });
      if (alias) target.model = withAlias(target.model, alias);
      if (budget && !target.model.prices) throw noPricesError(target);
      source.onReady(target);
      const ready = { connection, target, effort, dialect: await loadDialect(target.dialect) };
      prepared.set(key, ready);
      return ready;
    },
  };
}
