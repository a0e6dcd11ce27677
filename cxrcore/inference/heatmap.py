"""Where a model looks: hide one patch at a time, and see how far its belief falls.

This is occlusion (Zeiler and Fergus, 2014). It needs nothing but probabilities, so it works for
every plugin and for compiled models, which have no gradients.
"""

from itertools import product
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import NDArray

from cxrcore.imaging import Radiograph

if TYPE_CHECKING:
    from cxrcore.inference.predictor import Predictor

GRID = 8  # a patch hides 2×2 cells and moves one cell at a time: 49 passes
LONGEST_SIDE = 256
# A fall in log-odds below this is drawn faintly, so that noise is not stretched into a finding.
CLEAR_FALL = 0.25
MOST_OPAQUE = 0.6


def heat_map(predictor: "Predictor", radiograph: Radiograph, label: str) -> NDArray[np.float32]:
    """How much each place supports `label`, from 0 to 1, over the whole image at a small size."""
    prepared = predictor.prepare(radiograph)
    cells = _falls(predictor, prepared.pixels, predictor.card.classes.index(label)).clip(min=0)
    cells /= max(cells.max(), CLEAR_FALL)

    scale = LONGEST_SIDE / max(radiograph.width, radiograph.height)
    heat = np.zeros(
        (max(1, round(radiograph.height * scale)), max(1, round(radiograph.width * scale))),
        np.float32,
    )
    x0, y0, x1, y1 = (round(corner * scale) for corner in prepared.frame)
    seen = heat[y0:y1, x0:x1]  # the model saw nothing of the margins that were cut off
    if seen.size:
        seen[:] = cv2.resize(cells, seen.shape[::-1], interpolation=cv2.INTER_CUBIC).clip(0, 1)
    return heat


def heat_map_png(heat: NDArray[np.float32]) -> bytes:
    """An overlay to stretch over the image: clear where the model does not look."""
    # The map's ends are near black and near white, which would vanish on a radiograph.
    colours = cv2.applyColorMap((96 + 120 * heat).astype(np.uint8), cv2.COLORMAP_INFERNO)
    opacity = (255 * MOST_OPAQUE * heat).astype(np.uint8)
    return cv2.imencode(".png", np.dstack([colours, opacity]))[1].tobytes()


def _falls(predictor: "Predictor", pixels: NDArray[np.uint8], column: int) -> NDArray[np.float32]:
    """For each cell, the mean fall in log-odds over the patches that hide it."""
    edges = np.linspace(0, len(pixels), GRID + 1).round().astype(int)
    places = list(product(range(GRID - 1), repeat=2))
    variants = np.repeat(pixels[None], 1 + len(places), axis=0)
    for variant, (row, col) in zip(variants[1:], places, strict=True):
        patch = variant[edges[row] : edges[row + 2], edges[col] : edges[col + 2]]
        # One grey for all patches would look like an opacity when laid over a lung.
        patch[:] = np.median(patch)

    # Probabilities saturate near 1, where log-odds still move.
    belief = predictor.probabilities(variants)[:, column].astype(float).clip(1e-7, 1 - 1e-7)
    log_odds = np.log(belief / (1 - belief))

    total, count = np.zeros((2, GRID, GRID), np.float32)
    for (row, col), fall in zip(places, log_odds[0] - log_odds[1:], strict=True):
        total[row : row + 2, col : col + 2] += fall
        count[row : row + 2, col : col + 2] += 1
    return total / count
