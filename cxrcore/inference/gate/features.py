"""What the gate sees of an image: which way its edges run, and where."""

import cv2
import numpy as np
from numpy.typing import NDArray

from cxrcore.imaging import content_box

SIDE = 64
CELLS = 8

View = NDArray[np.uint8]

_angles = np.arange(8) * np.pi / 4
_DIRECTIONS = np.stack([np.cos(_angles), np.sin(_angles)], axis=1).astype(np.float32)
_MIRRORED = (4 - np.arange(8)) % 8  # what each direction becomes when left and right change places


def gate_view(pixels: View) -> View:
    """The small square that the gate judges: the displayed image, less its blank margins."""
    left, top, right, bottom = content_box(pixels)
    # Averaging every pixel of a full-size radiograph would cost more than the whole check.
    rows, columns = (max(1, length // (4 * SIDE)) for length in (bottom - top, right - left))
    sampled = pixels[top:bottom:rows, left:right:columns]
    return np.asarray(cv2.resize(sampled, (SIDE, SIDE), interpolation=cv2.INTER_AREA), np.uint8)


def _pooling(side: int) -> NDArray[np.float32]:
    """Overlapping Gaussian windows. They leave out the rim, where labels and collimators lie."""
    centres = np.linspace(0.13, 0.87, CELLS)[:, None]
    windows = np.exp(-0.5 * (((np.arange(side) + 0.5) / side - centres) / 0.05) ** 2)
    return (windows / windows.sum(axis=1, keepdims=True)).astype(np.float32)


_POOLING = {side: _pooling(side) for side in (SIDE, SIDE // 2)}


def _edge_histograms(image: NDArray[np.float32]) -> NDArray[np.float32]:
    """[directions, rows of cells, columns of cells]"""
    side = len(image)
    across, down = (cv2.Sobel(image, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    strength = cv2.magnitude(across, down).ravel()
    # Faint edges count nearly as much as strong ones, so that exposure and windowing matter little.
    slopes = np.stack([across.ravel(), down.ravel()]) / (strength + 0.5 * strength.mean() + 1e-3)
    votes = np.maximum(_DIRECTIONS @ slopes, 0).reshape(-1, side, side)
    cells = _POOLING[side] @ (votes * votes) @ _POOLING[side].T
    return np.sqrt(cells / (cells.sum(axis=0) + 0.05)) / CELLS


def _coarse_histograms(image: NDArray[np.float32]) -> NDArray[np.float32]:
    return _edge_histograms(np.asarray(cv2.GaussianBlur(cv2.pyrDown(image), (5, 5), 1.0)))


def describe(view: View) -> NDArray[np.float32]:
    """Histograms of oriented gradients, at the scale of ribs and at the scale of lungs."""
    image = view.astype(np.float32)
    return np.ravel([_edge_histograms(image), _coarse_histograms(image)])


def describe_with_mirror(view: View) -> NDArray[np.float32]:
    """Two rows: the view's features, and those of its mirror image."""
    image = view.astype(np.float32)
    fine = _edge_histograms(image)
    # Halving keeps the even pixels, so the coarse scale is not symmetric and cannot be reused.
    coarse, mirrored = _coarse_histograms(image), _coarse_histograms(image[:, ::-1])
    return np.reshape([fine, coarse, fine[_MIRRORED, :, ::-1], mirrored], (2, -1))
