// A real terminal: a tmux server of the test's own, with a shell in it.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { FLASH, until } from "./box.js";

export const quote = (word) => `'${word.replaceAll("'", "'\\''")}'`;

export function openTerminal(t, box, { columns = 100, rows = 30, env = {} } = {}) {
  const socket = join(box.top, "tmux");
  const tmux = (...args) =>
    execFileSync("tmux", ["-u", "-S", socket, "-f", "/dev/null", ...args], {
      env: { ...box.env, ...env, PS1: "$ " },
      encoding: "utf8",
      maxBuffer: 64 * 1024 * 1024,
    });
  const size = ["-x", String(columns), "-y", String(rows)];
  const shell = ["env", "PS1=$ ", "bash", "--noprofile", "--norc"];
  tmux(
    "start-server",
    ";",
    "set",
    "-g",
    "history-limit",
    "50000",
    ";",
    "new",
    "-d",
    ...size,
    "-c",
    box.project,
    ...shell,
  );
  t.after(() => tmux("kill-server"));

  const terminal = {
    tmux,
    screen: () => tmux("capture-pane", "-p"),
    /** The scrollback and the screen, with wrapped lines joined. */
    everything: () => tmux("capture-pane", "-p", "-J", "-S", "-"),
    press: (...keys) => tmux("send-keys", ...keys),
    type: (text) => tmux("send-keys", "-l", "--", text),
    enter(text) {
      if (text) terminal.type(text);
      terminal.press("Enter");
    },
    /** Presses a choice once the approval panel is ready to hear it, which it shows by making the keys bold. */
    async answer(letter) {
      const isArmed = () =>
        /\x1b\[[\d;]*\b1[;m](\x1b\[[\d;]*m|[\d;]*m)*y(\x1b\[[\d;]*m)* yes/.test(tmux("capture-pane", "-p", "-e"));
      await until(() => `a question on this screen:\n${terminal.screen().trimEnd()}`, isArmed);
      terminal.type(letter);
    },
    waitFor: (pattern) =>
      until(
        () => `${pattern} on this screen:\n${terminal.screen().trimEnd()}`,
        () => pattern.test(tmux("capture-pane", "-p", "-J")),
      ),
    /** When flash ends, the shell prints `exited N`. */
    async launch(args = [], bin = FLASH) {
      await terminal.waitFor(/^\$/m);
      terminal.enter(`${[bin, ...args].map(quote).join(" ")}; echo "exited $?"`);
    },
  };
  return terminal;
}
