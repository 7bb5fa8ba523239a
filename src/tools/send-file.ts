// Reads a file for send_file, and hands it over. Its bytes leave as they are, so one that holds a secret stays.

import { basename } from "node:path";
import { readUpTo } from "../base/files.ts";
import { foldPath, isInside, realPathOf } from "../base/paths.ts";
import { decodeText } from "../base/unicode.ts";
import { configFolder } from "../config/paths.ts";
import { startsAsImage } from "../llm/images.ts";
import type { ResolvedPath } from "../system/workspace.ts";
import { denial, failure, type ToolContext, type ToolResult } from "./tool.ts";

/** The chat that files go to. */
export type FileReceiver = {
  maxFileBytes: number;
  /** Resolves to what went wrong, if the file has not arrived. It is then kept, and sent later. */
  sendFile(
    file: { kind: "image" | "file"; name: string; bytes: Buffer },
    signal: AbortSignal,
  ): Promise<string | undefined>;
};

/** Sends a file that the gate has allowed to be read. */
export async function sendFile(
  { real, shown }: ResolvedPath,
  receiver: FileReceiver,
  { workspace, redactor, signal }: ToolContext,
): Promise<ToolResult> {
  // The project may be the user's home.
  if (isInside(foldPath(realPathOf(configFolder(workspace.env))), foldPath(real)))
    return denial(`Refused: ${shown} is one of flash's own files.`);
  const bytes = readUpTo(real, receiver.maxFileBytes);
  if (!bytes) return failure(`${shown} is over ${receiver.maxFileBytes / 2 ** 20} MiB. Compress it, or send a part.`);
  if (bytes.length === 0) return failure(`${shown} is empty, and chats take no empty file.`);
  // The second reading finds a key in UTF-16, which is what PowerShell writes.
  if ([bytes.toString(), decodeText(bytes) ?? ""].some((text) => redactor.text(text) !== text))
    return denial(`Refused: ${shown} holds a key, or another secret from the settings.`);
  const kind = startsAsImage(bytes) ? "image" : "file";
  const problem = await receiver.sendFile({ kind, name: basename(real), bytes }, signal);
  if (problem)
    return failure(`${shown} has not arrived: ${problem} It is kept and will be tried again, so do not resend it.`);
  return { ok: true, text: `Sent ${shown} as ${kind === "image" ? "an image" : "a file"}.` };
}
