// Judges a shell command: the classifier says what each part does, and the mode and the rules say what follows.

import { lstatSync, readdirSync } from "node:fs";
import { isInside, resolvePath } from "../base/paths.ts";
import { oneLine } from "../base/text.ts";
import { mayHoldKeys } from "../config/paths.ts";
import type { Rule } from "../config/permissions.ts";
import { shownPath } from "../tools/workspace.ts";
import { classify } from "./classifier/classify.ts";
import type { Finding, Part, World } from "./classifier/model.ts";
import { subcommandStarts } from "./classifier/options.ts";
import { programName } from "./classifier/programs.ts";
import { governs, matchesCommand, matchesPath } from "./rules.ts";
import type { Span } from "./shell/syntax.ts";
import { type Objection, type Policy, ruleObjection } from "./verdict.ts";

function remembered<T>(look: (key: string) => T, otherwise: T): (key: string) => T {
  const known = new Map<string, T>();
  return (key) => {
    try {
      if (!known.has(key)) known.set(key, look(key));
    } catch {
      known.set(key, otherwise);
    }
    return known.get(key) as T;
  };
}

/** The disk as it is now, for one command. */
export function realWorld({ workspace, env, ownFolders }: Policy): World {
  const [home = "", , config] = ownFolders;
  const resolve = remembered((path) => resolvePath("/", path), { real: "/", links: [] });
  return {
    workspace,
    env,
    ownFolders,
    holdsKeys: (real) =>
      real === config || (isInside(home, real) && mayHoldKeys(real.slice(home.length).split("/")[1] ?? "")),
    resolve: (folder, path) => resolve(path.startsWith("/") ? path : `${folder}/${path}`),
    kindOf: remembered((real) => {
      const stats = lstatSync(real, { throwIfNoEntry: false });
      return stats && (stats.isDirectory() ? "folder" : "file");
    }, undefined),
    list: remembered((real) => readdirSync(real), []),
  };
}

/** The ways to write a part that a deny rule should see through: `/usr/bin/git -C app push` is `git push`. */
function spellings({ words, alias }: Part): string[][] {
  return [words, ...(alias ? [alias] : [])].flatMap(([program = "", ...args]) => {
    const starts = subcommandStarts(args.map((text) => ({ text, span: { start: 0, end: 0 } })));
    return [[program, ...args], ...[0, ...starts].map((start) => [programName(program), ...args.slice(start)])];
  });
}

const accessesOf = { list: [], read: ["read"], use: ["read", "write"], write: ["write"], remove: ["write"] } as const;

export function judgeCommand(text: string, realCwd: string, policy: Policy, world: World): Objection[] {
  const { mode, rules, workspace } = policy;
  const parts = classify(text, realCwd, world);
  const quoted = ({ start, end }: Span) => `\`${oneLine(text.slice(start, end), 60)}\``;
  const commandRules = rules.filter(({ tool }) => tool === "run_command");
  const guards = commandRules.filter(({ action, pattern }) => action !== "allow" && pattern);
  const allows = (words: string[]) =>
    commandRules.some((rule) => rule.action === "allow" && matchesCommand(rule, words));
  const pathRules = (access: "read" | "write", { place }: Part["touches"][number]): Rule[] =>
    rules.filter((rule) => governs(rule, "run_command", access) && matchesPath(rule, place, workspace.root));

  /** A variable is also covered by a rule that spells it out in front of its command. */
  function isAllowed(part: Part, index: number): boolean {
    if (part.kind === "redirect") return false;
    const end = parts.findIndex((other, i) => i >= index && other.kind !== "variable");
    const start = parts.findLastIndex((other, i) => i < index && other.kind !== "variable") + 1;
    const whole = parts.slice(start, end + 1).flatMap(({ words }) => words);
    const spellsOut = (rule: Rule) =>
      rule.action === "allow" && /^\w+=/.test(rule.pattern ?? "") && matchesCommand(rule, whole);
    return allows(part.words) || (end > start && commandRules.some(spellsOut));
  }

  function fromFinding({ category, reason, span, level }: Finding, allowed: boolean): Objection[] {
    const objection = { category, span, reason: `${quoted(span)} ${reason}.` };
    if (level === "catastrophic") return [{ ...objection, verdict: mode === "unguarded" ? "ask" : "refuse" }];
    // Hidden code may be exactly what a rule forbids.
    const stands = mode === "unguarded" ? level === "hidden" && guards.length > 0 : level !== undefined || !allowed;
    return stands ? [{ ...objection, verdict: "ask" }] : [];
  }

  function fromRules(part: Part): Objection[] {
    const forms = guards.length > 0 && part.kind !== "redirect" ? spellings(part) : [];
    const matched = guards.filter((rule) => forms.some((words) => matchesCommand(rule, words)));
    const named = part.touches.flatMap((touch) =>
      accessesOf[touch.access]
        .flatMap((access) => pathRules(access, touch))
        .filter(({ action }) => action !== "allow")
        // Naming a path is not proof of using it, so even a deny rule only asks.
        .map(
          (rule): Objection => ({
            ...ruleObjection(rule, shownPath(workspace, touch.place.real)),
            verdict: "ask",
            span: touch.span,
          }),
        ),
    );
    return [...matched.map((rule) => ({ ...ruleObjection(rule, quoted(part.span)), span: part.span })), ...named];
  }

  /** In the modes that trust no command. A redirection is a file change like any other. */
  function isCovered(part: Part, allowed: boolean): boolean {
    if (part.kind !== "redirect") return allowed || part.kind === "glue";
    const isWritable = (touch: Part["touches"][number]) =>
      touch.place.real.startsWith(`${workspace.scratch}/`) ||
      pathRules("write", touch).some(({ action }) => action === "allow");
    return (
      mode === "files" || allows(["*"]) || part.touches.every((touch) => touch.access === "read" || isWritable(touch))
    );
  }

  const allowed = commandRules.length > 0 ? parts.map(isAllowed) : [];
  const objections = parts.flatMap((part, i) => [
    ...part.findings.flatMap((finding) => fromFinding(finding, allowed[i] ?? false)),
    ...fromRules(part),
  ]);
  if (mode === "auto" || mode === "unguarded") return objections;
  if (!allowed.includes(true))
    return [...objections, { verdict: "ask", reason: "Commands need approval in this mode." }];
  const uncovered = parts.filter((part, i) => !isCovered(part, allowed[i] ?? false));
  return [
    ...objections,
    ...uncovered.map(
      ({ span }): Objection => ({ verdict: "ask", span, reason: `No allow rule covers ${quoted(span)}.` }),
    ),
  ];
}
