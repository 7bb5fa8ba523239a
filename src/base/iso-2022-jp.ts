// The codec for ISO-2022-JP, in which escape sequences switch between ASCII and Japanese. The same text can be switched
// in many ways, so decoding loses the escapes, and encoding takes them from the bytes that it replaces.

import { diffLines } from "./diff.ts";
import { type Codec, createTableCodec } from "./legacy-encodings.ts";
import { STRAY_BYTE_BASE, strayBytes } from "./unicode.ts";

/**
 * One character of a file. `escapes` are those just before it, `sequence` is its own bytes, and `mode` is the escape
 * that is in force.
 */
type Token = { text: string; escapes: string; sequence: string; mode: string };

const ASCII = "\x1b(B";
const KANJI = "\x1b$B";
const KATAKANA = "\x1b(I";
// The Roman set, ESC ( J, is read as ASCII. It differs only in how "\" and "~" are drawn, as Shift-JIS does.
const ESCAPES = /(?:\x1b(?:\([BJI]|\$[@B]))*/y;

const isKanji = (mode: string): boolean => mode.startsWith("\x1b$");
const isJapanese = (mode: string): boolean => isKanji(mode) || mode === KATAKANA;

// EUC-JP has the same characters, with the top bit of each byte set.
const flipTopBits = (bytes: Buffer): Buffer => Buffer.from(bytes.map((byte) => byte ^ 0x80));

function textOf(sequence: string, mode: string, eucJp: Codec): string {
  if (sequence >= "\x80") return strayBytes(sequence);
  if (!isJapanese(mode) || sequence <= " ") return sequence;
  const flipped = flipTopBits(Buffer.from(sequence, "latin1"));
  const text = eucJp.decode(mode === KATAKANA ? Buffer.of(0x8e, ...flipped) : flipped);
  return /[\udc00-\udcff]/u.test(text) ? strayBytes(sequence) : text;
}

/** Splits bytes into characters. The last token has no text, and holds any escapes at the end. */
function* tokensOf(bytes: Buffer, eucJp: Codec): Generator<Token> {
  const all = bytes.toString("latin1");
  let mode = ASCII;
  for (let at = 0; ; ) {
    ESCAPES.lastIndex = at;
    const escapes = ESCAPES.exec(all)?.[0] ?? "";
    at += escapes.length;
    mode = escapes.slice(-3) || mode;
    const isPair = isKanji(mode) && /^[!-~]{2}$/.test(all.slice(at, at + 2));
    const sequence = all.slice(at, at + (isPair ? 2 : 1));
    yield { text: textOf(sequence, mode, eucJp), escapes, sequence, mode };
    if (!sequence) return;
    at += sequence.length;
    if (sequence === "\n" && isJapanese(mode)) mode = ASCII;
  }
}

/** Returns the bytes of a new character and the mode that they need, given the mode that is in force. */
function spell(char: string, mode: string, eucJp: Codec): Pick<Token, "sequence" | "mode"> {
  if (char < "\x80") return { sequence: char, mode: isJapanese(mode) || /[\\~]/.test(char) ? ASCII : mode };
  if (/[\udc00-\udcff]/u.test(char))
    return { sequence: String.fromCharCode(char.charCodeAt(0) - STRAY_BYTE_BASE), mode };
  const euc = eucJp.encode(char);
  if (euc[0] === 0x8e) return { sequence: flipTopBits(euc.subarray(1)).toString("latin1"), mode: KATAKANA };
  return { sequence: flipTopBits(euc).toString("latin1"), mode: isKanji(mode) ? mode : KANJI };
}

/** A pair of bytes that is no character decodes to two stray bytes. This gives each a token of its own. */
function splitStrayPair(token: Token): Token[] {
  if (token.text.length < 2) return [token];
  const half = (at: number) => ({ ...token, text: token.text.charAt(at), sequence: token.sequence.charAt(at) });
  return [half(0), { ...half(1), escapes: "" }];
}

/** Encodes `text` as a change to the file `original`. What it keeps of that keeps its bytes, escapes included. */
function reencode(text: string, original: Buffer, eucJp: Codec): Buffer {
  const tokens = [...tokensOf(original, eucJp).flatMap(splitStrayPair)];
  const chars = [...text, ""];
  let result = "";
  let mode = ASCII;
  function append(token: Pick<Token, "sequence" | "mode">, escapes = token.mode === mode ? "" : token.mode): void {
    result += escapes + token.sequence;
    mode = token.sequence === "\n" && isJapanese(token.mode) ? ASCII : token.mode;
  }
  let kept = 0;
  let followsChange = false;
  function keepUpTo(end: number): void {
    // Only the first character after a change may need other escapes than it had.
    for (const token of tokens.slice(kept, end)) {
      append(token, followsChange ? undefined : token.escapes);
      followsChange = false;
    }
  }

  const oldChars = tokens.map((token) => token.text);
  for (const { from, to, newFrom, newTo } of diffLines(oldChars, chars)) {
    keepUpTo(from);
    for (const char of chars.slice(newFrom, newTo)) append(spell(char, mode, eucJp));
    kept = to;
    followsChange = true;
  }
  keepUpTo(tokens.length);
  return Buffer.from(result, "latin1");
}

/** Does `Codec.charStart` for ISO-2022-JP. A run of Japanese counts as one character, since it needs its escape. */
export function iso2022CharStart(bytes: Buffer, index: number): number {
  const escapeAt = bytes.lastIndexOf(0x1b, index);
  if (escapeAt < 0 || bytes.subarray(escapeAt, index).includes(0x0a)) return index;
  return index < escapeAt + 3 || isJapanese(bytes.toString("latin1", escapeAt, escapeAt + 3)) ? escapeAt : index;
}

/** Makes the codec for ISO-2022-JP. */
export function createIso2022Codec(): Codec {
  const eucJp = createTableCodec("euc-jp");
  return {
    decode: (bytes) => tokensOf(bytes, eucJp).reduce((text, token) => text + token.text, ""),
    encode: (text, replaced = Buffer.alloc(0)) => reencode(text, replaced, eucJp),
    show: eucJp.show,
    // Half-width katakana, which EUC-JP starts with 0x8E, are read but are no part of the standard.
    canWrite: (char) => eucJp.canWrite(char) && eucJp.encode(char).readUint8() > 0x8f,
    charStart: iso2022CharStart,
  };
}

/** Whether bytes hold one of the escapes that switch ISO-2022-JP to Japanese. Such a file is valid UTF-8 by accident. */
export const hasJapaneseEscape = (bytes: Buffer): boolean =>
  bytes.includes(0x1b) && [KANJI, "\x1b$@", KATAKANA].some((mode) => bytes.includes(mode));
