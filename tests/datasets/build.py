"""Datasets that tests build."""

import zipfile
import zlib
from pathlib import Path

import cv2
import numpy as np

from cxrcore.datasets import Sample, read_dataset


def noise(name, suffix=".png"):
    """A 100×80 picture that is like no other name's."""
    pixels = np.random.default_rng(zlib.crc32(name.encode())).integers(256, size=(80, 100))
    return cv2.imencode(suffix, pixels.astype(np.uint8))[1].tobytes()


def write(folder, images="", files=None):
    """`images` are names, as a list or between spaces; `files` are texts or bytes by name."""
    names = images.split() if isinstance(images, str) else images
    for name, content in ({name: noise(name) for name in names} | (files or {})).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def zipped(path, files, method=zipfile.ZIP_DEFLATED):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def read(*paths):
    """Samples by their file's stem, and what was skipped, as text."""
    dataset = read_dataset(*paths)
    skipped = [f"{item.item}: {item.reason}" for item in dataset.skipped]
    return {Path(sample.name).stem: sample for sample in dataset.samples}, skipped


def labels(samples):
    return {stem: sample.labels for stem, sample in samples.items()}


def boxes(sample):
    return [(box.label, *box.xyxy) for box in sample.boxes]


def sample(name, *labels, **fields):
    known = {"file": Path(name), "sha256": name, "width": 100, "height": 80, "patient": name}
    return Sample(name=name, labels=labels, **known | fields)
