// Draws boxes over the image. A box is {label, xyxy, kind, score?, reader?, colour?, selected?}.

import { svg } from "./dom.js";

const HANDLE = 8;
const LINE = 16;

// Readers' boxes mostly share a class, so they are told apart by reader.
const READER_COLOURS = ["#56b4e9", "#f0e442", "#cc79a7", "#00c896"];

export const readerColour = (index) => READER_COLOURS[index % READER_COLOURS.length];

function caption({ label, kind, score, reader }) {
  const author = kind === "model" ? "Model" : reader;
  const percent = score == null ? "" : ` ${Math.round(100 * score)}%`;
  return `${author ? `${author}: ` : ""}${label}${percent}`;
}

function handles(x0, y0, x1, y1) {
  const size = { width: HANDLE, height: HANDLE };
  return [x0, x1].flatMap((x) =>
    [y0, y1].map((y) => svg("rect", { class: "handle", x: x - HANDLE / 2, y: y - HANDLE / 2, ...size })),
  );
}

export function drawBoxes(layer, boxes, colours, viewport) {
  const captions = [];
  const groups = boxes.map((box) => {
    const [x0, y0] = viewport.toStage(box.xyxy.slice(0, 2));
    const [x1, y1] = viewport.toStage(box.xyxy.slice(2));
    const outline = { x: x0, y: y0, width: x1 - x0, height: y1 - y0 };
    // Two boxes on one lesion start at nearly the same corner; their captions stack.
    let y = y0 < LINE ? y0 + LINE : y0 - 6;
    while (captions.some((at) => Math.abs(at.x - x0) < 140 && Math.abs(at.y - y) < LINE)) y += LINE;
    captions.push({ x: x0, y });
    return svg(
      "g",
      { class: `box ${box.kind}${box.selected ? " selected" : ""}`, color: box.colour ?? colours[box.label] ?? "#fff" },
      svg("rect", { class: "halo", ...outline }),
      svg("rect", { class: "outline", ...outline }),
      svg("text", { x: x0 + 3, y }, caption(box)),
      ...(box.selected ? handles(x0, y0, x1, y1) : []),
    );
  });
  layer.replaceChildren(...groups);
}
