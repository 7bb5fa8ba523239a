// The manual's references agree with the source's tables, the messages that it quotes are real, its links lead somewhere,
// and the shells complete the flags.

import assert from "node:assert/strict";
import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { FLAGS } from "../src/cli/flags.ts";
import { COUNCIL_FIELDS } from "../src/config/council.ts";
import { DEFAULTS, ENDPOINT_FIELDS, SETTING_FIELDS } from "../src/config/schema.ts";
import { BUILT_IN_COMMANDS, OTHER_NAMES } from "../src/host/slash/table.ts";
import { builtInTools } from "../src/tools/index.ts";
import { createBox, FLASH, ROOT } from "./support/box.js";
import { needs } from "./support/needs.js";
import { openTerminal, quote } from "./support/terminal.js";

const pages = globSync(["docs/**/*.md", "README.md", "AGENTS.md"], { cwd: ROOT });
const read = (page) => readFileSync(join(ROOT, page), "utf8");
const source = globSync(["src/**/*.ts", "scripts/{flash,node.sh}"], { cwd: ROOT }).map(read).join("\n");

/** Returns the part of a page from a second-level heading to the next one. */
function sectionOf(page, title) {
  const section = read(page)
    .split(/^## /m)
    .find((each) => each.startsWith(`${title}\n`));
  assert.ok(section, `${page} lacks "${title}"`);
  return section;
}

/** Returns the rows of every table in a text, without their headers, as lists of cells. */
const rowsOf = (text) =>
  (text.match(/^(?:\|.*\n)+/gm) ?? []).flatMap((table) =>
    table
      .trimEnd()
      .split("\n")
      .slice(2)
      .map((row) => row.split(/(?<!\\)\|/).slice(1, -1))
      .map((cells) => cells.map((cell) => cell.trim())),
  );

const codeIn = (cell) => [...cell.matchAll(/`([^`]+)`/g)].map(([, code]) => code);
const firstWord = (text) => text.split(" ")[0];
const assertSameItems = (inManual, inSource) => assert.deepEqual(inManual.toSorted(), inSource.toSorted());

test("the reference has each flag once, with its short form and whether it takes a value, and no others", () => {
  const listed = rowsOf(read("docs/reference/flags.md")).map(([cell]) =>
    codeIn(cell)
      .join()
      .replace(/ [A-Z,]*[A-Z]/, " VALUE"),
  );
  const real = Object.entries(FLAGS).map(
    ([name, { short, value }]) => `--${name}${value ? " VALUE" : ""}${short ? `,-${short}` : ""}`,
  );
  assertSameItems(listed, real);
});

test("the reference has each slash command once, with where it works, and no others", () => {
  const page = "docs/reference/commands.md";
  const [builtIn] = read(page).split("## Other names");
  const listed = rowsOf(builtIn).flatMap(([cell, places]) =>
    codeIn(cell).map((code) => `${firstWord(code)} ${places}`),
  );
  const PLACES = { "`-p`": ["print"], apps: ["editor", "sdk", "bridge"], chats: ["chat"] };
  const real = BUILT_IN_COMMANDS.map(({ name, worksIn }) => {
    assert.ok(worksIn.includes("repl"), name);
    const places = Object.keys(PLACES).filter((place) => PLACES[place].every((each) => worksIn.includes(each)));
    return `/${name} ${places.join(", ")}`;
  });
  assertSameItems(listed, real);

  assertSameItems(
    rowsOf(sectionOf(page, "Other names")).flatMap(([names, meant]) => codeIn(names).map((name) => `${name} ${meant}`)),
    Object.entries(OTHER_NAMES).map(([name, meant]) => `/${name} \`/${meant}\``),
  );
});

test("the reference has each config key and variable once, with its default, and no others", () => {
  const rows = (title) => rowsOf(sectionOf("docs/reference/configuration.md", title));
  const namesIn = (title) => rows(title).flatMap(([cell]) => codeIn(cell));
  assertSameItems(namesIn("An endpoint"), Object.keys(ENDPOINT_FIELDS));
  assertSameItems(namesIn("The council"), Object.keys(COUNCIL_FIELDS));
  assertSameItems(namesIn("Variables"), [...new Set(source.match(/\bFLASHLITE_[A-Z_]+/g))]);

  // An empty list or object is shown as no default.
  const defaultOf = (key) => (typeof DEFAULTS[key] === "object" ? "" : (DEFAULTS[key] ?? ""));
  assertSameItems(
    rows("Settings").map(([key, value]) => `${key} ${value}`.replaceAll("`", "")),
    Object.keys(SETTING_FIELDS).map((key) => `${key} ${defaultOf(key)}`),
  );
});

test("the reference has each tool once, with its arguments, and no others", () => {
  const section = sectionOf("docs/reference/tools.md", "Every tool");
  const listed = rowsOf(section).flatMap(([names, args]) =>
    codeIn(names).map((name) => `${name} ${codeIn(args).sort()}`),
  );
  const real = builtInTools({ sandbox: true }).map(({ spec: { name, parameters } }) => {
    const args = Object.keys(parameters.properties).map((arg) =>
      parameters.required?.includes(arg) ? arg : `${arg}?`,
    );
    return `${name} ${args.sort()}`;
  });
  assertSameItems(listed, real);
  assert.match(section, /`mcp_find`.*`mcp_call`/s);
});

test("every message in the troubleshooting page is in the source", () => {
  // `…` stands for one substitution in a template.
  const isInSource = (message) =>
    new RegExp(message.split("…").map(RegExp.escape).join(String.raw`\$\{.*\}`)).test(source);
  const messages = rowsOf(read("docs/start/troubleshooting.md")).map(([cell]) => cell.slice(1, -1));
  assert.ok(messages.length > 30);
  assert.deepEqual(
    messages.filter((message) => !isInSource(message)),
    [],
  );
  assert.equal(isInSource("Stopped after … of tool calls, sadly."), false);
});

test("the page of stored formats names every versioned fixture, and a test that opens each", () => {
  const rows = rowsOf(sectionOf("docs/internals/formats.md", "Every format")).filter((cells) => cells.length === 5);
  const named = new Set();
  for (const [, , , fixtureCell, testCell] of rows) {
    const testText = read(codeIn(testCell)[0]);
    for (const fixture of codeIn(fixtureCell)) {
      const [top] = fixture.split("/");
      assert.ok(existsSync(join(ROOT, "test/fixtures", fixture)) && testText.includes(top), fixture);
      named.add(top);
    }
  }
  assertSameItems([...named], globSync(["*-v[0-9]*", "release-*"], { cwd: join(ROOT, "test/fixtures") }));
});

test("every page that a comment or a message names exists", () => {
  const code = globSync("{src,scripts}/**/*.{ts,js}", { cwd: ROOT, exclude: ["scripts/eval/tasks/**"] }).map(read);
  const named = code.join("\n").match(/(?<![\w/.])docs\/[\w/-]+\.md\b/g);
  assert.deepEqual(
    named.filter((page) => !pages.includes(page)),
    [],
  );
});

test("every link leads to a page and a heading, and the README lists every page", () => {
  const anchorsOf = (text) =>
    [...text.matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  for (const page of pages) {
    for (const [link, path, anchor] of read(page).matchAll(/\]\((?!https:)([^#)]*)(?:#([^)]*))?\)/g)) {
      const target = path ? join(dirname(page), path) : page;
      assert.ok(
        existsSync(join(ROOT, target)) && (!anchor || anchorsOf(read(target)).includes(anchor)),
        `${page} has ${link}`,
      );
    }
    assert.ok(!page.startsWith("docs/") || read("README.md").includes(`(${page})`), `the README lacks ${page}`);
  }
});

for (const [shell, start] of [
  ["bash", ""],
  ["zsh", "autoload -U compinit; compinit -u -D; "],
]) {
  test(`${shell} completes flags, their choices and paths`, needs("tmux", shell), async (t) => {
    const terminal = openTerminal(t, createBox({ "picture.png": "" }));
    await terminal.waitFor(/^\$/m);
    if (shell === "zsh") terminal.enter("zsh -f");
    terminal.enter(`${start}eval "$(${quote(FLASH)} --completions ${shell})"; echo "ready $?"`);
    await terminal.waitFor(/ready 0/);
    terminal.type("flash --effo\txh\t'fix it' --ima\tpic\t--output-s\tpic\t");
    await terminal.waitFor(/flash --effort xhigh 'fix it' --image picture\.png --output-schema picture\.png/);
  });
}
