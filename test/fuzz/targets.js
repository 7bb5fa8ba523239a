// Each target has:
// - `sample(random)`: text that follows the grammar, and `pieces`: the tokens to damage it with;
// - `check(text, random)`: what must hold for any text at all;
// - `read(text)`: the parser alone, to be timed;
// - perhaps `roundTrip(random)`: writes a value in one of the allowed ways, and must read the same value back.

import { seeded } from "../support/random.js";
import { acpLine, acpPrompt } from "./acp.js";
import { brokeredAnswer, pageDiff, pageMarkdown } from "./bridge.js";
import { channelsFile, chatAnswer, chatEvents, chatText, feishuFrame } from "./channels.js";
import { address, flags, slashLine } from "./command-lines.js";
import { config } from "./config.js";
import { cron, cronCommand } from "./cron.js";
import { skillDraft, verdict } from "./drafts.js";
import { frontmatter } from "./frontmatter.js";
import { html } from "./html.js";
import { globs, ignore } from "./ignore.js";
import { mutate } from "./inputs.js";
import { jsonSchema } from "./json-schema.js";
import { keys } from "./keys.js";
import { markdown } from "./markdown.js";
import { mcpAdd, mcpFile, mcpMessage } from "./mcp.js";
import { noteAnswers, notes, passages } from "./memory.js";
import { mentions, pastedPaths } from "./mentions.js";
import { lessonFile, pem } from "./network-files.js";
import { patch } from "./patch.js";
import { projectConfig, rule, savedRules } from "./permissions.js";
import { profilePermissions } from "./profile-permissions.js";
import { chat, gemini, messages, responses } from "./replies.js";
import { schema } from "./schema.js";
import { searchAnswers } from "./search.js";
import { imageHeaders, modelLists, otherAnswers, serverErrors } from "./servers.js";
import { chatExec, council, secretPatterns } from "./settings.js";
import { commandBody, foreignRules, hookAnswer, imports, opencodeConfig, plugin, profile, ruleFile } from "./setups.js";
import { exitNotes, guardedShell, shell } from "./shell.js";
import { sizing } from "./sizing.js";
import { draft, sse, think } from "./streams.js";
import { gitIndex, processLists } from "./system.js";
import { background, diffs, keybindings, vi } from "./terminal.js";
import { commandOutput, detectedEncodings, encodings, fuzzyQuery, omittedCode, secretStreams } from "./text.js";
import { failedCalls, textCalls } from "./text-calls.js";
import { editPassages, foreignCalls, notebook, searchPatterns } from "./tools.js";
import { journal, transcript } from "./transcripts.js";
import { gitState, pathState, snapshotCache } from "./undo.js";

export const TARGETS = {
  ...{ flags, slashLine, address },
  ...{ searchAnswers, skillDraft, verdict },
  ...{ sse, chat, messages, responses, gemini, draft, think, shell, keys, markdown },
  ...{ frontmatter, config, ignore, globs, transcript, journal, html, schema, patch, jsonSchema, textCalls },
  ...{ profilePermissions, acpPrompt, acpLine },
  ...{ vi, keybindings, diffs, background },
  ...{ cron, cronCommand },
  ...{ serverErrors, modelLists, otherAnswers, imageHeaders, pem, lessonFile },
  ...{ sizing, failedCalls, council, secretPatterns, chatExec },
  ...{ rule, projectConfig, savedRules, guardedShell, exitNotes },
  ...{ pathState, snapshotCache, gitState },
  ...{ commandBody, foreignRules, plugin, profile, ruleFile, opencodeConfig, imports, hookAnswer },
  ...{ feishuFrame, chatEvents, chatText, chatAnswer, channelsFile },
  ...{ mentions, pastedPaths },
  ...{ notes, noteAnswers, passages },
  ...{ encodings, detectedEncodings, secretStreams, commandOutput, omittedCode, fuzzyQuery },
  ...{ foreignCalls, searchPatterns, editPassages, notebook, gitIndex, processLists },
  ...{ pageMarkdown, pageDiff, brokeredAnswer },
  ...{ mcpAdd, mcpFile, mcpMessage },
};

/** A case depends on nothing but its seed. */
export function runCase(target, seed) {
  const random = seeded(seed);
  const text = mutate(target.sample(random), target.pieces, random);
  try {
    target.check(text, random);
  } catch (cause) {
    throw new Error(`Seed ${seed} gave ${JSON.stringify(text).slice(0, 2000)}`, { cause });
  }
  try {
    target.roundTrip?.(random);
  } catch (cause) {
    throw new Error(`Seed ${seed} did not survive a round trip`, { cause });
  }
}
