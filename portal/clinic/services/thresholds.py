"""Operating points, chosen on the answers that a bundle gave for its validation images."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cxrcore.errors import CxrError
from cxrcore.inference.answers import decide


class OperatingPoint(NamedTuple):
    name: str
    images: int
    threshold: float | None
    sensitivity: float | None
    specificity: float | None


class Validation(NamedTuple):
    classes: Sequence[str]
    truth: np.ndarray
    probabilities: np.ndarray

    def thresholds(self, sensitivities: Mapping[str, float]) -> dict[str, float]:
        """For each class named, a threshold that this share of its images reach."""
        return {name: self._threshold(name, target) for name, target in sensitivities.items()}

    def operating_points(self, thresholds: dict[str, float]) -> list[OperatingPoint]:
        rows = (dict(zip(self.classes, row, strict=True)) for row in self.probabilities.tolist())
        answers = np.array([self.classes.index(decide(row, thresholds)) for row in rows])
        return [
            OperatingPoint(
                name,
                int((self.truth == at).sum()),
                thresholds.get(name),
                _share(answers[self.truth == at] == at),
                _share(answers[self.truth != at] != at),
            )
            for at, name in enumerate(self.classes)
        ]

    def _threshold(self, name: str, target: float) -> float:
        if name not in self.classes:
            raise CxrError(f"The model has no class {name}. It has {', '.join(self.classes)}.")
        if not 0 < target <= 1:
            raise CxrError(f"A sensitivity is a fraction, such as 0.95, and {target:g} is not.")
        at = self.classes.index(name)
        own = np.sort(self.probabilities[self.truth == at, at])[::-1]
        if not len(own):
            raise CxrError(f"No validation image shows {name}, so it cannot have a threshold.")
        lowest = float(own[math.ceil(round(target * len(own), 9)) - 1])
        # A target is a minimum: easy validation images must not make the model miss likely cases.
        return min(0.5, math.floor(lowest * 1e6) / 1e6)


def _share(hits: np.ndarray) -> float | None:
    return float(hits.mean()) if len(hits) else None
