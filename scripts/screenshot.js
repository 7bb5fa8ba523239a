// Photographs the real REPL in tmux, against the scripted model, as SVG.
//
//   scripts/with-node node scripts/screenshot.js           writes docs/screenshot.svg
//   scripts/with-node node scripts/screenshot.js FOLDER    writes every scene there, in both themes

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { graphemes, widthOf } from "../src/render/width.ts";
import { ROOT, writeFiles } from "../test/support/box.js";
import { framesOf, scenario } from "../test/support/endpoint.js";
import { openTerminal } from "../test/support/terminal.js";
import { PROJECT, PROMPT, SCRIPT } from "./demo-task.ts";

const [COLUMNS, ROWS, CELL, LINE, MARGIN] = [88, 30, 8.4, 18, 14];
const LOOKS = { dark: { paper: "#1e1e1e", ink: "#e6e6e6" }, light: { paper: "#ffffff", ink: "#1e1e1e" } };

const ANSWER = `\`median()\` sorted its numbers **as text**. It now compares them by value:

\`\`\`js
median([10, 9, 2]); // 9, where it gave 2
\`\`\`

- \`npm test\` passes.
- Lists of even length still give the upper middle value.
`;

/** The style after one SGR sequence, as tmux writes them in true colour. */
function restyled(before, parameters) {
  const style = { ...before };
  const codes = parameters.split(";").map(Number);
  for (let code = codes.shift(); code !== undefined; code = codes.shift()) {
    if (code === 0) for (const key of Object.keys(style)) delete style[key];
    if (code === 1 || code === 4) style[code === 1 ? "bold" : "underline"] = true;
    if (code === 38 || code === 48) style[code === 38 ? "ink" : "paper"] = `rgb(${codes.splice(0, 4).slice(1)})`;
    if (code === 39 || code === 49) delete style[code === 39 ? "ink" : "paper"];
  }
  return style;
}

function svgOf(captured, [caretColumn, caretRow], look) {
  const left = (column) => (MARGIN + column * CELL).toFixed(1);
  const box = (column, row, cells, fill) =>
    `<rect x="${left(column)}" y="${MARGIN + row * LINE}" width="${(cells * CELL).toFixed(1)}" height="${LINE}" fill="${fill}"/>`;
  const shapes = [box(caretColumn, caretRow, 0.25, look.ink)];
  let style = {};
  for (const [row, line] of captured.split("\n").entries()) {
    let column = 0;
    for (const [i, piece] of line.split(/\x1b\[([\d;]*)m/).entries()) {
      if (i % 2) style = restyled(style, piece);
      else if (style.paper) shapes.push(box(column, row, widthOf(piece), style.paper));
      // Each word is placed by itself, so that a font with other widths cannot push the columns out of line.
      for (const word of i % 2 ? [] : (piece.match(/ +|[^ ]+/g) ?? [])) {
        const text = word.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
        const marks = `${style.bold ? ' font-weight="bold"' : ""}${style.underline ? ' text-decoration="underline"' : ""}`;
        const span = graphemes(word).length > 1 ? ` textLength="${(widthOf(word) * CELL).toFixed(1)}"` : "";
        if (word.trim())
          shapes.push(
            `<text x="${left(column)}" y="${MARGIN + row * LINE + 14}" fill="${style.ink ?? look.ink}"${marks}${span}>${text}</text>`,
          );
        column += widthOf(word);
      }
    }
  }
  const size = `width="${Math.round(COLUMNS * CELL + 2 * MARGIN)}" height="${ROWS * LINE + 2 * MARGIN}"`;
  const head = `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="Menlo, 'DejaVu Sans Mono', monospace" font-size="14">`;
  return `${head}\n<title>flash in a terminal</title>\n<rect ${size} rx="8" fill="${look.paper}"/>\n${shapes.join("\n")}\n</svg>\n`;
}

async function photograph(theme) {
  const cleanUps = [];
  const context = { after: (cleanUp) => cleanUps.push(cleanUp) };
  const frames = framesOf("openai", { text: ANSWER }, 9);
  let finish;
  const answer = (_, response) => {
    response.writeHead(200).write(frames.slice(0, 5).join(""));
    finish = () => response.end(frames.slice(5).join(""));
  };
  const push = { calls: [{ name: "run_command", input: { command: 'git commit -am "Sort by value" && git push' } }] };
  const { box } = await scenario(context, [...SCRIPT.slice(1, 4), answer, push], { config: { context_window: 8000 } });
  writeFiles(join(box.home, "stats"), PROJECT);
  const env = { COLORTERM: "truecolor", FLASHLITE_THEME: theme };
  const terminal = openTerminal(
    context,
    { ...box, project: join(box.home, "stats") },
    { columns: COLUMNS, rows: ROWS, env },
  );

  const scenes = {};
  async function shoot(name, ready) {
    await terminal.waitFor(ready);
    const caret = terminal.tmux("display", "-p", "#{cursor_x} #{cursor_y}").split(" ").map(Number);
    scenes[name] = svgOf(terminal.tmux("capture-pane", "-p", "-e"), caret, LOOKS[theme]);
  }
  try {
    await terminal.launch(["--auto"]);
    await shoot("idle", /mode auto/);
    terminal.enter(PROMPT);
    await shoot("streaming", /where it/);
    finish();
    await shoot("diff", /middle value/);
    terminal.type("/");
    await shoot("palette", /\/exit/);
    terminal.press("BSpace");
    terminal.enter("commit it and push");
    await terminal.answer("");
    await shoot("approval", /uses the network/);
  } finally {
    for (const cleanUp of cleanUps) cleanUp();
  }
  return scenes;
}

const [folder] = process.argv.slice(2);
if (!folder) writeFileSync(join(ROOT, "docs/screenshot.svg"), (await photograph("dark")).diff);
for (const theme of folder ? Object.keys(LOOKS) : []) {
  mkdirSync(folder, { recursive: true });
  for (const [name, svg] of Object.entries(await photograph(theme)))
    writeFileSync(join(folder, `${theme}-${name}.svg`), svg);
}
