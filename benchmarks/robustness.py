"""What the default classifier loses when its test images are changed as another site might.

Each fold's model answers for its own test images, from the bundle, as it would for a clinic.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from benchmarks.defaults import BY_PATIENT, KERMANY, UNAUGMENTED
from benchmarks.harness import data_folder, device_option, show
from benchmarks.studies import Case
from cxrcore.datasets import read_dataset
from cxrcore.datasets.model import ImageFile
from cxrcore.imaging import read_radiograph
from cxrcore.inference.predictor import Predictor
from cxrcore.studies.plan import Study
from cxrcore.studies.run import STUDY


def _gamma(power: float) -> Callable[[np.ndarray], np.ndarray]:
    table = (255 * np.linspace(0, 1, 256) ** power).round().astype(np.uint8)
    return lambda pixels: table[pixels]


def _crop(pixels: np.ndarray) -> np.ndarray:
    down, across = (length // 20 for length in pixels.shape)
    return pixels[down:-down, across:-across]


def _jpeg(pixels: np.ndarray) -> np.ndarray:
    _, data = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 60])
    return cv2.imdecode(data, cv2.IMREAD_GRAYSCALE)


CHANGES = {
    "unchanged": np.asarray,
    "gamma 0.7": _gamma(0.7),
    "gamma 1.4": _gamma(1.4),
    "10% crop": _crop,
    "black border": lambda pixels: np.pad(pixels, len(pixels) // 10),
    "JPEG 60": _jpeg,
}


@dataclass(frozen=True)
class Changed:
    file: ImageFile
    change: Callable[[np.ndarray], np.ndarray]

    def read_bytes(self) -> bytes:
        pixels = self.change(read_radiograph(self.file).display())
        return cv2.imencode(".png", pixels)[1].tobytes()


def row(case: Case, device: str) -> dict[str, Any]:
    case.run(device)
    dataset = read_dataset(*(data_folder() / name for name in case.data))
    files = {sample.sha256: sample.file for sample in dataset.samples}
    study = Study.from_json((case.folder(device) / STUDY).read_bytes(), files.__getitem__)
    right = dict.fromkeys(CHANGES, 0)
    for fold in study.test_folds:
        predictor = Predictor(case.folder(device) / f"fold-{fold.number}", device=device)
        tested = [study.samples[index] for index in fold.test]
        for name, change in CHANGES.items():
            changed = [replace(sample, file=Changed(sample.file, change)) for sample in tested]
            right[name] += sum(
                p.predicted in p.sample.labels for p in predictor.score_samples(changed)
            )
    return {"study": case.name} | {
        name: f"{n / len(study.samples):.1%}" for name, n in right.items()
    }


if __name__ == "__main__":
    chosen = device_option(__doc__)
    show("Overall accuracy", [row(case, chosen) for case in (BY_PATIENT, UNAUGMENTED, KERMANY)])
