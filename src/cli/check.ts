// `flash --check`: prints the result of each check, with the fix for any that fails.

import { ignoreErrors, UsageError } from "../base/errors.ts";
import { loadConfig } from "../config/load.ts";
import { type CheckResult, warning } from "../host/check-result.ts";
import type { Project } from "../host/project.ts";
import { print } from "./console.ts";
import { type Launch, withProject } from "./launch.ts";
import { EXIT } from "./result.ts";

const LONGEST_TOPIC = "instructions";

const STATUSES: Record<CheckResult["status"], { mark: string; code: number }> = {
  ok: { mark: "✓", code: EXIT.done },
  skipped: { mark: "-", code: EXIT.done },
  warning: { mark: "!", code: EXIT.done },
  failed: { mark: "✗", code: EXIT.failure },
  misconfigured: { mark: "✗", code: EXIT.usage },
};

/** Gives the host's results, and then any mistakes in the key bindings, whose actions only the REPL knows. */
async function* allChecks(project: Project): AsyncGenerator<CheckResult> {
  yield* project.check();
  const keybindings = ignoreErrors(() => loadConfig(process.env).settings.keybindings);
  if (!keybindings) return;
  const { readKeybindings } = await import("../tui/key-config.ts");
  for (const text of readKeybindings(keybindings).problems) yield warning("keys", project.redact(text));
}

/** Runs the checks, and returns the exit code of the worst result. */
export function runCheck(launch: Launch): Promise<number> {
  const { flags } = launch;
  if (flags.absolute) throw new UsageError("--absolute needs an interactive terminal, and does not go with --check.");
  if (flags["output-format"]?.endsWith("json")) throw new UsageError("--check prints text only. Use its exit code.");
  return withProject(launch, async (project) => {
    let code = EXIT.done;
    for await (const { status, topic, text } of allChecks(project)) {
      print(`${STATUSES[status].mark} ${topic.padEnd(LONGEST_TOPIC.length)} ${text}\n`);
      code = Math.max(code, STATUSES[status].code);
    }
    return code;
  });
}
