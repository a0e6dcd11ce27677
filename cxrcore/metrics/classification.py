"""Metrics of the diagnosis: each class against the rest, and their averages."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cxrcore.metrics.intervals import Bootstrap, average, interval, mean_and_margin, number, ratio
from cxrcore.metrics.predictions import class_scores, positions
from cxrcore.metrics.ranking import areas

MEASURES = (
    "sensitivity",
    "specificity",
    "precision",
    "npv",
    "f1",
    "mcc",
    "accuracy",
    "auc",
    "average_precision",
)


@dataclass(frozen=True)
class Diagnosis:
    """The first axis of each array is the data as it is, then each resample."""

    classes: list[str]
    confusion: np.ndarray  # [draws, truth, predicted]
    counts: dict[str, np.ndarray]  # [draws, class]
    measures: dict[str, np.ndarray]  # [draws, class]

    @property
    def accuracy(self) -> np.ndarray:
        return self.counts["tp"].sum(axis=1) / self.counts["support"].sum(axis=1)

    @property
    def mcc(self) -> np.ndarray:
        """Gorodkin's, for any number of classes."""
        true, called = self.confusion.sum(axis=2), self.confusion.sum(axis=1)
        total = true.sum(axis=1)
        spread = (total**2 - (true**2).sum(axis=1)) * (total**2 - (called**2).sum(axis=1))
        agreement = self.counts["tp"].sum(axis=1) * total - (true * called).sum(axis=1)
        return ratio(agreement, np.sqrt(spread))

    @property
    def present(self) -> np.ndarray:
        """A class that is neither true nor predicted would add a free 100% to a mean."""
        return self.counts["support"] + self.counts["fp"] > 0

    def macro(self, measure: str) -> np.ndarray:
        return average(self.measures[measure], self.present)

    def weighted(self, measure: str) -> np.ndarray:
        return average(self.measures[measure], self.counts["support"])

    def estimates(self) -> dict[str, Any]:
        return {
            "accuracy": number(self.accuracy[0]),
            "mcc": number(self.mcc[0]),
            "macro": {key: number(self.macro(key)[0]) for key in MEASURES},
            "weighted": {key: number(self.weighted(key)[0]) for key in MEASURES},
            "classes": {
                name: {key: int(values[0, at]) for key, values in self.counts.items()}
                | {key: number(self.measures[key][0, at]) for key in MEASURES}
                for at, name in enumerate(self.classes)
            },
        }

    def intervals(self) -> dict[str, Any]:
        return {
            "accuracy": interval(self.accuracy),
            "mcc": interval(self.mcc),
            "macro": {key: interval(self.macro(key)) for key in MEASURES},
            "weighted": {key: interval(self.weighted(key)) for key in MEASURES},
            "classes": {
                name: {key: interval(self.measures[key][:, at]) for key in MEASURES}
                for at, name in enumerate(self.classes)
            },
        }

    def across_classes(self) -> dict[str, Any]:
        return {
            key: mean_and_margin(map(number, self.measures[key][0, self.present[0]]))
            for key in MEASURES
        }


def diagnose(table: pd.DataFrame, classes: list[str], bootstrap: Bootstrap) -> Diagnosis:
    size = len(classes)
    cells = positions(table["truth"], classes) * size + positions(table["predicted"], classes)
    confusion = bootstrap.count(cells, size * size).reshape(-1, size, size)
    tp = confusion.diagonal(axis1=1, axis2=2)
    fn, fp = confusion.sum(axis=2) - tp, confusion.sum(axis=1) - tp
    tn = confusion.sum(axis=(1, 2))[:, None] - tp - fn - fp
    auc, average_precision = np.full((2, *tp.shape), np.nan)
    for name, positive, scores in class_scores(table):
        at = classes.index(name)
        auc[:, at], average_precision[:, at] = areas(positive, scores, bootstrap)
    measures = {
        "sensitivity": ratio(tp, tp + fn),
        "specificity": ratio(tn, tn + fp),
        "precision": ratio(tp, tp + fp),
        "npv": ratio(tn, tn + fn),
        "f1": ratio(2 * tp, 2 * tp + fp + fn),
        "mcc": ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
        "accuracy": (tp + tn) / (tp + tn + fp + fn),
        "auc": auc,
        "average_precision": average_precision,
    }
    counts = {"support": tp + fn, "tp": tp, "fp": fp, "fn": fn, "tn": tn}
    return Diagnosis(classes, confusion, counts, measures)
