// The slash commands. The palette and /help come from this table.

import { UsageError } from "../base/errors.ts";
import { plural } from "../base/text.ts";
import { dialectFor } from "../llm/hosts.ts";
import { type App, addHeader } from "./app.ts";
import { emptyChat } from "./chat.ts";
import { EDITOR_HELP } from "./input/editor.ts";
import { openModels, setModel } from "./models.ts";
import { effortCommand, modeCommand, openSettings } from "./settings.ts";
import { tableLines } from "./views/menu.ts";
import { dollars } from "./views/messages.ts";

export type SlashCommand = { name: string; help: string; argument?: string; run(app: App, argument: string): unknown };

type Pair = readonly [string, string];

function showPage({ state }: App, title: string, pairs: Pair[]): void {
  state.panel = { type: "page", title, lines: tableLines(pairs), top: 0 };
}

async function status(app: App): Promise<void> {
  const { state, options, config } = app;
  const { endpoint, chat } = state;
  const model = endpoint.model ?? chat.model?.id ?? "";
  const window = chat.model?.contextWindow ?? endpoint.contextWindow;
  showPage(app, "Status", [
    ["Model", `${model} (${dialectFor(endpoint, model)}), effort ${state.effort}`],
    ["Endpoint", `${endpoint.baseUrl}${endpoint.provider ? ` (${endpoint.provider})` : ""}`],
    [
      "Context",
      `${plural(chat.contextTokens ?? 0, "token")} of ${window?.toLocaleString("en-US") ?? "an unknown window"}`,
    ],
    [
      "Mode",
      `${state.mode}, ${plural(options.rules.length, "rule")}, sandbox ${options.settings.sandbox ? "on" : "off"}`,
    ],
    ["Project", [options.workspace.root, ...options.workspace.added].join(", ")],
    ["Config", config.file],
    ["Session", (await app.engine()).transcriptFile],
  ]);
}

function usage(app: App): void {
  const pairs = [...app.state.chat.usage].map(
    ([model, { requests, input, output, cacheRead, cacheWrite, cost }]): Pair => {
      const counts = Object.entries({ in: input + cacheWrite, cached: cacheRead, out: output }).map(
        ([name, count]) => `${count.toLocaleString("en-US")} ${name}`,
      );
      return [
        model,
        [plural(requests, "request"), ...counts, ...(cost === undefined ? [] : [dollars(cost)])].join(" · "),
      ];
    },
  );
  if (pairs.length > 0) showPage(app, "Usage", pairs);
  else app.notify("Nothing has been sent yet.");
}

async function copy(app: App): Promise<void> {
  const text = app.state.chat.lastAnswer;
  if (!text) throw new UsageError("There is no answer to copy yet.");
  if (await (await import("./input/clipboard.ts")).copyText(text)) return app.notify("Copied the last answer.");
  if (!app.surface.copy) throw new UsageError("There is no clipboard here. Install wl-clipboard or xclip.");
  app.surface.copy(text);
  app.notify("Asked the terminal to copy the last answer. Not every terminal allows that.");
}

async function clear(app: App): Promise<void> {
  const { state } = app;
  Object.assign(state, { steering: [], queue: [], images: [] });
  await app.closeEngine();
  app.surface.clear?.();
  state.chat = emptyChat();
  addHeader(app);
}

async function help(app: App): Promise<void> {
  const { KEY_HELP } = await import("./bindings.ts");
  const typed: Pair[] = [
    ["@path", "Attach a file or an image"],
    ["!command", "Run it, and show the model its output"],
  ];
  showPage(app, "Help", [
    ...COMMANDS.map(({ name, help }): Pair => [`/${name}`, help]),
    ...typed,
    ...KEY_HELP,
    ...EDITOR_HELP,
  ]);
}

export const COMMANDS: SlashCommand[] = [
  {
    name: "model",
    argument: "model id",
    help: "Choose a model, from any provider",
    run: (app, id) => (id ? setModel(app, app.state.endpoint, id) : openModels(app)),
  },
  { name: "effort", argument: "level", help: "Set how hard the model thinks", run: effortCommand },
  { name: "mode", argument: "mode", help: "Set what runs without asking", run: modeCommand },
  { name: "settings", help: "Change what is saved in the config", run: (app) => openSettings(app) },
  { name: "status", help: "Show the model, endpoint and session", run: status },
  { name: "usage", help: "Show the tokens used, and their cost", run: usage },
  { name: "copy", help: "Copy the last answer", run: copy },
  { name: "clear", help: "Start a new conversation", run: clear },
  { name: "help", help: "List the commands and keys", run: help },
  { name: "exit", help: "Leave flash", run: (app) => app.surface.quit() },
];
