// Tells the model what it may do, so that it need not find out by being denied.

import { clip } from "../../base/text.ts";
import type { Mode, Settings } from "../../config/schema.ts";
import type { Rule } from "../../policy/rule-syntax.ts";
import type { Policy } from "../../policy/verdict.ts";

const MAX_RULE_LIST_CHARS = 1500;

const whenGated = (attended: boolean): string => (attended ? "need the user's approval" : "are denied");

function describeFreedom(mode: Mode, gated: string): string {
  return {
    ask: `Reading is free; file changes and commands ${gated}.`,
    files: `File changes are allowed; commands ${gated}.`,
    auto: `File changes and commands are allowed, as is curl to servers you started; other network use, installs, sudo, paths outside the project and git commands that discard work ${gated}.`,
    unguarded: "Every command and every path on the drive is allowed.",
  }[mode];
}

/** Says in a sentence what the policy's mode and restriction permit. */
export function describeMode({ mode, restriction, allowsReadOnlyCommands }: Policy, attended: boolean): string {
  const gated = whenGated(attended);
  const gatesCommands = mode === "ask" || mode === "files";
  const readers =
    gatesCommands && allowsReadOnlyCommands ? " Read-only commands, such as git log and ls, are free." : "";
  if (!restriction) return describeFreedom(mode, gated) + readers;
  if (restriction === "reading") return "You can read, and change nothing.";
  const commands =
    gatesCommands && !allowsReadOnlyCommands
      ? gated
      : "can run if they use only git diff, grep, ls, cat and other such readers, and run none of the project's code";
  return `You can read, and change nothing. Commands ${commands}.`;
}

/** Says what the sandbox permits. It is empty if that is off. */
export function describeSandbox({ sandbox, sandbox_network: patterns }: Settings): string {
  if (!sandbox) return "";
  const limits =
    "Commands run in a sandbox: they write only in the project and $TMPDIR, and reach only your own servers.";
  const named = `These have the network, each in a call with no other program but cd, tail and the like: ${patterns.join(", ")}`;
  return patterns.length > 0 ? `${limits} ${clip(named, MAX_RULE_LIST_CHARS)}` : limits;
}

/** Lists the user's rules, a line for each kind. It is empty if there are none. */
export function describeRules({ rules, mode, restriction }: Policy, attended: boolean): string {
  const line = (title: string, isListed: (rule: Rule) => boolean) => {
    const texts = [...new Set(rules.filter(isListed).map(({ text }) => text))];
    return texts.length > 0 ? [clip(`${title}: ${texts.join(", ")}`, MAX_RULE_LIST_CHARS)] : [];
  };
  const allowsMore = mode !== "unguarded" && !restriction;
  return [
    ...line(
      "The user also allows these (each part of a command must fit)",
      ({ action }) => action === "allow" && allowsMore,
    ),
    ...line("These always need approval", ({ action }) => action === "ask" && attended),
    ...line("These are always denied", ({ action }) => action === "deny" || (action === "ask" && !attended)),
  ].join("\n");
}
