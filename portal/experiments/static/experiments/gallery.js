// A heat map takes the server seconds the first time, so ask only for those in sight, one at a
// time. Going fold by fold lets the server load each fold's model once.

const shown = document.getElementById("overlays");
const status = document.getElementById("drawing");
const waiting = [];
let drawing = false;

async function draw() {
  if (drawing) return;
  drawing = true;
  while (shown.checked && waiting.length) {
    status.textContent = `Drawing heat maps, ${waiting.length} to go…`;
    const overlay = waiting.shift();
    overlay.src = overlay.dataset.src;
    await overlay.decode().catch(() => overlay.remove());
  }
  status.textContent = "";
  drawing = false;
}

const sight = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    sight.unobserve(target);
    waiting.push(target.querySelector(".overlay"));
  }
  waiting.sort((a, b) => a.dataset.fold - b.dataset.fold);
  draw();
});

// After the radiographs, which would otherwise wait for the cores that a heat map takes.
addEventListener("load", () => {
  for (const thumb of document.querySelectorAll(".thumb:has([data-src])")) sight.observe(thumb);
  shown?.addEventListener("change", draw);
});
