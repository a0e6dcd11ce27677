// A heat map takes the server a moment the first time, so ask for one at a time. Going fold by
// fold lets the server load each fold's model once.

const shown = document.getElementById("overlays");
const waiting = [...document.querySelectorAll(".overlay[data-src]")];
waiting.sort((a, b) => a.dataset.fold - b.dataset.fold);
let loading = false;

async function load() {
  if (loading) return;
  loading = true;
  while (shown.checked && waiting.length) {
    const overlay = waiting.shift();
    overlay.src = overlay.dataset.src;
    await overlay.decode().catch(() => overlay.remove());
  }
  loading = false;
}

shown?.addEventListener("change", load);
if (shown) load();
