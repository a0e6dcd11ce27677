// A window is [low, high] in stored values: low and below is black, high and above is white.

// Radiographs have no absolute scale, so the presets are shares of each image's own histogram.
export const PRESETS = [
  { name: "Default", window: (image) => image.window },
  { name: "Lungs", window: (image) => quantiles(image.levels.at(-1), 0.002, 0.92, 0.15) },
  { name: "Mediastinum", window: (image) => quantiles(image.levels.at(-1), 0.2, 0.998, 0.15) },
  { name: "Full range", window: (image) => quantiles(image.levels[0], 0, 1, 0) },
];

// `rim` is the share of each side to leave out: collimation, air and burnt-in letters.
function quantiles({ width, height, values }, low, high, rim) {
  const counts = new Uint32Array(65536);
  const [left, top] = [Math.floor(width * rim), Math.floor(height * rim)];
  for (let y = top; y < height - top; y++) {
    for (let x = left; x < width - left; x++) counts[values[y * width + x]]++;
  }
  for (let value = 1; value < counts.length; value++) counts[value] += counts[value - 1];
  const at = (share) => counts.findIndex((count) => count >= Math.max(1, share * counts.at(-1)));
  return [at(low), Math.max(at(high), at(low) + 1)];
}

// Steps are shares of the width, so that a narrow window can be set as finely as a wide one.
export function adjust([low, high], widen, raise) {
  const width = Math.min(Math.max((high - low) * Math.exp(widen), 1), 2 ** 17);
  const level = Math.min(Math.max((low + high) / 2 + raise * (high - low), 0), 2 ** 16);
  return [level - width / 2, level + width / 2];
}

// Fills `table` with the opaque grey pixel for each stored value.
export function fillTable(table, [low, high], inverted) {
  const slope = 255 / (high - low);
  for (let value = 0; value < table.length; value++) {
    const grey = Math.round(Math.min(Math.max((value - low) * slope, 0), 255));
    table[value] = 0xff000000 | ((inverted ? 255 - grey : grey) * 0x010101);
  }
}
