// A session of the SDK, and its turns.

import { checkOptions, checkType } from "./errors.js";

/** @import { Connection } from "./connection.js" */
/** @import { Event, PromptOptions, Result, Session, SessionOptions, Turn } from "./types.js" */

/**
 * @typedef {object} SessionSource
 * @property {Connection["request"]} request Sends a request about this session.
 * @property {string} id
 * @property {(take: (event: Event) => void) => { promptId: number, stop(): void }} listen
 *   Passes the events of one prompt to `take`.
 * @property {(options: SessionOptions) => Promise<Session>} fork
 * @property {() => void} onClose
 */

/** @param {string} text */
function textBlock(text) {
  checkType("text", text, "a string");
  return { type: "text", text };
}

/** Adds a message to the turn in progress, if there is one. @param {Connection["request"]} request @param {string} text */
async function steer(request, text) {
  const params = { prompt: [textBlock(text)], _meta: { flash: { isLiteral: true } } };
  /** @type {{ outcome: string }} */
  const { outcome } = await request("_session/steering", params);
  return outcome === "injected";
}

/**
 * Sends a prompt, and returns its events and its result.
 * @param {SessionSource} source @param {{ text: string, isLiteral: boolean }} input @param {PromptOptions} options
 * @returns {Turn}
 */
function startTurn({ request, listen }, { text, isLiteral }, options) {
  checkOptions(options, { outputSchema: "an object", images: "a list", signal: "an AbortSignal" });
  const { outputSchema, images = [], signal } = options;
  const prompt = [textBlock(text), ...images.map((image) => ({ ...image, type: "image" }))];
  /** @type {Event[]} */
  const events = [];
  /** The readers that wait for more. @type {(() => void)[]} */
  const waiting = [];
  let hasEnded = false;
  function wakeReaders() {
    for (const wake of waiting.splice(0)) wake();
  }
  const { promptId, stop } = listen((event) => {
    events.push(event);
    wakeReaders();
  });

  const params = { prompt, _meta: { flash: { promptId, isLiteral, outputSchema } } };
  /** @type {Promise<{ _meta: { flash: { result: Result } } }>} */
  const response = request("session/prompt", params, signal);
  const result = response.then(({ _meta }) => _meta.flash.result);
  function end() {
    hasEnded = true;
    stop();
    wakeReaders();
  }
  // A program that only reads the events meets a failure there, so it is no unhandled rejection.
  result.then(end, end);

  return {
    result,
    steer: async (message) => !hasEnded && steer(request, message),
    async *[Symbol.asyncIterator]() {
      for (let index = 0; index < events.length || !hasEnded; ) {
        const event = events[index];
        if (event) {
          index++;
          yield event;
        } else await new Promise((resolve) => waiting.push(() => resolve(undefined)));
      }
      yield await result;
    },
  };
}

/** Returns the object through which a program uses a session that is open. @param {SessionSource} source @returns {Session} */
export function createSession(source) {
  const { request, id } = source;
  /** A copy must not get back the rights that `setMode` has taken away. @type {SessionOptions} */
  const changed = {};

  /** @type {Session["command"]} */
  const command = (line, options = {}) => startTurn(source, { text: line, isLiteral: false }, options);

  /** @param {string} configId @param {string} value */
  async function setOption(configId, value) {
    checkType(configId, value, "a string");
    await request("session/set_config_option", { configId, value });
  }

  async function close() {
    // It may be closed already, and a flash that has gone has closed its sessions.
    await request("session/close", {}).catch(() => {});
    source.onClose();
  }

  return {
    id,
    prompt: (text, options = {}) => /** @type {Turn<never>} */ (startTurn(source, { text, isLiteral: true }, options)),
    command,
    steer: (text) => steer(request, text),
    compact: (focus = "") => command(`/compact ${focus}`).result,
    undo: () => command("/undo").result,
    redo: () => command("/redo").result,
    fork: (options = {}) => source.fork({ ...changed, ...options }),
    async setMode(mode) {
      await setOption("mode", mode);
      changed.mode = mode;
    },
    setModel: (model) => setOption("model", model),
    close,
    [Symbol.asyncDispose]: close,
  };
}
