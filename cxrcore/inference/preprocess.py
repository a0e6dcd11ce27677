"""The one path from a radiograph to a network's input, for training and serving alike."""

from typing import NamedTuple

import cv2
import numpy as np

from cxrcore.imaging import content_box, halve_towards
from cxrcore.recipe import Recipe

# The recipe fields that `prepare` depends on, and so the ones that key its cache.
FIELDS = {"image_size", "crop_margins", "equalise"}


class Prepared(NamedTuple):
    pixels: np.ndarray  # uint8, side × side
    frame: np.ndarray  # xyxy of the part of the image that they show


def prepare(display: np.ndarray, recipe: Recipe) -> Prepared:
    height, width = display.shape
    x0, y0, x1, y1 = content_box(display) if recipe.crop_margins else (0, 0, width, height)
    side = recipe.image_size
    pixels = cv2.resize(halve_towards(display[y0:y1, x0:x1], side), (side, side))
    if recipe.equalise:
        pixels = cv2.createCLAHE(clipLimit=2.0).apply(pixels)
    return Prepared(pixels, np.array([x0, y0, x1, y1], np.float32))


def to_fractions(boxes: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """Boxes in the image's pixels, as fractions of the network's input."""
    return (boxes - np.tile(frame[:2], 2)) / np.tile(frame[2:] - frame[:2], 2)


def to_pixels(boxes: np.ndarray, frame: np.ndarray) -> np.ndarray:
    return boxes * np.tile(frame[2:] - frame[:2], 2) + np.tile(frame[:2], 2)
