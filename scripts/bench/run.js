// npm run bench -- [--peers FOLDER] [--runs N] [--only GROUP,GROUP]
// npm run bench -- SET.json...   measures only the recall of knowledge_search on those sets. See recall.js.
// The groups are launch, reads, commands, writes, terminal, distant, acp, trickle, search, picker, turn, scale, stored,
// knowledge, bridge and daemon.
// It needs Linux, unshare, ip, tmux, git and openssl, and about 3 GB in $TMPDIR. It runs itself again in namespaces of its
// own, where nothing has a network and every process is one that it started.

import { execFileSync, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { cpus, tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { flashWith, PEERS, ROOT } from "./agents.js";
import { createBox, median, requireIsolation, timed } from "./harness.js";
import { RACES } from "./race.js";
import { measureRecall } from "./recall.js";
import { startServer } from "./server.js";
import { SOLOS } from "./solo.js";

const text = { type: "string" };
const { values: options, positionals: sets } = parseArgs({
  allowPositionals: true,
  options: { peers: text, runs: { ...text, default: "5" }, only: text, isolated: text },
});
const runs = Number(options.runs);
const isWanted = ([name]) => !options.only || options.only.split(",").includes(name);

function isolate() {
  const scratch = fs.mkdtempSync(join(options.peers ? resolve(options.peers) : tmpdir(), "bench-"));
  const node = options.peers ? resolve(options.peers, "bin/node") : process.execPath;
  const namespaces = [
    ...(process.getuid() === 0 ? [] : ["--map-root-user"]),
    "--net",
    "--pid",
    "--fork",
    "--mount-proc",
    "--kill-child",
  ];
  const inside = [
    "sh",
    "-c",
    'ip link set lo up && "$@"; exit $?',
    "sh",
    node,
    import.meta.filename,
    ...process.argv.slice(2),
  ];
  const { status, error } = spawnSync("unshare", [...namespaces, ...inside, "--isolated", scratch], {
    stdio: "inherit",
  });
  fs.rmSync(scratch, { recursive: true, force: true });
  if (error) console.error(`The benchmark needs Linux and unshare: ${error.message}`);
  return status ?? 1;
}

const figure = (value) =>
  value >= 100 ? Math.round(value).toLocaleString("en-US") : String(Number(value.toPrecision(value < 10 ? 2 : 3)));
const printRow = (...cells) => console.log(`| ${cells.join(" | ")} |`);
const judged = (value, most, unit = "") =>
  most === undefined ? "" : `≤ ${most.toLocaleString("en-US")}${unit}, ${value <= most ? "met" : "**missed**"}`;

function printHeading(...cells) {
  console.log();
  printRow(...cells);
  printRow(...cells.map(() => "---"));
}

/** `target` is as in `RACES`. A peer that lacks the feature has NaN. */
function printRace(measure, target, [own, ...others]) {
  const peers = others.filter((value) => !Number.isNaN(value));
  const ratio = own / Math.min(...peers);
  const ratioVerdict = peers.length > 0 && !target?.most ? judged(ratio, target?.times ?? target, "×") : "";
  const verdict = target?.most ? judged(own, target.most) : ratioVerdict;
  printRow(
    measure,
    ...[own, ...others].map((value) => (Number.isNaN(value) ? "" : figure(value))),
    peers.length > 0 ? `${figure(ratio)}×` : "",
    verdict,
  );
}

function installedPeers() {
  return Object.entries(options.peers ? PEERS : {}).flatMap(([name, peer]) => {
    const modules = resolve(options.peers, name, "node_modules");
    if (!fs.existsSync(modules)) return [];
    const read = (path) => JSON.parse(fs.readFileSync(join(modules, path)));
    const mib = Number.parseInt(execFileSync("du", ["-sb", modules]), 10) / 2 ** 20;
    const packages = Object.keys(read(".package-lock.json").packages).length;
    return {
      ...peer,
      name: `${name} ${read(`${peer.package}/package.json`).version}`,
      bin: join(modules, ".bin", name),
      mib,
      packages,
    };
  });
}

function installedFlash() {
  const { files, dependencies = {} } = JSON.parse(fs.readFileSync(join(ROOT, "package.json")));
  const sizes = execFileSync("du", ["-scb", ...files, "package.json", "README.md", "LICENSE"], {
    cwd: ROOT,
    encoding: "utf8",
  });
  return {
    ...flashWith({}),
    name: "flash",
    mib: Number(/(\d+)\s+total/.exec(sizes)[1]) / 2 ** 20,
    packages: 1 + Object.keys(dependencies).length,
  };
}

async function main() {
  requireIsolation();
  const server = await startServer();
  const newFolder = () => fs.mkdtempSync(join(options.isolated, "box-"));
  const newBox = (agent = flashWith({}), itsServer = server) => createBox(newFolder(), agent, itsServer);
  const agents = [installedFlash(), ...installedPeers()];
  const bare = [];
  for (const box = newBox(); bare.length < 9; ) bare.push((await timed(process.execPath, ["-e", "0"], box)).wallMs);
  console.log(
    `Node ${process.version}, which starts in ${figure(median(bare))} ms; ${cpus().length} × ${cpus()[0].model}; medians of ${runs}.`,
  );

  printHeading("Measure", ...agents.map(({ name }) => name), "Of the best peer", "Target");
  for (const [, { rows, prepare, run, startServer: startOwn }] of Object.entries(RACES).filter(isWanted)) {
    const ownServer = await startOwn?.(newFolder());
    const boxes = agents.map((agent) => newBox(agent, ownServer));
    for (const box of boxes) prepare?.(box);
    boxes[0].saver = newBox(flashWith({ token_saver: "high" }));
    const samples = boxes.map(() => []);
    // The agents take turns, so that other load hits them alike. The first round only warms their caches.
    for (let round = 0; round <= runs; round++) for (const [i, box] of boxes.entries()) samples[i].push(await run(box));
    for (const [row, [measure, target]] of Object.entries(rows).entries()) {
      const counts = (i) => i === 0 || !target?.peer || agents[i].name.startsWith(`${target.peer} `);
      const medians = samples.map((own, i) => (counts(i) ? median(own.slice(1).map((values) => values[row])) : NaN));
      printRace(measure, target, medians);
    }
  }
  printRace(
    "Installed, MiB",
    { most: 2.5 },
    agents.map(({ mib }) => mib),
  );
  printRace(
    "Packages",
    { most: 1 },
    agents.map(({ packages }) => packages),
  );

  printHeading("Measure", "flash", "Target");
  for (const [, measure] of Object.entries(SOLOS).filter(isWanted)) {
    for (const [what, value, most] of await measure(newBox, runs)) printRow(what, figure(value), judged(value, most));
  }
  return 0;
}

async function printRecall() {
  printHeading("Set", "Passages", "Queries", "Recall at 5, %");
  for (const file of sets) {
    // npm runs a script in the package's folder.
    const { percent, passages, queries } = await measureRecall(resolve(process.env.INIT_CWD ?? "", file));
    printRow(basename(file), figure(passages), figure(queries), percent.toFixed(1));
  }
  return 0;
}

if (sets.length > 0) process.exit(await printRecall());
process.exit(options.isolated ? await main() : isolate());
