// A tool declares its parameters once. That declaration gives the JSON Schema that the model is sent, the validation of
// the model's arguments, and their TypeScript types.

import { isNumber, isObject, type Json, type JsonObject, numberOf, parseJson, stringOf } from "../base/json.ts";
import { MAX_PATH_LENGTH } from "../base/paths.ts";
import { boolean, integer, list, object, oneOf, optional, type Schema, string, validate } from "../base/schema.ts";
import { type ResolvedPath, resolveInWorkspace, type Workspace } from "../system/workspace.ts";

/** The value that a tool receives for each type of parameter. */
type ArgumentTypes = {
  string: string;
  boolean: boolean;
  integer: number;
  /** A string that the model may also write as a number. */
  id: string;
  strings: string[];
  path: ResolvedPath;
  paths: ResolvedPath[];
  objects: Record<string, unknown>[];
};

type Parameter = {
  type: keyof ArgumentTypes;
  description?: string;
  /** The default value. A parameter with neither this nor `optional` is required. */
  fallback?: Json;
  optional?: true;
  /** It is accepted, but left out of the schema to keep requests small. Other agents' calls are translated to it. */
  unlisted?: true;
  /** For a string, the only values that are accepted. */
  choices?: readonly string[];
  /** For `objects`, the fields of each object. */
  fields?: Parameters;
  /** The smallest number, or the shortest length of a string or a list of paths. */
  min?: number;
  /** The largest number, to which a larger one is lowered. For a string or a list, the longest length accepted. */
  max?: number;
};

/** A tool's parameters, by name. */
export type Parameters = Readonly<Record<string, Parameter>>;

/** The type of the validated arguments of a tool that has these parameters. */
export type ArgumentsOf<P extends Parameters> = {
  [Name in keyof P]: ArgumentTypes[P[Name]["type"]] | (P[Name] extends { optional: true } ? undefined : never);
};

const isRequired = (parameter: Parameter): boolean => !parameter.optional && parameter.fallback === undefined;

function jsonTypeOf({ type, fields }: Parameter): JsonObject {
  if (fields) return { type: "array", items: jsonSchemaOf(fields) };
  if (type === "paths" || type === "strings") return { type: "array", items: { type: "string" } };
  if (type === "path" || type === "id") return { type: "string" };
  return { type };
}

/** Returns the JSON Schema that describes these parameters to the model. */
export function jsonSchemaOf(parameters: Parameters): JsonObject {
  const properties: JsonObject = {};
  const required: string[] = [];
  for (const [name, parameter] of Object.entries(parameters)) {
    if (parameter.unlisted) continue;
    const property = jsonTypeOf(parameter);
    if (parameter.choices) property.enum = [...parameter.choices];
    if (parameter.description) property.description = parameter.description;
    properties[name] = property;
    if (isRequired(parameter)) required.push(name);
  }
  return required.length > 0 ? { type: "object", properties, required } : { type: "object", properties };
}

/** Parses an argument that was sent as text, where Python's `True` and `False` count as JSON. */
export const parseArgumentText = (text: string): Json | undefined =>
  parseJson(/^(True|False)$/.test(text) ? text.toLowerCase() : text);

/** Corrects the harmless mistakes that models make in one argument. What is still wrong is left for validation. */
function normalizeValue({ type, fields = {}, max = Number.MAX_SAFE_INTEGER }: Parameter, given: Json): Json {
  if (type === "string" || type === "path") return given;
  if (type === "id") return isNumber(given) ? JSON.stringify(given) : given;
  // Small models put numbers, booleans and lists in quotes.
  const value = typeof given === "string" ? (parseArgumentText(given) ?? given) : given;
  if (type === "paths" && typeof value === "string" && !/^\[\s*["']/.test(value)) return [value];
  const number = type === "integer" ? numberOf(value) : undefined;
  if (number !== undefined && Number.isInteger(number)) return Math.min(number, max);
  if (type === "objects" && Array.isArray(value)) {
    return value.map((item) => (isObject(item) ? normalizeArguments(fields, item) : item));
  }
  return value;
}

/**
 * Returns the declared arguments, with defaults filled in. Undeclared ones are dropped: in a list of objects, models
 * send the extra fields of other agents' tools out of habit.
 */
function normalizeArguments(parameters: Parameters, input: JsonObject): JsonObject {
  const normalized: JsonObject = {};
  for (const [name, parameter] of Object.entries(parameters)) {
    // Models that fill in every field give "" or null for those that they do not mean.
    const isBlank = input[name] === "" && !isRequired(parameter);
    const given = (isBlank ? undefined : input[name]) ?? parameter.fallback;
    if (given !== undefined) normalized[name] = normalizeValue(parameter, given);
  }
  return normalized;
}

/** Returns the arguments with a JSON file's `content` as text. Some servers parse an argument that looks like JSON. */
function withJsonContentAsText(input: JsonObject): JsonObject {
  const { path, content = null } = input;
  if (
    content === null ||
    typeof content === "string" ||
    !/\.(json[c5]?|geojson|webmanifest|ipynb)$/i.test(stringOf(path))
  )
    return input;
  return { ...input, content: `${JSON.stringify(content, null, 2)}\n` };
}

function pathSchema(workspace: Workspace): Schema<ResolvedPath> {
  return {
    expects: "a path",
    read(value) {
      const path = string({ maxLength: MAX_PATH_LENGTH }).read(value);
      return path && !path.includes("\0") ? resolveInWorkspace(workspace, path) : undefined;
    },
  };
}

/** Adds a shortest length to a schema of strings or lists. */
function withMinLength<T extends { length: number }>(schema: Schema<T>, min: number, expects: string): Schema<T> {
  return {
    expects,
    read(given) {
      const value = schema.read(given);
      return value !== undefined && value.length >= min ? value : undefined;
    },
  };
}

function valueSchema(parameter: Parameter, workspace: Workspace): Schema<unknown> {
  const { type, choices, fields = {}, min = 0, max } = parameter;
  switch (type) {
    case "string": {
      if (choices) return oneOf(choices);
      const text = string({ maxLength: max });
      return min > 0 ? withMinLength(text, min, `${text.expects} that is not empty`) : text;
    }
    case "id":
      return string();
    case "boolean":
      return boolean;
    case "integer":
      return integer(min);
    case "path":
      return pathSchema(workspace);
    case "strings":
      return list(string(), { maxLength: max });
    case "paths":
      return withMinLength(list(pathSchema(workspace), { maxLength: max }), min, `a list of ${min} to ${max} paths`);
    case "objects":
      return list(argumentsSchema(fields, workspace), { maxLength: max });
  }
}

function argumentsSchema(parameters: Parameters, workspace: Workspace): Schema<unknown> {
  const fields: Record<string, Schema<unknown>> = {};
  for (const [name, parameter] of Object.entries(parameters)) {
    const schema = valueSchema(parameter, workspace);
    fields[name] = parameter.optional ? optional(schema) : schema;
  }
  return object(fields, { rejectUnknownKeys: true });
}

/**
 * Validates the arguments of a tool call and resolves its paths. Returns the arguments, or a sentence that tells the
 * model what is wrong. An undeclared argument is an error, since one such as `append: true` must not be ignored.
 */
export function readArguments<P extends Parameters>(
  parameters: P,
  input: JsonObject,
  workspace: Workspace,
): ArgumentsOf<P> | string {
  const undeclared = Object.entries(input).filter(
    ([name, value]) => !Object.hasOwn(parameters, name) && value !== null,
  );
  const given = { ...Object.fromEntries(undeclared), ...normalizeArguments(parameters, withJsonContentAsText(input)) };
  const result = validate(argumentsSchema(parameters, workspace), given);
  return result.ok ? (result.value as ArgumentsOf<P>) : result.problem;
}
