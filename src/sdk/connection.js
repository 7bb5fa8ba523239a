// Starts `flash --acp`, and exchanges JSON-RPC messages with it. The SDK is plain JavaScript, because Node strips no types
// under node_modules.

import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";
import { asFlashError, FlashError, messageOf } from "./errors.js";

/** @import { Socket } from "node:net" */
/** @import { RpcError } from "./errors.js" */
/** @import { ConnectOptions } from "./types.js" */

/**
 * @typedef {{ id?: number, method?: string, params?: unknown, result?: unknown, error?: RpcError }} Message
 * @typedef {(method: string, params: unknown, signal: AbortSignal) => unknown} Handler
 *   Answers a request from flash, or takes a notification. `signal` aborts if flash withdraws the request.
 * @typedef {object} Connection
 * @property {number | undefined} pid
 * @property {<T>(method: string, params: object, signal?: AbortSignal) => Promise<T>} request
 *   After an abort, flash still answers it.
 * @property {() => Promise<void>} close
 */

const LAUNCHER = fileURLToPath(new URL("../../scripts/flash", import.meta.url));
const MAX_MESSAGE_MIB = 32;
const STDERR_TAIL_CHARS = 2000;
const KILL_AFTER_MS = 15_000;
const INTERNAL_ERROR = -32603;

/** @param {ConnectOptions} options */
function startFlash({ env = process.env, args = [] }) {
  const node = Number.parseInt(process.versions.node, 10) >= 24 ? process.execPath : undefined;
  // In a process group of its own, so that Ctrl+C is the program's to handle. flash exits when its input closes.
  return spawn(LAUNCHER, ["--acp", ...args], { env: { FLASHLITE_NODE: node, ...env }, detached: true });
}

/** Starts flash. @param {ConnectOptions} options @param {Handler} handle @returns {Connection} */
export function openConnection(options, handle) {
  const child = startFlash(options);
  /** @type {Map<number | undefined, (response: Message | FlashError) => void>} */
  const sent = new Map();
  /** @type {Map<unknown, AbortController>} */
  const received = new Map();
  /** Why no more can be sent. @type {FlashError | undefined} */
  let ending;
  let lastId = 0;
  let stderrTail = "";
  let partialLine = "";

  /** With nothing to wait for, flash does not keep the program running. */
  function holdProgramIfBusy() {
    const pipes = /** @type {Socket[]} */ ([child.stdin, child.stdout, child.stderr]);
    for (const held of [child, ...pipes]) held?.[sent.size > 0 || ending ? "ref" : "unref"]();
  }

  /** @param {string} text */
  function keepForErrors(text) {
    stderrTail = (stderrTail + text).slice(-STDERR_TAIL_CHARS);
  }

  /** @param {Message} message */
  function send(message) {
    const line = JSON.stringify({ jsonrpc: "2.0", ...message });
    if (Buffer.byteLength(line) > MAX_MESSAGE_MIB * 1024 * 1024)
      throw new FlashError("usage", `That is over the limit of ${MAX_MESSAGE_MIB} MiB for one message to flash.`);
    child.stdin.write(`${line}\n`);
  }

  /** @param {Message} request */
  async function answer({ id, method = "", params }) {
    const withdrawal = new AbortController();
    received.set(id, withdrawal);
    try {
      const result = await handle(method, params, withdrawal.signal);
      if (id !== undefined) send({ id, result });
    } catch (error) {
      if (id !== undefined) send({ id, error: { code: INTERNAL_ERROR, message: messageOf(error).slice(0, 100_000) } });
    } finally {
      received.delete(id);
    }
  }

  /** @param {Message} message */
  function receive(message) {
    if (message.method === undefined) sent.get(message.id)?.(message);
    else if (message.method !== "$/cancel_request") void answer(message);
    else received.get(/** @type {{ requestId: number }} */ (message.params).requestId)?.abort();
  }

  child.stdout.setEncoding("utf8").on("data", (/** @type {string} */ text) => {
    const [first = "", ...rest] = text.split("\n");
    const lines = [partialLine + first, ...rest];
    partialLine = lines.pop() ?? "";
    for (const line of lines) {
      // Other lines come from a flag such as --version, or from a script that Node was told to preload.
      if (line.startsWith('{"jsonrpc":')) receive(JSON.parse(line));
      else keepForErrors(`${line}\n`);
    }
  });
  child.stderr.setEncoding("utf8").on("data", keepForErrors);
  // A failed write means that flash has gone, which is reported below.
  child.stdin.on("error", () => {});

  /** @type {Promise<void>} */
  const ended = new Promise((resolve) => {
    /** @param {string} what */
    function end(what) {
      ending ??= new FlashError("closed", `flash ${what}. ${stderrTail}`.trim());
      for (const settle of sent.values()) settle(ending);
      for (const withdrawal of received.values()) withdrawal.abort();
      resolve();
    }
    child.on("error", (error) => end(`could not be started: ${error.message}`));
    child.on("close", (code, signal) => end(signal ? `was ended by ${signal}` : `exited with code ${code}`));
  });

  return {
    pid: child.pid,
    request: (method, params, signal) =>
      new Promise((resolve, reject) => {
        if (ending) throw ending;
        const id = ++lastId;
        const cancel = () => send({ method: "$/cancel_request", params: { requestId: id } });
        // One write, so that flash cannot start on a request that is aborted already.
        child.stdin.cork();
        try {
          send({ id, method, params });
          if (signal?.aborted) cancel();
        } finally {
          child.stdin.uncork();
        }
        sent.set(id, (response) => {
          sent.delete(id);
          signal?.removeEventListener("abort", cancel);
          holdProgramIfBusy();
          if (response instanceof FlashError) reject(response);
          else if (response.error) reject(asFlashError(response.error));
          else resolve(/** @type {never} */ (response.result));
        });
        signal?.addEventListener("abort", cancel);
        holdProgramIfBusy();
      }),
    async close() {
      ending ??= new FlashError("closed", "This flash has been closed. Connect again.");
      holdProgramIfBusy();
      child.stdin.end();
      const killing = setTimeout(() => child.kill("SIGKILL"), KILL_AFTER_MS);
      await ended;
      clearTimeout(killing);
    },
  };
}
