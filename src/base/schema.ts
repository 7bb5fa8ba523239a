// Validates data from outside: settings, tool arguments, transcript lines and commands. One declaration gives the
// check, the TypeScript type and the error message. Messages name the field and never quote its value, which may be a
// key. A list or an object is returned as it was given, unless a schema converts something in it. Then it is copied.
//
//   const rename = object({ title: string(), force: optional(boolean) }, { rejectUnknownKeys: true });
//   type Rename = Infer<typeof rename>; // { title: string; force?: boolean }
//   validate(rename, { title: 7 });     // { ok: false, problem: '"title" must be a string.' }

import { isObject, type JsonObject, lookup, numberOf } from "./json.ts";
import { didYouMean } from "./suggest.ts";
import { clip } from "./text.ts";

/** Describes the values of one type. A custom schema needs only `expects` and `read`. */
export type Schema<T> = {
  /** What a valid value is. It completes the sentence "It must be …". */
  expects: string;
  /** Returns the value, converted if the schema converts, or `undefined` if it is invalid. */
  read(value: unknown): T | undefined;
  /**
   * Returns a sentence on why `read` refused the value at `path`, if there is more to say than `expects`. It runs only
   * after a failure, so valid data never pays for a message.
   */
  explain?(value: unknown, path: string): string | undefined;
  /** Whether an object may leave this field out. */
  isOptional?: boolean;
};

/** The type of the values that a schema accepts. */
export type Infer<S> = S extends Schema<infer T> ? T : never;

/** The schema of each field of an object, by the field's name. */
export type Fields = Readonly<Record<string, Schema<unknown>>>;

type OptionalNames<F> = { [Name in keyof F]: F[Name] extends { isOptional: true } ? Name : never }[keyof F];
type Flatten<T> = { [Name in keyof T]: T[Name] };

/** The type of an object that has these fields. */
export type InferFields<F> = Flatten<
  { -readonly [Name in Exclude<keyof F, OptionalNames<F>>]: Infer<F[Name]> } & {
    -readonly [Name in OptionalNames<F>]?: Infer<F[Name]>;
  }
>;

/** The result of `validate`: the value, or a sentence that names the bad field and says what it must be. */
export type Validated<T> = { ok: true; value: T } | { ok: false; problem: string };

/** Checks a value against a schema, and reports the first problem if there is one. */
export function validate<T>(schema: Schema<T>, given: unknown): Validated<T> {
  const value = schema.read(given);
  if (value === undefined) return { ok: false, problem: describeProblem(schema, given, "") };
  return { ok: true, value };
}

function describeProblem(schema: Schema<unknown>, value: unknown, path: string): string {
  const subject = path ? `"${path}"` : "The value";
  if (path && value === undefined) return `${subject} is required.`;
  return schema.explain?.(value, path) ?? `${subject} must be ${schema.expects}.`;
}

const fieldPath = (path: string, name: string): string => (path ? `${path}.${name}` : name);

/** Accepts a string, exactly as it is given. `maxLength` counts UTF-16 code units. */
export function string({ maxLength = Infinity }: { maxLength?: number } = {}): Schema<string> {
  return {
    expects: maxLength === Infinity ? "a string" : `a string of at most ${maxLength} characters`,
    read: (value) => (typeof value === "string" && value.length <= maxLength ? value : undefined),
  };
}

/** Accepts `true` and `false`. */
export const boolean: Schema<boolean> = {
  expects: "true or false",
  read: (value) => (typeof value === "boolean" ? value : undefined),
};

/** Accepts any finite number. */
export const number: Schema<number> = {
  expects: "a number",
  read: numberOf,
};

/** Accepts a whole number from `min` to `max`, both included. */
export function integer(min: number, max = Infinity): Schema<number> {
  return {
    expects: max === Infinity ? `a whole number, at least ${min}` : `a whole number from ${min} to ${max}`,
    read(given) {
      const value = numberOf(given);
      return value !== undefined && Number.isInteger(value) && value >= min && value <= max ? value : undefined;
    },
  };
}

/** Accepts exactly one of the given strings. */
export function oneOf<const T extends string>(choices: readonly T[]): Schema<T> {
  return {
    expects: `one of ${choices.join(", ")}`,
    read: (value) => choices.find((choice) => choice === value),
  };
}

/** Accepts any object, without looking at its fields. */
export const anyObject: Schema<JsonObject> = {
  expects: "an object",
  read: (value) => (isObject(value) ? value : undefined),
};

/** Marks a field of an object as one that may be left out. `null` does not count as left out. */
export function optional<T>(schema: Schema<T>): Schema<T> & { isOptional: true } {
  return { ...schema, isOptional: true };
}

/** Accepts `null` as well as what the schema accepts. */
export function nullable<T>(schema: Schema<T>): Schema<T | null> {
  return {
    expects: `${schema.expects}, or null`,
    read: (value) => (value === null ? null : schema.read(value)),
    explain: schema.explain,
  };
}

/** Accepts an array whose items all match `item`. */
export function list<T>(item: Schema<T>, { maxLength = Infinity }: { maxLength?: number } = {}): Schema<T[]> {
  const fits = (value: unknown): value is unknown[] => Array.isArray(value) && value.length <= maxLength;
  return {
    expects: maxLength === Infinity ? "a list" : `a list of at most ${maxLength} items`,
    read(value) {
      if (!fits(value)) return undefined;
      let items = value;
      for (let index = 0; index < value.length; index++) {
        const read = item.read(value[index]);
        if (read === undefined) return undefined;
        if (read === value[index]) continue;
        if (items === value) items = [...value];
        items[index] = read;
      }
      return items as T[];
    },
    explain(value, path) {
      if (!fits(value)) return undefined;
      const index = value.findIndex((given) => item.read(given) === undefined);
      return describeProblem(item, value[index], `${path}[${index}]`);
    },
  };
}

/** Accepts an object with any keys, whose values all match `item`. */
export function record<T>(item: Schema<T>): Schema<Record<string, T>> {
  return {
    expects: "an object",
    read(value) {
      if (!isObject(value)) return undefined;
      let result: Record<string, unknown> = value;
      for (const key of Object.keys(value)) {
        const read = item.read(value[key]);
        if (read === undefined) return undefined;
        if (read === value[key]) continue;
        if (result === value) result = { ...value };
        result[key] = read;
      }
      return result as Record<string, T>;
    },
    explain(value, path) {
      if (!isObject(value)) return undefined;
      const key = Object.keys(value).find((name) => item.read(value[name]) === undefined) ?? "";
      return describeProblem(item, value[key], fieldPath(path, clip(key, 60)));
    },
  };
}

type ObjectOptions = {
  /** Makes a key that is not one of the fields an error. Otherwise such a key is kept, unchecked. */
  rejectUnknownKeys?: boolean;
};

/** Accepts an object that has these fields. */
export function object<F extends Fields>(fields: F, options: ObjectOptions = {}): Schema<InferFields<F>> {
  const entries = Object.entries(fields).map(([name, field]) => ({ name, field }));
  const names = Object.keys(fields);

  function findUnknownKey(value: JsonObject): string | undefined {
    if (!options.rejectUnknownKeys) return undefined;
    return Object.keys(value).find((key) => !names.includes(key) && value[key] !== undefined);
  }

  return {
    expects: "an object",
    read(value) {
      if (!isObject(value) || findUnknownKey(value) !== undefined) return undefined;
      let result: Record<string, unknown> = value;
      for (const { name, field } of entries) {
        const given = value[name];
        if (given === undefined && field.isOptional) continue;
        const read = field.read(given);
        if (read === undefined) return undefined;
        if (read === given) continue;
        if (result === value) result = { ...value };
        result[name] = read;
      }
      return result as InferFields<F>;
    },
    explain(value, path) {
      if (!isObject(value)) return undefined;
      const unknown = findUnknownKey(value);
      if (unknown !== undefined) {
        const suggestion = didYouMean(unknown, names);
        return `There is no "${fieldPath(path, clip(unknown, 60))}"; it takes ${names.join(", ")}.${suggestion}`;
      }
      for (const { name, field } of entries) {
        const given = value[name];
        if (given === undefined && field.isOptional) continue;
        if (field.read(given) === undefined) return describeProblem(field, given, fieldPath(path, name));
      }
      return undefined;
    },
  };
}

type InferTagged<Tag extends string, Variants> = {
  [Name in keyof Variants]: Flatten<Record<Tag, Name> & InferFields<Variants[Name]>>;
}[keyof Variants];

/**
 * Accepts a tagged union: an object whose field `tag` names one of the variants, and which has that variant's fields.
 * For example, `tagged("type", { prompt: { text: string() }, interrupt: {} })`.
 */
export function tagged<Tag extends string, Variants extends Readonly<Record<string, Fields>>>(
  tag: Tag,
  variants: Variants,
  options?: ObjectOptions,
): Schema<InferTagged<Tag, Variants>> {
  const schemas: Record<string, Schema<unknown>> = {};
  for (const [name, fields] of Object.entries(variants))
    schemas[name] = object({ [tag]: string(), ...fields }, options);
  // When the tag names no variant, this schema fails, and its message lists the variants.
  const anyVariant = object({ [tag]: oneOf(Object.keys(variants)) });

  function schemaFor(value: unknown): Schema<unknown> {
    const name = isObject(value) ? value[tag] : undefined;
    if (typeof name !== "string") return anyVariant;
    return lookup(schemas, name) ?? anyVariant;
  }

  return {
    expects: "an object",
    read: (value) => schemaFor(value).read(value) as InferTagged<Tag, Variants> | undefined,
    explain: (value, path) => schemaFor(value).explain?.(value, path),
  };
}
