// For `/make-skill`: the model drafts a skill in its reply and can change nothing. flash saves the draft if the user agrees.

import { join } from "node:path";
import { lstatIfExists } from "../../base/files.ts";
import { REDACTED } from "../../base/secrets.ts";
import { configFolder } from "../../config/paths.ts";
import { readSkillDraft, type SkillDraft } from "../../extensions/skill-draft.ts";
import { textOf } from "../../llm/parts.ts";
import { withoutKeys } from "../../memory/keys.ts";
import { noteEntry } from "../../sessions/conversation.ts";
import type { Agent } from "../agent.ts";
import type { Turn } from "../turn-state.ts";
import { callTool } from "../user-input.ts";
import { type Feature, type FinishDecision, MAX_RETRIES } from "./feature.ts";

const EVERYWHERE = { key: "g", label: "for all projects" };

const foldersFor = ({ workspace }: Agent, name: string) => ({
  project: join(workspace.root, ".flashlite/skills", name),
  user: join(configFolder(workspace.env), "skills", name),
});

/** Reads the draft in the last reply. It may hold no key, and never replaces or hides a skill that exists. */
function latestDraft(agent: Agent): ReturnType<typeof readSkillDraft> {
  const reply = agent.log.conversation.messages.findLast((message) => message.role === "assistant");
  const draft = readSkillDraft(textOf(reply?.parts ?? []));
  if (typeof draft !== "object") return draft;
  if (withoutKeys(draft.text, agent.redactor.text).includes(REDACTED))
    return "It holds a key, or the mark that hides one. Say where the key is kept instead.";
  const isTaken =
    agent.extensions.skills.some(({ name }) => name === draft.name) ||
    Object.values(foldersFor(agent, draft.name)).some((folder) => lstatIfExists(folder));
  return isTaken ? `There is already a skill named ${draft.name}. Choose another name.` : draft;
}

async function offerToSave({ agent, signal, capture }: Turn, draft: SkillDraft): Promise<FinishDecision> {
  const { log } = agent;
  const { name, text: content } = draft;
  const { allow, message } = await agent.ask(
    {
      kind: "confirmation",
      title: `Save the skill ${name}?`,
      detail: `The draft above becomes .flashlite/skills/${name}/SKILL.md.`,
      alternative: EVERYWHERE,
    },
    signal,
  );
  if (!allow && !message) return { stop: "done" };
  if (!allow && message) {
    log.record({ type: "user", text: message });
    return "continue";
  }
  const path = join(foldersFor(agent, name)[message === EVERYWHERE.label ? "user" : "project"], "SKILL.md");
  const result = await callTool("write_file", { path, content }, { agent, actor: "user", signal, capture });
  if (result.outcome !== "ok") return { stop: "error", error: `The skill was not saved. ${result.text}` };
  log.record(noteEntry(`The user has saved that skill as ${path}.`));
  log.inform(`Saved. The model knows it now, and /skill:${name} runs it.`);
  return { stop: "done" };
}

/** Creates the feature that checks the model's draft, and offers to save it. */
export function createFeature(agent: Agent): Feature {
  const { controls, log } = agent;
  let faults = 0;
  return {
    beforeTurn: () => controls.set({ restriction: "planning" }),
    async beforeFinish(turn) {
      const draft = latestDraft(agent);
      if (!draft) return { stop: "no_answer", error: "The model drafted no skill, so nothing was saved." };
      if (typeof draft === "object") return offerToSave(turn, draft);
      if (faults++ === MAX_RETRIES) return { stop: "no_answer", error: `The draft cannot be saved. ${draft}` };
      log.record(noteEntry(`That draft cannot be saved. ${draft} Give the whole of it again.`));
      return "continue";
    },
    afterTurn: () => controls.set({ restriction: undefined }),
  };
}
