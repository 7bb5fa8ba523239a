// Helpers for the classifier's tables, which list programs and options as names divided by white space.

import { basename } from "node:path";

/** Splits a list such as "-f --force" into its names. */
export const splitNames = (list = ""): string[] => list.split(/\s+/).filter(Boolean);

/** Like `splitNames`, for a list that is only looked up in. */
export const nameSet = (list: string): Set<string> => new Set(splitNames(list));

/** Maps each program that a table names to its rows, in the table's order. */
export function indexByProgram<Row extends { programs: string }>(rows: readonly Row[]): Map<string, Row[]> {
  const index = new Map<string, Row[]>();
  for (const row of rows) {
    for (const name of splitNames(row.programs)) index.set(name, [...(index.get(name) ?? []), row]);
  }
  return index;
}

/**
 * Returns the name under which the tables list a program: "python" for `/usr/bin/Python3.12`, "sed" for Homebrew's
 * `gsed`, "mkfs" for `mkfs.ext4`.
 */
export function programName(path: string): string {
  return basename(path)
    .toLowerCase()
    .replace(/^(python|pypy|pip|ruby|perl|php)[\d.]+$/, "$1")
    .replace(/^g(?=(sed|awk|find|xargs|timeout|rm|cp|mv|dd|env|grep)$)/, "")
    .replace(/^(mkfs\.|newfs|mke2fs$).*/, "mkfs")
    .replace(/^nodejs$/, "node");
}
