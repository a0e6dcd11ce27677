"""Making large radiographs small, quickly."""

import cv2
import numpy as np


def halve_towards(pixels: np.ndarray, side: float) -> np.ndarray:
    """Halves an image for as long as its shorter side stays at `side` or more.

    OpenCV averages areas quickly only at whole ratios. What is left is within a factor of two,
    where bilinear resizing is sound.
    """
    while min(pixels.shape) >= max(2, 2 * side):
        height, width = (length // 2 for length in pixels.shape)
        even = pixels[: 2 * height, : 2 * width]
        pixels = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
    return pixels
