"""A small copy of each image, which is all that the duplicate search looks at."""

from functools import cache

import cv2
import numpy as np

from cxrcore.imaging import halve_towards

SIDE = 64
_FLAT = 1.5  # grey levels of texture below which a region counts as blank


def fingerprint(display: np.ndarray) -> bytes:
    display = halve_towards(display, 2 * SIDE)
    small = cv2.resize(display.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    # Stretched before it is rounded, so that a pale copy keeps its detail.
    return cv2.normalize(small, small, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U).tobytes()


def texture(thumbnails: np.ndarray, side: int, fine: float, coarse: float) -> np.ndarray:
    """Detail between two scales, at equal strength everywhere: N×side×side.

    All chests share their outline, and copies may differ in contrast, so both are taken out.
    """
    pixels = thumbnails.astype(np.float32)
    detail = _blur(pixels, side, fine) - _blur(pixels, side, coarse)
    return detail / np.sqrt(_blur(detail * detail, side, 1.5 * coarse * side / SIDE) + _FLAT**2)


def _blur(images: np.ndarray, side: int, sigma: float) -> np.ndarray:
    kernel = _gaussian(images.shape[1], side, sigma)
    return kernel @ images @ kernel.T


@cache
def _gaussian(before: int, after: int, sigma: float) -> np.ndarray:
    """The matrix that blurs and resamples one axis."""
    centres = (np.arange(after) + 0.5) * before / after - 0.5
    distances = np.abs(centres[:, None] - np.arange(before)) / sigma
    weights = np.exp(-0.5 * distances**2) * (distances < 4)  # tiny floats are slow to multiply
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)
