// One read while it is edited: its marks, the boxes suggested for it, the selection, and undo.

import { readerColour } from "../viewer/boxes.js";
import { addBox, changeBox, isComplete, reject, removeBox } from "./marks.js";

export class Sheet {
  // An own box's index, a suggestion's id, or null.
  selected = null;
  #undo = [];
  #redo = [];
  #run = null;
  #onChange;

  constructor(id, { token, marks, done, name, pixels, proposals, others }, onChange) {
    Object.assign(this, { id, token, marks, done, name, pixels, proposals });
    this.others = others.map((other, n) => ({ ...other, colour: readerColour(n) }));
    this.#onChange = onChange;
    if (!done) this.#selectProposal();
  }

  // The model's and other readers' boxes that have been neither accepted nor rejected.
  get suggestions() {
    const decided = new Set([...this.marks.rejected, ...this.marks.boxes.map((box) => box.accepted)]);
    return [
      ...this.proposals.map(({ id, ...box }) => ({ ...box, key: id, kind: "model" })),
      ...this.others.flatMap(({ id, name, colour, marks }) =>
        marks.boxes.map((box, n) => ({ ...box, key: `${id}-${n}`, kind: "reader", reader: name, colour })),
      ),
    ].filter(({ key }) => !decided.has(key));
  }

  get boxes() {
    const own = this.marks.boxes.map((box, index) => ({ ...box, key: index, kind: "own" }));
    return [...own, ...this.suggestions].map((box) => ({ ...box, selected: box.key === this.selected }));
  }

  get selectedBox() {
    return this.boxes.find(({ selected }) => selected);
  }

  get canUndo() {
    return this.#undo.length > 0;
  }

  get canRedo() {
    return this.#redo.length > 0;
  }

  // Edits in a row with the same `run` (typing, nudging) are undone as one.
  edit(marks, run = null) {
    if (!run || run !== this.#run) this.#undo.push(this.marks);
    this.#redo = [];
    this.#set(marks, run);
  }

  undo() {
    this.#redo.push(this.marks);
    this.selected = null;
    this.#set(this.#undo.pop());
  }

  redo() {
    this.#undo.push(this.marks);
    this.selected = null;
    this.#set(this.#redo.pop());
  }

  finish() {
    if (this.done) return;
    this.done = true;
    this.selected = null;
    this.#set(this.marks);
  }

  // Take up what the server holds, which needs no saving.
  adopt({ token, marks, done }) {
    this.#undo.push(this.marks);
    Object.assign(this, { token, marks, done, selected: null });
  }

  add(box, run) {
    this.selected = this.marks.boxes.length;
    this.edit(addBox(this.marks, { accepted: null, ...box }), run);
  }

  // Changing a suggestion accepts it, as changed.
  changeSelected(change, run) {
    const { key, kind, label, xyxy } = this.selectedBox;
    if (kind === "own") this.edit(changeBox(this.marks, key, change), run);
    else this.add({ label, xyxy, accepted: key, ...change }, run);
  }

  acceptSelected() {
    this.changeSelected({});
    this.#selectProposal();
  }

  removeSelected() {
    const { key, kind } = this.selectedBox;
    this.edit(kind === "own" ? removeBox(this.marks, key) : reject(this.marks, key));
    this.#selectProposal();
  }

  selectNext() {
    const { boxes } = this;
    this.selected = boxes[(boxes.findIndex(({ selected }) => selected) + 1) % boxes.length].key;
  }

  #selectProposal() {
    this.selected = this.suggestions.find(({ kind }) => kind === "model")?.key ?? null;
  }

  #set(marks, run = null) {
    this.marks = marks;
    this.done &&= isComplete(marks);
    this.#run = run;
    this.#onChange(this, { more: Boolean(run) });
  }
}
