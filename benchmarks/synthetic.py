"""Large synthetic inputs, made far more quickly than by drawing each image."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from cxr_phantoms import CLASSES, phantom
from cxrcore.datasets import Sample

if TYPE_CHECKING:
    from cxrcore.metrics.predictions import Prediction


def blends(count: int, side: int, seed: int = 0) -> Iterator[tuple[np.ndarray, str]]:
    """Each is the mean of three phantoms of one class, with a grain of its own, and that class."""
    random = np.random.default_rng(seed)
    drawn = [
        [phantom(3 * i + at, label, side)[0] for i in range(max(100, count // 200))]
        for at, label in enumerate(CLASSES)
    ]
    bases = np.array(drawn, np.float32)
    for index in range(count):
        kind = index % len(CLASSES)
        chest = bases[kind, random.integers(bases.shape[1], size=3)].mean(0)
        grain = cv2.resize(random.standard_normal((48, 48), np.float32) * 6, (side, side))
        yield cv2.convertScaleAbs(chest + grain), CLASSES[kind]


def film(seed: int, side: int) -> np.ndarray:
    """At 16 bits, with noise in the lower eight, as a detector has."""
    chest = phantom(seed, "COVID-19", 256)[0].astype(np.uint16) * 255
    noise = np.random.default_rng(seed).integers(256, size=(side, side), dtype=np.uint16)
    return cv2.resize(chest, (side, side)) + noise


def predictions(count: int) -> Iterator["Prediction"]:
    """About 80% right, with three images a patient."""
    from cxrcore.metrics.predictions import Prediction

    random = np.random.default_rng(0)
    truths = random.integers(len(CLASSES), size=count // 3 + 1).repeat(3)[:count]
    odds = np.exp(random.normal(size=(count, 3)) + 1.7 * np.eye(3)[truths])
    for row, (truth, shares) in enumerate(zip(truths, odds / odds.sum(1)[:, None], strict=True)):
        patient = row // 3
        sample = Sample(
            name=f"{row:08}.png",
            file=Path(),
            sha256=f"{row:064x}",
            width=1024,
            height=1024,
            patient=str(patient),
            labels=(CLASSES[truth],),
            source=("North", "South", "East")[patient % 3],
            view=("PA", "AP")[row % 2],
            sex="FM"[patient % 2],
            age=20 + patient % 70,
        )
        probabilities = dict(zip(CLASSES, shares.tolist(), strict=True))
        yield Prediction(sample, 1 + patient % 5, CLASSES[shares.argmax()], probabilities, False)
