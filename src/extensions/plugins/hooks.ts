// Reads the hooks of a plugin, which are in the form of Claude Code's hooks.json. One that flash cannot run is named with
// the reason, and costs only itself.

import { join } from "node:path";
import type { Environment } from "../../base/environment.ts";
import { ignoreErrors, messageOf } from "../../base/errors.ts";
import { lstatIfExists, readUpTo } from "../../base/files.ts";
import { isObject, type Json, type JsonObject, numberOf, objectOf, stringOf } from "../../base/json.ts";
import { findProgram } from "../../base/programs.ts";
import { clip, singleQuoted } from "../../base/text.ts";
import { HOOK_EVENTS, type Hook, type HookEvent } from "../hooks.ts";
import { KIB } from "../sources.ts";
import { type ClaudeInput, claudeInputs } from "./hook-input.ts";
import { fillVariables, type Plugin, variablesOf } from "./installed.ts";
import { contentOf, optionVariable, pathsNamedIn } from "./manifest.ts";

const MAX_HOOKS = 200;
const MAX_MATCHER_CHARS = 1000;

/** A plugin's hooks, a line on each for the question about trust, and what will not work as its author meant. */
type PluginHooks = { hooks: Hook[]; grants: string[]; notes: string[] };

/** Returns the test that a `matcher` stands for: a list of names, or else a regular expression. Throws if it is neither. */
function parseMatcher(matcher: string): (subject: string) => boolean {
  if (matcher.length > MAX_MATCHER_CHARS) throw new Error("its matcher is over 1,000 characters");
  if (matcher === "" || matcher === "*") return () => true;
  const names = matcher.split(/[|,]/).map((name) => name.trim());
  if (/^[\w ,|-]+$/.test(matcher)) return (subject) => names.includes(subject);
  const pattern = new RegExp(matcher);
  return (subject) => pattern.test(subject);
}

/** Whether a call may fit an `if` such as "Bash(git push:*)": the pattern's plain pieces are in it, in their order. */
function mayFit(rule: string, { input, subjects = [] }: ClaudeInput): boolean {
  const [, tool = "", pattern = ""] = /^([^(]*)(?:\((.*)\))?$/s.exec(rule.trim()) ?? [];
  const { command, file_path } = objectOf(input.tool_input);
  const text = stringOf(command ?? file_path).replace(/\s+/g, " ");
  let end = 0;
  const isNext = (piece: string) => {
    const at = text.indexOf(piece, end);
    end = at + piece.length;
    return at >= 0;
  };
  const isTool = subjects.includes(tool) || (tool === "Edit" && subjects.includes("Write"));
  return isTool && (!text || pattern.split(/[: ]?\*+\/?/).every(isNext));
}

/** Returns the program and arguments of a handler. Throws an error that says why, if flash cannot run it. */
function argvOf(handler: JsonObject, variables: Record<string, string>, env: Environment): string[] {
  const type = stringOf(handler.type) || "command";
  if (type !== "command") throw new Error(`flash runs only hooks of the type "command", not "${clip(type, 20)}"`);
  const command = stringOf(handler.command);
  if (!command.trim()) throw new Error('it has no "command"');
  if (Array.isArray(handler.args)) {
    const withOptions = (word: string) => word.replace(/(?<=\$\{)user_config\.(\w+)/g, (_, key) => optionVariable(key));
    return [command, ...handler.args].map((word) => fillVariables(withOptions(String(word)), variables));
  }
  if (handler.shell === "powershell") throw new Error("it is for PowerShell");
  // A value that could be shell syntax is left for the shell to fill in.
  const plain = Object.fromEntries(Object.entries(variables).filter(([, value]) => /^[\w./-]+$/.test(value)));
  return [findProgram("bash", env.PATH) ?? "/bin/sh", "-c", fillVariables(command, plain)];
}

/** Says what is amiss with the plugin's files that a command names. */
function notesOnScripts(command: string, { root }: Plugin): string[] {
  return pathsNamedIn(command).flatMap((path) => {
    if (!lstatIfExists(join(root, path))) return `a hook names ${path}, which is not in the plugin`;
    const text = ignoreErrors(() => readUpTo(join(root, path), KIB * KIB))?.toString() ?? "";
    if (/^#!.*\r\n/.test(text)) return `${path} has CRLF line ends, so it may not start`;
    return text.includes("transcript_path") ? `${path} may read the transcript, and flash's has another form` : [];
  });
}

/** Lists each handler in the object of a hooks.json, with its event and its matcher. */
function handlersIn(content: JsonObject): { event: string; matcher: string; handler: Json | undefined }[] {
  const { description: _, $schema: __, ...events } = isObject(content.hooks) ? content.hooks : content;
  return Object.entries(events).flatMap(([event, groups]) =>
    [groups].flat().flatMap((group) => {
      const { matcher, hooks = group } = objectOf(group);
      return [hooks].flat().map((handler) => ({ event, matcher: stringOf(matcher), handler }));
    }),
  );
}

/**
 * Reads a plugin's hooks. `root` is the project's folder, and `hasChanged` says whether the plugin is still as it was
 * trusted. Throws a `UsageError` if one of its files cannot be parsed.
 */
export function readPluginHooks(
  plugin: Plugin,
  { root, env }: { root: string; env: Environment },
  hasChanged: () => boolean,
): PluginHooks {
  const options = Object.entries(plugin.options).map(([name, fallback]) => [name, env[name] ?? fallback] as const);
  const variables = { ...Object.fromEntries(options), ...variablesOf(plugin), CLAUDE_PROJECT_DIR: root };
  const result: PluginHooks = { hooks: [], grants: [], notes: [] };

  function add(event: HookEvent, matcher: string, handler: JsonObject): void {
    if (result.hooks.length >= MAX_HOOKS) throw new Error(`a plugin may have ${MAX_HOOKS} hooks`);
    const argv = argvOf(handler, variables, env);
    const matches = parseMatcher(matcher);
    const rule = stringOf(handler.if);
    const applies = (each: ClaudeInput) => (each.subjects?.some(matches) ?? true) && (!rule || mayFit(rule, each));
    const seconds = numberOf(handler.timeout) ?? 0;
    const isAdvisory = handler.async === true && handler.asyncRewake !== true;
    const command = {
      argv,
      env: variables,
      timeoutMs: seconds > 0 ? seconds * 1000 : undefined,
      isAdvisory,
      hasChanged,
      inputsFor: (input: JsonObject) =>
        claudeInputs(input, env)
          .filter(applies)
          .map((each) => each.input),
    };
    result.hooks.push({ event, path: `${event} of the plugin ${plugin.name}`, command });

    const words = Array.isArray(handler.args) ? handler.args.map((word) => singleQuoted(String(word))) : [];
    const written = [handler.command, ...words].join(" ");
    const only = rule || matcher.replace(/^\*$/, "");
    result.grants.push(`at ${event}${only && ` for ${only}`}, run ${written}`);
    result.notes.push(...notesOnScripts(written, plugin));
    if (handler.async || handler.asyncRewake) result.notes.push("flash waits for its hooks that are marked async");
  }

  const handlers = plugin.parts.hooks.flatMap((part) => handlersIn(contentOf(plugin.root, part)));
  for (const { event: name, matcher, handler } of handlers) {
    try {
      const event = HOOK_EVENTS.find((known) => known === name);
      if (!event) throw new Error("flash has no such event");
      add(event, matcher, objectOf(handler));
    } catch (error) {
      result.notes.push(`a ${clip(name, 40)} hook is not run: ${messageOf(error)}`);
    }
  }
  return { ...result, notes: [...new Set(result.notes)] };
}
