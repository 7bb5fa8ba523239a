// Collects a command's output in bounded memory. The model gets the start and the end, where errors are; all of it
// goes to a scratch file that read_file and grep can page through.

import { appendFileSync } from "node:fs";
import { StringDecoder } from "node:string_decoder";
import type { Redactor } from "../base/secrets.ts";
import { plural } from "../base/text.ts";

const HEAD_BYTES = 8 * 1024;
// With the head and the notes, 32 KiB.
const TAIL_BYTES = 23 * 1024;
const HELD_BYTES = 1024 * 1024;
const MAX_BYTES = 32 * 1024 * 1024;

export type Collector = {
  /** Returns false once the command has printed too much to go on. */
  push(chunk: Buffer): boolean;
  finish(): string;
};

/** Drops the halves of characters that a cut left at either end. */
const cutText = (bytes: Buffer): string => bytes.toString().replace(/^\ufffd{1,3}|\ufffd$/g, "");

export function createCollector(spillFile: string, redactor: Redactor, onText: (text: string) => void): Collector {
  const decoder = new StringDecoder();
  const redacting = redactor.stream();
  let [received, total] = [0, 0];
  let held: Buffer[] = [];
  let heldBytes = 0;
  let head: Buffer | undefined;
  let tail = Buffer.alloc(0);
  let saved = true;

  function hold(text: string): void {
    if (text) onText(text);
    const bytes = Buffer.from(text);
    held.push(bytes);
    heldBytes += bytes.length;
    total += bytes.length;
  }

  function spill(): void {
    const bytes = Buffer.concat(held);
    [held, heldBytes] = [[], 0];
    head ??= Buffer.from(bytes.subarray(0, HEAD_BYTES));
    tail = Buffer.concat([tail, bytes.subarray(-TAIL_BYTES)]).subarray(-TAIL_BYTES);
    try {
      appendFileSync(spillFile, bytes, { mode: 0o600 });
    } catch {
      saved = false;
    }
  }

  return {
    push(chunk) {
      if (received > MAX_BYTES) return false;
      received += chunk.length;
      hold(redacting.push(decoder.write(chunk)));
      if (heldBytes > HELD_BYTES) spill();
      return received <= MAX_BYTES;
    },
    finish() {
      hold(redacting.push(decoder.end()) + redacting.flush());
      if (total <= HEAD_BYTES + TAIL_BYTES) return Buffer.concat(held).toString();
      spill();
      const where = saved ? `The whole output is in ${spillFile}` : "It could not be saved";
      const note = `[Truncated: ${plural(total - HEAD_BYTES - TAIL_BYTES, "byte")} omitted. ${where}]`;
      return `${cutText(head ?? tail)}\n${note}\n${cutText(tail)}`;
    },
  };
}
