// The governor's readers: of a request, and of a model's verdict on one.

import assert from "node:assert/strict";
import { readSizing } from "../../src/agent/team/ask-size.ts";
import { isPlain, sizeLocally } from "../../src/agent/team/sizing.ts";
import { anyText, words } from "./inputs.js";

const ANSWER = { reason: "it is so", risky: true, vague: false, size: "small", specialists: ["ui-ux"] };
const readBoth = (text) => [isPlain(text), sizeLocally(text), readSizing(text)].slice(1).filter(Boolean);

export const sizing = {
  pieces: [...'{}"\\.,', ...words("``` drop table never a.js, error"), " ", "\n", "add "],
  sample: ({ pick }) => pick([`Well. ${JSON.stringify(ANSWER)}`, "Drop the users table. Then add a page, in a.js"]),
  read: readBoth,
  check(text) {
    for (const { size, reason } of readBoth(text))
      assert.match(`${size} ${reason}`, /^(small|substantial) [^\n]{1,160}$/);
  },
  roundTrip(random) {
    assert.equal(readSizing(`So:\n${JSON.stringify({ ...ANSWER, reason: anyText(random) })}\n`).isRisky, true);
  },
};
