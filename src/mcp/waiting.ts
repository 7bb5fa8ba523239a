// Helpers for time limits, and for waits that an `AbortSignal` can end.

import { setTimeout as sleep } from "node:timers/promises";

/** Stops a time limit's clock until `wait` settles, and returns its result. */
export type PauseTimeout = <T>(wait: Promise<T>) => Promise<T>;

/**
 * Runs `action` with a signal that aborts when `signal` does, or after `ms` with an error that says `timeoutMessage`.
 */
export async function withTimeout<T>(
  ms: number,
  timeoutMessage: string,
  signal: AbortSignal,
  action: (signal: AbortSignal, pauseTimeout: PauseTimeout) => Promise<T>,
): Promise<T> {
  const timeout = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  let leftMs = ms;
  let startedAt = 0;
  /** The clock runs while this is 0. */
  let stops = 1;
  function run(): void {
    if (--stops > 0) return;
    startedAt = performance.now();
    timer = setTimeout(() => timeout.abort(new Error(timeoutMessage)), Math.max(leftMs, 0));
  }
  function stop(): void {
    if (stops++ > 0) return;
    clearTimeout(timer);
    leftMs -= performance.now() - startedAt;
  }
  run();
  try {
    return await action(AbortSignal.any([signal, timeout.signal]), (wait) => {
      stop();
      return wait.finally(run);
    });
  } finally {
    stop();
  }
}

/** Waits until `promise` settles or `signal` aborts, whichever is first. It never rejects. */
export function waitFor(promise: Promise<unknown>, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    function finish(): void {
      signal.removeEventListener("abort", finish);
      resolve();
    }
    signal.addEventListener("abort", finish);
    promise.then(finish, finish);
    if (signal.aborted) finish();
  });
}

/** Waits until `signal` aborts. */
export const whenAborted = (signal: AbortSignal): Promise<void> => waitFor(new Promise(() => {}), signal);

/**
 * Yields each chunk, then sleeps four times as long as the consumer took over it (at most 0.5 s). A server that floods
 * its output is thus slowed down, and leaves the event loop free for other work.
 */
export async function* throttled<T>(chunks: AsyncIterable<T>): AsyncGenerator<T> {
  for await (const chunk of chunks) {
    const started = performance.now();
    yield chunk;
    await sleep(Math.min(1 + 4 * (performance.now() - started), 500));
  }
}
