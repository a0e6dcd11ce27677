"""A whole import into the portal, against only decoding the same full-size files on every core."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np
from PIL import Image

from benchmarks.harness import best_of, data_folder, show
from benchmarks.scratch_portal import scratch_portal
from cxrcore.parallel import cores, thread_map

ROUNDS = 4


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def turn_seven_ways(folder: Path, out: Path) -> None:
    """Seven pictures from each, in its format. Copies or mirror images would be duplicates."""

    def turn(path: Path) -> None:
        (out / path.parent.name).mkdir(exist_ok=True)
        with Image.open(path) as image:
            for angle in range(20, 160, 20):
                target = out / path.parent.name / f"{angle}-{path.name}"
                image.rotate(angle).save(target, image.format, quality=95)

    list(thread_map(turn, files_in(folder)))


def decode(path: Path) -> None:
    assert cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE) is not None


def measure(title: str, folder: Path) -> dict[str, Any]:
    from portal.accounts.models import Project
    from portal.datasets.services import import_paths

    files = files_in(folder)

    def decode_all() -> None:
        with ThreadPoolExecutor(cores()) as pool:
            list(pool.map(decode, files))

    def import_all() -> None:
        # A new project each time, so that every image has to be stored.
        project = Project.objects.create(name="Benchmark", slug=token_hex(8))
        assert import_paths(project, "Full size", [folder]).items.count() == len(files)

    # In turns, so that a busy moment does not fall on one of them alone.
    rounds = [(best_of(decode_all, 1), best_of(import_all, 1)) for _ in range(ROUNDS)]
    decoding, importing = np.min(rounds, axis=0)
    return {
        "Files": f"{len(files)} {title}",
        "OpenCV decoding, images/s": len(files) / decoding,
        "Import, images/s": len(files) / importing,
        "Share": f"{decoding / importing:.0%}",
    }


def main() -> None:
    folder = data_folder() / "full-size"
    with scratch_portal(), TemporaryDirectory() as turned:
        # An import has fixed costs, which weigh on a few dozen files and not on hundreds.
        turn_seven_ways(folder, Path(turned))
        rows = [measure("originals", folder), measure("turned and saved again", Path(turned))]
    show(f"Decode, hash, scrub, store and find duplicates, on {cores()} cores", rows)


if __name__ == "__main__":
    main()
