"""The reading room on 3,000×3,000 16-bit images, in headless Chromium with no GPU."""

import statistics
import tempfile
from pathlib import Path
from typing import Any

import cv2
from playwright.sync_api import Page

from benchmarks.harness import show
from benchmarks.scratch_portal import add_member, scratch_portal, signed_in_page
from benchmarks.synthetic import film

SIDE = 3000
IMAGES = 8

# From the key press to the end of the frame that shows the next image.
NEXT_IMAGE = """async () => {
  const { room } = await import("/static/annotation/room.js");
  const [before, started] = [room.viewer.image, performance.now()];
  room.viewer.stage.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
  do await new Promise((drawn) => room.viewer.addEventListener("drawn", drawn, { once: true }));
  while (!room.viewer.image || room.viewer.image === before);
  await new Promise((shown) => setTimeout(shown));
  return performance.now() - started;
}"""

# One change a frame, there and back, as a drag or a turning wheel makes them.
FRAME_TIMES = """async (gesture) => {
  const { viewer } = (await import("/static/annotation/room.js")).room;
  const step = {
    Windowing: (way) => viewer.adjustWindow(-0.01 * way, 0.002 * way),
    Zooming: (way) => viewer.zoom(1.03 ** way, [700, 400]),
    Panning: (way) => viewer.pan(4 * way, 2 * way),
  }[gesture];
  viewer.fit();
  if (gesture !== "Zooming") viewer.zoom(1.6);
  const times = [];
  for (let frame = 0; frame <= 120; frame++) {
    step(frame < 60 ? 1 : -1);
    await new Promise(requestAnimationFrame);
    times.push(performance.now());
  }
  return times.slice(1).map((time, frame) => time - times[frame]);
}"""


def open_study(project: Any, reader: Any) -> str:
    """The address of the reader's room, in a study of their own."""
    from portal.annotation.models import ReadingStudy
    from portal.annotation.services.studies import start_study
    from portal.datasets.services import import_paths

    with tempfile.TemporaryDirectory() as folder:
        for seed in range(IMAGES):
            cv2.imwrite(f"{folder}/{seed}.png", film(seed, SIDE))
        dataset = import_paths(project, "Synthetic", [Path(folder)], reader)
    study = ReadingStudy(project=project, dataset=dataset, classes=["COVID-19"], reads_per_image=1)
    start_study(study, dataset.items.all(), [reader], reader)
    return f"{study.get_absolute_url()}room"


def wait_for_images(page: Page, count: int) -> None:
    fetched = "performance.getEntriesByType('resource').filter((r) => /pixels/.test(r.name))"
    page.wait_for_function(f"() => {fetched}.length >= {min(count, IMAGES)}", timeout=120_000)
    page.wait_for_timeout(500)


def measure(page: Page) -> list[dict[str, Any]]:
    waits = []
    for read in range(IMAGES - 1):
        wait_for_images(page, read + 4)
        page.keyboard.press("b")
        waits.append(page.evaluate(NEXT_IMAGE))
    rows = [{"Job": "Next image", "Median ms": statistics.median(waits), "Worst ms": max(waits)}]
    page.keyboard.press("b")
    for gesture in ("Windowing", "Zooming", "Panning"):
        frames = page.evaluate(FRAME_TIMES, gesture)
        times = {"Median ms": statistics.median(frames), "Worst ms": max(frames)}
        rows.append({"Job": gesture, **times, "Frames/s": 1000 / statistics.fmean(frames)})
    return rows


def main() -> None:
    with scratch_portal() as project:
        reader = add_member(project, "reader")
        room = open_study(project, reader)
        with signed_in_page(reader) as page:
            page.set_viewport_size({"width": 1920, "height": 1080})
            page.goto(room)
            rows = measure(page)
    show(f"{SIDE:,}×{SIDE:,} 16-bit synthetic images in a 1920×1080 window", rows)


if __name__ == "__main__":
    main()
