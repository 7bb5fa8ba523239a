// Runs once before the tests, and fills the shared cache. Otherwise, in a fresh clone, each test or launch that is the
// first to import a file would have to load the type stripper for it.

import { execFile } from "node:child_process";
import { globSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { SHARED_CACHE } from "./cache.js";

const ROOT = join(import.meta.dirname, "../..");
const LOAD_ALL = "for (const file of process.argv.slice(2)) require(process.argv[1]).moduleFor(file)";

export async function globalSetup() {
  const found = globSync(["src/**/*.ts", "scripts/*.ts"], { cwd: ROOT, exclude: ["**/*.d.ts"] });
  const files = found.map((file) => join(ROOT, file));
  const flags = ["--no-warnings", "--experimental-vm-modules"];
  const load = (share) =>
    promisify(execFile)(process.execPath, [...flags, "-e", LOAD_ALL, join(ROOT, "scripts/boot.cjs"), ...share], {
      env: { XDG_CACHE_HOME: dirname(SHARED_CACHE) },
    });
  // Each half starts at its own end, and finds in the cache what the other has imported.
  const middle = files.length >> 1;
  await Promise.all([load(files.slice(0, middle)), load(files.slice(middle).reverse())]);
}
