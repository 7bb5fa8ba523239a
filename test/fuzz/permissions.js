// The fuzz targets for permission rules, and for the files that hold them.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { UsageError } from "../../src/base/errors.ts";
import { savedRulesFile } from "../../src/config/paths.ts";
import { loadProjectConfig } from "../../src/policy/project.ts";
import { parseGuard, parseRule } from "../../src/policy/rule-syntax.ts";
import { matchesCommand, matchesPath, matchesUrl } from "../../src/policy/rules.ts";
import { loadSavedRules } from "../../src/policy/saved-rules.ts";
import { createBox, KEY } from "../support/box.js";
import { reshape, words } from "./inputs.js";

const box = createBox({ ".env": "", "src/a.ts": "" });

const PATHS = words(".env .env* *.pem src/** src/{a,b}.ts ~/.ssh $HOME/a ./src/ /etc/* [a-z]* keys\\a .env,*.pem");
const COMMANDS = ["git push *", "git push:*", "rm -rf *", "git {push,pull} *", "CI=1 npm test", "echo 'a b'", "npm.*"];
const URLS = words("a.example *.a.example a.example/x/* https://a.example:443 domain:a.example .a.example é.example");
const PATTERNS = { read_file: PATHS, Edit: PATHS, run_command: COMMANDS, Bash: COMMANDS, fetch_url: URLS };

/** Whether a rule covers a sample of what its tool reaches. */
function coversSample(rule) {
  if (rule.access === "command") return matchesCommand(rule, ["git", "push", "-f"]);
  if (rule.access === "network") return matchesUrl(rule, "https://a.example/x/y?z");
  return rule.pattern !== undefined && matchesPath(rule, { real: box.path("src/a.ts"), links: [] }, box.location);
}

function readRule(text) {
  const [allow, deny] = [parseRule("allow", text), parseGuard("deny", text)];
  const covers = (parsed) => typeof parsed !== "string" && [parsed].flat().some(coversSample);
  return { allow, deny, isAllowed: covers(allow), isDenied: covers(deny) };
}

/** One rule, such as `read_file(.env*)`. */
export const rule = {
  pieces: [..."()[]{}*,;:'\"\\/.!^$~#|& ", ...words("** :* ../ // {env:A} {a,b} http:// ?")],
  sample({ pick }) {
    const tool = pick(Object.keys(PATTERNS));
    return `${tool}(${pick(PATTERNS[tool])})`;
  },
  // A longer rule is refused unread.
  read: (text) => readRule(text.length > 20_000 ? `${text.slice(0, 15_000)}${text.slice(-4000)}` : text),
  check(text) {
    const { allow, deny, isAllowed, isDenied } = readRule(text);
    assert.ok(deny.length > 0, "a deny rule was dropped without a word");
    if (typeof allow !== "string") assert.notEqual(typeof deny, "string", "it is sound only as an allow rule");
    assert.ok(isDenied || !isAllowed, "it allows more than it would deny");
  },
};

const hide = (text) => text.replaceAll(KEY, "[key]");
const GUARD = "run_command(npm publish *)";
const PERMISSIONS = {
  allow: ["run_command(ls *)", "Bash(ls)"],
  ask: "remove_path",
  deny: [GUARD, `read_file(${KEY})`],
};
const FILE_PIECES = [...'{}[]",: \n', ...words('// /* */ null "deny":[], "permissions":{}, "version":2, "tools": ( )')];

/** Makes the target for a file of rules. `load` returns its rules and warnings, or throws a `UsageError`. */
function fileTarget(file, content, load) {
  mkdirSync(dirname(file), { recursive: true });
  function read(text) {
    writeFileSync(file, text);
    try {
      return load();
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      return { warnings: [error.message] };
    }
  }
  return {
    pieces: FILE_PIECES,
    sample: (random) => JSON.stringify(random.below(2) ? content : reshape(content, random), null, random.below(2)),
    read,
    check: (text) => assert.ok(!read(text).warnings.join().includes(KEY), "a message quotes the key"),
    /** Wherever a list of deny rules is put, it applies or the file is refused. */
    roundTrip({ pick }) {
      const list = `"${pick(words("deny Deny denny denied disallowedTools"))}": ["${GUARD}"]${pick(["", ', "deny": []'])}`;
      const member = pick([list, `"${pick(words("permissions permission Permissions agent"))}": {${list}}`]);
      const others = JSON.stringify({ ...content, permissions: pick([undefined, {}]) }).slice(1, -1);
      const { rules } = read(`{${pick([`${member}, ${others}`, `${others}, ${member}`])}}`);
      assert.ok(!rules || rules.some(({ action, text }) => action === "deny" && text === GUARD), member);
    },
  };
}

/** A project's .flashlite/config.json. */
export const projectConfig = fileTarget(
  box.path(".flashlite/config.json"),
  { model: "tiny", permissions: PERMISSIONS },
  () => loadProjectConfig(box.project, hide),
);

/** The rules that the user has saved for a project. */
export const savedRules = fileTarget(
  savedRulesFile(box.location),
  { version: 1, project: box.project, permissions: PERMISSIONS, allow_unless_risky: ["run_command(touch *)"] },
  () => {
    const warnings = [];
    return { rules: loadSavedRules(box.location, hide, (text) => warnings.push(text)), warnings };
  },
);
