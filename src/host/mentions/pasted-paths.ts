// Reads the paths that a terminal types when files are dragged onto it, and loads the images among them.

import { ignoreErrors } from "../../base/errors.ts";
import { checkImages } from "../../llm/images.ts";
import type { DataOf } from "../replies.ts";
import type { CommandContext } from "../session-parts.ts";
import { isImageName, unescapePath, unquotePath } from "../syntax.ts";
import { findPath, loadFoundImage } from "./files.ts";

const QUOTED_PART = /\$'((?:\\.|[^'\\])*)'|'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)/g;
const SHELL_WORD = new RegExp(`(?:${QUOTED_PART.source}|[^ \\t\\n'"\\\\])+`, "g");

/** Decodes the inside of `$'…'`, in which a run of `\xNN` or `\NNN` is bytes of UTF-8. */
function decodeDollarQuoted(text: string): string {
  return text.replace(/((?:\\x[\da-f]{2}|\\[0-7]{3})+)|\\u([\da-f]{4})|\\(.)/gi, (_, bytes, code, character) => {
    if (!bytes) return character ?? String.fromCharCode(Number.parseInt(code, 16));
    const numbers: string[] = bytes.split("\\").slice(1);
    return Buffer.from(numbers.map((each) => Number(each.startsWith("x") ? `0${each}` : `0o${each}`))).toString();
  });
}

/** Splits text into words as a shell would, and expands nothing. Returns none if a quote is left open. */
function shellWords(text: string): string[] {
  if (text.replace(SHELL_WORD, "").trim() !== "") return [];
  return (text.match(SHELL_WORD) ?? []).map((word) =>
    word.replace(QUOTED_PART, (_, dollar, single, double, escaped) =>
      dollar === undefined ? (single ?? escaped ?? double.replace(/\\([$`"\\])/g, "$1")) : decodeDollarQuoted(dollar),
    ),
  );
}

/** Turns a `file:` URL into its path, and a Windows path into the one that WSL has for it. */
function localPath(text: string): string {
  const url = /^file:(?:\/\/[^/]*)?(\/.*)/i.exec(text)?.[1];
  if (url) return ignoreErrors(() => decodeURIComponent(url)) ?? url;
  const [, drive, rest] = /^([a-z]):\\(.*)/i.exec(text) ?? [];
  return drive && rest ? `/mnt/${drive.toLowerCase()}/${rest.replaceAll("\\", "/")}` : text;
}

/** Returns each list of paths that a paste may be. Terminals quote them, escape them, or put each on a line as it is. */
export function pathListsIn(pasted: string): string[][] {
  const lines = pasted.trim().split(/\s*\n\s*/);
  return [lines.map(unquotePath), shellWords(pasted), lines.map(unescapePath)].map((paths) => paths.map(localPath));
}

/** Finds the files that a paste names, with each image loaded. There are none unless the whole paste is existing paths. */
export function readPastedPaths(text: string, context: CommandContext): DataOf<"pasted_paths"> {
  // With a broken config the deny rules are unknown.
  context.requireUsable();
  const find = (path: string) => findPath(path, context.workspace);
  const paths = pathListsIn(text).find((list) => list.length > 0 && list.every(find)) ?? [];
  const files: DataOf<"pasted_paths">["files"] = [];
  for (const each of paths.flatMap((path) => find(path) ?? [])) {
    files.push({ path: each.path, image: isImageName(each.path) ? loadFoundImage(each, context) : undefined });
    checkImages(files.flatMap(({ image }) => image ?? []));
  }
  return { type: "pasted_paths", files };
}
