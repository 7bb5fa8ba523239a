// The SDK, with the real flash behind it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { describe, test } from "node:test";
import { connect, FlashError } from "flashlite";
import { createBox, isAlive, ROOT, until } from "../support/box.js";
import { calling, failing, running, scenario } from "../support/endpoint.js";

const DONE = { text: "Done." };
const WRITE = calling("write_file", { path: "a.txt", content: "one\n" });
const hanging = () => new Promise(() => {});
const tool = (name, run, more) => ({
  name,
  description: name,
  inputSchema: { type: "object", properties: { n: { type: "number" } } },
  run,
  ...more,
});

async function connected(t, steps, options) {
  const made = await scenario(t, steps, options);
  const flash = await connect({ env: made.box.env });
  t.after(flash.close);
  return { ...made, flash, open: (more) => flash.openSession({ cwd: made.box.project, ...more }) };
}

describe("the SDK", { concurrency: 2 }, () => {
  test("its events and result are those of stream-json", async (t) => {
    const steps = [{ text: "Looking.", calls: [{ name: "read_file", input: { path: "a.txt" }, id: "one" }] }, DONE];
    const { open, box, endpoint } = await connected(t, [...steps, ...steps], {
      files: { "a.txt": "words" },
      config: { default_mode: "auto" },
    });
    const session = await open();
    const turn = session.prompt("/undo @a.txt is only text");
    const events = await Array.fromAsync(turn);
    assert.deepEqual(
      [events.at(-1), events[0].session_id, events.at(-1).session_id],
      [await turn.result, session.id, session.id],
    );
    assert.equal(endpoint.requests[0].body.messages.at(-1).content, "/undo @a.txt is only text");

    const printed = (await box.run(["--agent", "--output-format", "stream-json", "-p", "go"])).stdout
      .trim()
      .split("\n");
    const comparable = (line) => ({ ...line, session_id: undefined, duration_ms: undefined });
    assert.deepEqual(
      events.map(comparable),
      printed.map((line) => comparable(JSON.parse(line))),
    );
  });

  test("only a plain yes from the callback allows a call", async (t) => {
    const { open, box, results } = await connected(t, [WRITE, DONE, WRITE, WRITE, WRITE, running("touch b"), DONE], {
      config: { default_mode: "auto" },
    });
    const denied = await (await open()).prompt("go").result;
    assert.deepEqual([denied.is_error, denied.permission_denials[0].tool_name], [true, "write_file"]);

    const requests = [];
    const answers = [
      () => ({ allow: "yes" }),
      () => ({ allow: false, message: "Not there" }),
      () => assert.fail("broken"),
      () => ({ allow: true }),
    ];
    const session = await open({ onApproval: (request) => answers[requests.push(request) - 1]() });
    await session.prompt("go").result;
    assert.deepEqual([box.exists("a.txt"), box.exists("b")], [false, true]);
    assert.match(results().join("\n"), /^Denied by the user.*Not there.*broken/s);
    assert.deepEqual(
      [requests[0].name, requests[0].input, requests[0].diff],
      ["write_file", { path: "a.txt", content: "one\n" }, "@@ -1,0 +1,1 @@\n+one"],
    );
  });

  test("the program's tools pass the gate, and one that throws fails only its call", async (t) => {
    const names = ["double", "broken", "guarded", "banned", "asked"];
    const steps = [
      calling("double", { n: "many" }),
      ...names.map((name) => calling(name, { n: 2 })),
      calling("ask_user", { question: "Which?" }),
      DONE,
    ];
    const { open, results } = await connected(t, steps);
    const ran = () => "ran";
    const tools = [
      tool("double", ({ n }) => ({ twice: n * 2 })),
      tool("broken", () => assert.fail("no database")),
      tool("guarded", ran, { needsApproval: true }),
      tool("banned", ran),
      tool("asked", ran, { needsApproval: true }),
    ];
    const session = await open({
      tools,
      deny: ["mcp__program__banned"],
      onApproval: ({ name }) => ({ allow: name === "asked" }),
      onQuestion: ({ question }) => `${question} This.`,
    });
    assert.equal((await session.prompt("go").result).stop_reason, "done");
    assert.match(
      results().join("\n"),
      /^Invalid arguments.*\n\{"twice":4\}\nno database\nDenied.*\nRefused.*\nran\nThe user answers: Which\? This\.$/,
    );
    for (const bad of [
      { tools: [tool("grep", ran)] },
      { tools: [tool("a b", ran)] },
      { denny: [] },
      { mode: "unguarded" },
      { deny: ["nonsense("] },
    ])
      await assert.rejects(open(bad), { name: "FlashError", code: "usage" });
  });

  test("an output schema holds for its one prompt, and a failed turn is a result", async (t) => {
    const steps = [calling("final_answer", { count: "x" }), calling("final_answer", { count: 3 }), DONE, failing(400)];
    const { open, endpoint } = await connected(t, steps);
    const session = await open();
    const outputSchema = { type: "object", properties: { count: { type: "integer" } }, required: ["count"] };
    const turns = [session.prompt("count", { outputSchema }), session.prompt("talk"), session.prompt("fail")];
    const [counted, talked, failed] = await Promise.all(turns.map(({ result }) => result));
    assert.deepEqual(
      [counted.structured_output, talked.structured_output, talked.result],
      [{ count: 3 }, undefined, "Done."],
    );
    assert.ok(!endpoint.requests[2].body.tools.some((each) => each.function.name === "final_answer"));
    assert.deepEqual([failed.is_error, failed.stop_reason], [true, "error"]);
    await assert.rejects(Array.fromAsync(session.prompt("x", { outputSchema: { type: "nonsense" } })), /output schema/);
  });

  test("a turn can be steered and aborted, which also stops a tool that is running", async (t) => {
    const steered = Promise.withResolvers();
    const steps = [() => steered.promise.then(() => DONE), DONE, calling("slow", {}), DONE];
    const { open, endpoint } = await connected(t, steps);
    const aborter = new AbortController();
    let toolSignal;
    function slow(_, { signal }) {
      toolSignal = signal;
      aborter.abort();
      return hanging();
    }
    const session = await open({ tools: [tool("slow", slow)] });
    assert.equal(await session.steer("too early"), false);
    const turn = session.prompt("go");
    assert.equal(await turn.steer("Use tabs"), true);
    steered.resolve();
    await turn.result;
    assert.match(endpoint.requests.at(-1).raw, /Use tabs/);

    while (!toolSignal) await session.prompt("wait", { signal: aborter.signal }).result;
    assert.ok(toolSignal.aborted);
    assert.equal((await session.prompt("never", { signal: aborter.signal }).result).stop_reason, "interrupted");
    assert.equal((await session.prompt("again").result).result, "Done.");
  });

  test("sessions resume, fork, compact and undo", async (t) => {
    const steps = [WRITE, { text: "word ".repeat(20_000) }, DONE, DONE, { text: "The summary." }, DONE];
    const { open, flash, box, endpoint } = await connected(t, steps);
    const first = await open({ mode: "files", onApproval: () => assert.fail("asked") });
    for (const text of ["write", "more", "again"]) await first.prompt(text).result;
    assert.match((await first.undo()).result, /deleted a\.txt/);
    assert.equal(box.exists("a.txt"), false);
    await first.redo();
    assert.match((await first.compact("files")).result, /Compacted/);
    await first.close();

    const resumed = await open({ resume: "latest" });
    const copy = await resumed.fork();
    await copy.prompt("go on").result;
    assert.match(endpoint.requests.at(-1).raw, /The summary/);
    assert.deepEqual([resumed.id, box.exists("a.txt")], [first.id, true]);
    assert.deepEqual(
      (await flash.listSessions()).map(({ id }) => id),
      [copy.id, first.id],
    );
    await assert.rejects(open({ resume: first.id }), { code: "in_use" });
    await flash.deleteSession(first.id);
    await assert.rejects(open({ resume: first.id }), { code: "not_found" });
  });

  test("a mistake in a call is a usage error, and never ends the program", async (t) => {
    const { box, open, results } = await connected(t, [calling("odd", {}), DONE]);
    const odd = tool("odd", () => Promise.reject({ __proto__: null, status: 404 }));
    await assert.rejects(connect({ env: box.env, args: ["--version"] }), { code: "closed", message: /flash \d/ });
    await assert.rejects(connect({ env: box.env, cwd: box.project }), { code: "usage", message: /no option "cwd"/ });
    const session = await open({ save: false, tools: [odd] });
    assert.throws(() => session.prompt("go", { schema: {} }), { code: "usage", message: /outputSchema/ });
    assert.throws(() => session.prompt("go", { signal: new AbortController() }), {
      code: "usage",
      message: /"signal"/,
    });
    await assert.rejects(session.prompt("go", { images: [{ data: "" }] }).result, {
      message: /^"images\[0\].mimeType"/,
    });
    await assert.rejects(session.setModel(), { code: "usage", message: /^"model" must/ });
    for (const [options, message] of [
      [{ mode: "x" }, /^"mode" must/],
      [{ resume: true }, /^"resume" must/],
      [{ addDirs: "lib" }, /^"addDirs" must/],
      [{ addDirs: Array(101).fill(".") }, /^"addDirs" must/],
      [{ addDirs: ["gone"] }, /^Cannot use the added folder/],
      [{ appendSystemPrompt: "x".repeat(1_000_001) }, /"appendSystemPrompt" must/],
      [{ deny: ["x("] }, /^In deny, x\( is not a rule/],
      [{ deny: () => true }, /^"deny" must/],
      [{ tools: [{ ...odd, inputSchema: undefined }] }, /^"tools\[0\].inputSchema" is required/],
      [{ tools: [{ ...odd, needsApproval: () => true }] }, /^"tools\[0\].needsApproval" must/],
      [{ tools: [{ ...odd, requiresApproval: true }] }, /Did you mean "needsApproval"/],
    ])
      await assert.rejects(open(options), { code: "usage", message });
    await assert.rejects(session.prompt("").result, { code: "usage" });
    assert.equal((await session.prompt("go").result).result, "Done.");
    assert.match(results()[0], /status: 404/);
    await assert.rejects(session.fork(), { code: "usage", message: /keeps no transcript/ });
  });

  test("a fork has the mode that was set last", async (t) => {
    const { open, box } = await connected(t, [WRITE, DONE]);
    const session = await open({ mode: "auto" });
    await session.setMode("ask");
    const { permission_denials } = await (await session.fork()).prompt("go").result;
    assert.deepEqual([permission_denials.length, box.exists("a.txt")], [1, false]);
  });

  test("a session or a turn that has ended cannot reach a later one", async (t) => {
    const { open, endpoint } = await connected(t, [DONE, hanging]);
    const first = await open();
    const ended = first.prompt("go");
    await ended.result;
    await first.close();
    const [second, third] = await Promise.allSettled([open({ resume: first.id }), open({ resume: first.id })]);
    assert.equal(third.reason.code, "in_use");
    const turn = second.value.prompt("go on");
    await until("the request", () => endpoint.requests.length === 2);
    await assert.rejects(first.prompt("go").result, { code: "closed" });
    await first.close();
    assert.deepEqual([await ended.steer("no"), await turn.steer("yes")], [false, true]);
  });

  test("if flash dies or cannot start, every call rejects and says why", async (t) => {
    const { open, flash, endpoint } = await connected(t, [hanging]);
    const session = await open();
    const turns = [session.prompt("go"), session.prompt("queued")];
    await until("the request", () => endpoint.requests.length > 0);
    process.kill(flash.pid, "SIGKILL");
    for (const pending of [turns[0].result, Array.fromAsync(turns[1]), open(), session.undo()].map((each) =>
      each.catch((error) => error),
    )) {
      const error = await pending;
      assert.ok(error instanceof FlashError && /ended by SIGKILL/.test(error.message), error.message);
    }

    const { env, project } = createBox();
    await assert.rejects(connect({ env, args: ["--nonsense"] }), /exited with code 2.*Unknown flag/s);
    await using bare = await connect({ env });
    await assert.rejects(bare.openSession({ cwd: project }), { code: "no_endpoint" });
  });

  for (const [how, ending] of Object.entries({ "is killed": 'session.prompt("go")', "ends without closing": "" })) {
    test(`if the program ${how}, no flash is left`, async (t) => {
      const { box } = await scenario(t, [running("echo $$ > pid; exec sleep 300")]);
      const program = `import { connect } from "flashlite";
        const flash = await connect();
        const session = await flash.openSession({ cwd: process.argv[1], mode: "auto" });
        console.log(flash.pid);
        ${ending}`;
      const child = spawn(process.execPath, ["--input-type=module", "-e", program, box.project], {
        cwd: ROOT,
        env: box.env,
      });
      const exited = once(child, "exit");
      const pids = [Number((await once(child.stdout, "data"))[0])];
      if (ending) {
        pids.push(await until("the command", () => box.exists("pid") && Number(box.read("pid"))));
        child.kill("SIGKILL");
      }
      await exited;
      await until("flash to end", () => !pids.some(isAlive));
    });
  }
});
