"""Duplicate search among 100,000 synthetic chests, and among the real sets if CXR_DATA is set."""

import os
from dataclasses import replace
from pathlib import Path, PurePosixPath

import cv2
import numpy as np

from benchmarks.harness import best_of, data_folder, show
from benchmarks.synthetic import blends
from cxrcore.datasets import Sample, read_dataset
from cxrcore.datasets.duplicates import group_duplicates
from cxrcore.datasets.fingerprints import fingerprint

IMAGES, COPIES = 100_000, 1_000
_SIZE = 96


def synthetic() -> tuple[list[Sample], list[tuple[int, int]]]:
    """Blends are much more alike than real chests, which is the worst case for time and recall."""
    random = np.random.default_rng(0)
    images, copies = [], []
    for index, (pixels, _) in enumerate(blends(IMAGES - COPIES, _SIZE)):
        images.append(fingerprint(pixels))
        if index < COPIES:
            left, top, right, bottom = random.integers(_SIZE // 10, size=4)
            crop = pixels[top : _SIZE - bottom, left : _SIZE - right]
            copies.append(fingerprint(cv2.convertScaleAbs(crop, alpha=0.8, beta=20)))
    blank = Sample(name="", file=Path(), sha256="", width=_SIZE, height=_SIZE, patient="")
    samples = [
        replace(blank, sha256=f"{index:016x}", fingerprint=small)
        for index, small in enumerate(images + copies)
    ]
    return samples, [(index, len(images) + index) for index in range(COPIES)]


def real() -> tuple[list[Sample], list[tuple[int, int]]]:
    """Hannover's images in Cohen's collection are known by name, which the search does not see."""
    samples = list(read_dataset(data_folder() / "cohen", data_folder() / "hannover").samples)
    first: dict[str, int] = {}
    pairs = [(first.setdefault(PurePosixPath(s.name).stem, i), i) for i, s in enumerate(samples)]
    return samples, [(a, b) for a, b in pairs if a != b]


def measure(name: str, samples: list[Sample], pairs: list[tuple[int, int]]) -> dict[str, object]:
    groups: list[str] = []
    seconds = best_of(
        lambda: groups.extend(s.duplicate_group for s in group_duplicates(samples)), 1
    )
    found = [groups[a] for a, b in pairs if groups[a] and groups[a] == groups[b]]
    return {
        "Data": name,
        "Images": len(samples),
        "Seconds": seconds,
        "Known copies found": f"{len(found)} of {len(pairs)}",
        "Other groups": len(set(groups) - {"", *found}),
    }


def main() -> None:
    rows = [measure("Synthetic", *synthetic())]
    if os.environ.get("CXR_DATA"):
        rows.append(measure("Cohen and Hannover", *real()))
    show("Duplicate search", rows)


if __name__ == "__main__":
    main()
