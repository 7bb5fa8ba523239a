// What /channels does: sets up and removes chat services, and starts and stops the daemon.

import type { Environment } from "../base/environment.ts";
import { messageOf } from "../base/errors.ts";
import { CHANNEL_NAMES, type ChannelName, loadChannelsConfig, saveChannel } from "../config/channels.ts";
import { saveSettings } from "../config/file.ts";
import { type Option, pick } from "../host/setup/dialog.ts";
import type { ChannelDialog } from "./channels/adapter.ts";
import { setUpChannel } from "./channels/setup.ts";
import { CHANNELS } from "./channels/table.ts";
import { findDaemon, startDaemon, stopDaemon } from "./control.ts";
import { describeStatus, readStatus } from "./status.ts";

/** Where /channels is used. Chats work in `folder` unless another has been named. */
type ManageScope = { env: Environment; folder: string; dialog: ChannelDialog };

/** Does something, and returns the lines that say what. */
type Action = () => Promise<string[]>;

async function stop({ env, dialog }: ManageScope): Promise<boolean> {
  dialog.showProgress("Stopping the daemon");
  return stopDaemon(env);
}

async function restart(scope: ManageScope): Promise<string[]> {
  await stop(scope);
  return [`The daemon is running (pid ${(await startDaemon(scope.env, scope.folder)).pid}).`];
}

async function setUp(name: ChannelName, scope: ManageScope): Promise<string[]> {
  const { env, folder, dialog } = scope;
  const status = readStatus(env);
  // If the daemon serves this service, it would take some of the messages that set-up waits for.
  const isInTheWay = status?.channels.some(({ title }) => title === CHANNELS[name].title);
  if (isInTheWay) await stop(scope);
  const { bot, owner } = await setUpChannel(name, dialog, { env, log() {} }).catch(async (error) => {
    if (status && isInTheWay) await startDaemon(env, status.folder);
    throw error;
  });
  const { file, work_dir, mode } = loadChannelsConfig(env);
  // Otherwise chats would work wherever the daemon happens to start.
  if (!work_dir) await saveSettings(file, [{ path: ["work_dir"], value: folder }]);
  return [
    `${CHANNELS[name].title} is set up: ${bot} answers ${owner}. Saved in ${file}.`,
    `Chats work in ${work_dir ?? folder}, in ${mode} mode.`,
    ...(await restart(scope).catch((error) => [messageOf(error)])),
  ];
}

async function remove(name: ChannelName, scope: ManageScope): Promise<string[]> {
  const { title } = CHANNELS[name];
  const isSure = await pick(
    scope.dialog,
    { title: `Remove ${title}?`, about: ["Its token is deleted. Its sessions stay."] },
    [
      { label: "Keep it", value: false },
      { label: "Remove it", value: true },
    ],
  );
  if (!isSure) return [];
  await saveChannel(scope.env, name);
  return [`${title} is removed.`, ...(findDaemon(scope.env) ? await restart(scope) : [])];
}

/** Set-up still works on a file in which a service lacks its credentials. */
function readConfigured(env: Environment): { configured: ChannelName[]; problems: string[] } {
  try {
    const config = loadChannelsConfig(env);
    return { configured: CHANNEL_NAMES.filter((name) => config[name]), problems: [] };
  } catch (error) {
    return { configured: [], problems: [messageOf(error)] };
  }
}

/** Offers all that can be done, does what is chosen, and returns the lines that say what was done. */
export async function manageChannels(scope: ManageScope): Promise<string[]> {
  const { configured, problems } = readConfigured(scope.env);
  const status = readStatus(scope.env);
  const stopping: Option<Action> = {
    label: "Stop the daemon",
    value: () => stop(scope).then(() => ["The daemon has stopped."]),
  };
  const options: Option<Action>[] = [
    ...CHANNEL_NAMES.map((name) => ({
      label: `Set up ${CHANNELS[name].title}${configured.includes(name) ? " again" : ""}`,
      value: () => setUp(name, scope),
    })),
    { label: `${status ? "Restart" : "Start"} the daemon`, value: () => restart(scope) },
    ...(status ? [stopping] : []),
    ...configured.map((name) => ({
      label: `Remove ${CHANNELS[name].title}`,
      value: () => remove(name, scope),
    })),
  ];
  const about = [...problems, ...(status ? describeStatus(scope.env, status) : ["The daemon is not running."])];
  return (await pick(scope.dialog, { title: "Channels", about }, options))();
}
