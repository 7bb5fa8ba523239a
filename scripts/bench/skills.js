// What skills add to start-up: the time to load and list them in a fresh process, less the time with none.
// Usage: scripts/with-node node scripts/bench/skills.js [COUNT]

import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { median } from "./harness.js";

const RUNS = 15;
const BODY = "Do this step with care — then check what it printed.\n".repeat(150);
const PROBE = `
const { importModule } = (await import(${JSON.stringify(import.meta.resolve("../boot.cjs"))})).default;
const load = async (name) => (await importModule(${JSON.stringify(join(import.meta.dirname, "../../src/extensions/"))} + name)).namespace;
const { describeSkills } = await load("catalog.ts");
const { loadSkills } = await load("skills.ts");
const start = performance.now();
const skills = loadSkills({ root: process.cwd(), env: process.env }, () => {});
describeSkills(skills);
const ms = performance.now() - start;
console.log(JSON.stringify({ ms, loaded: skills.length }));`;

function writeSkills(project, count) {
  mkdirSync(project);
  for (let index = 0; index < count; index++) {
    const folder = join(project, ".claude/skills", `skill-${index}`);
    const description = `Handles task ${index}. ${"Use it when the user asks for this kind of work. ".repeat(5)}`;
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "SKILL.md"), `---\nname: skill-${index}\ndescription: ${description}\n---\n${BODY}`);
  }
}

async function medianMs(home, count) {
  const cwd = join(home, `with-${count}`);
  writeSkills(cwd, count);
  const times = [];
  while (times.length < RUNS) {
    const args = ["--no-warnings", "--experimental-vm-modules", "--input-type=module", "--eval", PROBE];
    const { stdout } = await promisify(execFile)(process.execPath, args, { cwd, env: { HOME: home } });
    const { ms, loaded } = JSON.parse(stdout);
    if (loaded !== count) throw new Error(`Loaded ${loaded} of ${count} skills.`);
    times.push(ms);
  }
  return median(times);
}

export async function measureSkills(count = 200) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "flash-skills-")));
  try {
    return (await medianMs(home, count)) - (await medianMs(home, 0));
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}

if (process.argv[1] && realpathSync(process.argv[1]) === import.meta.filename) {
  const count = Number(process.argv[2] ?? 200);
  console.log(`${count} skills add ${(await measureSkills(count)).toFixed(1)} ms`);
}
