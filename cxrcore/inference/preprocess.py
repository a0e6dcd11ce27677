"""The one path from a radiograph to a network's input, for training and serving alike."""

from typing import NamedTuple

import cv2
import numpy as np

from cxrcore.imaging import content_box
from cxrcore.recipe import Recipe

# The recipe fields that `prepare` depends on, and so the ones that key its cache.
FIELDS = {"image_size", "crop_margins", "equalise"}


class Prepared(NamedTuple):
    pixels: np.ndarray  # uint8, side × side
    frame: np.ndarray  # xyxy of the part of the image that they show


def prepare(display: np.ndarray, recipe: Recipe) -> Prepared:
    height, width = display.shape
    x0, y0, x1, y1 = content_box(display) if recipe.crop_margins else (0, 0, width, height)
    pixels = _resize(display[y0:y1, x0:x1], recipe.image_size)
    if recipe.equalise:
        pixels = cv2.createCLAHE(clipLimit=2.0).apply(pixels)
    return Prepared(pixels, np.array([x0, y0, x1, y1], np.float32))


def _resize(pixels: np.ndarray, side: int) -> np.ndarray:
    # Area averaging is fast only at whole ratios, and bilinear is sound only within a factor of 2.
    while min(pixels.shape) >= 2 * side:
        height, width = (length // 2 for length in pixels.shape)
        even = pixels[: 2 * height, : 2 * width]
        pixels = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
    return cv2.resize(pixels, (side, side), interpolation=cv2.INTER_LINEAR)


def to_fractions(boxes: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """Boxes in the image's pixels, as fractions of the network's input."""
    return (boxes - np.tile(frame[:2], 2)) / np.tile(frame[2:] - frame[:2], 2)


def to_pixels(boxes: np.ndarray, frame: np.ndarray) -> np.ndarray:
    return boxes * np.tile(frame[2:] - frame[:2], 2) + np.tile(frame[:2], 2)
