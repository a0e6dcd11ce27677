"""What the figures draw, in a size that does not grow with the number of predictions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cxrcore.metrics.detection import PAPER_A_IOU, Matches
from cxrcore.metrics.predictions import class_scores
from cxrcore.metrics.ranking import sweep

THRESHOLDS = np.arange(101) / 100
_MOST_POINTS = 150
_CALIBRATION_BINS = 10
_FROC_RATES = np.geomspace(1 / 32, 8, 65)
_HISTOGRAM_EDGES = np.arange(21) / 20


def class_curves(table: pd.DataFrame) -> dict[str, Any]:
    return {
        name: _class_curves(positive, scores)
        for name, positive, scores in class_scores(table)
        if positive.any() and not positive.all()
    }


def _class_curves(positive: np.ndarray, scores: np.ndarray) -> dict[str, Any]:
    levels, true, false = sweep(positive, scores)
    sensitivity, alarms = true / true[-1], false / false[-1]
    precision = true / (true + false)
    above = np.searchsorted(-levels, -THRESHOLDS, "right")
    stated, observed, images = reliability(positive, scores)
    return {
        "roc": _thin(np.append(0, alarms), np.append(0, sensitivity)),
        "precision_recall": _thin(np.append(0, sensitivity), np.append(precision[0], precision)),
        "calibration": {"x": _short(stated), "y": _short(observed), "images": images.tolist()},
        "thresholds": {
            "tp": np.append(0, true)[above].tolist(),
            "fp": np.append(0, false)[above].tolist(),
            "positives": int(true[-1]),
            "negatives": int(false[-1]),
        },
    }


def reliability(
    outcome: np.ndarray, probability: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean probability, the share that came true and the count, in each tenth that has any."""
    tenth = np.searchsorted(np.linspace(0, 1, _CALIBRATION_BINS + 1)[1:-1], probability)
    images = np.bincount(tenth)
    used = images > 0
    stated, observed = (np.bincount(tenth, of)[used] for of in (probability, outcome))
    return stated / images[used], observed / images[used], images[used]


def box_curves(matches: Mapping[str, Matches]) -> dict[str, Any]:
    curves: dict[str, Any] = {
        "froc": {
            who: {"x": _short(_FROC_RATES), "y": _short(np.array(own.froc(_FROC_RATES)))}
            for who, own in matches.items()
        },
        "iou": {who: _histogram(own.targets["iou"]) for who, own in matches.items()},
    }
    tops, detected = matches["model"].tops, matches["model"].tops["iou"] >= PAPER_A_IOU
    curves["confidence"] = {
        "on": _histogram(tops["score"][detected]),
        "off": _histogram(tops["score"][~detected]),
    }
    return curves


def _histogram(values: pd.Series) -> list[int]:
    return np.histogram(values.clip(0, 1), _HISTOGRAM_EDGES)[0].tolist()


def _thin(x: np.ndarray, y: np.ndarray) -> dict[str, list[float]]:
    """Points of the curve itself, evenly spaced along it."""
    along = np.append(0, (np.abs(np.diff(x)) + np.abs(np.diff(y))).cumsum())
    kept = np.unique(np.searchsorted(along, np.linspace(0, along[-1], _MOST_POINTS)))
    if len(x) <= _MOST_POINTS:
        kept = np.arange(len(x))
    return {"x": _short(x[kept]), "y": _short(y[kept])}


def _short(values: np.ndarray) -> list[float]:
    return values.round(4).tolist()
