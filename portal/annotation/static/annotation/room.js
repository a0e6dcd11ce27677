// The reading room: one viewer, one worklist, one outbox.

import { ask } from "../portal.js";
import { Commands } from "../viewer/commands.js";
import { Viewer } from "../viewer/viewer.js";
import { askAboutConflict, askForEntry, askForRevision, tellRefusal } from "./dialogs.js";
import { drawTool } from "./draw-tool.js";
import { isComplete } from "./marks.js";
import { Outbox } from "./outbox.js";
import { Panel } from "./panel.js";
import { readingCommands } from "./reading-commands.js";
import { Worklist } from "./worklist.js";

const RETRY_MS = 3000;

class Room {
  index = 0;
  sheet = null;
  #visit = 0;
  #asking = false;

  constructor(root, config) {
    this.config = config;
    this.label = config.classes[0];
    this.viewer = new Viewer(root.querySelector(".viewer-stage"), { colours: config.colours });
    this.viewer.tools.draw = drawTool(this);
    this.viewer.setTool(this.label && !config.closed ? "draw" : "pan");
    this.outbox = new Outbox(config);
    this.worklist = new Worklist(config, this.outbox, (sheet, hint) => this.#save(sheet, hint));
    this.panel = new Panel(this);
    this.commands = new Commands(root, readingCommands(this), document);
    this.viewer.addEventListener("drawn", () => this.commands.refresh());
    this.outbox.addEventListener("change", () => this.#onAnswer());
  }

  get editable() {
    return Boolean(this.sheet) && !this.config.closed;
  }

  async start() {
    // Drafts from an earlier visit go first, so that what is fetched next includes them.
    await this.outbox.flush();
    if (this.#visit) return;
    const { entries } = this.worklist;
    const asked = entries.findIndex(({ number }) => number === this.config.start);
    await this.open(asked >= 0 ? asked : Math.max(0, entries.findIndex(({ done }) => !done)));
  }

  async open(index) {
    const visit = ++this.#visit;
    const stillThere = () => visit === this.#visit;
    this.viewer.showMessage("Loading…");
    // Without a sheet nothing can be edited, so no mark can land on the wrong image.
    Object.assign(this, { index, sheet: null });
    history.replaceState(null, "", `?image=${this.worklist.entries[index].number}`);
    this.panel.notify("");
    this.render();
    while (stillThere() && !this.sheet) {
      const loaded = await this.worklist.load(index).catch(() => null);
      if (!stillThere()) return;
      if (loaded) {
        this.sheet = loaded.sheet;
        this.viewer.show(loaded.image);
        this.render();
      } else {
        this.viewer.showMessage("The image could not be loaded: you may be offline or signed out. Trying again…");
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
    // After the frame that shows this image, which should have the processor to itself.
    requestAnimationFrame(() => setTimeout(() => stillThere() && this.worklist.prefetchAround(index, stillThere)));
  }

  finish() {
    const { sheet } = this;
    this.viewer.cancelDrag();
    if (!isComplete(sheet.marks)) {
      const first = sheet.suggestions.length ? "Accept a box (A), draw one" : "Draw a box, choose a grade";
      this.panel.notify(`Nothing is marked yet. ${first}, or mark No finding (N).`);
      return;
    }
    sheet.finish();
    const [next] = this.worklist.unfinishedAfter(this.index);
    if (next === undefined) ask("all-done");
    else this.open(next);
  }

  async showWorklist() {
    const chosen = await askForEntry(this.worklist.entries, this.index);
    if (chosen) this.open(Number(chosen));
  }

  async showHistory() {
    const { sheet } = this;
    await this.outbox.flush();
    const revisions = await fetch(`${this.config.reads_url}${sheet.id}/revisions`)
      .then((response) => response.json())
      .catch(() => this.panel.notify("The revisions could not be loaded."));
    const chosen = revisions && (await askForRevision(revisions, this.editable));
    if (chosen) sheet.edit(chosen.marks);
  }

  showBoxes(boxes) {
    const { classes, names } = this.config;
    this.viewer.setBoxes(boxes.map((box) => ({ ...box, label: names[classes.indexOf(box.label)] })));
  }

  render() {
    this.showBoxes(this.sheet?.boxes ?? []);
    this.panel.render();
    this.commands.refresh();
  }

  #save(sheet, hint) {
    sheet.token = this.outbox.put(sheet, hint);
    this.worklist.setDone(sheet.id, sheet.done);
    this.render();
  }

  async #onAnswer() {
    this.panel.render();
    if (this.#asking) return;
    this.#asking = true;
    for (let draft; (draft = this.outbox.turnedDown); ) await this.#resolve(draft);
    this.#asking = false;
  }

  // Show the image whose save was turned down, and settle which marks stand.
  async #resolve(draft) {
    const { read: id, answer } = draft;
    const index = this.worklist.indexOf(id);
    if (index >= 0) this.open(index);
    const keep = await (answer.outcome === "conflict" ? askAboutConflict(answer) : tellRefusal(answer));
    const state = { ...answer.theirs };
    if (keep) {
      Object.assign(state, { marks: draft.marks, done: draft.done });
      state.token = this.outbox.put({ id, ...state });
    }
    this.config.closed ||= answer.outcome === "closed";
    this.outbox.drop(draft);
    this.worklist.sheet(id)?.adopt(state);
    this.worklist.setDone(id, state.done);
    this.render();
  }
}

const config = JSON.parse(document.getElementById("room-config").textContent);
export const room = new Room(document.querySelector(".room"), config);
room.start();
