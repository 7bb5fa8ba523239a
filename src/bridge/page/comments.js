// Comments on the lines of a diff: keeping them, finding their line again after the diff has changed, and making a
// prompt of them.

/** @import { DiffFile, DiffLine } from "../protocol.ts" */

import { textOf } from "./diff-rows.js";
import { button, fill, form, h, icon } from "./dom.js";
import { inBrowser } from "./storage.js";

/**
 * A comment. `line` is a number in the old file if `isRemoved`, and `code` is the text of that line.
 * @typedef {{ id: string, path: string, line: number, isRemoved: boolean, code: string, text: string }} Comment
 */

/**
 * Returns the line that a comment is about: the nearest one that still has its text.
 * @param {Comment} comment
 * @param {DiffFile} file
 */
export function lineOf({ line, isRemoved, code }, file) {
  const distance = (/** @type {DiffLine} */ each) => Math.abs((each.new ?? each.old ?? 0) - line);
  return file.hunks
    .flatMap(({ lines }) => lines)
    .filter((each) => (each.sign === "-") === isRemoved && textOf(each) === code)
    .sort((a, b) => distance(a) - distance(b))[0];
}

/** @param {Comment} comment */
const placeOf = ({ path, line, isRemoved }) => `${path}:${line}${isRemoved ? " (a removed line)" : ""}`;

/**
 * Returns the prompt that asks for these comments to be dealt with.
 * @param {Comment[]} comments
 */
export function promptOf(comments) {
  const ordered = comments.toSorted((a, b) => a.path.localeCompare(b.path) || a.line - b.line);
  const sections = ordered.map((comment) => `${placeOf(comment)}\n> ${comment.code.trim()}\n${comment.text.trim()}`);
  return ["Address these review comments.", ...sections].join("\n\n");
}

/**
 * Opens a repository's comments that have not been sent, which all tabs share. Each is stored under a key of its own, so
 * that no tab can overwrite another's.
 * @param {string} repo
 * @param {{ closed: AbortSignal, onCount(): void, onOtherTab(): void }} listeners
 */
export function openComments(repo, { closed, onCount, onOtherTab }) {
  const prefix = `${repo}\n`;
  /** @type {Map<string, Comment>} */
  const all = new Map();
  const written = () => [...all.values()].filter(({ text }) => text.trim());
  inBrowser.watch("comment", prefix, closed, (id, stored, isLater) => {
    if (stored) all.set(id, Object.assign(all.get(id) ?? stored, stored));
    else all.delete(id);
    if (isLater) onOtherTab();
  });
  return {
    written,
    /** @type {(comment: Comment, text: string) => void} */
    setText(comment, text) {
      const count = written().length;
      all.set(comment.id, Object.assign(comment, { text }));
      inBrowser.set("comment", text.trim() ? comment : undefined, prefix + comment.id);
      if (count !== written().length) onCount();
    },
    /** @param {string} path */
    on: (path) => [...all.values()].filter((comment) => comment.path === path),
    /** @type {(path: string, line: DiffLine) => Comment} */
    add(path, line) {
      const comment = {
        // The time comes first, so that they keep their order.
        id: `${Date.now()}-${crypto.randomUUID()}`,
        path,
        line: line.new ?? line.old ?? 0,
        isRemoved: line.sign === "-",
        code: textOf(line),
        text: "",
      };
      all.set(comment.id, comment);
      return comment;
    },
    /** @param {Comment[]} gone */
    remove(gone) {
      for (const { id } of gone) {
        all.delete(id);
        inBrowser.set("comment", undefined, prefix + id);
      }
      onCount();
    },
  };
}

/** @typedef {ReturnType<typeof openComments>} Comments */

/** @type {WeakMap<Comment, HTMLElement>} */
const boxes = new WeakMap();

/**
 * Creates the box of a comment, or returns the one in which it is being written. Every key that is typed there is kept.
 * @param {Comment} comment
 * @param {Comments} comments
 * @param {{ onDone(): void, showsCode?: boolean }} options `onDone` is called when the box gives up the focus.
 */
export function commentBox(comment, comments, { onDone, showsCode }) {
  const open = boxes.get(comment);
  const typedIn = open?.querySelector("textarea");
  // Another tab may have changed it.
  if (typedIn && typedIn.value !== comment.text) typedIn.value = comment.text;
  if (open && typedIn) return open;
  const element = h("div", "comment");
  boxes.set(comment, element);
  const place = showsCode ? placeOf(comment) : `${comment.isRemoved ? "Removed line" : "Line"} ${comment.line}`;
  const heading = () => h("span", "comment-place", icon("comment"), place);

  function remove() {
    comments.remove([comment]);
    element.remove();
    onDone();
  }
  function show() {
    const actions = [button("link", () => edit().focus(), "Edit"), button("link", remove, "Delete")];
    fill(
      element,
      h("header", "", heading(), actions),
      showsCode && h("pre", "", comment.code.trim()),
      h("p", "", comment.text),
    );
  }
  function finish() {
    if (!comment.text.trim()) return remove();
    show();
    onDone();
  }
  function edit() {
    const field = h("textarea", { rows: 2, "aria-label": "Comment", placeholder: "What should change here?" });
    field.value = comment.text;
    field.addEventListener("input", () => comments.setText(comment, field.value));
    field.addEventListener("keydown", (event) => {
      if (event.isComposing || !(event.key === "Escape" || (event.key === "Enter" && !event.shiftKey))) return;
      event.preventDefault();
      event.stopPropagation();
      finish();
    });
    const actions = h("div", "actions", h("button", "primary", "Save comment"), button("secondary", remove, "Discard"));
    fill(element, h("header", "", heading()), form("stack", finish, field, actions));
    field.selectionStart = field.value.length;
    return field;
  }
  if (comment.text) show();
  else edit();
  return element;
}
