// Reads a response's body, up to a limit, and decompresses and decodes it.

import type { IncomingMessage } from "node:http";
import { pipeline, type Readable, type Transform } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import { readAtMost } from "../../base/streams.ts";
import { clip } from "../../base/text.ts";
import { decodeText } from "../../base/unicode.ts";

/** The most of a page that is read, counted after decompression. */
export const MAX_BODY_BYTES = 4 * 1024 * 1024;

const INFLATERS = new Map<string, () => Transform>([
  ["gzip", createUnzip],
  ["x-gzip", createUnzip],
  ["deflate", createUnzip],
  ["br", createBrotliDecompress],
]);

function inflated(response: IncomingMessage): Readable {
  const encoding = response.headers["content-encoding"]?.toLowerCase() || "identity";
  if (encoding === "identity") return response;
  const inflater = INFLATERS.get(encoding)?.();
  if (!inflater) throw new Error(`it is compressed as ${clip(encoding, 40)}`);
  // Gigabytes can inflate to nothing, so what comes in has a bound too.
  let received = 0;
  response.on("data", (chunk: Buffer) => {
    received += chunk.length;
    if (received > 2 * MAX_BODY_BYTES) inflater.destroy(new Error("it is too large"));
  });
  return pipeline(response, inflater, () => {});
}

/** Reads and decompresses a body, up to `MAX_BODY_BYTES`. `isCut` says that there was more. */
export const readBody = async (response: IncomingMessage): Promise<{ bytes: Buffer; isCut: boolean }> =>
  readAtMost(inflated(response), MAX_BODY_BYTES);

/**
 * Decodes a body to text, or returns undefined if it is binary. The encoding comes from a byte order mark, or else the
 * header, or else the page's own `<meta>`.
 */
export function decodeBody(bytes: Buffer, contentType: string, isHtml: boolean): string | undefined {
  const head = bytes.toString("latin1", 0, 2048);
  const declared = `${contentType} ${(isHtml && /<meta[^<>]*charset[^<>]*/i.exec(head)?.[0]) || ""}`;
  const label = /^(\xef\xbb\xbf|\xff\xfe|\xfe\xff)/.test(head)
    ? undefined
    : /charset=["']?([\w-]+)/i.exec(declared)?.[1];
  try {
    const decoder = new TextDecoder(label);
    // These two are often mistaken for each other, and `decodeText` reads both.
    if (!["utf-8", "windows-1252"].includes(decoder.encoding)) return decoder.decode(bytes);
  } catch {
    // An unknown label is as good as none.
  }
  return decodeText(bytes);
}
