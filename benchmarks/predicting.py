"""File to answer for each paper's network: our predictor against Pillow, torchvision and PyTorch.

Both take the same full-size files and threads. Ours includes the chest check and box suppression;
theirs stops at the network's output. No network is usefully trained, which leaves its speed as is.
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.harness import best_of, compared, data_folder, device_option, in_new_process, show
from cxrcore.datasets import read_dataset
from cxrcore.imaging import read_radiograph
from cxrcore.inference.bundle import read_card
from cxrcore.inference.predictor import Predictor
from cxrcore.parallel import batched
from cxrcore.registry import get_plugin
from cxrcore.studies.plan import plan_study
from cxrcore.studies.run import run_fold

MODELS = ("darkcovidnet-modified", "cnn10", "yolov1", "yolov3")
# Files timed one a call, and in one call.
COUNTS = {"cpu": (8, 16), "cuda": (32, 1024)}
PRECISIONS = {"cpu": ("float", "bfloat16", "int8"), "cuda": ("bfloat16",)}
JOBS = ("one image", "a batch")


def rows(device: str = "cpu") -> list[dict[str, Any]]:
    table = []
    for model in MODELS:
        with TemporaryDirectory() as scratch:
            bundle = Path(scratch, "bundle")
            in_new_process(barely_train, model, bundle, device)
            files = accepted_files(bundle, device)
            ours = in_new_process(our_rates, bundle, files, device)
            theirs = in_new_process(_plain_rates, bundle, files, device)
            if device == "cuda":
                table += in_new_process(_unhindered_rows, model, bundle)
        table += [
            compared(f"{model}, {job}, {precision}", "Eager PyTorch", rates[i], theirs[i], 2.5)
            for i, job in enumerate(JOBS)
            for precision, rates in ours.items()
        ]
    return table


def barely_train(model: str, bundle: Path, device: str, **changes: Any) -> None:
    """The `paper` preset's network after a few steps, compiled at every precision."""
    recipe = get_plugin(model).recipe(
        "paper",
        folds=0,
        split="image",
        validation=0.5,
        pretrained=False,
        augmentation="none",
        multi_scale=False,
        balance_classes=False,
        epochs=1,
        batch_size=4,
        learning_rate=1e-5,
        chest_boxes=True,
        device=device,
        precision="int8" if device == "cpu" else "float",
        **changes,
    )
    with patch.dict(os.environ, CXR_CACHE=str(bundle.parent)):
        run_fold(plan_study(read_dataset(data_folder() / "full-size"), recipe), 0, bundle)


def accepted_files(bundle: Path, device: str) -> list[list[str]]:
    """For each job. A rejected file would skip the network, so none is timed."""
    paths = sorted(str(path.resolve()) for path in data_folder().glob("full-size/*/*"))
    results = Predictor(bundle, device=device).predict_many((path, path) for path in paths)
    accepted = [result.file for result in results if result.status == "ok"]
    return [[accepted[i * len(accepted) // n] for i in range(n)] for n in COUNTS[device]]


def our_rates(bundle: Path, files: list[list[str]], device: str) -> dict[str, list[float]]:
    """Images a second at each precision, for each job."""
    alone, together = files

    def measure(precision: str) -> list[float]:
        card = read_card(bundle).model_copy(update={"compiled": precision})
        predictor = Predictor(bundle, card, device)
        return [
            len(alone) / best_of(lambda: [predictor.predict(file) for file in alone], 2),
            len(together)
            / best_of(lambda: list(predictor.predict_many((f, f) for f in together)), 2),
        ]

    return {precision: measure(precision) for precision in PRECISIONS[device]}


def _unhindered_rows(model: str, bundle: Path) -> list[dict[str, Any]]:
    """A GPU waits for the processor to decode full-size files. These inputs show by how much."""
    predictor = Predictor(bundle, device="cuda")
    files = sorted(data_folder().glob("darkcovidnet/*/*"))
    pixels = np.stack([predictor.prepare(read_radiograph(file)).pixels for file in files])
    jobs = {
        "448 px files": lambda: list(predictor.predict_many(("", file) for file in files)),
        "decoded images": lambda: predictor.probabilities(pixels),
    }
    return [
        {"job": f"{model}, {name}", "ours, images/s": len(files) / best_of(job, 2)}
        for name, job in jobs.items()
    ]


def _plain_rates(bundle: Path, files: list[list[str]], device: str) -> list[float]:
    import torch
    from PIL import Image
    from torchvision import transforms

    from cxrcore.inference.eager import load_network

    card = read_card(bundle)
    network = load_network(bundle, card).to(device)
    resize = transforms.Resize((card.recipe.image_size,) * 2)
    to_input = transforms.Compose([transforms.Grayscale(), resize, transforms.ToTensor()])

    @torch.inference_mode()
    def answer(paths: list[str], at_once: int) -> None:
        for batch in batched(paths, at_once):
            inputs = torch.stack([to_input(Image.open(path)) for path in batch])
            network.decode(network(inputs.to(device))).cpu()

    alone, together = files[0], files[1][:128]
    return [
        len(alone) / best_of(lambda: answer(alone, 1), 2),
        len(together) / best_of(lambda: answer(together, 8 if device == "cpu" else 64), 2),
    ]


if __name__ == "__main__":
    show("File to answer", rows(device_option(__doc__)))
