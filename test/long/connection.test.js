// A session's requests share one TLS connection, however long its commands take. Undici's default would close it after
// 4 s. For longer pauses, set CONNECTION_PAUSES to seconds, as in "6,15,30,60".

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { createNetwork } from "../../src/llm/network.ts";
import { createBox, KEY } from "../support/box.js";
import { framesOf, running } from "../support/endpoint.js";
import { needs } from "../support/needs.js";
import { createCertificate, modelServer } from "../support/servers.js";

const PAUSES = (process.env.CONNECTION_PAUSES ?? "6,5,5,5").split(",").map(Number);

test("five requests with pauses between them use one connection", needs("openssl"), async (t) => {
  const { tls, file } = createCertificate("Model server");
  const steps = PAUSES.map((seconds, round) => (_, response) => {
    const call = running(`sleep ${seconds} && echo round ${round}`, { timeout_ms: 300_000 });
    response.writeHead(200).end(framesOf("openai", call, round).join(""));
  });
  const server = await modelServer(t, { tls, steps });
  const box = createBox();
  box.configure({ base_url: server.url, api_key: KEY, model: "scripted" });

  const run = await box.run(["--agent", "--auto", "-p", "go"], { env: { NODE_EXTRA_CA_CERTS: file } });
  assert.deepEqual([run.code, run.stdout], [0, "ok\n"], run.stderr);
  assert.equal(JSON.stringify(box.entries()).match(/round \d\\n/g)?.length, PAUSES.length);
  assert.deepEqual([server.posts.length, server.sockets.length], [PAUSES.length + 1, 1]);
});

test("a request gives its length in bytes, since some servers refuse a body in chunks", async (t) => {
  const server = createServer(async (request, response) => {
    const { "content-length": length, "transfer-encoding": encoding } = request.headers;
    response.writeHead(401).end(JSON.stringify({ length, encoding, body: await text(request) }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const network = createNetwork({});
  t.after(() => network.close().then(() => server.close()));

  const request = { method: "POST", headers: {}, body: "né 好", redirect: "error", signal: t.signal };
  const response = await network.fetch(`http://127.0.0.1:${server.address().port}/`, request, { keepAlive: true });
  assert.deepEqual([response.status, await response.json()], [401, { length: "7", body: "né 好" }]);
});
