// Finds hooks: executables that flash runs at certain events. A project's hooks are trusted as a whole folder, since a
// hook may call the files beside it. hook-runner.ts runs them.

import { statSync } from "node:fs";
import { relative } from "node:path";
import { ignoreErrors, reasonOf } from "../base/errors.ts";
import { isExecutable, readUpTo } from "../base/files.ts";
import type { JsonObject } from "../base/json.ts";
import { nearest } from "../base/suggest.ts";
import type { ProjectLocation } from "../config/paths.ts";
import type { TrustRequest } from "../policy/trust.ts";
import { type FileReporter, type Reporter, reporterFor } from "./diagnostics.ts";
import { sourcesOf } from "./layouts.ts";
import { allEntries, filesUnder, KIB, type Source, visibleEntries } from "./sources.ts";

const EVENTS = ["PreToolUse", "PostToolUse", "Notification", "Stop"] as const;
const MAX_FOLDER_BYTES = 16 * KIB * KIB;

/** The events at which hooks run. Only a plugin has hooks for the first two. */
export const HOOK_EVENTS = ["SessionStart", "UserPromptSubmit", ...EVENTS] as const;

/** The name of an event at which hooks run, which is also the file name of its hook. */
export type HookEvent = (typeof HOOK_EVENTS)[number];

/** How to run a plugin's hook. */
type HookCommand = {
  argv: string[];
  env: Record<string, string>;
  timeoutMs?: number;
  /** Its author does not expect it to be waited for, so it cannot block anything. */
  isAdvisory: boolean;
  /** Returns the inputs to run it with, for an event that has this one. There are none if it is not for that event. */
  inputsFor(input: JsonObject): JsonObject[];
  /** Whether its plugin has changed since it was trusted. */
  hasChanged(): boolean;
};

/** An executable to run at an event. */
export type Hook = {
  event: HookEvent;
  /** Its file. For a plugin's hook, which has a `command`, this only names it in messages. */
  path: string;
  command?: HookCommand;
  /** For a project's hook, the `file` of the trust request that must be granted before it may run. */
  trustFile?: string;
  /** For a project's hook, its folder, with the fingerprint that the folder had when trust was requested. */
  trustedFolder?: Source & { fingerprint: string };
};

/**
 * Returns text that changes whenever a file under `folder` changes its name, its bytes or whether it is executable.
 * Throws unless it can read them all. trust.json holds a hash of this text, so changing its form revokes all trust.
 */
export function folderFingerprint(folder: Source): string {
  const { hash } = process.getBuiltinModule("node:crypto");
  const fail = (path: string, reason: string): never => {
    throw new Error(path === folder.path ? reason : `${relative(folder.path, path)}: ${reason}`);
  };
  let bytesLeft = MAX_FOLDER_BYTES;
  const files = filesUnder(folder, allEntries, fail).map(({ name, real }) => {
    const bytes = readUpTo(real, bytesLeft) ?? fail(folder.path, "it holds more than 16 MiB");
    bytesLeft -= bytes.length;
    return [name, real, statSync(real).mode & 0o100, hash("sha256", bytes)];
  });
  return JSON.stringify(files);
}

function hasWindowsShebang(path: string): boolean {
  const start = ignoreErrors(() => readUpTo(path, KIB * KIB))?.toString("latin1", 0, 256) ?? "";
  return /^#!.*\r\n/.test(start);
}

/** Returns the hooks directly in a folder, and reports each file there that is not a working hook. */
function hooksIn(folder: Source, reportFile: FileReporter): Hook[] {
  const warn = (path: string, reason: string) => reportFile(path, "warning", reason);
  const files = filesUnder(folder, (real, isTop) => (isTop ? visibleEntries(real) : []), warn);
  const hooks: Hook[] = [];
  for (const { name, path } of files) {
    const event = EVENTS.find((known) => known === name);
    if (event) {
      if (hasWindowsShebang(path)) warn(path, "its first line ends in CRLF, so it may not start. Save it with LF");
      if (isExecutable(path)) hooks.push({ event, path });
      else warn(path, "it is not executable. Run chmod +x on it");
      continue;
    }
    // A file such as Stop.sh was probably meant as a hook, unless that hook exists and may be calling it.
    const meant = nearest(name.replace(/\..*/, ""), EVENTS);
    if (meant && !files.some((file) => file.name === meant)) warn(path, `it runs only if it is named ${meant}`);
    else reportFile(path, "skipped", `it is not named for an event: ${EVENTS.join(", ")}`);
  }
  return hooks;
}

/**
 * Finds the user's hooks and then the project's, with a trust request for each project folder that has some. No hook
 * replaces another. The caller must drop those whose request is not granted.
 */
export function findHooks(project: ProjectLocation, report: Reporter): { hooks: Hook[]; requests: TrustRequest[] } {
  const reportFile = reporterFor("hook", report);
  const hooks: Hook[] = [];
  const requests: TrustRequest[] = [];
  for (const folder of sourcesOf(project, "hooks").reverse()) {
    const found = hooksIn(folder, reportFile);
    if (found.length === 0) continue;
    if (!folder.boundary) {
      hooks.push(...found);
      for (const { path } of found) reportFile(path, "loaded");
      continue;
    }
    try {
      const fingerprint = folderFingerprint(folder);
      const grants = found.map(({ event, path }) => `run ${relative(project.root, path)} at every ${event} event`);
      requests.push({ file: folder.path, content: fingerprint, grants });
      for (const hook of found) {
        hooks.push({ ...hook, trustFile: folder.path, trustedFolder: { ...folder, fingerprint } });
        reportFile(hook.path, "loaded", "it runs only with trust");
      }
    } catch (error) {
      reportFile(folder.path, "warning", `its hooks are off, since not all of it can be checked (${reasonOf(error)})`);
    }
  }
  return { hooks, requests };
}
