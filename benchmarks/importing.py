"""A whole import into the portal, against only decoding the same full-size files on every core."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from benchmarks.harness import best_of, data_folder, show
from benchmarks.scratch_portal import scratch_portal
from cxrcore.imaging import read_radiograph
from cxrcore.parallel import cores

ROUNDS = 7


def opencv(path: Path) -> None:
    assert cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE) is not None


def main() -> None:
    folder = data_folder() / "full-size"
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    with scratch_portal(), ThreadPoolExecutor(cores()) as pool:
        from portal.accounts.models import Project
        from portal.datasets.services import import_paths

        numbers = count()

        def whole_import() -> None:
            # A new project each time, so that every image has to be stored.
            project = Project.objects.create(name="Benchmark", slug=f"p{next(numbers)}")
            assert import_paths(project, "Full size", [folder]).items.count() == len(files)

        works = {
            "OpenCV, decode to grey only": lambda: list(pool.map(opencv, files)),
            "cxrcore, decode only": lambda: list(pool.map(read_radiograph, files)),
            "Import: decode, hash, scrub, store, thumbnail, duplicates": whole_import,
        }
        # In turns, so that a busy moment does not fall on one of them alone.
        rounds = [[best_of(work, 1) for work in works.values()] for _ in range(ROUNDS)]
    best = np.min(rounds, axis=0)
    rows = [
        {"Work": name, "Images/s": len(files) / took, "Of bare decoding": f"{min(best) / took:.0%}"}
        for name, took in zip(works, best, strict=True)
    ]
    show(f"{len(files)} full-size files on {cores()} cores", rows)


if __name__ == "__main__":
    main()
