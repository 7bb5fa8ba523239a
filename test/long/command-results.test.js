// What a command's result says beyond its output: masked failures, stopped children, and progress bars.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { watchStatuses } from "../../src/policy/shell/masked.ts";
import { findShell } from "../../src/system/shell.ts";
import { createEscapeFilter, lastFrames } from "../../src/tools/terminal-text.ts";
import { createBox, KEY } from "../support/box.js";
import { calling, running, scenario } from "../support/endpoint.js";
import { createGate } from "../support/gate.js";
import { needs } from "../support/needs.js";

const SCRIPTS = { "fail.sh": "echo out; echo err >&2; exit 3", "pass.sh": "echo fine" };
const SHELLS = { zsh: () => findShell(process.env), bash: () => ({ path: "bash", args: ["--norc", "-c"] }) };
// Each command line, with the masked exit codes to expect. null is one that cannot be known.
const MASKED = [
  ["sh fail.sh 2>&1 | tail -5", 3],
  ["sh fail.sh; echo done $?", 3],
  ["if>/dev/null sh fail.sh; then :; fi", 3],
  // A note for each of these would make the line too long to start a shell with.
  [`false && { ${"a;".repeat(5000)} }; true`, ...Array(10).fill(null)],
  ["sh fail.sh || true", 3],
  ["sh fail.sh > log 2>&1\ncat log", 3],
  ["sh fail.sh && echo PASS || echo FAIL", 3],
  ["(cd . && A=1 sh fail.sh) | tee log | grep -v x", 3],
  ["{ sh pass.sh; sh fail.sh; } | cat", 3],
  ['out=$(sh fail.sh); echo "$out $(sh pass.sh)"', 3],
  ["sh fail.sh; sh pass.sh", 3],
  ["! sh fail.sh", 3],
  ["if sh fail.sh; then echo yes; else echo no; fi", 3],
  ["for f in fail pass; do sh $f.sh; done", 3],
  ["f() { sh fail.sh; echo after; }; f | cat", 3],
  ["set -eu; sh fail.sh | cat; echo on", 3],
  ["sh <<EOF | cat\nexit 4\nEOF", 4],
  ["sh -s <<'EOF' # why\nexit 4\nEOF\nexit 0", 4],
  ["no-such-program | cat", 127],
  ["grep -q absent pass.sh; echo $?", 1],
  ["sh -c 'sh fail.sh | tail'", null],
  ["echo `sh fail.sh`", null],
  ["sh fail.sh & wait", null],
  ["sh fail.sh >log 2>&1 & sh pass.sh; wait $!; echo done", null],
  ['eval "sh fail.sh" | cat', null],
  ["find . -name fail.sh -exec sh {} \\;", null],
  ["sh -c 'exec yes' | head -1", null],
  ["sh pass.sh | tail; echo done"],
  ["sh pass.sh && sh pass.sh"],
  ["[ -f absent ] && echo yes || echo no"],
  ["test -f absent || true", 1],
  ["sh pass.sh | grep absent; ls absent; if grep -q absent pass.sh; then :; fi"],
  ["for f in fail pass; do sh $f.sh && break; done"],
  ["set -e; sh fail.sh; echo unreached"],
  ["set -o pipefail; sh fail.sh | cat"],
  ["sh fail.sh | cat; exit ${PIPESTATUS[0]:-9}"],
];

for (const [name, findIt] of Object.entries(SHELLS)) {
  test(`${name} notes masked failures, and prints and returns what it would have`, needs(name), () => {
    const box = createBox(SCRIPTS);
    const { path, args } = findIt();
    const file = box.path("it's notes");
    function run(text) {
      const { status, stdout, stderr } = spawnSync(path, [...args, text], {
        cwd: box.project,
        env: box.env,
        encoding: "utf8",
        stdio: ["ignore", "pipe", "pipe"],
      });
      return { status, stdout, stderr };
    }
    for (const [text, ...expected] of MASKED) {
      writeFileSync(file, "");
      const watch = watchStatuses(text, file);
      const result = run(watch.text);
      assert.deepEqual(result, run(text), text);
      const masked = result.status === 0 ? watch.maskedIn(readFileSync(file, "utf8")) : [];
      assert.deepEqual(
        masked.map(({ exitCode }) => exitCode),
        expected,
        text,
      );
    }
  });
}

test("the model, the close report and the JSON result are told of a masked failure", async (t) => {
  const steps = [
    calling("write_file", { path: "a", content: "a" }),
    running("sh fail.sh | tail -1"),
    { text: "Done." },
  ];
  const { box, endpoint } = await scenario(
    t,
    [...steps, ...steps.with(0, calling("write_file", { path: "b", content: "b" }))],
    { files: SCRIPTS },
  );
  const { stderr } = await box.run(["--agent", "--auto", "-p", "go"]);
  assert.match(
    endpoint.requests[2].raw,
    /The exit code below is only that of the last part \(failed: `sh fail.sh` exited 3\)\.\]\\n\[exit code 0\]/,
  );
  assert.match(stderr, /Ran after the last change: sh fail.sh \| tail -1 \(failed: `sh fail.sh` exited 3\)$/m);
  const { stdout } = await box.run(["--agent", "--auto", "--output-format", "json", "-p", "go"]);
  assert.deepEqual(JSON.parse(stdout).report.commands_after_last_change, [
    { command: "sh fail.sh | tail -1", exit_code: 0, masked: [{ command: "sh fail.sh", exit_code: 3 }] },
  ]);
});

for (const sandbox of [false, true]) {
  const options = sandbox && process.platform === "linux" ? needs("bwrap") : {};
  test(`a child that is left running is said to be stopped${sandbox ? ", in the sandbox" : ""}`, options, async () => {
    const gate = createGate(SCRIPTS, { settings: { sandbox } });
    const run = (command) => gate.text("run_command", { command });
    assert.match(await run("sleep 30 &"), /^\[Stopped what it left running: sleep\. .*background: true/);
    for (const command of ["sleep 0 & wait", "sleep 30 & kill -9 $!"])
      assert.doesNotMatch(await run(command), /Stopped/);
    assert.match(await run("sh fail.sh | cat"), /exited 3/);
  });
}

test("escapes go and the last frame stays, however the output is divided", () => {
  for (const [printed, expected] of [
    ["\x1b[32m1%\x1b[0m\r\x1b[K50%\r100%\ndone\n", "100%\ndone\n"],
    ["10%\r20%\r", "20%"],
    ["a\r\nb\r\n", "a\r\nb\r\n"],
    ["get 1%\b\b9%\x1b[2D99%", "get 99%"],
    ["old\x1b[2K\x1b[1Gnew", "new"],
    ["top\na 1\nb 1\n\x1b[2Aa 2\nb 2\n\x1b[2A\x1b[2Ka 3\r\x1b[2Bend", "top\na 3\nb 2\nend"],
    ["\x1b]0;title\x07\x1b]8;;http://a.test\x1b\\link\x1b]8;;\x1b\\\x1b(B\x1b[?25h", "link"],
  ]) {
    for (const pieces of [[printed], [...printed]]) {
      const filter = createEscapeFilter();
      assert.equal(lastFrames(pieces.map((piece) => filter(piece)).join("") + filter("", true)), expected);
    }
  }
});

test("a long progress bar costs a command or a job none of its other output, and colour hides no key", async () => {
  const key = `${KEY.slice(0, 9)}\\033[K\\033[0m${KEY.slice(9)}`;
  const gate = createGate({ "bar.sh": `printf '${key}\\n'; seq 200000 | sed 's/^/step /' | tr '\\n' '\\r'; echo` });
  const expected = /\[redacted key\]\nstep 200000\r?\n\[exit code 0\]$/i;
  assert.match(await gate.text("run_command", { command: "sh bar.sh" }), expected);
  await gate.use("run_command", { command: "sh bar.sh", background: true });
  assert.match(await gate.text("job", { action: "wait", id: "1" }), expected);
});
