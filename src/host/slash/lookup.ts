// Decides which command a name means, checks its argument, and runs it.

import { ignoreErrors, UsageError } from "../../base/errors.ts";
import { lstatIfExists } from "../../base/files.ts";
import { nearest } from "../../base/suggest.ts";
import { clip, plural } from "../../base/text.ts";
import { BUILT_IN_SKILLS } from "../../extensions/built-in-skills.ts";
import type { CommandOf } from "../commands.ts";
import { ALL_FRONT_ENDS, FRONT_ENDS, type Limits, limitsFor, limitsOfCommands } from "../limits.ts";
import { type CommandInfo, HostError, type View } from "../replies.ts";
import type { CommandContext, SessionParts } from "../session-parts.ts";
import { parseSlash } from "../syntax.ts";
import type { ActionCommand, PromptCommand, SlashCall, SlashCommand } from "./command.ts";
import { skillPrompt } from "./prompts.ts";
import { BUILT_IN_COMMANDS, OTHER_NAMES } from "./table.ts";

const MAX_TEXT_CHARS = 100_000;
const MAX_WORD_CHARS = 1000;

// Never add to these three lists. A newer built-in gives way to the user's own command or skill of the same name, so that
// an upgrade never changes what a name does.

/** Where these built-ins work, they beat the user's own. `/custom:NAME` and `/skill:NAME` still reach those. */
const RESERVED_NAMES =
  "agent agents clear compact config context copy diff effort exit export fork govern help jobs mcp mode model redo rewind sessions settings skills status title undo usage verify".split(
    " ",
  );
/** These built-ins beat a skill, but not a command. */
const BEFORE_SKILLS = ["council", "init"];
/** A sentence that starts with nearly one of these names is taken for a misspelt command. */
const GUARDED_AGAINST_TYPOS = "council diff export fork init redo rewind sessions title undo".split(" ");

/** A built-in command under each of its other names. */
const RENAMED_COMMANDS = Object.entries(OTHER_NAMES).flatMap(([name, meant]) =>
  BUILT_IN_COMMANDS.filter((command) => command.name === meant).map(
    (command): SlashCommand => ({ ...command, name, help: `The same as /${meant}`, worksIn: ["repl"] }),
  ),
);
/** A command for each built-in skill. Like any skill, it can also be called as `/skill:NAME`. */
const SKILL_COMMANDS = BUILT_IN_SKILLS.map(
  ({ name, description }): SlashCommand => ({
    name,
    help: description,
    worksIn: ALL_FRONT_ENDS,
    prompt: (argument) => skillPrompt(name, argument),
  }),
);
const ALL_BUILT_INS = [
  ...BUILT_IN_COMMANDS,
  ...SKILL_COMMANDS,
  ...SKILL_COMMANDS.map((command) => ({ ...command, name: `skill:${command.name}` })),
  ...RENAMED_COMMANDS,
];

type LookupSource = Pick<SessionParts, "project" | "limits" | "controls" | "usesTools">;

const loadMcpPrompts = () => import("./mcp-prompts.ts");

/** What only the REPL offers may use the owner's rights, so a REPL with no owner is treated as a program. */
function worksHere({ worksIn }: SlashCommand, { frontEnd, isOwner }: Limits): boolean {
  return worksIn.includes(FRONT_ENDS[frontEnd].hasOwner && !isOwner ? "program" : frontEnd);
}

async function loadUserCommands({ project }: LookupSource): Promise<PromptCommand[]> {
  const extensions = await project.promptExtensions();
  return (await import("./user-commands.ts")).userCommands(extensions);
}

/** Returns what `name` means, given the built-ins that work here and the user's own commands and skills. */
export function resolveName(
  name: string,
  builtIns: readonly SlashCommand[],
  own: readonly PromptCommand[],
): SlashCommand | undefined {
  const builtIn = builtIns.find((command) => command.name === name);
  const ownNamed = (wanted: string) => own.find((command) => command.name === wanted);
  if (builtIn && RESERVED_NAMES.includes(name)) return builtIn;
  const custom = ownNamed(name) ?? ownNamed(name.replace(/^custom:/, ""));
  if (custom) return custom;
  if (builtIn && BEFORE_SKILLS.includes(name)) return builtIn;
  const ofPlugins = own.filter(({ shortName }) => shortName === name);
  return ownNamed(`skill:${name}`) ?? builtIn ?? (ofPlugins.length === 1 ? ofPlugins[0] : undefined);
}

function notHereError({ name, worksIn }: SlashCommand): HostError {
  const places = new Intl.ListFormat("en-GB").format(worksIn.map((frontEnd) => FRONT_ENDS[frontEnd].label));
  return new HostError("bad_input", `/${name} works only in ${places}.`);
}

/** Whether a line whose first word is no command is a prompt, such as "/tmp is full", and not a mistake. */
function isSentence(name: string, argument: string, own: readonly PromptCommand[], { isOwner }: Limits): boolean {
  if (name.includes(":")) return false;
  if (argument && ignoreErrors(() => lstatIfExists(`/${name}`))) return true;
  if (nearest(name, [...GUARDED_AGAINST_TYPOS, ...own.map((command) => command.name)])) return false;
  // In the REPL a refusal costs nothing, since the draft stays. A script that starts with a route must go on working.
  return name.includes(".") || (argument !== "" && !isOwner);
}

/**
 * Returns the command that a typed name means, or undefined if the line is a sentence that starts with a path, as in
 * "/tmp is full". Throws a `UsageError` for a command that is misspelt or does not work here, which must not reach the
 * model as a prompt.
 */
export async function findCommand(
  name: string,
  argument: string,
  source: CommandContext,
): Promise<SlashCommand | undefined> {
  const builtIns = ALL_BUILT_INS.filter((command) => worksHere(command, source.limits));
  // In release 0.1, /mcp worked only in the REPL, and so elsewhere that name could be the user's own.
  const isNewHere = name === "mcp" && !source.limits.isOwner;
  const isReserved = RESERVED_NAMES.includes(name) && !isNewHere && builtIns.some((command) => command.name === name);
  const own = isReserved ? [] : await loadUserCommands(source);
  const found = (isNewHere && resolveName(name, [], own)) || resolveName(name, builtIns, own);
  if (found) return found;
  const fromServer = /:|^mcp__/.test(name) && (await (await loadMcpPrompts()).findMcpPrompt(name, source));
  if (fromServer) return fromServer;

  const elsewhere = ALL_BUILT_INS.find((command) => command.name === name);
  // "/login KEY" in a chat is no sentence, and must not reach the model.
  if (elsewhere && (RESERVED_NAMES.includes(name) || source.limits.isRemote)) throw notHereError(elsewhere);
  if (isSentence(name, argument, own, source.limits)) return undefined;
  if (elsewhere) throw notHereError(elsewhere);
  const knownNames = [...builtIns, ...own].map((command) => command.name);
  const similar = nearest(name, knownNames);
  const hint = similar ? ` Did you mean "/${similar}"?` : "";
  throw new UsageError(
    `There is no /${clip(name, 100)}.${hint} ${FRONT_ENDS[source.limits.frontEnd].unknownCommandAdvice}`,
  );
}

/** Lists the commands that work in a session, each under a name that reaches it. */
export async function listCommands(source: LookupSource): Promise<CommandInfo[]> {
  const builtIns = ALL_BUILT_INS.filter((command) => worksHere(command, source.limits));
  const own = await loadUserCommands(source);
  const keepsName = (command: SlashCommand) => resolveName(command.name, builtIns, own) === command;
  const listed = (commands: readonly SlashCommand[]) =>
    commands.filter(keepsName).map((command): CommandInfo => {
      const { name, help } = command;
      return "load" in command && !command.takes ? { name, help, takesNothing: true } : { name, help };
    });
  const servers = source.usesTools ? await source.project.mcp() : undefined;
  const isTaken = (name: string) => resolveName(name, builtIns, own) !== undefined;
  return [
    ...listed(BUILT_IN_COMMANDS),
    ...listed(SKILL_COMMANDS),
    ...own.map((command) => ({
      name: keepsName(command) ? command.name : `custom:${command.name}`,
      help: command.help,
    })),
    ...(servers ? (await loadMcpPrompts()).listMcpPrompts(servers.hub, isTaken, source) : []),
    ...listed(RENAMED_COMMANDS),
  ];
}

/** Throws unless the command takes such an argument. A sentence that happens to start with a command must not run it. */
export function checkArgument({ name, takes }: ActionCommand, argument: string): void {
  const fits = takes === "text" || (takes ? !/\s/.test(argument) : argument === "");
  const maxChars = takes === "text" ? MAX_TEXT_CHARS : MAX_WORD_CHARS;
  if (fits && argument.length <= maxChars) return;
  const wanted = fits ? `up to ${plural(maxChars, "character")}` : (takes?.word ?? "nothing after it");
  throw new HostError("bad_input", `/${name} takes ${wanted}. To send this as a message, drop the slash.`);
}

async function checkForJob(text: string, context: CommandContext): Promise<void> {
  const typed = parseSlash(text);
  const limits = limitsFor({ ...context.limits, frontEnd: "schedule", attended: false });
  if (typed) await findCommand(typed.name, typed.argument, { ...context, limits });
}

/** Runs a built-in command whose argument has been checked. */
export async function runAction(
  command: ActionCommand,
  call: SlashCall,
  context: CommandContext,
  hasNoMenus = false,
): Promise<View | undefined> {
  const { project, limits, conversation } = context;
  // With -p the command is the user's own, and the mode is only for the model.
  if (command.changesFiles && limits.maxMode === "ask" && !limits.attended && !limits.isOneShot)
    throw new UsageError(`/${command.name} changes files, and this session may only read.`);
  // Without the config its keys are unknown, and could not be hidden.
  if (!command.worksWithoutConfig) project.config.user();
  const needsSaved =
    limits.isOneShot && (command.needsSavedSession === "alone" ? !call.argument : command.needsSavedSession);
  if (needsSaved && context.isTemporary)
    throw new UsageError(`/${command.name} works on a saved session, so drop --no-save.`);
  const handler = await command.load();
  if (needsSaved && !conversation().isSaved()) {
    const { findSession } = await import("../../sessions/listing.ts");
    const { checkWorkspace } = await import("../../sessions/saved.ts");
    const latest = await findSession(project.location, "latest");
    checkWorkspace(latest, project.location, context.acceptLostFolder);
    await context.switchTo(latest);
  }
  return handler(
    { ...call, checkForJob: (text) => checkForJob(text, context) },
    { ...context, limits: limitsOfCommands(limits, hasNoMenus) },
  );
}

/** Carries out a `slash` command, which names a built-in whatever the user's own are called. */
export function runBuiltIn(
  { name, argument = "", choice }: CommandOf<"slash">,
  context: CommandContext,
): Promise<View | undefined> {
  const command = BUILT_IN_COMMANDS.find((each) => each.name === name);
  if (!command || "prompt" in command)
    throw new HostError("bad_input", `"${name}" is no built-in action. Send it as input.`);
  if (!worksHere(command, context.limits)) throw notHereError(command);
  checkArgument(command, argument);
  return runAction(command, { argument, choice }, context);
}
