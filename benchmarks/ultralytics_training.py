"""Training an Ultralytics config: our loop against Ultralytics' trainer.

Both take the same config, input size, batch size, files and threads, and each uses its own default
augmentation. The figure is the fastest epoch after the first, which warms both up.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import yaml

from benchmarks import ultralytics_stock as stock
from benchmarks.harness import best_of, compared, data_folder, device_option, show
from cxrcore.datasets import Sample, read_dataset
from cxrcore.progress import silent
from cxrcore.registry import get_plugin
from cxrcore.studies.plan import Study, plan_study
from cxrcore.studies.run import blank_card
from cxrcore.training.fit import create_trainer

EPOCHS = 3
# Config, input side, batch size and the most images to take.
CASES = {
    "cpu": [("yolov8n", 320, 16, 64), ("darknet53-narrow", 256, 16, 64)],
    "cuda": [("yolov8n", 640, 64, 704), ("darknet53", 416, 16, 704)],
}


def rows(device: str = "cpu") -> list[dict[str, Any]]:
    dataset = read_dataset(data_folder() / "nih")
    dataset = replace(dataset, samples=tuple(s for s in dataset.samples if s.boxes))
    table = []
    for backbone, side, batch, most in CASES[device]:
        settings = {"image_size": side, "batch_size": batch, "epochs": EPOCHS, "device": device}
        study = plan_study(dataset, get_plugin("yolov3").recipe(backbone=backbone, **settings))
        samples = study.samples[:: max(1, len(study.samples) // most)][:most]
        samples = samples[: len(samples) // batch * batch]
        with TemporaryDirectory() as scratch, patch.dict(os.environ, CXR_CACHE=scratch):
            theirs = len(samples) / _stock_epoch(study, samples, Path(scratch))
            ours = len(samples) / _our_epoch(study, samples)
        job = f"Training {backbone}, {side} px, batch {batch}"
        table.append(compared(job, "Ultralytics' trainer", ours, theirs, 2))
    return table


def _our_epoch(study: Study, samples: Sequence[Sample]) -> float:
    trainer = create_trainer(blank_card(study), samples, range(len(samples)), silent)
    epochs = count()
    trainer.train_epoch(next(epochs))
    return best_of(lambda: trainer.train_epoch(next(epochs)), EPOCHS - 1)


def _stock_epoch(study: Study, samples: Sequence[Sample], folder: Path) -> float:
    recipe = study.recipe
    seconds = stock.run_stock(
        stock.train,
        folder,
        config=stock.write_config(folder, recipe.backbone, len(study.box_classes)),
        data=_write_dataset(folder, samples, study.box_classes),
        device=recipe.device,
        imgsz=recipe.image_size,
        batch=recipe.batch_size,
        epochs=EPOCHS,
    )
    return min(seconds[1:])


def _write_dataset(folder: Path, samples: Sequence[Sample], classes: Sequence[str]) -> str:
    """The same files, byte for byte, in Ultralytics' layout."""
    images, labels = folder / "images", folder / "labels"
    images.mkdir()
    labels.mkdir()
    for number, sample in enumerate(samples):
        (images / f"{number}{Path(sample.name).suffix}").write_bytes(sample.file.read_bytes())
        lines = []
        for box in sample.boxes:
            low, high = np.reshape(box.xyxy, (2, 2)) / (sample.width, sample.height)
            lines.append([classes.index(box.label), *(low + high) / 2, *high - low])
        np.savetxt(labels / f"{number}.txt", lines, "%g")
    layout = {"train": str(images), "val": str(images), "names": list(classes), "channels": 1}
    (folder / "data.yaml").write_text(yaml.safe_dump(layout))
    return str(folder / "data.yaml")


if __name__ == "__main__":
    show("Training an Ultralytics config", rows(device_option(__doc__)))
