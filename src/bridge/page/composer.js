// Where a message is written. A draft is kept for each session, and comes back if it could not be sent.

/** @import { Command } from "../../host/commands.ts" */
/** @import { SessionState, UnsentMessage } from "../../host/events.ts" */
/** @import { Image } from "../../host/shared.ts" */
/** @import { Send } from "./api.js" */

import { createControls } from "./controls.js";
import { report, toast } from "./dialogs.js";
import { button, fill, form, h, icon, iconButton } from "./dom.js";
import { inBrowser, inTab } from "./storage.js";
import { createSuggestions } from "./suggestions.js";

const IMAGE_TYPES = ["image/png", "image/jpeg", "image/webp", "image/gif"];
const MAX_IMAGE_MIB = 20;

/** A session that is not saved has no lasting id, so its draft is the repository's. @param {SessionState} state */
const draftScope = ({ id, isSaved, cwd }) => (isSaved ? id : cwd);

/** @type {(file: File) => Promise<Image>} */
async function readImage(file) {
  if (!IMAGE_TYPES.includes(file.type)) throw new Error(`${file.name} is not a PNG, JPEG, WebP or GIF image.`);
  if (file.size > MAX_IMAGE_MIB * 1024 ** 2) throw new Error(`${file.name} is over ${MAX_IMAGE_MIB} MiB.`);
  const reader = new FileReader();
  await new Promise((resolve) => {
    reader.addEventListener("loadend", resolve);
    reader.readAsDataURL(file);
  });
  return { name: file.name, mediaType: file.type, data: String(reader.result).split(",")[1] ?? "" };
}

/**
 * Creates the composer. `run` sends a command and shows what it gives, and resolves to whether it was accepted.
 * @param {{ send: Send, run(command: Command): Promise<boolean>, canStartTurns(): boolean }} session
 */
export function createComposer({ send, run, canStartTurns }) {
  const field = h("textarea", { rows: 1, "aria-label": "Message" });
  const attachments = h("div", "attachments");
  const filePicker = h("input", { type: "file", accept: IMAGE_TYPES.join(), multiple: true, hidden: true });
  const sendButton = h("button", { class: "send", title: "Send (Enter)", "aria-label": "Send" }, icon("send"));
  const stop = () => run({ type: "interrupt" });
  const stopButton = button(
    { class: "secondary stop", title: "Stop the turn (Esc)", hidden: true },
    stop,
    icon("stop"),
    "Stop",
  );
  const controls = createControls(send);
  const suggestions = createSuggestions(field, send);
  /** @type {Image[]} */
  let images = [];
  /** @type {SessionState | undefined} */
  let state;

  /** The tab's copy is safe from other tabs on the same session, and the browser's outlives the tab. */
  function saveDraft() {
    for (const store of [inTab, inBrowser]) if (state) store.set("draft", field.value, draftScope(state));
  }

  function updateSendButton() {
    sendButton.disabled = !field.value.trim() && images.length === 0;
  }

  function onEdited() {
    updateSendButton();
    saveDraft();
  }

  /** @param {Image[]} attached */
  function setImages(attached) {
    images = attached;
    const thumbnails = images.map((image) => {
      const remove = iconButton("close", `Remove ${image.name}`, () =>
        setImages(images.filter((each) => each !== image)),
      );
      return h("div", "", h("img", { alt: image.name, src: `data:${image.mediaType};base64,${image.data}` }), remove);
    });
    fill(attachments, thumbnails);
    onEdited();
  }

  /** @param {FileList | null | undefined} files */
  async function attach(files) {
    for (const file of [...(files ?? [])]) await readImage(file).then((image) => setImages([...images, image]), report);
  }

  /** @param {Pick<UnsentMessage, "text" | "images">[]} messages */
  function restore(messages) {
    field.value = [...messages.map(({ text }) => text), field.value].filter(Boolean).join("\n\n");
    setImages([...messages.flatMap((message) => message.images), ...images]);
  }

  async function submit(afterTurn = false) {
    if (sendButton.disabled) return;
    const message = { text: field.value, images };
    if (!canStartTurns() && !state?.isBusy && !message.text.startsWith("/"))
      return toast("With --broker, a turn starts on the page that answers the model calls.", "error");
    field.value = "";
    setImages([]);
    field.dispatchEvent(new Event("input"));
    if (!(await run({ type: "input", ...message, afterTurn }))) restore([message]);
  }

  /** @type {(event: KeyboardEvent) => boolean} */
  function takesKey(event) {
    if (event.isComposing) return false;
    if (suggestions.takes(event)) return true;
    if (event.key !== "Enter" || event.shiftKey) return false;
    void submit(event.altKey);
    return true;
  }

  const attachButton = iconButton("image", "Attach an image", () => filePicker.click());
  const tools = h("div", "tools", attachButton, controls.elements, stopButton, sendButton);
  const element = form("composer", () => submit(), suggestions.element, attachments, field, tools, filePicker);
  field.addEventListener("input", onEdited);
  field.addEventListener("keydown", (event) => takesKey(event) && event.preventDefault());
  field.addEventListener("paste", (event) => {
    // Text that is copied from a document often comes with a picture of itself.
    if (!event.clipboardData?.files.length || event.clipboardData.types.includes("text/rtf")) return;
    event.preventDefault();
    void attach(event.clipboardData.files);
  });
  element.addEventListener("dragover", (event) => event.preventDefault());
  element.addEventListener("drop", (event) => {
    if (event.dataTransfer?.files.length) event.preventDefault();
    void attach(event.dataTransfer?.files);
  });
  filePicker.addEventListener("change", async () => {
    await attach(filePicker.files);
    filePicker.value = "";
  });

  return {
    element,
    restore,
    focus: () => field.focus(),
    hasDraft: () => field.value !== "",
    /** @param {SessionState} now */
    update(now) {
      const scope = draftScope(now);
      if (now.id !== state?.id) field.value = inTab.get("draft", scope) ?? inBrowser.get("draft", scope) ?? "";
      state = now;
      const idle = canStartTurns() ? "Describe a task, / commands, @ files" : "/ for commands";
      field.placeholder = now.isBusy ? "Steer the running turn" : idle;
      stopButton.hidden = !now.isBusy;
      controls.update(now);
      updateSendButton();
      // An empty field must not erase what another tab has typed.
      if (field.value) saveDraft();
    },
  };
}
