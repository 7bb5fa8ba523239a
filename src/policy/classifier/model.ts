// The classifier's data types. The top of classify.ts explains how they fit together.

import type { Resolved } from "../../base/paths.ts";
import type { Workspace } from "../../system/workspace.ts";
import type { Access } from "../../tools/tool.ts";
import type { OwnPaths } from "../protected.ts";
import type { Command, Script, SourceRange } from "../shell/syntax.ts";

/** The kinds of risk that users are told of. "opaque" means that flash cannot tell what the command does. */
export type RiskCategory = "network" | "install" | "privilege" | "outside" | "git" | "overwrite" | "opaque";

/** One risk that was found in a command. */
export type Finding = {
  category: RiskCategory;
  /** Completes a sentence that begins with the words at `span`. */
  reason: string;
  span: SourceRange;
  /** The risk is only that something is read, which the sandbox allows. */
  isReadOnly?: boolean;
  /** It reaches flash's keys, or what says what agents may do. */
  needsOwner?: true;
  /** The network is used only for requests to these ports of this machine. */
  loopbackPorts?: number[];
  /**
   * Without a severity, a finding asks for approval unless an allow rule covers its part.
   * - "always ask": no allow rule lifts it.
   * - "hidden code": the same, and the code may be anything, even what a deny rule forbids.
   * - "may break a rule": a deny or ask rule could not be checked, so it asks in every mode.
   * - "catastrophic": it is refused, except in unguarded mode, where it asks.
   */
  severity?: "always ask" | "hidden code" | "may break a rule" | "catastrophic";
};

/** What is done to a path. "list" sees only names. "use" is for an unfamiliar program, which may read or write. */
export type PathAccess = "list" | "read" | "use" | "write" | "remove";

/** A path that a command names: what is done to it, where it really leads, and where it was written. */
export type PathUse = {
  access: PathAccess;
  place: Resolved;
  span: SourceRange;
  /** The command does not name it, but would come to it, as in a folder that it searches. */
  isIndirect?: boolean;
};

/** A git command that prints the content of files which only git can name, such as `git diff`. */
export type GitRead = {
  /** The real folder that it runs in. */
  cwd: string;
  /** The arguments of git commands that list those files. Without them, it may print any that git has ever held. */
  listings?: string[][];
  /** Further listings, of the files that earlier parts of the command line may give to git. */
  pending: string[][];
  /** The hashes among its arguments. One that names a file's content may be any file's. */
  hashes: string[];
};

/** A piece of a command line that is judged by itself: one program with its arguments, assignment or redirection. */
export type CommandPart = {
  /**
   * A "variable" is an assignment that programs will see. A "neutral" part does nothing of its own and so needs no
   * allow rule: a `cd`, an assignment to a shell variable, or a wrapper such as `nice`.
   */
  kind: "command" | "variable" | "redirect" | "neutral";
  /** Its words after expansion, which may hold markers. */
  words: string[];
  /** The same command as it is usually written: `pip install` for `python -m pip install`. */
  alias?: string[];
  span: SourceRange;
  findings: Finding[];
  paths: PathUse[];
  gitRead?: GitRead;
  /** It is started with `&`. */
  inBackground?: true;
};

/** One name in a folder. Its type is file, directory or link, as `find -type` spells them. */
export type FolderEntry = { name: string; type: "f" | "d" | "l" };

/** The classifier's read-only view of the disk and the environment. A `real` path is absolute, with links resolved. */
export type SystemView = {
  workspace: Workspace;
  /** The environment that commands get. */
  env: Readonly<Record<string, string>>;
  own: OwnPaths;
  /** Whether this is one of flash's own files that may hold API keys. */
  holdsKeys(real: string): boolean;
  /** Finds where `path` leads from a folder. It need not exist. */
  resolve(realFolder: string, path: string): Resolved;
  /** Says what is at a path, if anything. Whatever is not a folder is a "file". */
  kindOf(real: string): "file" | "folder" | undefined;
  /** Lists the names in a folder, or none if it cannot be read. */
  list(real: string): string[];
  /** Like `list`, with the type of each name. */
  entries(real: string): FolderEntry[];
  /** Whether a .gitignore of its repository lists this path itself. */
  isIgnored(real: string, isFolder: boolean): boolean;
  /** Tests of whether a deny or ask rule guards a path against reading, or against change. Absent with no such rule. */
  isGuarded: Partial<Record<Access, (real: string) => boolean>>;
  /** How many deny and ask rules there are for paths. One use of `isGuarded` may try them all. */
  guardCount: number;
};

/** One argument as a program would get it, after expansion. */
export type Arg = {
  text: string;
  /** The word that it came from. */
  span: SourceRange;
  /** The glob that produced it, if one did. */
  pattern?: string;
  /** Its last name was printed by a `$(…)`. The text is then a prediction, and may stand for others like it. */
  isPrinted?: boolean;
};

/** One state that the shell could be in at some point of a script. It is never changed, only replaced. */
export type ShellState = {
  /** The working folder, as `pwd` prints it. */
  cwd: string;
  /** The folders that `pushd` has saved. */
  dirStack: readonly string[];
  /** Each value is a list, of one item unless it is an array. "@" is the positional parameters. */
  variables: ReadonlyMap<string, readonly string[]>;
  exported: ReadonlySet<string>;
  functions: ReadonlyMap<string, Command>;
};

/** What a command would get on its standard input. A here-string counts as a "heredoc". */
export type Stdin = { source: "none" | "heredoc" | "pipe" | "file"; text: string };

/** Where a command may lead: the shell's possible states if it succeeds and if it fails, and what it prints. */
export type FlowResult = { ok: ShellState[]; failed: ShellState[]; output: string };

/** One classification in progress. Nested scripts get shallow copies, which share its lists and its budget. */
export type AnalysisContext = {
  system: SystemView;
  /** The result so far. */
  parts: CommandPart[];
  /**
   * What is left of the steps of work, the names in folders, and the tests of a name against a rule. This bounds the
   * time of any input.
   */
  budget: { steps: number; entries: number; ruleTests: number };
  /** How many wrappers, function calls and nested shells enclose this point. */
  depth: number;
  /** Inside `sh -c '…'`, offsets belong to another text, so findings point at this span, the word that holds it. */
  outerSpan?: SourceRange;
  /** Whether this point is inside `$(…)`. */
  inSubstitution?: boolean;
  /** Paths that earlier parts remove or move away. */
  removedPaths: Set<string>;
  /** Where earlier parts move things to, each with the real path that it still has on the disk. */
  movedPaths: Map<string, string>;
  /** Links that earlier parts make, which are not on the disk yet. */
  newLinks: Set<string>;
  /** The states at a `break`, `continue` or `return`, for the enclosing loop or function to pick up. */
  jumpStates: ShellState[];
  /** The bodies of the functions that nothing has called yet, each with where it was defined. */
  uncalledFunctions: Map<Command, { state: ShellState; context: AnalysisContext }>;
  /** `analyzeScript` of flow.ts, for the modules that cannot import it without a circle. */
  analyzeScript(script: Script, state: ShellState, stdin: Stdin, context: AnalysisContext): FlowResult;
  /** `analyzeProgram` of programs.ts, likewise. */
  analyzeProgram(words: Arg[], state: ShellState, stdin: Stdin, context: AnalysisContext): FlowResult;
};

/** A point in a script: the shell's state there, the input of the command there, and the analysis in progress. */
export type ShellSite = { state: ShellState; stdin: Stdin; context: AnalysisContext };

/** A program that is about to run. */
export type ProgramCall = ShellSite & {
  /** In lower case, and without its folder. See `programName`. */
  name: string;
  args: Arg[];
  /** The part that collects its findings. */
  part: CommandPart;
};

/** The input of a command that is given none. */
export const NO_STDIN: Stdin = { source: "none", text: "" };
