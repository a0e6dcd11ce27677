// Shows the room's state in the bar and the side panel of annotation/room.html.

import { html } from "../viewer/dom.js";
import { TAKE_KEYS } from "./reading-commands.js";

const NOTICE_MS = 4000;

function saveState({ waiting, trouble, turnedDown }) {
  if (!waiting) return ["saved", "Saved"];
  if (turnedDown) return ["trouble", "Not saved"];
  if (!trouble) return ["saving", "Saving…"];
  return [trouble, `${trouble === "offline" ? "Offline" : "Signed out"}: ${waiting} kept in this browser`];
}

function otherRead({ name, summary, colour, marks }, index) {
  const key = TAKE_KEYS[index] ? [html("kbd", {}, TAKE_KEYS[index])] : [];
  const button = html("button", { type: "button", "data-command": `take-${index}` }, "Take", ...key);
  const remark = marks.comment ? [html("q", {}, marks.comment)] : [];
  const entry = html("li", {}, html("strong", {}, name), button, html("span", {}, summary), ...remark);
  entry.style.setProperty("--colour", colour);
  return entry;
}

export class Panel {
  #room;
  #shown = null;
  #noticeTimer;

  constructor(room) {
    this.#room = room;
    this.comment = this.#part("comment");
    this.comment.addEventListener("input", () => {
      room.sheet.edit({ ...room.sheet.marks, comment: this.comment.value.toWellFormed() }, "typing");
    });
    this.comment.addEventListener("keydown", (event) => {
      const leaves = event.key === "Escape" || (event.key === "Enter" && !event.shiftKey);
      if (!leaves || event.isComposing) return;
      event.preventDefault();
      room.viewer.stage.focus();
    });
  }

  notify(text) {
    this.#part("notice").textContent = text;
    clearTimeout(this.#noticeTimer);
    if (text) this.#noticeTimer = setTimeout(() => this.notify(""), NOTICE_MS);
  }

  render() {
    const { sheet, worklist, outbox, index, editable } = this.#room;
    const { entries, finished } = worklist;
    this.#write("position", `${index + 1} of ${entries.length}`);
    this.#write("name", sheet?.name || `Image ${entries[index].number}`);
    this.#write("finished", `${finished} of ${entries.length} finished`);
    this.#part("done").hidden = !entries[index].done;
    Object.assign(this.#part("progress"), { max: entries.length, value: finished });

    const [state, text] = saveState(outbox);
    this.#write("save", text);
    this.#part("save").dataset.state = state;
    for (const button of document.querySelectorAll("[data-when-all-saved]")) {
      button.hidden = finished < entries.length;
      button.disabled = outbox.waiting > 0;
    }

    this.comment.disabled = !editable;
    const comment = sheet?.marks.comment ?? "";
    if (this.comment.value !== comment) this.comment.value = comment;
    document.querySelectorAll("[data-count]").forEach((count, index) => {
      const label = this.#room.config.classes[index];
      count.textContent = sheet?.marks.boxes.filter((box) => box.label === label).length || "";
    });
    this.#renderSuggestions(sheet);
  }

  #renderSuggestions(sheet) {
    const open = sheet?.suggestions.filter(({ kind }) => kind === "model").length;
    this.#part("model").hidden = !sheet?.proposals.length;
    this.#write("proposals", open ? `${open} to decide. None counts until you accept it.` : "All decided.");
    this.#part("others").hidden = !sheet?.others.length;
    if (sheet && sheet !== this.#shown) this.#part("reads").replaceChildren(...sheet.others.map(otherRead));
    this.#shown = sheet;
  }

  // Writing the same text again would make a screen reader repeat it.
  #write(name, text) {
    if (this.#part(name).textContent !== text) this.#part(name).textContent = text;
  }

  #part(name) {
    return document.getElementById(`room-${name}`);
  }
}
