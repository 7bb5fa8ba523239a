// The slash commands about the model's window: /context and /compact.

import type { ContextUsage } from "../../agent/context/budget.ts";
import { plural } from "../../base/text.ts";
import { addTokens, emptyUsage } from "../../llm/parts.ts";
import type { ModelUsage } from "../events.ts";
import { submitWork } from "../submit.ts";
import type { SlashHandler } from "./command.ts";

type Row = [name: string, value: string];

const figure = (count: number): string => count.toLocaleString("en-US");

function windowRows({ tokens, window, isAssumed, parts, reserved, compactAt }: ContextUsage): Row[] {
  const share = (count: number) => `${figure(count)} (${Math.round((100 * count) / window)}%)`;
  return [
    ["Window", `${figure(window)} tokens${isAssumed ? ', assumed ("context_window" sets it)' : ""}`],
    ["In use", `about ${share(tokens)}`],
    ...parts.map(([name, count]): Row => [`  ${name}`, share(count)]),
    ["Kept for the reply", share(reserved)],
    ["Compacts at", share(compactAt)],
  ];
}

function describeCacheHits(byModel: readonly ModelUsage[]): string {
  const total = emptyUsage();
  for (const usage of byModel) addTokens(total, usage);
  const sent = total.input + total.cacheRead + total.cacheWrite;
  return sent > 0
    ? `${Math.round((100 * total.cacheRead) / sent)}% of ${plural(sent, "token")} sent`
    : "nothing sent yet";
}

/** `/context` shows what fills the model's window, and how much of what was sent the provider had cached. */
export const showContext: SlashHandler = async (_, { conversation, limits, signal, detach }) => {
  const { engine, usage } = conversation();
  const started = await engine(signal);
  // The model's window may have to be fetched from the server.
  detach();
  const rows = windowRows(await started.measure(signal));
  await usage.addEarlierRuns(signal);
  // A one-shot run has sent nothing of its own.
  if (!limits.isOneShot) rows.push(["Cache hits", describeCacheHits(usage.totals().byModel)]);
  return { type: "table", title: "Context", rows };
};

/** `/compact [FOCUS]` starts a turn that summarises the older conversation. */
export const compact: SlashHandler = ({ argument }, context) => {
  context.turns.requireIdle();
  return submitWork({ type: "compact", focus: argument }, { text: `/compact ${argument}`.trim() }, context);
};
