// Reads the permission rules in Claude Code's settings.json and in opencode.json, and says what else in them is not
// applied. A bad file is only ever a warning.

import { basename, dirname } from "node:path";
import { reasonOf } from "../base/errors.ts";
import { isObject, type JsonObject, objectOf } from "../base/json.ts";
import { oneLine } from "../base/text.ts";
import { readSettingsDocument, repeatedKeyWarnings, type SettingsDocument } from "../config/file.ts";
import {
  describeLostRules,
  fromClaudeRules,
  fromOpencodeRules,
  opencodePermissions,
  type Translation,
} from "../policy/foreign-rules.ts";
import { ACTIONS, type Rule } from "../policy/rule-syntax.ts";
import type { TrustRequest } from "../policy/trust.ts";
import { joinRemarks } from "./definitions.ts";
import type { SetupSource } from "./layouts.ts";
import { OPENCODE_KEYS } from "./opencode.ts";
import { resolveSource } from "./sources.ts";

/** What flash takes from one of another agent's settings files. */
type ForeignSettings = {
  rules: Rule[];
  /** What the user must trust before a project's allow rules apply. It is absent if there are none. */
  trustRequest?: TrustRequest;
  /** Shown at start-up, after the file's path: which guards are not in force. */
  warning?: string;
  /** Shown only by `--check`: what else is not. */
  note?: string;
};

/** The rules of a file, the keys in it that flash does not read, and those that it cannot, since they hold no object. */
type Reading = Translation & { unread: string[]; misshapen?: string[] };

const keysBut = (settings: JsonObject, known: readonly string[]): string[] =>
  Object.keys(settings).filter((key) => !known.includes(key));

function readClaudeSettings(settings: JsonObject, { path, boundary }: SetupSource): Reading {
  const permissions = settings.permissions ?? {};
  if (!isObject(permissions)) throw new Error('"permissions" must be an object');
  const events = Object.keys(objectOf(settings.hooks)).join(", ");
  return {
    ...fromClaudeRules(permissions, boundary ? undefined : dirname(path)),
    unread: [
      ...(events ? [`hooks (${events})`] : []),
      ...keysBut(permissions, ACTIONS).map((key) => `permissions.${key}`),
      ...keysBut(settings, ["permissions", "hooks", "$schema"]),
    ],
  };
}

function readOpencodeSettings(settings: JsonObject): Reading {
  const turnedOff = Object.keys(objectOf(settings.tools)).filter((name) => objectOf(settings.tools)[name] === false);
  const entries = [
    ...turnedOff.map((name) => ({ name, pattern: "*", effect: "deny" })),
    ...opencodePermissions(settings.permission ?? settings.permissions),
  ];
  const maps = [...OPENCODE_KEYS.agents, ...OPENCODE_KEYS.commands, "tools", "mcp", "skills"];
  return {
    ...fromOpencodeRules(entries),
    unread: keysBut(settings, Object.values(OPENCODE_KEYS).flat()),
    misshapen: maps.filter((key) => !isObject(settings[key] ?? {})),
  };
}

/** Names the keys that a file repeats, since the earlier one may hold a deny rule. */
const describeRepeatedKeys = (document: SettingsDocument): string[] =>
  repeatedKeyWarnings(document, (key) => key).map((text) => text.slice(`${document.file}, `.length, -1));

/** Reads a Claude Code settings file or an opencode.json. The caller must drop the allow rules that are not trusted. */
export function readForeignSettings(source: SetupSource): ForeignSettings {
  const { path, format, projectFolder } = source;
  try {
    const document = readSettingsDocument(resolveSource(source));
    const settings = document?.value ?? {};
    const {
      rules,
      lost,
      unread,
      misshapen = [],
    } = (format === "claude" ? readClaudeSettings : readOpencodeSettings)(settings, source);
    const allowed = rules.filter(({ action }) => action === "allow");
    const grants = [...new Set(allowed.map(({ text }) => `allow ${text}`))];
    const needsTrust = projectFolder && grants.length > 0;
    return {
      rules: rules.map((rule) => ({ ...rule, root: projectFolder, source: path })),
      trustRequest: needsTrust ? { file: path, part: "permissions", content: grants.join("\n"), grants } : undefined,
      warning: joinRemarks(
        describeLostRules(lost.filter(({ isGuard }) => isGuard)),
        ...misshapen.map((key) => `"${key}" is not in force, since it must be an object`),
        ...(document ? describeRepeatedKeys(document) : []),
      ),
      note: joinRemarks(
        describeLostRules(lost.filter(({ isGuard }) => !isGuard)),
        unread.length > 0 && `flash does not apply ${oneLine(unread.join(", "), 600)}`,
      ),
    };
  } catch (error) {
    const reason = reasonOf(error)
      .replace(path, basename(path))
      .replace(/\.( Fix that.*)?$/, "");
    return { rules: [], warning: `nothing in it is in force, not even its deny rules (${reason})` };
  }
}
