// Finds out who listens on this machine's TCP ports: a session's jobs, or something else. It connects to nothing.

import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { ignoreErrors } from "../base/errors.ts";
import { listProcesses, systemOutput, withDescendants } from "./processes.ts";

/**
 * Who listens on a port. A "sandboxed job" is in the sandbox's private network, where the machine's own listeners do
 * not matter. "other" is also the answer if that cannot be found out.
 */
export type PortOwner = "job" | "sandboxed job" | "other" | "nobody";

/** A listening socket. `id` tells it from others on the same port. */
type Listener = { port: number; id: string };

/** The listeners of the machine's network, if they can be listed, and those of some processes in any network. */
type Listeners = { all?: Listener[]; own: Listener[] };

// What such a program listens for is passed on to a service that is not the session's.
const FORWARDS_PORTS = /^(ssh|autossh|socat|kubectl|oc|cloudflared|cloud.sql.proxy|session-manager|fly(ctl)?$)/;

/** Lists the listeners in the network of a Linux process. A socket's id is its inode. */
function listenersSeenBy(pid: number | "self"): Listener[] | undefined {
  const [v4, v6 = ""] = ["tcp", "tcp6"].map((name) =>
    ignoreErrors(() => readFileSync(`/proc/${pid}/net/${name}`, "utf8")),
  );
  if (v4 === undefined) return undefined;
  const rows = (v4 + v6).matchAll(/^ *\d+: \w+:(\w+) \S+ 0A(?: +\S+){5} +(\d+)/gm);
  return [...rows].map(([, port = "", id = ""]) => ({ port: Number.parseInt(port, 16), id }));
}

function listenersHeldBy(pid: number): Listener[] {
  const descriptors = ignoreErrors(() => readdirSync(`/proc/${pid}/fd`)) ?? [];
  const opened = new Set(descriptors.map((name) => ignoreErrors(() => readlinkSync(`/proc/${pid}/fd/${name}`))));
  return (listenersSeenBy(pid) ?? []).filter(({ id }) => opened.has(`socket:[${id}]`));
}

/** Reads the output of macOS's `netstat -an -p tcp`, and of `lsof -Fn` on listeners. A socket's id is its address. */
export function parseMacListeners(netstat: string | undefined, lsof: string): Listeners {
  const listenersIn = (text: string, row: RegExp) =>
    [...text.matchAll(row)].map(([, host, port]) => ({ port: Number(port), id: `${host} ${port}` }));
  return {
    all: netstat === undefined ? undefined : listenersIn(netstat, /^tcp\d+ +\d+ +\d+ +(\S+)\.(\d+) +\S+ +LISTEN/gm),
    own: listenersIn(lsof, /^n\[?([^\]\s]+)\]?:(\d+)$/gm),
  };
}

async function findListeners(pids: number[]): Promise<Listeners> {
  if (process.platform !== "darwin") return { all: listenersSeenBy("self"), own: pids.flatMap(listenersHeldBy) };
  // lsof sees only the user's own processes, and netstat does not say whose a socket is.
  const netstat = await systemOutput("/usr/sbin/netstat", ["-an", "-p", "tcp"]);
  const lsofArgs = ["-nP", "-a", "-p", pids.join(","), "-iTCP", "-sTCP:LISTEN", "-Fn"];
  return parseMacListeners(netstat, (pids.length > 0 && (await systemOutput("/usr/sbin/lsof", lsofArgs))) || "");
}

/** Looks at the ports as they are now, and returns a lookup of their owners. `jobGroups` are the jobs' process groups. */
export async function findPortOwners(jobGroups: ReadonlySet<number> = new Set()): Promise<(port: number) => PortOwner> {
  const processes = jobGroups.size > 0 ? await listProcesses() : [];
  const inJobs = withDescendants(processes, ({ group }) => jobGroups.has(group));
  const { all, own } = await findListeners(inJobs.filter(({ name }) => !FORWARDS_PORTS.test(name)).map(({ id }) => id));
  return (port) => {
    if (!all) return "other";
    const idsIn = (listeners: Listener[]) =>
      new Set(listeners.filter((each) => each.port === port).map(({ id }) => id));
    const [onMachine, ofJobs] = [idsIn(all), idsIn(own)];
    if (process.platform === "linux" && !ofJobs.isSubsetOf(onMachine)) return "sandboxed job";
    if (onMachine.size === 0) return "nobody";
    return onMachine.isSubsetOf(ofJobs) ? "job" : "other";
  };
}
