"""From a network's decoded output to probabilities, a label and boxes."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from cxrcore.datasets.model import Box
from cxrcore.inference.card import Card
from cxrcore.inference.preprocess import to_pixels

# Paper A's decoding.
LOWEST_SCORE = 0.005
OVERLAP = 0.5
MAX_BOXES = 30


class Answer(NamedTuple):
    label: str
    unclear: bool
    probabilities: dict[str, float]
    boxes: list[Box]


def evidence(card: Card, output: np.ndarray) -> np.ndarray:
    """One image's uncalibrated logits. A detector's are the logs of each class's best score."""
    if card.task == "classification":
        return output
    logits = np.zeros(len(card.classes))
    best = output[:, 4:].max(axis=0)
    logits[[card.classes.index(name) for name in card.box_classes]] = np.log(best.clip(1e-9))
    return logits


def calibrate(card: Card, logits: np.ndarray, calibration: Sequence[float] = ()) -> np.ndarray:
    """Probabilities. The offset is the bar that a box must clear to beat "no finding"."""
    slope, offset = calibration or card.calibration
    boxless = [card.task == "detection" and name not in card.box_classes for name in card.classes]
    scaled = slope * (logits.astype(np.float64) + offset * np.array(boxless))
    odds = np.exp(scaled - scaled.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def decide(probabilities: dict[str, float], thresholds: dict[str, float]) -> str:
    """The likeliest class that reaches its threshold, else the likeliest that has none."""
    reached = [name for name, bar in thresholds.items() if probabilities[name] >= bar]
    rest = [name for name in probabilities if name not in thresholds]
    return max(reached or rest or probabilities, key=probabilities.__getitem__)


def answer(card: Card, output: np.ndarray, frame: np.ndarray, min_score: float) -> Answer:
    logits = evidence(card, output)
    values = calibrate(card, logits).round(6).tolist()
    probabilities = dict(zip(card.classes, values, strict=True))
    label = decide(probabilities, card.thresholds)
    rival = max((p for name, p in probabilities.items() if name != label), default=0.0)
    unclear = probabilities[label] - rival < card.unclear_margin
    if card.task == "classification":
        return Answer(label, unclear, probabilities, [])
    boxes = _boxes(output, frame, card.box_classes)
    if label in card.box_classes:
        unclear |= bool(np.exp(logits[card.classes.index(label)]) < card.min_confidence)
    return Answer(label, unclear, probabilities, [b for b in boxes if (b.score or 0) >= min_score])


def _boxes(candidates: np.ndarray, frame: np.ndarray, classes: Sequence[str]) -> list[Box]:
    """What is left after suppressing overlaps, best first. Each class keeps its best box."""
    corners, scores = candidates[:, :4].clip(0, 1), candidates[:, 4:]
    rows, labels = np.nonzero(scores >= LOWEST_SCORE)
    xywh = np.hstack([corners[rows, :2], corners[rows, 2:] - corners[rows, :2]])
    survivors = cv2.dnn.NMSBoxesBatched(
        xywh.tolist(), scores[rows, labels].tolist(), labels.tolist(), 0, OVERLAP, top_k=300
    )
    kept = {(rows[i], labels[i]) for i in survivors[:MAX_BOXES]}
    kept |= {(row, label) for label, row in enumerate(scores.argmax(axis=0))}
    order = sorted(kept, key=lambda pair: (-scores[pair], pair))
    pixels = to_pixels(corners[[row for row, _ in order]].astype(float), frame).round(1).tolist()
    return [
        Box(classes[label], tuple(xyxy), round(float(scores[row, label]), 6))
        for (row, label), xyxy in zip(order, pixels, strict=True)
    ]
