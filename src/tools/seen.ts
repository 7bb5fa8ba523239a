// What the model last saw of each file, so that it cannot overwrite a change that it does not know of.

import type { Stats } from "node:fs";

/** `bytes` is the whole file, unless that is too large to edit. */
export type Version = { stats: Stats; bytes?: Buffer };

export type Staleness = {
  /** What the model saw, if it was small enough to keep. */
  seen?: Buffer;
  /** One of the model's own commands ran since, and may be the cause. */
  afterCommand: boolean;
};

export type SeenFiles = {
  remember(real: string, version: Version): void;
  forget(real: string): void;
  noteCommand(): void;
  /** Undefined if the file is as the model saw it, or was never seen. */
  staleness(real: string, current: Version): Staleness | undefined;
};

const MAX_KEPT_BYTES = 128 * 1024;

// Content decides, so that a file that was only touched or saved again is not called changed.
function fingerprint({ stats, bytes }: Version): string {
  return bytes ? process.getBuiltinModule("node:crypto").hash("sha1", bytes) : `${stats.size} ${stats.mtimeMs}`;
}

export function createSeenFiles(): SeenFiles {
  const files = new Map<string, { fingerprint: string; bytes?: Buffer; commands: number }>();
  let commands = 0;
  return {
    remember(real, version) {
      const bytes = version.stats.size <= MAX_KEPT_BYTES ? version.bytes : undefined;
      files.set(real, { fingerprint: fingerprint(version), bytes, commands });
    },
    forget(real) {
      for (const path of files.keys()) if (path === real || path.startsWith(`${real}/`)) files.delete(path);
    },
    noteCommand() {
      commands++;
    },
    staleness(real, current) {
      const file = files.get(real);
      if (!file || file.fingerprint === fingerprint(current)) return undefined;
      return { seen: file.bytes, afterCommand: file.commands < commands };
    },
  };
}
