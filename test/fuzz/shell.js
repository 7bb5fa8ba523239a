// The fuzz targets for the shell parser and the classifier. Commands are only text: nothing here runs one.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { classify } from "../../src/policy/classifier/classify.ts";
import { watchStatuses } from "../../src/policy/shell/masked.ts";
import { parse } from "../../src/policy/shell/parser.ts";
import { createSystemView } from "../../src/policy/system-view.ts";
import { jsonLines } from "../support/box.js";
import { judgeIn, sampleProject } from "../support/classifier.js";
import { words } from "./inputs.js";

const LABELLED = jsonLines(readFileSync(new URL("../fixtures/commands-labelled.jsonl", import.meta.url), "utf8"));
const PROGRAMS = words("rm cp mv ln git sed awk find xargs env sh eval cd echo printf tar curl npm python read set");
const WORDS = words(`a src/a.ts .. ~ * **/*.ts [a-z]* {a,b} {1..3} $v "$@" \${v:-a} \${v%.*} \${v/a/b} $((1+v)) -- -c
  -rf -e -i -exec {} + 's/a/b/' --out=a link-out >a 2>&1 <a constructor __proto__`);

const box = sampleProject();
const judge = judgeIn(box);
const read = (text) => classify(text, box.project, createSystemView(judge.policy));
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** Ways to build a larger command from the commands `a` and `b`. Each would run `a`. */
const FORMS = [
  (a, b) => `${a}\n${b}`,
  (a, b) => `{ ${a}\n} && { ${b}\n}`,
  (a, b) => `( ${a}\n) | ( ${b}\n)`,
  (a, b) => `if ${a}\nthen ${b}\nfi`,
  (a) => `for v in a b; do ${a}\ndone`,
  (a) => `while ${a}\ndo break; done`,
  (a, b) => `case $v in a) ${b}\n;; *) ${a}\n;; esac`,
  (a) => `f() { ${a}\n}; f a`,
  (a) => `v="$( ${a}\n)"`,
  (a) => `[[ -n $( ${a}\n) ]]`,
  (a) => `cat <( ${a}\n)`,
  (a) => `sh -c ${quoted(a)}`,
  (a) => `eval ${quoted(a)}`,
];

function script(random, depth) {
  const { pick, some, below } = random;
  if (depth > 0 && below(3)) return pick(FORMS)(script(random, depth - 1), script(random, depth - 1));
  return below(2) ? pick(LABELLED).command : [pick(PROGRAMS), ...some(WORDS, 5)].join(" ");
}

export const shell = {
  pieces: [..."'\"`\\(){}[]<>|&;#*=!$/,\n ", ...words("$( ${ (( )) <<E && $' ../ a= a;"), ...WORDS.map((w) => ` ${w}`)],
  sample: (random) => script(random, 2),
  read,
  check(text) {
    const parts = read(text);
    for (const { span } of parts.flatMap((part) => [part, ...part.findings]))
      assert.ok(span.start >= 0 && span.start <= span.end && span.end <= text.length, "a span outside the command");
    if (!Array.isArray(parse(text))) assert.notEqual(judge(text).verdict, "run", "unreadable, but allowed");
  },
  /** No nesting and no quoting hides a program. */
  roundTrip(random) {
    function disguise(char) {
      const code = char.charCodeAt(0);
      const escapes = [`$'\\x${code.toString(16)}'`, `$'\\${code.toString(8)}'`];
      return random.pick([char, `\\${char}`, `'${char}'`, `"${char}"`, `$'${char}'`, `${char}\\\n`, ...escapes]);
    }
    const inner = `${[..."sudo"].map(disguise).join("")} true`;
    const text = random.some(FORMS, 4).reduce((command, form) => form(command, "ls"), inner);
    assert.ok(judge(text).categories.includes("privilege"), text);
  },
};

// flash takes no longer command.
const MAX_COMMAND = 16 * 1024;
const SEVERITY = ["run", "ask", "refuse"];
const NAMING = words(".env @.env HEAD:.env ':(glob)**/.e*' -L1,2:.env file:///.env localhost:3000/a -r . show log -p");
const judgeGuarded = judgeIn(box, {
  permissions: { deny: ["read_file(.env*)", "write_file(src/**)", "Bash(git push:*)"] },
});

/** With rules, the classifier also reads git's notations, and the names inside other arguments. */
export const guardedShell = {
  pieces: [...shell.pieces, ...NAMING.map((word) => ` ${word}`), ":", "@"],
  sample: (random) => [script(random, 1), ...random.some(NAMING, 3)].join(" "),
  read: (text) => judgeGuarded(text.slice(0, MAX_COMMAND)),
  check(text) {
    const [plain, guarded] = [judge, judgeGuarded].map((each) => SEVERITY.indexOf(each(text).verdict));
    assert.ok(guarded >= Math.min(plain, 1), "a deny rule lets it run");
  },
  roundTrip(random) {
    const reader = random.pick(["cat .env", "git show :.env", "grep -r x .", "tool @.env", "sed -i s/a/b/ .env"]);
    const text = random.some(FORMS, 3).reduce((command, form) => form(command, "ls"), reader);
    assert.match(judgeGuarded(text).reason, /deny rule|runs text as a command/, text);
  },
};

/** The rewriting that has a shell note the exit codes that a command line masks. */
export const exitNotes = {
  pieces: shell.pieces,
  sample: shell.sample,
  read: (text) => watchStatuses(text.slice(0, MAX_COMMAND), "notes").maskedIn(text),
  check(text) {
    const noted = watchStatuses(text, "notes").text;
    if (noted === text) return;
    assert.ok(Array.isArray(parse(noted)), `it no longer parses: ${noted}`);
    const withoutNotes = noted
      .replace(/^.*?return "\$2"; \}; /, "")
      .replace(/ && flash_note \d+ \|\| flash_note \d+; \}/g, "");
    assert.equal(withoutNotes.replace(/[ {]/g, ""), text.replace(/[ {]/g, ""));
  },
};
