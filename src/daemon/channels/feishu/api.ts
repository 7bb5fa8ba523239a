// Feishu's REST calls: the tenant's token, and what each error code means.

import { type JsonObject, numberOf, stringOf } from "../../../base/json.ts";
import type { ChannelSettings } from "../../../config/channels.ts";
import type { AdapterContext } from "../adapter.ts";
import type { ChannelError, Retry } from "../channel.ts";
import { type Answer, jsonOf, MIB, type Request } from "../http.ts";

const STALE_TOKEN = 99991663;
const RENEW_EARLY_MS = 180_000;
const RANGE_BYTES = 8 * MIB;

const ADD_SCOPE = "Give the app this permission in its console, and publish a new version.";

/** The codes that may pass. Any other means that the request itself is refused. */
const PASSING: Record<number, [retry: Retry, remedy: string]> = {
  230002: ["after_message", "Add the bot to the group."],
  230006: ["after_message", "Turn on the app's bot ability, and publish a new version."],
  230013: ["after_message", "Make the app available to this user."],
  230020: ["later", ""],
  230027: ["after_message", ADD_SCOPE],
  99991400: ["later", ""],
  99991403: ["later", "The tenant has used up its calls for this month."],
  [STALE_TOKEN]: ["later", ""],
  99991672: ["after_message", ADD_SCOPE],
};

/** The calls of one app. A `path` is below /open-apis. */
type Api = {
  /** Returns the whole body of a successful answer. */
  call(path: string, request: Request): Promise<JsonObject>;
  download(path: string, maxBytes: number, signal?: AbortSignal): Promise<Buffer>;
};

/** Creates the `Api` of an app. Its token is fetched on first use, and again before it expires. */
export function createApi({ app_id, app_secret, domain }: ChannelSettings<"feishu">, context: AdapterContext): Api {
  const { http, timing } = context;
  http.hide(app_secret);
  let token: { value: string; renewAt: number } | undefined;
  let renewal: Promise<string> | undefined;

  function errorOf(answer: Answer): ChannelError {
    const body = jsonOf(answer);
    const code = numberOf(body.code);
    const isBusy = code === undefined || answer.status === 429 || answer.status >= 500;
    const [retry, remedy] = PASSING[code ?? 0] ?? [isBusy ? "later" : "never", ""];
    const said = code === undefined ? `HTTP ${answer.status}` : `${code} ${stringOf(body.msg)}`;
    const waitMs = (Number(answer.headers.get("x-ogw-ratelimit-reset")) || 0) * 1000;
    return http.error(`Feishu: ${said}. ${remedy}`, retry, { code, waitMs });
  }

  async function fetchToken(): Promise<string> {
    const json = { app_id, app_secret };
    const answer = await http.send(`${domain}/open-apis/auth/v3/tenant_access_token/internal`, { json });
    const body = jsonOf(answer);
    const value = stringOf(body.tenant_access_token);
    http.hide(value);
    if (!value) {
      const error = errorOf(answer);
      if (error.retry !== "never") throw error;
      const remedy = "Check the app's id and secret, and its domain: Lark's differs from Feishu's.";
      throw http.error(`${error.message} ${remedy}`, "later", { code: error.code, waitMs: timing.maxRetryMs });
    }
    token = { value, renewAt: Date.now() + (numberOf(body.expire) ?? 0) * 1000 - RENEW_EARLY_MS };
    return value;
  }

  async function sendOnce(path: string, request: Request): Promise<Answer> {
    if (!token || Date.now() >= token.renewAt) renewal ??= fetchToken().finally(() => (renewal = undefined));
    const headers = { ...request.headers, authorization: `Bearer ${(await renewal) ?? token?.value}` };
    return http.send(`${domain}/open-apis${path}`, { ...request, headers });
  }

  async function send(path: string, request: Request): Promise<Answer> {
    const answer = await sendOnce(path, request);
    if (answer.bytes.length > 10_000 || jsonOf(answer).code !== STALE_TOKEN) return answer;
    token = undefined;
    return sendOnce(path, request);
  }

  return {
    async call(path, request) {
      const answer = await send(path, request);
      const body = jsonOf(answer);
      if (body.code !== 0) throw errorOf(answer);
      return body;
    },

    // Other bridges have seen a large file cut short unless it is asked for in ranges.
    async download(path, maxBytes, signal) {
      const parts: Buffer[] = [];
      for (let size = 0, total = 1; size < total; ) {
        const headers = { range: `bytes=${size}-${size + RANGE_BYTES - 1}` };
        const answer = await send(path, { headers, signal, maxBytes, timeoutMs: timing.transferMs });
        if (answer.status === 200) return answer.bytes;
        const range = /^bytes (\d+)-\d+\/(\d+)$/.exec(answer.headers.get("content-range") ?? "");
        if (answer.status !== 206 || Number(range?.[1]) !== size || answer.bytes.length === 0) throw errorOf(answer);
        total = Number(range?.[2]);
        if (total > maxBytes) throw http.tooLarge(maxBytes);
        parts.push(answer.bytes);
        size += answer.bytes.length;
      }
      return Buffer.concat(parts);
    },
  };
}
