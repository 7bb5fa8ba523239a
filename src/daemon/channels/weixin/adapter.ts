// WeChat, through Tencent's ilink gateway, by long polling. It has direct chats only, and a reply must carry a token
// from the user's latest message.

import { randomUUID } from "node:crypto";
import { pause } from "../../../base/abort.ts";
import { type JsonObject, numberOf, objectsOf, stringOf } from "../../../base/json.ts";
import type { ChannelSettings } from "../../../config/channels.ts";
import type { Adapter, AdapterContext, Attempt, Service } from "../adapter.ts";
import { ChannelError, type Quote } from "../channel.ts";
import { type Request, RequestTimeout } from "../http.ts";
import { keepTyping } from "../typing.ts";
import { callGateway, STALE_SESSION } from "./api.ts";
import { downloadMedia, uploadMedia } from "./media.ts";
import { ITEM_TYPES, idOf, readMessage, toWeixinMarkdown, toWeixinPlain } from "./messages.ts";
import { signIn } from "./sign-in.ts";
import { openState } from "./state.ts";

const FROM_BOT = 2;
const FINISHED = 2;
const TYPING = { on: 1, off: 2 };
const MAX_POLL_MS = 300_000;

function open(settings: ChannelSettings<"weixin">, context: AdapterContext): Service {
  const { http, timing, logFailure } = context;
  http.hide(settings.token);
  const state = openState(settings, context);
  const call = (path: string, request: Request) => callGateway(settings, context, path, request);
  let nextSendAt = 0;

  /** Tells the gateway that the bot is there. Unlike a poll this is answered at once, so any answer but one will do. */
  async function announce(signal?: AbortSignal): Promise<void> {
    await call("msg/notifystart", { json: {}, signal }).catch((error: unknown) => {
      if (!(error instanceof ChannelError) || error.code === undefined || error.code === STALE_SESSION) throw error;
    });
  }

  /** Polls once. The gateway may let a poll with no messages time out, which gives `undefined`. */
  const poll = (timeoutMs: number, signal?: AbortSignal): Promise<JsonObject | undefined> =>
    call("getupdates", { json: { get_updates_buf: state.cursor() }, timeoutMs, signal }).catch((error: unknown) =>
      error instanceof RequestTimeout ? undefined : Promise.reject(error),
    );

  async function handOver(batch: JsonObject, attempt: Attempt): Promise<void> {
    const messages = objectsOf(batch.msgs);
    for (const given of messages) {
      if (attempt.signal.aborted) return;
      const message = readMessage(given);
      if (!message) continue;
      state.noteReceived(message, stringOf(given.context_token));
      await attempt.receive(message);
    }
    const cursor = stringOf(batch.get_updates_buf) || state.cursor();
    if (messages.length > 0 || cursor !== state.cursor()) state.save(cursor);
  }

  async function connect(attempt: Attempt): Promise<void> {
    const { signal } = attempt;
    let pollMs = settings.long_poll_timeout_ms;
    let batch: JsonObject | undefined;
    while (!signal.aborted) {
      // At the start, and after a poll that was not answered, this shows whether the gateway can be reached.
      if (!batch) await announce(signal).then(attempt.markHeard);
      const startedAt = performance.now();
      batch = await poll(pollMs + timing.graceMs, signal);
      if (!batch) continue;
      attempt.markHeard();
      pollMs = Math.min(Math.max(numberOf(batch.longpolling_timeout_ms) ?? 0, 0) || pollMs, MAX_POLL_MS);
      await handOver(batch, attempt);
      if (objectsOf(batch.msgs).length === 0) await pause(startedAt + timing.retryMs - performance.now(), signal);
    }
  }

  function contextTokenOf(user: string): string {
    const token = state.contextToken(user);
    if (!token) throw http.error("WeChat lets the bot write only to someone who has written to it.", "after_message");
    return token;
  }

  /** Sends one item, and remembers it as `text`, in case it is quoted. */
  async function send(user: string, item: JsonObject, text: string, signal?: AbortSignal): Promise<string> {
    contextTokenOf(user);
    // Users report that a burst gets the bot blocked for an hour.
    const sendAt = Math.max(nextSendAt, performance.now());
    nextSendAt = sendAt + settings.send_interval_ms;
    await pause(sendAt - performance.now(), signal);
    const client_id = `flash-${randomUUID()}`;
    const msg = {
      from_user_id: "",
      to_user_id: user,
      client_id,
      message_type: FROM_BOT,
      message_state: FINISHED,
      item_list: [item],
      context_token: contextTokenOf(user),
    };
    const id = idOf((await call("sendmessage", { json: { msg }, signal })).message_id) || client_id;
    state.noteSent(user, id, text);
    // It has been sent, so a full disk must not make this call fail and have it sent again.
    await Promise.try(state.save).catch(logFailure);
    return id;
  }

  return {
    connect,
    closeButtons: async () => {},
    download: ({ source }, maxBytes, signal) => downloadMedia(settings, context, source, { maxBytes, signal }),

    async check(signal) {
      await announce(signal);
      // A bad token is refused at once, and a good one keeps the poll open. The cursor stays, so no message is lost.
      await poll(timing.graceMs / 5, signal);
      return "the bot";
    },

    sendText(chat, piece, { isPlain, buttons, signal }) {
      const text = isPlain || buttons ? toWeixinPlain(piece) : toWeixinMarkdown(piece);
      return send(chat, { type: ITEM_TYPES.text, text_item: { text } }, piece, signal);
    },

    async sendFile(chat, file, { signal }) {
      contextTokenOf(chat);
      await send(chat, await uploadMedia(settings, context, file, { user: chat, signal }), `[${file.name}]`, signal);
    },

    async readQuote({ chat, quoted }) {
      if (!quoted) return undefined;
      const { id, ...given } = quoted as Quote & { id: string };
      return state.find(chat, id) ?? (given.text || given.attachments.length > 0 ? given : undefined);
    },

    showWorking({ chat }) {
      let typing_ticket = "";
      const sendTyping = (status: number) =>
        call("sendtyping", { json: { ilink_user_id: chat, typing_ticket, status } });
      const stop = keepTyping(async () => {
        const json = { ilink_user_id: chat, context_token: contextTokenOf(chat) };
        typing_ticket ||= stringOf((await call("getconfig", { json })).typing_ticket);
        await sendTyping(TYPING.on);
      }, context);
      return async () => {
        await stop();
        if (typing_ticket) await sendTyping(TYPING.off).catch(logFailure);
      };
    },
  };
}

/** The adapter for WeChat. */
export const weixin: Adapter<"weixin"> = { open, signIn };
