// Reads a public HTTPS page as text. It sends nothing but the URL, and follows no redirect.

import type { IncomingMessage } from "node:http";
import { codeOf, messageOf } from "../../base/errors.ts";
import { clip, oneLine } from "../../base/text.ts";
import { failure, isFailure, type ToolResult } from "../tool.ts";
import { decodeBody, readBody } from "./body.ts";
import { htmlToText } from "./html.ts";
import { type PageNetwork, request } from "./request.ts";
import { MAX_URL_LENGTH, urlProblem } from "./url.ts";

const MAX_TEXT_LENGTH = 40_000;
const TIMEOUT_MS = 20_000;

const HTML = /^(text\/html|application\/xhtml\+xml)$/;
const TEXT = /^(text\/.+|application\/(.+\+)?(json|xml)|application\/(x-)?(ndjson|yaml|toml|javascript))$/;

async function pageFrom(response: IncomingMessage, url: URL): Promise<ToolResult> {
  const { statusCode: status = 0, headers } = response;
  if (status >= 300 && status < 400 && headers.location) {
    const target = clip(URL.parse(headers.location, url.href)?.href ?? headers.location, MAX_URL_LENGTH);
    return failure(
      `The page redirects (${status}) to ${target}\nRedirects are not followed. Fetch that URL if you want it.`,
    );
  }
  if (status < 200 || status >= 300) return failure(`${url.host} answered with HTTP ${status}.`);

  const contentType = headers["content-type"] ?? "text/plain";
  const type = contentType.replace(/;.*/, "").trim().toLowerCase();
  const unreadable = (what: string) => failure(`The page is ${what}. Only HTML, text and JSON can be read.`);
  if (!TEXT.test(type)) return unreadable(clip(type, 100));
  const { bytes, isCut } = await readBody(response);
  const source = decodeBody(bytes, contentType, HTML.test(type));
  if (source === undefined) return unreadable("binary");

  const text = HTML.test(type) ? htmlToText(source, url, MAX_TEXT_LENGTH) : source;
  if (!isCut && text.length <= MAX_TEXT_LENGTH) return { ok: true, text: text || "[The page has no text.]" };
  const advice = HTML.test(type) ? " To start further down, add a section's #id to the URL." : "";
  return { ok: true, text: `${clip(`${text}…`, MAX_TEXT_LENGTH)}\n[The page is longer, and was cut here.${advice}]` };
}

/**
 * Fetches a page and returns its text as a tool's result. It never rejects. The text is untrusted, and is not escaped.
 */
export async function fetchPage(address: string, signal: AbortSignal, network: PageNetwork): Promise<ToolResult> {
  const problem = urlProblem(address);
  if (problem) return failure(problem);
  const url = new URL(address);
  const { timeoutMs = TIMEOUT_MS } = network;
  const ending = new AbortController();
  const timer = setTimeout(() => ending.abort(), timeoutMs);
  const ended = AbortSignal.any([signal, ending.signal]);
  try {
    const response = await request(url, network, ended);
    if (isFailure(response)) return response;
    const page = await pageFrom(response, url);
    // A body that ends with its connection looks whole when we are the ones who closed it.
    ended.throwIfAborted();
    return page;
  } catch (error) {
    if (signal.aborted) return failure("Interrupted.");
    if (ended.aborted) return failure(`${url.host} did not send the page within ${timeoutMs} ms.`);
    if (codeOf(error) === "ENOTFOUND") return failure(`${url.hostname} has no address. Check the URL.`);
    return failure(`Could not read the page from ${url.host}: ${oneLine(messageOf(error), 200)}.`);
  } finally {
    clearTimeout(timer);
    ending.abort();
  }
}
