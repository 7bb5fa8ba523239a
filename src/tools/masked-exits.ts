// Words what a command's exit code of 0 does not show.

import type { MaskedExit } from "./tool.ts";

const MAX_NAMED = 3;

/** Says which parts of a command failed behind its exit code of 0, or else which may have. The list must not be empty. */
export function describeMasked(masked: readonly MaskedExit[]): string {
  const failed = masked.filter(({ exitCode }) => exitCode !== null);
  const parts = failed.length > 0 ? failed : masked;
  const named = parts
    .slice(0, MAX_NAMED)
    .map(({ command, exitCode }) => `\`${command}\`${exitCode ? ` exited ${exitCode}` : ""}`);
  const list = named.join(", ") + (parts.length > MAX_NAMED ? `, and ${parts.length - MAX_NAMED} more` : "");
  return failed.length > 0 ? `failed: ${list}` : `unverified: the exit code does not vouch for ${list}`;
}

/** Returns the line of a command's result that tells the model of those parts. */
export const maskedNote = (masked: readonly MaskedExit[]): string =>
  `[The exit code below is only that of the last part (${describeMasked(masked)}).]`;

/** Whether a part of a command is known to have failed behind its exit code of 0. */
export const hasMaskedFailure = (masked: readonly MaskedExit[] = []): boolean =>
  masked.some(({ exitCode }) => exitCode !== null);
