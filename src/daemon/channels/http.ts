// The adapters' HTTP requests, each with a limit on its time and size, and their errors, which never hold a token.

import { codeOf, messageOf, rootCauseOf } from "../../base/errors.ts";
import { type JsonObject, objectOf, parseJson } from "../../base/json.ts";
import { REDACTED } from "../../base/secrets.ts";
import { readAtMost } from "../../base/streams.ts";
import { escapeControls, oneLine } from "../../base/text.ts";
import type { Network } from "../../host/network.ts";
import { ChannelError, type Retry } from "./channel.ts";

/** One mebibyte. */
export const MIB = 1024 * 1024;
const MAX_JSON_BYTES = 16 * MIB;

/** One request. It is a POST if it has `json` or a `body`, and otherwise a GET. */
export type Request = {
  method?: string;
  headers?: Record<string, string>;
  json?: JsonObject;
  body?: string | FormData | Uint8Array<ArrayBuffer>;
  signal?: AbortSignal;
  timeoutMs?: number;
  maxBytes?: number;
};

/** A whole response, of any status. */
export type Answer = { status: number; headers: Headers; bytes: Buffer };

/** Thrown when a request's time is up. */
export class RequestTimeout extends ChannelError {}

/** Makes the requests and the errors of one channel. */
export type Http = {
  /** Sends a request. It follows no redirect, which could carry a token away. */
  send(url: string, request: Request): Promise<Answer>;
  /** Makes an error of text that may quote the service, and so a token. */
  error(message: string, retry: Retry, details?: { waitMs?: number; code?: number }): ChannelError;
  /** Makes the error for a download that is over its limit. */
  tooLarge(maxBytes: number): ChannelError;
  /** Keeps a token out of all later errors. */
  hide(secret: string): void;
};

/** Returns the JSON object in a response. Anything else, such as a proxy's page, gives an empty one. */
export const jsonOf = ({ bytes }: Answer): JsonObject => objectOf(parseJson(bytes.toString()));

/** Makes the body of an upload, with the file in the field named `field`. */
export function formWithFile(fields: Record<string, string>, field: string, name: string, bytes: Buffer): FormData {
  const form = new FormData();
  for (const [key, value] of Object.entries(fields)) form.set(key, value);
  form.set(field, new Blob([bytes as Uint8Array<ArrayBuffer>]), name);
  return form;
}

/** Creates the `Http` of a channel. `title` names the service in errors. */
export function createHttp(title: string, network: Network, defaultTimeoutMs: number): Http {
  const secrets = new Set<string>();

  function error(...[message, retry, details]: Parameters<Http["error"]>): ChannelError {
    const redacted = secrets.values().reduce((text, secret) => text.replaceAll(secret, REDACTED), message);
    return new ChannelError(escapeControls(oneLine(redacted, 600)), retry, details);
  }

  const tooLarge = (maxBytes: number) =>
    error(`It is over ${Math.round(maxBytes / MIB)} MiB, the most that flash takes from ${title}.`, "never");

  async function send(url: string, request: Request): Promise<Answer> {
    const { json, signal, timeoutMs = defaultTimeoutMs, maxBytes = MAX_JSON_BYTES } = request;
    if (!/^https?:$/.test(URL.parse(url)?.protocol ?? "")) throw error(`${title} gave an unusable address.`, "never");
    const body = json ? JSON.stringify(json) : request.body;
    // AbortSignal.any would leave something behind on a signal that lives as long as the daemon, for every poll.
    const controller = new AbortController();
    const abort = () => controller.abort();
    const timer = setTimeout(abort, timeoutMs);
    signal?.addEventListener("abort", abort);
    try {
      signal?.throwIfAborted();
      const response = await network.fetch(url, {
        method: request.method ?? (body === undefined ? "GET" : "POST"),
        headers: { ...(json && { "content-type": "application/json" }), ...request.headers },
        body,
        signal: controller.signal,
        redirect: "error",
      });
      const { bytes, isCut } = await readAtMost(response.body, maxBytes);
      if (isCut) throw tooLarge(maxBytes);
      return { status: response.status, headers: response.headers, bytes };
    } catch (thrown) {
      if (thrown instanceof ChannelError) throw thrown;
      if (signal?.aborted) throw error(`The request to ${title} was stopped.`, "later");
      if (controller.signal.aborted)
        throw new RequestTimeout(`${title} did not answer in ${timeoutMs / 1000} s.`, "later");
      const cause = rootCauseOf(thrown);
      const reason = messageOf(cause) || codeOf(cause);
      throw error(`Cannot reach ${title} at ${network.describeRoute(url)}: ${reason}`, "later");
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
  }

  return {
    send,
    error,
    tooLarge,
    hide(secret) {
      // What comes before a colon is the bot's public id, and a URL spells the colon in another way.
      const hidden = /:([^:]{8,})$/.exec(secret)?.[1] ?? secret;
      if (hidden) secrets.add(hidden).add(encodeURIComponent(hidden));
    },
  };
}
