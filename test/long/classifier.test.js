// The slow cases of ../classifier.test.js.

import assert from "node:assert/strict";
import { test } from "node:test";
import { judgeIn, labelled, listed, sampleProject } from "../support/classifier.js";
import { seeded } from "../support/random.js";
import { quote } from "../support/terminal.js";

const box = sampleProject();
const judge = judgeIn(box);

test("no nesting of wrappers, quoting and compound forms lowers a verdict", () => {
  const doubleQuote = (text) => `"${text.replace(/[\\"$`]/g, "\\$&")}"`;
  const forms = [
    (c) => `(\n${c}\n)`,
    (c) => `{ ${c}\n}`,
    (c) => `true && { ${c}\n} || false`,
    (c) => `! { ${c}\n} | cat &`,
    (c) => `if true; then :; else ${c}\nfi`,
    (c) => `if ${c}\nthen :; fi`,
    (c) => `until false; do ${c}\nbreak; done`,
    (c) => `for once in a; do ${c}\ndone`,
    (c) => `case a in b) ;; *) ${c}\n;; esac`,
    (c, n) => `fn${n}() { ${c}\n}; fn${n}`,
    (c) => `echo "$( ${c}\n)"`,
    (c) => `v=\${u:-$( ${c}\n)}`,
    (c) => `cat <( ${c}\n)`,
    (c, n) => `cat <<END${n}\n$( ${c}\n)\nEND${n}`,
    (c, n) => `bash <<'END${n}'\n${c}\nEND${n}`,
    (c) => `eval ${quote(c)}`,
    (c) => `trap ${quote(c)} EXIT`,
    (c) => `zsh -fc ${doubleQuote(c)}`,
    // find would fill in an inner {}, which makes it another command.
    (c) => (c.includes("{}") ? c : `find src -name a -exec sh -c ${quote(c)} \\;`),
    ...[
      "",
      "A=1",
      "env -i HOME=$HOME",
      "time",
      "nice -n 1",
      "nohup",
      "timeout 5",
      "command",
      "exec",
      "echo a | xargs",
      "\\env 'ni'\"ce\"",
    ].map((wrapper) => (c) => `${wrapper} /bin/sh -c ${quote(c)}`),
  ];
  const rank = (command) => ["run", "ask", "refuse"].indexOf(judge(command).verdict);
  const { pick, some } = seeded(21);
  // Text that does not parse by itself can change meaning when more is put around it.
  const risky = [...labelled, ...listed].filter(
    ({ verdict, command }) => verdict !== "run" && !/` has |involved/.test(judge(command).reason),
  );
  for (let round = 0; round < 4000; round++) {
    const { command } = pick(risky);
    const nested = [pick(forms), ...some(forms, 3)].reduce((inner, form, n) => form(inner, n), command);
    assert.ok(rank(nested) >= rank(command), nested);
  }
});

test("random and extreme text gets a verdict, and never an exception", () => {
  const tokens = [
    ..."'\"`\\$(){}[]<>|&;#*?~=!\n\t -/.,:\x01\x02é",
    ..."$( ${ (( [[ << cd rm cp git sed awk find xargs sh -c for in do done if then fi x= f() constructor __proto__"
      .split(" ")
      .map((word) => ` ${word} `),
  ];
  const { some, pick, below } = seeded(22);
  for (let round = 0; round < 6000; round++) {
    const { command } = pick(listed);
    const at = below(command.length);
    const text =
      round % 2
        ? some(tokens, 25).join("")
        : command.slice(0, at) + some(tokens, 2).join("") + command.slice(at + below(3));
    assert.match(judge(text).verdict, /^(run|ask|refuse)$/);
  }
  const filled = (unit, head = "", tail = "") => head + unit.repeat(Math.floor(16_000 / unit.length)) + tail;
  const tooMuch = [
    filled("$("),
    filled("( "),
    filled("${a:-"),
    filled("{a,b}", "echo "),
    filled("env ", "", "ls"),
    filled("eval "),
    filled("a=$a$a;", "a=x;", "rm $a"),
  ];
  for (const text of tooMuch) assert.ok(judge(text).categories.includes("opaque"), text.slice(0, 20));
});
