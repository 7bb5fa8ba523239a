// What a launch loads. Each module costs every launch about 0.15 ms, so a feature is imported when it is first used.

import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, matchesGlob, relative } from "node:path";
import { test } from "node:test";
import { ROOT } from "./support/box.js";
import { scenario } from "./support/endpoint.js";
import { needs } from "./support/needs.js";
import { startRepl } from "./support/terminal.js";

const SRC = join(ROOT, "src");

const spying = ({ top }) => ({
  NODE_OPTIONS: `--require ${JSON.stringify(join(ROOT, "test/support/module-spy.cjs"))}`,
  MODULE_LOG: join(top, "modules"),
});

/** Checks that the launch in `box` loaded at most `most` modules, and none that matches a pattern in `unwanted`. */
function assertLoaded(box, most, unwanted) {
  const paths = readFileSync(spying(box).MODULE_LOG, "utf8").trim().split("\n");
  const loaded = paths.map((path) => relative(SRC, path));
  assert.ok(loaded.includes("host/session.ts"));
  for (const pattern of unwanted) {
    assert.notDeepEqual(globSync(pattern, { cwd: SRC }), [], `${pattern} matches no file any more`);
    assert.deepEqual(
      loaded.filter((name) => matchesGlob(name, pattern)),
      [],
    );
  }
  assert.ok(loaded.length <= most, `${loaded.length} modules. Import late what is new here:\n${loaded.join(" ")}`);
}

const NEVER_AT_LAUNCH = [
  "{acp,bridge,daemon,mcp,sdk,undo}/**",
  "agent/team/**",
  "agent/features/!(features).ts",
  "agent/gate/!(capture).ts",
  "extensions/{commands,frontmatter,hooks,rule-files,skills}.ts",
  "extensions/plugins/!(installed).ts",
  "host/{mentions,schedules,setup,worktree}/**",
  "memory/!(paths.ts){,/**}",
  "policy/{classifier,shell}/**",
  "policy/{judge,rules}.ts",
  "system/{git*,runner,shell}.ts",
  "tools/{editor,habits,notebook,patch,search}/**",
];

test("an agent's one answer loads no other front end, no tool's work and no feature", async (t) => {
  const { box } = await scenario(t, [{ text: "ok" }]);
  assert.equal((await box.run(["--agent", "--auto", "-p", "hi"], { env: spying(box) })).stdout, "ok\n");
  assertLoaded(box, 203, [...NEVER_AT_LAUNCH, "{render,tui}/**", "host/slash/**", "llm/dialects/{anthropic,gemini}*"]);
});

test("the REPL's first frame loads no engine", needs("tmux"), async (t) => {
  const { box } = await startRepl(t, [], { prepare: spying });
  const engine = ["agent/{agent,engine,turn}.ts", "llm/{client,http,network}.ts", "tools/builtin/**", "policy/**"];
  assertLoaded(box, 155, [...NEVER_AT_LAUNCH, ...engine, "tui/screens/**"]);
});

test("the source uses none of Node's exports that the launcher leaves out", () => {
  const { SLOW_EXPORTS } = createRequire(import.meta.url)("../scripts/boot.cjs");
  for (const file of globSync("**/*.ts", { cwd: SRC })) {
    const text = readFileSync(join(SRC, file), "utf8");
    for (const [, whole, named, from] of text.matchAll(/^import (?:\* as (\w+)|(\{[^}]*\})) from "(node:.*)"/gm)) {
      const isUsed = (name) =>
        whole ? text.includes(`${whole}.${name}`) : new RegExp(`[{,]\\s*${name}\\b`).test(named);
      assert.deepEqual(SLOW_EXPORTS[from]?.filter(isUsed) ?? [], [], file);
    }
  }
});
