// Sends what was dropped, part by part. Dropping the same files again resumes a broken upload.

import { csrfToken, reasonIn } from "../portal.js";
import { chosenFiles, cutIntoParts, droppedFiles } from "./files.js";

const LANES = 3;
const RETRY_SECONDS = [1, 2, 4, 8, 15, 30];

const form = document.querySelector("#upload");
const zone = form.querySelector(".dropzone");
const start = form.querySelector("#start");
const bar = form.querySelector("progress");
const status = form.querySelector("#status");
const problem = form.querySelector("#problem");
const name = form.elements.name;
let files = [];
let suggested = "";
let busy = false;

class Refusal extends Error {}

const count = (number) => `${number.toLocaleString("en")} file${number === 1 ? "" : "s"}`;
const size = (bytes) =>
  bytes < 2 ** 30 ? `${(bytes / 2 ** 20).toFixed(1)} MB` : `${(bytes / 2 ** 30).toFixed(2)} GB`;
const time = (seconds) =>
  seconds < 90 ? `${Math.ceil(seconds)} s` : `${Math.round(seconds / 60)} min`;

function complain(text) {
  problem.textContent = text;
  problem.hidden = !text;
}

function choose(found) {
  files = found.sort((a, b) => (a.path < b.path ? -1 : 1));
  const bytes = files.reduce((sum, { file }) => sum + file.size, 0);
  status.textContent = `${count(files.length)}, ${size(bytes)}`;
  start.disabled = !files.length;
  complain("");
  const tops = new Set(files.map(({ path }) => path.split("/")[0]));
  if (name.value === suggested) {
    name.value = suggested = tops.size === 1 ? [...tops][0].replace(/\.zip$/i, "") : "";
  }
  (name.value ? start : name).focus();
}

async function send(method, url, body) {
  const headers = { "X-CSRFToken": csrfToken };
  const response = await fetch(url, { method, headers, body, redirect: "manual" });
  if (response.type === "opaqueredirect") {
    throw new Refusal("You are signed out. Sign in from another tab, then press Upload again.");
  }
  if (response.ok) return response;
  const reason = reasonIn(await response.text(), response.status);
  throw response.status < 500 ? new Refusal(reason) : new Error(reason);
}

async function sendPatiently(...request) {
  for (const seconds of RETRY_SECONDS) {
    try {
      return await send(...request);
    } catch (error) {
      if (error instanceof Refusal) throw error;
      status.textContent = "The connection is lost. Trying again…";
      await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
    }
  }
  return send(...request);
}

async function upload() {
  const manifest = files.map(({ path, file }) => [path, file.size, file.lastModified]);
  const opened = await send("POST", form.action, JSON.stringify({ name: name.value, files: manifest }));
  const { url, part_bytes: partBytes, missing, next } = await opened.json();
  const parts = cutIntoParts(files, partBytes);
  const total = missing.reduce((sum, number) => sum + parts[number].size, 0);
  const began = performance.now();
  let sent = 0;

  async function lane() {
    for (let number; (number = missing.shift()) !== undefined; ) {
      // Read first, so that a file that has since changed is not taken for a lost connection.
      const bytes = await parts[number].arrayBuffer();
      await sendPatiently("PUT", `${url}/${number}`, bytes);
      sent += bytes.byteLength;
      bar.value = sent / total;
      const left = ((performance.now() - began) / 1000 / sent) * (total - sent);
      status.textContent = `${size(sent)} of ${size(total)} sent, ${time(left)} left`;
    }
  }

  try {
    await Promise.all(Array.from({ length: LANES }, lane));
  } finally {
    missing.length = 0; // stops the other lanes
  }
  await sendPatiently("POST", url);
  return next;
}

function setBusy(value) {
  busy = start.disabled = zone.inert = name.readOnly = value;
  bar.hidden = !value;
  bar.removeAttribute("value");
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  complain("");
  setBusy(true);
  try {
    const next = await upload();
    busy = false;
    location.assign(next);
  } catch (error) {
    setBusy(false);
    const advice = "The upload stopped. Press Upload to carry on, or choose the files again if they have changed.";
    complain(error instanceof Refusal ? error.message : `${advice} (${error.message})`);
  }
});

for (const input of form.querySelectorAll("input[type=file]")) {
  input.addEventListener("change", () => input.files.length && choose(chosenFiles(input)));
  form.querySelector(`[data-choose=${input.id}]`).addEventListener("click", () => input.click());
}

// The whole page takes a drop: a near miss would otherwise open the file in this tab.
document.addEventListener("dragover", (event) => {
  event.preventDefault();
  zone.classList.add("over");
});
document.addEventListener("dragleave", () => zone.classList.remove("over"));
document.addEventListener("drop", async (event) => {
  event.preventDefault();
  zone.classList.remove("over");
  if (busy) return;
  try {
    choose(await droppedFiles(event.dataTransfer, (found) => (status.textContent = `${count(found)}…`)));
  } catch (error) {
    complain(`The browser could not read what was dropped. (${error.message})`);
  }
});
addEventListener("beforeunload", (event) => busy && event.preventDefault());
