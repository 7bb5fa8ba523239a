// JSON-RPC 2.0 as the Agent Client Protocol uses it: one message a line, with requests going both ways.

import { isNumber, isObject, type Json, type JsonObject, objectOf, parseJson, stringOf } from "../base/json.ts";

/** The error codes of JSON-RPC, and those that ACP adds. */
export const ERROR_CODES = {
  parse: -32700,
  badRequest: -32600,
  noSuchMethod: -32601,
  badParams: -32602,
  internal: -32603,
  cancelled: -32800,
  signInNeeded: -32000,
  notFound: -32002,
};

const MAX_MESSAGE_MIB = 32;
const MAX_OPEN_REQUESTS = 1000;
const NEWLINE = 0x0a;

/** An error response: one to send, or one that the client sent. */
export class RpcError extends Error {
  readonly code: number;
  readonly data: object | undefined;

  constructor(code: number, message: string, data?: object) {
    super(message);
    this.code = code;
    this.data = data;
  }
}

/** Returns the error that has a client offer its user the ways to sign in. */
export const signInNeeded = (): RpcError =>
  new RpcError(ERROR_CODES.signInNeeded, "flash has no model endpoint yet. Run `flash --setup` in a terminal.");

/** A request or a notification from the client. */
export type Incoming = {
  method: string;
  params: Json | undefined;
  /** Aborts if the client cancels the request. */
  signal: AbortSignal;
  /** Runs `action` once the result has been sent. */
  afterReply(action: () => void): void;
};

/** What answers the client. `onRequest` returns the result, or throws an `RpcError`. */
export type Handlers = {
  onRequest(incoming: Incoming): Promise<object>;
  onNotification(method: string, params: Json | undefined): void;
};

/** flash's end of the connection. */
export type Connection = {
  /** Sends a request, and returns its result. Throws an `RpcError` for an error response. An abort cancels it. */
  request(method: string, params: object, signal: AbortSignal): Promise<JsonObject>;
  notify(method: string, params: object): void;
  /** Handles one of the client's lines, as `readLines` gives them. */
  receive(line: string | undefined, handlers: Handlers): void;
  /** Resolves when every request from the client has been answered. */
  answered(): Promise<unknown>;
};

/** Yields each line of the input, or `undefined` for one that is too long. Only "\n" ends a line. */
export async function* readLines(input: AsyncIterable<Buffer>): AsyncGenerator<string | undefined> {
  let pieces: Buffer[] = [];
  let size = 0;
  const fits = () => size <= MAX_MESSAGE_MIB * 1024 * 1024;
  function add(piece: Buffer): void {
    size += piece.length;
    if (fits()) pieces.push(piece);
    else pieces = [];
  }
  function takeLine(): string | undefined {
    const line = fits() ? new TextDecoder().decode(Buffer.concat(pieces)) : undefined;
    [pieces, size] = [[], 0];
    return line;
  }
  for await (const chunk of input) {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      add(chunk.subarray(start, end));
      start = end + 1;
      yield takeLine();
    }
    add(chunk.subarray(start));
  }
  yield takeLine();
}

const isId = (value: Json | undefined): boolean => typeof value === "string" || isNumber(value);

/** Creates a connection that sends each of its messages with `writeLine`. */
export function createConnection(writeLine: (line: string) => void): Connection {
  /** The two sides number their requests separately. */
  const sent = new Map<Json | undefined, (response: JsonObject) => void>();
  const received = new Map<string, { canceller: AbortController; answered: Promise<void> }>();
  let lastId = 0;

  // Half of a surrogate pair is valid in JavaScript, but clients in other languages refuse the whole message.
  const wellFormed = (_: string, value: unknown) => (typeof value === "string" ? value.toWellFormed() : value);
  const send = (message: object) => writeLine(JSON.stringify({ jsonrpc: "2.0", ...message }, wellFormed));
  const sendError = (id: Json, { code, message, data }: RpcError) => send({ id, error: { code, message, data } });
  const refuse = (id: Json, reason: string) => sendError(id, new RpcError(ERROR_CODES.badRequest, reason));

  async function answer(id: Json, incoming: Omit<Incoming, "afterReply">, handlers: Handlers): Promise<void> {
    const actions: (() => void)[] = [];
    try {
      send({ id, result: await handlers.onRequest({ ...incoming, afterReply: (action) => actions.push(action) }) });
    } catch (error) {
      if (!(error instanceof RpcError)) throw error;
      sendError(id, error);
    } finally {
      received.delete(JSON.stringify(id));
    }
    for (const action of actions) action();
  }

  function handleRequest(id: Json, method: string, params: Json | undefined, handlers: Handlers): void {
    const key = JSON.stringify(id);
    if (received.has(key)) refuse(id, "A request with this id is still open. Give each request its own.");
    else if (received.size >= MAX_OPEN_REQUESTS) refuse(id, `${MAX_OPEN_REQUESTS} requests are open already.`);
    else {
      const canceller = new AbortController();
      received.set(key, { canceller, answered: answer(id, { method, params, signal: canceller.signal }, handlers) });
    }
  }

  function handleMessage(message: JsonObject, handlers: Handlers): void {
    const { jsonrpc, id, method, params } = message;
    // Answering a response, even a bad one, could start an endless exchange of errors.
    if (method === undefined && ("result" in message || "error" in message)) sent.get(id)?.(message);
    else if (jsonrpc !== "2.0" || typeof method !== "string" || !(id === undefined || id === null || isId(id)))
      refuse(
        isId(id) ? (id ?? null) : null,
        'A request needs "jsonrpc": "2.0", a "method", and a string or number as "id".',
      );
    else if (id !== undefined) handleRequest(id, method, params, handlers);
    else if (method === "$/cancel_request") received.get(JSON.stringify(objectOf(params).requestId))?.canceller.abort();
    else handlers.onNotification(method, params);
  }

  function receive(line: string | undefined, handlers: Handlers): void {
    if (line?.trim() === "") return;
    const message = line && parseJson(line);
    if (line === undefined) refuse(null, `That message is over the limit of ${MAX_MESSAGE_MIB} MiB, and was dropped.`);
    else if (message === undefined) sendError(null, new RpcError(ERROR_CODES.parse, "That line is not JSON."));
    else if (!isObject(message)) refuse(null, "A message must be one JSON object. Batches are not supported.");
    else handleMessage(message, handlers);
  }

  return {
    notify: (method, params) => send({ method, params }),
    async request(method, params, signal) {
      signal.throwIfAborted();
      const id = ++lastId;
      const { promise, resolve, reject } = Promise.withResolvers<JsonObject>();
      function cancel(): void {
        send({ method: "$/cancel_request", params: { requestId: id } });
        reject(signal.reason);
      }
      sent.set(id, (response) => {
        signal.removeEventListener("abort", cancel);
        resolve(response);
      });
      signal.addEventListener("abort", cancel);
      send({ id, method, params });
      const { result, error } = await promise.finally(() => sent.delete(id));
      if (isObject(error)) throw new RpcError(Number(error.code), stringOf(error.message));
      return objectOf(result);
    },
    receive,
    answered: () => Promise.all([...received.values()].map(({ answered }) => answered)),
  };
}
