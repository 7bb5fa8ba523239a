// The files that flash reads on its way to a model: certificate authorities, and lessons from refusals.

import assert from "node:assert/strict";
import { objectOf, parseJson } from "../../src/base/json.ts";
import { certificatesIn } from "../../src/llm/authorities.ts";
import { lessonsIn } from "../../src/llm/lesson-files.ts";
import { reshape, times, words } from "./inputs.js";

function anyBlock({ pick, below }, label) {
  const rows = times(1 + below(3), () => Buffer.from(String(below(1e9))).toString("base64"));
  return [`-----BEGIN ${label}-----`, ...rows, `-----END ${label}-----`].join(pick(["\n", "\r\n"]));
}

const LABELS = ["CERTIFICATE", "TRUSTED CERTIFICATE", "PRIVATE KEY", "CERTIFICATE REQUEST"];

export const pem = {
  pieces: [..."-\n\r= ", "-----", "-----BEGIN CERTIFICATE-----", "-----END CERTIFICATE-----", "TRUSTED "],
  sample: (random) => times(1 + random.below(3), () => anyBlock(random, random.pick(LABELS))).join("\n"),
  read: certificatesIn,
  check(text) {
    for (const found of certificatesIn(text)) {
      assert.ok(text.includes(found));
      assert.equal(found.split("-----").length, 5, "a certificate took in another block");
    }
  },
  roundTrip(random) {
    const blocks = times(random.below(5), () => anyBlock(random, random.pick(LABELS)));
    const text = random.pick(["", "\xef\xbb\xbf"]) + blocks.join(random.pick(["", "\r\n", "\n# A well-known root\n"]));
    assert.deepEqual(
      certificatesIn(text),
      blocks.filter((block) => block.endsWith("CERTIFICATE-----")),
    );
  },
};

const QUIRKS = [
  { outputLimitField: "max_completion_tokens" },
  { efforts: ["low", "high"], thinking: "budget" },
  { maxOutputTokens: 4096, assumedWindow: 8192 },
  { dialect: "responses", needsShortCallIds: true },
];
const QUIRK_NAMES = new Set(QUIRKS.flatMap(Object.keys));

const anyFile = ({ some, below }) => ({
  version: 1,
  lessons: some(QUIRKS, 4).map((quirks) => ({ quirks, expiresAt: below(1e9) })),
});
const readLessons = (text) => lessonsIn(objectOf(parseJson(text)));

export const lessonFile = {
  pieces: words('{ } [ ] , null -1 0.5 1e999 "" "__proto__":{}, "headers":{}, "refusedFields":["messages"],'),
  sample: (random) => JSON.stringify(random.below(2) ? anyFile(random) : reshape(anyFile(random), random)),
  read: readLessons,
  check(text) {
    for (const { quirks, expiresAt } of readLessons(text)) {
      const { maxOutputTokens = 255, assumedWindow = 1024, refusedFields = [] } = quirks;
      assert.ok(Number.isFinite(expiresAt) && Number.isInteger(maxOutputTokens) && maxOutputTokens >= 255);
      assert.ok(assumedWindow >= 1024 && !refusedFields.includes("messages"));
      assert.ok(Object.keys(quirks).every((name) => QUIRK_NAMES.has(name) || name === "refusedFields"));
    }
  },
  roundTrip(random) {
    const file = anyFile(random);
    assert.deepEqual(readLessons(JSON.stringify(file)), file.lessons);
    assert.deepEqual(readLessons(JSON.stringify({ ...file, version: 2 })), []);
  },
};
