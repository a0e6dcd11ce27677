"""File to answer with Darknet-53 at paper B's size: our predictor against stock Ultralytics.

Both run the same config, with Ultralytics' head, on the same full-size files and threads. Our times
include the chest check. Neither network is usefully trained, which does not change its speed.
Ultralytics' OpenVINO export computes in bfloat16 on a processor that has it.
"""

import os
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from benchmarks import ultralytics_stock as stock
from benchmarks.harness import best_of, data_folder, show
from cxrcore.datasets import read_dataset
from cxrcore.inference.bundle import read_card
from cxrcore.inference.predictor import Predictor
from cxrcore.registry import get_plugin
from cxrcore.studies.plan import plan_study
from cxrcore.studies.run import run_fold

BACKBONE, SIDE = "darknet53", 416
# Files timed one a call, and in one call.
COUNTS = {"cpu": (4, 8), "cuda": (32, 512)}
PRECISIONS = {"cpu": ("float", "bfloat16", "int8"), "cuda": ("bfloat16",)}


def rows(device: str = "cpu") -> list[dict[str, Any]]:
    source = data_folder() / "full-size"
    with TemporaryDirectory() as scratch, patch.dict(os.environ, CXR_CACHE=scratch):
        folder = Path(scratch)
        bundle = _train(source, folder / "bundle", device)
        card = read_card(bundle)
        alone, together = _files(Predictor(bundle, device=device), source, COUNTS[device])
        ours = {}
        for precision in PRECISIONS[device]:
            predictor = Predictor(bundle, card.model_copy(update={"compiled": precision}), device)
            ours[precision] = _measure(predictor, alone, together)
        theirs = stock.run_stock(
            stock.predict,
            folder,
            config=stock.write_config(folder, BACKBONE, len(card.box_classes)),
            device=device,
            side=SIDE,
            alone=alone,
            together=together,
        )
    table = []
    for case, job in enumerate(("one image", "a batch")):
        table += [
            {
                "job": f"File to answer, yolov3, {job}, {precision}",
                "against": f"Ultralytics' {rival}",
                "ours, images/s": 1 / seconds[case],
                "theirs, images/s": 1 / theirs[rival][case],
                "ratio": theirs[rival][case] / seconds[case],
                "target": target,
            }
            for rival, target in zip(theirs, (4, 2), strict=True)
            for precision, seconds in ours.items()
        ]
    return table


def _train(source: Path, bundle: Path, device: str) -> Path:
    recipe = get_plugin("yolov3").recipe(
        backbone=BACKBONE,
        image_size=SIDE,
        folds=0,
        split="image",
        validation=0.5,
        epochs=1,
        batch_size=4,
        learning_rate=1e-5,
        device=device,
        precision="int8" if device == "cpu" else "float",
    )
    run_fold(plan_study(read_dataset(source), recipe), 0, bundle)
    return bundle


def _files(predictor: Predictor, source: Path, counts: Sequence[int]) -> list[list[str]]:
    """Spread over the folder. A rejected file would skip the network, so none is timed."""
    paths = sorted(str(path.resolve()) for path in source.glob("*/*"))
    wanted = paths[:: max(1, len(paths) // max(counts))]
    results = predictor.predict_many((path, path) for path in wanted)
    accepted = [result.file for result in results if result.status == "ok"]
    return [[accepted[i * len(accepted) // count] for i in range(count)] for count in counts]


def _measure(predictor: Predictor, alone: list[str], together: list[str]) -> list[float]:
    named = [(file, file) for file in together]
    return [
        best_of(lambda: [predictor.predict(file) for file in alone], 2) / len(alone),
        best_of(lambda: list(predictor.predict_many(named)), 2) / len(together),
    ]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=COUNTS, default="cpu")
    show("File to answer against Ultralytics", rows(parser.parse_args().device))


if __name__ == "__main__":
    main()
