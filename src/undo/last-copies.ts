// The rule of undo: a file may be deleted or overwritten only if all that it could have been made from is on disk
// afterwards. This looks for each input of the steps on the disk as the undo would leave it, without asking why one is
// missing. What the steps made from a missing input has to stay, and if that is missing too, so has what came of it.

import { decodeText } from "../base/encoding.ts";
import { ignoreErrors } from "../base/errors.ts";
import { createTimeSlicer } from "../base/time-slicer.ts";
import { contentOf, type Input, inputsOf } from "./inputs.ts";
import { type Donor, findMovedText, type Recipient } from "./moved-text.ts";
import type { Preview } from "./preview.ts";
import { ANYWHERE, type Loss, type Outcome, overlaps, pathAfter } from "./step.ts";
import { hashContent, isHash, type Store } from "./store.ts";

/** The contents that must not be deleted or overwritten, each with the path of what it may be all that is left of. */
export type LastCopies = Map<string, string>;

/** Applies the rule to some steps. `disk` shows how things stand after their undo. */
export type LastCopyFinder = {
  /** Returns the files that the steps changed, moved or removed, and that are not back. */
  findLosses(disk: Preview): Promise<Loss[]>;
  /** Adds to `lastCopies` what has to stay, also because of the `recorded` losses, which no look at the disk can find. */
  addLastCopies(lastCopies: LastCopies, recorded: readonly Loss[], disk: Preview): Promise<void>;
};

/** A content that a step made, and the one that it replaced. */
type Output = { path: string; content: string; replaced?: string };

const MAX_TEXT_BYTES = 1024 * 1024;

const textOf = (bytes: Buffer | undefined) => bytes && decodeText(bytes);

/** Returns what a step made. It did not make a content that it only moved about. */
function outputsOf({ edits }: Outcome): Output[] {
  const taken = new Set(edits.map(({ before }) => contentOf(before)));
  return edits.flatMap(({ path, before, after }) => {
    const content = contentOf(after);
    return content && !taken.has(content) ? { path, content, replaced: contentOf(before) } : [];
  });
}

/** Returns the contents that a step removed or overwrote, and left nowhere else. */
function destroyedBy({ edits }: Outcome): string[] {
  const left = new Set(edits.map(({ after }) => contentOf(after)));
  return edits.flatMap(({ before }) => contentOf(before) ?? []).filter((content) => !left.has(content));
}

/** Which of a step's outputs could have been made from a loss. */
function suspectsIn({ reads, isOpenEnded, sources }: Outcome, loss: Loss): Loss["suspects"] {
  // Whether a single file has suffered from an unknown loss shows in its fingerprint.
  const isChecked = (path: string) => sources.some((source) => source.path === path && source.fingerprint);
  if (reads.some((path) => (loss.path === ANYWHERE ? !isChecked(path) : overlaps(path, loss.path)))) return "all";
  return isOpenEnded ? loss.suspects : "none";
}

/** Returns the finder of last copies for an undo of these steps. */
export function createLastCopyFinder(steps: readonly Outcome[], store: Store): LastCopyFinder {
  const emptyHash = hashContent(Buffer.of());
  const inputs = inputsOf(steps).filter(({ content }) => content !== emptyHash);
  const originals = inputs.filter(({ isOriginal }) => isOriginal);
  const inputsByContent = Map.groupBy(inputs, ({ content }) => content);
  const outputs = new Map(steps.map((step) => [step, outputsOf(step)]));
  const outputsByPath = new Map(outputs.entries().map(([step, all]) => [step, Map.groupBy(all, ({ path }) => path)]));
  const destroyed = new Set(steps.flatMap(destroyedBy));
  const slicer = createTimeSlicer();
  const keptText = (content = "") => textOf(isHash(content) ? store.get(content, MAX_TEXT_BYTES) : undefined);
  const recipients = [...outputs].flatMap(([{ isOpenEnded }, made]) =>
    made.map(
      ({ content, replaced }): Recipient => ({
        content,
        isOpenEnded,
        read: () => ({ before: keptText(replaced), after: keptText(content) }),
      }),
    ),
  );

  /** Looks for an input on the disk, and returns its loss if it is not there. */
  function lossOf({ path, content, places, isSource }: Input, disk: Preview): Loss | undefined {
    const taken = places.filter((place) => ignoreErrors(() => disk.kindAt(place) !== "absent"));
    // Of a folder, and of a moved file that has no copy, it is only known that something was there.
    const cannotCompare = content === "" || (!isSource && !isHash(content));
    const isThere = cannotCompare
      ? taken.length > 0 && !destroyed.has(content)
      : taken.some((place) => ignoreErrors(() => disk.holds(place, content)));
    if (isThere) return undefined;
    // Of a file that is still there in another version, `findMovedText` follows what is gone. That takes a copy.
    const isEdited = taken.length > 0 && (isSource || keptText(content) !== undefined);
    return { path, suspects: isEdited ? "new" : "all", hash: isHash(content) ? content : undefined };
  }

  async function missingAmong(wanted: readonly Input[], disk: Preview): Promise<{ input: Input; loss: Loss }[]> {
    const missing = [];
    for (const input of wanted) {
      await slicer.yieldIfDue();
      const loss = lossOf(input, disk);
      if (loss) missing.push({ input, loss });
    }
    return missing;
  }

  async function addLastCopies(lastCopies: LastCopies, recorded: readonly Loss[], disk: Preview): Promise<void> {
    const suspected = new Map<Outcome, Loss["suspects"]>();
    const donors: Donor[] = [];
    function keep(content: string | undefined, origin: string): void {
      if (content && content !== emptyHash && !lastCopies.has(content)) lastCopies.set(content, origin);
    }
    function keepOutputs(step: Outcome, suspects: Loss["suspects"], origin: string): void {
      if (suspects === "none" || suspected.get(step) === "all" || suspected.get(step) === suspects) return;
      suspected.set(step, suspects);
      for (const { content, replaced } of outputs.get(step) ?? [])
        if (suspects === "all" || !replaced || keptText(content) === undefined) keep(content, origin);
    }
    /** Keeps what could have been made from a loss. A backup may come before it, or be fetched from $TMPDIR after it. */
    function keepWhatCameOf(loss: Loss, origin: string, input?: Input): void {
      keep(loss.hash, origin);
      for (const step of input?.isSource ? [input.step] : steps) keepOutputs(step, suspectsIn(step, loss), origin);
      if (input && !input.isSource) {
        const successors = outputsByPath.get(input.step)?.get(pathAfter(input.step.moves, input.path));
        for (const { path, content } of successors ?? [])
          if (!ignoreErrors(() => disk.holds(path, content))) keep(content, origin);
      }
      const presentText = () => textOf(ignoreErrors(() => disk.bytesAt(loss.path, MAX_TEXT_BYTES)));
      if (loss.hash) donors.push({ origin, read: () => ({ before: keptText(loss.hash), after: presentText() }) });
    }

    for (const loss of recorded) keepWhatCameOf(loss, loss.path);
    const missing = await missingAmong(originals, disk);
    const missingInputs = new Set(missing.map(({ input }) => input));
    const present = new Set(originals.filter((input) => !missingInputs.has(input)).map(({ content }) => content));
    // Of several files with the same content, one is enough.
    for (const { input, loss } of missing)
      if (!loss.hash || !present.has(loss.hash)) keepWhatCameOf(loss, loss.path, input);

    const followed = new Set<string>();
    while (donors.length > 0 || followed.size < lastCopies.size) {
      // A last copy that a step took in has to be on disk, just as an original does.
      for (const [content, origin] of lastCopies) {
        if (followed.has(content)) continue;
        followed.add(content);
        const made = inputsByContent.get(content)?.filter(({ isOriginal }) => !isOriginal) ?? [];
        for (const { input, loss } of await missingAmong(made, disk)) keepWhatCameOf(loss, origin, input);
      }
      for (const [content, origin] of await findMovedText(donors.splice(0), recipients)) keep(content, origin);
    }
  }

  return {
    addLastCopies,
    async findLosses(disk) {
      const edited = originals.filter(({ isSource }) => !isSource);
      return (await missingAmong(edited, disk)).map(({ loss }) => loss);
    },
  };
}
