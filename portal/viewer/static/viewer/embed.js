// <cxr-viewer>: the read-only viewer of viewer/viewer.html. As a custom element, it also starts
// when htmx swaps it in.

import { readerColour } from "./boxes.js";
import { Commands } from "./commands.js";
import { fetchPixels } from "./pixels.js";
import { viewCommands } from "./view-commands.js";
import { Viewer } from "./viewer.js";

function colourReaders(boxes) {
  const named = (box) => box.kind === "reader" && box.reader;
  const readers = [...new Set(boxes.map(named).filter(Boolean))];
  return boxes.map((box) => (named(box) ? { ...box, colour: readerColour(readers.indexOf(box.reader)) } : box));
}

class EmbeddedViewer extends HTMLElement {
  async connectedCallback() {
    if (this.viewer) return;
    const config = JSON.parse(this.querySelector("script").textContent);
    const stage = this.querySelector(".viewer-stage");
    // The wheel scrolls the page until the user has turned to the image.
    const wantsWheel = (event) => event.ctrlKey || this.matches(":focus-within");
    const viewer = (this.viewer = new Viewer(stage, { colours: config.colours, wantsWheel }));

    const groups = viewCommands(viewer);
    groups["Zoom and pan"].push({
      id: "full-screen",
      keys: ["Shift+F"],
      help: "Full screen",
      run: () => (document.fullscreenElement ? document.exitFullscreen() : this.requestFullscreen()),
    });
    const commands = new Commands(this, groups);
    viewer.addEventListener("drawn", () => commands.refresh());
    viewer.setTool("pan");
    viewer.setBoxes(colourReaders(config.boxes));

    if (config.heat_map_url) {
      const heat = stage.querySelector(".viewer-heat");
      heat.addEventListener("load", () => (heat.hidden = false));
      heat.src = config.heat_map_url;
    }
    try {
      viewer.show(await fetchPixels(config.pixels_url));
    } catch (error) {
      viewer.showMessage(`The image could not be loaded. ${error.message}`);
    }
  }
}

customElements.define("cxr-viewer", EmbeddedViewer);
