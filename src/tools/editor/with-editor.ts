// Makes the file tools work on an editor's buffers: they read its unsaved text, and their changes go through it. Only a
// call that the gate is running or previewing reaches the editor.

import { rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { UsageError } from "../../base/errors.ts";
import { lstatIfExists } from "../../base/files.ts";
import { randomHex } from "../../base/ids.ts";
import { isInside } from "../../base/paths.ts";
import { isSameVersion, makeFolders } from "../../system/file-changes.ts";
import { notWritten, SAVED_MEANWHILE, storeOnDisk } from "../text-writer.ts";
import {
  type Action,
  type Failure,
  type FileWrite,
  isFailure,
  type TextChange,
  type Tool,
  type ToolContext,
  type ToolResult,
} from "../tool.ts";
import { type Buffers, type EditorBuffer, isPlainText } from "./buffers.ts";

/** What the tools need of an editor. */
export type Editor = {
  buffers: Buffers;
  /** Returns a folder that the model cannot read, for copies of unsaved text. */
  privateFolder(): string;
  /** Takes each change that a call is about to make, or would make if it were approved. */
  onChange(change: TextChange): void;
};

/** The buffers of one call's files, by their real paths. */
type CallBuffers = Map<string, EditorBuffer>;

const MAX_BUFFERS_A_CALL = 100;

const isInProject = (real: string, { workspace: { root, added, scratch } }: ToolContext): boolean =>
  !isInside(scratch, real) && [root, ...added].some((folder) => isInside(folder, real));

/** Asks the editor for those of a call's files that are in the project. */
async function fetchBuffers({ effect }: Action, editor: Editor, context: ToolContext): Promise<CallBuffers> {
  const paths = new Set([...(effect.writes ?? []), ...(effect.reads ?? [])].map(({ real }) => real));
  const buffers: CallBuffers = new Map();
  for (const real of [...paths].filter((path) => isInProject(path, context)).slice(0, MAX_BUFFERS_A_CALL)) {
    const buffer = await editor.buffers.fetch(real, context.signal);
    if (buffer) buffers.set(real, buffer);
  }
  return buffers;
}

/** Runs an action, with its unsaved files read from copies of their buffers. */
async function runOnBuffers(
  action: Action,
  editor: Editor,
  buffers: CallBuffers,
  context: ToolContext,
): Promise<ToolResult> {
  const copies = new Map<string, string>();
  const reformatted: string[] = [];

  async function store(write: FileWrite): Promise<Failure | undefined> {
    const { path, before, bytes } = write;
    const buffer = buffers.get(path.real);
    const isForEditor = isInProject(path.real, context) && isPlainText(bytes) && (!before || isPlainText(before.bytes));
    // An editor that is behind sees the change on disk, and asks its user which text to keep.
    if (!isForEditor || buffer?.relation === "behind") return storeOnDisk(write);
    const stats = lstatIfExists(path.real);
    if (before ? !isSameVersion(stats, before.stats) : stats) return notWritten(path, SAVED_MEANWHILE);
    const removeFolders = makeFolders(dirname(path.real));
    try {
      if (await editor.buffers.save(path.real, { before, bytes, buffer }, context.signal)) reformatted.push(path.shown);
      return undefined;
    } catch (error) {
      removeFolders();
      if (error instanceof UsageError) return notWritten(path, error.message);
      throw error;
    }
  }

  function copyIfUnsaved(real: string, buffer: EditorBuffer | undefined): void {
    if (buffer?.relation !== "unsaved") return;
    const copy = copies.get(real) ?? join(editor.privateFolder(), randomHex(12));
    copies.set(real, copy);
    writeFileSync(copy, buffer.bytes, { mode: 0o600 });
  }

  async function load(real: string): Promise<void> {
    if (isInProject(real, context)) copyIfUnsaved(real, await editor.buffers.fetch(real, context.signal));
  }

  try {
    for (const [real, buffer] of buffers) copyIfUnsaved(real, buffer);
    const sourceOf = (real: string) => copies.get(real) ?? real;
    const result = await action.run({ ...context, editor: { load, sourceOf, onChange: editor.onChange, store } });
    const note = reformatted.length > 0 ? ` The editor reformatted ${reformatted.join(", ")} on saving.` : "";
    return { ...result, text: result.text + note };
  } finally {
    for (const copy of copies.values()) rmSync(copy, { force: true });
  }
}

/** Saves the user's unsaved text in the files that a call will change, so that an undo goes back to that text. */
async function saveUnsaved(action: Action, editor: Editor, context: ToolContext): Promise<CallBuffers> {
  const buffers = await fetchBuffers(action, editor, context);
  const unsaved = [...buffers].filter(([, { relation }]) => relation === "unsaved");
  if (unsaved.length === 0) return buffers;
  const preview = await runOnBuffers(action, editor, buffers, { ...context, isPreview: true });
  if (!preview.ok || !preview.diff) return buffers;
  for (const [real, buffer] of unsaved) {
    await editor.buffers.save(real, { before: buffer.disk, bytes: buffer.bytes, buffer }, context.signal);
    buffers.set(real, { ...buffer, relation: "same" });
  }
  return buffers;
}

function onEditorsFiles(action: Action, editor: Editor): Action {
  /** The buffers as `setUp` left them. */
  let prepared: CallBuffers | undefined;
  return {
    ...action,
    async setUp(context) {
      if (action.previews) prepared = await saveUnsaved(action, editor, context);
    },
    run: async (context) =>
      runOnBuffers(action, editor, prepared ?? (await fetchBuffers(action, editor, context)), context),
  };
}

/** Returns a tool that works on the editor's buffers, if it is one that reads or writes the text of files. */
export function withEditor(tool: Tool, editor: Editor): Tool {
  if (!tool.usesText) return tool;
  return {
    ...tool,
    async prepare(input, environment) {
      const action = await tool.prepare(input, environment);
      return isFailure(action) ? action : onEditorsFiles(action, editor);
    },
  };
}
