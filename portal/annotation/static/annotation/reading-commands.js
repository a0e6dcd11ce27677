// The commands of the reading room, beyond those of every viewer.

import { arrows } from "../viewer/commands.js";
import { toolCommand, viewCommands } from "../viewer/view-commands.js";
import { ALL_EDGES, moved, resized, shortSide } from "./geometry.js";
import { take, toggleFinding, toggleGrade, toggleLabel } from "./marks.js";

const DIGITS = "1234567890";
const NUDGE = 3; // screen pixels

export const TAKE_KEYS = "JK";

export function readingCommands(room) {
  // Marks change only on an open worklist, and never under a drag that is still going on.
  const editing = (command) => ({
    keys: [],
    ...command,
    enabled: () => room.editable && Boolean(command.enabled?.() ?? true),
    run(key) {
      room.viewer.cancelDrag();
      command.run(key);
      room.render();
    },
  });
  const guarded = (commands) => commands.map((command) => (command.run ? editing(command) : command));
  return {
    Worklist: worklistCommands(room),
    Boxes: room.config.classes.length ? guarded(boxCommands(room)) : [],
    "Whole image": guarded(imageCommands(room)),
    "Proposals and other reads": guarded(suggestionCommands(room)),
    Undo: guarded([
      { id: "undo", keys: ["Ctrl+Z"], help: "Undo", run: () => room.sheet.undo(), enabled: () => room.sheet.canUndo },
      {
        id: "redo",
        keys: ["Ctrl+Shift+Z", "Ctrl+Y"],
        help: "Redo",
        run: () => room.sheet.redo(),
        enabled: () => room.sheet.canRedo,
      },
    ]),
    ...viewCommands(room.viewer),
  };
}

function worklistCommands(room) {
  const step = (id, keys, help, by) => ({
    id,
    keys,
    help,
    run: () => room.open(room.index + by),
    enabled: () => room.index + by in room.worklist.entries,
  });
  return [
    {
      id: "finish",
      keys: ["Enter", "Space"],
      help: "Finish this image and open the next",
      run: () => room.finish(),
      enabled: () => room.editable,
    },
    step("previous", ["ArrowLeft"], "Previous image", -1),
    step("next", ["ArrowRight"], "Next image, leaving this one as it is", 1),
    { id: "worklist", keys: ["G"], help: "Go to any image", run: () => room.showWorklist() },
    { id: "history", keys: ["Y"], help: "Revisions of this read", run: () => room.showHistory(), enabled: () => Boolean(room.sheet) },
  ];
}

function boxCommands(room) {
  const { viewer } = room;
  const { classes } = room.config;
  const selected = () => room.sheet.selectedBox;

  function choose(label) {
    room.label = label;
    if (selected() && selected().label !== label) room.sheet.changeSelected({ label });
    viewer.setTool("draw");
  }
  const cycle = (by) => () => choose(classes.at((classes.indexOf(room.label) + by) % classes.length));

  const nudge = (change) => (dx, dy) => {
    const step = NUDGE / viewer.viewport.scale;
    const xyxy = change(selected().xyxy, dx * step, dy * step);
    if (shortSide(xyxy) >= 1) room.sheet.changeSelected({ xyxy }, "nudge");
  };

  function addInCentre() {
    const { viewport, image } = viewer;
    const [x, y] = viewport.toImage(viewport.centre);
    const side = Math.max(1, Math.min(120 / viewport.scale, image.width, image.height));
    const corner = resized([0, 0, side, side], ALL_EDGES, 0, 0, image);
    room.sheet.add({ label: room.label, xyxy: moved(corner, x - side / 2, y - side / 2, image) });
  }

  return [
    { keys: ["Drag"], help: "Draw, resize by an edge, or move the selected box" },
    toolCommand(viewer, "draw", "D", "Draw by dragging"),
    { keys: ["1…0"], help: "Class of the selected box and the next ones" },
    ...classes.map((label, index) => ({
      id: `class-${index}`,
      keys: index < DIGITS.length ? [DIGITS[index]] : [],
      run: () => choose(label),
      pressed: () => room.label === label,
    })),
    { keys: ["["], help: "Previous class", run: cycle(-1) },
    { keys: ["]"], help: "Next class", run: cycle(1) },
    { keys: ["S"], help: "Select the next box", run: () => room.sheet.selectNext(), enabled: () => room.sheet.boxes.length },
    { keys: ["Escape"], help: "Select nothing", run: () => (room.sheet.selected = null) },
    {
      id: "remove",
      keys: ["X", "Delete", "Backspace"],
      shown: ["X", "Delete"],
      help: "Delete the box, or reject the proposal",
      run: () => room.sheet.removeSelected(),
      enabled: () => Boolean(selected()),
    },
    { keys: ["B"], help: "Add a box in the middle of the view", run: addInCentre },
    arrows("Shift", "Move the selected box", nudge((box, dx, dy) => moved(box, dx, dy, viewer.image)), () => Boolean(selected())),
    arrows("Ctrl+Shift", "Resize it", nudge((box, dx, dy) => resized(box, [2, 3], dx, dy, viewer.image)), () => Boolean(selected())),
  ];
}

function imageCommands(room) {
  const edit = (change, value) => room.sheet.edit(change(room.sheet.marks, value));
  const marks = () => room.sheet?.marks ?? { labels: [] };
  const finding = (value, key, help) => ({
    id: value,
    keys: [key],
    help,
    run: () => edit(toggleFinding, value),
    pressed: () => marks().finding === value,
  });
  return [
    finding("none", "N", "No finding"),
    finding("unreadable", "U", "Unreadable"),
    { keys: ["Shift+1…0"], help: "That class is present, without a box" },
    ...room.config.classes.map((label, index) => ({
      id: `label-${index}`,
      keys: index < DIGITS.length ? [`Shift+${DIGITS[index]}`] : [],
      run: () => edit(toggleLabel, label),
      pressed: () => marks().labels.includes(label),
    })),
    { keys: ["L"], help: "The chosen class is present, without a box", run: () => edit(toggleLabel, room.label), enabled: () => Boolean(room.label) },
    ...room.config.grades.map(([grade, key, help]) => ({
      id: `grade-${grade}`,
      keys: [key],
      help,
      run: () => edit(toggleGrade, grade),
      pressed: () => marks().grade === grade,
    })),
    { keys: ["C"], help: "Write a comment (Enter or Esc leaves it)", run: () => room.panel.comment.focus() },
  ];
}

function suggestionCommands(room) {
  const takeRead = (index) => {
    room.sheet.selected = null;
    room.sheet.edit(take(room.sheet.marks, room.sheet.others[index]));
  };
  return [
    {
      id: "accept",
      keys: ["A"],
      help: "Accept the selected box. Moving or relabelling it accepts it too",
      run: () => room.sheet.acceptSelected(),
      enabled: () => typeof room.sheet.selectedBox?.key === "string",
    },
    { keys: [...TAKE_KEYS], help: "Take the first or second other read as it is" },
    ...Array.from({ length: room.config.most_others }, (_, index) => ({
      id: `take-${index}`,
      keys: index < TAKE_KEYS.length ? [TAKE_KEYS[index]] : [],
      run: () => takeRead(index),
      enabled: () => index < room.sheet.others.length,
    })),
  ];
}
