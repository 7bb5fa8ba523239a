// Reads the fields of a server's form from its schema, and checks the values that a person gives for them.

import {
  isNumber,
  type Json,
  type JsonObject,
  lookup,
  objectOf,
  objectsOf,
  parseJson,
  stringOf,
} from "../base/json.ts";
import { schemaViolations } from "../base/json-schema.ts";
import { clip, oneLine } from "../base/text.ts";

/** One of the values that a field offers. */
type FieldOption = { label: string; value: Json };

/** One field of a form. One with `options` is chosen from them, and any other is typed. */
export type Field = {
  key: string;
  label: string;
  isRequired: boolean;
  schema: JsonObject;
  options?: FieldOption[];
  /** What it holds so far. At first that is its default. */
  value?: Json;
};

const MAX_FIELDS = 50;
const MAX_OPTIONS = 300;
const MAX_LABEL_CHARS = 100;
const MAX_SHOWN_VALUE_CHARS = 4000;

const isDate = (text: string): boolean => new Date(text).toJSON()?.slice(0, 10) === text;
const TIME = /^T([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/;

/** The formats that a text can be asked for in. */
const FORMATS: Record<string, { about: string; fits(text: string): boolean }> = {
  email: { about: "an email address", fits: (text) => /^[^\s@]+@[^\s@]+$/.test(text) },
  uri: { about: "a URL", fits: URL.canParse },
  date: { about: "a date, such as 2030-12-31", fits: isDate },
  "date-time": {
    about: "a time, such as 2030-12-31T17:00:00Z",
    fits: (text) => isDate(text.slice(0, 10)) && TIME.test(text.slice(10)),
  },
};

/** What the types that are typed in are called. */
const TYPED: Record<string, string> = { string: "text", number: "a number", integer: "a whole number" };

const textOf = (value: Json): string => (typeof value === "string" ? value : JSON.stringify(value));

/** Adds a number to each label that an earlier item has too, since an answer names its choice by the label. */
function withDistinctLabels<T extends { label: string }>(items: T[]): T[] {
  return items.map((item, index) =>
    items.findIndex(({ label }) => label === item.label) < index
      ? { ...item, label: `${item.label} (${index + 1})` }
      : item,
  );
}

/** Returns the options of a boolean, or of any of the ways in which MCP writes a list to choose from. */
function optionsOf(schema: JsonObject): FieldOption[] | undefined {
  if (schema.type === "array") return optionsOf(objectOf(schema.items));
  const titled = objectsOf(schema.oneOf ?? schema.anyOf).filter((each) => each.const !== undefined);
  const values = Array.isArray(schema.enum) ? schema.enum : titled.map((each) => each.const ?? null);
  const titles = Array.isArray(schema.enumNames) ? schema.enumNames : titled.map(({ title }) => title);
  if (values.length > MAX_OPTIONS) throw new Error(`The server's form has a field with over ${MAX_OPTIONS} options.`);
  if (values.length > 0) {
    const labelAt = (value: Json, i: number) => oneLine(stringOf(titles[i]) || textOf(value), MAX_LABEL_CHARS) || '""';
    return withDistinctLabels(values.map((value, i) => ({ label: labelAt(value, i), value })));
  }
  return schema.type === "boolean" ? [true, false].map((value) => ({ label: value ? "Yes" : "No", value })) : undefined;
}

/** Some SDKs write an optional field as a union with null. This returns the schema without that. */
function withoutNull(schema: JsonObject): JsonObject {
  const { anyOf, ...rest } = schema;
  const branches = objectsOf(anyOf).filter(({ type }) => type !== "null");
  if (branches.length === 1) return { ...branches[0], ...rest };
  return Array.isArray(schema.type) ? { ...schema, type: schema.type.find((type) => type !== "null") } : schema;
}

/** Says what is wrong with a value for a field, if anything is. */
export function problemWith({ label, schema }: Field, value: Json): string | undefined {
  const format = lookup(FORMATS, stringOf(schema.format));
  if (typeof value === "string" && format && !format.fits(value)) return `${label} must be ${format.about}`;
  return schemaViolations(schema, value, label)[0];
}

/** Reads the fields of a form. Throws if it is too large, or requires something that cannot be typed or chosen. */
export function fieldsOf({ properties, required }: JsonObject): Field[] {
  const entries = Object.entries(objectOf(properties));
  if (entries.length > MAX_FIELDS) throw new Error(`The server's form has over ${MAX_FIELDS} fields.`);
  const fields = entries.flatMap(([key, given]): Field[] => {
    // A pattern is left to the server, since one can take seconds to match.
    const { pattern: _, ...schema } = withoutNull(objectOf(given));
    const label = oneLine(stringOf(schema.title) || key, MAX_LABEL_CHARS);
    const isRequired = Array.isArray(required) && required.includes(key);
    const field: Field = { key, label, isRequired, schema, options: optionsOf(schema) };
    if (!field.options && !lookup(TYPED, stringOf(schema.type ?? "string"))) {
      if (isRequired)
        throw new Error(`The field "${label}" of the server's form is of a type that MCP does not allow.`);
      return [];
    }
    const preset = schema.default ?? undefined;
    return [{ ...field, value: preset === undefined || problemWith(field, preset) ? undefined : preset }];
  });
  return withDistinctLabels(fields);
}

/** Says what is to be typed in a field, as in "a whole number". */
export const kindOf = ({ schema }: Field): string =>
  lookup(FORMATS, stringOf(schema.format))?.about ?? lookup(TYPED, stringOf(schema.type)) ?? "text";

/** Returns the value that typed text stands for in a field. Text that is no number stays text, and so fails its check. */
export function valueOfText({ schema }: Field, text: string): Json {
  const number = schema.type === "number" || schema.type === "integer" ? parseJson(text) : undefined;
  return number !== undefined && isNumber(number) ? number : text;
}

/** Shows what a field holds, with the labels of its options. */
export function describeValue({ value, options, isRequired }: Field): string {
  if (value === undefined) return isRequired ? "(required)" : "(not set)";
  const labelOf = (item: Json) => options?.find((option) => option.value === item)?.label ?? textOf(item);
  return clip([value].flat().map(labelOf).join(", "), MAX_SHOWN_VALUE_CHARS) || "(none)";
}
