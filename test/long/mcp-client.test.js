// The MCP client, from its files to scripted servers over both transports and in both eras.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { UsageError } from "../../src/base/errors.ts";
import { loadServers } from "../../src/mcp/config.ts";
import { fullNameOf, toolPrefixOf } from "../../src/mcp/names.ts";
import { convertResult } from "../../src/mcp/results.ts";
import { acceptableSchema } from "../../src/mcp/schema.ts";
import { describeGrant } from "../../src/mcp/trust-text.ts";
import { createBox, isAlive, jsonLines, KEY, ROOT, until } from "../support/box.js";
import { load, NEVER, open } from "../support/mcp-hub.js";
import { httpServer, PNG, sendJson, stdioServer } from "../support/mcp-server.js";
import { freePort } from "../support/ports.js";

describe("files", () => {
  test("the nearest definition wins, and only a project's files ask for trust", () => {
    const box = createBox({
      ".flashlite/mcp.json": '{"mcpServers": {"a": {"command": "near", "cwd": "sub"}}} // comment',
      ".mcp.json": '{"mcpServers": {"a": {"command": "far"}, "b": {"url": "http://localhost/b", "enabled": false}}}',
      "user.json": '{"mcpServers": {"a": {"command": "mine"}, "c": {"command": "mine"}}}',
    });
    const names = [".flashlite/mcp.json", "missing.json", ".mcp.json", "user.json"];
    const files = names.map((name) => ({ file: box.path(name), isProject: name !== "user.json" }));
    const { servers, requests, problems } = loadServers(files, {});
    assert.deepEqual(
      servers.map(({ name, disabled, target }) => [name, disabled, target.argv?.[0], target.cwd]),
      [
        ["a", false, "near", box.path("sub")],
        ["b", true, undefined, undefined],
        ["c", false, "mine", undefined],
      ],
    );
    assert.deepEqual([requests.map(({ file }) => file), problems], [[files[0].file, files[2].file], []]);
    assert.equal(requests[1].grants.length, 2, "also those that are shadowed or disabled");
    assert.deepEqual(loadServers(files.slice(3), {}).servers[0].target.argv, ["mine"]);
  });

  test("variables are filled in for the server, and only named in the request", () => {
    const entries = {
      local: {
        command: "npx",
        args: ["-y", "a b", "${DIR:-/srv}"],
        env: { X: "${MY_TOKEN}", API_KEY: "literal-123456" },
      },
      remote: { url: "https://${HOST}/mcp", headers: { Authorization: "Bearer ${OTHER}" } },
    };
    const box = createBox();
    const { servers, requests, secrets } = load(
      entries,
      { MY_TOKEN: KEY, OTHER: "other-123456", HOST: "a.test", DIR: "" },
      box,
    );
    assert.deepEqual(servers[0].target.argv, ["npx", "-y", "a b", "/srv"]);
    assert.deepEqual(servers[1].target, {
      type: "http",
      url: "https://a.test/mcp",
      headers: { authorization: "Bearer other-123456" },
      oauth: false,
    });
    assert.deepEqual(requests[0].grants, [
      'start the MCP server local: npx -y "a b" ${DIR:-/srv}, with X=${MY_TOKEN} API_KEY=(hidden)',
      'connect to the MCP server remote at https://${HOST}/mcp, sending Authorization="Bearer ${OTHER}"',
    ]);
    assert.deepEqual(secrets, [KEY, "literal-123456", "other-123456"]);
    assert.deepEqual(load(entries, {}, box).requests, requests, "trust does not depend on the environment");
  });

  test("credentials are told from other settings", () => {
    const env = {
      DB: "postgres://me:pw-123456@db/x",
      KEY_FILE: "/etc/key-1",
      AUTHOR: "Someone 1st",
      MAX_TOKENS: "1000000",
    };
    const args = [
      "--api-key",
      "flag-123456",
      "--token=joined-123456",
      "--port",
      "12345678",
      "https://a.test/?key=query-123456",
    ];
    assert.deepEqual(load({ a: { command: "x", args, env } }).secrets, [
      "pw-123456",
      "flag-123456",
      "joined-123456",
      "query-123456",
    ]);
  });

  test("a credential that starts as a path does is hidden, and a path to one is not", () => {
    const keys = ["/Zk3dummyDUMMY0123456789+ab=", "/x9/dummyDUMMY0123/456789ab", "//dummyDUMMY0123456789ab"];
    const passwords = [".dummy-pass-1", "~dummy-pass-2", "./dummy#pass!3"];
    const paths = ["/etc/key-1", "~/.ssh/id_1", "./keys/a", "../a", ".keys/a", "/no-such-folder/key.json"];
    const serverWith = (value) => ({ a: { command: "x", args: ["--token", value], env: { API_KEY: value } } });
    for (const value of [...keys, ...passwords]) assert.ok(load(serverWith(value)).secrets.includes(value), value);
    for (const value of paths) assert.deepEqual(load(serverWith(value)).secrets, [], value);
    for (const value of keys)
      assert.match(describeGrant("a", serverWith(value).a), /\(hidden\), with API_KEY=\(hidden\)$/);
    for (const value of paths) assert.doesNotMatch(describeGrant("a", serverWith(value).a), /hidden/);
  });

  test("nulls, unquoted values, scopes in one text and other clients' keys are all taken", () => {
    const { servers, problems } = load({
      local: { command: "x", args: null, url: null, env: { PORT: 80, DEBUG: true }, autoApprove: [] },
      remote: { url: "https://a.test", oauth: { clientId: null, scopes: "read write" } },
    });
    assert.deepEqual(problems, []);
    assert.deepEqual(servers[0].target.env, { PORT: "80", DEBUG: "true" });
    assert.deepEqual(servers[1].target.oauth.scopes, ["read", "write"]);
  });

  test("a bad entry or file is a problem that quotes no value", () => {
    const bad = [
      [KEY, /must be an object/],
      [{}, /either a "command" or a "url"/],
      [{ command: "x", args: KEY }, /"args" must be a list/],
      [{ command: "x", type: "http" }, /needs a "url"/],
      [{ command: "${UNSET}" }, /UNSET is not set/],
      [{ url: `file:///${KEY}` }, /must be an http/],
      [{ url: `https://me:${KEY}@a.test` }, /cannot hold a password/],
      [{ url: "https://a.test", headers: { A: "${LINES}" } }, /header A must be one line/],
      [{ command: "x", type: "sse" }, /the type "sse" needs a "url"/],
      [{ url: "https://a.test", oauth: { callbackPort: 0 } }, /"oauth\.callbackPort" must be a whole number/],
      [{ url: "https://a.test", oauth: KEY }, /"oauth" must be an object, or false/],
      [{ command: "x", args: ["a", { KEY }] }, /"args\[1\]" must be a string/],
    ];
    const { servers, problems } = load(
      { ...bad.map(([entry]) => entry), good: { command: "x" } },
      { LINES: `${KEY}\nx` },
    );
    assert.deepEqual(
      servers.map(({ name }) => name),
      ["good"],
    );
    for (const [index, [, expected]] of bad.entries()) assert.match(problems[index].text, expected);

    const box = createBox({ a: `{"mcpServers": ${KEY}}`, b: '{"servers": {}}', c: "[]", "d/e": "" });
    const files = loadServers(
      [..."abcd"].map((name) => ({ file: box.path(name), isProject: true })),
      {},
    );
    assert.deepEqual([files.problems.length, files.requests], [4, []]);
    assert.ok(!JSON.stringify([problems, files]).includes(KEY));
  });
});

test("full names are valid, and distinct however alike their parts", () => {
  const parts = ["a", "a_", "_a", "a__b", "b", "a.b", "a_b", "a b", "é", "ü", "x".repeat(70), "x".repeat(71)];
  const names = parts.flatMap((server) => parts.map((tool) => fullNameOf(server, tool)));
  assert.equal(new Set(names).size, names.length);
  for (const name of names) {
    assert.match(name, /^[\w-]{1,64}$/);
    assert.equal(parts.filter((server) => name.startsWith(toolPrefixOf(server))).length, 1);
  }
  assert.equal(fullNameOf("my-git_hub", "create_issue"), "mcp__my-git_hub__create_issue");
});

test("schemas become plain objects that providers accept", () => {
  const text = { type: "string" };
  const sound = {
    type: "object",
    properties: { type: { $ref: "#/$defs/t" }, required: { default: { type: 1 } } },
    required: ["type"],
    $defs: { t: text },
  };
  for (const [given, expected] of [
    [{}, { properties: {} }],
    [sound, sound],
    [
      { $ref: "#/$defs/a", $defs: { a: { properties: { text } } } },
      { properties: { text }, $defs: { a: { properties: { text } } } },
    ],
    [
      {
        oneOf: [
          { properties: { kind: { const: 1 }, text }, required: ["text"] },
          { properties: { kind: { const: 2 } } },
        ],
      },
      { properties: { kind: { anyOf: [{ const: 1 }, { const: 2 }] }, text } },
    ],
    [
      {
        properties: { a: { type: "array", required: true }, b: { type: "any" }, c: { $ref: "https://a.test/s" } },
        required: ["a", "gone"],
      },
      { properties: { a: { type: "array", items: {} }, b: {}, c: {} }, required: ["a"] },
    ],
    [
      { properties: { $top: text }, additionalProperties: false },
      { properties: {}, description: 'Also takes these arguments: {"$top":{"type":"string"}}' },
    ],
  ]) {
    assert.deepEqual(acceptableSchema(given), { type: "object", ...expected });
  }
});

test("results of every kind become text and checked images", () => {
  const textOf = (content, structuredContent) => convertResult({ content, structuredContent }).text;
  const said = (text) => [{ type: "text", text }];
  assert.equal(textOf(), "(no output)");
  assert.equal(textOf([], [1]), "[1]");
  assert.equal(textOf(said('{ "a": 1, "b": 2 }'), { b: 2, a: 1 }), '{ "a": 1, "b": 2 }');
  assert.equal(textOf(said("hi"), { result: "hi" }), "hi");
  assert.equal(textOf(said("1 row"), { rows: [7] }), '1 row\n{"rows":[7]}');
  assert.equal(textOf([{ type: "resource", resource: { uri: "a:b", text: "body" } }]), "[Resource a:b]\nbody");
  assert.equal(textOf([{ type: "resource_link", uri: "a:b", name: "B" }]), "[Link to a:b] B");
  assert.match(textOf([{ type: "audio", data: "AAAA" }]), /"audio" was left out/);
  assert.equal(convertResult({ content: said("no"), isError: true }).ok, false);

  const pictures = ["AAAA", ...Array(5).fill(PNG)].map((data) => ({ type: "image", mimeType: "image/gif", data }));
  const { text, images } = convertResult({ content: pictures });
  assert.deepEqual(
    images.map(({ mediaType }) => mediaType),
    Array(4).fill("image/png"),
  );
  assert.match(text, /left out: .* not a PNG.*Image 4 is attached.*left out: .* at most 4/s);
});

describe("servers", { concurrency: true }, () => {
  for (const [transport, options] of [
    ["stdio", { version: "2024-11-05" }],
    ["stdio", { modern: true }],
    ["HTTP", { stream: true }],
    ["HTTP", { modern: true }],
  ]) {
    test(`${transport}, ${options.modern ? "modern" : "legacy"}: pages, calls, changes and cancelling`, async (t) => {
      const box = createBox();
      const script = {
        ...options,
        tools: ["echo", "image", "grow", "hang", "fail"],
        pageSize: 2,
        log: box.path("log"),
      };
      const remote = transport === "HTTP" && (await httpServer(t, script));
      const { hub, call, state, seen } = open(t, { s: remote ? { url: remote.url } : stdioServer(script) }, box);
      assert.deepEqual([state("s").state, seen], ["connecting", []]);
      await hub.settled(NEVER);
      assert.deepEqual(
        hub.tools().map(({ name, readOnly }) => name + (readOnly ? "*" : "")),
        ["echo*", "fail", "grow", "hang", "image"],
      );
      assert.deepEqual(await call("s__echo", { text: "é😀\n" }), { ok: true, text: "é😀\n" });
      assert.equal((await call("s__image")).images[0].data, PNG);
      assert.deepEqual(await call("s__fail", { text: "Bad" }), {
        ok: false,
        text: "The server answered with error -32602: Bad",
      });
      assert.match(await hub.find("mcp__s__ecko", NEVER), /no tool mcp__s__ecko.*mcp__s__echo/);

      await call("s__grow", { text: "late" });
      await until("the new tool", () => state("s").tools === 6);
      assert.deepEqual(
        seen.map(([{ tools }]) => tools),
        [5, 6],
      );

      const cancel = new AbortController();
      const hanging = call("s__hang", {}, cancel.signal);
      const received = (wanted) => jsonLines(box.read("log")).find(wanted);
      const { id } = await until("the call", () => received(({ params }) => params?.name === "hang"));
      cancel.abort();
      assert.deepEqual(await hanging, { ok: false, text: "The call was cancelled." });
      if (remote)
        await until("the response to close", () => remote.requests.find(({ message }) => message.id === id).isClosed);
      if (!(remote && options.modern))
        await until("the notice", () => received(({ params }) => params?.requestId === id));
    });
  }

  test("slow, dead and noisy servers leave their siblings alone", async (t) => {
    const box = createBox();
    const { hub, call, state } = open(t, {
      slow: stdioServer({ gate: box.path("gate") }),
      noisy: stdioServer({ noisy: true }),
      missing: { command: "no-such-program" },
      lost: { command: "true", cwd: "nowhere" },
      dead: {
        command: "sh",
        args: ["-c", 'echo "Error: bad key $K" >&2; echo bye >&2; exit 2'],
        env: { K: "${MY_TOKEN}" },
      },
      mute: { command: "sleep", args: ["600"], startupTimeout: 50 },
      away: { url: `http://127.0.0.1:${await freePort()}/mcp` },
      endless: { url: (await httpServer(t, { endless: true })).url },
      crowded: { url: (await httpServer(t, { count: 2001 })).url },
      future: { url: (await httpServer(t, { version: "2099-01-01" })).url },
      page: { url: (await httpServer(t, { intercept: (_, response) => response.end("<html>") })).url },
    });
    assert.equal((await call("noisy__echo", { text: "heard" })).text, "heard");
    hub.disable("noisy");
    for (const [name, why] of Object.entries({
      missing: /no-such-program was not found/,
      lost: /nowhere, does not exist/,
      dead: /exited with code 2: Error: bad key \[redacted key\]/,
      mute: /not ready in 0.05 s/,
      away: /Cannot reach .*ECONNREFUSED/,
      endless: /over 200 pages/,
      crowded: /over 2,000 tools/,
      future: /revision "2099-01-01"/,
      page: /not an MCP message/,
    })) {
      assert.match(await hub.find(`mcp__${name}__echo`, NEVER), why);
      assert.equal(state(name).state, "failed");
    }
    assert.match(await hub.find("mcp__slow__echo", AbortSignal.abort()), /still connecting/);
    assert.match(await hub.find("mcp__nobody__echo", NEVER), /mcp__slow__, /);
    const found = hub.find("mcp__slow__echo", NEVER);
    writeFileSync(box.path("gate"), "");
    assert.equal((await found).name, "echo");
  });

  test("a program gets only its own variables, and can crash, return, be disabled and be enabled", async (t) => {
    const box = createBox();
    const script = { tools: ["surroundings", "crash", "ask"], marker: box.path("pid"), log: box.path("log") };
    const { hub, call, state } = open(t, { s: { ...stdioServer(script), env: { OWN: "1" }, disabled: true } }, box);
    assert.match((await call("s__surroundings")).text, /is disabled.*\/mcp enable s/);
    assert.ok(!box.exists("pid"));
    hub.enable("s");
    const { cwd, env } = JSON.parse((await call("s__surroundings")).text);
    assert.deepEqual([cwd, env.OWN, env.HOME, env.XDG_CONFIG_HOME], [box.project, "1", box.home, undefined]);

    for (const text of ["ping", "roots/list"]) await call("s__ask", { text });
    assert.deepEqual(await call("s__crash", { text: "\x1b[2Jboom" }), {
      ok: false,
      text: "The server exited with code 3: \\x1b[2Jboom",
    });
    const answers = jsonLines(box.read("log")).filter(({ method }) => !method);
    assert.deepEqual(
      answers.map(({ result, error }) => result ?? error.code),
      [{}, -32601],
    );
    await until("the failure", () => state("s").state === "failed" && hub.tools().length === 0);

    for (let times = 0; times < 3; times++) hub.reconnect("s");
    assert.ok((await call("s__surroundings")).ok);
    hub.disable("s");
    await until("the server to end", () => !isAlive(Number(box.read("pid"))));
    assert.equal(state("s").state, "disabled");
    assert.throws(() => hub.reconnect("t"), UsageError);
  });

  test("a message has a size limit, and a call a time limit", async (t) => {
    const { url } = await httpServer(t, { tools: ["big", "hang"] });
    const { call, state } = open(t, {
      local: stdioServer({ tools: ["endless_line", "big"] }),
      remote: { url },
      hasty: { url, timeout: 20 },
    });
    assert.equal((await call("local__big", { bytes: 1e6 })).text.length, 1e6);
    assert.match((await call("local__endless_line")).text, /over 32 MiB/);
    assert.match((await call("remote__big", { bytes: 34e6 })).text, /over 32 MiB/);
    assert.match((await call("hasty__hang")).text, /No answer came in 0.02 s/);
    assert.deepEqual(
      ["local", "remote", "hasty"].map((name) => state(name).state),
      ["failed", "connected", "connected"],
    );
  });

  test("unusable tools are left out, and arguments are mirrored into headers", async (t) => {
    const mirroring = (name, type) => ({
      name,
      inputSchema: { properties: { text: { type, "x-mcp-header": "Text" } } },
    });
    const huge = { name: "huge", inputSchema: { description: "x".repeat(70_000) } };
    const server = await httpServer(t, {
      modern: true,
      tools: [mirroring("a.é", "string"), mirroring("bad", "number"), huge, "raw", "raw"],
    });
    const { hub, call, state } = open(t, { s: { url: server.url } });
    await hub.settled(NEVER);
    assert.match(state("s").detail, /3 tools: "bad" has an invalid x-mcp-header, "huge" has too large .* listed twice/);
    await hub.call(hub.tools()[0], { text: " a" }, NEVER);
    const { headers } = server.requests.at(-1);
    assert.deepEqual([headers["mcp-name"], headers["mcp-param-text"]], ["=?base64?YS7DqQ==?=", "=?base64?IGE=?="]);
    assert.match((await call("s__raw", { resultType: "input_required", requestState: "1" })).text, /keeps asking/);
  });

  test("a forgotten session is renewed once for all, and ended on close", async (t) => {
    const server = await httpServer(t);
    const { hub, call } = open(t, { s: { url: server.url } });
    await hub.settled(NEVER);
    server.forget();
    const results = await Promise.all([..."abc"].map((text) => call("s__echo", { text })));
    assert.deepEqual(
      results.map(({ text }) => text),
      [..."abc"],
    );
    assert.equal(server.requests.filter(({ message }) => message.method === "initialize").length, 2);
    await hub.close();
    assert.ok(server.requests.some(({ method, headers }) => method === "DELETE" && headers["mcp-session-id"]));
  });

  test("a broken stream is resumed if it can be, and a call is never sent twice", async (t) => {
    let pending;
    const { url, requests } = await httpServer(t, {
      intercept({ headers }, response, { id, params }) {
        const stream = (text) => response.writeHead(200, { "content-type": "text/event-stream" }).end(text);
        if (headers["last-event-id"] === "7")
          return stream(`data: {"id":${pending},"result":{"structuredContent":1}}\n\n`);
        pending = id ?? pending;
        return params?.name && stream(params.arguments.text);
      },
    });
    const { call } = open(t, { s: { url } });
    assert.deepEqual(await call("s__echo", { text: "id: 7\nretry: 1\ndata:\n\nid: 8\ndata: {" }), {
      ok: true,
      text: "1",
    });
    assert.match((await call("s__echo", { text: ": nothing\n\n" })).text, /ended before the answer/);
    assert.equal(requests.filter(({ message }) => message.method === "tools/call").length, 2);
  });

  test("headers follow a redirect only within the origin", async (t) => {
    const other = await httpServer(t);
    const redirecting = (location) =>
      httpServer(t, { intercept: ({ url }, response) => url === "/mcp" && sendJson(response, 307, {}, { location }) });
    const [near, far] = [await redirecting("/mcp/"), await redirecting(other.url)];
    const headers = { "X-Key": "${MY_TOKEN}" };
    const { call } = open(t, { near: { url: near.url, headers }, far: { url: far.url, headers } });
    assert.ok((await call("near__echo")).ok);
    assert.equal(near.requests.at(-1).headers["x-key"], KEY);
    assert.match((await call("far__echo")).text, /redirects to/);
    assert.deepEqual(other.requests, []);
  });

  test("a stubborn server outlives neither a close nor a kill -9", async (t) => {
    const box = createBox();
    const stubborn = (name) => ({
      s: stdioServer({ stubborn: true, marker: box.path(name), gate: box.path("never") }),
    });
    const started = (name) => until(name, () => box.exists(name) && Number(box.read(name)));
    const { hub } = open(t, stubborn("closed"));
    const source = `import { openHub } from ${JSON.stringify(join(ROOT, "src/mcp/hub.ts"))};
      openHub(${JSON.stringify(load(stubborn("killed")).servers)}, { cwd: ".", env: {}, onChange() {} });`;
    const host = spawn(process.execPath, ["--input-type=module", "-e", source], { env: box.env, stdio: "ignore" });
    t.after(() => host.kill());

    const closed = await started("closed");
    await hub.close();
    assert.ok(!isAlive(closed));
    const killed = await started("killed");
    host.kill("SIGKILL");
    await until("the orphan to end", () => !isAlive(killed));
  });
});
