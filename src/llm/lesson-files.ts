// Stores lessons for later launches, in one file for each endpoint and model. A file that cannot be read or written
// only costs one more refusal.

import { hash } from "node:crypto";
import { mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Environment } from "../base/environment.ts";
import { ignoreErrors } from "../base/errors.ts";
import { readUpTo, writeAtomically } from "../base/files.ts";
import { type JsonObject, numberOf, objectOf, parseJson } from "../base/json.ts";
import { boolean, integer, list, number, object, oneOf, optional, string } from "../base/schema.ts";
import { DIALECTS, EFFORTS } from "../config/schema.ts";
import type { Connection } from "./http.ts";
import { lessonsFolder } from "./lessons.ts";
import { OPTIONAL_FIELDS } from "./quirks.ts";
import type { Lesson, Target } from "./types.ts";

const VERSION = 1;
const MAX_FILE_BYTES = 64 * 1024;
const MAX_LESSONS = 50;

/** The quirks that can be learnt. A file with any other is ignored. */
const learntQuirks = object(
  {
    dialect: optional(oneOf(DIALECTS)),
    efforts: optional(list(oneOf(EFFORTS))),
    assumedWindow: optional(integer(1024)),
    defaultOutputTokens: optional(integer(255)),
    maxOutputTokens: optional(integer(255)),
    refusedFields: optional(list(oneOf(Object.values(OPTIONAL_FIELDS).flat()))),
    outputLimitField: optional(oneOf(["max_tokens", "max_completion_tokens"])),
    systemRole: optional(oneOf(["system", "user"])),
    reasoningPlaceholder: optional(string({ maxLength: 1 })),
    needsThoughtSignatures: optional(boolean),
    needsShortCallIds: optional(boolean),
    needsReplyAfterResults: optional(boolean),
    hasProgressUpdates: optional(boolean),
    thinking: optional(oneOf(["budget", "adaptive"])),
  },
  { rejectUnknownKeys: true },
);
const storedLessons = list(object({ quirks: learntQuirks, expiresAt: number }));

/** The name is a digest, since a URL may have a secret in it. */
const fileFor = (env: Environment, { endpoint, model }: Target): string =>
  join(lessonsFolder(env), `${hash("sha256", `${endpoint.baseUrl} ${model.id}`).slice(0, 32)}.json`);

const readFile = (file: string): JsonObject =>
  objectOf(parseJson(ignoreErrors(() => readUpTo(file, MAX_FILE_BYTES))?.toString() ?? ""));

const isNewer = ({ version }: JsonObject): boolean => (numberOf(version) ?? 0) > VERSION;

/** Returns the lessons in a file's JSON, or none if it is damaged or of another version. */
export const lessonsIn = ({ version, lessons }: JsonObject): Lesson[] =>
  (version === VERSION && storedLessons.read(lessons)) || [];

/** Returns the stored lessons of a target, expired ones included. */
export function loadLessons({ network, trace }: Connection, target: Target): Lesson[] {
  const file = fileFor(network.env, target);
  const stored = readFile(file);
  if (isNewer(stored)) trace?.(`${file} is ignored, since a newer flash wrote it`);
  return lessonsIn(stored);
}

/** Stores a target's lessons, apart from the temporary ones, in place of those that were stored. A newer flash's file stays. */
export function saveLessons(env: Environment, target: Target): void {
  const lasting = (target.lessons ?? []).filter(({ isTemporary }) => !isTemporary).slice(-MAX_LESSONS);
  ignoreErrors(() => {
    const file = fileFor(env, target);
    if (isNewer(readFile(file))) return;
    if (lasting.length === 0) return rmSync(file, { force: true });
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeAtomically(file, JSON.stringify({ version: VERSION, lessons: lasting }), 0o600);
  });
}
