// The /cron command.

import { UsageError } from "../../base/errors.ts";
import type { ScheduleRequest } from "../../tools/builtin/schedule.ts";
import { createScheduler } from "../schedules/scheduler.ts";
import { splitFirstWord } from "../syntax.ts";
import type { SlashHandler } from "./command.ts";

const USAGE = `/cron lists the jobs. To change them:
  /cron add [--silent | --mute] [--tz ZONE] 30 9 * * mon-fri PROMPT
  /cron add [--silent | --mute] [--tz ZONE] --at TIME PROMPT
  /cron rm ID`;

// A phone turns two hyphens into a dash, and straight quotes into curly ones.
const OPTION = /^(?:--|[—–])([a-z-]+)(?:=|\s+|$)/;
const QUOTED = /^["'“‘`]([^"'“”‘’`]*)["'”’`](?:\s+|$)/;
const WORD = /^(\S+)\s*/;
const TIME = /^(\d{4}-\d\d-\d\d \d\d?:\S+|\S+)\s*/;
const EXPRESSION = /^(@\S+|\S+(?:\s+\S+){0,4})\s*/;
// What would pass for the start of the prompt, and leave the job with the wrong time.
const DAY = "(?:sun|mon|tue|wed|thu|fri|sat|[0-7])";
const SIXTH_FIELD = new RegExp(String.raw`^(\*(/\d+)?|\?|${DAY}([-,]${DAY})+|mon|tue|wed|thu|fri)(\s|$)`, "i");
const REST_OF_TIME = /^([ap]\.?m\.?|\d+[smhd]|today|tomorrow|utc|gmt)(?=\s|$)/i;

/** Reads what follows `/cron add`. Options may come before or after the expression. */
export function readRequest(text: string): ScheduleRequest {
  const request: ScheduleRequest = {};
  let rest = text.trim();
  function take(pattern: RegExp): string | undefined {
    const [whole = "", value] = pattern.exec(rest) ?? [];
    rest = rest.slice(whole.length);
    return value;
  }
  function takeOptions(): void {
    for (let option = take(OPTION); option; option = take(OPTION)) {
      if (option === "silent" || option === "mute") request[option] = true;
      else if (option === "tz") request.time_zone = take(QUOTED) ?? take(WORD);
      else if (option === "at") request.at = take(QUOTED) ?? take(TIME);
      else throw new UsageError(`There is no --${option.slice(0, 30)}. ${USAGE}`);
    }
  }
  takeOptions();
  if (request.at === undefined) request.cron = take(QUOTED) ?? take(EXPRESSION);
  takeOptions();
  if (!request.cron && !request.at) throw new UsageError(USAGE);
  if (request.cron && SIXTH_FIELD.test(rest))
    throw new UsageError("That has six fields. Cron has five, and none for seconds or years.");
  const [stray] = (request.at && REST_OF_TIME.exec(rest)) || [];
  if (stray)
    throw new UsageError(
      `"${stray}" cannot be part of a time. Write one such as 21:00, 2027-01-31T09:00 or 90m, and a zone with --tz.`,
    );
  return { ...request, prompt: rest };
}

/** `/cron [list | add … | rm ID]` lists, adds and removes scheduled jobs. */
export const cron: SlashHandler = async ({ argument, checkForJob }, context) => {
  const scheduler = createScheduler(context, "user");
  const [action, rest] = splitFirstWord(argument.trim());
  async function answer(): Promise<string> {
    if (/^(list|ls)?$/.test(argument)) return scheduler.list();
    if (action === "add") {
      const request = readRequest(rest);
      await checkForJob?.(request.prompt ?? "");
      return scheduler.add(request);
    }
    if (/^(rm|remove|delete)$/.test(action) && rest) return scheduler.remove(rest);
    throw new UsageError(USAGE);
  }
  return { type: "text", title: "Schedules", text: await answer() };
};
