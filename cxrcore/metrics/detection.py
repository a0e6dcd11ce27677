"""Metrics of boxes: hit rates, paper A's rule, COCO's average precision and FROC."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cxrcore.datasets.geometry import iou
from cxrcore.datasets.model import Box
from cxrcore.metrics.intervals import Bootstrap, average, interval, number
from cxrcore.metrics.predictions import positions, read_boxes
from cxrcore.metrics.ranking import sweep

HIT_IOUS = (0.1, 0.3, 0.5)
_COCO_IOUS = np.linspace(0.5, 0.95, 10).tolist()
_IOUS = (0.1, 0.3, *_COCO_IOUS)
_COCO_MOST_BOXES = 100  # of one class on one image
FROC_IOU = 0.3
FROC_RATES = (0.125, 0.25, 0.5, 1, 2, 4)  # false boxes an image
PAPER_A_IOU, PAPER_A_SCORE = 0.45, 0.10


@dataclass(frozen=True)
class Matches:
    """One set of predicted boxes, laid against the true ones."""

    images: int
    classes: list[str]  # those with a true box
    targets: pd.DataFrame  # row, label, lesions, iou: a true class, and its top box's overlap
    tops: pd.DataFrame  # row, score, iou, named_iou: the top box of an image with lesions
    boxes: pd.DataFrame  # label, score: every predicted box
    found: np.ndarray  # [box, IoU]: whether it is the first to cover a lesion of its class

    def hit_rates(self, least: float, bootstrap: Bootstrap) -> np.ndarray:
        """[draws, class]: how often a true class's top box overlaps one of its lesions."""
        targets = self.targets
        return bootstrap.share(
            targets["iou"] >= least,
            positions(targets["label"], self.classes),
            len(self.classes),
            targets["row"].to_numpy(),
        )

    def paper_a(self, overlap: str = "iou") -> pd.Series:
        return (self.tops[overlap] >= PAPER_A_IOU) & (self.tops["score"] >= PAPER_A_SCORE)

    def average_precisions(self) -> np.ndarray:
        """[class, IoU], read at 101 recalls as COCO does."""
        lesions = self.targets.groupby("label")["lesions"].sum()
        ranked = self.boxes.sort_values("score", ascending=False, kind="stable")
        precisions = np.zeros((len(self.classes), len(_IOUS)))
        for at, name in enumerate(self.classes):
            for level, found in enumerate(self.found[ranked.index[ranked["label"] == name]].T):
                true = found.cumsum()
                precision = np.append(true / np.arange(1, len(true) + 1), 0)
                envelope = np.maximum.accumulate(precision[::-1])[::-1]
                reached = np.searchsorted(true / lesions[name], np.linspace(0, 1, 101))
                precisions[at, level] = envelope[reached].mean()
        return precisions

    def froc(self, rates: Iterable[float]) -> list[float]:
        """The share of lesions found with at most so many false boxes an image."""
        found = self.found[:, _IOUS.index(FROC_IOU)]
        _, true, false = sweep(found, self.boxes["score"].to_numpy(float))
        allowed = np.searchsorted(false / self.images, list(rates), "right")
        return (np.append(0, true)[allowed] / self.targets["lesions"].sum()).tolist()


def match_table(table: pd.DataFrame) -> dict[str, Matches]:
    """The model's boxes and the baseline's. Empty if the table has no true box."""
    if "boxes" not in table or "true_boxes" not in table:
        return {}
    truths = [read_boxes(cell) for cell in table["true_boxes"]]
    if not any(truths):
        return {}
    matches = {"model": match(truths, enumerate(map(read_boxes, table["boxes"])))}
    typical = [read_boxes(cell) for cell in table.get("typical_boxes", ())]
    if any(typical):
        # The baseline's scores tie, and a table sorted by class would break the ties in its favour.
        order = np.random.default_rng(0).permutation(len(table)).tolist()
        matches["baseline"] = match(truths, ((row, typical[row]) for row in order))
    return matches


def match(truths: list[list[Box]], predictions: Iterable[tuple[int, list[Box]]]) -> Matches:
    targets, tops, found = [], [], []
    boxes: list[tuple[str, float]] = []
    for row, predicted in predictions:
        true = truths[row]
        ranked = _ranked(predicted)
        if true:
            overlaps = iou(_corners(ranked), _corners(true))
            named = overlaps * np.equal.outer(_labels(ranked), _labels(true))
            best = named.max(axis=1)
            top_box = {box.label: at for at, box in reversed(list(enumerate(ranked)))}
            for label in sorted({box.label for box in true}):
                lesions = sum(box.label == label for box in true)
                targets.append(
                    (row, label, lesions, best[top_box[label]] if label in top_box else 0.0)
                )
            top = (
                (ranked[0].score or 0.0, overlaps[0].max(), best[0]) if ranked else (0.0, 0.0, 0.0)
            )
            tops.append((row, *top))
            found += [(len(boxes) + at, level) for at, level in _claim(named, best)]
        boxes += [(box.label, box.score or 0.0) for box in ranked]
    flags = np.zeros((len(boxes), len(_IOUS)), bool)
    flags[tuple(np.array(found, int).reshape(-1, 2).T)] = True
    return Matches(
        images=len(truths),
        classes=sorted({label for _, label, _, _ in targets}),
        targets=pd.DataFrame(targets, columns=["row", "label", "lesions", "iou"]),
        tops=pd.DataFrame(tops, columns=["row", "score", "iou", "named_iou"]),
        boxes=pd.DataFrame(boxes, columns=["label", "score"]),
        found=flags,
    )


def _ranked(boxes: list[Box]) -> list[Box]:
    kept, counts = [], dict.fromkeys((box.label for box in boxes), 0)
    for box in sorted(boxes, key=lambda box: -(box.score or 0)):
        counts[box.label] += 1
        if counts[box.label] <= _COCO_MOST_BOXES:
            kept.append(box)
    return kept


def _corners(boxes: list[Box]) -> np.ndarray:
    return np.array([box.xyxy for box in boxes], float).reshape(-1, 4)


def _labels(boxes: list[Box]) -> np.ndarray:
    return np.array([box.label for box in boxes], object)


def _claim(overlaps: np.ndarray, best: np.ndarray) -> Iterable[tuple[int, int]]:
    """At each IoU, boxes take the free lesion that they overlap most, surest box first."""
    close = [(at, overlaps[at].tolist()) for at in np.flatnonzero(best >= _IOUS[0]).tolist()]
    for level, least in enumerate(_IOUS):
        free = set(range(overlaps.shape[1]))
        for at, overlap in close:
            most, lesion = max(((overlap[lesion], lesion) for lesion in free), default=(0, -1))
            if most >= least:
                free.remove(lesion)
                yield at, level


def box_metrics(matches: Matches, bootstrap: Bootstrap) -> dict[str, Any]:
    hits = {str(least): matches.hit_rates(least, bootstrap) for least in HIT_IOUS}
    precisions = matches.average_precisions()
    ap = {str(least): precisions[:, _IOUS.index(least)] for least in HIT_IOUS}
    ap["0.5:0.95"] = precisions[:, -len(_COCO_IOUS) :].mean(axis=1)
    rows = matches.tops["row"].to_numpy()
    detected = bootstrap.share(matches.paper_a(), np.zeros_like(rows), 1, rows)[:, 0]
    targets = matches.targets.assign(
        detected=matches.targets["row"].map(dict(zip(rows, matches.paper_a(), strict=True)))
    ).groupby("label")
    return {
        "hit_rate": {least: number(average(rates)[0]) for least, rates in hits.items()},
        "paper_a": number(detected[0]),
        "paper_a_right_class": float(matches.paper_a("named_iou").mean()),
        "map": {least: float(values.mean()) for least, values in ap.items()},
        "froc": dict(zip(map(str, FROC_RATES), matches.froc(FROC_RATES), strict=True)),
        "intervals": {
            "hit_rate": {least: interval(average(rates)) for least, rates in hits.items()},
            "paper_a": interval(detected),
        },
        "classes": {
            name: {
                "images": len(own := targets.get_group(name)),
                "lesions": int(own["lesions"].sum()),
                "hit_rate": {least: number(rates[0, at]) for least, rates in hits.items()},
                "paper_a": float(own["detected"].mean()),
                "ap": {least: float(values[at]) for least, values in ap.items()},
            }
            for at, name in enumerate(matches.classes)
        },
    }
