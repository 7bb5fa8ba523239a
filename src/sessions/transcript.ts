// Writes a session as it goes. Trouble with the disk never stops a turn: what could not be written is kept and
// goes out with the next entry.

import { closeSync, mkdirSync, openSync, writeSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { reasonOf } from "../base/errors.ts";
import { randomHex } from "../base/files.ts";
import { shortHash } from "../base/hash.ts";
import { sessionsFolder } from "../config/paths.ts";
import { markdownFor } from "./markdown.ts";
import type { Entry } from "./record.ts";

export type Transcript = { file: string; append(entry: Entry): void; close(): void };

/** Ids sort by time: 20260131-093000-1a2b3c, in UTC. */
export function newSessionId(): string {
  const time = new Date().toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "-");
  return `${time}-${randomHex(6)}`;
}

/** Each workspace has a folder, so that listing its sessions reads no others. */
export function folderFor(workspace: string): string {
  const name = basename(workspace).replace(/[^\w-]+/g, "_");
  return join(sessionsFolder(), `${name.slice(0, 40)}-${shortHash(workspace)}`);
}

function appender(file: string): { write(text: string): void; close(): void } {
  let fd: number | undefined;
  let unwritten = Buffer.alloc(0);
  return {
    write(text) {
      unwritten = Buffer.concat([unwritten, Buffer.from(text)]);
      if (fd === undefined) {
        mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
        fd = openSync(file, "a", 0o600);
      }
      while (unwritten.length > 0) unwritten = unwritten.subarray(writeSync(fd, unwritten));
    },
    close() {
      if (fd !== undefined) closeSync(fd);
      fd = undefined;
    },
  };
}

export function openTranscript(id: string, workspace: string, warn: (text: string) => void): Transcript {
  const stem = join(folderFor(workspace), id);
  const logs = [
    { ...appender(`${stem}.jsonl`), format: (entry: Entry) => `${JSON.stringify({ ...entry, at: new Date() })}\n` },
    { ...appender(`${stem}.md`), format: markdownFor },
  ];
  let hasWarned = false;
  return {
    file: `${stem}.jsonl`,
    append(entry) {
      for (const log of logs) {
        try {
          log.write(log.format(entry));
        } catch (error) {
          if (!hasWarned) warn(`Cannot save this session in ${dirname(stem)}: ${reasonOf(error)}. The work goes on.`);
          hasWarned = true;
        }
      }
    },
    close() {
      for (const log of logs) log.close();
    },
  };
}
