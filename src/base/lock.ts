import { readlinkSync, rmSync, symlinkSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, UsageError } from "./errors.ts";

const PATIENCE_MS = 5000;

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) !== "ESRCH";
  }
}

function holderIsDead(path: string): boolean {
  try {
    const holder = readlinkSync(path);
    // It may have let go and exited in good order just now, and the lock be someone else's.
    return !isRunning(Number(holder)) && readlinkSync(path) === holder;
  } catch {
    return false;
  }
}

/** Runs `action` while no other process does. The lock is a symlink to our pid, made and filled in one step. */
export async function withLock<T>(path: string, action: () => T): Promise<T> {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(10)) {
    try {
      symlinkSync(String(process.pid), path);
      break;
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
      if (holderIsDead(path)) rmSync(path, { force: true });
      if (Date.now() > deadline) throw new UsageError(`Another process holds ${path}. Remove it if none is running.`);
    }
  }
  try {
    return action();
  } finally {
    rmSync(path, { force: true });
  }
}
