// A drag draws a box, also on top of others. It resizes an own box by its edge, and moves the
// selected one. A click selects.

import { pointOf } from "../viewer/gestures.js";
import { area, contains, edgesNear, moved, resized, shortSide } from "./geometry.js";

// In screen pixels.
const REACH = matchMedia("(pointer: coarse)").matches ? 14 : 6;
const SLIP = 4;

const CURSORS = { 0: "ew", 2: "ew", 1: "ns", 3: "ns", "01": "nwse", 23: "nwse", 12: "nesw", "03": "nesw" };

function grip({ sheet, viewer }, point) {
  if (viewer.marksHidden) return null;
  const { selectedBox } = sheet;
  const boxes = [selectedBox, ...sheet.boxes.filter(({ kind }) => kind === "own")].filter(Boolean);
  for (const box of boxes) {
    const edges = edgesNear(box.xyxy, point, REACH / viewer.viewport.scale);
    if (edges.length) return { box, edges };
  }
  return selectedBox && contains(selectedBox.xyxy, point) ? { box: selectedBox, edges: [] } : null;
}

// The box whose edge is under the point, or else the smallest around it.
function clicked({ sheet, viewer }, point) {
  const reach = REACH / viewer.viewport.scale;
  const around = sheet.boxes
    .filter(({ xyxy }) => !viewer.marksHidden && contains(xyxy, point, reach))
    .sort((a, b) => area(a.xyxy) - area(b.xyxy));
  return around.find(({ xyxy }) => edgesNear(xyxy, point, reach).length) ?? around[0];
}

export function drawTool(room) {
  const { viewer } = room;
  const { stage, viewport } = viewer;

  stage.addEventListener("pointermove", (event) => {
    if (event.buttons) return;
    const held = room.editable && viewer.tool === "draw" && grip(room, viewport.toImage(pointOf(event, stage)));
    const direction = held && CURSORS[held.edges.join("")];
    stage.dataset.grip = direction || (held ? "move" : "");
  });

  return (start) => {
    if (!room.editable) return null;
    const { sheet } = room;
    const from = viewport.toImage(start);
    const held = grip(room, from);
    const box = held?.box ?? { label: room.label, kind: "own", xyxy: [...from, ...from] };
    const edges = held?.edges ?? [2, 3];
    let xyxy = null;
    return {
      move(point) {
        if (!xyxy && Math.hypot(point[0] - start[0], point[1] - start[1]) < SLIP) return;
        const [dx, dy] = viewport.toImage(point).map((value, axis) => value - from[axis]);
        xyxy = edges.length ? resized(box.xyxy, edges, dx, dy, viewer.image) : moved(box.xyxy, dx, dy, viewer.image);
        const others = sheet.boxes.filter(({ key }) => key !== box.key);
        viewer.hideMarks(false);
        room.showBoxes([...others.map((other) => ({ ...other, selected: false })), { ...box, xyxy, selected: true }]);
      },
      end() {
        if (!xyxy) {
          sheet.selected = clicked(room, from)?.key ?? null;
        } else if (held && shortSide(xyxy) >= 1) {
          sheet.selected = box.key;
          sheet.changeSelected({ xyxy });
        } else if (!held && shortSide(xyxy) >= Math.max(1, SLIP / viewport.scale)) {
          sheet.add({ label: room.label, xyxy });
        }
        room.render();
      },
      cancel: () => room.render(),
    };
  };
}
