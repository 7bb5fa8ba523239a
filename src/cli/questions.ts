// Questions on a terminal, one line each, before a session starts.

import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import { escapeInvisible } from "../base/text.ts";
import { EXIT } from "./result.ts";

/** Asks for lines of text on the terminal. `secret` does not show what is typed. Ctrl+C ends flash. */
export type Questions = {
  line(prompt: string): Promise<string>;
  secret(prompt: string): Promise<string>;
  close(): void;
};

/** Starts asking questions. The terminal stays raw until `close`, so a key pasted ahead of its question is not echoed by the kernel. */
export function openQuestions(): Questions {
  let isMuted = true;
  const output = new Writable({
    write(chunk, _, done) {
      if (!isMuted) process.stdout.write(chunk);
      done();
    },
  });
  Object.assign(output, { columns: process.stdout.columns });
  const reader = createInterface({ input: process.stdin, output, terminal: true, historySize: 0 });
  const lines = reader[Symbol.asyncIterator]();
  // At once, since a request may be under way, and its success must not lead to saving.
  reader.on("SIGINT", cancel);
  reader.on("line", () => {
    isMuted = true;
  });

  async function next(): Promise<string> {
    const { done, value } = await lines.next();
    return done ? cancel() : value.trim();
  }

  function cancel(): never {
    reader.close();
    process.stdout.write("\nCancelled, and nothing was saved.\n");
    process.exit(EXIT.interrupted);
  }

  return {
    line(prompt) {
      isMuted = false;
      reader.setPrompt(escapeInvisible(prompt));
      reader.prompt(true);
      return next();
    },
    async secret(prompt) {
      isMuted = true;
      process.stdout.write(escapeInvisible(prompt));
      const value = await next();
      process.stdout.write(value ? "(received)\n" : "(none)\n");
      return value;
    },
    close: () => reader.close(),
  };
}
