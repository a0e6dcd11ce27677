"""What a model loses when its test images are changed as another site might change them.

Each fold's model answers for its own test images, from the bundle, as it would for a clinic.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks.studies import RUNS, Case, headline, public_data
from cxrcore.datasets import read_dataset
from cxrcore.datasets.model import ImageFile, Sample
from cxrcore.imaging import read_radiograph
from cxrcore.inference.predictor import Predictor
from cxrcore.metrics import score
from cxrcore.metrics.predictions import Prediction, to_table
from cxrcore.studies.plan import Study
from cxrcore.studies.run import STUDY

Change = Callable[[np.ndarray], np.ndarray]


def _gamma(power: float) -> Change:
    table = (255 * np.linspace(0, 1, 256) ** power).round().astype(np.uint8)
    return lambda pixels: table[pixels]


def _crop(pixels: np.ndarray) -> np.ndarray:
    down, across = (length // 20 for length in pixels.shape)
    return pixels[down:-down, across:-across]


def _border(pixels: np.ndarray) -> np.ndarray:
    return np.pad(pixels, len(pixels) // 10)


def _jpeg(pixels: np.ndarray) -> np.ndarray:
    _, data = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 60])
    return cv2.imdecode(data, cv2.IMREAD_GRAYSCALE)


CHANGES: dict[str, Change] = {
    "Unchanged": np.asarray,
    "Gamma 0.7": _gamma(0.7),
    "Gamma 1.4": _gamma(1.4),
    "10% crop": _crop,
    "Black border": _border,
    "JPEG 60": _jpeg,
}


@dataclass(frozen=True)
class Changed:
    file: ImageFile
    change: Change

    def read_bytes(self) -> bytes:
        pixels = self.change(read_radiograph(self.file).display())
        return cv2.imencode(".png", pixels, [cv2.IMWRITE_PNG_COMPRESSION, 0])[1].tobytes()


def _changed(sample: Sample, change: Change) -> Sample:
    boxes = sample.boxes
    if boxes and change in (_crop, _border):  # both keep the centre where it is
        height, width = change(np.empty((sample.height, sample.width), np.uint8)).shape
        shift = np.tile([width - sample.width, height - sample.height], 2) / 2
        boxes = tuple(replace(box, xyxy=tuple((box.xyxy + shift).tolist())) for box in boxes)
    return replace(sample, file=Changed(sample.file, change), boxes=boxes)


def scores(case: Case, device: str | None) -> dict[str, list[float]]:
    """The headline scores under each change. With no device, only those measured before."""
    kept = next(RUNS.glob(f"*/{case.name}/robustness.json"), None)
    if device and not kept:
        run = case.run(device)
        kept = run / "robustness.json"
        kept.write_text(json.dumps(_measure(case, run, device)))
    return json.loads(kept.read_bytes()) if kept else {}


def _measure(case: Case, run: Path, device: str) -> dict[str, list[float]]:
    dataset = read_dataset(*map(public_data, case.data))
    files = {sample.sha256: sample.file for sample in dataset.samples}
    study = Study.from_json((run / STUDY).read_bytes(), files.__getitem__)
    predictions: dict[str, list[Prediction]] = {name: [] for name in CHANGES}
    for fold in study.test_folds:
        predictor = Predictor(run / f"fold-{fold.number}", device=device)
        for name, change in CHANGES.items():
            tested = [_changed(study.samples[index], change) for index in fold.test]
            predictions[name] += predictor.score_samples(tested, fold.number)
    return {name: headline(score(to_table(made))) for name, made in predictions.items()}
