// Turns the blocks of a prompt into the host's input.

import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { ignoreErrors } from "../base/errors.ts";
import { clip } from "../base/text.ts";
import type { Command, CommandOf } from "../host/commands.ts";
import type { Image } from "../host/shared.ts";
import { asMention, parseSlash } from "../host/syntax.ts";
import { fenced } from "./client.ts";
import type { ContentBlock, PromptParams } from "./params.ts";
import { ERROR_CODES, RpcError } from "./rpc.ts";

/**
 * What one block adds to a prompt. Only `typed` is read for a slash command and for mentions. `context` follows the
 * prompt, and `label` marks its place in the sentence.
 */
type Piece = { typed?: string; label?: string; context?: string; image?: Image };

const pathOf = (uri: string): string | undefined => ignoreErrors(() => fileURLToPath(uri));

/** Returns a file's path with the lines that the address names, as in `/a/b.ts#L3:9`, or any other address as it is. */
function nameOf(uri: string): string {
  const path = pathOf(uri);
  return path ? path + new URL(uri).hash : uri;
}

function pieceOf(block: ContentBlock): Piece {
  switch (block.type) {
    case "text":
      return { typed: block.text };
    case "image":
      return {
        image: { name: clip(basename(block.uri ?? ""), 100) || "image", mediaType: block.mimeType, data: block.data },
      };
    case "resource_link":
      return { typed: pathOf(block.uri) ? ` ${asMention(nameOf(block.uri))} ` : ` ${block.uri} ` };
    case "resource": {
      const { uri, text, blob, mimeType } = block.resource;
      const name = nameOf(uri);
      if (typeof text === "string")
        return { label: `[${clip(name, 500)}]`, context: `The user attached ${name}:\n${fenced(text)}` };
      if (blob && mimeType?.startsWith("image/"))
        return { image: { name: clip(basename(name), 100), mediaType: mimeType, data: blob } };
      throw new RpcError(ERROR_CODES.badParams, `${clip(name, 200)} is neither text nor an image, so remove it.`);
    }
  }
}

/** Returns the input that a prompt stands for. A link to a file becomes a mention, and embedded text follows the prompt. */
export function inputOf(blocks: readonly ContentBlock[]): CommandOf<"input"> {
  const pieces = blocks.map(pieceOf);
  // Editors split one sentence around a mention, while programs send paragraphs.
  const separator = (index: number) =>
    blocks[index]?.type === "text" && blocks[index - 1]?.type === "text" ? "\n" : "";
  const typedOnly = pieces.map(({ typed = "" }, index) => separator(index) + typed).join("");
  const labelled = pieces.map(({ typed, label = "" }, index) => separator(index) + (typed ?? label)).join("");
  const links = pieces.filter((_, index) => blocks[index]?.type === "resource_link").map(({ typed }) => typed);
  const isCommand = parseSlash(typedOnly) !== undefined;
  return {
    type: "input",
    // Some editors attach the open file to every prompt, and it is no argument of a command.
    text: isCommand ? typedOnly : labelled,
    // A mention inside backticks attaches nothing, but a link always must.
    visibleText: isCommand ? typedOnly : links.join("") + typedOnly,
    pipedText: pieces.flatMap(({ context }) => context ?? []).join("\n\n"),
    images: pieces.flatMap(({ image }) => image ?? []),
  };
}

/** Returns the host's command for a prompt or for steering. A program's literal text goes to the model as it is. */
export function commandOf({ prompt, _meta }: PromptParams, type: "prompt" | "steer"): Command {
  const input = inputOf(prompt);
  const { isLiteral, outputSchema } = _meta?.flash ?? {};
  if (!isLiteral && !outputSchema) return input;
  const message = { text: [input.text, input.pipedText].filter(Boolean).join("\n\n"), images: input.images };
  return type === "steer" ? { type, ...message } : { type, ...message, outputSchema };
}
