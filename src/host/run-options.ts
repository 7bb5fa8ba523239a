// Checks the launch's options that shape every session of a project: its own rules and its tools.

import { UsageError } from "../base/errors.ts";
import type { Redactor } from "../base/secrets.ts";
import { didYouMean } from "../base/suggest.ts";
import { clip } from "../base/text.ts";
import type { Rule } from "../policy/rule-syntax.ts";
import type { Overrides } from "./overrides.ts";

/** The launch's options, and what hides the keys in a message about them. */
export type OptionsSource = { overrides: Overrides; redactor: Redactor };

/** Parses the rules of --allow and --deny. Throws a `UsageError` if one is malformed. */
export async function launchRules({ overrides, redactor }: OptionsSource): Promise<Rule[]> {
  if (!overrides.allow && !overrides.deny) return [];
  const { parseGuard, parseRule } = await import("../policy/rule-syntax.ts");
  return (["allow", "deny"] as const).flatMap((action) =>
    (overrides[action] ?? []).flatMap((text) => {
      const rule = action === "allow" ? parseRule(action, text) : parseGuard(action, text);
      if (typeof rule !== "string") return [rule].flat().map((each) => ({ ...each, source: `--${action}` }));
      throw new UsageError(`--${action} ${clip(redactor.text(text), 100)} is not a rule. ${rule}`);
    }),
  );
}

/** Returns the tools that --tools names, by flash's names, if it is given. Throws a `UsageError` for an unknown one. */
export async function launchTools({ overrides, redactor }: OptionsSource): Promise<string[] | undefined> {
  if (overrides.tools === undefined) return undefined;
  const { parseToolList } = await import("../extensions/tool-names.ts");
  const entries = parseToolList(overrides.tools);
  if (entries.length === 0 || entries.some(({ hasPattern }) => hasPattern))
    throw new UsageError(
      "--tools takes names with commas between them, as in read_file,grep. For a pattern, use --allow.",
    );
  const unknown = entries.find(({ tools }) => tools.length === 0)?.written;
  if (unknown === undefined) return entries.flatMap(({ tools }) => tools);
  const names = (await import("../tools/index.ts")).toolNames(() => true);
  throw new UsageError(
    `--tools: there is no tool "${clip(redactor.text(unknown), 60)}".${didYouMean(unknown, names)} There are: ${names.join(", ")}.`,
  );
}
