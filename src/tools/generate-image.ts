// Has the image model make an image, and saves it. All that can be checked is checked first, since the request costs money.

import { accessSync, constants, readFileSync } from "node:fs";
import { basename, dirname, extname, join } from "node:path";
import { messageOf, UsageError } from "../base/errors.ts";
import { lstatIfExists } from "../base/files.ts";
import { randomHex } from "../base/ids.ts";
import { lookup } from "../base/json.ts";
import { readAtMost } from "../base/streams.ts";
import { clip, oneLine, plural } from "../base/text.ts";
import type { ImageLink, WantedImage } from "../llm/image-generation.ts";
import { describeImage, loadImage } from "../llm/images.ts";
import type { Network } from "../llm/network.ts";
import { createIfAbsent, replaceIfUnchanged } from "../system/file-changes.ts";
import type { ResolvedPath } from "../system/workspace.ts";
import { linkFailure } from "./links.ts";
import { twinFailure } from "./near-names.ts";
import { failure, isFailure, type ToolContext, type ToolResult } from "./tool.ts";
import { internetFor, request } from "./web/request.ts";
import { MAX_URL_LENGTH, urlProblem } from "./web/url.ts";

const FORMATS: Record<string, WantedImage["format"]> = {
  ".png": "png",
  ".jpg": "jpeg",
  ".jpeg": "jpeg",
  ".webp": "webp",
};
const MAX_DOWNLOAD_BYTES = 48 * 1024 * 1024;
const DOWNLOAD_MS = 60_000;

type Arguments = { prompt: string; path: ResolvedPath; images?: ResolvedPath[] };

/** Opens a download, without the key. Only the image server's own address may be a local one. */
async function openDownload({ url, serverOrigin }: ImageLink, network: Network, signal: AbortSignal) {
  if (url.origin === serverOrigin) {
    const { status, body } = await network.fetch(url.href, { method: "GET", headers: {}, redirect: "error", signal });
    return { status, body: body ?? [] };
  }
  if (urlProblem(url.href)) throw new Error("it is neither on the image server nor at a public HTTPS address");
  const response = await request(url, internetFor(network.env), signal);
  if (isFailure(response)) throw new Error(response.text);
  return { status: response.statusCode, body: response as AsyncIterable<Uint8Array> };
}

async function download(link: ImageLink, network: Network, interrupt: AbortSignal): Promise<Buffer> {
  const ending = new AbortController();
  try {
    const signal = AbortSignal.any([interrupt, ending.signal, AbortSignal.timeout(DOWNLOAD_MS)]);
    const { status, body } = await openDownload(link, network, signal);
    if (status !== 200) throw new Error(`the answer was HTTP ${status}`);
    const { bytes, isCut } = await readAtMost(body, MAX_DOWNLOAD_BYTES);
    if (isCut) throw new Error("it is over 48 MiB");
    return bytes;
  } catch (error) {
    // The whole link is given, since the image has been paid for.
    const where = clip(link.url.href, MAX_URL_LENGTH);
    throw new UsageError(`The image was made, but not downloaded from ${where}: ${oneLine(messageOf(error), 200)}`);
  } finally {
    ending.abort();
  }
}

/** Whether the nearest of a path's parents that exists is a file, so that the path can never be created. */
function isBelowFile(path: string): boolean {
  const parent = lstatIfExists(dirname(path));
  return parent ? !parent.isDirectory() : isBelowFile(dirname(path));
}

/** Carries out a call of generate_image. It replaces a file only if that is one of the images that it edits. */
export async function saveGeneratedImage(
  { prompt, path, images: sources = [] }: Arguments,
  context: ToolContext,
): Promise<ToolResult> {
  const { real, shown } = path;
  const format = path.endsInSlash ? undefined : lookup(FORMATS, extname(path.name).toLowerCase());
  if (!format) return failure("The path must end in .png, .jpg, .jpeg or .webp.");
  if (!prompt.trim()) return failure("The prompt is empty.");
  const blocked = linkFailure(path, context) ?? twinFailure(path, context);
  if (blocked) return blocked;
  if (isBelowFile(real)) return failure(`${shown} cannot be created, since a file is where its folder would be.`);
  const stats = lstatIfExists(real);
  if (stats && !sources.some((source) => source.real === real))
    return failure(`${shown} exists. Choose another path, or to edit that file, name it in images.`);
  // A rename would get round a read-only mode.
  if (stats) accessSync(real, constants.W_OK);
  const images = sources.map((source) => loadImage(source.real, source.shown));
  const before = stats && { stats, bytes: readFileSync(real) };

  const { services, signal } = context;
  const answer = await services.askImageModel({ prompt, images, format });
  const bytes = "url" in answer ? await download(answer, services.network(), signal) : answer;
  const made = describeImage(bytes);
  if (!made) return failure("The server's answer is not a whole PNG, JPEG, WebP or GIF image, so nothing was saved.");

  function keepAside(why: string): ToolResult {
    const aside = join(context.workspace.scratch, `${randomHex(4)}-${basename(real).slice(-50)}`);
    createIfAbsent(aside, bytes);
    return failure(`${shown} was not written: ${why}. Until the session ends, the image is at ${aside}.`);
  }
  if (!context.mayContinue()) return keepAside("the call was interrupted, or permissions have changed");
  try {
    const isSaved = before ? replaceIfUnchanged(real, before, bytes) : createIfAbsent(real, bytes);
    if (!isSaved) return keepAside("something else has changed it meanwhile");
  } catch (error) {
    return keepAside(messageOf(error));
  }
  const mismatch = made.mediaType === `image/${format}` ? "" : " That is not the format that its name says.";
  return {
    ok: true,
    text: `Saved ${shown} (${made.mediaType}, ${made.size.join("×")}, ${plural(bytes.length, "byte")}).${mismatch} To see it, use read_file.`,
    changes: [{ path: shown, added: 0, removed: 0 }],
  };
}
