// The few lines that flash itself prints after a turn that changed files, or left a command in the background.

import { sumLineCounts } from "../../base/line-counts.ts";
import { oneLine, plural } from "../../base/text.ts";
import { describeMasked } from "../../tools/masked-exits.ts";
import type { CommandRun, TurnReport } from "./report.ts";

/** One line of a turn's summary. `isWarning` marks one that the reader should not miss. */
type ReportLine = { text: string; isWarning?: boolean };

const MAX_LISTED = 5;

const listFirstFew = (items: string[]): string =>
  items.slice(0, MAX_LISTED).join(", ") + (items.length > MAX_LISTED ? `, and ${items.length - MAX_LISTED} more` : "");

const lineCounts = ({ added, removed }: { added: number; removed: number }): string => `+${added} −${removed}`;

const hasPassed = ({ exitCode, masked }: CommandRun): boolean => exitCode === 0 && !masked;

function describeEnding({ exitCode, masked }: CommandRun): string {
  if (masked) return describeMasked(masked);
  return exitCode === null ? "stopped" : `exit ${exitCode}`;
}

const describeRun = (run: CommandRun): string => `${oneLine(run.command, 80)} (${describeEnding(run)})`;

const warning = (title: string, items: string[]): ReportLine[] =>
  items.length > 0 ? [{ text: `${title}: ${listFirstFew(items)}`, isWarning: true }] : [];

function deniedLines({ denied }: TurnReport): ReportLine[] {
  const calls = denied.map(({ name, subject = "" }) => oneLine(`${name} ${subject}`, 60));
  return warning("Denied", calls);
}

const stillRunning = ({ inBackground, endedInBackground = [] }: TurnReport): string[] =>
  inBackground.filter((command) => !endedInBackground.includes(command));

/** Each command's latest run. If there are too many to show, the failures stay. */
function commandLines(report: TurnReport): ReportLine[] {
  const { commandsAfterLastChange, lastChangeBy } = report;
  const latest = [...new Map(commandsAfterLastChange.map((run) => [run.command, run])).values()];
  const shown = latest.toSorted((a, b) => Number(hasPassed(b)) - Number(hasPassed(a))).slice(-MAX_LISTED);
  const line = (title: string, run: CommandRun) => ({
    text: `${title}: ${describeRun(run)}`,
    isWarning: !hasPassed(run),
  });
  const nothing = `Nothing was run after the last change${stillRunning(report).length > 0 ? ", but for what is in the background" : ""}.`;
  return [
    lastChangeBy ? line("The last change was made by", lastChangeBy) : [],
    latest
      .filter((run) => shown.includes(run))
      .map((run) => line(run.isCheck ? "Your check" : "Ran after the last change", run)),
    latest.length > shown.length ? { text: `… and ${plural(latest.length - shown.length, "more command")}` } : [],
    latest.length === 0 ? { text: nothing, isWarning: true } : [],
  ].flat();
}

/** Returns the summary of a turn: what changed, and what was run since. It is empty for a turn that changed nothing. */
export function summaryLines(report: TurnReport): ReportLine[] {
  const { files, changedTests, endedInBackground = [], openTodos, unmergedWorktrees = [] } = report;
  const shorten = (command: string) => oneLine(command, 60);
  const uncounted = [
    ...warning("In the background, with any changes not counted", stillRunning(report).map(shorten)),
    ...warning("Ended in the background, with any changes not counted", endedInBackground.map(shorten)),
    ...warning("Not brought in (see /worktrees)", unmergedWorktrees),
  ];
  if (files.length === 0) return uncounted;

  const total = files.length > MAX_LISTED ? ` (${lineCounts(sumLineCounts(files))})` : "";
  const changed = files.map((file) => `${file.path} ${lineCounts(file)}`);
  const todos = openTodos.map((todo) => oneLine(todo, 60));
  return [
    { text: `Changed ${plural(files.length, "file")}${total}: ${listFirstFew(changed)}` },
    ...warning("Tests changed", changedTests),
    ...commandLines(report),
    ...uncounted,
    ...deniedLines(report),
    ...warning("Open todos", todos),
  ];
}

/** Returns the summary of a worker's turn. It was there to change files, so it also says what was not changed. */
export function workerSummaryLines(report: TurnReport): ReportLine[] {
  const { files, failedPaths } = report;
  return [
    ...(files.length === 0 ? [{ text: "Changed no files." }, ...deniedLines(report)] : []),
    ...summaryLines(report),
    ...warning("Failed to change", failedPaths?.length === 0 ? ["a file"] : [...new Set(failedPaths)]),
  ];
}
