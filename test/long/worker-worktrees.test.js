// Workers in worktrees of their own: what they start from, what they may touch, and how their work comes in.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { test } from "node:test";
import { commitAll, git, until } from "../support/box.js";
import { always, calling, running, scenario } from "../support/endpoint.js";
import { startSession } from "../support/host.js";
import { needs } from "../support/needs.js";
import { checkoutOf, gitStateOf, teamModel, workerBranches } from "../support/worktrees.js";

const GIT = needs("git");
const LINES = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";
const writing = (path, content = "x\n") => calling("write_file", { path, content });
const editing = (path, from, to) => [
  calling("read_file", { path }),
  calling("edit_file", { path, old_string: from, new_string: to }),
];
const nameIn = (text) => /worker-[\da-f]{6}/.exec(text)[0];

/** A session in a repository, whose model starts one worker with these replies. */
async function withWorker(t, replies, { merges, ...options } = {}) {
  const started = await startSession(t, always(teamModel({ Work: replies }, { merges })), options);
  commitAll(started.box);
  const toldWorker = () =>
    started.endpoint.requests
      .findLast(({ body }) => body.messages[1].content.startsWith("Work"))
      .body.messages.flatMap(({ role, content }) => (role === "tool" ? content : []));
  const input = async (text) => (await started.send({ type: "input", text })).result;
  return { ...started, toldWorker, input };
}

test(
  "three workers at once, two in conflict: two come in, one is kept, and undo restores the checkout",
  GIT,
  async (t) => {
    const workers = {
      First: [...editing("a.txt", "2", "first"), running("grep -c first a.txt")],
      Second: [...editing("draft.txt", "draft", "final"), writing("new/b.txt")],
      Third: [...editing("a.txt", "2", "third"), writing("c.txt")],
    };
    const { box, task, results, endpoint } = await scenario(t, always(teamModel(workers, { merges: true })), {
      files: { "a.txt": LINES },
    });
    commitAll(box);
    box.write({ "a.txt": "stashed\n" });
    git(box, "stash", "-q");
    box.write({ "a.txt": LINES.replace("9", "staged"), "draft.txt": "draft\n" });
    git(box, "add", "a.txt");
    const [before, gitBefore] = [checkoutOf(box), gitStateOf(box)];

    const { result, code } = await task();
    const [first, second, third] = results().slice(0, 3).map(nameIn);
    assert.match(
      results()[0],
      /on the branch flash\/worker-.*Changed 1 file: a\.txt \+1 −1.*grep -c first a\.txt \(exit 0\)/s,
    );
    assert.match(results()[5], /^Nothing was changed: .* conflicts with the checkout in a\.txt\./);
    assert.equal(box.read("a.txt"), LINES.replace("9", "staged").replace("2", "first"));
    assert.deepEqual([box.read("draft.txt"), box.read("new/b.txt"), box.exists("c.txt")], ["final\n", "x\n", false]);
    assert.deepEqual([workerBranches(box), fs.readdirSync(box.path(".worktrees"))], [[`flash/${third}`], [third]]);
    assert.match(git(box, "show", `flash/${third}:a.txt`), /third/);
    assert.deepEqual(gitStateOf(box), gitBefore);
    // The worker's check ran in its worktree, so it says nothing of the checkout.
    assert.deepEqual(
      [code, result.report.commands_after_last_change, result.report.unmerged_worktrees],
      [3, [], [third]],
    );
    assert.deepEqual(result.report.files.map(({ path }) => path).sort(), ["a.txt", "draft.txt", "new/b.txt"]);
    const offers = ({ body }) => body.tools.some((tool) => tool.function.name === "merge_worktree");
    assert.deepEqual(endpoint.requests.map(offers).lastIndexOf(false), endpoint.requests.length - 3);

    assert.equal((await box.run(["--undo"])).code, 0);
    assert.deepEqual([checkoutOf(box), gitStateOf(box)], [before, gitBefore]);
    const { stdout } = await box.run(["-p", "/worktrees"]);
    for (const line of [
      `${third}  2 files to bring in · Third`,
      `${first}  undone, 1 file`,
      `${second}  undone, 2 files`,
    ])
      assert.ok(stdout.includes(line), stdout);
    const again = await box.run(["-p", `/worktrees merge ${second}`]);
    assert.deepEqual([again.code, box.read("draft.txt")], [0, "final\n"], again.stderr);
    assert.match(
      again.stdout,
      /^Brought in worker-.*\nUpdate draft\.txt\nAdd new\/b\.txt\nThe worktree is removed\.\n$/,
    );
    await box.run(["--undo"]);
    assert.deepEqual(checkoutOf(box), before);
  },
);

test("path rules mean the same files in a worktree, for the worker and for its parent", GIT, async (t) => {
  const files = { "secrets/key": "HIDDEN\n", "src/a": "a\n" };
  const replies = [
    calling("read_file", { path: "secrets/key" }),
    running("cp -r secrets src"),
    writing("src/b"),
    writing("other"),
  ];
  const { box, task, endpoint } = await scenario(t, always(teamModel({ Work: replies })), { files });
  commitAll(box);
  const rules = [
    "--deny",
    "read_file(secrets/key)",
    "--deny",
    "write_file(.*)",
    "--allow",
    "write_file(src/**)",
    "--allow",
    "run_command(cp *)",
  ];
  await task(rules);
  const told = endpoint.requests.at(-2).body.messages.flatMap(({ role, content }) => (role === "tool" ? content : []));
  assert.match(
    told.join("|"),
    /^Refused: .*deny rule.*\|Denied: .*deny rule.*\|Created src\/b.*\|Denied: File changes need/,
  );

  const name = nameIn(workerBranches(box)[0]);
  const parent = await scenario(t, [calling("read_file", { path: `.worktrees/${name}/secrets/key` }), { text: "No." }]);
  await parent.task(rules, { cwd: box.project });
  assert.match(parent.results()[0], /^Refused: .*deny rule/);
});

test(
  "even unguarded, a worker cannot change the checkout or the stash, and a check before a change is not claimed",
  GIT,
  async (t) => {
    const replies = [];
    const { box, turn, toldWorker, of } = await withWorker(t, replies, { mode: "unguarded", files: { a: "a\n" } });
    const commands = [`echo x > ${box.path("a")}`, "rm ../../a", "git stash", "git status --short", "echo b > a"];
    replies.push(writing(box.path("b")), ...commands.map((command) => running(command)));
    const before = checkoutOf(box);
    const { report } = await turn();
    assert.match(
      toldWorker().join("|"),
      /^(Refused: [^|]* is in the user's checkout[^|]*\|){3}Refused: The stash is shared/,
    );
    assert.deepEqual([checkoutOf(box), report.files], [before, []]);
    assert.match(of("result")[0].text, /last change was made by: echo b > a.*Nothing was run after/s);
  },
);

test("a worker may not enter the checkout unasked, and ignored hook scripts still guard it", GIT, async (t) => {
  const files = {
    ".gitignore": ".flashlite\n",
    ".flashlite/no.sh": "grep -q write_file || exit 0; echo Not now >&2; exit 2\n",
  };
  const replies = [running("git -C ../.. add -A"), running("cd ../.. && git add -A"), writing("a")];
  const { box, task, endpoint } = await scenario(t, always(teamModel({ Work: replies })), { files });
  fs.mkdirSync(box.path(".flashlite/hooks"));
  fs.writeFileSync(box.path(".flashlite/hooks/PreToolUse"), '#!/bin/sh\nsh "$CLAUDE_PROJECT_DIR/.flashlite/no.sh"\n', {
    mode: 0o755,
  });
  commitAll(box);
  await task(["--auto", "--trust-project", "--allow", "run_command(*)"]);
  const told = endpoint.requests.at(-2).body.messages.flatMap(({ role, content }) => (role === "tool" ? content : []));
  assert.match(told.join("|"), /^(Denied: [^|]* is in the user's checkout[^|]*\|){2}Blocked by a hook: Not now/);
});

test("an interrupted worker's work is kept on its branch", GIT, async (t) => {
  const { box, prompt, send, next, endpoint } = await withWorker(t, [writing("a"), running("sleep 100")]);
  await prompt();
  await until("the worker's write", () => endpoint.requests.length === 3);
  await send({ type: "interrupt" });
  const { report } = await next("turn_end");
  assert.deepEqual([git(box, "show", `flash/${report.unmergedWorktrees[0]}:a`), box.exists("a")], ["x\n", false]);
});

test("in the sandbox, a worker's commands write only to its worktree", needs("git", "bwrap"), async (t) => {
  const files = { "try.sh": "echo x > made; echo x > ../../escaped\n" };
  const { box, turn } = await withWorker(t, [running("sh try.sh")], {
    files,
    settings: { sandbox: true },
    merges: true,
  });
  await turn();
  assert.deepEqual([box.exists("made"), box.exists("escaped")], [true, false]);
});

test(
  "work comes in through the gate: with its diff, and not at all if one file is denied or protected",
  GIT,
  async (t) => {
    const files = { "make.sh": "echo x > a; mkdir locked; echo x > locked/b\n" };
    const denied = await withWorker(t, [running("sh make.sh")], {
      files,
      merges: true,
      permissions: { deny: ["write_file(locked/**)"] },
    });
    await denied.turn();
    assert.match(denied.of("result")[1].text, /^Refused: locked\/b matches the deny rule/);
    await denied.input(`/worktrees merge ${nameIn(denied.of("result")[0].text)}`);
    assert.match((await denied.next("turn_end")).error, /^Refused: locked\/b/);
    assert.deepEqual([denied.box.exists("a"), workerBranches(denied.box).length], [false, 1]);

    files["make.sh"] = "echo x > a; echo {} > .mcp.json\n";
    const { box, prompt, nextQuestion, send, next } = await withWorker(t, [running("sh make.sh")], {
      files,
      merges: true,
    });
    await prompt();
    const { id, diff, reason } = await nextQuestion();
    assert.match(reason, /^\.mcp\.json can change what an agent is allowed to do/);
    assert.match(diff, /^\*\*\* Add \.mcp\.json\n@@.*\n\+\{\}\n\*\*\* Add a\n/);
    await send({ type: "answer", id, allow: true });
    await next("turn_end");
    assert.deepEqual([box.read("a"), workerBranches(box), box.exists(".worktrees")], ["x\n", [], false]);
  },
);

test("/worktrees shows the work, and discards it only once that is confirmed", GIT, async (t) => {
  const { box, turn, input, send } = await withWorker(t, [writing("ignored.log")], {
    files: { ".gitignore": "*.log\n" },
  });
  const { report } = await turn();
  const [name] = report.unmergedWorktrees;
  assert.deepEqual(
    (await input(`/worktrees show ${name}`)).files.map(({ path }) => path),
    ["ignored.log"],
  );
  const confirmation = await input(`/worktrees discard ${name}`);
  assert.ok(box.exists(`.worktrees/${name}/ignored.log`));
  await send(confirmation.items[0].command);
  assert.deepEqual(
    [box.exists(".worktrees"), git(box, "for-each-ref", "--format=%(refname)")],
    [false, "refs/heads/main\n"],
  );
  assert.match((await input("/worktrees")).text, /^No worker's work/);
  for (const [text, problem] of [
    ["merge", /^Give show/],
    [`confirm_discard ${name}`, /^Give show/],
    ["show ../x", /^There is no worktree/],
  ])
    assert.match((await send({ type: "input", text: `/worktrees ${text}` })).error.message, problem);
});

test("a worktree with no work is removed, and outside a repository there is none", GIT, async (t) => {
  const idle = await withWorker(t, []);
  const { report } = await idle.turn();
  assert.deepEqual(
    [report.unmergedWorktrees, workerBranches(idle.box), idle.box.exists(".worktrees")],
    [undefined, [], false],
  );

  const { box, turn, of } = await startSession(t, always(teamModel({ Work: [writing("a")] })));
  await turn();
  assert.match(of("result")[0].text, /^A worktree needs a git checkout/);
  assert.deepEqual(fs.readdirSync(box.project), []);
});

test("away from the command line, /worktrees show and /diff leave out a file that may not be read", GIT, async (t) => {
  const { turn, input, next, session } = await withWorker(t, [running("sh make.sh")], {
    files: { "make.sh": "echo shown > a; echo hidden >> keys.txt\n", "keys.txt": "hidden\n" },
    permissions: { ask: ["read_file(keys.txt)"] },
    frontEnd: "editor",
  });
  session.subscribe(
    ({ type, question }) => type === "question" && session.send({ type: "answer", id: question.id, allow: true }),
  );
  const [name] = (await turn()).report.unmergedWorktrees;
  const views = [await input(`/worktrees show ${name}`)];
  await input(`/worktrees merge ${name}`);
  assert.equal((await next("turn_end")).error, undefined);
  views.push(await input("/diff"));
  for (const { files, notes } of views) {
    assert.deepEqual(
      files.map(({ path }) => path),
      ["a"],
    );
    assert.ok(notes.includes("Not shown, since a permission rule covers it: keys.txt"));
  }
});
