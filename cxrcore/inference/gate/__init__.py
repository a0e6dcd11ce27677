"""The check that keeps a diagnosis from anything but an upright frontal chest radiograph.

Headers are believed when they name something else. The pixels are then judged by kernel ridge
regression on edge histograms, fitted to tell the training chests from synthetic decoys.
"""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from cxrcore.imaging import Radiograph
from cxrcore.inference.bundle import GATE
from cxrcore.inference.gate.examples import CHESTS, DECOYS, make_examples
from cxrcore.inference.gate.features import View, describe, describe_with_mirror, gate_view
from cxrcore.inference.gate.headers import header_objection

__all__ = ["ChestGate", "Verdict", "gate_view"]

COMPONENTS = 128
RIDGE = 0.15
ACCEPTED_FROM = -0.1  # chests are fitted to +1, and decoys to -1
FAMILIAR_FROM = 0.3
NEIGHBOUR = 5  # nearer training images may be the same patient's

NOT_A_CHEST = (
    "This does not look like a frontal chest radiograph. "
    "Send a PA or AP view of the whole chest, upright, with bone white."
)
UNFAMILIAR = "This image is unlike those that the model was trained on. Treat the answer with care."

Floats = NDArray[np.float32]


class Verdict(NamedTuple):
    reason: str | None = None  # why the image gets no diagnosis
    warning: str | None = None


class _Points:
    """Points laid out for measuring distances to them."""

    def __init__(self, points: Floats) -> None:
        self._columns = np.ascontiguousarray(points.T)
        self._squared_lengths = np.vecdot(points, points)

    def squared_distances(self, others: Floats) -> Floats:
        inner = _product(others, self._columns)
        return np.vecdot(others, others)[:, None] + self._squared_lengths - 2 * inner

    def remoteness(self, others: Floats) -> Floats:
        rank = min(NEIGHBOUR, len(self._squared_lengths) - 1)
        return np.partition(self.squared_distances(others), rank, axis=1)[:, rank]


def _product(rows: Floats, matrix: Floats) -> Floats:
    """A few rows skip BLAS, whose threads would spin on while the network needs the cores."""
    return np.einsum("ik,kj->ij", rows, matrix) if len(rows) <= 2 else rows @ matrix


def _principal_axes(centred: Floats, rng: np.random.Generator) -> Floats:
    """A basis for the main directions of variation, by randomised range finding."""
    basis = rng.standard_normal((centred.shape[1], COMPONENTS), np.float32)
    for _ in range(2):
        basis = np.linalg.qr(centred.T @ (centred @ basis)).Q.astype(np.float32)
    return basis


@dataclass(frozen=True)
class ChestGate:
    axes: Floats  # features × components, scaled so that the kernel has unit width
    examples: Floats  # chests and decoys, on those axes
    weights: Floats  # of each example in the score
    training: Floats  # unaltered training images, on those axes
    reach: Floats  # how remote from those a familiar image may be

    @classmethod
    def fit(cls, views: View) -> Self:
        from scipy.linalg import cho_factor, cho_solve  # serving does without scipy

        rng = np.random.default_rng(0)
        count = int(np.clip(6 * len(views), 300, 1500))
        chests = make_examples(views, CHESTS, count, rng)
        decoys = make_examples(views, DECOYS, 2 * count, rng)
        features = np.stack([describe(view) for view in chests + decoys])
        axes = _principal_axes(features - features.mean(axis=0), rng)
        axes = np.ascontiguousarray(axes / np.sqrt((features @ axes).var(axis=0).sum()))
        examples = features @ axes
        kernel = np.exp(-_Points(examples).squared_distances(examples))
        kernel[np.diag_indices_from(kernel)] += RIDGE
        # Offset by one, so that an image far from every example scores as a decoy does.
        targets = np.repeat([2, 0], [count, 2 * count]).astype(np.float32)
        weights = cho_solve(cho_factor(kernel.T, overwrite_a=True), targets)
        training = np.stack([describe(view) for view in rng.permutation(views)[:500]]) @ axes
        reach = np.quantile(_Points(training).remoteness(training), [0.97]).astype(np.float32)
        return cls(axes, examples, weights, training, reach)

    def save(self, folder: Path) -> None:
        (folder / GATE).write_bytes(save(asdict(self)))  # save_file would make it private

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**load_file(folder / GATE))

    @cached_property
    def _known(self) -> tuple[_Points, _Points]:
        return _Points(self.examples), _Points(self.training)

    def judge(self, view: View) -> tuple[float, bool]:
        """How much the view is like a chest, and whether it is like the training images."""
        examples, training = self._known
        points = _product(describe_with_mirror(view), self.axes)
        score = np.vecdot(np.exp(-examples.squared_distances(points)), self.weights).mean() - 1
        return float(score), bool(training.remoteness(points[:1]) <= self.reach)

    def check(self, radiograph: Radiograph, view: View) -> Verdict:
        if reason := header_objection(radiograph):
            return Verdict(reason)
        score, near = self.judge(view)
        if score < ACCEPTED_FROM:
            return Verdict(NOT_A_CHEST)
        return Verdict(warning=None if near and score >= FAMILIAR_FROM else UNFAMILIAR)
