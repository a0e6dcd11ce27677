// Fetches a radiograph at full depth, in the format of viewer/pixels.py.

const SMALLEST_LEVEL = 512;

export async function fetchPixels(url, signal) {
  const response = await fetch(url, { signal, redirect: "error" });
  if (!response.ok) throw new Error(`The server answered ${response.status}.`);
  const { width, height, bytes, window } = JSON.parse(response.headers.get("X-Pixels"));
  const buffer = await response.arrayBuffer();
  // One array type keeps the painter's loops on their fast path.
  const values = bytes === 2 ? new Uint16Array(buffer) : new Uint16Array(new Uint8Array(buffer));
  const levels = [{ width, height, values }];
  while (Math.min(levels.at(-1).width, levels.at(-1).height) >= 2 * SMALLEST_LEVEL) {
    levels.push(halve(levels.at(-1)));
  }
  return { width, height, window, levels };
}

// Zoomed-out views are drawn from averaged copies: skipping pixels turns grid lines into moiré.
function halve({ width: stride, height: rows, values: from }) {
  const width = stride >> 1;
  const height = rows >> 1;
  const values = new Uint16Array(width * height);
  for (let y = 0, to = 0; y < height; y++) {
    for (let x = 0, at = 2 * y * stride; x < width; x++, at += 2) {
      values[to++] = (from[at] + from[at + 1] + from[at + stride] + from[at + stride + 1] + 2) >> 2;
    }
  }
  return { width, height, values };
}
