// The fuzz targets for what undo reads besides its journal: states, the saved cache, and git's own files.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { objectOf, parseJson } from "../../src/base/json.ts";
import { loadCache } from "../../src/undo/cache.ts";
import { watchRepositories } from "../../src/undo/git-state.ts";
import { formatState, parseState } from "../../src/undo/state.ts";
import { createBox } from "../support/box.js";
import { anyText, reshape, words } from "./inputs.js";

const HASH = "ab".repeat(32);
const STATES = ["absent", "folder 755", `file 644 ${HASH}`, "link ../a b", "unkept 1:2:3:4:5 it is too large"];

/** The state of a path, as the journal and the cache hold it. */
export const pathState = {
  pieces: [" ", ...words("absent folder file link unkept 7 8 ../ /")],
  sample: ({ pick }) => pick(STATES),
  read: parseState,
  check(text) {
    const state = parseState(text);
    assert.deepEqual(parseState(formatState(state)), state);
    if (state.kind === "file") assert.match(state.hash, /^[\da-f]{64}$/, "the name of a copy could lead elsewhere");
  },
  roundTrip(random) {
    const link = { kind: "link", target: anyText(random) };
    assert.deepEqual(parseState(formatState(link)), link);
  },
};

const CACHE = {
  epoch: "e",
  files: STATES.map((state, i) => ({ path: `/a/${i}`, state, stamp: [1, 33188, 3, 4.5, 6] })),
};
const readCache = (text) =>
  loadCache({ load: (file) => (file === "cache.json" ? objectOf(parseJson(text)) : {}) }, "e");

/** The saved cache of a snapshot. */
export const snapshotCache = {
  pieces: words('{ } [ ] " , null 1e999 {"toString":1}, "epoch":1,'),
  sample: (random) => JSON.stringify(reshape(CACHE, random)),
  read: readCache,
  check(text) {
    for (const { state, isReusable } of readCache(text).values()) assert.ok(!isReusable || state.kind === "file");
  },
};

const GIT_FILES = {
  HEAD: "ref: refs/heads/a\n",
  "packed-refs": `${HASH} refs/heads/a\n`,
  "logs/refs/stash": "",
  commondir: "",
};
const box = createBox(Object.fromEntries(Object.entries(GIT_FILES).map(([name, text]) => [`.git/${name}`, text])));

/** Returns what undo notes when one of git's files comes to hold `text`. */
function notesOn(text, name = "logs/refs/stash") {
  const finish = watchRepositories([], box.workspace, new Set());
  writeFileSync(box.path(`.git/${name}`), text);
  try {
    assert.deepEqual(watchRepositories([], box.workspace, new Set())(), { uncovered: [], losses: [] });
    return finish();
  } finally {
    writeFileSync(box.path(`.git/${name}`), GIT_FILES[name]);
  }
}

/** The files that say where a repository stands. */
export const gitState = {
  pieces: [" ", "\n", ...words("ref: refs/heads/ ../ / 0 a")],
  sample: ({ pick }) => pick([...Object.values(GIT_FILES), `${HASH} ${HASH} A <a@example.com> 1 +0000\tWIP\n`]),
  read: notesOn,
  check(text, { pick }) {
    assert.deepEqual(notesOn(text, pick(Object.keys(GIT_FILES))).losses, [], "no stash entry has gone");
  },
};
