// The Changes view: it loads the changes, and surrounds their diffs with a toolbar, a list, and the bar that sends the
// comments as the next prompt.

/** @import { Command } from "../../host/commands.ts" */
/** @import { Review } from "../protocol.ts" */

import { ApiError, request } from "./api.js";
import { openComments, promptOf } from "./comments.js";
import { report } from "./dialogs.js";
import { createDiffPane } from "./diff-pane.js";
import { button, emptyState, fill, h, icon, iconButton, segmented, spinner } from "./dom.js";
import { createFileList } from "./file-list.js";
import { lineCounts, messageOf, plural } from "./format.js";
import { inBrowser } from "./storage.js";

/** Below this width, two sides would each be too narrow to read. */
const SPLIT_PIXELS = 860;
const SCOPES = /** @type {const} */ ({ uncommitted: "Uncommitted", session: "This session" });
const LAYOUTS = /** @type {const} */ ({ split: "Split", unified: "Unified" });

/**
 * What the review needs from the rest of the page.
 * @typedef {object} ReviewSource
 * @property {string} repo
 * @property {AbortSignal} closed
 * @property {() => string | undefined} sessionId
 * @property {(command: Command) => Promise<boolean>} run
 * @property {(text: string) => Promise<boolean>} sendPrompt
 * @property {(count: number) => void} onCount
 * @property {(isOpen: boolean) => void} setDrawer
 */

/**
 * Creates the review of a repository.
 * @param {ReviewSource} source
 */
export function createReview({ repo, closed, sessionId, run, sendPrompt, onCount, setDrawer }) {
  const comments = openComments(repo, { closed, onCount: drawAround, onOtherTab: drawComments });
  const list = createFileList({ open: openFile, onFilter: draw });
  const isSplit = () => isWide && layout === "split";
  const pane = createDiffPane({ repo, comments, isSplit, accepts: list.accepts, onViewed: drawAround });
  const totals = h("div", "totals");
  const sendBar = h("div", { class: "send-bar", hidden: true });
  let layout = inBrowser.get("layout") ?? "split";
  /** @type {keyof typeof SCOPES} */
  let scope = "uncommitted";
  let isWide = true;
  /** @type {Omit<Review, "unchanged">} */
  let review = { files: [], notes: [] };
  /** What shows while there is no file. */
  let placeholder = emptyState(spinner(), "Reading the changes");
  let lastLoad = Promise.resolve();
  let isLoadWaiting = false;

  async function sendComments() {
    const sent = comments.written();
    if (sent.length === 0 || sendBar.inert) return;
    sendBar.inert = true;
    if (await sendPrompt(promptOf(sent))) {
      comments.remove(sent);
      drawComments();
    }
    sendBar.inert = false;
  }

  function drawComments() {
    pane.redraw();
    draw();
  }

  /** Draws what surrounds the diffs: the list, the totals and the bar that sends the comments. */
  function drawAround() {
    const files = pane.shownFiles();
    const written = comments.written();
    const countOn = (/** @type {string} */ path) => written.filter((comment) => comment.path === path).length;
    list.draw(files.map((file) => ({ file, isViewed: pane.isViewed(file), comments: countOn(file.path) })));
    fill(totals, files.length > 0 && [h("strong", "", plural(files.length, "file")), lineCounts(files)]);
    sendBar.hidden = written.length === 0;
    const send = button({ class: "primary", title: "Ctrl+Enter" }, sendComments, "Send to flash", icon("send"));
    fill(sendBar, icon("comment"), h("span", "", plural(written.length, "comment")), send);
  }

  function draw() {
    pane.show(review, review.files.length > 0 ? emptyState(icon("diff"), "No file matches the filter") : placeholder);
    onCount(review.files.length);
    drawAround();
    list.markCurrent(pane.currentPath());
  }

  function noChanges() {
    const title = scope === "session" ? "This session has changed no files" : "No uncommitted changes";
    return emptyState(icon("diff"), title, h("p", "", "Changes show up here. Click a line's number to comment on it."));
  }

  /** @param {unknown} error */
  function failure(error) {
    const retry = () => request("/repo/select", { path: repo }).then(refresh, report);
    const more = [h("p", "", messageOf(error)), button("secondary", retry, "Try again")];
    return emptyState(icon("alert"), "The changes could not be read", ...more);
  }

  async function load() {
    const { files: had } = review;
    const versions = had.map(({ version }) => version);
    try {
      const wanted = { repo, versions, sessionId: scope === "session" ? sessionId() : undefined };
      const { files, unchanged, notes } = await request("/page/changes", wanted);
      const kept = new Set(unchanged);
      review = { files: [...files, ...had.filter(({ version }) => kept.has(version))], notes };
      placeholder = noChanges();
    } catch (error) {
      // What has been read stays readable while the bridge is away.
      if (error instanceof ApiError && error.code === "disconnected" && had.length > 0) return;
      review = { files: [], notes: [] };
      placeholder = failure(error);
    }
    draw();
  }

  /** Loads the changes again. However often it is called during one load, only one more follows. */
  function refresh() {
    if (isLoadWaiting) return lastLoad;
    isLoadWaiting = true;
    lastLoad = lastLoad.then(() => {
      isLoadWaiting = false;
      return load().catch(report);
    });
    return lastLoad;
  }

  /** @param {string} path */
  function openFile(path) {
    setDrawer(false);
    pane.focus();
    if (!pane.shownFiles().some((file) => file.path === path)) {
      list.clearFilter();
      draw();
    }
    pane.goTo(path);
    list.markCurrent(path);
  }

  const scopes = segmented("Which changes", SCOPES, scope, (chosen) => {
    scope = chosen;
    void refresh();
  });
  const layouts = segmented("Layout", LAYOUTS, layout, (chosen) => {
    layout = chosen;
    inBrowser.set("layout", layout);
    pane.redraw();
  });
  const undo = () => run({ type: "slash", name: "undo" });
  const undoButton = button(
    { class: "secondary undo", "aria-label": "Undo turn" },
    undo,
    icon("undo"),
    h("span", "", "Undo turn"),
  );
  const tools = [layouts.element, undoButton, iconButton("refresh", "Refresh", refresh)];
  const toolbar = h("div", "toolbar", scopes.element, totals, h("span", "spacer"), tools);
  const element = h("div", "review", toolbar, pane.element, sendBar);

  pane.show(review, placeholder);
  pane.element.addEventListener("scroll", () => list.markCurrent(pane.currentPath()), { passive: true });
  new ResizeObserver(() => {
    const fits = element.clientWidth >= SPLIT_PIXELS;
    if (element.clientWidth === 0 || fits === isWide) return;
    isWide = fits;
    layouts.element.hidden = !fits;
    pane.redraw();
  }).observe(element);

  /** @type {Record<string, (() => unknown) | undefined>} */
  const keys = {
    ...pane.keys,
    s: () => layouts.choose(layout === "split" ? "unified" : "split"),
    r: refresh,
    u: undo,
    "/"() {
      setDrawer(true);
      list.focusFilter();
    },
  };

  return { element, sidebar: list.element, keys, refresh, openFile, focus: pane.focus, sendComments };
}
