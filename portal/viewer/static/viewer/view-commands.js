// The commands that every viewer has. Their buttons are in viewer/tools.html.

import { arrows } from "./commands.js";
import { PRESETS } from "./windowing.js";

export function toolCommand(viewer, name, key, help) {
  return {
    id: `${name}-tool`,
    keys: [key],
    help,
    run: () => viewer.setTool(name),
    pressed: () => viewer.tool === name,
  };
}

export function viewCommands(viewer) {
  const held = (id, keys, help, run) => ({ id, keys, shown: keys.slice(0, 1), help, run, repeats: true });
  return {
    "Zoom and pan": [
      { keys: ["Wheel", "Pinch"], help: "Zoom at the cursor" },
      held("zoom-in", ["+", "="], "Zoom in", () => viewer.zoom(1.25)),
      held("zoom-out", ["-"], "Zoom out", () => viewer.zoom(0.8)),
      { id: "fit", keys: ["F"], help: "Fit the image", run: () => viewer.fit() },
      { keys: ["Shift+drag", "Middle drag"], help: "Pan" },
      arrows("Shift", "Pan", (dx, dy) => viewer.pan(-60 * dx, -60 * dy)),
      toolCommand(viewer, "pan", "M", "Pan by dragging"),
      {
        id: "hide",
        keys: ["H"],
        help: "Hide or show the marks",
        run: () => viewer.hideMarks(!viewer.marksHidden),
        pressed: () => viewer.marksHidden,
      },
    ],
    "Window and level": [
      { keys: ["Right drag"], help: "Across for width, up and down for level" },
      toolCommand(viewer, "window", "V", "Set the window by dragging"),
      held("brighter", [","], "Brighter", () => viewer.adjustWindow(0, -0.04)),
      held("darker", ["."], "Darker", () => viewer.adjustWindow(0, 0.04)),
      held("narrower", ["<"], "More contrast", () => viewer.adjustWindow(-0.1, 0)),
      held("wider", [">"], "Less contrast", () => viewer.adjustWindow(0.1, 0)),
      {
        id: "preset",
        keys: ["P"],
        help: `Next preset: ${PRESETS.map(({ name }) => name.toLowerCase()).join(", ")}`,
        run: () => viewer.usePreset(PRESETS[(PRESETS.indexOf(viewer.preset) + 1) % PRESETS.length]),
        text: () => `Preset: ${viewer.preset.name}`,
      },
      {
        id: "invert",
        keys: ["I"],
        help: "Invert",
        run: () => viewer.invert(!viewer.inverted),
        pressed: () => viewer.inverted,
      },
      {
        keys: ["O"],
        help: "Back to the original window",
        run() {
          viewer.invert(false);
          viewer.usePreset(PRESETS[0]);
        },
      },
    ],
  };
}
