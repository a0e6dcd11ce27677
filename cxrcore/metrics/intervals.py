"""95% intervals: a bootstrap over patients, and paper B's mean ± 1.96·SD/√N."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

RESAMPLES = 1000
_BLOCK = 100  # resamples multiplied at once, which bounds the memory


class Bootstrap:
    """Resamples of the patients behind some rows.

    Every metric here is a function of counts, so a resample is a weight for each patient and its
    counts are one sparse product. Results have the data as it is first, then each resample.
    """

    def __init__(self, patients: ArrayLike, resamples: int = RESAMPLES) -> None:
        # Sorted, so that the order of the rows does not change an interval.
        self._patient, names = pd.factorize(np.asarray(patients), sort=True)
        self.patients = count = len(names)
        random = np.random.default_rng(0)
        weights = np.ones((1 + resamples, count), np.uint8)
        for row in weights[1:]:
            row[:] = np.bincount(random.integers(count, size=count), minlength=count)
        self._blocks = [weights[at : at + _BLOCK].T.copy() for at in range(0, len(weights), _BLOCK)]

    def count(self, cells: np.ndarray, size: int, rows: Any = slice(None)) -> np.ndarray:
        """[1 + resamples, size]: how many of the rows fall in each cell."""
        tally = sparse.csc_array(
            (np.ones(len(cells), np.float32), (cells, self._patient[rows])),
            shape=(size, self.patients),
        )
        return np.hstack([tally @ block for block in self._blocks]).T.astype(float)

    def share(
        self, hits: ArrayLike, groups: np.ndarray, size: int, rows: Any = slice(None)
    ) -> np.ndarray:
        """[1 + resamples, size]: the share of each group's rows that are hits."""
        counts = self.count(groups * 2 + np.asarray(hits), size * 2, rows).reshape(-1, size, 2)
        return ratio(counts[..., 1], counts.sum(axis=-1))


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """NaN where there is nothing to divide by."""
    return top / np.where(bottom == 0, np.nan, bottom)


def average(values: np.ndarray, weights: ArrayLike = 1) -> np.ndarray:
    """Over the last axis, leaving out what is undefined."""
    used = np.where(np.isnan(values), 0, weights)
    return ratio((np.nan_to_num(values) * used).sum(axis=-1), used.sum(axis=-1))


def number(value: Any) -> float | None:
    return None if np.isnan(value) else float(value)


def interval(draws: np.ndarray) -> list[float] | None:
    """The middle 95% of the resamples. None if they all agree: that is no certainty."""
    defined = draws[1:][~np.isnan(draws[1:])]
    if not len(defined) or np.ptp(defined) < 1e-12:
        return None
    return np.percentile(defined, [2.5, 97.5]).round(6).tolist()


def mean_and_margin(values: Iterable[float | None]) -> dict[str, float | None]:
    """Paper B's interval, with the sample standard deviation."""
    defined = [value for value in values if value is not None]
    count = len(defined)
    return {
        "mean": float(np.mean(defined)) if count else None,
        "margin": float(1.96 * np.std(defined, ddof=1) / count**0.5) if count > 1 else None,
    }
