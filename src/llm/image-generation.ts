// Asks an image model for one image, through OpenAI's image routes or Gemini's own API.

import { type JsonObject, objectOf, objectsOf, parseJson, stringOf } from "../base/json.ts";
import { oneLine } from "../base/text.ts";
import { modelPath } from "./dialects/gemini-routes.ts";
import { loadDialect } from "./dialects/index.ts";
import { overLimitError, ProviderError } from "./errors.ts";
import { dialectFor } from "./hosts.ts";
import { type ApiRequest, type Connection, sendHttpRequest } from "./http.ts";
import type { Image } from "./types.ts";

/** What to make. With `images` it is an edit of those. */
export type WantedImage = { prompt: string; images: readonly Image[]; format: "png" | "jpeg" | "webp" };

/** Where to download an image from, and the origin of the server that made it. */
export type ImageLink = { url: URL; serverOrigin: string };

/** `options` are further fields for the API, such as a size. */
type ImageRequest = WantedImage & { model: string; options: JsonObject };

/** The image in an answer, as base64 or as the address to download it from. With neither, `remark` may say why. */
type ImageAnswer = { data?: string; url?: string; remark: string };

type ImageApi = {
  request(request: ImageRequest): Pick<ApiRequest, "route" | "body">;
  read(answer: JsonObject): ImageAnswer;
};

const MAX_VALUES = 100_000;

function formOf(fields: JsonObject, images: readonly Image[]): FormData {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields))
    if (value !== undefined) form.append(name, typeof value === "string" ? value : JSON.stringify(value));
  for (const { name, mediaType, data } of images) {
    const file = new Blob([Buffer.from(data, "base64")], { type: mediaType });
    form.append(images.length > 1 ? "image[]" : "image", file, name);
  }
  return form;
}

const OPENAI: ImageApi = {
  request({ model, prompt, images, format, options }) {
    // PNG is the default, and not every server knows the field.
    const fields = { output_format: format === "png" ? undefined : format, ...options, model, prompt };
    if (images.length === 0) return { route: "/images/generations", body: JSON.stringify(fields) };
    return { route: "/images/edits", body: formOf(fields, images) };
  },
  read({ data, error }) {
    const [{ b64_json: base64, url } = {}] = objectsOf(data);
    const [, inline] = stringOf(url).split(/^data:[^,]*;base64,/);
    return { data: stringOf(base64) || inline, url: stringOf(url), remark: stringOf(objectOf(error).message) };
  },
};

const GEMINI: ImageApi = {
  request({ model, prompt, images, options }) {
    const parts = [
      { text: prompt },
      ...images.map(({ mediaType, data }) => ({ inlineData: { mimeType: mediaType, data } })),
    ];
    const generationConfig = { responseModalities: ["TEXT", "IMAGE"], ...objectOf(options.generationConfig) };
    const body = JSON.stringify({ ...options, contents: [{ role: "user", parts }], generationConfig });
    return { route: `${modelPath(model)}:generateContent`, body };
  },
  read({ candidates, promptFeedback }) {
    const [{ content, finishReason } = {}] = objectsOf(candidates);
    // A model that thinks also sends its drafts.
    const parts = objectsOf(objectOf(content).parts).filter(({ thought }) => !thought);
    const data = parts.map(({ inlineData }) => stringOf(objectOf(inlineData).data)).findLast(Boolean);
    const reasons = [objectOf(promptFeedback).blockReason, finishReason === "STOP" ? "" : finishReason];
    return { data, remark: [...reasons, ...parts.map(({ text }) => text)].map(stringOf).join(" ") };
  },
};

/** How each API is asked, and answers. */
export const IMAGE_APIS = { openai: OPENAI, gemini: GEMINI };

/**
 * Returns the bytes of the image, which are not checked, or the address that they are at. It is not tried again after a
 * failure, since that may cost twice. Throws a `ProviderError` if there is no image.
 */
export async function requestImage(
  connection: Connection,
  request: ImageRequest,
  signal: AbortSignal,
): Promise<Buffer | ImageLink> {
  const name = dialectFor(connection.endpoint, request.model) === "gemini" ? "gemini" : "openai";
  const api = IMAGE_APIS[name];
  const dialect = await loadDialect(name);
  const { chunks } = await sendHttpRequest(connection, { ...api.request(request), dialect, signal });
  const body = Buffer.concat(await Array.fromAsync(chunks)).toString();
  // An image is one long string. As much in small values would take ten times the memory to parse.
  if (body.split(",", MAX_VALUES).length === MAX_VALUES) throw overLimitError("an answer of 100,000 values or more");
  const { data, url, remark } = api.read(objectOf(parseJson(body)));
  if (data) return Buffer.from(data, "base64");
  const server = new URL(connection.endpoint.baseUrl);
  const link = url && URL.parse(url, server.href);
  if (link) return { url: link, serverOrigin: server.origin };
  throw new ProviderError("rejected", `The answer holds no image. ${oneLine(remark, 500)}`.trim());
}
