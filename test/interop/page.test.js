// The web page in real Chromium, against the real bridge, and a page of another origin that answers the model calls.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { after, before, test } from "node:test";
import { commitAll, createBox, PNG, until } from "../support/box.js";
import { startBridge } from "../support/bridge.js";
import { call, calling, failing, framesOf, running, scenario } from "../support/endpoint.js";
import { needs } from "../support/needs.js";
import { launchBrowser, openPage, pasteImage } from "./browser.js";

const options = needs("chromium", "git");
const CODE = Array.from({ length: 120 }, (_, i) => `const value${i + 1} = "text ${i + 1}";\n`).join("");
const EDIT = calling("edit_file", { path: "code.js", old_string: '"text 60"', new_string: '"words 60"' });
let browser;

before(async () => {
  if (!options.skip) browser = await launchBrowser(createBox().env);
});
after(() => browser?.close());

/** Returns a page with the few actions that the tests repeat. It must end with no uncaught error or breach of policy. */
async function visit(t, link, pageOptions) {
  const page = await openPage(browser, pageOptions);
  t.after(() => page.context().close());
  t.after(() => assert.deepEqual(page.problems, []));
  await page.goto(link);
  const field = page.getByLabel("Message", { exact: true });
  return {
    page,
    field,
    sees: (text) => page.getByText(text).filter({ visible: true }).first().waitFor(),
    press: (name) => page.getByRole("button", { name, exact: true }).last().click(),
    say: (text) => field.fill(text).then(() => field.press("Enter")),
    isReady: () => page.locator("[data-status=ready]").waitFor(),
  };
}

async function start(t, steps, flags, { files = { "code.js": CODE }, pageOptions, ...more } = {}) {
  const { box, endpoint } = await scenario(t, steps, { files, ...more });
  commitAll(box);
  const bridge = await startBridge(t, box, flags);
  return { box, endpoint, bridge, ...(await visit(t, bridge.link, pageOptions)) };
}

/** A step that streams the start of its text, and the rest once `rest` resolves. */
const pausing =
  (text, rest) =>
  async ({ dialect }, response) => {
    const frames = framesOf(dialect, { text }, 1);
    response.writeHead(200, { "content-type": "text/event-stream" }).write(frames[0]);
    await rest;
    response.end(frames.slice(1).join(""));
  };

test("a task from pairing to undo, with a reload at its approval and another in its reply", options, async (t) => {
  const rest = Promise.withResolvers();
  const todos = call("todo_write", { todos: [{ content: "Reword it", status: "in_progress" }] });
  const steps = [
    { calls: [todos, call("read_file", { path: "code.js" })] },
    EDIT,
    running("touch unwanted"),
    running("echo checked"),
    pausing("It is **reworded** now, and this is the rest of it.", rest.promise),
    { text: "Steered." },
  ];
  const { box, endpoint, page, bridge, sees, press, say } = await start(t, steps);
  await say("Reword line 60");
  assert.equal(page.url(), `${bridge.origin}/`);
  await sees("Edit file?");
  await page.reload();
  await page.getByLabel("Approval").locator("mark", { hasText: "words" }).waitFor();
  await sees("Todos 0/1");
  await press("Allow");
  await sees("Run command?");
  await page.getByLabel("Tell flash what to do instead").fill("Only echo");
  await press("Deny");
  await page.getByLabel("Approval").getByText("echo checked").waitFor();
  await press("Allow");

  await page.locator("strong", { hasText: "reworded" }).waitFor();
  await page.reload();
  await page.locator("strong", { hasText: "reworded" }).waitFor();
  await say("Also say steered");
  await sees("Steering");
  rest.resolve();
  await page.getByLabel("Close report").getByText("Ran after the last change: echo checked (exit 0)").waitFor();
  assert.equal(await page.getByText("the rest of it").count(), 1);
  assert.match(endpoint.requests.at(-1).raw, /Only echo.*Also say steered/);
  assert.ok(!box.exists("unwanted") && box.read("code.js").includes("words 60"));
  await page.locator(".call", { hasText: "echo checked" }).locator("summary").click();
  await page.locator(".call .output", { hasText: "checked" }).waitFor();
  await page.getByTitle("Usage").click();
  await sees(/in 6 requests/);
  await page.keyboard.press("Escape");

  await press("Undo");
  await page.getByRole("dialog").getByRole("button", { name: "Undo" }).click();
  await until("the undo", () => box.read("code.js") === CODE);
  await page.getByRole("button", { name: "Changes" }).click();
  await sees("No uncommitted changes");
});

test("mode, model, an image, stopping and a failure", options, async (t) => {
  const steps = [pausing("A reply that never comes to its end.", new Promise(() => {})), failing(401)];
  const models = [{ id: "scripted" }, { id: "other-model" }];
  const { endpoint, page, field, sees, press, say } = await start(t, steps, ["--auto-approve"], { models });
  const mode = page.getByLabel("Mode", { exact: true });
  await mode.selectOption("ask");
  assert.ok(await mode.locator("option[value=auto]").isDisabled());
  await page.getByTitle("Model", { exact: true }).click();
  await press("other-model");
  await pasteImage(field, PNG);
  await page.getByAltText("pasted.png").waitFor();
  await page.getByTitle("Model", { exact: true }).getByText("other-model").waitFor();
  await say("What is this?");
  await sees("A reply that never");
  assert.equal(endpoint.requests[0].body.model, "other-model");
  assert.ok(endpoint.requests[0].raw.includes(PNG.toString("base64")));
  await press("Stop");
  await sees("Stopped");

  await say("/undoo");
  await sees("There is no /undoo");
  assert.equal(await field.inputValue(), "/undoo");
  await say("Again");
  await sees("The turn failed");
  await page.reload();
  await page.getByRole("log").getByAltText("pasted.png").waitFor();
  assert.equal(await mode.inputValue(), "ask");
});

test(
  "a review by keyboard alone: comments outlive a reload and an edit, and become the next prompt",
  options,
  async (t) => {
    const { box, endpoint, page, sees } = await start(t, [{ text: "Will do." }]);
    box.write({ "code.js": CODE.replace("text 60", "words 60"), "new.py": "def added():\n    return 1\n" });
    const keys = async (...names) => {
      for (const name of names) await page.keyboard.press(name);
    };
    await sees("What should change");
    await keys("Control+.");
    await sees("2 files");
    const [removed, added] = [page.locator(".cell.removed"), page.getByLabel("code.js").locator(".cell.added")];
    assert.deepEqual(
      [await removed.locator("mark").innerText(), await added.locator("mark").innerText()],
      ["text", "words"],
    );
    assert.equal(await added.locator(".code-keyword").innerText(), "const");
    assert.equal((await removed.boundingBox()).y, (await added.boundingBox()).y);

    await keys("n", "e");
    await sees("value40 ");
    await page.locator(".cursor", { hasText: "words 60" }).waitFor();
    await keys("h", "c");
    await page.keyboard.type("Why was this dropped?\n");
    await keys("n", "j", "c");
    await page.keyboard.type("Return two");
    // The file changes while a comment on it is being typed, and the window gets the focus back.
    box.write({ "new.py": "# moved down\ndef added():\n    return 1\n" });
    await page.evaluate(() => dispatchEvent(new Event("focus")));
    await sees("moved down");
    await page.keyboard.type(", surely\n");
    await page.reload();
    await page.locator(".row", { hasText: "return 1" }).getByText("Return two, surely").waitFor();
    await keys("v");
    await sees("1 of 2 viewed");
    assert.equal(await removed.count(), 0);

    await keys("Control+Enter");
    await sees("Will do.");
    const prompt = JSON.stringify(endpoint.requests[0].body.messages);
    assert.ok(
      prompt.includes(String.raw`code.js:60 (a removed line)\n> const value60 = \"text 60\";\nWhy was this dropped?`),
      prompt,
    );
    assert.ok(prompt.includes(String.raw`new.py:3\n> return 1\nReturn two, surely`), prompt);
    await keys("Control+.");
    assert.equal(await page.locator(".comment").count(), 0);
  },
);

test("what version 1 stored in the browser is taken up", options, async (t) => {
  const { box, page, field, sees } = await start(t, []);
  box.write({ "code.js": CODE.replace("text 60", "words 60") });
  await sees("What should change");
  const fixture = readFileSync(new URL("../fixtures/page-storage-v1.json", import.meta.url), "utf8");
  await page.evaluate(
    (stored) => {
      for (const [key, value] of Object.entries(stored)) localStorage.setItem(key, JSON.stringify(value));
    },
    JSON.parse(fixture.replaceAll("PROJECT", box.project)),
  );
  await page.reload();
  await until("the draft", async () => (await field.inputValue()) === "A draft from version 1");
  await page.keyboard.press("Control+.");
  await page.locator(".row:not(.split)", { hasText: "text 60" }).getByText("A comment from version 1").waitFor();
});

test("two tabs lose none of each other's comments or drafts", options, async (t) => {
  const { box, bridge, endpoint, page, field, sees, say } = await start(t, [{ text: "Hello." }, { text: "Will do." }]);
  box.write({ "code.js": CODE.replace("text 60", "words 60") });
  await say("hello");
  await sees("Hello.");
  const other = await page.context().newPage();
  other.on("pageerror", (error) => page.problems.push(error.stack));
  await other.goto(bridge.link);
  await other.getByText("Hello.").waitFor();
  const otherField = other.getByLabel("Message", { exact: true });
  await field.fill("one draft");
  await otherField.fill("another draft");
  await page.reload();
  await sees("Hello.");
  assert.equal(await field.inputValue(), "one draft");

  async function comment(tab, line, text) {
    await tab.locator(`.file .cell.${line} .gutter`).click();
    await tab.locator(`.file .comment textarea:focus`).fill(text);
  }
  for (const tab of [page, other]) await tab.keyboard.press("Control+.");
  await comment(page, "removed", "From the first");
  await comment(other, "added", "From the second");
  await other.keyboard.press("Enter");
  // The first is still being written in its own tab, while the other tab changes it.
  await other.locator(".comment", { hasText: "From the first" }).getByRole("button", { name: "Edit" }).click();
  await other.keyboard.type(", edited\n");
  await until("the edit", async () => (await page.locator(".comment textarea").inputValue()).endsWith("edited"));
  await page.reload();
  await sees("2 comments");
  await page.keyboard.press("Control+Enter");
  await sees("Will do.");
  assert.match(endpoint.requests[1].raw, /From the first, edited.*From the second/);
  await until("the other tab to drop them", async () => (await other.locator(".comment").count()) === 0);
});

test("in a narrow window a diff is one column, nothing overflows, and a click comments", options, async (t) => {
  const pageOptions = { viewport: { width: 360, height: 700 }, colorScheme: "dark" };
  const { box, page, sees, press, say } = await start(
    t,
    [calling("read_file", { path: "code.js" }), EDIT, { text: "x".repeat(300) }],
    ["--auto"],
    { pageOptions },
  );
  const overflows = () =>
    page.evaluate(() =>
      [...document.querySelectorAll("html, .conversation, .files, .toolbar, .top-bar, .tools")]
        .filter((each) => each.scrollWidth > each.clientWidth)
        .map((each) => each.className),
    );
  const background = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
  box.write({ "mine.txt": "not the session's\n" });
  await say("Edit it");
  await sees("Changed 1 file");
  assert.deepEqual(await overflows(), []);
  await press("Review");
  await sees("2 files");
  await press("This session");
  await page.locator(".totals").getByText("1 file").waitFor();
  await until("one column", async () => (await page.locator(".split").count()) === 0);
  await page.locator(".file .cell.added .gutter").click();
  await page.getByLabel("Comment", { exact: true }).fill("Fine");
  await press("Save comment");
  await sees("1 comment");
  assert.deepEqual(await overflows(), []);
  const dark = await background();
  await press("Switch between light and dark");
  assert.deepEqual([dark === "rgb(255, 255, 255)", await background()], [false, "rgb(255, 255, 255)"]);
});

test("repositories and sessions are chosen, and all is there again after a restart", options, async (t) => {
  const steps = ["First answer.", "Second answer.", "After the restart."].map((text) => ({ text }));
  const { box, endpoint, bridge, page, field, sees, press, say, isReady } = await start(t, steps);
  await say("First task");
  await sees("First answer.");
  await press("New session");
  await sees("What should change");
  await page.keyboard.press("Control+k");
  await page.keyboard.type("first\n");
  await sees("First answer.");
  await press("New session");
  await sees("What should change");
  await say("Second task");
  await sees("Second answer.");
  await page.getByRole("navigation", { name: "Sessions" }).getByText("First task").click();
  await sees("First answer.");
  await field.fill("A draft");

  await bridge.stop();
  await sees("The connection to flash is lost");
  const restarted = await startBridge(t, box, [], { port: bridge.port });
  await sees("Pair again");
  await page.goto(restarted.link);
  await sees("First answer.");
  assert.equal(await field.inputValue(), "A draft");
  await field.press("Enter");
  await sees("After the restart.");
  await isReady();
  assert.match(endpoint.requests[2].raw, /First task.*A draft/);
  assert.doesNotMatch(endpoint.requests[2].raw, /Second task/);

  // With the same token, the page finds its way back by itself.
  await restarted.stop("SIGKILL");
  await sees("The connection to flash is lost");
  await startBridge(t, box, [], { port: bridge.port, env: { LOCAL_AGENT_TOKEN: restarted.token } });
  await isReady();

  const other = createBox();
  commitAll(other);
  await page.getByTitle("choose another repository").click();
  await page.getByLabel("Repository path").fill(other.outside);
  await press("Open");
  await sees("has no .git");
  await page.getByLabel("Repository path").fill(other.project);
  await press("Open");
  await sees("None yet");
});

test(
  "text from a model, a file and a command stays text, and the page fetches nothing from elsewhere",
  options,
  async (t) => {
    const html = '<img src=x onerror="window.ran=1"><script>window.ran=1</script>';
    const name = "<img src=x onerror=window.ran=1>.html";
    const text = `${html}\n\n[link](javascript:window.ran=1) ![image](http://localhost:1/x.png)\n\n\`\`\`html\n${html}\n\`\`\``;
    const steps = [
      {
        text,
        calls: [
          call("write_file", { path: name, content: html }),
          call("run_command", { command: "cat ./*.html; false" }),
        ],
      },
      { text: "Over." },
    ];
    const { page, bridge, sees, press, say } = await start(t, steps, ["--auto"]);
    const requested = [];
    page.on("request", (request) => requested.push(request.url()));
    await page.goto(`${bridge.origin}/?server=http://localhost:1#token=${bridge.token}&server=http://localhost:1`);
    await say(html);
    await sees("Over.");
    await press("Review");
    await page.locator(".file .cell", { hasText: html }).waitFor();
    assert.equal(await page.locator("body :is(img:not(.logo), script, a:not([href^=http]))").count(), 0);
    assert.equal(await page.evaluate(() => window.ran), undefined);
    assert.deepEqual(
      requested.slice(1).filter((url) => !url.startsWith(bridge.origin) || url.includes(bridge.token)),
      [],
    );
    await assert.rejects(
      page.evaluate(() => document.body.insertAdjacentHTML("beforeend", "<b>x</b>")),
      /TrustedHTML/,
    );
    await until("the refusal to be logged", () => page.problems.pop());
  },
);

test("an approval hides nothing, a double click answers only one, and Esc stops it", options, async (t) => {
  const steps = [
    running("printf '10%%\\r50%%\\r'; until [ -e go ]; do sleep 0.1; done; seq 300; false"),
    running("echo first"),
    running(`echo \u202eolleh${"\n".repeat(60)}echo last`),
  ];
  const { box, endpoint, page, sees, press, say } = await start(t, steps);
  const approval = page.getByLabel("Approval");
  await say("Run \u202eit");
  await press("Allow");
  const output = page.locator(".call .output").last();
  await until("the progress", async () => (await output.textContent()) === "50%");
  box.write({ go: "" });
  await approval.getByText("echo first").waitFor();
  assert.ok(await output.evaluate((element) => element.scrollTop > 0));
  const more = approval.getByText("More below");
  assert.ok(!(await more.isVisible()));

  await press("Deny");
  await more.waitFor();
  const deny = await approval.getByRole("button", { name: "Deny" }).boundingBox();
  await page.mouse.move(deny.x + 5, deny.y + 5);
  for (const half of ["down", "up"]) await page.mouse[half]({ clickCount: 2 });
  await approval.locator("pre").hover();
  await page.mouse.wheel(0, 5000);
  await more.waitFor({ state: "hidden" });
  await approval.focus();
  await page.keyboard.press("Escape");
  await sees("Stopped");
  assert.equal(endpoint.requests.length, 3);
  assert.doesNotMatch(await page.locator("body").textContent(), /\u202e/);
});

test("a session that another page starts is listed, and so is its end", options, async (t) => {
  const rest = Promise.withResolvers();
  const { endpoint, bridge, page, sees } = await start(t, [pausing("A reply in two parts.", rest.promise)]);
  await sees("None yet");
  await bridge.message("theirs", "From elsewhere");
  await until("its request", () => endpoint.requests.length > 0);
  await page.evaluate(() => dispatchEvent(new Event("focus")));
  const spinner = page.locator(".side-item", { hasText: "From elsewhere" }).locator(".spinner");
  await spinner.waitFor();
  rest.resolve();
  await spinner.waitFor({ state: "detached" });
});

/** Runs in a page: one turn, whose model calls it answers from `answers`. Returns the lines of the stream. */
async function brokeredTurn({ origin, token, path, answers }) {
  const headers = { "content-type": "application/json", "x-local-agent-token": token };
  const post = (route, body) =>
    fetch(origin + route, { method: "POST", headers, body: JSON.stringify({ sessionId: "web", ...body }) });
  await post("/repo/select", { path });
  const lines = [];
  let unread = "";
  for await (const text of (await post("/agent/message", { prompt: "Write it" })).body.pipeThrough(
    new TextDecoderStream(),
  )) {
    const frames = (unread + text).split("\n\n");
    unread = frames.pop();
    for (const line of frames
      .filter((frame) => frame.startsWith("data: "))
      .map((frame) => JSON.parse(frame.slice(6)))) {
      lines.push(line);
      if (line.type === "llm_request") await post(`/agent/llm-response/${line.requestId}`, answers.shift());
      if (line.type === "approval") await post("/agent/approve", { id: line.id, allow: true });
    }
  }
  return lines;
}

test("a page of the allowed origin completes a brokered turn, and one of another origin cannot", options, async (t) => {
  const site = createServer((_, response) =>
    response.writeHead(200, { "content-type": "text/html" }).end("<title>App</title>"),
  );
  await once(site.listen(0, "127.0.0.1"), "listening");
  t.after(() => site.close().closeAllConnections());
  const [allowed, foreign] = ["localhost", "127.0.0.1"].map((host) => `http://${host}:${site.address().port}`);
  const box = createBox();
  commitAll(box);
  const bridge = await startBridge(t, box, ["--broker", "--origin", allowed]);
  const answers = [
    { text: "", toolCalls: [{ name: "write_file", input: { path: "a.txt", content: "brokered\n" } }] },
    { text: "Written." },
  ];
  const given = { origin: bridge.origin, token: bridge.token, path: box.project, answers };

  const { page } = await visit(t, foreign);
  await assert.rejects(page.evaluate(brokeredTurn, given), /Failed to fetch/);
  assert.equal((await bridge.get("/repo/status")).body.repo, null);
  await page.goto(allowed);
  const lines = await page.evaluate(brokeredTurn, given);
  assert.partialDeepStrictEqual(lines.at(-1), { type: "result", is_error: false, result: "Written." });
  assert.equal(box.read("a.txt"), "brokered\n");
});
