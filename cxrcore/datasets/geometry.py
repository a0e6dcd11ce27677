"""Boxes as x0, y0, x1, y1."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from cxrcore.datasets.model import Box

SAME_LESION = 0.3  # IoU from which two readers are taken to mean one lesion


def iou(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """Intersection over union of N boxes with M boxes, N×M."""
    a, b = np.asarray(a, float).reshape(-1, 1, 4), np.asarray(b, float).reshape(1, -1, 4)
    sides = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = sides.clip(0).prod(-1)
    union = (a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1) - shared
    return np.divide(shared, union, out=np.zeros_like(shared), where=union > 0)


def fuse(boxes: Sequence[Box], threshold: float = SAME_LESION) -> tuple[Box, ...]:
    """Replace several readers' boxes for one lesion with their mean. One reader's never join."""
    if len({box.reader for box in boxes}) < 2:
        return tuple(boxes)
    corners = np.array([box.xyxy for box in boxes])
    overlaps = np.triu(iou(corners, corners), 1)
    lesions = [{index} for index in range(len(boxes))]
    for i, j in sorted(np.argwhere(overlaps >= threshold), key=lambda pair: -overlaps[*pair]):
        joined = lesions[i] | lesions[j]
        readers = {boxes[member].reader for member in joined}
        if boxes[i].label == boxes[j].label and len(readers) == len(joined):
            for member in joined:
                lesions[member] = joined
    return tuple(
        Box(boxes[index].label, tuple(corners[sorted(lesion)].mean(0).tolist()))
        for index, lesion in enumerate(lesions)
        if index == min(lesion)
    )
