"""Training `darkcovidnet-modified`: our loop against `ImageFolder` and a plain PyTorch loop.

Both take the same full-size files, input size, batch size and threads, and both flip and warp.
"""

import os
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import timm
import torch
from torch.utils.data import DataLoader, Subset
from torchvision import transforms
from torchvision.datasets import ImageFolder

from benchmarks.harness import best_of, compared, data_folder, device_option, in_new_process, show
from cxrcore.datasets import read_dataset
from cxrcore.parallel import cores
from cxrcore.progress import silent
from cxrcore.registry import get_plugin
from cxrcore.studies.plan import plan_study
from cxrcore.studies.run import blank_card
from cxrcore.training.fit import create_trainer

SIDE, BATCH = 256, 32
IMAGES = {"cpu": 256, "cuda": 4096}  # in an epoch; the files repeat


def rows(device: str = "cpu") -> list[dict[str, Any]]:
    folder, images = data_folder() / "full-size", IMAGES[device]
    ours, theirs = (in_new_process(epoch, folder, images, device) for epoch in (_ours, _plain))
    job = "Training darkcovidnet-modified"
    return [compared(job, "ImageFolder and a plain loop", images / ours, images / theirs, 3)]


def _ours(folder: Path, images: int, device: str) -> float:
    recipe = get_plugin("darkcovidnet-modified").recipe(
        image_size=SIDE, batch_size=BATCH, folds=0, split="image", device=device
    )
    study = plan_study(read_dataset(folder), recipe)
    train = [row % len(study.samples) for row in range(images)]
    with TemporaryDirectory() as scratch, patch.dict(os.environ, CXR_CACHE=scratch):
        trainer, epochs = create_trainer(blank_card(study), study.samples, train, silent), count()
        return best_of(lambda: trainer.train_epoch(next(epochs)))


def _plain(folder: Path, images: int, device: str) -> float:
    import cxr_darkcovidnet.network  # noqa: F401 (registers it in timm)

    steps = [
        transforms.Resize((SIDE, SIDE)),
        transforms.RandomHorizontalFlip(),
        transforms.RandomAffine(5, (0.03, 0.03), (0.95, 1.1)),
        transforms.ToTensor(),
    ]
    files = ImageFolder(folder, transforms.Compose(steps))
    loader = DataLoader(
        Subset(files, [row % len(files) for row in range(images)]),
        BATCH,
        shuffle=True,
        num_workers=cores(),
        persistent_workers=True,
        pin_memory=device == "cuda",
        multiprocessing_context="fork",
    )
    model = timm.create_model("cxr_darkcovidnet_modified").to(device)
    optimizer = torch.optim.Adam(model.parameters())

    def epoch() -> float:
        for inputs, labels in loader:
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(model(inputs.to(device)), labels.to(device))
            loss.backward()
            optimizer.step()
        return loss.item()

    return best_of(epoch, 2)


if __name__ == "__main__":
    show("Training a classifier", rows(device_option(__doc__)))
