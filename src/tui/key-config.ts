// Reads `keybindings` from the config. It is loaded only if the config has that setting.

import { type Json, type JsonObject, lookup } from "../base/json.ts";
import { didYouMean } from "../base/suggest.ts";
import { clip } from "../base/text.ts";
import { ACTIONS } from "./bindings.ts";
import { EDITOR_ACTIONS } from "./input/editor.ts";
import { keyOfCharacter, MODIFIER_BITS, SPECIAL_KEYS } from "./input/key-names.ts";
import { type ActionInfo, DOUBLE_ESCAPE, type KeyChanges, keyLabel } from "./input/keymap.ts";

const ALL_ACTIONS: Record<string, ActionInfo> = { ...ACTIONS, ...EDITOR_ACTIONS };

/** Well above the number of actions. */
const MAX_ENTRIES = 200;

const FIXED_KEYS: Record<string, string> = { "ctrl+c": "always stops the turn", "ctrl+z": "always suspends flash" };

const OTHER_SPELLINGS: Record<string, string> = {
  control: "ctrl",
  meta: "alt",
  opt: "alt",
  option: "alt",
  esc: "escape",
  return: "enter",
  del: "delete",
  pgup: "pageup",
  pgdn: "pagedown",
};

/** Returns the name that the terminal's input gives to a key as the user wrote it, or else why it cannot be bound. */
function parseKey(written: string): { key: string } | { problem: string } {
  const text = written
    .split("+")
    .map((part) => part.trim().toLowerCase())
    .join("+")
    .replace(/[a-z]+/g, (word) => lookup(OTHER_SPELLINGS, word) ?? word);
  if (text === DOUBLE_ESCAPE) return { key: text };
  if (/\s/.test(text)) return { problem: "is a sequence of keys, and only Esc Esc can be one." };

  const modifiers = text.split(/\+(?!$)/);
  const base = modifiers.pop() ?? "";
  const known = Object.keys(MODIFIER_BITS);
  if (!modifiers.every((name) => known.includes(name)))
    return { problem: 'is not a key. Write one as "ctrl+o", with any of ctrl, alt and shift.' };
  const held = known.filter((name) => modifiers.includes(name));
  if (SPECIAL_KEYS.includes(base)) return { key: [...held, base].join("+") };

  const character = base === "space" ? " " : base;
  const bits = held.reduce((sum, name) => sum | (MODIFIER_BITS[name] ?? 0), 0);
  const key = [...character].length === 1 ? keyOfCharacter(character, bits)?.name : undefined;
  if (!key) return { problem: `is not a key.${didYouMean(base, SPECIAL_KEYS)}` };
  if (key === "text") return { problem: "types a character. Add ctrl or alt." };
  if (SPECIAL_KEYS.includes(key)) return { problem: `is ${keyLabel(key)} to a terminal.` };
  const fixed = lookup(FIXED_KEYS, key);
  return fixed ? { problem: `${fixed}, and cannot be bound.` } : { key };
}

/** Returns the keys of one entry, or the sentence that says what is wrong with it. */
function parseEntry(name: string, value: Json): string[] | string {
  const subject = `"keybindings.${clip(name, 60)}"`;
  if (!lookup(ALL_ACTIONS, name))
    return `${subject} is not an action.${didYouMean(name, Object.keys(ALL_ACTIONS)) || ' An entry is like "send": "ctrl+s".'}`;
  const keys = new Set<string>();
  for (const written of Array.isArray(value) ? value : [value]) {
    if (typeof written !== "string") return `${subject} must be a key such as "ctrl+o", or a list of keys.`;
    const parsed = parseKey(written);
    if ("problem" in parsed) return `${subject} is ignored: "${clip(written, 40)}" ${parsed.problem}`;
    keys.add(parsed.key);
  }
  return [...keys];
}

const hasByDefault = (name: string, key: string): boolean => ALL_ACTIONS[name]?.keys.includes(key) ?? false;

/**
 * Reads the user's bindings. An entry replaces its action's keys, and takes each new key from the actions that have it by
 * default. An entry with a mistake, or with a key that an earlier entry has, is left out and explained in `problems`.
 */
export function readKeybindings(written: JsonObject): { changes: KeyChanges; problems: string[] } {
  if (Object.keys(written).length > MAX_ENTRIES)
    return {
      changes: {},
      problems: [`"keybindings" is ignored: it has over ${MAX_ENTRIES} entries. Give one for each action.`],
    };
  const chosen: Record<string, readonly string[]> = {};
  const problems: string[] = [];
  // Actions that share a key by default, such as ↑, apply at different times.
  const rivalFor = (name: string, key: string) =>
    Object.keys(chosen).find(
      (other) => chosen[other]?.includes(key) && !(hasByDefault(name, key) && hasByDefault(other, key)),
    );

  for (const [name, value = null] of Object.entries(written)) {
    if (value === null) continue;
    const keys = parseEntry(name, value);
    if (typeof keys === "string") {
      problems.push(keys);
      continue;
    }
    const taken = keys.find((key) => rivalFor(name, key));
    if (taken)
      problems.push(`"keybindings.${name}" is ignored: ${keyLabel(taken)} is given to "${rivalFor(name, taken)}" too.`);
    else chosen[name] = keys;
  }

  const changes = { ...chosen };
  for (const [name, { keys, help }] of Object.entries(ALL_ACTIONS)) {
    const taken = keys.find((key) => rivalFor(name, key));
    if (chosen[name] || !taken) continue;
    const kept = keys.filter((key) => !rivalFor(name, key));
    changes[name] = kept;
    if (kept.length === 0 && help)
      problems.push(
        `"keybindings.${rivalFor(name, taken)}" takes ${keyLabel(taken)}, which leaves "${name}" with no key. Give it one, or [] for none.`,
      );
  }
  if (changes.send?.length === 0) problems.push('No key is bound to "send", so nothing can be sent.');
  return { changes, problems };
}
