// Which endpoint and model a session uses. It looks its endpoint up in the config at each use, so a key that is replaced
// is never sent again. The address changes only when the session is told to switch.

import { ignoreErrors, UsageError } from "../base/errors.ts";
import { lookup } from "../base/json.ts";
import { findAlias } from "../config/aliases.ts";
import { type Endpoint, noEndpointError } from "../config/endpoint.ts";
import type { SettingChange } from "../config/file.ts";
import type { Effort } from "../config/schema.ts";
import {
  defaultQuery,
  type EndpointQuery,
  type EndpointSource,
  findEndpoint,
  launchChoice,
  type NamedModel,
  topLevelQuery,
  withModel,
} from "./launch-endpoint.ts";
import type { AliasInfo, ProviderInfo } from "./replies.ts";

/**
 * A session's choice of endpoint and model. Where a method takes a `provider`, "" is the config's own endpoint. A
 * `model` is an id or an alias.
 */
export type ModelSelection = {
  /** Returns the endpoint for a provider and a model, by default the session's own. Throws a `UsageError` if there is none. */
  endpoint(provider?: string, model?: string): Endpoint;
  /**
   * Works out whether a name with a slash means `provider/model`, which `endpoint` then takes it for. It does if it starts
   * with a provider's name, and `lacksModel` finds that the session's server has no model of the whole name.
   */
  examine(name: string, lacksModel: (endpoint: Endpoint) => Promise<boolean>): Promise<void>;
  /** Switches the session's endpoint, its model, or both. */
  select(choice: { provider?: string; model?: string }): void;
  /** Returns the effort of the session's alias, unless the user has chosen an effort since they chose the model. */
  aliasEffort(): Effort | undefined;
  /** Takes note that the user has chosen an effort. */
  ignoreAliasEffort(): void;
  /** Lists the session's endpoint, and then the other saved ones. */
  providers(): ProviderInfo[];
  aliases(): AliasInfo[];
  /** Returns the changes that would make the current choice the default. There are none for an endpoint that is not saved. */
  changesToSave(): SettingChange[];
};

/** A model, the query that finds its endpoint, and that endpoint as it was last seen in the config. */
type Choice = NamedModel & { query: EndpointQuery; endpoint: Endpoint };

const providerIn = (name: string): string => /^([^/]+)\/./.exec(name)?.[1] ?? "";

const isSame = (a: Endpoint, b: Endpoint) => a.provider === b.provider && a.baseUrl === b.baseUrl;

/** Creates a session's selection, starting from the launch's endpoint. `projectModel` is a trusted project's choice. */
export function createModelSelection(source: EndpointSource, projectModel?: string): ModelSelection {
  const { config, overrides } = source;

  function chooseAtLaunch(): Choice {
    const choice = launchChoice(source, projectModel);
    const endpoint = findEndpoint(config.user(), choice.query);
    if (!endpoint) throw noEndpointError(config.user());
    return { ...choice, endpoint };
  }
  // These are fixed now, so that another session that saves a new default does not move this one.
  const atLaunch = ignoreErrors(chooseAtLaunch);
  const launchQuery = ignoreErrors(() => defaultQuery(source));
  let chosen = atLaunch;
  /** The names that mean `provider/model`, each after the address of the server that lacks it as an id. */
  const qualifiedNames = new Set<string>();
  let usesAliasEffort = !overrides.effort;

  function own(): Choice {
    chosen ??= chooseAtLaunch();
    const { query, endpoint } = chosen;
    // Someone else may have edited the config, and this conversation must not follow it to another server.
    const configured = ignoreErrors(() => findEndpoint(config.user(), query));
    if (configured?.baseUrl === endpoint.baseUrl) chosen = { ...chosen, endpoint: configured };
    return chosen;
  }

  function locate(query: EndpointQuery): Pick<Choice, "query" | "endpoint"> {
    const endpoint = findEndpoint(config.user(), query);
    if (!endpoint) throw new UsageError(`${config.user().file} has no endpoint of its own. Name one of its providers.`);
    return { query, endpoint };
  }

  /** Returns a saved endpoint with its own model. It is exactly as the config has it: no variable's key is sent to it. */
  function saved(provider: string): Choice {
    const dialect = provider === (atLaunch?.endpoint.provider ?? "") ? overrides.dialect : undefined;
    const found = locate({ overrides: { provider: provider || undefined, dialect }, env: {} });
    const name = found.endpoint.model;
    // Its model may be an alias that leads to another provider, and then it has none of its own.
    const model = ignoreErrors(() => ({ name, alias: findAlias(config.user(), name, provider) }));
    return { ...found, ...model };
  }

  function resolve(provider: string | undefined, name: string | undefined): Choice {
    if (!name) return provider === undefined ? own() : saved(provider);
    if (provider === undefined && qualifiedNames.has(`${own().endpoint.baseUrl} ${name}`))
      return resolve(providerIn(name), name.slice(name.indexOf("/") + 1));
    const alias = findAlias(config.user(), name, provider);
    const named = provider ?? (alias?.provider || undefined);
    if (named !== undefined) return { ...saved(named), name, alias };
    if (!alias?.model) return { ...own(), name, alias };
    return { ...locate(topLevelQuery(config.user(), launchQuery ?? defaultQuery(source))), name, alias };
  }

  // One that cannot be used was warned about when the config was read.
  const allSaved = () =>
    ["", ...Object.keys(config.user().providers)].flatMap((provider) => ignoreErrors(() => saved(provider)) ?? []);

  return {
    endpoint(provider, model) {
      const choice = resolve(provider, model);
      return withModel(choice.endpoint, choice);
    },
    async examine(name, lacksModel) {
      const { providers, aliases } = config.user();
      if (!lookup(providers, providerIn(name)) || lookup(aliases, name)) return;
      const { endpoint, name: ownModel } = own();
      const key = `${endpoint.baseUrl} ${name}`;
      if (name === ownModel || qualifiedNames.has(key)) return;
      if (await lacksModel({ ...endpoint, model: name })) qualifiedNames.add(key);
    },
    select({ provider, model }) {
      const before = own();
      const after = resolve(provider, model);
      // One provider's model id means nothing to another, so the model stays only if the provider does.
      const keepsModel = !model && after.endpoint.provider === before.endpoint.provider;
      chosen = keepsModel ? { ...after, name: before.name, alias: before.alias } : after;
      usesAliasEffort ||= !keepsModel;
    },
    aliasEffort: () => (usesAliasEffort ? chosen?.alias?.effort : undefined),
    ignoreAliasEffort() {
      usesAliasEffort = false;
    },
    providers() {
      const current = own();
      const describe = ({ endpoint, name }: Choice) => ({ label: endpoint.provider ?? "default", model: name });
      const others = allSaved().filter(({ endpoint }) => !isSame(endpoint, current.endpoint));
      return [
        { ...describe(current), isCurrent: true },
        ...others.map((other) => ({ ...describe(other), provider: other.endpoint.provider ?? "", isCurrent: false })),
      ];
    },
    aliases: () =>
      Object.values(config.user().aliases).map(({ name, provider, model }) => ({
        name,
        provider,
        model: model || name,
        isCurrent: name === chosen?.alias?.name,
      })),
    changesToSave() {
      const { name, endpoint } = own();
      if (!name || !allSaved().some((other) => isSame(other.endpoint, endpoint))) return [];
      const path = endpoint.provider ? ["providers", endpoint.provider, "model"] : ["model"];
      const changes: SettingChange[] = [{ path, value: name }];
      const isDefault = (config.user().settings.provider || undefined) === endpoint.provider;
      return isDefault ? changes : [...changes, { path: ["provider"], value: endpoint.provider ?? null }];
    },
  };
}
