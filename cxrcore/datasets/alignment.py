"""Decide whether two thumbnails show one picture: lay one over the other, and compare fine detail.

Two visits of a patient share their anatomy, but ribs and vessels never cross in quite the same way.
"""

import cv2
import numpy as np

from cxrcore.datasets.fingerprints import SIDE, texture
from cxrcore.datasets.lookalikes import ROUGH

BATCH = 128  # pairs; OpenCV remaps at most 32,767 rows at once
SAME_PICTURE = 0.81

_FINE = (SIDE, 0.55, 1.0)
_PROMISING = 0.75
_BLOCKS = 4


def likeness(wholes: np.ndarray, parts: np.ndarray, crops: np.ndarray) -> np.ndarray:
    """Near 1 for each part that is a copy of its whole, at about that crop."""
    crops, laid, part = _align(texture(wholes, *ROUGH), texture(parts, *ROUGH), crops, 5)
    kept = _correlations(laid, part, 1)[:, 0] > _PROMISING
    result = np.zeros(len(wholes))
    if kept.any():
        # Resampled first, so that both are filtered at the same scale.
        laid = _crop(wholes[kept].astype(np.float32), crops[kept], _centres(SIDE), cv2.INTER_CUBIC)
        unchanged = np.tile(np.array([0, 1, 0, 1], np.float32), (len(laid), 1))
        _, laid, part = _align(texture(laid, *_FINE), texture(parts[kept], *_FINE), unchanged, 3)
        # A low quantile of blocks: a caption may spoil a few, but most of the picture must agree.
        result[kept] = np.quantile(_correlations(laid, part, _BLOCKS), 0.25, axis=1)
    return result


def _centres(side: int) -> np.ndarray:
    return (np.arange(side, dtype=np.float32) + 0.5) / side


def _crop(images: np.ndarray, crops: np.ndarray, at: np.ndarray, interpolation: int) -> np.ndarray:
    """Each image's crop, sampled at these fractions. The batch is remapped as one tall image."""
    count, side, _ = images.shape
    x, y = (
        ((crops[:, [i]] + crops[:, [i + 1]] * at) * side - 0.5).clip(0, side - 1) for i in (0, 2)
    )
    y += np.arange(count, dtype=np.float32)[:, None] * side
    columns, rows = np.repeat(x, len(at), 0), np.repeat(y.reshape(-1, 1), len(at), 1)
    tall = cv2.remap(
        images.reshape(-1, side), columns, rows, interpolation, None, cv2.BORDER_REFLECT
    )
    return tall.reshape(count, len(at), len(at))


def _align(
    wholes: np.ndarray, parts: np.ndarray, crops: np.ndarray, steps: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Lucas-Kanade on shift and scale: the crops, the cropped wholes, and the parts' insides."""
    count, side, _ = parts.shape
    inside = slice(side // 16, -side // 16)
    at = _centres(side)[inside]
    down, across = (slope[:, inside, inside] * side for slope in np.gradient(parts, axis=(1, 2)))
    parts = parts[:, inside, inside]
    slopes = np.stack([across, across * at, down, down * at[:, None]], 1).reshape(count, 4, -1)
    inverse = np.linalg.inv(slopes @ slopes.transpose(0, 2, 1) + np.eye(4, dtype=np.float32))
    for _ in range(steps):
        error = (parts - _crop(wholes, crops, at, cv2.INTER_LINEAR)).reshape(count, -1, 1)
        crops = crops + (inverse @ (slopes @ error))[..., 0] * crops[:, [1, 1, 3, 3]]
    return crops, _crop(wholes, crops, at, cv2.INTER_CUBIC), parts


def _correlations(a: np.ndarray, b: np.ndarray, blocks: int) -> np.ndarray:
    """For each pair, in each of blocks×blocks regions. Two blank regions agree."""
    count, side, _ = a.shape

    def mean(values: np.ndarray) -> np.ndarray:
        tiles = values.reshape(count, blocks, side // blocks, blocks, side // blocks)
        return tiles.mean(2).mean(3).reshape(count, -1) + 0.01

    return mean(a * b) / np.sqrt(mean(a * a) * mean(b * b))
