// Runs searches in worker threads, so that a slow one holds up nothing else in the process. Ending its thread is also
// the only way to stop a regular expression that backtracks without end.

import { join } from "node:path";
import { Worker } from "node:worker_threads";
import type { Workspace } from "../../system/workspace.ts";
import {
  type FromWorker,
  PROGRESS_SLOTS,
  type SearchHost,
  type SearchJob,
  type SummaryOf,
  type ToWorker,
} from "./protocol.ts";

/** How a search in a worker ended. A stuck one names the file that it had reached, if it had reached any. */
export type WorkerResult<Summary> = { isStuck: false; summary: Summary } | { isStuck: true; file: string | undefined };

/** One workspace's workers. */
type Pool = {
  /** Aborts when the workspace closes. */
  closed: AbortSignal;
  /** How many searches are running. */
  running: number;
  /** Wakes each search that waits for its turn, oldest first. */
  waiting: Set<() => void>;
  /** The one worker that is kept for the next search, and the timer that will end it. */
  idle?: { worker: Worker; timer: NodeJS.Timeout };
};

// As many as the calls of one reply that run together.
const MAX_RUNNING = 4;
const IDLE_MS = 30_000;
// After a longer search, a worker holds tens of megabytes of garbage, and starting a new one costs little beside the search.
const MAX_STEPS_TO_KEEP = 50_000;
// A search is stuck after three seconds with no progress. Counting checks, and not the time between them, keeps a busy
// main thread or a sleeping laptop from making it look so.
const CHECK_EVERY_MS = 100;
const CHECKS_UNTIL_STUCK = 30;

const PROGRAM = join(import.meta.dirname, "worker.ts");
// Node does not strip types under node_modules, so a worker starts from the same loader as the main thread.
const LOADER = join(import.meta.dirname, "../../../scripts/boot.cjs");

const pools = new WeakMap<Workspace, Pool>();

/** Starts a worker thread that runs the module at the absolute path `program`. */
export function startWorker({ env }: Workspace, program = PROGRAM): Worker {
  const worker = new Worker(`require(${JSON.stringify(LOADER)}).importModule(${JSON.stringify(program)})`, {
    eval: true,
    execArgv: ["--no-warnings", "--experimental-vm-modules"],
    // The loader finds its cache by these.
    env: { HOME: env.HOME ?? "", XDG_CACHE_HOME: env.XDG_CACHE_HOME ?? "" },
    // These keep the worker's output from being piped to the terminal.
    stdout: true,
    stderr: true,
  });
  // An error with no listener would end the process. One can still arrive from a worker that is being stopped.
  worker.on("error", () => {});
  return worker;
}

function takeIdleWorker(pool: Pool): Worker | undefined {
  const { idle } = pool;
  pool.idle = undefined;
  clearTimeout(idle?.timer);
  idle?.worker.ref();
  return idle?.worker;
}

function stopIdleWorker(pool: Pool): void {
  void takeIdleWorker(pool)?.terminate();
}

/** Keeps a worker that has finished its job for the next search. It does not keep the process alive. */
function keepIdle(pool: Pool, worker: Worker): void {
  stopIdleWorker(pool);
  worker.unref();
  pool.idle = { worker, timer: setTimeout(stopIdleWorker, IDLE_MS, pool).unref() };
}

function poolFor(workspace: Workspace): Pool {
  const existing = pools.get(workspace);
  if (existing) return existing;
  const closing = new AbortController();
  const pool: Pool = { closed: closing.signal, running: 0, waiting: new Set() };
  pools.set(workspace, pool);
  workspace.cleanups.add(() => {
    closing.abort(new Error("The session was closed during the search."));
    stopIdleWorker(pool);
  });
  return pool;
}

/** Waits until fewer than `MAX_RUNNING` searches are running, and counts the caller as one. Rejects on abort. */
async function takeTurn(pool: Pool, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  if (pool.running < MAX_RUNNING) {
    pool.running++;
    return;
  }
  return new Promise((resolve, reject) => {
    function wake(): void {
      pool.waiting.delete(wake);
      signal.removeEventListener("abort", giveUp);
      resolve();
    }
    function giveUp(): void {
      pool.waiting.delete(wake);
      reject(signal.reason);
    }
    pool.waiting.add(wake);
    signal.addEventListener("abort", giveUp, { once: true });
  });
}

/** Hands the caller's turn to the search that has waited longest. */
function endTurn(pool: Pool): void {
  const [wakeNext] = pool.waiting;
  if (wakeNext) wakeNext();
  else pool.running--;
}

/**
 * Gives a worker a job, answers its questions and watches its progress. It leaves stopping the worker to the caller.
 */
async function supervise<Job extends SearchJob>(
  worker: Worker,
  job: Job,
  host: SearchHost | undefined,
  progress: Int32Array<SharedArrayBuffer>,
  signal: AbortSignal,
): Promise<WorkerResult<SummaryOf<Job>>> {
  signal.throwIfAborted();
  const { promise, resolve, reject } = Promise.withResolvers<WorkerResult<SummaryOf<Job>>>();
  const send = (message: ToWorker) => worker.postMessage(message);
  let latestPaths: string[] = [];
  let lastSteps = 0;
  let checksWithoutProgress = 0;

  async function handle(message: FromWorker): Promise<void> {
    checksWithoutProgress = 0;
    if (message.type === "done") {
      resolve({ isStuck: false, summary: message.summary as SummaryOf<Job> });
    } else if (message.type === "mayRead") {
      latestPaths = message.paths;
      send({ type: "answer", value: await host?.mayRead(message.paths) });
    } else {
      send({ type: "answer", value: await host?.showLines(message.real, message.lines) });
    }
  }

  function checkProgress(): void {
    const steps = Atomics.load(progress, PROGRESS_SLOTS.steps);
    const isStarting = steps === 0;
    checksWithoutProgress = isStarting || steps !== lastSteps ? 0 : checksWithoutProgress + 1;
    lastSteps = steps;
    if (checksWithoutProgress >= CHECKS_UNTIL_STUCK)
      resolve({ isStuck: true, file: latestPaths[Atomics.load(progress, PROGRESS_SLOTS.fileIndex)] });
  }

  const onMessage = (message: FromWorker) => handle(message).catch(reject);
  const onExit = () => reject(new Error("The search ended unexpectedly."));
  const onAbort = () => reject(signal.reason);
  worker.on("message", onMessage).on("error", reject).on("exit", onExit);
  signal.addEventListener("abort", onAbort);
  const timer = setInterval(checkProgress, CHECK_EVERY_MS);
  try {
    send({ type: "job", job, progress });
    return await promise;
  } finally {
    clearInterval(timer);
    signal.removeEventListener("abort", onAbort);
    worker.off("message", onMessage).off("error", reject).off("exit", onExit);
  }
}

/**
 * Runs a search in one of the workspace's worker threads. `host` answers a grep job's questions; a find job has none.
 * It rejects at once if `signal` aborts or the workspace closes, and with the error if the search or `host` throws one.
 */
export async function runInWorker<Job extends SearchJob>(
  job: Job,
  { workspace, signal }: { workspace: Workspace; signal: AbortSignal },
  host?: SearchHost,
): Promise<WorkerResult<SummaryOf<Job>>> {
  const pool = poolFor(workspace);
  const stop = AbortSignal.any([signal, pool.closed]);
  await takeTurn(pool, stop);
  let worker: Worker | undefined;
  let isReusable = false;
  try {
    worker = takeIdleWorker(pool) ?? startWorker(workspace);
    const progress = new Int32Array(new SharedArrayBuffer(2 * Int32Array.BYTES_PER_ELEMENT));
    const result = await supervise(worker, job, host, progress, stop);
    const wasLong = Atomics.load(progress, PROGRESS_SLOTS.steps) > MAX_STEPS_TO_KEEP;
    isReusable = !result.isStuck && !wasLong && !pool.closed.aborted;
    return result;
  } finally {
    // Node closes the files that a terminated worker had open.
    if (worker && isReusable) keepIdle(pool, worker);
    else void worker?.terminate();
    endTurn(pool);
  }
}
