"""The synthetic files that every interface is given. Each is made when it is first asked for."""

import pickle
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from math import isqrt
from pathlib import Path
from tempfile import mkdtemp

import cv2
import numpy as np
import pydicom

from benchmarks.processes import cxr
from benchmarks.synthetic import blends, film, predictions
from cxrcore.datasets import Dataset, read_dataset

SIDE = 128
# A tiny network and one pass, so that the figures show what surrounds a model.
MODEL, PRESET = "timm-classifier", "smoke"
CHANGES = {"folds": 0, "epochs": 1, "batch_size": 64, "precision": "float"}
TRAINING = ["--model", MODEL, "--preset", PRESET, *(f"--set={k}={v}" for k, v in CHANGES.items())]


def _kept(make: Callable[["Inputs", int, Path], object]) -> Callable[["Inputs", int], Path]:
    """`make` fills a folder, which is then found again by its name and size."""

    @wraps(make)
    def find(inputs: "Inputs", size: int) -> Path:
        folder = inputs.folder / f"{make.__name__}-{size}"
        if not folder.exists():
            make(inputs, size, draft := Path(mkdtemp(dir=inputs.folder)))
            draft.rename(folder)
        return folder

    return find


@dataclass(frozen=True)
class Inputs:
    folder: Path

    @_kept
    def images(self, count: int, folder: Path) -> None:
        """In class folders, with about two images a patient."""
        for index, (pixels, label) in enumerate(blends(count, SIDE, seed=count)):
            visit, patient = divmod(index, count // 2 // 3 * 3)
            (folder / label).mkdir(exist_ok=True)
            cv2.imwrite(str(folder / label / f"{patient:08}_{visit:03}.png"), pixels)

    @_kept
    def films(self, count: int, folder: Path) -> None:
        for seed in range(count):
            _write_dicom(film(seed, 1000), folder / f"{seed}.dcm")

    def film(self, megapixels: int) -> Path:
        return self._film(megapixels) / "film.dcm"

    def zipped(self, count: int) -> Path:
        return self._zipped(count) / "images.zip"

    def dataset(self, count: int) -> Dataset:
        return pickle.loads((self._dataset(count) / "dataset.pickle").read_bytes())

    def predictions(self, count: int) -> Path:
        return self._predictions(count) / "predictions.csv"

    def model(self) -> Path:
        return self._run(200) / "final"

    @_kept
    def _film(self, megapixels: int, folder: Path) -> None:
        _write_dicom(film(0, isqrt(megapixels * 10**6)), folder / "film.dcm")

    @_kept
    def _zipped(self, count: int, folder: Path) -> None:
        shutil.make_archive(str(folder / "images"), "zip", self.images(count))

    @_kept
    def _dataset(self, count: int, folder: Path) -> None:
        (folder / "dataset.pickle").write_bytes(pickle.dumps(read_dataset(self.images(count))))

    @_kept
    def _predictions(self, count: int, folder: Path) -> None:
        from cxrcore.metrics.predictions import to_table, write_predictions  # pandas is large

        write_predictions(to_table(predictions(count)), folder / "predictions.csv")

    @_kept
    def _run(self, count: int, folder: Path) -> None:
        cxr("train", self.images(count), "--out", folder, *TRAINING)


def _write_dicom(pixels: np.ndarray, path: Path) -> None:
    image = pydicom.Dataset()
    image.SOPClassUID = pydicom.uid.ComputedRadiographyImageStorage
    image.set_pixel_data(pixels, "MONOCHROME2", 16)
    image.StudyInstanceUID = pydicom.uid.generate_uid()
    image.SeriesInstanceUID = pydicom.uid.generate_uid()
    image.update({"PatientID": path.stem, "Modality": "CR", "ViewPosition": "PA"})
    image.save_as(path, enforce_file_format=True)
