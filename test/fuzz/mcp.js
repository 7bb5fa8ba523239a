// What people write about MCP servers, and what the servers send. Their tools' schemas are in schema.js.

import assert from "node:assert/strict";
import { UsageError } from "../../src/base/errors.ts";
import { objectOf, parseJson } from "../../src/base/json.ts";
import { singleQuoted } from "../../src/base/text.ts";
import { readNewServer, splitWords } from "../../src/mcp/add-arguments.ts";
import { checkNewServer, loadServers } from "../../src/mcp/config.ts";
import { describeValue, fieldsOf, problemWith, valueOfText } from "../../src/mcp/form-fields.ts";
import { argumentHeaders, headerArgumentsOf, routingHeaders } from "../../src/mcp/headers.ts";
import { convertPrompt, convertResource, convertResult } from "../../src/mcp/results.ts";
import { createBox } from "../support/box.js";
import { anyText, reshape, times, words } from "./inputs.js";

const SECRET = "SECRET9876543210abc";
const JSON_PIECES = words('null [] {} 0 -1 "" " , : "__proto__" "constructor" 99999999999999999999');

const ARGUMENTS = [
  ...words(`db npx https://mcp.a.invalid/x -- --url -s --scope=project -t sse -e A=1 KEY=${SECRET} -H --client-id`),
  ...[`'Authorization: Bearer ${SECRET}'`, "$A", `\${A:-b}`, "~/a", `'{"command":"a"}'`, "--callback-port", "80"],
];

/** The arguments of `/mcp add`. */
export const mcpAdd = {
  pieces: [...ARGUMENTS, ..."'\"\\ $(){}<|;#"],
  sample: ({ some }) => `db ${some(ARGUMENTS, 6).join(" ")}`,
  read(text) {
    try {
      const server = readNewServer(splitWords(text));
      checkNewServer(server.name, server.definition);
      return server;
    } catch (error) {
      if (error instanceof UsageError) return error;
      throw error;
    }
  },
  check(text) {
    const server = this.read(text);
    if (server instanceof UsageError) assert.ok(!server.message.includes(SECRET), server.message);
    else assert.notEqual(Boolean(server.definition.command), Boolean(server.definition.url));
  },
  roundTrip(random) {
    const args = times(random.below(4), () => anyText(random).replace(/\p{C}/gu, ""));
    const { definition } = readNewServer(splitWords(`db -- npx ${args.map(singleQuoted).join(" ")}`));
    assert.deepEqual(definition, { command: "npx", args });
  },
};

const SERVERS = {
  mcpServers: {
    a: { command: `\${A:-npx}`, args: ["--token", SECRET], env: { API_KEY: SECRET, PORT: 1 }, cwd: "~/a" },
    b: { type: "sse", url: `https://a.invalid/?key=${SECRET}`, headers: { A: "b" }, oauth: { scopes: "a b" } },
  },
  mcp: {
    c: { type: "local", command: ["npx", "{env:A}"], environment: { API_KEY: SECRET }, timeout: 5 },
    d: { type: "remote", url: "https://a.invalid", oauth: { scope: "a" }, enabled: false },
  },
};
let box;

/** An mcp.json, and the same text as an opencode.json. */
export const mcpFile = {
  pieces: [...JSON_PIECES, "${", "${A:-", "{env:", "{file:a}", "//", "\\u001b"],
  sample: (random) => JSON.stringify(reshape(SERVERS, random)),
  read(text) {
    box ??= createBox();
    box.write({ ".mcp.json": text, "opencode.json": text });
    const files = [".mcp.json", "opencode.json"].map((name) => ({ file: box.path(name), isProject: true }));
    return loadServers(files, box.env);
  },
  check(text) {
    const { servers, requests, problems } = this.read(text);
    for (const { text: problem } of problems) assert.doesNotMatch(problem, /\x1b| of (undefined|null)|not a function/);
    for (const { file, target } of servers) {
      assert.ok(
        requests.some((request) => request.file === file),
        "a project's server needs no trust",
      );
      if (target.type === "http") assert.ok(/^https?:/.test(target.url) && new Headers(target.headers));
      else assert.ok(target.argv.every((word) => typeof word === "string"));
    }
  },
};

const RESOURCE = { uri: "a://b", mimeType: "text/plain", blob: "YQ==" };
const BLOCKS = [
  { type: "text", text: '{"a":1}' },
  { type: "image", data: "R0lGODlh" },
  { type: "resource", resource: RESOURCE },
  { type: "resource_link", uri: "a://b", name: "b" },
];
const PROPERTIES = {
  a: { type: "string", format: "date-time", default: "2030-12-31T17:00:00Z", "x-mcp-header": "A" },
  b: { type: "integer", minimum: 1, default: 2, "x-mcp-header": "B" },
  c: { type: "array", items: { anyOf: [{ const: "x", title: "X" }, { const: "y" }] }, default: ["x"] },
  d: { anyOf: [{ type: "boolean" }, { type: "null" }], enum: [true], enumNames: ["On"] },
};
const MESSAGES = [
  { content: BLOCKS, structuredContent: { a: 1 }, isError: false },
  { contents: [RESOURCE], messages: BLOCKS.map((content) => ({ role: "assistant", content })) },
  { properties: PROPERTIES, required: ["a"], method: "tools/call", params: { name: " é", a: "\n", b: 1 } },
];

function readForm(schema) {
  try {
    return fieldsOf(schema);
  } catch (error) {
    assert.match(error.message, /server's form/);
    return [];
  }
}

/** A server's result, resource, prompt or form, and the headers that repeat a call to it. */
export const mcpMessage = {
  pieces: JSON_PIECES,
  sample: (random) => JSON.stringify(reshape(random.pick(MESSAGES), random)),
  read(text) {
    const message = objectOf(parseJson(text));
    const { headerArguments } = headerArgumentsOf(message);
    const params = objectOf(message.params);
    return {
      results: [convertResult, convertResource, convertPrompt].map((convert) => convert(message)),
      fields: readForm(message),
      headers: { ...routingHeaders({ method: "tools/call", params }), ...argumentHeaders(headerArguments, params) },
    };
  },
  check(text) {
    const { results, fields, headers } = this.read(text);
    for (const result of results) assert.ok(result.text.length > 0 && result.text.isWellFormed());
    for (const value of Object.values(headers)) assert.match(value, /^[ -~]*$/);
    assert.ok(new Headers(headers));
    for (const field of fields) {
      assert.ok(describeValue(field) && !field.label.includes("\n"));
      assert.equal(field.value === undefined ? undefined : problemWith(field, field.value), undefined);
      problemWith(field, valueOfText(field, "12"));
    }
  },
};
