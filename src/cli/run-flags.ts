// Reads the values of the flags that bound a run or shape its answer: --timeout, --max-cost and --output-schema.

import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { UsageError } from "../base/errors.ts";
import type { JsonObject } from "../base/json.ts";
import { expandHome } from "../base/paths.ts";
import { readSettingsDocument } from "../config/file.ts";
import type { Flags } from "./flags.ts";

const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
const DURATION_PART = /(\d+(?:\.\d+)?)(ms|s|m|h)/g;
const MAX_TIMEOUT_HOURS = 500;
const MAX_SCHEMA_CHARS = 100_000;
const SCHEMA_REFUSALS = {
  tooLarge: "which is too large for --output-schema. Give a smaller schema.",
  notText: "Save it as UTF-8.",
};

/** Returns the time that --timeout allows, in milliseconds, if it is given. A bare number is in seconds, as for `timeout`. */
export function timeoutFlag({ timeout }: Flags): number | undefined {
  if (timeout === undefined) return undefined;
  const text = /^[\d.]+$/.test(timeout) ? `${timeout}s` : timeout;
  let total = 0;
  for (const [, amount, unit] of text.matchAll(DURATION_PART))
    total += Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS];
  if (text.replace(DURATION_PART, "") !== "" || total < 1 || total > MAX_TIMEOUT_HOURS * UNIT_MS.h)
    throw new UsageError(`--timeout must be a time such as 90s, 10m or 1h30m, of at most ${MAX_TIMEOUT_HOURS}h.`);
  return total;
}

/** Returns the US dollars that --max-cost allows, if it is given. */
export function maxCostFlag({ "max-cost": text }: Flags): number | undefined {
  if (text === undefined) return undefined;
  const dollars = Number(/^\$?(\d{1,9}|\d{0,9}\.\d+)$/.exec(text)?.[1]);
  if (!(dollars > 0)) throw new UsageError("--max-cost must be an amount of US dollars above 0, such as 0.50.");
  return dollars;
}

/** Reads the JSON Schema that --output-schema names, if it is given. */
export function outputSchemaFlag({ "output-schema": path }: Flags, cwd: string): JsonObject | undefined {
  if (path === undefined) return undefined;
  if (path.trimStart().startsWith("{")) throw new UsageError("--output-schema takes a file. Save the schema in one.");
  const file = resolve(cwd, expandHome(path, process.env));
  const schema = readSettingsDocument(file, SCHEMA_REFUSALS)?.value;
  if (!schema) throw new UsageError(`--output-schema: there is no file ${file}.`);
  // An empty settings file reads as {}, which as a schema would accept anything.
  if (Object.keys(schema).length === 0 && readFileSync(file, "utf8").trim() === "")
    throw new UsageError(`--output-schema: ${file} is empty.`);
  if (JSON.stringify(schema).length > MAX_SCHEMA_CHARS)
    throw new UsageError(`${file} is too large to send with each request. The limit is 100,000 characters.`);
  return schema;
}
