"""The baseline that ignores the image, and draws each class where it usually is."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from cxrcore.datasets.geometry import iou
from cxrcore.datasets.model import Box, Corners, Sample

_MOST_COMPARED = 1000


def typical_boxes(samples: Iterable[Sample]) -> dict[str, Corners]:
    """Each class's box that best overlaps its others, as fractions. The best guess first."""
    found = defaultdict(list)
    for sample in samples:
        for box in sample.boxes:
            found[box.label].append(np.divide(box.xyxy, _extent(sample)))
    typical, covered = {}, {}
    for label, all_boxes in sorted(found.items()):
        boxes = np.array(all_boxes[:: len(all_boxes) // _MOST_COMPARED + 1])
        fits = iou(boxes, boxes).mean(axis=1)
        typical[label] = tuple(boxes[fits.argmax()].tolist())
        covered[label] = fits.max() * len(all_boxes)
    return {label: typical[label] for label in sorted(typical, key=lambda name: -covered[name])}


def place_boxes(typical: Mapping[str, Corners], sample: Sample) -> list[Box]:
    """The baseline's answer for one image. Scores keep the order of its guesses."""
    return [
        Box(label, tuple(np.multiply(corners, _extent(sample)).tolist()), score=1 / rank)
        for rank, (label, corners) in enumerate(typical.items(), start=1)
    ]


def _extent(sample: Sample) -> tuple[int, ...]:
    return (sample.width, sample.height) * 2
