// The rules of safety that hold for a session, whatever its front end sends: the ceiling on modes, what may happen with
// nobody there, and whose rights a sender has. They are fixed when the session opens.

import { UsageError } from "../base/errors.ts";
import { MODES, type Mode, type Settings, savedMode } from "../config/schema.ts";
import type { Rule } from "../policy/rule-syntax.ts";

type FrontEndTraits = {
  /** Its name in messages. */
  label: string;
  /** Whoever types there owns the machine, and may run commands, read any file and change the config. */
  hasOwner: boolean;
  /** Whoever is there may answer an approval with "always", which saves what flash proposes for later sessions. */
  offersAlways?: boolean;
  /** Slash commands act at once, as they do with nobody there, even if someone answers approvals. */
  hasNoMenus?: boolean;
  /** Its user is not at the machine. Their yes cannot change what agents may do, show flash's keys or leave the sandbox. */
  isRemote?: boolean;
  /** It sends one input and ends. It loads only what that input needs, and session commands act on the latest session. */
  isOneShot: boolean;
  /** What to do about a line that starts with a slash and is no command. */
  unknownCommandAdvice: string;
};

/** The kinds of front end. One that does not say which it is gets "program", which has the fewest rights. */
export const FRONT_ENDS = {
  repl: {
    label: "the REPL",
    hasOwner: true,
    offersAlways: true,
    isOneShot: false,
    unknownCommandAdvice: "/help lists the commands.",
  },
  print: {
    label: "-p",
    hasOwner: false,
    isOneShot: true,
    unknownCommandAdvice: "To send this as a prompt, pipe it in.",
  },
  editor: {
    label: "editors",
    hasOwner: false,
    offersAlways: true,
    isOneShot: false,
    unknownCommandAdvice: "To send this as a prompt, drop the slash.",
  },
  bridge: {
    label: "the web page",
    hasOwner: false,
    isOneShot: false,
    unknownCommandAdvice: "To send this as a prompt, drop the slash.",
  },
  sdk: {
    label: "the SDK",
    hasOwner: false,
    hasNoMenus: true,
    isOneShot: false,
    unknownCommandAdvice: "To send this to the model, use prompt.",
  },
  chat: {
    label: "chats",
    hasOwner: false,
    isRemote: true,
    isOneShot: false,
    unknownCommandAdvice: "/help lists the commands.",
  },
  schedule: {
    label: "scheduled jobs",
    hasOwner: false,
    isRemote: true,
    isOneShot: false,
    unknownCommandAdvice: "To send this as a prompt, drop the slash.",
  },
  program: {
    label: "programs",
    hasOwner: false,
    isOneShot: false,
    unknownCommandAdvice: "To send this as a prompt, drop the slash.",
  },
} satisfies Record<string, FrontEndTraits>;

/** The name of a kind of front end. */
export type FrontEnd = keyof typeof FRONT_ENDS;

/** The names of all the kinds of front end. */
export const ALL_FRONT_ENDS = Object.keys(FRONT_ENDS) as FrontEnd[];

/** What a session may do. */
export type Limits = {
  frontEnd: FrontEnd;
  /** Someone is there to answer questions. */
  attended: boolean;
  /** The sender of commands owns the machine. Anyone else can only answer what the model's calls ask. */
  isOwner: boolean;
  /** An approval may be answered with "always". */
  offersAlways: boolean;
  isRemote: boolean;
  isOneShot: boolean;
  /** The most that may run without approval. */
  maxMode: Mode;
};

const isAbove = (mode: Mode, ceiling: Mode): boolean => MODES.indexOf(mode) > MODES.indexOf(ceiling);

/** Returns whichever of two modes allows less. */
export const lowerMode = (one: Mode, other: Mode): Mode => (isAbove(one, other) ? other : one);

/** Works out a session's limits. Whatever `maxMode` asks for, only the owner's session can be unguarded. */
export function limitsFor({ frontEnd, attended, maxMode }: Pick<Limits, "frontEnd" | "attended" | "maxMode">): Limits {
  const { hasOwner, isOneShot, offersAlways = false, isRemote = false }: FrontEndTraits = FRONT_ENDS[frontEnd];
  const isOwner = hasOwner && attended;
  return {
    frontEnd,
    attended,
    isOwner,
    offersAlways: offersAlways && attended,
    isRemote,
    isOneShot,
    maxMode: maxMode === "unguarded" && !isOwner ? "auto" : maxMode,
  };
}

/** Returns the limits under which a session's slash commands run. A sender may also say that it `hasNoMenus`. */
export function limitsOfCommands(limits: Limits, hasNoMenus = false): Limits {
  const traits: FrontEndTraits = FRONT_ENDS[limits.frontEnd];
  return hasNoMenus || traits.hasNoMenus ? { ...limits, attended: false } : limits;
}

/** Throws a `UsageError` if `mode` is above the session's ceiling. */
export function checkMode(mode: Mode, { maxMode, isRemote }: Limits): void {
  if (!isAbove(mode, maxMode)) return;
  if (mode === "unguarded" && !isRemote)
    throw new UsageError("Unguarded mode (--absolute) needs an interactive terminal. Unattended, use --auto.");
  throw new UsageError(`This session cannot go above ${maxMode} mode.`);
}

/** Returns the mode that a session starts in. The mode saved in the config counts only when someone is there. */
export function startingMode(requested: Mode | undefined, settings: Settings, limits: Limits): Mode {
  if (requested) {
    checkMode(requested, limits);
    return requested;
  }
  const saved = savedMode(settings);
  return limits.attended && !isAbove(saved, limits.maxMode) ? saved : "ask";
}

/** A session's rules, by where they come from. */
export type RuleSources = { fromConfig: readonly Rule[]; fromLaunch: readonly Rule[] };

/** Returns the rules that apply in a mode. With nobody there, the config's allow rules do not apply in ask mode. */
export function rulesInForce({ fromConfig, fromLaunch }: RuleSources, mode: Mode, { attended }: Limits): Rule[] {
  const applies = ({ action }: Rule) => attended || mode !== "ask" || action !== "allow";
  return [...fromConfig.filter(applies), ...fromLaunch];
}

/** Throws a `UsageError` unless the sender is the owner. `action` starts the message, as in "Saving a setting". */
export function requireOwner({ isOwner }: Limits, action: string): void {
  if (!isOwner) throw new UsageError(`${action} works only in the REPL.`);
}
