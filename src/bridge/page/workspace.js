// The page once a repository is chosen. It follows one session at a time, and finds it again after any break.

/** @import { Command } from "../../host/commands.ts" */
/** @import { SessionState } from "../../host/events.ts" */
/** @import { BridgeInfo, Repository, WatchLine } from "../protocol.ts" */
/** @import { Send } from "./api.js" */
/** @import { ViewName } from "./top-bar.js" */

import { ApiError, request, watch } from "./api.js";
import { createChat } from "./chat.js";
import { report, showView, toast } from "./dialogs.js";
import { button, fill, h, icon, isTyping, spinner } from "./dom.js";
import { messageOf } from "./format.js";
import { createReview } from "./review.js";
import { createSessionList } from "./session-list.js";
import { showShortcuts } from "./shortcuts.js";
import { inBrowser, inTab } from "./storage.js";
import { createTopBar } from "./top-bar.js";

const RECONNECT_MS = 1000;

/**
 * Opens a repository's workspace. It stops when `closed` aborts.
 * @param {{ info: BridgeInfo, repo: Repository, closed: AbortSignal, chooseRepository(): void, onUnpaired(): void }} source
 */
export function openWorkspace({ info, repo, closed, chooseRepository, onUnpaired }) {
  /** @type {SessionState | undefined} */
  let state;
  let view = inTab.get("view") ?? "chat";
  let isConnected = true;
  let hasFailed = false;
  let following = new AbortController();

  /** @type {Send} */
  async function send(command) {
    if (!state) throw new Error("No session is open.");
    return (await request("/page/command", { sessionId: state.id, command })).result;
  }

  /** Sends a command, shows what it gives, and resolves to whether it was accepted. @param {Command} command */
  async function run(command) {
    try {
      const result = await send(command);
      if (result?.type === "draft") chat.draft(result.text);
      else if (result && result.type !== "input_kind") showView(result, run);
      return true;
    } catch (error) {
      report(error);
      return false;
    }
  }

  /** @param {string} text */
  async function sendPrompt(text) {
    if (info.adapter === "broker") {
      await navigator.clipboard.writeText(text).then(() => toast(`Copied. Send it from ${info.origin}.`), report);
      return false;
    }
    const isSent = await run({ type: "prompt", text });
    if (isSent) setView("chat");
    return isSent;
  }

  /** @param {string} [path] */
  function showChanges(path) {
    const reading = setView("changes");
    if (path) void reading?.then(() => review.openFile(path));
  }

  /** @param {boolean} [isOpen] */
  const setDrawer = (isOpen) => element.classList.toggle("has-drawer", isOpen);
  const topBar = createTopBar(repo, { setView, chooseRepository, toggleDrawer: () => setDrawer() });
  const chat = createChat({ info, repo, send, run, review: showChanges });
  const review = createReview({
    repo: repo.path,
    closed,
    sessionId: () => state?.id,
    run,
    sendPrompt,
    onCount: topBar.setCount,
    setDrawer,
  });
  const sessions = createSessionList(repo.path, openSession);
  const banner = h("div", { role: "alert" });
  const shade = h("div", "shade");
  const main = h("main", "", banner, chat.element, review.element);
  const element = h("div", "workspace", topBar.element, h("aside", "", sessions.element, review.sidebar), shade, main);
  shade.addEventListener("click", () => setDrawer(false));

  function drawStatus() {
    const busy = state?.question ? "waiting" : state?.isBusy && "working";
    topBar.setStatus(isConnected ? busy || (hasFailed ? "failed" : "ready") : "disconnected");
    const kind = isConnected ? (view === "changes" && busy === "waiting" ? "waiting" : "") : "disconnected";
    if (banner.dataset.kind === kind) return;
    banner.dataset.kind = kind;
    const lost = h(
      "div",
      "banner danger",
      spinner(),
      "The connection to flash is lost. Trying again. Your drafts are kept.",
    );
    const waits = h(
      "div",
      "banner",
      icon("shield"),
      "flash is waiting for your answer.",
      button("link", () => setView("chat"), "Go to the chat"),
    );
    fill(banner, kind === "disconnected" && lost, kind === "waiting" && waits);
  }

  /** @param {ViewName} chosen */
  function setView(chosen) {
    view = chosen;
    inTab.set("view", view);
    element.dataset.view = view;
    topBar.setView(view);
    setDrawer(false);
    drawStatus();
    (view === "chat" ? chat : review).focus();
    return view === "changes" ? review.refresh() : undefined;
  }

  /** @param {WatchLine} line */
  function onLine(line) {
    const isFirst = line.type === "snapshot" && !state;
    if (line.type === "snapshot" || line.type === "state") {
      state = line.state;
      sessions.update(state);
    }
    if (line.type === "snapshot") {
      isConnected = true;
      hasFailed = false;
      for (const store of [inTab, inBrowser]) store.set("session", line.state.id, repo.path);
      send({ type: "load_usage" }).catch(() => {});
    }
    if (line.type === "turn_start" || line.type === "turn_end")
      hasFailed = line.type === "turn_end" && line.stop === "error";
    chat.show(line);
    drawStatus();
    if (isFirst && view === "chat") chat.focus();
    const isEdit = line.type === "result" && line.changes && view === "changes";
    if (isEdit || line.type === "turn_end" || line.type === "restored" || line.type === "snapshot")
      void review.refresh();
  }

  /** @type {(sessionId: string | undefined, signal: AbortSignal) => Promise<void>} */
  async function follow(sessionId, signal) {
    for (let isRetry = false; !signal.aborted; isRetry = true) {
      try {
        // A bridge that has been started again has no selection.
        if (isRetry) await request("/repo/select", { path: repo.path });
        await watch({ repo: repo.path, sessionId: state?.id ?? sessionId }, signal, onLine);
      } catch (error) {
        const code = error instanceof ApiError ? error.code : "";
        if (signal.aborted) return;
        if (code === "bad_token") return onUnpaired();
        if (!isRetry && code === "no_repo") continue;
        isConnected = code !== "disconnected";
        hasFailed = isConnected;
        drawStatus();
        if (hasFailed)
          return chat.showFailure(
            messageOf(error),
            () => openSession(sessionId),
            () => openSession(),
          );
        await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
      }
    }
  }

  /** @param {string} [sessionId] */
  function openSession(sessionId) {
    following.abort();
    following = new AbortController();
    state = undefined;
    setDrawer(false);
    chat.showOpening();
    void follow(sessionId, AbortSignal.any([following.signal, closed]));
  }

  /** Returns what a key does here, if anything. @param {KeyboardEvent} event */
  function actionOf(event) {
    const { key, ctrlKey, metaKey, altKey } = event;
    if (event.defaultPrevented || event.isComposing || document.querySelector("dialog")) return undefined;
    // AltGr, which types the brackets on many keyboards, is Ctrl with Alt.
    if ((ctrlKey && !altKey) || metaKey) {
      if (key === ".") return () => setView(view === "chat" ? "changes" : "chat");
      if (key === "k") return sessions.pick;
      return key === "Enter" && view === "changes" ? review.sendComments : undefined;
    }
    if (key === "Escape" && element.matches(".has-drawer")) return () => setView(view);
    if (key === "Escape" && view === "chat" && state?.isBusy) return () => run({ type: "interrupt" });
    if (isTyping(event)) return undefined;
    return key === "?" ? showShortcuts : view === "changes" ? review.keys[key] : undefined;
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const action = actionOf(event);
    if (action) event.preventDefault();
    action?.();
  }
  document.addEventListener("keydown", onKey, { signal: closed });
  /** The user may have edited files, or started a session, in another window. */
  function onFocus() {
    void sessions.refresh();
    if (view === "changes") void review.refresh();
  }
  window.addEventListener("focus", onFocus, { signal: closed });

  return {
    element,
    /** Starts it, once it is in the document. */
    start() {
      openSession(inTab.get("session", repo.path) ?? inBrowser.get("session", repo.path));
      void sessions.refresh();
      void setView(view);
    },
  };
}
