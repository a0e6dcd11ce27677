"""Small models that try to tell the classes apart without seeing the lungs."""

import io
from collections.abc import Sequence
from contextlib import suppress

import cv2
import numpy as np
from PIL import Image

from cxrcore.datasets.model import Sample
from cxrcore.imaging import read_radiograph
from cxrcore.parallel import cores, thread_map
from cxrcore.progress import OnProgress, Progress

# The image is cut into 20×20 cells, so the outer two rings are its outer 10%.
_CELLS, _RINGS, _CELL = 20, 2, 8
_RIM = np.pad(np.zeros((_CELLS - 2 * _RINGS,) * 2, bool), _RINGS, constant_values=True)
_TREES = 64


def describe(samples: Sequence[Sample], on_progress: OnProgress) -> dict[str, np.ndarray]:
    """What each probe may see: [image, feature]."""
    files, rims = [], []
    for file, rim in thread_map(_describe, samples):
        files.append(file)
        rims.append(rim)
        on_progress(Progress("Auditing images", len(rims), len(samples)))
    sources = np.array([sample.source for sample in samples])
    return {
        "source": sources[:, None] == np.unique(sources),
        "file": np.array(files),
        "rim": np.array(rims),
    }


def _describe(sample: Sample) -> tuple[list[float], np.ndarray]:
    data = sample.file.read_bytes()
    radiograph = read_radiograph(data)
    shape = [sample.width, sample.height, sample.width / sample.height, radiograph.pixels.itemsize]
    return [*shape, *_encoding(data)], _rim(radiograph.display())


def _encoding(data: bytes) -> list[float]:
    """Format, channels and JPEG quality. Not the size in bytes, which lesions change."""
    formats = ("PNG", "JPEG", "TIFF", "WEBP", "BMP")
    with suppress(OSError), Image.open(io.BytesIO(data), formats=formats) as image:
        steps = getattr(image, "quantization", {}).get(0, ())
        return [
            formats.index(image.format) if image.format in formats else -2,
            len(image.getbands()),
            sum(steps),
        ]
    return [-1, 0, 0]  # DICOM


def _rim(pixels: np.ndarray) -> np.ndarray:
    """The brightness and the contrast of each cell. Lettering shows as contrast."""
    side = _CELLS * _CELL
    small = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)
    cells = small.reshape(_CELLS, _CELL, _CELLS, _CELL).swapaxes(1, 2)[_RIM]
    return np.append(cells.mean(axis=(1, 2)), cells.std(axis=(1, 2))).astype(np.float32)


def held_out_scores(features: np.ndarray, shown: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """[image, class]: each image scored by a forest that has not seen its fold."""
    from sklearn.ensemble import ExtraTreesRegressor

    scores = np.zeros(shown.shape)
    for number in np.unique(fold):
        test = fold == number
        if test.all():
            continue
        forest = ExtraTreesRegressor(
            _TREES,
            max_features=min(features.shape[1], 48),
            min_samples_leaf=2,
            n_jobs=cores() if features.size > 100_000 else 1,
            random_state=0,
        )
        # Centred, or a fold's share of each class would leak into its scores, with the wrong sign.
        known = shown[~test] - shown[~test].mean(axis=0)
        scores[test] = forest.fit(features[~test], known).predict(features[test])
    return scores
