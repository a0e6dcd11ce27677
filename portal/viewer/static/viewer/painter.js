// Draws the image without a GPU. Only the screen's pixels are touched, whatever the image's size:
// a move resamples them at full depth, and a change of window only looks them up again.

import { clamp } from "./viewport.js";
import { fillTable } from "./windowing.js";

const BITS = 7; // of an interpolation weight: two weights and a 16-bit value fit in an int32
const ONE = 1 << BITS;

export class Painter {
  #context;
  #frame = null;
  #values = new Uint16Array();
  #table = new Int32Array(65536);
  #area = null;

  constructor(canvas) {
    this.#context = canvas.getContext("2d", { alpha: false });
  }

  // A rough pass takes each nearest pixel, at a fraction of the cost.
  resample(image, viewport, rough) {
    const { canvas } = this.#context;
    const width = Math.max(1, Math.round(viewport.stage.width * devicePixelRatio));
    const height = Math.max(1, Math.round(viewport.stage.height * devicePixelRatio));
    if (this.#frame?.width !== width || this.#frame.height !== height) {
      Object.assign(canvas, { width, height });
      this.#frame = new ImageData(width, height);
      this.#values = new Uint16Array(width * height);
    }
    const scale = viewport.scale * devicePixelRatio;
    const depth = clamp(Math.floor(-Math.log2(scale)), 0, image.levels.length - 1);
    const level = image.levels[depth];
    const step = scale * 2 ** depth;
    const columns = taps(viewport.x * devicePixelRatio, step, level.width, width);
    const rows = taps(viewport.y * devicePixelRatio, step, level.height, height);
    (rough ? pick : interpolate)(level, columns, rows, this.#values);
    this.#area = [columns.start, rows.start, columns.near.length, rows.near.length];
    this.clear();
  }

  paint(window, inverted) {
    fillTable(this.#table, window, inverted);
    const [left, top, width, height] = this.#area;
    const screen = new Int32Array(this.#frame.data.buffer);
    lookUp(this.#values, this.#table, screen, this.#frame.width, width, height);
    this.#context.putImageData(this.#frame, left, top, 0, 0, width, height);
  }

  clear() {
    const { width, height } = this.#context.canvas;
    this.#context.clearRect(0, 0, width, height);
  }
}

// For each screen pixel that the image covers on one axis: its two source pixels and their mix.
function taps(offset, step, sourceSize, screenSize) {
  const start = clamp(Math.round(offset), 0, screenSize);
  const count = clamp(Math.round(offset + sourceSize * step), start, screenSize) - start;
  const [near, far, weight] = [0, 1, 2].map(() => new Int32Array(count));
  for (let i = 0; i < count; i++) {
    const position = clamp((start + i + 0.5 - offset) / step - 0.5, 0, sourceSize - 1);
    near[i] = Math.floor(position);
    far[i] = Math.ceil(position);
    weight[i] = Math.round((position - near[i]) * ONE);
  }
  return { start, near, far, weight };
}

function pick({ width, values }, columns, rows, out) {
  const nearest = ({ near, weight }) => near.map((index, i) => index + (weight[i] > ONE / 2));
  const [xs, ys] = [nearest(columns), nearest(rows)];
  for (let y = 0, to = 0; y < ys.length; y++) {
    for (let x = 0, row = ys[y] * width; x < xs.length; x++) out[to++] = values[row + xs[x]];
  }
}

// Bilinear, in two passes: source rows are stretched once each, then blended.
function interpolate({ width, values }, columns, rows, out) {
  const count = columns.near.length;
  let [upper, lower] = [new Int32Array(count), new Int32Array(count)];
  let [upperRow, lowerRow] = [-1, -1];
  for (let y = 0; y < rows.near.length; y++) {
    if (rows.near[y] === lowerRow) [upper, lower, upperRow, lowerRow] = [lower, upper, lowerRow, -1];
    if (rows.near[y] !== upperRow) stretch(values, (upperRow = rows.near[y]) * width, columns, upper);
    if (rows.far[y] !== lowerRow) stretch(values, (lowerRow = rows.far[y]) * width, columns, lower);
    blend(upper, lower, rows.weight[y], out, y * count);
  }
}

function stretch(values, row, { near, far, weight }, out) {
  for (let x = 0; x < out.length; x++) {
    const value = values[row + near[x]];
    out[x] = (value << BITS) + Math.imul(values[row + far[x]] - value, weight[x]);
  }
}

function blend(upper, lower, weight, out, start) {
  const half = 1 << (2 * BITS - 1);
  for (let x = 0; x < upper.length; x++) {
    const value = upper[x];
    out[start + x] = ((value << BITS) + Math.imul(lower[x] - value, weight) + half) >> (2 * BITS);
  }
}

function lookUp(values, table, screen, stride, width, height) {
  for (let y = 0, from = 0; y < height; y++) {
    for (let to = y * stride, end = to + width; to < end; to++) screen[to] = table[values[from++]];
  }
}
