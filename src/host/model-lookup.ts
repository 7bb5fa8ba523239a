// Asks the server about the session's model outside a turn, for what is shown of it.

import { createModelPool } from "../agent/model-pool.ts";
import { ignoreErrors } from "../base/errors.ts";
import { didYouMean } from "../base/suggest.ts";
import { clip } from "../base/text.ts";
import { findModel } from "../llm/catalogue.ts";
import { listModelsQuickly } from "../llm/target.ts";
import type { CommandContext } from "./session-parts.ts";

/** Learns the model's window and prices, which a turn would otherwise be the first to. A failure is left for that turn. */
async function lookUpModel({ project, models, controls, conversation, signal }: CommandContext): Promise<void> {
  const { usage } = conversation();
  if (usage.model) return;
  const currentChoice = () =>
    JSON.stringify(ignoreErrors(() => models.endpoint(undefined, controls.get().profile?.model)));
  const askedAbout = currentChoice();
  // A pool keeps what it has learnt, so the agent's own would remember a server that is not up yet as having no list.
  const pool = createModelPool({
    endpoint: models.endpoint,
    examine: models.examine,
    effort: () => "auto",
    connect: await project.connector(),
    onReady: usage.addPrices,
  });
  const ready = await pool.use([{ model: controls.get().profile?.model }], signal).catch(() => undefined);
  if (currentChoice() === askedAbout) usage.model ??= ready?.target.model;
}

/** Warns, once, if resuming brought back a model that the server does not list. */
async function checkRestoredModel(context: CommandContext): Promise<void> {
  const resumed = context.conversation();
  if (!resumed.hasUncheckedModel) return;
  resumed.hasUncheckedModel = false;
  const warning = await unlistedModelWarning(context);
  if (warning) context.warn(warning);
}

/** Completes the usage in the session's state: the requests of earlier runs, and the model's window and prices. */
export async function loadUsage(context: CommandContext): Promise<undefined> {
  const { conversation, signal, detach } = context;
  detach();
  await Promise.all([conversation().usage.addEarlierRuns(signal), lookUpModel(context), checkRestoredModel(context)]);
}

/** Returns a warning if the server lists its models in time, and the session's model is not among them. */
export async function unlistedModelWarning({ project, models, signal }: CommandContext): Promise<string | undefined> {
  const endpoint = models.endpoint();
  const id = endpoint.model;
  // An alias is no slip of the keyboard, and is the usual way to name a model that a server does not list.
  if (!id || endpoint.alias) return undefined;
  const connect = await project.connector();
  const listed = await listModelsQuickly(connect(endpoint), signal);
  if (listed.length === 0 || findModel(listed, id)) return undefined;
  const known = [...listed.map((model) => model.id), ...models.aliases().map(({ name }) => name)];
  return `The server does not list "${clip(id, 100)}".${didYouMean(id, known)} /model shows what it has.`;
}
