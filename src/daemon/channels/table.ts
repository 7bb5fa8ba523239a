// The chat services. To add one, write its adapter, and give it a row here and a section in config/channels.ts.

import type { Environment } from "../../base/environment.ts";
import { messageOf } from "../../base/errors.ts";
import type { ChannelName, ChannelSettings } from "../../config/channels.ts";
import { createNetwork } from "../../host/network.ts";
import { type Adapter, type AdapterContext, TIMING } from "./adapter.ts";
import type { Capabilities, Channel } from "./channel.ts";
import { createHttp, MIB } from "./http.ts";
import { keepConnected } from "./reconnect.ts";
import { splitText } from "./split.ts";

/** What is known of a service without loading its adapter. */
export type ChannelRow<Name extends ChannelName> = {
  /** Its name for people and for the model. */
  title: string;
  capabilities: Capabilities;
  load(): Promise<Adapter<Name>>;
};

const USUAL: Capabilities = {
  hasButtons: true,
  hasTranscripts: false,
  isRationed: false,
  maxTextLength: 3500,
  maxPieces: 10,
  maxSendBytes: 25 * MIB,
  maxDownloadBytes: 32 * MIB,
};

/** The chat services, by their key in channels.json. */
export const CHANNELS: { [Name in ChannelName]: ChannelRow<Name> } = {
  feishu: { title: "Feishu", capabilities: USUAL, load: async () => (await import("./feishu/adapter.ts")).feishu },
  weixin: {
    title: "WeChat",
    capabilities: {
      ...USUAL,
      hasButtons: false,
      hasTranscripts: true,
      isRationed: true,
      maxTextLength: 3800,
      maxPieces: 3,
    },
    load: async () => (await import("./weixin/adapter.ts")).weixin,
  },
  telegram: {
    title: "Telegram",
    capabilities: { ...USUAL, maxTextLength: 4096, maxDownloadBytes: 20 * MIB },
    load: async () => (await import("./telegram/adapter.ts")).telegram,
  },
};

/** What a channel needs of the world. */
export type ChannelOptions = {
  /** Says where flash's home is, and names any proxy. */
  env: Environment;
  /** Takes one line, with no token in it, about a failure that no call reports. */
  log(line: string): void;
  /** Makes every HTTP request, in place of flash's own connections. */
  fetch?: typeof fetch;
  timing?: Partial<typeof TIMING>;
};

/** Creates what an adapter works with. `close` ends its requests and connections. */
export function openContext(name: ChannelName, options: ChannelOptions): AdapterContext & Pick<Channel, "close"> {
  const network = createNetwork(options.env, options.fetch, options.log);
  const timing = { ...TIMING, ...options.timing };
  const http = createHttp(CHANNELS[name].title, network, timing.requestMs);
  const closer = new AbortController();
  return {
    http,
    timing,
    env: options.env,
    closed: closer.signal,
    logFailure(error) {
      if (!closer.signal.aborted) options.log(http.error(messageOf(error), "never").message);
    },
    close() {
      closer.abort();
      return network.close();
    },
  };
}

/** Loads a service's adapter, and returns the channel for these settings. Nothing is sent until it is used. */
export async function openChannel<Name extends ChannelName>(
  name: Name,
  settings: ChannelSettings<Name>,
  options: ChannelOptions,
): Promise<Channel> {
  const { title, capabilities, load }: ChannelRow<Name> = CHANNELS[name];
  const context = openContext(name, options);
  const { connect, ...service } = (await load()).open(settings, context);
  return {
    ...service,
    ...keepConnected(name, connect, context),
    capabilities,
    close: context.close,
    split: (text, { isPlain } = {}) => splitText(text, capabilities.maxTextLength, isPlain),
    download: (attachment, signal) => service.download(attachment, capabilities.maxDownloadBytes, signal),
    async sendFile(chat, file, sendOptions) {
      const { length } = file.bytes;
      if (length > 0 && length <= capabilities.maxSendBytes) return service.sendFile(chat, file, sendOptions);
      const limit = `${title} takes files of 1 byte to ${capabilities.maxSendBytes / MIB} MiB`;
      throw context.http.error(`${file.name} is ${length ? "too large" : "empty"}: ${limit}.`, "never");
    },
  };
}
