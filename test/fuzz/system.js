// What is read from git's index, and from the programs that list processes and ports on macOS.

import assert from "node:assert/strict";
import { trackedPathTest } from "../../src/system/git-index.ts";
import { parseMacListeners } from "../../src/system/ports.ts";
import { parsePs } from "../../src/system/processes.ts";
import { createBox } from "../support/box.js";

const NAMES = ["a", "d/a", "d/e/f", "long name"];
const bigEndian = (number, bytes) =>
  Buffer.from(number.toString(16).padStart(2 * bytes, "0"), "hex").toString("latin1");

/** Returns an index with one character for each byte. Each name of version 4 drops all of the one before. */
function indexOf(names, { pick }) {
  const [version, hashBytes] = [pick([2, 4]), pick([20, 32])];
  const entries = names.map((name, i) => {
    const head = "\x01".repeat(40 + hashBytes) + bigEndian(name.length, 2);
    if (version === 4) return `${head}${bigEndian(names[i - 1]?.length ?? 0, 1)}${name}\0`;
    return (head + name).padEnd((head.length + name.length + 8) & ~7, "\0");
  });
  return `DIRC${bigEndian(version, 4)}${bigEndian(names.length, 4)}${entries.join("")}`;
}

let box;

function trackedIn(index) {
  box ??= createBox();
  box.write({ ".git/index": Buffer.from(index, "latin1") });
  const isTracked = trackedPathTest(box.project);
  return NAMES.filter((name) => isTracked(box.path(name)));
}

export const gitIndex = {
  pieces: [..."\0\x01\x04\x40\x80\xff/.", "\x0f\xff", "\xff\xff\xff\xff"],
  sample: (random) => indexOf(random.some(NAMES, 4), random),
  read: trackedIn,
  check: trackedIn,
  roundTrip(random) {
    const names = NAMES.filter(() => random.below(2));
    assert.deepEqual(trackedIn(indexOf(names, random)), names);
  },
};

const ROWS = ["  12     1    12 Ss   /bin/a b\n", "tcp4  0  0  127.0.0.1.80  *.*  LISTEN\n", "n[::1]:8080\n", "p12\n"];

export const processLists = {
  pieces: [..." .:[]1Zn\n", "tcp6", "LISTEN"],
  sample: ({ some }) => some(ROWS, 4).join(""),
  read: (text) => ({ processes: parsePs(text), ...parseMacListeners(text, text) }),
  check(text) {
    const { processes, all, own } = this.read(text);
    const numbers = [
      ...processes.flatMap(({ id, parent, group }) => [id, parent, group]),
      ...[...all, ...own].map(({ port }) => port),
    ];
    assert.ok(numbers.every((number) => number >= 0));
  },
};
