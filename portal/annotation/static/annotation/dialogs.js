// The dialogs of annotation/room.html.

import { ask } from "../portal.js";
import { html } from "../viewer/dom.js";

const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

// True to keep this tab's marks. There is no way out but to choose.
export async function askAboutConflict({ image, yours, theirs }) {
  const fields = { image, yours, theirs: theirs.summary, author: `${theirs.author}, ${when(theirs.time)}` };
  for (const [name, text] of Object.entries(fields)) {
    document.querySelector(`#conflict [data-field=${name}]`).textContent = text;
  }
  let choice = "";
  while (!choice) choice = await ask("conflict");
  return choice === "mine";
}

export async function tellRefusal({ image, reason }) {
  document.querySelector("#refusal p").textContent = `${image}: ${reason}`;
  await ask("refusal");
}

// Resolves to the index of the entry to open, or "".
export function askForEntry(entries, current) {
  const tiles = entries.map(({ done }, index) =>
    html("button", { value: index, title: done ? "Finished" : "To read", "data-done": done }, `${index + 1}`),
  );
  tiles[current].autofocus = tiles[current].ariaCurrent = true;
  document.querySelector("#worklist .room-tiles").replaceChildren(...tiles);
  return ask("worklist");
}

// Resolves to the revision to restore, if any.
export async function askForRevision(revisions, editable) {
  const rows = revisions.map(({ time, author, summary, note, done }, index) =>
    html(
      "li",
      {},
      html("span", {}, summary, done ? " (finished)" : ""),
      editable ? html("button", { value: index }, "Restore") : html("span"),
      html("small", {}, [author, when(time), note].filter(Boolean).join(" · ")),
    ),
  );
  const list = document.querySelector("#history ol");
  list.replaceChildren(...(rows.length ? rows : [html("li", {}, "Nothing has been saved yet.")]));
  return revisions[await ask("history")];
}
