// An interactive launch: set-up if it is the first, then the REPL.

import { UsageError } from "../base/errors.ts";
import { TOOLS } from "../tools/index.ts";
import { warn } from "./console.ts";
import type { Flags } from "./flags.ts";
import { endpointFor, engineOptions, imagesFor, modeFlag, openConfig, rejectAbsolute } from "./launch.ts";

export async function runInteractive(flags: Flags): Promise<number> {
  if (flags["output-format"]) throw new UsageError('--output-format is for one-shot runs. Add -p "PROMPT".');
  if (!process.stdout.isTTY) rejectAbsolute(flags);
  let config = openConfig();
  for (const warning of config.warnings) warn(warning);
  if (!endpointFor(flags, config) && process.stdout.isTTY) {
    await (await import("./setup.ts")).runSetup(config);
    config = openConfig();
  }

  const { default_mode, auto_approve } = config.settings;
  const saved = default_mode === "unguarded" && !process.stdout.isTTY ? "ask" : default_mode;
  const mode = modeFlag(flags) ?? saved ?? (auto_approve ? "files" : "ask");
  const options = { ...engineOptions(flags, config), tools: TOOLS, mode, attended: true };
  const { runPlainRepl } = await import("./plain-repl.ts");
  return runPlainRepl(options, { text: flags.prompt, images: await imagesFor(flags) });
}
