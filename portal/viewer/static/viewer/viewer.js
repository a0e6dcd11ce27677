// The viewer's state, drawn into viewer/stage.html at most once a frame.

import { drawBoxes } from "./boxes.js";
import { listenForGestures, panTool, windowTool } from "./gestures.js";
import { Painter } from "./painter.js";
import { Viewport } from "./viewport.js";
import { PRESETS, adjust } from "./windowing.js";

// Where a smooth pass takes longer than this, a moving view is drawn roughly until it rests.
const SLOW_MS = 8;
const REST_MS = 120;

export class Viewer extends EventTarget {
  viewport = new Viewport();
  tools = { pan: panTool(this), window: windowTool(this) };
  tool = "pan";
  image = null;
  window = [0, 255];
  preset = PRESETS[0];
  inverted = false;
  marksHidden = false;
  #boxes = [];
  #colours;
  #painter;
  #stale = new Set();
  #slow = false;
  #restTimer;

  constructor(stage, { colours, wantsWheel = () => true }) {
    super();
    this.stage = stage;
    this.#colours = colours;
    this.#painter = new Painter(stage.querySelector("canvas"));
    this.cancelDrag = listenForGestures(this, wantsWheel);
    new ResizeObserver(() => this.#measure()).observe(stage);
  }

  // The preset and inversion carry over to the next image; zoom and a hand-set window do not.
  show(image) {
    this.cancelDrag();
    this.image = this.viewport.image = image;
    this.window = this.preset.window(image);
    this.marksHidden = false;
    this.stage.querySelector(".viewer-message").textContent = "";
    this.viewport.fitted = true;
    this.#measure();
  }

  showMessage(text) {
    this.cancelDrag();
    this.image = null;
    this.stage.querySelector(".viewer-message").textContent = text;
    this.#redraw("view");
  }

  setBoxes(boxes) {
    this.#boxes = boxes;
    this.#redraw("boxes");
  }

  setTool(name) {
    this.tool = this.stage.dataset.tool = name;
    this.#redraw("boxes");
  }

  hideMarks(hidden) {
    this.marksHidden = hidden;
    this.#redraw("boxes");
  }

  fit() {
    this.viewport.fit();
    this.#redraw("view");
  }

  pan(dx, dy) {
    this.viewport.pan(dx, dy);
    this.#redraw("motion");
  }

  zoom(factor, point) {
    this.viewport.zoom(factor, point);
    this.#redraw("motion");
  }

  adjustWindow(widen, raise) {
    this.window = adjust(this.window, widen, raise);
    this.#redraw("window");
  }

  usePreset(preset) {
    this.preset = preset;
    if (this.image) this.window = preset.window(this.image);
    this.#redraw("window");
  }

  invert(inverted) {
    this.inverted = inverted;
    this.#redraw("window");
  }

  #measure() {
    const { width, height } = this.stage.getBoundingClientRect();
    if (!width || !height) return;
    this.viewport.stage = { width, height };
    if (this.viewport.fitted) this.viewport.fit();
    this.#redraw("view");
  }

  #redraw(part) {
    if (!this.#stale.size) requestAnimationFrame(() => this.#draw());
    this.#stale.add(part);
  }

  #draw() {
    const stale = this.#stale;
    this.#stale = new Set();
    this.stage.classList.toggle("unmarked", this.marksHidden || !this.image);
    this.stage.setAttribute("aria-busy", !this.image);
    if (this.image) {
      const moved = stale.has("view") || stale.has("motion");
      if (moved) this.#resample(this.#slow && !stale.has("view"));
      if (moved || stale.has("window")) this.#painter.paint(this.window, this.inverted);
      this.#drawOverlays();
    } else {
      this.#painter.clear();
    }
    this.dispatchEvent(new Event("drawn"));
  }

  #resample(rough) {
    const started = performance.now();
    this.#painter.resample(this.image, this.viewport, rough);
    this.stage.toggleAttribute("data-rough", rough);
    clearTimeout(this.#restTimer);
    if (rough) this.#restTimer = setTimeout(() => this.#redraw("view"), REST_MS);
    else this.#slow = performance.now() - started > SLOW_MS;
  }

  #drawOverlays() {
    const { x, y, scale } = this.viewport;
    const [low, high] = this.window;
    drawBoxes(this.stage.querySelector(".viewer-boxes"), this.#boxes, this.#colours, this.viewport);
    Object.assign(this.stage.querySelector(".viewer-heat").style, {
      translate: `${x}px ${y}px`,
      width: `${this.image.width * scale}px`,
      height: `${this.image.height * scale}px`,
    });
    this.stage.querySelector(".viewer-readout").textContent =
      `W ${Math.round(high - low)}  L ${Math.round((low + high) / 2)}  ${Math.round(100 * scale)}%`;
  }
}
