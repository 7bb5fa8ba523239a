// The fuzz targets for the mentions in a prompt, and for the paths that a terminal pastes.

import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { singleQuoted } from "../../src/base/text.ts";
import { pathListsIn } from "../../src/host/mentions/pasted-paths.ts";
import { asMention, MAX_PASTED_PATHS_CHARS, mentionAt, mentionsIn, readingsOf } from "../../src/host/syntax.ts";
import { words } from "./inputs.js";

const NAME_PIECES = [..."ab./-@ \u202f'\"`\\$%#(),。说é😀"];
const anyName = ({ some }) => `a${some(NAME_PIECES, 8).join("")}.png`;

export const mentions = {
  pieces: [...NAME_PIECES, ...words('@" ``` :12 #L3 \\@ （ ，')],
  sample: (random) => `see ${asMention(anyName(random))}，和@"b c" \`@d\``,
  read: (text) => [mentionsIn(text).map(readingsOf), mentionAt(text, text.length)],
  check(text, random) {
    for (const mention of mentionsIn(text))
      assert.ok(readingsOf(mention).every((name) => name !== "" && mention.startsWith(name)));
    const typed = mentionAt(text, random.below(text.length + 1));
    if (typed) assert.equal(text[typed.start], "@");
  },
  roundTrip(random) {
    const name = anyName(random);
    assert.deepEqual(mentionsIn(`see ${asMention(name)} now`), [name]);
  },
};

const octal = (text) => [...Buffer.from(text)].map((byte) => `\\${byte.toString(8).padStart(3, "0")}`).join("");
const SHELL_SPELLINGS = [
  singleQuoted,
  (path) => path.replace(/[^\w./]/gu, "\\$&"),
  (path) => `$'${path.replace(/[^\w./]/gu, octal)}'`,
];
const SPELLINGS = [...SHELL_SPELLINGS, (path) => pathToFileURL(path).href];

export const pastedPaths = {
  pieces: [...NAME_PIECES, "\n", ...words("$' \\x80 \\303 \\u00 file:// %E2 C:\\")],
  sample: (random) => SPELLINGS.map((spell) => spell(`/${anyName(random)}`)).join(" "),
  read: (text) => pathListsIn(text.slice(0, MAX_PASTED_PATHS_CHARS)),
  check(text) {
    for (const path of pathListsIn(text).flat()) assert.ok(path.length <= text.length + "/mnt".length);
  },
  roundTrip(random) {
    const paths = [anyName(random), anyName(random)].map((name) => `/${name.replaceAll("/", "_")}`);
    const spell = random.pick(SHELL_SPELLINGS);
    const readings = pathListsIn(paths.map(spell).join(" ")).map((list) => list.join("\n"));
    assert.ok(readings.includes(paths.join("\n")));
    assert.equal(pathListsIn(pathToFileURL(paths[0]).href)[0][0], paths[0]);
  },
};
