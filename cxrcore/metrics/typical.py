"""The baseline that ignores the image, and draws each class where it usually is."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from cxrcore.datasets.geometry import iou
from cxrcore.datasets.model import Box, Corners, Sample

_MOST_COMPARED = 1000


def typical_boxes(samples: Iterable[Sample]) -> dict[str, Corners]:
    """Each class's box that best overlaps its others, as fractions. Commonest class first."""
    found = defaultdict(list)
    for sample in samples:
        for box in sample.boxes:
            found[box.label].append(np.divide(box.xyxy, _extent(sample)))
    typical = {}
    for label in sorted(found, key=lambda label: (-len(found[label]), label)):
        boxes = np.array(found[label][:: len(found[label]) // _MOST_COMPARED + 1])
        typical[label] = tuple(boxes[iou(boxes, boxes).mean(axis=1).argmax()].tolist())
    return typical


def place_boxes(typical: Mapping[str, Corners], sample: Sample) -> list[Box]:
    """The baseline's answer for one image. It is surer of commoner classes."""
    return [
        Box(label, tuple(np.multiply(corners, _extent(sample)).tolist()), score=1 / rank)
        for rank, (label, corners) in enumerate(typical.items(), start=1)
    ]


def _extent(sample: Sample) -> tuple[int, ...]:
    return (sample.width, sample.height) * 2
