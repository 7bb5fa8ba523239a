// The main job from an installed copy, which lives under node_modules.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { PROJECT, PROMPT, SCRIPT } from "../../scripts/demo-task.ts";
import { ROOT } from "../support/box.js";
import { scenario } from "../support/endpoint.js";
import { needs } from "../support/needs.js";

const SOURCES = {
  "a tarball"(sh, box) {
    const [{ filename }] = JSON.parse(sh(ROOT, "npm", "pack", "--json", "--pack-destination", box.outside));
    return join(box.outside, filename);
  },
  "a git URL"(sh, box) {
    // The working tree, so that uncommitted changes are tested too.
    const files = sh(ROOT, "git", "-c", "safe.directory=*", "ls-files", "-zco", "--exclude-standard").split("\0");
    for (const file of files.filter((name) => name && existsSync(join(ROOT, name)))) {
      cpSync(join(ROOT, file), join(box.outside, file));
    }
    sh(box.outside, "git", "init", "-q");
    sh(box.outside, "git", "add", "-A");
    sh(box.outside, "git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-qm", "all");
    return `git+${pathToFileURL(box.outside)}`;
  },
};

for (const [name, make] of Object.entries(SOURCES)) {
  test(`installed from ${name}, flash fixes a failing test`, needs("npm", "git"), async (t) => {
    const { box } = await scenario(t, SCRIPT, { files: PROJECT });
    const sh = (cwd, program, ...args) =>
      execFileSync(program, args, { cwd, env: box.env, encoding: "utf8", stdio: "pipe" });
    const prefix = join(box.top, "global prefix");
    sh(box.top, "npm", "install", "--global", "--offline", "--prefix", prefix, make(sh, box));

    const bin = join(prefix, "bin/flash");
    assert.match(realpathSync(bin), /node_modules\/flashlite\/scripts\/flash$/);
    const run = await box.run(["--agent", "--auto", "-p", PROMPT], { bin });
    assert.equal(run.code, 0, run.stderr);
    assert.doesNotMatch(run.stderr, /Warning/);
    assert.match(sh(box.project, "npm", "test"), /1 test passed/);
  });
}
