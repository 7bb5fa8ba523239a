// The job tool.

import { clip, oneLine } from "../../base/text.ts";
import { defineTool, failure, type Job } from "../tool.ts";

const heading = ({ id, label, state }: Job): string => `Job ${id} (${oneLine(label, 100)}): ${state}`;

/** The tool that lists background jobs, reads one's new output, waits for its end or stops it. */
export const job = defineTool({
  name: "job",
  description: "List background jobs, read one's new output, wait for its end, or stop it.",
  access: "none",
  otherNames: ["Bash", "Shell"],
  display: { subjectArgument: "action" },
  parameters: {
    action: { type: "string", choices: ["list", "output", "wait", "stop"] },
    id: { type: "id", optional: true },
    timeout_ms: { type: "integer", optional: true },
  },
  effect: ({ action, id }) =>
    id || action === "list" ? { subject: `${action} ${id ?? ""}`.trim() } : failure(`"${action}" needs an id.`),
  async run({ action, id, timeout_ms }, { jobs, settings, signal }) {
    const list = () => jobs.all().map(heading).join("\n") || "There are no jobs.";
    if (action === "list") return { ok: true, text: list() };
    const found = jobs.all().find((each) => each.id === id);
    if (!found) return failure(`There is no job ${clip(id ?? "", 20)}.\n${list()}`);

    const defaultMs = action === "wait" ? settings.command_timeout_ms : 0;
    const waitMs = Math.min(timeout_ms || defaultMs, settings.max_command_timeout_ms);
    if (action === "stop") await found.stop();
    else await found.until(action === "wait" ? "end" : "output", waitMs, signal);
    signal.throwIfAborted();
    return { ok: true, text: `${heading(found)}\n${found.collect() || "(no new output)"}` };
  },
});
