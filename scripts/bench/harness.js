// Runs an agent and watches it. All of this is inside a PID namespace, where every later process is the agent's.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { networkInterfaces } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const SAMPLE_MS = 20;
const TICKS_A_SECOND = 100;
const PAGES_A_MIB = 256;
const HAS_NOT_EXECED = 0x40;

export const sum = (values) => values.reduce((total, value) => total + value, 0);

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export function write(path, data) {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, typeof data === "string" ? data : JSON.stringify(data));
}

export async function until(what, test, stepMs = 5) {
  for (const started = performance.now(); !(await test()); await sleep(stepMs)) {
    if (performance.now() - started > 120_000) throw new Error(`Gave up waiting for ${what}.`);
  }
}

/** Throws unless this process is in the namespaces that run.js makes. Elsewhere, later processes are other people's. */
export function requireIsolation() {
  const isIsolated = process.ppid === 1 && Object.keys(networkInterfaces()).join() === "lo";
  if (!isIsolated) throw new Error("This is not isolated. Run it with `npm run bench`.");
}

/** A fork that has not yet become another program shows its parent's memory, so it counts as none. */
function agentProcesses() {
  const pids = fs
    .readdirSync("/proc")
    .map(Number)
    .filter((pid) => pid > process.pid);
  return pids.flatMap((pid) => {
    try {
      const [, name, rest] = /\((.*)\) (.*)/.exec(fs.readFileSync(`/proc/${pid}/stat`, "utf8"));
      const fields = rest.split(" ").map(Number);
      const mib = fields[6] & HAS_NOT_EXECED ? 0 : fields[21] / PAGES_A_MIB;
      return /^(tmux|dd$)/.test(name) ? [] : { pid, mib, cpu: sum(fields.slice(11, 15)) / TICKS_A_SECOND };
    } catch {
      return [];
    }
  });
}

export const memoryMib = () => sum(agentProcesses().map(({ mib }) => mib));
export const cpuSeconds = () => sum(agentProcesses().map(({ cpu }) => cpu));

export function endAgent() {
  requireIsolation();
  for (const { pid } of agentProcesses()) {
    try {
      process.kill(pid, "SIGKILL");
    } catch {
      // It has just ended.
    }
  }
}

/** A HOME and a git repository for one agent. They last between its runs, so its caches are warm. */
export function createBox(top, agent, server) {
  const [home, cwd, tmp] = ["home", "repo", "tmp"].map((name) => join(top, name));
  for (const folder of [home, cwd, tmp]) fs.mkdirSync(folder, { recursive: true });
  const facts = { url: server.url, cwd };
  const env = {
    ...{ HOME: home, PWD: cwd, TMPDIR: tmp, SHELL: "/bin/bash", LANG: "C.UTF-8", DO_NOT_TRACK: "1" },
    PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
    ...server.env,
    ...agent.env?.(facts),
  };
  for (const [path, data] of Object.entries(agent.files(facts))) write(join(home, path), data);
  execFileSync("git", ["init", "-qb", "main"], { cwd, env, stdio: "ignore" });
  return { agent, server, env, home, cwd, tmp };
}

export async function timed(bin, args, { env, cwd }) {
  let [output, peakMib] = ["", 0];
  const started = performance.now();
  const child = spawn(bin, args, {
    env,
    cwd,
    stdio: ["ignore", "pipe", "pipe"],
    timeout: 300_000,
    killSignal: "SIGKILL",
  });
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (data) => {
      output = (output + data).slice(-2000);
    });
  }
  const sampler = setInterval(() => {
    peakMib = Math.max(peakMib, memoryMib());
  }, SAMPLE_MS);
  const [code] = await once(child, "exit").finally(() => clearInterval(sampler));
  const wallMs = performance.now() - started;
  endAgent();
  return { started, wallMs, peakMib, code, output };
}

/** `gaps` are from the end of each reply to the next request. The last reply waits, so that the memory is sampled. */
export async function headless(box, calls, flags = []) {
  const requests = box.server.play([...calls, { text: "All done.", delayMs: 5 * SAMPLE_MS }]);
  const run = await timed(box.agent.bin, [...flags, ...box.agent.headless], box);
  if (run.code !== 0 || requests.length !== calls.length + 1)
    throw new Error(`Exit ${run.code} after ${requests.length} requests: ${run.output}`);
  const gaps = requests.slice(1).map(({ at }, i) => at - requests[i].done);
  return { ...run, requests, gaps, firstRequestMs: requests[0].at - run.started };
}

/** One lasting client, since a process for each look at the screen would take longer than a fast agent's whole launch. */
function openTmux({ env, tmp }) {
  const args = ["-u", "-S", join(tmp, "tmux"), "-f", "/dev/null", "-C", "new-session", "dd of=/dev/null"];
  const client = spawn("tmux", args, { env, stdio: ["pipe", "pipe", "ignore"] });
  const waiting = [];
  let lines = [];
  createInterface(client.stdout).on("line", (line) => {
    if (line.startsWith("%begin ")) lines = [];
    else if (/^%(end|error) \d+ \d+ 1$/.test(line)) waiting.shift()(lines.join("\n"));
    else lines.push(line);
  });
  function ask(...words) {
    client.stdin.write(`${words.map((word) => `'${word}'`).join(" ")}\n`);
    return new Promise((resolve) => waiting.push(resolve));
  }
  function close() {
    void ask("kill-server");
    return once(client, "exit");
  }
  return { ask, close };
}

/** Gives `use` the agent in a 120×40 window, once what is typed shows there. */
export async function inTerminal(box, use) {
  const { agent, cwd } = box;
  const tmux = openTmux(box);
  const screen = () => tmux.ask("capture-pane", "-p", "-t", "agent");
  const shows = async (text) => (await screen()).includes(text);
  const keys = (...pressed) => tmux.ask("send-keys", "-t", "agent", ...pressed);
  async function submit(text) {
    await keys("-l", text);
    await sleep(400);
    await keys("Enter");
  }
  /** Returns the function that says how many bytes the agent has written to the terminal from now on. */
  async function countBytes() {
    const copy = join(box.tmp, "written");
    write(copy, "");
    await tmux.ask("pipe-pane", "-t", "agent", `exec dd bs=64k of="${copy}" 2>/dev/null`);
    return () => fs.statSync(copy).size;
  }
  try {
    // This keeps the start of tmux itself out of the timing.
    await tmux.ask("list-sessions");
    const started = performance.now();
    const window = ["-s", "agent", "-x", "120", "-y", "40", "-c", cwd];
    await tmux.ask("new-session", "-d", ...window, "env", agent.bin, ...agent.interactive);
    await until("the prompt", async () => agent.ready.test(await screen()));
    await until("typing to show", async () => (await shows("zq")) || void (await keys("-l", "zq")));
    const typingMs = performance.now() - started;
    await sleep(2000);
    await keys("C-u");
    return await use({ typingMs, shows, keys, submit, countBytes });
  } finally {
    endAgent();
    await tmux.close();
    await sleep(100);
  }
}
