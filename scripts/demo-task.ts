// A project with a failing test, and the script of a model that fixes it.

import type { Turn } from "./scripted-endpoint.ts";

export const PROMPT = "fix the failing tests and verify";

export const PROJECT = {
  "package.json": '{ "name": "stats", "type": "module", "scripts": { "test": "node median.test.js" } }\n',
  "median.js": `export function median(numbers) {
  const sorted = [...numbers].sort();
  return sorted[Math.floor(sorted.length / 2)];
}
`,
  "median.test.js": `import assert from "node:assert";
import { median } from "./median.js";

assert.strictEqual(median([10, 9, 2]), 9);
console.log("1 test passed");
`,
};

const runTests = { name: "run_command", input: { command: "npm test" } };
const fix = { path: "median.js", old_string: ".sort()", new_string: ".sort((a, b) => a - b)" };

export const SCRIPT: Turn[] = [
  { reasoning: "See what fails before changing anything.", text: "I'll run the tests first.", calls: [runTests] },
  { calls: [{ name: "read_file", input: { path: "median.js" } }] },
  { text: "sort() compares numbers as text, so 10 comes before 2.", calls: [{ name: "edit_file", input: fix }] },
  { reasoning: "Now check the fix.", calls: [runTests] },
  { text: "median() sorted its numbers as text. It now sorts them by value, and `npm test` passes." },
];
