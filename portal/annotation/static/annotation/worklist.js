// The reads to work through. The next few are fetched ahead, pixels and all.

import { fetchPixels } from "../viewer/pixels.js";
import { Sheet } from "./sheet.js";

const AHEAD = 3;

export class Worklist {
  #sheets = new Map();
  #loads = new Map();
  #url;
  #outbox;
  #onChange;

  constructor({ reads, reads_url }, outbox, onChange) {
    this.entries = reads.map(([id, number, done]) => ({ id, number, done: outbox.latest(id)?.done ?? done }));
    this.#url = reads_url;
    this.#outbox = outbox;
    this.#onChange = onChange;
  }

  get finished() {
    return this.entries.filter(({ done }) => done).length;
  }

  indexOf(id) {
    return this.entries.findIndex((entry) => entry.id === id);
  }

  sheet(id) {
    return this.#sheets.get(id);
  }

  setDone(id, done) {
    const entry = this.entries[this.indexOf(id)];
    if (entry) entry.done = done;
  }

  // The indexes of the unfinished reads after `index`, going round to those before it.
  unfinishedAfter(index) {
    const { length } = this.entries;
    const after = Array.from({ length: length - 1 }, (_, step) => (index + 1 + step) % length);
    return after.filter((other) => !this.entries[other].done);
  }

  load(index) {
    if (!this.#loads.has(index)) {
      const loading = this.#fetch(this.entries[index].id);
      loading.catch(() => this.#loads.delete(index));
      this.#loads.set(index, loading);
    }
    return this.#loads.get(index);
  }

  // One at a time, so that the very next image gets the whole connection.
  async prefetchAround(index, stillThere) {
    const near = [...this.unfinishedAfter(index).slice(0, AHEAD), index + 1, index - 1];
    for (const held of this.#loads.keys()) {
      if (held !== index && !near.includes(held)) this.#loads.delete(held);
    }
    for (const other of near.filter((other) => other in this.entries)) {
      if (stillThere()) await this.load(other).catch(() => {});
    }
  }

  async #fetch(id) {
    if (!this.#sheets.has(id)) {
      const { token, marks, done } = this.#outbox.latest(id) ?? {};
      const response = await fetch(`${this.#url}${id}`, { redirect: "error" });
      const read = { ...(await response.json()), ...(token && { token, marks, done }) };
      if (!this.#sheets.has(id)) this.#sheets.set(id, new Sheet(id, read, this.#onChange));
      this.setDone(id, this.#sheets.get(id).done);
    }
    const sheet = this.#sheets.get(id);
    return { sheet, image: await fetchPixels(sheet.pixels) };
  }
}
