// What the user's files tell the model: instructions such as AGENTS.md, memory, and skills.

import { reasonOf } from "../../base/errors.ts";
import { once } from "../../base/once.ts";
import { didYouMean } from "../../base/suggest.ts";
import { clip } from "../../base/text.ts";
import { BUILT_IN_SKILLS } from "../../extensions/built-in-skills.ts";
import { describeSkills, findByName, isSearch, searchCatalog } from "../../extensions/catalog.ts";
import type { Reporter } from "../../extensions/diagnostics.ts";
import { type Instructions, loadInstructions } from "../../extensions/instructions.ts";
import { loadMemory } from "../../extensions/memory.ts";
import type { Skill } from "../../extensions/skills.ts";
import type { Policy } from "../../policy/verdict.ts";
import { noteEntry } from "../../sessions/conversation.ts";
import type { UserEntry } from "../../sessions/record.ts";
import type { Workspace } from "../../system/workspace.ts";
import { failure, type ToolResult } from "../../tools/tool.ts";
import type { SessionLog } from "../log.ts";

type GuidanceTexts = { instructions: string; memory: string; skills: string };

/** One agent's view of the user's instructions, memory and skills. */
export type Guidance = {
  /** Returns the texts for the system prompt. The files are first read here, so an agent that never asks has none. */
  texts(): Promise<GuidanceTexts>;
  /** Takes in what has changed on disk: the memory, and the list of skills. */
  reload(): void;
  /** Whether the skill tool is offered. It never changes, since a change of the tools would cost the provider's cache. */
  hasSkillTool: boolean;
  /** Notes that the model has worked at this path. */
  visit(realPath: string): void;
  /** Returns notes with the instructions of the folders that the model has entered since the last call. */
  takeFolderNotes(): Promise<UserEntry[]>;
  /** Lets those notes be given again, for when the conversation no longer holds them. */
  forgetFolders(): void;
  /** Returns a skill's instructions, and opens its folder for reading. Some skills are only for the user to name. */
  loadSkill(name: string, options: { by: "model" | "user"; argument?: string }): Promise<ToolResult>;
  loadedSkills: ReadonlySet<string>;
};

type GuidanceSource = {
  log: SessionLog;
  workspace: Workspace;
  extensions: { skills: readonly Skill[]; pluginFolders?: readonly string[] };
  policy(): Policy;
};

/** Creates an agent's guidance. It reads no file yet. */
export function createGuidance({ log, workspace, extensions, policy }: GuidanceSource): Guidance {
  const warnedPaths = new Set<string>();
  const visitedPaths = new Set<string>();
  const loadedSkills = new Set<string>();
  let instructions: Instructions | undefined;
  let texts: GuidanceTexts | undefined;

  const warnOnce: Reporter = ({ path, status, reason }) => {
    if (status !== "warning" || warnedPaths.has(path)) return;
    warnedPaths.add(path);
    log.warn(`${path}: ${reason}.`);
  };
  const isInConversation = ({ text }: UserEntry) =>
    log.conversation.messages.some((message) => message.role === "user" && message.text === text);

  const mayRead = async (real: string) => (await import("../../policy/paths.ts")).rulesAllowReading(real, policy());
  const readInstructions = once(() => loadInstructions(workspace, warnOnce, mayRead));
  const hasSkillTool = extensions.skills.some(({ isForModel }) => isForModel);

  function listSkills(): string {
    // A skill that was added to a session without the tool is read as a file.
    const toRead = hasSkillTool ? [] : extensions.skills.filter(({ isForModel }) => isForModel);
    for (const { folder, path } of toRead) policy().readableFolders.add(folder ?? path);
    for (const folder of extensions.pluginFolders ?? []) policy().readableFolders.add(folder);
    return describeSkills(extensions.skills, hasSkillTool);
  }

  return {
    hasSkillTool,
    async texts() {
      instructions = await readInstructions();
      texts ??= {
        instructions: instructions.initial,
        memory: loadMemory(workspace, warnOnce),
        skills: listSkills(),
      };
      return texts;
    },
    reload() {
      if (texts) texts = { ...texts, memory: loadMemory(workspace, warnOnce), skills: listSkills() };
    },
    visit: (realPath) => void visitedPaths.add(realPath),
    async takeFolderNotes() {
      const notes: UserEntry[] = [];
      for (const path of visitedPaths) {
        visitedPaths.delete(path);
        const text = await instructions?.below(path);
        if (text) notes.push(noteEntry("A folder that you work in has instructions of its own.", text));
      }
      // A resumed conversation may have them already.
      return notes.filter((note) => !isInConversation(note));
    },
    forgetFolders: () => instructions?.forget(),
    loadedSkills,
    async loadSkill(name, { by, argument }) {
      const offered = extensions.skills.filter(({ isForModel }) => isForModel || by === "user");
      if (isSearch(name)) return { ok: true, text: searchCatalog(offered, name) };
      // The model may need a built-in skill again, once a compaction has dropped its text.
      const skill = findByName([...offered, ...BUILT_IN_SKILLS], name);
      if (!skill) {
        const names = offered.map((each) => each.name);
        return failure(`There is no skill "${clip(name, 100)}".${didYouMean(name, names)}`);
      }
      const { readSkill } = await import("../../extensions/skills.ts");
      try {
        const text = readSkill(skill, { argument, root: workspace.root });
        loadedSkills.add(name);
        if (skill.folder) policy().readableFolders.add(skill.folder);
        return { ok: true, text };
      } catch (error) {
        return failure(`Cannot read ${skill.path}: ${reasonOf(error)}.`);
      }
    },
  };
}
