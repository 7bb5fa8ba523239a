// A one-shot answer on a colour terminal, drawn as the REPL draws it.

import { createMarkdownStream } from "../render/markdown.ts";
import { rowWidth, type StyledLine, wrap } from "../render/text.ts";
import type { Theme } from "../render/theme.ts";
import { createScreen } from "./terminal/screen.ts";
import { sizeNow, usableWidth, write } from "./terminal/terminal.ts";

/** Creates a view that renders Markdown as it is pushed. After `end`, more text starts a new answer. The text must be redacted already. */
export function createAnswerView(theme: Theme): { push(text: string): void; end(): void } {
  const screen = createScreen(theme, { keepsToBottom: false });
  const markdown = createMarkdownStream();

  function draw(done: StyledLine[], pending: StyledLine[]): void {
    const size = sizeNow();
    const wrapped = pending.slice(-size.rows).flatMap((line) => wrap(line, usableWidth()));
    const rows = wrapped.length > 0 ? wrapped.slice(-Math.max(1, size.rows - 1)) : [[]];
    write(screen.draw(done, { rows, caret: { row: rows.length - 1, column: rowWidth(rows.at(-1) ?? []) } }, size));
  }

  return {
    push: (text) => draw(markdown.push(text, usableWidth()), markdown.pending(usableWidth())),
    end() {
      draw(markdown.end(usableWidth()), []);
      write(screen.erase(sizeNow()));
    },
  };
}
