// A private folder of small JSON records, one a file. A write is whole or absent after a crash, and durable once it returns.

import { closeSync, existsSync, fsyncSync, mkdirSync, openSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { codeOf, ignoreErrors, reasonOf, UsageError } from "./errors.ts";
import { writeAtomically } from "./files.ts";
import { numberOf, objectOf, parseJson } from "./json.ts";
import { type Schema, validate } from "./schema.ts";

/** The records of one kind. An id is letters, digits, `-` and `_`, and never comes from outside unchecked. */
export type RecordFolder<T> = {
  ids(): string[];
  has(id: string): boolean;
  /** Returns undefined if there is no such record, or if it cannot be used. Then its file is left as it is. */
  read(id: string): T | undefined;
  /** Returns every record that can be used, each with its id. */
  readAll(): (T & { id: string })[];
  /** Whether a newer flash wrote the record. */
  isNewer(id: string): boolean;
  /** Throws a `UsageError` in place of replacing a record that a newer flash wrote. */
  write(id: string, value: T): void;
  /** Leaves a record that a newer flash wrote. */
  remove(id: string): void;
};

/** The form of a kind of record. Each file also holds `version`. One that `isDisposable` is replaced, whoever wrote it. */
export type RecordFormat<T> = { version: number; schema: Schema<T>; isDisposable?: boolean };

/** Makes the folder's list of names durable, which syncing a file does not. Some file systems cannot. */
function syncFolder(folder: string): void {
  const fd = openSync(folder, "r");
  ignoreErrors(() => fsyncSync(fd));
  closeSync(fd);
}

/** Opens a folder of records, which is created by the first write. `warn` is told of each file that cannot be used. */
export function openRecordFolder<T extends object>(
  folder: string,
  { version, schema, isDisposable }: RecordFormat<T>,
  warn: (text: string) => void,
): RecordFolder<T> {
  const fileOf = (id: string) => join(folder, `${id}.json`);

  function parse(text: string): T {
    const { version: stored, ...fields } = objectOf(parseJson(text));
    if (typeof stored === "number" && stored > version) throw new Error("a newer flash wrote it");
    const checked = validate(schema, fields);
    if (stored !== version || !checked.ok) throw new Error("it is damaged");
    return checked.value;
  }

  const records: RecordFolder<T> = {
    ids: () =>
      (existsSync(folder) ? readdirSync(folder) : []).flatMap((name) => /^([\w-]+)\.json$/.exec(name)?.[1] ?? []),
    has: (id) => existsSync(fileOf(id)),
    read(id) {
      try {
        return parse(readFileSync(fileOf(id), "utf8"));
      } catch (error) {
        if (codeOf(error) !== "ENOENT") warn(`${fileOf(id)} is skipped: ${reasonOf(error)}.`);
        return undefined;
      }
    },
    readAll: () =>
      records.ids().flatMap((id) => {
        const value = records.read(id);
        return value ? [{ ...value, id }] : [];
      }),
    isNewer(id) {
      const stored = objectOf(parseJson(ignoreErrors(() => readFileSync(fileOf(id), "utf8")) ?? ""));
      return (numberOf(stored.version) ?? 0) > version;
    },
    write(id, value) {
      if (!isDisposable && records.isNewer(id))
        throw new UsageError(`${fileOf(id)} is from a newer flash. Upgrade flash, or move the file aside.`);
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      writeAtomically(fileOf(id), `${JSON.stringify({ version, ...value })}\n`, 0o600);
      syncFolder(folder);
    },
    remove(id) {
      if (!records.isNewer(id)) rmSync(fileOf(id), { force: true });
    },
  };
  return records;
}
