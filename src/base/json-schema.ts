// Validates a value against a JSON Schema that a user has written. It knows the validation keywords of drafts 7 to
// 2020-12. A schema that it could not enforce is rejected, so that no value passes a check that was never made.

import { runInNewContext } from "node:vm";
import { isNumber, isObject, type Json, type JsonObject, lookup, numberOf, objectOf, stringOf } from "./json.ts";
import { resolvePointer, subschemasOf, TAKES_SCHEMA_MAP, TAKES_SCHEMAS } from "./subschemas.ts";
import { clip } from "./text.ts";

/** How many schemas deep a check may go. */
const MAX_DEPTH = 200;
/** How long a check may take. A `pattern` with nested repeats can otherwise run for years. */
const MAX_CHECK_MS = 5000;

const UNSUPPORTED_KEYWORDS = ["$dynamicRef", "$recursiveRef", "unevaluatedItems", "unevaluatedProperties"];
/** Matches the keywords whose schemas are for the value itself, and not for a part of it. */
const FOR_SAME_VALUE = /^((any|one|all)Of|not|if|then|else|dependentSchemas)$/;
const NUMBER_KEYWORDS = /^((min|max)(imum|Length|Items|Properties|Contains)|exclusiveM(in|ax)imum|multipleOf)$/;
const TYPES = ["array", "boolean", "integer", "null", "number", "object", "string"];

/** Where a check is. */
type Position = {
  /** The whole schema, for `$ref`. */
  root: Json;
  /** The path of the value within the whole value. */
  path: string;
  depth: number;
  /** What `firstProblem` has found, by object or list and then by schema. */
  known: Map<Json, Map<Json, string | undefined>>;
};

const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : value === undefined ? [] : [value]);
const show = (value: Json | undefined): string => clip(JSON.stringify(value) ?? "", 200);

/** Returns a text that is the same for equal values, whatever the order of their keys. */
const canonical = (value: Json | undefined): string =>
  JSON.stringify(value, (_, item) =>
    isObject(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
  );

function hasType(value: Json, type: Json): boolean {
  if (type === "integer") return Number.isInteger(value);
  if (value === null) return type === "null";
  return type === (Array.isArray(value) ? "array" : typeof value);
}

/** Returns what a `$ref` leads to, if anything. It is a URI, and so may have percent escapes. */
const targetOf = (reference: Json | undefined, root: Json): Json | undefined =>
  resolvePointer(root, decodeURIComponent(stringOf(reference)));

/** Checks a count against the schema's `minNAME` and `maxNAME`. */
function* countProblems(schema: JsonObject, name: string, count: number, unit: string): Generator<string> {
  const [min, max] = [schema[`min${name}`], schema[`max${name}`]].map(numberOf);
  if (typeof min === "number" && count < min) yield `must have at least ${min} ${unit}`;
  if (typeof max === "number" && count > max) yield `must have at most ${max} ${unit}`;
}

function* numberProblems(schema: JsonObject, value: number): Generator<string> {
  const keywords = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"];
  const [minimum, maximum, above, below, multipleOf] = keywords.map((keyword) => numberOf(schema[keyword]));
  if (typeof minimum === "number" && value < minimum) yield `must be at least ${minimum}`;
  if (typeof maximum === "number" && value > maximum) yield `must be at most ${maximum}`;
  if (typeof above === "number" && value <= above) yield `must be above ${above}`;
  if (typeof below === "number" && value >= below) yield `must be below ${below}`;
  // Rounded, since 0.3 / 0.1 is not quite 3.
  if (typeof multipleOf === "number" && !Number.isInteger(Number((value / multipleOf).toPrecision(15))))
    yield `must be a multiple of ${multipleOf}`;
}

/** Lists what is wrong with a value itself, leaving aside the values inside it. */
function* ownProblems(schema: JsonObject, exact: Json): Generator<string> {
  // A number that is kept as its digits is compared by them, and otherwise checked as the nearest double.
  const value = isNumber(exact) ? Number(JSON.stringify(exact)) : exact;
  const types = listOf(schema.type);
  if (types.length > 0 && !types.some((type) => hasType(value, type))) yield `must be of type ${types.join(" or ")}`;
  if (Array.isArray(schema.enum) && !schema.enum.map(canonical).includes(canonical(exact)))
    yield `must be one of ${show(schema.enum)}`;
  if (schema.const !== undefined && canonical(schema.const) !== canonical(exact)) yield `must be ${show(schema.const)}`;

  if (typeof value === "number") yield* numberProblems(schema, value);
  if (typeof value === "string") {
    yield* countProblems(schema, "Length", [...value].length, "characters");
    if (typeof schema.pattern === "string" && !new RegExp(schema.pattern, "u").test(value))
      yield `must match ${show(schema.pattern)}`;
  }
  if (Array.isArray(value)) {
    yield* countProblems(schema, "Items", value.length, "items");
    if (schema.uniqueItems && new Set(value.map(canonical)).size < value.length) yield "must not repeat an item";
  }
  if (isObject(value)) {
    const keys = Object.keys(value);
    yield* countProblems(schema, "Properties", keys.length, "properties");
    const dependents = objectOf(schema.dependentRequired ?? schema.dependencies);
    const required = [schema.required, ...keys.map((key) => lookup(dependents, key))].filter(Array.isArray).flat();
    for (const key of required) if (!keys.includes(stringOf(key))) yield `must have ${show(key)}`;
  }
}

const inside = (at: Position, step: string): Position => ({ ...at, path: at.path + step });

/**
 * Returns the first way in which a value does not fit a schema, if there is one. It is remembered, since each branch of
 * a recursive "anyOf" would otherwise check the same nested values again, in exponential time.
 */
function firstProblem(schema: Json, value: Json, at: Position): string | undefined {
  if (typeof value !== "object" || value === null) return problems(schema, value, at).next().value;
  const bySchema = at.known.get(value) ?? new Map<Json, string | undefined>();
  at.known.set(value, bySchema);
  if (!bySchema.has(schema)) bySchema.set(schema, problems(schema, value, at).next().value);
  return bySchema.get(schema);
}

const fits = (schema: Json, value: Json, at: Position): boolean => firstProblem(schema, value, at) === undefined;

function* itemProblems(schema: JsonObject, items: Json[], at: Position): Generator<string> {
  // Before 2020-12, a tuple was written as a list under "items".
  const [tuple, rest] = Array.isArray(schema.items)
    ? [schema.items, schema.additionalItems]
    : [listOf(schema.prefixItems), schema.items];
  for (const [i, item] of items.entries()) yield* problems(tuple[i] ?? rest ?? true, item, inside(at, `[${i}]`));
  const { contains } = schema;
  if (contains === undefined) return;
  const count = items.filter((item) => fits(contains, item, at)).length;
  for (const problem of countProblems({ minContains: 1, ...schema }, "Contains", count, `items like ${show(contains)}`))
    yield `${at.path} ${problem}`;
}

function* propertyProblems(schema: JsonObject, value: JsonObject, at: Position): Generator<string> {
  const patterns = Object.entries(objectOf(schema.patternProperties));
  for (const [key, item = null] of Object.entries(value)) {
    const there = inside(at, `.${clip(key, 60)}`);
    const matching = patterns.filter(([pattern]) => new RegExp(pattern, "u").test(key)).map(([, each]) => each);
    const named = [lookup(objectOf(schema.properties), key), ...matching].filter((each) => each !== undefined);
    for (const each of named.length > 0 ? named : [schema.additionalProperties ?? true])
      yield* problems(each, item, there);
    if (!fits(schema.propertyNames ?? true, key, at)) yield `${there.path} is not an allowed name`;
    const dependent = lookup(objectOf(schema.dependentSchemas ?? schema.dependencies), key);
    if (dependent !== undefined && !Array.isArray(dependent)) yield* problems(dependent, value, at);
  }
}

function* combinedProblems(schema: JsonObject, value: Json, at: Position): Generator<string> {
  if (schema.$ref !== undefined) yield* problems(targetOf(schema.$ref, at.root) ?? false, value, at);
  for (const each of listOf(schema.allOf)) yield* problems(each, value, at);
  for (const keyword of ["anyOf", "oneOf"]) {
    const firstProblems = listOf(schema[keyword]).map((each) => firstProblem(each, value, at));
    const fitting = firstProblems.filter((problem) => problem === undefined).length;
    if (firstProblems.length > 0 && fitting === 0) yield clip([...new Set(firstProblems)].join(", or "), 500);
    if (keyword === "oneOf" && fitting > 1) yield `${at.path} must fit only one of the "oneOf" schemas`;
  }
  if (schema.not !== undefined && fits(schema.not, value, at)) yield `${at.path} must not fit ${show(schema.not)}`;
  if (schema.if !== undefined) yield* problems(schema[fits(schema.if, value, at) ? "then" : "else"] ?? true, value, at);
}

function* problems(schema: Json, value: Json, from: Position): Generator<string, undefined> {
  const at = { ...from, depth: from.depth + 1 };
  if (at.depth > MAX_DEPTH) throw new RangeError("The value is too deep.");
  if (schema === false) yield `${at.path} is not allowed`;
  if (!isObject(schema)) return;
  for (const problem of ownProblems(schema, value)) yield `${at.path} ${problem}`;
  if (Array.isArray(value)) yield* itemProblems(schema, value, at);
  if (isObject(value)) yield* propertyProblems(schema, value, at);
  yield* combinedProblems(schema, value, at);
}

/** Lists the first ten ways in which a value does not fit a schema. `name` is what the messages call the value. */
export function schemaViolations(schema: Json, value: Json, name: string): string[] {
  const check = () =>
    problems(schema, value, { root: schema, path: name, depth: 0, known: new Map() }).take(10).toArray();
  try {
    // Only a script's timeout can stop a regular expression.
    return runInNewContext("check()", { check }, { timeout: MAX_CHECK_MS });
  } catch (error) {
    return [`${name} ${error instanceof RangeError ? "is nested too deeply" : "takes too long"} to be checked`];
  }
}

function keywordProblem(keyword: string, value: Json, root: Json): string | undefined {
  if (UNSUPPORTED_KEYWORDS.includes(keyword)) return "is not supported";
  if (NUMBER_KEYWORDS.test(keyword) && numberOf(value) === undefined) return "must be a number";
  if (/^(enum|required|(all|any|one)Of)$/.test(keyword) && !Array.isArray(value)) return "must be a list";
  if (keyword === "required" && listOf(value).some((name) => typeof name !== "string")) return "must list names";
  if (keyword === "pattern" && typeof value !== "string") return "must be a string";
  if (TAKES_SCHEMA_MAP.test(keyword) && !isObject(value)) return "must be an object";
  if (keyword === "type" && !listOf(value).every((type) => TYPES.includes(stringOf(type))))
    return `must be one of ${TYPES.join(", ")}`;
  try {
    if (keyword === "$ref" && targetOf(value, root) === undefined)
      return 'must point inside this schema, as "#/$defs/NAME" does';
    if (keyword === "pattern") new RegExp(String(value), "u");
    if (keyword === "patternProperties") for (const pattern of Object.keys(objectOf(value))) new RegExp(pattern, "u");
  } catch {
    return keyword === "$ref" ? "is not a valid reference" : "is not a valid regular expression";
  }
  return undefined;
}

/** Lists what stands where a schema belongs under one keyword, each with its path. */
function schemasUnder(keyword: string, value: Json, path: string): [schema: Json, path: string][] {
  const isMap = TAKES_SCHEMA_MAP.test(keyword) || keyword === "dependencies";
  if (!isMap && !TAKES_SCHEMAS.test(keyword)) return [];
  if (!isMap && !Array.isArray(value)) return [[value, path]];
  return Object.entries<Json>(Object(value))
    .filter(([, each]) => keyword !== "dependencies" || !Array.isArray(each))
    .map(([key, each]) => [each, `${path}/${clip(key, 60)}`]);
}

/** Whether a schema's `$ref` comes back to it without going into a part of the value, so that a check could not end. */
function isCircular(schema: JsonObject, root: Json): boolean {
  const reached = new Set([targetOf(schema.$ref, root)]);
  for (const each of reached) {
    if (!isObject(each)) continue;
    reached.add(targetOf(each.$ref, root));
    for (const { keyword, child } of subschemasOf(each)) if (FOR_SAME_VALUE.test(keyword)) reached.add(child);
  }
  return reached.has(schema);
}

/** Says why a schema cannot be used, or returns undefined if it can. */
export function schemaProblem(root: Json): string | undefined {
  // The loop adds to this as it finds more schemas.
  const paths = new Map<Json, string>([[root, "#"]]);
  for (const [schema, path] of paths) {
    if (typeof schema === "boolean") continue;
    if (!isObject(schema)) return `${path} must be a schema, which is an object.`;
    for (const [keyword, value = null] of Object.entries(schema)) {
      const problem = keywordProblem(keyword, value, root);
      if (problem) return `${path}/${keyword} ${problem}.`;
      const inner = schemasUnder(keyword, value, `${path}/${keyword}`);
      if (keyword === "$ref") inner.push([targetOf(value, root) ?? null, clip(stringOf(value), 200)]);
      for (const [each, itsPath] of inner) if (!paths.has(each)) paths.set(each, itsPath);
    }
  }
  const circular = paths.entries().find(([schema]) => isObject(schema) && isCircular(schema, root));
  return circular && `${circular[1]}/$ref leads back to itself.`;
}
