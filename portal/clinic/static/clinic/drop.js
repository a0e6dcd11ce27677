// Sends files as soon as they are dropped or chosen.

import { droppedFiles } from "../datasets/files.js";
import { toast } from "../portal.js";

const form = document.getElementById("drop");
const hidden = (path) => /(^|\/)(\.|__MACOSX|Thumbs\.db$|desktop\.ini$)/.test(path);

function send(files) {
  const { mostFiles, mostBytes } = form.dataset;
  const bytes = files.reduce((sum, file) => sum + file.size, 0);
  if (!files.length) return toast("There are no files in that.", "warning");
  if (files.length > mostFiles) return toast(`That is over ${mostFiles} files. Send them as a zip.`, "error");
  if (bytes > mostBytes) return toast(`That is over ${mostBytes / 2 ** 30} GB. Send it in parts.`, "error");
  const sending = document.getElementById("sending");
  const [status, bar] = sending.children;
  sending.hidden = false;
  status.textContent = `Sending ${files.length.toLocaleString("en")} file${files.length > 1 ? "s" : ""}…`;

  const transfer = new DataTransfer();
  for (const file of files) transfer.items.add(file);
  form.elements.images.files = transfer.files;
  // One image's answer is the next page itself. Anything larger is worth a progress bar.
  if (files.length === 1 && !/\.zip$/i.test(files[0].name)) return form.submit();

  const request = new XMLHttpRequest();
  const began = performance.now();
  request.upload.onprogress = ({ loaded, total }) => {
    bar.value = loaded / total;
    const left = Math.ceil(((performance.now() - began) / 1000 / loaded) * (total - loaded));
    status.textContent = loaded < total ? `Sending, ${left} s left…` : "Storing…";
  };
  request.onloadend = () => {
    if (request.status === 200 && request.responseURL !== form.action) return location.assign(request.responseURL);
    sending.hidden = true;
    form.elements.images.value = "";
    const reason = request.response?.querySelector("#reason, .toast.error")?.textContent;
    toast(reason ?? "The upload failed. Try again.", "error");
  };
  request.open("POST", form.action);
  request.responseType = "document";
  request.send(new FormData(form));
}

// Servers keep only a file's own name, so its folders go into the name to tell namesakes apart.
const named = ({ path, file }) => new File([file], path.replaceAll("/", " › "));

if (form) {
  const zone = form.querySelector(".dropzone");
  form.elements.images.addEventListener("change", ({ target }) => target.files.length && send([...target.files]));
  document.ondragover = (event) => (event.preventDefault(), zone.classList.add("over"));
  document.ondragleave = () => zone.classList.remove("over");
  document.ondrop = async (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    const found = await droppedFiles(event.dataTransfer, () => {});
    send(found.filter(({ path }) => !hidden(path)).map(named));
  };
}
