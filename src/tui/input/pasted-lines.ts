// Joins the lines that a terminal gives one by one into the messages that were typed or pasted.

/** Lines that arrive this close together were pasted, and are one message. */
const PASTE_MS = 30;
const MAX_CHARS = 32 * 1024 * 1024;
const MAX_LINES = 1_000_000;

const TOO_LARGE = "That paste is over 32 million characters or a million lines, and is dropped. Save it in a file.";

/** Returns the function to give each line to. `warn` is told as soon as a paste is too large, and no more of it is kept. */
export function gatherLines(deliver: (message: string) => void, warn: (text: string) => void): (line: string) => void {
  /** It is undefined while the rest of a paste is being dropped. */
  let lines: string[] | undefined = [];
  let chars = 0;
  let timer: NodeJS.Timeout | undefined;
  function end(): void {
    const message = lines?.join("\n");
    lines = [];
    chars = 0;
    if (message !== undefined) deliver(message);
  }
  return (line) => {
    clearTimeout(timer);
    timer = setTimeout(end, PASTE_MS);
    chars += line.length + 1;
    if (!lines || (lines.push(line) <= MAX_LINES && chars <= MAX_CHARS)) return;
    lines = undefined;
    warn(TOO_LARGE);
  };
}
