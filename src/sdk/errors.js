// The SDK's errors, and the checks of what a program passes. They name options as the SDK does, and not as flash does.

import { format } from "node:util";

/** @typedef {{ code: number, message: string, data?: { code?: string } }} RpcError */

/** @type {Record<number, string>} */
const CODE_NAMES = { "-32000": "no_endpoint", "-32002": "not_found", "-32602": "usage", "-32800": "closed" };

/** The error that every call rejects with. */
export class FlashError extends Error {
  name = "FlashError";
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** Replaces the protocol's fields and flash's flags with the options that they stand for. @param {string} message */
const withOptionNames = (message) =>
  message
    .replace(/^"_meta\.flash\./, '"')
    .replace(/^"additionalDirectories/, '"addDirs')
    .replace(/^"prompt" must be a list.*/, "There are too many images.")
    .replace(/^"prompt\[(\d+)\]/, (_, index) => `"images[${index - 1}]`)
    .replace(/(?<=^Cannot open the project\. )"appendedPrompt"/, '"appendSystemPrompt"')
    .replace(/(?<=^Cannot use )--add-dir /, "the added folder ")
    .replace(/^--(allow|deny) /, "In $1, ");

/** Returns the error for one of flash's error responses. @param {RpcError} error */
export const asFlashError = ({ code, message, data }) =>
  new FlashError(CODE_NAMES[code] ?? data?.code ?? "internal", withOptionNames(message));

/** Returns the message of anything that was thrown. @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : format(error));

/** The test for each type, by the words that name it in a message. @satisfies {Record<string, (value: unknown) => boolean>} */
const TYPES = {
  "a string": (value) => typeof value === "string",
  "a number": Number.isFinite,
  "true or false": (value) => typeof value === "boolean",
  "a function": (value) => typeof value === "function",
  "an object": (value) => typeof value === "object" && value !== null && !Array.isArray(value),
  "a list": Array.isArray,
  "a list of strings": (value) => Array.isArray(value) && value.every((item) => typeof item === "string"),
  "an AbortSignal": (value) => "addEventListener" in Object(value),
};

/** @typedef {keyof typeof TYPES} Type */

/** Throws unless a value has this type. @param {string} name @param {unknown} value @param {Type} type */
export function checkType(name, value, type) {
  if (!TYPES[type](value)) throw new FlashError("usage", `"${name}" must be ${type}.`);
}

/**
 * Throws for an option that does not exist or has the wrong type. A misspelt `deny` must not pass unnoticed, and nor must
 * a function in its place, which JSON would drop.
 * @param {object} options @param {Record<string, Type>} types
 */
export function checkOptions(options, types) {
  checkType("options", options, "an object");
  for (const [name, value] of Object.entries(options)) {
    const type = Object.hasOwn(types, name) && types[name];
    if (!type)
      throw new FlashError("usage", `There is no option "${name}". There are: ${Object.keys(types).join(", ")}.`);
    if (value !== undefined) checkType(name, value, type);
  }
}
