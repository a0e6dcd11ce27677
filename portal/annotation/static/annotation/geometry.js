// Boxes as [x0, y0, x1, y1] in image pixels. No result leaves the image.

import { clamp } from "../viewer/viewport.js";

export const ALL_EDGES = [0, 1, 2, 3];

const tenths = (value) => Math.round(value * 10) / 10;

export function moved([x0, y0, x1, y1], dx, dy, image) {
  const [x, y] = [clamp(dx, -x0, image.width - x1), clamp(dy, -y0, image.height - y1)];
  return resized([x0, y0, x1, y1], ALL_EDGES, x, y, image);
}

// Shift some edges, by index. An edge may cross its opposite.
export function resized(xyxy, edges, dx, dy, { width, height }) {
  const [ax, ay, bx, by] = xyxy.map((value, edge) => {
    const [shift, size] = edge % 2 ? [dy, height] : [dx, width];
    return tenths(clamp(edges.includes(edge) ? value + shift : value, 0, size));
  });
  return [Math.min(ax, bx), Math.min(ay, by), Math.max(ax, bx), Math.max(ay, by)];
}

export const shortSide = ([x0, y0, x1, y1]) => Math.min(x1 - x0, y1 - y0);

export const area = ([x0, y0, x1, y1]) => (x1 - x0) * (y1 - y0);

export const contains = ([x0, y0, x1, y1], [x, y], margin = 0) =>
  x >= x0 - margin && x <= x1 + margin && y >= y0 - margin && y <= y1 + margin;

// The edges within reach of a point: one at a side, two at a corner. A small box keeps its middle.
export function edgesNear(xyxy, point, reach) {
  if (!contains(xyxy, point, reach)) return [];
  return ALL_EDGES.filter((edge) => {
    const inward = (point[edge % 2] - xyxy[edge]) * (edge < 2 ? 1 : -1);
    return inward <= Math.min(reach, shortSide(xyxy) / 3);
  });
}
