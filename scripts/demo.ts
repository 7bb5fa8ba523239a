// `npm run demo`: the real flash fixes a real failing test in a scratch folder. Only the model is scripted.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PROJECT, PROMPT, SCRIPT } from "./demo-task.ts";
import { startEndpoint } from "./scripted-endpoint.ts";

const home = mkdtempSync(join(tmpdir(), "flash-demo-"));
const cwd = join(home, "project");
mkdirSync(cwd);
for (const [name, text] of Object.entries(PROJECT)) writeFileSync(join(cwd, name), text);

const endpoint = await startEndpoint(SCRIPT);
const env = { PATH: process.env.PATH, HOME: home, FLASHLITE_NODE: process.execPath, FLASHLITE_BASE_URL: endpoint.url };
const testsPass = () => spawnSync(process.execPath, ["median.test.js"], { cwd, env }).status === 0;

console.log("The model in this demo is scripted, and needs no key. The loop, the tools and the project are real.");
console.log(`Before: the project's test ${testsPass() ? "passes" : "fails"}.\n\n$ flash --agent --auto -p "${PROMPT}"`);
const flash = spawn(join(import.meta.dirname, "flash"), ["--agent", "--auto", "-p", PROMPT], {
  cwd,
  env,
  stdio: ["ignore", "inherit", "inherit"],
});
const [code] = await once(flash, "exit");
const isFixed = testsPass();
console.log(`\nAfter: flash exited with ${code}, and the project's test ${isFixed ? "passes" : "still fails"}.`);

endpoint.close();
rmSync(home, { recursive: true, force: true });
process.exitCode = code === 0 && isFixed ? 0 : 1;
