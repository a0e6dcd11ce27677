// Turns mouse, pen and touch into drags, pinches and wheel turns.
//
// A tool is a function from the point where a drag starts to {move(point), end(), cancel()}.

const [PRIMARY, MIDDLE, SECONDARY] = [0, 1, 2];

function following(start, onStep) {
  let last = start;
  return {
    move(point) {
      onStep(point[0] - last[0], point[1] - last[1]);
      last = point;
    },
  };
}

export const panTool = (viewer) => (start) => following(start, (dx, dy) => viewer.pan(dx, dy));

export const windowTool = (viewer) => (start) =>
  following(start, (dx, dy) => viewer.adjustWindow(dx / 250, dy / 400));

export function pointOf(event, stage) {
  const { left, top } = stage.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

export function listenForGestures(viewer, wantsWheel) {
  const { stage } = viewer;
  const fingers = new Map();
  let drag = null;

  function toolFor(event) {
    if (event.button === SECONDARY) return viewer.tools.window;
    if (event.button === MIDDLE || event.shiftKey) return viewer.tools.pan;
    return event.button === PRIMARY ? viewer.tools[viewer.tool] : null;
  }

  function spread() {
    const [[ax, ay], [bx, by]] = fingers.values();
    return { x: (ax + bx) / 2, y: (ay + by) / 2, size: Math.hypot(ax - bx, ay - by) || 1 };
  }

  function cancel() {
    drag?.cancel?.();
    drag = null;
  }

  stage.addEventListener("pointerdown", (event) => {
    const touch = event.pointerType === "touch";
    // A palm that rests on the screen must not interrupt the pen.
    if (!viewer.image || (drag && !(touch && drag.touch))) return;
    event.preventDefault();
    stage.focus({ preventScroll: true });
    stage.setPointerCapture(event.pointerId);
    const point = pointOf(event, stage);
    if (touch) fingers.set(event.pointerId, point);
    cancel();
    if (touch && fingers.size > 1) return;
    const started = toolFor(event)?.(point);
    drag = started ? { ...started, touch, pointer: event.pointerId } : null;
  });

  stage.addEventListener("pointermove", (event) => {
    const point = pointOf(event, stage);
    const before = fingers.size === 2 && spread();
    if (fingers.has(event.pointerId)) fingers.set(event.pointerId, point);
    if (drag?.pointer === event.pointerId) {
      drag.move(point);
    } else if (before) {
      const after = spread();
      viewer.pan(after.x - before.x, after.y - before.y);
      viewer.zoom(after.size / before.size, [after.x, after.y]);
    }
  });

  for (const [type, outcome] of [["pointerup", "end"], ["pointercancel", "cancel"]]) {
    stage.addEventListener(type, (event) => {
      fingers.delete(event.pointerId);
      if (drag?.pointer !== event.pointerId) return;
      drag[outcome]?.();
      drag = null;
    });
  }

  stage.addEventListener(
    "wheel",
    (event) => {
      if (!wantsWheel(event)) return;
      event.preventDefault();
      // A pinch on a touchpad arrives as small wheel turns with Ctrl held.
      const turn = Math.max(-120, Math.min(event.deltaY * (event.ctrlKey ? 5 : 1), 120));
      viewer.zoom(Math.exp(-turn / 500), pointOf(event, stage));
    },
    { passive: false },
  );

  // Chromium takes a quick drag for a fling, and would swallow the next tap to stop it.
  stage.addEventListener("touchmove", (event) => event.preventDefault(), { passive: false });
  stage.addEventListener("contextmenu", (event) => event.preventDefault());
  return cancel;
}
