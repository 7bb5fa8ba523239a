// The settings that are read apart from the rest of their file.

import assert from "node:assert/strict";
import { UsageError } from "../../src/base/errors.ts";
import { objectOf, parseJson } from "../../src/base/json.ts";
import { createRedactor } from "../../src/base/secrets.ts";
import { putsArgumentInCode, withReferences } from "../../src/config/chat-exec.ts";
import { readCouncil } from "../../src/config/council.ts";
import { readSecrets } from "../../src/config/secrets.ts";
import { reshape, words } from "./inputs.js";

const COUNCIL = { max_members: 2, retries: 1, presets: { default: { a: { model: "m" }, b: { effort: "low" } } } };

export const council = {
  pieces: words('null [] {} "" " , : "__proto__" 0 99 "c":{},'),
  sample: (random) => JSON.stringify(reshape(COUNCIL, random)),
  read(text) {
    try {
      return readCouncil(objectOf(parseJson(text)), undefined, String);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
    }
  },
  check(text) {
    const members = this.read(text)?.members;
    assert.ok(!members || (members.length >= 1 && members.length <= 16));
  },
};

const PATTERN_PIECES = words(String.raw`( ) (?: (?= (?<! (?<n> [ ] [^ \ \1 \b \p{L} {2,} * + ? | ^ $ . corp_`);

export const secretPatterns = {
  pieces: PATTERN_PIECES,
  sample: ({ pick }) => pick(["corp_[a-z0-9]{8}", String.raw`(?<=pw=)\S+`, "(corp|inc)_(?!x)\\w{4,}"]),
  read: (pattern) => readSecrets([{ pattern }], () => {}),
  /** A pattern that is accepted can be run, and the message about one that is not never quotes it. */
  check(pattern) {
    const { secrets, problem } = this.read(pattern);
    if (problem) return assert.doesNotMatch(problem.replace(/such as.*/, ""), /corp_/);
    const redactor = createRedactor([]);
    redactor.setUserSecrets(secrets);
    const stream = redactor.stream();
    assert.equal(typeof (stream.push("pw=corp_abcd") + stream.push("1234 end") + stream.flush()), "string");
  },
};

/** channels.json takes no longer command. */
const MAX_EXEC_CHARS = 2000;

export const chatExec = {
  pieces: [...words("{args} ' \" \\ $( ) ` ; | & (( -c -e sh awk"), " ", "\n"],
  sample: ({ pick }) => pick(["git log -- {args}", "echo \"a {args}\" '{args}' | sort", 'sh -c "ls {args}"']),
  read: (text) => [putsArgumentInCode(text.slice(0, MAX_EXEC_CHARS)), withReferences(text.slice(0, MAX_EXEC_CHARS))],
  check(text) {
    const [isCode, command] = this.read(text);
    if (!text.includes("{args}")) assert.deepEqual([isCode, command], [false, text]);
  },
  roundTrip({ pick }) {
    const quoted = pick(["{args}", '"{args}"', "'{args}'", '"a {args}"']);
    assert.equal(putsArgumentInCode(`${pick(["eval", "bash -c", "a | ssh host", "python3 -c"])} ${quoted}`), true);
    assert.equal(putsArgumentInCode(`${pick(["echo", "sh -c ls; grep -e", "sed s/a/b/"])} ${quoted}`), false);
  },
};
