// Keeps API keys and the user's own secrets out of text, also when the text is streamed or cut in the middle of one.
// Text may pass through here several times: what has been redacted stays as it is.

import { isObject } from "./json.ts";
import type { SecretPattern, Span, TimedSearch } from "./secret-patterns.ts";
import { partialMatchLength, positionsOf } from "./text.ts";

/** The text that is shown in place of a secret. One of several lines becomes as many, so line numbers stay true. */
export const REDACTED = "[redacted key]";

/** The longest secret that is sure to be found in text that comes in chunks or pages. */
export const MAX_SECRET_CHARS = 4096;

/** A function that replaces the known secrets in text. Where you can, call it before cutting the text. */
export type Redact = (text: string) => string;

/** What the user's `secrets` setting asks to hide. `search` runs the patterns. */
export type UserSecrets = { values: string[]; patterns: SecretPattern[]; search: TimedSearch };

/** Redacts text that arrives in chunks, as the whole text would be. */
export type RedactingStream = {
  /** Returns as much as is safe to show, and holds back what may be the start of a secret. */
  push(chunk: string): string;
  /** Ends the text, and returns what was held back. With `isCut`, the start of a secret counts as one. */
  flush(options?: { isCut: boolean }): string;
};

/** Replaces known secrets with `REDACTED`, in text, data and streams. */
export type Redactor = {
  /** Whether any secret has been replaced so far. */
  hasRedacted(): boolean;
  /** Adds a key to hide, such as one that is entered while flash runs. */
  add(key: string): void;
  /** Hides the user's own secrets from now on, in place of those that were set before. */
  setUserSecrets(secrets: UserSecrets): void;
  /** Returns the text with each secret replaced, and each piece of one that lies beside a mark of a cut. */
  text(text: string): string;
  /**
   * Returns one of flash's own records with its strings redacted, or the same value if none needs it. The user's
   * secrets are not looked for in its identifiers, which a broad pattern would otherwise destroy.
   */
  data<T>(value: T): T;
  /** Returns a tool call's arguments with each whole secret replaced, or the same value if they hold none. */
  input<T>(value: T): T;
  /** Returns `text.slice(start, end)` redacted, including the part of a secret that begins or ends outside it. */
  slice(text: string, start: number, end: number): string;
  stream(): RedactingStream;
};

// Local servers are given a placeholder such as "ollama" for a key. Hiding ordinary words would mangle the files read.
const PLACEHOLDER_KEY = /^(\D{0,7}|.{0,5}|[a-z_]{0,15}|lm-studio|llama\.cpp|not?-(needed|required|used))$/;

const IDENTIFIER_FIELD =
  /^(type|role|kind|by|mode|state|outcome|stop|stop_reason|dialect|host|model|workspace|turn|parent|forkedFrom|mediaType|data|encrypted_content|(.*_)?(id|signature)|.*Id)$/;

/** Whether a field of this name, in one of flash's records, holds what programs read: an id, a tag or encoded data. */
export const isIdentifierField = (name: string): boolean => IDENTIFIER_FIELD.test(name);

/** What `clip`, `cutMiddle` and others put where they leave text out. */
const CUT_MARK = /…| \[cut\]|\n\[Truncated: [^\n\]]{1,4400}\]\n/g;
/** A shorter piece of a secret could as well be ordinary text. */
const MIN_PIECE_CHARS = 8;
/** How far before a cut the start of a pattern's match is looked for. */
const PIECE_WINDOW_CHARS = 256;

/** Returns the ways in which a value may stand in text: as it is, inside a JSON string, and line by line. */
function spellingsOf(value: string): string[] {
  const lines = value.includes("\n") ? value.split("\n").map((line) => line.trim()) : [];
  return [value, JSON.stringify(value).slice(1, -1), ...lines.filter((line) => line.length >= MIN_PIECE_CHARS)];
}

const cutsIn = (text: string): Span[] =>
  text.search(CUT_MARK) < 0
    ? []
    : Array.from(text.matchAll(CUT_MARK), ({ index, 0: mark }) => ({ from: index, to: index + mark.length }));

const findValue = (text: string, value: string, start: number): Span[] =>
  positionsOf(text.slice(start), value).map((at) => ({ from: start + at, to: start + at + value.length }));

/** Finds the start of a value just before a cut, and its end just after. */
function findValuePieces(text: string, value: string, cut: Span): Span[] {
  const before = partialMatchLength(text.slice(Math.max(0, cut.from - value.length), cut.from), value);
  const after = partialMatchLength(value, text.slice(cut.to, cut.to + value.length));
  const pieces = [
    { from: cut.from - before, to: cut.from },
    { from: cut.to, to: cut.to + after },
  ];
  const minLength = Math.min(MIN_PIECE_CHARS, Math.max(4, value.length / 2));
  return pieces.filter(({ from, to }) => to - from >= minLength);
}

const isOrdinaryWord = (text: string): boolean => text.length < MIN_PIECE_CHARS || /^\p{L}{0,15}$/u.test(text);

/** Finds the start of a match just before a cut. Any word can start a broad pattern, so it must not look like one. */
function findPatternPiece(text: string, pattern: SecretPattern, cut: Span): Span[] {
  const before = text.slice(Math.max(0, cut.from - PIECE_WINDOW_CHARS), cut.from);
  const word = before.split(/\s/).at(-1) ?? "";
  if (isOrdinaryWord(word)) return [];
  const piece = word.slice(Math.max(0, pattern.unfinishedFrom(before, 0) - (before.length - word.length)));
  return isOrdinaryWord(piece) ? [] : [{ from: cut.from - piece.length, to: cut.from }];
}

/** Sorts spans and joins those that overlap. One that starts in an earlier redaction mark is dropped. */
function mergeSpans(text: string, spans: Span[]): Span[] {
  function markAround(index: number): number | undefined {
    const windowStart = Math.max(0, index - REDACTED.length + 1);
    const at = text.slice(windowStart, index + REDACTED.length).indexOf(REDACTED);
    return at < 0 ? undefined : windowStart + at;
  }
  const merged: Span[] = [];
  for (const { from, to } of spans.sort((a, b) => a.from - b.from)) {
    if (markAround(from) !== undefined) continue;
    const lastMark = markAround(to - 1);
    const end = lastMark === undefined ? to : lastMark + REDACTED.length;
    const last = merged.at(-1);
    if (last && from < last.to) last.to = Math.max(last.to, end);
    else merged.push({ from, to: end });
  }
  return merged;
}

type StringMapper = (text: string, isIdentifier: boolean) => string;

/** Maps every string in JSON data, with the names of its fields. What does not change is returned as it was. */
function mapStrings(value: unknown, map: StringMapper, isIdentifier = false, holdsIdentifiers = false): unknown {
  if (typeof value === "string") return map(value, isIdentifier);
  if (Array.isArray(value)) {
    const items = value.map((item) => mapStrings(item, map));
    return items.every((item, index) => item === value[index]) ? value : items;
  }
  if (!isObject(value)) return value;
  const isToolOrCall = "parameters" in value || "arguments" in value || "callId" in value;
  let hasChanged = false;
  const entries = Object.entries(value).map(([name, item]) => {
    const isFieldName = /^[A-Za-z_]+$/.test(name) && !holdsIdentifiers;
    const namesTool = name === "name" && isToolOrCall;
    const newName = map(name, isFieldName);
    // `seen` maps the paths of files to their hashes.
    const newItem = mapStrings(item, map, holdsIdentifiers || namesTool || isIdentifierField(name), name === "seen");
    hasChanged ||= newName !== name || newItem !== item;
    return [newName, newItem];
  });
  return hasChanged ? Object.fromEntries(entries) : value;
}

/** Creates a redactor for these keys. Very short keys and placeholders such as "ollama" are not treated as secret. */
export function createRedactor(initialKeys: readonly string[]): Redactor {
  let keys: string[] = [];
  let user: UserSecrets | undefined;
  /** The spellings of the keys and of the user's values. */
  let values: string[] = [];
  let hasRedacted = false;

  function updateValues(): void {
    values = [...new Set([...keys, ...(user?.values ?? []).flatMap(spellingsOf)])];
  }
  function add(...added: string[]): void {
    keys = [...new Set([...keys, ...added.filter((key) => !PLACEHOLDER_KEY.test(key)).flatMap(spellingsOf)])];
    updateValues();
  }
  add(...initialKeys);

  /** Runs `search` with each pattern on each text. A text on which that takes too long gives `undefined`. */
  function searchPatterns<T>(texts: string[], search: (text: string, pattern: SecretPattern) => T[]) {
    if (!user?.patterns.length) return texts.map((): T[] => []);
    const { patterns } = user;
    return user.search(texts, (text) => patterns.flatMap((pattern) => search(text, pattern)));
  }

  /** Finds the secrets in each text, from the index `start`. A text that could not be searched is secret as a whole. */
  function findSecrets(texts: string[], cutsOf: (text: string) => Span[], start = 0): Span[][] {
    const matches = searchPatterns(texts, (text, pattern) => [
      ...pattern.find(text, start),
      ...cutsOf(text).flatMap((cut) => findPatternPiece(text, pattern, cut)),
    ]);
    return texts.map((text, index) => {
      const matched = matches[index];
      if (!matched) return [{ from: start, to: text.length }];
      const cuts = values.length > 0 ? cutsOf(text) : [];
      const found = values.flatMap((value) => [
        ...findValue(text, value, start),
        ...cuts.flatMap((cut) => findValuePieces(text, value, cut)),
      ]);
      return mergeSpans(text, [...matched, ...found]);
    });
  }

  function replaceSpans(text: string, spans: Span[] = [], start = 0, end = text.length): string {
    let result = "";
    let at = start;
    for (const { from, to } of spans) {
      if (to <= at || from >= end) continue;
      const hidden = text.slice(Math.max(at, from), Math.min(to, end));
      result += text.slice(at, Math.max(at, from)) + hidden.replace(/[^\r\n]+/g, REDACTED);
      hasRedacted = true;
      at = to;
    }
    return result + text.slice(at, Math.max(at, end));
  }

  const slice = (text: string, start: number, end: number): string =>
    replaceSpans(text, findSecrets([text], cutsIn)[0], start, end);

  const hideKeys = (text: string): string => keys.reduce((rest, key) => rest.replaceAll(key, REDACTED), text);

  /** A quick look, for the usual value that has no key in it and no cut that could have left a piece of one. */
  function mayHoldKey(value: unknown, cutsOf: (text: string) => Span[]): boolean {
    if (typeof value === "string") return values.some((key) => value.includes(key)) || cutsOf(value).length > 0;
    if (typeof value !== "object" || value === null) return false;
    if (Array.isArray(value)) return value.some((item) => mayHoldKey(item, cutsOf));
    const fields = value as Record<string, unknown>;
    return Object.keys(fields).some((name) => mayHoldKey(name, cutsOf) || mayHoldKey(fields[name], cutsOf));
  }

  /** The strings are gathered first, because each timed search has a fixed cost. */
  function redactStrings<T>(value: T, cutsOf: (text: string) => Span[], skipsIdentifiers: boolean): T {
    if (values.length === 0 && !user) return value;
    if (!user && !mayHoldKey(value, cutsOf)) return value;
    const gathered = new Set<string>();
    mapStrings(value, (text, isIdentifier) => {
      if (!(isIdentifier && skipsIdentifiers)) gathered.add(text);
      return text;
    });
    const texts = [...gathered];
    const spans = findSecrets(texts, cutsOf);
    const redacted = new Map(texts.map((text, index) => [text, replaceSpans(text, spans[index])]));
    return mapStrings(value, (text, isIdentifier) =>
      isIdentifier && skipsIdentifiers ? hideKeys(text) : (redacted.get(text) ?? text),
    ) as T;
  }

  /** Returns the index from which more text could still make a secret, or change one of these `spans`. */
  function undecidedFrom(text: string, start: number, spans: Span[]): number {
    const outsideSpans = (at: number) => spans.find(({ from, to }) => from < at && at < to)?.from ?? at;
    const limit = Math.max(start, text.length - 2 * MAX_SECRET_CHARS);
    const searchFrom = Math.max(start, outsideSpans(limit));
    const [ofPatterns = []] = searchPatterns([text], (_, pattern) => [pattern.unfinishedFrom(text, searchFrom)]);
    const ofValues = values.map((value) => text.length - partialMatchLength(text.slice(start), value));
    const bounded = Math.max(limit, outsideSpans(Math.min(text.length, ...ofPatterns, ...ofValues)));
    const splitsCharacter = bounded > start && (text.codePointAt(bounded - 1) ?? 0) > 0xffff;
    return splitsCharacter ? bounded - 1 : bounded;
  }

  function stream(): RedactingStream {
    /** The end of what has been given out, which a pattern may look behind at. */
    let earlier = "";
    let held = "";
    /** How much at the start of `held` belongs to a secret that was too long to hold back. */
    let hiddenChars = 0;
    function spansIn(text: string, cutsOf: (text: string) => Span[]): Span[] {
      const [spans = []] = findSecrets([text], cutsOf, earlier.length);
      const carried = { from: earlier.length, to: earlier.length + hiddenChars };
      return hiddenChars > 0 ? mergeSpans(text, [carried, ...spans]) : spans;
    }
    return {
      push(chunk) {
        const text = earlier + held + chunk;
        const start = earlier.length;
        const spans = spansIn(text, cutsIn);
        const end = undecidedFrom(text, start, spans);
        earlier = user?.patterns.length ? text.slice(Math.max(0, end - PIECE_WINDOW_CHARS), end) : "";
        held = text.slice(end);
        if (end > start) hiddenChars = (spans.find(({ from, to }) => from < end && end < to)?.to ?? end) - end;
        return replaceSpans(text, spans, start, end);
      },
      flush({ isCut } = { isCut: false }) {
        const text = earlier + held;
        const cuts = isCut ? [{ from: text.length, to: text.length }] : [];
        const rest = replaceSpans(
          text,
          spansIn(text, () => [...cutsIn(text), ...cuts]),
          earlier.length,
        );
        earlier = "";
        held = "";
        hiddenChars = 0;
        return rest;
      },
    };
  }

  return {
    hasRedacted: () => hasRedacted,
    add: (key) => add(key),
    setUserSecrets(secrets) {
      user = secrets;
      updateValues();
    },
    text: (text) => slice(text, 0, text.length),
    data: (value) => redactStrings(value, cutsIn, true),
    input: (value) => redactStrings(value, () => [], false),
    slice,
    stream,
  };
}
