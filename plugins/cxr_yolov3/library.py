"""The one place that imports Ultralytics, whose import changes the whole process.

Left alone, it looks up hosts, writes settings, prints to standard output, limits OpenMP and OpenCV
to one thread, and replaces `PIL.Image.open` with a function that runs pip on an unknown file.
"""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import torch
from PIL import Image
from torch._tensor_str import printoptions

OFFLINE = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_VERBOSE": "false"}
_PATCHED = [(Image, "open"), (torch, "save"), (cv2, "imread"), (cv2, "imwrite"), (cv2, "imshow")]


@contextmanager
def _without_side_effects() -> Iterator[None]:
    environment = dict(os.environ)
    originals = [(module, name, getattr(module, name)) for module, name in _PATCHED]
    threads = cv2.getNumThreads()
    torch.get_num_threads()  # torch reads OMP_NUM_THREADS on first use: make that now
    with (
        TemporaryDirectory() as settings,
        warnings.catch_warnings(),
        np.printoptions(),
        printoptions(),
    ):
        os.environ.update(OFFLINE, YOLO_CONFIG_DIR=settings)
        try:
            yield
        finally:
            for name in os.environ.keys() - environment.keys():
                del os.environ[name]
            os.environ.update(environment)
            for module, name, original in originals:
                setattr(module, name, original)
            cv2.setNumThreads(threads)


with _without_side_effects():
    from ultralytics.nn.tasks import DetectionModel
    from ultralytics.utils import DEFAULT_CFG, ROOT
    from ultralytics.utils.loss import v8DetectionLoss
    from ultralytics.utils.tal import dist2bbox, make_anchors

__all__ = [
    "DEFAULT_CFG",
    "OFFLINE",
    "ROOT",
    "DetectionModel",
    "dist2bbox",
    "make_anchors",
    "v8DetectionLoss",
]
