// The scrolling column of a review's files, with the cursor that moves through them.

/** @import { DiffFile, Review } from "../protocol.ts" */
/** @import { Comments } from "./comments.js" */
/** @import { FileContext, FileView } from "./file-view.js" */

import { request } from "./api.js";
import { commentBox } from "./comments.js";
import { createCursor } from "./cursor.js";
import { report } from "./dialogs.js";
import { h } from "./dom.js";
import { inListOrder } from "./file-list.js";
import { createFileView } from "./file-view.js";
import { inBrowser } from "./storage.js";

/** This many blocks of rows are drawn ahead of need, which lets the browser's own search find their text. */
const MAX_BLOCKS_AHEAD = 600;
const SLICE_MS = 8;
/** What is in sight is painted before any of that begins. */
const FIRST_SLICE_DELAY_MS = 1000;
const MAX_VIEWED_REMEMBERED = 2000;

/**
 * Redraws, and gives the focus back to a comment that is being typed. Otherwise its next letters would be shortcuts.
 * @param {() => void} redraw
 */
function keepingFocus(redraw) {
  const focused = document.activeElement;
  redraw();
  if (focused instanceof HTMLTextAreaElement && focused !== document.activeElement) focused.focus();
}

/**
 * What the pane needs from the review.
 * @typedef {object} PaneSource
 * @property {string} repo
 * @property {Comments} comments
 * @property {() => boolean} isSplit
 * @property {(file: DiffFile) => boolean} accepts Whether the filter lets a file through.
 * @property {() => void} onViewed
 */

/**
 * Creates the pane.
 * @param {PaneSource} source
 */
export function createDiffPane({ repo, comments, isSplit, accepts, onViewed }) {
  const pane = h("div", { class: "files", tabindex: 0, "aria-label": "Diffs" });
  const viewed = new Set(inBrowser.get("viewed", repo));
  /** @type {FileView[]} */
  let views = [];
  let aheadTimer = 0;

  const shownViews = () => views.filter(({ file }) => accepts(file));
  const viewOf = (/** @type {string} */ path) => views.find(({ file }) => file.path === path);
  function viewInSight() {
    const top = pane.getBoundingClientRect().top + 40;
    return shownViews().find(({ element }) => element.getBoundingClientRect().bottom > top);
  }
  const cursor = createCursor(shownViews, viewInSight);
  const focus = () => pane.focus({ preventScroll: true });

  /** @type {FileContext} */
  const context = {
    comments,
    focus,
    isSplit,
    isViewed: (file) => viewed.has(file.version),
    setViewed(file, isViewed) {
      // They are read again, since another tab may have marked some.
      const marks = (inBrowser.get("viewed", repo) ?? []).filter((version) => version !== file.version);
      inBrowser.set("viewed", (isViewed ? [...marks, file.version] : marks).slice(-MAX_VIEWED_REMEMBERED), repo);
      if (isViewed) viewed.add(file.version);
      else viewed.delete(file.version);
      onViewed();
    },
    async wholeFile({ path, from }) {
      const { files } = await request("/page/changes", { repo, wholeFiles: from ? [path, from] : [path] });
      const { hunks = [], note = "It has no uncommitted change." } = files.find((file) => file.path === path) ?? {};
      const lines = hunks.flatMap((hunk) => hunk.lines);
      if (lines.length === 0) throw new Error(`The other lines of ${path} cannot be shown. ${note}`);
      return lines.filter(({ sign }) => sign !== "-");
    },
    select(path, row, side) {
      const view = viewOf(path);
      if (view) cursor.select(view, row, side);
    },
  };

  function drawAhead(blocks = MAX_BLOCKS_AHEAD) {
    clearTimeout(aheadTimer);
    const delayMs = blocks === MAX_BLOCKS_AHEAD ? FIRST_SLICE_DELAY_MS : 4 * SLICE_MS;
    aheadTimer = window.setTimeout(() => {
      let left = blocks;
      const until = performance.now() + SLICE_MS;
      for (const view of views) while (left > 0 && performance.now() < until && view.drawMore()) left--;
      if (left < blocks) drawAhead(left);
    }, delayMs);
  }

  /** @type {(review: Omit<Review, "unchanged">, placeholder: HTMLElement) => void} */
  function show({ files, notes }, placeholder) {
    const earlier = new Map(views.map((view) => [view.file.version, view]));
    views = inListOrder(files).map((file) => earlier.get(file.version) ?? createFileView(file, context));
    const shown = shownViews().map(({ element }) => element);
    const homeless = comments.written().filter(({ path }) => !viewOf(path));
    const boxes = homeless.map((comment) => commentBox(comment, comments, { onDone: focus, showsCode: true }));
    const wanted = [
      ...notes.map((note) => h("p", "file-note", note)),
      ...boxes,
      ...(shown.length > 0 ? shown : [placeholder]),
    ];
    // A file that stays is not moved, so the scroll position is kept.
    const kept = new Set(/** @type {Element[]} */ (wanted));
    for (const child of [...pane.children]) if (!kept.has(child)) child.remove();
    let next = pane.firstElementChild;
    for (const element of wanted) {
      if (element === next) next = next.nextElementSibling;
      else pane.insertBefore(element, next);
    }
    drawAhead();
  }

  function markViewed() {
    const view = cursor.place()?.view;
    if (!view) return;
    const isViewed = !context.isViewed(view.file);
    view.setViewed(isViewed);
    cursor.moveTo(view, -1, "start");
    if (isViewed) cursor.byFile(1);
  }

  return {
    element: pane,
    focus,
    isViewed: context.isViewed,
    shownFiles: () => shownViews().map(({ file }) => file),
    /** Returns the path of the file that is being read. */
    currentPath: () => cursor.place()?.view.file.path ?? "",
    /** Shows a review's files, or `placeholder` if none passes the filter. @type {typeof show} */
    show: (review, placeholder) => keepingFocus(() => show(review, placeholder)),
    redraw() {
      const redrawFiles = () => {
        for (const view of views) view.redraw();
      };
      keepingFocus(() => cursor.keepPlace(redrawFiles));
      drawAhead();
    },
    /** @param {string} path */
    goTo(path) {
      const view = viewOf(path);
      view?.unfold();
      if (view) cursor.moveTo(view, -1, "start");
    },
    keys: {
      j: () => cursor.byLine(1),
      k: () => cursor.byLine(-1),
      n: () => cursor.byChange(1),
      p: () => cursor.byChange(-1),
      "]": () => cursor.byFile(1),
      "[": () => cursor.byFile(-1),
      h: () => cursor.toSide(0),
      l: () => cursor.toSide(1),
      c: cursor.comment,
      e: () => cursor.expand().catch(report),
      v: markViewed,
      x: () => cursor.place()?.view.toggleFold(),
    },
  };
}
