// Guarded auto's verdicts. Every command here is only ever text.
// The slow cases are in long/classifier.test.js.

import assert from "node:assert/strict";
import { test } from "node:test";
import { GIT_RISKS } from "../src/policy/classifier/git-risks.ts";
import { NETWORK_RISKS } from "../src/policy/classifier/network-risks.ts";
import { OPERAND_USAGES } from "../src/policy/classifier/operands.ts";
import { RISKS } from "../src/policy/classifier/risks.ts";
import { WRAPPERS } from "../src/policy/classifier/wrappers.ts";
import { judgeIn, labelled, listed, sampleProject } from "./support/classifier.js";

const box = sampleProject();
const judge = judgeIn(box);

function assertAll(cases, isRight) {
  const wrong = cases.filter((item) => !isRight(judge(item.command), item));
  assert.deepEqual(
    wrong.map(
      ({ command }) => `${command}  →  ${judge(command).verdict} ${judge(command).categories} ${judge(command).reason}`,
    ),
    [],
  );
}
const agrees = (found, { verdict, categories }) =>
  found.verdict === verdict && categories.every((name) => found.categories.includes(name));
const asCases = (commands, row) => commands.map((command) => ({ command, row }));

test("the labelled commands get their verdicts", () => {
  assert.ok(labelled.length > 150 && listed.length > 250);
  assertAll([...labelled, ...listed], agrees);
});

test("every row of every table agrees with its own examples", () => {
  const risks = [...RISKS, ...NETWORK_RISKS, ...GIT_RISKS];
  for (const row of [...risks, ...OPERAND_USAGES])
    assert.ok(row.matches.length > 0 && row.misses.length > 0, row.programs);
  const isFlagged = (found, { row }) =>
    found.categories.includes(row.category) && (found.verdict === "refuse") === Boolean(row.catastrophic);
  assertAll(
    risks.flatMap((row) => asCases(row.matches, row)),
    isFlagged,
  );
  assertAll(
    risks.flatMap((row) => asCases(row.misses, row)),
    (found, item) => !isFlagged(found, item),
  );
  assertAll(
    OPERAND_USAGES.flatMap((row) => asCases(row.matches)),
    (found) => found.verdict === "ask",
  );
  assertAll(
    OPERAND_USAGES.flatMap((row) => asCases(row.misses)),
    (found) => found.verdict === "run",
  );

  const wrapped = (inner) =>
    asCases(WRAPPERS.flatMap((row) => row.examples.map((example) => example.replace("{}", inner))));
  assertAll(wrapped("curl x"), (found) => found.categories.includes("network"));
  assertAll(wrapped("ls src"), (found) => found.categories.every((category) => category === "privilege"));
});

test("a question says why in one line, and points at the words", () => {
  const { reason, words } = judge("npm test &&\n  git push origin main | tee ../log");
  assert.equal(reason, "`git push origin main` uses the network. `../log` is outside the project.");
  assert.deepEqual(words, ["git push origin main", "../log"]);
  assert.deepEqual(judge("ls; sh -c 'cd src; npm ci'").words, ["'cd src; npm ci'"]);
  for (const { command } of [...labelled, ...listed].filter(({ verdict }) => verdict !== "run")) {
    assert.match(judge(command).reason, /^`[^\n]+\.$/, command);
  }
});

test("what macOS would read or place differently asks", () => {
  for (const command of [`echo "$(case a in a) '$(x)';; esac)"`, 'rm "$(mktemp -t name)"'])
    assert.equal(judge(command).verdict, "ask", command);
  assert.equal(judge("case a in a) echo;; esac").verdict, "run");
});

test("a loop that defines a function settles, and does not use up the budget", () => {
  const loops = [
    "while true; do f() { BODY; }; done",
    "for i in 1 2 3; do for j in $x; do f() { BODY; }; g() { f; }; g; done; done",
    "while a; do f() { ls; }; unset -f f; f() { BODY; }; done",
    "until a; do if b; then f() { ls; }; else f() { BODY; }; fi; f; done",
  ];
  for (const loop of loops) {
    assert.equal(judge(loop.replace("BODY", "pwd")).verdict, "run", loop);
    assert.deepEqual(judge(loop.replace("BODY", "curl x")).categories, ["network"], loop);
  }
});
