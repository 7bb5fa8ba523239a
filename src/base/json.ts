// Types and readers for JSON from servers, files and models, which is never trusted to have a shape. Each reader gives
// a value of the wanted type or a harmless stand-in. To refuse bad data with a message, use schema.ts.

declare global {
  // These are in Node 24, and not yet in TypeScript's own declarations.
  interface JSON {
    rawJSON(text: string): BigNumber;
    isRawJSON(value: unknown): boolean;
  }
}

/**
 * A number beyond 2^53, such as a 64-bit id, kept as its digits because a `number` would round it. `JSON.stringify`
 * writes it as the number that it was. `structuredClone` and spreading turn it into an ordinary object.
 */
export interface BigNumber {
  readonly rawJSON: string;
}

/** Any JSON value. */
export type Json = null | boolean | number | BigNumber | string | Json[] | JsonObject;

/** A JSON object. Reading a key that it lacks gives `undefined`. */
export type JsonObject = { [key: string]: Json | undefined };

/** Whether a value is a number that `parseJson` kept as its digits. */
const isBigNumber = (value: unknown): value is BigNumber => JSON.isRawJSON(value);

/** Whether a value is an object, and not an array, a `BigNumber` or `null`. */
export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !isBigNumber(value);

/** Returns the value if it is an object, and otherwise an empty object. */
export const objectOf = (value: Json | undefined): JsonObject => (isObject(value) ? value : {});

/** Returns the objects in an array, without its other items. Anything but an array gives an empty one. */
export const objectsOf = (value: Json | undefined): JsonObject[] =>
  Array.isArray(value) ? value.filter(isObject) : [];

/** Returns the value if it is a string, and otherwise an empty string. */
export const stringOf = (value: Json | undefined): string => (typeof value === "string" ? value : "");

/** Returns the value if it is a finite number, and otherwise `undefined`. A `BigNumber` is rounded. */
export function numberOf(value: unknown): number | undefined {
  const number = isBigNumber(value) ? Number(value.rawJSON) : value;
  return typeof number === "number" && Number.isFinite(number) ? number : undefined;
}

/** Whether a value is a number of any size. `JSON.stringify` gives its digits. */
export const isNumber = (value: unknown): boolean => typeof value === "number" || isBigNumber(value);

const MAX_DEPTH = 256;
const MAX_CONTAINERS = 1_000_000;

/** Whether a value has more than `depth` levels of nested arrays and objects. */
export const isDeeperThan = (value: Json | undefined, depth: number): boolean =>
  (Array.isArray(value) || isObject(value)) &&
  (depth === 0 || Object.values(value).some((item) => isDeeperThan(item, depth - 1)));

function hasFewContainers(text: string): boolean {
  if (text.length <= MAX_CONTAINERS) return true;
  const opener = /[[{]/g;
  for (let count = 1; opener.test(text); count++) if (count > MAX_CONTAINERS) return false;
  return true;
}

// 2^53 has 16 digits. A reviver makes parsing several times slower, so it is used only for text that may need it.
const MAY_HOLD_BIG_NUMBER = /(?:^|[\s:,[])-?\d{16}/;

function keepBigNumber(_key: string, value: unknown, { source = "" }: { source?: string } = {}): unknown {
  const isBig = typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER && /^-?\d{16}/.test(source);
  return isBig ? JSON.rawJSON(source) : value;
}

/**
 * Parses JSON without throwing, and without rounding a number beyond 2^53, which becomes a `BigNumber`.
 *
 * Returns `undefined` for invalid JSON, and also for JSON with so many objects that it would exhaust the memory, or so
 * deep that it would exhaust the stack when it is written out again.
 */
export function parseJson(text: string): Json | undefined {
  try {
    if (!hasFewContainers(text)) return undefined;
    const value = JSON.parse(text, MAY_HOLD_BIG_NUMBER.test(text) ? keepBigNumber : undefined);
    return text.length > 2 * MAX_DEPTH && isDeeperThan(value, MAX_DEPTH) ? undefined : value;
  } catch {
    return undefined;
  }
}

/** Returns a deep copy of JSON data, without its undefined fields. Strings are shared, which makes it cheap. */
export function copyJson<T>(value: T): T {
  if (Array.isArray(value)) return value.map(copyJson) as T;
  if (!isObject(value)) return value;
  // Assigning to "__proto__" would set the prototype, unless the copy has such a key already.
  const copy: Record<string, unknown> = Object.hasOwn(value, "__proto__") ? { ["__proto__"]: undefined } : {};
  for (const key of Object.keys(value)) if (value[key] !== undefined) copy[key] = copyJson(value[key]);
  return copy as T;
}

/** Returns a table's own entry for a name. Use it for names from outside, so that "constructor" finds nothing. */
export const lookup = <T>(table: Readonly<Record<string, T>>, name: string): T | undefined =>
  Object.hasOwn(table, name) ? table[name] : undefined;
